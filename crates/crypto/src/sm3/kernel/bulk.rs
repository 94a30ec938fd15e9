//! One long stream. Eight of its blocks are expanded at once, one to a lane, which takes a third of
//! the instructions of three words at a time and leaves the processor's front end to the rounds.

use super::counter::Counters;
use super::lanes::{MAX_LANES, load_columns};
use super::rider::{Passes, Rider};
use super::round::{before_p1, p1_plus};
use super::stream::{read_state, rounds, write_state};
use super::{BLOCK_LEN, STRIDE, State, apply_mask, counter};
use crate::backend::schedule::{Aligned, Column, Feed, PRIME};
use crate::backend::vector::{Cpu, Vector};
use crate::backend::x86::{X86, Ymm};
use crate::wipe::wipe;
use std::hint::black_box;
use std::marker::PhantomData;

/// Eight blocks.
pub(super) type Stride = [u8; STRIDE];

/// The fewest that repay the first one's expansion, which nothing hides.
pub(super) const FEWEST_STRIDES: usize = 4;

#[inline(always)]
pub(super) fn compress<C: X86>(cpu: C, state: &mut State, strides: &[Stride]) {
    pipeline(cpu, state, strides.len(), &mut Plain(strides));
}

/// Masks two or more strides and hashes their plaintext.
/// Leaves the next stride's mask in `mask`, and returns the OR of the bytes that it used.
#[inline(always)]
pub(super) fn bundle<C: X86>(
    cpu: C,
    state: &mut State,
    strides: &mut [Stride],
    counters: &mut Counters,
    mask: &mut Stride,
    decrypting: bool,
) -> u8 {
    let count = strides.len();
    let passes = &mut Passes::new(cpu);
    let mut source = Masking::<C> { strides, counters, mask, passes, decrypting, seen: 0 };
    // Kept in memory, its fields leave the last two registers to the rounds' pointers.
    black_box(&mut source);
    pipeline(cpu, state, count, &mut source);
    // One more was made than was kept.
    source.counters.advance((MAX_LANES as u32).wrapping_neg());
    source.seen
}

/// Passes on [`bundle`]'s result after zeroing its frame, which lies deeper than SM2's own scrub reaches.
pub(super) fn scrubbed<C: X86>(_: C, seen: u8) -> u8 {
    if C::AVX512 {
        zeroize::zeroize_stack::<{ 28 << 10 }>();
    } else {
        zeroize::zeroize_stack::<{ 20 << 10 }>();
    }
    seen
}

/// Where the strides come from, and any work that rides with them.
trait Source<C: X86> {
    /// See [`Feed::CROWDED`].
    const CROWDED: bool = false;

    /// Whether the caller zeroes the whole frame afterwards.
    const SCRUBBED: bool = false;

    /// Loads a stride's first sixteen rows of W, and twelve of W'.
    fn load(&mut self, cpu: C, index: usize, schedule: &mut Schedule);

    /// Called before each of a stride's blocks. Returns what rides between its rounds.
    #[inline(always)]
    fn start_block(&mut self, _cpu: C, _block: usize) -> Option<Rider<'_, C::Wide>> {
        None
    }

    /// Called after each block, except those of the last stride.
    #[inline(always)]
    fn end_block(&mut self, _block: usize) {}
}

/// A stride needs 52 rows expanded. The four more are of no use, and cheaper than a branch.
const ROWS_PER_BLOCK: usize = 7;

/// The words that a block's expansion reaches, from its first row.
const REACH: usize = 8 * (PRIME + 12 + ROWS_PER_BLOCK);

type Schedule = Aligned<[u32; 8 * (PRIME + 12 + 8 * ROWS_PER_BLOCK)]>;
type Rows<'a, C> = Column<'a, Ymm<C>>;

/// Expands each stride between the rounds of the one before.
#[inline(always)]
fn pipeline<C: X86, S: Source<C>>(cpu: C, state: &mut State, count: usize, source: &mut S) {
    let [mut current, mut next] = [&mut Aligned([0; _]), &mut Aligned([0; _])];
    let mut chain = read_state(state);
    source.load(cpu, 0, current);
    for j in 0..52 {
        expand_row(cpu, &mut current.0[Rows::<C>::w(j)..]);
    }
    for index in 1..count + 1 {
        // In memory, for the reason that `bundle` gives.
        let mut more = index < count;
        black_box(&mut more);
        if more {
            source.load(cpu, index, next);
        }
        for block in 0..8 {
            let column = Column::new(&current.0[block..]);
            let rows = &mut next.0[Rows::<C>::w(ROWS_PER_BLOCK * block)..];
            let rows = &mut rows.as_chunks_mut::<REACH>().0[0];
            // Hidden, it takes one register and not a base and an index.
            let rows = if S::CROWDED { black_box(rows) } else { rows };
            let rider = source.start_block(cpu, block);
            let partial = Ymm::splat(cpu, 0);
            chain = rounds(
                cpu,
                chain,
                &mut Between::<C, S> { column, rows, partial, rider, source: PhantomData },
            );
            if more {
                source.end_block(block);
            }
        }
        std::mem::swap(&mut current, &mut next);
    }
    write_state(chain, state);
    if !S::SCRUBBED {
        wipe(&mut current.0, 0);
        wipe(&mut next.0, 0);
    }
}

