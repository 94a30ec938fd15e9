//! One SM3 round on the integer unit, with BMI.

use super::X86;
use crate::backend::schedule::{Column, Feed, SM3_CONSTANTS};
use crate::backend::vector::Word;
use std::arch::asm;

/// Round `J`, as a chain of six one-cycle instructions. All 64 must be run in order, because between
/// rounds H already includes the next round's W and GG, and F is already rotated.
///
/// From round 16, GG takes two steps after E and would make the chain seven long. But the new E is
/// `x ^ v`, with `x` = TT2 and `v` its two rotations, so with `n = F ^ G` the choice is
/// `G ^ (!x & n) ^ (!v & n)`, which is ready one step after E. A compiler undoes that, hence the
/// assembly. A crowded feed takes the longer chain, which is two instructions fewer.
///
/// The order, and the place of the feed's step, are measured on Zen 3: others cost up to 15%. So is
/// the jump to the next cache line. Without it crowded rounds run at the decoder's four
/// instructions a cycle, as if only a taken branch led back to the cache of decoded ones.
#[inline(always)]
pub(super) fn round<const J: usize, F: Feed, C: X86>(
    _: C,
    state: [u32; 8],
    [spare, t0, t1]: &mut [u32; 3],
    feed: &mut F,
) -> Option<[u32; 8]> {
    if !C::AVX2 {
        return None;
    }
    let [a, mut b, c, mut d, e, mut f, mut g, mut h] = state;
    if J == 0 {
        h = h.wrapping_add(feed.column().words[0]).wrapping_add(e ^ f ^ g);
        f = f.rotate_left(19);
    }
    let (new_c, new_f);
    // SAFETY: the token proves BMI1 and BMI2. The words are cut to end with the one that is read.
    unsafe {
        asm!(
            ".if {j} % {between_jumps} == 0",
            "jmp 2f",
            ".p2align 6",
            "2:",
            ".endif",
            "rorx {t0:e}, {a:e}, 20",
            "rorx {new_c:e}, {b:e}, 23",
            "xor {b:e}, {c:e}",
            ".if {j} >= 16",
            "andn {t1:e}, {b:e}, {c:e}", // The majority is (B & C) + (A & (B ^ C)).
            "add {d:e}, [{words} + {w_prime}]",
            "add {d:e}, {t1:e}",
            ".else",
            "add {d:e}, [{words} + {w_prime}]",
            ".endif",
            "lea {t1:e}, [{t0:r} + {constant}]",
            "add {t1:e}, {e:e}",
            ".if {j} >= 16",
            "and {b:e}, {a:e}",
            ".else",
            "xor {b:e}, {a:e}",
            ".endif",
            "rorx {t1:e}, {t1:e}, 25", // SS1
            "xor {t0:e}, {t1:e}", // SS2
            "add {h:e}, {t1:e}", // TT2
            "add {d:e}, {b:e}",
            a = in(reg) a, b = inout(reg) b, c = in(reg) c, d = inout(reg) d, e = in(reg) e,
            h = inout(reg) h, t0 = inout(reg) *t0, t1 = inout(reg) *t1, new_c = inout(reg) *spare => new_c,
            words = in(reg) feed.column().words[..=Column::<F::Row>::w_prime(J)].as_ptr(),
            j = const J,
            between_jumps = const if F::CROWDED || F::Row::LANES == 1 { 4 } else { 16 },
            constant = const SM3_CONSTANTS[J].cast_signed(),
            w_prime = const 4 * Column::<F::Row>::w_prime(J),
            options(readonly, nostack),
        );
    }
    feed.step(2 * J + 1);
    // SAFETY: as above.
    unsafe {
        asm!(
            ".if {j} < 63",
            "rorx {new_f:e}, {e:e}, 13",
            "add {d:e}, {t0:e}", // TT1
            "add {g:e}, [{words} + {next_w}]",
            ".else",
            "mov {new_f:e}, {e:e}",
            "add {d:e}, {t0:e}",
            ".endif",
            "rorx {t1:e}, {h:e}, 15",
            "xor {e:e}, {f:e}",
            "rorx {t0:e}, {h:e}, 23",
            ".if {j} >= 15 && {j} < 63 && {crowded} == 0",
            "xor {t0:e}, {t1:e}",
            "andn {t1:e}, {h:e}, {e:e}",
            "xor {t1:e}, {f:e}",
            "xor {h:e}, {t0:e}",
            "andn {e:e}, {t0:e}, {e:e}",
            "xor {e:e}, {t1:e}",
            ".else",
            "xor {h:e}, {t0:e}",
            "xor {h:e}, {t1:e}",
            ".if {j} < 15",
            "xor {e:e}, {h:e}",
            ".elseif {j} < 63",
            "and {e:e}, {h:e}",
            "xor {e:e}, {f:e}",
            ".endif",
            ".endif",
            ".if {j} < 63",
            "add {g:e}, {e:e}",
            ".endif",
            d = inout(reg) d, e = inout(reg) e => *spare, f = in(reg) f, g = inout(reg) g, h = inout(reg) h,
            t0 = inout(reg) *t0, t1 = inout(reg) *t1, new_f = inout(reg) b => new_f,
            words = in(reg) feed.column().words[..=Column::<F::Row>::w(J + 1)].as_ptr(),
            j = const J,
            crowded = const F::CROWDED as u8,
            next_w = const 4 * Column::<F::Row>::w(J + 1),
            options(readonly, nostack),
        );
    }
    Some([d, a, new_c, c, h, new_f, f, g])
}
