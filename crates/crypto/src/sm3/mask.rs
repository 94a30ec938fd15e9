//! The symmetric part of SM2 encryption.
#![allow(dead_code)]

use super::{DIGEST_LEN, OutputTooLong, Sm3};
use subtle::{Choice, ConstantTimeEq};
use zeroize::ZeroizeOnDrop;

/// Turns a message into C2 or back, in place and in pieces, and computes C3 on the way.
#[derive(ZeroizeOnDrop)]
pub(crate) struct Mask {
    prefix: Sm3,
    c3: Sm3,
    y2: [u8; 32],
    block: [u8; DIGEST_LEN],
    position: u64,
    seen: u8,
}

impl Mask {
    /// `shared` is `x2 || y2`.
    pub(crate) fn new(shared: &[u8; 64]) -> Self {
        Self {
            prefix: Sm3::new().chain(shared),
            c3: Sm3::new().chain(&shared[..32]),
            y2: std::array::from_fn(|i| shared[32 + i]),
            block: [0; DIGEST_LEN],
            position: 0,
            seen: 0,
        }
    }

    pub(crate) fn encrypt(&mut self, data: &mut [u8]) -> Result<(), OutputTooLong> {
        self.c3.update(data);
        self.apply(data)
    }

    pub(crate) fn decrypt(&mut self, data: &mut [u8]) -> Result<(), OutputTooLong> {
        self.apply(data)?;
        self.c3.update(data);
        Ok(())
    }

    /// C3, and whether the mask was all zero, as it is for an empty message.
    pub(crate) fn finish(self) -> ([u8; DIGEST_LEN], Choice) {
        (self.c3.clone().chain(self.y2).finalize(), self.seen.ct_eq(&0))
    }

    fn apply(&mut self, data: &mut [u8]) -> Result<(), OutputTooLong> {
        for byte in data {
            let offset = self.position as usize % DIGEST_LEN;
            if offset == 0 {
                let counter = u32::try_from(self.position / 32 + 1).map_err(|_| OutputTooLong)?;
                self.block = self.prefix.clone().chain(counter.to_be_bytes()).finalize();
            }
            *byte ^= self.block[offset];
            self.seen |= self.block[offset];
            self.position += 1;
        }
        Ok(())
    }
}
