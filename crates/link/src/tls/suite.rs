//! The cipher suite `TLS_SM4_GCM_SM3`.

use chisu_crypto::{sm3, sm4};
use rustls::crypto::cipher::{
    AeadKey, InboundOpaqueMessage, InboundPlainMessage, Iv, MessageDecrypter, MessageEncrypter,
    Nonce, OutboundOpaqueMessage, OutboundPlainMessage, PrefixedPayload, Tls13AeadAlgorithm,
    UnsupportedOperationError, make_tls13_aad,
};
use rustls::crypto::tls13::HkdfUsingHmac;
use rustls::crypto::{CipherSuiteCommon, hash, hmac};
use rustls::{
    CipherSuite, ConnectionTrafficSecrets, ContentType, Error, ProtocolVersion,
    SupportedCipherSuite, Tls13CipherSuite,
};

pub(super) static TLS_SM4_GCM_SM3: SupportedCipherSuite =
    SupportedCipherSuite::Tls13(&Tls13CipherSuite {
        common: CipherSuiteCommon {
            suite: CipherSuite::Unknown(0x00c6),
            hash_provider: &Sm3,
            // As for AES-GCM, which has the same block size (RFC 8446, 5.5).
            confidentiality_limit: 1 << 24,
        },
        hkdf_provider: &HkdfUsingHmac(&Sm3),
        aead_alg: &Sm4Gcm,
        quic: None,
    });

struct Sm3;

impl hash::Hash for Sm3 {
    fn start(&self) -> Box<dyn hash::Context> {
        Box::new(Transcript(sm3::Sm3::new()))
    }

    fn hash(&self, data: &[u8]) -> hash::Output {
        hash::Output::new(&sm3::digest(data))
    }

    fn output_len(&self) -> usize {
        sm3::DIGEST_LEN
    }

    /// SM3 has no number of its own in TLS; this is the first byte of `sm2sig_sm3`.
    fn algorithm(&self) -> hash::HashAlgorithm {
        hash::HashAlgorithm::Unknown(7)
    }
}

struct Transcript(sm3::Sm3);

impl hash::Context for Transcript {
    fn fork_finish(&self) -> hash::Output {
        hash::Output::new(&self.0.clone().finalize())
    }

    fn fork(&self) -> Box<dyn hash::Context> {
        Box::new(Self(self.0.clone()))
    }

    fn finish(self: Box<Self>) -> hash::Output {
        self.fork_finish()
    }

    fn update(&mut self, data: &[u8]) {
        self.0.update(data);
    }
}

impl hmac::Hmac for Sm3 {
    fn with_key(&self, key: &[u8]) -> Box<dyn hmac::Key> {
        Box::new(MacKey(sm3::Hmac::new(key)))
    }

    fn hash_output_len(&self) -> usize {
        sm3::DIGEST_LEN
    }
}

struct MacKey(sm3::Hmac);

impl hmac::Key for MacKey {
    fn sign_concat(&self, first: &[u8], middle: &[&[u8]], last: &[u8]) -> hmac::Tag {
        let mac = middle.iter().fold(self.0.clone().chain(first), |mac, part| mac.chain(part));
        hmac::Tag::new(&mac.chain(last).finalize())
    }

    fn tag_len(&self) -> usize {
        sm3::DIGEST_LEN
    }
}

struct Sm4Gcm;

impl Tls13AeadAlgorithm for Sm4Gcm {
    fn encrypter(&self, key: AeadKey, iv: Iv) -> Box<dyn MessageEncrypter> {
        Records::new(&key, iv)
    }

    fn decrypter(&self, key: AeadKey, iv: Iv) -> Box<dyn MessageDecrypter> {
        Records::new(&key, iv)
    }

    fn key_len(&self) -> usize {
        KEY_LEN
    }

    fn extract_keys(
        &self,
        _: AeadKey,
        _: Iv,
    ) -> Result<ConnectionTrafficSecrets, UnsupportedOperationError> {
        Err(UnsupportedOperationError)
    }
}

/// One direction's record protection.
struct Records {
    cipher: sm4::Gcm,
    iv: Iv,
}

impl Records {
    #[expect(clippy::expect_used, reason = "rustls derives keys of `key_len` bytes")]
    fn new(key: &AeadKey, iv: Iv) -> Box<Self> {
        let key: &[u8; KEY_LEN] = key.as_ref().try_into().expect("a key of key_len bytes");
        Box::new(Self { cipher: sm4::Gcm::new(key), iv })
    }
}

impl MessageEncrypter for Records {
    fn encrypt(
        &mut self,
        plain: OutboundPlainMessage<'_>,
        sequence: u64,
    ) -> Result<OutboundOpaqueMessage, Error> {
        let length = self.encrypted_payload_len(plain.payload.len());
        let mut record = PrefixedPayload::with_capacity(length);
        record.extend_from_chunks(&plain.payload);
        record.extend_from_slice(&[plain.typ.into()]);
        let nonce = Nonce::new(&self.iv, sequence).0;
        let tag = self.cipher.seal_in_place(&nonce, &make_tls13_aad(length), record.as_mut());
        record.extend_from_slice(&tag.map_err(|_| Error::EncryptError)?);
        // TLS 1.3 disguises every record as TLS 1.2 application data.
        Ok(OutboundOpaqueMessage::new(
            ContentType::ApplicationData,
            ProtocolVersion::TLSv1_2,
            record,
        ))
    }

    fn encrypted_payload_len(&self, plain_len: usize) -> usize {
        plain_len + 1 + TAG_LEN
    }
}

impl MessageDecrypter for Records {
    fn decrypt<'a>(
        &mut self,
        mut record: InboundOpaqueMessage<'a>,
        sequence: u64,
    ) -> Result<InboundPlainMessage<'a>, Error> {
        let (nonce, aad) = (Nonce::new(&self.iv, sequence).0, make_tls13_aad(record.payload.len()));
        let (body, tag) = record.payload.split_last_chunk_mut().ok_or(Error::DecryptError)?;
        self.cipher.open_in_place(&nonce, &aad, body, tag).map_err(|_| Error::DecryptError)?;
        let length = body.len();
        record.payload.truncate(length);
        record.into_tls13_unpadded_message()
    }
}

const KEY_LEN: usize = 16;
const TAG_LEN: usize = 16;
