//! SM4 (GB/T 32907) and its modes.

mod block;
mod gcm;

pub use gcm::Gcm;

/// The length of a key, in bytes.
pub const KEY_LEN: usize = 16;

/// The length of a block, in bytes.
pub const BLOCK_LEN: usize = 16;

/// The length of a whole GCM or CCM tag, in bytes.
pub const TAG_LEN: usize = 16;

/// Why a mode refused its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The ciphertext, nonce, associated data or key is not the one that the tag was made for.
    #[error("the data does not match its tag: it was changed, or the key is wrong")]
    TagMismatch,
    /// The input is shorter than the mode's least.
    #[error("the input is too short for this mode")]
    TooShort,
    /// The input is longer than the mode can protect under one nonce.
    #[error("the input is too long for this mode")]
    TooLong,
    /// GCM takes any nonce but an empty one; CCM takes 7 to 13 bytes.
    #[error("the nonce has a length that this mode does not allow")]
    NonceLength,
}
