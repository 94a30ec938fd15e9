//! A conversation's MLS groups: starting and joining them, knowing where others stand, and retiring them.

use std::collections::HashSet;
use std::time::Duration;

use chisu_core::address::Address;
use chisu_core::environment::Timestamp;
use chisu_core::header::{GroupRank, Standing};
use chisu_core::identity::DeviceKeys;
use chisu_core::ids::SlotName;
use chisu_core::payload::Welcome;
use chisu_core::roster::{Amendment, Change, Ledger};
use chisu_core::secret::Secret;
use mls_rs::error::MlsError;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::Thread;
use crate::backoff::{Backoff, is_due};
use crate::mls::{Group, Package};
use crate::sync::is_past_grace;
use crate::vault::record;
use crate::{Chat, Error, Event};

#[derive(Default, MlsSize, MlsEncode, MlsDecode)]
pub(super) struct Keys {
    /// In order of rank. Messages go out in the last; the others are kept a while for reading.
    groups: Vec<Membership>,
    /// The best standing that this device has been unable to reach, and who showed it.
    ahead: Option<(Standing, Address)>,
    /// Since when this device has been asking to be added again.
    pub rejoining: Option<(Timestamp, Backoff)>,
    /// This device has founded the conversation, and there is no group yet.
    pub is_founder: bool,
    /// When this device started its last few groups.
    starts: Vec<Timestamp>,
    /// The leaf's keys have lain on the relay, or in a copy of the vault: nothing is sent under them.
    pub must_refresh: bool,
    pub refresh_at: Timestamp,
}

/// Where this device stands in one group.
#[derive(Clone, MlsSize, MlsEncode, MlsDecode)]
struct Membership {
    slot: Slot,
    ending: Option<Ending>,
    /// When a better group took its place.
    superseded_at: Option<Timestamp>,
}

/// The slot that ends an epoch.
#[derive(Clone, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Slot {
    pub standing: Standing,
    pub name: SlotName,
    pub key: Secret<32>,
}

/// Why this device can go no further in a group.
#[derive(Clone, Copy, PartialEq, MlsSize, MlsEncode, MlsDecode)]
#[repr(u8)]
pub(super) enum Ending {
    /// The slot holds no valid commit, so as far as is known nobody can.
    Spoilt = 1u8,
    /// Others have gone on.
    LeftBehind = 2u8,
}

/// Whose slot a notice from the relay is about.
#[derive(Clone, PartialEq, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct SlotOwner {
    pub chat: Chat,
    pub group: GroupRank,
}
record!(SlotOwner, SlotOwner, SlotName);

