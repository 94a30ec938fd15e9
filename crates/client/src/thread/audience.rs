//! The devices that a conversation's messages go to: the roster's people, as their pins have them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use chisu_core::account::Revocation;
use chisu_core::address::Address;
use chisu_core::environment::Timestamp;
use chisu_core::identity::DeviceKeys;
use chisu_core::ids::DeviceId;
use chisu_core::roster::{Ledger, Role};
use chisu_crypto::sm2::PublicKey;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::{Conversation, Groups, Thread, chats};
use crate::contacts::{Pin, Stance};
use crate::device::Device;
use crate::vault::{Tx, record};
use crate::{Chat, Error};

/// It is kept, because reading a thousand pins would take longer than encrypting for them.
#[derive(Default)]
pub(super) struct Audience {
    readers: Readers,
    /// Each device's reader, and its place there.
    places: HashMap<DeviceId, (usize, usize)>,
}

/// In order of address.
#[derive(Default, MlsSize, MlsEncode, MlsDecode)]
struct Readers(Vec<Reader>);
record!(Readers, Audience, Chat);

#[derive(Clone, PartialEq, MlsSize, MlsEncode, MlsDecode)]
pub(super) struct Reader {
    pub address: Address,
    /// They are entitled to the messages of this era and later ones.
    pub since: u32,
    pub is_pinned: bool,
    /// The group has them under a key that the user has yet to accept.
    pub is_hushed: bool,
    /// All but this one, each with the time that it was renewed.
    pub devices: Vec<(DeviceKeys, Timestamp)>,
}

/// Brings each conversation of these people up to date with their pins.
pub(crate) fn review_everywhere(
    tx: &Tx<'_>,
    device: &Device,
    changed: &[Address],
) -> Result<(), Error> {
    if changed.is_empty() {
        return Ok(());
    }
    let mut affected = Vec::new();
    if changed.contains(device.address()) {
        affected = chats(tx)?;
    } else {
        for chat in changed.iter().map(Chat::from) {
            affected.extend(tx.get::<Conversation>(&chat)?.map(|_| chat));
        }
        for chat in tx.get::<Groups>(&())?.unwrap_or_default().0.iter().map(|it| Chat::Group(it.id))
        {
            let audience = Audience::load(tx, &chat)?.unwrap_or_default();
            affected
                .extend(changed.iter().any(|who| audience.reader(who).is_some()).then_some(chat));
        }
    }
    let changed: HashSet<&Address> = changed.iter().collect();
    let review = |thread: &mut Thread<'_>| thread.review(|who| changed.contains(who));
    affected.iter().try_for_each(|chat| Thread::update(tx, device, chat, review))
}

impl Audience {
    pub fn load(tx: &Tx<'_>, chat: &Chat) -> Result<Option<Arc<Self>>, Error> {
        tx.shared(chat, Self::new)
    }

    pub fn save(this: &Arc<Self>, tx: &Tx<'_>, chat: &Chat) -> Result<(), Error> {
        tx.put(chat, &this.readers)?;
        tx.remember::<Readers>(chat, this.clone())
    }

    fn new(readers: Readers) -> Self {
        let mut places = HashMap::new();
        for (reader, Reader { devices, .. }) in readers.0.iter().enumerate() {
            places.extend(
                devices.iter().enumerate().map(|(at, (keys, _))| (keys.device, (reader, at))),
            );
        }
        Self { readers, places }
    }

    pub fn readers(&self) -> &[Reader] {
        &self.readers.0
    }

    pub fn reader(&self, address: &Address) -> Option<&Reader> {
        let readers = self.readers();
        readers.binary_search_by(|reader| reader.address.cmp(address)).ok().map(|at| &readers[at])
    }

    /// A device that may hold a leaf.
    pub fn device(&self, id: DeviceId) -> Option<(&Reader, &DeviceKeys)> {
        let &(reader, at) = self.places.get(&id)?;
        Some((&self.readers.0[reader], &self.readers.0[reader].devices[at].0))
    }

    pub fn devices(&self) -> impl Iterator<Item = &DeviceKeys> {
        self.readers().iter().flat_map(Reader::keys)
    }

    /// The keys of a device, if it may be sent a message of `era`.
    pub fn entitled(&self, id: DeviceId, era: u32) -> Option<&DeviceKeys> {
        let (reader, keys) = self.device(id)?;
        (reader.since <= era && !reader.is_hushed).then_some(keys)
    }

