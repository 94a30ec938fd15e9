//! The body: SM4-GCM chunks, their digest, and the signature's trailer.

use chisu_crypto::sm2::Signature;
use chisu_crypto::sm3::{self, BLOCK_LEN, Sm3};
use chisu_crypto::sm4::{Gcm, KEY_LEN, TAG_LEN};
use zeroize::Zeroizing;

use super::pipeline::Batch;
use super::{Digest, Error};

/// The keys of one file's body.
pub(super) struct Chunks {
    cipher: Gcm,
    header_digest: Digest,
}

/// The digest of a file, as its chunks go by.
pub(super) struct Tally {
    hasher: Sm3,
    len: u64,
}

#[derive(Clone, Copy)]
enum Kind {
    Inner = 0,
    Last = 1,
    Trailer = 2,
}

impl Chunks {
    pub(super) fn new(key: &[u8; KEY_LEN], header: &[u8]) -> Self {
        let header_digest = prefixed(b"chisu/1 sealed header digest").chain(header).finalize();
        Self { cipher: Gcm::new(key), header_digest }
    }

    /// Turns a batch of plaintext into chunks. The last chunk of a file is the only short one.
    pub(super) fn seal(&self, batch: &mut Batch) -> Result<(), Error> {
        let (len, first) = (batch.bytes().len(), batch.index * PER_BATCH as u64);
        let count = len / PLAIN_LEN + usize::from(batch.is_last);
        batch.set_len(len + count * TAG_LEN);
        let bytes = batch.bytes_mut();
        // From the back, so that a chunk moves only onto bytes that have already moved.
        for at in (0..count).rev() {
            let plain = at * PLAIN_LEN..len.min((at + 1) * PLAIN_LEN);
            let (start, len) = (at * SEALED_LEN, plain.len());
            bytes.copy_within(plain, start);
            let nonce = nonce(first + at as u64, Kind::of(len));
            self.seal_one(&nonce, &mut bytes[start..][..len + TAG_LEN])?;
        }
        Ok(())
    }

    /// Turns a batch of chunks into plaintext.
    pub(super) fn open(&self, batch: &mut Batch) -> Result<(), Error> {
        let (len, first) = (batch.bytes().len(), batch.index * PER_BATCH as u64);
        let count = len / SEALED_LEN + usize::from(batch.is_last);
        let bytes = batch.bytes_mut();
        for at in 0..count {
            let start = at * SEALED_LEN;
            let chunk = &mut bytes[start..len.min(start + SEALED_LEN)];
            let plain_len = chunk.len().saturating_sub(TAG_LEN);
            self.open_one(&nonce(first + at as u64, Kind::of(plain_len)), chunk)?;
            bytes.copy_within(start..start + plain_len, at * PLAIN_LEN);
        }
        batch.set_len(len - count * TAG_LEN);
        Ok(())
    }

    /// Checks the whole chunks of a batch that is still arriving. Its last `tail_len` bytes may
    /// turn out to be the trailer.
    pub(super) fn check_so_far(&self, batch: &Batch, tail_len: usize) -> Result<(), Error> {
        let bytes = &batch.bytes()[..batch.bytes().len().saturating_sub(tail_len)];
        let indices = batch.index * PER_BATCH as u64..;
        indices.zip(bytes.chunks_exact(SEALED_LEN)).try_for_each(|(index, chunk)| {
            self.open_one(&nonce(index, Kind::Inner), &mut Zeroizing::new(chunk.to_vec()))
        })
    }

    pub(super) fn seal_trailer(&self, signature: &Signature) -> Result<[u8; TRAILER_LEN], Error> {
        let mut trailer = [0; TRAILER_LEN];
        trailer[..SIGNATURE_LEN].copy_from_slice(&signature.to_bytes());
        self.seal_one(&nonce(0, Kind::Trailer), &mut trailer).map(|()| trailer)
    }

    /// Takes the trailer off the last batch.
    pub(super) fn open_trailer(&self, batch: &mut Batch) -> Result<Signature, Error> {
        let mut trailer = *batch.bytes().last_chunk::<TRAILER_LEN>().ok_or(Error::Damaged)?;
        batch.set_len(batch.bytes().len() - TRAILER_LEN);
        self.open_one(&nonce(0, Kind::Trailer), &mut trailer)?;
        Signature::from_bytes(&trailer[..SIGNATURE_LEN]).map_err(|_| Error::Damaged)
    }

    pub(super) fn tally(&self) -> Tally {
        Tally { hasher: prefixed(b"chisu/1 sealed file digest").chain(self.header_digest), len: 0 }
    }

    fn seal_one(&self, nonce: &[u8], chunk: &mut [u8]) -> Result<(), Error> {
        let (text, tag) = chunk.split_last_chunk_mut().ok_or(Error::Damaged)?;
        *tag = self.cipher.seal_in_place(nonce, &[], text).map_err(|_| Error::Damaged)?;
        Ok(())
    }

    fn open_one(&self, nonce: &[u8], chunk: &mut [u8]) -> Result<(), Error> {
        let (text, tag) = chunk.split_last_chunk_mut().ok_or(Error::Damaged)?;
        self.cipher.open_in_place(nonce, &[], text, tag).map_err(|_| Error::Damaged)
    }
}

impl Tally {
    /// Takes the next chunks' digests, and the length of their plaintext.
    pub(super) fn add(&mut self, digests: &[Digest], len: usize) {
        self.hasher.update(digests.as_flattened());
        self.len += len as u64;
    }

    pub(super) fn finish(self) -> Digest {
        self.hasher.chain(self.len.to_be_bytes()).finalize()
    }
}

/// The digest of each chunk in a sealed batch.
pub(super) fn digests(batch: &Batch) -> Vec<[u8; sm3::DIGEST_LEN]> {
    let chunks: Vec<_> = batch.bytes().chunks(SEALED_LEN).collect();
    prefixed(b"chisu/1 sealed chunk digest").finalize_many(&chunks)
}

impl Kind {
    fn of(plain_len: usize) -> Self {
        if plain_len == PLAIN_LEN { Self::Inner } else { Self::Last }
    }
}

fn nonce(index: u64, kind: Kind) -> [u8; 12] {
    let mut nonce = [0; 12];
    nonce[3..11].copy_from_slice(&index.to_be_bytes());
    nonce[11] = kind as u8;
    nonce
}

/// A label fills a block, so that what follows it is hashed where it lies.
fn prefixed(label: &[u8]) -> Sm3 {
    Sm3::new().chain(label).chain(&[0; BLOCK_LEN][label.len()..])
}

/// A chunk for each of SM3's sixteen lanes.
pub(super) const PER_BATCH: usize = 16;

pub(super) const PLAIN_LEN: usize = 64 << 10;
pub(super) const SEALED_LEN: usize = PLAIN_LEN + TAG_LEN;
pub(super) const TRAILER_LEN: usize = SIGNATURE_LEN + TAG_LEN;
const SIGNATURE_LEN: usize = 64;
