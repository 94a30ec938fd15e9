//! What a conversation must do next, and when.

use chisu_core::address::Address;
use chisu_core::environment::Timestamp;
use chisu_core::identity::DeviceKeys;
use chisu_core::limits::MESSAGE_LIFETIME;
use chisu_core::roster::Change;

use super::{Missive, Slot, SlotWrite, Thread};
use crate::backoff::Backoff;
use crate::{Delay, Error, Failure};

pub(crate) enum Step {
    /// Pin these people.
    LookUp(Vec<Address>),
    /// Submit these, then call [`Thread::told`].
    Tell(Vec<Missive>, Told),
    /// Claim these devices' key packages, for [`Thread::start_group`].
    Start(Vec<DeviceKeys>),
    /// Likewise, for [`Thread::commit`].
    Commit(Vec<DeviceKeys>),
    WriteSlot(Box<SlotWrite>),
    /// Send a batch. In a group, first see that this slot is empty: a notice can be lost, and the
    /// slot may hold a removal.
    Send(Option<Slot>),
    /// Submit these, which their own timers repeat, and stop.
    Rest(Vec<Missive>, Option<Delay>),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Told {
    Welcomes,
    Farewells,
    Plea,
    ReadReceipts(usize),
}

impl Thread<'_> {
    pub fn next_step(&mut self, has_looked_up: bool) -> Result<Step, Error> {
        self.tx.wake_outbox(self.chat(), self.now)?;
        let now = self.now;
        self.give_up(Failure::Expired, |row| row.has_expired(now))?;
        if let Some(farewells) = Some(&self.state.agenda.farewells).filter(|all| !all.is_empty()) {
            let missives = farewells.iter().map(|(length, to)| self.farewell(*length, to.clone()));
            return Ok(Step::Tell(missives.collect(), Told::Farewells));
        }
        let (has_mail, sending) = self.mail()?;
        let unpinned = self.audience.readers().iter().filter(|reader| !reader.is_pinned);
        let unpinned: Vec<Address> = unpinned.map(|reader| reader.address.clone()).collect();
        if !has_looked_up && !unpinned.is_empty() {
            return Ok(Step::LookUp(unpinned));
        }
        self.state.lacks_pins = false;
        if let Some(delay) = self.peer_obstacle() {
            return Ok(Step::Rest(Vec::new(), has_mail.then_some(delay)));
        }
        let mut delay = (has_mail && !sending).then_some(Delay::Uploading);
        let is_alone = self.ledger.is_none() && self.audience.devices().next().is_none();
        if self.role().is_err() || (is_alone && !sending) {
            self.state.tending.is_urgent = false;
            return Ok(Step::Rest(Vec::new(), delay));
        } else if is_alone {
            return Ok(Step::Send(None));
        } else if self.state.tending.has_welcomes {
            return Ok(Step::Tell(self.welcomes()?, Told::Welcomes));
        } else if let Some(slot) = self.current_slot().cloned() {
            self.state.keys.rejoining = None;
            if self.state.tending.has_commit {
                return Ok(Step::WriteSlot(Box::new(self.slot_write()?)));
            } else if let Some(devices) = self.plan_commit(sending)? {
                return Ok(Step::Commit(devices));
            } else if self.mail()?.1 {
                return Ok(Step::Send(self.ledger.is_some().then_some(slot)));
            }
        } else if let Some(step) = self.step_while_cut_off(sending, &mut delay)? {
            return Ok(step);
        }
        if self.state.has_read_receipts {
            let (missives, count) = self.read_receipts()?;
            return Ok(Step::Tell(missives, Told::ReadReceipts(count)));
        }
        Ok(Step::Rest(self.requests()?, delay))
    }

