//! Messages of any length in the five classic modes, with padding: what `openssl enc` does.

use super::{BLOCK_LEN, Block, Cbc, Cfb, Ctr, Error, KEY_LEN, Ofb, Sm4};
use crate::taint::reveal;
use crate::wipe::{Wiped, wipe};
use subtle::{ConditionallySelectable, ConstantTimeEq, ConstantTimeGreater};

/// A mode, with its IV. None of these detects changes to a ciphertext: prefer [`Gcm`](super::Gcm).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Each block on its own, so that equal blocks show.
    Ecb(Padding),
    /// See [`Cbc`].
    Cbc(Block, Padding),
    /// See [`Ctr`].
    Ctr(Block),
    /// See [`Cfb`].
    Cfb(Block),
    /// See [`Ofb`].
    Ofb(Block),
}

/// How a message is filled out to whole blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Padding {
    /// From 1 to 16 bytes, each of which is their number.
    Pkcs7,
    /// Up to 15 zeros. Decryption cannot tell them from zeros that end the message, and drops up to 15.
    Zero,
    /// The message must be whole blocks.
    None,
}

/// Encrypts a whole message.
pub fn encrypt(key: &[u8; KEY_LEN], mode: Mode, plaintext: &[u8]) -> Result<Vec<u8>, Error> {
    let (mut encryptor, mut out) =
        (Encryptor::new(key, mode), Vec::with_capacity(plaintext.len() + BLOCK_LEN));
    encryptor.update(plaintext, &mut out);
    encryptor.finish(&mut out).map(|()| out)
}

/// Decrypts a whole message.
pub fn decrypt(key: &[u8; KEY_LEN], mode: Mode, ciphertext: &[u8]) -> Result<Vec<u8>, Error> {
    let (mut decryptor, mut out) =
        (Decryptor::new(key, mode), Vec::with_capacity(ciphertext.len()));
    decryptor.update(ciphertext, &mut out);
    decryptor.finish(&mut out).inspect_err(|_| wipe(&mut out, 0)).map(|()| out)
}

/// Encrypts a message that arrives in pieces.
pub struct Encryptor(Buffered);

impl Encryptor {
    /// Starts a message.
    pub fn new(key: &[u8; KEY_LEN], mode: Mode) -> Self {
        Self(Buffered::new(key, mode, false))
    }

    /// Takes the next piece, and appends to `out` all the ciphertext that is ready.
    pub fn update(&mut self, plaintext: &[u8], out: &mut Vec<u8>) {
        self.0.update(plaintext, out);
    }

    /// Appends the rest of the ciphertext.
    pub fn finish(mut self, out: &mut Vec<u8>) -> Result<(), Error> {
        let missing = BLOCK_LEN - self.0.held;
        match self.0.padding {
            Some(Padding::Pkcs7) => self.update(&[missing as u8; BLOCK_LEN][..missing], out),
            Some(Padding::Zero) => self.update(&[0; BLOCK_LEN][..missing % BLOCK_LEN], out),
            _ if self.0.held > 0 => return Err(Error::PartialBlock),
            _ => {}
        }
        Ok(())
    }
}

/// Decrypts a message that arrives in pieces.
pub struct Decryptor(Buffered);

impl Decryptor {
    /// Starts a message.
    pub fn new(key: &[u8; KEY_LEN], mode: Mode) -> Self {
        Self(Buffered::new(key, mode, true))
    }

    /// Takes the next piece, and appends to `out` all the plaintext that is ready.
    pub fn update(&mut self, ciphertext: &[u8], out: &mut Vec<u8>) {
        self.0.update(ciphertext, out);
    }

    /// Appends the rest of the plaintext. Whoever learns whether the padding of ciphertexts that
    /// they chose was good can decrypt CBC, so do not tell a peer.
    pub fn finish(mut self, out: &mut Vec<u8>) -> Result<(), Error> {
        let padding = match (self.0.padding, self.0.held) {
            (Some(padding), BLOCK_LEN) => padding,
            (Some(Padding::Pkcs7), 0) => return Err(Error::TooShort),
            (_, 0) => return Ok(()),
            _ => return Err(Error::PartialBlock),
        };
        let last = &mut *self.0.pending;
        self.0.cipher.apply(last, true);
        let dropped = match padding {
            Padding::Pkcs7 => pkcs7_len(last).ok_or(Error::Padding)?,
            Padding::Zero => trailing_zeros(&last[1..]),
            Padding::None => 0,
        };
        out.extend_from_slice(&last[..BLOCK_LEN - dropped]);
        Ok(())
    }
}

