//! SM4-GCM (RFC 8998, NIST SP 800-38D).

use super::block::{encrypt, expand};
use super::{Error, KEY_LEN, TAG_LEN};
use subtle::ConstantTimeEq;
use zeroize::ZeroizeOnDrop;

/// An SM4-GCM key. Never seal two messages under one nonce.
#[derive(Clone, ZeroizeOnDrop)]
pub struct Gcm {
    keys: [u32; 32],
    h: u128,
}

impl Gcm {
    /// Prepares a key.
    pub fn new(key: &[u8; KEY_LEN]) -> Self {
        let keys = expand(key);
        Self { keys, h: encrypt(&keys, 0) }
    }

    /// Encrypts `buffer` and returns its tag.
    pub fn seal_in_place(
        &self,
        nonce: &[u8],
        aad: &[u8],
        buffer: &mut [u8],
    ) -> Result<[u8; TAG_LEN], Error> {
        let first = self.first_counter(nonce, buffer.len())?;
        self.apply(first, buffer);
        Ok((self.hash(aad, buffer) ^ encrypt(&self.keys, first)).to_be_bytes())
    }

    /// Decrypts `buffer` if `tag` matches. Otherwise the buffer holds no plaintext.
    pub fn open_in_place(
        &self,
        nonce: &[u8],
        aad: &[u8],
        buffer: &mut [u8],
        tag: &[u8; TAG_LEN],
    ) -> Result<(), Error> {
        let first = self.first_counter(nonce, buffer.len())?;
        let expected = (self.hash(aad, buffer) ^ encrypt(&self.keys, first)).to_be_bytes();
        if !bool::from(expected.ct_eq(tag)) {
            return Err(Error::TagMismatch);
        }
        self.apply(first, buffer);
        Ok(())
    }

    /// The ciphertext, then its tag.
    pub fn seal(&self, nonce: &[u8], aad: &[u8], plaintext: &[u8]) -> Result<Vec<u8>, Error> {
        let mut sealed = Vec::with_capacity(plaintext.len() + TAG_LEN);
        sealed.extend_from_slice(plaintext);
        let tag = self.seal_in_place(nonce, aad, &mut sealed)?;
        sealed.extend_from_slice(&tag);
        Ok(sealed)
    }

    /// The plaintext of what [`seal`](Self::seal) returned.
    pub fn open(&self, nonce: &[u8], aad: &[u8], sealed: &[u8]) -> Result<Vec<u8>, Error> {
        let (ciphertext, tag) = sealed.split_last_chunk().ok_or(Error::TooShort)?;
        let mut plaintext = ciphertext.to_vec();
        self.open_in_place(nonce, aad, &mut plaintext, tag)?;
        Ok(plaintext)
    }

    fn first_counter(&self, nonce: &[u8], len: usize) -> Result<u128, Error> {
        if len as u64 > (1 << 36) - 32 {
            return Err(Error::TooLong);
        }
        match nonce.len() {
            0 => Err(Error::NonceLength),
            12 => Ok(padded(nonce) | 1),
            _ => Ok(self.hash(&[], nonce)),
        }
    }

    fn apply(&self, mut counter: u128, buffer: &mut [u8]) {
        for chunk in buffer.chunks_mut(16) {
            counter = counter >> 32 << 32 | u128::from((counter as u32).wrapping_add(1));
            let stream = encrypt(&self.keys, counter).to_be_bytes();
            chunk.iter_mut().zip(stream).for_each(|(byte, mask)| *byte ^= mask);
        }
    }

    fn hash(&self, aad: &[u8], text: &[u8]) -> u128 {
        let lengths = (aad.len() as u128) << 67 | (text.len() as u128) << 3;
        aad.chunks(16).chain(text.chunks(16)).map(padded).chain([lengths]).fold(0, |sum, block| {
            (0..128).fold(0, |product: u128, i| {
                let reduced = product >> 1 ^ (product & 1).wrapping_neg() & 0xe1 << 120;
                reduced ^ self.h & ((sum ^ block) >> i & 1).wrapping_neg()
            })
        })
    }
}

fn padded(bytes: &[u8]) -> u128 {
    let mut block = [0; 16];
    block[..bytes.len()].copy_from_slice(bytes);
    u128::from_be_bytes(block)
}
