//! Our cipher suite: SM3, HKDF-SM3, SM4-GCM, SM2 signatures and the hybrid KEM.

mod hpke;

use chisu_core::keys::Purpose;
use chisu_crypto::rand_core::Rng;
use chisu_crypto::sm2::{PublicKey, Signature};
use chisu_crypto::sm3;
use mls_rs::crypto::{
    HpkeCiphertext, HpkePublicKey, HpkeSecretKey, SignaturePublicKey, SignatureSecretKey,
};
use mls_rs::error::IntoAnyError;
use mls_rs::{CipherSuite, CipherSuiteProvider, CryptoProvider};
use mls_rs_core::crypto::HpkePsk;
use mls_rs_crypto_hpke::context::{ContextR, ContextS};
use mls_rs_crypto_hpke::hpke::{Hpke, HpkeError};
use mls_rs_crypto_traits::{AeadType, KdfType};
use zeroize::Zeroizing;

use self::hpke::{HkdfSm3, HybridKem, Sm4Gcm};
use super::SUITE;
use crate::device::Device;

#[derive(Clone)]
pub(super) struct Suite {
    device: Device,
    hpke: Hpke<HybridKem, HkdfSm3, Sm4Gcm>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum SuiteError {
    #[error("a key or a length is not valid")]
    Invalid,
    #[error("a tag or a signature does not match")]
    Mismatch,
    #[error("signing keys come from enrolment, not from MLS")]
    ForeignSigner,
    #[error(transparent)]
    Hpke(#[from] HpkeError),
}

impl IntoAnyError for SuiteError {}

type Result<T> = std::result::Result<T, SuiteError>;

impl Suite {
    pub fn new(device: &Device) -> Self {
        let hpke = Hpke::new(HybridKem(device.random()), HkdfSm3, Some(Sm4Gcm));
        Self { device: device.clone(), hpke }
    }
}

impl CryptoProvider for Suite {
    type CipherSuiteProvider = Self;

    fn supported_cipher_suites(&self) -> Vec<CipherSuite> {
        vec![SUITE]
    }

    fn cipher_suite_provider(&self, suite: CipherSuite) -> Option<Self> {
        (suite == SUITE).then(|| self.clone())
    }
}

impl CipherSuiteProvider for Suite {
    type Error = SuiteError;
    type HpkeContextS = ContextS<HkdfSm3, Sm4Gcm>;
    type HpkeContextR = ContextR<HkdfSm3, Sm4Gcm>;

    fn cipher_suite(&self) -> CipherSuite {
        SUITE
    }

    fn hash(&self, data: &[u8]) -> Result<Vec<u8>> {
        Ok(sm3::digest(data).into())
    }

    fn mac(&self, key: &[u8], data: &[u8]) -> Result<Vec<u8>> {
        Ok(sm3::Hmac::new(key).chain(data).finalize().into())
    }

    fn aead_seal(
        &self,
        key: &[u8],
        data: &[u8],
        aad: Option<&[u8]>,
        nonce: &[u8],
    ) -> Result<Vec<u8>> {
        Sm4Gcm.seal(key, data, aad, nonce)
    }

    fn aead_open(
        &self,
        key: &[u8],
        sealed: &[u8],
        aad: Option<&[u8]>,
        nonce: &[u8],
    ) -> Result<Zeroizing<Vec<u8>>> {
        Sm4Gcm.open(key, sealed, aad, nonce).map(Into::into)
    }

    fn aead_key_size(&self) -> usize {
        Sm4Gcm.key_size()
    }

    fn aead_nonce_size(&self) -> usize {
        Sm4Gcm.nonce_size()
    }

    fn kdf_extract(&self, salt: &[u8], input: &[u8]) -> Result<Zeroizing<Vec<u8>>> {
        HkdfSm3.extract(salt, input).map(Into::into)
    }

    fn kdf_expand(&self, key: &[u8], info: &[u8], length: usize) -> Result<Zeroizing<Vec<u8>>> {
        HkdfSm3.expand(key, info, length).map(Into::into)
    }

    fn kdf_extract_size(&self) -> usize {
        HkdfSm3.extract_size()
    }

    fn hpke_seal(
        &self,
        to: &HpkePublicKey,
        info: &[u8],
        aad: Option<&[u8]>,
        plain: &[u8],
    ) -> Result<HpkeCiphertext> {
        Ok(self.hpke.seal(to, info, None, aad, plain)?)
    }

    fn hpke_seal_psk(
        &self,
        to: &HpkePublicKey,
        info: &[u8],
        aad: Option<&[u8]>,
        plain: &[u8],
        psk: HpkePsk<'_>,
    ) -> Result<HpkeCiphertext> {
        Ok(self.hpke.seal(to, info, Some(psk), aad, plain)?)
    }

    fn hpke_open(
        &self,
        sealed: &HpkeCiphertext,
        secret: &HpkeSecretKey,
        public: &HpkePublicKey,
        info: &[u8],
        aad: Option<&[u8]>,
    ) -> Result<Zeroizing<Vec<u8>>> {
        Ok(self.hpke.open(sealed, secret, public, info, None, aad)?)
    }

    fn hpke_open_psk(
        &self,
        sealed: &HpkeCiphertext,
        secret: &HpkeSecretKey,
        public: &HpkePublicKey,
        info: &[u8],
        aad: Option<&[u8]>,
        psk: HpkePsk<'_>,
    ) -> Result<Zeroizing<Vec<u8>>> {
        Ok(self.hpke.open(sealed, secret, public, info, Some(psk), aad)?)
    }

    fn hpke_setup_s(
        &self,
        to: &HpkePublicKey,
        info: &[u8],
    ) -> Result<(Vec<u8>, Self::HpkeContextS)> {
        Ok(self.hpke.setup_sender(to, info, None)?)
    }

    fn hpke_setup_r(
        &self,
        kem_output: &[u8],
        secret: &HpkeSecretKey,
        public: &HpkePublicKey,
        info: &[u8],
    ) -> Result<Self::HpkeContextR> {
        Ok(self.hpke.setup_receiver(kem_output, secret, public, info, None)?)
    }

    fn kem_derive(&self, input: &[u8]) -> Result<(HpkeSecretKey, HpkePublicKey)> {
        Ok(self.hpke.derive(input)?)
    }

    fn kem_generate(&self) -> Result<(HpkeSecretKey, HpkePublicKey)> {
        Ok(self.hpke.generate()?)
    }

    fn kem_public_key_validate(&self, key: &HpkePublicKey) -> Result<()> {
        Ok(self.hpke.public_key_validate(key)?)
    }

    fn random_bytes(&self, bytes: &mut [u8]) -> Result<()> {
        self.device.random().fill_bytes(bytes);
        Ok(())
    }

    fn signature_key_generate(&self) -> Result<(SignatureSecretKey, SignaturePublicKey)> {
        Err(SuiteError::ForeignSigner)
    }

    fn signature_key_derive_public(
        &self,
        handle: &SignatureSecretKey,
    ) -> Result<SignaturePublicKey> {
        Ok(handle.to_vec().into())
    }

    fn sign(&self, handle: &SignatureSecretKey, data: &[u8]) -> Result<Vec<u8>> {
        let key = &self.device.identity.sign;
        if handle.as_bytes() != key.public_key().to_bytes() {
            return Err(SuiteError::ForeignSigner);
        }
        Ok(Purpose::Mls.sign(key, data, &mut self.device.random()).to_bytes().into())
    }

    fn verify(&self, key: &SignaturePublicKey, signature: &[u8], data: &[u8]) -> Result<()> {
        let key = PublicKey::from_bytes(key).map_err(|_| SuiteError::Invalid)?;
        let valid = Signature::from_bytes(signature).is_ok_and(|signature| {
            self.device.cache().verifies(Purpose::Mls, &key, data, &signature)
        });
        valid.then_some(()).ok_or(SuiteError::Mismatch)
    }
}
