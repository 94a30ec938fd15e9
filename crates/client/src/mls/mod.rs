//! MLS (RFC 9420) through `mls-rs`: our cipher suite, our rules, and its state in our vault.

mod commit;
mod group;
mod packages;
mod rules;
mod staging;
mod suite;

use chisu_core::codec::Wire;
use chisu_core::environment::Timestamp;
use mls_rs::CipherSuite;
use mls_rs::client_builder::{
    BaseConfig, WithCryptoProvider, WithGroupStateStorage, WithIdentityProvider,
    WithKeyPackageRepo, WithMlsRules,
};
use mls_rs::extension::ExtensionType;
use mls_rs::identity::SigningIdentity;
use mls_rs::identity::basic::BasicCredential;
use mls_rs::time::MlsTime;

pub(crate) use self::commit::{Applied, Package, Prepared};
pub(crate) use self::group::{Group, Unreadable};
pub(crate) use self::packages::KeyPackage;
use self::rules::Rules;
use self::staging::Staging;
use self::suite::Suite;
use crate::device::Device;

type Stores = WithGroupStateStorage<Staging, WithKeyPackageRepo<Staging, BaseConfig>>;
type Config = WithMlsRules<Rules, WithIdentityProvider<Rules, WithCryptoProvider<Suite, Stores>>>;

/// An `mls-rs` client for one group.
fn client(device: &Device, staging: &Staging) -> mls_rs::Client<Config> {
    let credential = BasicCredential::new(device.id().to_wire()).into_credential();
    let key = device.identity.sign.public_key().to_bytes().to_vec();
    let identity = SigningIdentity::new(credential, key.clone().into());
    mls_rs::Client::builder()
        .key_package_repo(staging.clone())
        .group_state_storage(staging.clone())
        .crypto_provider(Suite::new(device))
        .identity_provider(Rules)
        .mls_rules(Rules)
        .extension_type(CHARTER)
        .key_package_lifetime(packages::BACKDATING + packages::LIFETIME)
        // The suite holds the private key. Snapshots get the public one, as a handle.
        .signing_identity(identity, key.into(), SUITE)
        .build()
}

fn mls_time(time: Timestamp) -> MlsTime {
    MlsTime::from_duration_since_epoch(time - Timestamp::EPOCH)
}

// Both are from RFC 9420's ranges for private use.
const SUITE: CipherSuite = CipherSuite::new(0xf0c1);
const CHARTER: ExtensionType = ExtensionType::new(0xf0c1);
