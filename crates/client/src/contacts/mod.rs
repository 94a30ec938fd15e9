//! Contacts: the directory, safety numbers, changed keys and blocking.

mod pin;

use chisu_core::account::Listing;
use chisu_core::address::Address;
use chisu_core::codec::Wire;
use chisu_core::content::{Memo, Trust};
use chisu_core::limits::{MAX_BATCH, MAX_NAME_BYTES};
use chisu_core::safety_number::SafetyNumber;
use chisu_link::LinkError;
use chisu_link::proto::{FindRequest, LookupRequest};

pub(crate) use self::pin::{Life, Pin, Stance};
use crate::device::Device;
use crate::thread::{review_everywhere, share};
use crate::vault::{Lock, Tx};
use crate::{Client, Error};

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

impl Client {
    /// Every contact, by address: those whom one has written to, heard from or looked up, and not
    /// those who merely share a group. It does not touch the network.
    pub fn contacts(&self) -> Result<Vec<Contact>, Error> {
        self.vault.read(|tx| {
            let mut contacts = Vec::new();
            for pin in tx.all::<Pin>()? {
                contacts
                    .extend(tx.get(&pin.address)?.map(|stance| view(&self.device, &pin, &stance)));
            }
            contacts.sort_by(|one, other| one.address.cmp(&other.address));
            Ok(contacts)
        })
    }

    /// One contact. Somebody not yet pinned is looked up, and pinned now.
    pub fn contact(&mut self, address: &Address) -> Result<Contact, Error> {
        self.decide(address, |_, _| Ok(None))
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
        self.decide(address, |contact, pin| {
            if contact.safety_number != *theirs {
                return Err(Error::SafetyNumberDiffers(address.clone()));
            }
            let key = pin.offered.as_ref().unwrap_or(&pin.pinned).key;
            let address = address.clone();
            Ok(Some(Memo::Trust(Trust { address, key, accepted: false, verified: true })))
        })
    }

    /// Pins a contact's changed key. The next sync shows the messages that were held back.
    /// Messages encrypted for the old key and not yet acknowledged fail.
    pub fn accept_key(&mut self, address: &Address) -> Result<Contact, Error> {
        let _not_syncing = Lock::syncing(self.vault.home())?;
        self.decide(address, |_, pin| {
            let offered =
                pin.offered.as_ref().ok_or_else(|| Error::KeyUnchanged(address.clone()))?;
            let (address, key) = (address.clone(), offered.key);
            Ok(Some(Memo::Trust(Trust { address, key, accepted: true, verified: false })))
        })
    }

    /// Drops a contact's direct messages unacknowledged, and hides what they write in groups; or
    /// stops doing so.
    pub fn set_blocked(&mut self, address: &Address, blocked: bool) -> Result<Contact, Error> {
        self.decide(address, |_, _| Ok(Some(Memo::Block((address.clone(), blocked)))))
    }

    /// Makes somebody a contact, and a decision about them that the other devices will share.
    fn decide(
        &mut self,
        address: &Address,
        decision: impl FnOnce(&Contact, &Pin) -> Result<Option<Memo>, Error>,
    ) -> Result<Contact, Error> {
        self.pin_all(std::slice::from_ref(address))?;
        let current = |tx: &Tx<'_>| {
            let pin: Pin = tx.get(address)?.ok_or_else(|| Error::NoSuchPerson(address.clone()))?;
            Ok::<_, Error>((view(&self.device, &pin, &tx.get(address)?.unwrap_or_default()), pin))
        };
        self.vault.write(|tx| {
            let (contact, pin) = current(tx)?;
            Stance::make_contact(tx, &self.device, address)?;
            if let Some(memo) = decision(&contact, &pin)? {
                share(tx, &self.device, memo)?;
            }
            Ok(current(tx)?.0)
        })
    }

    /// Looks up those of some other people who are not pinned yet.
    pub(crate) fn pin_all(&mut self, addresses: &[Address]) -> Result<(), Error> {
        let mut unpinned = Vec::new();
        self.vault.read(|tx| {
            for address in addresses {
                self.check_domain(address)?;
                if address == self.address() {
                    return Err(Error::OwnAddress(address.clone()));
                }
                unpinned.extend(tx.get::<Pin>(address)?.is_none().then(|| address.clone()));
            }
            Ok(())
        })?;
        self.look_up(&unpinned).map(drop)
    }

    pub(crate) fn pin(&self, address: &Address) -> Result<Option<Pin>, Error> {
        self.vault.read(|tx| tx.get(address))
    }

    /// Asks this device's own relay, the only source of pins, and records the answers. Returns the
    /// names that were never invited.
    pub(crate) fn look_up(&mut self, mut addresses: &[Address]) -> Result<Vec<Address>, Error> {
        let mut unknown = Vec::new();
        while !addresses.is_empty() {
            let names = addresses.iter().take(MAX_BATCH).map(|who| who.name.to_string()).collect();
            let listings = self.relay.call(LookupRequest { names })?.listings;
            let answered = addresses.split_off(..listings.len()).filter(|some| !some.is_empty());
            let answered = answered.ok_or(LinkError::BadReply)?;
            self.vault.write(|tx| {
                let mut changed = Vec::new();
                for (address, listing) in answered.iter().zip(&listings) {
                    if listing.is_empty() {
                        unknown.push(address.clone());
                        continue;
                    }
                    let listing = Listing::from_wire(listing).map_err(|_| LinkError::BadReply)?;
                    if Pin::learn(tx, &self.device, address, &listing)? {
                        changed.push(address.clone());
                    }
                }
                review_everywhere(tx, &self.device, &changed)
            })?;
        }
        Ok(unknown)
    }
}

fn view(device: &Device, pin: &Pin, stance: &Stance) -> Contact {
    let key = pin.offered.as_ref().unwrap_or(&pin.pinned).key;
    Contact {
        address: pin.address.clone(),
        safety_number: SafetyNumber::new(device.account(), (&pin.address, &key)),
        verified: stance.trust.as_ref().is_some_and(|trust| trust.verified && trust.key == key),
        key_changed: pin.offered.is_some(),
        blocked: stance.blocked.1,
    }
}
