//! Tells apart the ASN.1 structures that hold a key, by their shape.

use der::Tag::{BitString, Integer, ObjectIdentifier, OctetString, Sequence};
use der::asn1::{AnyRef, OctetStringRef};
use der::{Decode, Encode, Tagged};
use pkcs12::pfx::Pfx;
use x509_cert::Certificate;
use x509_cert::request::CertReq;

use super::{Key, bare, choose, encrypted, structures};
use crate::{Error, asn1};

/// [`Error::NotAKey`] means that `bytes` have none of the shapes.
pub fn read(bytes: &[u8], passphrase: Option<&str>) -> Result<Key, Error> {
    // PKCS#12 alone is commonly in BER.
    if let Ok(store) = Pfx::from_ber(bytes) {
        return from_pkcs12(&store, passphrase);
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
fn from_certificate(value: AnyRef) -> Result<Key, Error> {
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

/// The private key in a `.pfx` file. Its MAC is not checked: the key must match its own point.
fn from_pkcs12(store: &Pfx, passphrase: Option<&str>) -> Result<Key, Error> {
    let mut keys = Vec::new();
    let safes = pkcs12::AuthenticatedSafe::from_ber(&octets(&store.auth_safe.content))?;
    // Keys are encrypted one by one, inside a plain safe. The encrypted safes hold certificates.
    for safe in safes.iter().filter(|safe| safe.content.tag() == OctetString) {
        let bags = pkcs12::safe_bag::SafeContents::from_ber(&octets(&safe.content))?;
        keys.extend(bags.into_iter().filter(|bag| bag.bag_id == pkcs12::PKCS_12_PKCS8_KEY_BAG_OID));
    }
    match &keys[..] {
        [] => Err(Error::Unsupported("a PKCS#12 file with no encrypted key bag".into())),
        [bag] => {
            encrypted::open_pkcs8(asn1::first(asn1::first(&bag.bag_value)?.value())?, passphrase)
        }
        _ => Err(Error::SeveralKeys),
    }
}

/// The SEQUENCE inside an OCTET STRING, which BER may have cut into pieces. `Any` does not record
/// that it was, but pieces start with their own tag.
fn octets(string: &der::Any) -> Vec<u8> {
    let (mut rest, mut joined) = (string.value(), Vec::new());
    while let Ok((piece, after)) = <&OctetStringRef>::from_der_partial(rest) {
        joined.extend(piece.as_bytes());
        rest = after;
    }
    if joined.is_empty() { rest.to_vec() } else { joined }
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
