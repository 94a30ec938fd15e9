//! Why a call failed, and how that crosses gRPC.

use std::fmt;

use chisu_core::address::Endpoint;
use tonic::{Code, Status};

use crate::proto::Refusal;

/// Why a relay gave no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    /// No advertised address could be dialled.
    #[error("cannot reach the relay ({0}); check the network, and that the relay is running")]
    Unreachable(String),
    /// Something answered, and it is not the relay.
    #[error(
        "the server at {0} does not hold this domain's relay key; \
         somebody may be intercepting the connection, so tell your admin"
    )]
    WrongRelayKey(Endpoint),
    /// The connection failed during the call, which may or may not have taken effect.
    #[error("the connection to the relay broke ({0}); try again")]
    Broken(String),
    /// The relay's answer breaks the protocol.
    #[error("the relay's answer makes no sense; tell your admin")]
    BadReply,
    /// The relay said no.
    #[error(transparent)]
    Refused(#[from] Refusal),
}

impl From<Status> for LinkError {
    fn from(status: Status) -> Self {
        match (Refusal::from_str_name(status.message()), status.code()) {
            (Some(refusal), _) => Self::Refused(refusal),
            // What tonic answers to a frame past the limit.
            (None, Code::OutOfRange) => Self::Refused(Refusal::TooLarge),
            (None, code) => Self::Broken(format!("gRPC status {code:?}")),
        }
    }
}

impl From<Refusal> for Status {
    fn from(refusal: Refusal) -> Self {
        Self::new(refusal.meaning().0, refusal.as_str_name())
    }
}

impl Refusal {
    /// Whether it says only that a partner domain could not be asked.
    pub fn is_about_partner(self) -> bool {
        matches!(self, Self::NotAPartner | Self::PartnerUnreachable | Self::PartnerLost)
    }

    fn meaning(self) -> (Code, &'static str) {
        use Code::*;
        match self {
            Self::Unspecified => (Unknown, "the relay refused and gave no reason; tell your admin"),
            Self::Malformed => (
                InvalidArgument,
                "the relay cannot read the request; check that both run the same Chisu",
            ),
            Self::TooLarge => (OutOfRange, "the request is past the relay's limits; send less"),
            Self::NotAuthenticated => {
                (Unauthenticated, "the connection has presented no credential; join first")
            }
            Self::WrongCredential => (
                Unauthenticated,
                "the relay does not accept this device's credential; ask your admin",
            ),
            Self::InvitationUnknown => {
                (NotFound, "the relay never issued this invitation; ask your admin for a new one")
            }
            Self::InvitationUsed => (
                FailedPrecondition,
                "this invitation has been used already; if that was not you, tell your admin",
            ),
            Self::InvitationExpired => {
                (FailedPrecondition, "this invitation has expired; ask your admin for a new one")
            }
            Self::InvitationReplaced => {
                (FailedPrecondition, "a newer invitation has replaced this one; use the newer link")
            }
            Self::UnknownDevice => (NotFound, "the relay knows no such device; tell your admin"),
            Self::Revoked => (
                PermissionDenied,
                "this device has been revoked; link it again in a new home, or ask your admin",
            ),
            Self::TooManyDevices => {
                (FailedPrecondition, "the account has its limit of 8 devices; revoke one first")
            }
            Self::NoSuchBlob => (
                NotFound,
                "the relay no longer has the file, as it keeps files for a limited time; ask for it again",
            ),
            Self::Quota => (
                ResourceExhausted,
                "you have filled your space on the relay; wait for some to come free, or ask your admin",
            ),
            Self::EnvelopeChanged => {
                (DataLoss, "an envelope reached the relay changed: SC3 does not match; try again")
            }
            Self::MailboxFull => (
                ResourceExhausted,
                "the recipient's mailbox is full; it takes more once they have fetched their mail",
            ),
            Self::Busy => (Unavailable, "the relay is too busy; try again in a moment"),
            Self::Suspended => (PermissionDenied, "this account is suspended; ask your admin"),
            Self::NotAPartner => (
                PermissionDenied,
                "the domains are not partners of each other; check the address, or ask your admin",
            ),
            Self::PartnerUnreachable => {
                (Unavailable, "the other domain's relay cannot be reached; try again in a moment")
            }
            Self::PartnerLost => (
                Unavailable,
                "the other domain's relay has long been out of reach; tell your admin",
            ),
            Self::DiskFull => (ResourceExhausted, "the relay's disk is full; tell your admin"),
            Self::StorageFailed => {
                (Unavailable, "the relay cannot use its database; tell your admin")
            }
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.meaning().1)
    }
}

impl std::error::Error for Refusal {}
