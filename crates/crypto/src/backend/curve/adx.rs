//! The field on MULX, ADCX and ADOX.
//!
//! Elements are below p, and unreduced products below p·2²⁵⁶. Each block of assembly is straight-line
//! code. The constant 2²⁵⁶ - p has the limbs 1, 2³² - 1, 0 and 2³², so a mask for it is 32 bits wide.

use super::Avx2;
use super::valgrind::{Request, request};
use crate::sm2::curve::{Affine, Arithmetic, Fe, PACKED_STEPS, Words};
use std::arch::asm;

/// Proof that the processor has BMI2, ADX and AVX2.
#[derive(Clone, Copy)]
pub(crate) struct Adx(Avx2);

impl Adx {
    /// Valgrind runs ADX without announcing it, and must check this code too.
    #[inline]
    #[allow(unexpected_cfgs, reason = "scripts/test-avx512 sets it")]
    pub(crate) fn detect() -> Option<Self> {
        token!(Bmi2, Avx2Aes, is_x86_feature_detected, ["bmi2"]);
        let has_adx =
            || is_x86_feature_detected!("adx") || request(Request::IsRunning, &mut ()) > 0;
        Avx2::detect()
            .filter(|_| !cfg!(bochs_breaks_adox) && Bmi2::detect().is_some() && has_adx())
            .map(Self)
    }
}

/// Joins instructions, each in pieces, into one template.
macro_rules! lines {
    ($([$($piece:expr),+])+) => { concat!($($($piece,)+ "\n",)+) };
}

/// Adds `a·b` to four limbs, on two carry chains. The register that held `b` becomes the fifth.
macro_rules! add_row {
    ($t0:literal, $t1:literal, $t2:literal, $t3:literal, $b:literal) => {
        lines!(
            ["mov rdx, ", $b]
            ["xor {zero:e}, {zero:e}"]
            ["mulx ", $b, ", {lo}, [{a}]"]      ["adcx ", $t0, ", {lo}"] ["adox ", $t1, ", ", $b]
            ["mulx ", $b, ", {lo}, [{a} + 8]"]  ["adcx ", $t1, ", {lo}"] ["adox ", $t2, ", ", $b]
            ["mulx ", $b, ", {lo}, [{a} + 16]"] ["adcx ", $t2, ", {lo}"] ["adox ", $t3, ", ", $b]
            ["mulx ", $b, ", {lo}, [{a} + 24]"] ["adcx ", $t3, ", {lo}"] ["adox ", $b, ", {zero}"]
            ["adcx ", $b, ", {zero}"]
        )
    };
}

/// One step of the reduction in `field.rs`: (q, t1, t2, t3) becomes (t1, t2, t3, q) - q·(2¹⁶⁰ + 2³² - 1).
macro_rules! reduce_step {
    ($q:literal, $t1:literal, $t2:literal, $t3:literal) => {
        lines!(
            ["mov {lo}, ", $q] ["shl {lo}, 32"] ["mov {hi}, ", $q] ["shr {hi}, 32"]
            ["mov {d0}, {lo}"] ["mov {d1}, {hi}"] ["sub {d0}, ", $q] ["sbb {d1}, 0"]
            ["sub ", $t1, ", {d0}"] ["sbb ", $t2, ", {d1}"] ["sbb ", $t3, ", {lo}"] ["sbb ", $q, ", {hi}"]
        )
    };
}

/// Subtracts 2²⁵⁶ - p from t0..t3 if the carry flag is set.
macro_rules! add_p_on_borrow {
    () => {
        lines!(
            ["sbb {low:e}, {low:e}"] ["rorx {high}, {low}, 32"]
            ["sbb {t0}, 0"] ["sbb {t1}, {low}"] ["sbb {t2}, 0"] ["sbb {t3}, 0"] ["add {t3}, {high}"]
        )
    };
}

impl Arithmetic for Adx {
    type Element = Fe;
    type Product = [u64; 8];

    #[inline(always)]
    fn product(self, a: &Fe, b: &Fe) -> [u64; 8] {
        let mut t = [0; 8];
        // SAFETY: `self` proves the instructions, and only the 32 bytes of `a` are read.
        unsafe {
            asm!(
                "mulx {t1}, {t0}, [{a}]",
                "mulx {t2}, {lo}, [{a} + 8]", "add {t1}, {lo}",
                "mulx {t3}, {lo}, [{a} + 16]", "adc {t2}, {lo}",
                "mulx {t4}, {lo}, [{a} + 24]", "adc {t3}, {lo}",
                "adc {t4}, 0",
                add_row!("{t1}", "{t2}", "{t3}", "{t4}", "{t5}"),
                add_row!("{t2}", "{t3}", "{t4}", "{t5}", "{t6}"),
                add_row!("{t3}", "{t4}", "{t5}", "{t6}", "{t7}"),
                a = in(reg) a, lo = out(reg) _, zero = out(reg) _, inout("rdx") b.0[0] => _,
                t0 = out(reg) t[0], t1 = out(reg) t[1], t2 = out(reg) t[2], t3 = out(reg) t[3],
                t4 = out(reg) t[4], t5 = inout(reg) b.0[1] => t[5],
                t6 = inout(reg) b.0[2] => t[6], t7 = inout(reg) b.0[3] => t[7],
                options(pure, readonly, nostack),
            );
        }
        t
    }

