//! The database as it lies on disk, for showing and testing what it gives away.

pub use rusqlite::types::Value;

use super::Tx;
use crate::Error;

/// One table's rows, with nothing opened.
#[derive(Clone, Debug)]
pub struct Table {
    /// The table's name.
    pub name: String,
    /// Its columns' names.
    pub columns: Vec<String>,
    /// Its rows.
    pub rows: Vec<Vec<Value>>,
}

impl Tx<'_> {
    pub fn dump(&self) -> Result<Vec<Table>, Error> {
        let mut tables = self.sql.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'")?;
        let names = tables.query_map([], |row| row.get(0))?;
        names.map(|name| self.dump_table(name?)).collect()
    }

    fn dump_table(&self, name: String) -> Result<Table, Error> {
        let quoted = name.replace('"', "\"\"");
        let mut statement = self.sql.prepare(&format!("SELECT * FROM \"{quoted}\""))?;
        let columns: Vec<String> = statement.column_names().map(Into::into).collect();
        let rows =
            statement.query_map([], |row| (0..columns.len()).map(|at| row.get(at)).collect())?;
        Ok(Table { name, rows: rows.collect::<Result<_, _>>()?, columns })
    }
}
