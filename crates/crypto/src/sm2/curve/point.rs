//! Points, their encodings and their conversions.

use super::field::{Fastest, Fe, Portable};
use super::lanes::{Arithmetic, Lanes, Words};
use super::limbs;
use super::scalar::{N, Scalar};
use crate::taint::reveal;
use zeroize::{DefaultIsZeroes, Zeroizing};

/// A point other than infinity.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub(crate) struct Affine<E = Fe> {
    pub(crate) x: E,
    pub(crate) y: E,
}

/// The point (x/z², y/z³), or infinity if z is zero.
#[derive(Clone, Copy, Default)]
pub(crate) struct Jacobian<E = Fe> {
    pub(super) x: E,
    pub(super) y: E,
    pub(super) z: E,
}

impl DefaultIsZeroes for Affine {}
impl DefaultIsZeroes for Jacobian {}

impl Affine {
    /// `None` unless both coordinates are below p and the point is on the curve.
    pub(crate) fn from_coordinates_vartime(x: &[u8; 32], y: &[u8; 32]) -> Option<Self> {
        let x = Fe::from_limbs(&limbs::from_bytes(x))?;
        let y = Fe::from_limbs(&limbs::from_bytes(y))?;
        (Fastest.square(&y) == y_squared(&x)?).then_some(Self { x, y })
    }

    /// `None` unless x is below p and some point has it.
    pub(crate) fn decompress_vartime(x: &[u8; 32], y_is_odd: bool) -> Option<Self> {
        let x = Fe::from_limbs(&limbs::from_bytes(x))?;
        let y = y_squared(&x)?.sqrt_vartime()?;
        Some(Self { x, y }.negate_if(Portable, (y.to_limbs()[0] & 1 == 1) != y_is_odd))
    }

    /// `x || y`.
    pub(crate) fn to_bytes(self) -> [u8; 64] {
        let mut bytes = [0; 64];
        bytes[..32].copy_from_slice(&self.x.to_bytes());
        bytes[32..].copy_from_slice(&self.y.to_bytes());
        bytes
    }

    #[inline(always)]
    pub(super) fn negate_if(&self, f: impl Words, negate: bool) -> Self {
        let negated = f.sub(&Fe::ZERO, &self.y);
        Self { x: self.x, y: Fe(limbs::select(limbs::mask(negate), &negated.0, &self.y.0)) }
    }
}

impl From<Affine> for Jacobian {
    fn from(Affine { x, y }: Affine) -> Self {
        Self { x, y, z: Fe::ONE }
    }
}

impl Jacobian {
    pub(crate) fn is_infinity_vartime(&self) -> bool {
        self.z == Fe::ZERO
    }

    /// Only the verdict leaks.
    pub(super) fn reveal_is_infinity(&self) -> bool {
        reveal(limbs::is_zero(&self.z.0))
    }

    /// The point must not be infinity.
    pub(crate) fn to_affine(self) -> Affine {
        self.xy().scale(Fastest, &self.z.invert())
    }

    /// As [`Self::to_affine`], with one inversion for all.
    pub(crate) fn to_affine_each(points: &[Self]) -> Zeroizing<Vec<Affine>> {
        let mut inverses = Zeroizing::new(points.iter().map(|point| point.z).collect::<Vec<_>>());
        Fe::invert_each(&mut inverses);
        let affine =
            points.iter().zip(inverses.iter()).map(|(point, z)| point.xy().scale(Fastest, z));
        Zeroizing::new(affine.collect())
    }

    /// Whether the point is finite and its affine x is `expected` modulo n, without an inversion.
    pub(crate) fn has_x_vartime(&self, expected: &Scalar) -> bool {
        let zz = Fastest.square(&self.z);
        let is_x = |x| Fe::from_limbs(x).is_some_and(|x| Fastest.mul(&x, &zz) == self.x);
        let (wrapped, overflow) = limbs::add(&expected.0, &N);
        !self.is_infinity_vartime() && (is_x(&expected.0) || !overflow && is_x(&wrapped))
    }
}

impl<E: Copy> Jacobian<E> {
    #[inline(always)]
    pub(super) fn new(Affine { x, y }: Affine<E>, z: E) -> Self {
        Self { x, y, z }
    }

    #[inline(always)]
    pub(super) fn xy(&self) -> Affine<E> {
        Affine { x: self.x, y: self.y }
    }

    #[inline(always)]
    pub(super) fn unpack<F: Lanes<N, Element = E>, const N: usize>(&self, f: F) -> [Jacobian; N] {
        let (x, y, z) = (f.unpack(&self.x), f.unpack(&self.y), f.unpack(&self.z));
        std::array::from_fn(|lane| Jacobian { x: x[lane], y: y[lane], z: z[lane] })
    }
}

/// x³ - 3x + b.
fn y_squared(x: &Fe) -> Option<Fe> {
    let f = Fastest;
    let three = f.add(&f.add(&Fe::ONE, &Fe::ONE), &Fe::ONE);
    Some(f.add(&f.mul(x, &f.sub(&f.square(x), &three)), &Fe::from_limbs(&super::B)?))
}
