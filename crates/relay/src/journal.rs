//! What must outlive the database: revocations, suspensions, departures, and how far the audit log has got. It is
//! a file that only grows, and a relay replays it whenever it starts or is restored.

use std::collections::HashSet;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use chisu_core::account::Revocation;
use chisu_core::address::Address;
use chisu_core::environment::{Random, Timestamp};
use chisu_core::private_files;
use chisu_core::storage_key::{Blinded, StorageKey};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use crate::Error;
use crate::store::{Seal, Tx};

pub(crate) struct Journal {
    folder: PathBuf,
    key: StorageKey,
    /// What the file is known to have, once it has been read.
    kept: Mutex<Option<HashSet<Blinded>>>,
}

#[derive(Clone, MlsSize, MlsEncode, MlsDecode)]
#[repr(u8)]
pub(crate) enum Entry {
    Revoked(Revocation) = 1u8,
    Suspended((Address, (bool, Timestamp))) = 2u8,
    Audited(Seal) = 3u8,
    Vacated((Address, Timestamp)) = 4u8,
}

impl Journal {
    pub fn new(folder: &Path, key: &StorageKey) -> Self {
        Self { folder: folder.into(), key: key.clone(), kept: Mutex::default() }
    }

    /// A line that does not open is one that a crash cut short.
    pub fn read(&self) -> Result<Vec<Entry>, Error> {
        Ok(self.lines()?.into_iter().flatten().collect())
    }

    /// How many lines open, and how many do not.
    pub fn count(&self) -> Result<(usize, usize), Error> {
        let lines = self.lines()?;
        let whole = lines.iter().flatten().count();
        if whole == 0 && !lines.is_empty() {
            return Err(Error::OtherJournal(self.folder.join(FILE)));
        }
        Ok((whole, lines.len() - whole))
    }

    fn lines(&self) -> Result<Vec<Option<Entry>>, Error> {
        let path = self.folder.join(FILE);
        let text = match std::fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read.map_err(Error::file(&path))?,
        };
        let lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        let open = |line: &[u8]| self.key.open(&FILE, &hex::decode(line).ok()?).ok();
        Ok(lines.filter(|line| !line.is_empty()).map(open).collect())
    }

    /// Adds those that are new, durably.
    pub fn keep(&self, mut entries: Vec<Entry>) -> Result<(), Error> {
        if entries.is_empty() {
            return Ok(());
        }
        let id = |entry: &Entry| self.key.blind(FILE, entry);
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = match &mut *kept {
            Some(kept) => kept,
            unread => unread.insert(self.read()?.iter().map(id).collect()),
        };
        entries.retain(|entry| !kept.contains(&id(entry)));
        if entries.is_empty() {
            return Ok(());
        }
        let line = |entry| hex::encode(self.key.seal(&FILE, entry, &mut Random::system()));
        let lines: String = entries.iter().flat_map(|entry| ["\n".into(), line(entry)]).collect();
        let append = || {
            let mut file = private_files::open(&self.folder.join(FILE))?;
            file.lock()?;
            file.seek(SeekFrom::End(0))?;
            file.write_all(lines.as_bytes())?;
            file.sync_all().and_then(|()| private_files::sync_folder(&self.folder))
        };
        append().map_err(Error::file(&self.folder.join(FILE)))?;
        kept.extend(entries.iter().map(id));
        Ok(())
    }
}

impl Entry {
    /// Makes it hold in the database, if it does not.
    pub fn apply(self, tx: &mut Tx<'_>) -> Result<(), Error> {
        match self {
            Self::Revoked(revocation) => tx.apply(revocation),
            Self::Suspended((address, since)) => tx.suspend(&address, since),
            Self::Vacated((address, at)) => tx.vacate(&address, at),
            Self::Audited(_) => Ok(()),
        }
    }

    /// An account that is at its limit of revocations must not keep the relay from starting.
    pub fn replay(self, tx: &mut Tx<'_>) -> Result<(), Error> {
        self.apply(tx)
            .or_else(|error| if matches!(error, Error::Refused(_)) { Ok(()) } else { Err(error) })
    }
}

const FILE: &str = "revocations.log";
