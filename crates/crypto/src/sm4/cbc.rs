//! CBC (GB/T 17964).

use super::{BLOCK_LEN, Block, KEY_LEN, RUN, Sm4, kernel};

/// One CBC message, a run of whole blocks at a time. For padding, see [`Encryptor`](super::Encryptor).
#[derive(Clone)]
pub struct Cbc {
    cipher: Sm4,
    previous: Block,
}

impl Cbc {
    /// Starts a message. For encryption the IV must be unpredictable.
    pub fn new(key: &[u8; KEY_LEN], iv: &Block) -> Self {
        Self { cipher: Sm4::new(key), previous: *iv }
    }

    /// Starts another message under the same key.
    pub fn restart(&mut self, iv: &Block) {
        self.previous = *iv;
    }

    /// Encrypts the next blocks.
    pub fn encrypt_blocks(&mut self, blocks: &mut [Block]) {
        kernel::chain(self.cipher.forward(), &self.previous, blocks);
        self.previous = *blocks.last().unwrap_or(&self.previous);
    }

    /// Decrypts the next blocks.
    pub fn decrypt_blocks(&mut self, blocks: &mut [Block]) {
        let mut shifted = [[0; BLOCK_LEN]; RUN + 1];
        for run in blocks.chunks_mut(RUN) {
            shifted[0] = self.previous;
            shifted[1..=run.len()].copy_from_slice(run);
            self.previous = shifted[run.len()];
            kernel::blocks(self.cipher.backward(), run, &shifted[..run.len()]);
        }
    }
}
