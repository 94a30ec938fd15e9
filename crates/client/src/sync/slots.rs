//! Reading and writing slots. A device applies only what it has read from one, even its own commit.

use chisu_core::codec::Wire;
use chisu_core::payload::Commit;
use chisu_core::storage_key::StorageKey;
use chisu_link::proto::slot::State;
use chisu_link::proto::{self, ReadSlotRequest, WriteSlotRequest};
use chisu_link::{LinkError, Refusal};

use crate::thread::{Slot, SlotContent, SlotOwner, SlotWrite};
use crate::{Chat, Client, Error, Report};

impl Client {
    /// Applies a group's commits up to the one that ends `epoch`, or as far as they go.
    pub(super) fn follow_slots(
        &mut self,
        SlotOwner { chat, group }: &SlotOwner,
        epoch: u64,
        report: &mut Report,
    ) -> Result<(), Error> {
        for _ in 0..MAX_SLOTS_AT_ONCE {
            let slot = self.peek(chat, |thread| Ok(thread.slot(*group).cloned()))?;
            let Some(slot) = slot.filter(|slot| slot.standing.epoch <= epoch) else { break };
            let Some(found) = self.read_slot(&slot)? else { break };
            let content = self.open_slot(&slot, &found)?;
            self.apply(chat, &slot, content, report)?;
        }
        Ok(())
    }

    /// Applies the slot if it has been written, and returns whether it had.
    pub(super) fn catch_up(
        &mut self,
        chat: &Chat,
        slot: &Slot,
        report: &mut Report,
    ) -> Result<bool, Error> {
        let found = self.read_slot(slot)?;
        found.as_ref().map(|found| self.yield_to(chat, slot, found, report)).transpose()?;
        Ok(found.is_some())
    }

    /// The commit is in the vault before it is in the slot, so whatever the slot then holds can be
    /// applied, even after a crash.
    pub(super) fn write_slot(
        &mut self,
        chat: &Chat,
        write: SlotWrite,
        report: &mut Report,
    ) -> Result<(), Error> {
        let SlotWrite { slot, commit, notify } = write;
        let parcel = self.pack(commit.to_wire())?;
        let content =
            StorageKey::new(&*slot.key).seal(&slot.name, &parcel, &mut self.device.random());
        let found = self.relay.call(WriteSlotRequest {
            name: slot.name.to_wire(),
            content: content.clone(),
            notify: notify.iter().map(Wire::to_wire).collect(),
            counter: self.progress()?.counter,
            writer: String::new(),
        });
        let found = match found {
            Err(LinkError::Refused(Refusal::PartnerLost | Refusal::NotAPartner)) => {
                return self.apply(chat, &slot, SlotContent::Abandoned, report);
            }
            found => found?,
        };
        match found.state() {
            State::Empty => Err(LinkError::BadReply.into()),
            _ if found.content != content => self.yield_to(chat, &slot, &found, report),
            _ => self.apply(
                chat,
                &slot,
                SlotContent::Commit { commit, by_own_account: true },
                report,
            ),
        }
    }

    /// Applies a commit that came since the last fetch, after the mail that was sent before it.
    fn yield_to(
        &mut self,
        chat: &Chat,
        slot: &Slot,
        found: &proto::Slot,
        report: &mut Report,
    ) -> Result<(), Error> {
        self.drain(Vec::new(), report)?;
        let next =
            self.peek(chat, |thread| Ok(thread.slot(slot.standing.group).map(|next| next.name)))?;
        if next == Some(slot.name) {
            let content = self.open_slot(slot, found)?;
            self.apply(chat, slot, content, report)?;
        }
        Ok(())
    }

    fn read_slot(&mut self, slot: &Slot) -> Result<Option<proto::Slot>, Error> {
        match self.relay.call(ReadSlotRequest { name: slot.name.to_wire() }) {
            // Talk goes on while the slot's relay is away.
            Err(LinkError::Refused(refusal)) if refusal.is_about_partner() => Ok(None),
            found => Ok(Some(found?).filter(|found| found.state() != State::Empty)),
        }
    }

    fn open_slot(&mut self, slot: &Slot, found: &proto::Slot) -> Result<SlotContent, Error> {
        if found.state() == State::Expired {
            return Ok(SlotContent::Expired);
        }
        let parcel = StorageKey::new(&*slot.key).open(&slot.name, &found.content).ok();
        let bytes = parcel.map(|parcel| self.unpack(parcel)).transpose()?.flatten();
        let by_own_account = found.writer == self.address().to_string();
        let commit = bytes.and_then(|bytes| Commit::from_wire(&bytes).ok());
        Ok(commit
            .map_or(SlotContent::Junk, |commit| SlotContent::Commit { commit, by_own_account }))
    }

    fn apply(
        &self,
        chat: &Chat,
        slot: &Slot,
        content: SlotContent,
        report: &mut Report,
    ) -> Result<(), Error> {
        report
            .rejected
            .extend(self.advance(chat, |thread| thread.apply_slot(slot.standing.group, content))?);
        Ok(())
    }
}

/// A member who commits without pause must not hold a sync for ever.
const MAX_SLOTS_AT_ONCE: usize = 1000;
