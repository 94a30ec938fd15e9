//! The three parts that HPKE (RFC 9180) is built from.

use chisu_core::environment::Random;
use chisu_core::hybrid;
use chisu_core::secret::Secret;
use chisu_crypto::{sm3, sm4};
use mls_rs::crypto::{HpkePublicKey, HpkeSecretKey};
use mls_rs_crypto_traits::{AeadType, KdfType, KemResult, KemType};

use super::{Result, SuiteError};

/// A private key is the seed that [`hybrid::SecretKey::from_seed`] takes.
#[derive(Clone)]
pub(in crate::mls) struct HybridKem(pub Random);

impl KemType for HybridKem {
    type Error = SuiteError;

    fn kem_id(&self) -> u16 {
        ID
    }

    fn generate_deterministic(&self, seed: &[u8]) -> Result<(HpkeSecretKey, HpkePublicKey)> {
        Ok((seed.to_vec().into(), hybrid::SecretKey::from_seed(seed).public_bytes().into()))
    }

    fn generate(&self) -> Result<(HpkeSecretKey, HpkePublicKey)> {
        self.generate_deterministic(&*Secret::<SEED_LEN>::random(&mut self.0.clone()))
    }

    fn public_key_validate(&self, key: &HpkePublicKey) -> Result<()> {
        hybrid::PublicKey::from_bytes(key).map(drop).map_err(|_| SuiteError::Invalid)
    }

    fn encap(&self, to: &HpkePublicKey) -> Result<KemResult> {
        let key = hybrid::PublicKey::from_bytes(to).map_err(|_| SuiteError::Invalid)?;
        let (ciphertext, secret) = key.encapsulate(&mut self.0.clone());
        Ok(KemResult::new(hybrid::combine(&secret, &ciphertext, to).to_vec(), ciphertext))
    }

    fn decap(
        &self,
        ciphertext: &[u8],
        seed: &HpkeSecretKey,
        own: &HpkePublicKey,
    ) -> Result<Vec<u8>> {
        let secret = hybrid::SecretKey::from_seed(seed).decapsulate(ciphertext);
        Ok(hybrid::combine(&secret.map_err(|_| SuiteError::Invalid)?, ciphertext, own).to_vec())
    }

    fn seed_length_for_derive(&self) -> usize {
        SEED_LEN
    }
}

#[derive(Clone)]
pub(in crate::mls) struct HkdfSm3;

impl KdfType for HkdfSm3 {
    type Error = SuiteError;

    fn kdf_id(&self) -> u16 {
        ID
    }

    fn expand(&self, key: &[u8], info: &[u8], length: usize) -> Result<Vec<u8>> {
        let mut output = vec![0; length];
        sm3::hkdf_expand(key, &[info], &mut output).map_err(|_| SuiteError::Invalid)?;
        Ok(output)
    }

    fn extract(&self, salt: &[u8], input: &[u8]) -> Result<Vec<u8>> {
        Ok(sm3::hkdf_extract(salt, input).to_vec())
    }

    fn extract_size(&self) -> usize {
        sm3::DIGEST_LEN
    }
}

#[derive(Clone)]
pub(in crate::mls) struct Sm4Gcm;

impl AeadType for Sm4Gcm {
    type Error = SuiteError;

    fn aead_id(&self) -> u16 {
        ID
    }

    fn seal(&self, key: &[u8], data: &[u8], aad: Option<&[u8]>, nonce: &[u8]) -> Result<Vec<u8>> {
        cipher(key)?.seal(nonce, aad.unwrap_or_default(), data).map_err(|_| SuiteError::Invalid)
    }

    fn open(&self, key: &[u8], sealed: &[u8], aad: Option<&[u8]>, nonce: &[u8]) -> Result<Vec<u8>> {
        cipher(key)?.open(nonce, aad.unwrap_or_default(), sealed).map_err(|_| SuiteError::Mismatch)
    }

    fn key_size(&self) -> usize {
        16
    }

    fn nonce_size(&self) -> usize {
        12
    }
}

fn cipher(key: &[u8]) -> Result<sm4::Gcm> {
    Ok(sm4::Gcm::new(key.try_into().map_err(|_| SuiteError::Invalid)?))
}

/// HPKE has no numbers for these algorithms. All three take the MLS suite's.
const ID: u16 = 0xf0c1;

const SEED_LEN: usize = 32;
