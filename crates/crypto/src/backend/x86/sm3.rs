//! One SM3 round on the integer unit, with BMI.

use super::X86;
use crate::backend::schedule::{Column, ROWS, SM3_CONSTANTS};
use crate::backend::vector::Word;
use std::arch::asm;

/// Round `J`, as a chain of six one-cycle instructions. All 64 must be run in order, because between
/// rounds H already includes the next round's W and GG.
///
/// From round 16, GG takes two steps after E and would make the chain seven long. But the new E is
/// `x ^ v`, with `x` = TT2 and `v` its two rotations, so with `n = F ^ G` the choice is
/// `F ^ (!x & n) ^ (v & n)`, which is ready one step after E. A compiler undoes that, hence the
/// assembly. Its order keeps four ALUs busy in every cycle.
#[inline(always)]
pub(super) fn round<const J: usize, W: Word, C: X86>(
    _: C,
    state: [u32; 8],
    words: Column<W>,
) -> Option<[u32; 8]> {
    if !C::AVX2 {
        return None;
    }
    let [a, mut b, c, mut d, e, mut f, mut g, mut h] = state;
    if J == 0 {
        h = h.wrapping_add(words.get(0)[0]).wrapping_add(e ^ f ^ g);
    }
    // SAFETY: the token proves BMI1 and BMI2. Indexing the constants bounds J by 63, so the two
    // reads, of rows J + 1 and ROWS + J, are within the column.
    unsafe {
        asm!(
            "mov {t0:e}, {b:e}",
            "xor {t0:e}, {c:e}",
            ".if {j} < 63",
            "add {g:e}, [{words} + {next_w}]",
            ".endif",
            "add {d:e}, [{words} + {w_prime}]",
            "rorx {f:e}, {f:e}, 13",
            "rorx {t1:e}, {a:e}, 20",
            ".if {j} >= 16",
            "andn {t2:e}, {t0:e}, {c:e}", // The majority is (B & C) + (A & (B ^ C)).
            ".endif",
            "lea {t3:e}, [{t1:r} + {constant}]",
            "add {t3:e}, {e:e}",
            "rorx {t3:e}, {t3:e}, 25", // SS1
            ".if {j} >= 16",
            "add {d:e}, {t2:e}",
            "and {t0:e}, {a:e}",
            ".else",
            "xor {t0:e}, {a:e}",
            ".endif",
            "rorx {b:e}, {b:e}, 23",
            "add {h:e}, {t3:e}", // TT2
            "add {d:e}, {t0:e}",
            "xor {t1:e}, {t3:e}", // SS2
            "add {d:e}, {t1:e}", // TT1
            "rorx {t0:e}, {h:e}, 23",
            "mov {t2:e}, {e:e}",
            "xor {t2:e}, {f:e}",
            "rorx {t1:e}, {h:e}, 15",
            ".if {j} >= 15 && {j} < 63",
            "andn {t3:e}, {h:e}, {t2:e}",
            "xor {t0:e}, {t1:e}",
            "xor {t3:e}, {e:e}",
            "and {t2:e}, {t0:e}",
            "xor {h:e}, {t0:e}",
            "xor {t2:e}, {t3:e}",
            ".else",
            "xor {h:e}, {t0:e}",
            "xor {h:e}, {t1:e}",
            "xor {t2:e}, {h:e}",
            ".endif",
            ".if {j} < 63",
            "add {g:e}, {t2:e}",
            ".endif",
            a = in(reg) a, b = inout(reg) b, c = in(reg) c, d = inout(reg) d,
            e = in(reg) e, f = inout(reg) f, g = inout(reg) g, h = inout(reg) h,
            t0 = out(reg) _, t1 = out(reg) _, t2 = out(reg) _, t3 = out(reg) _,
            words = in(reg) words.as_ptr(),
            j = const J,
            constant = const SM3_CONSTANTS[J].cast_signed(),
            next_w = const (J + 1) * size_of::<W>(),
            w_prime = const (ROWS + J) * size_of::<W>(),
            options(readonly, nostack),
        );
    }
    Some([d, a, b, c, h, e, f, g])
}
