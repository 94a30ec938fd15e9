//! PKCS#12 key stores: `.pfx` and `.p12` files.
//!
//! A store's MAC is not checked. A private key must match its own point, and a certificate is
//! trusted no more here than in a file of its own.

use cms::encrypted_data::EncryptedData;
use der::asn1::{AnyRef, OctetStringRef};
use der::referenced::OwnedToRef;
use der::{Any, Decode, Encode, Tag, Tagged};
use pkcs12::safe_bag::{SafeBag, SafeContents};
use pkcs12::{AuthenticatedSafe, CertBag, Pfx};

use super::{Key, choose, containers, encrypted, structures};
use crate::{Bytes, Error, asn1};

/// The store's private key, or else the end of its chain of certificates.
pub fn read(store: &Pfx, passphrase: Option<&str>) -> Result<Key, Error> {
    let (mut bags, mut locked) = (Bags(Vec::new()), Vec::new());
    for safe in AuthenticatedSafe::from_ber(&octets(&store.auth_safe.content))? {
        match safe.content.tag() {
            Tag::OctetString => bags.0.extend(SafeContents::from_ber(&octets(&safe.content))?),
            _ => locked.push(safe.content),
        }
    }
    // Keys are encrypted one by one, inside a plain safe. The encrypted safes hold certificates.
    if bags.keys().is_empty() {
        if locked.len() > 1 {
            return Err(Error::Limit("a PKCS#12 file with no key may have one encrypted safe"));
        }
        for safe in locked {
            bags.0.extend(unlock(&safe, passphrase)?);
        }
    }
    match bags.keys()[..] {
        [] => choose(bags.certificates()),
        [bag] if bag.bag_id == pkcs12::PKCS_12_KEY_BAG_OID => structures::from_pkcs8(value(bag)?),
        [bag] => encrypted::open_pkcs8(value(bag)?, passphrase),
        _ => Err(Error::SeveralKeys),
    }
}

/// Wiped on drop, since a bag may hold a plain key.
struct Bags(SafeContents);

impl Bags {
    fn keys(&self) -> Vec<&SafeBag> {
        let kinds = [pkcs12::PKCS_12_KEY_BAG_OID, pkcs12::PKCS_12_PKCS8_KEY_BAG_OID];
        self.0.iter().filter(|bag| kinds.contains(&bag.bag_id)).collect()
    }

    fn certificates(&self) -> impl Iterator<Item = Result<Key, Error>> {
        self.0.iter().filter(|bag| bag.bag_id == pkcs12::PKCS_12_CERT_BAG_OID).map(|bag| {
            let CertBag { cert_value, .. } = value(bag)?.decode_as()?;
            containers::from_certificate(asn1::first(cert_value.as_bytes())?)
        })
    }
}

impl Drop for Bags {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|bag| zeroize::Zeroize::zeroize(&mut bag.bag_value));
    }
}

fn unlock(safe: &Any, passphrase: Option<&str>) -> Result<SafeContents, Error> {
    let info = EncryptedData::from_ber(&safe.to_der()?)?.enc_content_info;
    let data = info.encrypted_content.ok_or(Error::Damaged("PKCS#12 file"))?;
    let plain =
        encrypted::decrypt(info.content_enc_alg.owned_to_ref(), data.as_bytes(), passphrase)?;
    SafeContents::from_ber(&plain).map_err(|_| Error::WrongPassphrase)
}

fn value(bag: &SafeBag) -> der::Result<AnyRef<'_>> {
    asn1::first(asn1::first(&bag.bag_value)?.value())
}

/// The SEQUENCE inside an OCTET STRING, which BER may have cut into pieces. `Any` does not record
/// that it was, but pieces start with their own tag.
fn octets(string: &Any) -> Bytes {
    let mut rest = string.value();
    let mut joined = Bytes::new(Vec::with_capacity(rest.len()));
    while let Ok((piece, after)) = <&OctetStringRef>::from_der_partial(rest) {
        joined.extend(piece.as_bytes());
        rest = after;
    }
    if joined.is_empty() { rest.to_vec().into() } else { joined }
}
