//! One stream: rounds on the integer unit, while the vector unit expands the message three words at
//! a time, which is as many as do not depend on each other.

use super::round::{expand, round};
use super::{Block, State};
use crate::backend::schedule::{Column, ROWS, SM3_CONSTANTS, Schedule};
use crate::backend::vector::{Cpu, Vector};
use crate::wipe::wipe;

/// Other work to do in the slots that a stream leaves idle.
pub(super) trait Filler {
    /// Called after every four rounds, with `quad` counting from 0 to 15.
    fn step(&mut self, quad: usize);
}

impl Filler for () {
    #[inline(always)]
    fn step(&mut self, _: usize) {}
}

#[inline(always)]
pub(super) fn compress<C: Cpu>(cpu: C, state: &mut State, blocks: &[Block]) {
    let mut schedule = [[0; ROWS]; 2];
    for block in blocks {
        compress_block(cpu, state, block, &mut schedule, &mut ());
    }
    wipe(schedule.as_flattened_mut(), 0);
}

#[inline(always)]
pub(super) fn compress_block<C: Cpu>(
    cpu: C,
    state: &mut State,
    block: &Block,
    schedule: &mut Schedule<u32>,
    filler: &mut impl Filler,
) {
    let mut window = Window::<C::Narrow>::new(cpu, block, schedule);
    let state = state.as_chunks_mut::<4>().0;
    let mut words = [0; 8];
    for i in 0..8 {
        words[i] = u32::from_be_bytes(state[i]);
    }
    macro_rules! quads {
        ($($quad:literal)+) => {$(
            // Eighteen steps in all, each at least a quad before its words are needed.
            window.step(schedule, 16 + 3 * ($quad + usize::min($quad, 4)));
            words = scalar_round::<{ 4 * $quad }, C>(cpu, words, schedule);
            words = scalar_round::<{ 4 * $quad + 1 }, C>(cpu, words, schedule);
            if $quad < 4 {
                window.step(schedule, 19 + 6 * $quad);
            }
            words = scalar_round::<{ 4 * $quad + 2 }, C>(cpu, words, schedule);
            words = scalar_round::<{ 4 * $quad + 3 }, C>(cpu, words, schedule);
            filler.step($quad);
        )+};
    }
    quads!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    for i in 0..8 {
        state[i] = (u32::from_be_bytes(state[i]) ^ words[i]).to_be_bytes();
    }
}

#[inline(always)]
fn scalar_round<const J: usize, C: Cpu>(
    cpu: C,
    state: [u32; 8],
    schedule: &Schedule<u32>,
) -> [u32; 8] {
    let column = Column::new(schedule, 0);
    match cpu.sm3_round::<J, u32>(state, column) {
        Some(state) => state,
        None => round(state, J < 16, SM3_CONSTANTS[J], column.get(J)),
    }
}

/// The words that the step for `W[j..j + 3]` reads. Each vector's fourth lane is of no use.
struct Window<V> {
    /// From `j - 9`, `j - 6` and `j - 3`: the last three results.
    results: [V; 3],
    /// From `j - 16`, `j - 13`, `j - 10`, `j - 7` and `j - 4`: each straddles two results.
    straddles: [V; 5],
}

impl<V: Vector> Window<V> {
    /// Also writes `W[..16]` and `W'[..12]`.
    #[inline(always)]
    fn new(cpu: V::Cpu, block: &Block, [w, w_prime]: &mut Schedule<u32>) -> Self {
        let mut m = [V::splat(cpu, 0); 4];
        for i in 0..4 {
            m[i] = V::load(cpu, &block[16 * i..]).swap_bytes();
            m[i].store_words(&mut w[4 * i..]);
        }
        for i in 0..3 {
            (m[i] ^ m[i + 1]).store_words(&mut w_prime[4 * i..]);
        }
        Self {
            results: [m[1].slide(m[2], 3), m[2].slide(m[3], 2), m[3].slide(m[3], 1)],
            straddles: [m[0], m[0].slide(m[1], 3), m[1].slide(m[2], 2), m[2].slide(m[3], 1), m[3]],
        }
    }

    /// Writes `W[j..j + 3]` and `W'[j - 4..j - 1]`, if the rounds need them.
    #[inline(always)]
    fn step(&mut self, [w, w_prime]: &mut Schedule<u32>, j: usize) {
        if j < 68 {
            let ([w9, w6, w3], [w16, w13, w10, w7, w4]) = (self.results, self.straddles);
            let new = expand([w16, w13, w9, w6, w3]);
            new.store_words(&mut w[j..]);
            (new ^ w4).store_words(&mut w_prime[j - 4..]);
            self.results = [w6, w3, new];
            self.straddles = [w13, w10, w7, w4, w3.slide(w3, 3).slide(new, 3)];
        }
    }
}
