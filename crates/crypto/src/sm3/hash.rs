//! One stream.

use super::kernel::{Block, Engine, IV, State};
use super::{BLOCK_LEN, DIGEST_LEN};
use crate::wipe::Wiped;

/// The SM3 digest of a whole message.
pub fn digest(message: &[u8]) -> [u8; DIGEST_LEN] {
    let mut hasher = Sm3::new();
    hasher.update(message);
    hasher.finish()
}

/// SM3 of a message that arrives in pieces. Wiped on drop.
#[derive(Clone)]
pub struct Sm3 {
    pub(super) state: Wiped<u8, DIGEST_LEN>,
    /// The last `len % BLOCK_LEN` bytes of the message, then zeros.
    pub(super) pending: Wiped<u8, BLOCK_LEN>,
    pub(super) len: u64,
}

impl Sm3 {
    /// Starts an empty message.
    #[inline]
    pub const fn new() -> Self {
        Self { state: Wiped(IV), pending: Wiped([0; BLOCK_LEN]), len: 0 }
    }

    /// Appends to the message.
    pub fn update(&mut self, mut data: &[u8]) {
        let engine = Engine::best();
        if self.top_up(&mut data) {
            engine.compress(&mut self.state, std::slice::from_ref(&self.pending));
        }
        engine.compress(&mut self.state, data.as_chunks().0);
        self.keep_tail(data);
    }

    /// Appends to the message, in a chain of calls.
    #[must_use]
    #[inline]
    pub fn chain(mut self, data: impl AsRef<[u8]>) -> Self {
        self.update(data.as_ref());
        self
    }

    /// The digest of all that was appended.
    #[inline]
    pub fn finalize(mut self) -> [u8; DIGEST_LEN] {
        self.finish()
    }

    /// [`Self::finalize`] without moving the secret. The hasher is of no further use.
    pub(super) fn finish(&mut self) -> State {
        let engine = Engine::best();
        if self.mark_end() {
            engine.compress(&mut self.state, std::slice::from_ref(&self.pending));
        }
        self.append_length();
        engine.compress(&mut self.state, std::slice::from_ref(&self.pending));
        *self.state
    }

    // The steps between compressions, which `many` takes for all of its streams in turn.

    /// Moves the start of `data` into a partial block. True if that is now due for compression.
    #[inline]
    pub(super) fn top_up(&mut self, data: &mut &[u8]) -> bool {
        let held = self.held();
        if held == 0 {
            return false;
        }
        let head;
        (head, *data) = data.split_at(data.len().min(BLOCK_LEN - held));
        self.pending[held..][..head.len()].copy_from_slice(head);
        self.len = self.len.wrapping_add(head.len() as u64);
        self.held() == 0
    }

    /// Counts what [`Self::top_up`] left of the data, and holds what follows its whole blocks.
    #[inline]
    pub(super) fn keep_tail(&mut self, data: &[u8]) {
        if self.held() == 0 {
            *self.pending = [0; BLOCK_LEN];
            let tail = data.as_chunks::<BLOCK_LEN>().1;
            if !tail.is_empty() {
                self.pending[..tail.len()].copy_from_slice(tail);
            }
            self.len = self.len.wrapping_add(data.len() as u64);
        }
    }

    /// Starts the padding. True if the length does not fit, so that the block is due for compression.
    #[inline]
    pub(super) fn mark_end(&mut self) -> bool {
        let held = self.held();
        self.pending[held] = 0x80;
        held >= LENGTH_AT
    }

    /// Completes the last block.
    #[inline]
    pub(super) fn append_length(&mut self) {
        if self.held() >= LENGTH_AT {
            *self.pending = [0; BLOCK_LEN];
        }
        self.pending[LENGTH_AT..].copy_from_slice(&self.len.wrapping_mul(8).to_be_bytes());
    }

    #[inline]
    fn held(&self) -> usize {
        self.len as usize % BLOCK_LEN
    }
}

impl Default for Sm3 {
    fn default() -> Self {
        Self::new()
    }
}

/// Where the last block holds the message's length.
const LENGTH_AT: usize = size_of::<Block>() - size_of::<u64>();
