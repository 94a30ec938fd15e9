//! Public keys with a table of their multiples.

use super::curve::{Table, Teeth};
use super::encrypt::{encrypt_with, with_header};
use super::sign::Claim;
use super::{Error, PublicKey, Signature};
use rand_core::CryptoRng;
use std::fmt;

/// A public key that verifies and encrypts about three times as fast, for one met again and again.
///
/// Its table takes 86 KiB, and costs as much to build as it saves in about nine uses.
#[derive(Clone)]
pub struct PreparedKey {
    key: PublicKey,
    table: Table,
}

/// A public key that [encrypts in a batch](super::batch::encrypt_compact) twice as fast, for when
/// there are too many to prepare.
///
/// Its table takes 4 KiB, and costs as much to build as it saves in about three uses.
#[derive(Clone)]
pub struct CompactKey {
    key: PublicKey,
    pub(super) table: Teeth,
}

impl PreparedKey {
    /// Builds the table.
    pub fn new(key: &PublicKey) -> Self {
        Self { key: *key, table: Table::new(key.point()) }
    }

    /// The key that was prepared.
    pub fn public_key(&self) -> &PublicKey {
        &self.key
    }

    /// As [`PublicKey::verify`].
    pub fn verify(&self, id: &[u8], message: &[u8], signature: &Signature) -> Result<(), Error> {
        self.verify_digest(&self.key.digest(id, message)?, signature)
    }

    /// As [`PublicKey::verify_digest`].
    pub fn verify_digest(&self, digest: &[u8; 32], signature: &Signature) -> Result<(), Error> {
        Claim::new(digest, signature)?.check_with(|t| self.table.mul_vartime(t))
    }

    /// As [`PublicKey::encrypt`].
    pub fn encrypt(
        &self,
        plaintext: &[u8],
        rng: &mut (impl CryptoRng + ?Sized),
    ) -> Result<Vec<u8>, Error> {
        with_header(plaintext, |data| encrypt_with(|k| self.table.mul(k), data, rng))
    }
}

impl CompactKey {
    /// Builds the table.
    pub fn new(key: &PublicKey) -> Self {
        Self { key: *key, table: Teeth::new(key.point()) }
    }

    /// The key that the table is for.
    pub fn public_key(&self) -> &PublicKey {
        &self.key
    }
}

impl fmt::Debug for CompactKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CompactKey").field("key", &self.key).finish_non_exhaustive()
    }
}

impl fmt::Debug for PreparedKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PreparedKey").field("key", &self.key).finish_non_exhaustive()
    }
}
