//! SM3's expanded message, laid out so that a round can name its words by constant offsets.

use super::vector::Word;
use std::marker::PhantomData;

/// The 68 words W, and room for a vector store to run past the last.
pub(crate) const ROWS: usize = 72;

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

/// The words W, then the words W', of one block in each lane.
pub(crate) type Schedule<W> = [[W; ROWS]; 2];

/// One lane of a [`Schedule`].
#[derive(Clone, Copy)]
pub(crate) struct Column<'a, W> {
    /// From the lane's first word to its last: row `j` is at `j * W::LANES`.
    words: &'a [u32],
    row: PhantomData<W>,
}

impl<'a, W: Word> Column<'a, W> {
    #[inline(always)]
    pub(crate) fn new(schedule: &'a Schedule<W>, lane: usize) -> Self {
        // SAFETY: a `Word` is laid out as `[u32; LANES]`.
        let all =
            unsafe { std::slice::from_raw_parts(schedule.as_ptr().cast(), 2 * ROWS * W::LANES) };
        Self { words: &all[lane % W::LANES..][..(2 * ROWS - 1) * W::LANES + 1], row: PhantomData }
    }

    /// W and W' of a round.
    #[inline(always)]
    pub(crate) fn get(self, round: usize) -> [u32; 2] {
        [self.words[round * W::LANES], self.words[(ROWS + round) * W::LANES]]
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub(super) fn as_ptr(self) -> *const u32 {
        self.words.as_ptr()
    }
}
