//! The vault: one SQLite file in which every value is sealed and every look-up key is blinded.

mod check;
mod entries;
mod lock;
mod outbox;
mod records;

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::time::Duration;

use chisu_core::codec::Wire;
use chisu_core::environment::{Random, Timestamp};
use chisu_core::passphrase::{Cost, WrappedKey};
use chisu_core::private_files;
use chisu_core::secret::Secret;
use chisu_core::storage_key::{Blinded, OpenError, StorageKey};
use mls_rs_codec::MlsEncode;
use rusqlite::config::DbConfig;
use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Params};

pub(crate) use self::entries::{BLANK, Departure, Origin, Place, Row, Stored};
pub(crate) use self::lock::Lock;
pub(crate) use self::outbox::Outgoing;
use self::records::Cache;
pub(crate) use self::records::{Kind, Loose, Record, record};
use crate::{Error, Options, WriteGate};

pub(crate) struct Vault {
    home: PathBuf,
    sql: Connection,
    root: Secret<32>,
    key: StorageKey,
    time_mask: u64,
    random: Random,
    gate: Option<WriteGate>,
    cache: RefCell<Cache>,
    /// Whether the connection is set to sync each commit.
    is_durable: Cell<bool>,
}

/// One transaction.
pub(crate) struct Tx<'a> {
    sql: &'a Connection,
    key: &'a StorageKey,
    time_mask: u64,
    random: &'a Random,
    cache: &'a RefCell<Cache>,
    /// The revision that this transaction makes, once it has changed something that has one.
    revision: Cell<Option<u64>>,
}

impl Vault {
    pub fn exists(home: &Path) -> Result<bool, Error> {
        Ok(connect_if_created(home)?.is_some())
    }

    pub fn create(home: &Path, passphrase: &str, options: &Options) -> Result<Self, Error> {
        let (cost, mut random) = (options.passphrase_cost, options.environment.random.clone());
        let root = Secret::random(&mut random);
        let wrapped = WrappedKey::wrap(&root, passphrase, cost, &mut random)?;
        let path = home.join(FILE);
        private_files::create_if_missing(&path).map_err(Error::file(&path))?;
        let vault = Self::new(home, connect(&path)?, root, random, options.write_gate.clone());
        vault.sql.pragma_update(None, "journal_mode", "WAL")?;
        vault.write(|tx| {
            tx.sql.execute_batch(include_str!("schema.sql"))?;
            tx.sql.pragma_update(None, "user_version", VERSION)?;
            tx.execute("INSERT INTO lock VALUES (1, ?1)", [wrapped.to_wire()])
        })?;
        Ok(vault)
    }

    pub fn open(home: &Path, passphrase: &str, options: &Options) -> Result<Self, Error> {
        let sql = connect_if_created(home)?.ok_or_else(|| Error::NotJoined(home.into()))?;
        let wrapped: Vec<u8> = sql.query_row("SELECT wrapped FROM lock", [], |row| row.get(0))?;
        let root = decode::<WrappedKey>(&wrapped)?.open(passphrase)?;
        Ok(Self::new(
            home,
            sql,
            root,
            options.environment.random.clone(),
            options.write_gate.clone(),
        ))
    }

    pub fn try_clone(&self) -> Result<Self, Error> {
        let sql = connect(&self.home.join(FILE))?;
        Ok(Self::new(&self.home, sql, self.root.clone(), self.random.clone(), self.gate.clone()))
    }

