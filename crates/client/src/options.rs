//! What a client takes from outside.

use std::num::NonZeroUsize;
use std::sync::Arc;

use chisu_core::envelope::{Ack, Envelope, Opened, Sealed};
use chisu_core::environment::Environment;
use chisu_core::keys::KeyCache;
use chisu_core::passphrase::Cost;
use chisu_link::{Tcp, Transport};

/// How a client runs. The default is the real world.
#[derive(Clone)]
pub struct Options {
    /// The clock and the randomness.
    pub environment: Environment,
    /// The way to the relay.
    pub transport: Arc<dyn Transport>,
    /// What each guess costs at a passphrase that this client sets.
    pub passphrase_cost: Cost,
    /// The most threads that a file or a search takes.
    pub threads: NonZeroUsize,
    /// What has been worked out from public keys. Clients that write to the same people can share it.
    pub key_cache: KeyCache,
    /// Sees each message's envelope, **with its secrets**. For demonstrations and experiments.
    pub observer: Option<Observer>,
    /// Is asked before each commit to the vault, which its error undoes. For simulating crashes.
    pub write_gate: Option<WriteGate>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            environment: Environment::default(),
            transport: Arc::new(Tcp),
            passphrase_cost: Cost::default(),
            threads: std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            key_cache: KeyCache::default(),
            observer: None,
            write_gate: None,
        }
    }
}

/// A function that is shown each [`Trace`].
pub type Observer = Arc<dyn Fn(Trace<'_>) + Send + Sync>;

/// A function that may fail a write.
pub type WriteGate = Arc<dyn Fn() -> std::io::Result<()> + Send + Sync>;

/// The values of Lu's steps for one message.
#[derive(Clone, Copy)]
pub enum Trace<'a> {
    /// S1 to S6.
    Sealed {
        /// M.
        message: &'a [u8],
        /// SK, the Salts and SC.
        sealed: &'a Sealed,
    },
    /// R1 to R4.
    Opened {
        /// SC as it arrived.
        envelope: &'a Envelope,
        /// SK and the Salt.
        opened: &'a Opened,
        /// M.
        message: &'a [u8],
    },
    /// The sender found an ACK to be one that it expected.
    Acknowledged(Ack),
}
