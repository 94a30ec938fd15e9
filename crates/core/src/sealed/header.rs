//! The header: who may open the file, and a MAC that commits it to one file key.

use std::io::{self, Read};

use chisu_crypto::sm3::{DIGEST_LEN, Hmac};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::chunks::Chunks;
use super::recipient::Entry;
use super::{Error, FileKey, Identity, Opener};
use crate::codec::{self, Malformed, V1, Wire};
use crate::secret::Secret;

/// A sealed file's header. Nothing in it can be trusted until it is unlocked.
pub struct Header {
    fields: Fields,
    /// As in the file, up to the MAC.
    bytes: Vec<u8>,
    mac: [u8; DIGEST_LEN],
}

#[derive(MlsSize, MlsEncode, MlsDecode)]
pub(super) struct Fields {
    pub(super) flags: u8,
    pub(super) salt: [u8; 32],
    pub(super) entries: Vec<Entry>,
}

impl Header {
    /// Reads the header and no more.
    pub fn read(input: &mut impl Read) -> Result<Self, Error> {
        let mut bytes = Vec::new();
        input.take(MAGIC.len() as u64).read_to_end(&mut bytes)?;
        if bytes != MAGIC {
            return Err(Error::NotSealed);
        }
        let prefix: [u8; 5] = read_array(input)?;
        let (V1, len) = <(V1, u32)>::from_wire(&prefix)?;
        if len > MAX_FIELDS_LEN {
            return Err(Malformed::Encoding.into());
        }
        bytes.extend(prefix);
        let start = bytes.len();
        input.take(len.into()).read_to_end(&mut bytes)?;
        let mac = read_array(input)?;
        let fields = Fields::from_wire(&bytes[start..])?;
        if fields.flags & !SIGNED != 0 {
            return Err(Malformed::Encoding.into());
        }
        let passphrases = fields.entries.iter().filter(|entry| entry.is_passphrase()).count();
        check_counts(fields.entries.len(), passphrases)?;
        Ok(Self { fields, bytes, mac })
    }

    /// Whether a passphrase can open the file.
    pub fn has_passphrase(&self) -> bool {
        self.fields.entries.iter().any(Entry::is_passphrase)
    }

    /// Whether a private key can open the file.
    pub fn has_keys(&self) -> bool {
        !self.fields.entries.iter().all(Entry::is_passphrase)
    }

    /// Finds the file key with any of `identities`, and checks the header.
    pub fn unlock(&self, identities: &[Identity]) -> Result<Opener, Error> {
        for &identity in identities {
            for entry in &self.fields.entries {
                if let Some(key) = entry.unwrap_with(identity)? {
                    return self.unlock_with_key(&key);
                }
            }
        }
        Err(Error::NotARecipient)
    }

    /// Checks the header with a file key that came by another way, as an attachment's does.
    pub fn unlock_with_key(&self, key: &FileKey) -> Result<Opener, Error> {
        mac(key, &self.fields, &self.bytes).verify(&self.mac).map_err(|_| Error::Damaged)?;
        Ok(Opener::new(self.chunks(key), self.fields.flags == SIGNED))
    }

    pub(super) fn new(fields: Fields, key: &FileKey) -> Self {
        let encoded = fields.to_wire();
        let bytes = [MAGIC, &codec::encode(&(V1, encoded.len() as u32)), &encoded].concat();
        Self { mac: mac(key, &fields, &bytes).finalize(), fields, bytes }
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        [&self.bytes[..], &self.mac].concat()
    }

    pub(super) fn chunks(&self, key: &FileKey) -> Chunks {
        let key = Secret::derive("chisu/1 sealed chunks", &**key, &[&self.fields.salt]);
        Chunks::new(&key, &self.to_bytes())
    }
}

/// Each entry costs a reader an attempt, and a passphrase's attempt is slow by design.
pub(super) fn check_counts(recipients: usize, passphrases: usize) -> Result<(), Error> {
    if recipients > MAX_RECIPIENTS || passphrases > 1 { Err(Error::Recipients) } else { Ok(()) }
}

fn mac(key: &FileKey, fields: &Fields, bytes: &[u8]) -> Hmac {
    Hmac::new(&*Secret::<32>::derive("chisu/1 sealed header", &**key, &[&fields.salt])).chain(bytes)
}

fn read_array<const N: usize>(input: &mut impl Read) -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    match input.read_exact(&mut bytes) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(Error::Damaged),
        read => Ok(read.map(|()| bytes)?),
    }
}

/// The most recipients that a file can have.
pub const MAX_RECIPIENTS: usize = 1024;

pub(super) const SIGNED: u8 = 1;
const MAGIC: &[u8] = b"chisu-sealed";

/// Room for the most recipients of the largest kind, at 1,204 bytes each.
const MAX_FIELDS_LEN: u32 = 2 << 20;
