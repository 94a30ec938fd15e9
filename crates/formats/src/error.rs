//! Why a foreign file was not read.

use std::io;

/// Why a foreign file was not read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The input failed.
    #[error(transparent)]
    Io(io::Error),
    /// No reading gives a key.
    #[error(
        "no SM2 key was found; expected PEM, DER, a certificate, or a key in hex or base64. \
         Check that it was copied whole"
    )]
    NotAKey,
    /// The key belongs to another algorithm or curve.
    #[error("the key is not an SM2 key but {0}; ask for an SM2 key")]
    OtherAlgorithm(String),
    /// A point of the right length is not on the curve.
    #[error("the point is not on the SM2 curve: it is mistyped, or belongs to another curve")]
    NotOnCurve,
    /// A private key comes with a public key that is not its own.
    #[error("the private key does not match its public key: the file is damaged, or not SM2")]
    KeyMismatch,
    /// A file holds unrelated keys.
    #[error("the file holds several different keys; put the one to use in a file of its own")]
    SeveralKeys,
    /// The key is encrypted, and no passphrase was given.
    #[error("the key is encrypted, and needs its passphrase")]
    NeedsPassphrase,
    /// The passphrase does not open the key.
    #[error("wrong passphrase for the key; check it and try again")]
    WrongPassphrase,
    /// The key is encrypted by an algorithm that this crate lacks.
    #[error(
        "the key is encrypted with {0}, which is not supported; convert it with `openssl pkey`, \
         or a .pfx file with `openssl pkcs12`"
    )]
    KeyEncryption(String),
    /// The key is inside an envelope.
    #[error("this is an enveloped key; take it out with `chisu key unwrap`")]
    Enveloped,
    /// No reading gives an enveloped key.
    #[error("this is not an enveloped key (SM2EnvelopedKey, or the SKF or CFCA form)")]
    NotAnEnvelopedKey,
    /// No reading gives a point and a hash.
    #[error("this is not an SM2 ciphertext in any known layout; check that it was copied whole")]
    NotACiphertext,
    /// Readings exist, but C3 matches in none.
    #[error("it was encrypted to another key, or changed or cut short since; check the key")]
    WrongKey,
    /// No reading gives two integers in range.
    #[error(
        "this is not an SM2 signature, in DER or as r and s; check that it was copied whole, \
         or if it is PKCS#7, use `openssl cms -verify`"
    )]
    NotASignature,
    /// The file uses an algorithm or a structure that this crate lacks.
    #[error("{0} is not supported; ask the sender for another form")]
    Unsupported(String),
    /// The file demands more than a stated limit.
    #[error("{0}")]
    Limit(&'static str),
    /// A structure was recognised, but is broken.
    #[error("the {0} is damaged or cut short; get a new copy")]
    Damaged(&'static str),
}

impl From<io::Error> for Error {
    /// Recovers the errors that this crate's readers pass through `io::Read`.
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Io)
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Io(error) => error,
            other => Self::new(io::ErrorKind::InvalidData, other),
        }
    }
}

impl From<der::Error> for Error {
    fn from(_: der::Error) -> Self {
        Self::Damaged("ASN.1 structure")
    }
}
