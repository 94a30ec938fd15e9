//! Encrypt before store: sealed values and blinded look-up keys, for the vault and the relay.

use chisu_crypto::{sm3, sm4};
use mls_rs_codec::MlsEncode;
use zeroize::Zeroizing;

use crate::codec::{self, Malformed, V1, Wire};
use crate::environment::Random;
use crate::secret::Secret;

/// The two keys that a store's root key yields.
#[derive(Clone)]
pub struct StorageKey {
    cipher: sm4::Gcm,
    blinder: sm3::Hmac,
}

/// A look-up key that tells nothing about what it stands for.
pub type Blinded = [u8; 16];

/// Why a sealed value did not open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OpenError {
    /// The tag fails: another key, another row, or changed bytes.
    #[error("a stored value was changed, moved or sealed under another key")]
    Changed,
    /// The value is genuine, but this release cannot read it.
    #[error("cannot read a stored value: {0}")]
    Malformed(#[from] Malformed),
}

impl StorageKey {
    /// Derives the keys from a root of at least 128 bits.
    pub fn new(root: &[u8]) -> Self {
        Self {
            cipher: sm4::Gcm::new(&Secret::derive("chisu/1 storage seal", root, &[])),
            blinder: sm3::Hmac::new(&*Secret::<32>::derive("chisu/1 storage blind", root, &[])),
        }
    }

    /// Blinds `value`. Each `space` has its own blinding, so rows in two cannot be matched.
    pub fn blind(&self, space: &str, value: &impl MlsEncode) -> Blinded {
        let input = Zeroizing::new(codec::encode(&(space, value)));
        let mac = self.blinder.clone().chain(&*input).finalize();
        std::array::from_fn(|index| mac[index])
    }

    /// Seals `value` under a random nonce, so that it opens only for the same `row`.
    #[expect(clippy::expect_used, reason = "GCM takes 64 GiB, and an encoding is under 1 GiB")]
    pub fn seal(
        &self,
        row: &impl MlsEncode,
        value: &impl MlsEncode,
        random: &mut Random,
    ) -> Vec<u8> {
        let (aad, plain) = (codec::encode(&(V1, row)), Zeroizing::new(codec::encode(value)));
        // Hashing in the content keeps nonces apart even if the generator repeats itself. The
        // leading zero is an empty space, which no look-up key has.
        let mix = self.blinder.clone().chain([0]).chain(random.bytes::<NONCE_LEN>());
        // A long value is hashed a stretch to a lane first.
        let (stretches, rest) = plain.as_chunks::<HEDGE_STRETCH>();
        let digests = Zeroizing::new(sm3::digest_many(stretches));
        let mix = mix.chain((stretches.len() as u32).to_be_bytes()).chain(digests.as_flattened());
        let nonce = &mix.chain(&aad).chain(rest).finalize()[..NONCE_LEN];
        let sealed = self.cipher.seal(nonce, &aad, &plain);
        [&[V1::BYTE][..], nonce, &sealed.expect("the value fits GCM")].concat()
    }

    /// Opens what [`seal`](Self::seal) made for `row`.
    pub fn open<T: Wire>(&self, row: &impl MlsEncode, sealed: &[u8]) -> Result<T, OpenError> {
        Ok(T::from_wire(&self.open_bytes(row, sealed)?)?)
    }

    /// As [`open`](Self::open), leaving the value in its encoding.
    pub fn open_bytes(
        &self,
        row: &impl MlsEncode,
        sealed: &[u8],
    ) -> Result<Zeroizing<Vec<u8>>, OpenError> {
        let (prefix, sealed) = sealed.split_at_checked(1 + NONCE_LEN).ok_or(OpenError::Changed)?;
        let (version, nonce) = <(V1, [u8; NONCE_LEN])>::from_wire(prefix)?;
        let plain = self.cipher.open(&nonce, &codec::encode(&(version, row)), sealed);
        plain.map(Zeroizing::new).map_err(|_| OpenError::Changed)
    }
}

const HEDGE_STRETCH: usize = 2 << 10;

/// Random nonces of this length are safe for 2^32 values under one key.
const NONCE_LEN: usize = 12;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_opens_only_whole_in_its_row_and_under_its_key() {
        let key = StorageKey::new(&[1; 32]);
        let sealed = key.seal(&7u8, &"尺素", &mut Random::system());
        assert_eq!(key.open(&7u8, &sealed), Ok("尺素".to_owned()));
        assert_ne!(sealed, key.seal(&7u8, &"尺素", &mut Random::system()));

        assert_eq!(key.open::<String>(&8u8, &sealed), Err(OpenError::Changed));
        assert_eq!(
            StorageKey::new(&[2; 32]).open::<String>(&7u8, &sealed),
            Err(OpenError::Changed)
        );
        for at in 0..sealed.len() {
            let mut changed = sealed.clone();
            changed[at] ^= 0x10;
            assert!(key.open::<String>(&7u8, &changed).is_err());
            assert!(key.open::<String>(&7u8, &sealed[..at]).is_err());
        }
    }

    #[test]
    fn blinding_depends_on_key_space_and_value() {
        let key = StorageKey::new(&[1; 32]);
        assert_eq!(key.blind("a", &"bc"), key.blind("a", &"bc"));
        assert_ne!(key.blind("a", &"bc"), key.blind("ab", &"c"));
        assert_ne!(key.blind("a", &"bc"), StorageKey::new(&[2; 32]).blind("a", &"bc"));
    }

    #[test]
    fn a_generator_that_repeats_itself_repeats_no_nonce() {
        let key = StorageKey::new(b"sixteen byte key");
        let nonces = [(1u8, "yes"), (1, "no!"), (2, "yes")].map(|(row, value)| {
            let mut random =
                Random::new(<rand::rngs::StdRng as rand::SeedableRng>::seed_from_u64(1));
            key.seal(&row, &value, &mut random)[1..=NONCE_LEN].to_vec()
        });
        assert_eq!(std::collections::HashSet::from(nonces).len(), 3);
    }
}
