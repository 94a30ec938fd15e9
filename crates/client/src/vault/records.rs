//! Typed values under typed keys: everything in the vault but history and the outbox.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

use chisu_core::codec::{self, Wire};
use chisu_core::payload::Bytes;
use chisu_core::secret::SecretBytes;
use chisu_core::storage_key::Blinded;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};
use subtle::ConstantTimeEq;

use super::Tx;
use crate::{Chat, Error};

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
    Conversation = 5,
    Audience = 6,
    Due = 7,
    GroupSecrets = 8,
    GroupTree = 9,
    PastEpochs = 10,
    PendingCommit = 11,
    Welcomes = 12,
    KeyPackage = 13,
    SlotOwner = 14,
    SeenRequest = 15,
    Held = 16,
    ReadReceipts = 17,
    Upload = 18,
    Discard = 19,
    Backup = 20,
    Inheritance = 21,
    Unanswered = 22,
    Partners = 23,
    Shelf = 64,
    // From here on they belong to the account, and go to its other devices and its backup.
    Pin = FIRST_PORTABLE as isize,
    Stance = 129,
    Preferences = 130,
    Groups = 131,
    Ledger = 132,
    Streams = 133,
    Timer = 134,
    Early = 135,
    Marks = 136,
    Description = 160,
}

const FIRST_PORTABLE: u8 = 128;

/// Declares how a type is stored: `record!(Type, Kind, Key)`.
macro_rules! record {
    ($type:ty, $kind:ident, $key:ty) => {
        impl $crate::vault::Record for $type {
            const KIND: $crate::vault::Kind = $crate::vault::Kind::$kind;
            type Key = $key;
        }
    };
}
pub(crate) use record;

/// What a record is found by: a value, or `()` for the only one of its kind.
pub(crate) trait Key {
    fn bytes(&self) -> Bytes;
}

impl Key for () {
    fn bytes(&self) -> Bytes {
        Bytes::default()
    }
}

macro_rules! keys {
    ($($key:ty),+) => {$(
        impl Key for $key {
            fn bytes(&self) -> Bytes {
                Bytes(codec::encode(self))
            }
        }
    )+};
}

keys!(
    Chat,
    (Chat, chisu_core::ids::GroupId),
    (Chat, chisu_core::ids::DeviceId),
    chisu_core::address::Address,
    chisu_core::ids::EntryId,
    chisu_core::ids::MailId,
    chisu_core::ids::SlotName,
    Vec<u8>
);

/// A record with its key in the clear, as another vault needs it.
#[derive(MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Loose {
    kind: u8,
    key: Bytes,
    value: SecretBytes,
}

/// What was built from large records.
#[derive(Default)]
pub(super) struct Cache(HashMap<(u8, Blinded), Built>);

/// With the stamp that its record had then.
type Built = (Vec<u8>, Box<dyn Any + Send>);