/// What happens between the rounds of a stride's block.
struct Between<'a, C: X86, S> {
    column: Rows<'a, C>,
    /// The next stride's schedule, from the first of the rows that this block expands.
    rows: &'a mut [u32],
    /// The row that is being expanded.
    partial: Ymm<C>,
    rider: Option<Rider<'a, C::Wide>>,
    source: PhantomData<S>,
}

impl<C: X86, S: Source<C>> Feed for Between<'_, C, S> {
    type Row = Ymm<C>;
    const CROWDED: bool = S::CROWDED;

    #[inline(always)]
    fn column(&self) -> Rows<'_, C> {
        self.column
    }

    #[inline(always)]
    fn step(&mut self, slot: usize) {
        if let Some(rider) = &mut self.rider {
            rider.step(slot);
        }
        // A row to eight rounds, in the slots where the rider does least.
        let third = match slot % 16 {
            _ if slot / 16 >= ROWS_PER_BLOCK => return,
            3 => 0,
            5 => 1,
            11 => 2,
            _ => return,
        };
        self.partial = expand_third(third, self.partial, &mut self.rows[Rows::<C>::w(slot / 16)..]);
        self.partial.anchor();
    }
}

#[inline(always)]
fn load<C: X86>(cpu: C, stride: &Stride, schedule: &mut Schedule) {
    let mut blocks: [&[u8]; MAX_LANES] = [&[]; MAX_LANES];
    for (block, bytes) in blocks.iter_mut().zip(stride.as_chunks::<64>().0) {
        *block = bytes;
    }
    let mut before = [Ymm::splat(cpu, 0); 4];
    for first in (0..16).step_by(4) {
        let four = load_columns::<Ymm<C>>(cpu, &blocks, first);
        for (i, &row) in four.iter().enumerate() {
            row.store_words(&mut schedule.0[Rows::<C>::w(first + i)..]);
            if let Some(j) = (first + i).checked_sub(4) {
                (before[i] ^ row).store_words(&mut schedule.0[Rows::<C>::w_prime(j)..]);
            }
        }
        before = four;
    }
}

/// Makes `W[j + 16]` and `W'[j + 12]`, given the schedule from row `j`.
#[inline(always)]
fn expand_row<C: X86>(cpu: C, rows: &mut [u32]) {
    let partial = expand_third(0, Ymm::splat(cpu, 0), rows);
    let partial = expand_third(1, partial, rows);
    expand_third(2, partial, rows);
}

/// A third of that. `partial` is what the third before returned.
#[inline(always)]
fn expand_third<C: X86>(third: usize, partial: Ymm<C>, rows: &mut [u32]) -> Ymm<C> {
    macro_rules! w {
        ($j:literal) => {
            Ymm::load_words(partial.cpu(), &rows[Rows::<C>::w($j)..])
        };
    }
    match third {
        0 => before_p1(w!(0), w!(7), w!(13)),
        1 => p1_plus(partial, w!(3)),
        _ => {
            let new = partial ^ w!(10);
            new.store_words(&mut rows[Rows::<C>::w(16)..]);
            (new ^ w!(12)).store_words(&mut rows[Rows::<C>::w_prime(12)..]);
            new
        }
    }
}

struct Plain<'a>(&'a [Stride]);

impl<C: X86> Source<C> for Plain<'_> {
    #[inline(always)]
    fn load(&mut self, cpu: C, index: usize, schedule: &mut Schedule) {
        load(cpu, &self.0[index], schedule);
    }
}

/// While one stride is hashed and the next expanded, this derives the mask of the one after.
struct Masking<'a, C: Cpu> {
    strides: &'a mut [Stride],
    counters: &'a mut Counters,
    mask: &'a mut Stride,
    passes: &'a mut Passes<C::Wide>,
    decrypting: bool,
    seen: u8,
}

impl<C: X86> Source<C> for Masking<'_, C> {
    /// Eight lanes with no rotation or three-way logic take four times the instructions of sixteen.
    const CROWDED: bool = !C::AVX512;
    const SCRUBBED: bool = true;

    #[inline(always)]
    fn load(&mut self, cpu: C, index: usize, schedule: &mut Schedule) {
        if index < 2 {
            counter::derive(cpu, self.counters, self.mask);
        }
        if index == 1 {
            self.passes.prime(cpu, self.counters);
        }
        let stride = &mut self.strides[index];
        for step in [self.decrypting, !self.decrypting] {
            if step {
                self.seen |= apply_mask(stride, self.mask)
            } else {
                load(cpu, stride, schedule)
            }
        }
    }

    #[inline(always)]
    fn start_block(&mut self, cpu: C, block: usize) -> Option<Rider<'_, C::Wide>> {
        let block = block % Passes::<C::Wide>::SPAN;
        if block == 0 {
            self.passes.start(cpu, self.counters);
        }
        Some(self.passes.rider(block))
    }

    #[inline(always)]
    fn end_block(&mut self, block: usize) {
        let span = Passes::<C::Wide>::SPAN;
        if block % span == span - 1 {
            self.passes.finish(self.counters, &mut self.mask[BLOCK_LEN * (block / span * span)..]);
        }
    }
}
