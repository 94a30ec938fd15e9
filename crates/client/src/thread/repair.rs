//! Finding out what is missing, asking for it, and answering those who ask.

use std::collections::BTreeMap;
use std::time::Duration;

use chisu_core::address::Address;
use chisu_core::environment::Timestamp;
use chisu_core::header::{Header, Kind, Sequence};
use chisu_core::ids::{DeviceId, StreamId};
use chisu_core::payload::{Ask, Latest, Rejoin, Stretch};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::streams::{MAX_HOLES, MAX_NUMBER, MAX_STREAMS};
use super::{Missive, Thread};
use crate::backoff::{Backoff, is_due};
use crate::vault::Place;
use crate::{Error, Event, Item};

#[derive(Default, MlsSize, MlsEncode, MlsDecode)]
pub(super) struct Repair {
    /// The devices to ask, each with the round of its that is to be answered.
    asks: BTreeMap<DeviceId, (Backoff, Option<u64>)>,
    /// The devices that are sent the latest numbers until they answer this round.
    owed: Vec<DeviceId>,
    round: u64,
    owed_at: Timestamp,
    owed_tries: u32,
}

impl Repair {
    pub fn due(&self) -> Option<Timestamp> {
        let asks = self.asks.values().map(|(backoff, _)| backoff.at());
        asks.chain((!self.owed.is_empty()).then_some(self.owed_at)).min()
    }
}

