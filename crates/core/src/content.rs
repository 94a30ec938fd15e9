//! What people say: the plaintext of an MLS application message.

use chisu_crypto::sm2::PublicKey;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use crate::address::Address;
use crate::codec::{self, V1};
use crate::environment::Timestamp;
use crate::ids::EntryId;
use crate::limits::{
    MAX_FILE_BYTES, MAX_FILE_NAME_BYTES, MAX_MARKS, MAX_MENTIONS, MAX_REACTION_BYTES,
    MAX_TEXT_BYTES,
};
use crate::payload::Blob;

/// One message.
#[derive(Clone, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Content {
    /// The format.
    pub version: V1,
    /// When it was written, by the sender's clock.
    pub sent_at: Timestamp,
    /// What it says.
    pub body: Body,
}

/// What a message says.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
#[repr(u8)]
pub enum Body {
    /// Something to read.
    Post(Post) = 1u8,
    /// New text for one of the sender's posts.
    Edit((EntryId, String)) = 2u8,
    /// The sender's one reaction to a post. An empty one takes it back.
    React((EntryId, String)) = 3u8,
    /// Takes back one of the sender's posts.
    Recall(EntryId) = 4u8,
    /// In a direct conversation, the seconds after which new posts disappear, or 0.
    Timer(u32) = 5u8,
    /// What one of an account's devices tells the others.
    Memo(Memo) = 6u8,
    /// Stands in for a message that its sender has erased, so that it leaves no gap.
    Blank = 7u8,
}

/// Text, a file, or both.
#[derive(Clone, Debug, Default, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Post {
    /// Byte for byte as it was written. Escape it before it reaches a terminal or a page.
    pub text: String,
    /// The attachment.
    pub file: Option<Attachment>,
    /// The message that it answers.
    pub reply_to: Option<EntryId>,
    /// The people whom it calls on.
    pub mentions: Vec<Address>,
    /// It is a copy of another message.
    pub forwarded: bool,
    /// The seconds after which it disappears, or 0.
    pub timer: u32,
}

/// A file that goes with a post.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Attachment {
    /// The sender's choice, and so not safe as a path.
    pub name: String,
    /// Its length in bytes.
    pub size: u64,
    /// Where it is, and its key.
    pub blob: Blob,
}

/// A change that all of an account's devices share.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
#[repr(u8)]
pub enum Memo {
    /// These messages have been read.
    Read(Vec<EntryId>) = 1u8,
    /// Whether somebody is blocked.
    Block((Address, bool)) = 2u8,
    /// Somebody's key has been accepted or verified.
    Trust(Trust) = 3u8,
    /// Whether senders are told what has been read.
    ReadReceipts(bool) = 4u8,
}

/// An account key that the user has chosen to trust.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Trust {
    /// Whose.
    pub address: Address,
    /// The key.
    #[mls_codec(with = "codec::point")]
    pub key: PublicKey,
    /// The key is accepted in place of an earlier one.
    pub accepted: bool,
    /// Its safety number has been compared.
    pub verified: bool,
}

impl Body {
    /// Whether every part is within its limit.
    pub fn fits(&self) -> bool {
        let file_fits = |Attachment { name, size, blob }: &Attachment| {
            // Sealing adds 16 bytes to each 64 KiB, and a header.
            name.len() <= MAX_FILE_NAME_BYTES
                && *size <= MAX_FILE_BYTES
                && (*size..size + size / 1024 + 1024).contains(&blob.length)
        };
        match self {
            Self::Post(post) => {
                post.text.len() <= MAX_TEXT_BYTES
                    && post.mentions.len() <= MAX_MENTIONS
                    && post.file.as_ref().is_none_or(file_fits)
            }
            Self::Edit((_, text)) => text.len() <= MAX_TEXT_BYTES,
            Self::React((_, reaction)) => reaction.len() <= MAX_REACTION_BYTES,
            Self::Memo(Memo::Read(ids)) => ids.len() <= MAX_MARKS,
            _ => true,
        }
    }

    /// Whether it puts new text before its readers, which takes the right to post.
    pub fn is_posting(&self) -> bool {
        matches!(self, Self::Post(_) | Self::Edit(_))
    }

    /// The post that it acts on.
    pub fn target(&self) -> Option<EntryId> {
        match self {
            Self::Edit((id, _)) | Self::React((id, _)) | Self::Recall(id) => Some(*id),
            _ => None,
        }
    }
}
