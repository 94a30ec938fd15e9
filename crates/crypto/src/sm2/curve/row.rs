//! The odd multiples of a point, which every multiplication adds up.

use super::field::Fe;
use super::lanes::{Arithmetic, Lanes};
use super::point::{Affine, Jacobian};

/// P, 3P, 5P and so on, aligned so that a one-lane entry is one cache line.
#[derive(Clone)]
#[repr(align(64))]
pub(super) struct Row<const LEN: usize, E = Fe>(pub(super) [Affine<E>; LEN]);

/// A row in which each entry still has its own z.
pub(super) struct Chain<const LEN: usize, E> {
    entries: [Affine<E>; LEN],
    /// Each entry's z, divided by that of the entry before.
    ratios: [E; LEN],
    /// The last entry's z.
    pub(super) z: E,
}

impl<const LEN: usize, E: Copy> Row<LEN, E> {
    /// Bits in a digit that selects from this row.
    pub(super) const WIDTH: usize = LEN.ilog2() as usize + 1;

    #[inline(always)]
    pub(super) fn new<F: Lanes<N, Element = E>, const N: usize>(f: F, point: &Affine<E>) -> Self {
        let chain = Chain::new(f, &Jacobian::new(*point, f.pack(&[Fe::ONE; N])));
        chain.to_row(f, f.invert(&chain.z))
    }
}

impl<const LEN: usize, E: Copy> Chain<LEN, E> {
    /// Adds 2P again and again. The order is a large prime, so no odd multiple this small is ±2P.
    #[inline(always)]
    pub(super) fn new<F: Arithmetic<Element = E>>(f: F, point: &Jacobian<E>) -> Self {
        let (twice, once) = point.double_co_z(f);
        let mut chain = Self { entries: [once; LEN], ratios: [twice.z; LEN], z: twice.z };
        let mut twice = twice.xy();
        for i in 1..LEN {
            let step = twice.add_co_z(f, &chain.entries[i - 1]);
            (twice, chain.entries[i], chain.ratios[i]) = (step.operand, step.result, step.ratio);
            chain.z = f.mul(&step.ratio, &chain.z);
        }
        chain
    }

    /// Makes the entries affine, given the inverse of `self.z`.
    #[inline(always)]
    pub(super) fn to_row<F: Arithmetic<Element = E>>(&self, f: F, mut inverse: E) -> Row<LEN, E> {
        let mut row = Row(self.entries);
        for i in (0..LEN).rev() {
            let z = inverse;
            inverse = f.mul(&self.ratios[i], &z);
            row.0[i] = self.entries[i].scale(f, &z);
        }
        row
    }
}
