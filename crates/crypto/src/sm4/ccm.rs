//! SM4-CCM (RFC 8998, NIST SP 800-38C).

use super::ctr::Keystream;
use super::kernel::{self, RoundKeys, xor};
use super::{BLOCK_LEN, Error, KEY_LEN, TAG_LEN, check_tag};
use crate::wipe::Wiped;

/// An SM4-CCM key, with the length of its tags. Wiped on drop.
///
/// Never seal two messages under one nonce. A nonce of `n` bytes, from 7 to 13, allows messages
/// shorter than `256^(15 - n)` bytes.
#[derive(Clone)]
pub struct Ccm {
    keys: Wiped<u32, 32>,
    tag_len: usize,
}

impl Ccm {
    /// Prepares a key, for tags of 16 bytes.
    pub fn new(key: &[u8; KEY_LEN]) -> Self {
        let mut ccm = Self { keys: Wiped::default(), tag_len: TAG_LEN };
        kernel::expand(key, &mut ccm.keys);
        ccm
    }

    /// Sets the length of tags: an even number of bytes from 4 to 16.
    pub fn with_tag_len(mut self, tag_len: usize) -> Result<Self, Error> {
        if !(4..=TAG_LEN).contains(&tag_len) || !tag_len.is_multiple_of(2) {
            return Err(Error::TagLength);
        }
        self.tag_len = tag_len;
        Ok(self)
    }

    /// Encrypts `buffer` and returns its tag. A shorter tag is followed by zeros.
    pub fn seal_in_place(
        &self,
        nonce: &[u8],
        aad: &[u8],
        buffer: &mut [u8],
    ) -> Result<[u8; TAG_LEN], Error> {
        let mut stream = self.stream(nonce, aad, buffer.len() as u64)?;
        stream.encrypt(buffer)?;
        stream.tag()
    }

    /// Decrypts `buffer` if `tag` matches. Otherwise the buffer is left as it was.
    pub fn open_in_place(
        &self,
        nonce: &[u8],
        aad: &[u8],
        buffer: &mut [u8],
        tag: &[u8],
    ) -> Result<(), Error> {
        let mut stream = self.stream(nonce, aad, buffer.len() as u64)?;
        let mut undo = stream.keystream.clone();
        stream.decrypt_unverified(buffer)?;
        stream.verify(tag).inspect_err(|_| undo.apply(&self.keys, buffer))
    }

    /// The ciphertext, then its tag.
    pub fn seal(&self, nonce: &[u8], aad: &[u8], plaintext: &[u8]) -> Result<Vec<u8>, Error> {
        super::seal_copy(plaintext, |buffer| self.seal_in_place(nonce, aad, buffer), self.tag_len)
    }

    /// The plaintext of what [`seal`](Self::seal) returned.
    pub fn open(&self, nonce: &[u8], aad: &[u8], sealed: &[u8]) -> Result<Vec<u8>, Error> {
        let (ciphertext, tag) =
            sealed.split_at(sealed.len().checked_sub(self.tag_len).ok_or(Error::TooShort)?);
        let mut plaintext = ciphertext.to_vec();
        self.open_in_place(nonce, aad, &mut plaintext, tag)?;
        Ok(plaintext)
    }

