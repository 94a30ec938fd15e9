//! Scalar multiplication on the fastest back end.

use super::lanes::{Words, on_words};
use super::point::{Affine, Jacobian};
use super::recode::Recoded;
use super::row::Row;
use super::scalar::Scalar;
use super::{comb, ladder, vartime};
use zeroize::Zeroizing;

pub(crate) fn mul_base(k: &Scalar) -> Jacobian {
    on_words!(f => comb_once(f, &comb::BASE, k))
}

pub(crate) fn mul(point: &Affine, k: &Scalar) -> Jacobian {
    on_words!(f => ladder_once(f, point, k))
}

pub(crate) fn mul_base_vartime(k: &Scalar) -> Jacobian {
    on_words!(f => comb::multiply_vartime(f, &comb::BASE, &Recoded::new(k)))
}

pub(crate) fn mul_vartime(point: &Affine, k: &Scalar) -> Jacobian {
    on_words!(f => vartime::multiply_vartime(f, point, k))
}

pub(crate) fn mul_base_each(scalars: &[&Scalar]) -> Zeroizing<Vec<Jacobian>> {
    Zeroizing::new(scalars.iter().map(|k| mul_base(k)).collect())
}

pub(crate) fn mul_each(jobs: &[(&Affine, &Scalar)]) -> Zeroizing<Vec<Jacobian>> {
    Zeroizing::new(jobs.iter().map(|(point, k)| mul(point, k)).collect())
}

/// The multiples of one point: 43 rows of 32, or 86 KiB.
#[derive(Clone)]
pub(crate) struct Table(Box<[Row<32>]>);

impl Table {
    pub(crate) fn new(point: &Affine) -> Self {
        Self(comb::table(point))
    }

    pub(crate) fn mul(&self, k: &Scalar) -> Jacobian {
        on_words!(f => comb_once(f, &self.0, k))
    }

    pub(crate) fn mul_vartime(&self, k: &Scalar) -> Jacobian {
        on_words!(f => comb::multiply_vartime(f, &self.0, &Recoded::new(k)))
    }
}

pub(crate) fn back_end() -> &'static str {
    fn name<F: Words>(_: F) -> &'static str {
        F::NAME
    }
    on_words!(f => name(f))
}

#[inline(never)]
fn comb_once<const LEN: usize>(f: impl Words, table: &[Row<LEN>], k: &Scalar) -> Jacobian {
    comb::multiply(f, table, &[Recoded::new(k)])[0]
}

#[inline(never)]
fn ladder_once(f: impl Words, point: &Affine, k: &Scalar) -> Jacobian {
    ladder::multiply(f, &[*point], &[Recoded::new(k)])[0]
}
