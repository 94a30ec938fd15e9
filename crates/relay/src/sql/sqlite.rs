//! SQLite: one file, for one node.

use std::path::Path;
use std::time::Duration;

use chisu_core::private_files;
use rusqlite::config::DbConfig;
use rusqlite::ffi::SQLITE_IOERR_SHMSIZE;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ErrorCode, ToSql, params_from_iter};

use super::{Mode, Param, Sql, Value};
use crate::Error;

pub(crate) struct Sqlite(Connection);

impl Sqlite {
    /// Creates the file if it is missing.
    pub fn open(path: &Path) -> Result<Self, Error> {
        private_files::create_if_missing(path).map_err(Error::file(path))?;
        let sql = Connection::open(path)?;
        sql.busy_timeout(BUSY_TIMEOUT)?;
        sql.set_prepared_statement_cache_capacity(128);
        // Or a statement whose LIMIT is a parameter is compiled again for each use.
        sql.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        // FULL syncs the log at each commit, which is what "accepted" promises.
        sql.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
             PRAGMA temp_store = MEMORY; PRAGMA cache_size = -32768;
             PRAGMA wal_autocheckpoint = 8000; PRAGMA journal_size_limit = 67108864;",
        )?;
        Ok(Self(sql))
    }
}

impl Sql for Sqlite {
    fn begin(&mut self, mode: Mode) -> Result<(), Error> {
        self.write(if matches!(mode, Mode::Snapshot) { "BEGIN" } else { "BEGIN IMMEDIATE" }, &[], 0)
    }

    fn commit(&mut self, _: &[i64]) -> Result<(), Error> {
        self.write("COMMIT", &[], 0)
    }

    fn roll_back(&mut self) {
        // It fails if SQLite has rolled back by itself, as it may on a full disk.
        self.write("ROLLBACK", &[], 0).ok();
    }

    fn define(&mut self, script: &str) -> Result<(), Error> {
        Ok(self.0.execute_batch(script)?)
    }

    fn has_table(&mut self, name: &str) -> Result<bool, Error> {
        Ok(self.0.table_exists(None, name)?)
    }

    fn write(&mut self, sql: &str, params: &[Param<'_>], width: usize) -> Result<(), Error> {
        let mut statement = self.0.prepare_cached(sql)?;
        for run in runs(params, width) {
            statement.execute(params_from_iter(run))?;
        }
        Ok(())
    }

    fn read(
        &mut self,
        sql: &str,
        params: &[Param<'_>],
        width: usize,
    ) -> Result<Vec<(usize, Vec<Value>)>, Error> {
        let (mut statement, mut found) = (self.0.prepare_cached(sql)?, Vec::new());
        let columns = statement.column_count();
        for (number, run) in runs(params, width).enumerate() {
            let mut rows = statement.query(params_from_iter(run))?;
            while let Some(row) = rows.next()? {
                let value = |column| match row.get_ref(column)? {
                    ValueRef::Integer(number) => Ok(Value::Integer(number)),
                    _ => row.get(column).map(Value::Blob),
                };
                found.push((number, (0..columns).map(value).collect::<Result<_, _>>()?));
            }
        }
        Ok(found)
    }
}

/// A statement with no parameters runs once.
fn runs<'a, 'p>(params: &'a [Param<'p>], width: usize) -> impl Iterator<Item = &'a [Param<'p>]> {
    params.chunks(width.max(1)).chain(params.is_empty().then_some(params))
}

impl ToSql for Param<'_> {
    fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
        match *self {
            Self::Integer(number) => ValueRef::Integer(number).to_sql(to),
            Self::Blob(bytes) => bytes.to_sql(to),
        }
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

/// How long an admin command and the running relay wait for each other.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
