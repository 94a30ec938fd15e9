//! Reading the whole vault, to find damage before it matters.

use super::Tx;
use crate::Error;

impl Tx<'_> {
    /// Checks SQLite's structure, and opens every record and entry. Returns how many entries there are.
    pub fn check(&self) -> Result<u64, Error> {
        if self.scalar::<String>("PRAGMA quick_check(1)", [])?.as_deref() != Some("ok") {
            return Err(Error::Damaged(chisu_core::storage_key::OpenError::Changed));
        }
        self.each_record("", [], |_| Ok(()))?;
        let (mut count, mut last) = (0, 0);
        loop {
            let rows = self.arrivals_after(last)?;
            let Some(row) = rows.last() else { return Ok(count) };
            (count, last) = (count + rows.len() as u64, row.arrival);
        }
    }
}
