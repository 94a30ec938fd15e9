//! The vault: one SQLite file in which every value is sealed and every look-up key is blinded.

mod entries;
mod lock;
mod outbox;
mod records;

use std::path::{Path, PathBuf};
use std::time::Duration;

use chisu_core::codec::Wire;
use chisu_core::environment::Random;
use chisu_core::passphrase::{Cost, WrappedKey};
use chisu_core::private_files;
use chisu_core::secret::Secret;
use chisu_core::storage_key::{Blinded, OpenError, StorageKey};
use mls_rs_codec::MlsEncode;
use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Params, Transaction, TransactionBehavior};

pub(crate) use self::entries::{Departure, Origin, Place, Row, Stored};
pub(crate) use self::lock::Lock;
pub(crate) use self::outbox::Outgoing;
pub(crate) use self::records::{Kind, Record};
use crate::Error;

pub(crate) struct Vault {
    home: PathBuf,
    sql: Connection,
    root: Secret<32>,
    key: StorageKey,
    random: Random,
}

/// One transaction.
pub(crate) struct Tx<'a> {
    sql: &'a Connection,
    key: &'a StorageKey,
    random: &'a Random,
}

impl Vault {
    pub fn exists(home: &Path) -> Result<bool, Error> {
        Ok(connect_if_created(home)?.is_some())
    }

    pub fn create(
        home: &Path,
        passphrase: &str,
        cost: Cost,
        mut random: Random,
    ) -> Result<Self, Error> {
        let root = Secret::random(&mut random);
        let wrapped = WrappedKey::wrap(&root, passphrase, cost, &mut random)?;
        let path = home.join(FILE);
        private_files::create_if_missing(&path).map_err(Error::file(&path))?;
        let vault = Self::new(home, connect(&path)?, root, random);
        vault.sql.pragma_update(None, "journal_mode", "WAL")?;
        vault.write(|tx| {
            tx.sql.execute_batch(include_str!("schema.sql"))?;
            tx.sql.pragma_update(None, "user_version", VERSION)?;
            tx.execute("INSERT INTO lock VALUES (1, ?1)", [wrapped.to_wire()])
        })?;
        Ok(vault)
    }

    pub fn open(home: &Path, passphrase: &str, random: Random) -> Result<Self, Error> {
        let sql = connect_if_created(home)?.ok_or_else(|| Error::NotJoined(home.into()))?;
        let wrapped: Vec<u8> = sql.query_row("SELECT wrapped FROM lock", [], |row| row.get(0))?;
        let root = WrappedKey::from_wire(&wrapped).map_err(OpenError::from)?.open(passphrase)?;
        Ok(Self::new(home, sql, root, random))
    }

    pub fn try_clone(&self) -> Result<Self, Error> {
        let sql = connect(&self.home.join(FILE))?;
        Ok(Self::new(&self.home, sql, self.root.clone(), self.random.clone()))
    }

    fn new(home: &Path, sql: Connection, root: Secret<32>, random: Random) -> Self {
        Self { home: home.into(), sql, key: StorageKey::new(&*root), root, random }
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn change_passphrase(&self, passphrase: &str, cost: Cost) -> Result<(), Error> {
        let wrapped = WrappedKey::wrap(&self.root, passphrase, cost, &mut self.random.clone())?;
        self.write(|tx| tx.execute("UPDATE lock SET wrapped = ?1", [wrapped.to_wire()]))?;
        self.scrub(BUSY_TIMEOUT).map(drop)
    }

    /// Reads from one consistent snapshot.
    pub fn read<T>(&self, work: impl FnOnce(&Tx<'_>) -> Result<T, Error>) -> Result<T, Error> {
        self.transact(TransactionBehavior::Deferred, work)
    }

    /// Commits all of `work` durably, or none of it. Whatever `work` reads stays current until then.
    pub fn write<T>(&self, work: impl FnOnce(&Tx<'_>) -> Result<T, Error>) -> Result<T, Error> {
        self.transact(TransactionBehavior::Immediate, work)
    }

    /// As [`write`](Self::write), without waiting for the disk. It outlasts the process, but a power
    /// cut before the next durable write may undo it, so `work` must be safe to do again.
    pub fn note<T>(&self, work: impl FnOnce(&Tx<'_>) -> Result<T, Error>) -> Result<T, Error> {
        self.sql.pragma_update(None, "synchronous", "NORMAL")?;
        let noted = self.write(work);
        self.sql.pragma_update(None, "synchronous", "FULL")?;
        noted
    }

    fn transact<T>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Tx<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let sql = Transaction::new_unchecked(&self.sql, behavior)?;
        let value = work(&Tx { sql: &sql, key: &self.key, random: &self.random })?;
        sql.commit()?;
        Ok(value)
    }

    /// Empties the write-ahead log, which holds earlier versions of rows and so spent keys.
    /// Returns whether other processes let it finish within `patience`.
    pub fn scrub(&self, patience: Duration) -> Result<bool, Error> {
        self.sql.busy_timeout(patience)?;
        let blocked = self.sql.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
        self.sql.busy_timeout(BUSY_TIMEOUT)?;
        Ok(blocked.map(|blocked: bool| !blocked)?)
    }
}

impl Tx<'_> {
    pub fn blind(&self, space: &str, value: &impl MlsEncode) -> Blinded {
        self.key.blind(space, value)
    }

    fn seal(&self, row: &impl MlsEncode, value: &impl MlsEncode) -> Vec<u8> {
        self.key.seal(row, value, &mut self.random.clone())
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<(), Error> {
        self.sql.prepare_cached(sql)?.execute(params)?;
        Ok(())
    }

    /// The first column of the first row, if there is a row.
    fn scalar<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>, Error> {
        Ok(self.sql.prepare_cached(sql)?.query_row(params, |row| row.get(0)).optional()?)
    }
}

fn connect_if_created(home: &Path) -> Result<Option<Connection>, Error> {
    let path = home.join(FILE);
    if !path.try_exists().map_err(Error::file(&path))? {
        return Ok(None);
    }
    let sql = connect(&path)?;
    match sql.pragma_query_value(None, "user_version", |row| row.get(0))? {
        0 => Ok(None),
        VERSION => Ok(Some(sql)),
        newer => Err(Error::NewerVault(newer)),
    }
}

fn connect(path: &Path) -> Result<Connection, Error> {
    let sql = Connection::open(path)?;
    sql.busy_timeout(BUSY_TIMEOUT)?;
    sql.set_prepared_statement_cache_capacity(64);
    // FULL: MLS state must be on disk before a ciphertext made from it leaves.
    sql.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
         PRAGMA temp_store = MEMORY; PRAGMA cache_size = -16384;",
    )?;
    Ok(sql)
}

const FILE: &str = "vault.db";
const VERSION: u32 = 1;

/// How long a process waits for the others on its home.
const BUSY_TIMEOUT: Duration = Duration::from_mins(1);
