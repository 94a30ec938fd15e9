//! Identifiers. Each kind is its own type, so that one cannot stand in for another.

use std::fmt;
use std::str::FromStr;

use chisu_crypto::sm2::PublicKey;
use chisu_crypto::sm3::Sm3;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use crate::address::{Address, Domain};
use crate::codec;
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
    /// One file on a relay. Whoever knows it can fetch the file.
    BlobId;
    /// One change of a roster.
    AmendmentId;
}

/// Stands for a domain at the end of an id, so that a relay knows where to pass the id on.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, MlsSize, MlsEncode, MlsDecode,
)]
pub struct Route([u8; 4]);

impl Route {
    /// The route to `domain`. A relay takes no two partners with the same one.
    pub fn to(domain: &Domain) -> Self {
        let digest = Sm3::new().chain("chisu/1 route").chain(domain.as_str()).finalize();
        Self(std::array::from_fn(|index| digest[index]))
    }
}

macro_rules! routed {
    ($($name:ident),+) => {$(
        impl $name {
            /// The domain whose relay keeps what this names.
            pub fn route(self) -> Route {
                Route(std::array::from_fn(|index| self.0[12 + index]))
            }

            /// The id with `route` in place of its last four bytes.
            #[must_use]
            pub fn at(mut self, route: Route) -> Self {
                self.0[12..].copy_from_slice(&route.0);
                self
            }
        }
    )+};
}

routed!(DeviceId, GroupId, SlotName, BlobId);

impl ConversationId {
    /// The conversation of two accounts, or of one with itself. The order does not matter.
    pub fn direct(mut accounts: [(&Address, &PublicKey); 2]) -> Self {
        accounts.sort_by_key(|(address, _)| *address);
        let parts = accounts.map(|(address, key)| codec::encode(&(address, key.to_bytes())));
        Self::from_digest(&Sm3::new().chain("chisu/1 direct").chain(parts.concat()).finalize())
    }
}

impl EntryId {
    /// Hashing in the sender keeps one device from claiming the id of another's message.
    pub fn of_message(sender: DeviceId, message: MessageId) -> Self {
        let hash = Sm3::new().chain("chisu/1 entry").chain(sender.0).chain(message.0);
        Self::from_digest(&hash.finalize())
    }
}
