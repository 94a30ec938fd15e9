//! How a relay runs.

use std::num::NonZeroU32;
use std::time::Duration;

use chisu_core::environment::Environment;
use chisu_core::limits::MESSAGE_LIFETIME;

use crate::DatabaseUrl;

/// How a relay runs. Rates and connections are counted by each node for itself.
#[derive(Clone)]
pub struct Options {
    /// PostgreSQL, in place of the SQLite file in the relay's folder.
    pub database: Option<DatabaseUrl>,
    /// How long mail, attachments and the content of slots are kept.
    pub retention: Duration,
    /// The envelopes that one device's mailbox holds.
    pub mailbox_envelopes: u64,
    /// The bytes that one device's mailbox holds.
    pub mailbox_bytes: u64,
    /// The bytes of one account's attachments and backup.
    pub blob_bytes: u64,
    /// The mebibytes of mail and slots that one account may write in a day.
    pub daily_mib: NonZeroU32,
    /// The small calls that one account may make in a second. A large call counts as many.
    pub calls_per_second: NonZeroU32,
    /// The connections that one IPv4 address, or one IPv6 network, may open in a second.
    pub connections_per_second: NonZeroU32,
    /// The connections that are held at once.
    pub max_connections: usize,
    /// Whom the audit log names.
    pub operator: String,
    /// The clock and the randomness.
    pub environment: Environment,
}

impl Default for Options {
    fn default() -> Self {
        let at_least_one = |number| NonZeroU32::new(number).unwrap_or(NonZeroU32::MIN);
        Self {
            database: None,
            retention: MESSAGE_LIFETIME,
            mailbox_envelopes: 200_000,
            mailbox_bytes: 1 << 30,
            blob_bytes: 32 << 30,
            daily_mib: at_least_one(8 << 10),
            calls_per_second: at_least_one(2500),
            connections_per_second: at_least_one(500),
            max_connections: 50_000,
            operator: String::new(),
            environment: Environment::default(),
        }
    }
}
