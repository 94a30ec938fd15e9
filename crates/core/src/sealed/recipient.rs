//! The file key, wrapped for each of those who may open the file.

use chisu_crypto::{sm2, sm4};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::{Error, FileKey};
use crate::codec::{Malformed, Wire};
use crate::environment::Random;
use crate::hybrid;
use crate::passphrase::{Cost, WrappedKey};
use crate::secret::Secret;

/// Someone who may open a file.
#[derive(Clone, Copy)]
pub enum Recipient<'a> {
    /// The holder of an SM2 key.
    Sm2(&'a sm2::PublicKey),
    /// The holder of a hybrid key, given as [`hybrid::SecretKey::public_bytes`].
    Hybrid(&'a [u8]),
    /// Whoever knows a passphrase.
    Passphrase(&'a str, Cost),
}

/// What a recipient opens a file with.
#[derive(Clone, Copy)]
pub enum Identity<'a> {
    /// An SM2 key.
    Sm2(&'a sm2::SecretKey),
    /// A hybrid key.
    Hybrid(&'a hybrid::SecretKey),
    /// A passphrase.
    Passphrase(&'a str),
}

/// One recipient's copy of the file key. Readers skip kinds that they do not know.
#[derive(MlsSize, MlsEncode, MlsDecode)]
pub(super) struct Entry {
    kind: u8,
    #[mls_codec(with = "mls_rs_codec::byte_vec")]
    body: Vec<u8>,
}

impl Entry {
    pub(super) fn wrap(key: &FileKey, to: Recipient, random: &mut Random) -> Result<Self, Error> {
        let (kind, body) = match to {
            Recipient::Sm2(public) => (SM2, public.encrypt(&**key, random).ok()),
            Recipient::Hybrid(public) => {
                let (ciphertext, secret) =
                    hybrid::PublicKey::from_bytes(public)?.encapsulate(random);
                let sealed = wrapping(&secret, &ciphertext, public).seal(&NONCE, &[], &**key);
                (HYBRID, sealed.ok().map(|sealed| [ciphertext, sealed].concat()))
            }
            Recipient::Passphrase(passphrase, cost) => {
                (PASSPHRASE, Some(WrappedKey::wrap(key, passphrase, cost, random)?.to_wire()))
            }
        };
        Ok(Self { kind, body: body.ok_or(Malformed::Encoding)? })
    }

    /// `None` if the entry is someone else's.
    pub(super) fn unwrap_with(&self, identity: Identity) -> Result<Option<FileKey>, Error> {
        Ok(match (self.kind, identity) {
            (SM2, Identity::Sm2(secret)) => {
                secret.decrypt(&self.body).ok().and_then(|key| FileKey::from_slice(&key))
            }
            (HYBRID, Identity::Hybrid(secret)) => self.unwrap_hybrid(secret),
            (PASSPHRASE, Identity::Passphrase(passphrase)) => {
                Some(WrappedKey::from_wire(&self.body)?.open(passphrase)?)
            }
            _ => None,
        })
    }

    pub(super) fn is_passphrase(&self) -> bool {
        self.kind == PASSPHRASE
    }

    fn unwrap_hybrid(&self, secret: &hybrid::SecretKey) -> Option<FileKey> {
        let (ciphertext, sealed) = self.body.split_last_chunk::<{ 32 + sm4::TAG_LEN }>()?;
        let shared = secret.decapsulate(ciphertext).ok()?;
        let key = wrapping(&shared, ciphertext, &secret.public_bytes()).open(&NONCE, &[], sealed);
        FileKey::from_slice(&zeroize::Zeroizing::new(key.ok()?))
    }
}

fn wrapping(secret: &hybrid::SharedSecret, ciphertext: &[u8], public: &[u8]) -> sm4::Gcm {
    let combined = hybrid::combine(secret, ciphertext, public);
    sm4::Gcm::new(&Secret::derive("chisu/1 sealed hybrid", &*combined, &[]))
}

const SM2: u8 = 1;
const HYBRID: u8 = 2;
const PASSPHRASE: u8 = 3;

/// Each wrapping key is used once.
const NONCE: [u8; 12] = [0; 12];
