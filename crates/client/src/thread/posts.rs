//! What a message does to history: a post takes a line, and the other kinds act on one.

use chisu_core::address::Address;
use chisu_core::content::{Body, Memo, Post};
use chisu_core::environment::Timestamp;
use chisu_core::ids::{EntryId, MessageId};
use chisu_core::roster::{Change, Effect, RuleError};
use chisu_crypto::sm2::PublicKey;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::Thread;
use crate::contacts::{Pin, Stance};
use crate::device::Device;
use crate::files::discard;
use crate::vault::{BLANK, Place, Row, Stored, Tx, record};
use crate::{Chat, Error, Event, Item, Message, Reaction};

/// The account's settings, each with the time that it was made.
#[derive(Default, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Preferences {
    pub hides_reading: (Timestamp, bool),
}
record!(Preferences, Preferences, ());

/// A direct conversation's timer in seconds, and when it was set.
#[derive(Default, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Timer(pub (Timestamp, u32));
record!(Timer, Timer, Chat);

/// What has come for a post that has not.
#[derive(Default, MlsSize, MlsEncode, MlsDecode)]
struct Early {
    actions: Vec<EntryId>,
    is_read: bool,
}
record!(Early, Early, EntryId);

/// Acts on a memo here, and sends it to the account's other devices if there are any.
pub(crate) fn share(tx: &Tx<'_>, device: &Device, memo: Memo) -> Result<(), Error> {
    // It must outrank the decision that it replaces, whatever the clock of that one's device said.
    let replaced = match &memo {
        Memo::Block((address, _)) => tx.get::<Stance>(address)?.unwrap_or_default().blocked.0,
        Memo::ReadReceipts(_) => tx.get::<Preferences>(&())?.unwrap_or_default().hides_reading.0,
        _ => Timestamp::EPOCH,
    };
    let at = device.now().max(replaced.next());
    if tx.get::<Pin>(device.address())?.is_none_or(|own| own.pinned.active().count() < 2) {
        return heed(tx, device, &memo, at);
    }
    let id = MessageId::random(&mut device.random());
    Thread::update(tx, device, &device.own_chat(), |own| {
        own.queue(id, at, Body::Memo(memo)).map(drop)
    })
}

fn heed(tx: &Tx<'_>, device: &Device, memo: &Memo, at: Timestamp) -> Result<(), Error> {
    match memo {
        Memo::Read(ids) => ids.iter().try_for_each(|id| match tx.entry(*id)? {
            Some(mut row) => match std::mem::take(&mut row.stored.entry.unread) {
                true => tx.put_entry(&row),
                false => Ok(()),
            },
            None => tx.update(id, |early: &mut Early| early.is_read = true),
        }),
        Memo::Block((address, blocked)) => tx.update(address, |stance: &mut Stance| {
            stance.blocked = stance.blocked.max((at, *blocked))
        }),
        Memo::Trust(trust) => Stance::trust(tx, device, trust.clone()),
        Memo::ReadReceipts(on) => tx.update(&(), |preferences: &mut Preferences| {
            preferences.hides_reading = preferences.hides_reading.max((at, !on));
        }),
    }
}

/// Erases the messages whose time is up.
pub(crate) fn erase_doomed(tx: &Tx<'_>, now: Timestamp) -> Result<(), Error> {
    while let rows @ [_, ..] = &mut tx.take_doomed(now)?[..] {
        rows.iter_mut()
            .try_for_each(|row| erase(tx, row, BLANK).and_then(|()| tx.put_entry(row)))?;
    }
    Ok(())
}

fn erase(tx: &Tx<'_>, row: &mut Row, remains: Item) -> Result<(), Error> {
    let entry = &mut row.stored.entry;
    if let Item::Message(message) = std::mem::replace(&mut entry.item, remains) {
        message.post.file.map(|_| discard(tx, entry.id)).transpose()?;
    }
    entry.unread = false;
    Ok(())
}

