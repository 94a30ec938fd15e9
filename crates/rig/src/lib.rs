//! Real parts for tests and benchmarks, all on loopback.
#![forbid(unsafe_code)]

#[cfg(unix)]
mod postgres;
mod puppet;
mod wiretap;

use std::net::{Ipv4Addr, SocketAddr};

use chisu_core::environment::Random;

#[cfg(unix)]
pub use crate::postgres::Postgres;
pub use crate::puppet::{Puppet, envelope};
pub use crate::wiretap::Wiretap;

/// An address that stays free while its server restarts. On Linux it is a loopback host of its own,
/// from which no connection takes a port.
pub fn own_address() -> SocketAddr {
    let [a, b, c, port] = Random::system().bytes();
    let host =
        if cfg!(target_os = "linux") { [127, a | 1, b, c.clamp(1, 254)] } else { [127, 0, 0, 1] };
    (Ipv4Addr::from(host), 20_000 + u16::from(port) * 16 + u16::from(a & 15)).into()
}
