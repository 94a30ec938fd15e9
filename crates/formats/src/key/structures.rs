//! The three structures of a plain key: SEC1, PKCS#8 and SubjectPublicKeyInfo.

use chisu_crypto::sm2::{PublicKey, SecretKey};
use der::asn1::{AnyRef, BitStringRef, ObjectIdentifier, OctetStringRef};
use der::{Decode, Encode, Sequence, Tag};
use pkcs8::PrivateKeyInfoRef;
use spki::{AlgorithmIdentifierRef, SubjectPublicKeyInfoRef};

use super::{Key, bare};
use crate::{Bytes, Error, asn1, integers, oids};

/// RFC 5915's structure. The `sec1` crate refuses the spelt-out curves that Bouncy Castle writes,
/// and the INTEGER that old Java puts in place of the string.
#[derive(Sequence)]
struct EcPrivateKey<'a> {
    version: u8,
    private_key: AnyRef<'a>,
    #[asn1(context_specific = "0", optional = "true")]
    curve: Option<AnyRef<'a>>,
    #[asn1(context_specific = "1", optional = "true")]
    public_key: Option<BitStringRef<'a>>,
}

/// A private key as PKCS#8 DER.
pub fn to_pkcs8(key: &SecretKey) -> Result<Bytes, Error> {
    let (d, point) = (key.to_bytes(), key.public_key().to_bytes());
    let private_key = AnyRef::new(Tag::OctetString, &*d)?;
    let public_key = Some(BitStringRef::from_bytes(&point)?);
    // GmSSL wants the curve named here as well.
    let curve = algorithm().parameters;
    let inner = Bytes::new(EcPrivateKey { version: 1, private_key, curve, public_key }.to_der()?);
    Ok(PrivateKeyInfoRef::new(algorithm(), OctetStringRef::new(&inner)?).to_der()?.into())
}

/// A public key as SubjectPublicKeyInfo DER.
pub fn to_spki(key: &PublicKey) -> Result<Vec<u8>, Error> {
    let point = key.to_bytes();
    let subject_public_key = BitStringRef::from_bytes(&point)?;
    Ok(SubjectPublicKeyInfoRef { algorithm: algorithm(), subject_public_key }.to_der()?)
}

pub fn from_pkcs8(value: AnyRef) -> Result<Key, Error> {
    let info: PrivateKeyInfoRef = value.decode_as()?;
    check_algorithm(info.algorithm)?;
    match info.private_key.as_bytes() {
        integer if integer.len() <= 33 => bare::private(integer).map(Key::Private),
        structure => from_sec1(asn1::first(structure)?),
    }
}

pub fn from_sec1(value: AnyRef) -> Result<Key, Error> {
    let key: EcPrivateKey = value.decode_as()?;
    key.curve.map_or(Ok(()), check_curve)?;
    let private = bare::private(key.private_key.value())?;
    match key.public_key {
        Some(point) => bare::matching(private, &from_bits(point).map_err(|_| Error::KeyMismatch)?),
        None => Ok(Key::Private(private)),
    }
}

pub fn from_spki(der: &[u8]) -> Result<PublicKey, Error> {
    let info = SubjectPublicKeyInfoRef::from_der(der)?;
    check_algorithm(info.algorithm)?;
    from_bits(info.subject_public_key)
}

fn from_bits(point: BitStringRef) -> Result<PublicKey, Error> {
    bare::point(point.raw_bytes()).map_err(|_| Error::NotOnCurve)
}

fn algorithm() -> AlgorithmIdentifierRef<'static> {
    AlgorithmIdentifierRef { oid: oids::EC_PUBLIC_KEY, parameters: Some((&oids::SM2).into()) }
}

fn check_algorithm(algorithm: AlgorithmIdentifierRef) -> Result<(), Error> {
    match (algorithm.oid, algorithm.parameters) {
        (oids::EC_PUBLIC_KEY, curve) => curve.map_or(Ok(()), check_curve),
        (oid, _) if oids::is_in(oid, oids::SM2) => Ok(()),
        (oid, _) => Err(Error::OtherAlgorithm(oids::name(oid))),
    }
}

/// A spelt-out curve is known by its base point, which must be SM2's.
fn check_curve(curve: AnyRef) -> Result<(), Error> {
    let name = match curve.decode_as::<ObjectIdentifier>() {
        Ok(oid) if oids::is_in(oid, oids::SM2) => return Ok(()),
        Ok(oid) => oids::name(oid),
        Err(_) => {
            let base = asn1::fields(curve)?.get(3).map(|base| base.value()).unwrap_or_default();
            let one = bare::private(&[1])?;
            if integers::points(base).any(|(base, _)| base == *one.public_key()) {
                return Ok(());
            }
            "one on another curve".into()
        }
    };
    Err(Error::OtherAlgorithm(name))
}