impl Thread<'_> {
    /// This device's place in the winning group.
    pub fn standing(&self) -> Option<Standing> {
        self.state.keys.groups.last().map(|membership| membership.slot.standing)
    }

    /// The next slot of `group`, if this device can follow it.
    pub fn slot(&self, group: GroupRank) -> Option<&Slot> {
        self.membership(group).filter(|m| m.ending.is_none()).map(|membership| &membership.slot)
    }

    /// The slot that ends the epoch in which this device sends. `None` means that it is cut off.
    pub(super) fn current_slot(&self) -> Option<&Slot> {
        self.slot(self.standing()?.group).filter(|_| self.ahead().is_none())
    }

    /// A claim counts while its maker is a member whom this device is not about to remove, so that
    /// a false one holds nothing up for long.
    pub(super) fn ahead(&self) -> Option<&(Standing, Address)> {
        self.state.keys.ahead.as_ref().filter(|(standing, who)| {
            let removes =
                |change: &Change| matches!(change, Change::Remove(all) if all.contains(who));
            Some(*standing) > self.standing()
                && self.audience.reader(who).is_some()
                && !self.pending_changes().any(removes)
        })
    }

    /// Notes a member's standing, after the slots have been read as far as they go.
    pub(super) fn observe(&mut self, theirs: Standing, who: &Address) {
        let known = self.ahead().map(|(standing, _)| *standing).or(self.standing());
        if Some(theirs) > known && self.is_plausible(theirs.group) {
            self.state.keys.ahead = Some((theirs, who.clone()));
            self.state.keys.rejoining.iter_mut().for_each(|(_, ask)| *ask = Backoff::AT_ONCE);
        }
    }

    /// Leaves room above any generation that a member may claim.
    fn is_plausible(&self, group: GroupRank) -> bool {
        u64::from(group.generation) <= (self.now - Timestamp::EPOCH).as_secs()
    }

    /// Whether to start a successor, and not wait to be added again. Where others may have gone on,
    /// they may have removed somebody, whom a successor of this device's would let back in.
    pub(super) fn should_start_group(&self) -> bool {
        let keys = &self.state.keys;
        let is_spoilt = keys.groups.last().is_some_and(|m| m.ending == Some(Ending::Spoilt));
        self.ledger.is_none()
            || (keys.is_founder && self.ahead().is_none())
            || self.audience.devices().next().is_none()
            || (is_spoilt && self.ahead().is_none())
            || keys.rejoining.is_some_and(|(since, _)| is_due(since + PATIENCE, self.now, PATIENCE))
    }

    /// Two devices that cannot read each other's Welcomes must not restart without end.
    pub(super) fn is_unstable(&self) -> bool {
        let is_recent =
            |start: &&Timestamp| !is_due(**start + RESTART_WINDOW, self.now, RESTART_WINDOW);
        self.state.keys.starts.iter().filter(is_recent).count() >= MAX_RESTARTS
    }

    /// Starts a group above every one that this device knows of. Returns `false` if it is for a
    /// direct conversation, and the other person has no valid package.
    pub fn start_group(
        &mut self,
        asked: &[DeviceKeys],
        packages: Vec<Package>,
    ) -> Result<bool, Error> {
        let best =
            self.standing().max(self.state.keys.ahead.as_ref().map(|(standing, _)| *standing));
        let generation = best.map_or(0, |best| best.group.generation.saturating_add(1));
        let mut group = Group::create(self.device, self.id, generation)?;
        let prepared = group.prepare(self.device, &[], packages)?;
        if self
            .peer
            .as_ref()
            .is_some_and(|peer| prepared.joiners.iter().all(|&d| peer.device(d).is_none()))
        {
            return Ok(false);
        }
        group.apply_first(&prepared)?;
        if generation > 0 {
            self.add_event(self.device.address(), Event::Restarted)?;
        }
        self.adopt(group)?;
        self.note_absent(asked, &prepared.joiners);
        self.state.agenda.unpublished.clear();
        self.refreshed();
        let keys = &mut self.state.keys;
        keys.starts.insert(0, self.now);
        keys.starts.truncate(MAX_RESTARTS);
        self.welcome(prepared).map(|()| true)
    }

    /// Joins the group of a Welcome, whose amendments have been taken in. Returns whether it opened.
    pub(super) fn join_group(
        &mut self,
        welcome: &Welcome,
        amendments: &[Amendment],
        sender: &Address,
    ) -> Result<bool, Error> {
        let joined = Group::join(self.tx, self.device, welcome, self.id)?;
        let Some(group) = joined.filter(|group| self.is_plausible(group.rank)) else {
            return Ok(false);
        };
        let (standing, leaves) = (group.standing()?, group.leaves().len());
        // The id is its starter's choice, and must not displace a better group that is here already.
        let same_id = |m: &Membership| m.slot.standing.group.id == standing.group.id;
        let old = self.state.keys.groups.iter().find(|m| same_id(m)).map(|m| m.slot.standing);
        match old {
            Some(old) if old >= standing => return Ok(true),
            Some(_) => self.add_event(sender, Event::Rejoined)?,
            None if standing.group.generation > 0 && self.standing().is_some() => {
                self.add_event(sender, Event::Restarted)?;
            }
            None => {}
        }
        self.drop_groups(|slot| slot.standing.group.id == standing.group.id)?;
        self.adopt(group)?;
        if self.standing() == Some(standing) {
            let carried: HashSet<_> = amendments.iter().map(Amendment::id).collect();
            let ids = self.ledger().map_or(&[][..], Ledger::ids).iter().copied();
            self.state.agenda.unpublished = ids.filter(|id| !carried.contains(id)).collect();
            // In a large group the joiners take turns, unless they have something to send.
            let spread = REFRESH_SPACING * leaves.saturating_sub(SMALL_GROUP) as u32;
            let share = f64::from(u16::from_be_bytes(self.device.random().bytes())) / 65536.0;
            let keys = &mut self.state.keys;
            (keys.must_refresh, keys.refresh_at) = (true, self.now + spread.mul_f64(share));
        }
        Ok(true)
    }

    /// Notes that this device's leaf has new keys.
    pub(super) fn refreshed(&mut self) {
        let keys = &mut self.state.keys;
        (keys.must_refresh, keys.refresh_at) = (false, self.now + REFRESH_INTERVAL);
    }

    pub(super) fn refresh_is_due(&self) -> bool {
        is_due(self.state.keys.refresh_at, self.now, LONGEST_REFRESH)
    }

    fn adopt(&mut self, group: Group) -> Result<(), Error> {
        let (slot, rank) = (self.register(&group)?, group.rank);
        self.open.push(group);
        let groups = &mut self.state.keys.groups;
        let place = groups.partition_point(|m| m.slot.standing.group < rank);
        groups.insert(place, Membership { slot, ending: None, superseded_at: None });
        for loser in groups.iter_mut().rev().skip(1) {
            loser.superseded_at.get_or_insert(self.now);
        }
        let is_winner = place + 1 == groups.len();
        if let Some(cut) = groups.iter().rev().nth(MAX_GROUPS).map(|m| m.slot.standing.group) {
            self.drop_groups(|slot| slot.standing.group <= cut)?;
        }
        if is_winner {
            (self.state.keys.rejoining, self.state.keys.is_founder) = (None, false);
            self.leave_group_behind()?;
        }
        self.ask_again();
        Ok(())
    }

    /// Notes that a group has moved to its next epoch.
    pub(super) fn step(&mut self, rank: GroupRank) -> Result<(), Error> {
        let group =
            self.open.iter().find(|group| group.rank == rank).ok_or(MlsError::GroupNotFound)?;
        let slot = self.register(group)?;
        if let Some(membership) = self.membership_mut(rank) {
            let old = std::mem::replace(&mut membership.slot, slot);
            self.tx.remove::<SlotOwner>(&old.name)?;
        }
        Ok(())
    }

    pub(super) fn end(&mut self, rank: GroupRank, ending: Ending) {
        self.membership_mut(rank)
            .into_iter()
            .for_each(|membership| membership.ending = Some(ending));
    }

    fn register(&self, group: &Group) -> Result<Slot, Error> {
        let (name, key) = group.slot()?;
        self.tx.put(&name, &SlotOwner { chat: self.chat().clone(), group: group.rank })?;
        Ok(Slot { standing: group.standing()?, name, key })
    }

    /// Deletes the keys of groups and epochs that no mail can need. The mailbox must be drained.
    pub fn forget_old_keys(&mut self) -> Result<(), Error> {
        let now = self.now;
        let is_old = |m: &&Membership| m.superseded_at.is_some_and(|at| is_past_grace(at, now));
        let old: Vec<_> =
            self.state.keys.groups.iter().filter(is_old).map(|m| m.slot.name).collect();
        self.drop_groups(|slot| old.contains(&slot.name))?;
        if self.standing().is_some() {
            self.winning_group()?.forget_epochs(|ended| is_past_grace(ended, now));
        }
        if !self.should_restate() {
            self.state.agenda.restating.pause = Backoff::AT_ONCE;
        }
        Ok(())
    }

    pub(super) fn drop_groups(&mut self, chosen: impl Fn(&Slot) -> bool) -> Result<(), Error> {
        for Membership { slot, .. } in self.state.keys.groups.extract_if(.., |m| chosen(&m.slot)) {
            self.open.retain(|group| group.rank != slot.standing.group);
            self.tx.remove::<SlotOwner>(&slot.name)?;
            Group::delete(self.tx, &self.state.chat, slot.standing.group.id)?;
        }
        Ok(())
    }

    pub(super) fn winning_group(&mut self) -> Result<&mut Group, Error> {
        let rank = self.standing().ok_or(MlsError::GroupNotFound)?.group;
        Ok(self.group(rank)?.ok_or(MlsError::GroupNotFound)?)
    }

    pub(super) fn group(&mut self, rank: GroupRank) -> Result<Option<&mut Group>, Error> {
        if self.membership(rank).is_some() && !self.open.iter().any(|group| group.rank == rank) {
            self.open.push(Group::load(self.tx, self.device, self.chat(), rank)?);
        }
        Ok(self.open.iter_mut().find(|group| group.rank == rank))
    }

    fn membership(&self, rank: GroupRank) -> Option<&Membership> {
        self.state.keys.groups.iter().find(|membership| membership.slot.standing.group == rank)
    }

    fn membership_mut(&mut self, rank: GroupRank) -> Option<&mut Membership> {
        self.state.keys.groups.iter_mut().find(|membership| membership.slot.standing.group == rank)
    }
}

/// How often a device replaces its leaf's keys, which shuts out whoever stole the old ones.
const REFRESH_INTERVAL: Duration = Duration::from_hours(7 * 24);

/// Up to this many joiners refresh at once. Each further one spreads their first refreshes by this.
const SMALL_GROUP: usize = 16;
const REFRESH_SPACING: Duration = Duration::from_mins(2);
const LONGEST_REFRESH: Duration = Duration::from_hours(30 * 24);

/// How long a device with something to send waits to be added again.
const PATIENCE: Duration = Duration::from_hours(24);

const MAX_GROUPS: usize = 8;
const MAX_RESTARTS: usize = 4;
const RESTART_WINDOW: Duration = Duration::from_mins(1);
