//! One Chisu device: its vault, conversations, outbox and sync. The `chisu` command is built on it.
//!
//! A [`Client`] owns one *home* folder. Writing and sending are separate steps:
//! [`queue`](Client::queue) puts a message safely in the vault, and [`sync`](Client::sync) fetches
//! mail and sends what is queued. Any number of clients and processes may share a home.
//!
//! ```
//! use chisu_client::{Client, Options, Status};
//!
//! # let folder = tempfile::tempdir()?;
//! # let (alice_home, bob_home) = (folder.path().join("alice"), folder.path().join("bob"));
//! # let relay = chisu_relay::Relay::found_or_open(folder.path(), &"example.org".parse()?, Default::default())?;
//! # let _server = relay.listen(Some("127.0.0.1:0"), &[])?;
//! # let day = std::time::Duration::from_hours(24);
//! # let (alice_link, bob_link) = (relay.invite(&"alice".parse()?, day)?.to_string(), relay.invite(&"bob".parse()?, day)?.to_string());
//! let mut alice = Client::join(&alice_home, &alice_link.parse()?, "her passphrase", Options::default())?;
//! let mut bob = Client::join(&bob_home, &bob_link.parse()?, "his passphrase", Options::default())?;
//!
//! let id = alice.queue(&alice.resolve("bob")?, "你好")?;
//! alice.sync()?;
//!
//! bob.sync()?;
//! while let Some(batch) = bob.unshown()? {
//!     assert_eq!(batch.entries[0].text(), Some("你好"));
//!     bob.mark_shown(batch)?;
//! }
//!
//! alice.sync()?;
//! assert_eq!(alice.status(id)?, Status::Delivered);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Calls block. To stay online, loop over [`receive`](Client::receive), `unshown` and
//! [`wait`](Client::wait), as `examples/echo_bot.rs` does. [`Options`] passes in the clock, the
//! randomness and the transport.
#![forbid(unsafe_code)]

mod archive;
mod backoff;
mod backup;
mod changes;
mod client;
mod contacts;
mod device;
mod devices;
mod enrol;
mod entry;
mod error;
mod event;
mod export;
mod files;
#[cfg(test)]
mod forgeries;
mod groups;
mod health;
mod history;
mod mls;
mod options;
mod relay;
mod report;
mod search;
mod sending;
mod summaries;
mod sync;
mod thread;
mod vault;
mod waker;

// The forgeries share a harness with the tests outside.
#[cfg(test)]
extern crate self as chisu_client;

pub use chisu_core::address::Address;
pub use chisu_core::content::{Attachment, Post};
pub use chisu_core::environment::Timestamp;
pub use chisu_core::ids::{ConversationId, DeviceId, EntryId};
pub use chisu_core::invitation::Invitation;
pub use chisu_core::limits::{MAX_FILE_BYTES, MAX_TEXT_BYTES};
pub use chisu_core::recovery::RecoveryCode;
pub use chisu_core::roster::{Effect, Member, Role, Roster, RuleError};
pub use chisu_core::safety_number::SafetyNumber;

pub use crate::changes::{Changes, Revision};
pub use crate::client::Client;
pub use crate::contacts::{Contact, Found, Person};
pub use crate::devices::{Link, OwnDevice};
pub use crate::entry::{Chat, Entry, Failure, Item, Message, Reaction, Status, Tally};
pub use crate::error::Error;
pub use crate::event::Event;
pub use crate::export::Exported;
pub use crate::files::{Meter, Staged};
pub use crate::groups::Group;
pub use crate::health::Probe;
pub use crate::history::{Batch, Entries, Window};
pub use crate::options::{Observer, Options, Trace, WriteGate};
pub use crate::report::{Delay, Rejection, Report};
pub use crate::sending::Draft;
pub use crate::summaries::Summary;
pub use crate::waker::Waker;
