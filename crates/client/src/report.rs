//! What a sync did, what it refused, and what it could not send yet.

use std::collections::BTreeMap;

use chisu_core::envelope::EnvelopeError;
use chisu_core::roster::RuleError;
use chisu_link::Refusal;

use crate::Chat;

/// What one sync did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// How many new messages it stored.
    pub received: usize,
    /// Each piece of mail that it refused.
    pub rejected: Vec<Rejection>,
    /// The conversations whose messages or changes stay in the outbox, and why.
    pub delayed: BTreeMap<Chat, Delay>,
    /// The mailbox is not done with, and nothing has been sent yet. A whole `sync` never leaves this set.
    pub more: bool,
    /// Why the relay would not take the backup.
    pub backup_refused: Option<Refusal>,
}

/// Why a piece of mail was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Rejection {
    /// The envelope is changed or forged.
    #[error(transparent)]
    Envelope(#[from] EnvelopeError),
    /// The header names a device that its account does not have, or has revoked.
    #[error("the envelope names a device that is revoked, or not in the directory")]
    UnknownSender,
    /// The header was signed for somebody else.
    #[error("the envelope belongs to another conversation")]
    OtherConversation,
    /// It was received before. An honest sender that missed an ACK causes this too.
    #[error("the envelope is a repeat of one already received")]
    Replayed,
    /// The ACK is not SM3 of any Salt that the message was sent with.
    #[error("a receipt is forged: its ACK does not match the message's Salt")]
    ForgedAck,
    /// The envelope is genuine and MLS cannot open its M. The sender is asked for it again.
    #[error("a message could not be decrypted; its sender is being asked for it again")]
    Unreadable,
    /// A Welcome does not open, or is not for the conversation that it claims.
    #[error("an invitation to a conversation is not valid")]
    BadWelcome,
    /// A slot holds something other than a valid commit.
    #[error("a change of keys breaks the conversation's rules")]
    BadCommit,
    /// Its sender had no right to send the message, or to make the change.
    #[error("its sender had no right to it ({0})")]
    Rule(#[from] RuleError),
}

/// Why messages stay in the outbox although the relay was reached. Every sync tries them again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Delay {
    /// The person is invited and has not joined, or has no device left.
    #[error("they have not joined yet")]
    NotJoined,
    /// The directory offers a key other than the pinned one.
    #[error("their key has changed; compare safety numbers with them, then accept it")]
    KeyChanged,
    /// The relay gave a key package that is not valid for the pinned account.
    #[error(
        "the relay has no valid key package of theirs; ask them to go online, and check your clock"
    )]
    BadKeyPackage,
    /// The conversation was restarted several times within a minute.
    #[error("the conversation keeps breaking; it is tried again in a minute")]
    Unstable,
    /// This device has no keys for the group, and has asked its members for some.
    #[error("this device needs the group's keys; any member's sends them when next online")]
    Rejoining,
    /// A file is not on the relay yet, and what was written after it waits.
    #[error("a file is still being uploaded")]
    Uploading,
    /// The relay would not take them.
    #[error(transparent)]
    Refused(Refusal),
}