    /// The keys of those of `devices` that may be written to.
    pub fn keys_of(&self, devices: impl IntoIterator<Item = DeviceId>) -> Vec<DeviceKeys> {
        devices.into_iter().filter_map(|id| self.entitled(id, u32::MAX)).cloned().collect()
    }

    pub fn ids(&self) -> impl Iterator<Item = DeviceId> {
        self.devices().map(|keys| keys.device)
    }
}

impl Reader {
    pub fn keys(&self) -> impl Iterator<Item = &DeviceKeys> {
        self.devices.iter().map(|(keys, _)| keys)
    }
}

impl Thread<'_> {
    /// Works the audience out again, reading the pins of new and `changed` people.
    pub(super) fn review(&mut self, changed: impl Fn(&Address) -> bool) -> Result<(), Error> {
        let (new, revocations) = self.audience_under(self.ledger.as_deref(), changed)?;
        self.pass_on(revocations);
        let (mut gained, mut moved) = (Vec::new(), false);
        for reader in new.readers() {
            let old = self.audience.reader(&reader.address);
            self.state.lacks_pins |= old.is_none() && !reader.is_pinned;
            let Some(old) = old.filter(|old| old.is_pinned && old.since == reader.since) else {
                continue;
            };
            moved |= old.devices != reader.devices;
            let is_new = |device: &&(_, _)| old.is_hushed || !old.devices.contains(device);
            let devices = reader.devices.iter().filter(is_new).filter(|_| !reader.is_hushed);
            gained.extend(devices.map(|(keys, _)| keys.device));
        }
        (self.audience, self.new_audience) = (Arc::new(new), true);
        self.state.tending.audience_changed(moved, &gained);
        // They may have missed what was sent, or the group itself. A few members tell them of that.
        let own = self.audience.reader(self.device.address());
        let is_sibling = |id: &DeviceId| own.is_some_and(|own| own.keys().any(|k| k.device == *id));
        if self.state.runs.is_empty() && self.role() != Ok(Role::Admin) {
            gained.retain(|id| self.ledger.is_some() && is_sibling(id));
        }
        self.owe(gained);
        Ok(())
    }

    /// Also returns the revocations that the pins have and the ledger needs.
    pub(super) fn audience_under(
        &self,
        ledger: Option<&Ledger>,
        changed: impl Fn(&Address) -> bool,
    ) -> Result<(Audience, Vec<Revocation>), Error> {
        let (own_address, own_key) = self.device.account();
        let mut people: Vec<(&Address, Option<&PublicKey>)> = Vec::new();
        match (ledger, self.chat()) {
            (Some(ledger), _) if ledger.roster().role(self.device.account()).is_ok() => {
                people.extend(
                    ledger.roster().members.iter().map(|m| (&m.address, Some(&m.account_key))),
                );
            }
            (_, Chat::Person(peer)) => {
                people.push((own_address, Some(own_key)));
                people.extend((peer != own_address).then_some((peer, None)));
            }
            _ => {}
        }
        people.sort_unstable_by_key(|(address, _)| *address);
        let (mut readers, mut revocations) = (Vec::with_capacity(people.len()), Vec::new());
        for (address, key) in people {
            let since = ledger.and_then(|ledger| ledger.tenure(address)).map_or(0, |t| t.since);
            let old = self.audience.reader(address);
            if let Some(old) = old.filter(|old| old.since == since && !changed(address)) {
                readers.push(old.clone());
                continue;
            }
            let pin: Option<Pin> = self.tx.get(address)?;
            let mut reader = Reader {
                address: address.clone(),
                since,
                is_pinned: pin.is_some(),
                is_hushed: false,
                devices: Vec::new(),
            };
            if let Some(pin) = pin {
                let key = key.unwrap_or(&pin.pinned.key);
                let known = pin.account(key).into_iter().flat_map(|account| account.reachable());
                let others = known.filter(|known| known.keys.device != self.device.id());
                reader.devices.extend(others.map(|known| (known.keys.clone(), known.renewed_at)));
                reader.is_hushed =
                    *key != pin.pinned.key && self.tx.get::<Stance>(address)?.is_some();
                let needed = |gone: &Revocation| ledger.is_some_and(|ledger| ledger.needs(gone));
                revocations.extend(pin.revocations.into_iter().filter(needed));
            }
            readers.push(reader);
        }
        Ok((Audience::new(Readers(readers)), revocations))
    }
}
