//! The KDF's counter blocks, one to a lane (ParaSM2).
//!
//! For a 64-byte Z, every hash starts from the same compressed prefix, and its second block is the
//! counter and fixed padding. Kang et al. observe that only 41 of that block's 68 expanded words
//! depend on the counter. The expansion is also linear over GF(2), so none need be computed or
//! stored for each counter: for an aligned base, `W(base + lane) = W(base) ^ W(lane)`, where the
//! second term is a constant, and the first changes by one constant row for each bit that flips.

use super::lanes::{Digests, MAX_LANES};
use super::round::round;
use super::stream::read_state;
use super::{DIGEST_LEN, State};
use crate::backend::schedule::{Aligned, SM3_CONSTANTS};
use crate::backend::vector::{Cpu, Vector, Word};
use crate::wipe::Wiped;
use std::ops::Range;

/// How much output is made at a time: a whole number of passes on every back end.
pub(in crate::sm3) const STRIDE: usize = MAX_LANES * DIGEST_LEN;

/// An expanded block's 68 words, padded to fill whole vectors of eight.
const WORDS: usize = 72;

/// A position in the KDF's output. It starts at counter 0, one digest before the KDF does.
pub(in crate::sm3) struct Counters {
    prefix: Wiped<u32, 8>,
    /// The expanded block of the next counter, which is its first word. Public.
    base: [u32; WORDS],
}

impl Counters {
    /// `prefix` is the state after Z.
    pub(in crate::sm3) fn new(prefix: &State) -> Self {
        let mut counters =
            Self { prefix: Wiped::default(), base: const { expanded(0, 1 << 31, 8 * (64 + 4)) } };
        counters.set_prefix(prefix);
        counters
    }

    pub(in crate::sm3) fn set_prefix(&mut self, prefix: &State) {
        *self.prefix = read_state(prefix);
    }

    /// The state that every lane starts from.
    #[inline(always)]
    pub(super) fn prefix<V: Vector>(&self, cpu: V::Cpu) -> [V; 8] {
        let mut state = [V::splat(cpu, 0); 8];
        for (lanes, &word) in state.iter_mut().zip(self.prefix.iter()) {
            *lanes = V::splat(cpu, word);
        }
        state
    }

    /// Starts a pass, and runs its early rounds.
    #[inline(always)]
    pub(super) fn first_sixteen<V: Vector>(&self, cpu: V::Cpu) -> [V; 8] {
        self.rounds(self.prefix(cpu), 0..16, true)
    }

    #[inline(always)]
    fn rounds<V: Vector>(&self, mut state: [V; 8], range: Range<usize>, early: bool) -> [V; 8] {
        for j in range.step_by(4) {
            state = self.round(state, j, early);
            state = self.round(state, j + 1, early);
            state = self.round(state, j + 2, early);
            state = self.round(state, j + 3, early);
        }
        state
    }

    #[inline(always)]
    fn round<V: Vector>(&self, state: [V; 8], j: usize, early: bool) -> [V; 8] {
        let cpu = state[0].cpu();
        round(state, early, V::splat(cpu, SM3_CONSTANTS[j]), self.words(cpu, j))
    }

    /// `W[j]` and `W'[j]` of the next counters.
    #[inline(always)]
    pub(super) fn words<V: Vector>(&self, cpu: V::Cpu, j: usize) -> [V; 2] {
        let w = V::splat(cpu, self.base[j]) ^ Self::by_lane(cpu, j);
        [w, w.xor3(V::splat(cpu, self.base[j + 4]), Self::by_lane(cpu, j + 4))]
    }

