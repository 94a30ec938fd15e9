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
    let (mut state, mut w) = ([zero; 8], [zero; 16]);
    let constants = SM3_CONSTANTS.as_chunks().0;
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
        for (i, four) in w.as_chunks_mut().0.iter_mut().enumerate() {
            *four = load_columns(cpu, &rows, 4 * i);
        }
        let mut next = sixteen_rounds(state, &mut w, &constants[0], true);
        for constants in &constants[1..] {
            next = sixteen_rounds(next, &mut w, constants, false);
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
    wipe(&mut w, zero);
}

/// `w` is a ring of the last sixteen words, which runs four ahead of the rounds.
#[inline(always)]
fn sixteen_rounds<V: Vector>(
    mut state: [V; 8],
    w: &mut [V; 16],
    constants: &[u32; 16],
    early: bool,
) -> [V; 8] {
    macro_rules! rounds {
        ($($j:literal)+) => {$(
            let ahead = ($j + 4) % 16;
            if !early || $j >= 12 {
                let back = |words: usize| (ahead + 16 - words) % 16;
                w[ahead] = expand([w[back(16)], w[back(13)], w[back(9)], w[back(6)], w[back(3)]]);
            }
            state = round(state, early, V::splat(w[0].cpu(), constants[$j]), [w[$j], w[$j] ^ w[ahead]]);
        )+};
    }
    rounds!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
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
