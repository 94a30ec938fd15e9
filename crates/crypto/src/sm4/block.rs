//! The block cipher.

use super::kernel::{self, RoundKeys};
use super::{Block, KEY_LEN};
use crate::wipe::Wiped;

/// An SM4 key, ready to encrypt and decrypt blocks on their own (ECB). Wiped on drop.
#[derive(Clone)]
pub struct Sm4 {
    forward: Wiped<u32, 32>,
    backward: Wiped<u32, 32>,
}

impl Sm4 {
    /// Prepares a key.
    pub fn new(key: &[u8; KEY_LEN]) -> Self {
        let mut cipher = Self { forward: Wiped::default(), backward: Wiped::default() };
        kernel::expand(key, &mut cipher.forward);
        *cipher.backward = *cipher.forward;
        cipher.backward.reverse();
        cipher
    }

    /// Encrypts each block. Many at once are over ten times as fast as one at a time.
    pub fn encrypt_blocks(&self, blocks: &mut [Block]) {
        kernel::blocks(&self.forward, blocks, &[]);
    }

    /// Decrypts each block.
    pub fn decrypt_blocks(&self, blocks: &mut [Block]) {
        kernel::blocks(&self.backward, blocks, &[]);
    }

    /// Encrypts one block.
    pub fn encrypt_block(&self, block: &mut Block) {
        self.encrypt_blocks(std::slice::from_mut(block));
    }

    /// Decrypts one block.
    pub fn decrypt_block(&self, block: &mut Block) {
        self.decrypt_blocks(std::slice::from_mut(block));
    }

    pub(super) fn forward(&self) -> &RoundKeys {
        &self.forward
    }

    pub(super) fn backward(&self) -> &RoundKeys {
        &self.backward
    }
}
