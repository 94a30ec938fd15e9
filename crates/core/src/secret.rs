//! Secret bytes: wiped on drop, compared in constant time and hidden from `Debug`.

use std::fmt;
use std::ops::Deref;

use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};
use rand_core::Rng;
use subtle::ConstantTimeEq;
use zeroize::{Zeroize, ZeroizeOnDrop};

use crate::environment::Random;

/// A secret of fixed length.
#[derive(Clone, Zeroize, ZeroizeOnDrop, MlsSize, MlsEncode, MlsDecode)]
pub struct Secret<const N: usize>([u8; N]);

impl<const N: usize> Secret<N> {
    /// A fresh secret.
    pub fn random(random: &mut Random) -> Self {
        let mut secret = Self([0; N]);
        random.fill_bytes(&mut secret.0);
        secret
    }

    /// A copy of `bytes`, if their length is right.
    pub fn from_slice(bytes: &[u8]) -> Option<Self> {
        bytes.try_into().ok().map(Self)
    }

    /// HKDF-SM3, with `label` as the salt.
    #[expect(clippy::expect_used, reason = "the assertion keeps N within HKDF's limit")]
    pub fn derive(label: &str, input: &[u8], info: &[&[u8]]) -> Self {
        const { assert!(N <= 255 * 32) };
        let key = chisu_crypto::sm3::hkdf_extract(label.as_bytes(), input);
        let mut secret = Self([0; N]);
        chisu_crypto::sm3::hkdf_expand(&*key, info, &mut secret.0).expect("N fits HKDF");
        secret
    }
}

impl<const N: usize> From<[u8; N]> for Secret<N> {
    fn from(bytes: [u8; N]) -> Self {
        Self(bytes)
    }
}

impl<const N: usize> Deref for Secret<N> {
    type Target = [u8; N];

    fn deref(&self) -> &[u8; N] {
        &self.0
    }
}

impl<const N: usize> PartialEq for Secret<N> {
    fn eq(&self, other: &Self) -> bool {
        self.0.ct_eq(&other.0).into()
    }
}

impl<const N: usize> Eq for Secret<N> {}

impl<const N: usize> fmt::Debug for Secret<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Secret<{N}>")
    }
}

/// A secret of any length, such as serialised MLS state.
#[derive(Clone, Default, Zeroize, ZeroizeOnDrop, MlsSize, MlsEncode, MlsDecode)]
pub struct SecretBytes(#[mls_codec(with = "mls_rs_codec::byte_vec")] Vec<u8>);

impl From<&[u8]> for SecretBytes {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.to_vec())
    }
}

impl From<Vec<u8>> for SecretBytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }
}

impl Deref for SecretBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Debug for SecretBytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SecretBytes({} bytes)", self.0.len())
    }
}
