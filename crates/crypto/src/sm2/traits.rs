//! The traits of the `signature` crate. They have no place for an id, so they use [`DEFAULT_ID`].

use super::{DEFAULT_ID, Error, PreparedKey, PublicKey, SecretKey, Signature};
use rand_core::TryCryptoRng;
use signature::hazmat::{PrehashSigner, PrehashVerifier, RandomizedPrehashSigner};
use signature::{KeypairRef, RandomizedSigner, SignatureEncoding, Signer, Verifier};
use zeroize::Zeroizing;

/// Deterministic: the nonce is a hash of the key and the message alone.
impl Signer<Signature> for SecretKey {
    fn try_sign(&self, message: &[u8]) -> signature::Result<Signature> {
        self.sign_prehash(&self.public_key().digest(DEFAULT_ID, message)?)
    }
}

impl RandomizedSigner<Signature> for SecretKey {
    fn try_sign_with_rng<R: TryCryptoRng + ?Sized>(
        &self,
        rng: &mut R,
        message: &[u8],
    ) -> signature::Result<Signature> {
        self.sign_prehash_with_rng(rng, &self.public_key().digest(DEFAULT_ID, message)?)
    }
}

impl PrehashSigner<Signature> for SecretKey {
    fn sign_prehash(&self, digest: &[u8]) -> signature::Result<Signature> {
        Ok(self.sign_seeded(as_digest(digest)?, &[0; 32]))
    }
}

impl RandomizedPrehashSigner<Signature> for SecretKey {
    fn sign_prehash_with_rng<R: TryCryptoRng + ?Sized>(
        &self,
        rng: &mut R,
        digest: &[u8],
    ) -> signature::Result<Signature> {
        let mut seed = Zeroizing::new([0; 32]);
        rng.try_fill_bytes(&mut *seed).map_err(|_| signature::Error::new())?;
        Ok(self.sign_seeded(as_digest(digest)?, &seed))
    }
}

impl AsRef<PublicKey> for SecretKey {
    fn as_ref(&self) -> &PublicKey {
        self.public_key()
    }
}

impl KeypairRef for SecretKey {
    type VerifyingKey = PublicKey;
}

macro_rules! verifiers {
    ($($key:ty),+) => {$(
        impl Verifier<Signature> for $key {
            fn verify(&self, message: &[u8], signature: &Signature) -> signature::Result<()> {
                Ok(<$key>::verify(self, DEFAULT_ID, message, signature)?)
            }
        }

        impl PrehashVerifier<Signature> for $key {
            fn verify_prehash(&self, digest: &[u8], signature: &Signature) -> signature::Result<()> {
                Ok(self.verify_digest(as_digest(digest)?, signature)?)
            }
        }
    )+};
}
verifiers!(PublicKey, PreparedKey);

impl SignatureEncoding for Signature {
    type Repr = [u8; 64];
}

impl TryFrom<&[u8]> for Signature {
    type Error = Error;

    fn try_from(bytes: &[u8]) -> Result<Self, Error> {
        Self::from_bytes(bytes)
    }
}

impl From<Signature> for [u8; 64] {
    fn from(signature: Signature) -> Self {
        signature.to_bytes()
    }
}

/// The trait's error is opaque by design.
impl From<Error> for signature::Error {
    fn from(_: Error) -> Self {
        Self::new()
    }
}

fn as_digest(bytes: &[u8]) -> signature::Result<&[u8; 32]> {
    bytes.try_into().map_err(|_| signature::Error::new())
}
