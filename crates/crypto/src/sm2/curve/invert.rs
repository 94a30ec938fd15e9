//! Modular division in constant time by Bernstein and Yang's division steps ("safegcd").
//!
//! A step maps (δ, f, g) to (1 - δ, g, (g - f)/2) if δ > 0 and g is odd, and otherwise to
//! (1 + δ, f, (g + (g mod 2)·f)/2). From δ = 1/2, 590 steps take any 256-bit g to zero, and f to ±gcd.
//! The low bits alone decide the steps, so sixty run on one word and are then applied as a matrix.

use super::limbs::{self, Limbs};
use crate::backend::curve::opaque;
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
    // Throughout, d·denominator = f·numerator and e·denominator = g·numerator, modulo m.
    let (mut f, mut g) = (m.signed, split(denominator));
    let (mut d, mut e) = ([0; 5], split(numerator));
    let mut zeta = -1;
    for _ in 0..ROUNDS {
        let matrix = sixty_steps(&mut zeta, f[0], g[0]);
        [f, g] = matrix.map(|[u, v]| shifted_sum([(u, &f), (v, &g)]));
        // Adding under 2⁶⁰ times m makes each sum divisible. A round so adds at most m to |d| and |e|.
        [d, e] = matrix.map(|[u, v]| {
            let low = u.wrapping_mul(d[0]).wrapping_add(v.wrapping_mul(e[0]));
            let q = low.wrapping_mul(m.negated_inverse as i64) & LIMB;
            shifted_sum([(u, &d), (v, &e), (q, &m.signed)])
        });
    }
    // f is ±1 and |d| <= 11m. So f·d + 16m is in 0..2²⁶¹, and less its top bits times m it is below 2m.
    let sign = opaque((f[4] >> 63) as u64) as i64 | 1;
    let positive = sum(sign, &d, 16, &m.signed);
    let small = sum(1, &positive, (positive[4] >> 16).wrapping_neg(), &m.signed);
    let joined = from_fn(|i| (small[i] >> (4 * i) | small[i + 1] << (60 - 4 * i)) as u64);
    limbs::reduce_once(&joined, small[4] >> 16 != 0, &m.limbs)
}

/// Limbs of 60 bits. The last carries the sign, and the others are not negative.
type Signed = [i64; 5];

/// After k steps, (f, g)·2ᵏ is this matrix times the (f, g) before. In a row, |u| + |v| <= 2ᵏ.
type Matrix = [[i64; 2]; 2];

/// `zeta` is -(δ + 1/2), so that its sign bit says whether δ > 0.
#[inline(always)]
fn sixty_steps(zeta: &mut i64, mut f: i64, mut g: i64) -> Matrix {
    let dot = |[u, v]: [i64; 2], a: i64, b: i64| u.wrapping_mul(a).wrapping_add(v.wrapping_mul(b));
    let mut total = [[1, 0], [0, 1]];
    for _ in 0..4 {
        let matrix = fifteen_steps(zeta, f, g);
        [f, g] = matrix.map(|row| dot(row, f, g) >> 15);
        total = matrix.map(|row| from_fn(|column| dot(row, total[0][column], total[1][column])));
    }
    total
}

/// Packs each of f and g with its row of the matrix, as `low bits + u·2²⁰ + v·2⁴⁰`, so that one
/// addition updates all three. Each field stays within ±2¹⁶.
#[inline(always)]
fn fifteen_steps(zeta: &mut i64, f: i64, g: i64) -> Matrix {
    let hide = |mask: i64| opaque(mask as u64) as i64;
    let (mut f, mut g) = (f & 0x7fff | 1 << (20 + 15), g & 0x7fff | 1 << (40 + 15));
    let mut odd = hide(g << 63 >> 63);
    for _ in 0..15 {
        let positive = hide(*zeta >> 63);
        let twice_g = g.wrapping_add((f ^ positive).wrapping_sub(positive) & odd);
        let swap = positive & odd;
        f ^= (f ^ g) & swap;
        *zeta = (*zeta ^ swap).wrapping_sub(1);
        (g, odd) = (twice_g >> 1, hide(twice_g << 62 >> 63));
    }
    [f, g].map(|packed| {
        [packed.wrapping_add(1 << 19) << 24 >> 44, packed.wrapping_add(1 << 39) >> 40]
    })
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

const LIMB: i64 = (1 << 60) - 1;
const ROUNDS: usize = 590_usize.div_ceil(60);