    #[inline(always)]
    fn self_product(self, a: &Fe) -> [u64; 8] {
        let mut t = [0; 8];
        // SAFETY: `self` proves the instructions, and no memory is touched.
        unsafe {
            asm!(
                // The six cross products, into t1..t6. The limbs start in rdx, a1, a2 and t7.
                "mulx {t2}, {t1}, {a1}",
                "mulx {t3}, {lo}, {a2}", "add {t2}, {lo}",
                "mulx {t4}, {lo}, {t7}", "adc {t3}, {lo}",
                "mov {t0}, rdx", "mov rdx, {t7}",
                "mulx {t5}, {lo}, {a1}", "adc {t4}, {lo}",
                "mulx {t6}, {lo}, {a2}", "adc {t5}, {lo}",
                "adc {t6}, 0",
                "mov rdx, {a1}", "mulx rdx, {lo}, {a2}",
                "add {t3}, {lo}", "adc {t4}, rdx", "adc {t5}, 0", "adc {t6}, 0",
                // One carry chain doubles them while the other adds the squares.
                "xor {lo:e}, {lo:e}",
                "mov rdx, {t0}", "mulx rdx, {t0}, rdx",
                "adcx {t1}, {t1}", "adox {t1}, rdx",
                "mov rdx, {a1}", "mulx rdx, {a1}, rdx",
                "adcx {t2}, {t2}", "adox {t2}, {a1}", "adcx {t3}, {t3}", "adox {t3}, rdx",
                "mov rdx, {a2}", "mulx rdx, {a2}, rdx",
                "adcx {t4}, {t4}", "adox {t4}, {a2}", "adcx {t5}, {t5}", "adox {t5}, rdx",
                "mov rdx, {t7}", "mulx {t7}, rdx, rdx",
                "adcx {t6}, {t6}", "adox {t6}, rdx", "adcx {t7}, {lo}", "adox {t7}, {lo}",
                inout("rdx") a.0[0] => _, a1 = inout(reg) a.0[1] => _, a2 = inout(reg) a.0[2] => _,
                t0 = out(reg) t[0], t1 = out(reg) t[1], t2 = out(reg) t[2], t3 = out(reg) t[3],
                t4 = out(reg) t[4], t5 = out(reg) t[5], t6 = out(reg) t[6],
                t7 = inout(reg) a.0[3] => t[7], lo = out(reg) _,
                options(pure, nomem, nostack),
            );
        }
        t
    }

    #[inline(always)]
    fn reduce(self, &[mut t0, mut t1, mut t2, mut t3, t4, t5, t6, t7]: &[u64; 8]) -> Fe {
        // SAFETY: base instructions, and no memory is touched.
        unsafe {
            asm!(
                reduce_step!("{t0}", "{t1}", "{t2}", "{t3}"),
                reduce_step!("{t1}", "{t2}", "{t3}", "{t0}"),
                reduce_step!("{t2}", "{t3}", "{t0}", "{t1}"),
                reduce_step!("{t3}", "{t0}", "{t1}", "{t2}"),
                t0 = inout(reg) t0, t1 = inout(reg) t1, t2 = inout(reg) t2, t3 = inout(reg) t3,
                lo = out(reg) _, hi = out(reg) _, d0 = out(reg) _, d1 = out(reg) _,
                options(pure, nomem, nostack),
            );
        }
        // The low half is now at most p, and the high half is below p.
        self.add(&Fe([t4, t5, t6, t7]), &Fe([t0, t1, t2, t3]))
    }

    #[inline(always)]
    fn reduce_difference(self, a: &[u64; 8], b: &[u64; 8]) -> Fe {
        let mut t = *a;
        // SAFETY: `self` proves the instructions, and only the 64 bytes of `b` are read.
        unsafe {
            asm!(
                "sub {l0}, [{b}]", "sbb {l1}, [{b} + 8]", "sbb {l2}, [{b} + 16]", "sbb {l3}, [{b} + 24]",
                "sbb {t0}, [{b} + 32]", "sbb {t1}, [{b} + 40]", "sbb {t2}, [{b} + 48]", "sbb {t3}, [{b} + 56]",
                add_p_on_borrow!(),
                b = in(reg) b, low = out(reg) _, high = out(reg) _,
                l0 = inout(reg) t[0], l1 = inout(reg) t[1], l2 = inout(reg) t[2], l3 = inout(reg) t[3],
                t0 = inout(reg) t[4], t1 = inout(reg) t[5], t2 = inout(reg) t[6], t3 = inout(reg) t[7],
                options(pure, readonly, nostack),
            );
        }
        self.reduce(&t)
    }

