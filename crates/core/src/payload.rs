//! What devices tell each other to keep a conversation whole, in envelopes and in slots.

use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use crate::codec::V1;
use crate::envelope::Ack;
use crate::header::Standing;
use crate::ids::{BlobId, ConversationId, EntryId, StreamId};
use crate::sealed::{Digest, FileKey};

/// `opaque<V>`, copied whole and not byte by byte.
#[derive(Clone, Debug, Default, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Bytes(#[mls_codec(with = "mls_rs_codec::byte_vec")] pub Vec<u8>);

/// A sealed file on a relay, and all that is needed to open it.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Blob {
    /// Its name on the relay.
    pub id: BlobId,
    /// Its length as sealed.
    pub length: u64,
    /// Its file key.
    pub key: FileKey,
    /// Keeps one of its readers, who all have the key, from passing off another file.
    pub digest: Digest,
}

/// Bytes that may be too many for an envelope or a slot.
#[derive(Clone, Debug, MlsSize, MlsEncode, MlsDecode)]
#[repr(u8)]
pub enum Parcel {
    /// The bytes themselves.
    Inline(Bytes) = 1u8,
    /// Where to get them.
    Stored(Blob) = 2u8,
}

/// Our extension in the MLS group context.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Charter {
    /// The version of the rules.
    pub rules: V1,
    /// The conversation that the group carries.
    pub conversation: ConversationId,
    /// 0 for the first group, and higher for each successor.
    pub generation: u32,
}

/// All that a device needs to join a group.
#[derive(Clone, Debug, MlsSize, MlsEncode, MlsDecode)]
pub struct Welcome {
    /// The MLS Welcome message.
    pub welcome: Bytes,
    /// The ratchet tree.
    pub tree: Bytes,
    /// The whole ledger. A direct conversation has none.
    pub amendments: Vec<Bytes>,
}

/// Tells of a parting, to somebody who has missed it.
#[derive(Clone, Debug, Default, MlsSize, MlsEncode, MlsDecode)]
pub struct Farewell {
    /// In the sender's roster the sender is in, and the receiver out.
    pub is_dismissal: bool,
    /// The ledger up to the parting.
    pub amendments: Vec<Bytes>,
}

/// What a slot's parcel holds.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Commit {
    /// The MLS commit.
    pub commit: Bytes,
    /// The amendments that this group has not carried before.
    pub amendments: Vec<Bytes>,
}

/// A receiver's word on one message.
#[derive(Clone, Debug, MlsSize, MlsEncode, MlsDecode)]
pub struct Receipt {
    /// The message.
    pub message: EntryId,
    /// What became of it.
    pub outcome: Outcome,
}

/// What became of a message.
#[derive(Clone, Copy, Debug, MlsSize, MlsEncode, MlsDecode)]
#[repr(u8)]
pub enum Outcome {
    /// It is in the vault, as Lu's ACK proves.
    Stored(Ack) = 1u8,
    /// Somebody has read it.
    Read = 2u8,
    /// MLS did not open it, so a retry must be encrypted anew.
    Unreadable = 3u8,
}

/// Asks a device for its messages again, or for a place in the group.
#[derive(Clone, Debug, Default, MlsSize, MlsEncode, MlsDecode)]
pub struct Ask {
    /// What is missing here of that device's streams.
    pub missing: Vec<Stretch>,
    /// The asking device wants to be added again.
    pub rejoin: Option<Rejoin>,
    /// The [`Latest::round`] that this answers.
    pub answers: Option<u64>,
}

/// A request to be added again.
#[derive(Clone, Copy, Debug, MlsSize, MlsEncode, MlsDecode)]
pub struct Rejoin {
    /// The best standing that the device has heard of. A leaf that was added later than this has
    /// met the request already.
    pub heard_of: Option<Standing>,
}

/// Tells a device what has been sent for it, and by its header, where the conversation stands.
#[derive(Clone, Debug, MlsSize, MlsEncode, MlsDecode)]
pub struct Latest {
    /// To be returned in an [`Ask`].
    pub round: u64,
    /// For each of the sender's streams, the numbers that the receiver is entitled to.
    pub sent: Vec<Stretch>,
}

/// Some of one stream's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Stretch {
    /// The stream.
    pub stream: StreamId,
    /// The numbers.
    pub span: Span,
}

/// The sequence numbers from `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Span {
    /// The first number.
    pub start: u64,
    /// One more than the last.
    pub end: u64,
}

impl Span {
    /// Whether `number` is in the span.
    pub fn contains(self, number: u64) -> bool {
        (self.start..self.end).contains(&number)
    }
}
