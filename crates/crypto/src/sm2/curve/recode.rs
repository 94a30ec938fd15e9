//! Scalars as signed odd digits, so that no step of a multiplication adds zero or meets infinity.

use super::limbs::{self, Limbs};
use super::scalar::{N, Scalar};
use zeroize::ZeroizeOnDrop;

/// A scalar as the sum of ±2ⁱ for i in `0..256`, with a bit set for plus and clear for minus.
/// Any run of those bits is an odd digit.
#[derive(ZeroizeOnDrop)]
pub(super) struct Recoded(Limbs);

/// The digit `±(2·index + 1)`.
#[derive(Clone, Copy, Default)]
pub(super) struct Digit {
    pub(super) index: u32,
    pub(super) negative: bool,
}

impl Recoded {
    /// An odd k has the bits of (k + 2²⁵⁶ - 1) / 2. An even one is the odd n - k, with every sign turned.
    pub(super) fn new(k: &Scalar) -> Self {
        let even = limbs::mask(k.0[0] & 1 == 0);
        let [a, b, c, d] = limbs::select(even, &limbs::sub(&N, &k.0).0, &k.0);
        let bits = [a >> 1 | b << 63, b >> 1 | c << 63, c >> 1 | d << 63, d >> 1 | 1 << 63];
        Self(bits.map(|limb| limb ^ even))
    }

    /// The digit of weight 2^`position` that `width` bits make.
    #[inline(always)]
    pub(super) fn digit(&self, position: usize, width: usize) -> Digit {
        Digit::new(window(&self.0, position), width)
    }

    /// The signs from `position` on, with the scalar stretched to end after `width` of them if it
    /// would end sooner: 2²⁵⁵ is also 2ᵐ less every power from 2²⁵⁵ to 2ᵐ⁻¹.
    #[inline(always)]
    pub(super) fn run(&self, position: usize, width: usize) -> u32 {
        let stretch = (position + width).saturating_sub(256);
        window(&self.0, position).wrapping_add(((1 << stretch) - 1) << (width - stretch - 1))
    }
}

impl Digit {
    /// The digit whose signs are the low `width` of `bits`.
    #[inline(always)]
    pub(super) fn new(bits: u32, width: usize) -> Self {
        let negative = bits >> (width - 1) & 1 == 0;
        let index = (bits ^ limbs::mask(negative) as u32) & ((1 << (width - 1)) - 1);
        Self { index, negative }
    }
}

/// The digits of all lanes at one position.
#[inline(always)]
pub(super) fn digits<const N: usize>(
    k: &[Recoded; N],
    position: usize,
    width: usize,
) -> [Digit; N] {
    std::array::from_fn(|lane| k[lane].digit(position, width))
}

/// 32 bits from a public position, with zeros past the end.
#[inline(always)]
pub(super) fn window(value: &Limbs, position: usize) -> u32 {
    let limb = |i: usize| u128::from(value.get(i).copied().unwrap_or(0));
    ((limb(position / 64 + 1) << 64 | limb(position / 64)) >> (position % 64)) as u32
}
