//! Signatures and their encodings.

use super::curve::Scalar;
use super::{Error, Hex};
use crate::taint::reveal;
use der::asn1::UintRef;
use der::{Decode, Encode, Sequence};
use std::fmt;

/// The integers r and s, each in the range 1 to n - 1.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Signature([[u8; 32]; 2]);

#[derive(Sequence)]
struct Der<'a> {
    r: UintRef<'a>,
    s: UintRef<'a>,
}

impl Signature {
    /// Reads `r || s`, 32 big-endian bytes each.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        match bytes.as_chunks() {
            (&[r, s], []) if Scalar::nonzero(&r).and(Scalar::nonzero(&s)).is_some() => {
                Ok(Self([r, s]))
            }
            _ => Err(Error::MalformedSignature),
        }
    }

    /// `r || s`.
    pub fn to_bytes(&self) -> [u8; 64] {
        std::array::from_fn(|i| self.0[i / 32][i % 32])
    }

    /// Reads `SEQUENCE { r INTEGER, s INTEGER }` in strict DER, with nothing after it.
    pub fn from_der(bytes: &[u8]) -> Result<Self, Error> {
        let Der { r, s } = Der::from_der(bytes).map_err(|_| Error::MalformedSignature)?;
        let mut padded = [[0; 32]; 2];
        for (integer, padded) in [r.as_bytes(), s.as_bytes()].into_iter().zip(&mut padded) {
            let start = 32_usize.checked_sub(integer.len()).ok_or(Error::MalformedSignature)?;
            padded[start..].copy_from_slice(integer);
        }
        Self::from_bytes(padded.as_flattened())
    }

    /// The DER encoding: at most 72 bytes.
    #[expect(clippy::expect_used, reason = "DER encoding fails only on lengths beyond 2^28")]
    pub fn to_der(&self) -> Vec<u8> {
        let encode = || Der { r: UintRef::new(&self.0[0])?, s: UintRef::new(&self.0[1])? }.to_der();
        encode().expect("two 32-byte integers fit")
    }

    /// Neither may be zero.
    pub(super) fn reveal(r: &Scalar, s: &Scalar) -> Self {
        Self(reveal([r.to_bytes(), s.to_bytes()]))
    }

    pub(super) fn scalars(&self) -> [Scalar; 2] {
        self.0.each_ref().map(Scalar::reduce)
    }
}

impl fmt::Debug for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Signature({:?})", Hex(self.0.as_flattened()))
    }
}
