//! The encodings of SM2 keys, ciphertexts and signatures that other systems write.
//!
//! A reader here lists every way in which some bytes could be read, and lets the mathematics
//! choose: the point is on the curve, C3 matches, the signature verifies. `docs/toolbox.md` lists
//! the forms and the limits.
#![forbid(unsafe_code)]

mod asn1;
pub mod checksums;
pub mod ciphertext;
pub mod envelope;
mod error;
mod integers;
pub mod kdf;
pub mod key;
mod oids;
pub mod pem;
pub mod signature;
pub mod text;
mod tlv;

pub use error::Error;

/// Bytes that may be secret, wiped on drop.
pub type Bytes = zeroize::Zeroizing<Vec<u8>>;
