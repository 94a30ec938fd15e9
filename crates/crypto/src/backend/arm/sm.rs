//! Armv8.2's SM3 and SM4 instructions, whose intrinsics are not yet stable.

use super::{NeonSm, Quad};
use std::arch::aarch64::uint32x4_t;
use std::arch::asm;

/// Declares an instruction that updates its first operand from one or two others.
macro_rules! instruction {
    ($(#[$doc:meta])* $name:ident $(<$lane:ident>)? ($($source:ident),+) $text:literal) => {
        $(#[$doc])*
        #[inline(always)]
        pub(crate) fn $name$(<const $lane: usize>)?(self, target: Quad, $($source: Quad),+) -> Quad {
            #[inline]
            #[target_feature(enable = "sm4")]
            fn enabled$(<const $lane: usize>)?(mut target: uint32x4_t, $($source: uint32x4_t),+) -> uint32x4_t {
                // SAFETY: the instruction reads and writes only its registers.
                unsafe {
                    asm!(
                        $text, inout(vreg) target, $(in(vreg) $source,)+ $(const $lane,)?
                        options(pure, nomem, nostack, preserves_flags),
                    );
                }
                target
            }
            // SAFETY: `self` proves the feature.
            target.with(unsafe { enabled$(::<$lane>)?(target.0, $($source.0),+) })
        }
    };
}

impl NeonSm {
    instruction!(
        /// Four rounds of SM4.
        sm4e(keys) "sm4e {0:v}.4s, {1:v}.4s"
    );
    instruction!(
        /// The next four round keys.
        sm4ekey(constants) "sm4ekey {0:v}.4s, {0:v}.4s, {1:v}.4s"
    );
    instruction!(
        /// SS1 from the top lanes of the round's constant, ABCD and EFGH.
        sm3ss1(abcd, efgh) "sm3ss1 {0:v}.4s, {1:v}.4s, {2:v}.4s, {0:v}.4s"
    );
    instruction!(sm3tt1a<LANE>(ss1, w_prime) "sm3tt1a {0:v}.4s, {1:v}.4s, {2:v}.s[{3}]");
    instruction!(sm3tt1b<LANE>(ss1, w_prime) "sm3tt1b {0:v}.4s, {1:v}.4s, {2:v}.s[{3}]");
    instruction!(sm3tt2a<LANE>(ss1, w) "sm3tt2a {0:v}.4s, {1:v}.4s, {2:v}.s[{3}]");
    instruction!(sm3tt2b<LANE>(ss1, w) "sm3tt2b {0:v}.4s, {1:v}.4s, {2:v}.s[{3}]");
    instruction!(sm3partw1(w16, w4) "sm3partw1 {0:v}.4s, {1:v}.4s, {2:v}.4s");
    instruction!(sm3partw2(w6, w13) "sm3partw2 {0:v}.4s, {1:v}.4s, {2:v}.4s");
}
