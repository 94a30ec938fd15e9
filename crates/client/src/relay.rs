//! This device's connection to its relay, made when it is first needed and again when it breaks.

use std::sync::Arc;

use chisu_core::account::Revocation;
use chisu_core::address::Endpoint;
use chisu_core::codec::Wire;
use chisu_core::environment::Timestamp;
use chisu_core::identity::RelayCard;
use chisu_core::limits::MAX_RELAY_ADDRESSES;
use chisu_link::proto::HelloRequest;
use chisu_link::{Call, Connection, LinkError};

use crate::device::Device;

#[derive(Clone)]
pub(crate) struct Relay {
    device: Device,
    announced: Announcement,
    card: RelayCard,
    /// The card has addresses that the vault lacks.
    moved: bool,
    connection: Option<Arc<dyn Connection>>,
}

/// What a device tells the directory of its account, with each connection.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Announcement {
    pub revocations: Vec<Revocation>,
    pub renewed_at: Timestamp,
}

impl Relay {
    pub fn new(device: Device) -> Self {
        let (card, announced) = (device.identity.relay.clone(), Announcement::default());
        Self { card, announced, device, moved: false, connection: None }
    }

    pub fn card(&self) -> &RelayCard {
        &self.card
    }

    /// If it is news, the next call makes a new connection, which carries it.
    pub fn announce(&mut self, announcement: Announcement) {
        if self.announced != announcement {
            (self.announced, self.connection) = (announcement, None);
        }
    }

    /// Every call is safe to repeat, so one that finds an old connection dead goes on a new one.
    pub fn call<C: Call + Clone>(&mut self, call: C) -> Result<C::Reply, LinkError> {
        if let Some(connection) = &self.connection {
            match connection.call(call.clone()) {
                Err(LinkError::Broken(_)) => self.connection = None,
                answered => return answered,
            }
        }
        self.connect()?.call(call)
    }

    pub fn connect(&mut self) -> Result<&Arc<dyn Connection>, LinkError> {
        let identity = &self.device.identity;
        let connection = self.device.options.transport.connect(&self.card, Some(&identity.sign))?;
        let hello = connection.call(HelloRequest {
            credential: identity.credential.to_wire(),
            token: identity.joining.as_ref().map(Wire::to_wire),
            revocations: self.announced.revocations.iter().map(Wire::to_wire).collect(),
            renewed_at: self.announced.renewed_at.0,
        })?;
        self.learn(hello.addresses.iter().filter_map(|address| address.parse().ok()));
        Ok(self.connection.insert(connection))
    }

    /// The card, if it has changed since this was last asked.
    pub fn take_new_card(&mut self) -> Option<RelayCard> {
        std::mem::take(&mut self.moved).then(|| self.card.clone())
    }

    /// Old addresses stay behind the new, so that an operator's slip strands nobody.
    fn learn(&mut self, advertised: impl Iterator<Item = Endpoint>) {
        let mut addresses = Vec::new();
        for address in advertised.chain(self.card.addresses.iter().cloned()) {
            if addresses.len() < MAX_RELAY_ADDRESSES && !addresses.contains(&address) {
                addresses.push(address);
            }
        }
        self.moved |= addresses != self.card.addresses;
        self.card.addresses = addresses;
    }
}
