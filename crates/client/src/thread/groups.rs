//! A conversation's groups: starting and joining them, following their slots, and retiring them.

use std::time::Duration;

use chisu_core::address::Address;
use chisu_core::codec::{V1, Wire};
use chisu_core::envelope::Envelope;
use chisu_core::environment::Timestamp;
use chisu_core::header::{self, GroupRank, Standing};
use chisu_core::ids::{DeviceId, SlotName};
use chisu_core::payload::Welcome;
use chisu_core::roster::Charter;
use mls_rs::error::MlsError;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::{Backoff, Thread};
use crate::mls::Group;
use crate::sync::is_past_grace;
use crate::vault::{Kind, Record};
use crate::{Error, Event};

/// Where this device stands in one group.
#[derive(Clone, Copy, MlsSize, MlsEncode, MlsDecode)]
pub(super) struct Membership {
    standing: Standing,
    slot: SlotName,
    /// When a better group took its place.
    superseded_at: Option<Timestamp>,
}

/// Whose slot a notice from the relay is about.
#[derive(Clone, PartialEq, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct SlotOwner {
    pub peer: Address,
    pub group: GroupRank,
}

impl Record for SlotOwner {
    const KIND: Kind = Kind::SlotOwner;
    type Key = SlotName;
}

impl Thread<'_> {
    /// This device's place in the winning group.
    pub fn standing(&self) -> Option<Standing> {
        self.state.groups.last().map(|membership| membership.standing)
    }

    /// The slot that ends the epoch which this device is at in `group`.
    pub fn slot(&self, group: GroupRank) -> Option<SlotName> {
        self.membership(group).map(|membership| membership.slot)
    }

    /// Whether a group must be started before anything is sent.
    pub fn needs_group(&self) -> bool {
        self.standing().is_none_or(|standing| Some(standing.group) <= self.state.unusable)
    }

    /// Two devices that cannot read each other's Welcomes must not restart without end.
    pub fn may_start_group(&self) -> bool {
        let recent = self.state.starts.iter().filter(|&&start| self.now - start < RESTART_WINDOW);
        recent.count() < MAX_RESTARTS
    }

    pub fn refresh_is_due(&self) -> bool {
        !self.needs_group() && self.state.refresh_at <= self.now
    }

    pub fn welcome(&self) -> Option<&Envelope> {
        self.state.welcome.as_ref()
    }

    pub fn welcome_was_submitted(&mut self) {
        self.state.welcome = None;
    }

    pub fn mark_unusable(&mut self, group: GroupRank) {
        self.state.unusable = self.state.unusable.max(Some(group));
    }

    /// Whether a header shows its sender in an epoch that this device has not reached.
    pub fn is_behind(&self, theirs: Standing) -> bool {
        self.membership(theirs.group).is_some_and(|ours| ours.standing.epoch < theirs.epoch)
    }

    /// Notes a sender's standing, after the slots have been read: a group that this device lacks,
    /// cannot follow or has forked from is one that it cannot send in.
    pub(super) fn observe(&mut self, theirs: Standing) {
        let ours = self.membership(theirs.group).map(|membership| membership.standing);
        if !ours.is_some_and(|ours| ours == theirs || ours.epoch > theirs.epoch) {
            self.mark_unusable(theirs.group);
        }
    }

    /// Starts a group above every one that this device knows of. Returns whether the key packages
    /// were good.
    pub fn start_group(&mut self, packages: &[(DeviceId, Vec<u8>)]) -> Result<bool, Error> {
        let parent = self.standing();
        let best = parent.map(|standing| standing.group).max(self.state.unusable);
        let generation = best.map_or(0, |best| best.generation.saturating_add(1));
        let roster = self.roster.hash();
        let charter = Charter { rules: V1, conversation: self.id, generation, parent, roster };
        let created = Group::create(self.device, self.roster.clone(), &charter, packages)?;
        let Some((group, welcome)) = created else { return Ok(false) };

        self.adopt(group, self.device.address())?;
        self.state.starts.insert(0, self.now);
        self.state.starts.truncate(MAX_RESTARTS);
        self.state.refresh_at = self.now + REFRESH_INTERVAL;
        self.state.welcome = Some(self.seal_request(header::Kind::Welcome, &welcome)?);
        Ok(true)
    }

    /// Joins a group that the other person started. Returns whether the Welcome was good.
    pub(super) fn join_group(&mut self, welcome: &[u8]) -> Result<bool, Error> {
        let welcome =
            Welcome::from_wire(welcome).ok().filter(|welcome| welcome.roster == self.roster);
        let Some(welcome) = welcome else { return Ok(false) };
        let joined =
            Group::join(self.tx, self.device, welcome, |charter| charter.conversation == self.id)?;
        // The id is its starter's choice, and must not displace a group that is here already.
        let taken =
            |group: &Group| self.state.groups.iter().any(|m| m.standing.group.id == group.rank.id);
        let Some(group) = joined.filter(|group| !taken(group)) else { return Ok(false) };

        let rank = group.rank;
        self.adopt(group, &self.peer().clone())?;
        self.state.unusable.take_if(|unusable| *unusable == rank);
        if self.standing().is_some_and(|standing| standing.group == rank) {
            // The leaf still has the key package's key, which has lain on the relay.
            self.state.refresh_at = Timestamp::EPOCH;
        }
        Ok(true)
    }

    fn adopt(&mut self, group: Group, starter: &Address) -> Result<(), Error> {
        if group.rank.generation > 0 {
            self.add_event(starter, Event::Restarted)?;
        }
        let membership = Membership::of(&group)?;
        self.tx
            .put(&membership.slot, &SlotOwner { peer: self.peer().clone(), group: group.rank })?;
        self.open.push(group);
        let groups = &mut self.state.groups;
        groups.insert(
            groups.partition_point(|m| m.standing.group < membership.standing.group),
            membership,
        );
        for loser in groups.iter_mut().rev().skip(1) {
            loser.superseded_at.get_or_insert(self.now);
        }
        if let Some(cut) = groups.iter().rev().nth(MAX_GROUPS).map(|m| m.standing.group) {
            self.drop_groups(|membership| membership.standing.group <= cut)?;
        }
        self.ask_at_once();
        Ok(())
    }

    /// The slot to write and its content, to refresh this device's leaf in the winning group.
    pub fn refresh(&mut self) -> Result<(GroupRank, SlotName, Vec<u8>), Error> {
        let device = self.device;
        let group = self.winning_group()?;
        Ok((group.rank, group.slot_name()?, group.refresh(device)?))
    }

    /// Moves `rank` to its next epoch. Returns whether the slot held a valid commit; if not, the
    /// conversation must move to a successor.
    pub fn apply_slot(&mut self, rank: GroupRank, content: &[u8]) -> Result<bool, Error> {
        let Some(group) = self.group(rank)? else { return Ok(false) };
        let Some(was_ours) = group.apply_slot(content)? else {
            self.mark_unusable(rank);
            return Ok(false);
        };
        let Membership { standing, slot, .. } = Membership::of(group)?;
        self.tx.put(&slot, &SlotOwner { peer: self.peer().clone(), group: rank })?;
        for membership in self.state.groups.iter_mut().filter(|m| m.standing.group == rank) {
            self.tx.remove::<SlotOwner>(&membership.slot)?;
            (membership.standing, membership.slot) = (standing, slot);
            if was_ours && membership.superseded_at.is_none() {
                self.state.refresh_at = self.now + REFRESH_INTERVAL;
            }
        }
        Ok(true)
    }

    /// Deletes the keys of groups and epochs that no mail can need. The mailbox must be drained.
    pub fn forget_old_keys(&mut self) -> Result<(), Error> {
        let now = self.now;
        self.drop_groups(|membership| {
            membership.superseded_at.is_some_and(|at| is_past_grace(at, now))
        })?;
        if self.standing().is_some() {
            self.winning_group()?.forget_epochs(|ended| is_past_grace(ended, now));
        }
        self.state.streams.forget_expired_holes(now);
        Ok(())
    }

    pub(super) fn drop_groups(
        &mut self,
        chosen: impl Fn(&Membership) -> bool,
    ) -> Result<(), Error> {
        for Membership { standing, slot, .. } in self.state.groups.extract_if(.., |m| chosen(m)) {
            self.open.retain(|group| group.rank != standing.group);
            self.tx.remove::<SlotOwner>(&slot)?;
            Group::delete(self.tx, &self.pin.address, standing.group.id)?;
        }
        Ok(())
    }

    /// What could not be read before may be readable in a new group or epoch.
    pub(super) fn ask_at_once(&mut self) {
        self.state.ask = Some(Backoff::AT_ONCE);
    }

    pub(super) fn winning_group(&mut self) -> Result<&mut Group, Error> {
        let rank = self.standing().ok_or(MlsError::GroupNotFound)?.group;
        Ok(self.group(rank)?.ok_or(MlsError::GroupNotFound)?)
    }

    pub(super) fn group(&mut self, rank: GroupRank) -> Result<Option<&mut Group>, Error> {
        if self.membership(rank).is_some() && !self.open.iter().any(|group| group.rank == rank) {
            self.open.push(Group::load(self.tx, self.device, &self.pin.address, rank)?);
        }
        Ok(self.open.iter_mut().find(|group| group.rank == rank))
    }

    fn membership(&self, rank: GroupRank) -> Option<&Membership> {
        self.state.groups.iter().find(|membership| membership.standing.group == rank)
    }
}

impl Membership {
    fn of(group: &Group) -> Result<Self, Error> {
        Ok(Self { standing: group.standing()?, slot: group.slot_name()?, superseded_at: None })
    }
}

/// How often a device replaces its leaf's keys, which shuts out whoever stole the old ones.
const REFRESH_INTERVAL: Duration = Duration::from_hours(7 * 24);

const MAX_GROUPS: usize = 8;
const MAX_RESTARTS: usize = 4;
const RESTART_WINDOW: Duration = Duration::from_mins(1);
