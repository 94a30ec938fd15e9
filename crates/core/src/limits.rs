//! The limits that every device and relay applies. Each is set well above real use.

use std::time::Duration;

/// The text of one message, in bytes of UTF-8.
pub const MAX_TEXT_BYTES: usize = 64 << 10;

/// The part of an address before the `@`, in bytes of UTF-8.
pub const MAX_NAME_BYTES: usize = 64;

/// A domain's name, as in DNS.
pub const MAX_DOMAIN_BYTES: usize = 253;

/// The addresses that one relay advertises.
pub const MAX_RELAY_ADDRESSES: usize = 16;

/// The devices of one account.
pub const MAX_DEVICES: usize = 8;

/// An envelope's SC1: the longest text after MLS padding, or a Welcome for two full accounts.
pub const MAX_SC1_BYTES: usize = 256 << 10;

/// One gRPC message, in either direction.
pub const MAX_FRAME_BYTES: usize = 4 << 20;

/// The envelopes, deletions or notices in one call.
pub const MAX_BATCH: usize = 512;

/// A batch closes once it holds this much, so that with one more envelope it still fits a frame.
pub const BATCH_BYTES: usize = 2 << 20;

/// The one-use key packages that a relay holds for one device.
pub const MAX_KEY_PACKAGES: usize = 32;

/// One key package. Two hybrid public keys and a credential make about 3.3 KiB.
pub const MAX_KEY_PACKAGE_BYTES: usize = 8 << 10;

/// The sealed commit in one slot.
pub const MAX_SLOT_BYTES: usize = 256 << 10;

/// How long a message is retried, and how long a relay keeps mail and the content of slots.
pub const MESSAGE_LIFETIME: Duration = Duration::from_hours(30 * 24);
