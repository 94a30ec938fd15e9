//! A private key that a certificate authority made, encrypted to its owner's signing key.

use chisu_crypto::sm2::{PublicKey, SecretKey};
use chisu_crypto::sm4::{self, BLOCK_LEN, Mode, Padding};
use der::Tag::{BitString, Integer, OctetString, Sequence};
use der::{Encode, Tagged};

use super::{Key, bare};
use crate::text::{self, Encoding};
use crate::{Bytes, Error, asn1, ciphertext, envelope, integers};

/// The key inside an `SM2EnvelopedKey` (GB/T 35276), an `ENVELOPEDKEYBLOB` (GM/T 0016) or CFCA's
/// form. It must match the public key that comes with it.
pub fn unwrap_enveloped(key: &SecretKey, file: &[u8]) -> Result<SecretKey, Error> {
    let mut readings = text::readings(file);
    readings.extend(cfca_text(&text::decode(file)));
    let mut error = Error::NotAnEnvelopedKey;
    for bytes in readings {
        match from_der(key, &bytes).or_else(|| from_blob(key, &bytes)) {
            Some(Ok(key)) => return Ok(key),
            Some(Err(other)) => error = other,
            None => {}
        }
    }
    Err(error)
}

/// CFCA parts its base64 with commas, and may put 80 digits in front.
fn cfca_text(text: &str) -> Option<Bytes> {
    let text = text.trim();
    let body = if text.starts_with("0000000000000001") { text.get(80..)? } else { text };
    Encoding::Base64.decode(&body.replace(',', ""))
}

fn from_der(key: &SecretKey, bytes: &[u8]) -> Option<Result<SecretKey, Error>> {
    let fields = asn1::fields(asn1::first(bytes).ok()?).ok()?;
    let tags: Vec<_> = fields.iter().map(Tagged::tag).collect();
    match tags[..] {
        [Sequence, Sequence, BitString, BitString] => {
            let mode = envelope::classic_mode(fields[0].decode_as().ok()?);
            // The first byte of a BIT STRING counts its unused bits.
            let [public, encrypted] = [2, 3].map(|at| fields[at].value().get(1..));
            let (public, encrypted) = (bare::point(public?).ok()?, encrypted?);
            let wrapped = fields[1].to_der().ok()?;
            Some(mode.and_then(|mode| open(key, &wrapped, mode, encrypted, &public)))
        }
        [Integer, OctetString] => {
            Some(ciphertext::decrypt(key, fields[1].value()).and_then(|pair| {
                match bare::read(&pair)? {
                    Key::Private(key) => Ok(key),
                    _ => Err(Error::NotAnEnvelopedKey),
                }
            }))
        }
        _ => None,
    }
}

/// Three counts of 4 bytes, the encrypted key in 64, a public key blob, and a ciphertext blob.
fn from_blob(key: &SecretKey, bytes: &[u8]) -> Option<Result<SecretKey, Error>> {
    let (fixed, wrapped) = bytes.split_at_checked(208)?;
    let public = integers::point(&fixed[80..144], &fixed[144..])?;
    Some(open(key, wrapped, Mode::Ecb(Padding::None), &fixed[12..76], &public))
}

/// Writers encrypt 32 bytes or 64, with or without padding, and put the key in either half.
fn open(
    key: &SecretKey,
    wrapped: &[u8],
    mode: Mode,
    encrypted: &[u8],
    public: &PublicKey,
) -> Result<SecretKey, Error> {
    let sm4_key = ciphertext::decrypt(key, wrapped)?;
    let sm4_key = sm4_key[..].try_into().map_err(|_| Error::Damaged("enveloped key"))?;
    let mode = match mode {
        Mode::Cbc(iv, _) => Mode::Cbc(iv, Padding::None),
        _ => Mode::Ecb(Padding::None),
    };
    // OpenSSL's encoder drops the zeros that end a BIT STRING.
    let mut encrypted = encrypted.to_vec();
    encrypted.resize(encrypted.len().next_multiple_of(BLOCK_LEN), 0);
    let plain = Bytes::new(sm4::decrypt(sm4_key, mode, &encrypted).map_err(std::io::Error::other)?);
    let mut halves = plain.chunks_exact(32).take(2).filter_map(|half| bare::private(half).ok());
    halves.find(|key| key.public_key() == public).ok_or(Error::KeyMismatch)
}
