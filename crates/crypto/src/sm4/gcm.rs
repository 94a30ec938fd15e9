//! SM4-GCM (RFC 8998, NIST SP 800-38D).

use super::ctr::Keystream;
use super::kernel::{self, Powers, xor};
use super::{BLOCK_LEN, Block, Error, KEY_LEN, TAG_LEN, check_tag};
use crate::wipe::{Wiped, wipe};

/// An SM4-GCM key. Wiped on drop.
///
/// Never seal two messages under one nonce. Nonces of 12 bytes are the fastest, and any but the
/// empty one is allowed.
#[derive(Clone)]
pub struct Gcm {
    keys: Wiped<u32, 32>,
    powers: Powers,
}

impl Gcm {
    /// Prepares a key.
    #[inline]
    pub fn new(key: &[u8; KEY_LEN]) -> Self {
        let mut gcm = Self { keys: Wiped::default(), powers: Powers::default() };
        kernel::expand_for_gcm(key, &mut gcm.keys, &mut gcm.powers);
        gcm
    }

    /// Encrypts `buffer` and returns its tag.
    pub fn seal_in_place(
        &self,
        nonce: &[u8],
        aad: &[u8],
        buffer: &mut [u8],
    ) -> Result<[u8; TAG_LEN], Error> {
        let first = self.first_counter(nonce, buffer.len())?;
        let mask = self.apply(first, buffer);
        let mut tag = self.hash(aad, buffer);
        xor(&mut tag, &*mask);
        Ok(tag)
    }

    /// Decrypts `buffer` if `tag` matches. Otherwise the buffer is left as it was.
    pub fn open_in_place(
        &self,
        nonce: &[u8],
        aad: &[u8],
        buffer: &mut [u8],
        tag: &[u8; TAG_LEN],
    ) -> Result<(), Error> {
        let first = self.first_counter(nonce, buffer.len())?;
        let mut expected = Wiped(self.hash(aad, buffer));
        // The mask comes with the keystream, which saves a good message a pass of the cipher.
        xor(&mut *expected, &*self.apply(first, buffer));
        check_tag(&*expected, tag).inspect_err(|_| drop(self.apply(first, buffer)))
    }

    /// The ciphertext, then its tag.
    pub fn seal(&self, nonce: &[u8], aad: &[u8], plaintext: &[u8]) -> Result<Vec<u8>, Error> {
        super::seal_copy(plaintext, |buffer| self.seal_in_place(nonce, aad, buffer), TAG_LEN)
    }

    /// The plaintext of what [`seal`](Self::seal) returned.
    pub fn open(&self, nonce: &[u8], aad: &[u8], sealed: &[u8]) -> Result<Vec<u8>, Error> {
        let (ciphertext, tag) = sealed.split_last_chunk().ok_or(Error::TooShort)?;
        let mut plaintext = ciphertext.to_vec();
        self.open_in_place(nonce, aad, &mut plaintext, tag)?;
        Ok(plaintext)
    }

    /// Starts a message that is too large to hold at once.
    pub fn stream(&self, nonce: &[u8], aad: &[u8]) -> Result<GcmStream, Error> {
        let first = self.first_counter(nonce, 0)?;
        let mut sum = Wiped::default();
        kernel::ghash(&self.powers, &mut sum, &[aad]);
        Ok(GcmStream {
            key: self.clone(),
            keystream: Keystream::new(successor(first), u32::MAX.into()),
            mask: self.apply(first, &mut []),
            sum,
            pending: [0; PENDING],
            aad_len: aad.len() as u64,
            len: 0,
        })
    }

    /// The standard's J0, for a message of `len` bytes.
    fn first_counter(&self, nonce: &[u8], len: usize) -> Result<u128, Error> {
        if len as u64 > MAX_LEN {
            return Err(Error::TooLong);
        }
        let mut block = [0; BLOCK_LEN];
        match nonce.len() {
            0 => return Err(Error::NonceLength),
            12 => {
                block[..12].copy_from_slice(nonce);
                block[15] = 1;
            }
            _ => block = self.hash(&[], nonce),
        }
        Ok(u128::from_be_bytes(block))
    }

    /// Applies the keystream, and returns the tag's mask.
    fn apply(&self, first: u128, buffer: &mut [u8]) -> Wiped<u8, TAG_LEN> {
        Wiped(kernel::counters(&self.keys, successor(first), buffer, Some(first as u32)))
    }

