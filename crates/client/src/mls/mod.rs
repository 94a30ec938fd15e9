//! MLS (RFC 9420) through `mls-rs`: our cipher suite, our rules, and its state in our vault.

mod group;
mod packages;
mod rules;
mod staging;
mod suite;

use std::sync::Arc;

use chisu_core::codec::Wire;
use chisu_core::environment::Timestamp;
use chisu_core::roster::Roster;
use mls_rs::CipherSuite;
use mls_rs::client_builder::{
    BaseConfig, WithCryptoProvider, WithGroupStateStorage, WithIdentityProvider,
    WithKeyPackageRepo, WithMlsRules,
};
use mls_rs::extension::ExtensionType;
use mls_rs::identity::{Credential, CredentialType, CustomCredential, SigningIdentity};
use mls_rs::time::MlsTime;

pub(crate) use self::group::{Group, Unreadable};
pub(crate) use self::packages::KeyPackage;
use self::rules::Rules;
use self::staging::Staging;
use self::suite::Suite;
use crate::device::Device;

type Stores = WithGroupStateStorage<Staging, WithKeyPackageRepo<Staging, BaseConfig>>;
type Config = WithMlsRules<Rules, WithIdentityProvider<Rules, WithCryptoProvider<Suite, Stores>>>;

/// An `mls-rs` client for one group, which it judges by `roster`.
fn client(
    device: &Device,
    roster: Option<Arc<Roster>>,
    staging: &Staging,
) -> mls_rs::Client<Config> {
    let credential = CustomCredential::new(CREDENTIAL, device.identity.credential.to_wire());
    let key = device.identity.sign.public_key().to_bytes().to_vec();
    let identity = SigningIdentity::new(Credential::Custom(credential), key.clone().into());
    mls_rs::Client::builder()
        .key_package_repo(staging.clone())
        .group_state_storage(staging.clone())
        .crypto_provider(Suite::new(device))
        .identity_provider(Rules(roster.clone()))
        .mls_rules(Rules(roster))
        .extension_type(CHARTER)
        .key_package_lifetime(packages::BACKDATING + packages::LIFETIME)
        // The suite holds the private key. Snapshots get the public one, as a handle.
        .signing_identity(identity, key.into(), SUITE)
        .build()
}

fn mls_time(time: Timestamp) -> MlsTime {
    MlsTime::from_duration_since_epoch(time - Timestamp::EPOCH)
}

// All three are from RFC 9420's ranges for private use.
const SUITE: CipherSuite = CipherSuite::new(0xf0c1);
const CREDENTIAL: CredentialType = CredentialType::new(0xf0c1);
const CHARTER: ExtensionType = ExtensionType::new(0xf0c1);
