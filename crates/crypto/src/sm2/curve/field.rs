//! The field of p = 2²⁵⁶ - 2²²⁴ - 2⁹⁶ + 2⁶⁴ - 1, and its arithmetic in plain Rust.

use super::invert::{Modulus, divide};
use super::lanes::{Arithmetic, Words, on_words};
use super::limbs::{self, Limbs};
use zeroize::{DefaultIsZeroes, Zeroizing};

/// A field element x, held as x·R mod p with R = 2²⁵⁶, and always below p.
///
/// `==` may stop at the first difference: use it on public values only.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct Fe(pub(crate) Limbs);

impl DefaultIsZeroes for Fe {}

impl Fe {
    pub(super) const ZERO: Self = Self([0; 4]);
    pub(super) const ONE: Self = Self([1, 0xffffffff, 0, 1 << 32]);

    /// `None` unless the integer is below p. Only that verdict leaks.
    pub(super) fn from_limbs(value: &Limbs) -> Option<Self> {
        limbs::sub(value, &P).1.then(|| Fastest.mul(&Self(*value), &Self(R_SQUARED)))
    }

    pub(super) fn to_limbs(self) -> Limbs {
        reduce(self.0, &[0; 4])
    }

    pub(crate) fn to_bytes(self) -> [u8; 32] {
        limbs::to_bytes(&self.to_limbs())
    }

    /// The inverse, or zero for zero.
    pub(super) fn invert(&self) -> Self {
        const MODULUS: Modulus = Modulus::new(P);
        Self(divide(&R_SQUARED, &self.0, &MODULUS))
    }

    /// Inverts elements, none of them zero, for one inversion and three products each.
    pub(super) fn invert_each(elements: &mut [Self]) {
        let mut products = Zeroizing::new(Vec::with_capacity(elements.len()));
        let all = elements.iter().fold(Self::ONE, |before, element| {
            products.push(before);
            Fastest.mul(element, &before)
        });
        let mut inverse = all.invert();
        for (element, before) in elements.iter_mut().zip(products.iter()).rev() {
            (*element, inverse) = (Fastest.mul(before, &inverse), Fastest.mul(element, &inverse));
        }
    }

    /// A square root, if there is one. As p = 3 mod 4 it is the power (p + 1) / 4, whose bits are
    /// 31 ones, a zero, 128 ones, 31 zeros, a one and 62 zeros.
    pub(super) fn sqrt_vartime(&self) -> Option<Self> {
        let f = Fastest;
        let shift = |a: &Self, bits| (0..bits).fold(*a, |a, _| f.square(&a));
        let append = |a: &Self, bits, b: &Self| f.mul(b, &shift(a, bits));
        let ones3 = append(&append(self, 1, self), 1, self);
        let ones7 = append(&append(&ones3, 3, &ones3), 1, self);
        let ones15 = append(&append(&ones7, 7, &ones7), 1, self);
        let ones31 = append(&append(&ones15, 15, &ones15), 1, self);
        let ones32 = append(&ones31, 1, self);
        let high = (0..4).fold(f.square(&ones31), |a, _| append(&a, 32, &ones32));
        let root = shift(&append(&high, 32, self), 62);
        (f.square(&root) == *self).then_some(root)
    }
}

/// Arithmetic for any processor.
#[derive(Clone, Copy)]
pub(super) struct Portable;

impl Arithmetic for Portable {
    type Element = Fe;
    type Product = Fe;

    // Inlining gains 7% and doubles the build, which is not worth it where this is only a fallback.
    #[cfg_attr(not(target_arch = "x86_64"), inline(always))]
    fn product(self, a: &Fe, b: &Fe) -> Fe {
        let (low, high) = limbs::mul(&a.0, &b.0);
        Fe(reduce(low, &high))
    }

    #[cfg_attr(not(target_arch = "x86_64"), inline(always))]
    fn self_product(self, a: &Fe) -> Fe {
        // Once inlined, the optimiser computes each cross product once.
        let (low, high) = limbs::mul(&a.0, &a.0);
        Fe(reduce(low, &high))
    }

    fn reduce(self, a: &Fe) -> Fe {
        *a
    }

    fn reduce_difference(self, a: &Fe, b: &Fe) -> Fe {
        self.sub(a, b)
    }

    #[inline(always)]
    fn add(self, a: &Fe, b: &Fe) -> Fe {
        Fe(limbs::add_mod(&a.0, &b.0, &P))
    }

    #[inline(always)]
    fn sub(self, a: &Fe, b: &Fe) -> Fe {
        Fe(limbs::sub_mod(&a.0, &b.0, &P))
    }

    #[inline(always)]
    fn half(self, a: &Fe) -> Fe {
        let addend = limbs::select(limbs::mask(a.0[0] & 1 == 1), &P, &[0; 4]);
        let ([a, b, c, d], carry) = limbs::add(&a.0, &addend);
        Fe([a >> 1 | b << 63, b >> 1 | c << 63, c >> 1 | d << 63, d >> 1 | u64::from(carry) << 63])
    }
}

impl Words for Portable {}

/// Picks the back end anew for each product, for code that is not worth compiling once for each.
#[derive(Clone, Copy)]
pub(super) struct Fastest;

impl Arithmetic for Fastest {
    type Element = Fe;
    type Product = Fe;

    #[inline(never)]
    fn product(self, a: &Fe, b: &Fe) -> Fe {
        on_words!(f => f.mul(a, b))
    }

    #[inline(never)]
    fn self_product(self, a: &Fe) -> Fe {
        on_words!(f => f.square(a))
    }

    fn reduce(self, a: &Fe) -> Fe {
        *a
    }

    fn reduce_difference(self, a: &Fe, b: &Fe) -> Fe {
        self.sub(a, b)
    }

    fn add(self, a: &Fe, b: &Fe) -> Fe {
        Portable.add(a, b)
    }

    fn sub(self, a: &Fe, b: &Fe) -> Fe {
        Portable.sub(a, b)
    }

    fn half(self, a: &Fe) -> Fe {
        Portable.half(a)
    }
}

/// Montgomery reduction: `(low + high·R) / R mod p`, for `high` below p.
///
/// As p = -1 mod 2⁶⁴, each step adds q·p where q is the lowest limb itself. After the shift that
/// is q·2¹⁹² - q·(2¹⁶⁰ + 2³² - 1), which takes no multiplier and stays within four limbs.
#[inline(always)]
fn reduce(mut low: Limbs, high: &Limbs) -> Limbs {
    for _ in 0..4 {
        let [q, t1, t2, t3] = low;
        let (d0, borrow) = (q << 32).overflowing_sub(q);
        let d1 = (q >> 32).wrapping_sub(borrow.into());
        low = limbs::sub(&[t1, t2, t3, q], &[d0, d1, q << 32, q >> 32]).0;
    }
    limbs::add_mod(&low, high, &P)
}

pub(super) const P: Limbs = [u64::MAX, 0xffffffff00000000, u64::MAX, 0xfffffffeffffffff];
const R_SQUARED: Limbs = [0x200000003, 0x2ffffffff, 0x100000001, 0x400000002];
