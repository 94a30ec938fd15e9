//! The outbox's side of a conversation: queueing, encrypting, retrying and giving up.

use std::collections::BTreeSet;
use std::time::Duration;

use chisu_core::address::Address;
use chisu_core::codec::{V1, Wire};
use chisu_core::content::{Body, Content};
use chisu_core::envelope::Envelope;
use chisu_core::environment::Timestamp;
use chisu_core::header::{self, Header, Kind};
use chisu_core::ids::{DeviceId, EntryId, MessageId};
use chisu_core::limits::{MAX_BATCH, MESSAGE_LIFETIME};
use chisu_core::roster::RuleError;
use zeroize::Zeroizing;

use super::{Thread, seal};
use crate::contacts::Stance;
use crate::files::Upload;
use crate::vault::{BLANK, Departure, Origin, Outgoing, Place, Row, Stored};
use crate::{Chat, Entry, Error, Event, Failure, Item, Message, Status, Tally, Trace};

/// A message and the envelopes that are about to carry it.
pub(crate) struct Outbound {
    pub arrival: u64,
    pub envelopes: Vec<Envelope>,
    /// On its first way out, the devices of which the relay must take one for it to count as sent.
    pub essential: BTreeSet<DeviceId>,
}

impl Row {
    pub(super) fn has_expired(&self, now: Timestamp) -> bool {
        self.departure().is_some_and(|departure| now - departure.at >= MESSAGE_LIFETIME)
    }
}

