//! SM3's expanded message, laid out so that a round can name its words by constant offsets.

use super::vector::Word;
use std::marker::PhantomData;

/// Round `j`'s constant, `T <<< j`.
pub(crate) const SM3_CONSTANTS: [u32; 64] = {
    let mut constants = [0; 64];
    let mut j = 0;
    while j < 64 {
        constants[j] = u32::rotate_left(if j < 16 { 0x79cc4519 } else { 0x7a879d8a }, j as u32);
        j += 1;
    }
    constants
};

/// A block's expanded words, and work for the vector unit to do among its rounds.
pub(crate) trait Feed {
    type Row: Word;

    /// Whether there is so much of that work that fewer instructions beat a shorter chain.
    #[cfg(target_arch = "x86_64")]
    const CROWDED: bool = false;

    fn column(&self) -> Column<'_, Self::Row>;

    /// Called twice for round `j`: with `2 j` before it, and with `2 j + 1` in its middle.
    fn step(&mut self, slot: usize);
}

/// The words W and W' of one block, in a schedule that holds `W::LANES` blocks side by side.
#[derive(Clone, Copy)]
pub(crate) struct Column<'a, W> {
    /// From the block's lane in the first row.
    pub(crate) words: &'a [u32],
    row: PhantomData<W>,
}

impl<'a, W: Word> Column<'a, W> {
    /// The words in a whole schedule.
    pub(crate) const LEN: usize = Self::w_prime(64).next_multiple_of(4);

    #[inline(always)]
    pub(crate) fn new(words: &'a [u32]) -> Self {
        Self { words, row: PhantomData }
    }

    /// Where `W[j]` is.
    ///
    /// A lone block's later words are made three at a time, and each three get an aligned slot of
    /// four: a store that straddles a cache line is not forwarded to the rounds that wait for it.
    pub(crate) const fn w(j: usize) -> usize {
        if W::LANES == 1 { j + j.saturating_sub(16) / 3 } else { j * W::LANES }
    }

    /// Where `W'[j]` is.
    pub(crate) const fn w_prime(j: usize) -> usize {
        if W::LANES == 1 { PRIME + j + j.saturating_sub(12) / 3 } else { (PRIME + j) * W::LANES }
    }
}

/// The row at which W' starts.
pub(crate) const PRIME: usize = 88;

/// Starts a cache line.
#[repr(align(64))]
pub(crate) struct Aligned<T>(pub(crate) T);
