//! Pins: each contact's account key as first seen, and what happens when another one is offered.

use chisu_core::address::Address;
use chisu_core::codec::{self, Wire};
use chisu_core::identity::{Credential, DeviceKeys};
use chisu_core::ids::DeviceId;
use chisu_core::limits::{MAX_DEVICES, MAX_NAME_BYTES};
use chisu_core::safety_number::SafetyNumber;
use chisu_crypto::sm2::PublicKey;
use chisu_link::LinkError;
use chisu_link::proto::lookup_reply::State;
use chisu_link::proto::{FindRequest, LookupRequest};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use crate::device::Device;
use crate::sync::Progress;
use crate::thread::Thread;
use crate::vault::{Kind, Lock, Record, Tx};
use crate::{Client, Error, Event};

/// Somebody whose account key this device has pinned.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Contact {
    /// Who.
    pub address: Address,
    /// The number to compare with theirs. While `key_changed`, it is the new key's.
    pub safety_number: SafetyNumber,
    /// That number has been compared.
    pub verified: bool,
    /// The directory offers another key. Nothing is sent or shown until it is accepted.
    pub key_changed: bool,
    /// Their messages are dropped.
    pub blocked: bool,
}

/// The result of a directory search.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Found {
    /// The first matches, in order.
    pub addresses: Vec<Address>,
    /// There are more, so a longer text would find others.
    pub more: bool,
}

#[derive(Clone, PartialEq, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Pin {
    pub address: Address,
    pub pinned: Account,
    pub offered: Option<Account>,
    pub blocked: bool,
}

impl Record for Pin {
    const KIND: Kind = Kind::Pin;
    type Key = Address;
}

#[derive(Clone, PartialEq, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Account {
    #[mls_codec(with = "codec::point")]
    pub key: PublicKey,
    pub devices: Vec<DeviceKeys>,
    verified: bool,
}

/// What the directory says of a name.
pub(crate) enum Listing {
    Unknown,
    Invited,
    Joined,
}

impl Client {
    /// Every pinned contact, by address. It does not touch the network.
    pub fn contacts(&self) -> Result<Vec<Contact>, Error> {
        let mut pins = self.vault.read(|tx| tx.all::<Pin>())?;
        pins.sort_by(|one, other| one.address.cmp(&other.address));
        Ok(pins.iter().map(|pin| pin.view(&self.device)).collect())
    }

    /// One contact. Somebody not yet pinned is looked up, and pinned now.
    pub fn contact(&mut self, address: &Address) -> Result<Contact, Error> {
        self.change_pin(address, |_, _, _| Ok(()))
    }

    /// Searches the directory for names that contain `text`.
    pub fn find(&mut self, text: &str) -> Result<Found, Error> {
        let text = text.trim().to_ascii_lowercase();
        let name = text.split('@').next().unwrap_or_default();
        if name.len() > MAX_NAME_BYTES {
            return Ok(Found { addresses: Vec::new(), more: false });
        }
        let reply = self.relay.call(FindRequest { text: name.into() })?;
        let addresses = reply.names.iter().map(|name| {
            let name = name.parse().map_err(|_| LinkError::BadReply)?;
            Ok(Address { name, domain: self.address().domain.clone() })
        });
        Ok(Found { addresses: addresses.collect::<Result<_, Error>>()?, more: reply.more })
    }

    /// Marks a contact verified, if the number that their device shows is the one here.
    pub fn verify(&mut self, address: &Address, theirs: &SafetyNumber) -> Result<Contact, Error> {
        self.change_pin(address, |_, device, pin| {
            if pin.view(device).safety_number != *theirs {
                return Err(Error::SafetyNumberDiffers(address.clone()));
            }
            pin.offered.as_mut().unwrap_or(&mut pin.pinned).verified = true;
            Ok(())
        })
    }

    /// Pins a contact's changed key. The next sync shows the messages that were held back.
    /// Messages encrypted for the old key and not yet acknowledged fail.
    pub fn accept_key(&mut self, address: &Address) -> Result<Contact, Error> {
        let _not_syncing = Lock::syncing(self.vault.home())?;
        self.change_pin(address, |tx, device, pin| {
            let offered = pin.offered.take().ok_or_else(|| Error::KeyUnchanged(address.clone()))?;
            pin.pinned = offered;
            Progress::update(tx, |progress| progress.release_held = true)?;
            Thread::load(tx, device, pin.clone())?.start_afresh()
        })
    }

