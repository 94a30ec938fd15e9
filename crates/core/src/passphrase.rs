//! A key wrapped under a passphrase, by Argon2id.

use argon2::{Algorithm, Argon2, Block, Params, Version};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};
use unicode_normalization::UnicodeNormalization;
use zeroize::Zeroizing;

use crate::codec::V1;
use crate::environment::Random;
use crate::secret::Secret;
use crate::storage_key::StorageKey;

/// A root key that only its passphrase opens.
#[derive(Clone, Debug, MlsSize, MlsEncode, MlsDecode)]
pub struct WrappedKey {
    version: V1,
    cost: Cost,
    salt: [u8; 16],
    sealed: Vec<u8>,
}

/// What one guess at a passphrase costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Cost {
    /// Memory, in KiB.
    pub memory_kib: u32,
    /// Passes over that memory.
    pub passes: u32,
    /// Lanes, which cores can share.
    pub lanes: u32,
}

impl Default for Cost {
    /// RFC 9106's choice for machines that cannot spare 2 GiB.
    fn default() -> Self {
        Self { memory_kib: 64 << 10, passes: 3, lanes: 4 }
    }
}

/// Why a key could not be wrapped or unwrapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PassphraseError {
    /// An empty passphrase protects nothing.
    #[error("the passphrase is empty; choose one of several words")]
    Empty,
    /// The wrapped key does not open.
    #[error("wrong passphrase; check it and try again")]
    Wrong,
    /// The stored cost is invalid, or more than any genuine file asks.
    #[error("the passphrase's Argon2 cost is invalid, or above 1 GiB or {MAX_PASSES} passes")]
    Cost,
}

impl WrappedKey {
    /// Wraps `key` under a fresh salt.
    pub fn wrap(
        key: &Secret<32>,
        passphrase: &str,
        cost: Cost,
        random: &mut Random,
    ) -> Result<Self, PassphraseError> {
        if passphrase.is_empty() {
            return Err(PassphraseError::Empty);
        }
        let salt = random.bytes();
        let sealed = stretch(passphrase, &salt, cost)?.seal(&ROW, key, random);
        Ok(Self { version: V1, cost, salt, sealed })
    }

    /// The key, if `passphrase` is right.
    pub fn open(&self, passphrase: &str) -> Result<Secret<32>, PassphraseError> {
        let wrapping = stretch(passphrase, &self.salt, self.cost)?;
        wrapping.open(&ROW, &self.sealed).map_err(|_| PassphraseError::Wrong)
    }

    /// The cost that it was wrapped at.
    pub fn cost(&self) -> Cost {
        self.cost
    }
}

fn stretch(passphrase: &str, salt: &[u8], cost: Cost) -> Result<StorageKey, PassphraseError> {
    if cost.memory_kib > MAX_MEMORY_KIB || cost.passes > MAX_PASSES || cost.lanes > MAX_LANES {
        return Err(PassphraseError::Cost);
    }
    let params = Params::new(cost.memory_kib, cost.passes, cost.lanes, None)
        .map_err(|_| PassphraseError::Cost)?;
    // Systems differ in how they type an accent. NFC at most triples the length, so this buffer
    // never moves and leaves no copy.
    let mut normal = Zeroizing::new(String::with_capacity(3 * passphrase.len()));
    normal.extend(passphrase.nfc());
    let mut memory =
        Zeroizing::new(vec![Block::default(); params.block_count()].into_boxed_slice());
    let mut root = Zeroizing::new([0; 32]);
    Argon2::new(Algorithm::Argon2id, Version::V0x13, params)
        .hash_password_into_with_memory(normal.as_bytes(), salt, &mut *root, &mut **memory)
        .map_err(|_| PassphraseError::Cost)?;
    Ok(StorageKey::new(&*root))
}

const ROW: &str = "wrapped key";
const MAX_MEMORY_KIB: u32 = 1 << 20;
const MAX_PASSES: u32 = 16;
const MAX_LANES: u32 = 16;

#[cfg(test)]
mod tests {
    use super::*;

    const CHEAP: Cost = Cost { memory_kib: 8, passes: 1, lanes: 1 };

    #[test]
    fn only_the_passphrase_opens_the_key_however_its_accents_are_typed() {
        let mut random = Random::system();
        let key = Secret::random(&mut random);
        let wrapped = WrappedKey::wrap(&key, "caf\u{e9} 尺素", CHEAP, &mut random).unwrap();
        assert_eq!(wrapped.open("cafe\u{301} 尺素"), Ok(key.clone()));
        assert_eq!(wrapped.open("cafe 尺素"), Err(PassphraseError::Wrong));
        let empty = WrappedKey::wrap(&key, "", CHEAP, &mut random);
        assert_eq!(empty.unwrap_err(), PassphraseError::Empty);
    }

    #[test]
    fn a_ruinous_cost_is_refused_before_it_is_paid() {
        let mut random = Random::system();
        let wrapped =
            WrappedKey::wrap(&Secret::random(&mut random), "x", CHEAP, &mut random).unwrap();
        for cost in [
            Cost { memory_kib: u32::MAX, ..CHEAP },
            Cost { passes: u32::MAX, ..CHEAP },
            Cost { lanes: u32::MAX, ..CHEAP },
            Cost { lanes: 0, ..CHEAP },
        ] {
            assert_eq!(
                WrappedKey { cost, ..wrapped.clone() }.open("x"),
                Err(PassphraseError::Cost)
            );
        }
    }
}
