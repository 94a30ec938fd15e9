//! Keeping the winning group's leaves equal to the audience: making commits, and applying slots.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use chisu_core::codec::Wire;
use chisu_core::environment::Timestamp;
use chisu_core::header::{GroupRank, Kind};
use chisu_core::identity::DeviceKeys;
use chisu_core::ids::{DeviceId, MessageId};
use chisu_core::payload::{Bytes, Commit, Welcome};
use chisu_core::roster::Ledger;
use mls_rs::error::MlsError;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::amendments::{Draft, parse};
use super::groups::Ending;
use super::{Missive, Slot, Thread};
use crate::backoff::is_due;
use crate::mls::{Applied, Package, Prepared};
use crate::vault::record;
use crate::{Chat, Error, Rejection};

/// The work on the winning group.
#[derive(Default, MlsSize, MlsEncode, MlsDecode)]
pub(super) struct Tending {
    /// The leaves have been found to be the audience, and neither has changed since.
    in_step: bool,
    /// Commit now, and not just before the next message. Another's commit never sets it, so two
    /// devices that disagree do not undo each other's for ever.
    pub is_urgent: bool,
    /// Devices that have asked for a new leaf.
    rejoiners: Vec<DeviceId>,
    /// The requests of that kind that were lately taken up.
    readmitted: Vec<(DeviceId, Timestamp)>,
    /// Devices with no valid key package, and when to try them again.
    absent: Vec<DeviceId>,
    absent_until: Timestamp,
    pub has_commit: bool,
    pub has_welcomes: bool,
}

/// This device's commit, from before it is written until its slot has been read.
#[derive(MlsSize, MlsEncode, MlsDecode)]
struct Pending {
    prepared: Prepared,
    amendments: Vec<Bytes>,
}
record!(Pending, PendingCommit, Chat);

/// The Welcomes that the relay does not have yet, each with its id and its joiners.
#[derive(Default, MlsSize, MlsEncode, MlsDecode)]
struct Welcomes(Vec<((MessageId, Vec<DeviceId>), Welcome)>);
record!(Welcomes, Welcomes, Chat);

/// A commit on its way to a slot.
pub(crate) struct SlotWrite {
    pub slot: Slot,
    pub commit: Commit,
    pub notify: Vec<DeviceId>,
}

/// What was found in a slot.
pub(crate) enum SlotContent {
    Commit {
        commit: Commit,
        by_own_account: bool,
    },
    Junk,
    Expired,
    /// Its relay is a partner's that cannot be reached, and is not expected back soon.
    Abandoned,
}

/// How the leaves differ from an audience.
#[derive(Default)]
struct Difference {
    intruders: Vec<u32>,
    /// The devices to add, and the leaves that some of them have now.
    missing: Vec<DeviceKeys>,
    replaced: HashMap<DeviceId, u32>,
}

impl Tending {
    pub fn audience_changed(&mut self, by_pins: bool, gained: &[DeviceId]) {
        self.in_step = false;
        self.is_urgent |= by_pins;
        self.absent.retain(|device| !gained.contains(device));
    }

    /// Counts a request for a new leaf, unless there have been too many: a device that cannot use
    /// its Welcomes must not keep the group committing.
    pub fn may_readmit(&mut self, device: DeviceId, now: Timestamp) -> bool {
        self.readmitted
            .retain(|(_, at)| !is_due(*at + READMISSION_WINDOW, now, READMISSION_WINDOW));
        let may =
            self.readmitted.iter().filter(|(other, _)| *other == device).count() < MAX_READMISSIONS;
        self.readmitted.extend(may.then_some((device, now)));
        may
    }

    /// Takes up a device's request for a leaf, in place of the one that it may have.
    pub fn readmit(&mut self, device: DeviceId, replace: bool) {
        self.audience_changed(true, &[device]);
        self.rejoiners.extend((replace && !self.rejoiners.contains(&device)).then_some(device));
    }
}

