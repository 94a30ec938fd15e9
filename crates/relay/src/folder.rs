//! A relay's data folder: what is in it, and which database goes with it.

use std::fs::File;
use std::path::PathBuf;

use chisu_core::address::Domain;
use chisu_core::environment::Timestamp;
use chisu_core::private_files;

use crate::authority::KeyFiles;
use crate::sql::{Postgres, Sql, Sqlite};
use crate::{Error, Options};

pub(crate) struct Folder(pub PathBuf);

impl Folder {
    pub fn has_database(&self) -> Result<bool, Error> {
        self.has(DATABASE)
    }

    /// What root made here, the relay's own user could not open.
    pub fn check_owner(&self) -> Result<(), Error> {
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            let owner =
                self.0.join(crate::authority::MASTER_KEY).metadata().map_or(0, |key| key.uid());
            let is_root =
                || Ok::<_, std::io::Error>(tempfile::tempfile_in(&self.0)?.metadata()?.uid() == 0);
            if owner != 0 && is_root().unwrap_or(false) {
                return Err(Error::OtherOwner(self.0.clone(), owner));
            }
        }
        Ok(())
    }

    pub fn connect(&self, options: &Options, node: u64) -> Result<Box<dyn Sql>, Error> {
        Ok(match &options.database {
            Some(url) => Box::new(Postgres::new(url.clone(), node)),
            None => Box::new(Sqlite::open(&self.0.join(DATABASE))?),
        })
    }

    /// Keys with no database are a founding that was cut short only if this has marked them so.
    /// Otherwise the database is elsewhere or lost, and an empty one would split the domain.
    pub fn begin_founding<'d>(&self, domain: Option<&'d Domain>) -> Result<&'d Domain, Error> {
        if KeyFiles::any_in(&self.0)? && !self.has(FOUNDING)? {
            return Err(Error::DatabaseMissing(self.0.clone()));
        }
        let domain = domain.ok_or_else(|| Error::NotFounded(self.0.clone()))?;
        let marked = private_files::create_dir(&self.0)
            .and_then(|()| private_files::create_if_missing(&self.0.join(FOUNDING)));
        marked.map(|()| domain).map_err(Error::file(&self.0))
    }

    pub fn end_founding(&self) -> Result<(), Error> {
        if !self.has(FOUNDING)? {
            return Ok(());
        }
        private_files::remove(&self.0.join(FOUNDING)).map_err(Error::file(&self.0))
    }

    /// Keeps any other relay off the SQLite file, until what it returns is dropped.
    pub fn lock(&self) -> Result<File, Error> {
        let path = self.0.join("serve.lock");
        let lock = private_files::open(&path).map_err(Error::file(&path))?;
        lock.try_lock().map(|()| lock).map_err(|_| Error::AlreadyServing(self.0.clone()))
    }

    /// Moves the SQLite file and the blobs, if there are any, to a new folder inside this one.
    pub fn set_data_aside(&self, now: Timestamp) -> Result<Option<PathBuf>, Error> {
        if !self.has_database()? && !self.has(BLOBS)? {
            return Ok(None);
        }
        let aside = Self(self.0.join(format!("replaced-{}", now.0)));
        private_files::create_dir(&aside.0).map_err(Error::file(&aside.0))?;
        aside.take_data(self).map(|()| Some(aside.0))
    }

    pub fn take_data(&self, from: &Self) -> Result<(), Error> {
        for name in [BLOBS, DATABASE, "relay.db-wal", "relay.db-shm"] {
            if from.has(name)? {
                std::fs::rename(from.0.join(name), self.0.join(name))
                    .map_err(Error::file(&self.0))?;
            }
        }
        private_files::sync_folder(&self.0).map_err(Error::file(&self.0))
    }

    fn has(&self, name: &str) -> Result<bool, Error> {
        self.0.join(name).try_exists().map_err(Error::file(&self.0))
    }
}

pub(crate) const BLOBS: &str = "blobs";
const DATABASE: &str = "relay.db";
const FOUNDING: &str = "founding";
