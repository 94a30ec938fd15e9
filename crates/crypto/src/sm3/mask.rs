//! The symmetric part of SM2 encryption (GB/T 32918.4, 6.1 and 7.1), on ParaSM2's fastest schedule.

use super::kdf::MAX_OUTPUT;
use super::kernel::{Counters, Engine, STRIDE, apply_mask};
use super::{DIGEST_LEN, OutputTooLong, Sm3};
use crate::wipe::Wiped;
use subtle::{Choice, ConstantTimeEq};

/// Turns a message into C2 or back, in place and in pieces, and computes C3 on the way.
///
/// C3 hashes `x2 || M || y2`. With the unused counter 0 set against `x2`, a stride of the mask
/// covers whole blocks of that hash, and the two can be computed together.
pub(crate) struct Mask {
    c3: Sm3,
    y2: Wiped<u8, 32>,
    counters: Counters,
    stride: Wiped<u8, STRIDE>,
    /// How much of `stride` is spent.
    used: usize,
    /// The OR of the mask's bytes so far.
    seen: Wiped<u8, 1>,
}

impl Mask {
    /// `shared` is `x2 || y2`.
    pub(crate) fn new(shared: &[u8; 64]) -> Self {
        let mut prefix = Sm3::new();
        prefix.update(shared);
        let mut mask = Self {
            c3: Sm3::new(),
            y2: Wiped::default(),
            counters: Counters::new(&prefix.state),
            stride: Wiped::default(),
            used: 0,
            seen: Wiped::default(),
        };
        mask.c3.update(&shared[..32]);
        mask.y2.copy_from_slice(&shared[32..]);
        Engine::best().derive(&mut mask.counters, &mut mask.stride);
        mask.used = DIGEST_LEN;
        mask
    }

    /// Turns the next piece of the message into C2.
    pub(crate) fn encrypt(&mut self, data: &mut [u8]) -> Result<(), OutputTooLong> {
        self.apply(data, false)
    }

    /// Turns the next piece of C2 into the message, which is not to be trusted until C3 matches.
    pub(crate) fn decrypt(&mut self, data: &mut [u8]) -> Result<(), OutputTooLong> {
        self.apply(data, true)
    }

    /// C3, and whether the mask was all zero, as it is for an empty message.
    pub(crate) fn finish(mut self) -> ([u8; DIGEST_LEN], Choice) {
        self.c3.update(&*self.y2);
        (self.c3.finish(), self.seen[0].ct_eq(&0))
    }

    fn apply(&mut self, data: &mut [u8], decrypting: bool) -> Result<(), OutputTooLong> {
        let done = self.c3.len - 32;
        if data.len() as u64 > MAX_OUTPUT - done {
            return Err(OutputTooLong);
        }
        let (head, rest) = data.split_at_mut(data.len().min(STRIDE - self.used));
        self.apply_held(head, decrypting);
        // If there is more, the stride is spent, and the hash holds no partial block.
        let (engine, (strides, tail)) = (Engine::best(), rest.as_chunks_mut());
        let (seen, ahead) = engine.bundle(
            &mut self.c3.state,
            strides,
            &mut self.counters,
            &mut self.stride,
            decrypting,
        );
        self.seen[0] |= seen;
        self.c3.len += size_of_val(strides) as u64;
        if ahead || !tail.is_empty() {
            if !ahead {
                engine.derive(&mut self.counters, &mut self.stride);
            }
            self.used = 0;
            self.apply_held(tail, decrypting);
        }
        Ok(())
    }

    /// Spends some of the mask that is at hand.
    fn apply_held(&mut self, piece: &mut [u8], decrypting: bool) {
        if !decrypting {
            self.c3.update(piece);
        }
        self.seen[0] |= apply_mask(piece, &self.stride[self.used..]);
        self.used += piece.len();
        if decrypting {
            self.c3.update(piece);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sm3::para::{Schedule, Techniques};

    const SHARED: [u8; 64] = [0x3c; 64];

    #[test]
    fn pieces_of_any_size_give_the_standard_result() {
        let message: Vec<u8> = (0..30_000u32).map(|i| (i * i / 7) as u8).collect();
        let mut c2 = message.clone();
        let c3 = Schedule::Apart(Techniques::NONE).encrypt(&SHARED, &mut c2).unwrap();
        for size in [1, 31, 32, 480, 511, 512, 513, 992, 1100, 8672, 9000, 12_345] {
            let (mut data, mut forward, mut backward) =
                (message.clone(), Mask::new(&SHARED), Mask::new(&SHARED));
            data.chunks_mut(size).for_each(|piece| forward.encrypt(piece).unwrap());
            assert_eq!((&data, forward.finish().0), (&c2, c3), "pieces of {size}");
            data.chunks_mut(size).for_each(|piece| backward.decrypt(piece).unwrap());
            assert_eq!((&data, backward.finish().0), (&message, c3), "pieces of {size}");
        }
    }

    #[test]
    fn a_mask_of_zeros_is_reported() {
        let all_zero = |shared: &[u8; 64], len| {
            let (mut mask, mut data) = (Mask::new(shared), vec![0; len]);
            mask.encrypt(&mut data).unwrap();
            let verdict = bool::from(mask.finish().1);
            assert_eq!(verdict, data.iter().all(|&byte| byte == 0));
            verdict
        };
        let mut candidates =
            (0..=u16::MAX).map(|i| std::array::from_fn(|at| i.to_be_bytes()[at % 2]));
        let starts_with_zero = candidates.find(|shared| all_zero(shared, 1)).unwrap();
        assert!(!all_zero(&starts_with_zero, 8));
    }

    #[test]
    fn the_counter_never_wraps() {
        let mut mask = Mask::new(&SHARED);
        mask.c3.len = 32 + MAX_OUTPUT - 1;
        assert_eq!(mask.encrypt(&mut [0; 2]), Err(OutputTooLong));
        assert_eq!(mask.decrypt(&mut [0; 2]), Err(OutputTooLong));
        assert_eq!(mask.encrypt(&mut [0; 1]), Ok(()));
    }
}
