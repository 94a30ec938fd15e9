//! The round and the message expansion (GB/T 32905, 5.3), for any number of lanes.

use crate::backend::vector::Word;

/// One round. `early` is true of the first sixteen; `w` and `w_prime` are the standard's W and W'.
#[inline(always)]
pub(super) fn round<W: Word>(
    state: [W; 8],
    early: bool,
    constant: W,
    [w, w_prime]: [W; 2],
) -> [W; 8] {
    let [a, b, c, d, e, f, g, h] = state;
    let (ff, gg) =
        if early { (b.xor3(c, a), f.xor3(g, e)) } else { (a.majority(b, c), e.choose(f, g)) };
    let a12 = a.rol(12);
    let ss1 = a12.add(constant).add(e).rol(7);
    let tt1 = d.add(w_prime).add(ff).add(ss1 ^ a12);
    let tt2 = h.add(w).add(gg).add(ss1);
    [tt1, a, b.rol(9), c, permutation(tt2, 9), e, f.rol(19), g]
}

/// `W[j]` from `W[j - n]` for n = 16, 13, 9, 6 and 3.
#[inline(always)]
pub(super) fn expand<W: Word>([w16, w13, w9, w6, w3]: [W; 5]) -> W {
    permutation(w16.xor3(w9, w3.rol(15)), 15).xor3(w13.rol(7), w6)
}

/// P0 (9 bits) and P1 (15). The second rotation is a byte more than the first, which is one shuffle
/// where a vector rotation takes three instructions.
#[inline(always)]
fn permutation<W: Word>(x: W, bits: u32) -> W {
    let rotated = x.rol(bits);
    x.xor3(rotated, rotated.rol(8))
}
