//! SM4 (GB/T 32907) and its modes.
//!
//! Use [`Gcm`] unless another system dictates the mode. The types named after modes work in place;
//! [`encrypt`], [`decrypt`], [`Encryptor`] and [`Decryptor`] copy, and add padding.

mod block;
mod cbc;
mod ccm;
mod ctr;
mod feedback;
mod gcm;
mod kernel;
mod message;
mod traits;
mod xts;

pub use block::Sm4;
pub use cbc::Cbc;
pub use ccm::{Ccm, CcmStream};
pub use ctr::Ctr;
pub use feedback::{Cfb, Ofb};
pub use gcm::{Gcm, GcmStream};
pub(crate) use kernel::Engine;
pub use message::{Decryptor, Encryptor, Mode, Padding, decrypt, encrypt};
pub use xts::{Xts, XtsStandard, XtsStream};

use crate::taint::reveal;
use crate::wipe::wipe;

/// A block. `as_chunks_mut` turns a slice of bytes into a slice of these.
pub type Block = [u8; BLOCK_LEN];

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
    /// The input is shorter than the mode's least, or than was declared.
    #[error("the input is too short for this mode")]
    TooShort,
    /// The input is longer than the mode can protect under one nonce, or than was declared.
    #[error("the input is too long for this mode")]
    TooLong,
    /// GCM takes any nonce but an empty one; CCM takes 7 to 13 bytes.
    #[error("the nonce has a length that this mode does not allow")]
    NonceLength,
    /// CCM's tags are an even number of bytes from 4 to 16, and as long as the key was told.
    #[error("the tag has a length that this mode does not allow")]
    TagLength,
    /// ECB and CBC take whole blocks.
    #[error("the input is not a whole number of 16-byte blocks")]
    PartialBlock,
    /// The decrypted message does not end in PKCS#7 padding.
    #[error("the padding is wrong: the data was changed, or the key or the mode is wrong")]
    Padding,
}

/// How many blocks a mode that needs scratch space takes at a time: whole batches on every back end.
const RUN: usize = 128;

/// Compares in constant time. Only the verdict is public.
fn check_tag(expected: &[u8], tag: &[u8]) -> Result<(), Error> {
    let difference = expected.iter().zip(tag).fold(0, |difference, (a, b)| difference | a ^ b);
    if reveal(std::hint::black_box(difference) == 0) { Ok(()) } else { Err(Error::TagMismatch) }
}

/// Seals a copy of `plaintext`, and appends the tag.
fn seal_copy(
    plaintext: &[u8],
    seal: impl FnOnce(&mut [u8]) -> Result<[u8; TAG_LEN], Error>,
    tag_len: usize,
) -> Result<Vec<u8>, Error> {
    let mut sealed = Vec::with_capacity(plaintext.len() + tag_len);
    sealed.extend_from_slice(plaintext);
    let tag = seal(&mut sealed).inspect_err(|_| wipe(&mut sealed, 0))?;
    sealed.extend_from_slice(&tag[..tag_len]);
    Ok(sealed)
}
