//! Scalar multiplication on the fastest back end.

use super::lanes::{Words, on_words};
use super::point::{Affine, Jacobian};
use super::recode::Recoded;
use super::row::Row;
use super::scalar::Scalar;
use super::teeth::{self, Teeth, Terms};
use super::{comb, ladder, vartime};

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

/// See [`teeth::multiply`].
pub(super) fn mul_teeth(table: &Teeth, k: &Scalar) -> Jacobian {
    on_words!(f => teeth_once(f, &[table.terms(k)]))
}

/// The multiples of one point: 43 rows of 32, or 86 KiB.
#[derive(Clone)]
pub(crate) struct Table(Box<[Row<32>]>);

impl Table {
    pub(crate) fn new(point: &Affine) -> Self {
        Self(on_words!(f => comb::table(f, point)))
    }

    pub(crate) fn mul(&self, k: &Scalar) -> Jacobian {
        on_words!(f => comb_once(f, &self.0, k))
    }

    pub(crate) fn mul_vartime(&self, k: &Scalar) -> Jacobian {
        on_words!(f => comb::multiply_vartime(f, &self.0, &Recoded::new(k)))
    }
}

pub(crate) fn back_end() -> &'static str {
    #[cfg(target_arch = "x86_64")]
    {
        use crate::backend::curve::{Adx, Avx2, Ifma};
        match (Ifma::detect(), Adx::detect(), Avx2::detect()) {
            (Some(_), _, _) => return "avx512-ifma",
            (_, Some(_), _) => return "avx2-adx",
            (_, _, Some(_)) => return "avx2",
            _ => {}
        }
    }
    "portable"
}

#[inline(never)]
fn comb_once<const LEN: usize>(f: impl Words, table: &[Row<LEN>], k: &Scalar) -> Jacobian {
    comb::multiply(f, table, &[Recoded::new(k)])[0]
}

#[inline(never)]
fn ladder_once(f: impl Words, point: &Affine, k: &Scalar) -> Jacobian {
    ladder::multiply(f, &[*point], &[Recoded::new(k)])[0]
}

#[inline(never)]
fn teeth_once(f: impl Words, terms: &[Terms; 1]) -> Jacobian {
    teeth::multiply(f, terms)[0]
}
