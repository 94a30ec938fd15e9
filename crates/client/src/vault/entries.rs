//! History's rows.

use chisu_core::address::Address;
use chisu_core::environment::Timestamp;
use chisu_core::header::Sequence;
use chisu_core::ids::{ConversationId, EntryId, MessageId};
use chisu_core::limits::{BATCH_BYTES, MAX_BATCH};
use chisu_core::storage_key::Blinded;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};
use rusqlite::Params;

use super::Tx;
use crate::{Entry, Error, Event, Item};

/// An entry and where it stands.
#[derive(Clone)]
pub(crate) struct Row {
    pub arrival: u64,
    pub stored: Stored,
    pub(super) thread: Blinded,
    key: Blinded,
    position: u64,
    rank: u64,
}

#[derive(Clone, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Stored {
    pub entry: Entry,
    /// On this device's own messages: what a resend needs.
    pub origin: Option<Origin>,
}

#[derive(Clone, Copy, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Origin {
    pub message: MessageId,
    /// Given when it first leaves, so that a message which never does leaves no gap.
    pub departure: Option<Departure>,
}

#[derive(Clone, Copy, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Departure {
    pub conversation: ConversationId,
    pub sequence: Sequence,
    /// Its lifetime runs from here, so a message never expires in the outbox.
    pub at: Timestamp,
}

/// Where a new entry goes in its conversation.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    End,
    /// After the gap with this arrival, and among its other recovered messages by `rank`.
    InGap {
        gap: u64,
        rank: u64,
    },
}

macro_rules! select {
    ($rest:literal) => {
        concat!("SELECT arrival, key, entry.thread, position, rank, entry.value FROM entry ", $rest)
    };
}
pub(super) use select;

impl Tx<'_> {
    pub fn add_entry(&self, stored: Stored, place: Place) -> Result<Row, Error> {
        let last: Option<u64> = self.scalar("SELECT max(arrival) FROM entry", [])?.flatten();
        let arrival = last.unwrap_or(0) + 1;
        let (position, rank) = match place {
            Place::End => (arrival, 0),
            Place::InGap { gap, rank } => (gap, rank),
        };
        let (key, thread) =
            (self.entry_key(stored.entry.id), self.thread(&stored.entry.conversation));
        let row = Row { arrival, stored, thread, key, position, rank };
        self.execute(
            "INSERT INTO entry VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
            (arrival, key, thread, position, rank, self.seal_row(&row)),
        )?;
        Ok(row)
    }

    pub fn add_event(
        &self,
        conversation: &Address,
        about: &Address,
        event: Event,
        now: Timestamp,
    ) -> Result<Row, Error> {
        let entry = Entry {
            id: EntryId::random(&mut self.random.clone()),
            conversation: conversation.clone(),
            from: about.clone(),
            sent_at: now,
            item: Item::Event(event),
            status: None,
            late: false,
        };
        self.add_entry(Stored { entry, origin: None }, Place::End)
    }

    pub fn update_entry(&self, row: &Row) -> Result<(), Error> {
        self.execute(
            "UPDATE entry SET value = ?2 WHERE arrival = ?1",
            (row.arrival, self.seal_row(row)),
        )
    }

    pub fn has_entry(&self, id: EntryId) -> Result<bool, Error> {
        Ok(self.scalar::<u8>("SELECT 1 FROM entry WHERE key = ?1", [self.entry_key(id)])?.is_some())
    }

    pub fn entry(&self, id: EntryId) -> Result<Option<Row>, Error> {
        Ok(self.page(select!("WHERE key = ?1"), [self.entry_key(id)])?.pop())
    }

    pub fn entry_at(&self, arrival: u64) -> Result<Option<Row>, Error> {
        Ok(self.page(select!("WHERE arrival = ?1"), [arrival])?.pop())
    }

    /// One page of all conversations.
    pub fn arrivals_after(&self, arrival: u64) -> Result<Vec<Row>, Error> {
        self.page(select!("WHERE arrival > ?1 ORDER BY arrival"), [arrival])
    }

    /// One page of a conversation, from its start or after `last`.
    pub fn conversation_after(
        &self,
        peer: &Address,
        last: Option<&Row>,
    ) -> Result<Vec<Row>, Error> {
        let (position, rank) = last.map_or((0, 0), |row| (row.position, row.rank));
        self.page(
            select!("WHERE thread = ?1 AND (position, rank) > (?2, ?3) ORDER BY position, rank"),
            (self.thread(peer), position, rank),
        )
    }

    /// One page of a conversation, backwards from its end or from before `last`.
    pub fn conversation_before(
        &self,
        peer: &Address,
        last: Option<&Row>,
    ) -> Result<Vec<Row>, Error> {
        let (position, rank) = last.map_or((i64::MAX as u64, 0), |row| (row.position, row.rank));
        self.page(
            select!("WHERE thread = ?1 AND (position, rank) < (?2, ?3) ORDER BY position DESC, rank DESC"),
            (self.thread(peer), position, rank),
        )
    }

    /// The first rows of a query, as many as make one batch.
    pub(super) fn page(&self, sql: &str, params: impl Params) -> Result<Vec<Row>, Error> {
        let mut statement = self.sql.prepare_cached(sql)?;
        let mut found = statement.query(params)?;
        let (mut rows, mut bytes) = (Vec::new(), 0);
        while rows.len() < MAX_BATCH
            && bytes < BATCH_BYTES
            && let Some(next) = found.next()?
        {
            let (arrival, key, thread, position, rank, sealed): (_, _, _, _, _, Vec<u8>) =
                next.try_into()?;
            let stored = self.key.open(&binding(arrival, key, thread, position, rank), &sealed)?;
            rows.push(Row { arrival, stored, thread, key, position, rank });
            bytes += sealed.len();
        }
        Ok(rows)
    }

    pub(super) fn thread(&self, peer: &Address) -> Blinded {
        self.blind("thread", peer)
    }

    fn entry_key(&self, id: EntryId) -> Blinded {
        self.blind("entry", &id)
    }

    fn seal_row(&self, row: &Row) -> Vec<u8> {
        self.seal(&binding(row.arrival, row.key, row.thread, row.position, row.rank), &row.stored)
    }
}

/// Every plain column, so that nobody without the key can move or reorder a message.
fn binding(
    arrival: u64,
    key: Blinded,
    thread: Blinded,
    position: u64,
    rank: u64,
) -> impl MlsEncode {
    (("entry", arrival), ((key, thread), (position, rank)))
}
