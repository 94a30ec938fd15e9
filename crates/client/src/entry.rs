//! The lines of a conversation, as users see them.

use chisu_core::address::Address;
use chisu_core::content::Post;
use chisu_core::environment::Timestamp;
use chisu_core::ids::{ConversationId, EntryId};
use chisu_core::roster::RuleError;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use crate::Event;

/// A conversation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, MlsSize, MlsEncode, MlsDecode)]
#[repr(u8)]
pub enum Chat {
    /// With one person. With oneself, it holds notes.
    Person(Address) = 1u8,
    /// A group.
    Group(ConversationId) = 2u8,
}

impl From<&Address> for Chat {
    fn from(address: &Address) -> Self {
        Self::Person(address.clone())
    }
}

impl From<ConversationId> for Chat {
    fn from(group: ConversationId) -> Self {
        Self::Group(group)
    }
}

impl From<&Chat> for Chat {
    fn from(chat: &Chat) -> Self {
        chat.clone()
    }
}

/// A message, or something that happened in a conversation.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
#[non_exhaustive]
pub struct Entry {
    /// For a message, the same on every device.
    pub id: EntryId,
    /// Where it stands.
    pub conversation: Chat,
    /// Who wrote the message, or who caused the event or is its subject.
    pub from: Address,
    /// For a message, by its sender's clock.
    pub sent_at: Timestamp,
    /// The message or the event.
    pub item: Item,
    /// On one's own messages, how far they have got.
    pub status: Option<Status>,
    /// On one's own messages in a group, how many people they have reached.
    pub tally: Option<Tally>,
    /// It arrived after messages that its sender wrote later. History has it in its right place.
    pub late: bool,
    /// It is somebody else's message, and none of this account's devices has marked it read.
    pub unread: bool,
}

impl Entry {
    pub(crate) fn new(
        id: EntryId,
        conversation: Chat,
        from: Address,
        sent_at: Timestamp,
        item: Item,
    ) -> Self {
        let (status, tally) = (None, None);
        Self { id, conversation, from, sent_at, item, status, tally, late: false, unread: false }
    }

    /// The message, if this is one.
    pub fn message(&self) -> Option<&Message> {
        match &self.item {
            Item::Message(message) => Some(message),
            Item::Event(_) => None,
        }
    }

    /// The text, if this is a message.
    pub fn text(&self) -> Option<&str> {
        self.message().map(|message| message.post.text.as_str())
    }
}

/// What an entry holds.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
#[repr(u8)]
pub enum Item {
    /// What somebody wrote.
    Message(Message) = 1u8,
    /// What happened.
    Event(Event) = 2u8,
}

/// A post, and what has become of it.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
#[non_exhaustive]
pub struct Message {
    /// Its text is that of the latest edit.
    pub post: Post,
    /// When it was last edited, by its author's clock.
    pub edited_at: Option<Timestamp>,
    /// At most one for each person.
    pub reactions: Vec<Reaction>,
    /// When this device will erase it.
    pub disappears_at: Option<Timestamp>,
}

/// One person's reaction.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
#[non_exhaustive]
pub struct Reaction {
    /// Whose.
    pub from: Address,
    /// Usually an emoji. It is its sender's text, so escape it.
    pub text: String,
    /// When, by their clock.
    pub at: Timestamp,
}

/// How many people have a message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
#[non_exhaustive]
pub struct Tally {
    /// Those whom it was sent to.
    pub recipients: u32,
    /// Those who have it on a device.
    pub delivered: u32,
    /// Those who have read it, and say so.
    pub read: u32,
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
    /// On a device of each recipient, as their ACKs prove.
    Delivered = 3u8,
    /// Each recipient has read it.
    Read = 4u8,
    /// It will not be tried again.
    Failed(Failure) = 5u8,
}

impl Status {
    /// A stable name for programs.
    pub fn name(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Sent => "sent",
            Self::Delivered => "delivered",
            Self::Read => "read",
            Self::Failed(_) => "failed",
        }
    }
}

/// Why a message was given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, MlsSize, MlsEncode, MlsDecode)]
#[repr(u8)]
#[non_exhaustive]
pub enum Failure {
    /// The name was never invited, or its holder has left.
    #[error("nobody has that name, or they have left; check it, or have them invited")]
    NoSuchPerson = 1u8,
    /// No ACK came within the message's lifetime. One that comes later still delivers it.
    #[error("no receipt came within 30 days, so they may not have it; send it again if it matters")]
    Expired = 2u8,
    /// It was encrypted for an account key that has since been replaced.
    #[error("it was written for their old key; send it again if it is meant for the new one")]
    KeyChanged = 3u8,
    /// The group's roster changed before it had arrived.
    #[error(transparent)]
    NotAllowed(RuleError) = 4u8,
    /// The relay has no room for its file.
    #[error("your files fill your space on the relay; wait for some to expire, or ask your admin")]
    Quota = 5u8,
    /// The copy of its file in the home is gone.
    #[error("the copy of its file is gone from this device; send the file again")]
    FileLost = 6u8,
    /// It was in the outbox of the device whose backup this one restored.
    #[error("it had not left the old device at its last backup; send it again if it matters")]
    DeviceLost = 7u8,
    /// The address is in a domain that is not a partner.
    #[error(
        "their domain is not a partner, or has not added this one; check the address, or ask your admin"
    )]
    NotAPartner = 8u8,
}
