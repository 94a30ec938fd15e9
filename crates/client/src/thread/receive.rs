//! Acting on one envelope whose sender is proved.

use chisu_core::codec::{Malformed, Wire};
use chisu_core::envelope::{EnvelopeError, Verified};
use chisu_core::environment::Timestamp;
use chisu_core::header::{self, Header, Sequence};
use chisu_core::ids::EntryId;
use chisu_core::limits::{MAX_TEXT_BYTES, MESSAGE_LIFETIME};
use chisu_core::payload::{Body, Content, Receipt};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::Thread;
use super::streams::MAX_NUMBER;
use crate::mls::Unreadable;
use crate::vault::{Kind, Place, Record, Stored, Tx};
use crate::{Entry, Error, Event, Item, Rejection};

/// What has come of a batch of envelopes.
#[derive(Default)]
pub(crate) struct Received {
    pub messages: usize,
    /// To be returned once the transaction has committed.
    pub receipts: Vec<Receipt>,
    pub rejected: Vec<Rejection>,
}

/// A Welcome or a resend request that has been acted on, so that a replay is not.
#[derive(MlsSize, MlsEncode, MlsDecode)]
struct SeenRequest {
    id: EntryId,
    at: Timestamp,
}

impl Record for SeenRequest {
    const KIND: Kind = Kind::SeenRequest;
    type Key = EntryId;
}

/// By then a Welcome's key package is gone, and a replayed request can only bring repeats.
pub(crate) fn forget_old_requests(tx: &Tx<'_>, now: Timestamp) -> Result<(), Error> {
    let mut old =
        tx.all::<SeenRequest>()?.into_iter().filter(|seen| now - seen.at > MESSAGE_LIFETIME);
    old.try_for_each(|seen| tx.remove::<SeenRequest>(&seen.id))
}

