//! The digital envelope of GB/T 35275: SM4 content, under a key that SM2 encrypts.
//!
//! Except in GCM, only the key is protected from change. The content is streamed, and may have any length.

use std::io::{self, Read};

use chisu_crypto::rand_core::CryptoRng;
use chisu_crypto::sm2::{PublicKey, SecretKey};
use chisu_crypto::sm4::{self, BLOCK_LEN, Block, KEY_LEN, Padding, TAG_LEN};
use cms::cert::IssuerAndSerialNumber;
use cms::content_info::CmsVersion;
use cms::enveloped_data::{KeyTransRecipientInfo, RecipientIdentifier, RecipientInfo};
use der::asn1::{ObjectIdentifier, OctetString, OctetStringRef};
use der::{Any, Decode, Encode, Sequence};
use sha1::{Digest, Sha1};
use spki::{AlgorithmIdentifierOwned, AlgorithmIdentifierRef};
use x509_cert::Certificate;
use zeroize::Zeroizing;

use crate::ciphertext::{self, Layout};
use crate::tlv::{self, CONSTRUCTED, CONTEXT_0, DAMAGED, Header, OCTET_STRING, SEQUENCE, SET};
use crate::{Bytes, Error, asn1, oids};

/// How an envelope's content is encrypted.
#[derive(Clone)]
pub struct Cipher {
    /// The SM4 key.
    pub key: Zeroizing<[u8; KEY_LEN]>,
    /// The mode, with its IV.
    pub mode: Mode,
}

/// A mode of SM4 that an ASN.1 structure can name.
#[derive(Clone)]
pub enum Mode {
    /// CBC or ECB.
    Classic(sm4::Mode),
    /// GCM with no associated data. The tag ends the content.
    Gcm {
        /// The nonce.
        nonce: Vec<u8>,
    },
}

/// An envelope that was read up to its content.
pub struct Opened<R> {
    /// How to decrypt the content.
    pub cipher: Cipher,
    /// The encrypted content.
    pub content: Content<R>,
    /// Whether signatures follow the content. They are neither read nor checked.
    pub is_signed: bool,
}

/// A new envelope, up to its content.
pub struct Envelope {
    /// How to encrypt the content.
    pub cipher: Cipher,
    version_and_recipients: Vec<u8>,
    content_type_and_algorithm: Vec<u8>,
}

impl Envelope {
    /// An envelope in SM4-CBC. It names the recipient by the certificate's issuer and serial
    /// number, or without one by the key's SHA-1 (RFC 5280, 4.2.1.2).
    pub fn new(
        recipient: &PublicKey,
        certificate: Option<&Certificate>,
        rng: &mut impl CryptoRng,
    ) -> Result<Self, Error> {
        let (mut key, mut iv) = (Zeroizing::new([0; KEY_LEN]), [0; BLOCK_LEN]);
        rng.fill_bytes(&mut *key);
        rng.fill_bytes(&mut iv);
        let mut c2 = key.clone();
        let header = recipient.encrypt_in_place(&mut *c2, rng).map_err(io::Error::other)?;
        let encrypted = [&Layout::Der.frame(&header, KEY_LEN as u64)?.0[..], &*c2].concat();
        let (version, rid) = match certificate.map(Certificate::tbs_certificate) {
            Some(certificate) => {
                let issuer = certificate.issuer().clone();
                let serial_number = certificate.serial_number().clone();
                let name = IssuerAndSerialNumber { issuer, serial_number };
                (CmsVersion::V1, RecipientIdentifier::IssuerAndSerialNumber(name))
            }
            None => {
                let id = OctetString::new(&Sha1::digest(recipient.to_bytes())[..])?;
                (CmsVersion::V2, RecipientIdentifier::SubjectKeyIdentifier(id.into()))
            }
        };
        let recipient = KeyTransRecipientInfo {
            version,
            rid,
            key_enc_alg: AlgorithmIdentifierOwned { oid: oids::SM2_ENCRYPTION, parameters: None },
            enc_key: OctetString::new(encrypted)?,
        };
        let parameters = Some(Any::encode_from(&OctetString::new(iv)?)?);
        let algorithm = AlgorithmIdentifierOwned { oid: oids::SM4_CBC, parameters };
        Ok(Self {
            cipher: Cipher { key, mode: Mode::Classic(sm4::Mode::Cbc(iv, Padding::Pkcs7)) },
            version_and_recipients: [version.to_der()?, tlv::wrap(SET, &recipient.to_der()?, 0)]
                .concat(),
            content_type_and_algorithm: [oids::SM_DATA.to_der()?, algorithm.to_der()?].concat(),
        })
    }

