//! Compression with no vector at all: the portable stream, and the baseline that ParaSM2's
//! techniques are measured against.

use super::round::{expand, round};
use super::stream::{read_state, write_state};
use super::{Block, State};
use crate::backend::schedule::SM3_CONSTANTS;
use crate::wipe::Wiped;
use std::array::from_fn;

pub(in crate::sm3) fn compress(state: &mut State, block: &Block) {
    let mut w = Wiped([0; 68]);
    for (word, bytes) in w.iter_mut().zip(block.as_chunks().0) {
        *word = u32::from_be_bytes(*bytes);
    }
    run::<true>(state, &mut w);
}

/// Compresses a block that is already expanded.
pub(in crate::sm3) fn compress_expanded(state: &mut State, mut w: [u32; 68]) {
    run::<false>(state, &mut w);
}

fn run<const EXPAND: bool>(state: &mut State, w: &mut [u32; 68]) {
    let chain = read_state(state);
    let mut words = chain;
    for first in (0..16).step_by(4) {
        words = four_rounds(words, w, first, true, EXPAND && first == 12);
    }
    for first in (16..64).step_by(4) {
        words = four_rounds(words, w, first, false, EXPAND);
    }
    write_state(from_fn(|i| chain[i] ^ words[i]), state);
}

#[inline(always)]
fn four_rounds(
    mut words: [u32; 8],
    w: &mut [u32; 68],
    first: usize,
    early: bool,
    expanding: bool,
) -> [u32; 8] {
    for j in first..first + 4 {
        if expanding {
            w[j + 4] = expand([w[j - 12], w[j - 9], w[j - 5], w[j - 2], w[j + 1]]);
        }
        words = round(words, early, SM3_CONSTANTS[j], [w[j], w[j] ^ w[j + 4]]);
    }
    words
}
