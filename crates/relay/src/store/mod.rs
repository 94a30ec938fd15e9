//! The relay's database: opening it, and its transactions.

mod blobs;
mod directory;
mod dump;
mod invitations;
mod mailbox;
mod packages;
mod slots;

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use chisu_core::address::Endpoint;
use chisu_core::codec::Wire;
use chisu_core::environment::{Environment, Random, Timestamp};
use chisu_core::private_files;
use chisu_core::storage_key::{Blinded, StorageKey};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};
use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Params, TransactionBehavior};

pub use self::dump::{Table, Value};
pub(crate) use self::invitations::Purpose;
pub(crate) use self::mailbox::{Capacity, Mailbox};
use crate::Error;

pub(crate) struct Store(Connection);

/// One write transaction, which many jobs share.
pub(crate) struct Tx<'a> {
    sql: &'a Connection,
    key: &'a StorageKey,
    now: Timestamp,
    random: Random,
    /// The mailboxes whose waiters to wake after the commit.
    changed: BTreeSet<Mailbox>,
}

/// What a relay remembers about how it was run.
#[derive(Default, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Settings {
    pub advertised: Vec<Endpoint>,
    pub advertised_by_operator: bool,
    pub loopback: Option<Endpoint>,
}

impl Store {
    /// The database in `folder`, if a founding has finished there.
    pub fn open(folder: &Path) -> Result<Option<Self>, Error> {
        let path = folder.join(FILE);
        if !path.try_exists().map_err(Error::file(&path))? {
            return Ok(None);
        }
        let store = Self::connect(&path)?;
        match store.0.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => Ok(None),
            VERSION => Ok(Some(store)),
            newer => Err(Error::NewerDatabase(newer)),
        }
    }

    pub fn create(
        folder: &Path,
        key: &StorageKey,
        environment: &Environment,
    ) -> Result<Self, Error> {
        let path = folder.join(FILE);
        private_files::create_if_missing(&path).map_err(Error::file(&path))?;
        let mut store = Self::connect(&path)?;
        store.0.pragma_update(None, "journal_mode", "WAL")?;
        store.transact(key, environment, |tx| {
            tx.sql.execute_batch(include_str!("schema.sql"))?;
            tx.sql.pragma_update(None, "user_version", VERSION)?;
            tx.put_settings(&Settings::default())
        })?;
        Ok(store)
    }

    fn connect(path: &Path) -> Result<Self, Error> {
        let sql = Connection::open(path)?;
        sql.busy_timeout(BUSY_TIMEOUT)?;
        sql.set_prepared_statement_cache_capacity(64);
        // FULL syncs the log at each commit, which is what "accepted" promises.
        sql.execute_batch(
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY;
             PRAGMA cache_size = -32768; PRAGMA journal_size_limit = 16777216;",
        )?;
        Ok(Self(sql))
    }

    /// Runs `work` and commits it durably. Returns the mailboxes that changed.
    pub fn transact(
        &mut self,
        key: &StorageKey,
        environment: &Environment,
        work: impl FnOnce(&mut Tx<'_>) -> Result<(), Error>,
    ) -> Result<BTreeSet<Mailbox>, Error> {
        let sql = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let (now, random) = (environment.clock.now(), environment.random.clone());
        let mut tx = Tx { sql: &sql, key, now, random, changed: BTreeSet::new() };
        work(&mut tx)?;
        let changed = tx.changed;
        sql.commit()?;
        Ok(changed)
    }
}

impl Tx<'_> {
    /// Runs one job, and undoes it alone if it fails. The outer error means that SQLite has given
    /// up the whole transaction, as it may on a full disk.
    pub fn all_or_nothing<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<Result<T, Error>, Error> {
        self.execute("SAVEPOINT job", [])?;
        let result = work(self);
        match &result {
            Err(error) if self.sql.is_autocommit() => return Err(error.clone()),
            Err(_) => _ = self.execute("ROLLBACK TO job", [])?,
            Ok(_) => {}
        }
        self.execute("RELEASE job", [])?;
        Ok(result)
    }

    pub fn settings(&self) -> Result<Settings, Error> {
        let sealed: Option<Vec<u8>> = self.scalar("SELECT value FROM settings", [])?;
        Ok(self.key.open(&"settings", &sealed.unwrap_or_default())?)
    }

    pub fn put_settings(&mut self, settings: &Settings) -> Result<(), Error> {
        let sealed = self.key.seal(&"settings", settings, &mut self.random);
        self.execute(
            "INSERT INTO settings VALUES (1, ?1) ON CONFLICT (id) DO UPDATE SET value = ?1",
            [sealed],
        )?;
        Ok(())
    }

    /// A value from one of the tables that hold nothing but a key and a value.
    fn get<T: Wire>(&self, table: &'static str, key: Blinded) -> Result<Option<T>, Error> {
        let sealed: Option<Vec<u8>> =
            self.scalar(&format!("SELECT value FROM {table} WHERE key = ?1"), [key])?;
        Ok(sealed.map(|sealed| self.key.open(&(table, key), &sealed)).transpose()?)
    }

    fn put(&mut self, table: &'static str, key: Blinded, value: &impl Wire) -> Result<(), Error> {
        let sealed = self.key.seal(&(table, key), value, &mut self.random);
        let sql = format!(
            "INSERT INTO {table} VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET value = ?2"
        );
        self.execute(&sql, (key, sealed))?;
        Ok(())
    }

    /// Returns how many rows it changed.
    fn execute(&self, sql: &str, params: impl Params) -> Result<usize, Error> {
        Ok(self.sql.prepare_cached(sql)?.execute(params)?)
    }

    /// The first column of the first row, if there is a row.
    fn scalar<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>, Error> {
        Ok(self.sql.prepare_cached(sql)?.query_row(params, |row| row.get(0)).optional()?)
    }
}

const FILE: &str = "relay.db";
const VERSION: u32 = 1;

/// How long an admin command and the running relay wait for each other.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

/// The rows that one step of a sweep removes, so that other jobs get their turn.
const SWEEP_STEP: u32 = 1000;
