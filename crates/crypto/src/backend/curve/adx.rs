//! The field on MULX, ADCX and ADOX, and table scans on AVX2.
//!
//! Every function takes and returns elements below p. The assembly is straight-line code.

use crate::sm2::curve::{Affine, Arithmetic, Fe, PACKED_STEPS, Words};
use std::arch::{asm, x86_64::*};

token!(
    /// The processor has BMI2, ADX and AVX2.
    Adx, Avx2, is_x86_feature_detected, ["bmi2", "adx", "avx2"]
);

/// Joins instructions into one template.
macro_rules! lines {
    ($([$($piece:expr),+])+) => { concat!($($($piece,)+ "\n",)+) };
}

/// Adds `a·b` to four limbs, on two carry chains. The register that held `b` becomes the fifth.
macro_rules! add_row {
    ($t0:literal, $t1:literal, $t2:literal, $t3:literal, $b:literal) => {
        lines!(
            ["mov rdx, ", $b]
            ["xor {b:e}, {b:e}"]
            ["mulx ", $b, ", {lo}, [{a}]"]      ["adcx ", $t0, ", {lo}"] ["adox ", $t1, ", ", $b]
            ["mulx ", $b, ", {lo}, [{a} + 8]"]  ["adcx ", $t1, ", {lo}"] ["adox ", $t2, ", ", $b]
            ["mulx ", $b, ", {lo}, [{a} + 16]"] ["adcx ", $t2, ", {lo}"] ["adox ", $t3, ", ", $b]
            ["mulx ", $b, ", {lo}, [{a} + 24]"] ["adcx ", $t3, ", {lo}"] ["adox ", $b, ", {b}"]
            ["adcx ", $b, ", {b}"]
        )
    };
}

/// One step of Montgomery reduction, as in the portable `reduce`: the limbs (q, t1, t2, t3) become
/// (t1, t2, t3, q) - q·(2¹⁶⁰ + 2³² - 1).
macro_rules! reduce_step {
    ($q:literal, $t1:literal, $t2:literal, $t3:literal) => {
        lines!(
            ["mov {lo}, ", $q] ["shl {lo}, 32"] ["mov {a}, ", $q] ["shr {a}, 32"]
            ["mov rdx, {lo}"] ["mov {b}, {a}"] ["sub rdx, ", $q] ["sbb {b}, 0"]
            ["sub ", $t1, ", rdx"] ["sbb ", $t2, ", {b}"] ["sbb ", $t3, ", {lo}"] ["sbb ", $q, ", {a}"]
        )
    };
}

/// Reduces t4..t7 and the carry flag, together below 2p, into t4..t7. Overwrites t0..t3.
macro_rules! reduce_once {
    () => {
        lines!(
            ["sbb {lo}, {lo}"]
            ["mov {t0}, {t4}"] ["mov {t1}, 0xffffffff"] ["mov {t2}, {t6}"] ["mov {t3}, 0x100000000"]
            // Adding 2²⁵⁶ - p carries if the value is p or more. At most one of the carries is set.
            ["add {t0}, 1"] ["adc {t1}, {t5}"] ["adc {t2}, 0"] ["adc {t3}, {t7}"]
            ["sbb {lo}, 0"]
            ["cmovnz {t4}, {t0}"] ["cmovnz {t5}, {t1}"] ["cmovnz {t6}, {t2}"] ["cmovnz {t7}, {t3}"]
        )
    };
}

/// Montgomery reduction of t0..t7 into t4..t7.
macro_rules! reduce {
    () => {
        lines!(
            [reduce_step!("{t0}", "{t1}", "{t2}", "{t3}")]
                [reduce_step!("{t1}", "{t2}", "{t3}", "{t0}")]
                [reduce_step!("{t2}", "{t3}", "{t0}", "{t1}")]
                [reduce_step!("{t3}", "{t0}", "{t1}", "{t2}")]["add {t4}, {t0}"]["adc {t5}, {t1}"]
                ["adc {t6}, {t2}"]["adc {t7}, {t3}"][reduce_once!()]
        )
    };
}

impl Arithmetic for Adx {
    type Element = Fe;