impl Thread<'_> {
    /// Whether an account that is in this conversation may say `body` in it.
    pub(super) fn right_to(
        &self,
        account: (&Address, &PublicKey),
        body: &Body,
    ) -> Result<(), RuleError> {
        match (self.ledger(), body) {
            (_, Body::Memo(_)) if *self.chat() != self.device.own_chat() => {
                Err(RuleError::NotAMember)
            }
            (Some(_), Body::Timer(_)) => Err(RuleError::NotAnAdmin),
            (Some(ledger), Body::Blank | Body::Recall(_)) => {
                ledger.roster().role(account).map(drop)
            }
            (Some(ledger), _) => ledger.roster().may_write(account, body.is_posting()),
            (None, _) => Ok(()),
        }
    }

    /// The seconds after which a new post disappears, or 0.
    pub fn timer(&self) -> Result<u32, Error> {
        let queued = self.pending_changes().filter_map(|change| match change {
            Change::Timer(seconds) => Some(*seconds),
            _ => None,
        });
        match self.ledger() {
            Some(ledger) => Ok(queued.last().unwrap_or(ledger.roster().timer)),
            None => Ok(self.tx.get::<Timer>(self.chat())?.unwrap_or_default().0.1),
        }
    }

    /// Adds a message to history, given as a blank entry and its body. Also returns the rule that it
    /// broke, if it did and so stays blank.
    pub(super) fn store(
        &mut self,
        mut stored: Stored,
        body: Body,
        place: Place,
    ) -> Result<(Row, Option<RuleError>), Error> {
        let (entry, mut broken) = (&mut stored.entry, None);
        match body {
            Body::Post(post) => return self.store_post(stored, post, place).map(|row| (row, None)),
            Body::Memo(ref memo) => heed(self.tx, self.device, memo, entry.sent_at)?,
            Body::Timer(seconds) => {
                entry.item = Item::Event(Event::Roster(Effect::Timer(seconds)));
                let set = (entry.sent_at, seconds);
                self.tx.update(self.chat(), |Timer(timer)| *timer = set.max(*timer))?;
            }
            Body::Edit(_) | Body::React(_) | Body::Recall(_) | Body::Blank => {}
        }
        let target = body.target();
        stored.action = Some(body);
        if let Some(target) = target {
            match self.tx.entry(target)? {
                Some(mut post) => {
                    broken = self.act(&mut stored, &mut post, true)?.err();
                    self.tx.put_entry(&post)?;
                }
                None => self
                    .tx
                    .update(&target, |early: &mut Early| early.actions.push(stored.entry.id))?,
            }
        }
        Ok((self.tx.add_entry(stored, place)?, broken))
    }

    fn store_post(&self, mut stored: Stored, post: Post, place: Place) -> Result<Row, Error> {
        let entry = &mut stored.entry;
        let reactions = Vec::new();
        entry.item =
            Item::Message(Message { post, edited_at: None, reactions, disappears_at: None });
        let early: Option<Early> = self.tx.get(&entry.id)?;
        entry.unread = entry.status.is_none() && !early.as_ref().is_some_and(|early| early.is_read);
        if stored.origin.is_none() {
            self.start_timer(entry);
        }
        let mut row = self.tx.add_entry(stored, place)?;
        if let Some(Early { actions, .. }) = early {
            for id in actions {
                let Some(mut action) = self.tx.entry(id)? else { continue };
                // One that breaks a rule is left blank.
                self.act(&mut action.stored, &mut row, false)?.ok();
                self.tx.put_entry(&action)?;
            }
            self.tx.put_entry(&row)?;
            self.tx.remove::<Early>(&row.stored.entry.id)?;
        }
        Ok(row)
    }

    /// Does an action to its post. Of two edits, or one person's two reactions, the later stands.
    fn act(
        &self,
        action: &mut Stored,
        post: &mut Row,
        is_news: bool,
    ) -> Result<Result<(), RuleError>, Error> {
        let (by, at, id) = (&action.entry.from, action.entry.sent_at, post.stored.entry.id);
        // The post keeps the only copy of an edit's text, so that erasing it erases all.
        let edit = match &mut action.action {
            Some(Body::Edit((_, text))) => std::mem::take(text),
            _ => String::new(),
        };
        let is_reaction = matches!(action.action, Some(Body::React(_)));
        let target = &mut post.stored.entry;
        if target.conversation != action.entry.conversation || (!is_reaction && target.from != *by)
        {
            return Ok(Err(RuleError::NotTheAuthor));
        }
        let Item::Message(message) = &mut target.item else { return Ok(Ok(())) };
        let event = match &action.action {
            Some(Body::Edit(_)) if (Some(at), &edit) > (message.edited_at, &message.post.text) => {
                (message.edited_at, message.post.text) = (Some(at), edit);
                Event::Edited((id, String::new()))
            }
            Some(Body::React((_, text))) => {
                let stands = |old: &Reaction| old.from == *by && (old.at, &old.text) >= (at, text);
                if message.reactions.iter().any(stands) {
                    return Ok(Ok(()));
                }
                message.reactions.retain(|old| old.from != *by);
                message.reactions.push(Reaction { from: by.clone(), text: text.clone(), at });
                Event::Reacted((id, text.clone()))
            }
            Some(Body::Recall(_)) => {
                erase(self.tx, post, Item::Event(Event::Recalled(id)))?;
                Event::Recalled(id)
            }
            _ => return Ok(Ok(())),
        };
        if is_news {
            action.entry.item = Item::Event(event);
        }
        Ok(Ok(()))
    }

    /// What one of this device's entries says now, for sending it or sending it again.
    pub(super) fn body_of(&self, row: &Row) -> Result<Body, Error> {
        Ok(match (&row.stored.action, row.message()) {
            (Some(Body::Edit((target, _))), _) => {
                let post = self.tx.entry(*target)?;
                let text = post.as_ref().and_then(|post| post.stored.entry.text());
                text.map_or(Body::Blank, |text| Body::Edit((*target, text.into())))
            }
            (Some(action), _) => action.clone(),
            (None, Some(message)) => Body::Post(message.post.clone()),
            (None, None) => Body::Blank,
        })
    }
}
