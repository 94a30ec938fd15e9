//! What is known of each blob, and the backups that keep some of them from expiring.

use std::time::Duration;

use chisu_core::address::Name;
use chisu_core::environment::Timestamp;
use chisu_core::ids::BlobId;
use chisu_core::limits::MESSAGE_LIFETIME;
use chisu_core::payload::Bytes;
use chisu_core::storage_key::Blinded;
use chisu_link::Refusal;
use rusqlite::OptionalExtension;

use super::{SWEEP_STEP, Tx};
use crate::Error;

/// The sealed backup, and its blobs.
type Backup = (Bytes, Vec<BlobId>);

impl Tx<'_> {
    /// Makes room for a blob, or finds one that `owner` began. Returns its key, and how much of it
    /// is stored.
    pub fn begin_blob(
        &self,
        id: BlobId,
        owner: &Name,
        length: u64,
        quota: u64,
    ) -> Result<(Blinded, u64), Error> {
        let (key, owner) = (self.key.blind(BLOB, &id), self.key.blind(OWNER, owner));
        let mut statement =
            self.sql.prepare_cached("SELECT owner, length, stored FROM blob WHERE key = ?1")?;
        match statement.query_row([key], |row| row.try_into()).optional()? {
            Some((first, size, stored)) if (owner, length) == (first, size) => Ok((key, stored)),
            Some(_) => Err(Refusal::Malformed.into()),
            None => {
                let sql = "SELECT sum(max(length, ?2)) FROM blob WHERE owner = ?1";
                let used: u64 = self.scalar(sql, (owner, LEAST_COST))?.flatten().unwrap_or(0);
                if used.saturating_add(length) > quota {
                    return Err(Refusal::Quota.into());
                }
                let expires_at = (self.now + UNFINISHED_LIFETIME).0;
                let sql = "INSERT INTO blob VALUES (?1, ?2, ?3, 0, ?4)";
                self.execute(sql, (key, owner, length, expires_at)).map(|_| (key, 0))
            }
        }
    }

    pub fn note_stored(&self, key: Blinded, stored: u64) -> Result<(), Error> {
        let [whole, unfinished] = [MESSAGE_LIFETIME, UNFINISHED_LIFETIME].map(|t| (self.now + t).0);
        let sql =
            "UPDATE blob SET stored = ?2, expires_at = max(expires_at, iif(length = ?2, ?3, ?4))
                   WHERE key = ?1";
        let found = self.execute(sql, (key, stored, whole, unfinished))?;
        if found > 0 { Ok(()) } else { Err(Refusal::NoSuchBlob.into()) }
    }

    /// The key of a blob that is whole.
    pub fn whole_blob(&self, id: BlobId) -> Result<Blinded, Error> {
        let sql = "SELECT key FROM blob WHERE key = ?1 AND stored = length";
        Ok(self.scalar(sql, [self.key.blind(BLOB, &id)])?.ok_or(Refusal::NoSuchBlob)?)
    }

    /// Each file goes before its row, so a crash leaves no file behind. Returns how many went.
    pub fn expire_blobs(
        &self,
        delete: impl Fn(Blinded) -> Result<(), Error>,
    ) -> Result<usize, Error> {
        let mut statement =
            self.sql.prepare_cached("SELECT key FROM blob WHERE expires_at <= ?1 LIMIT ?2")?;
        let keys = statement.query_map((self.now.0, SWEEP_STEP), |row| row.get(0))?;
        let keys: Vec<Blinded> = keys.collect::<Result<_, _>>()?;
        for &key in &keys {
            delete(key)?;
            self.execute("DELETE FROM blob WHERE key = ?1", [key])?;
        }
        Ok(keys.len())
    }

    pub(super) fn backup(&self, name: &Name) -> Result<Option<Vec<u8>>, Error> {
        let backup: Option<Backup> = self.get(BACKUP, self.key.blind(BACKUP, name))?;
        Ok(backup.map(|(sealed, _)| sealed.0))
    }

    pub fn keep_backup(&mut self, name: &Name, backup: Backup) -> Result<(), Error> {
        self.drop_backup(name)?;
        for &id in &backup.1 {
            self.set_expiry(id, name, Timestamp(i64::MAX as u64))?.ok_or(Refusal::NoSuchBlob)?;
        }
        self.put(BACKUP, self.key.blind(BACKUP, name), &backup)
    }

    /// Its blobs stay a little longer, for a restore that has begun.
    pub(super) fn drop_backup(&mut self, name: &Name) -> Result<(), Error> {
        let key = self.key.blind(BACKUP, name);
        for id in self.get::<Backup>(BACKUP, key)?.unwrap_or_default().1 {
            self.set_expiry(id, name, self.now + UNFINISHED_LIFETIME)?;
        }
        self.execute("DELETE FROM backup WHERE key = ?1", [key]).map(drop)
    }

    /// `None` unless the blob is whole, and `owner`'s.
    fn set_expiry(&self, id: BlobId, owner: &Name, at: Timestamp) -> Result<Option<()>, Error> {
        let sql =
            "UPDATE blob SET expires_at = ?3 WHERE key = ?1 AND owner = ?2 AND stored = length";
        let row = (self.key.blind(BLOB, &id), self.key.blind(OWNER, owner), at.0);
        Ok((self.execute(sql, row)? > 0).then_some(()))
    }
}

const BLOB: &str = "blob";
const OWNER: &str = "blob owner";
const BACKUP: &str = "backup";

/// What a small blob counts as against a quota, since it takes a disk block and a row.
const LEAST_COST: u64 = 16 << 10;

const UNFINISHED_LIFETIME: Duration = Duration::from_hours(24);
