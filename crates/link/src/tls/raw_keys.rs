//! Presenting and checking raw SM2 public keys, with `sm2sig_sm3`.

use std::sync::Arc;

use chisu_core::environment::Random;
use chisu_core::keys::Purpose;
use chisu_crypto::sm2::{PublicKey, SecretKey, Signature};
use rustls::client::ResolvesClientCert;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::sign::{CertifiedKey, Signer, SigningKey};
use rustls::{
    CertificateError, DigitallySignedStruct, DistinguishedName, Error, PeerIncompatible,
    SignatureAlgorithm, SignatureScheme,
};
use spki::der::asn1::BitStringRef;
use spki::der::{Decode, Encode};
use spki::{AlgorithmIdentifier, ObjectIdentifier, SubjectPublicKeyInfo};

type Spki<'a> = SubjectPublicKeyInfo<ObjectIdentifier, BitStringRef<'a>>;

/// A key as the DER `SubjectPublicKeyInfo` that TLS carries.
pub fn encode_public_key(key: &PublicKey) -> Result<Vec<u8>, CertificateError> {
    let point = key.to_bytes();
    BitStringRef::from_bytes(&point)
        .and_then(|subject_public_key| Spki { algorithm: SM2_KEY, subject_public_key }.to_der())
        .map_err(|_| CertificateError::BadEncoding)
}

/// The reverse of [`encode_public_key`].
pub fn decode_public_key(der: &[u8]) -> Result<PublicKey, CertificateError> {
    let info = Spki::from_der(der).ok().filter(|info| info.algorithm == SM2_KEY);
    info.and_then(|info| PublicKey::from_bytes(info.subject_public_key.as_bytes()?).ok())
        .ok_or(CertificateError::BadEncoding)
}

pub(super) fn certified(key: &SecretKey) -> Result<Arc<CertifiedKey>, Error> {
    let presented = encode_public_key(key.public_key())?.into();
    Ok(Arc::new(CertifiedKey::new(vec![presented], Arc::new(OwnKey(Arc::new(key.clone()))))))
}

#[derive(Clone, Debug)]
struct OwnKey(Arc<SecretKey>);

impl SigningKey for OwnKey {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        offered.contains(&SM2SIG_SM3).then(|| Box::new(self.clone()) as _)
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        SignatureAlgorithm::ECDSA
    }
}

impl Signer for OwnKey {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Error> {
        Ok(Purpose::Tls.sign(&self.0, message, &mut Random::system()).to_der())
    }

    fn scheme(&self) -> SignatureScheme {
        SM2SIG_SM3
    }
}

/// A client's key. Even with none it must offer raw keys, or the relay ends the handshake.
#[derive(Debug)]
pub(super) struct ClientKey(pub(super) Option<Arc<CertifiedKey>>);

impl ResolvesClientCert for ClientKey {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        self.0.clone()
    }

    fn only_raw_public_keys(&self) -> bool {
        true
    }

    fn has_certs(&self) -> bool {
        self.0.is_some()
    }
}

/// The methods that rustls's two verifier traits have in common.
macro_rules! verifies_sm2_handshakes {
    () => {
        fn verify_tls12_signature(
            &self,
            _: &[u8],
            _: &CertificateDer<'_>,
            _: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            Err(PeerIncompatible::Tls12NotOfferedOrEnabled.into())
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            presented: &CertificateDer<'_>,
            signed: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            let key = decode_public_key(presented)?;
            let valid = signed.scheme == SM2SIG_SM3
                && Signature::from_der(signed.signature())
                    .is_ok_and(|signature| Purpose::Tls.verifies(&key, message, &signature));
            valid
                .then(HandshakeSignatureValid::assertion)
                .ok_or(CertificateError::BadSignature.into())
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            vec![SM2SIG_SM3]
        }

        fn requires_raw_public_keys(&self) -> bool {
            true
        }
    };
}

/// Accepts the one relay that holds this key.
#[derive(Debug)]
pub(super) struct OneRelay(pub(super) PublicKey);

impl ServerCertVerifier for OneRelay {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let expected = decode_public_key(presented)? == self.0;
        expected.then(ServerCertVerified::assertion).ok_or(CertificateError::UnknownIssuer.into())
    }

    verifies_sm2_handshakes!();
}

/// Accepts any client key that is proved, or none.
#[derive(Debug)]
pub(super) struct AnyClient;

impl ClientCertVerifier for AnyClient {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        presented: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        decode_public_key(presented)?;
        Ok(ClientCertVerified::assertion())
    }

    verifies_sm2_handshakes!();
}

const SM2SIG_SM3: SignatureScheme = SignatureScheme::Unknown(0x0708);

/// `id-ecPublicKey` on the curve `sm2p256v1`.
const SM2_KEY: AlgorithmIdentifier<ObjectIdentifier> = AlgorithmIdentifier {
    oid: ObjectIdentifier::new_unwrap("1.2.840.10045.2.1"),
    parameters: Some(ObjectIdentifier::new_unwrap("1.2.156.10197.1.301")),
};
