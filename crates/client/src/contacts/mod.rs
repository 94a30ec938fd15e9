//! Contacts: safety numbers, changed keys and blocking.

mod directory;
mod pin;

use chisu_core::address::Address;
use chisu_core::content::{Memo, Trust};
use chisu_core::safety_number::SafetyNumber;
use chisu_link::{LinkError, Refusal};

pub(crate) use self::directory::Description;
pub use self::directory::{Found, Person};
pub(crate) use self::pin::{Life, Pin, Stance};
use crate::device::Device;
use crate::thread::share;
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
                if address == self.address() {
                    return Err(Error::OwnAddress(address.clone()));
                }
                unpinned.extend(tx.get::<Pin>(address)?.is_none().then(|| address.clone()));
            }
            Ok(())
        })?;
        match self.look_up(&unpinned)?.into_iter().find(|(_, refusal)| refusal.is_some()) {
            Some((address, Some(Refusal::NotAPartner))) => Err(Error::OtherDomain(address.domain)),
            Some((_, Some(refusal))) => Err(LinkError::from(refusal).into()),
            _ => Ok(()),
        }
    }

    pub(crate) fn pin(&self, address: &Address) -> Result<Option<Pin>, Error> {
        self.vault.read(|tx| tx.get(address))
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