    /// What the first of those counters adds to W and W', for eight rounds from `j`.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub(super) fn by_pass(&self, j: usize) -> [[u32; 8]; 2] {
        let (words, mut terms) = (&self.base[j..j + 12], [[0; 8]; 2]);
        for i in 0..8 {
            (terms[0][i], terms[1][i]) = (words[i], words[i] ^ words[i + 4]);
        }
        terms
    }

    /// What each lane's number adds to `W[j]`.
    #[inline(always)]
    pub(super) fn by_lane<V: Vector>(cpu: V::Cpu, j: usize) -> V {
        V::load_words(cpu, &BY_LANE.0[j])
    }

    /// Writes a pass's digests.
    #[inline(always)]
    pub(super) fn finish<V: Vector>(&self, mut state: [V; 8], out: &mut [u8]) {
        for (lanes, &word) in state.iter_mut().zip(self.prefix.iter()) {
            *lanes = *lanes ^ V::splat(lanes.cpu(), word);
        }
        let digests = Digests::new(state);
        for lane in 0..V::LANES {
            digests.store(lane, &mut out[DIGEST_LEN * lane..]);
        }
    }

    /// The next counter's expanded block.
    pub(in crate::sm3) fn expanded(&self) -> [u32; 68] {
        std::array::from_fn(|j| self.base[j])
    }

    #[inline(always)]
    pub(in crate::sm3) fn advance(&mut self, count: u32) {
        let mut flips = self.base[0] ^ self.base[0].wrapping_add(count);
        while flips != 0 {
            // A copy, which the compiler knows not to overlap `base`, and so takes by vectors.
            let changes = BY_BIT[flips.trailing_zeros() as usize];
            for (word, change) in self.base.iter_mut().zip(&changes) {
                *word ^= change;
            }
            flips &= flips - 1;
        }
    }
}

#[inline(always)]
pub(super) fn derive<C: Cpu>(cpu: C, counters: &mut Counters, out: &mut [u8; STRIDE]) {
    for out in out.chunks_exact_mut(C::Wide::LANES * DIGEST_LEN) {
        let early = counters.first_sixteen::<C::Wide>(cpu);
        let state = counters.rounds(early, 16..64, false);
        counters.finish(state, out);
        counters.advance(C::Wide::LANES as u32);
    }
}

/// What each bit of the counter adds to the expanded block.
static BY_BIT: [[u32; WORDS]; 32] = {
    let mut rows = [[0; WORDS]; 32];
    let mut bit = 0;
    while bit < 32 {
        rows[bit] = expanded(1 << bit, 0, 0);
        bit += 1;
    }
    rows
};

/// What each lane's number adds to each expanded word.
static BY_LANE: Aligned<[[u32; MAX_LANES]; 68]> = {
    let mut rows = [[0; MAX_LANES]; 68];
    let mut lane = 0;
    while lane < MAX_LANES {
        let (words, mut j) = (expanded(lane as u32, 0, 0), 0);
        while j < 68 {
            rows[j][lane] = words[j];
            j += 1;
        }
        lane += 1;
    }
    Aligned(rows)
};

/// The expansion of a block with these first, second and last words, at compile time.
const fn expanded(first: u32, second: u32, last: u32) -> [u32; WORDS] {
    let mut w = [0; WORDS];
    (w[0], w[1], w[15]) = (first, second, last);
    let mut j = 16;
    while j < 68 {
        let x = w[j - 16] ^ w[j - 9] ^ w[j - 3].rotate_left(15);
        w[j] = x ^ x.rotate_left(15) ^ x.rotate_left(23) ^ w[j - 13].rotate_left(7) ^ w[j - 6];
        j += 1;
    }
    w
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sm3::kernel::{Engine, IV};

    #[test]
    fn the_counter_reaches_41_words() {
        assert_eq!((0..68).filter(|&j| BY_BIT.iter().any(|row| row[j] != 0)).count(), 41);
    }

    /// Output of a practical length never flips the high bits.
    #[test]
    fn every_bit_of_the_counter_carries() {
        let z = [0x5a; 64];
        let mut prefix = IV;
        Engine::Portable.compress(&mut prefix, &[z]);
        for engine in Engine::available() {
            for bit in 4..=32 {
                let first = ((1u64 << bit) - 16) as u32;
                let mut counters =
                    Counters { base: expanded(first, 1 << 31, 544), ..Counters::new(&prefix) };
                let mut out = [[0; STRIDE]; 2];
                out.iter_mut().for_each(|out| engine.derive(&mut counters, out));
                for (digest, i) in out.as_flattened().chunks(DIGEST_LEN).zip(0..) {
                    let message = [&z[..], &first.wrapping_add(i).to_be_bytes()].concat();
                    assert_eq!(
                        digest,
                        crate::sm3::digest(&message),
                        "{} at {first} + {i}",
                        engine.name()
                    );
                }
            }
        }
    }
}
