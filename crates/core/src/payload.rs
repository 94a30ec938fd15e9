//! What an envelope's M holds, for each [`Kind`](crate::header::Kind).

use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use crate::codec::V1;
use crate::envelope::Ack;
use crate::environment::Timestamp;
use crate::ids::{MessageId, StreamId};
use crate::roster::Roster;

/// The plaintext of an MLS application message.
#[derive(Clone, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Content {
    /// The format.
    pub version: V1,
    /// When it was written, by the sender's clock.
    pub sent_at: Timestamp,
    /// What was said.
    pub body: Body,
}

/// What a person said.
#[derive(Clone, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
#[repr(u8)]
pub enum Body {
    /// Plain text.
    Text(String) = 1u8,
}

/// All that a device needs to join a group.
#[derive(Clone, Debug, MlsSize, MlsEncode, MlsDecode)]
pub struct Welcome {
    /// The MLS Welcome message.
    #[mls_codec(with = "mls_rs_codec::byte_vec")]
    pub welcome: Vec<u8>,
    /// The ratchet tree.
    #[mls_codec(with = "mls_rs_codec::byte_vec")]
    pub tree: Vec<u8>,
    /// The roster whose hash the group's context holds.
    pub roster: Roster,
}

/// Lu's ACK for one message.
#[derive(Clone, Debug, MlsSize, MlsEncode, MlsDecode)]
pub struct Receipt {
    /// The message, by the id in its header.
    pub message: MessageId,
    /// SM3 of the Salt in its SC2.
    pub ack: Ack,
}

/// Asks a sender for messages again.
#[derive(Clone, Debug, MlsSize, MlsEncode, MlsDecode)]
pub struct Resend {
    /// What the asking device has of each stream that it knows.
    pub streams: Vec<StreamReport>,
    /// Also asks for everything after that, as a vault that was put back from a copy must.
    pub catch_up: bool,
}

/// What a device has received of one stream.
#[derive(Clone, Debug, MlsSize, MlsEncode, MlsDecode)]
pub struct StreamReport {
    /// The stream.
    pub stream: StreamId,
    /// One more than the highest number seen.
    pub next: u64,
    /// The numbers below `next` that are missing.
    pub missing: Vec<Span>,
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
