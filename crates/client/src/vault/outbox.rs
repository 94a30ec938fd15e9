//! The outbox's rows, and the numbers that messages left under. Each belongs to one of this
//! device's entries.

use chisu_core::envelope::Envelope;
use chisu_core::environment::Timestamp;
use chisu_core::header::Sequence;
use chisu_core::ids::DeviceId;
use chisu_core::payload::Stretch;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::entries::select;
use super::{Row, Tx};
use crate::backoff::{Backoff, LONGEST_PAUSE};
use crate::{Chat, Error};

/// The devices that have not acknowledged a message.
#[derive(Default, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Outgoing {
    /// A retry sends the same bytes, which the relay stores once.
    pub envelopes: Vec<Envelope>,
    /// Those for whom it must be encrypted, or encrypted again.
    pub unsealed: Vec<DeviceId>,
}

impl Outgoing {
    pub fn waiting(&self) -> impl Iterator<Item = DeviceId> {
        let parts = self.envelopes.iter().flat_map(|envelope| &envelope.recipients);
        parts.map(|part| part.device).chain(self.unsealed.iter().copied())
    }

    /// Returns whether any device went.
    pub fn retain(&mut self, keep: impl Fn(DeviceId) -> bool) -> bool {
        let before = self.waiting().count();
        self.unsealed.retain(|&device| keep(device));
        self.envelopes.retain_mut(|envelope| {
            envelope.recipients.retain(|part| keep(part.device));
            !envelope.recipients.is_empty()
        });
        self.waiting().count() < before
    }

    pub fn seal_anew(&mut self, device: DeviceId) {
        self.retain(|other| other != device);
        self.unsealed.push(device);
    }
}

impl Tx<'_> {
    pub fn outgoing(&self, row: &Row) -> Result<Option<Outgoing>, Error> {
        let sealed: Option<Vec<u8>> =
            self.scalar("SELECT value FROM outbox WHERE arrival = ?1", [row.arrival])?;
        Ok(sealed.map(|sealed| self.key.open(&("outbox", row.arrival), &sealed)).transpose()?)
    }

    /// A new row goes at once, and an old one keeps its turn.
    pub fn put_outgoing(&self, row: &Row, outgoing: &Outgoing) -> Result<(), Error> {
        let thread = self.thread(&row.stored.entry.conversation);
        self.execute(
            "INSERT INTO outbox VALUES (?1, ?2, 0, 0, ?3) ON CONFLICT DO UPDATE SET value = ?3",
            (row.arrival, thread, self.seal(&("outbox", row.arrival), outgoing)),
        )
    }

    pub fn remove_outgoing(&self, row: &Row) -> Result<(), Error> {
        self.execute("DELETE FROM outbox WHERE arrival = ?1", [row.arrival])
    }

    /// Makes a row go at once, and soon again if need be.
    pub fn hurry(&self, row: &Row) -> Result<(), Error> {
        self.execute("UPDATE outbox SET due = 0, tries = 0 WHERE arrival = ?1", [row.arrival])
    }

    /// Counts a try, and sets the time of the next.
    pub fn postpone(&self, row: &Row, now: Timestamp) -> Result<(), Error> {
        let tries = self.scalar("SELECT tries FROM outbox WHERE arrival = ?1", [row.arrival])?;
        let due = self.mask(now + Backoff::pause(tries.unwrap_or(0)));
        let sql = "UPDATE outbox SET due = ?2, tries = tries + 1 WHERE arrival = ?1";
        self.execute(sql, (row.arrival, due))
    }

    /// Makes the rows whose time has come go now, and those whose time a wrong clock has set.
    pub fn wake_outbox(&self, chat: &Chat, now: Timestamp) -> Result<(), Error> {
        let sql = "UPDATE outbox SET due = 0 WHERE thread = ?1 AND due BETWEEN ?2 AND ?3";
        let too_late = self.mask(now + LONGEST_PAUSE) + 1;
        self.execute(sql, (self.thread(chat), 1, self.mask(now)))?;
        self.execute(sql, (self.thread(chat), too_late, i64::MAX))
    }

    pub fn wake_whole_outbox(&self, chat: &Chat) -> Result<(), Error> {
        self.execute("UPDATE outbox SET due = 0 WHERE thread = ?1", [self.thread(chat)])
    }

    pub fn outbox_due(&self, chat: &Chat) -> Result<Option<Timestamp>, Error> {
        let due =
            self.scalar("SELECT min(due) FROM outbox WHERE thread = ?1", [self.thread(chat)])?;
        Ok(due.flatten().map(|due| self.unmask(due)))
    }

    /// One page of the entries that are to go now, in the order that they were queued.
    pub fn unsubmitted(&self, chat: &Chat, most: usize) -> Result<Vec<Row>, Error> {
        self.page(
            select!(
                "JOIN outbox USING (arrival) WHERE outbox.thread = ?1 AND due = 0
                 ORDER BY outbox.arrival LIMIT ?2"
            ),
            (self.thread(chat), most),
        )
    }

    pub fn note_sent(&self, row: &Row, Sequence { stream, number }: Sequence) -> Result<(), Error> {
        let stream = self.blind("stream", &stream);
        self.execute("REPLACE INTO sent VALUES (?1, ?2, ?3)", (stream, number, row.arrival))
    }

    /// One page of the entries that left under some numbers, the last first.
    pub fn sent(&self, Stretch { stream, span }: Stretch) -> Result<Vec<Row>, Error> {
        let [start, end] = [span.start, span.end].map(|number| number.min(i64::MAX as u64));
        self.page(
            select!(
                "JOIN sent USING (arrival) WHERE stream = ?1 AND number >= ?2 AND number < ?3
                 ORDER BY number DESC"
            ),
            (self.blind("stream", &stream), start, end),
        )
    }
}
