//! Reading and writing slots. A device applies only what it has read from one, even its own commit.

use chisu_core::address::Address;
use chisu_core::codec::Wire;
use chisu_link::LinkError;
use chisu_link::proto::slot::State;
use chisu_link::proto::{ReadSlotRequest, Slot, WriteSlotRequest};

use crate::thread::SlotOwner;
use crate::{Client, Error, Rejection, Report};

impl Client {
    /// Applies a group's commits until its next slot is empty or cannot be applied.
    pub(super) fn follow_slots(
        &mut self,
        owner: &SlotOwner,
        report: &mut Report,
    ) -> Result<(), Error> {
        for _ in 0..MAX_SLOTS_AT_ONCE {
            let Some(name) = self.peek(&owner.peer, |thread| Ok(thread.slot(owner.group)))? else {
                break;
            };
            let slot = self.relay.call(ReadSlotRequest { name: name.to_wire() })?;
            if slot.state() == State::Empty || !self.apply(owner, &slot, report)? {
                break;
            }
        }
        Ok(())
    }

    /// Commits a refresh of this device's leaf. The commit is in the vault before it is in the
    /// slot, so whatever the slot then holds can be applied, even after a crash.
    pub(super) fn refresh_leaf(
        &mut self,
        peer: &Address,
        report: &mut Report,
    ) -> Result<(), Error> {
        let ((group, name, content), notify) = self.advance(peer, |thread| {
            let devices =
                thread.pin().pinned.devices.iter().map(|keys| keys.device.to_wire()).collect();
            Ok((thread.refresh()?, devices))
        })?;
        let counter = self.progress()?.counter;
        let slot =
            self.relay.call(WriteSlotRequest { name: name.to_wire(), content, notify, counter })?;
        if slot.state() == State::Empty {
            return Err(LinkError::BadReply.into());
        }
        self.apply(&SlotOwner { peer: peer.clone(), group }, &slot, report).map(drop)
    }

    /// An expired slot has no content, so it fails as an invalid one does, through nobody's fault.
    fn apply(
        &mut self,
        owner: &SlotOwner,
        slot: &Slot,
        report: &mut Report,
    ) -> Result<bool, Error> {
        let applied =
            self.change(&owner.peer, |thread| thread.apply_slot(owner.group, &slot.content))?;
        if !applied && slot.state() == State::Written {
            report.rejected.push(Rejection::BadCommit);
        }
        Ok(applied)
    }
}

/// Honest members commit weekly. One who commits without pause must not hold a sync for ever.
const MAX_SLOTS_AT_ONCE: usize = 1000;