    #[inline(always)]
    fn mul(self, a: &Fe, b: &Fe) -> Fe {
        let [mut t4, mut t5, mut t6, mut t7] = b.0;
        // SAFETY: `self` proves the instructions, and only the 32 bytes of `a` are read.
        unsafe {
            asm!(
                "mov rdx, {t4}",
                "mulx {t1}, {t0}, [{a}]",
                "mulx {t2}, {lo}, [{a} + 8]", "add {t1}, {lo}",
                "mulx {t3}, {lo}, [{a} + 16]", "adc {t2}, {lo}",
                "mulx {t4}, {lo}, [{a} + 24]", "adc {t3}, {lo}",
                "adc {t4}, 0",
                add_row!("{t1}", "{t2}", "{t3}", "{t4}", "{t5}"),
                add_row!("{t2}", "{t3}", "{t4}", "{t5}", "{t6}"),
                add_row!("{t3}", "{t4}", "{t5}", "{t6}", "{t7}"),
                reduce!(),
                a = inout(reg) a => _, lo = out(reg) _, b = out(reg) _, out("rdx") _,
                t0 = out(reg) _, t1 = out(reg) _, t2 = out(reg) _, t3 = out(reg) _,
                t4 = inout(reg) t4, t5 = inout(reg) t5, t6 = inout(reg) t6, t7 = inout(reg) t7,
                options(readonly, nostack),
            );
        }
        Fe([t4, t5, t6, t7])
    }

    #[inline(always)]
    fn square(self, a: &Fe) -> Fe {
        let [a0, a1, a2, mut t7] = a.0;
        let (t4, t5, t6);
        // SAFETY: `self` proves the instructions, and no memory is touched.
        unsafe {
            asm!(
                // The six cross products, into t1..t6. The limbs are in rdx, `a`, `b` and t7.
                "mulx {t2}, {t1}, {a}",
                "mulx {t3}, {lo}, {b}", "add {t2}, {lo}",
                "mulx {t4}, {lo}, {t7}", "adc {t3}, {lo}",
                "mov {t0}, rdx", "mov rdx, {t7}",
                "mulx {t5}, {lo}, {a}", "adc {t4}, {lo}",
                "mulx {t6}, {lo}, {b}", "adc {t5}, {lo}",
                "adc {t6}, 0",
                "mov rdx, {a}",
                "mulx rdx, {lo}, {b}",
                "add {t3}, {lo}", "adc {t4}, rdx", "adc {t5}, 0", "adc {t6}, 0",
                // One chain doubles them while the other adds the squares.
                "xor {lo:e}, {lo:e}",
                "mov rdx, {t0}", "mulx rdx, {t0}, rdx",
                "adcx {t1}, {t1}", "adox {t1}, rdx",
                "mov rdx, {a}", "mulx rdx, {a}, rdx",
                "adcx {t2}, {t2}", "adox {t2}, {a}",
                "adcx {t3}, {t3}", "adox {t3}, rdx",
                "mov rdx, {b}", "mulx rdx, {a}, rdx",
                "adcx {t4}, {t4}", "adox {t4}, {a}",
                "adcx {t5}, {t5}", "adox {t5}, rdx",
                "mov rdx, {t7}", "mulx {t7}, {a}, rdx",
                "adcx {t6}, {t6}", "adox {t6}, {a}",
                "adcx {t7}, {lo}", "adox {t7}, {lo}",
                reduce!(),
                inout("rdx") a0 => _, a = inout(reg) a1 => _, b = inout(reg) a2 => _, lo = out(reg) _,
                t0 = out(reg) _, t1 = out(reg) _, t2 = out(reg) _, t3 = out(reg) _,
                t4 = out(reg) t4, t5 = out(reg) t5, t6 = out(reg) t6, t7 = inout(reg) t7,
                options(nomem, nostack),
            );
        }
        Fe([t4, t5, t6, t7])
    }