impl Thread<'_> {
    /// The devices whose key packages the next commit needs, if there must be one.
    pub(super) fn plan_commit(&mut self, sending: bool) -> Result<Option<Vec<DeviceKeys>>, Error> {
        let tending = &mut self.state.tending;
        if !tending.absent.is_empty() && is_due(tending.absent_until, self.now, ABSENCE) {
            (tending.absent, tending.in_step) = (Vec::new(), false);
        }
        let must_compare = (sending || tending.is_urgent) && !tending.in_step;
        let draft = self.draft()?;
        let is_certain = self.must_commit(draft.as_ref(), sending);
        if !is_certain && !must_compare {
            self.state.tending.is_urgent = false;
            return Ok(None);
        }
        let Difference { intruders, missing, .. } = self.difference(draft.as_ref())?;
        let is_needed = is_certain || !intruders.is_empty() || !missing.is_empty();
        if !is_needed {
            (self.state.tending.in_step, self.state.tending.is_urgent) = (true, false);
        }
        Ok(is_needed.then_some(missing))
    }

    fn must_commit(&self, draft: Option<&Draft>, sending: bool) -> bool {
        draft.is_some()
            || !self.state.agenda.unpublished.is_empty()
            || self.refresh_is_due()
            || (sending && self.state.keys.must_refresh)
    }

    fn difference(&mut self, draft: Option<&Draft>) -> Result<Difference, Error> {
        let (current, drafted);
        let audience = match draft {
            Some(draft) => {
                drafted = self.audience_under(Some(&draft.ledger), |_| false)?.0;
                &drafted
            }
            None => {
                current = self.audience.clone();
                &*current
            }
        };
        let mut difference = Difference::default();
        // A leaver cannot remove its own leaf, and leaves all of that to the next who sends.
        if audience.readers().is_empty() {
            return Ok(difference);
        }
        let mut present: HashSet<DeviceId> = self.state.tending.absent.iter().copied().collect();
        for (index, device, key) in self.winning_group()?.leaves() {
            if audience.device(device).is_none_or(|(_, keys)| keys.sign.to_bytes()[..] != key) {
                difference.intruders.push(index);
            } else if self.state.tending.rejoiners.contains(&device) {
                difference.replaced.insert(device, index);
            } else {
                present.insert(device);
            }
        }
        difference
            .missing
            .extend(audience.devices().filter(|d| !present.contains(&d.device)).cloned());
        Ok(difference)
    }

    /// Makes and stores the commit that was planned, with the packages that could be had.
    pub fn commit(
        &mut self,
        asked: &[DeviceKeys],
        mut packages: Vec<Package>,
    ) -> Result<(), Error> {
        let draft = self.draft()?;
        let Difference { intruders: mut remove, missing, replaced } =
            self.difference(draft.as_ref())?;
        let wanted: HashSet<DeviceId> = missing.iter().map(|keys| keys.device).collect();
        packages.retain(|package| wanted.contains(&package.device));
        remove.extend(packages.iter().filter_map(|package| replaced.get(&package.device)));
        if remove.is_empty() && packages.is_empty() && !self.must_commit(draft.as_ref(), true) {
            self.note_absent(asked, &[]);
            return Ok(());
        }
        let device = self.device;
        let prepared = self.winning_group()?.prepare(device, &remove, packages)?;
        self.note_absent(asked, &prepared.joiners);
        let mut amendments = self.unpublished();
        amendments.extend(draft.iter().flat_map(|d| &d.amendments).map(|new| Bytes(new.to_wire())));
        self.state.tending.has_commit = true;
        self.tx.put(self.chat(), &Pending { prepared, amendments })
    }

    pub(super) fn note_absent(&mut self, asked: &[DeviceKeys], joiners: &[DeviceId]) {
        let (tending, joiners) = (&mut self.state.tending, joiners.iter().collect::<HashSet<_>>());
        for device in asked.iter().map(|keys| keys.device).filter(|id| !joiners.contains(id)) {
            tending.rejoiners.retain(|other| *other != device);
            tending.absent.push(device);
            tending.absent_until = self.now + ABSENCE;
        }
    }

    /// The stored commit. It stays the same until the epoch ends, so writing it twice is harmless.
    pub(super) fn slot_write(&mut self) -> Result<SlotWrite, Error> {
        let found = self.tx.get(self.chat())?.zip(self.current_slot().cloned());
        let (Pending { prepared, amendments }, slot) =
            found.ok_or(MlsError::PendingCommitNotFound)?;
        let notify = self.winning_group()?.leaves().into_iter().map(|leaf| leaf.1).collect();
        Ok(SlotWrite { slot, commit: Commit { commit: prepared.commit, amendments }, notify })
    }

    /// Moves a group to its next epoch, or notes that this device cannot follow it.
    pub fn apply_slot(
        &mut self,
        rank: GroupRank,
        content: SlotContent,
    ) -> Result<Vec<Rejection>, Error> {
        let is_winner = self.standing().is_some_and(|standing| standing.group == rank);
        let mut pending: Option<Pending> = None;
        if is_winner && self.state.tending.has_commit {
            pending = self.tx.get(self.chat())?;
            self.drop_pending_commit()?;
        }
        let SlotContent::Commit { commit, by_own_account } = content else {
            let is_junk = matches!(content, SlotContent::Junk);
            let is_spoilt = is_junk || matches!(content, SlotContent::Abandoned);
            self.end(rank, if is_spoilt { Ending::Spoilt } else { Ending::LeftBehind });
            return Ok(Vec::from_iter(is_junk.then_some(Rejection::BadCommit)));
        };
        let own = pending.map(|pending| pending.prepared).filter(|own| own.commit == commit.commit);
        let group = self.group(rank)?.ok_or(MlsError::GroupNotFound)?;
        let applied = match &own {
            Some(own) => group.apply_own(own)?,
            None => group.apply(&commit.commit.0)?,
        };
        let mut rejected = Vec::new();
        match &applied {
            Applied::NewEpoch { added } => {
                self.step(rank)?;
                self.state.tending.in_step = false;
                self.state.tending.rejoiners.retain(|device| !added.contains(device));
            }
            Applied::Removed => self.end(rank, Ending::LeftBehind),
            // It may be this very device's, from after the copy that its vault was put back from.
            Applied::Invalid if by_own_account => self.end(rank, Ending::LeftBehind),
            Applied::Invalid => {
                self.end(rank, Ending::Spoilt);
                rejected.push(Rejection::BadCommit);
            }
        }
        let published = is_winner && matches!(applied, Applied::NewEpoch { .. });
        rejected.extend(self.take_amendments(&parse(&commit.amendments), published)?);
        if let Some(own) = own.filter(|_| self.standing().is_some()) {
            if own.refreshes {
                self.refreshed();
            }
            if !commit.amendments.is_empty() {
                self.owe_soon(self.audience.ids().collect());
            }
            self.welcome(own)?;
        }
        Ok(rejected)
    }

    /// Releases the Welcome of a commit that has been applied.
    pub(super) fn welcome(&mut self, prepared: Prepared) -> Result<(), Error> {
        let Prepared { welcome, joiners, .. } = prepared;
        if joiners.is_empty() {
            return Ok(());
        }
        // In a direct conversation, the messages that follow are retried, which serves as well.
        if self.ledger.is_some() {
            self.owe_soon(joiners.clone());
        }
        let amendments = self.ledger().map_or(&[][..], Ledger::entries).to_vec();
        let welcome = Welcome { welcome, tree: self.winning_group()?.tree()?, amendments };
        let id = MessageId::random(&mut self.device.random());
        self.state.tending.has_welcomes = true;
        self.tx.update(self.chat(), |Welcomes(all)| all.push(((id, joiners), welcome)))
    }

    pub(super) fn welcomes(&self) -> Result<Vec<Missive>, Error> {
        let Welcomes(all) = self.tx.get(self.chat())?.unwrap_or_default();
        let missive = |((id, joiners), welcome): ((_, Vec<_>), Welcome)| Missive {
            header: self.header(id, Kind::Welcome),
            to: self.audience.keys_of(joiners),
            body: welcome.to_wire(),
        };
        Ok(all.into_iter().map(missive).collect())
    }

    pub(super) fn drop_welcomes(&mut self) -> Result<(), Error> {
        self.state.tending.has_welcomes = false;
        self.tx.remove::<Welcomes>(self.chat())
    }

    pub(super) fn drop_pending_commit(&mut self) -> Result<(), Error> {
        self.state.tending.has_commit = false;
        self.tx.remove::<Pending>(self.chat())
    }

    /// Drops the work on a group that no longer wins.
    pub(super) fn leave_group_behind(&mut self) -> Result<(), Error> {
        self.state.tending = Tending::default();
        self.drop_pending_commit().and_then(|()| self.drop_welcomes())
    }
}

const MAX_READMISSIONS: usize = 6;
const READMISSION_WINDOW: Duration = Duration::from_mins(1);

/// How long a device with no valid key package is left out, unless it is heard from.
const ABSENCE: Duration = Duration::from_hours(1);
