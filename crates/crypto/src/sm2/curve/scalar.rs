//! Integers modulo n, the order of the group.

use super::invert::{Modulus, divide};
use super::limbs::{self, Limbs};
use crate::taint::reveal;
use rand_core::CryptoRng;
use std::ops::{Add, Mul, Sub};
use zeroize::{ZeroizeOnDrop, Zeroizing};

/// An integer below n, as it is: there are too few products to repay Montgomery form.
#[derive(Clone, ZeroizeOnDrop)]
pub(crate) struct Scalar(pub(super) Limbs);

impl Scalar {
    pub(crate) const ONE: Self = Self([1, 0, 0, 0]);

    /// Uniform in `1..n`. A draw is refused once in 2³², and a refused draw is never used.
    pub(crate) fn random(rng: &mut (impl CryptoRng + ?Sized)) -> Self {
        let mut bytes = Zeroizing::new([0; 32]);
        loop {
            rng.fill_bytes(&mut *bytes);
            if let Some(scalar) = Self::nonzero(&bytes) {
                return scalar;
            }
        }
    }

    /// `None` unless the integer is in `1..n`. Only that verdict leaks.
    pub(crate) fn nonzero(bytes: &[u8; 32]) -> Option<Self> {
        Self::canonical(bytes).filter(|scalar| !scalar.reveal_is_zero())
    }

    /// `None` unless the integer is below n. Only that verdict leaks.
    pub(crate) fn canonical(bytes: &[u8; 32]) -> Option<Self> {
        let scalar = Self(limbs::from_bytes(bytes));
        reveal(limbs::sub(&scalar.0, &N).1).then_some(scalar)
    }

    pub(crate) fn reduce(bytes: &[u8; 32]) -> Self {
        Self(limbs::reduce_once(&limbs::from_bytes(bytes), false, &N))
    }

    pub(crate) fn to_bytes(&self) -> [u8; 32] {
        limbs::to_bytes(&self.0)
    }

    /// The answer becomes public, so ask only where zero is refused.
    pub(crate) fn reveal_is_zero(&self) -> bool {
        reveal(limbs::is_zero(&self.0))
    }

    /// The inverse, or zero for zero.
    pub(crate) fn invert(&self) -> Self {
        Self(divide(&[1, 0, 0, 0], &self.0, &MODULUS))
    }
}

impl Add for &Scalar {
    type Output = Scalar;

    fn add(self, other: Self) -> Scalar {
        Scalar(limbs::add_mod(&self.0, &other.0, &N))
    }
}

impl Sub for &Scalar {
    type Output = Scalar;

    fn sub(self, other: Self) -> Scalar {
        Scalar(limbs::sub_mod(&self.0, &other.0, &N))
    }
}

impl Mul for &Scalar {
    type Output = Scalar;

    fn mul(self, other: Self) -> Scalar {
        Scalar(montgomery_mul(&montgomery_mul(&self.0, &other.0), &R_SQUARED))
    }
}

/// `a·b / 2²⁵⁶ mod n`.
fn montgomery_mul(a: &Limbs, b: &Limbs) -> Limbs {
    let (mut low, high) = limbs::mul(a, b);
    for _ in 0..4 {
        let q = low[0].wrapping_mul(MODULUS.negated_inverse);
        let (_, mut carry) = q.carrying_mul(N[0], low[0]);
        for i in 1..4 {
            (low[i - 1], carry) = q.carrying_mul_add(N[i], low[i], carry);
        }
        low[3] = carry;
    }
    limbs::add_mod(&low, &high, &N)
}

pub(super) const N: Limbs = [0x53bbf40939d54123, 0x7203df6b21c6052b, u64::MAX, 0xfffffffeffffffff];
const MODULUS: Modulus = Modulus::new(N);
const R_SQUARED: Limbs =
    [0x901192af7c114f20, 0x3464504ade6fa2fa, 0x620fc84c3affe0d4, 0x1eb5e412a22b3d3b];
