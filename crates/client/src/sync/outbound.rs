//! Sending: each conversation with work due takes the steps that it names.

use std::collections::BTreeMap;

use chisu_core::address::Address;
use chisu_core::codec::Wire;
use chisu_core::envelope::Envelope;
use chisu_core::header::Kind;
use chisu_core::identity::DeviceKeys;
use chisu_core::ids::DeviceId;
use chisu_core::limits::{BATCH_BYTES, MAX_BATCH};
use chisu_link::proto::{ClaimRequest, SubmitRequest};
use chisu_link::{LinkError, Refusal};

use super::Progress;
use crate::backoff::is_due;
use crate::contacts::Description;
use crate::mls::Package;
use crate::thread::{Due, Missive, Outbound, Step, Thread, Told, seal};
use crate::vault::Tx;
use crate::{Chat, Client, Delay, Error, Failure, Report};

/// The parts that the relay did not take, by envelope and device, and why.
type Skipped = BTreeMap<(usize, DeviceId), Refusal>;

impl Client {
    pub(super) fn has_work(&self, tx: &Tx<'_>) -> Result<bool, Error> {
        Ok(tx.all::<Due>()?.iter().any(|due| is_due(due.at, self.device.now(), LONGEST_TIMER)))
    }

    /// The first batch takes `receipts` along.
    pub(super) fn send_what_is_due(
        &mut self,
        receipts: &mut Vec<Missive>,
        report: &mut Report,
    ) -> Result<(), Error> {
        for Due { chat, at } in self.vault.read(|tx| tx.all())? {
            if is_due(at, self.device.now(), LONGEST_TIMER) {
                let delay = match self.tend(&chat, receipts, report) {
                    Err(Error::Link(LinkError::Refused(refusal)))
                        if refusal == Refusal::Quota || refusal.is_about_partner() =>
                    {
                        Some(Delay::Refused(refusal))
                    }
                    tended => tended?,
                };
                report.delayed.extend(delay.map(|delay| (chat, delay)));
            }
        }
        Ok(())
    }

    /// Returns why work is left, if any is.
    fn tend(
        &mut self,
        chat: &Chat,
        receipts: &mut Vec<Missive>,
        report: &mut Report,
    ) -> Result<Option<Delay>, Error> {
        if let Chat::Person(peer) = chat
            && self.vault.read(|tx| tx.get(peer))?.is_some_and(|it: Description| it.has_left)
        {
            self.note(chat, |thread| thread.give_up(Failure::NoSuchPerson, |_| true))?;
        }
        let (mut has_looked_up, mut seen_empty, mut turns) = (false, None, 0);
        while turns < MAX_TURNS {
            turns += 1;
            match self.note(chat, |thread| thread.next_step(has_looked_up))? {
                Step::LookUp(addresses) => {
                    has_looked_up = true;
                    self.look_up_readers(chat, &addresses)?;
                }
                Step::Tell(missives, told) => {
                    let refusal = self.post(missives)?;
                    // A direct conversation's messages are no use without their Welcome.
                    if let (Some(refusal), Told::Welcomes, Chat::Person(_)) = (refusal, told, chat)
                    {
                        return Ok(Some(Delay::Refused(refusal)));
                    }
                    self.note(chat, |thread| thread.told(told))?;
                }
                Step::Start(devices) => {
                    let packages = self.claim(&devices)?;
                    if !self.advance(chat, |thread| thread.start_group(&devices, packages))? {
                        return Ok(Some(Delay::BadKeyPackage));
                    }
                }
                Step::Commit(devices) => {
                    let packages = self.claim(&devices)?;
                    self.advance(chat, |thread| thread.commit(&devices, packages))?;
                }
                Step::WriteSlot(write) => self.write_slot(chat, *write, report)?,
                Step::Send(Some(slot))
                    if seen_empty != Some(slot.name) && self.catch_up(chat, &slot, report)? => {}
                Step::Send(slot) => {
                    (seen_empty, turns) = (slot.map(|slot| slot.name), 0);
                    if let Some(refusal) = self.send_batch(chat, receipts)? {
                        return Ok(Some(Delay::Refused(refusal)));
                    }
                }
                Step::Rest(missives, delay) => return self.post(missives).map(|_| delay),
            }
        }
        Ok(Some(Delay::Unstable))
    }

    /// Mail waits for somebody who is invited or cannot be asked about, and fails for a name that
    /// never was. A group goes on without a domain that is lost.
    fn look_up_readers(&mut self, chat: &Chat, addresses: &[Address]) -> Result<(), Error> {
        for (address, refusal) in self.look_up(addresses)? {
            let failure = match (refusal, Chat::from(&address) == *chat) {
                (None, true) => Failure::NoSuchPerson,
                (Some(Refusal::NotAPartner), true) => Failure::NotAPartner,
                (Some(refusal), true) | (Some(refusal @ Refusal::PartnerUnreachable), _) => {
                    return Err(LinkError::from(refusal).into());
                }
                _ => continue,
            };
            self.note(chat, |thread| thread.give_up(failure, |_| true))?;
        }
        Ok(())
    }

