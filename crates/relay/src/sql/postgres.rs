//! PostgreSQL: one database, for any number of nodes.
//!
//! Writers take turns under one advisory lock, so a transaction means here what it does in SQLite.
//! Writes are held back and sent together with the next read, which saves their round trips.

use std::collections::HashMap;
use std::time::Duration;

use chisu_link::Driver;
use futures_util::future::try_join_all;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row, Statement};

use super::url::explain;
use super::vectorise::vectorise;
use super::{DatabaseUrl, Mode, Param, Sql, Value, notices};
use crate::Error;

pub(crate) struct Postgres {
    url: DatabaseUrl,
    /// Signs this node's notices, so that it does not wake itself.
    node: u64,
    session: Option<Session>,
    held_back: Vec<Call>,
    patience: Duration,
}

struct Session {
    client: Client,
    /// For one run, and for arrays of them.
    statements: [HashMap<String, Statement>; 2],
    driver: Driver,
}

type Argument = Box<dyn ToSql + Send + Sync>;
type Call = (Statement, Vec<Argument>);

impl Postgres {
    /// It connects when it is first used, and again after any failure.
    pub fn new(url: DatabaseUrl, node: u64) -> Self {
        Self { url, node, session: None, held_back: Vec::new(), patience: PATIENCE }
    }

    fn start(&mut self, mode: Mode) -> Result<(), Error> {
        if self.session.is_none() {
            self.session = Some(Session::open(&self.url)?);
        }
        let lock = format!("SELECT pg_advisory_xact_lock({WRITERS})");
        let unhurried = "SET LOCAL idle_in_transaction_session_timeout = 0";
        let (statements, patience): (&[&str], _) = match mode {
            Mode::Write => (&["BEGIN", &lock], PATIENCE),
            Mode::Alongside => (&["BEGIN"], PATIENCE),
            Mode::Rebuild => (&["BEGIN", &lock, unhurried], LONG_PATIENCE),
            Mode::Snapshot => {
                (&["BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", unhurried], LONG_PATIENCE)
            }
        };
        statements.iter().try_for_each(|sql| self.write(sql, &[], 0))?;
        self.patience = PATIENCE;
        self.flush()?;
        self.patience = patience;
        if matches!(mode, Mode::Rebuild) {
            let alone = format!("SELECT pg_try_advisory_xact_lock({})::int::int8", notices::NODES);
            if self.read(&alone, &[], 0)? != [(0, vec![Value::Integer(1)])] {
                return Err(Error::NodesRunning);
            }
        }
        Ok(())
    }

    /// Sends all that was held back, and returns the rows of the last of it.
    fn flush(&mut self) -> Result<Vec<Row>, Error> {
        let calls = std::mem::take(&mut self.held_back);
        let Session { client, driver, .. } = self.session.as_ref().ok_or_else(lost)?;
        let sent = calls.iter().map(|(statement, arguments)| async move {
            let arguments: Vec<_> = arguments.iter().map(|it| &**it as _).collect();
            client.query(statement, &arguments).await
        });
        Ok(wait(driver, self.patience, try_join_all(sent))?.pop().unwrap_or_default())
    }
}

impl Sql for Postgres {
    fn begin(&mut self, mode: Mode) -> Result<(), Error> {
        let is_old = self.session.is_some();
        match self.start(mode) {
            // The server may have restarted since the connection was last used.
            Err(_) if is_old => {
                self.roll_back();
                self.start(mode)
            }
            started => started,
        }
    }

    fn commit(&mut self, changed: &[i64]) -> Result<(), Error> {
        for notice in notices::encode(self.node, changed) {
            self.write(notices::SEND, &[Param::Blob(notice.as_bytes())], 1)?;
        }
        self.write("COMMIT", &[], 0)?;
        self.flush().map(drop)
    }

    fn roll_back(&mut self) {
        (self.session, self.held_back) = (None, Vec::new());
    }

    fn define(&mut self, script: &str) -> Result<(), Error> {
        self.flush()?;
        let Session { client, driver, statements } = self.session.as_mut().ok_or_else(lost)?;
        *statements = Default::default();
        let script = DIALECT.iter().fold(script.to_owned(), |sql, (a, b)| sql.replace(a, b));
        wait(driver, LONG_PATIENCE, client.batch_execute(&script))
    }

    fn has_table(&mut self, name: &str) -> Result<bool, Error> {
        let sql = "SELECT WHERE to_regclass(convert_from(?1, 'UTF8')) IS NOT NULL";
        Ok(!self.read(sql, &[Param::Blob(name.as_bytes())], 1)?.is_empty())
    }

