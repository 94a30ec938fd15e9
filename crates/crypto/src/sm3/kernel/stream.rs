//! One stream: its rounds run on the integer unit, while the vector unit expands the message.

use super::round::{expand, round};
use super::{Block, State};
use crate::backend::schedule::{Aligned, Column, Feed, SM3_CONSTANTS};
use crate::backend::vector::{Cpu, Vector, opaque};
use crate::wipe::wipe;

/// Expands each block as it goes, three words at a time: as many as do not depend on each other.
#[inline(always)]
pub(super) fn compress<C: Cpu>(cpu: C, state: &mut State, blocks: &[Block]) {
    let mut schedule = Aligned([0; Lone::LEN]);
    let mut chain = read_state(state);
    for block in blocks {
        chain = rounds(cpu, chain, &mut Window::<C::Narrow>::new(cpu, block, &mut schedule.0));
    }
    write_state(chain, state);
    wipe(&mut schedule.0, 0);
}

/// One block's compression.
#[inline(always)]
pub(super) fn rounds<C: Cpu, F: Feed>(cpu: C, mut chain: [u32; 8], feed: &mut F) -> [u32; 8] {
    let (mut state, mut spare) = (chain, [0; 3]);
    // Left to itself, the compiler keeps the old words in registers, and spills the new ones.
    std::hint::black_box(&mut chain);
    macro_rules! pairs {
        ($($j:literal)+) => {$(
            state = scalar_round::<$j, F>(cpu, state, &mut spare, feed);
            state = scalar_round::<{ $j + 1 }, F>(cpu, state, &mut spare, feed);
        )+};
    }
    pairs!(0 2 4 6 8 10 12 14 16 18 20 22 24 26 28 30 32 34 36 38 40 42 44 46 48 50 52 54 56 58 60 62);
    for i in 0..8 {
        state[i] = opaque(state[i] ^ chain[i]);
    }
    state
}

#[inline(always)]
fn scalar_round<const J: usize, F: Feed>(
    cpu: impl Cpu,
    state: [u32; 8],
    spare: &mut [u32; 3],
    feed: &mut F,
) -> [u32; 8] {
    feed.step(2 * J);
    if let Some(state) = cpu.sm3_round::<J, F>(state, spare, feed) {
        return state;
    }
    feed.step(2 * J + 1);
    let (words, at) = (feed.column().words, [Column::<F::Row>::w(J), Column::<F::Row>::w_prime(J)]);
    round(state, J < 16, SM3_CONSTANTS[J], [words[at[0]], words[at[1]]])
}

#[inline(always)]
pub(super) fn read_state(state: &State) -> [u32; 8] {
    let mut words = [0; 8];
    for (word, bytes) in words.iter_mut().zip(state.as_chunks().0) {
        *word = opaque(u32::from_be_bytes(*bytes));
    }
    words
}

#[inline(always)]
pub(super) fn write_state(words: [u32; 8], state: &mut State) {
    for (bytes, word) in state.as_chunks_mut().0.iter_mut().zip(words) {
        *bytes = opaque(word).to_be_bytes();
    }
}

type Lone<'a> = Column<'a, u32>;

/// The words that the step for `W[j..j + 3]` reads. Each vector's fourth lane is of no use.
struct Window<'a, V> {
    schedule: &'a mut [u32; Lone::LEN],
    /// From `j - 9`, `j - 6` and `j - 3`: the last three results.
    results: [V; 3],
    /// From `j - 16`, `j - 13`, `j - 10`, `j - 7` and `j - 4`: each straddles two results.
    straddles: [V; 5],
}

impl<'a, V: Vector> Window<'a, V> {
    /// Also writes `W[..16]` and `W'[..12]`.
    #[inline(always)]
    fn new(cpu: V::Cpu, block: &Block, schedule: &'a mut [u32; Lone::LEN]) -> Self {
        let mut m = [V::splat(cpu, 0); 4];
        for i in 0..4 {
            m[i] = V::load(cpu, &block[16 * i..]).swap_bytes();
            m[i].store_words(&mut schedule[Lone::w(4 * i)..]);
        }
        for i in 0..3 {
            (m[i] ^ m[i + 1]).store_words(&mut schedule[Lone::w_prime(4 * i)..]);
        }
        Self {
            schedule,
            results: [m[1].slide(m[2], 3), m[2].slide(m[3], 2), m[3].slide(m[3], 1)],
            straddles: [m[0], m[0].slide(m[1], 3), m[1].slide(m[2], 2), m[2].slide(m[3], 1), m[3]],
        }
    }
}

impl<V: Vector> Feed for Window<'_, V> {
    type Row = u32;

    #[inline(always)]
    fn column(&self) -> Lone<'_> {
        Column::new(self.schedule)
    }

    /// Writes `W[j..j + 3]` and `W'[j - 4..j - 1]`: in eighteen steps, at least ten rounds early.
    #[inline(always)]
    fn step(&mut self, slot: usize) {
        let j = match slot {
            0..32 if slot.is_multiple_of(4) => 16 + 3 * (slot / 4),
            32..112 if slot.is_multiple_of(8) => 28 + 3 * (slot / 8),
            _ => return,
        };
        let ([w9, w6, w3], [w16, w13, w10, w7, w4]) = (self.results, self.straddles);
        let new = expand([w16, w13, w9, w6, w3]);
        new.store_words(&mut self.schedule[Lone::w(j)..]);
        (new ^ w4).store_words(&mut self.schedule[Lone::w_prime(j - 4)..]);
        self.results = [w6, w3, new];
        self.straddles = [w13, w10, w7, w4, w3.slide(w3, 3).slide(new, 3).opaque()];
    }
}
