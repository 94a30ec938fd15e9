//! Why a call failed: a code that the page puts in the reader's language, and the SDK's own sentence.

use std::fmt::Display;

use axum::Json;
use axum::extract::rejection::JsonRejection;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use chisu_client::{Error, RuleError};
use chisu_core::ids::BadId;
use chisu_core::invitation::InvitationError;
use chisu_core::passphrase::PassphraseError;
use chisu_core::recovery::BadRecoveryCode;
use chisu_core::safety_number::BadSafetyNumber;
use chisu_link::{LinkError, Refusal};
use serde::Serialize;
use ts_rs::TS;

pub type Outcome<T> = Result<T, Failure>;

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Failure {
    pub code: Cause,
    /// In English.
    detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Cause {
    Locked,
    WrongPassphrase,
    JoinUnfinished,
    AlreadyJoined,
    BadLink,
    LinkUsed,
    LinkExpired,
    LinkTimedOut,
    NeedsRecoveryCode,
    NotARestore,
    BadRecoveryCode,
    WrongRecoveryCode,
    CodeReplaced,
    Offline,
    Impostor,
    Revoked,
    Suspended,
    Busy,
    NotAPartner,
    NotAllPartners,
    PartnerAway,
    NotPrimary,
    TooManyDevices,
    NoSuchPerson,
    NotJoined,
    NoSuchMessage,
    KeyChanged,
    OldKey,
    NumberChanged,
    Blocked,
    NotAllowed,
    Rejoining,
    GroupNameTaken,
    BadGroupName,
    TooManyMembers,
    TextTooLong,
    FileTooLarge,
    FileGone,
    UnreadableFile,
    NotAPicture,
    Quota,
    MailboxFull,
    Expired,
    DeviceLost,
    DiskFull,
    Other,
}

impl Failure {
    pub fn new(code: Cause, detail: impl Display) -> Self {
        Self { code, detail: detail.to_string() }
    }

    pub fn locked() -> Self {
        Self::new(Cause::Locked, "the app is locked")
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let code = match &error {
            Error::Passphrase(PassphraseError::Wrong) => Cause::WrongPassphrase,
            Error::JoinUnfinished(_) => Cause::JoinUnfinished,
            Error::AlreadyJoined(_) => Cause::AlreadyJoined,
            Error::LinkTimedOut => Cause::LinkTimedOut,
            Error::NeedsRecoveryCode => Cause::NeedsRecoveryCode,
            Error::NotARestore => Cause::NotARestore,
            Error::WrongRecoveryCode => Cause::WrongRecoveryCode,
            Error::Link(LinkError::Unreachable(_) | LinkError::Broken(_)) => Cause::Offline,
            Error::Link(LinkError::WrongRelayKey(_)) => Cause::Impostor,
            Error::Link(LinkError::Refused(refusal)) => return (*refusal).into(),
            Error::OtherDomain(_) => Cause::NotAPartner,
            Error::NotAllPartners => Cause::NotAllPartners,
            Error::NotPrimary => Cause::NotPrimary,
            Error::NoSuchPerson(_) | Error::Address(_) => Cause::NoSuchPerson,
            Error::NoSuchEntry(_) => Cause::NoSuchMessage,
            Error::KeyChanged(_) => Cause::KeyChanged,
            Error::SafetyNumberDiffers(_) => Cause::NumberChanged,
            Error::Blocked(_) => Cause::Blocked,
            Error::Rule(rule) => return (*rule).into(),
            Error::GroupNameTaken(_) => Cause::GroupNameTaken,
            Error::TextTooLong => Cause::TextTooLong,
            Error::FileTooLarge => Cause::FileTooLarge,
            Error::BadFile => Cause::FileGone,
            Error::Input(_) => Cause::UnreadableFile,
            Error::DiskFull => Cause::DiskFull,
            _ => Cause::Other,
        };
        Self::new(code, error)
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        let code = match refusal {
            Refusal::InvitationUsed => Cause::LinkUsed,
            Refusal::InvitationUnknown
            | Refusal::InvitationExpired
            | Refusal::InvitationReplaced => Cause::LinkExpired,
            Refusal::Revoked => Cause::Revoked,
            Refusal::Suspended => Cause::Suspended,
            Refusal::Busy => Cause::Busy,
            Refusal::NotAPartner => Cause::NotAPartner,
            Refusal::PartnerUnreachable | Refusal::PartnerLost => Cause::PartnerAway,
            Refusal::TooManyDevices => Cause::TooManyDevices,
            Refusal::NoSuchBlob => Cause::FileGone,
            Refusal::Quota => Cause::Quota,
            Refusal::MailboxFull => Cause::MailboxFull,
            _ => Cause::Other,
        };
        Self::new(code, refusal)
    }
}

impl From<RuleError> for Failure {
    fn from(rule: RuleError) -> Self {
        let code = match rule {
            RuleError::NotAMember | RuleError::NotAnAdmin | RuleError::Reader => Cause::NotAllowed,
            RuleError::Name => Cause::BadGroupName,
            RuleError::TooManyMembers => Cause::TooManyMembers,
            _ => Cause::Other,
        };
        Self::new(code, rule)
    }
}

impl From<chisu_client::Failure> for Failure {
    fn from(failure: chisu_client::Failure) -> Self {
        use chisu_client::Failure::*;
        let code = match failure {
            NoSuchPerson => Cause::NoSuchPerson,
            NotAPartner => Cause::NotAPartner,
            Expired => Cause::Expired,
            KeyChanged => Cause::OldKey,
            NotAllowed(rule) => return rule.into(),
            Quota => Cause::Quota,
            FileLost => Cause::FileGone,
            DeviceLost => Cause::DeviceLost,
            _ => Cause::Other,
        };
        Self::new(code, failure)
    }
}

macro_rules! codes {
    ($($error:ty => $code:ident,)+) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                Self::new(Cause::$code, error)
            }
        }
    )+};
}

codes! {
    InvitationError => BadLink,
    BadRecoveryCode => BadRecoveryCode,
    BadSafetyNumber => Other,
    BadId => Other,
    JsonRejection => Other,
    std::io::Error => Other,
}

impl Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.detail)
    }
}

impl std::error::Error for Failure {}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = match self.code {
            Cause::Locked => StatusCode::UNAUTHORIZED,
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        };
        (status, Json(self)).into_response()
    }
}
