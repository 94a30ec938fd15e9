//! Where the content of blobs lies: in files beside SQLite, or in PostgreSQL. Either way it does not
//! pass through the writer, which gigabytes would hold up. Every call here blocks.

use std::path::Path;

use chisu_core::storage_key::Blinded;

use crate::blob_files::{BlobFiles, FileUpload};
use crate::blob_rows::{BlobRows, RowUpload};
use crate::{Error, Options};

#[derive(Clone)]
pub(crate) enum Content {
    Files(BlobFiles),
    Rows(BlobRows),
}

/// A blob that one connection is writing.
pub(crate) enum Upload {
    File(FileUpload),
    Rows(RowUpload),
}

impl Content {
    pub fn new(folder: &Path, options: &Options) -> Self {
        match &options.database {
            None => Self::Files(BlobFiles::new(folder)),
            Some(url) => Self::Rows(BlobRows::new(url)),
        }
    }

    /// Goes on after `stored` bytes, or after fewer if some were lost.
    pub fn resume(&self, key: Blinded, stored: u64, length: u64) -> Result<Upload, Error> {
        Ok(match self {
            Self::Files(files) => Upload::File(files.resume(key, stored, length)?),
            Self::Rows(rows) => Upload::Rows(rows.resume(key, stored, length)),
        })
    }

    pub fn read_piece(&self, key: Blinded, offset: u64) -> Result<Vec<u8>, Error> {
        match self {
            Self::Files(files) => files.read_piece(key, offset),
            Self::Rows(rows) => rows.read_piece(key, offset),
        }
    }

    pub fn delete(&self, key: Blinded) -> Result<(), Error> {
        match self {
            Self::Files(files) => files.delete(key),
            Self::Rows(rows) => rows.delete(key),
        }
    }
}

impl Upload {
    /// Its blob's key, and how much has been written.
    pub fn progress(&self) -> (Blinded, u64) {
        match self {
            Self::File(upload) => (upload.key, upload.stored),
            Self::Rows(upload) => (upload.key, upload.stored),
        }
    }

    /// Returns whether all that has been written is durable, and so may be recorded.
    pub fn append(&mut self, piece: &[u8]) -> Result<bool, Error> {
        match self {
            Self::File(upload) => upload.append(piece),
            Self::Rows(upload) => upload.append(piece).map(|()| true),
        }
    }
}
