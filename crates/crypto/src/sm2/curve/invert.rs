//! Modular division in constant time by Bernstein and Yang's division steps ("safegcd").
//!
//! A step maps (δ, f, g) to (1 - δ, g, (g - f)/2) if δ > 0 and g is odd, and otherwise to
//! (1 + δ, f, (g + (g mod 2)·f)/2). From δ = 1/2, 590 steps take any 256-bit g to zero, and f to ±gcd.
//! The low bits alone decide the steps, so sixty run on one word and are then applied as a matrix.

use super::lanes::{Words, on_words};
use super::limbs::{self, Limbs};
use std::array::from_fn;

/// An odd modulus within 2²²⁵ below 2²⁵⁶.
pub(super) struct Modulus {
    limbs: Limbs,
    signed: Signed,
    /// -1/modulus mod 2⁶⁴.
    pub(super) negated_inverse: u64,
}

impl Modulus {
    pub(super) const fn new(limbs: Limbs) -> Self {
        // Newton's iteration doubles the number of correct bits, from one.
        let (mut inverse, mut bits) = (1_u64, 1);
        while bits < 64 {
            inverse = inverse.wrapping_mul(2_u64.wrapping_sub(limbs[0].wrapping_mul(inverse)));
            bits *= 2;
        }
        Self { limbs, signed: split(&limbs), negated_inverse: inverse.wrapping_neg() }
    }
}

/// `numerator / denominator` modulo a prime m, or zero if the denominator is. Both must be below m.
pub(super) fn divide(numerator: &Limbs, denominator: &Limbs, m: &Modulus) -> Limbs {
    on_words!(words => divide_on(words, numerator, denominator, m))
}

fn divide_on(words: impl Words, numerator: &Limbs, denominator: &Limbs, m: &Modulus) -> Limbs {
    // Throughout, d·denominator = f·numerator and e·denominator = g·numerator, modulo m.
    let (mut f, mut g) = (m.signed, split(denominator));
    let (mut d, mut e) = ([0; 5], split(numerator));
    let mut zeta = -1;
    for _ in 0..ROUNDS {
        let [[u, v], [q, r]] = sixty_steps(words, &mut zeta, f[0], g[0]);
        (f, g) = (shifted_sum([(u, &f), (v, &g)]), shifted_sum([(q, &f), (r, &g)]));
        (d, e) = (shifted_sum_mod(u, &d, v, &e, m), shifted_sum_mod(q, &d, r, &e, m));
    }
    // f is ±1 and |d| <= 11m. So f·d + 16m is in 0..2²⁶¹, and less its top bits times m it is below 2m.
    let sign = limbs::mask(f[4] < 0) as i64 | 1;
    let positive = sum(sign, &d, 16, &m.signed);
    let small = sum(1, &positive, (positive[4] >> 16).wrapping_neg(), &m.signed);
    let joined = from_fn(|i| (small[i] >> (4 * i) | small[i + 1] << (60 - 4 * i)) as u64);
    limbs::reduce_once(&joined, small[4] >> 16 != 0, &m.limbs)
}

/// Limbs of 60 bits. The last carries the sign, and the others are not negative.
type Signed = [i64; 5];

/// After k steps, (f, g)·2ᵏ is this matrix times the (f, g) before. In a row, |u| + |v| <= 2ᵏ.
type Matrix = [[i64; 2]; 2];

#[inline(always)]
fn sixty_steps(words: impl Words, zeta: &mut i64, mut f: i64, mut g: i64) -> Matrix {
    let [mut top, mut bottom] = [[1, 0], [0, 1]];
    for _ in 0..60 / PACKED_STEPS {
        // Each of f and g is packed with its row of the matrix, as `low bits + u·2²⁰ + v·2⁴⁰`, so that
        // one addition updates all three. Each field stays within ±2¹⁶.
        let one = 1 << PACKED_STEPS;
        let packed =
            words.division_steps(zeta, f & (one - 1) | one << 20, g & (one - 1) | one << 40);
        let [upper, lower] = [unpack(packed[0]), unpack(packed[1])];
        (f, g) = (dot(upper, f, g) >> PACKED_STEPS, dot(lower, f, g) >> PACKED_STEPS);
        let times_total = |row| [dot(row, top[0], bottom[0]), dot(row, top[1], bottom[1])];
        (top, bottom) = (times_total(upper), times_total(lower));
    }
    [top, bottom]
}

