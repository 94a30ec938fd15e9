//! Which exception of `chisu.errors` each of the libraries' errors becomes.

use std::fmt::Display;
use std::io;

use chisu_client::Error as ClientFault;
use chisu_core::sealed;
use chisu_crypto::{sm2, sm4};
use chisu_link::{LinkError, Refusal};
use chisu_toolbox::key_file;
use pyo3::exceptions::PyValueError;
use pyo3::{PyErr, PyTypeInfo, import_exception};

import_exception!(chisu.errors, AlreadyFinalized);
import_exception!(chisu.errors, ClientError);
import_exception!(chisu.errors, DecryptionError);
import_exception!(chisu.errors, FormatError);
import_exception!(chisu.errors, InvalidSignature);
import_exception!(chisu.errors, InvalidTag);
import_exception!(chisu.errors, KeyChanged);
import_exception!(chisu.errors, NotAllowed);
import_exception!(chisu.errors, NotFound);
import_exception!(chisu.errors, NotYetFinalized);
import_exception!(chisu.errors, PassphraseError);
import_exception!(chisu.errors, Refused);
import_exception!(chisu.errors, SendFailed);
import_exception!(chisu.errors, StillQueued);
import_exception!(chisu.errors, Unreachable);
import_exception!(chisu.errors, VaultError);

/// An exception, which `?` makes from any of the libraries' errors.
pub struct Exception(PyErr);

pub type Result<T> = std::result::Result<T, Exception>;

pub fn raise<T: PyTypeInfo>(why: impl Display) -> Exception {
    Exception(PyErr::new::<T, _>(why.to_string()))
}

/// An argument has the right type and a wrong value.
pub fn invalid(why: impl Display) -> PyErr {
    PyValueError::new_err(why.to_string())
}

/// The value that goes with `name`, which is what the caller gave as `argument`.
pub fn choose<T: Copy>(argument: &str, name: &str, choices: &[(&str, T)]) -> Result<T> {
    let chosen = choices.iter().find(|(known, _)| *known == name).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| name).collect();
        invalid(format_args!("{argument} must be one of {names:?}, not {name:?}"))
    })?;
    Ok(chosen.1)
}

impl From<Exception> for PyErr {
    fn from(exception: Exception) -> Self {
        exception.0
    }
}

impl From<PyErr> for Exception {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<io::Error> for Exception {
    /// An exception that was passed through `Read` or `Write` comes out as it went in.
    fn from(error: io::Error) -> Self {
        Self(error.into())
    }
}

impl From<sm4::Error> for Exception {
    fn from(error: sm4::Error) -> Self {
        match error {
            sm4::Error::TagMismatch => raise::<InvalidTag>(error),
            sm4::Error::Padding => raise::<DecryptionError>(error),
            _ => invalid(error).into(),
        }
    }
}

impl From<sm2::Error> for Exception {
    fn from(error: sm2::Error) -> Self {
        match error {
            sm2::Error::BadSignature => raise::<InvalidSignature>(error),
            _ => invalid(error).into(),
        }
    }
}

impl From<chisu_formats::Error> for Exception {
    fn from(error: chisu_formats::Error) -> Self {
        use chisu_formats::Error::*;
        match error {
            Io(error) => error.into(),
            NeedsPassphrase | WrongPassphrase => raise::<PassphraseError>(error),
            WrongKey => raise::<DecryptionError>(error),
            NotASignature => raise::<InvalidSignature>(error),
            Enveloped => raise::<FormatError>("this is an enveloped key; use PrivateKey.unwrap"),
            _ => raise::<FormatError>(error),
        }
    }
}

impl From<key_file::Error> for Exception {
    fn from(error: key_file::Error) -> Self {
        match error {
            key_file::Error::Format(error) => error.into(),
            _ => raise::<FormatError>(error),
        }
    }
}

impl From<sealed::Error> for Exception {
    fn from(error: sealed::Error) -> Self {
        use sealed::Error::*;
        match error {
            Io(error) => error.into(),
            NotSealed | Header(_) => raise::<FormatError>(error),
            Recipients => invalid(error).into(),
            Passphrase(_) => raise::<PassphraseError>(error),
            NotSigned | WrongSigner => raise::<InvalidSignature>(error),
            NotARecipient | Damaged | WrongDigest => raise::<DecryptionError>(error),
        }
    }
}

impl From<ClientFault> for Exception {
    fn from(error: ClientFault) -> Self {
        use ClientFault::*;
        match error {
            Link(LinkError::Refused(
                Refusal::Busy | Refusal::PartnerUnreachable | Refusal::PartnerLost,
            )) => raise::<Unreachable>(error),
            Link(LinkError::Refused(Refusal::NotAPartner)) | OtherDomain(_) | NotAllPartners => {
                raise::<NotAllowed>(error)
            }
            Link(LinkError::Refused(_)) => raise::<Refused>(error),
            Link(_) => raise::<Unreachable>(error),
            Passphrase(_) | WrongRecoveryCode => raise::<PassphraseError>(error),
            NotJoined(_) | NoSuchPerson(_) | NoSuchGroup(_) | NoSuchEntry(_) | NoFile(_)
            | NotInGroup(_) => raise::<NotFound>(error),
            KeyChanged(_) | SafetyNumberDiffers(_) => raise::<self::KeyChanged>(error),
            Rule(_) | Blocked(_) | NotPrimary => raise::<NotAllowed>(error),
            Address(_) | TextTooLong | TooLong | FileTooLarge => invalid(error).into(),
            Busy | DiskFull | Database(_) | NewerVault(_) | Damaged(_) => {
                raise::<VaultError>(error)
            }
            File(_, ref cause) | Input(ref cause) => {
                io::Error::new(cause.kind(), error.to_string()).into()
            }
            _ => raise::<ClientError>(error),
        }
    }
}
