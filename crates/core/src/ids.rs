//! Identifiers. Each kind is its own type, so that one cannot stand in for another.

use std::fmt;
use std::str::FromStr;

use chisu_crypto::sm3::Sm3;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use crate::environment::Random;

/// Text that is not an id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("an id is 32 hexadecimal digits")]
pub struct BadId;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, MlsSize, MlsEncode, MlsDecode)]
        pub struct $name(pub [u8; 16]);

        impl $name {
            /// A fresh id.
            pub fn random(random: &mut Random) -> Self {
                Self(random.bytes())
            }

            /// The first half of a digest.
            pub fn from_digest(digest: &[u8; 32]) -> Self {
                Self(std::array::from_fn(|index| digest[index]))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&hex::encode(self.0))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({self})", stringify!($name))
            }
        }

        impl FromStr for $name {
            type Err = BadId;

            fn from_str(text: &str) -> Result<Self, BadId> {
                hex::FromHex::from_hex(text).map(Self).map_err(|_| BadId)
            }
        }
    )+};
}

ids! {
    /// One device, chosen by it at enrolment.
    DeviceId;
    /// One message or request among those of the device that sent it.
    MessageId;
    /// One line of history. For a message it is the same on every device.
    EntryId;
    /// One conversation, through all its MLS groups.
    ConversationId;
    /// One MLS group.
    GroupId;
    /// One run of a device's sequence numbers in a conversation.
    StreamId;
    /// One item in a mailbox.
    MailId;
    /// The write-once place for the commit that ends one epoch.
    SlotName;
}

impl EntryId {
    /// Hashing in the sender keeps one device from claiming the id of another's message.
    pub fn of_message(sender: DeviceId, message: MessageId) -> Self {
        let hash = Sm3::new().chain("chisu/1 entry").chain(sender.0).chain(message.0);
        Self::from_digest(&hash.finalize())
    }
}
