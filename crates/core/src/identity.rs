//! Certificateless identity with two locks: the authority's half of each key (GM/T 0130), and the
//! account key's signature.

use chisu_crypto::sm2::{self, PublicKey, SecretKey, Signature, certificateless};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use crate::address::{Address, Domain, Endpoint};
use crate::codec::{self, V1};
use crate::environment::Random;
use crate::ids::{DeviceId, Route};
use crate::keys::Purpose;

/// A domain and its authority's master public key: all that is needed to compute its keys.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct DomainKey {
    /// The domain.
    pub name: Domain,
    /// The master public key.
    #[mls_codec(with = "codec::compressed_point")]
    pub master: PublicKey,
}

impl DomainKey {
    /// What the ids of this domain's devices, slots and blobs end in.
    pub fn route(&self) -> Route {
        Route::to(&self.name)
    }
}

/// How to reach a domain's relay and know it.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct RelayCard {
    /// The domain that it serves.
    pub domain: DomainKey,
    /// The point W of its key.
    #[mls_codec(with = "codec::compressed_point")]
    pub w: PublicKey,
    /// Its addresses, in the order to try them.
    pub addresses: Vec<Endpoint>,
}

impl RelayCard {
    /// The key that the relay must prove.
    pub fn public_key(&self) -> Result<PublicKey, sm2::Error> {
        certificateless::public_key(&self.domain.master, &relay_id(&self.domain.name), &self.w)
    }
}

/// What a device's key is for.
#[derive(Clone, Copy, Debug)]
pub enum KeyUse {
    /// Headers, MLS and the link.
    Sign = 1,
    /// SC2.
    Decrypt = 2,
}

/// The GM/T 0130 identity string of a device's key.
pub fn device_id(key_use: KeyUse, address: &Address, device: DeviceId) -> Vec<u8> {
    codec::encode(&((V1, [DEVICE_ROLE, key_use as u8]), (address, device)))
}

/// The GM/T 0130 identity string of a relay's key.
pub fn relay_id(domain: &Domain) -> Vec<u8> {
    codec::encode(&((V1, [RELAY_ROLE, KeyUse::Sign as u8]), domain))
}

/// A device's claim to an address, signed by the account key.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Credential {
    /// What is claimed.
    pub claim: Claim,
    #[mls_codec(with = "codec::signature")]
    signature: Signature,
}

/// The signed part of a [`Credential`].
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Claim {
    /// The format.
    pub version: V1,
    /// Whose device it is.
    pub address: Address,
    /// Which device.
    pub device: DeviceId,
    /// The point W of its signing key.
    #[mls_codec(with = "codec::point")]
    pub sign_w: PublicKey,
    /// The point W of its decryption key.
    #[mls_codec(with = "codec::point")]
    pub decrypt_w: PublicKey,
    /// The account key that signs this.
    #[mls_codec(with = "codec::point")]
    pub account_key: PublicKey,
}

impl Claim {
    /// Signs the claim. The signature covers the master key too, so that nobody can pair these
    /// points with another authority whose key yields private keys that they know.
    pub fn sign(self, domain: &DomainKey, account: &SecretKey, random: &mut Random) -> Credential {
        let signature = Purpose::Credential.sign(account, &self.signed_bytes(domain), random);
        Credential { claim: self, signature }
    }

    fn signed_bytes(&self, domain: &DomainKey) -> Vec<u8> {
        codec::encode(&(self, domain))
    }
}

impl Credential {
    /// Checks the account key's signature and computes the device's public keys. Whether that
    /// account key is the right one is the caller's question, for a pin or a roster to answer.
    pub fn verify(&self, domain: &DomainKey) -> Result<DeviceKeys, CredentialError> {
        let Claim { address, device, sign_w, decrypt_w, account_key, .. } = &self.claim;
        if address.domain != domain.name || device.route() != domain.route() {
            return Err(CredentialError::OtherDomain);
        }
        let signed = self.claim.signed_bytes(domain);
        if !Purpose::Credential.verifies(account_key, &signed, &self.signature) {
            return Err(CredentialError::Signature);
        }
        let key = |key_use: KeyUse, w: &PublicKey| {
            certificateless::public_key(&domain.master, &device_id(key_use, address, *device), w)
                .map_err(|_| CredentialError::NoKey)
        };
        Ok(DeviceKeys {
            device: *device,
            sign: key(KeyUse::Sign, sign_w)?,
            decrypt: key(KeyUse::Decrypt, decrypt_w)?,
        })
    }
}

/// The public keys that a verified credential yields.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct DeviceKeys {
    /// The device.
    pub device: DeviceId,
    /// Verifies its signatures.
    #[mls_codec(with = "codec::point")]
    pub sign: PublicKey,
    /// Lu's RPUK: SC2 is encrypted to it.
    #[mls_codec(with = "codec::point")]
    pub decrypt: PublicKey,
}

/// Why a credential is worthless.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CredentialError {
    /// Its address or its device id names a domain other than the one whose key was given.
    #[error("the credential belongs to another domain")]
    OtherDomain,
    /// The account key did not sign it.
    #[error("the credential is not signed by its account key")]
    Signature,
    /// A point W leads to the point at infinity.
    #[error("the credential yields no valid key")]
    NoKey,
}

const DEVICE_ROLE: u8 = 1;
const RELAY_ROLE: u8 = 2;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::World;

    #[test]
    fn anyone_computes_the_keys_that_the_device_holds() {
        let mut world = World::new(1);
        let alice = world.enrol("alice");
        let keys = alice.credential.verify(&world.domain).unwrap();
        assert_eq!(&keys.sign, alice.sign.public_key());
        assert_eq!(&keys.decrypt, alice.decrypt.public_key());
        assert_ne!(keys.sign, keys.decrypt);
    }

    #[test]
    fn a_credential_holds_for_one_name_device_and_authority() {
        let mut world = World::new(2);
        let credential = world.enrol("alice").credential;

        let mut renamed = credential.clone();
        renamed.claim.address.name = "bob".parse().unwrap();
        assert_eq!(renamed.verify(&world.domain), Err(CredentialError::Signature));

        let mut moved = credential.clone();
        moved.claim.device.0[0] ^= 1;
        assert_eq!(moved.verify(&world.domain), Err(CredentialError::Signature));

        let mut abroad = credential.clone();
        abroad.claim.device = abroad.claim.device.at(Route::to(&"example.net".parse().unwrap()));
        assert_eq!(abroad.verify(&world.domain), Err(CredentialError::OtherDomain));

        assert_eq!(credential.verify(&World::new(3).domain), Err(CredentialError::Signature));
        world.domain.name = "example.net".parse().unwrap();
        assert_eq!(credential.verify(&world.domain), Err(CredentialError::OtherDomain));
    }

    #[test]
    fn identity_strings_are_as_specified() {
        let address = "al@x.y".parse().unwrap();
        let expected = [&b"\x01\x01\x02\x02al\x03x.y"[..], &[7; 16]].concat();
        assert_eq!(device_id(KeyUse::Decrypt, &address, DeviceId([7; 16])), expected);
        assert_eq!(relay_id(&address.domain), b"\x01\x02\x01\x03x.y");
    }
}