impl Thread<'_> {
    /// Whether this account may say `body` here.
    pub fn check_writing(&self, body: &Body) -> Result<(), Error> {
        match (self.chat(), &self.peer) {
            (Chat::Person(peer), _) if Stance::blocks(self.tx, peer)? => {
                Err(Error::Blocked(peer.clone()))
            }
            (_, Some(pin)) if pin.offered.is_some() => Err(Error::KeyChanged(pin.address.clone())),
            _ => Ok(self.right_to(self.device.account(), body)?),
        }
    }

    /// Whether somebody is in the conversation.
    pub fn includes(&self, address: &Address) -> bool {
        self.audience.reader(address).is_some()
    }

    /// Puts a message in history and the outbox, without asking whether it is allowed.
    pub fn queue(
        &mut self,
        message: MessageId,
        sent_at: Timestamp,
        body: Body,
    ) -> Result<Row, Error> {
        let id = EntryId::of_message(self.device.id(), message);
        let (chat, from) = (self.chat().clone(), self.device.address().clone());
        let status =
            if chat == self.device.own_chat() { Status::Delivered } else { Status::Queued };
        let entry = Entry { status: Some(status), ..Entry::new(id, chat, from, sent_at, BLANK) };
        let origin = Some(Origin { message, departure: None });
        let stored = Stored { entry, origin, action: None, era: self.era() };
        let (row, _) = self.store(stored, body, Place::End)?;
        self.tx.put_outgoing(&row, &Outgoing::default()).map(|()| row)
    }

    /// Whether any message's time has come, and whether the first of them can go.
    pub(super) fn mail(&self) -> Result<(bool, bool), Error> {
        match self.tx.unsubmitted(self.chat(), 1)?.pop() {
            Some(first) => Ok((true, self.can_go(&first)?)),
            None => Ok((false, false)),
        }
    }

    fn can_go(&self, row: &Row) -> Result<bool, Error> {
        let has_file = row.message().is_some_and(|message| message.post.file.is_some());
        Ok(row.departure().is_some()
            || row.arrival <= self.last_unhindered()
                && !(has_file && self.tx.get::<Upload>(&row.stored.entry.id)?.is_some()))
    }

    /// The next batch to submit. What must be encrypted is so in the current epoch.
    pub fn next_batch(&mut self) -> Result<Vec<Outbound>, Error> {
        let most = (MAX_PARTS / self.audience.devices().count().max(1)).clamp(1, MAX_BATCH);
        let (mut batch, mut refused) = (Vec::new(), Vec::new());
        for mut row in self.tx.unsubmitted(self.chat(), most)? {
            if !self.can_go(&row)? {
                break;
            }
            let mut body = self.body_of(&row)?;
            if let Err(broken) = self.right_to(self.device.account(), &body) {
                refused.extend(self.abandon(row, Failure::NotAllowed(broken))?.then_some(broken));
                continue;
            }
            let mut outgoing = self.tx.outgoing(&row)?.unwrap_or_default();
            if row.departure().is_none() {
                self.depart(&mut row)?;
                body = self.body_of(&row)?;
                outgoing.unsealed = self.audience.ids().collect();
            } else if let Body::Post(post) = &body {
                // The relay may have lost the file with the message.
                Upload::check(self.tx, row.stored.entry.id, post)?;
            }
            let era = row.stored.era;
            let shrunk = outgoing.retain(|device| self.audience.entitled(device, era).is_some());
            let fresh = self.enclose(&row, body, std::mem::take(&mut outgoing.unsealed))?;
            let is_new = !fresh.is_empty();
            let envelopes = if is_new { fresh.clone() } else { outgoing.envelopes.clone() };
            outgoing.envelopes.extend(fresh);
            if shrunk || is_new {
                self.tx.put_outgoing(&row, &outgoing)?;
            }
            let is_foreign = |id: &DeviceId| {
                self.audience
                    .device(*id)
                    .is_some_and(|(to, _)| to.address != *self.device.address())
            };
            let is_first = row.stored.entry.status == Some(Status::Queued);
            let essential = outgoing.waiting().filter(|_| is_first).filter(is_foreign).collect();
            batch.push(Outbound { arrival: row.arrival, envelopes, essential });
        }
        self.tell_of_failures(refused.len(), refused.last().copied().map(Failure::NotAllowed))?;
        Ok(batch)
    }

    /// Gives a message its number and its audience.
    fn depart(&mut self, row: &mut Row) -> Result<(), Error> {
        let readers = self.audience.readers();
        let sequence = self.state.runs.take(readers.iter().map(|to| to.since).max().unwrap_or(0));
        let departure = Some(Departure { conversation: self.id, sequence, at: self.now });
        row.stored.origin = row.stored.origin.map(|origin| Origin { departure, ..origin });
        (row.stored.era, row.stored.entry.tally) = (self.era(), self.new_tally());
        // A timer may have been set since it was written, and the shorter one counts.
        if let Item::Message(Message { post, .. }) = &mut row.stored.entry.item {
            post.timer =
                [post.timer, self.timer()?].into_iter().filter(|&it| it > 0).min().unwrap_or(0);
        }
        self.start_timer(&mut row.stored.entry);
        // A device that inherits this history must not take the message for missing.
        self.streams(self.device.id())?.stream(sequence.stream).arrive(sequence.number);
        self.tx.put_entry(row)?;
        self.tx.schedule_end(row)?;
        self.tx.note_sent(row, sequence)
    }

    pub(super) fn new_tally(&self) -> Option<Tally> {
        let recipients = self.audience.readers().len().saturating_sub(1) as u32;
        self.ledger.is_some().then_some(Tally { recipients, ..Tally::default() })
    }

    /// Those who came after a post get a blank in place of its edit.
    fn enclose(
        &mut self,
        row: &Row,
        body: Body,
        to: Vec<DeviceId>,
    ) -> Result<Vec<Envelope>, Error> {
        let (Some(origin), Some(Departure { sequence, .. })) = (row.stored.origin, row.departure())
        else {
            return Err(Error::NoSuchEntry(row.stored.entry.id));
        };
        let era = match body {
            Body::Edit((target, _)) => self.tx.entry(target)?.map_or(0, |post| post.stored.era),
            _ => u32::MAX,
        };
        let (old, new): (Vec<_>, Vec<_>) =
            to.into_iter().partition(|&device| self.audience.entitled(device, era).is_some());
        let mut envelopes = Vec::new();
        for (to, body) in
            [(old, body), (new, Body::Blank)].into_iter().filter(|(to, _)| !to.is_empty())
        {
            let content = Content { version: V1, sent_at: row.stored.entry.sent_at, body };
            let message = self.winning_group()?.encrypt(&Zeroizing::new(content.to_wire()))?;
            let before = self.state.runs.era_before(sequence).unwrap_or(u32::MAX);
            let newcomers = self.audience.readers().iter().filter(|to| to.since > before);
            let newcomers = newcomers.map(|reader| header::tag(&reader.address)).collect();
            let header =
                Header { newcomers, ..self.header(origin.message, Kind::Message(sequence)) };
            let sealed = seal(self.device, header, &message, &self.audience.keys_of(to))?;
            self.device.trace(Trace::Sealed { message: &message, sealed: &sealed });
            envelopes.push(sealed.envelope);
        }
        Ok(envelopes)
    }

    pub fn was_submitted(&mut self, outbound: &Outbound) -> Result<(), Error> {
        let Some(mut row) = self.tx.entry_at(outbound.arrival)? else { return Ok(()) };
        let is_first = row.stored.entry.status == Some(Status::Queued);
        if is_first {
            row.stored.entry.status = Some(Status::Sent);
        }
        let is_done = outbound.envelopes.is_empty() && self.finish(&mut row)?;
        if is_first || is_done {
            self.tx.put_entry(&row)?;
        }
        if is_done { Ok(()) } else { self.tx.postpone(&row, self.now) }
    }

    /// Takes a message that no device is awaited for out of the outbox. One whose only recipient
    /// has lost their devices stays, to reach their next or to fail. Returns whether it went.
    pub(super) fn finish(&self, row: &mut Row) -> Result<bool, Error> {
        let entry = &mut row.stored.entry;
        if entry.status == Some(Status::Sent) {
            match entry.tally {
                Some(tally) if tally.delivered > 0 || tally.recipients == 0 => {
                    entry.status = Some(Status::Delivered);
                }
                _ => return Ok(false),
            }
        }
        self.tx.remove_outgoing(row).map(|()| true)
    }

    /// Fails the messages whose time has come from the oldest on, for as long as `chosen` says so,
    /// and says so in the conversation.
    pub fn give_up(&mut self, why: Failure, chosen: impl Fn(&Row) -> bool) -> Result<(), Error> {
        let mut failed = 0;
        while let Some(row) = self.tx.unsubmitted(self.chat(), 1)?.pop().filter(&chosen) {
            failed += usize::from(self.abandon(row, why)?);
        }
        self.tell_of_failures(failed, Some(why))
    }

    /// Fails one message.
    pub fn fail(&mut self, row: Row, why: Failure) -> Result<(), Error> {
        let failed = self.abandon(row, why)?;
        self.tell_of_failures(failed.into(), Some(why))
    }

    /// Returns whether a message that the user can see has failed. One that somebody has does not,
    /// nor one that was on the relay when its sender left the group.
    fn abandon(&mut self, mut row: Row, why: Failure) -> Result<bool, Error> {
        // Those who lack it are told of its number, so that it shows as a gap.
        self.owe(self.tx.outgoing(&row)?.unwrap_or_default().waiting().collect());
        self.tx.remove_outgoing(&row)?;
        let is_note = *self.chat() == self.device.own_chat();
        let entry = &mut row.stored.entry;
        let has_failed = match entry.status {
            Some(Status::Queued) => true,
            Some(Status::Sent) => {
                entry.tally.is_none_or(|tally| tally.delivered == 0)
                    && why != Failure::NotAllowed(RuleError::NotAMember)
            }
            _ => is_note && matches!(why, Failure::FileLost | Failure::Quota),
        };
        if has_failed {
            entry.status = Some(Status::Failed(why));
            self.tx.put_entry(&row)?;
        }
        Ok(has_failed && row.stored.entry.item != BLANK)
    }

    fn tell_of_failures(&self, count: usize, why: Option<Failure>) -> Result<(), Error> {
        let about = match self.chat() {
            Chat::Person(peer) => peer,
            Chat::Group(_) => self.device.address(),
        };
        let event = why.filter(|_| count > 0).map(|why| Event::NotDelivered((count as u64, why)));
        event.map_or(Ok(()), |event| self.add_event(about, event))
    }

    /// Starts the countdown of a post that disappears.
    pub(super) fn start_timer(&self, entry: &mut Entry) {
        if let Item::Message(message) = &mut entry.item {
            let timer = Duration::from_secs(message.post.timer.into());
            message.disappears_at = (!timer.is_zero()).then(|| self.now + timer);
        }
    }
}

/// The recipients of all the envelopes in one batch, which bounds its memory and its time.
const MAX_PARTS: usize = 8192;
