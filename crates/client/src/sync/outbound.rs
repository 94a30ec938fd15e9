//! Sending: each conversation with work due gets a group, a fresh leaf, its requests and its mail.

use std::time::Duration;

use chisu_core::address::Address;
use chisu_core::codec::Wire;
use chisu_core::envelope::Envelope;
use chisu_link::proto::{ClaimRequest, SubmitRequest};
use chisu_link::{LinkError, Refusal};

use crate::contacts::Listing;
use crate::thread::{Due, give_up, has_expired};
use crate::{Client, Delay, Error, Failure, Report};

/// Why work on one conversation ended early.
enum Stop {
    /// The other conversations go on.
    Delayed(Delay),
    Failed(Error),
}

impl<E: Into<Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        match error.into() {
            Error::Link(LinkError::Refused(
                refusal @ (Refusal::NoKeyPackage | Refusal::UnknownDevice),
            )) => Self::Delayed(Delay::Refused(refusal)),
            error => Self::Failed(error),
        }
    }
}

/// The first envelope of a batch that the relay did not take, and why.
pub(super) type Skipped = Option<(usize, Refusal)>;

impl Client {
    pub(super) fn send_what_is_due(&mut self, report: &mut Report) -> Result<(), Error> {
        let now = self.device.now();
        self.memory.looked_up.retain(|_, &mut at| at <= now && now - at < LOOKUP_LIFETIME);
        for Due { peer, at } in self.vault.read(|tx| tx.all())? {
            match if at <= now { self.tend(&peer, report) } else { Ok(()) } {
                Ok(()) => {}
                Err(Stop::Delayed(delay)) => _ = report.delayed.insert(peer, delay),
                Err(Stop::Failed(error)) => return Err(error),
            }
        }
        Ok(())
    }

    fn tend(&mut self, peer: &Address, report: &mut Report) -> Result<(), Stop> {
        if self.pin(peer)?.is_some() && self.peek(peer, |thread| Ok(thread.retry_is_due()))? {
            self.note(peer, |thread| thread.retry())?;
        }
        let now = self.device.now();
        self.vault
            .write(|tx| give_up(tx, peer, Failure::Expired, now, |row| has_expired(row, now)))?;
        if !self.check_directory(peer)? {
            return Ok(());
        }
        self.ready_group(peer, report)?;

        if let Some(request) =
            self.peek(peer, |thread| thread.ask_is_due().then(|| thread.ask()).transpose())?
        {
            self.submit_one(&request)?;
            self.note(peer, |thread| {
                thread.ask_was_submitted();
                Ok(())
            })?;
        }
        let mut sent_any = false;
        while self.peek(peer, |thread| Ok(thread.has_unsubmitted()? && !thread.needs_group()))? {
            self.send_batch(peer)?;
            sent_any = true;
        }
        if !sent_any {
            // Saving works out when the conversation is next due.
            self.note(peer, |_| Ok(()))?;
        }
        Ok(())
    }

    /// Whether there is a pinned account to send to, by a recent answer from the directory.
    fn check_directory(&mut self, peer: &Address) -> Result<bool, Stop> {
        if !self.memory.looked_up.contains_key(peer) {
            let listing = self.look_up(peer)?;
            if matches!(listing, Listing::Joined) {
                self.memory.looked_up.insert(peer.clone(), self.device.now());
            } else if self.pin(peer)?.is_some() || self.keep_waiting(peer, &listing)? {
                return Err(Stop::Delayed(Delay::NotJoined));
            } else {
                return Ok(false);
            }
        }
        match self.pin(peer)? {
            Some(pin) if pin.offered.is_some() => Err(Stop::Delayed(Delay::KeyChanged)),
            pin => Ok(pin.is_some()),
        }
    }

    /// For a name that has never had an account: mail waits for somebody invited, and fails for
    /// anybody else. Returns whether any is left.
    fn keep_waiting(&self, peer: &Address, listing: &Listing) -> Result<bool, Error> {
        self.vault.write(|tx| {
            let unknown = matches!(listing, Listing::Unknown);
            give_up(tx, peer, Failure::NoSuchPerson, self.device.now(), |_| unknown)?;
            let waiting = tx.has_outgoing(peer, false)?;
            if !waiting {
                tx.remove::<Due>(peer)?;
            }
            Ok(waiting)
        })
    }

    /// Leaves the conversation with a group that the other side can join, and this device's leaf
    /// fresh in it. A refresh can lose its slot or find the group broken, so it may take turns.
    fn ready_group(&mut self, peer: &Address, report: &mut Report) -> Result<(), Stop> {
        for _ in 0..MAX_TURNS {
            let (welcome, start, refresh) = self.peek(peer, |thread| {
                let start =
                    thread.needs_group() && (thread.has_unsubmitted()? || thread.ask_is_due());
                Ok((thread.welcome().cloned(), start, thread.refresh_is_due()))
            })?;
            match welcome {
                _ if start => self.start_group(peer)?,
                Some(welcome) => {
                    self.submit_one(&welcome)?;
                    self.note(peer, |thread| {
                        thread.welcome_was_submitted();
                        Ok(())
                    })?;
                }
                None if refresh => self.refresh_leaf(peer, report)?,
                None => return Ok(()),
            }
        }
        Err(Stop::Delayed(Delay::Unstable))
    }

    fn start_group(&mut self, peer: &Address) -> Result<(), Stop> {
        let devices = self.peek(peer, |thread| {
            Ok(thread.may_start_group().then(|| thread.pin().pinned.devices.clone()))
        })?;
        let mut packages = Vec::new();
        for keys in devices.ok_or(Stop::Delayed(Delay::Unstable))? {
            let claimed = self.relay.call(ClaimRequest { device: keys.device.to_wire() })?;
            packages.push((keys.device, claimed.key_package));
        }
        let started = self.advance(peer, |thread| thread.start_group(&packages))?;
        started.then_some(()).ok_or(Stop::Delayed(Delay::BadKeyPackage))
    }

    /// The ratchet's new state and the envelopes are in the vault before any of them leaves.
    fn send_batch(&mut self, peer: &Address) -> Result<(), Stop> {
        let mut batch = self.advance(peer, |thread| thread.next_batch())?;
        let skipped = self.submit(batch.iter().map(|outbound| &outbound.envelope))?;
        batch.truncate(skipped.map_or(usize::MAX, |(first, _)| first));
        self.note(peer, |thread| {
            batch.into_iter().try_for_each(|outbound| thread.was_submitted(outbound.row))
        })?;
        delay_if_any(skipped)
    }

    fn submit_one(&mut self, envelope: &Envelope) -> Result<(), Stop> {
        delay_if_any(self.submit([envelope].into_iter())?)
    }

    pub(super) fn submit<'a>(
        &mut self,
        envelopes: impl Iterator<Item = &'a Envelope>,
    ) -> Result<Skipped, Error> {
        let envelopes: Vec<Vec<u8>> = envelopes.map(Wire::to_wire).collect();
        if envelopes.is_empty() {
            return Ok(None);
        }
        let reply =
            self.relay.call(SubmitRequest { envelopes, counter: self.progress()?.counter })?;
        Ok(reply.skipped.iter().map(|part| (part.envelope as usize, part.refusal())).min())
    }
}

fn delay_if_any(skipped: Skipped) -> Result<(), Stop> {
    skipped.map_or(Ok(()), |(_, refusal)| Err(Stop::Delayed(Delay::Refused(refusal))))
}

/// How stale the directory's word on a recipient may be when a message leaves.
const LOOKUP_LIFETIME: Duration = Duration::from_secs(10);

const MAX_TURNS: usize = 8;
