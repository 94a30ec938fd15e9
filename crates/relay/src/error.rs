//! What can go wrong in a relay. No message names a person, except to the admin who typed the name.

use std::io;
use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use chisu_core::address::{Domain, Endpoint, Name};
use chisu_core::codec::Malformed;
use chisu_core::ids::DeviceId;
use chisu_core::limits::{MAX_PARTNERS, MAX_RELAY_ADDRESSES};
use chisu_core::storage_key::OpenError;
use chisu_link::Refusal;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};

/// Why a relay could not do something.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The folder holds no domain.
    #[error("{0} holds no domain; check the path, or found one with `chisu serve --domain NAME`")]
    NotFounded(PathBuf),
    /// The folder has a domain's keys, and the database has no domain.
    #[error(
        "{0} has a domain's keys, but its database is empty or missing; \
         check --database, or put the database back with `chisu admin restore`"
    )]
    DatabaseMissing(PathBuf),
    /// The database has a domain, and the folder lacks its keys.
    #[error(
        "{0} lacks the domain's keys; \
         copy master.key, relay.key and storage.key there from another node or a backup"
    )]
    KeysMissing(PathBuf),
    /// The database was founded with other keys.
    #[error("the database belongs to other key files; check --data and --database")]
    OtherKeys,
    /// The domain is in SQLite, and PostgreSQL has none.
    #[error(
        "the domain is still in SQLite; stop the relay, and move it with `chisu admin migrate`"
    )]
    NotMigrated,
    /// The folder has no SQLite database.
    #[error(
        "{0} has no SQLite database to move; if it has moved already, give --database to serve"
    )]
    NothingToMigrate(PathBuf),
    /// The log of revocations is another domain's, or is ruined.
    #[error("{0} is not this domain's, or is damaged; put another copy there, or move it away")]
    OtherJournal(PathBuf),
    /// Root would make files that the relay's own user cannot open.
    #[error("the relay in {0} runs as another user; run this as them, with `sudo -u '#{1}'`")]
    OtherOwner(PathBuf, u32),
    /// The address is not advertised.
    #[error("{0} is not one of the domain's addresses; list them")]
    NoSuchAddress(Endpoint),
    /// A domain is to be moved into a database that has one.
    #[error("that PostgreSQL database holds a domain already; name an empty one")]
    DatabaseInUse,
    /// Nodes are running on the database.
    #[error("a relay is running on that database; stop every node first")]
    NodesRunning,
    /// The URL of the database does not parse.
    #[error("cannot read the database's URL: {0}; write it as postgres://USER@HOST:PORT/NAME")]
    DatabaseUrl(String),
    /// A backup was not written or read.
    #[error("the backup cannot be used: {0}")]
    Backup(String),
    /// The backup is of another domain than the folder's.
    #[error("{0} has the keys of another domain; restore into an empty folder")]
    OtherBackup(PathBuf),
    /// An entry of the audit log is changed or missing.
    #[error(
        "the audit log is broken at entry {0}, which was changed or deleted; \
         find out who has had access to the database"
    )]
    AuditBroken(u64),
    /// The domain is not a partner.
    #[error("{0} is not a partner; list the partners")]
    NotAPartner(Domain),
    /// The card is this domain's own, or its ids would be taken for another domain's.
    #[error(
        "that card cannot be told from {0}'s; add the card that the other domain's admin printed"
    )]
    PartnerClash(Domain),
    /// The card has a partner's name and another key.
    #[error(
        "{0} is a partner under another key; if its admin confirms the new card, \
         remove the partner and add it again"
    )]
    PartnerKeyChanged(Domain),
    /// The list of partners is full.
    #[error("a domain takes at most {MAX_PARTNERS} partners in its life")]
    TooManyPartners,
    /// The name was never invited, or its holder has left.
    #[error("nobody is called {0}; list the users")]
    NoSuchPerson(Name),
    /// The account has no such device.
    #[error("they have no device {0}; take an id from the list of users")]
    NoSuchDevice(DeviceId),
    /// The folder holds another domain.
    #[error("{0} holds the domain {1}; leave the name out, or choose another folder")]
    OtherDomain(PathBuf, Domain),
    /// Another relay is serving this folder.
    #[error("another relay is serving {0}; stop it first")]
    AlreadyServing(PathBuf),
    /// The relay has never listened, so an invitation would have no address.
    #[error("the relay has no address yet; run `chisu serve` once, then invite")]
    NeverServed,
    /// The name has an account.
    #[error(
        "{0} has already joined; choose another name. If they have lost their device, \
         invite them with --restore, or without their recovery code, reset them"
    )]
    NameTaken(Name),
    /// The name has no account.
    #[error("{0} has not joined; check the name, or invite them")]
    NotJoined(Name),
    /// The account has no backup.
    #[error("{0} has no backup on this relay; reset them, which gives them a new key")]
    NoBackup(Name),
    /// The socket could not be opened.
    #[error("cannot listen on {0}: {1}; choose another HOST:PORT")]
    Listen(String, String),
    /// The relay listens on every address, and does not know which one devices should dial.
    #[error("{0} is not an address that devices can dial; name one with --advertise HOST:PORT")]
    NoAddressToAdvertise(SocketAddr),
    /// Too many addresses were given.
    #[error("a relay advertises at most {MAX_RELAY_ADDRESSES} addresses; give fewer")]
    TooManyAddresses,
    /// A file or folder could not be used.
    #[error("cannot use {0}: {1}; check the path, its permissions and the free space")]
    File(PathBuf, String),
    /// A key file does not parse.
    #[error("cannot read the key file {0}: {1}; put it back from a backup")]
    KeyFile(PathBuf, Malformed),
    /// The key files belong to different domains.
    #[error("the key files in {0} do not belong together; put them back from one backup")]
    KeysMismatch(PathBuf),
    /// The database was written by a later release.
    #[error("the relay's database has version {0}, which needs a newer Chisu")]
    NewerDatabase(usize),
    /// A sealed row does not open.
    #[error("the relay's database is damaged or storage.key is not its key ({0}); use a backup")]
    Damaged(#[from] OpenError),
    /// The disk is full.
    #[error("the relay's disk is full; free some space, and nothing accepted will be lost")]
    DiskFull,
    /// SQLite failed.
    #[error("the relay's database failed: {0}; check the disk and its free space")]
    Database(String),
    /// PostgreSQL failed, or could not be reached.
    #[error("cannot use PostgreSQL: {0}; check that it is running, and the URL in --database")]
    Postgres(String),
    /// The operating system refused a thread or the like.
    #[error("cannot run the relay: {0}")]
    System(String),
    /// A device's call was refused.
    #[error(transparent)]
    Refused(#[from] Refusal),
}

impl Error {
    pub(crate) fn file(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| match error.kind() {
            io::ErrorKind::StorageFull => Self::DiskFull,
            _ => Self::File(path.into(), error.to_string()),
        }
    }

    pub(crate) fn system(error: impl ToString) -> Self {
        Self::System(error.to_string())
    }

    pub(crate) fn is_the_databases(&self) -> bool {
        matches!(self, Self::Database(_) | Self::Postgres(_) | Self::DiskFull)
    }

    /// An outage fails every call, so one line a second is enough. Refusals are counted, not logged,
    /// and an error that names somebody is never the relay's own.
    pub(crate) fn log(&self) {
        static LINES: LazyLock<DefaultDirectRateLimiter> =
            LazyLock::new(|| RateLimiter::direct(Quota::per_second(NonZeroU32::MIN)));
        let names_somebody = matches!(
            self,
            Self::NameTaken(_) | Self::NotJoined(_) | Self::NoBackup(_) | Self::NoSuchPerson(_)
        );
        if !names_somebody && !matches!(self, Self::Refused(_)) && LINES.check().is_ok() {
            tracing::error!(cause = %self, "the relay could not do its work");
        }
    }

    /// What to tell a device. The operator's log gets the rest.
    pub(crate) fn into_refusal(self) -> Refusal {
        if let Self::Refused(refusal) = self {
            return refusal;
        }
        self.log();
        if matches!(self, Self::DiskFull) { Refusal::DiskFull } else { Refusal::StorageFailed }
    }
}
