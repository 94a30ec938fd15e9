//! CFB with 128-bit feedback, and OFB (GB/T 17964).

use super::kernel::{self, xor};
use super::{BLOCK_LEN, Block, KEY_LEN, RUN, Sm4};
use crate::wipe::{Wiped, wipe};

/// One CFB message, in pieces of any length.
#[derive(Clone)]
pub struct Cfb(Register);

impl Cfb {
    /// Starts a message. For encryption the IV must be unpredictable.
    pub fn new(key: &[u8; KEY_LEN], iv: &Block) -> Self {
        Self(Register::new(key, iv))
    }

    /// Encrypts the next piece.
    pub fn encrypt(&mut self, data: &mut [u8]) {
        let combine = |data: &mut [u8], register: &mut [u8]| {
            xor(data, register);
            register.copy_from_slice(data);
        };
        // The keystream is the CBC encryption of the plaintext, moved on by a block.
        self.0.apply(data, combine, |cipher, register, run, stream| {
            stream[0] = [0; BLOCK_LEN];
            stream[1..].copy_from_slice(&run[..run.len() - 1]);
            kernel::chain(cipher.forward(), register, stream);
            xor(run.as_flattened_mut(), stream.as_flattened());
            *register = run[run.len() - 1];
        });
    }

    /// Decrypts the next piece.
    pub fn decrypt(&mut self, data: &mut [u8]) {
        let combine = |data: &mut [u8], register: &mut [u8]| {
            register.swap_with_slice(data);
            xor(data, register);
        };
        self.0.apply(data, combine, |cipher, register, run, ciphertext| {
            ciphertext.copy_from_slice(run);
            run[0] = std::mem::replace(register, ciphertext[run.len() - 1]);
            run[1..].copy_from_slice(&ciphertext[..ciphertext.len() - 1]);
            kernel::blocks(cipher.forward(), run, ciphertext);
        });
    }
}

/// One OFB message, in pieces of any length.
#[derive(Clone)]
pub struct Ofb(Register);

impl Ofb {
    /// Starts a message. Never use an IV twice under one key.
    pub fn new(key: &[u8; KEY_LEN], iv: &Block) -> Self {
        Self(Register::new(key, iv))
    }

    /// Encrypts or decrypts the next piece.
    pub fn apply(&mut self, data: &mut [u8]) {
        let combine = |data: &mut [u8], register: &mut [u8]| xor(data, register);
        // The keystream is the CBC encryption of zeros.
        self.0.apply(data, combine, |cipher, register, run, stream| {
            stream.fill([0; BLOCK_LEN]);
            kernel::chain(cipher.forward(), register, stream);
            xor(run.as_flattened_mut(), stream.as_flattened());
            *register = stream[run.len() - 1];
        });
    }
}

/// The feedback of the block in progress up to `used`, and its keystream from there on.
#[derive(Clone)]
struct Register {
    cipher: Sm4,
    block: Wiped<u8, BLOCK_LEN>,
    used: usize,
}

impl Register {
    fn new(key: &[u8; KEY_LEN], iv: &Block) -> Self {
        Self { cipher: Sm4::new(key), block: Wiped(*iv), used: BLOCK_LEN }
    }

    /// `combine` takes part of a block, with as much of the register. `whole` takes the register, a
    /// run of one or more blocks, and scratch space as long.
    fn apply(
        &mut self,
        data: &mut [u8],
        combine: impl Fn(&mut [u8], &mut [u8]),
        whole: impl Fn(&Sm4, &mut Block, &mut [Block], &mut [Block]),
    ) {
        let (head, rest) = data.split_at_mut(data.len().min(BLOCK_LEN - self.used));
        combine(head, &mut self.block[self.used..][..head.len()]);
        self.used += head.len();
        let (blocks, tail) = rest.as_chunks_mut();
        if !blocks.is_empty() {
            let scratch = &mut [[0; BLOCK_LEN]; RUN][..blocks.len().min(RUN)];
            for run in blocks.chunks_mut(RUN) {
                let scratch = &mut scratch[..run.len()];
                whole(&self.cipher, &mut self.block, run, scratch);
            }
            wipe(scratch.as_flattened_mut(), 0);
        }
        if !tail.is_empty() {
            self.cipher.encrypt_block(&mut self.block);
            combine(tail, &mut self.block[..tail.len()]);
            self.used = tail.len();
        }
    }
}
