//! The group law, for any back end. M counts products and S squares.
//!
//! The additions are incomplete: equal or opposite operands give z = 0. Each caller says why it never
//! passes equal ones, or checks z. The order of the lines is measured: each chain of sums is followed
//! by a product that does not wait for it, which is worth 5%. What a caller ignores is compiled away.

use super::lanes::Arithmetic;
use super::point::{Affine, Jacobian};

/// A result and one of its operands, as Jacobian points that share a z.
pub(super) struct CoZ<E> {
    pub(super) result: Affine<E>,
    pub(super) operand: Affine<E>,
    /// The shared z, divided by the z that the operands had.
    pub(super) ratio: E,
}

/// The point (x/zz, y/zzz), where zz³ = zzz². It saves a square in each addition, but doubles slowly.
pub(super) struct Xyzz<E> {
    pub(super) xy: Affine<E>,
    pub(super) zz: E,
    pub(super) zzz: E,
}

impl<E: Copy> Affine<E> {
    /// (x·z², y·z³): 3M + 1S.
    #[inline(always)]
    pub(super) fn scale<F: Arithmetic<Element = E>>(&self, f: F, z: &E) -> Self {
        let zz = f.square(z);
        let zzz = f.mul(z, &zz);
        let x = f.mul(&self.x, &zz);
        Self { x, y: f.mul(&self.y, &zzz) }
    }

    /// Meloni's sum of two points that share a z, with `self` as the operand kept: 4M + 2S.
    #[inline(always)]
    pub(super) fn add_co_z<F: Arithmetic<Element = E>>(&self, f: F, other: &Self) -> CoZ<E> {
        self.chord(f, other).0
    }

    /// [`Self::add_co_z`], with the square and the cube of the ratio.
    #[inline(always)]
    fn chord<F: Arithmetic<Element = E>>(&self, f: F, other: &Self) -> (CoZ<E>, E, E) {
        let h = f.sub(&other.x, &self.x);
        let r = f.sub(&other.y, &self.y);
        let hh = f.square(&h);
        let rr = f.square(&r);
        let v = f.mul(&self.x, &hh);
        let hhh = f.mul(&hh, &h);
        let x = f.sub(&f.sub(&f.sub(&rr, &v), &v), &hhh);
        let run = f.sub(&v, &x);
        let w = f.product(&self.y, &hhh);
        let y = f.reduce_difference(&f.product(&r, &run), &w);
        (CoZ { result: Self { x, y }, operand: Self { x: v, y: f.reduce(&w) }, ratio: h }, hh, hhh)
    }
}

impl<E: Copy> Jacobian<E> {
    /// 4M + 4S. Also gives `self` again, over the z of its double.
    #[inline(always)]
    pub(super) fn double_co_z<F: Arithmetic<Element = E>>(&self, f: F) -> (Self, Affine<E>) {
        // The usual formula for a = -3, over z = y·z rather than 2y·z: one halving replaces five doublings.
        let zz = f.square(&self.z);
        let yy = f.square(&self.y);
        let m = f.mul(&f.sub(&self.x, &zz), &f.add(&zz, &self.x));
        let v = f.mul(&self.x, &yy);
        let slope = f.add(&m, &f.half(&m));
        let slope_squared = f.square(&slope);
        let z = f.mul(&self.y, &self.z);
        let x = f.sub(&f.sub(&slope_squared, &v), &v);
        let run = f.sub(&v, &x);
        let w = f.self_product(&yy);
        let y = f.reduce_difference(&f.product(&slope, &run), &w);
        (Self { x, y, z }, Affine { x: v, y: f.reduce(&w) })
    }

    /// 8M + 3S.
    #[inline(always)]
    pub(super) fn add_affine<F: Arithmetic<Element = E>>(&self, f: F, other: &Affine<E>) -> Self {
        let sum = self.xy().add_co_z(f, &other.scale(f, &self.z));
        Self::new(sum.result, f.mul(&self.z, &sum.ratio))
    }

    /// `2^doublings · self + other`, for at least one doubling.
    ///
    /// The last doubling of P is folded in as (P + other) + P, for 13M + 5S, so P must not be ±`other`.
    /// Unlike 2P + other, that is still right when 2P = `other`.
    #[inline(always)]
    pub(super) fn double_and_add<F>(mut self, f: F, doublings: usize, other: &Affine<E>) -> Self
    where
        F: Arithmetic<Element = E>,
    {
        for _ in 1..doublings {
            self = self.double_co_z(f).0;
        }
        let first = self.xy().add_co_z(f, &other.scale(f, &self.z));
        let z = f.mul(&self.z, &first.ratio);
        let second = first.operand.add_co_z(f, &first.result);
        Self::new(second.result, f.mul(&z, &second.ratio))
    }
}

impl<E: Copy> Xyzz<E> {
    /// 8M + 2S.
    #[inline(always)]
    pub(super) fn add<F: Arithmetic<Element = E>>(&self, f: F, other: &Affine<E>) -> Self {
        let scaled = Affine { x: f.mul(&other.x, &self.zz), y: f.mul(&other.y, &self.zzz) };
        let (sum, hh, hhh) = self.xy.chord(f, &scaled);
        Self { xy: sum.result, zz: f.mul(&self.zz, &hh), zzz: f.mul(&self.zzz, &hhh) }
    }

    #[inline(always)]
    pub(super) fn to_jacobian<F: Arithmetic<Element = E>>(&self, f: F) -> Jacobian<E> {
        Jacobian { x: f.mul(&self.xy.x, &self.zz), y: f.mul(&self.xy.y, &self.zzz), z: self.zz }
    }
}
