//! What can go wrong in a relay. No message names a person, except to the admin who typed the name.

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use chisu_core::address::{Domain, Name};
use chisu_core::codec::Malformed;
use chisu_core::limits::MAX_RELAY_ADDRESSES;
use chisu_core::storage_key::OpenError;
use chisu_link::Refusal;
use rusqlite::ErrorCode;
use rusqlite::ffi::SQLITE_IOERR_SHMSIZE;

/// Why a relay could not do something.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The folder holds no domain.
    #[error("{0} holds no domain; check the path, or found one with `chisu serve --domain NAME`")]
    NotFounded(PathBuf),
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
    #[error("cannot listen on {0}: {1}; choose another HOST:PORT with --listen")]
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
    NewerDatabase(u32),
    /// A sealed row does not open.
    #[error("the relay's database is damaged or storage.key is not its key ({0}); use a backup")]
    Damaged(#[from] OpenError),
    /// The disk is full.
    #[error("the relay's disk is full; free some space, and nothing accepted will be lost")]
    DiskFull,
    /// SQLite failed.
    #[error("the relay's database failed: {0}; check the disk and its free space")]
    Database(String),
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

    /// What to tell a device. The operator's log gets the rest.
    pub(crate) fn into_refusal(self) -> Refusal {
        if let Self::Refused(refusal) = self {
            return refusal;
        }
        tracing::error!("{self}");
        if matches!(self, Self::DiskFull) { Refusal::DiskFull } else { Refusal::StorageFailed }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::DiskFull,
            // What SQLite says when the disk has no room for the log's index.
            _ if error.sqlite_extended_error_code() == Some(SQLITE_IOERR_SHMSIZE) => Self::DiskFull,
            _ => Self::Database(error.to_string()),
        }
    }
}