    fn write(&mut self, sql: &str, params: &[Param<'_>], width: usize) -> Result<(), Error> {
        let is_many = params.len() > width;
        let (types, arguments): (Vec<_>, _) =
            (0..width).map(|at| argument(&params[at..], width, is_many)).unzip();
        let Session { client, statements, driver } = self.session.as_mut().ok_or_else(lost)?;
        let statements = &mut statements[usize::from(is_many)];
        if !statements.contains_key(sql) {
            let text = if is_many { vectorise(sql, width) } else { Some(sql.replace('?', "$")) };
            let text = text.ok_or_else(|| Error::system("a statement has no form for arrays"))?;
            let prepared = wait(driver, self.patience, client.prepare_typed(&text, &types))?;
            statements.insert(sql.into(), prepared);
        }
        self.held_back.push((statements[sql].clone(), arguments));
        Ok(())
    }

    fn read(
        &mut self,
        sql: &str,
        params: &[Param<'_>],
        width: usize,
    ) -> Result<Vec<(usize, Vec<Value>)>, Error> {
        self.write(sql, params, width)?;
        let is_many = params.len() > width;
        let read = |row: &Row| {
            let value = |at: usize| match *row.columns()[at].type_() {
                Type::BYTEA => row.try_get(at).map(Value::Blob),
                _ => row.try_get(at).map(Value::Integer),
            };
            let run = if is_many { row.try_get::<_, i64>(0)? as usize - 1 } else { 0 };
            Ok((run, (usize::from(is_many)..row.len()).map(value).collect::<Result<_, _>>()?))
        };
        self.flush()?.iter().map(read).collect()
    }
}

/// The first of `params`, or with `is_many`, an array of it and every `width`th after it.
fn argument(params: &[Param<'_>], width: usize, is_many: bool) -> (Type, Argument) {
    let (mut numbers, mut blobs) = (Vec::new(), Vec::new());
    for param in params.iter().step_by(width) {
        match *param {
            Param::Integer(number) => numbers.push(number),
            Param::Blob(bytes) => blobs.push(bytes.to_vec()),
        }
    }
    match (is_many, blobs.is_empty()) {
        (true, true) => (Type::INT8_ARRAY, Box::new(numbers)),
        (true, false) => (Type::BYTEA_ARRAY, Box::new(blobs)),
        (false, true) => (Type::INT8, Box::new(numbers.pop())),
        (false, false) => (Type::BYTEA, Box::new(blobs.pop())),
    }
}

impl Session {
    fn open(url: &DatabaseUrl) -> Result<Self, Error> {
        let driver = Driver::new().map_err(Error::system)?;
        let client = wait(&driver, PATIENCE, async {
            let (client, connection) = url.connect().await?;
            tokio::spawn(connection);
            Ok::<_, Error>(client.batch_execute(SETTINGS).await.map(|()| client)?)
        })?;
        Ok(Self { client, statements: Default::default(), driver })
    }
}

fn wait<T: Send, E: Into<Error> + Send>(
    driver: &Driver,
    patience: Duration,
    work: impl Future<Output = Result<T, E>> + Send,
) -> Result<T, Error> {
    let done = driver.run(async { tokio::time::timeout(patience, work).await });
    done.map_err(Error::system)?.map_err(|_| stalled())?.map_err(Into::into)
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        match error.code() {
            Some(&SqlState::DISK_FULL) => Self::DiskFull,
            Some(&SqlState::LOCK_NOT_AVAILABLE) => stalled(),
            _ => Self::Postgres(explain(&error)),
        }
    }
}

fn stalled() -> Error {
    Error::Postgres(
        "it does not answer, or is waiting for a synchronous standby that is down".into(),
    )
}

fn lost() -> Error {
    Error::Postgres("the connection was lost".into())
}

/// A commit waits for the disk and for any synchronous standby, whatever the server's default. A
/// node that freezes with the lock loses it. Every statement has an index, and one plan.
const SETTINGS: &str = "
    SELECT set_config('synchronous_commit', 'on', false)
        WHERE current_setting('synchronous_commit') <> 'remote_apply';
    SET default_transaction_isolation = 'read committed';
    SET idle_in_transaction_session_timeout = '2s'; SET lock_timeout = '8s';
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off;
    SET enable_mergejoin = off; SET jit = off; SET plan_cache_mode = force_generic_plan;
    SET client_min_messages = error;";

const DIALECT: [(&str, &str); 4] =
    [("INTEGER", "int8"), ("BLOB", "bytea"), (", WITHOUT ROWID", ""), (" STRICT", "")];

/// The advisory lock: "chisu" in ASCII, and 1.
const WRITERS: i64 = 0x6368_6973_7501;

const PATIENCE: Duration = Duration::from_secs(10);
const LONG_PATIENCE: Duration = Duration::from_hours(1);
