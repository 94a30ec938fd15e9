//! Keys with no ASN.1 around them: a point, an integer, or a structure from hardware.

use chisu_crypto::sm2::{PublicKey, SecretKey};

use super::Key;
use crate::{Error, integers};

pub fn read(bytes: &[u8]) -> Result<Key, Error> {
    // GM/T 0016 and 0018 put the key's size, 256, in front, in the machine's order of bytes.
    let sized = [256u32.to_le_bytes(), 256u32.to_be_bytes()].map(|size| bytes.strip_prefix(&size));
    let bytes = match sized {
        [Some(rest), _] | [_, Some(rest)] if matches!(rest.len(), 32 | 64 | 128) => rest,
        _ => bytes,
    };
    // A private key has lost three leading zero bytes once in 16 million. Anything shorter is
    // likelier a slip, or an SM4 key.
    if matches!(bytes.len(), 30..=33 | 64)
        && let Ok(key) = private(bytes)
    {
        return Ok(Key::Integer(key));
    }
    // Some write the whole pair: the point, then the private key.
    match integers::points(bytes).find(|(_, rest)| rest.len() == 32 && bytes.len() >= 96) {
        Some((point, rest)) => matching(private(rest)?, &point),
        None => public(bytes),
    }
}

pub fn public(bytes: &[u8]) -> Result<Key, Error> {
    point(bytes).map(Key::Public)
}

pub fn point(bytes: &[u8]) -> Result<PublicKey, Error> {
    match (integers::points(bytes).find(|(_, rest)| rest.is_empty()), bytes) {
        (Some((point, _)), _) => Ok(point),
        (None, [2..=4, ..]) if matches!(bytes.len(), 33 | 65) => Err(Error::NotOnCurve),
        (None, _) => Err(Error::NotAKey),
    }
}

pub fn private(integer: &[u8]) -> Result<SecretKey, Error> {
    integers::fit(integer).and_then(|d| SecretKey::from_bytes(&*d).ok()).ok_or(Error::NotAKey)
}

/// `key`, if `public` is its public half.
pub fn matching(key: SecretKey, public: &PublicKey) -> Result<Key, Error> {
    if key.public_key() == public { Ok(Key::Private(key)) } else { Err(Error::KeyMismatch) }
}
