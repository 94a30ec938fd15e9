//! One-time secrets that stay distinct even if the random generator repeats itself.

use super::SecretKey;
use super::curve::Scalar;
use crate::sm3::Sm3;
use rand_core::CryptoRng;
use zeroize::Zeroizing;

/// What a nonce is for. One key never has the same nonce for two purposes.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Signature = 1,
    PartialKey = 2,
}

/// The values `SM3(tag || purpose || d || digest || seed || counter)` that are in `1..n`.
/// The input is 116 bytes, and so takes two compressions.
pub(super) struct Nonces {
    prefix: Sm3,
    counter: u32,
}

impl Nonces {
    pub(super) fn new(
        purpose: Purpose,
        key: &SecretKey,
        digest: &[u8; 32],
        seed: &[u8; 32],
    ) -> Self {
        let tag = Sm3::new().chain(b"chisu sm2 nonce").chain([purpose as u8]);
        Self { prefix: tag.chain(key.to_bytes()).chain(digest).chain(seed), counter: 0 }
    }

    pub(super) fn next(&mut self) -> Scalar {
        loop {
            let bytes =
                Zeroizing::new(self.prefix.clone().chain(self.counter.to_be_bytes()).finalize());
            self.counter = self.counter.wrapping_add(1);
            if let Some(k) = Scalar::nonzero(&bytes) {
                return k;
            }
        }
    }
}

pub(super) fn random_seed(rng: &mut (impl CryptoRng + ?Sized)) -> Zeroizing<[u8; 32]> {
    let mut seed = Zeroizing::new([0; 32]);
    rng.fill_bytes(&mut *seed);
    seed
}
