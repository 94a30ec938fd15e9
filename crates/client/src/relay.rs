//! This device's connection to its relay, made when it is first needed and again when it breaks.

use std::sync::Arc;

use chisu_core::account::Revocation;
use chisu_core::address::Endpoint;
use chisu_core::codec::Wire;
use chisu_core::environment::Timestamp;
use chisu_core::identity::RelayCard;
use chisu_core::limits::MAX_RELAY_ADDRESSES;
use chisu_link::proto::{HelloReply, HelloRequest};
use chisu_link::{Call, Connection, LinkError, Refusal};

use crate::device::Device;

#[derive(Clone)]
pub(crate) struct Relay {
    device: Device,
    announced: Announcement,
    card: RelayCard,
    /// The card has addresses that the vault lacks.
    moved: bool,
    /// How many of the card's addresses go to the back of the line, as their nodes were out of order.
    passed_over: usize,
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
        Self { card, announced, device, moved: false, passed_over: 0, connection: None }
    }

    pub fn card(&self) -> &RelayCard {
        &self.card
    }

    pub fn only_at(&self, address: Endpoint) -> Self {
        let card = RelayCard { addresses: vec![address], ..self.card.clone() };
        Self { card, connection: None, ..self.clone() }
    }

    /// If it is news, the next call makes a new connection, which carries it.
    pub fn announce(&mut self, announcement: Announcement) {
        if self.announced != announcement {
            (self.announced, self.connection) = (announcement, None);
        }
    }

    /// Every call is safe to repeat. One that finds an old connection dead goes on a new one, and
    /// one that finds a node out of order goes to another.
    pub fn call<C: Call + Clone>(&mut self, call: C) -> Result<C::Reply, LinkError> {
        let mut others = self.card.addresses.len().min(NODES_TRIED).saturating_sub(1);
        loop {
            let was_connected = self.connection.is_some();
            let answer = match &self.connection {
                Some(connection) => connection.call(call.clone()),
                None => self.connect().and_then(|(connection, _)| connection.call(call.clone())),
            };
            let Err(error @ (LinkError::Broken(_) | LinkError::Refused(Refusal::StorageFailed))) =
                answer
            else {
                return answer;
            };
            self.connection = None;
            if !was_connected {
                others = others.checked_sub(1).ok_or(error)?;
                self.passed_over += 1;
            }
        }
    }

    pub fn connect(&mut self) -> Result<(Arc<dyn Connection>, HelloReply), LinkError> {
        let (identity, mut card) = (&self.device.identity, self.card.clone());
        card.addresses.rotate_left(self.passed_over % self.card.addresses.len().max(1));
        let connection = self.device.options.transport.connect(&card, Some(&identity.sign))?;
        let hello = connection.call(HelloRequest {
            credential: identity.credential.to_wire(),
            token: identity.joining.as_ref().map(Wire::to_wire),
            revocations: self.announced.revocations.iter().map(Wire::to_wire).collect(),
            renewed_at: self.announced.renewed_at.0,
            admission: identity.admission.0.clone(),
        })?;
        self.learn(hello.addresses.iter().filter_map(|address| address.parse().ok()));
        Ok((self.connection.insert(connection).clone(), hello))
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

/// By one call.
const NODES_TRIED: usize = 3;
