//! Independent streams, one to a lane.

use super::round::{expand, round};
use super::{Block, State};
use crate::backend::schedule::SM3_CONSTANTS;
use crate::backend::vector::{Cpu, Vector, Word};
use crate::wipe::wipe;

/// The lanes of the widest back end.
pub(in crate::sm3) const MAX_LANES: usize = 16;

/// Blocks to compress into a state.
pub(in crate::sm3) struct Job<'a> {
    /// A slice, so that an idle lane can have none.
    pub(in crate::sm3) state: &'a mut [u8],
    pub(in crate::sm3) blocks: &'a [Block],
}

impl<'a> Job<'a> {
    #[inline]
    pub(in crate::sm3) fn idle() -> Self {
        Self { state: &mut [], blocks: &[] }
    }

    #[inline]
    pub(in crate::sm3) fn new(state: &'a mut State, blocks: &'a [Block]) -> Self {
        Self { state, blocks }
    }
}

#[inline(always)]
pub(super) fn compress<C: Cpu>(cpu: C, jobs: &mut [Job], count: usize) {
    let (zero, lanes) = (C::Wide::splat(cpu, 0), C::Wide::LANES);
    let (mut state, mut w) = ([zero; 8], [[zero; 4]; 4]);
    // Idle lanes repeat the last job.
    let last = jobs.len() - 1;
    let mut rows: [&[u8]; MAX_LANES] = [&[]; MAX_LANES];
    for lane in 0..lanes {
        rows[lane] = &jobs[lane.min(last)].state[..size_of::<State>()];
    }
    for (i, four) in state.as_chunks_mut().0.iter_mut().enumerate() {
        *four = load_columns(cpu, &rows, 4 * i);
    }
    for index in 0..count {
        for lane in 0..lanes {
            rows[lane] = &jobs[lane.min(last)].blocks[index];
        }
        for (i, four) in w.iter_mut().enumerate() {
            *four = load_columns(cpu, &rows, 4 * i);
        }
        let mut next = state;
        for quad in 0..4 {
            next = four_rounds(next, &mut w, quad, true);
        }
        for quad in 4..16 {
            next = four_rounds(next, &mut w, quad, false);
        }
        for i in 0..8 {
            state[i] = state[i] ^ next[i];
        }
    }
    let digests = Digests::new(state);
    for lane in 0..lanes {
        if let Some(job) = jobs.get_mut(lane) {
            digests.store(lane, job.state);
        }
    }
    wipe(&mut w, [zero.opaque(); 4]);
}

/// Rounds `4 * quad..`. `w` is a ring of the last sixteen words, which runs four ahead of the rounds.
/// This stays a loop so that it fits the small decoded-instruction caches of Haswell and Hygon.
#[inline(always)]
fn four_rounds<V: Vector>(
    mut state: [V; 8],
    w: &mut [[V; 4]; 4],
    quad: usize,
    early: bool,
) -> [V; 8] {
    // Where the word is that comes this many after the quad's first.
    let at = |offset: usize| ((quad + offset / 4) % 4, offset % 4);
    macro_rules! word {
        ($offset:expr) => {
            w[at($offset).0][at($offset).1]
        };
    }
    macro_rules! rounds {
        ($($i:literal)+) => {$(
            if !early || quad == 3 {
                // The oldest word, which this replaces, is sixteen back.
                word!($i + 4) = expand([word!($i + 4), word!($i + 7), word!($i + 11), word!($i + 14), word!($i + 17)]);
            }
            let constant = V::splat(state[0].cpu(), SM3_CONSTANTS[4 * quad + $i]);
            state = round(state, early, constant, [word!($i), word!($i) ^ word!($i + 4)]);
        )+};
    }
    rounds!(0 1 2 3);
    state
}

/// Big-endian words `first..first + 4` of the rows, with row `i` in lane `i`.
#[inline(always)]
pub(super) fn load_columns<V: Vector>(
    cpu: V::Cpu,
    rows: &[&[u8]; MAX_LANES],
    first: usize,
) -> [V; 4] {
    let mut four = [V::splat(cpu, 0); 4];
    for (i, vector) in four.iter_mut().enumerate() {
        let mut parts = [&[0; 16]; 4];
        for part in 0..V::PARTS {
            parts[part] = &rows[4 * part + i].as_chunks().0[first / 4];
        }
        *vector = V::gather(cpu, parts).swap_bytes();
    }
    V::transpose(four)
}

/// The lanes' states, turned back into big-endian rows.
pub(super) struct Digests<V>([[V; 4]; 2]);

impl<V: Vector> Digests<V> {
    #[inline(always)]
    pub(super) fn new(mut state: [V; 8]) -> Self {
        for word in &mut state {
            *word = word.swap_bytes();
        }
        let [a, b, c, d, e, f, g, h] = state;
        Self([V::transpose([a, b, c, d]), V::transpose([e, f, g, h])])
    }

    #[inline(always)]
    pub(super) fn store(&self, lane: usize, out: &mut [u8]) {
        out[..16].copy_from_slice(&self.0[0][lane % 4].part(lane / 4));
        out[16..32].copy_from_slice(&self.0[1][lane % 4].part(lane / 4));
    }
}
