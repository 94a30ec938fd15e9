//! Acting on one envelope whose sender is proved.

use std::collections::BTreeMap;

use chisu_core::address::Address;
use chisu_core::codec::{Malformed, Wire};
use chisu_core::content::{Body, Content};
use chisu_core::envelope::{EnvelopeError, Verified};
use chisu_core::environment::Timestamp;
use chisu_core::header::{self, Kind, Sequence};
use chisu_core::identity::DeviceKeys;
use chisu_core::ids::{DeviceId, EntryId};
use chisu_core::limits::{MAX_MARKS, MESSAGE_LIFETIME};
use chisu_core::payload::{Ask, Farewell, Outcome, Receipt, Rejoin, Welcome};
use chisu_core::roster::{Amendment, RuleError};
use chisu_crypto::sm2::PublicKey;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::amendments::parse;
use super::streams::MAX_NUMBER;
use super::{Missive, Thread, Word};
use crate::contacts::Stance;
use crate::mls::Unreadable;
use crate::sync::Progress;
use crate::vault::{BLANK, Place, Stored, Tx, record};
use crate::{Chat, Entry, Error, Rejection, Status};

/// An envelope, and the device and account that signed it.
#[derive(Clone, Copy)]
pub(crate) struct Letter<'a> {
    pub verified: Verified<'a>,
    pub keys: &'a DeviceKeys,
    pub account_key: &'a PublicKey,
}

/// What has come of a batch of envelopes.
#[derive(Default)]
pub(crate) struct Received {
    pub messages: usize,
    /// To be submitted once the transaction has committed.
    pub replies: Vec<Missive>,
    pub rejected: Vec<Rejection>,
    /// For each sender and device of the conversation at hand.
    receipts: BTreeMap<(Address, DeviceId), (DeviceKeys, Vec<Receipt>)>,
}

/// A Welcome or a request that has been acted on, so that a replay is not.
#[derive(MlsSize, MlsEncode, MlsDecode)]
struct SeenRequest {
    id: EntryId,
    at: Timestamp,
}
record!(SeenRequest, SeenRequest, EntryId);

/// By then a Welcome's key package is gone, and a replayed request can only bring repeats.
pub(crate) fn forget_old_requests(tx: &Tx<'_>, now: Timestamp) -> Result<(), Error> {
    let mut old =
        tx.all::<SeenRequest>()?.into_iter().filter(|seen| now - seen.at > MESSAGE_LIFETIME);
    old.try_for_each(|seen| tx.remove::<SeenRequest>(&seen.id))
}

impl Letter<'_> {
    fn account(&self) -> (&Address, &PublicKey) {
        (&self.verified.header().sender, self.account_key)
    }

    fn id(&self) -> EntryId {
        EntryId::of_message(self.keys.device, self.verified.header().id)
    }
}

