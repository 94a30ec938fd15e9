//! The content of blobs. It lies in files, so that gigabytes never pass through the database's log
//! or hold up its one thread.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use chisu_core::limits::BLOB_PIECE_BYTES;
use chisu_core::page_cache::WriteBehind;
use chisu_core::private_files;
use chisu_core::storage_key::Blinded;
use chisu_link::Refusal;

use crate::Error;
use crate::folder::BLOBS;

#[derive(Clone)]
pub(crate) struct BlobFiles(PathBuf);

/// A blob that one connection is writing.
pub(crate) struct FileUpload {
    pub key: Blinded,
    pub stored: u64,
    length: u64,
    file: File,
    folder: PathBuf,
    synced: (u64, Instant),
}

impl BlobFiles {
    pub fn new(data: &Path) -> Self {
        Self(data.join(BLOBS))
    }

    /// Goes on after `stored` bytes, or after fewer if the file was lost and the database was not.
    pub fn resume(&self, key: Blinded, stored: u64, length: u64) -> Result<FileUpload, Error> {
        let open = || {
            private_files::create_dir(&self.0)?;
            let mut file = private_files::open(&self.path(key))?;
            let stored = file.seek(SeekFrom::Start(stored.min(file.metadata()?.len())))?;
            let (folder, synced) = (self.0.clone(), (stored, Instant::now()));
            Ok(FileUpload { key, stored, length, file, folder, synced })
        };
        open().map_err(Error::file(&self.0))
    }

    pub fn read_piece(&self, key: Blinded, offset: u64) -> Result<Vec<u8>, Error> {
        let read = || {
            let mut file = File::open(self.path(key))?;
            let left = file.metadata()?.len().saturating_sub(offset).min(BLOB_PIECE_BYTES as u64);
            file.seek(SeekFrom::Start(if left > 0 { offset } else { 0 }))?;
            let mut piece = Vec::with_capacity(left as usize);
            file.take(left).read_to_end(&mut piece).map(|_| piece)
        };
        read().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Refusal::NoSuchBlob.into(),
            _ => Error::file(&self.0)(error),
        })
    }

    pub fn delete(&self, key: Blinded) -> Result<(), Error> {
        private_files::remove(&self.path(key)).map_err(Error::file(&self.0))
    }

    fn path(&self, key: Blinded) -> PathBuf {
        self.0.join(hex::encode(key))
    }
}

impl FileUpload {
    /// Returns whether it has synced the file, so that [`stored`](Self::stored) may be recorded.
    pub fn append(&mut self, piece: &[u8]) -> Result<bool, Error> {
        let stored = self.stored + piece.len() as u64;
        if stored > self.length {
            return Err(Refusal::TooLarge.into());
        }
        let (synced, synced_at) = self.synced;
        let is_due = stored == self.length
            || stored - synced >= SYNC_BYTES
            || synced_at.elapsed() >= SYNC_INTERVAL;
        let write = || {
            WriteBehind(&self.file).write_all(piece)?;
            if is_due {
                self.file.sync_data()?;
            }
            if stored == self.length { private_files::sync_folder(&self.folder) } else { Ok(()) }
        };
        write().map_err(Error::file(&self.folder))?;
        self.stored = stored;
        if is_due {
            self.synced = (stored, Instant::now());
        }
        Ok(is_due)
    }
}

// A broken connection costs no more than these.
const SYNC_BYTES: u64 = 16 << 20;
const SYNC_INTERVAL: Duration = Duration::from_secs(1);
