//! What is known of each blob, and the backups that keep some of them from expiring.

use std::time::Duration;

use chisu_core::address::Name;
use chisu_core::environment::Timestamp;
use chisu_core::ids::BlobId;
use chisu_core::payload::Bytes;
use chisu_core::storage_key::Blinded;
use chisu_link::Refusal;

use super::{STEP, Tx};
use crate::Error;
use crate::sql::params;

/// The sealed backup, and its blobs.
type Backup = (Bytes, Vec<BlobId>);

impl Tx<'_> {
    /// Makes room for a blob, or finds one that `owner` began. Returns its key, and how much of it
    /// is stored.
    pub fn begin_blob(
        &mut self,
        id: BlobId,
        owner: &Name,
        length: u64,
    ) -> Result<(Blinded, u64), Error> {
        let (key, owner) = (self.key.blind(BLOB, &id), self.key.blind(OWNER, owner));
        let sql = "SELECT owner, length, stored FROM blob WHERE key = ?1";
        match self.sql.first::<(Blinded, u64, i64)>(sql, &params![key])? {
            Some((first, size, stored)) if (owner, length) == (first, size) => {
                Ok((key, stored.try_into().map_err(|_| Refusal::Busy)?))
            }
            Some(_) => Err(Refusal::Malformed.into()),
            None => {
                let sql =
                    "SELECT CAST(coalesce(sum(CASE WHEN length > ?2 THEN length ELSE ?2 END), 0)
                           AS BIGINT) FROM blob WHERE owner = ?1";
                let used: u64 = self.sql.scalar(sql, &params![owner, LEAST_COST])?.unwrap_or(0);
                if used.saturating_add(length) > self.options.blob_bytes {
                    return Err(Refusal::Quota.into());
                }
                let expires_at = (self.now + UNFINISHED_LIFETIME).0;
                let sql = "INSERT INTO blob VALUES (?1, ?2, ?3, 0, ?4)";
                self.sql.execute(sql, &params![key, owner, length, expires_at]).map(|()| (key, 0))
            }
        }
    }

    pub fn note_stored(&mut self, key: Blinded, stored: u64) -> Result<(), Error> {
        let sql = "SELECT length, expires_at FROM blob WHERE key = ?1 AND stored >= 0";
        let (length, expires_at): (u64, u64) =
            self.sql.first(sql, &params![key])?.ok_or(Refusal::NoSuchBlob)?;
        let lifetime = if stored == length { self.options.retention } else { UNFINISHED_LIFETIME };
        let expires_at = expires_at.max((self.now + lifetime).0);
        let sql = "UPDATE blob SET stored = ?2, expires_at = ?3 WHERE key = ?1";
        self.sql.execute(sql, &params![key, stored, expires_at])
    }

    /// The key of a blob that is whole.
    pub fn whole_blob(&mut self, id: BlobId) -> Result<Blinded, Error> {
        let sql = "SELECT key FROM blob WHERE key = ?1 AND stored = length";
        Ok(self.sql.scalar(sql, &params![self.key.blind(BLOB, &id)])?.ok_or(Refusal::NoSuchBlob)?)
    }

    /// Puts some expired blobs beyond use. Their content goes next, and then their rows, so that a
    /// crash leaves no content behind.
    pub fn doom_blobs(&mut self) -> Result<Vec<Blinded>, Error> {
        let sql = "SELECT key FROM blob WHERE expires_at <= ?1 LIMIT ?2";
        let keys: Vec<(Blinded,)> = self.sql.query(sql, &params![self.now.0, STEP])?;
        let sql = "UPDATE blob SET stored = -1 WHERE key = ?1";
        self.sql.execute_each(sql, keys.iter().map(|(key,)| params![*key]))?;
        Ok(keys.into_iter().map(|(key,)| key).collect())
    }

    pub fn forget_blobs(&mut self, keys: &[Blinded]) -> Result<(), Error> {
        let sql = "DELETE FROM blob WHERE key = ?1 AND stored < 0";
        self.sql.execute_each(sql, keys.iter().map(|key| params![*key]))
    }

    /// What somebody sent can still be fetched, and does not count against the name's next holder.
    pub(super) fn disown_blobs(&mut self, name: &Name) -> Result<(), Error> {
        let (owner, nobody) = (self.key.blind(OWNER, name), Blinded::default());
        self.sql.execute("UPDATE blob SET owner = ?2 WHERE owner = ?1", &params![owner, nobody])
    }

    pub(super) fn backup(&mut self, name: &Name) -> Result<Option<Vec<u8>>, Error> {
        let backup: Option<Backup> = self.get(BACKUP, self.key.blind(BACKUP, name))?;
        Ok(backup.map(|(sealed, _)| sealed.0))
    }

    pub fn keep_backup(&mut self, name: &Name, backup: Backup) -> Result<(), Error> {
        self.drop_backup(name)?;
        for &id in &backup.1 {
            self.set_expiry(id, name, Timestamp(i64::MAX as u64))?.ok_or(Refusal::NoSuchBlob)?;
        }
        self.put(BACKUP, self.key.blind(BACKUP, name), &backup, None)
    }

    /// Its blobs stay a little longer, for a restore that has begun.
    pub(super) fn drop_backup(&mut self, name: &Name) -> Result<(), Error> {
        let key = self.key.blind(BACKUP, name);
        for id in self.get::<Backup>(BACKUP, key)?.unwrap_or_default().1 {
            self.set_expiry(id, name, self.now + UNFINISHED_LIFETIME)?;
        }
        self.sql.execute("DELETE FROM backup WHERE key = ?1", &params![key])
    }

    /// `None` unless the blob is whole, and `owner`'s.
    fn set_expiry(&mut self, id: BlobId, owner: &Name, at: Timestamp) -> Result<Option<()>, Error> {
        let sql = "UPDATE blob SET expires_at = ?3
                   WHERE key = ?1 AND owner = ?2 AND stored = length RETURNING length";
        let (key, owner) = (self.key.blind(BLOB, &id), self.key.blind(OWNER, owner));
        Ok(self.sql.scalar::<u64>(sql, &params![key, owner, at.0])?.map(drop))
    }
}

const BLOB: &str = "blob";
const OWNER: &str = "blob owner";
const BACKUP: &str = "backup";

/// What a small blob counts as against a quota, since it takes a disk block and a row.
const LEAST_COST: u64 = 16 << 10;

const UNFINISHED_LIFETIME: Duration = Duration::from_hours(24);
