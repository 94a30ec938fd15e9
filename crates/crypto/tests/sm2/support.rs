//! Vector files and repeatable randomness.

use super::{PublicKey, SecretKey};
use rand::{SeedableRng, rngs::StdRng};
use rand_core::{Infallible, TryCryptoRng, TryRng, utils};
use serde_json::Value;

// Built in, because an emulated machine has no copy of the repository.
pub const SIGN: &str = include_str!("../vectors/sm2-sign.json");
pub const ENCRYPT: &str = include_str!("../vectors/sm2-encrypt.json");
pub const EXCHANGE: &str = include_str!("../vectors/sm2-key-exchange.json");
pub const CERTIFICATELESS: &str = include_str!("../vectors/gmt0130.json");

pub struct Case(Value);

impl Case {
    pub fn all(file: &str) -> Vec<Self> {
        let cases: Vec<Value> = serde_json::from_str(file).unwrap();
        assert!(!cases.is_empty());
        cases.into_iter().map(Self).collect()
    }

    pub fn bytes(&self, field: &str) -> Vec<u8> {
        hex::decode(self.0[field].as_str().unwrap()).unwrap()
    }

    pub fn array(&self, field: &str) -> [u8; 32] {
        self.bytes(field).try_into().unwrap()
    }

    pub fn joined(&self, fields: &[&str]) -> Vec<u8> {
        fields.iter().flat_map(|field| self.bytes(field)).collect()
    }

    pub fn secret(&self, field: &str) -> SecretKey {
        SecretKey::from_bytes(&self.bytes(field)).unwrap()
    }

    pub fn public(&self, field: &str) -> PublicKey {
        PublicKey::from_bytes(&self.bytes(field)).unwrap()
    }
}

pub fn seeded(seed: u64) -> StdRng {
    StdRng::seed_from_u64(seed)
}

/// A generator that gives these bytes, over and over.
pub struct Replay(std::iter::Cycle<std::vec::IntoIter<u8>>);

impl Replay {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self(bytes.into_iter().cycle())
    }
}

impl TryRng for Replay {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        utils::next_word_via_fill(self)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        utils::next_word_via_fill(self)
    }

    fn try_fill_bytes(&mut self, out: &mut [u8]) -> Result<(), Infallible> {
        out.fill_with(|| self.0.next().unwrap());
        Ok(())
    }
}

impl TryCryptoRng for Replay {}
