//! One SM3 round on the integer unit, with BMI.

use super::X86;
use crate::backend::schedule::{Column, SM3_CONSTANTS};
use crate::backend::vector::Word;
use std::arch::asm;

/// Round `J`, as a chain of six one-cycle instructions. All 64 must be run in order, because between
/// rounds H already includes the next round's W and GG.
///
/// From round 16, GG takes two steps after E and would make the chain seven long. But the new E is
/// `x ^ v`, with `x` = TT2 and `v` its two rotations, so with `n = F ^ G` the choice is
/// `F ^ (!x & n) ^ (v & n)`, which is ready one step after E. A compiler undoes that, hence the
/// assembly. Its order keeps four ALUs busy in every cycle. `CROWDED` takes the longer chain, which
/// is two instructions fewer.
///
/// The jump to the next instruction is worth 13% to crowded rounds on Zen 3. Without it they run at
/// the decoder's four instructions a cycle, as if only a taken branch led back to the cache of decoded ones.
#[inline(always)]
pub(super) fn round<const J: usize, const CROWDED: bool, W: Word, C: X86>(
    _: C,
    state: [u32; 8],
    column: Column<W>,
) -> Option<[u32; 8]> {
    if !C::AVX2 {
        return None;
    }
    let [a, b, c, mut d, e, mut f, mut g, mut h] = state;
    if J == 0 {
        h = h.wrapping_add(column.words[0]).wrapping_add(e ^ f ^ g);
    }
    let new_c;
    // SAFETY: the token proves BMI1 and BMI2. The words are cut to end with the later of the two reads.
    unsafe {
        asm!(
            ".if {j} % {between_jumps} == 0",
            "jmp 2f",
            "2:",
            ".endif",
            "rorx {new_c:e}, {b:e}, 23",
            "rorx {t0:e}, {a:e}, 20",
            "xor {b:e}, {c:e}",
            "add {d:e}, [{words} + {w_prime}]",
            ".if {j} >= 16",
            "andn {t2:e}, {b:e}, {c:e}", // The majority is (B & C) + (A & (B ^ C)).
            "and {b:e}, {a:e}",
            ".else",
            "xor {b:e}, {a:e}",
            ".endif",
            ".if {j} < 63",
            "add {g:e}, [{words} + {next_w}]",
            ".endif",
            "lea {t1:e}, [{t0:r} + {constant}]",
            "rorx {f:e}, {f:e}, 13",
            "add {t1:e}, {e:e}",
            "rorx {t1:e}, {t1:e}, 25", // SS1
            ".if {j} >= 16",
            "add {d:e}, {t2:e}",
            ".endif",
            "add {d:e}, {b:e}",
            "xor {t0:e}, {t1:e}", // SS2
            "add {h:e}, {t1:e}", // TT2
            "mov {t2:e}, {e:e}",
            "xor {t2:e}, {f:e}",
            "add {d:e}, {t0:e}", // TT1
            "rorx {t0:e}, {h:e}, 23",
            "rorx {t1:e}, {h:e}, 15",
            ".if {j} >= 15 && {j} < 63 && {crowded}",
            "xor {h:e}, {t0:e}",
            "xor {h:e}, {t1:e}",
            "and {t2:e}, {h:e}",
            "xor {t2:e}, {f:e}",
            ".elseif {j} >= 15 && {j} < 63",
            "andn {b:e}, {h:e}, {t2:e}",
            "xor {t0:e}, {t1:e}",
            "xor {b:e}, {e:e}",
            "and {t2:e}, {t0:e}",
            "xor {h:e}, {t0:e}",
            "xor {t2:e}, {b:e}",
            ".else",
            "xor {h:e}, {t0:e}",
            "xor {h:e}, {t1:e}",
            "xor {t2:e}, {h:e}",
            ".endif",
            ".if {j} < 63",
            "add {g:e}, {t2:e}",
            ".endif",
            a = in(reg) a, b = inout(reg) b => _, c = in(reg) c, d = inout(reg) d,
            e = in(reg) e, f = inout(reg) f, g = inout(reg) g, h = inout(reg) h,
            t0 = out(reg) _, t1 = out(reg) _, t2 = out(reg) _, new_c = out(reg) new_c,
            words = in(reg) column.words[..=Column::<W>::w_prime(J)].as_ptr(),
            j = const J,
            between_jumps = const if CROWDED || W::LANES == 1 { 4 } else { 16 },
            crowded = const CROWDED as u8,
            constant = const SM3_CONSTANTS[J].cast_signed(),
            next_w = const 4 * Column::<W>::w(J + 1),
            w_prime = const 4 * Column::<W>::w_prime(J),
            options(readonly, nostack),
        );
    }
    Some([d, a, new_c, c, h, e, f, g])
}
