//! History's rows.

use chisu_core::address::Address;
use chisu_core::content::Body;
use chisu_core::environment::Timestamp;
use chisu_core::header::Sequence;
use chisu_core::ids::{ConversationId, EntryId, MessageId};
use chisu_core::limits::{BATCH_BYTES, MAX_BATCH};
use chisu_core::storage_key::Blinded;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};
use rusqlite::Params;

use super::Tx;
use crate::{Chat, Entry, Error, Event, Item, Message};

/// An entry and where it stands.
#[derive(Clone, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Row {
    pub arrival: u64,
    pub position: u64,
    rank: u64,
    pub stored: Stored,
}

#[derive(Clone, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Stored {
    pub entry: Entry,
    /// On this device's own messages: what a resend needs.
    pub origin: Option<Origin>,
    /// What a message does, if it is not a post. An edit's text moves to its post.
    pub action: Option<Body>,
    /// The length of the group's ledger when the message left or came. It was for those in by then.
    pub era: u32,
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

/// An entry that shows nothing. Its row stays, so that its id is still known and a place to read from.
pub(crate) const BLANK: Item = Item::Event(Event::Gap(0));

impl Row {
    pub fn message(&self) -> Option<&Message> {
        self.stored.entry.message()
    }

    pub fn departure(&self) -> Option<Departure> {
        self.stored.origin?.departure
    }
}

macro_rules! select {
    ($rest:literal) => {
        concat!("SELECT arrival, key, entry.thread, position, rank, entry.value FROM entry ", $rest)
    };
}
pub(super) use select;

