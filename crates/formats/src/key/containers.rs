//! Tells apart the ASN.1 structures that hold a key, by their shape.

use der::Tag::{BitString, Integer, ObjectIdentifier, OctetString, Sequence};
use der::asn1::AnyRef;
use der::{Decode, Encode, Tagged};
use pkcs12::pfx::Pfx;
use x509_cert::Certificate;
use x509_cert::request::CertReq;

use super::{Key, bare, choose, encrypted, store, structures};
use crate::{Error, asn1};

/// [`Error::NotAKey`] means that `bytes` have none of the shapes.
pub fn read(bytes: &[u8], passphrase: Option<&str>) -> Result<Key, Error> {
    // PKCS#12 alone is commonly in BER.
    if let Ok(pfx) = Pfx::from_ber(bytes) {
        return store::read(&pfx, passphrase);
    }
    let value = asn1::first(bytes).map_err(|_| Error::NotAKey)?;
    let fields = asn1::fields(value).map_err(|_| Error::NotAKey)?;
    let tags: Vec<_> = fields.iter().map(Tagged::tag).collect();
    match tags[..] {
        [Integer, Sequence, OctetString, ..] => structures::from_pkcs8(value),
        [Integer, OctetString] if fields[1].value().len() > 96 => Err(Error::Enveloped),
        [Integer, OctetString | Integer, ..] if fields[0].value() == [1] => {
            structures::from_sec1(value)
        }
        [Sequence, BitString] => structures::from_spki(&value.to_der()?).map(Key::Public),
        [Sequence, OctetString] => encrypted::open_pkcs8(value, passphrase),
        [Sequence, Sequence, BitString] => from_certificate(value),
        [Sequence, Sequence, BitString, BitString] => Err(Error::Enveloped),
        [Integer, Sequence, Sequence] => from_cfca(fields[1], fields[2], passphrase),
        [Integer, Integer, Integer, ..] => Err(Error::OtherAlgorithm("an RSA or DSA key".into())),
        [ObjectIdentifier, _] => from_bundle(fields[1]),
        _ => Err(Error::NotAKey),
    }
}

/// Whether reading `bytes` would stretch a passphrase.
pub fn is_encrypted(bytes: &[u8]) -> bool {
    matches!(read(bytes, None), Err(Error::NeedsPassphrase))
}

/// A certificate, or the request for one.
pub fn from_certificate(value: AnyRef) -> Result<Key, Error> {
    if let Ok(request) = value.decode_as::<CertReq>() {
        return structures::from_spki(&request.info.public_key.to_der()?).map(Key::Public);
    }
    let certificate: Certificate = value.decode_as().map_err(|_| Error::Damaged("certificate"))?;
    let info = certificate.tbs_certificate().subject_public_key_info();
    Ok(Key::Certified(structures::from_spki(&info.to_der()?)?, Box::new(certificate)))
}

/// The certificates in a `.p7b` file.
fn from_bundle(content: AnyRef) -> Result<Key, Error> {
    let certificates = || {
        let signed_data = asn1::fields(asn1::first(content.value()).ok()?).ok()?;
        asn1::fields(*signed_data.get(3).filter(|field| field.tag().is_context_specific())?).ok()
    };
    choose(certificates().ok_or(Error::NotAKey)?.into_iter().map(from_certificate))
}

/// CFCA's `.sm2` file: an encrypted integer, and its certificate.
fn from_cfca(key: AnyRef, certificate: AnyRef, passphrase: Option<&str>) -> Result<Key, Error> {
    let (key, certificate) = (asn1::fields(key)?, asn1::fields(certificate)?);
    let ([_, _, encrypted], [_, certificate]) = (&key[..], &certificate[..]) else {
        return Err(Error::NotAKey);
    };
    let certified = from_certificate(asn1::first(certificate.value())?)?;
    let integer = encrypted::open_cfca(encrypted.value(), passphrase)?;
    let key = bare::private(&integer).and_then(|key| bare::matching(key, certified.public()));
    key.map_err(|_| Error::WrongPassphrase)
}
