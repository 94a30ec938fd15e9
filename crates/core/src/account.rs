//! An account's devices: the credentials that its key has signed, less the revocations.

use chisu_crypto::sm2::{PublicKey, SecretKey, Signature};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use crate::address::Address;
use crate::codec::{self, V1};
use crate::environment::{Random, Timestamp};
use crate::identity::{Credential, DomainKey};
use crate::ids::DeviceId;
use crate::keys::Purpose;
use crate::profile::Profile;

/// What the directory holds for one name.
#[derive(Clone, Debug, Default, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Listing {
    /// The present account's devices, revoked ones too: their earlier mail must still verify.
    pub devices: Vec<Listed>,
    /// For this account, and for those that had the name before it.
    pub revocations: Vec<Revocation>,
    /// Their name and department.
    pub profile: Profile,
    /// Its holder has left the organisation, and nobody has been invited in their place.
    pub is_vacant: bool,
}

/// One device in the directory.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Listed {
    /// Its credential.
    pub credential: Credential,
    /// When it last found its vault to be an old copy. A change tells senders to check on it.
    pub renewed_at: Timestamp,
}

/// The end of a device or of a whole account, signed by the account key or the master key.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Revocation {
    version: V1,
    /// Whose.
    pub address: Address,
    /// Which of the accounts that have had that address.
    #[mls_codec(with = "codec::point")]
    pub account_key: PublicKey,
    /// The device, or `None` for all that the account has or will have.
    pub device: Option<DeviceId>,
    #[mls_codec(with = "codec::signature")]
    signature: Signature,
}

impl Revocation {
    /// Signs a revocation with the account's key or the master key.
    pub fn sign(
        (address, account_key): (&Address, &PublicKey),
        device: Option<DeviceId>,
        signer: &SecretKey,
        random: &mut Random,
    ) -> Self {
        let signed = signed_bytes(address, account_key, device);
        let signature = Purpose::Revocation.sign(signer, &signed, random);
        Self { version: V1, address: address.clone(), account_key: *account_key, device, signature }
    }

    /// Whether the account, or the authority of its domain, signed it.
    pub fn is_genuine(&self, domain: &DomainKey) -> bool {
        let signed = signed_bytes(&self.address, &self.account_key, self.device);
        let by = |key| Purpose::Revocation.verifies(key, &signed, &self.signature);
        self.address.domain == domain.name && (by(&self.account_key) || by(&domain.master))
    }

    /// Whether it ends this device of the account with this key.
    pub fn covers(&self, account_key: &PublicKey, device: DeviceId) -> bool {
        self.account_key == *account_key && self.device.is_none_or(|revoked| revoked == device)
    }
}

impl Listing {
    /// The present account's key.
    pub fn account_key(&self) -> Option<&PublicKey> {
        self.devices.first().map(|listed| &listed.credential.claim.account_key)
    }

    /// Whether a revocation covers `credential`.
    pub fn revokes(&self, Credential { claim, .. }: &Credential) -> bool {
        self.revocations.iter().any(|gone| gone.covers(&claim.account_key, claim.device))
    }
}

fn signed_bytes(address: &Address, account_key: &PublicKey, device: Option<DeviceId>) -> Vec<u8> {
    codec::encode(&((V1, address), (account_key.to_bytes(), device)))
}