    /// All that goes before encrypted content of `len` bytes. Nothing goes after it.
    pub fn start(&self, len: u64) -> Result<Vec<u8>, Error> {
        let sequence =
            |first: &[u8], last: Vec<u8>| tlv::wrap(SEQUENCE, &[first, &last].concat(), len);
        let content = sequence(&self.content_type_and_algorithm, tlv::wrap(CONTEXT_0, &[], len));
        let data = sequence(&self.version_and_recipients, content);
        Ok(sequence(
            &oids::SM_ENVELOPED_DATA.to_der()?,
            tlv::wrap(CONTEXT_0 | CONSTRUCTED, &data, len),
        ))
    }
}

impl<R: Read> Opened<R> {
    /// The whole plaintext, in memory.
    pub fn decrypt(mut self) -> Result<Bytes, Error> {
        let (mut content, key) = (Vec::new(), &self.cipher.key);
        self.content.read_to_end(&mut content)?;
        let plaintext = match self.cipher.mode {
            Mode::Classic(mode) => sm4::decrypt(key, mode, &content),
            Mode::Gcm { nonce } => sm4::Gcm::new(key).open(&nonce, &[], &content),
        };
        plaintext.map(Bytes::new).map_err(|_| Error::Damaged("envelope"))
    }
}

/// Reads an envelope up to its content. `None` means that `input` is something else.
pub fn open<R: Read>(key: &SecretKey, mut input: R) -> Result<Option<Opened<R>>, Error> {
    let reader = &mut input;
    let Some(is_signed) = read_start(reader)? else { return Ok(None) };
    let mut recipients = Header::read(reader)?;
    if recipients.tag == CONTEXT_0 | CONSTRUCTED {
        recipients.content(reader)?; // The sender's certificates.
        recipients = Header::read(reader)?;
    }
    let content_key = content_key(key, &recipients.value(reader)?)?;
    if is_signed {
        Header::read_tagged(reader, SET)?.content(reader)?; // The signers' hashes.
    }
    Header::read_tagged(reader, SEQUENCE)?;
    Header::read_tagged(reader, tlv::OID)?.content(reader)?;
    let mode =
        Mode::read(AlgorithmIdentifierRef::from_der(&Header::read(reader)?.value(reader)?)?)?;
    let mut content = Content { input, left: 0, position: 0, ends: Vec::new() };
    content.enter(CONTEXT_0)?;
    Ok(Some(Opened { cipher: Cipher { key: content_key, mode }, content, is_signed }))
}

/// Reads up to the recipients, and tells whether the envelope is signed. `None` if it is none.
fn read_start(reader: &mut impl Read) -> Result<Option<bool>, Error> {
    let mut content_type = || {
        Header::read_tagged(reader, SEQUENCE).ok()?;
        let oid = Header::read_tagged(reader, tlv::OID).ok()?.content(reader).ok()?;
        ObjectIdentifier::from_bytes(&oid).ok()
    };
    let is_signed = match content_type() {
        Some(oids::SM_ENVELOPED_DATA | oids::ENVELOPED_DATA) => false,
        Some(oids::SM_SIGNED_AND_ENVELOPED_DATA | oids::SIGNED_AND_ENVELOPED_DATA) => true,
        _ => return Ok(None),
    };
    Header::read_tagged(reader, CONTEXT_0 | CONSTRUCTED)?;
    Header::read_tagged(reader, SEQUENCE)?;
    Header::read_tagged(reader, tlv::INTEGER)?.content(reader)?;
    Ok(Some(is_signed))
}

