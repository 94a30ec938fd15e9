//! Signing for a purpose, and fast operations on other parties' keys.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use chisu_crypto::sm2::{self, PreparedKey, PublicKey, SecretKey, Signature};

use crate::environment::Random;

/// What a signature is for. Each purpose has its own SM2 signer id, so that a signature made for
/// one is worthless for another.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    /// An account key vouches for a device.
    Credential,
    /// An account key, or the master key, withdraws a device or an account.
    Revocation,
    /// An account key replaces its backup.
    Backup,
    /// A device changes a group's roster.
    Amendment,
    /// A device vouches for an envelope's header.
    Header,
    /// A device signs inside MLS.
    Mls,
    /// Either end signs a TLS handshake.
    Tls,
}

impl Purpose {
    /// Signs `message` for this purpose.
    #[expect(clippy::expect_used, reason = "signing refuses only an id of 8 KiB")]
    pub fn sign(self, key: &SecretKey, message: &[u8], random: &mut Random) -> Signature {
        key.sign(self.signer_id(), message, random).expect("the signer id is short")
    }

    /// Whether `key` signed `message` for this purpose.
    #[must_use]
    pub fn verifies(self, key: &PublicKey, message: &[u8], signature: &Signature) -> bool {
        key.verify(self.signer_id(), message, signature).is_ok()
    }

    fn signer_id(self) -> &'static [u8] {
        match self {
            Self::Credential => b"chisu/1 credential",
            Self::Revocation => b"chisu/1 revocation",
            Self::Backup => b"chisu/1 backup",
            Self::Amendment => b"chisu/1 amendment",
            Self::Header => b"chisu/1 header",
            Self::Mls => b"chisu/1 mls",
            Self::Tls => b"TLSv1.3+GM+Cipher+Suite", // RFC 8998, 3.2.1
        }
    }
}

/// Builds tables for the public keys that keep coming back. Clones share them.
#[derive(Clone, Default)]
pub struct KeyCache(Arc<Mutex<HashMap<PublicKey, Usage>>>);

#[derive(Default)]
struct Usage {
    count: u32,
    prepared: Option<Arc<PreparedKey>>,
}

impl KeyCache {
    /// As [`Purpose::verifies`].
    #[must_use]
    pub fn verifies(
        &self,
        purpose: Purpose,
        key: &PublicKey,
        message: &[u8],
        signature: &Signature,
    ) -> bool {
        match self.prepared(key) {
            Some(prepared) => prepared.verify(purpose.signer_id(), message, signature).is_ok(),
            None => purpose.verifies(key, message, signature),
        }
    }

    /// Encrypts each plaintext to its key: alone by the key's table, or as one batch.
    pub(crate) fn encrypt(
        &self,
        jobs: &[(&PublicKey, &[u8])],
        random: &mut Random,
    ) -> Vec<Result<Vec<u8>, sm2::Error>> {
        if let [(key, plaintext)] = jobs
            && let Some(prepared) = self.prepared(key)
        {
            return vec![prepared.encrypt(plaintext, random)];
        }
        sm2::batch::encrypt(jobs, random)
    }

    fn prepared(&self, key: &PublicKey) -> Option<Arc<PreparedKey>> {
        let mut keys = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if keys.len() == MAX_KEYS && !keys.contains_key(key) {
            keys.clear();
        }
        let usage = keys.entry(*key).or_default();
        usage.count = usage.count.saturating_add(1);
        if usage.count == USES_BEFORE_TABLE {
            usage.prepared = Some(Arc::new(PreparedKey::new(key)));
        }
        usage.prepared.clone()
    }
}

/// By then the plain operations have cost about as much as the table will.
const USES_BEFORE_TABLE: u32 = 16;

/// Bounds the tables' memory. A full cache starts again, and busy keys are soon back.
const MAX_KEYS: usize = 128;
