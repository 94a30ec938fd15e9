//! One interface to SQLite and PostgreSQL, so that the store's logic is written once.
//!
//! Statements are in the SQL that both speak, with `?1` for parameters. Every value is an integer or
//! bytes, and none is null.

pub(crate) mod notices;
mod postgres;
mod sqlite;
mod url;
mod vectorise;

pub(crate) use self::postgres::Postgres;
pub(crate) use self::sqlite::Sqlite;
pub use self::url::DatabaseUrl;
use crate::Error;

/// One connection. A write may be held back until the next read or the commit, so any call may
/// report an earlier one's failure, after which the transaction is lost.
pub(crate) trait Sql: Send {
    fn begin(&mut self, mode: Mode) -> Result<(), Error>;

    /// Makes the transaction durable, and tells other nodes which mailboxes it changed.
    fn commit(&mut self, changed: &[i64]) -> Result<(), Error>;

    fn roll_back(&mut self);

    /// Runs statements that define tables.
    fn define(&mut self, script: &str) -> Result<(), Error>;

    fn has_table(&mut self, name: &str) -> Result<bool, Error>;

    /// Runs a statement once for each `width` parameters. The runs must not depend on each other's
    /// results, so an `UPDATE` names no row twice.
    fn write(&mut self, sql: &str, params: &[Param<'_>], width: usize) -> Result<(), Error>;

    /// As [`write`](Self::write), giving each row with the number of the run that found it. The
    /// rows of one run are together and in order.
    fn read(
        &mut self,
        sql: &str,
        params: &[Param<'_>],
        width: usize,
    ) -> Result<Vec<(usize, Vec<Value>)>, Error>;
}

#[derive(Clone, Copy)]
pub(crate) enum Mode {
    /// No other writer runs meanwhile, on any node.
    Write,
    /// As `Write`, and it may take hours.
    Rebuild,
    /// It writes only rows that nobody else does, and waits for nobody.
    Alongside,
    /// It sees the database as it was at the start, for however long.
    Snapshot,
}

/// A value as it is stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    /// A number.
    Integer(i64),
    /// Bytes.
    Blob(Vec<u8>),
}

#[derive(Clone, Copy)]
pub(crate) enum Param<'a> {
    Integer(i64),
    Blob(&'a [u8]),
}

/// `params![a, b]` borrows each as a [`Param`].
macro_rules! params {
    ($($value:expr),*) => { [$($crate::sql::Param::from(&$value)),*] };
}
pub(crate) use params;

impl<'a> From<&'a Value> for Param<'a> {
    fn from(value: &'a Value) -> Self {
        match value {
            Value::Integer(number) => Self::Integer(*number),
            Value::Blob(bytes) => Self::Blob(bytes),
        }
    }
}

impl<'a> From<&'a Vec<u8>> for Param<'a> {
    fn from(bytes: &'a Vec<u8>) -> Self {
        Self::Blob(bytes)
    }
}

impl<'a> From<&'a [u8; 16]> for Param<'a> {
    fn from(bytes: &'a [u8; 16]) -> Self {
        Self::Blob(bytes)
    }
}

pub(crate) trait Column: Sized {
    fn read(value: Value) -> Option<Self>;
}

macro_rules! integers {
    ($($type:ty),+) => {$(
        impl From<&$type> for Param<'_> {
            fn from(number: &$type) -> Self {
                Self::Integer(i64::try_from(*number).unwrap_or(i64::MAX))
            }
        }

        impl Column for $type {
            fn read(value: Value) -> Option<Self> {
                let Value::Integer(number) = value else { return None };
                Self::try_from(number).ok()
            }
        }
    )+};
}
integers!(i64, u64, usize, u32, u8);

impl Column for Vec<u8> {
    fn read(value: Value) -> Option<Self> {
        let Value::Blob(bytes) = value else { return None };
        Some(bytes)
    }
}

impl Column for [u8; 16] {
    fn read(value: Value) -> Option<Self> {
        Vec::read(value)?.try_into().ok()
    }
}

pub(crate) trait Row: Sized {
    fn from_values(values: Vec<Value>) -> Option<Self>;
}

impl Row for Vec<Value> {
    fn from_values(values: Vec<Value>) -> Option<Self> {
        Some(values)
    }
}

macro_rules! rows {
    ($(($($column:ident),+))+) => {$(
        impl<$($column: Column),+> Row for ($($column,)+) {
            fn from_values(values: Vec<Value>) -> Option<Self> {
                let mut values = values.into_iter();
                Some(($($column::read(values.next()?)?,)+))
            }
        }
    )+};
}
rows!((A)(A, B)(A, B, C)(A, B, C, D)(A, B, C, D, E, F));

impl dyn Sql + '_ {
    pub fn execute(&mut self, sql: &str, params: &[Param<'_>]) -> Result<(), Error> {
        self.write(sql, params, params.len())
    }

    pub fn query<R: Row>(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Vec<R>, Error> {
        self.read(sql, params, params.len())?.into_iter().map(|(_, row)| typed(row)).collect()
    }

    pub fn first<R: Row>(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Option<R>, Error> {
        Ok(self.query(sql, params)?.into_iter().next())
    }

    /// The first column of the first row, if there is a row.
    pub fn scalar<T: Column>(
        &mut self,
        sql: &str,
        params: &[Param<'_>],
    ) -> Result<Option<T>, Error> {
        Ok(self.first(sql, params)?.map(|(value,)| value))
    }

    /// [`write`](Sql::write), for any number of runs.
    pub fn execute_each<'a, const N: usize>(
        &mut self,
        sql: &str,
        runs: impl IntoIterator<Item = [Param<'a>; N]>,
    ) -> Result<(), Error> {
        let params: Vec<_> = runs.into_iter().flatten().collect();
        if params.is_empty() { Ok(()) } else { self.write(sql, &params, N) }
    }

    /// [`read`](Sql::read), for any number of runs.
    pub fn query_each<'a, R: Row, const N: usize>(
        &mut self,
        sql: &str,
        runs: impl IntoIterator<Item = [Param<'a>; N]>,
    ) -> Result<Vec<(usize, R)>, Error> {
        let params: Vec<_> = runs.into_iter().flatten().collect();
        let rows = if params.is_empty() { Vec::new() } else { self.read(sql, &params, N)? };
        rows.into_iter().map(|(run, row)| Ok((run, typed(row)?))).collect()
    }

    /// Runs `work` in a transaction that wakes nobody.
    pub fn transact<T>(
        &mut self,
        mode: Mode,
        work: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let done = self.begin(mode).and_then(|()| work(self));
        done.and_then(|it| self.commit(&[]).map(|()| it)).inspect_err(|_| self.roll_back())
    }
}

fn typed<R: Row>(values: Vec<Value>) -> Result<R, Error> {
    R::from_values(values).ok_or_else(|| Error::Database("a row has a value out of range".into()))
}
