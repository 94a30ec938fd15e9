//! Reading the vault: what is new, and a conversation's history. None of it needs a network.

use chisu_core::content::Body;
use chisu_core::environment::Timestamp;
use chisu_core::ids::EntryId;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use crate::thread;
use crate::vault::{BLANK, Lock, Row, Tx, record};
use crate::{Chat, Client, Entry, Error, Event, Item};

/// Events, and messages from other devices, in the order in which they reached this one.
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

/// A conversation's entries, read from the vault a page at a time so that memory stays flat.
pub struct Entries<'a> {
    client: &'a Client,
    chat: Chat,
    last: Option<Row>,
    page: std::vec::IntoIter<Row>,
    finished: bool,
}

/// A stretch of a conversation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Window {
    /// Oldest first.
    pub entries: Vec<Entry>,
    /// The conversation has earlier ones.
    pub more_before: bool,
    /// The conversation has later ones.
    pub more_after: bool,
}

/// The last arrival that has been shown.
#[derive(Default, MlsSize, MlsEncode, MlsDecode)]
struct Shown(u64);
record!(Shown, Shown, ());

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

    /// Records that a batch has been handled on this device. That is not reading: it tells nobody.
    pub fn mark_shown(&mut self, batch: Batch) -> Result<(), Error> {
        self.vault.note(|tx| {
            // A batch that starts past the mark would skip entries that nobody has seen.
            if (batch.start..batch.end).contains(&shown(tx)?) {
                tx.put(&(), &Shown(batch.end))?;
            }
            Ok(())
        })
    }

    /// One conversation from its start, with edits and reactions folded into their messages. Each
    /// sender's messages are in the order that they were written, even those that came late.
    pub fn history(&self, chat: impl Into<Chat>) -> Entries<'_> {
        Entries {
            client: self,
            chat: chat.into(),
            last: None,
            page: Vec::new().into_iter(),
            finished: false,
        }
    }

    /// The last `count` entries of a conversation, or those before the entry `before`, oldest first.
    pub fn page(
        &self,
        chat: impl Into<Chat>,
        before: Option<EntryId>,
        count: usize,
    ) -> Result<Vec<Entry>, Error> {
        let (chat, now) = (chat.into(), self.device.now());
        self.vault.read(|tx| {
            let start = before.map(|id| row_in(tx, &chat, id)).transpose()?;
            let mut entries =
                walk(start, count, now, |last, most| tx.conversation_before(&chat, last, most))?;
            entries.reverse();
            Ok(entries)
        })
    }

    /// An entry with up to `reach` on either side of it, or with no `centre` the conversation's last
    /// `reach`. An entry that has disappeared still marks its place.
    pub fn window(
        &self,
        chat: impl Into<Chat>,
        centre: Option<EntryId>,
        reach: usize,
    ) -> Result<Window, Error> {
        let (chat, now, one_more) = (chat.into(), self.device.now(), reach.saturating_add(1));
        self.vault.read(|tx| {
            let centre = centre.map(|id| row_in(tx, &chat, id)).transpose()?;
            let mut entries = walk(centre.clone(), one_more, now, |last, most| {
                tx.conversation_before(&chat, last, most)
            })?;
            let mut later = match centre {
                Some(_) => walk(centre.clone(), one_more, now, |last, most| {
                    tx.conversation_after(&chat, last, most)
                })?,
                None => Vec::new(),
            };
            let (more_before, more_after) = (entries.len() > reach, later.len() > reach);
            entries.truncate(reach);
            entries.reverse();
            later.truncate(reach);
            entries.extend(centre.and_then(|row| row.in_history(now)).into_iter().chain(later));
            Ok(Window { entries, more_before, more_after })
        })
    }

    /// Where to start reading a conversation: the unread message that came first.
    pub fn first_unread(&self, chat: impl Into<Chat>) -> Result<Option<EntryId>, Error> {
        Ok(self.vault.read(|tx| tx.first_unread(&chat.into()))?.map(|row| row.stored.entry.id))
    }

    /// One entry of history.
    pub fn entry(&self, id: EntryId) -> Result<Entry, Error> {
        let row = self.vault.read(|tx| tx.entry(id))?;
        row.and_then(|row| row.in_history(self.device.now())).ok_or(Error::NoSuchEntry(id))
    }

    /// Every conversation that has a history, the one with the latest entry first.
    pub fn chats(&self) -> Result<Vec<Chat>, Error> {
        self.vault.read(|tx| {
            tx.latest_rows()
                .map(|rows| rows.into_iter().map(|row| row.stored.entry.conversation).collect())
        })
    }

    /// How many of a conversation's messages are unread.
    pub fn unread(&self, chat: impl Into<Chat>) -> Result<u64, Error> {
        self.vault.read(|tx| tx.count_unread(&chat.into()))
    }

    /// A conversation as people name it: an address, or `group:` and the group's name.
    pub fn label(&self, chat: &Chat) -> Result<String, Error> {
        let id = match chat {
            Chat::Person(address) => return Ok(address.to_string()),
            Chat::Group(id) => *id,
        };
        let name = self.names()?.into_iter().find(|group| group.id == id).map(|group| group.name);
        Ok(format!("group:{}", name.unwrap_or_else(|| id.to_string())))
    }

    /// Erases the messages whose time is up, and their files.
    pub(crate) fn erase_doomed(&self) -> Result<(), Error> {
        let now = self.device.now();
        if self.vault.read(|tx| tx.next_doom())?.is_some_and(|at| at <= now) {
            self.vault.write(|tx| thread::erase_doomed(tx, now))?;
            self.discard_files()?;
        }
        Ok(())
    }

    pub(crate) fn mark_all_shown(tx: &Tx<'_>) -> Result<(), Error> {
        tx.put(&(), &Shown(tx.last_arrival()?))
    }

    fn batch_after(&mut self, start: u64, lock: Lock) -> Result<Option<Batch>, Error> {
        let (mut batch, now) =
            (Batch { entries: Vec::new(), start, end: start, _reading: lock }, self.device.now());
        while batch.entries.is_empty() {
            let before = batch.end;
            self.vault.read(|tx| {
                tx.arrivals_after(before)?.into_iter().try_for_each(|row| {
                    batch.end = row.arrival;
                    row.in_news(tx, now).map(|entry| batch.entries.extend(entry))
                })
            })?;
            if batch.end == before {
                // Moves the mark past one's own messages, so that they are not opened again.
                return self.mark_shown(batch).map(|()| None);
            }
        }
        Ok(Some(batch))
    }
}