/// Takes the same time wherever the fault is.
fn pkcs7_len(block: &Block) -> Option<usize> {
    let len = block[BLOCK_LEN - 1];
    let mut good = len.ct_gt(&0) & !len.ct_gt(&(BLOCK_LEN as u8));
    for (byte, from_end) in block.iter().rev().zip(0..) {
        good &= !len.ct_gt(&from_end) | byte.ct_eq(&len);
    }
    bool::from(reveal(good)).then(|| reveal(len).into())
}

/// Looks at every byte, so that only the count is public.
fn trailing_zeros(bytes: &[u8]) -> usize {
    reveal(bytes.iter().fold(0, |count, byte| {
        u8::conditional_select(&0, &u8::wrapping_add(count, 1), byte.ct_eq(&0))
    }))
    .into()
}

/// Holds back a partial block, and in decryption also a whole one that could be the last.
struct Buffered {
    cipher: Cipher,
    /// `None` in the modes that take any length.
    padding: Option<Padding>,
    decrypting: bool,
    pending: Wiped<u8, BLOCK_LEN>,
    held: usize,
}

impl Buffered {
    fn new(key: &[u8; KEY_LEN], mode: Mode, decrypting: bool) -> Self {
        let (cipher, padding) = match mode {
            Mode::Ecb(padding) => (Cipher::Ecb(Sm4::new(key)), Some(padding)),
            Mode::Cbc(iv, padding) => (Cipher::Cbc(Cbc::new(key, &iv)), Some(padding)),
            Mode::Ctr(iv) => (Cipher::Ctr(Ctr::new(key, &iv)), None),
            Mode::Cfb(iv) => (Cipher::Cfb(Cfb::new(key, &iv)), None),
            Mode::Ofb(iv) => (Cipher::Ofb(Ofb::new(key, &iv)), None),
        };
        Self { cipher, padding, decrypting, pending: Wiped::default(), held: 0 }
    }

    fn update(&mut self, input: &[u8], out: &mut Vec<u8>) {
        let total = self.held + input.len();
        let keep = match self.padding {
            None => 0,
            Some(_) if self.decrypting && total > 0 => (total - 1) % BLOCK_LEN + 1,
            Some(_) => total % BLOCK_LEN,
        };
        let (ready, kept) = input.split_at(input.len().saturating_sub(keep));
        if total > keep {
            let start = out.len();
            out.reserve(total - keep);
            out.extend_from_slice(&self.pending[..std::mem::take(&mut self.held)]);
            out.extend_from_slice(ready);
            self.cipher.apply(&mut out[start..], self.decrypting);
        }
        self.pending[self.held..keep].copy_from_slice(kept);
        self.held = keep;
    }
}

enum Cipher {
    Ecb(Sm4),
    Cbc(Cbc),
    Ctr(Ctr),
    Cfb(Cfb),
    Ofb(Ofb),
}

impl Cipher {
    fn apply(&mut self, data: &mut [u8], decrypting: bool) {
        match (self, decrypting) {
            (Self::Ecb(ecb), false) => ecb.encrypt_blocks(data.as_chunks_mut().0),
            (Self::Ecb(ecb), true) => ecb.decrypt_blocks(data.as_chunks_mut().0),
            (Self::Cbc(cbc), false) => cbc.encrypt_blocks(data.as_chunks_mut().0),
            (Self::Cbc(cbc), true) => cbc.decrypt_blocks(data.as_chunks_mut().0),
            (Self::Cfb(cfb), false) => cfb.encrypt(data),
            (Self::Cfb(cfb), true) => cfb.decrypt(data),
            (Self::Ctr(ctr), _) => ctr.apply(data),
            (Self::Ofb(ofb), _) => ofb.apply(data),
        }
    }
}