impl Tx<'_> {
    pub fn last_arrival(&self) -> Result<u64, Error> {
        Ok(self.scalar("SELECT max(arrival) FROM entry", [])?.flatten().unwrap_or(0))
    }

    pub fn add_entry(&self, stored: Stored, place: Place) -> Result<Row, Error> {
        let arrival = self.last_arrival()? + 1;
        let (position, rank) = match place {
            Place::End => (arrival, 0),
            Place::InGap { gap, rank } => (gap, rank),
        };
        let row = Row { arrival, position, rank, stored };
        self.put_entry(&row)?;
        self.schedule_end(&row).map(|()| row)
    }

    pub fn add_event(
        &self,
        conversation: &Chat,
        about: &Address,
        event: Event,
        now: Timestamp,
    ) -> Result<Row, Error> {
        let id = EntryId::random(&mut self.random.clone());
        let entry = Entry::new(id, conversation.clone(), about.clone(), now, Item::Event(event));
        self.add_entry(Stored { entry, origin: None, action: None, era: 0 }, Place::End)
    }

    /// Writes a row in its place, whether or not it is there already.
    pub fn put_entry(&self, row: &Row) -> Result<(), Error> {
        let Row { arrival, position, rank, stored } = row;
        let (key, thread) =
            (self.entry_key(stored.entry.id), self.thread(&stored.entry.conversation));
        let sealed = self.seal(&binding(*arrival, key, thread, *position, *rank), stored);
        self.execute(
            "INSERT INTO entry VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
             ON CONFLICT (arrival) DO UPDATE SET unread = ?6, revision = ?7, value = ?8",
            (
                arrival,
                key,
                thread,
                position,
                rank,
                stored.entry.unread,
                self.new_revision()?,
                sealed,
            ),
        )
    }

    /// Notes when the row's message disappears, if it does.
    pub fn schedule_end(&self, row: &Row) -> Result<(), Error> {
        let Some(at) = row.message().and_then(|message| message.disappears_at) else {
            return Ok(());
        };
        self.execute("REPLACE INTO doomed VALUES (?1, ?2)", (row.arrival, self.mask(at)))
    }

    /// One page of the rows whose time is up, which are then no longer listed.
    pub fn take_doomed(&self, now: Timestamp) -> Result<Vec<Row>, Error> {
        let rows =
            self.page(select!("JOIN doomed USING (arrival) WHERE due <= ?1"), [self.mask(now)])?;
        for row in &rows {
            self.execute("DELETE FROM doomed WHERE arrival = ?1", [row.arrival])?;
        }
        Ok(rows)
    }

    pub fn next_doom(&self) -> Result<Option<Timestamp>, Error> {
        Ok(self.scalar("SELECT min(due) FROM doomed", [])?.flatten().map(|due| self.unmask(due)))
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

    /// Up to `most` rows of a conversation, from its start or after `last`.
    pub fn conversation_after(
        &self,
        chat: &Chat,
        last: Option<&Row>,
        most: usize,
    ) -> Result<Vec<Row>, Error> {
        let (position, rank) = last.map_or((0, 0), |row| (row.position, row.rank));
        self.page(
            select!(
                "WHERE thread = ?1 AND (position, rank) > (?2, ?3) ORDER BY position, rank LIMIT ?4"
            ),
            (self.thread(chat), position, rank, most.min(MAX_BATCH)),
        )
    }

    /// Up to `most` rows of a conversation, backwards from its end or from before `last`.
    pub fn conversation_before(
        &self,
        chat: &Chat,
        last: Option<&Row>,
        most: usize,
    ) -> Result<Vec<Row>, Error> {
        let (position, rank) = last.map_or((i64::MAX as u64, 0), |row| (row.position, row.rank));
        self.page(
            select!(
                "WHERE thread = ?1 AND (position, rank) < (?2, ?3)
                 ORDER BY position DESC, rank DESC LIMIT ?4"
            ),
            (self.thread(chat), position, rank, most.min(MAX_BATCH)),
        )
    }

    /// One page of a conversation's unread rows.
    pub fn unread(&self, chat: &Chat) -> Result<Vec<Row>, Error> {
        self.page(
            select!("INDEXED BY entry_unread WHERE thread = ?1 AND unread"),
            [self.thread(chat)],
        )
    }

    /// The `most` unread rows of a conversation that came last.
    pub fn last_unread(&self, chat: &Chat, most: usize) -> Result<Vec<Row>, Error> {
        let sql = select!(
            "INDEXED BY entry_unread WHERE thread = ?1 AND unread ORDER BY arrival DESC LIMIT ?2"
        );
        self.page(sql, (self.thread(chat), most))
    }

    pub fn first_unread(&self, chat: &Chat) -> Result<Option<Row>, Error> {
        let sql = select!(
            "INDEXED BY entry_unread WHERE thread = ?1 AND unread ORDER BY arrival LIMIT 1"
        );
        Ok(self.page(sql, [self.thread(chat)])?.pop())
    }

    pub fn count_unread(&self, chat: &Chat) -> Result<u64, Error> {
        let sql = "SELECT count(*) FROM entry INDEXED BY entry_unread WHERE thread = ?1 AND unread";
        Ok(self.scalar(sql, [self.thread(chat)])?.unwrap_or(0))
    }

    /// Each row that has changed since `revision`.
    pub fn changed_entries(
        &self,
        revision: u64,
        mut take: impl FnMut(Row) -> Result<(), Error>,
    ) -> Result<(), Error> {
        // A new vault takes rows fastest in their own order, and a few are found fastest by index.
        let sql = match revision {
            0 => select!("NOT INDEXED WHERE revision > ?1"),
            _ => select!("WHERE revision > ?1"),
        };
        self.scan(sql, [revision], |_| true, |row, _| take(row).map(|()| true))
    }

    /// Each row in a range of arrivals whose encoding passes `sieve`. The others are not decoded.
    pub fn sift(
        &self,
        arrivals: std::ops::Range<u64>,
        sieve: impl Fn(&[u8]) -> bool,
        mut take: impl FnMut(Row),
    ) -> Result<(), Error> {
        let sql = select!("WHERE arrival >= ?1 AND arrival < ?2");
        self.scan(sql, (arrivals.start, arrivals.end), sieve, |row, _| {
            take(row);
            Ok(true)
        })
    }

    /// The last row of each conversation, the latest first. It hops through the index, so its time
    /// does not grow with history.
    pub fn latest_rows(&self) -> Result<Vec<Row>, Error> {
        let sql =
            select!("WHERE thread < ?1 ORDER BY thread DESC, position DESC, rank DESC LIMIT 1");
        let (mut rows, mut below) = (Vec::new(), vec![0xff; size_of::<Blinded>() + 1]);
        while let Some(row) = self.page(sql, [&below])?.pop() {
            below = self.thread(&row.stored.entry.conversation).into();
            rows.push(row);
        }
        rows.sort_unstable_by_key(|row| std::cmp::Reverse(row.position));
        Ok(rows)
    }

    /// The first rows of a query, as many as make one batch.
    pub(super) fn page(&self, sql: &str, params: impl Params) -> Result<Vec<Row>, Error> {
        let (mut rows, mut bytes) = (Vec::new(), 0);
        self.scan(
            sql,
            params,
            |_| true,
            |row, size| {
                rows.push(row);
                bytes += size;
                Ok(rows.len() < MAX_BATCH && bytes < BATCH_BYTES)
            },
        )?;
        Ok(rows)
    }

    /// Hands `take` each row with its size, until it returns `false`.
    fn scan(
        &self,
        sql: &str,
        params: impl Params,
        sieve: impl Fn(&[u8]) -> bool,
        mut take: impl FnMut(Row, usize) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        let mut statement = self.sql.prepare_cached(sql)?;
        let mut found = statement.query(params)?;
        while let Some(next) = found.next()? {
            let (arrival, key, thread, position, rank) = next.try_into()?;
            let sealed = next.get_ref(5)?.as_blob().map_err(rusqlite::Error::from)?;
            let plain =
                self.key.open_bytes(&binding(arrival, key, thread, position, rank), sealed)?;
            if sieve(&plain) {
                let stored = super::decode(&plain)?;
                if !take(Row { arrival, position, rank, stored }, sealed.len())? {
                    break;
                }
            }
        }
        Ok(())
    }

    pub(super) fn thread(&self, chat: &Chat) -> Blinded {
        self.blind("thread", chat)
    }

    fn entry_key(&self, id: EntryId) -> Blinded {
        self.blind("entry", &id)
    }
}

/// Every column that places a row, so that nobody without the key can move or reorder a message.
fn binding(
    arrival: u64,
    key: Blinded,
    thread: Blinded,
    position: u64,
    rank: u64,
) -> impl MlsEncode {
    (("entry", arrival), ((key, thread), (position, rank)))
}