impl Thread<'_> {
    /// Whether the letter must wait until the user has settled its sender's new key.
    pub fn must_hold(&self, letter: Letter<'_>) -> bool {
        let sender = letter.account().0;
        self.peer.as_ref().is_some_and(|pin| pin.address == *sender && pin.offered.is_some())
            || self.audience.reader(sender).is_some_and(|reader| reader.is_hushed)
    }

    pub fn is_meant(&self, letter: Letter<'_>) -> bool {
        letter.verified.header().conversation == self.id
    }

    /// Acts on what a Welcome or a farewell carries. It precedes [`receive`](Self::receive).
    pub fn unwrap(
        &mut self,
        letter: Letter<'_>,
        parcel: &[u8],
        out: &mut Received,
    ) -> Result<(), Error> {
        let is_unknown = self.ledger().is_some_and(|ledger| ledger.entries().is_empty());
        if letter.verified.header().kind == Kind::Farewell {
            let farewell =
                Farewell::from_wire(parcel).ok().filter(|_| !is_unknown).unwrap_or_default();
            let amendments = parse(&farewell.amendments);
            out.rejected.extend(self.take_amendments(&amendments, false)?);
            return if farewell.is_dismissal {
                self.concede(letter.account(), &amendments)
            } else {
                Ok(())
            };
        }
        if !self.is_first_sight(letter)? {
            out.rejected.push(Rejection::Replayed);
            return Ok(());
        }
        let Ok(welcome) = Welcome::from_wire(parcel) else {
            out.rejected.push(Rejection::BadWelcome);
            return Ok(());
        };
        let amendments = parse(&welcome.amendments);
        if self.role().is_err() {
            if !self.is_invitation(letter, &amendments)? {
                out.rejected.push(Rejection::BadWelcome);
                return Ok(());
            }
            self.come_in(&amendments)?;
        }
        // Those that were refused are old news, which each Welcome repeats.
        self.take_amendments(&amendments, false)?;
        if self.role().is_ok()
            && self.has_member(letter)
            && !self.join_group(&welcome, &amendments, letter.account().0)?
        {
            // The relay may be handing out packages whose private halves are gone.
            self.tx.update(&(), Progress::replace_packages)?;
            out.rejected.push(Rejection::BadWelcome);
        }
        Ok(())
    }

    /// Whether amendments make a group of the sender and this account, and the sender is not blocked.
    fn is_invitation(&self, letter: Letter<'_>, amendments: &[Amendment]) -> Result<bool, Error> {
        let ledger = self.replay(amendments)?;
        let has = |account| ledger.roster().role(account).is_ok();
        Ok(has(letter.account())
            && has(self.device.account())
            && !Stance::blocks(self.tx, letter.account().0)?)
    }

    pub fn receive(&mut self, letter: Letter<'_>, out: &mut Received) -> Result<(), Error> {
        let (header, message) = (letter.verified.header(), letter.verified.message());
        let is_ours = self.role().is_ok() && self.has_member(letter);
        if let Some(standing) = header.standing.filter(|_| is_ours) {
            self.observe(standing, &header.sender);
        }
        let is_sound = match header.kind {
            Kind::Message(Sequence { number, .. }) if number >= MAX_NUMBER => false,
            Kind::Receipts => self.gather_receipts(letter, is_ours),
            Kind::Farewell => true,
            _ if !is_ours => return self.answer_outsider(letter, out),
            Kind::Message(sequence) => return self.receive_message(letter, sequence, out),
            Kind::Welcome => true,
            Kind::Ask | Kind::Latest if !self.is_first_sight(letter)? => {
                out.rejected.push(Rejection::Replayed);
                true
            }
            Kind::Ask => match Ask::from_wire(message) {
                Ok(ask) if ask.missing.is_empty() => self.heed_ask(header, &ask)?,
                // An ACK from before the request must not cancel it.
                Ok(ask) => self
                    .heed_receipts(&mut out.rejected)
                    .and_then(|()| self.heed_ask(header, &ask))?,
                Err(_) => false,
            },
            Kind::Latest => Wire::from_wire(message)
                .map_or(Ok(false), |latest| self.heed_latest(header, &latest))?,
        };
        out.rejected.extend((!is_sound).then_some(MALFORMED));
        Ok(())
    }

    /// Ends a run of letters. Receipts go to all of a sender's devices, so each shows the status.
    pub fn finish_receiving(&mut self, out: &mut Received) -> Result<(), Error> {
        for ((sender, device), (keys, receipts)) in std::mem::take(&mut out.receipts) {
            let reader = self.audience.reader(&sender).filter(|_| sender != *self.device.address());
            let others = reader.into_iter().flat_map(|r| r.keys()).filter(|k| k.device != device);
            let to = others.cloned().chain([keys]).collect();
            out.replies.push(self.missive(Kind::Receipts, to, &receipts));
        }
        self.heed_receipts(&mut out.rejected)
    }

    fn receive_message(
        &mut self,
        letter: Letter<'_>,
        sequence: Sequence,
        out: &mut Received,
    ) -> Result<(), Error> {
        let (header, id) = (letter.verified.header(), letter.id());
        let is_blocked = Stance::blocks(self.tx, &header.sender)?;
        if is_blocked && self.ledger.is_none() {
            return Ok(());
        }
        if header.newcomers.contains(&header::tag(self.device.address())) {
            self.start_at(header.device, sequence.stream, sequence.number)?;
        }
        let stored = Outcome::Stored(letter.verified.ack());
        if self.tx.has_entry(id)? {
            // A vault that was put back may repeat a message under a new number, which counts.
            self.arrive(header, sequence)?;
            out.answer(letter, stored, Some(Rejection::Replayed));
            return Ok(());
        }
        let content = self.decrypt(letter)?.ok_or(Rejection::Unreadable).and_then(|content| {
            self.right_to(letter.account(), &content.body).map(|()| content).map_err(Into::into)
        });
        let Content { sent_at, body, .. } = match content {
            Ok(content) => content,
            // One that its sender had no right to may have crossed the change that took it away.
            Err(rejection) => {
                out.answer(letter, Outcome::Unreadable, Some(rejection));
                return self.keep_place(header, sequence);
            }
        };
        let place = self.arrive(header, sequence)?;
        let mut entry = Entry::new(id, self.chat().clone(), header.sender.clone(), sent_at, BLANK);
        entry.late = matches!(place, Place::InGap { .. });
        if header.sender == *self.device.address() {
            let is_note = *self.chat() == self.device.own_chat();
            entry.status = Some(if is_note { Status::Delivered } else { Status::Sent });
            entry.tally = self.new_tally();
        }
        let unfit = (!body.fits()).then_some(MALFORMED);
        let is_hidden = is_blocked && !matches!(body, Body::Recall(_));
        let body = if is_hidden || unfit.is_some() { Body::Blank } else { body };
        out.messages += usize::from(matches!(body, Body::Post(_)));
        let era = self.era();
        let (_, broken) =
            self.store(Stored { entry, origin: None, action: None, era }, body, place)?;
        out.answer(letter, stored, unfit.or(broken.map(Into::into)));
        Ok(())
    }

    fn decrypt(&mut self, letter: Letter<'_>) -> Result<Option<Content>, Error> {
        let Some(standing) = letter.verified.header().standing else { return Ok(None) };
        let Some(group) = self.group(standing.group)? else { return Ok(None) };
        let plain = group.decrypt(letter.verified.message(), letter.keys)?;
        if plain == Err(Unreadable::TooFarAhead) && Some(standing) == self.standing() {
            self.state.keys.refresh_at = Timestamp::EPOCH;
            self.ask_again();
        }
        Ok(plain.ok().and_then(|plain| Content::from_wire(&plain).ok()))
    }

    /// A receipt counts from anybody who has been a member, since it may have crossed a parting.
    fn gather_receipts(&mut self, letter: Letter<'_>, is_ours: bool) -> bool {
        let receipts = Vec::<Receipt>::from_wire(letter.verified.message());
        let Some(receipts) = receipts.ok().filter(|all| all.len() <= MAX_MARKS) else {
            return false;
        };
        let from = letter.account().0;
        if is_ours || self.ledger().is_some_and(|ledger| ledger.tenure(from).is_some()) {
            for Receipt { message, outcome } in receipts {
                let word = Word { from: from.clone(), device: letter.keys.device, outcome };
                self.words.entry(message).or_default().push(word);
            }
        }
        true
    }

    /// One side is not in the group, as far as this device knows. Whichever side is wrong finds out.
    fn answer_outsider(&mut self, letter: Letter<'_>, out: &mut Received) -> Result<(), Error> {
        let (header, to) = (letter.verified.header(), letter.keys.clone());
        let tenure = self.ledger().and_then(|ledger| ledger.tenure(&header.sender));
        if let Kind::Message(sequence) = header.kind {
            out.rejected.push(RuleError::NotAMember.into());
            if tenure.is_some() && self.role().is_ok() && !self.tx.has_entry(letter.id())? {
                self.note_missing(header, sequence.stream, sequence.number + 1)?;
            }
        }
        let is_answered = |reply: &Missive| {
            reply.header.kind != Kind::Receipts
                && reply.header.conversation == self.id
                && reply.to == [to.clone()]
        };
        if self.ledger.is_none() || out.replies.iter().any(is_answered) {
            return Ok(());
        }
        // Somebody who is out is shown the ledger only up to their parting.
        if tenure.is_some() || self.role().is_ok() {
            let length = tenure.map_or(0, |tenure| tenure.until.unwrap_or(u32::MAX));
            out.replies.push(self.farewell(length, vec![to.clone()]));
        }
        if header.kind != Kind::Ask
            && header.standing > self.standing()
            && !Stance::blocks(self.tx, &header.sender)?
        {
            let ask = Ask { rejoin: Some(Rejoin { heard_of: header.standing }), ..Ask::default() };
            out.replies.push(self.missive(Kind::Ask, vec![to], &ask));
        }
        Ok(())
    }

    fn has_member(&self, letter: Letter<'_>) -> bool {
        let account = letter.account();
        match (self.ledger(), self.chat()) {
            (Some(ledger), _) => ledger.roster().role(account).is_ok(),
            (None, Chat::Person(_)) if account == self.device.account() => true,
            _ => self.peer.as_ref().is_some_and(|pin| (&pin.address, &pin.pinned.key) == account),
        }
    }

    fn is_first_sight(&self, letter: Letter<'_>) -> Result<bool, Error> {
        let id = letter.id();
        let is_first = self.tx.get::<SeenRequest>(&id)?.is_none();
        if is_first {
            self.tx.put(&id, &SeenRequest { id, at: self.now })?;
        }
        Ok(is_first)
    }
}

impl Received {
    fn answer(&mut self, letter: Letter<'_>, outcome: Outcome, rejection: Option<Rejection>) {
        let sender = (letter.account().0.clone(), letter.keys.device);
        let (_, receipts) =
            self.receipts.entry(sender).or_insert_with(|| (letter.keys.clone(), Vec::new()));
        receipts.push(Receipt { message: letter.id(), outcome });
        self.rejected.extend(rejection);
    }
}

const MALFORMED: Rejection = Rejection::Envelope(EnvelopeError::Malformed(Malformed::Encoding));