    fn claim(&mut self, devices: &[DeviceKeys]) -> Result<Vec<Package>, Error> {
        // A call is answered for one domain.
        let mut sorted: Vec<_> = devices.iter().collect();
        sorted.sort_by_key(|keys| keys.device.route());
        let (mut devices, mut packages) = (&sorted[..], Vec::new());
        while !devices.is_empty() {
            let asked = devices.iter().take(MAX_BATCH).map(|keys| keys.device.to_wire()).collect();
            let claimed = self.relay.call(ClaimRequest { devices: asked })?.key_packages;
            let owners = devices.split_off(..claimed.len()).filter(|some| !some.is_empty());
            let owned = claimed.iter().zip(owners.ok_or(LinkError::BadReply)?);
            packages.extend(owned.filter_map(|(bytes, owner)| Package::read(bytes, owner)));
        }
        Ok(packages)
    }

    /// The ratchet's new state and the envelopes are in the vault before any of them leaves. Returns
    /// why a message reached nobody, in which case it and those after it stay where they are.
    fn send_batch(
        &mut self,
        chat: &Chat,
        receipts: &mut Vec<Missive>,
    ) -> Result<Option<Refusal>, Error> {
        let mut batch = self.advance(chat, |thread| thread.next_batch())?;
        let riders = self.seal_all(receipts.clone())?;
        let skipped = self.submit(batch.iter().flat_map(|it| &it.envelopes).chain(&riders))?;
        receipts.clear();
        let (mut first, mut refusal) = (0, None);
        let stuck = batch.iter().position(|Outbound { envelopes, essential, .. }| {
            let own = first..first + envelopes.len();
            first = own.end;
            let why = |device: &DeviceId| own.clone().find_map(|at| skipped.get(&(at, *device)));
            let all: Option<Vec<_>> = essential.iter().map(why).collect();
            refusal = all.and_then(|mut all| all.pop().copied());
            refusal.is_some()
        });
        batch.truncate(stuck.unwrap_or(usize::MAX));
        self.vault.note(|tx| {
            if batch.iter().any(|outbound| !outbound.envelopes.is_empty()) {
                tx.update(&(), |progress: &mut Progress| progress.accepted = progress.counter)?;
            }
            Thread::update(tx, &self.device, chat, |thread| {
                batch.iter().try_for_each(|it| thread.was_submitted(it))
            })
        })?;
        Ok(refusal)
    }

    /// Seals and submits. Returns why the relay took none of it, if it did not.
    pub(super) fn post(&mut self, missives: Vec<Missive>) -> Result<Option<Refusal>, Error> {
        let envelopes = self.seal_all(missives)?;
        let skipped = self.submit(envelopes.iter())?;
        let parts: usize = envelopes.iter().map(|envelope| envelope.recipients.len()).sum();
        Ok(skipped.values().next().copied().filter(|_| skipped.len() == parts))
    }

    fn seal_all(&mut self, missives: Vec<Missive>) -> Result<Vec<Envelope>, Error> {
        let mut envelopes = Vec::new();
        for Missive { header, to, mut body } in missives.into_iter().filter(|m| !m.to.is_empty()) {
            if matches!(header.kind, Kind::Welcome | Kind::Farewell) {
                body = self.pack(body)?.to_wire();
            }
            envelopes.push(seal(&self.device, header, &body, &to)?.envelope);
        }
        Ok(envelopes)
    }

    fn submit<'a>(
        &mut self,
        envelopes: impl Iterator<Item = &'a Envelope>,
    ) -> Result<Skipped, Error> {
        let (mut envelopes, mut skipped, mut first) =
            (envelopes.map(Wire::to_wire).peekable(), Skipped::new(), 0);
        while let Some(envelope) = envelopes.next() {
            let (mut bytes, mut call) = (envelope.len(), vec![envelope]);
            while let Some(next) =
                envelopes.next_if(|e| bytes + e.len() <= BATCH_BYTES && call.len() < MAX_BATCH)
            {
                bytes += next.len();
                call.push(next);
            }
            let (count, counter) = (call.len(), self.progress()?.counter);
            for part in self.relay.call(SubmitRequest { envelopes: call, counter })?.skipped {
                let device = DeviceId::from_wire(&part.device).map_err(|_| LinkError::BadReply)?;
                skipped.insert((first + part.envelope as usize, device), part.refusal());
            }
            first += count;
        }
        Ok(skipped)
    }
}

/// Each lost slot takes three turns.
const MAX_TURNS: usize = 48;

const LONGEST_TIMER: std::time::Duration = std::time::Duration::from_hours(7 * 24);