    /// Drops a contact's messages, unacknowledged, or stops doing so.
    pub fn set_blocked(&mut self, address: &Address, blocked: bool) -> Result<Contact, Error> {
        self.change_pin(address, |_, _, pin| {
            pin.blocked = blocked;
            Ok(())
        })
    }

    fn change_pin(
        &mut self,
        address: &Address,
        change: impl FnOnce(&Tx<'_>, &Device, &mut Pin) -> Result<(), Error>,
    ) -> Result<Contact, Error> {
        self.check_domain(address)?;
        if address == self.address() {
            return Err(Error::OwnAddress(address.clone()));
        }
        if self.pin(address)?.is_none() {
            self.look_up(address)?;
        }
        self.vault.write(|tx| {
            let mut pin: Pin =
                tx.get(address)?.ok_or_else(|| Error::NoSuchPerson(address.clone()))?;
            change(tx, &self.device, &mut pin)?;
            tx.put(address, &pin)?;
            Ok(pin.view(&self.device))
        })
    }

    pub(crate) fn pin(&self, address: &Address) -> Result<Option<Pin>, Error> {
        self.vault.read(|tx| tx.get(address))
    }

    /// Asks this device's own relay, the only source of pins, and records the answer.
    pub(crate) fn look_up(&mut self, address: &Address) -> Result<Listing, Error> {
        let reply = self.relay.call(LookupRequest { name: address.name.to_string() })?;
        match reply.state() {
            State::Unknown => return Ok(Listing::Unknown),
            State::Invited => return Ok(Listing::Invited),
            State::Joined => {}
        }
        let listed = Account::read(&self.device, address, &reply.credentials);
        let listed = listed.ok_or(LinkError::BadReply)?;
        self.vault.write(|tx| {
            let before: Option<Pin> = tx.get(address)?;
            let pin = match before.clone() {
                Some(pin) => pin.compare(tx, &self.device, listed)?,
                None => {
                    Pin { address: address.clone(), pinned: listed, offered: None, blocked: false }
                }
            };
            if before.as_ref() != Some(&pin) {
                tx.put(address, &pin)?;
            }
            Ok(Listing::Joined)
        })
    }
}

impl Pin {
    fn compare(mut self, tx: &Tx<'_>, device: &Device, listed: Account) -> Result<Self, Error> {
        match &mut self.offered {
            _ if listed.key == self.pinned.key => {
                self.pinned.add_devices(listed.devices);
                if self.offered.take().is_some() {
                    Progress::update(tx, |progress| progress.release_held = true)?;
                }
            }
            Some(offered) if listed.key == offered.key => offered.add_devices(listed.devices),
            _ => {
                self.offered = Some(listed);
                tx.add_event(&self.address, &self.address, Event::KeyChanged, device.now())?;
            }
        }
        Ok(self)
    }

    /// A device of either key. Mail from an offered key is only ever held.
    pub fn device(&self, id: DeviceId) -> Option<&DeviceKeys> {
        let mut accounts = std::iter::once(&self.pinned).chain(&self.offered);
        accounts.find_map(|account| account.devices.iter().find(|keys| keys.device == id))
    }

    fn view(&self, device: &Device) -> Contact {
        let account = self.offered.as_ref().unwrap_or(&self.pinned);
        Contact {
            address: self.address.clone(),
            safety_number: SafetyNumber::new(device.account(), (&self.address, &account.key)),
            verified: account.verified,
            key_changed: self.offered.is_some(),
            blocked: self.blocked,
        }
    }
}

impl Account {
    /// `None` unless one account key has signed every credential, for this very address.
    fn read(device: &Device, address: &Address, credentials: &[Vec<u8>]) -> Option<Self> {
        let credentials =
            credentials.iter().take(MAX_DEVICES).map(|bytes| Credential::from_wire(bytes).ok());
        let credentials: Vec<Credential> = credentials.collect::<Option<_>>()?;
        let key = credentials.first()?.claim.account_key;
        let devices = credentials.iter().map(|credential| {
            let fits = credential.claim.address == *address && credential.claim.account_key == key;
            credential.verify(device.domain()).ok().filter(|_| fits)
        });
        Some(Self { key, devices: devices.collect::<Option<_>>()?, verified: false })
    }

    /// The set only grows: a relay that leaves a device out does not remove it.
    fn add_devices(&mut self, listed: Vec<DeviceKeys>) {
        for keys in listed {
            let known = self.devices.iter().any(|known| known.device == keys.device);
            if !known && self.devices.len() < MAX_DEVICES {
                self.devices.push(keys);
            }
        }
    }
}
