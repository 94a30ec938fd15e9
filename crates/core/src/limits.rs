//! The limits that every device and relay applies. Each is set well above real use.

use std::time::Duration;

/// The text of one message, in bytes of UTF-8.
pub const MAX_TEXT_BYTES: usize = 64 << 10;

/// The part of an address before the `@`, in bytes of UTF-8.
pub const MAX_NAME_BYTES: usize = 64;

/// A domain's name, as in DNS.
pub const MAX_DOMAIN_BYTES: usize = 253;

/// A display name or a department, in bytes of UTF-8.
pub const MAX_LABEL_BYTES: usize = 256;

/// The keys of a domain's partners, present and former.
pub const MAX_PARTNERS: usize = 256;

/// The addresses that one relay advertises.
pub const MAX_RELAY_ADDRESSES: usize = 16;

/// The devices of one account.
pub const MAX_DEVICES: usize = 8;

/// The devices that one account may revoke.
pub const MAX_REVOCATIONS: usize = 256;

/// The people in one group.
pub const MAX_MEMBERS: usize = 2000;

/// A group's name, in bytes of UTF-8.
pub const MAX_GROUP_NAME_BYTES: usize = 128;

/// The changes to one group's roster, all of which each member keeps.
pub const MAX_AMENDMENTS: usize = 50_000;

/// Their size together. One takes about 450 bytes, and 90 more for each person that it adds.
pub const MAX_LEDGER_BYTES: u64 = 32 << 20;

/// The people whom one message mentions.
pub const MAX_MENTIONS: usize = 100;

/// One reaction, in bytes of UTF-8. The longest emoji takes 35.
pub const MAX_REACTION_BYTES: usize = 64;

/// The messages that one list of receipts or read marks names.
pub const MAX_MARKS: usize = 2048;

/// An attachment's name, in bytes of UTF-8.
pub const MAX_FILE_NAME_BYTES: usize = 1024;

/// An attachment, before it is sealed.
pub const MAX_FILE_BYTES: u64 = 4 << 30;

/// What one call moves of a blob.
pub const BLOB_PIECE_BYTES: usize = 1 << 20;

/// A commit, or a Welcome with its tree and ledger, for the largest group.
pub const MAX_PARCEL_BYTES: u64 = 128 << 20;

/// An envelope's SC1: the longest text after MLS padding, with the longest header.
pub const MAX_SC1_BYTES: usize = 256 << 10;

/// One gRPC message, in either direction.
pub const MAX_FRAME_BYTES: usize = 4 << 20;

/// The envelopes, deletions, names or claims in one call.
pub const MAX_BATCH: usize = 512;

/// A batch closes once it holds this much, so that with one more envelope it still fits a frame.
pub const BATCH_BYTES: usize = 2 << 20;

/// The one-use key packages that a relay holds for one device.
pub const MAX_KEY_PACKAGES: usize = 32;

/// One key package. Two hybrid public keys and a signature key make about 3 KiB.
pub const MAX_KEY_PACKAGE_BYTES: usize = 8 << 10;

/// The sealed commit in one slot.
pub const MAX_SLOT_BYTES: usize = 256 << 10;

/// How long a message is retried, and how long by default a relay keeps mail, blobs and the content of slots.
pub const MESSAGE_LIFETIME: Duration = Duration::from_hours(30 * 24);