impl Thread<'_> {
    /// Counts a message in, and returns its place in history.
    pub(super) fn arrive(&mut self, header: &Header, sequence: Sequence) -> Result<Place, Error> {
        self.note_missing(header, sequence.stream, sequence.number)?;
        let place = self.streams(header.device)?.stream(sequence.stream).arrive(sequence.number);
        if let Place::InGap { gap, .. } = place {
            self.resize_gap(gap, |missing| missing.saturating_sub(1))?;
        }
        Ok(place)
    }

    /// Notes that a stream's numbers below `first` were not for this account.
    pub(super) fn start_at(
        &mut self,
        device: DeviceId,
        stream: StreamId,
        first: u64,
    ) -> Result<(), Error> {
        let Some((gap, surplus)) = self.streams(device)?.stream(stream).start_at(first) else {
            return Ok(());
        };
        self.resize_gap(gap, |missing| missing.saturating_sub(surplus))
    }

    /// Shows a gap for the numbers below `end` that have not come, and asks for them.
    pub(super) fn note_missing(
        &mut self,
        header: &Header,
        id: StreamId,
        end: u64,
    ) -> Result<(), Error> {
        let (tx, now, chat) = (self.tx, self.now, self.chat().clone());
        let stream = self.streams(header.device)?.stream(id);
        let missing = stream.unseen_below(end);
        if missing == 0 {
            return Ok(());
        }
        match stream.extend_last_hole(end, now) {
            Some(gap) => self.resize_gap(gap, |before| before.saturating_add(missing))?,
            None => {
                let gap = tx.add_event(&chat, &header.sender, Event::Gap(missing), now)?;
                stream.open_hole(end, gap.arrival, now);
            }
        }
        self.state.repair.asks.entry(header.device).or_default().0 = Backoff::AT_ONCE;
        Ok(())
    }

    /// Keeps the place of a new message that cannot be shown yet. Its number may have been counted:
    /// a vault that is put back together with its relay cannot tell, and uses numbers again.
    pub(super) fn keep_place(&mut self, header: &Header, sequence: Sequence) -> Result<(), Error> {
        let (Sequence { stream, number }, now) = (sequence, self.now);
        if !self.streams(header.device)?.stream(stream).has_counted(number) {
            return self.note_missing(header, stream, number + 1);
        }
        let gap = self.tx.add_event(self.chat(), &header.sender, Event::Gap(1), now)?;
        self.streams(header.device)?.stream(stream).reopen(number, gap.arrival, now);
        self.state.repair.asks.entry(header.device).or_default().0 = Backoff::AT_ONCE;
        Ok(())
    }

    fn resize_gap(&self, gap: u64, resize: impl FnOnce(u64) -> u64) -> Result<(), Error> {
        if let Some(mut row) = self.tx.entry_at(gap)?
            && let Item::Event(Event::Gap(missing)) = &mut row.stored.entry.item
        {
            *missing = resize(*missing);
            self.tx.put_entry(&row)?;
        }
        Ok(())
    }

    /// What could not be read before may be readable in a new group or epoch.
    pub(super) fn ask_again(&mut self) {
        self.state.repair.asks.values_mut().for_each(|(backoff, _)| *backoff = Backoff::AT_ONCE);
    }

    pub(super) fn has_ask_due(&self) -> bool {
        self.state.repair.asks.values().any(|(backoff, _)| backoff.is_due(self.now))
    }

    /// Makes sure that these devices learn where the conversation and this device's numbers stand.
    pub(super) fn owe(&mut self, devices: Vec<DeviceId>) {
        self.owe_from(Timestamp::EPOCH, devices);
    }

    /// Sends again what is unacknowledged, and the latest numbers to those who have acknowledged.
    pub fn check_on_everybody(&mut self) -> Result<(), Error> {
        if !self.state.runs.is_empty() {
            self.owe(self.audience.ids().collect());
        }
        self.tx.wake_whole_outbox(self.chat())
    }

    /// As [`owe`](Self::owe), after a commit. Its notice or Welcome has only just gone.
    pub(super) fn owe_soon(&mut self, devices: Vec<DeviceId>) {
        self.owe_from(self.now + Backoff::pause(0), devices);
    }

    fn owe_from(&mut self, at: Timestamp, devices: Vec<DeviceId>) {
        let repair = &mut self.state.repair;
        if devices.is_empty() {
            return;
        }
        let before = repair.owed.len();
        repair.owed.extend(devices);
        repair.owed.sort_unstable();
        repair.owed.dedup();
        // It is random, so that an old copy of the vault cannot use one twice.
        repair.round = u64::from_be_bytes(self.device.random().bytes());
        if repair.owed.len() > before {
            (repair.owed_at, repair.owed_tries) =
                (if before == 0 { at } else { at.min(repair.owed_at) }, 0);
        }
    }

    /// The requests and reminders whose time has come.
    pub(super) fn requests(&mut self) -> Result<Vec<Missive>, Error> {
        let (now, mut missives) = (self.now, Vec::new());
        let rejoin = self.state.keys.rejoining.map(|_| self.rejoin());
        for (device, (mut backoff, mut answers)) in std::mem::take(&mut self.state.repair.asks) {
            let to = self.audience.keys_of([device]);
            let mut is_open = !to.is_empty();
            if is_open && backoff.is_due(now) {
                let missing = self.streams(device)?.missing(now);
                let ask = Ask { missing, rejoin, answers: answers.take() };
                is_open = !ask.missing.is_empty();
                if is_open || ask.answers.is_some() {
                    missives.push(self.missive(Kind::Ask, to, &ask));
                }
                backoff.tried(now);
            }
            self.state.repair.asks.extend(is_open.then_some((device, (backoff, answers))));
        }
        missives.extend(self.reminders());
        Ok(missives)
    }

    /// The request to be added again. At first it goes to whoever showed that they are ahead, and
    /// then to everybody.
    pub(super) fn plea(&self) -> Missive {
        let is_first =
            self.state.keys.rejoining.is_none_or(|(_, ask)| ask.at() == Timestamp::EPOCH);
        let informant = self.ahead().filter(|_| is_first);
        let is_chosen = |who: &Address| informant.is_none_or(|(_, informant)| informant == who);
        let readers = self.audience.readers().iter().filter(|reader| is_chosen(&reader.address));
        let to = self.audience.keys_of(readers.flat_map(|it| it.keys()).map(|keys| keys.device));
        self.missive(Kind::Ask, to, &Ask { rejoin: Some(self.rejoin()), ..Ask::default() })
    }

    fn rejoin(&self) -> Rejoin {
        Rejoin { heard_of: self.ahead().map(|(standing, _)| *standing).or(self.standing()) }
    }

    fn reminders(&mut self) -> Vec<Missive> {
        let (audience, repair) = (&self.audience, &mut self.state.repair);
        if repair.owed.is_empty() || !is_due(repair.owed_at, self.now, SLOW_REMINDER) {
            return Vec::new();
        }
        let tries = repair.owed_tries;
        let pause = if tries < QUICK_REMINDERS { Backoff::pause(tries) } else { SLOW_REMINDER };
        (repair.owed_at, repair.owed_tries) = (self.now + pause, tries.saturating_add(1));
        repair.owed.retain(|&device| audience.entitled(device, u32::MAX).is_some());

        let (round, mut classes) = (repair.round, Vec::<(Vec<Stretch>, Vec<_>)>::new());
        for (reader, keys) in repair.owed.iter().filter_map(|&device| audience.device(device)) {
            let sent = self.state.runs.sent_since(reader.since);
            match classes.iter_mut().find(|(other, _)| *other == sent) {
                Some((_, to)) => to.push(keys.clone()),
                None => classes.push((sent, vec![keys.clone()])),
            }
        }
        let missive = |(sent, to)| self.missive(Kind::Latest, to, &Latest { round, sent });
        classes.into_iter().map(missive).collect()
    }

    /// Returns whether it is within its limits.
    pub(super) fn heed_latest(&mut self, header: &Header, latest: &Latest) -> Result<bool, Error> {
        let is_sound =
            |sent: &Stretch| sent.span.start <= sent.span.end && sent.span.end <= MAX_NUMBER;
        if !latest.sent.iter().all(is_sound) {
            return Ok(false);
        }
        for Stretch { stream, span } in latest.sent.iter().rev().take(MAX_STREAMS).rev().copied() {
            self.start_at(header.device, stream, span.start)?;
            self.note_missing(header, stream, span.end)?;
        }
        self.state.repair.asks.insert(header.device, (Backoff::AT_ONCE, Some(latest.round)));
        Ok(true)
    }

    /// Returns whether it is within its limits.
    pub(super) fn heed_ask(&mut self, header: &Header, ask: &Ask) -> Result<bool, Error> {
        let (device, repair) = (header.device, &mut self.state.repair);
        if ask.missing.len() > MAX_STREAMS * MAX_HOLES {
            return Ok(false);
        }
        if let (Some(round), Ok(place)) = (ask.answers, repair.owed.binary_search(&device)) {
            if round != repair.round {
                repair.owed_at = Timestamp::EPOCH;
            } else if ask.rejoin.is_none() {
                repair.owed.remove(place);
            }
        }
        let Some((reader, _)) = self.audience.device(device) else { return Ok(true) };
        let sent = self.state.runs.sent_since(reader.since);
        if let Some(rejoin) = ask.rejoin
            && !self.readmit(device, rejoin)?
        {
            return Ok(true);
        }
        let is_too_early = |missing: &Stretch| {
            sent.iter()
                .any(|sent| sent.stream == missing.stream && missing.span.start < sent.span.start)
        };
        if ask.answers.is_none() && ask.missing.iter().any(is_too_early) {
            self.owe(vec![device]);
        }
        // A stream from an earlier stay has eras that no longer compare.
        let is_current = |missing: &&Stretch| sent.iter().any(|sent| sent.stream == missing.stream);
        ask.missing
            .iter()
            .filter(is_current)
            .try_for_each(|missing| self.resend(device, *missing))
            .map(|()| true)
    }

    /// Returns whether the device will have a new leaf before this one next sends.
    fn readmit(&mut self, device: DeviceId, Rejoin { heard_of }: Rejoin) -> Result<bool, Error> {
        let Some(ours) = self.current_slot().map(|slot| slot.standing) else { return Ok(false) };
        if heard_of > Some(ours) || !self.state.tending.may_readmit(device, self.now) {
            return Ok(false);
        }
        let added_in = self.winning_group()?.added_in(device);
        let is_current = heard_of.is_some_and(|it| it.group == ours.group && it.epoch >= added_in);
        self.state.tending.readmit(device, is_current);
        if !is_current {
            // Its Welcome may be on the way. If not, it learns of this epoch and asks again.
            self.owe(vec![device]);
        }
        Ok(is_current)
    }

    /// Puts back in the outbox what the device was entitled to and still is, unless it has expired.
    fn resend(&mut self, device: DeviceId, mut wanted: Stretch) -> Result<(), Error> {
        while let rows @ [_, ..] = &self.tx.sent(wanted)?[..] {
            for row in rows {
                let is_entitled = self.audience.entitled(device, row.stored.era).is_some();
                let departure = row.departure().filter(|left| left.conversation == self.id);
                let Some(left) = departure.filter(|_| is_entitled && !row.has_expired(self.now))
                else {
                    return Ok(());
                };
                wanted.span.end = left.sequence.number;
                if self.right_to(self.device.account(), &self.body_of(row)?).is_err() {
                    continue;
                }
                let mut outgoing = self.tx.outgoing(row)?.unwrap_or_default();
                outgoing.seal_anew(device);
                self.tx.put_outgoing(row, &outgoing)?;
                self.tx.hurry(row)?;
            }
        }
        Ok(())
    }
}

/// After a day's worth, a device is taken to be away, and one reminder a week stays in its mailbox.
const QUICK_REMINDERS: u32 = 9;
const SLOW_REMINDER: Duration = Duration::from_hours(7 * 24);
