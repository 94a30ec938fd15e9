//! Many scalar multiplications at once: eight at a time where the processor has lanes for them.

use super::multiply::{mul, mul_base, mul_base_vartime, mul_vartime};
use super::point::{Affine, Jacobian};
use super::scalar::Scalar;
use zeroize::Zeroizing;

pub(crate) fn mul_base_each(scalars: &[&Scalar]) -> Zeroizing<Vec<Jacobian>> {
    each(scalars, wide::mul_base, mul_base)
}

pub(crate) fn mul_each(jobs: &[(&Affine, &Scalar)]) -> Zeroizing<Vec<Jacobian>> {
    each(jobs, wide::mul, |(point, k)| mul(point, k))
}

pub(crate) fn mul_base_each_vartime(scalars: &[&Scalar]) -> Zeroizing<Vec<Jacobian>> {
    each(scalars, wide::mul_base, mul_base_vartime)
}

pub(crate) fn mul_each_vartime(jobs: &[(&Affine, &Scalar)]) -> Zeroizing<Vec<Jacobian>> {
    each(jobs, wide::mul, |(point, k)| mul_vartime(point, k))
}

/// Fills a short last group by repeating its jobs.
fn each<J: Copy>(
    jobs: &[J],
    eight: impl Fn([J; 8]) -> Option<[Jacobian; 8]>,
    one: impl Fn(J) -> Jacobian,
) -> Zeroizing<Vec<Jacobian>> {
    let mut products = Zeroizing::new(Vec::with_capacity(jobs.len()));
    for group in jobs.chunks(8) {
        let lanes = std::array::from_fn(|lane| group[lane % group.len()]);
        match (group.len() >= FEWEST_FOR_LANES).then(|| eight(lanes)).flatten() {
            Some(lanes) => products.extend_from_slice(&lanes[..group.len()]),
            None => products.extend(group.iter().map(|&job| one(job))),
        }
    }
    products
}

/// By their instruction counts, eight lanes cost less than two or three multiplications on words.
const FEWEST_FOR_LANES: usize = 3;

#[cfg(target_arch = "x86_64")]
mod wide {
    use super::super::{comb, ladder, radix52::Radix52, recode::Recoded};
    use super::{Affine, Jacobian, Scalar};
    use crate::backend::curve::Ifma;

    pub(super) fn mul_base(scalars: [&Scalar; 8]) -> Option<[Jacobian; 8]> {
        let (ifma, k) = (Ifma::detect()?, scalars.map(Recoded::new));
        Some(ifma.run(
            #[inline(always)]
            || comb::multiply(Radix52(ifma), &comb::BASE, &k),
        ))
    }

    pub(super) fn mul(jobs: [(&Affine, &Scalar); 8]) -> Option<[Jacobian; 8]> {
        let (ifma, points, k) =
            (Ifma::detect()?, jobs.map(|job| *job.0), jobs.map(|job| Recoded::new(job.1)));
        Some(ifma.run(
            #[inline(always)]
            || ladder::multiply(Radix52(ifma), &points, &k),
        ))
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod wide {
    pub(super) fn mul<J>(_: [J; 8]) -> Option<[super::Jacobian; 8]> {
        None
    }

    pub(super) use mul as mul_base;
}