impl Tx<'_> {
    pub fn get<R: Record>(&self, key: &R::Key) -> Result<Option<R>, Error> {
        self.get_loose(self.place_of::<R>(key))?.map(|loose| loose.read()).transpose()
    }

    pub fn put<R: Record>(&self, key: &R::Key, record: &R) -> Result<(), Error> {
        self.put_loose(&Loose::new(key, record))
    }

    /// As [`put`](Self::put), for a small record that is often as it was. Reading it costs far less
    /// than writing its page to the log.
    pub fn put_if_changed<R: Record>(&self, key: &R::Key, record: &R) -> Result<(), Error> {
        let new = Loose::new(key, record);
        let is_same = |old: Loose| bool::from(old.value.ct_eq(&new.value));
        if self.get_loose(self.place_of::<R>(key))?.is_some_and(is_same) {
            Ok(())
        } else {
            self.put_loose(&new)
        }
    }

    /// Changes a record that starts as its default.
    pub fn update<R: Record + Default, T>(
        &self,
        key: &R::Key,
        change: impl FnOnce(&mut R) -> T,
    ) -> Result<T, Error> {
        let mut record = self.get(key)?.unwrap_or_default();
        let value = change(&mut record);
        self.put(key, &record).map(|()| value)
    }

    pub fn remove<R: Record>(&self, key: &R::Key) -> Result<(), Error> {
        let place = self.place_of::<R>(key);
        self.cache.borrow_mut().0.remove(&place);
        self.execute("DELETE FROM record WHERE kind = ?1 AND key = ?2", place)
    }

    /// Every record of a kind, in the order in which they were first put.
    pub fn all<R: Record>(&self) -> Result<Vec<R>, Error> {
        let (sql, mut records) = ("WHERE kind = ?1 ORDER BY rowid", Vec::new());
        self.each_record(sql, [R::KIND as u8], |loose| loose.read().map(|one| records.push(one)))?;
        Ok(records)
    }

    pub fn count<R: Record>(&self) -> Result<usize, Error> {
        let sql = "SELECT count(*) FROM record WHERE kind = ?1";
        Ok(self.scalar(sql, [R::KIND as u8])?.unwrap_or(0))
    }

    /// Takes out what [`remember`](Self::remember) kept, unless the record has changed since. So
    /// neither another process nor a failed transaction can leave a stale copy in use.
    pub fn recall<R: Record, T: 'static>(&self, key: &R::Key) -> Result<Option<T>, Error> {
        let place = self.place_of::<R>(key);
        let Some((stamp, kept)) = self.cache.borrow_mut().0.remove(&place) else { return Ok(None) };
        let is_current = self.stamp(place)? == Some(stamp);
        Ok(kept.downcast().ok().filter(|_| is_current).map(|kept| *kept))
    }

    /// Keeps in memory something that stands for the record as it is now.
    pub fn remember<R: Record>(&self, key: &R::Key, value: impl Any + Send) -> Result<(), Error> {
        let place = self.place_of::<R>(key);
        if let Some(stamp) = self.stamp(place)? {
            let cache = &mut self.cache.borrow_mut().0;
            if cache.len() == MAX_CACHED {
                cache.clear();
            }
            cache.insert(place, (stamp, Box::new(value)));
        }
        Ok(())
    }

    /// What `build` makes of a large record that is mostly read. It is built once for each version.
    pub fn shared<R: Record, T: Any + Send + Sync>(
        &self,
        key: &R::Key,
        build: impl FnOnce(R) -> T,
    ) -> Result<Option<Arc<T>>, Error> {
        let place = self.place_of::<R>(key);
        let Some(stamp) = self.stamp(place)? else { return Ok(None) };
        let cache = self.cache.borrow();
        let kept = cache.0.get(&place).filter(|(then, _)| *then == stamp);
        if let Some(kept) = kept.and_then(|(_, kept)| kept.downcast_ref::<Arc<T>>()) {
            return Ok(Some(kept.clone()));
        }
        drop(cache);
        let found = self.get(key)?.map(build).map(Arc::new);
        found.clone().map(|value| self.remember::<R>(key, value)).transpose()?;
        Ok(found)
    }

    /// The account's records that have changed since `revision`.
    pub fn portable_records(
        &self,
        revision: u64,
        take: impl FnMut(Loose) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.each_record("WHERE kind >= ?1 AND revision > ?2", (FIRST_PORTABLE, revision), take)
    }

    pub fn put_loose(&self, record: &Loose) -> Result<(), Error> {
        let (kind, key) = self.place(record.kind, &record.key);
        let revision = if record.is_portable() { self.new_revision()? } else { 0 };
        let sealed = self.seal(&("record", (kind, key)), record);
        self.execute(
            "INSERT INTO record VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT DO UPDATE SET stamp = ?3, revision = ?4, value = ?5",
            (kind, key, &sealed[..STAMP_LEN], revision, &sealed),
        )
    }

    fn get_loose(&self, place: (u8, Blinded)) -> Result<Option<Loose>, Error> {
        let sql = "SELECT value FROM record WHERE kind = ?1 AND key = ?2";
        let sealed: Option<Vec<u8>> = self.scalar(sql, place)?;
        sealed.map(|sealed| self.open_record(place, &sealed)).transpose()
    }

    pub(super) fn each_record(
        &self,
        condition: &str,
        params: impl rusqlite::Params,
        mut take: impl FnMut(Loose) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let sql = format!("SELECT kind, key, value FROM record {condition}");
        let mut statement = self.sql.prepare_cached(&sql)?;
        for found in statement.query_map(params, |found| found.try_into())? {
            let (kind, key, sealed): (u8, Blinded, Vec<u8>) = found?;
            take(self.open_record((kind, key), &sealed)?)?;
        }
        Ok(())
    }

    fn open_record(&self, place: (u8, Blinded), sealed: &[u8]) -> Result<Loose, Error> {
        Ok(self.key.open(&("record", place), sealed)?)
    }

    fn stamp(&self, place: (u8, Blinded)) -> Result<Option<Vec<u8>>, Error> {
        self.scalar("SELECT stamp FROM record WHERE kind = ?1 AND key = ?2", place)
    }

    fn place_of<R: Record>(&self, key: &R::Key) -> (u8, Blinded) {
        self.place(R::KIND as u8, &key.bytes())
    }

    fn place(&self, kind: u8, key: &Bytes) -> (u8, Blinded) {
        (
            kind,
            if key.0.is_empty() { Blinded::default() } else { self.blind("record", &(kind, key)) },
        )
    }
}

impl Loose {
    fn new<R: Record>(key: &R::Key, record: &R) -> Self {
        Self { kind: R::KIND as u8, key: key.bytes(), value: record.to_wire().into() }
    }

    pub fn is<R: Record>(&self) -> bool {
        self.kind == R::KIND as u8
    }

    pub fn is_portable(&self) -> bool {
        self.kind >= FIRST_PORTABLE
    }

    fn read<R: Record>(&self) -> Result<R, Error> {
        super::decode(&self.value)
    }
}

/// The version and the nonce.
const STAMP_LEN: usize = 13;

/// Three for each conversation in use. A full cache starts again, and busy ones are soon back.
const MAX_CACHED: usize = 96;
