//! Public keys and their encodings.

use super::curve::{self, Affine, Jacobian};
use super::{Error, Hex};
use crate::sm3::Sm3;
use crate::taint::reveal;
use std::fmt;

/// A point on the curve other than infinity.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PublicKey(Affine);

impl PublicKey {
    /// Reads `04 || x || y`, or the compressed `02 || x` or `03 || x`.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let (tag, coordinates) = bytes.split_first().ok_or(Error::MalformedPoint)?;
        let point = match (tag, coordinates.as_chunks()) {
            (4, ([x, y], [])) => Affine::from_coordinates_vartime(x, y),
            (2 | 3, ([x], [])) => Affine::decompress_vartime(x, *tag == 3),
            _ => return Err(Error::MalformedPoint),
        };
        point.map(Self).ok_or(Error::NotOnCurve)
    }

    /// `04 || x || y`.
    pub fn to_bytes(&self) -> [u8; 65] {
        let mut bytes = [4; 65];
        bytes[1..].copy_from_slice(&self.0.to_bytes());
        bytes
    }

    /// `02 || x` if y is even, and `03 || x` if it is odd.
    pub fn to_compressed(&self) -> [u8; 33] {
        let [_, coordinates @ .., last] = self.to_bytes();
        let mut bytes = [2 | last & 1; 33];
        bytes[1..].copy_from_slice(&coordinates[..32]);
        bytes
    }

    /// Z, the hash that binds an id to this key and to the curve (GB/T 32918.2, 5.5).
    pub fn identity_hash(&self, id: &[u8]) -> Result<[u8; 32], Error> {
        let bits = u16::try_from(id.len()).ok().and_then(|length| length.checked_mul(8));
        let hash = Sm3::new().chain(bits.ok_or(Error::IdTooLong)?.to_be_bytes()).chain(id);
        Ok(hash.chain(curve::PARAMETERS.as_flattened()).chain(self.0.to_bytes()).finalize())
    }

    /// Publishes a multiple of the base point by a secret.
    pub(super) fn reveal(point: Affine) -> Self {
        Self(reveal(point))
    }

    pub(super) fn add_vartime(&self, other: &Jacobian) -> Result<Self, Error> {
        let sum = Jacobian::from(self.0).add_vartime(other);
        if sum.is_infinity_vartime() { Err(Error::Infinity) } else { Ok(Self(sum.to_affine())) }
    }

    pub(super) fn point(&self) -> &Affine {
        &self.0
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PublicKey({:?})", Hex(&self.to_compressed()))
    }
}
