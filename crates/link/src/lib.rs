//! The encrypted socket to a relay, from a device or a partner: TLS 1.3 with the SM suite of RFC 8998 and
//! raw public keys, and gRPC above it.
//!
//! A device reaches its relay through a [`Transport`]. [`Tcp`] is the real one; a test or a
//! simulation can pass in its own.
#![forbid(unsafe_code)]

mod calls;
mod client;
mod codec;
mod driver;
mod error;
mod gathered;
mod line;
mod memory;
mod server;
pub mod tls;

/// The messages of `proto/relay.proto`.
#[allow(missing_docs, clippy::all)]
pub mod proto {
    tonic::include_proto!("chisu.v1");
}

use std::sync::Arc;
use std::time::Duration;

use chisu_core::identity::RelayCard;
use chisu_crypto::sm2::SecretKey;
pub use prost::bytes::Bytes;

pub use crate::calls::{Call, Reply, Request};
pub use crate::client::Tcp;
pub use crate::driver::Driver;
pub use crate::error::LinkError;
pub use crate::line::Line;
pub use crate::memory::Room;
pub use crate::proto::Refusal;
pub use crate::server::{Session, serve};

/// A way to reach relays.
pub trait Transport: Send + Sync {
    /// Connects to the relay that `relay` describes, proving `key` if there is one.
    fn connect(
        &self,
        relay: &RelayCard,
        key: Option<&SecretKey>,
    ) -> Result<Arc<dyn Connection>, LinkError>;
}

/// One authenticated connection. Calls block, and several threads may make them at once.
pub trait Connection: Send + Sync {
    /// Makes one call.
    fn exchange(&self, request: Request) -> Result<Reply, LinkError>;
}

impl dyn Connection {
    /// Makes one call, with the reply's type.
    pub fn call<C: Call>(&self, call: C) -> Result<C::Reply, LinkError> {
        C::reply(self.exchange(call.into())?).ok_or(LinkError::BadReply)
    }
}

/// The longest that a relay holds a `Wait` call.
pub const MAX_WAIT: Duration = Duration::from_secs(25);

/// The largest HTTP/2 frame that either end takes. With the default, which is just a TLS record's
/// size, each frame of a blob would be two records and a system call.
const HTTP2_FRAME_BYTES: u32 = 128 << 10;
