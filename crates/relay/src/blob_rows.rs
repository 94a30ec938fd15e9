//! The content of blobs as rows in PostgreSQL, where every node can read it.

use std::sync::{Arc, Mutex, PoisonError};

use chisu_core::storage_key::Blinded;
use chisu_link::Refusal;

use crate::sql::{Mode, Param, Postgres, Sql, params};
use crate::{DatabaseUrl, Error};

#[derive(Clone)]
pub(crate) struct BlobRows(Arc<[Mutex<Postgres>; CONNECTIONS]>);

pub(crate) struct RowUpload {
    pub key: Blinded,
    pub stored: u64,
    length: u64,
    rows: BlobRows,
}

impl BlobRows {
    pub fn new(url: &DatabaseUrl) -> Self {
        Self(Arc::new(std::array::from_fn(|_| Mutex::new(Postgres::new(url.clone(), 0)))))
    }

    pub fn resume(&self, key: Blinded, stored: u64, length: u64) -> RowUpload {
        RowUpload { key, stored, length, rows: self.clone() }
    }

    /// From `offset` to the end of the piece that it lies in.
    pub fn read_piece(&self, key: Blinded, offset: u64) -> Result<Vec<u8>, Error> {
        let query = "SELECT start, data FROM piece WHERE key = ?1 AND start <= ?2
                     ORDER BY start DESC LIMIT 1";
        let found = self.with(key, |sql| sql.first(query, &params![key, offset]))?;
        let (start, mut data): (u64, Vec<u8>) = found.ok_or(Refusal::NoSuchBlob)?;
        data.drain(..(offset - start).min(data.len() as u64) as usize);
        Ok(data)
    }

    /// A few pieces at a time, so that no statement takes long.
    pub fn delete(&self, key: Blinded) -> Result<(), Error> {
        let query = "DELETE FROM piece WHERE key = ?1 AND start IN
                     (SELECT start FROM piece WHERE key = ?1 LIMIT 64) RETURNING start";
        while self.with(key, |sql| sql.scalar::<u64>(query, &params![key]))?.is_some() {}
        Ok(())
    }

    fn with<T>(
        &self,
        key: Blinded,
        work: impl FnOnce(&mut dyn Sql) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let connection = &self.0[usize::from(key[0]) % CONNECTIONS];
        let sql: &mut dyn Sql = &mut *connection.lock().unwrap_or_else(PoisonError::into_inner);
        sql.transact(Mode::Alongside, |sql| work(sql))
    }
}

impl RowUpload {
    pub fn append(&mut self, piece: &[u8]) -> Result<(), Error> {
        let stored = self.stored + piece.len() as u64;
        if stored > self.length {
            return Err(Refusal::TooLarge.into());
        }
        let query = "INSERT INTO piece VALUES (?1, ?2, ?3)
                     ON CONFLICT (key, start) DO UPDATE SET data = excluded.data";
        let row = [Param::Blob(&self.key), Param::from(&self.stored), Param::Blob(piece)];
        self.rows.with(self.key, |sql| sql.execute(query, &row))?;
        self.stored = stored;
        Ok(())
    }
}

const CONNECTIONS: usize = 4;