    fn hash(&self, aad: &[u8], text: &[u8]) -> Block {
        let mut sum = [0; BLOCK_LEN];
        kernel::ghash(
            &self.powers,
            &mut sum,
            &[aad, text, &lengths(aad.len() as u64, text.len() as u64)],
        );
        sum
    }
}

impl Drop for Gcm {
    #[inline]
    fn drop(&mut self) {
        wipe(&mut self.powers, [0; BLOCK_LEN]);
    }
}

/// One GCM message, in pieces of any length. Give every piece to the same one of its three methods.
///
/// To release nothing unverified, read the ciphertext twice: [`authenticate`](Self::authenticate)
/// and [`verify`](Self::verify) it, then decrypt it with a second stream.
pub struct GcmStream {
    key: Gcm,
    keystream: Keystream,
    mask: Wiped<u8, TAG_LEN>,
    sum: Wiped<u8, BLOCK_LEN>,
    /// The last `len % PENDING` bytes of ciphertext, not yet hashed.
    pending: [u8; PENDING],
    aad_len: u64,
    len: u64,
}

impl GcmStream {
    /// Encrypts the next piece.
    pub fn encrypt(&mut self, data: &mut [u8]) -> Result<(), Error> {
        self.admit(data)?;
        self.keystream.apply(&self.key.keys, data);
        self.authenticate(data)
    }

    /// Decrypts the next piece. It may be a forgery until [`verify`](Self::verify) succeeds.
    pub fn decrypt_unverified(&mut self, data: &mut [u8]) -> Result<(), Error> {
        self.authenticate(data)?;
        self.keystream.apply(&self.key.keys, data);
        Ok(())
    }

    /// Takes in the next piece of ciphertext without decrypting it.
    pub fn authenticate(&mut self, ciphertext: &[u8]) -> Result<(), Error> {
        self.admit(ciphertext)?;
        let held = self.len as usize % PENDING;
        self.len += ciphertext.len() as u64;
        let (head, rest) = ciphertext.split_at(ciphertext.len().min(PENDING - held));
        self.pending[held..][..head.len()].copy_from_slice(head);
        if held + head.len() == PENDING {
            let (runs, tail) = rest.as_chunks::<PENDING>();
            kernel::ghash(&self.key.powers, &mut self.sum, &[&self.pending, runs.as_flattened()]);
            self.pending[..tail.len()].copy_from_slice(tail);
        }
        Ok(())
    }

    /// The tag of the whole message.
    pub fn tag(mut self) -> [u8; TAG_LEN] {
        let held = &self.pending[..self.len as usize % PENDING];
        kernel::ghash(&self.key.powers, &mut self.sum, &[held, &lengths(self.aad_len, self.len)]);
        xor(&mut *self.sum, &*self.mask);
        *self.sum
    }

    /// Compares the whole message's tag with `tag`, in constant time.
    pub fn verify(self, tag: &[u8; TAG_LEN]) -> Result<(), Error> {
        check_tag(&*Wiped(self.tag()), tag)
    }

    fn admit(&self, piece: &[u8]) -> Result<(), Error> {
        if piece.len() as u64 > MAX_LEN - self.len { Err(Error::TooLong) } else { Ok(()) }
    }
}

/// Beyond this, the 32-bit counter would come round to the tag's mask.
const MAX_LEN: u64 = ((1 << 32) - 2) * BLOCK_LEN as u64;

/// Small pieces are hashed when there are enough for every power of the key.
const PENDING: usize = size_of::<Powers>();

fn successor(counter: u128) -> u128 {
    counter >> 32 << 32 | u128::from((counter as u32).wrapping_add(1))
}

fn lengths(aad: u64, text: u64) -> Block {
    (u128::from(aad) << 67 | u128::from(text) << 3).to_be_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_stops_before_its_counter_wraps() {
        let mut stream = Gcm::new(&[1; 16]).stream(&[2; 12], &[]).unwrap();
        stream.len = MAX_LEN - 1;
        let mut two = [0; 2];
        assert_eq!(stream.encrypt(&mut two), Err(Error::TooLong));
        assert_eq!(stream.decrypt_unverified(&mut two), Err(Error::TooLong));
        assert_eq!(two, [0; 2]);
        assert_eq!(stream.encrypt(&mut two[..1]), Ok(()));
    }
}
