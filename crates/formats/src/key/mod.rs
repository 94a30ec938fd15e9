//! SM2 keys, from any file that holds one.

mod bare;
mod ciphers;
mod containers;
mod encrypted;
mod enveloped;
mod store;
mod structures;

use chisu_crypto::sm2::{PublicKey, SecretKey};
pub use x509_cert::Certificate;

pub use enveloped::unwrap_enveloped;
pub use structures::{to_pkcs8, to_spki};

use crate::{Error, pem, text};

/// A key, and what came with it.
#[derive(Debug)]
pub enum Key {
    /// A private key, in a structure that says so.
    Private(SecretKey),
    /// A bare integer. It can serve as a private key, but nothing proves that it is one.
    Integer(SecretKey),
    /// A public key.
    Public(PublicKey),
    /// A public key and its certificate, whose signature and dates are not checked.
    Certified(PublicKey, Box<Certificate>),
}

impl Key {
    /// Reads a file in any known form. An encrypted key needs its `passphrase`.
    pub fn read(file: &[u8], passphrase: Option<&str>) -> Result<Self, Error> {
        if file.len() > MAX_FILE_LEN {
            return Err(Error::Limit("a key file may be at most 1 MiB"));
        }
        let text = text::decode(file);
        let blocks = pem::blocks(&text)?;
        if !blocks.is_empty() {
            return from_blocks(&blocks, passphrase);
        }
        let mut readings = text::bare_readings(&text);
        // Any 32 bytes make a private key, so text must not be taken for them.
        if !text.is_ascii() && str::from_utf8(file).is_err() {
            readings.push(file.to_vec().into());
        }
        let mut error = Error::NotAKey;
        for bytes in readings {
            match from_binary(&bytes, passphrase) {
                Err(Error::NotAKey) => {}
                Err(Error::NotOnCurve) => error = Error::NotOnCurve,
                settled => return settled,
            }
        }
        Err(error)
    }

    /// The public key, or the private key's public half.
    pub fn public(&self) -> &PublicKey {
        match self {
            Self::Private(key) | Self::Integer(key) => key.public_key(),
            Self::Public(key) | Self::Certified(key, _) => key,
        }
    }

    /// The private key, if this is one.
    pub fn private(&self) -> Option<&SecretKey> {
        match self {
            Self::Private(key) | Self::Integer(key) => Some(key),
            Self::Public(_) | Self::Certified(..) => None,
        }
    }

    /// The certificate, if the key came in one.
    pub fn certificate(&self) -> Option<&Certificate> {
        match self {
            Self::Certified(_, certificate) => Some(certificate),
            _ => None,
        }
    }
}

/// Labels are often wrong, so only the content counts.
fn from_blocks(blocks: &[pem::Block], passphrase: Option<&str>) -> Result<Key, Error> {
    if blocks.len() > MAX_KEYS {
        return Err(Error::Limit("a key file may hold at most 64 PEM blocks"));
    }
    // Or else one file could ask for the highest cost again and again.
    let is_encrypted = |block: &&pem::Block| containers::is_encrypted(&block.content);
    if blocks.iter().filter(is_encrypted).count() > 1 {
        return Err(Error::SeveralKeys);
    }
    choose(blocks.iter().map(|block| match &block.encryption {
        Some((cipher, iv)) => encrypted::open_pem(cipher, iv, &block.content, passphrase),
        None => containers::read(&block.content, passphrase).or_else(|error| match error {
            Error::NotAKey if block.label.ends_with("PUBLIC KEY") => bare::public(&block.content),
            other => Err(other),
        }),
    }))
}

fn from_binary(bytes: &[u8], passphrase: Option<&str>) -> Result<Key, Error> {
    match containers::read(bytes, passphrase) {
        Err(Error::NotAKey) => bare::read(bytes),
        settled => settled,
    }
}

/// The one key that a file is about: its private key, or else the end of its chain.
fn choose(found: impl Iterator<Item = Result<Key, Error>>) -> Result<Key, Error> {
    let (mut keys, mut error) = (Vec::new(), Error::NotAKey);
    for key in found.take(MAX_KEYS) {
        match key {
            Ok(key) => keys.push(key),
            Err(Error::NotAKey) => {}
            // An issuer may have a key of any kind.
            Err(other @ Error::OtherAlgorithm(_)) => error = other,
            Err(other) => return Err(other),
        }
    }
    let certificates = keys.iter().filter_map(|key| Some(key.certificate()?.tbs_certificate()));
    let issuers: Vec<_> = certificates
        .filter(|certificate| certificate.issuer() != certificate.subject())
        .map(|certificate| certificate.issuer().clone())
        .collect();
    let has_private = keys.iter().any(|key| key.private().is_some());
    keys.retain(|key| match key.certificate() {
        _ if has_private => key.private().is_some(),
        Some(certificate) => !issuers.contains(certificate.tbs_certificate().subject()),
        None => true,
    });
    let chosen = keys.pop().ok_or(error)?;
    let is_alone = keys.iter().all(|key| key.public() == chosen.public());
    if is_alone { Ok(chosen) } else { Err(Error::SeveralKeys) }
}

/// The longest key file that is read.
pub const MAX_FILE_LEN: usize = 1 << 20;

const MAX_KEYS: usize = 64;
