//! What the nodes of a domain know of each other: their addresses, and whose turn it is to forward.

use std::time::Duration;

use chisu_core::address::Endpoint;
use chisu_core::environment::Timestamp;
use chisu_core::limits::MAX_RELAY_ADDRESSES;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::Tx;
use crate::Error;

#[derive(Default, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Addresses {
    /// Each with the time that a node last gave it.
    advertised: Vec<(Endpoint, Timestamp)>,
    /// An operator named them, so a start that names none keeps them.
    pub are_chosen: bool,
    /// Where a lone relay last listened, if that was on loopback.
    pub loopback: Option<Endpoint>,
}

impl Addresses {
    pub fn advertised(&self) -> Vec<Endpoint> {
        self.advertised.iter().map(|(address, _)| address.clone()).collect()
    }
}

impl Tx<'_> {
    pub fn addresses(&mut self) -> Result<Addresses, Error> {
        Ok(self.setting(ADDRESSES)?.unwrap_or_default())
    }

    /// A lone relay's addresses replace those before. A node's join those of the others.
    pub fn advertise(&mut self, own: &[Endpoint], mut all: Addresses) -> Result<(), Error> {
        let (now, is_cluster) = (self.now, self.options.database.is_some());
        let list = &mut all.advertised;
        list.retain(|(_, at)| own.is_empty() || (is_cluster && now - *at < ADDRESS_LIFETIME));
        for address in own {
            match list.iter_mut().find(|(known, _)| known == address) {
                Some((_, at)) => *at = now,
                None => list.push((address.clone(), now)),
            }
        }
        while list.len() > MAX_RELAY_ADDRESSES {
            list.remove((0..list.len()).min_by_key(|&index| list[index].1).unwrap_or(0));
        }
        self.put_setting(ADDRESSES, &all)
    }

    pub fn withdraw(&mut self, address: Endpoint) -> Result<(), Error> {
        let mut all = self.addresses()?;
        let place = all.advertised.iter().position(|(known, _)| *known == address);
        all.advertised.remove(place.ok_or(Error::NoSuchAddress(address))?);
        self.put_setting(ADDRESSES, &all)
    }

    /// Whether this node forwards to partners for now. If two ever do, mail is only repeated.
    pub fn take_turn(&mut self, node: u64) -> Result<bool, Error> {
        if self.options.database.is_none() {
            return Ok(true);
        }
        let (holder, since): (u64, Timestamp) = self.setting(TURN)?.unwrap_or_default();
        let age = (self.now - since).max(since - self.now);
        if holder != node && age < TURN_LENGTH {
            return Ok(false);
        }
        if age >= TURN_LENGTH / 3 {
            self.put_setting(TURN, &(node, self.now))?;
        }
        Ok(true)
    }
}

const ADDRESSES: &str = "addresses";
const TURN: &str = "turn";

/// How long a node that has stopped stays advertised.
const ADDRESS_LIFETIME: Duration = Duration::from_hours(7 * 24);
const TURN_LENGTH: Duration = Duration::from_secs(3);
