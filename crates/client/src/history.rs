//! Reading the vault: what is new, a conversation's history, and search. None of it needs a network.

use chisu_core::address::Address;
use chisu_core::ids::EntryId;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use crate::vault::{Kind, Lock, Record, Row, Tx};
use crate::{Client, Entry, Error, Event, Item};

/// Messages from others, and events, in the order in which they reached this device.
///
/// While it exists, other readers of this home wait, so two of them never show one entry twice.
pub struct Batch {
    /// At least one.
    pub entries: Vec<Entry>,
    /// It covers the arrivals after `start`, up to and including `end`.
    start: u64,
    end: u64,
    _reading: Lock,
}

/// Entries read from the vault a page at a time, so that memory stays flat.
pub struct Entries<'a> {
    client: &'a Client,
    /// One conversation in its own order, or all of them in order of arrival.
    conversation: Option<Address>,
    last: Option<Row>,
    page: std::vec::IntoIter<Row>,
    finished: bool,
}

/// The last arrival that has been shown.
#[derive(Default, MlsSize, MlsEncode, MlsDecode)]
struct Shown(u64);

impl Record for Shown {
    const KIND: Kind = Kind::Shown;
    type Key = ();
}

impl Client {
    /// The next entries that have not been shown, if there are any. Handle them, then call
    /// [`mark_shown`](Self::mark_shown): after a crash in between they come again.
    pub fn unshown(&mut self) -> Result<Option<Batch>, Error> {
        let lock = Lock::reading(self.vault.home())?;
        self.batch_after(self.vault.read(shown)?, lock)
    }

    /// The next entries after `id`, whether or not they have been shown.
    pub fn arrived_after(&mut self, id: EntryId) -> Result<Option<Batch>, Error> {
        let row = self.vault.read(|tx| tx.entry(id))?.ok_or(Error::NoSuchEntry(id))?;
        self.batch_after(row.arrival, Lock::reading(self.vault.home())?)
    }

    /// Records that a batch has been handled.
    pub fn mark_shown(&mut self, batch: Batch) -> Result<(), Error> {
        self.vault.note(|tx| {
            // A batch that starts past the mark would skip entries that nobody has seen.
            if (batch.start..batch.end).contains(&shown(tx)?) {
                tx.put(&(), &Shown(batch.end))?;
            }
            Ok(())
        })
    }

    /// One conversation from its start. Each sender's messages are in the order that they were
    /// written, even those that came late.
    pub fn history(&self, with: &Address) -> Entries<'_> {
        Entries::new(self, Some(with.clone()))
    }

    /// Every message that contains `text`, in any letter case, oldest first.
    pub fn search(&self, text: &str) -> impl Iterator<Item = Result<Entry, Error>> + use<'_> {
        let wanted = text.to_lowercase();
        Entries::new(self, None).filter(move |entry| match entry {
            Ok(entry) => entry.text().is_some_and(|text| text.to_lowercase().contains(&wanted)),
            Err(_) => true,
        })
    }

    fn batch_after(&mut self, start: u64, lock: Lock) -> Result<Option<Batch>, Error> {
        let mut batch = Batch { entries: Vec::new(), start, end: start, _reading: lock };
        while batch.entries.is_empty() {
            let rows = self.vault.read(|tx| tx.arrivals_after(batch.end))?;
            let Some(last) = rows.last() else {
                // Moves the mark past one's own messages, so that they are not opened again.
                return self.mark_shown(batch).map(|()| None);
            };
            batch.end = last.arrival;
            let entries = rows.into_iter().map(|row| row.stored.entry);
            batch
                .entries
                .extend(entries.filter(|entry| entry.status.is_none() && is_visible(entry)));
        }
        Ok(Some(batch))
    }
}

impl<'a> Entries<'a> {
    fn new(client: &'a Client, conversation: Option<Address>) -> Self {
        Self { client, conversation, last: None, page: Vec::new().into_iter(), finished: false }
    }

    fn turn_page(&mut self) -> Result<(), Error> {
        self.finished = true;
        let rows = self.client.vault.read(|tx| match &self.conversation {
            Some(peer) => tx.conversation_after(peer, self.last.as_ref()),
            None => tx.arrivals_after(self.last.as_ref().map_or(0, |row| row.arrival)),
        })?;
        (self.finished, self.last) = (rows.is_empty(), rows.last().cloned());
        self.page = rows.into_iter();
        Ok(())
    }
}

impl Iterator for Entries<'_> {
    type Item = Result<Entry, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        while !self.finished {
            if let Some(row) = self.page.find(|row| is_visible(&row.stored.entry)) {
                return Some(Ok(row.stored.entry));
            }
            if let Err(error) = self.turn_page() {
                return Some(Err(error));
            }
        }
        None
    }
}

fn shown(tx: &Tx<'_>) -> Result<u64, Error> {
    Ok(tx.get::<Shown>(&())?.unwrap_or_default().0)
}

/// A gap that has been filled stays in the vault, so that its id is still a place to read from.
fn is_visible(entry: &Entry) -> bool {
    entry.item != Item::Event(Event::Gap(0))
}
