//! Encryption and decryption in pieces, for messages that do not fit in memory.
//!
//! C3 covers the whole message, and no plaintext may be released before it verifies. So decryption
//! reads C2 twice: once through a [`Checker`], which gives nothing out, and then through a [`Decryptor`].
//!
//! ```
//! use chisu_crypto::sm2::SecretKey;
//! use chisu_crypto::sm2::stream::{Checker, Encryptor};
//!
//! let key = SecretKey::generate(&mut rand::rng());
//! let mut pieces = [[1; 4096], [2; 4096]];
//!
//! let mut encryptor = Encryptor::start(key.public_key(), &mut pieces[0], &mut rand::rng())?;
//! encryptor.update(&mut pieces[1])?;
//! let header = encryptor.finish();
//!
//! let mut checker = Checker::new(&key, &header);
//! pieces.iter().try_for_each(|piece| checker.update(piece))?;
//! let mut decryptor = checker.finish()?;
//! pieces.iter_mut().try_for_each(|piece| decryptor.update(piece))?;
//! decryptor.finish()?;
//! assert_eq!(pieces, [[1; 4096], [2; 4096]]);
//! # Ok::<(), chisu_crypto::sm2::Error>(())
//! ```

use super::curve::{self, Scalar};
use super::encrypt::{check, mask, one_time_points};
use super::scrub::scrubbed;
use super::{Error, Header, PublicKey, SecretKey};
use crate::sm3::{DIGEST_LEN, Mask};
use crate::taint::reveal;
use rand_core::CryptoRng;
use zeroize::Zeroizing;

/// Turns a message into C2, in place and in pieces.
pub struct Encryptor {
    c1: PublicKey,
    mask: Box<Mask>,
    first_was_short: bool,
}

impl Encryptor {
    /// Encrypts the first piece, which must be the whole message or at least 32 bytes of it.
    ///
    /// The standard starts again if the whole mask is zero, as it is for one in 256 one-byte messages.
    /// That must be settled on the first piece, before any output has left.
    pub fn start(
        key: &PublicKey,
        first: &mut [u8],
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<Self, Error> {
        scrubbed(|| {
            if first.is_empty() {
                return Err(Error::EmptyPlaintext);
            }
            loop {
                let [c1, shared] =
                    *one_time_points(&Scalar::random(rng), |k| curve::mul(key.point(), k));
                let mut trial = mask(&shared);
                trial
                    .encrypt(&mut Zeroizing::new([0; DIGEST_LEN])[..first.len().min(DIGEST_LEN)])?;
                if reveal(trial.finish().1.unwrap_u8()) == 0 {
                    let mut mask = Box::new(mask(&shared));
                    mask.encrypt(first)?;
                    return Ok(Self {
                        c1: PublicKey::reveal(c1),
                        mask,
                        first_was_short: first.len() < DIGEST_LEN,
                    });
                }
            }
        })
    }

    /// The one-time point, for a layout that writes it before C2.
    pub fn c1(&self) -> &PublicKey {
        &self.c1
    }

    /// Encrypts the next piece, of any length.
    pub fn update(&mut self, piece: &mut [u8]) -> Result<(), Error> {
        if self.first_was_short && !piece.is_empty() {
            return Err(Error::ShortFirstPiece);
        }
        Ok(scrubbed(|| self.mask.encrypt(piece))?)
    }

    /// The rest of the ciphertext.
    pub fn finish(self) -> Header {
        Header { c1: self.c1, c3: scrubbed(|| reveal(unbox(self.mask).finish().0)) }
    }
}

/// The first pass of decryption, which checks C2 against C3.
pub struct Checker {
    first_pass: Decryptor,
    second_pass: Decryptor,
    scratch: Zeroizing<Vec<u8>>,
}

impl Checker {
    /// Computes the shared point, once for both passes.
    pub fn new(key: &SecretKey, header: &Header) -> Self {
        scrubbed(|| {
            let shared = Zeroizing::new(key.shared_point(&header.c1));
            let pass = || Decryptor { mask: Box::new(mask(&shared)), c3: header.c3 };
            Self {
                first_pass: pass(),
                second_pass: pass(),
                scratch: Zeroizing::new(vec![0; SCRATCH_LEN]),
            }
        })
    }

    /// Takes the next piece of C2.
    pub fn update(&mut self, piece: &[u8]) -> Result<(), Error> {
        piece.chunks(SCRATCH_LEN).try_for_each(|chunk| {
            let scratch = &mut self.scratch[..chunk.len()];
            scratch.copy_from_slice(chunk);
            self.first_pass.update(scratch)
        })
    }

    /// If C3 verifies, the means to decrypt the same C2 from its start.
    pub fn finish(self) -> Result<Decryptor, Error> {
        self.first_pass.finish().map(|()| self.second_pass)
    }
}

/// The second pass of decryption. Only a [`Checker`] that has seen all of C2 gives one.
///
/// Keep C2 where nobody else can change it between the passes: [`Self::finish`] reports a change,
/// but only after the pieces have been decrypted.
pub struct Decryptor {
    mask: Box<Mask>,
    c3: [u8; 32],
}

impl Decryptor {
    /// Turns the next piece of C2 into plaintext.
    pub fn update(&mut self, piece: &mut [u8]) -> Result<(), Error> {
        Ok(scrubbed(|| self.mask.decrypt(piece))?)
    }

    /// Confirms that this pass saw the same C2 as the first.
    pub fn finish(self) -> Result<(), Error> {
        scrubbed(|| check(unbox(self.mask), &self.c3))
    }
}

/// A plain move would leave the secret behind in the freed box.
fn unbox(mut mask: Box<Mask>) -> Mask {
    std::mem::replace(&mut *mask, Mask::new(&[0; 64]))
}

opaque_debug!(Encryptor, Checker, Decryptor);

/// Long enough to fill the key derivation function's lanes, and short enough to stay in cache.
const SCRATCH_LEN: usize = 16 << 10;
