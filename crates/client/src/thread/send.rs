//! The outbox's side of a conversation: encrypting, retrying, receipts, resending and giving up.

use chisu_core::address::Address;
use chisu_core::codec::{V1, Wire};
use chisu_core::envelope::{Ack, Envelope};
use chisu_core::environment::Timestamp;
use chisu_core::header::{Kind, Sequence};
use chisu_core::ids::EntryId;
use chisu_core::limits::{MAX_BATCH, MESSAGE_LIFETIME};
use chisu_core::payload::{Body, Content, Receipt, Resend};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};
use zeroize::Zeroizing;

use super::Thread;
use super::streams::{MAX_HOLES, MAX_STREAMS};
use crate::vault::{self, Departure, Outgoing, Record, Row, Tx};
use crate::{Error, Event, Failure, Rejection, Status, Trace};

/// A message and the envelope that is about to carry it.
pub(crate) struct Outbound {
    pub row: Row,
    pub envelope: Envelope,
}

/// The ACKs of a message that was given up. It may have arrived all the same.
#[derive(MlsSize, MlsEncode, MlsDecode)]
struct AwaitedAcks(Vec<Ack>);

impl Record for AwaitedAcks {
    const KIND: vault::Kind = vault::Kind::AwaitedAcks;
    type Key = EntryId;
}

impl Thread<'_> {
    pub fn has_unsubmitted(&self) -> Result<bool, Error> {
        self.tx.has_outgoing(self.peer(), false)
    }

    pub fn retry_is_due(&self) -> bool {
        self.state.retry.is_some_and(|retry| retry.at() <= self.now)
    }

    /// Sends every unacknowledged message again.
    pub fn retry(&mut self) -> Result<(), Error> {
        self.state.retry = self.state.retry.map(|retry| retry.tried(self.now));
        self.tx.mark_all_unsubmitted(self.peer())
    }

    pub fn ask_is_due(&self) -> bool {
        self.state.ask.is_some_and(|ask| ask.at() <= self.now)
    }

    /// The request for what is missing here.
    pub fn ask(&self) -> Result<Envelope, Error> {
        let request =
            Resend { streams: self.state.streams.report(), catch_up: self.state.catch_up };
        self.seal_request(Kind::Resend, &request)
    }

    pub fn ask_was_submitted(&mut self) {
        self.state.catch_up = false;
        self.state.ask = self.state.ask.map(|ask| ask.tried(self.now));
    }

    /// The next batch to submit, encrypted in the current epoch.
    pub fn next_batch(&mut self) -> Result<Vec<Outbound>, Error> {
        let standing = self.standing();
        let mut batch = Vec::new();
        for row in self.tx.unsubmitted(self.peer(), MAX_BATCH)? {
            let mut outgoing = self.tx.outgoing(&row)?.unwrap_or_default();
            outgoing.sealed.take_if(|(sealed_in, _)| Some(*sealed_in) != standing);
            batch.push((row, outgoing));
        }
        let mut unsealed: Vec<_> =
            batch.iter_mut().filter(|(_, out)| out.sealed.is_none()).collect();
        let plaintexts: Vec<_> = unsealed.iter().map(|(row, _)| content(row)).collect();
        let messages = self.winning_group()?.encrypt_all(&plaintexts)?;
        for ((row, outgoing), message) in unsealed.iter_mut().zip(messages) {
            self.enclose(row, outgoing, &message)?;
        }
        let ready = |(row, out): (Row, Outgoing)| Some(Outbound { row, envelope: out.sealed?.1 });
        Ok(batch.into_iter().filter_map(ready).collect())
    }

    fn enclose(
        &mut self,
        row: &mut Row,
        outgoing: &mut Outgoing,
        message: &[u8],
    ) -> Result<(), Error> {
        let origin = row.stored.origin.as_mut().ok_or(Error::NoSuchEntry(row.stored.entry.id))?;
        let (id, is_new) = (origin.message, origin.departure.is_none());
        let first = Departure { conversation: self.id, sequence: self.state.next, at: self.now };
        let sequence = origin.departure.get_or_insert(first).sequence;
        if is_new {
            self.state.next.number += 1;
            self.tx.update_entry(row)?;
        }
        let sealed = self.seal(id, Kind::Message(sequence), message)?;
        self.device.trace(Trace::Sealed { message, sealed: &sealed });
        outgoing.acks.splice(..0, sealed.salts.iter().map(Ack::of));
        outgoing.acks.truncate(MAX_ACKS);
        outgoing.sealed = self.standing().map(|standing| (standing, sealed.envelope));
        self.tx.put_outgoing(row, outgoing)
    }

    pub fn was_submitted(&mut self, mut row: Row) -> Result<(), Error> {
        if row.stored.entry.status == Some(Status::Queued) {
            row.stored.entry.status = Some(Status::Sent);
            self.tx.update_entry(&row)?;
        }
        self.tx.mark_submitted(&row)
    }

    /// A receipt for a message that awaits none is a repeat, and is ignored.
    pub(super) fn acknowledge(&mut self, receipt: &Receipt) -> Result<Option<Rejection>, Error> {
        let row = self.tx.entry(EntryId::of_message(self.device.id(), receipt.message))?;
        let Some(mut row) = row.filter(|row| row.stored.entry.conversation == *self.peer()) else {
            return Ok(None);
        };
        let id = row.stored.entry.id;
        let acks = if let Some(outgoing) = self.tx.outgoing(&row)? {
            outgoing.acks
        } else if let Some(AwaitedAcks(acks)) = self.tx.get(&id)? {
            acks
        } else {
            return Ok(None);
        };
        if !acks.contains(&receipt.ack) {
            return Ok(Some(Rejection::ForgedAck));
        }
        self.device.trace(Trace::Acknowledged(receipt.ack));
        if let Some(Status::Failed(_)) = row.stored.entry.status.replace(Status::Delivered) {
            self.tx.remove::<AwaitedAcks>(&id)?;
        }
        self.tx.update_entry(&row)?;
        self.tx.remove_outgoing(&row)?;
        // The other side is answering, so the rest deserve a short wait again.
        self.state.retry = None;
        Ok(None)
    }

    /// Puts what the other side asks for back in the outbox, if it was sent to this very account
    /// and has not expired. Returns whether the request is within its limits.
    pub(super) fn resend(&mut self, request: &Resend) -> Result<bool, Error> {
        let reports = &request.streams;
        if reports.len() > MAX_STREAMS
            || reports.iter().any(|report| report.missing.len() > MAX_HOLES)
        {
            return Ok(false);
        }
        let wanted = |Sequence { stream, number }: Sequence| match reports
            .iter()
            .find(|report| report.stream == stream)
        {
            Some(report) if number < report.next => {
                report.missing.iter().any(|span| span.contains(number))
            }
            _ => request.catch_up,
        };
        let mut last = None;
        loop {
            let mut page = self.tx.conversation_before(self.peer(), last.as_ref())?;
            for row in &page {
                let Some(Departure { conversation, sequence, .. }) = departure(row) else {
                    continue;
                };
                if has_expired(row, self.now) {
                    return Ok(true);
                }
                if conversation == self.id && wanted(sequence) {
                    let acks = self.tx.outgoing(row)?.unwrap_or_default().acks;
                    self.tx.put_outgoing(row, &Outgoing { sealed: None, acks })?;
                }
            }
            last = page.pop();
            if last.is_none() {
                return Ok(true);
            }
        }
    }
}