    /// Starts a message that is too large to hold at once. CCM must know its length from the start.
    pub fn stream(&self, nonce: &[u8], aad: &[u8], len: u64) -> Result<CcmStream, Error> {
        if !(7..=13).contains(&nonce.len()) {
            return Err(Error::NonceLength);
        }
        let count_len = BLOCK_LEN - 1 - nonce.len();
        if u128::from(len) >> (8 * count_len) > 0 {
            return Err(Error::TooLong);
        }
        let mut counter = [0; BLOCK_LEN];
        counter[0] = count_len as u8 - 1;
        counter[1..=nonce.len()].copy_from_slice(nonce);
        let counter = u128::from_be_bytes(counter);
        let flags = u8::from(!aad.is_empty()) << 6 | (self.tag_len as u8 / 2 - 1) << 3;

        let mut stream = CcmStream {
            key: self.clone(),
            keystream: Keystream::new(counter, u128::MAX),
            mask: Wiped::default(),
            mac: CbcMac::default(),
            left: len,
        };
        stream.keystream.apply(&self.keys, &mut *stream.mask);
        let first = (counter | u128::from(flags) << 120 | u128::from(len)).to_be_bytes();
        let aad_len = aad.len() as u64;
        let (marker, digits): (&[u8], _) = match aad_len {
            0 => (&[], 0),
            1..0xff00 => (&[], 2),
            0xff00..=0xffff_ffff => (&[0xff, 0xfe], 4),
            _ => (&[0xff, 0xff], 8),
        };
        for part in [&first, marker, &aad_len.to_be_bytes()[8 - digits..], aad] {
            stream.mac.absorb(&self.keys, part);
        }
        stream.mac.pad(&self.keys);
        Ok(stream)
    }
}

/// One CCM message, in pieces of any length.
pub struct CcmStream {
    key: Ccm,
    keystream: Keystream,
    mask: Wiped<u8, TAG_LEN>,
    mac: CbcMac,
    left: u64,
}

impl CcmStream {
    /// Encrypts the next piece.
    pub fn encrypt(&mut self, data: &mut [u8]) -> Result<(), Error> {
        self.count(data)?;
        self.mac.absorb(&self.key.keys, data);
        self.keystream.apply(&self.key.keys, data);
        Ok(())
    }

    /// Decrypts the next piece. It may be a forgery until [`verify`](Self::verify) succeeds.
    pub fn decrypt_unverified(&mut self, data: &mut [u8]) -> Result<(), Error> {
        self.count(data)?;
        self.keystream.apply(&self.key.keys, data);
        self.mac.absorb(&self.key.keys, data);
        Ok(())
    }

    /// The tag of the whole message. A shorter tag is followed by zeros.
    pub fn tag(mut self) -> Result<[u8; TAG_LEN], Error> {
        if self.left > 0 {
            return Err(Error::TooShort);
        }
        self.mac.pad(&self.key.keys);
        self.mac.flush(&self.key.keys);
        xor(&mut *self.mask, &*self.mac.sum);
        self.mask[self.key.tag_len..].fill(0);
        Ok(*self.mask)
    }

    /// Compares the whole message's tag with `tag`, in constant time.
    pub fn verify(self, tag: &[u8]) -> Result<(), Error> {
        let tag_len = self.key.tag_len;
        if tag.len() != tag_len {
            return Err(Error::TagLength);
        }
        check_tag(&Wiped(self.tag()?)[..tag_len], tag)
    }

    fn count(&mut self, piece: &[u8]) -> Result<(), Error> {
        self.left = self.left.checked_sub(piece.len() as u64).ok_or(Error::TooLong)?;
        Ok(())
    }
}

#[derive(Default)]
struct CbcMac {
    sum: Wiped<u8, BLOCK_LEN>,
    pending: Wiped<u8, { 16 * BLOCK_LEN }>,
    held: usize,
}

impl CbcMac {
    fn absorb(&mut self, keys: &RoundKeys, mut data: &[u8]) {
        while !data.is_empty() {
            let head;
            (head, data) = data.split_at(data.len().min(self.pending.len() - self.held));
            self.pending[self.held..][..head.len()].copy_from_slice(head);
            self.held += head.len();
            if self.held == self.pending.len() {
                self.flush(keys);
            }
        }
    }

    fn pad(&mut self, keys: &RoundKeys) {
        self.absorb(keys, &[0; BLOCK_LEN][..self.held.wrapping_neg() % BLOCK_LEN]);
    }

    /// For use when whole blocks are held.
    fn flush(&mut self, keys: &RoundKeys) {
        let blocks = self.pending[..std::mem::take(&mut self.held)].as_chunks_mut().0;
        kernel::chain(keys, &self.sum, blocks);
        *self.sum = *blocks.last().unwrap_or(&self.sum);
    }
}
