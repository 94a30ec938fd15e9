//! Why an SM2 operation was refused.

use crate::sm3::OutputTooLong;

/// Why an SM2 operation was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A secret key is not 32 bytes, or not in the range 1 to n - 2.
    #[error("not an SM2 secret key: it must be 32 bytes, in the range 1 to n - 2")]
    InvalidSecretKey,
    /// A point has the wrong length or first byte.
    #[error("not an SM2 point: it must be 04 and 64 bytes, or in a key 02 or 03 and 32 bytes")]
    MalformedPoint,
    /// A point has a coordinate of p or more, or is not on the curve.
    #[error("the point is not on the SM2 curve")]
    NotOnCurve,
    /// Points that were each valid added up to infinity.
    #[error("the points add up to infinity")]
    Infinity,
    /// An id is longer than 8,191 bytes, so its length in bits does not fit the standard's two bytes.
    #[error("an SM2 id may be at most 8,191 bytes")]
    IdTooLong,
    /// A signature is not the encoding of two integers in the range 1 to n - 1.
    #[error("not an SM2 signature: it must encode two integers in the range 1 to n - 1")]
    MalformedSignature,
    /// A signature was not made by this key, for this id and message.
    #[error("the signature does not match the key, id and message")]
    BadSignature,
    /// The standard does not define the encryption of nothing.
    #[error("SM2 cannot encrypt an empty message")]
    EmptyPlaintext,
    /// A message or a key is longer than the key derivation function can cover: nearly 128 GiB.
    #[error("SM2 can derive at most 2^32 - 1 blocks of 32 bytes")]
    TooLong,
    /// A ciphertext is too short to hold C1, C3 and one byte of C2.
    #[error("the SM2 ciphertext is truncated")]
    TruncatedCiphertext,
    /// A ciphertext was changed, or is for another key.
    #[error("the SM2 ciphertext was changed, or is for another key")]
    BadCiphertext,
    /// A stream went on after a first piece of under 32 bytes.
    #[error("the first piece of a stream must be the whole message, or at least 32 bytes")]
    ShortFirstPiece,
    /// The other end of a key exchange did not arrive at the same secret.
    #[error(
        "the key exchange was not confirmed: the keys, ids or messages differ between its ends"
    )]
    BadConfirmation,
    /// A partial key is malformed, or was not issued by this authority for this id and user.
    #[error("the partial key was not issued by this authority for this id and user")]
    BadPartialKey,
}

impl From<OutputTooLong> for Error {
    fn from(_: OutputTooLong) -> Self {
        Self::TooLong
    }
}