    fn step_while_cut_off(
        &mut self,
        sending: bool,
        delay: &mut Option<Delay>,
    ) -> Result<Option<Step>, Error> {
        // An answer from so long ago has expired unread, so the silence means nothing.
        let now = self.now;
        self.state.keys.rejoining.take_if(|(since, _)| now - *since > MESSAGE_LIFETIME);
        let draft = self.draft()?;
        let needs_group = sending
            || draft.is_some()
            || !self.state.agenda.unpublished.is_empty()
            || (self.ledger.is_none() && self.has_ask_due());
        let is_leaving = draft.as_ref().is_some_and(|draft| {
            draft.ledger.roster().role(self.device.account()).is_err()
                && self.pending_changes().any(|change| *change == Change::Leave)
        });
        let starts = needs_group && self.should_start_group();
        if let Some(draft) = draft.filter(|_| is_leaving || starts) {
            self.amend_alone(&draft)?;
            return self.next_step(true).map(Some);
        } else if starts && self.is_unstable() {
            return Ok(Some(Step::Rest(Vec::new(), Some(Delay::Unstable))));
        } else if starts {
            return Ok(Some(Step::Start(self.audience.devices().cloned().collect())));
        }
        if self.ledger.is_none() || (!needs_group && self.ahead().is_none()) {
            self.state.keys.rejoining = None;
        } else if self.state.keys.rejoining.is_none_or(|(_, ask)| ask.is_due(self.now)) {
            return Ok(Some(Step::Tell(vec![self.plea()], Told::Plea)));
        }
        *delay = needs_group.then_some(Delay::Rejoining).or(*delay);
        Ok(None)
    }

    /// Why nothing can go to the other person of a direct conversation.
    fn peer_obstacle(&self) -> Option<Delay> {
        if self.ledger.is_some() || *self.chat() == self.device.own_chat() {
            return None;
        }
        match &self.peer {
            Some(pin) if pin.offered.is_some() => Some(Delay::KeyChanged),
            Some(pin) if pin.pinned.reachable().next().is_some() => None,
            _ => Some(Delay::NotJoined),
        }
    }

    pub fn told(&mut self, told: Told) -> Result<(), Error> {
        match told {
            Told::Welcomes => self.drop_welcomes()?,
            Told::Farewells => self.state.agenda.farewells.clear(),
            Told::Plea => {
                let asking = self.state.keys.rejoining.get_or_insert((self.now, Backoff::AT_ONCE));
                asking.1.tried(self.now);
            }
            Told::ReadReceipts(count) => self.drop_read_receipts(count)?,
        }
        Ok(())
    }

    /// When [`next_step`](Self::next_step) next has something to say.
    pub(super) fn due(&self) -> Result<Option<Timestamp>, Error> {
        let state = &self.state;
        let outbox = self.tx.outbox_due(self.chat())?;
        // A change of the pin brings the rest back.
        if self.peer_obstacle().is_some() || self.role().is_err() {
            return Ok(outbox.or((!state.agenda.farewells.is_empty()).then_some(Timestamp::EPOCH)));
        }
        let is_alone = self.ledger.is_none() && self.audience.devices().next().is_none();
        if is_alone {
            return Ok(outbox);
        }
        let has_work = match self.current_slot() {
            Some(_) => state.tending.has_commit || state.tending.is_urgent || self.refresh_is_due(),
            None => {
                self.ledger.is_some() && self.ahead().is_some() && state.keys.rejoining.is_none()
            }
        };
        let at_once = has_work
            || state.tending.has_welcomes
            || state.has_read_receipts
            || state.lacks_pins
            || self.pending_changes().next().is_some()
            || !state.agenda.unpublished.is_empty()
            || !state.agenda.farewells.is_empty();
        let timers = [
            at_once.then_some(Timestamp::EPOCH),
            outbox,
            self.should_restate().then(|| state.agenda.restating.pause.at()),
            state.keys.rejoining.map(|(_, ask)| ask.at()),
            state.repair.due(),
        ];
        Ok(timers.into_iter().flatten().min())
    }
}
