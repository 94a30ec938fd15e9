//! SM3 (GB/T 32905) and what is built on it: HMAC, HKDF and the SM2 key derivation function.

mod compress;
mod hash;
mod hkdf;
mod hmac;
mod kdf;
mod mask;

pub use hash::{Sm3, digest};
pub use hkdf::{hkdf_expand, hkdf_extract};
pub use hmac::{Hmac, MacMismatch};
pub use kdf::kdf;
#[allow(unused_imports)]
pub(crate) use mask::Mask;

/// The length of a digest, in bytes.
pub const DIGEST_LEN: usize = 32;

/// The length of the blocks that SM3 compresses, in bytes.
pub const BLOCK_LEN: usize = 64;

/// A key derivation function was asked for more output than its counter can number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("more output was asked of a key derivation function than it can give")]
pub struct OutputTooLong;
