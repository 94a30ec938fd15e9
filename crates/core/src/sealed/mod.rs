//! The sealed file: one streaming format for attachments, backups and `chisu seal`.
//! `docs/sealed-file.md` gives every byte.
//!
//! ```
//! use chisu_core::environment::Random;
//! use chisu_core::sealed::{Header, Identity, Recipient, Sealer};
//! use chisu_crypto::sm2::SecretKey;
//!
//! let mut random = Random::system();
//! let key = SecretKey::generate(&mut random);
//! let mut file = Vec::new();
//! Sealer::new(&[Recipient::Sm2(key.public_key())], &mut random)?.seal(&b"silk"[..], &mut file)?;
//!
//! let (mut input, mut plaintext) = (&file[..], Vec::new());
//! Header::read(&mut input)?.unlock(&[Identity::Sm2(&key)])?.open(input, &mut plaintext)?;
//! assert_eq!(plaintext, b"silk");
//! # Ok::<(), chisu_core::sealed::Error>(())
//! ```

mod chunks;
mod header;
mod open;
pub mod pipeline;
mod recipient;
mod seal;
#[cfg(test)]
mod tests;

use std::io;

pub use header::{Header, MAX_RECIPIENTS};
pub use open::Opener;
pub use recipient::{Identity, Recipient};
pub use seal::Sealer;

use crate::codec::Malformed;
use crate::passphrase::PassphraseError;
use crate::secret::Secret;

/// The key of one file. Whoever has it can open the file, and make others that open with it.
pub type FileKey = Secret<32>;

/// Names a whole sealed file, and so its plaintext. It is what a signature covers.
pub type Digest = [u8; 32];

/// Why a file was not sealed or opened.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The input or the output failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file does not start as a sealed file does.
    #[error("this is not a sealed file")]
    NotSealed,
    /// The header cannot be read.
    #[error("cannot read the sealed file's header: {0}")]
    Header(#[from] Malformed),
    /// There are no recipients, too many, or two passphrases.
    #[error("a sealed file takes 1 to {MAX_RECIPIENTS} recipients, with at most one passphrase")]
    Recipients,
    /// No recipient entry opens.
    #[error("the file was not sealed to this key, or its header was changed; try another key")]
    NotARecipient,
    /// The passphrase is empty or wrong, or its cost is out of bounds.
    #[error(transparent)]
    Passphrase(#[from] PassphraseError),
    /// A MAC or a tag fails, or the file ends early.
    #[error("the sealed file is damaged: it was changed, cut short or added to; get a new copy")]
    Damaged,
    /// A signer was expected.
    #[error("the file is not signed; ask the sender to sign it")]
    NotSigned,
    /// The signature is not the expected signer's.
    #[error("the file was not signed by that key; check whose key it is")]
    WrongSigner,
    /// The file is whole, but not the expected one.
    #[error("the file is not the one that was sent")]
    WrongDigest,
}

/// The SM2 signer id of a sealed file's signature.
const SIGNER_ID: &[u8] = b"chisu/1 sealed file";
