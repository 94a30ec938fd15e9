//! Putting messages in the outbox: posts, and what acts on them.

use std::time::Duration;

use chisu_core::address::Address;
use chisu_core::content::{Body, Memo, Post};
use chisu_core::environment::Timestamp;
use chisu_core::ids::{EntryId, MessageId};
use chisu_core::limits::MAX_TEXT_BYTES;
use chisu_core::roster::{Change, RuleError};

use crate::files::{Upload, discard};
use crate::thread::{Preferences, Thread, Timer, share};
use crate::vault::{BLANK, Outgoing, Tx};
use crate::{Chat, Client, Error, Failure, Message, Meter, Staged, Status};

/// A message to queue.
#[derive(Clone, Copy, Default)]
pub struct Draft<'a> {
    /// At most [`MAX_TEXT_BYTES`]. It may be empty.
    pub text: &'a str,
    /// Makes a retry safe: a second draft with the same key and conversation queues nothing, and
    /// gets the first one's id.
    pub key: Option<&'a str>,
    /// An attachment, from [`Client::stage`].
    pub file: Option<&'a Staged>,
    /// The message of the same conversation that it answers.
    pub reply_to: Option<EntryId>,
    /// The people of the conversation whom it calls on.
    pub mentions: &'a [Address],
}

impl Client {
    /// Puts a message durably in the outbox. The next [`sync`](Self::sync) of any client on this
    /// home encrypts and sends it. A message to oneself is a note, and is delivered at once.
    pub fn queue(&mut self, to: impl Into<Chat>, text: &str) -> Result<EntryId, Error> {
        Ok(self.queue_all(to, &[Draft { text, ..Draft::default() }])?.remove(0))
    }

