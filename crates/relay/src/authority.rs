//! The domain's secrets, each in a file of its own outside the database, and issuing keys.

use std::path::Path;

use chisu_core::account::Revocation;
use chisu_core::address::{Address, Domain, Endpoint};
use chisu_core::codec::{self, V1, Wire};
use chisu_core::environment::Random;
use chisu_core::identity::{DomainKey, RelayCard, relay_id};
use chisu_core::private_files;
use chisu_core::secret::Secret;
use chisu_core::storage_key::StorageKey;
use chisu_crypto::sm2::certificateless::{self, PartialKey};
use chisu_crypto::sm2::{self, PublicKey, SecretKey};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};
use zeroize::Zeroizing;

use crate::Error;

pub(crate) struct Authority {
    pub domain: DomainKey,
    pub storage: StorageKey,
    master: SecretKey,
    relay: RelayKeyFile,
}

#[derive(MlsSize, MlsEncode, MlsDecode)]
struct MasterKeyFile {
    version: V1,
    #[mls_codec(with = "codec::secret_key")]
    key: SecretKey,
}

#[derive(MlsSize, MlsEncode, MlsDecode)]
struct RelayKeyFile {
    version: V1,
    domain: Domain,
    #[mls_codec(with = "codec::point")]
    w: PublicKey,
    #[mls_codec(with = "codec::secret_key")]
    key: SecretKey,
}

type StorageKeyFile = (V1, Secret<32>);

impl Authority {
    pub fn load(folder: &Path) -> Result<Self, Error> {
        let MasterKeyFile { key: master, .. } = read(folder, MASTER_KEY)?;
        let relay: RelayKeyFile = read(folder, RELAY_KEY)?;
        let (_, storage): StorageKeyFile = read(folder, STORAGE_KEY)?;
        let domain = DomainKey { name: relay.domain.clone(), master: *master.public_key() };
        let authority = Self { domain, storage: StorageKey::new(&*storage), master, relay };
        if authority.card(Vec::new()).public_key().as_ref() != Ok(authority.link_key().public_key())
        {
            return Err(Error::KeysMismatch(folder.into()));
        }
        Ok(authority)
    }

    /// Makes each key file that does not exist. No key is ever replaced.
    pub fn create_missing_keys(
        folder: &Path,
        domain: &Domain,
        random: &mut Random,
    ) -> Result<(), Error> {
        let key = SecretKey::generate(random);
        write_unless_present(folder, MASTER_KEY, &MasterKeyFile { version: V1, key })?;
        write_unless_present(folder, STORAGE_KEY, &(V1, Secret::<32>::random(random)))?;

        let MasterKeyFile { key: master, .. } = read(folder, MASTER_KEY)?;
        let (id, half) = (relay_id(domain), SecretKey::generate(random));
        let partial = certificateless::issue(&master, &id, half.public_key(), random)
            .map_err(Error::system)?;
        let key = certificateless::complete(&half, &partial, &id, master.public_key())
            .map_err(Error::system)?;
        let relay = RelayKeyFile { version: V1, domain: domain.clone(), w: *partial.w(), key };
        write_unless_present(folder, RELAY_KEY, &relay)
    }

    /// The authority's half of the key for `id`, whose owner keeps the scalar behind `point`.
    pub fn issue(
        &self,
        id: &[u8],
        point: &PublicKey,
        random: &mut Random,
    ) -> Result<PartialKey, sm2::Error> {
        certificateless::issue(&self.master, id, point, random)
    }

    /// The end of the account that has this key.
    pub fn revoke(&self, account: (&Address, &PublicKey), random: &mut Random) -> Revocation {
        Revocation::sign(account, None, &self.master, random)
    }

    pub fn card(&self, addresses: Vec<Endpoint>) -> RelayCard {
        RelayCard { domain: self.domain.clone(), w: self.relay.w, addresses }
    }

    pub fn link_key(&self) -> &SecretKey {
        &self.relay.key
    }
}

fn read<T: Wire>(folder: &Path, name: &str) -> Result<T, Error> {
    let path = folder.join(name);
    let bytes = Zeroizing::new(std::fs::read(&path).map_err(Error::file(&path))?);
    T::from_wire(&bytes).map_err(|error| Error::KeyFile(path, error))
}

fn write_unless_present(folder: &Path, name: &str, value: &impl Wire) -> Result<(), Error> {
    match private_files::write_new(folder, name, &Zeroizing::new(value.to_wire())) {
        Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => Ok(()),
        written => written.map_err(Error::file(&folder.join(name))),
    }
}

const MASTER_KEY: &str = "master.key";
const RELAY_KEY: &str = "relay.key";
const STORAGE_KEY: &str = "storage.key";