/// Fails the unsubmitted messages to `peer` from the oldest on, for as long as `chosen` says so,
/// and says so in the conversation.
pub(crate) fn give_up(
    tx: &Tx<'_>,
    peer: &Address,
    why: Failure,
    now: Timestamp,
    chosen: impl Fn(&Row) -> bool,
) -> Result<(), Error> {
    let mut failed = 0;
    while let Some(mut row) = tx.unsubmitted(peer, 1)?.pop().filter(&chosen) {
        let acks = tx.outgoing(&row)?.unwrap_or_default().acks;
        tx.remove_outgoing(&row)?;
        // A resend that goes unanswered does not undo the first delivery.
        if row.stored.entry.status != Some(Status::Delivered) {
            row.stored.entry.status = Some(Status::Failed(why));
            tx.update_entry(&row)?;
            if why == Failure::Expired {
                tx.put(&row.stored.entry.id, &AwaitedAcks(acks))?;
            }
            failed += 1;
        }
    }
    if failed > 0 {
        tx.add_event(peer, peer, Event::NotDelivered((failed, why)), now)?;
    }
    Ok(())
}

pub(crate) fn has_expired(row: &Row, now: Timestamp) -> bool {
    departure(row).is_some_and(|departure| now - departure.at >= MESSAGE_LIFETIME)
}

fn departure(row: &Row) -> Option<Departure> {
    row.stored.origin?.departure
}

fn content(row: &Row) -> Zeroizing<Vec<u8>> {
    let entry = &row.stored.entry;
    let body = Body::Text(entry.text().unwrap_or_default().into());
    Content { version: V1, sent_at: entry.sent_at, body }.to_wire().into()
}

/// The ACKs remembered for one message: four envelopes to each of an account's devices.
const MAX_ACKS: usize = 4 * chisu_core::limits::MAX_DEVICES;
