//! Receipts: what they do to one's own messages, and the read receipts that one sends.

use std::collections::{BTreeMap, BTreeSet};

use chisu_core::address::Address;
use chisu_core::content::Memo;
use chisu_core::envelope::{self, Ack};
use chisu_core::header::{self, Kind, Tag};
use chisu_core::ids::{DeviceId, EntryId};
use chisu_core::limits::MAX_MARKS;
use chisu_core::payload::{Outcome, Receipt};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::{Missive, Preferences, Thread, share};
use crate::device::Device;
use crate::vault::{Row, Tx, record};
use crate::{Chat, Error, Rejection, Status, Trace};

/// One device's receipt.
pub(super) struct Word {
    pub from: Address,
    pub device: DeviceId,
    pub outcome: Outcome,
}

/// Who is counted in a message's tally. Both lists are sorted.
#[derive(Default, MlsSize, MlsEncode, MlsDecode)]
struct Marks {
    delivered: Vec<Tag>,
    read: Vec<Tag>,
}
record!(Marks, Marks, EntryId);

/// The messages whose authors are yet to be told that they have been read.
#[derive(Default, MlsSize, MlsEncode, MlsDecode)]
struct ReadReceipts(Vec<(Address, EntryId)>);
record!(ReadReceipts, ReadReceipts, Chat);

