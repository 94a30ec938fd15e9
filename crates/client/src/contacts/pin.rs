//! Pins: each account's key as first seen, its devices, and what happens when another key is offered.

use chisu_core::account::{Listed, Listing, Revocation};
use chisu_core::address::Address;
use chisu_core::codec;
use chisu_core::content::Trust;
use chisu_core::environment::Timestamp;
use chisu_core::identity::{DeviceKeys, DomainKey};
use chisu_core::ids::DeviceId;
use chisu_core::limits::{MAX_DEVICES, MAX_REVOCATIONS};
use chisu_crypto::sm2::PublicKey;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use crate::device::Device;
use crate::sync::Progress;
use crate::thread::{Thread, review_everywhere};
use crate::vault::{Tx, record};
use crate::{Error, Event};

#[derive(Clone, PartialEq, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Pin {
    pub address: Address,
    pub pinned: Account,
    pub offered: Option<Account>,
    /// They only grow, as the devices do: a relay that leaves one out does not undo it.
    pub revocations: Vec<Revocation>,
}
record!(Pin, Pin, Address);

#[derive(Clone, PartialEq, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Account {
    #[mls_codec(with = "codec::point")]
    pub key: PublicKey,
    pub devices: Vec<Known>,
}

#[derive(Clone, PartialEq, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Known {
    pub keys: DeviceKeys,
    /// As in the directory. It is the epoch until the device has published key packages.
    pub renewed_at: Timestamp,
    pub life: Life,
}

#[derive(Clone, Copy, PartialEq, MlsSize, MlsEncode, MlsDecode)]
#[repr(u8)]
pub(crate) enum Life {
    Active = 1u8,
    /// Revoked, and sent nothing more. What it wrote before may still be in the mailbox.
    Retiring = 2u8,
    Gone = 3u8,
}

/// What the user has decided about somebody. Having one makes them a contact, as opposed to
/// somebody who merely shares a group.
#[derive(Default, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Stance {
    /// With the time of the decision, since the latest of any device's stands.
    pub blocked: (Timestamp, bool),
    pub trust: Option<Trust>,
}
record!(Stance, Stance, Address);

impl Stance {
    pub fn blocks(tx: &Tx<'_>, address: &Address) -> Result<bool, Error> {
        Ok(tx.get::<Self>(address)?.is_some_and(|stance| stance.blocked.1))
    }

    pub fn make_contact(tx: &Tx<'_>, device: &Device, address: &Address) -> Result<(), Error> {
        if address == device.address() || tx.get::<Self>(address)?.is_some() {
            return Ok(());
        }
        tx.put(address, &Self::default())?;
        if tx.get::<Pin>(address)?.is_some_and(|pin| pin.offered.is_some()) {
            tx.add_event(&address.into(), address, Event::KeyChanged, device.now())?;
        }
        Ok(())
    }

    /// Records the user's word on a key, given on this device or another.
    pub fn trust(tx: &Tx<'_>, device: &Device, mut new: Trust) -> Result<(), Error> {
        let address = new.address.clone();
        if address == *device.address() {
            return Ok(());
        }
        tx.update(&address, |stance: &mut Self| {
            if let Some(old) = stance.trust.as_ref().filter(|old| old.key == new.key) {
                new.accepted |= old.accepted;
                new.verified |= old.verified;
            }
            stance.trust = Some(new);
        })?;
        if Pin::learn(tx, device, &address, &Listing::default())? {
            review_everywhere(tx, device, &[address])?;
        }
        Ok(())
    }
}

impl Pin {
    /// Takes in what is genuine of a listing. Returns whether the pin changed, in which case the
    /// caller must review the conversations that it bears on.
    pub fn learn(
        tx: &Tx<'_>,
        device: &Device,
        address: &Address,
        listing: &Listing,
    ) -> Result<bool, Error> {
        let (before, key) = (tx.get::<Self>(address)?, listing.account_key());
        let first = |key| Self {
            address: address.clone(),
            pinned: Account::new(key),
            offered: None,
            revocations: Vec::new(),
        };
        let Some(mut pin) = before.clone().or_else(|| key.map(first)) else { return Ok(false) };
        let domains = &device.domains(tx)?;
        if let Some(key) = key {
            let was_offered = pin.offered.take();
            if *key != pin.pinned.key {
                let same = was_offered.filter(|offered| offered.key == *key);
                pin.offered = same.or_else(|| Some(Account::new(key)));
            }
            let account = pin.offered.as_mut().unwrap_or(&mut pin.pinned);
            listing.devices.iter().for_each(|listed| account.add(domains, address, listed));
        }
        pin.revoke(domains, &listing.revocations);
        let stance = tx.get::<Stance>(address)?;
        let trusted = stance.as_ref().and_then(|stance| stance.trust.as_ref());
        let is_accepted =
            |new: &mut Account| trusted.is_some_and(|t| t.accepted && t.key == new.key);
        if let Some(accepted) = pin.offered.take_if(is_accepted) {
            pin.pinned = accepted;
        }
        if before.as_ref() == Some(&pin) {
            return Ok(false);
        }
        tx.put(address, &pin)?;
        if pin.devices().any(|(_, known)| known.life == Life::Retiring) {
            tx.update(&(), |progress: &mut Progress| progress.retiring = true)?;
        }
        before.map(|before| pin.tell(tx, device, &before, stance.is_some())).transpose()?;
        Ok(true)
    }

