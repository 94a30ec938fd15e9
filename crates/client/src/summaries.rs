//! The list of conversations, and what this device alone keeps about each: pin, mute and draft.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use chisu_core::limits::MAX_TEXT_BYTES;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use crate::contacts::Stance;
use crate::vault::{Row, Tx, record};
use crate::{Address, Chat, Client, Contact, ConversationId, Entry, Error};

/// One line of a list of conversations.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// Which.
    pub chat: Chat,
    /// For a group, its name.
    pub name: Option<String>,
    /// The last entry of its history.
    pub latest: Option<Entry>,
    /// Higher for the conversation whose last entry reached this device later, and 0 with none.
    pub recency: u64,
    /// How many messages none of the account's devices has marked read.
    pub unread: u64,
    /// One of the last 100 of those calls on this account.
    pub mentioned: bool,
    /// It stands above the others.
    pub pinned: bool,
    /// Its messages should raise no notification.
    pub muted: bool,
    /// What has been typed and not sent.
    pub draft: String,
}

#[derive(MlsSize, MlsEncode, MlsDecode)]
struct Shelf {
    chat: Chat,
    pinned: bool,
    muted: bool,
    draft: String,
    /// The arrivals of the two ends of a long run of rows that show nothing, the later first. Read
    /// marks make such runs in the conversation with oneself, and a timer in any.
    hidden: Option<Run>,
}
record!(Shelf, Shelf, Chat);

impl Client {
    /// Every group, and every other conversation that has a history, a pin or a draft: the pinned
    /// first, then the latest. Its time does not grow with history.
    pub fn summaries(&self) -> Result<Vec<Summary>, Error> {
        let mut chats = BTreeSet::from_iter(self.chats()?);
        chats.extend(self.names()?.iter().map(|group| Chat::Group(group.id)));
        chats.extend(self.vault.read(|tx| tx.all::<Shelf>())?.into_iter().map(|shelf| shelf.chat));
        let mut summaries = self.summaries_of(chats)?;
        summaries.retain(Summary::is_listed);
        summaries.sort_by_key(|summary| Reverse((summary.pinned, summary.recency)));
        Ok(summaries)
    }

    /// Some conversations in the order given, whether or not they have begun.
    pub fn summaries_of(
        &self,
        chats: impl IntoIterator<Item = Chat>,
    ) -> Result<Vec<Summary>, Error> {
        let names = self.names()?.into_iter().map(|group| (Chat::Group(group.id), group.name));
        let (names, mut runs) = (names.collect::<HashMap<_, _>>(), Vec::new());
        let summaries = self.vault.read(|tx| {
            let summarise = |chat: Chat| {
                let Shelf { pinned, muted, draft, hidden, .. } = Shelf::load(tx, &chat)?;
                let (latest, run) = self.latest(tx, &chat, hidden)?;
                runs.extend(run.map(|run| (chat.clone(), run)));
                let (unread, name) = (tx.count_unread(&chat)?, names.get(&chat).cloned());
                let mentioned = unread > 0 && self.is_mentioned(tx, &chat)?;
                let recency = latest.as_ref().map_or(0, |row| row.position);
                let latest = latest.and_then(|row| row.in_history(self.device.now()));
                Ok(Summary { chat, name, latest, recency, unread, mentioned, pinned, muted, draft })
            };
            chats.into_iter().map(summarise).collect()
        })?;
        for (chat, run) in runs {
            self.shelve(chat, |shelf| shelf.hidden = Some(run))?;
        }
        Ok(summaries)
    }

    /// As [`contact`](Self::contact), from the vault alone: `None` for somebody who is not a contact.
    pub fn known_contact(&self, address: &Address) -> Result<Option<Contact>, Error> {
        if self.vault.read(|tx| tx.get::<Stance>(address))?.is_none() {
            return Ok(None);
        }
        Ok(self.contacts()?.into_iter().find(|contact| contact.address == *address))
    }

    /// Asks the directory about those of a group's members whom this device has not met, so that
    /// [`people`](Self::people) describes them before they have written.
    pub fn look_up_members(&mut self, group: ConversationId) -> Result<(), Error> {
        let members = self.group(group)?.roster.members.into_iter().map(|member| member.address);
        self.pin_all(&members.filter(|address| address != self.address()).collect::<Vec<_>>())
    }

    /// Pins a conversation on this device, or lets it go.
    pub fn set_pinned(&mut self, chat: impl Into<Chat>, pinned: bool) -> Result<(), Error> {
        self.shelve(chat.into(), |shelf| shelf.pinned = pinned)
    }

    /// Mutes a conversation on this device, or stops doing so.
    pub fn set_muted(&mut self, chat: impl Into<Chat>, muted: bool) -> Result<(), Error> {
        self.shelve(chat.into(), |shelf| shelf.muted = muted)
    }

    /// Keeps unsent text in this device's vault. It goes to no other device, and into no backup.
    pub fn set_draft(&mut self, chat: impl Into<Chat>, text: &str) -> Result<(), Error> {
        if text.len() > MAX_TEXT_BYTES {
            return Err(Error::TextTooLong);
        }
        self.shelve(chat.into(), |shelf| shelf.draft = text.into())
    }

    fn shelve(&self, chat: Chat, change: impl FnOnce(&mut Shelf)) -> Result<(), Error> {
        self.vault.note(|tx| {
            let mut shelf = Shelf::load(tx, &chat)?;
            change(&mut shelf);
            tx.put(&chat, &shelf)
        })
    }

    /// The last row that history shows. Also returns the run that hid it, if that is worth noting.
    fn latest(
        &self,
        tx: &Tx<'_>,
        chat: &Chat,
        known: Option<Run>,
    ) -> Result<(Option<Row>, Option<Run>), Error> {
        let (mut last, mut top, mut steps) = (None::<Row>, None, 0);
        let latest = loop {
            let Some(row) = tx.conversation_before(chat, last.as_ref(), 1)?.pop() else {
                break None;
            };
            if row.clone().in_history(self.device.now()).is_some() {
                break Some(row);
            }
            (top, steps) = (top.or(Some(row.arrival)), steps + 1);
            last = match known {
                Some((later, earlier)) if later == row.arrival => {
                    tx.entry_at(earlier)?.or(Some(row))
                }
                _ => Some(row),
            };
        };
        Ok((latest, top.zip(last.map(|row| row.arrival)).filter(|_| steps >= LONG_RUN)))
    }

    fn is_mentioned(&self, tx: &Tx<'_>, chat: &Chat) -> Result<bool, Error> {
        let rows = tx.last_unread(chat, MENTION_REACH)?;
        Ok(rows.iter().filter_map(Row::message).any(|it| it.post.mentions.contains(self.address())))
    }
}

type Run = (u64, u64);

impl Summary {
    /// Whether [`Client::summaries`] has it.
    pub fn is_listed(&self) -> bool {
        self.latest.is_some() || self.name.is_some() || self.pinned || !self.draft.is_empty()
    }
}

impl Shelf {
    fn load(tx: &Tx<'_>, chat: &Chat) -> Result<Self, Error> {
        let empty = || Self {
            chat: chat.clone(),
            pinned: false,
            muted: false,
            draft: String::new(),
            hidden: None,
        };
        Ok(tx.get(chat)?.unwrap_or_else(empty))
    }
}

const MENTION_REACH: usize = 100;
const LONG_RUN: usize = 64;
