//! Checks for somebody who wants to know why chat does not work.

use std::time::{Duration, Instant};

use chisu_core::address::Endpoint;

use crate::{Client, Error};

/// How one of the relay's addresses answered.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Probe {
    /// The time to connect, and for each end to prove itself.
    pub took: Duration,
    /// The milliseconds by which this device's clock is ahead of the relay's.
    pub clock_ahead_ms: i64,
}

impl Client {
    /// Opens all that the vault holds. Returns the number of history's entries.
    pub fn check_vault(&self) -> Result<u64, Error> {
        self.vault.read(|tx| tx.check())
    }

    /// The addresses that this device knows for its relay.
    pub fn relay_addresses(&self) -> &[Endpoint] {
        &self.relay.card().addresses
    }

    /// Connects to one address alone.
    pub fn probe(&self, address: &Endpoint) -> Result<Probe, Error> {
        let start = Instant::now();
        let (_, hello) = self.relay.only_at(address.clone()).connect()?;
        let clock_ahead_ms = self.device.now().0.checked_signed_diff(hello.now).unwrap_or(i64::MAX);
        Ok(Probe { took: start.elapsed(), clock_ahead_ms })
    }
}
