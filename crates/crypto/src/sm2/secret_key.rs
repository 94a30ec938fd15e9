//! Secret keys, and Diffie-Hellman.

use super::curve::{self, Affine, Scalar};
use super::scrub::scrubbed;
use super::{Error, PublicKey};
use rand_core::CryptoRng;
use std::fmt;
use std::sync::OnceLock;
use zeroize::{ZeroizeOnDrop, Zeroizing};

/// An SM2 secret key, with its public key. It is wiped on drop, and moving it leaves no copy behind.
#[derive(Clone)]
pub struct SecretKey {
    secrets: Box<Secrets>,
    public: PublicKey,
}

#[derive(Clone)]
struct Secrets {
    d: Scalar,
    /// 1/(1 + d), from the first signature on. Keys that only decrypt or agree never pay for it.
    signing_factor: OnceLock<Scalar>,
}

impl SecretKey {
    /// A uniformly random key.
    pub fn generate(rng: &mut (impl CryptoRng + ?Sized)) -> Self {
        scrubbed(|| Self::derive(&Self::random_scalar(rng)))
    }

    /// Reads 32 big-endian bytes, in the range 1 to n - 2.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        scrubbed(|| {
            let d = bytes.try_into().ok().and_then(Scalar::canonical);
            d.and_then(|d| Self::from_scalar(&d)).ok_or(Error::InvalidSecretKey)
        })
    }

    /// The key as 32 big-endian bytes.
    pub fn to_bytes(&self) -> Zeroizing<[u8; 32]> {
        Zeroizing::new(self.scalar().to_bytes())
    }

    /// The matching public key.
    pub fn public_key(&self) -> &PublicKey {
        &self.public
    }

    /// The x coordinate of the shared point. Pass it through a key derivation function before use.
    pub fn diffie_hellman(&self, peer: &PublicKey) -> Zeroizing<[u8; 32]> {
        scrubbed(|| Zeroizing::new(self.shared_point(peer).x.to_bytes()))
    }

    /// Never infinity: the group's order is prime.
    pub(super) fn shared_point(&self, peer: &PublicKey) -> Affine {
        curve::mul(peer.point(), self.scalar()).to_affine()
    }

    pub(super) fn random_scalar(rng: &mut (impl CryptoRng + ?Sized)) -> Scalar {
        loop {
            let d = Scalar::random(rng);
            if is_in_range(&d) {
                return d;
            }
        }
    }

    pub(super) fn from_scalar(d: &Scalar) -> Option<Self> {
        is_in_range(d).then(|| Self::derive(d))
    }

    /// `d` must be in range, and `point` must be `[d]G`.
    pub(super) fn from_parts(d: &Scalar, point: Affine) -> Self {
        let secrets = Box::new(Secrets { d: d.clone(), signing_factor: OnceLock::new() });
        Self { secrets, public: PublicKey::reveal(point) }
    }

    pub(super) fn scalar(&self) -> &Scalar {
        &self.secrets.d
    }

    pub(super) fn signing_factor(&self) -> &Scalar {
        self.secrets.signing_factor.get_or_init(|| (self.scalar() + &Scalar::ONE).invert())
    }

    fn derive(d: &Scalar) -> Self {
        Self::from_parts(d, curve::mul_base(d).to_affine())
    }
}

impl ZeroizeOnDrop for SecretKey {}

impl fmt::Debug for SecretKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SecretKey").field("public", &self.public).finish_non_exhaustive()
    }
}

/// Signing divides by 1 + d, so the standard leaves out n - 1 as well as zero.
fn is_in_range(d: &Scalar) -> bool {
    !d.reveal_is_zero() && !(d + &Scalar::ONE).reveal_is_zero()
}
