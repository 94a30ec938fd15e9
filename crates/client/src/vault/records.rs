//! Typed values under typed keys: everything in the vault but history and the outbox.

use chisu_core::codec::Wire;
use chisu_core::storage_key::Blinded;
use mls_rs_codec::MlsEncode;

use super::Tx;
use crate::Error;

/// A type that the vault stores.
pub(crate) trait Record: Wire {
    const KIND: Kind;
    type Key: Key;
}

/// These numbers are part of the stored format.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Identity = 1,
    AccountKey = 2,
    Progress = 3,
    Shown = 4,
    Pin = 5,
    Conversation = 6,
    Due = 7,
    GroupSecrets = 8,
    GroupTree = 9,
    KeyPackage = 10,
    SlotOwner = 11,
    SeenRequest = 12,
    Held = 13,
    AwaitedAcks = 14,
}

/// What a record is found by: a value, or `()` for the only one of its kind.
pub(crate) trait Key {
    fn blind(&self, tx: &Tx<'_>, kind: Kind) -> Blinded;
}

impl Key for () {
    fn blind(&self, _: &Tx<'_>, _: Kind) -> Blinded {
        Blinded::default()
    }
}

macro_rules! keys {
    ($($key:ty),+) => {$(
        impl Key for $key {
            fn blind(&self, tx: &Tx<'_>, kind: Kind) -> Blinded {
                tx.blind("record", &(kind as u8, self))
            }
        }
    )+};
}

keys!(
    chisu_core::address::Address,
    (chisu_core::address::Address, chisu_core::ids::GroupId),
    chisu_core::ids::EntryId,
    chisu_core::ids::MailId,
    chisu_core::ids::SlotName,
    Vec<u8>
);

impl Tx<'_> {
    pub fn get<R: Record>(&self, key: &R::Key) -> Result<Option<R>, Error> {
        let key = key.blind(self, R::KIND);
        let sql = "SELECT value FROM record WHERE kind = ?1 AND key = ?2";
        let sealed: Option<Vec<u8>> = self.scalar(sql, (R::KIND as u8, key))?;
        Ok(sealed.map(|sealed| self.key.open(&row::<R>(key), &sealed)).transpose()?)
    }

    pub fn put<R: Record>(&self, key: &R::Key, record: &R) -> Result<(), Error> {
        let key = key.blind(self, R::KIND);
        self.execute(
            "INSERT INTO record VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET value = ?3",
            (R::KIND as u8, key, self.seal(&row::<R>(key), record)),
        )
    }

    pub fn remove<R: Record>(&self, key: &R::Key) -> Result<(), Error> {
        let key = key.blind(self, R::KIND);
        self.execute("DELETE FROM record WHERE kind = ?1 AND key = ?2", (R::KIND as u8, key))
    }

    /// Every record of a kind, in the order in which they were first put.
    pub fn all<R: Record>(&self) -> Result<Vec<R>, Error> {
        let sql = "SELECT key, value FROM record WHERE kind = ?1 ORDER BY rowid";
        let mut statement = self.sql.prepare_cached(sql)?;
        let rows = statement.query_and_then([R::KIND as u8], |found| {
            let (key, sealed): (Blinded, Vec<u8>) = found.try_into()?;
            Ok(self.key.open(&row::<R>(key), &sealed)?)
        });
        rows?.collect()
    }

    pub fn count<R: Record>(&self) -> Result<usize, Error> {
        let sql = "SELECT count(*) FROM record WHERE kind = ?1";
        Ok(self.scalar(sql, [R::KIND as u8])?.unwrap_or(0))
    }
}

fn row<R: Record>(key: Blinded) -> impl MlsEncode {
    ("record", (R::KIND as u8, key))
}