impl Row {
    pub(crate) fn in_history(self, now: Timestamp) -> Option<Entry> {
        let has_own_line = matches!(self.stored.action, None | Some(Body::Timer(_)));
        self.visible(now).filter(|_| has_own_line)
    }

    fn in_news(self, tx: &Tx<'_>, now: Timestamp) -> Result<Option<Entry>, Error> {
        let (is_own, is_action) = (self.stored.origin.is_some(), self.stored.action.is_some());
        let Some(mut entry) = self.visible(now).filter(|_| !is_own) else { return Ok(None) };
        match &mut entry.item {
            Item::Event(Event::Recalled(_)) if !is_action => return Ok(None),
            Item::Event(Event::Edited((post, text))) => {
                let post = tx.entry(*post)?.and_then(|post| post.visible(now));
                let Some(current) = post.as_ref().and_then(Entry::text) else { return Ok(None) };
                *text = current.into();
            }
            _ => {}
        }
        Ok(Some(entry))
    }

    fn visible(self, now: Timestamp) -> Option<Entry> {
        let mut entry = self.stored.entry;
        match &mut entry.item {
            Item::Message(message) if message.disappears_at.is_some_and(|at| at <= now) => {
                return None;
            }
            // One that was taken back stays in the vault, to outrank the one that it replaced.
            Item::Message(message) => {
                message.reactions.retain(|reaction| !reaction.text.is_empty())
            }
            Item::Event(_) => (entry.status, entry.tally) = (None, None),
        }
        (entry.item != BLANK).then_some(entry)
    }
}

impl Entries<'_> {
    fn turn_page(&mut self) -> Result<(), Error> {
        self.finished = true;
        let rows = self
            .client
            .vault
            .read(|tx| tx.conversation_after(&self.chat, self.last.as_ref(), usize::MAX))?;
        (self.finished, self.last) = (rows.is_empty(), rows.last().cloned());
        self.page = rows.into_iter();
        Ok(())
    }
}

impl Iterator for Entries<'_> {
    type Item = Result<Entry, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let now = self.client.device.now();
        while !self.finished {
            if let Some(entry) = self.page.find_map(|row| row.in_history(now)) {
                return Some(Ok(entry));
            }
            if let Err(error) = self.turn_page() {
                return Some(Err(error));
            }
        }
        None
    }
}

fn row_in(tx: &Tx<'_>, chat: &Chat, id: EntryId) -> Result<Row, Error> {
    tx.entry(id)?.filter(|row| row.stored.entry.conversation == *chat).ok_or(Error::NoSuchEntry(id))
}

/// Up to `count` entries of history beyond `last`, in the direction in which `rows` goes.
fn walk(
    mut last: Option<Row>,
    count: usize,
    now: Timestamp,
    rows: impl Fn(Option<&Row>, usize) -> Result<Vec<Row>, Error>,
) -> Result<Vec<Entry>, Error> {
    let mut entries = Vec::new();
    while entries.len() < count {
        let rows = rows(last.as_ref(), count - entries.len())?;
        last = rows.last().cloned();
        entries.extend(rows.into_iter().filter_map(|row| row.in_history(now)));
        if last.is_none() {
            break;
        }
    }
    Ok(entries)
}

fn shown(tx: &Tx<'_>) -> Result<u64, Error> {
    Ok(tx.get::<Shown>(&())?.unwrap_or_default().0)
}
