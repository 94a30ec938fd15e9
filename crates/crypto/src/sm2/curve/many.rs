//! Many scalar multiplications at once: four or eight at a time where the processor has lanes for them.

use super::multiply::{mul, mul_base, mul_base_vartime, mul_teeth, mul_vartime};
use super::point::{Affine, Jacobian};
use super::scalar::Scalar;
use super::teeth::Teeth;
use zeroize::Zeroizing;

pub(crate) fn mul_base_each(scalars: &[&Scalar]) -> Zeroizing<Vec<Jacobian>> {
    each(scalars, wide::mul_base, mul_base)
}

pub(crate) fn mul_each(jobs: &[(&Affine, &Scalar)]) -> Zeroizing<Vec<Jacobian>> {
    each(jobs, wide::mul, |(point, k)| mul(point, k))
}

/// A job is a point, its table and a scalar. For a random scalar, nothing leaks.
pub(crate) fn mul_teeth_each(jobs: &[(&Affine, &Teeth, &Scalar)]) -> Zeroizing<Vec<Jacobian>> {
    let mut products = each(jobs, wide::mul_teeth, |(_, table, k)| mul_teeth(table, k));
    for (product, (point, _, k)) in products.iter_mut().zip(jobs) {
        if product.reveal_is_infinity() {
            *product = mul(point, k);
        }
    }
    products
}

pub(crate) fn mul_base_each_vartime(scalars: &[&Scalar]) -> Zeroizing<Vec<Jacobian>> {
    each(scalars, wide::mul_base, mul_base_vartime)
}

pub(crate) fn mul_each_vartime(jobs: &[(&Affine, &Scalar)]) -> Zeroizing<Vec<Jacobian>> {
    each(jobs, wide::mul, |(point, k)| mul_vartime(point, k))
}

/// `in_lanes` takes as many of the first jobs as it likes, and appends their products.
fn each<J: Copy>(
    jobs: &[J],
    in_lanes: impl Fn(&[J], &mut Vec<Jacobian>),
    one: impl Fn(J) -> Jacobian,
) -> Zeroizing<Vec<Jacobian>> {
    let mut products = Zeroizing::new(Vec::with_capacity(jobs.len()));
    in_lanes(jobs, &mut products);
    let rest = &jobs[products.len()..];
    products.extend(rest.iter().map(|&job| one(job)));
    products
}

#[cfg(target_arch = "x86_64")]
mod wide {
    use super::super::{comb, ladder, radix29::Radix29, radix52::Radix52, recode::Recoded, teeth};
    use super::{Affine, Jacobian, Scalar, Teeth};
    use crate::backend::curve::{Avx2, Ifma};

    /// Evaluates `$body` for each group of jobs, with `$f` as the widest field that there is.
    macro_rules! by_groups {
        ($jobs:ident, $products:ident, |$f:ident, $group:ident| $body:expr) => {
            if let Some(cpu) = Ifma::detect() {
                let $f = Radix52(cpu);
                groups::<_, 8>($jobs, FEWEST_FOR_EIGHT, $products, |$group| {
                    cpu.run(
                        #[inline(always)]
                        || $body,
                    )
                });
            } else if let Some(cpu) = Avx2::detect() {
                let $f = Radix29(cpu);
                groups::<_, 4>($jobs, 4, $products, |$group| {
                    cpu.run(
                        #[inline(always)]
                        || $body,
                    )
                });
            }
        };
    }

    pub(super) fn mul_base(scalars: &[&Scalar], products: &mut Vec<Jacobian>) {
        by_groups!(scalars, products, |f, k| comb::multiply(f, &comb::BASE, &k.map(Recoded::new)));
    }

    pub(super) fn mul(jobs: &[(&Affine, &Scalar)], products: &mut Vec<Jacobian>) {
        by_groups!(jobs, products, |f, group| {
            ladder::multiply(f, &group.map(|job| *job.0), &group.map(|job| Recoded::new(job.1)))
        });
    }

    pub(super) fn mul_teeth(jobs: &[(&Affine, &Teeth, &Scalar)], products: &mut Vec<Jacobian>) {
        by_groups!(jobs, products, |f, group| {
            teeth::multiply(f, &group.map(|(_, table, k)| table.terms(k)))
        });
    }

    /// Fills a short last group by repeating its jobs, or leaves it if it has under `fewest`.
    fn groups<J: Copy, const N: usize>(
        jobs: &[J],
        fewest: usize,
        products: &mut Vec<Jacobian>,
        run: impl Fn([J; N]) -> [Jacobian; N],
    ) {
        for group in jobs.chunks(N).filter(|group| group.len() >= fewest) {
            let lanes = run(std::array::from_fn(|lane| group[lane % group.len()]));
            products.extend_from_slice(&lanes[..group.len()]);
        }
    }

    /// By their instruction counts, eight lanes cost less than three multiplications on words.
    /// Four lanes of AVX2 cost about three, and so are used only when full.
    const FEWEST_FOR_EIGHT: usize = 3;
}

#[cfg(not(target_arch = "x86_64"))]
mod wide {
    pub(super) fn mul<J>(_: &[J], _: &mut Vec<super::Jacobian>) {}

    pub(super) use {mul as mul_base, mul as mul_teeth};
}