/// Takes [`PACKED_STEPS`] steps. `zeta` is -(δ + 1/2), so that its sign bit says whether δ > 0.
#[inline(always)]
pub(super) fn division_steps(zeta: &mut i64, mut f: i64, mut g: i64) -> [i64; 2] {
    for _ in 0..PACKED_STEPS {
        let (positive, odd) = (limbs::mask(*zeta < 0) as i64, limbs::mask(g & 1 == 1) as i64);
        let twice_g = g.wrapping_add((f ^ positive).wrapping_sub(positive) & odd);
        f ^= (f ^ g) & positive & odd;
        *zeta = (*zeta ^ positive & odd).wrapping_sub(1);
        g = twice_g >> 1;
    }
    [f, g]
}

#[inline(always)]
fn unpack(packed: i64) -> [i64; 2] {
    [packed.wrapping_add(1 << 19) << 24 >> 44, packed.wrapping_add(1 << 39) >> 40]
}

#[inline(always)]
fn dot([u, v]: [i64; 2], a: i64, b: i64) -> i64 {
    u.wrapping_mul(a).wrapping_add(v.wrapping_mul(b))
}

/// `(u·a + v·b) / 2⁶⁰` modulo m. Adding under 2⁶⁰ times m makes the sum divisible, so the result
/// is at most m larger in size than the larger of a and b.
#[inline(always)]
fn shifted_sum_mod(u: i64, a: &Signed, v: i64, b: &Signed, m: &Modulus) -> Signed {
    let multiple = dot([u, v], a[0], b[0]).wrapping_mul(m.negated_inverse as i64) & LIMB;
    shifted_sum([(u, a), (v, b), (multiple, &m.signed)])
}

/// The sum of the products, divided by 2⁶⁰, which must divide it.
#[inline(always)]
fn shifted_sum<const N: usize>(terms: [(i64, &Signed); N]) -> Signed {
    let (mut limbs, mut carry) = ([0; 5], 0_i128);
    for i in 0..5 {
        for (factor, term) in terms {
            carry = carry.wrapping_add(i128::from(factor).wrapping_mul(term[i].into()));
        }
        if i > 0 {
            limbs[i - 1] = carry as i64 & LIMB;
        }
        carry >>= 60;
    }
    limbs[4] = carry as i64;
    limbs
}

/// `u·a + v·b`, for small u and v.
fn sum(u: i64, a: &Signed, v: i64, b: &Signed) -> Signed {
    let (mut limbs, mut carry) = ([0; 5], 0_i128);
    for i in 0..5 {
        carry = carry.wrapping_add(i128::from(u).wrapping_mul(a[i].into()));
        carry = carry.wrapping_add(i128::from(v).wrapping_mul(b[i].into()));
        limbs[i] = carry as i64 & LIMB;
        carry >>= 60;
    }
    limbs
}

const fn split(&[a, b, c, d]: &Limbs) -> Signed {
    [
        a as i64 & LIMB,
        (a >> 60 | b << 4) as i64 & LIMB,
        (b >> 56 | c << 8) as i64 & LIMB,
        (c >> 52 | d << 12) as i64 & LIMB,
        (d >> 48) as i64,
    ]
}

/// How many steps run on packed words at a time.
pub(crate) const PACKED_STEPS: usize = 15;
const LIMB: i64 = (1 << 60) - 1;
const ROUNDS: usize = 590_usize.div_ceil(60);
