//! The database's versions, and its tables as rows with nothing opened.

use crate::Error;
use crate::sql::{Param, Sql, Value, params};

/// One table's rows as they are stored.
#[derive(Clone, Debug)]
pub struct Table {
    /// The table's name.
    pub name: String,
    /// Its columns' names.
    pub columns: Vec<String>,
    /// Its rows.
    pub rows: Vec<Vec<Value>>,
}

/// Each script makes a version out of the one before. A released script never changes.
pub(crate) const MIGRATIONS: &[&str] = &[include_str!("version-1.sql")];

/// Each table with its columns, how many of them are its key, and how many rows to read at once.
pub(crate) const TABLES: &[Shape] = &[
    Shape("tally", "id, arrival, changed_at, partners_at", 1, 1024),
    Shape("setting", "key, value", 1, 1024),
    Shape("partner", "key, value", 1, 1024),
    Shape("backup", "key, value", 1, 256),
    Shape("audit", "number, value", 1, 1024),
    Shape("account", "key, value, at", 1, 256),
    Shape("invitation", "key, value, at", 1, 1024),
    Shape(
        "mailbox",
        "id, state, counter, envelopes, bytes, one_use_packages, has_last_resort",
        1,
        1024,
    ),
    Shape("key_package", "mailbox, arrival, value", 2, 1024),
    Shape("body", "arrival, key, readers, stored_at, kind, content", 1, 128),
    Shape("mail", "mailbox, arrival, bytes, part", 2, 256),
    Shape("slot", "key, value, at", 1, 128),
    Shape("blob", "key, owner, length, stored, expires_at", 1, 1024),
    Shape("piece", "key, start, data", 2, 8),
];

pub(crate) struct Shape(pub &'static str, pub &'static str, usize, usize);

impl Shape {
    /// Passes on all its rows, some at a time.
    pub fn read(
        &self,
        sql: &mut dyn Sql,
        mut take: impl FnMut(Vec<Vec<Value>>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Self(table, columns, key_width, page) = *self;
        let key = columns.split(", ").take(key_width).collect::<Vec<_>>().join(", ");
        let (mut last, mut after) = (Vec::new(), String::new());
        loop {
            let query =
                format!("SELECT {columns} FROM {table} {after} ORDER BY {key} LIMIT {page}");
            let rows: Vec<Vec<Value>> =
                sql.query(&query, &last.iter().map(Param::from).collect::<Vec<_>>())?;
            let Some(row) = rows.last() else { return Ok(()) };
            last = row[..key_width].to_vec();
            after = format!("WHERE ({key}) > ({})", placeholders(key_width));
            take(rows)?;
        }
    }
}

/// Adds rows to a table of whatever version.
pub(crate) fn insert(sql: &mut dyn Sql, table: &str, rows: &[Vec<Value>]) -> Result<(), Error> {
    let Some(width) = rows.first().map(Vec::len) else { return Ok(()) };
    let params: Vec<_> = rows.iter().flatten().map(Param::from).collect();
    let table = table.replace('"', "");
    sql.write(
        &format!("INSERT INTO \"{table}\" VALUES ({})", placeholders(width)),
        &params,
        width,
    )?;
    // A read sends what was held back, so that it does not pile up.
    version(sql).map(drop)
}

/// 0 for a database that holds no domain.
pub(crate) fn version(sql: &mut dyn Sql) -> Result<usize, Error> {
    if !sql.has_table("version")? {
        return Ok(0);
    }
    Ok(sql.scalar("SELECT number FROM version", &[])?.unwrap_or(0))
}

/// Runs those of `scripts` that the database has not had.
pub(crate) fn migrate(sql: &mut dyn Sql, scripts: &[&str]) -> Result<(), Error> {
    let from = version(sql)?;
    let left = scripts.get(from..).ok_or(Error::NewerDatabase(from))?;
    if left.is_empty() {
        return Ok(());
    }
    sql.define("CREATE TABLE IF NOT EXISTS version (number INTEGER NOT NULL) STRICT")?;
    left.iter().try_for_each(|script| sql.define(script))?;
    sql.execute("DELETE FROM version", &[])?;
    sql.execute("INSERT INTO version VALUES (?1)", &params![scripts.len()])
}

/// Drops the domain's tables, if it has any.
pub(crate) fn clear(sql: &mut dyn Sql) -> Result<(), Error> {
    if version(sql)? == 0 {
        return Ok(());
    }
    let mut names = TABLES.iter().map(|shape| shape.0).chain(["version"]);
    names.try_for_each(|table| sql.define(&format!("DROP TABLE IF EXISTS {table}")))
}

pub(crate) fn dump(sql: &mut (dyn Sql + 'static)) -> Result<Vec<Table>, Error> {
    let table = |shape: &Shape| {
        let (columns, mut rows) = (shape.1.split(", ").map(Into::into).collect(), Vec::new());
        shape.read(sql, |some| {
            rows.extend(some);
            Ok(())
        })?;
        Ok(Table { name: shape.0.into(), columns, rows })
    };
    TABLES.iter().map(table).collect()
}

fn placeholders(count: usize) -> String {
    (1..=count).map(|number| format!("?{number}")).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sql::{Mode, Sqlite};

    #[test]
    fn a_database_is_upgraded_whole_or_not_at_all_and_never_downgraded() {
        let folder = tempfile::tempdir().unwrap();
        let sql: &mut dyn Sql = &mut Sqlite::open(&folder.path().join("db")).unwrap();
        let scripts = [
            "CREATE TABLE t (a INTEGER) STRICT; INSERT INTO t VALUES (1)",
            "UPDATE t SET a = a + 1",
            "not SQL",
        ];
        let mut upgrade = |to: usize| {
            let outcome = sql.transact(Mode::Write, |sql| migrate(sql, &scripts[..to]));
            let a: u8 = sql.scalar("SELECT a FROM t", &[]).unwrap().unwrap();
            (outcome.is_ok(), version(sql).unwrap(), a)
        };
        let expected = [(true, 1, 1), (false, 1, 1), (true, 2, 2), (true, 2, 2), (false, 2, 2)];
        assert_eq!([1, 3, 2, 2, 1].map(&mut upgrade), expected);
    }

    #[test]
    fn a_backup_leaves_out_no_table_and_no_column() {
        let sql = rusqlite::Connection::open_in_memory().unwrap();
        MIGRATIONS.iter().for_each(|script| sql.execute_batch(script).unwrap());
        let query = "SELECT t.name, group_concat(c.name, ', ') FROM sqlite_schema t,
                     pragma_table_info(t.name) c WHERE t.type = 'table' GROUP BY t.rowid";
        let mut query = sql.prepare(query).unwrap();
        let found = query.query_map([], |row| <(String, String)>::try_from(row)).unwrap();
        let listed = TABLES.iter().map(|shape| (shape.0.to_owned(), shape.1.to_owned()));
        assert_eq!(found.map(Result::unwrap).collect::<Vec<_>>(), listed.collect::<Vec<_>>());
    }
}