    /// Shows what has changed, and begins anew under an accepted key.
    fn tell(
        &self,
        tx: &Tx<'_>,
        device: &Device,
        before: &Self,
        contact: bool,
    ) -> Result<(), Error> {
        let chat = (&self.address).into();
        let show = |event| tx.add_event(&chat, &self.address, event, device.now()).map(drop);
        let [was, is] = [before, self].map(|pin| pin.offered.as_ref().map(|account| account.key));
        if is.is_some() && is != was && contact {
            show(Event::KeyChanged)?;
        }
        if is.is_none() && was.is_some() {
            tx.update(&(), |progress: &mut Progress| progress.release_held = true)?;
        }
        if self.pinned.key != before.pinned.key {
            Thread::update(tx, device, &chat, Thread::start_afresh)?;
        }
        let own = self.pinned.devices.iter().filter(|_| self.address == *device.address());
        for Known { keys, life, .. } in own.filter(|known| known.keys.device != device.id()) {
            let was = before.pinned.known(keys.device).map(|known| known.life == Life::Active);
            match (was, *life == Life::Active) {
                (None, true) => show(Event::DeviceLinked(keys.device))?,
                (Some(true), false) => show(Event::DeviceRevoked(keys.device))?,
                _ => {}
            }
        }
        Ok(())
    }

    fn revoke(&mut self, domains: &[DomainKey], revocations: &[Revocation]) {
        let target = |gone: &Revocation| (gone.account_key, gone.device);
        for gone in revocations.iter().take(2 * MAX_REVOCATIONS) {
            // Anybody can sign for a key of their own, so only the keys known here count.
            if gone.address == self.address
                && self.account(&gone.account_key).is_some()
                && self.revocations.iter().all(|known| target(known) != target(gone))
                && domains.iter().any(|domain| gone.is_genuine(domain))
            {
                self.revocations.push(gone.clone());
            }
        }
        for Account { key, devices } in std::iter::once(&mut self.pinned).chain(&mut self.offered) {
            for known in devices.iter_mut().filter(|known| known.life == Life::Active) {
                if self.revocations.iter().any(|gone| gone.covers(key, known.keys.device)) {
                    known.life = Life::Retiring;
                }
            }
        }
    }

    /// Ends the grace of revoked devices. The mailbox must be empty.
    pub fn retire_all(tx: &Tx<'_>) -> Result<(), Error> {
        for before in tx.all::<Self>()? {
            let mut pin = before.clone();
            let accounts = std::iter::once(&mut pin.pinned).chain(&mut pin.offered);
            let devices = accounts.flat_map(|account| &mut account.devices);
            devices.filter(|known| known.life == Life::Retiring).for_each(|d| d.life = Life::Gone);
            if pin != before {
                tx.put(&pin.address, &pin)?;
            }
        }
        Ok(())
    }

    /// The pinned or the offered account, whichever has this key.
    pub fn account(&self, key: &PublicKey) -> Option<&Account> {
        std::iter::once(&self.pinned).chain(&self.offered).find(|account| account.key == *key)
    }

    pub fn device(&self, id: DeviceId) -> Option<(&Account, &Known)> {
        self.devices().find(|(_, known)| known.keys.device == id)
    }

    fn devices(&self) -> impl Iterator<Item = (&Account, &Known)> {
        let accounts = std::iter::once(&self.pinned).chain(&self.offered);
        accounts.flat_map(|account| account.devices.iter().map(move |known| (account, known)))
    }
}

impl Account {
    fn new(key: &PublicKey) -> Self {
        Self { key: *key, devices: Vec::new() }
    }

    /// The devices to write to.
    pub fn reachable(&self) -> impl Iterator<Item = &Known> {
        let is_ready = |known: &&Known| known.renewed_at > Timestamp::EPOCH;
        self.active().filter(is_ready).take(MAX_DEVICES)
    }

    pub fn active(&self) -> impl Iterator<Item = &Known> {
        self.devices.iter().filter(|known| known.life == Life::Active)
    }

    fn known(&self, id: DeviceId) -> Option<&Known> {
        self.devices.iter().find(|known| known.keys.device == id)
    }

    /// Adds a device only if this account's key has signed it, for this very address.
    fn add(&mut self, domains: &[DomainKey], address: &Address, listed: &Listed) {
        let Listed { credential, renewed_at } = listed;
        let claim = &credential.claim;
        if let Some(known) = self.devices.iter_mut().find(|known| known.keys.device == claim.device)
        {
            known.renewed_at = known.renewed_at.max(*renewed_at);
        } else if (&claim.address, claim.account_key) == (address, self.key)
            && self.devices.len() < MAX_DEVICES + MAX_REVOCATIONS
            && let Some(keys) = domains.iter().find_map(|domain| credential.verify(domain).ok())
        {
            self.devices.push(Known { keys, renewed_at: *renewed_at, life: Life::Active });
        }
    }
}
