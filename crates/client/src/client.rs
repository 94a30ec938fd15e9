//! The client itself: opening a home, and its passphrase.

use std::path::Path;

use chisu_core::address::Address;
use chisu_core::ids::DeviceId;

use crate::device::{Device, Identity};
use crate::enrol::Inheritance;
use crate::relay::Relay;
use crate::sync::Memory;
use crate::vault::Vault;
use crate::{Chat, Error, Options};

/// One device, unlocked.
pub struct Client {
    pub(crate) vault: Vault,
    pub(crate) device: Device,
    pub(crate) relay: Relay,
    pub(crate) memory: Memory,
}

impl Client {
    /// Whether `home` has a vault, so that a passphrase is worth asking for.
    pub fn exists(home: &Path) -> Result<bool, Error> {
        Vault::exists(home)
    }

    /// Unlocks the device in `home`. It does not touch the network.
    pub fn open(home: &Path, passphrase: &str, options: Options) -> Result<Self, Error> {
        let vault = Vault::open(home, passphrase, &options)?;
        let (identity, inheritance) =
            vault.read(|tx| Ok((tx.get::<Identity>(&())?, tx.get::<Inheritance>(&())?)))?;
        let identity =
            identity.filter(|identity| identity.joining.is_none() && inheritance.is_none());
        let identity = identity.ok_or_else(|| Error::JoinUnfinished(home.into()))?;
        let client = Self::new(vault, Device::new(identity, options));
        client.erase_doomed().map(|()| client)
    }

    pub(crate) fn new(vault: Vault, device: Device) -> Self {
        Self { vault, relay: Relay::new(device.clone()), device, memory: Memory::default() }
    }

    /// A second client on the same home, for another thread, without unlocking again.
    pub fn try_clone(&self) -> Result<Self, Error> {
        Ok(Self::new(self.vault.try_clone()?, self.device.clone()))
    }

    /// This account's address.
    pub fn address(&self) -> &Address {
        self.device.address()
    }

    /// This device's id.
    pub fn device_id(&self) -> DeviceId {
        self.device.id()
    }

    /// Reads a full address, or a bare name as one in this domain.
    pub fn resolve(&self, name_or_address: &str) -> Result<Address, Error> {
        Ok(Address::parse_in(name_or_address, &self.address().domain)?)
    }

    /// Reads a conversation as people name it: an address, a bare name, or `group:` and a group's
    /// name or id.
    pub fn resolve_chat(&self, text: &str) -> Result<Chat, Error> {
        match text.trim_start().strip_prefix("group:") {
            Some(group) => self.resolve_group(group).map(Chat::Group),
            None => self.resolve(text).map(Chat::Person),
        }
    }

    /// Wraps the vault's key under a new passphrase. Copies made earlier keep the old one.
    pub fn change_passphrase(&mut self, passphrase: &str) -> Result<(), Error> {
        self.vault.change_passphrase(passphrase, self.device.options.passphrase_cost)
    }
}
