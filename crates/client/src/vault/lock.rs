//! Locks between the processes on one home. The system releases them when a process dies.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use chisu_core::private_files;

use super::BUSY_TIMEOUT;
use crate::Error;

/// Held until it is dropped.
pub(crate) struct Lock(#[expect(dead_code, reason = "closing the file is what unlocks it")] File);

impl Lock {
    /// Only its holder touches MLS state or the mailbox.
    pub fn syncing(home: &Path) -> Result<Self, Error> {
        Self::take(&home.join("sync.lock"))
    }

    /// Only its holder shows new entries.
    pub fn reading(home: &Path) -> Result<Self, Error> {
        Self::take(&home.join("read.lock"))
    }

    /// Only its holder writes the backup.
    pub fn backing_up(home: &Path) -> Result<Self, Error> {
        Self::take(&home.join("backup.lock"))
    }

    /// As [`backing_up`](Self::backing_up), or `None` at once if another process is at it.
    pub fn backing_up_if_free(home: &Path) -> Result<Option<Self>, Error> {
        let path = home.join("backup.lock");
        let file = private_files::open(&path).map_err(Error::file(&path))?;
        Ok(file.try_lock().ok().map(|()| Self(file)))
    }

    /// Polls, because a blocking lock has no time-out and its holder may be suspended.
    fn take(path: &Path) -> Result<Self, Error> {
        let file = private_files::open(path).map_err(Error::file(path))?;
        let start = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self(file)),
                Err(TryLockError::Error(error)) => return Err(Error::file(path)(error)),
                Err(TryLockError::WouldBlock) if start.elapsed() > BUSY_TIMEOUT => {
                    return Err(Error::Busy);
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(POLL),
            }
        }
    }
}

const POLL: Duration = Duration::from_millis(1);
