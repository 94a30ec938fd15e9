//! One stream.

use super::compress::{IV, compress};
use super::{BLOCK_LEN, DIGEST_LEN};
use zeroize::{Zeroize, ZeroizeOnDrop};

/// The SM3 digest of a whole message.
pub fn digest(message: &[u8]) -> [u8; DIGEST_LEN] {
    Sm3::new().chain(message).finalize()
}

/// SM3 of a message that arrives in pieces.
#[derive(Clone, Zeroize, ZeroizeOnDrop)]
pub struct Sm3 {
    state: [u32; 8],
    pending: [u8; BLOCK_LEN],
    len: u64,
}

impl Sm3 {
    /// Starts an empty message.
    pub const fn new() -> Self {
        Self { state: IV, pending: [0; BLOCK_LEN], len: 0 }
    }

    /// Appends to the message.
    pub fn update(&mut self, mut data: &[u8]) {
        let held = self.len as usize % BLOCK_LEN;
        self.len = self.len.wrapping_add(data.len() as u64);
        if held > 0 {
            let head;
            (head, data) = data.split_at(data.len().min(BLOCK_LEN - held));
            self.pending[held..][..head.len()].copy_from_slice(head);
            if held + head.len() < BLOCK_LEN {
                return;
            }
            compress(&mut self.state, &[self.pending]);
        }
        let (blocks, tail) = data.as_chunks();
        compress(&mut self.state, blocks);
        self.pending[..tail.len()].copy_from_slice(tail);
    }

    /// Appends to the message, in a chain of calls.
    #[must_use]
    pub fn chain(mut self, data: impl AsRef<[u8]>) -> Self {
        self.update(data.as_ref());
        self
    }

    /// The digest of all that was appended.
    pub fn finalize(mut self) -> [u8; DIGEST_LEN] {
        let bits = self.len.wrapping_mul(8);
        self.update(&[0x80]);
        self.update(&[0; BLOCK_LEN][..56usize.wrapping_sub(self.len as usize) % BLOCK_LEN]);
        self.update(&bits.to_be_bytes());
        std::array::from_fn(|i| self.state[i / 4].to_be_bytes()[i % 4])
    }
}

impl Default for Sm3 {
    fn default() -> Self {
        Self::new()
    }
}