/// Tries the key on every recipient, so that no certificate is needed to find the right one.
fn content_key(key: &SecretKey, recipients: &[u8]) -> Result<Zeroizing<[u8; KEY_LEN]>, Error> {
    let recipients = asn1::fields(asn1::first(recipients)?)?;
    if recipients.len() > MAX_RECIPIENTS {
        return Err(Error::Limit("an envelope may have at most 1,024 recipients"));
    }
    let mut error = Error::Unsupported("an envelope with no SM2 key transport".into());
    for recipient in recipients {
        let Ok(RecipientInfo::Ktri(recipient)) = RecipientInfo::from_der(&recipient.to_der()?)
        else {
            continue;
        };
        match ciphertext::decrypt(key, recipient.enc_key.as_bytes()) {
            Ok(key) => {
                let key = key[..].try_into().map(Zeroizing::new);
                return key.map_err(|_| Error::Unsupported("content that is not in SM4".into()));
            }
            Err(Error::NotACiphertext) => {}
            Err(other) => error = other,
        }
    }
    Err(error)
}

impl Mode {
    pub(crate) fn read(algorithm: AlgorithmIdentifierRef) -> Result<Self, Error> {
        if algorithm.oid != oids::SM4_GCM {
            return classic_mode(algorithm).map(Self::Classic);
        }
        let GcmParameters { nonce, tag_len } = algorithm.parameters.ok_or(DAMAGED)?.decode_as()?;
        if tag_len.map(usize::from) != Some(TAG_LEN) {
            return Err(Error::Unsupported("SM4-GCM with a tag of under 16 bytes".into()));
        }
        Ok(Self::Gcm { nonce: nonce.as_bytes().to_vec() })
    }
}

/// RFC 5084's structure, in which a missing length means 12.
#[derive(Sequence)]
struct GcmParameters<'a> {
    nonce: &'a OctetStringRef,
    tag_len: Option<u8>,
}

/// SM4's own identifier stands for CBC if it has an IV, and for ECB if not.
pub(crate) fn classic_mode(algorithm: AlgorithmIdentifierRef) -> Result<sm4::Mode, Error> {
    let iv = algorithm.parameters.and_then(|iv| Block::try_from(iv.value()).ok());
    match (algorithm.oid, iv) {
        (oids::SM4_CBC | oids::SM4, Some(iv)) => Ok(sm4::Mode::Cbc(iv, Padding::Pkcs7)),
        (oids::SM4_ECB, _) | (oids::SM4, None) => Ok(sm4::Mode::Ecb(Padding::Pkcs7)),
        (oid, _) => Err(Error::Unsupported(format!("the cipher {}", oids::name(oid)))),
    }
}

/// An envelope's encrypted content, which BER may have cut into pieces.
pub struct Content<R> {
    input: R,
    /// What remains of the current piece.
    left: u64,
    position: u64,
    /// Where each open constructed string ends, or `None` if at an end marker.
    ends: Vec<Option<u64>>,
}

impl<R: Read> Content<R> {
    /// Reads the header of a string with this tag, or an end marker.
    fn enter(&mut self, tag: u8) -> Result<(), Error> {
        let mut counted = (&mut self.input).take(u64::MAX);
        let header = Header::read(&mut counted)?;
        self.position += u64::MAX - counted.limit();
        if header.tag == tag {
            self.left = header.len.ok_or(DAMAGED)?;
        } else if header.tag == tag | CONSTRUCTED {
            if self.ends.len() == MAX_NESTING {
                return Err(Error::Limit("an envelope's content may be nested at most 8 deep"));
            }
            self.ends.push(header.len.map(|len| self.position.saturating_add(len)));
        } else if (header.tag, header.len, self.ends.pop()) != (tlv::END, Some(0), Some(None)) {
            return Err(DAMAGED);
        }
        Ok(())
    }
}

impl<R: Read> Read for Content<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.left == 0 {
            match self.ends.last() {
                None => return Ok(0),
                Some(&Some(end)) if end == self.position => drop(self.ends.pop()),
                Some(_) => self.enter(OCTET_STRING)?,
            }
        }
        let len = (&mut self.input).take(self.left).read(buffer)?;
        if len == 0 && !buffer.is_empty() {
            return Err(Error::Damaged("envelope").into());
        }
        self.left -= len as u64;
        self.position += len as u64;
        Ok(len)
    }
}

const MAX_RECIPIENTS: usize = 1024;
const MAX_NESTING: usize = 8;
