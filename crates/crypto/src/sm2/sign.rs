//! Signing and verifying (GB/T 32918.2).

use super::curve::{self, Affine, Jacobian, Scalar};
use super::nonce::{Nonces, Purpose, random_seed};
use super::scrub::scrubbed;
use super::{Error, PublicKey, SecretKey, Signature};
use crate::sm3::Sm3;
use rand_core::CryptoRng;

impl SecretKey {
    /// Signs a message under an id.
    ///
    /// The nonce is a hash of the key, the message and fresh random bytes, so a generator that
    /// repeats itself does not give the key away.
    pub fn sign(
        &self,
        id: &[u8],
        message: &[u8],
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<Signature, Error> {
        Ok(self.sign_digest(&self.public_key().digest(id, message)?, rng))
    }

    /// Signs e, the output of [`PublicKey::hasher`]. The caller answers for e being such a hash.
    pub fn sign_digest(&self, digest: &[u8; 32], rng: &mut (impl CryptoRng + ?Sized)) -> Signature {
        self.sign_seeded(digest, &random_seed(rng))
    }

    pub(super) fn sign_seeded(&self, digest: &[u8; 32], seed: &[u8; 32]) -> Signature {
        scrubbed(|| {
            let mut nonces = Nonces::new(Purpose::Signature, self, digest, seed);
            loop {
                let k = nonces.next();
                if let Some(signature) =
                    self.finish_signature(digest, &k, &curve::mul_base(&k).to_affine())
                {
                    return signature;
                }
            }
        })
    }

    /// `point` is `[k]G`. `None` asks for another k, about once in 2²⁵⁴.
    pub(super) fn finish_signature(
        &self,
        digest: &[u8; 32],
        k: &Scalar,
        point: &Affine,
    ) -> Option<Signature> {
        let r = &Scalar::reduce(digest) + &Scalar::reduce(&point.x.to_bytes());
        // (k - r·d) / (1 + d) = (k + r) / (1 + d) - r, which saves a product.
        let sum = k + &r;
        let s = &(&sum * self.signing_factor()) - &r;
        [&r, &sum, &s]
            .iter()
            .all(|value| !value.reveal_is_zero())
            .then(|| Signature::reveal(&r, &s))
    }
}

impl PublicKey {
    /// Checks a signature of a message under an id.
    pub fn verify(&self, id: &[u8], message: &[u8], signature: &Signature) -> Result<(), Error> {
        self.verify_digest(&self.digest(id, message)?, signature)
    }

    /// Checks a signature of e, the output of [`Self::hasher`].
    ///
    /// Anyone can forge a signature for an e of their own making: always hash the message yourself.
    pub fn verify_digest(&self, digest: &[u8; 32], signature: &Signature) -> Result<(), Error> {
        Claim::new(digest, signature)?.check_with(|t| curve::mul_vartime(self.point(), t))
    }

    /// A hash that has taken in Z. Feed it a message of any size, in pieces, and give the result to
    /// [`SecretKey::sign_digest`] or [`Self::verify_digest`].
    pub fn hasher(&self, id: &[u8]) -> Result<Sm3, Error> {
        Ok(Sm3::new().chain(self.identity_hash(id)?))
    }

    pub(super) fn digest(&self, id: &[u8], message: &[u8]) -> Result<[u8; 32], Error> {
        Ok(self.hasher(id)?.chain(message).finalize())
    }
}

/// What a signature asserts of the key P: that `[s]G + [t]P` has this x, modulo n.
pub(super) struct Claim {
    pub(super) s: Scalar,
    pub(super) t: Scalar,
    x: Scalar,
}

impl Claim {
    pub(super) fn new(digest: &[u8; 32], signature: &Signature) -> Result<Self, Error> {
        let [r, s] = signature.scalars();
        let t = &r + &s;
        if t.reveal_is_zero() {
            return Err(Error::BadSignature);
        }
        Ok(Self { s, t, x: &r - &Scalar::reduce(digest) })
    }

    pub(super) fn check_with(
        &self,
        mul_key: impl FnOnce(&Scalar) -> Jacobian,
    ) -> Result<(), Error> {
        self.check(&curve::mul_base_vartime(&self.s), &mul_key(&self.t))
    }

    /// Takes `[s]G` and `[t]P`.
    pub(super) fn check(&self, s_g: &Jacobian, t_p: &Jacobian) -> Result<(), Error> {
        s_g.add_vartime(t_p).has_x_vartime(&self.x).then_some(()).ok_or(Error::BadSignature)
    }
}
