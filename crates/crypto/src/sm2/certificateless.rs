//! Certificateless keys (GM/T 0130): the user makes half of a secret key and an authority the other.
//!
//! The authority never learns the key, and anyone can compute its public key from the user's id, the
//! point W and the authority's public key. The user's half and the master key are plain [`SecretKey`]s.

use super::curve::{self, Jacobian, Scalar};
use super::nonce::{Nonces, Purpose, random_seed};
use super::scrub::scrubbed;
use super::{Error, PublicKey, SecretKey};
use crate::sm3::Sm3;
use rand_core::CryptoRng;
use std::fmt;
use zeroize::{ZeroizeOnDrop, Zeroizing};

/// The authority's answer to a user: the public point W and the secret t, which is wiped on drop.
#[derive(Clone)]
pub struct PartialKey {
    w: PublicKey,
    t: Box<Scalar>,
}

impl PartialKey {
    /// `t` is 32 big-endian bytes, below n.
    pub fn from_parts(w: PublicKey, t: &[u8]) -> Result<Self, Error> {
        scrubbed(|| {
            let t = t.try_into().ok().and_then(Scalar::canonical).ok_or(Error::BadPartialKey)?;
            Ok(Self { w, t: Box::new(t) })
        })
    }

    /// The point that the user publishes beside their id.
    pub fn w(&self) -> &PublicKey {
        &self.w
    }

    /// The authority's half of the secret key.
    pub fn t_bytes(&self) -> Zeroizing<[u8; 32]> {
        Zeroizing::new(self.t.to_bytes())
    }
}

impl ZeroizeOnDrop for PartialKey {}

impl fmt::Debug for PartialKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PartialKey").field("w", &self.w).finish_non_exhaustive()
    }
}

/// The authority's step. `user_point` is the public key of the user's half.
///
/// Two answers with the same w would reveal the master key, so w is hedged as a signature's nonce is.
pub fn issue(
    master: &SecretKey,
    id: &[u8],
    user_point: &PublicKey,
    rng: &mut (impl CryptoRng + ?Sized),
) -> Result<PartialKey, Error> {
    scrubbed(|| {
        let identity = master.public_key().identity_hash(id)?;
        let request = Sm3::new().chain(identity).chain(user_point.to_bytes()).finalize();
        let w = Nonces::new(Purpose::PartialKey, master, &request, &random_seed(rng)).next();
        issue_with(master, id, user_point, &w)
    })
}

/// The user's step. Fails unless the result is the secret key of [`public_key`].
pub fn complete(
    user_half: &SecretKey,
    partial: &PartialKey,
    id: &[u8],
    master_public: &PublicKey,
) -> Result<SecretKey, Error> {
    scrubbed(|| {
        let expected = public_key(master_public, id, &partial.w)?;
        let key = SecretKey::from_scalar(&(user_half.scalar() + &partial.t));
        key.filter(|key| *key.public_key() == expected).ok_or(Error::BadPartialKey)
    })
}

/// The public key of whoever was issued `w` under this id: `W + [λ]P`.
pub fn public_key(master_public: &PublicKey, id: &[u8], w: &PublicKey) -> Result<PublicKey, Error> {
    w.add_vartime(&curve::mul_vartime(master_public.point(), &lambda(master_public, id, w)?))
}

pub(super) fn issue_with(
    master: &SecretKey,
    id: &[u8],
    user_point: &PublicKey,
    w: &Scalar,
) -> Result<PartialKey, Error> {
    // [w]G is as public as W and the user's point, whose difference it is.
    let w_g = PublicKey::reveal(curve::mul_base(w).to_affine());
    let point = user_point.add_vartime(&Jacobian::from(*w_g.point()))?;
    let t = w + &(&lambda(master.public_key(), id, &point)? * master.scalar());
    Ok(PartialKey { w: point, t: Box::new(t) })
}

fn lambda(master_public: &PublicKey, id: &[u8], w: &PublicKey) -> Result<Scalar, Error> {
    let hash = Sm3::new().chain(w.point().to_bytes()).chain(master_public.identity_hash(id)?);
    Ok(Scalar::reduce(&hash.finalize()))
}
