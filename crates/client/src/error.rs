//! Why a call failed. No message holds the text of a chat message or a secret.

use std::io;
use std::path::{Path, PathBuf};

use chisu_core::address::{Address, AddressError, Domain};
use chisu_core::codec::Malformed;
use chisu_core::envelope::EnvelopeError;
use chisu_core::ids::{DeviceId, EntryId};
use chisu_core::limits::{
    MAX_FILE_BYTES, MAX_FILE_NAME_BYTES, MAX_MENTIONS, MAX_REACTION_BYTES, MAX_TEXT_BYTES,
};
use chisu_core::passphrase::PassphraseError;
use chisu_core::roster::RuleError;
use chisu_core::storage_key::OpenError;
use chisu_link::LinkError;
use mls_rs::error::MlsError;
use rusqlite::ErrorCode;
use rusqlite::ffi::SQLITE_IOERR_SHMSIZE;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The home has no vault.
    #[error("no device lives in {0}; check the path, or join with an invitation link")]
    NotJoined(PathBuf),
    /// Enrolment was cut short.
    #[error("the device in {0} has not finished joining; join again with the same link")]
    JoinUnfinished(PathBuf),
    /// The home has a device already.
    #[error(
        "a device already lives in {0}; choose another home, or give its own link and passphrase"
    )]
    AlreadyJoined(PathBuf),
    /// The passphrase is wrong or empty.
    #[error(transparent)]
    Passphrase(#[from] PassphraseError),
    /// The relay could not be reached, or refused. Nothing queued is lost.
    #[error(transparent)]
    Link(#[from] LinkError),
    /// A name does not parse.
    #[error(transparent)]
    Address(#[from] AddressError),
    /// The address is in another domain.
    #[error("{0} is not a partner of this domain; check the address")]
    OtherDomain(Domain),
    /// A group's people are in domains that are not all partners of each other.
    #[error(
        "a group's domains must all be partners of each other; leave one out, or ask your admin"
    )]
    NotAllPartners,
    /// The directory has no account for the address.
    #[error("nobody has joined as {0}; check the name")]
    NoSuchPerson(Address),
    /// A contact operation was aimed at this device's own account.
    #[error("{0} is your own address; name somebody else")]
    OwnAddress(Address),
    /// The text is past [`MAX_TEXT_BYTES`].
    #[error("the message is longer than {MAX_TEXT_BYTES} bytes; split it, or send it as a file")]
    TextTooLong,
    /// A reaction, a file's name or a list of mentions is past its limit.
    #[error(
        "a reaction takes at most {MAX_REACTION_BYTES} bytes, a file's name {MAX_FILE_NAME_BYTES}, \
         and a message {MAX_MENTIONS} mentions; give less"
    )]
    TooLong,
    /// The file is past [`MAX_FILE_BYTES`].
    #[error("the file is larger than {} GiB; split it", MAX_FILE_BYTES >> 30)]
    FileTooLarge,
    /// The file to be sent could not be read.
    #[error("cannot read the file: {0}")]
    Input(io::Error),
    /// The message has no attachment.
    #[error("the message {0} has no file")]
    NoFile(EntryId),
    /// What the relay holds is not what was sent.
    #[error("the file on the relay is not the one that was sent; ask for it again")]
    BadFile,
    /// The group's rules do not allow it.
    #[error(transparent)]
    Rule(#[from] RuleError),
    /// No group here has that name or id.
    #[error("you have no group called {0:?}; fetch your mail, and list your groups")]
    NoSuchGroup(String),
    /// Several groups here have that name.
    #[error("several of your groups are called {0:?}; list your groups, and give the id instead")]
    AmbiguousGroup(String),
    /// This account is in a group of that name already.
    #[error("you are in a group called {0:?} already; choose another name")]
    GroupNameTaken(String),
    /// The person is not in the group.
    #[error("{0} is not in the group; list its members")]
    NotInGroup(Address),
    /// Only the primary device has the account key.
    #[error(
        "only the account's primary device can do that; use it, or restore with the recovery code"
    )]
    NotPrimary,
    /// The account has no such device.
    #[error("the account has no device {0}; take an id from the list of devices")]
    NoSuchDevice(DeviceId),
    /// The primary device cannot revoke itself.
    #[error("this is the primary device; to replace it, restore the account on the new one")]
    OwnDevice,
    /// The other side of a link did not take part.
    #[error(
        "the other device did not answer in time; make a new link, and keep its command running"
    )]
    LinkTimedOut,
    /// The invitation restores an account.
    #[error("this invitation restores an account; use it with the recovery code")]
    NeedsRecoveryCode,
    /// The invitation does not restore an account.
    #[error("this invitation does not restore an account; join with it, or ask for one that does")]
    NotARestore,
    /// The code does not open the backup.
    #[error("the recovery code does not open this account's backup; use its latest code")]
    WrongRecoveryCode,
    /// The backup or the history was written by a later release.
    #[error("cannot read the account's history: {0}")]
    Archive(Malformed),
    /// No backup can be made.
    #[error("the account has no recovery code yet; make one")]
    NoRecoveryCode,
    /// The contact's account key is not the pinned one.
    #[error("the key of {0} has changed; compare safety numbers with them, then accept it")]
    KeyChanged(Address),
    /// There is no changed key to accept.
    #[error("the key of {0} has not changed, so there is nothing to accept")]
    KeyUnchanged(Address),
    /// The safety numbers differ.
    #[error(
        "the safety numbers differ; check the digits, and if they are right, \
         send nothing to {0} and tell your admin"
    )]
    SafetyNumberDiffers(Address),
    /// The contact is blocked.
    #[error("you have blocked {0}; unblock them to write to them")]
    Blocked(Address),
    /// The vault has no such entry.
    #[error("there is no message {0} here; take an id from the history")]
    NoSuchEntry(EntryId),
    /// Another process has held the home for too long.
    #[error("another process has kept this home busy for a minute; let it finish, and try again")]
    Busy,
    /// The disk is full. What was in the vault before the call is still there.
    #[error("the disk is full; free some space and try again, as nothing stored was lost")]
    DiskFull,
    /// A file or folder could not be used.
    #[error("cannot use {0}: {1}; check the path, its permissions and the free space")]
    File(PathBuf, io::Error),
    /// SQLite failed.
    #[error("cannot use the vault: {0}; check the disk and its free space")]
    Database(String),
    /// The vault was written by a later release.
    #[error("the vault has version {0}, which needs a newer Chisu")]
    NewerVault(u32),
    /// A sealed row does not open.
    #[error("the vault is damaged ({0}); put it back from a copy")]
    Damaged(#[from] OpenError),
    /// MLS or the envelope failed on this device's own data.
    #[error("cannot encrypt ({0}); please report this fault")]
    Internal(String),
}

impl Error {
    pub(crate) fn file(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| match error.kind() {
            io::ErrorKind::StorageFull => Self::DiskFull,
            _ => Self::File(path.into(), error),
        }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::DiskFull,
            // What SQLite says when the disk has no room for the log's index.
            _ if error.sqlite_extended_error_code() == Some(SQLITE_IOERR_SHMSIZE) => Self::DiskFull,
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
                Self::Damaged(Malformed::Encoding.into())
            }
            Some(ErrorCode::DatabaseBusy) => Self::Busy,
            _ => Self::Database(error.to_string()),
        }
    }
}

impl From<MlsError> for Error {
    fn from(error: MlsError) -> Self {
        Self::Internal(error.to_string())
    }
}

impl From<EnvelopeError> for Error {
    fn from(error: EnvelopeError) -> Self {
        Self::Internal(error.to_string())
    }
}
