//! SM2 (GB/T 32918): signatures, encryption and key agreement, and certificateless keys (GM/T 0130).
//!
//! ```
//! use chisu_crypto::sm2::{DEFAULT_ID, SecretKey};
//!
//! let mut rng = rand::rng();
//! let key = SecretKey::generate(&mut rng);
//!
//! let signature = key.sign(DEFAULT_ID, b"a letter", &mut rng)?;
//! key.public_key().verify(DEFAULT_ID, b"a letter", &signature)?;
//!
//! let ciphertext = key.public_key().encrypt(b"on silk", &mut rng)?;
//! assert_eq!(*key.decrypt(&ciphertext)?, b"on silk");
//! # Ok::<(), chisu_crypto::sm2::Error>(())
//! ```

/// Implements `Debug` as the type's name alone.
macro_rules! opaque_debug {
    ($($name:ident),+) => {$(
        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )+};
}

pub mod batch;
pub mod certificateless;
pub(crate) mod curve;
mod encrypt;
mod error;
pub mod exchange;
mod nonce;
mod prepared;
mod public_key;
mod scrub;
mod secret_key;
mod sign;
mod signature;
pub mod stream;
#[cfg(test)]
mod tests;
mod traits;

pub use self::signature::Signature;
pub use encrypt::Header;
pub use error::Error;
pub use prepared::{CompactKey, PreparedKey};
pub use public_key::PublicKey;
pub use secret_key::SecretKey;

/// The signer's id for those who have agreed on no other (GB/T 35276).
pub const DEFAULT_ID: &[u8] = b"1234567812345678";

/// The name of the back end that curve arithmetic runs on.
pub fn back_end() -> &'static str {
    curve::back_end()
}

/// Formats bytes as hexadecimal, for `Debug`.
struct Hex<'a>(&'a [u8]);

impl std::fmt::Debug for Hex<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}