    #[inline(always)]
    fn add(self, a: &Fe, b: &Fe) -> Fe {
        let mut t = a.0;
        // SAFETY: base instructions, and no memory is touched.
        unsafe {
            asm!(
                "xor {carry:e}, {carry:e}",
                "add {t0}, {b0}", "adc {t1}, {b1}", "adc {t2}, {b2}", "adc {t3}, {b3}",
                "adc {carry:e}, 0",
                // Adding 2²⁵⁶ - p subtracts p. One of the two sums carries if the first was p or more.
                "mov {b0}, {t0}", "mov {b1:e}, 0xffffffff", "mov {b2}, {t2}", "mov {b3}, 0x100000000",
                "add {b0}, 1", "adc {b1}, {t1}", "adc {b2}, 0", "adc {b3}, {t3}",
                "adc {carry:e}, 0",
                "cmovnz {t0}, {b0}", "cmovnz {t1}, {b1}", "cmovnz {t2}, {b2}", "cmovnz {t3}, {b3}",
                t0 = inout(reg) t[0], t1 = inout(reg) t[1], t2 = inout(reg) t[2], t3 = inout(reg) t[3],
                b0 = inout(reg) b.0[0] => _, b1 = inout(reg) b.0[1] => _,
                b2 = inout(reg) b.0[2] => _, b3 = inout(reg) b.0[3] => _, carry = out(reg) _,
                options(pure, nomem, nostack),
            );
        }
        Fe(t)
    }

    #[inline(always)]
    fn sub(self, a: &Fe, b: &Fe) -> Fe {
        let mut t = a.0;
        // SAFETY: `self` proves the instructions, and no memory is touched.
        unsafe {
            asm!(
                "sub {t0}, {b0}", "sbb {t1}, {b1}", "sbb {t2}, {b2}", "sbb {t3}, {b3}",
                add_p_on_borrow!(),
                t0 = inout(reg) t[0], t1 = inout(reg) t[1], t2 = inout(reg) t[2], t3 = inout(reg) t[3],
                b0 = in(reg) b.0[0], b1 = in(reg) b.0[1], b2 = in(reg) b.0[2], b3 = in(reg) b.0[3],
                low = out(reg) _, high = out(reg) _,
                options(pure, nomem, nostack),
            );
        }
        Fe(t)
    }

    #[inline(always)]
    fn half(self, a: &Fe) -> Fe {
        let [mut t0, mut t1, mut t2, mut t3] = a.0;
        // SAFETY: `self` proves the instructions, and no memory is touched.
        unsafe {
            asm!(
                // An odd value first gains p: it loses 2²⁵⁶ - p and gains 2²⁵⁶, less the borrow.
                "mov {odd:e}, {t0:e}", "and {odd:e}, 1",
                "mov {high}, {odd}", "shl {high}, 32",
                "mov {low}, {high}", "sub {low}, {odd}",
                "sub {t0}, {odd}", "sbb {t1}, {low}", "sbb {t2}, 0", "sbb {t3}, {high}", "sbb {odd}, 0",
                "shrd {t0}, {t1}, 1", "shrd {t1}, {t2}, 1", "shrd {t2}, {t3}, 1", "shrd {t3}, {odd}, 1",
                t0 = inout(reg) t0, t1 = inout(reg) t1, t2 = inout(reg) t2, t3 = inout(reg) t3,
                odd = out(reg) _, low = out(reg) _, high = out(reg) _,
                options(pure, nomem, nostack),
            );
        }
        Fe([t0, t1, t2, t3])
    }
}

impl Words for Adx {
    #[inline(always)]
    fn scan(self, row: &[Affine], index: u32) -> Affine {
        self.0.scan(row, index)
    }

    #[inline(always)]
    fn division_steps(self, zeta: &mut i64, mut f: i64, mut g: i64) -> [i64; 2] {
        // SAFETY: base instructions, and no memory is touched.
        unsafe {
            asm!(
                ".rept {steps}",
                "mov {sum}, {f}", "neg {sum}",
                "mov {positive}, {zeta}", "shr {positive}, 63", "cmovz {sum}, {f}",
                "mov {turned}, {zeta}", "not {turned}",
                "add {sum}, {g}",
                "test {g}, {positive}", "cmovnz {zeta}, {turned}", "cmovnz {f}, {g}",
                "test {g}, 1", "cmovnz {g}, {sum}",
                "dec {zeta}", "sar {g}, 1",
                ".endr",
                steps = const PACKED_STEPS,
                zeta = inout(reg) *zeta, f = inout(reg) f, g = inout(reg) g,
                positive = out(reg) _, turned = out(reg) _, sum = out(reg) _,
                options(pure, nomem, nostack),
            );
        }
        [f, g]
    }
}