    fn new(
        home: &Path,
        sql: Connection,
        root: Secret<32>,
        random: Random,
        gate: Option<WriteGate>,
    ) -> Self {
        let (key, cache) = (StorageKey::new(&*root), RefCell::default());
        let time_mask = (u128::from_be_bytes(key.blind("time", &0u8)) >> 67) as u64 + 1;
        Self {
            home: home.into(),
            sql,
            root,
            key,
            time_mask,
            random,
            gate,
            cache,
            is_durable: Cell::new(true),
        }
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn blind(&self, space: &str, value: &impl MlsEncode) -> Blinded {
        self.key.blind(space, value)
    }

    pub fn change_passphrase(&self, passphrase: &str, cost: Cost) -> Result<(), Error> {
        let wrapped = WrappedKey::wrap(&self.root, passphrase, cost, &mut self.random.clone())?;
        self.write(|tx| tx.execute("UPDATE lock SET wrapped = ?1", [wrapped.to_wire()]))?;
        self.scrub(BUSY_TIMEOUT).map(drop)
    }

    /// Reads from one consistent snapshot.
    pub fn read<T>(&self, work: impl FnOnce(&Tx<'_>) -> Result<T, Error>) -> Result<T, Error> {
        self.transact(false, work)
    }

    /// Commits all of `work` durably, or none of it. Whatever `work` reads stays current until then.
    pub fn write<T>(&self, work: impl FnOnce(&Tx<'_>) -> Result<T, Error>) -> Result<T, Error> {
        self.set_durable(true)?;
        self.transact(true, work)
    }

    /// As [`write`](Self::write), without waiting for the disk. It outlasts the process, but a power
    /// cut before the next durable write may undo it, so `work` must be safe to do again.
    pub fn note<T>(&self, work: impl FnOnce(&Tx<'_>) -> Result<T, Error>) -> Result<T, Error> {
        self.set_durable(false)?;
        self.transact(true, work)
    }

    fn set_durable(&self, durable: bool) -> Result<(), Error> {
        if self.is_durable.get() != durable {
            self.sql.pragma_update(None, "synchronous", if durable { "FULL" } else { "NORMAL" })?;
            self.is_durable.set(durable);
        }
        Ok(())
    }

    /// With statements of its own: rusqlite's transactions parse theirs anew each time.
    fn transact<T>(
        &self,
        writes: bool,
        work: impl FnOnce(&Tx<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let Self { sql, key, time_mask, random, cache, .. } = self;
        sql.prepare_cached(if writes { "BEGIN IMMEDIATE" } else { "BEGIN" })?.execute([])?;
        let tx = Tx { sql, key, time_mask: *time_mask, random, cache, revision: Cell::new(None) };
        let value = work(&tx)?;
        if let Some(gate) = self.gate.as_ref().filter(|_| writes) {
            gate().map_err(Error::file(&self.home))?;
        }
        tx.execute("COMMIT", []).map(|()| value)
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

impl Drop for Tx<'_> {
    fn drop(&mut self) {
        if !self.sql.is_autocommit() {
            // Should this fail, the next transaction cannot begin, and says so.
            drop(self.execute("ROLLBACK", []));
        }
    }
}

impl Tx<'_> {
    pub fn blind(&self, space: &str, value: &impl MlsEncode) -> Blinded {
        self.key.blind(space, value)
    }

    /// Rises with each transaction that changes history, or a record of the account's.
    pub fn revision(&self) -> Result<u64, Error> {
        Ok(self.scalar("SELECT value FROM revision", [])?.unwrap_or(0))
    }

    fn new_revision(&self) -> Result<u64, Error> {
        if self.revision.get().is_none() {
            self.execute("UPDATE revision SET value = value + 1", [])?;
            self.revision.set(Some(self.revision()?));
        }
        Ok(self.revision.get().unwrap_or_default())
    }

    /// A time as a column holds it: in order, above 0, and no date without the key.
    fn mask(&self, time: Timestamp) -> u64 {
        time.0.min(1 << 61) + self.time_mask
    }

    fn unmask(&self, column: u64) -> Timestamp {
        Timestamp(column.saturating_sub(self.time_mask))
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

fn decode<T: Wire>(plain: &[u8]) -> Result<T, Error> {
    Ok(T::from_wire(plain).map_err(OpenError::from)?)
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
    sql.set_prepared_statement_cache_capacity(96);
    // Or a statement whose LIMIT is a parameter is compiled again for each use.
    sql.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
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