    /// Queues all of `drafts`, in order and with one disk sync, or none of them.
    pub fn queue_all(
        &mut self,
        to: impl Into<Chat>,
        drafts: &[Draft<'_>],
    ) -> Result<Vec<EntryId>, Error> {
        self.write_in(&to.into(), |tx, thread| {
            drafts.iter().map(|draft| self.queue_post(tx, thread, draft, false)).collect()
        })
    }

    /// Queues a copy of a message and its file, marked as forwarded. It does not name the author.
    pub fn forward(
        &mut self,
        message: EntryId,
        to: impl Into<Chat>,
        meter: Meter<'_>,
    ) -> Result<EntryId, Error> {
        let Post { text, file, .. } = self.message(message)?.1.post;
        let staged = file.map(|_| self.stage_again(message, meter)).transpose()?;
        let draft = Draft { text: &text, file: staged.as_ref(), ..Draft::default() };
        self.write_in(&to.into(), |tx, thread| self.queue_post(tx, thread, &draft, true))
    }

    /// Queues a failed message afresh, as it was but for mentions of those who have left, and erases
    /// the failed one from this device. Any other message is [`Error::NoSuchEntry`].
    pub fn resend(&mut self, message: EntryId, meter: Meter<'_>) -> Result<EntryId, Error> {
        let (chat, Message { mut post, .. }) = self.own_message(message)?;
        let staged = post.file.as_ref().map(|_| self.stage_again(message, meter)).transpose()?;
        let id = self.write_in(&chat, |tx, thread| {
            // Checked in the transaction, so that of two at once only one sends.
            let failed = tx.entry(message)?.filter(|row| {
                row.message().is_some()
                    && matches!(row.stored.entry.status, Some(Status::Failed(_)))
            });
            let mut failed = failed.ok_or(Error::NoSuchEntry(message))?;
            failed.stored.entry.item = BLANK;
            tx.put_entry(&failed)?;
            if staged.is_some() {
                discard(tx, message)?;
            }
            post.mentions.retain(|who| thread.includes(who));
            let Post { text, reply_to, mentions, forwarded, .. } = &post;
            let draft =
                Draft { text, key: None, file: staged.as_ref(), reply_to: *reply_to, mentions };
            self.queue_post(tx, thread, &draft, *forwarded)
        })?;
        self.discard_files().map(|()| id)
    }

    /// Replaces the text of one of this account's messages. Like the next two, it returns an id whose
    /// [`status`](Self::status) says how far the change has got.
    pub fn edit(&mut self, message: EntryId, text: &str) -> Result<EntryId, Error> {
        let (chat, old) = self.own_message(message)?;
        self.queue_action(&chat, old.edited_at, Body::Edit((message, text.into())))
    }

    /// Erases one of this account's messages, with its file, on the devices of those who are still in
    /// its conversation.
    pub fn recall(&mut self, message: EntryId) -> Result<EntryId, Error> {
        let id = self.queue_action(&self.own_message(message)?.0, None, Body::Recall(message))?;
        self.discard_files().map(|()| id)
    }

    /// Sets this account's one reaction to a message. An empty one takes it back.
    pub fn react(&mut self, message: EntryId, reaction: &str) -> Result<EntryId, Error> {
        let chat = self.message(message)?.0;
        let row = self.vault.read(|tx| tx.entry(message))?;
        let reactions = row.iter().filter_map(|row| row.message()).flat_map(|it| &it.reactions);
        let last = reactions.filter(|old| old.from == *self.address()).map(|old| old.at).max();
        self.queue_action(&chat, last, Body::React((message, reaction.into())))
    }

    /// Makes later posts disappear this long after they reach each device, or with zero, stay. Either
    /// person sets it in a direct conversation, and an admin in a group. It counts whole seconds.
    pub fn set_timer(&mut self, chat: impl Into<Chat>, after: Duration) -> Result<(), Error> {
        let seconds = u32::try_from(after.as_millis().div_ceil(1000)).unwrap_or(u32::MAX);
        match chat.into() {
            Chat::Group(group) => self.amend(group, |_, _| Ok(Change::Timer(seconds))),
            chat => {
                let Timer((set_at, _)) = self.vault.read(|tx| tx.get(&chat))?.unwrap_or_default();
                self.queue_action(&chat, Some(set_at), Body::Timer(seconds)).map(drop)
            }
        }
    }

    /// How long a new post lasts in a conversation, or zero if it stays.
    pub fn timer(&self, chat: impl Into<Chat>) -> Result<Duration, Error> {
        self.peek(&chat.into(), |thread| Ok(Duration::from_secs(thread.timer()?.into())))
    }

    /// Marks a conversation read on all of this account's devices, and queues read receipts unless
    /// they are off. Returns how many messages were unread.
    pub fn mark_read(&mut self, chat: impl Into<Chat>) -> Result<usize, Error> {
        self.vault.write(|tx| Thread::mark_read(tx, &self.device, &chat.into()))
    }

    /// Whether this account tells senders what it has read. It does unless that is turned off.
    pub fn sends_read_receipts(&self) -> Result<bool, Error> {
        Ok(!self.vault.read(|tx| tx.get::<Preferences>(&()))?.unwrap_or_default().hides_reading.1)
    }

    /// Turns read receipts on or off, on all of this account's devices.
    pub fn set_read_receipts(&mut self, on: bool) -> Result<(), Error> {
        self.vault.write(|tx| share(tx, &self.device, Memo::ReadReceipts(on)))
    }

    /// How far one of this account's messages has got, as of the last sync.
    pub fn status(&self, id: EntryId) -> Result<Status, Error> {
        let row = self.vault.read(|tx| tx.entry(id))?;
        row.and_then(|row| row.stored.entry.status).ok_or(Error::NoSuchEntry(id))
    }

    fn write_in<T>(
        &self,
        chat: &Chat,
        work: impl FnOnce(&Tx<'_>, &mut Thread<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.vault.write(|tx| Thread::update(tx, &self.device, chat, |thread| work(tx, thread)))
    }

    fn queue_post(
        &self,
        tx: &Tx<'_>,
        thread: &mut Thread<'_>,
        draft: &Draft<'_>,
        forwarded: bool,
    ) -> Result<EntryId, Error> {
        let message = match draft.key {
            Some(key) => MessageId(tx.blind("message id", &(thread.chat(), key))),
            None => MessageId::random(&mut self.device.random()),
        };
        let id = EntryId::of_message(self.device_id(), message);
        if let Some(mut row) = draft.key.and_then(|_| tx.entry(id).transpose()).transpose()? {
            // That message never left, and what stopped it may have passed.
            if let (
                Some(Status::Failed(Failure::NoSuchPerson | Failure::NotAPartner | Failure::Quota)),
                Some(it),
            ) = (row.stored.entry.status, row.message())
            {
                Upload::check(tx, id, &it.post)?;
                row.stored.entry.status = Some(Status::Queued);
                tx.put_entry(&row)?;
                tx.put_outgoing(&row, &Outgoing::default())?;
            }
            return Ok(id);
        }
        if let Some(target) = draft.reply_to
            && tx.entry(target)?.is_none_or(|row| row.stored.entry.conversation != *thread.chat())
        {
            return Err(Error::NoSuchEntry(target));
        }
        if let Some(outsider) = draft.mentions.iter().find(|who| !thread.includes(who)) {
            return Err(Error::NotInGroup(outsider.clone()));
        }
        let (text, mentions, timer) = (draft.text.into(), draft.mentions.into(), thread.timer()?);
        let mut post =
            Post { text, file: None, reply_to: draft.reply_to, mentions, forwarded, timer };
        check(thread, &Body::Post(post.clone()))?;
        post.file = draft.file.map(|staged| self.keep_file(staged, id)).transpose()?;
        Upload::check(tx, id, &post)?;
        thread.queue(message, self.device.now(), Body::Post(post)).map(|_| id)
    }

    /// The action is dated after the one that it replaces, whatever that one's clock said.
    fn queue_action(
        &self,
        chat: &Chat,
        replaced: Option<Timestamp>,
        body: Body,
    ) -> Result<EntryId, Error> {
        let at = self.device.now().max(replaced.unwrap_or_default().next());
        self.write_in(chat, |_, thread| {
            check(thread, &body)?;
            let row = thread.queue(MessageId::random(&mut self.device.random()), at, body)?;
            Ok(row.stored.entry.id)
        })
    }

    fn message(&self, id: EntryId) -> Result<(Chat, Message), Error> {
        let entry = self.entry(id)?;
        let message = entry.message().cloned().ok_or(Error::NoSuchEntry(id))?;
        Ok((entry.conversation, message))
    }

    fn own_message(&self, id: EntryId) -> Result<(Chat, Message), Error> {
        self.entry(id)?.status.ok_or(RuleError::NotTheAuthor)?;
        self.message(id)
    }
}

fn check(thread: &Thread<'_>, body: &Body) -> Result<(), Error> {
    match body {
        Body::Post(Post { text, .. }) | Body::Edit((_, text)) if text.len() > MAX_TEXT_BYTES => {
            Err(Error::TextTooLong)
        }
        _ if !body.fits() => Err(Error::TooLong),
        _ => thread.check_writing(body),
    }
}