    #[inline(always)]
    fn add(self, a: &Fe, b: &Fe) -> Fe {
        let [mut t4, mut t5, mut t6, mut t7] = a.0;
        // SAFETY: base instructions, and no memory is touched.
        unsafe {
            asm!(
                "xor {lo:e}, {lo:e}",
                "add {t4}, {t0}", "adc {t5}, {t1}", "adc {t6}, {t2}", "adc {t7}, {t3}",
                reduce_once!(),
                t0 = inout(reg) b.0[0] => _, t1 = inout(reg) b.0[1] => _,
                t2 = inout(reg) b.0[2] => _, t3 = inout(reg) b.0[3] => _,
                t4 = inout(reg) t4, t5 = inout(reg) t5, t6 = inout(reg) t6, t7 = inout(reg) t7,
                lo = out(reg) _,
                options(nomem, nostack),
            );
        }
        Fe([t4, t5, t6, t7])
    }

    #[inline(always)]
    fn sub(self, a: &Fe, b: &Fe) -> Fe {
        let [mut t0, mut t1, mut t2, mut t3] = a.0;
        // SAFETY: base instructions, and no memory is touched.
        unsafe {
            asm!(
                "sub {t0}, {b0}", "sbb {t1}, {b1}", "sbb {t2}, {b2}", "sbb {t3}, {b3}",
                // On a borrow, subtract 2²⁵⁶ - p, whose limbs are 1, 2³² - 1, 0 and 2³².
                "sbb {low:e}, {low:e}",
                "rorx {high}, {low}, 32",
                "sbb {t0}, 0", "sbb {t1}, {low}", "sbb {t2}, 0", "sbb {t3}, 0",
                "add {t3}, {high}",
                t0 = inout(reg) t0, t1 = inout(reg) t1, t2 = inout(reg) t2, t3 = inout(reg) t3,
                b0 = in(reg) b.0[0], b1 = in(reg) b.0[1], b2 = in(reg) b.0[2], b3 = in(reg) b.0[3],
                low = out(reg) _, high = lateout(reg) _,
                options(nomem, nostack),
            );
        }
        Fe([t0, t1, t2, t3])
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
                options(nomem, nostack),
            );
        }
        Fe([t0, t1, t2, t3])
    }
}

impl Words for Adx {
    const NAME: &str = "adx";

    #[inline(always)]
    fn scan(self, row: &[Affine], index: u32) -> Affine {
        // SAFETY: `self` proves AVX2.
        unsafe { scan(row, index) }
    }

    #[inline(always)]
    fn division_steps(self, zeta: &mut i64, mut f: i64, mut g: i64) -> [i64; 2] {
        // SAFETY: base instructions, and no memory is touched.
        unsafe {
            asm!(
                ".rept {steps}",
                "mov {positive}, {zeta}", "shr {positive}, 63",
                "mov {turned}, {zeta}", "not {turned}",
                "mov {difference}, {g}", "sub {difference}, {f}",
                "lea {sum}, [{g} + {f}]",
                "mov {old}, {g}",
                "test {old}, 1", "cmovnz {g}, {sum}",
                "test {old}, {positive}",
                "cmovnz {g}, {difference}", "cmovnz {zeta}, {turned}", "cmovnz {f}, {old}",
                "sar {g}, 1", "dec {zeta}",
                ".endr",
                steps = const PACKED_STEPS,
                zeta = inout(reg) *zeta, f = inout(reg) f, g = inout(reg) g,
                positive = out(reg) _, turned = out(reg) _, difference = out(reg) _,
                sum = out(reg) _, old = out(reg) _,
                options(nomem, nostack),
            );
        }
        [f, g]
    }
}

#[target_feature(enable = "avx2")]
fn scan(row: &[Affine], index: u32) -> Affine {
    let wanted = _mm256_set1_epi32(index as i32);
    let [mut x, mut y, mut i] = [_mm256_setzero_si256(); 3];
    for entry in row {
        // SAFETY: an `Affine` is 64 bytes of integers, and so are two vectors.
        let [entry_x, entry_y] = unsafe { std::mem::transmute::<Affine, [__m256i; 2]>(*entry) };
        let mask = _mm256_cmpeq_epi32(i, wanted);
        x = _mm256_or_si256(x, _mm256_and_si256(entry_x, mask));
        y = _mm256_or_si256(y, _mm256_and_si256(entry_y, mask));
        i = _mm256_add_epi32(i, _mm256_set1_epi32(1));
    }
    // SAFETY: as above.
    unsafe { std::mem::transmute::<[__m256i; 2], Affine>([x, y]) }
}
