//! Signing for a purpose, and fast operations on other parties' keys.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use chisu_crypto::sm2::{self, CompactKey, PreparedKey, PublicKey, SecretKey, Signature};

use crate::codec;
use crate::environment::Random;
use crate::identity::{Credential, CredentialError, DeviceKeys, DomainKey};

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
    /// The master key vouches for an entry of the audit log.
    Audit,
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
            Self::Audit => b"chisu/1 audit",
            Self::Amendment => b"chisu/1 amendment",
            Self::Header => b"chisu/1 header",
            Self::Mls => b"chisu/1 mls",
            Self::Tls => b"TLSv1.3+GM+Cipher+Suite", // RFC 8998, 3.2.1
        }
    }
}

/// Builds tables for the public keys that keep coming back, and remembers the keys that credentials
/// yield. Clones share all of it, and none of it is secret.
#[derive(Clone, Default)]
pub struct KeyCache {
    alone: Arc<Mutex<HashMap<PublicKey, Usage>>>,
    in_batches: Arc<Mutex<Crowd>>,
    /// By the encoding of a credential and a domain's key.
    vouched: Arc<Mutex<HashMap<Vec<u8>, DeviceKeys>>>,
}

#[derive(Default)]
struct Usage {
    count: u32,
    prepared: Option<Arc<PreparedKey>>,
}

/// The keys that are encrypted to together, which may be thousands.
#[derive(Default)]
struct Crowd {
    batches: u64,
    counts: HashMap<PublicKey, u32>,
    /// Each with the last batch that it was in.
    tables: HashMap<PublicKey, (u64, Arc<CompactKey>)>,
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

    /// As [`Credential::verify`].
    pub fn keys_of(
        &self,
        credential: &Credential,
        domain: &DomainKey,
    ) -> Result<DeviceKeys, CredentialError> {
        let question = codec::encode(&(credential, domain));
        if let Some(keys) = lock(&self.vouched).get(&question) {
            return Ok(keys.clone());
        }
        let keys = credential.verify(domain)?;
        let mut vouched = lock(&self.vouched);
        if vouched.len() == MAX_KEYS {
            vouched.clear();
        }
        vouched.insert(question, keys.clone());
        Ok(keys)
    }

    /// Encrypts each plaintext to its key: by the key's table, if it has earned one.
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
        let tables = lock(&self.in_batches).tables_for(jobs.iter().map(|(key, _)| *key));
        let (mut known, mut new) = (Vec::new(), Vec::new());
        for (&(key, plaintext), table) in jobs.iter().zip(&tables) {
            match table {
                Some(table) => known.push((&**table, plaintext)),
                None => new.push((key, plaintext)),
            }
        }
        let mut known = sm2::batch::encrypt_compact(&known, random).into_iter();
        let mut new = sm2::batch::encrypt(&new, random).into_iter();
        let next = |table: &Option<_>| if table.is_some() { known.next() } else { new.next() };
        tables.iter().filter_map(next).collect()
    }

    fn prepared(&self, key: &PublicKey) -> Option<Arc<PreparedKey>> {
        let mut keys = lock(&self.alone);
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

impl Crowd {
    /// Once the tables are full, only idle ones give way. A group too large for them would otherwise
    /// build them all again for each message.
    fn tables_for<'a>(
        &mut self,
        keys: impl Iterator<Item = &'a PublicKey>,
    ) -> Vec<Option<Arc<CompactKey>>> {
        self.batches += 1;
        let now = self.batches;
        if self.tables.len() == MAX_COMPACT_TABLES {
            self.tables.retain(|_, (used, _)| now - *used < IDLE_BATCHES);
        }
        if self.counts.len() > MAX_COUNTED_KEYS {
            self.counts.clear();
        }
        keys.map(|key| self.table_for(key)).collect()
    }

    fn table_for(&mut self, key: &PublicKey) -> Option<Arc<CompactKey>> {
        if let Some((used, table)) = self.tables.get_mut(key) {
            *used = self.batches;
            return Some(table.clone());
        }
        let count = self.counts.entry(*key).or_default();
        *count = count.saturating_add(1);
        if *count < USES_BEFORE_COMPACT_TABLE || self.tables.len() == MAX_COMPACT_TABLES {
            return None;
        }
        self.counts.remove(key);
        let table = Arc::new(CompactKey::new(key));
        self.tables.insert(*key, (self.batches, table.clone()));
        Some(table)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// By then the plain operations have cost about as much as the table will.
const USES_BEFORE_TABLE: u32 = 16;
const USES_BEFORE_COMPACT_TABLE: u32 = 4;

/// Bounds the tables' memory. A full cache starts again, and busy keys are soon back.
const MAX_KEYS: usize = 128;

/// They take 16 MiB.
const MAX_COMPACT_TABLES: usize = 4096;
const IDLE_BATCHES: u64 = 1024;

/// Above the devices of the largest group.
const MAX_COUNTED_KEYS: usize = 1 << 15;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::World;

    #[test]
    fn a_batch_keeps_its_order_while_some_of_its_keys_have_tables() {
        let (random, cache) = (&mut World::new(1).random, KeyCache::default());
        let keys = sm2::batch::generate(9, random);
        for round in 0..9 {
            // Each round brings in one more key, and every third sits one out.
            let chosen = Vec::from_iter((0..=round).rev().filter(|at| (at + round) % 3 > 0));
            let texts = Vec::from_iter(chosen.iter().map(|&at| [at as u8; 32]));
            let jobs =
                chosen.iter().zip(&texts).map(|(&at, text)| (keys[at].public_key(), &text[..]));
            let sealed = cache.encrypt(&Vec::from_iter(jobs), random);
            let opened = chosen
                .iter()
                .zip(sealed)
                .map(|(&at, it)| keys[at].decrypt(&it.unwrap()).unwrap().to_vec());
            assert!(opened.eq(texts));
        }
        assert!((1..9).contains(&lock(&cache.in_batches).tables.len()));
    }

    #[test]
    fn a_remembered_credential_vouches_for_no_other_claim_or_authority() {
        let (mut world, cache) = (World::new(1), KeyCache::default());
        let credential = world.enrol("alice").credential;
        let mut moved = credential.clone();
        moved.claim.sign_w = moved.claim.decrypt_w;
        for _ in 0..2 {
            let keys = cache.keys_of(&credential, &world.domain).unwrap();
            assert_eq!(Ok(keys), credential.verify(&world.domain));
            assert!(cache.keys_of(&moved, &world.domain).is_err());
            assert!(cache.keys_of(&credential, &World::new(2).domain).is_err());
        }
    }

    #[test]
    fn full_tables_make_room_only_when_some_are_idle() {
        let keys = sm2::batch::generate(MAX_COMPACT_TABLES + 1, &mut World::new(1).random);
        let (mut crowd, keys) = (Crowd::default(), keys.iter().map(SecretKey::public_key));
        for _ in 0..=USES_BEFORE_COMPACT_TABLE {
            crowd.tables_for(keys.clone());
        }
        let last = keys.skip(MAX_COMPACT_TABLES);
        let waited = (1..).find(|_| crowd.tables_for(last.clone())[0].is_some());
        assert_eq!((waited, crowd.tables.len()), (Some(IDLE_BATCHES), 1));
    }
}
