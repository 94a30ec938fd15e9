//! The lines of a conversation, as users see them.

use std::fmt;

use chisu_core::address::Address;
use chisu_core::environment::Timestamp;
use chisu_core::ids::EntryId;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

/// A message, or something that happened in a conversation.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
#[non_exhaustive]
pub struct Entry {
    /// For a message, the same on the sender's device and the receiver's.
    pub id: EntryId,
    /// The other person.
    pub conversation: Address,
    /// Who wrote the message, or whom the event is about.
    pub from: Address,
    /// For a message, by its sender's clock.
    pub sent_at: Timestamp,
    /// The text or the event.
    pub item: Item,
    /// On one's own messages, how far they have got.
    pub status: Option<Status>,
    /// It arrived after messages that its sender wrote later. History has it in its right place.
    pub late: bool,
}

impl Entry {
    /// The text, if this is a message.
    pub fn text(&self) -> Option<&str> {
        match &self.item {
            Item::Text(text) => Some(text),
            Item::Event(_) => None,
        }
    }
}

/// What an entry holds.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
#[repr(u8)]
pub enum Item {
    /// What somebody wrote, byte for byte. Escape it before it reaches a terminal or a page.
    Text(String) = 1u8,
    /// What happened.
    Event(Event) = 2u8,
}

/// Something that happened in a conversation. `Display` gives a sentence about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
#[repr(u8)]
#[non_exhaustive]
pub enum Event {
    /// This many messages are missing here. Each that is recovered takes its place in history.
    Gap(u64) = 1u8,
    /// The directory offers a new account key for the person.
    KeyChanged = 2u8,
    /// The new key was accepted.
    KeyAccepted = 3u8,
    /// The person moved the conversation to a successor group.
    Restarted = 4u8,
    /// This many of one's own messages failed, for this reason.
    NotDelivered((u64, Failure)) = 5u8,
    /// This device's vault was put back from a copy. It is in the conversation with oneself.
    OldVault = 6u8,
}

impl Event {
    /// A stable name for programs.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gap(_) => "gap",
            Self::KeyChanged => "key_changed",
            Self::KeyAccepted => "key_accepted",
            Self::Restarted => "restarted",
            Self::NotDelivered(_) => "not_delivered",
            Self::OldVault => "old_vault",
        }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let messages = |count: &u64| match count {
            1 => "1 message".to_owned(),
            _ => format!("{count} messages"),
        };
        match self {
            Self::Gap(count) => write!(f, "{} missing here, and asked for again", messages(count)),
            Self::KeyChanged => f.write_str(
                "has a new key; nothing is sent or shown until you compare safety numbers and accept it",
            ),
            Self::KeyAccepted => f.write_str("has a new key, which you accepted"),
            Self::OldVault => f.write_str(
                "this device was put back from a copy; contacts are asked for what it missed, \
                 but anybody who first wrote since the copy must write again",
            ),
            Self::Restarted => f.write_str("restarted the conversation's encryption to repair it"),
            Self::NotDelivered((count, why)) => write!(f, "{} failed: {why}", messages(count)),
        }
    }
}

/// How far one's own message has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
#[repr(u8)]
#[non_exhaustive]
pub enum Status {
    /// Safe in the outbox.
    Queued = 1u8,
    /// On the relay's disk.
    Sent = 2u8,
    /// In the recipient's vault, as their ACK proves.
    Delivered = 3u8,
    /// It will not be tried again.
    Failed(Failure) = 4u8,
}

impl Status {
    /// A stable name for programs.
    pub fn name(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Sent => "sent",
            Self::Delivered => "delivered",
            Self::Failed(_) => "failed",
        }
    }
}

/// Why a message was given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, MlsSize, MlsEncode, MlsDecode)]
#[repr(u8)]
#[non_exhaustive]
pub enum Failure {
    /// The name was never invited.
    #[error("nobody has that name in this domain; check it, or have them invited")]
    NoSuchPerson = 1u8,
    /// No ACK came within the message's lifetime. One that comes later still delivers it.
    #[error("no receipt came within 30 days, so they may not have it; send it again if it matters")]
    Expired = 2u8,
    /// It was encrypted for an account key that has since been replaced.
    #[error("it was written for their old key; send it again if it is meant for the new one")]
    KeyChanged = 3u8,
}
