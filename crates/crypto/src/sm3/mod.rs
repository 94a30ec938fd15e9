//! SM3 (GB/T 32905) and what is built on it: HMAC, HKDF, PBKDF2 and the SM2 key derivation function.

mod hash;
mod hkdf;
mod hmac;
mod kdf;
mod kernel;
mod many;
mod mask;
pub mod para;
mod pbkdf2;
mod traits;

pub use hash::{Sm3, digest};
pub use hkdf::{hkdf_expand, hkdf_extract};
pub use hmac::{Hmac, MacMismatch};
pub use kdf::kdf;
pub(crate) use kernel::Engine;
pub use many::digest_many;
pub(crate) use mask::Mask;
pub use pbkdf2::pbkdf2;

/// The length of a digest, in bytes.
pub const DIGEST_LEN: usize = 32;

/// The length of the blocks that SM3 compresses, in bytes.
pub const BLOCK_LEN: usize = 64;

/// A key derivation function was asked for more output than its counter can number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("more output was asked of a key derivation function than it can give")]
pub struct OutputTooLong;