impl Thread<'_> {
    pub fn receive(&mut self, letter: Verified<'_>, outcome: &mut Received) -> Result<(), Error> {
        let header = letter.header();
        let id = EntryId::of_message(header.device, header.id);
        let rejection = match header.kind {
            _ if header.conversation != self.id => Some(Rejection::OtherConversation),
            header::Kind::Message(_) if self.pin.blocked => None,
            header::Kind::Message(sequence) => {
                self.receive_message(letter, id, sequence, outcome)?
            }
            header::Kind::Receipts => self.receive_receipts(letter, outcome)?,
            header::Kind::Welcome | header::Kind::Resend => self.receive_request(letter, id)?,
        };
        outcome.rejected.extend(rejection);
        Ok(())
    }

    fn receive_message(
        &mut self,
        letter: Verified<'_>,
        id: EntryId,
        sequence: Sequence,
        outcome: &mut Received,
    ) -> Result<Option<Rejection>, Error> {
        let header = letter.header();
        if sequence.number > MAX_NUMBER {
            return Ok(Some(MALFORMED));
        }
        let receipt = Receipt { message: header.id, ack: letter.ack() };
        if self.tx.has_entry(id)? {
            // A vault that was put back may repeat a message under a new number, which counts.
            self.arrive(header, sequence)?;
            outcome.receipts.push(receipt);
            return Ok(Some(Rejection::Replayed));
        }
        self.observe_sender(header);
        let Some(Content { sent_at, body: Body::Text(text), .. }) = self.decrypt(letter)? else {
            self.note_missing(header, sequence, sequence.number + 1)?;
            if self.needs_group() {
                self.ask_at_once();
            }
            return Ok(Some(Rejection::Unreadable));
        };
        let place = self.arrive(header, sequence)?;
        let entry = Entry {
            id,
            conversation: self.peer().clone(),
            from: header.sender.clone(),
            sent_at,
            item: Item::Text(text),
            status: None,
            late: matches!(place, Place::InGap { .. }),
        };
        self.tx.add_entry(Stored { entry, origin: None }, place)?;
        outcome.messages += 1;
        outcome.receipts.push(receipt);
        Ok(None)
    }

    fn decrypt(&mut self, letter: Verified<'_>) -> Result<Option<Content>, Error> {
        let header = letter.header();
        let Some(standing) = header.standing else { return Ok(None) };
        let Some(group) = self.group(standing.group)? else { return Ok(None) };
        let plain = group.decrypt(letter.message(), header.device)?;
        if plain == Err(Unreadable::TooFarAhead) && Some(standing) == self.standing() {
            self.state.refresh_at = Timestamp::EPOCH;
            self.ask_at_once();
        }
        let content = plain.ok().and_then(|plain| Content::from_wire(&plain).ok());
        Ok(content.filter(|Content { body: Body::Text(text), .. }| text.len() <= MAX_TEXT_BYTES))
    }

    /// Counts a message in, and returns its place in history.
    fn arrive(&mut self, header: &Header, sequence: Sequence) -> Result<Place, Error> {
        self.note_missing(header, sequence, sequence.number)?;
        let place = self.state.streams.stream(header.device, sequence).arrive(sequence.number);
        if let Place::InGap { gap, .. } = place {
            self.resize_gap(gap, |missing| missing.saturating_sub(1))?;
        }
        Ok(place)
    }

    /// Shows a gap for the numbers below `end` that have not come, and asks for them.
    fn note_missing(&mut self, header: &Header, sequence: Sequence, end: u64) -> Result<(), Error> {
        let stream = self.state.streams.stream(header.device, sequence);
        let missing = stream.unseen_below(end);
        if missing == 0 {
            return Ok(());
        }
        match stream.extend_last_hole(end) {
            Some(gap) => self.resize_gap(gap, |before| before + missing)?,
            None => {
                let gap = self.tx.add_event(
                    &header.sender,
                    &header.sender,
                    Event::Gap(missing),
                    self.now,
                )?;
                stream.open_hole(end, gap.arrival, self.now);
            }
        }
        self.ask_at_once();
        Ok(())
    }

    fn resize_gap(&self, gap: u64, resize: impl FnOnce(u64) -> u64) -> Result<(), Error> {
        if let Some(mut row) = self.tx.entry_at(gap)?
            && let Item::Event(Event::Gap(missing)) = &mut row.stored.entry.item
        {
            *missing = resize(*missing);
            self.tx.update_entry(&row)?;
        }
        Ok(())
    }

    fn receive_receipts(
        &mut self,
        letter: Verified<'_>,
        outcome: &mut Received,
    ) -> Result<Option<Rejection>, Error> {
        let Ok(receipts) = Vec::<Receipt>::from_wire(letter.message()) else {
            return Ok(Some(MALFORMED));
        };
        self.observe_sender(letter.header());
        for receipt in receipts {
            outcome.rejected.extend(self.acknowledge(&receipt)?);
        }
        Ok(None)
    }

    fn receive_request(
        &mut self,
        letter: Verified<'_>,
        id: EntryId,
    ) -> Result<Option<Rejection>, Error> {
        if self.tx.get::<SeenRequest>(&id)?.is_some() {
            return Ok(Some(Rejection::Replayed));
        }
        self.tx.put(&id, &SeenRequest { id, at: self.now })?;
        let rejection = if letter.header().kind == header::Kind::Welcome {
            (!self.join_group(letter.message())?).then_some(Rejection::BadWelcome)
        } else if let Ok(request) = Wire::from_wire(letter.message()) {
            (!self.resend(&request)?).then_some(MALFORMED)
        } else {
            Some(MALFORMED)
        };
        self.observe_sender(letter.header());
        Ok(rejection)
    }

    fn observe_sender(&mut self, header: &Header) {
        if let Some(standing) = header.standing {
            self.observe(standing);
        }
    }
}

const MALFORMED: Rejection = Rejection::Envelope(EnvelopeError::Malformed(Malformed::Encoding));
