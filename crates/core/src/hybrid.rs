//! SM2 and ML-KEM-768 side by side: the secret holds while either of them does.
//!
//! This is the raw pair that TLS's `curveSM2MLKEM768` uses. SM2 comes first in every encoding.
//! Outside TLS, whose transcript does it, pass the secret through [`combine`].

use chisu_crypto::sm2;
use ml_kem::{Decapsulate, DecapsulationKey768, EncapsulationKey768, KeyExport};
use zeroize::Zeroizing;

use crate::codec::Malformed;
use crate::environment::Random;
use crate::secret::Secret;

/// Both private keys.
pub struct SecretKey {
    sm2: sm2::SecretKey,
    ml_kem: DecapsulationKey768,
}

/// Both public keys, validated.
pub struct PublicKey {
    sm2: sm2::PublicKey,
    ml_kem: EncapsulationKey768,
}

/// SM2's x coordinate, then ML-KEM's shared key.
pub type SharedSecret = Zeroizing<Vec<u8>>;

impl SecretKey {
    /// A fresh pair.
    pub fn generate(random: &mut Random) -> Self {
        Self::from_seed(&*Secret::<32>::random(random))
    }

    /// The pair that `seed` stands for. The seed is the private key's stored form.
    pub fn from_seed(seed: &[u8]) -> Self {
        // About one candidate in 2^32 is out of range. Skipping it tells nothing about the next.
        let mut attempt = 0u32;
        let sm2 = loop {
            let scalar =
                Secret::<32>::derive("chisu/1 hybrid sm2", seed, &[&attempt.to_be_bytes()]);
            match sm2::SecretKey::from_bytes(&*scalar) {
                Ok(key) => break key,
                Err(_) => attempt += 1,
            }
        };
        let ml_kem_seed = Secret::<64>::derive("chisu/1 hybrid ml-kem", seed, &[]);
        Self { sm2, ml_kem: DecapsulationKey768::from_seed((*ml_kem_seed).into()) }
    }

    /// The SM2 point, then the ML-KEM encapsulation key.
    pub fn public_bytes(&self) -> Vec<u8> {
        [&self.sm2.public_key().to_bytes()[..], &self.ml_kem.encapsulation_key().to_bytes()]
            .concat()
    }

    /// The secret in a ciphertext from [`PublicKey::encapsulate`].
    pub fn decapsulate(&self, ciphertext: &[u8]) -> Result<SharedSecret, Malformed> {
        let (ephemeral, rest) = split_point(ciphertext)?;
        let ml_kem = self.ml_kem.decapsulate(rest.try_into().map_err(|_| Malformed::Encoding)?);
        Ok(join(&self.sm2.diffie_hellman(&ephemeral), &Zeroizing::new(ml_kem.into())))
    }
}

impl PublicKey {
    /// Reads [`SecretKey::public_bytes`], refusing points off the curve and unreduced ML-KEM keys.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Malformed> {
        let (sm2, rest) = split_point(bytes)?;
        let rest = rest.try_into().map_err(|_| Malformed::Encoding)?;
        Ok(Self { sm2, ml_kem: EncapsulationKey768::new(rest).map_err(|_| Malformed::Encoding)? })
    }

    /// A fresh secret and its ciphertext: an ephemeral SM2 point, then ML-KEM's.
    pub fn encapsulate(&self, random: &mut Random) -> (Vec<u8>, SharedSecret) {
        let ephemeral = sm2::SecretKey::generate(random);
        let (ciphertext, ml_kem) = ml_kem::Encapsulate::encapsulate_with_rng(&self.ml_kem, random);
        let secret = join(&ephemeral.diffie_hellman(&self.sm2), &Zeroizing::new(ml_kem.into()));
        ([&ephemeral.public_key().to_bytes()[..], &ciphertext].concat(), secret)
    }
}

/// One key from both secrets, bound to the whole ciphertext and public key.
pub fn combine(secret: &SharedSecret, ciphertext: &[u8], public_key: &[u8]) -> Secret<32> {
    Secret::derive("chisu/1 hybrid kem", secret, &[ciphertext, public_key])
}

fn split_point(bytes: &[u8]) -> Result<(sm2::PublicKey, &[u8]), Malformed> {
    let (point, rest) = bytes.split_at_checked(65).ok_or(Malformed::Encoding)?;
    Ok((sm2::PublicKey::from_bytes(point).map_err(|_| Malformed::Encoding)?, rest))
}

fn join(sm2: &[u8; 32], ml_kem: &[u8; 32]) -> SharedSecret {
    Zeroizing::new([&sm2[..], ml_kem].concat())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::World;

    #[test]
    fn both_halves_reach_the_secret() {
        let mut random = World::new(1).random;
        let key = SecretKey::from_seed(b"seed");
        let public = PublicKey::from_bytes(&key.public_bytes()).unwrap();
        let (ciphertext, secret) = public.encapsulate(&mut random);
        assert_eq!((ciphertext.len(), secret.len()), (65 + 1088, 64));
        assert_eq!(SecretKey::from_seed(b"seed").decapsulate(&ciphertext).unwrap(), secret);

        let (other, _) = public.encapsulate(&mut random);
        for mixed in [[&other[..65], &ciphertext[65..]], [&ciphertext[..65], &other[65..]]] {
            assert_ne!(key.decapsulate(&mixed.concat()).unwrap(), secret);
        }
        assert_eq!(key.decapsulate(&ciphertext[..1000]), Err(Malformed::Encoding));
    }

    #[test]
    fn junk_is_not_a_public_key() {
        let good = SecretKey::from_seed(b"seed").public_bytes();
        let mut off_curve = good.clone();
        off_curve[64] ^= 1;
        let mut unreduced = good.clone();
        unreduced[65..68].fill(0xff);
        for bad in [&off_curve, &unreduced, &good[..good.len() - 1], &[][..]] {
            assert!(PublicKey::from_bytes(bad).is_err());
        }
    }
}
