//! One stream on Arm's SM3 instructions.

use super::{Block, State};
use crate::backend::arm::{NeonSm, Quad};
use crate::backend::schedule::SM3_CONSTANTS;
use crate::backend::vector::{Clmul, Vector};

#[inline(always)]
pub(super) fn compress(sm: NeonSm, state: &mut State, blocks: &[Block]) {
    let cpu = sm.neon();
    // The instructions keep A and E in the top lanes.
    let mut chain =
        [Quad::load(cpu, &state[..16]).reverse(), Quad::load(cpu, &state[16..]).reverse()];
    for block in blocks {
        let mut w = [Quad::splat(cpu, 0); 4];
        for (i, words) in w.iter_mut().enumerate() {
            *words = Quad::load(cpu, &block[16 * i..]).swap_bytes();
        }
        let [mut abcd, mut efgh] = chain;
        macro_rules! rounds {
            ($range:expr, $tt1:ident, $tt2:ident) => {
                for j in $range.step_by(4) {
                    let [w0, w4, w8, w12] = w;
                    rounds!(j, w0, w0 ^ w4, $tt1, $tt2, 0 1 2 3);
                    let partial = sm.sm3partw1(w4.slide(w8, 3), w0, w12);
                    w = [w4, w8, w12, sm.sm3partw2(partial, w8.slide(w12, 2), w0.slide(w4, 3))];
                }
            };
            ($j:expr, $w:expr, $w_prime:expr, $tt1:ident, $tt2:ident, $($lane:literal)+) => {$(
                let ss1 = sm.sm3ss1(Quad::splat(cpu, SM3_CONSTANTS[$j + $lane]), abcd, efgh);
                abcd = sm.$tt1::<$lane>(abcd, ss1, $w_prime);
                efgh = sm.$tt2::<$lane>(efgh, ss1, $w);
            )+};
        }
        rounds!(0..16, sm3tt1a, sm3tt2a);
        rounds!(16..64, sm3tt1b, sm3tt2b);
        chain = [chain[0] ^ abcd, chain[1] ^ efgh];
    }
    chain[0].reverse().store(&mut state[..16]);
    chain[1].reverse().store(&mut state[16..]);
}
