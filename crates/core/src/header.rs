//! The signed header inside every envelope. It tells a receiver whom to ask when the message will
//! not open, and shows gaps and forks.

use std::cmp::{Ordering, Reverse};

use chisu_crypto::sm3::Sm3;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use crate::address::Address;
use crate::codec::Wire;
use crate::ids::{ConversationId, DeviceId, GroupId, MessageId, StreamId};

/// What the sending device vouches for, together with SM3(M).
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Header {
    /// The sender's account.
    pub sender: Address,
    /// The sending device.
    pub device: DeviceId,
    /// Binds the envelope to its readers: it means nothing in another conversation.
    pub conversation: ConversationId,
    /// In a direct conversation, the other person, whom the sender's own devices must be told.
    pub peer: Option<Address>,
    /// Where the sender stands in the conversation, if it is in a group.
    pub standing: Option<Standing>,
    /// With `device`, tells a repeat from a new message.
    pub id: MessageId,
    /// What M is.
    pub kind: Kind,
    /// On a message, those who joined since the sender's last one, and so have missed nothing.
    pub newcomers: Vec<Tag>,
}

/// Stands for an address in a long list.
pub type Tag = [u8; 8];

/// The start of a hash of `address`.
pub fn tag(address: &Address) -> Tag {
    let digest = Sm3::new().chain("chisu/1 tag").chain(address.to_wire()).finalize();
    std::array::from_fn(|index| digest[index])
}

/// What an envelope's M holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
#[repr(u8)]
pub enum Kind {
    /// An MLS private message with a [`Content`](crate::content::Content).
    Message(Sequence) = 1u8,
    /// A [`Parcel`](crate::payload::Parcel) with a [`Welcome`](crate::payload::Welcome).
    Welcome = 2u8,
    /// A list of [`Receipt`](crate::payload::Receipt)s.
    Receipts = 3u8,
    /// An [`Ask`](crate::payload::Ask).
    Ask = 4u8,
    /// A [`Latest`](crate::payload::Latest).
    Latest = 5u8,
    /// A parcel with a [`Farewell`](crate::payload::Farewell).
    Farewell = 6u8,
}

/// A message's place among those that its device sent in the conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Sequence {
    /// The run of numbers. A vault that was put back from a copy starts a new one.
    pub stream: StreamId,
    /// Counts from 0.
    pub number: u64,
}

/// One epoch of one group. Of two that cannot be joined up, the greater wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, MlsSize, MlsEncode, MlsDecode)]
pub struct Standing {
    /// The group.
    pub group: GroupRank,
    /// The epoch.
    pub epoch: u64,
    /// A hash of the epoch authenticator. Two values for one epoch are a fork.
    pub check: [u8; 32],
}

/// A group, ordered so that the greater one wins: the highest generation, then the lowest id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct GroupRank {
    /// 0 for a conversation's first group.
    pub generation: u32,
    /// The MLS group id.
    pub id: GroupId,
}

impl Ord for GroupRank {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.generation, Reverse(self.id)).cmp(&(other.generation, Reverse(other.id)))
    }
}

impl PartialOrd for GroupRank {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
