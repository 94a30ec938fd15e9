//! 256-bit integers and modular addition, shared by the field and the scalars.

use crate::backend::curve::opaque;
use std::array::from_fn;

/// Least significant limb first.
pub(crate) type Limbs = [u64; 4];

pub(super) fn from_bytes(bytes: &[u8; 32]) -> Limbs {
    let (words, _) = bytes.as_chunks();
    from_fn(|i| u64::from_be_bytes(words[3 - i]))
}

pub(super) const fn to_bytes(limbs: &Limbs) -> [u8; 32] {
    let mut bytes = [0; 32];
    let (words, _) = bytes.as_chunks_mut();
    (words[0], words[1]) = (limbs[3].to_be_bytes(), limbs[2].to_be_bytes());
    (words[2], words[3]) = (limbs[1].to_be_bytes(), limbs[0].to_be_bytes());
    bytes
}

/// All ones or zero, hidden from the optimiser so that it cannot turn a use into a branch.
#[inline(always)]
pub(super) fn mask(bit: bool) -> u64 {
    opaque(u64::from(bit).wrapping_neg())
}

/// `a` where `mask` is all ones, `b` where it is zero.
#[inline(always)]
pub(super) fn select(mask: u64, a: &Limbs, b: &Limbs) -> Limbs {
    from_fn(|i| b[i] ^ ((a[i] ^ b[i]) & mask))
}

#[inline(always)]
pub(super) fn is_zero(a: &Limbs) -> bool {
    opaque(a[0] | a[1] | a[2] | a[3]) == 0
}

/// The sum and its carry.
#[inline(always)]
pub(super) fn add(a: &Limbs, b: &Limbs) -> (Limbs, bool) {
    let (mut sum, mut carry) = ([0; 4], false);
    for i in 0..4 {
        (sum[i], carry) = a[i].carrying_add(b[i], carry);
    }
    (sum, carry)
}

/// The difference and its borrow.
#[inline(always)]
pub(super) fn sub(a: &Limbs, b: &Limbs) -> (Limbs, bool) {
    let (mut difference, mut borrow) = ([0; 4], false);
    for i in 0..4 {
        (difference[i], borrow) = a[i].borrowing_sub(b[i], borrow);
    }
    (difference, borrow)
}

/// The low and high halves of the product.
#[inline(always)]
pub(super) fn mul(a: &Limbs, b: &Limbs) -> (Limbs, Limbs) {
    let mut product = [0; 8];
    for i in 0..4 {
        let mut carry = 0;
        for j in 0..4 {
            (product[i + j], carry) = a[j].carrying_mul_add(b[i], product[i + j], carry);
        }
        product[i + 4] = carry;
    }
    (from_fn(|i| product[i]), from_fn(|i| product[i + 4]))
}

/// Reduces `a + carry·2²⁵⁶`, which must be below twice the modulus.
#[inline(always)]
pub(super) fn reduce_once(a: &Limbs, carry: bool, modulus: &Limbs) -> Limbs {
    // Given constants, the optimiser breaks the chain of borrows into comparisons.
    let (difference, borrow) = sub(a, &modulus.map(opaque));
    select(mask(borrow) & !mask(carry), a, &difference)
}

/// `a + b` must be below twice the modulus.
#[inline(always)]
pub(super) fn add_mod(a: &Limbs, b: &Limbs, modulus: &Limbs) -> Limbs {
    let (sum, carry) = add(a, b);
    reduce_once(&sum, carry, modulus)
}

/// Both operands must be below the modulus.
#[inline(always)]
pub(super) fn sub_mod(a: &Limbs, b: &Limbs, modulus: &Limbs) -> Limbs {
    let (difference, borrow) = sub(a, b);
    add(&difference, &select(mask(borrow), modulus, &[0; 4])).0
}