impl Thread<'_> {
    /// Marks all of a conversation read. Returns how many messages that was.
    pub fn mark_read(tx: &Tx<'_>, device: &Device, chat: &Chat) -> Result<usize, Error> {
        let mut read = Vec::new();
        while let rows @ [_, ..] = &tx.unread(chat)?[..] {
            let entries = rows.iter().map(|row| &row.stored.entry);
            read.extend(entries.clone().map(|entry| (entry.from.clone(), entry.id)));
            share(tx, device, Memo::Read(entries.map(|entry| entry.id).collect()))?;
        }
        let count = read.len();
        if count > 0 && !tx.get::<Preferences>(&())?.unwrap_or_default().hides_reading.1 {
            tx.update(chat, |ReadReceipts(queued)| queued.append(&mut read))?;
            Thread::update(tx, device, chat, |thread| {
                thread.state.has_read_receipts = true;
                Ok(())
            })?;
        }
        Ok(count)
    }

    /// They go to each author alone, or a large group's would grow with its square. Also returns how
    /// many there are.
    pub(super) fn read_receipts(&self) -> Result<(Vec<Missive>, usize), Error> {
        let ReadReceipts(queued) = self.tx.get(self.chat())?.unwrap_or_default();
        let (mut by_author, mut missives) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (author, message) in &queued {
            let receipt = Receipt { message: *message, outcome: Outcome::Read };
            by_author.entry(author).or_default().push(receipt);
        }
        for (author, receipts) in by_author {
            let devices = self.audience.reader(author).into_iter().flat_map(|reader| reader.keys());
            let to = self.audience.keys_of(devices.map(|keys| keys.device));
            let chunks = receipts.chunks(MAX_MARKS);
            missives.extend(chunks.map(|some| self.missive(Kind::Receipts, to.clone(), &some)));
        }
        Ok((missives, queued.len()))
    }

    pub(super) fn drop_read_receipts(&mut self, count: usize) -> Result<(), Error> {
        self.state.has_read_receipts = self.tx.update(self.chat(), |ReadReceipts(queued)| {
            queued.drain(..count.min(queued.len()));
            !queued.is_empty()
        })?;
        Ok(())
    }

    /// Acts on the receipts that have been gathered. One for no message of this account's is ignored.
    pub(super) fn heed_receipts(&mut self, rejected: &mut Vec<Rejection>) -> Result<(), Error> {
        for (id, mut words) in std::mem::take(&mut self.words) {
            let is_own = |row: &Row| {
                row.stored.entry.conversation == *self.chat() && row.stored.entry.status.is_some()
            };
            let Some(mut row) = self.tx.entry(id)?.filter(is_own) else { continue };
            let before = (row.stored.entry.status, row.stored.entry.tally);
            let forged = words.extract_if(.., |word| !self.is_proved(&row, word)).count();
            rejected.extend(std::iter::repeat_n(Rejection::ForgedAck, forged));
            self.count(&mut row, &words)?;
            self.stop_waiting(&mut row, &words)?;
            if before != (row.stored.entry.status, row.stored.entry.tally) {
                self.tx.put_entry(&row)?;
            }
        }
        Ok(())
    }

    /// Only the sending device knows the Salts. The account's others go by the signature.
    fn is_proved(&self, row: &Row, word: &Word) -> bool {
        let (Some(origin), Outcome::Stored(ack)) = (row.stored.origin, word.outcome) else {
            return true;
        };
        let salt = envelope::salt(&self.device.identity.sign, origin.message, word.device);
        let is_proved = ack == Ack::of(&salt);
        if is_proved {
            self.device.trace(Trace::Acknowledged(ack));
        }
        is_proved
    }

    fn count(&self, row: &mut Row, words: &[Word]) -> Result<(), Error> {
        let counts = |word: &&Word| {
            word.from != *self.device.address() && !matches!(word.outcome, Outcome::Unreadable)
        };
        let entry = &mut row.stored.entry;
        let (mut marks, is_read) =
            (Marks::default(), |word: &Word| matches!(word.outcome, Outcome::Read));
        if entry.tally.is_some() {
            marks = self.tx.get(&entry.id)?.unwrap_or_default();
        }
        let mut is_new = false;
        for word in words.iter().filter(counts) {
            let tag = header::tag(&word.from);
            let lists = [Some(&mut marks.delivered), is_read(word).then_some(&mut marks.read)];
            for list in lists.into_iter().flatten() {
                is_new |=
                    list.binary_search(&tag).map_err(|place| list.insert(place, tag)).is_err();
            }
        }
        if !is_new {
            return Ok(());
        }
        let (delivered, read) = (marks.delivered.len() as u32, marks.read.len() as u32);
        if let Some(tally) = &mut entry.tally {
            (tally.delivered, tally.read) = (delivered, read);
            self.tx.put(&entry.id, &marks)?;
        }
        let all = entry.tally.map_or(1, |tally| tally.recipients);
        entry.status = Some(match entry.status {
            Some(Status::Read) => Status::Read,
            _ if read >= all => Status::Read,
            Some(Status::Delivered) => Status::Delivered,
            _ if delivered >= all => Status::Delivered,
            _ => Status::Sent,
        });
        Ok(())
    }

    fn stop_waiting(&self, row: &mut Row, words: &[Word]) -> Result<(), Error> {
        let Some(mut outgoing) = self.tx.outgoing(row)?.filter(|_| row.departure().is_some())
        else {
            return Ok(());
        };
        let devices = |stored: bool| -> BTreeSet<DeviceId> {
            let chosen = |word: &&Word| match word.outcome {
                Outcome::Stored(_) => stored,
                Outcome::Unreadable => !stored,
                Outcome::Read => false,
            };
            words.iter().filter(chosen).map(|word| word.device).collect()
        };
        let (stored, unreadable) = (devices(true), devices(false));
        outgoing.retain(|device| !stored.contains(&device));
        if !stored.is_empty() && row.stored.entry.status == Some(Status::Queued) {
            // The relay's answer was lost, and only one's own device has answered yet.
            row.stored.entry.status = Some(Status::Sent);
        }
        let anew: Vec<_> =
            outgoing.waiting().filter(|device| unreadable.contains(device)).collect();
        anew.into_iter().for_each(|device| outgoing.seal_anew(device));
        if outgoing.waiting().next().is_some() || !self.finish(row)? {
            self.tx.put_outgoing(row, &outgoing)?;
        }
        Ok(())
    }
}
