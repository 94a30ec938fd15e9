//! Multiplies any point by a secret scalar, with fixed windows of five bits.

use super::field::Fe;
use super::lanes::Lanes;
use super::point::{Affine, Jacobian};
use super::recode::{Recoded, digits};
use super::row::Row;

/// `[k]point` in each lane; infinity where k is zero.
///
/// No step is exceptional. With s the odd sum of the digits so far, a step adds the next digit d to
/// h = 16s, and then adds h again. The first sum is safe because h is even, d is odd and
/// |h| + |d| < n; the second because d is not zero.
#[inline(always)]
pub(super) fn multiply<F: Lanes<N>, const N: usize>(
    f: F,
    points: &[Affine; N],
    k: &[Recoded; N],
) -> [Jacobian; N] {
    let point = Affine { x: f.pack(&points.map(|p| p.x)), y: f.pack(&points.map(|p| p.y)) };
    let row = Row::<16, _>::new(f, &point);
    let mut sum = Jacobian::new(f.select(&row.0, &digits(k, 255, 1)), f.pack(&[Fe::ONE; N]));
    for window in (0..255 / WIDTH).rev() {
        let term = f.select(&row.0, &digits(k, window * WIDTH, WIDTH));
        sum = sum.double_and_add(f, WIDTH, &term);
    }
    sum.unpack(f)
}

const WIDTH: usize = Row::<16>::WIDTH;
