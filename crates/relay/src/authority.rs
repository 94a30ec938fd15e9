//! The domain's secrets, each in a file of its own outside the database, and issuing keys.

use std::path::Path;

use chisu_core::account::Revocation;
use chisu_core::address::{Address, Domain, Endpoint};
use chisu_core::codec::{self, V1, Wire};
use chisu_core::environment::Random;
use chisu_core::identity::{DomainKey, RelayCard, relay_id};
use chisu_core::ids::{DeviceId, Route};
use chisu_core::keys::Purpose;
use chisu_core::private_files;
use chisu_core::secret::{Secret, SecretBytes};
use chisu_core::storage_key::StorageKey;
use chisu_crypto::sm2::certificateless::{self, PartialKey};
use chisu_crypto::sm2::{self, PublicKey, SecretKey, Signature};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};
use subtle::ConstantTimeEq;

use crate::{Deed, Error};

pub(crate) struct Authority {
    pub domain: DomainKey,
    pub route: Route,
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

/// The content of the key files, in the order of [`NAMES`].
#[derive(MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct KeyFiles(Vec<SecretBytes>);

impl KeyFiles {
    pub fn any_in(folder: &Path) -> Result<bool, Error> {
        folder.join(MASTER_KEY).try_exists().map_err(Error::file(folder))
    }

    pub fn read(folder: &Path) -> Result<Self, Error> {
        if !Self::any_in(folder)? {
            return Err(Error::KeysMissing(folder.into()));
        }
        Ok(Self(NAMES.iter().map(|name| read(folder, name)).collect::<Result<_, _>>()?))
    }

    /// No key is ever replaced.
    pub fn write(&self, folder: &Path) -> Result<(), Error> {
        let mut files = NAMES.iter().zip(&self.0);
        files.try_for_each(|(name, bytes)| write_unless_present(folder, name, bytes))
    }

    /// Whether each key file that `folder` has is one of these.
    pub fn fit(&self, folder: &Path) -> bool {
        let mut files = NAMES.iter().zip(&self.0);
        files.all(|(name, own)| {
            read(folder, name).ok().is_none_or(|theirs| theirs.ct_eq(own).into())
        })
    }

    /// Makes each key file that does not exist.
    pub fn create_missing(
        folder: &Path,
        domain: &Domain,
        random: &mut Random,
    ) -> Result<(), Error> {
        let key = SecretKey::generate(random);
        write_unless_present(folder, MASTER_KEY, &encode(&MasterKeyFile { version: V1, key }))?;
        write_unless_present(folder, STORAGE_KEY, &encode(&(V1, Secret::<32>::random(random))))?;

        let MasterKeyFile { key: master, .. } =
            parse(folder, MASTER_KEY, &read(folder, MASTER_KEY)?)?;
        let (id, half) = (relay_id(domain), SecretKey::generate(random));
        let partial = certificateless::issue(&master, &id, half.public_key(), random)
            .map_err(Error::system)?;
        let key = certificateless::complete(&half, &partial, &id, master.public_key())
            .map_err(Error::system)?;
        let relay = RelayKeyFile { version: V1, domain: domain.clone(), w: *partial.w(), key };
        write_unless_present(folder, RELAY_KEY, &encode(&relay))
    }
}

impl Authority {
    /// `folder` is for errors to name.
    pub fn new(KeyFiles(files): &KeyFiles, folder: &Path) -> Result<Self, Error> {
        let [master, relay, storage] = &files[..] else {
            return Err(Error::KeysMismatch(folder.into()));
        };
        let MasterKeyFile { key: master, .. } = parse(folder, MASTER_KEY, master)?;
        let relay: RelayKeyFile = parse(folder, RELAY_KEY, relay)?;
        let (_, storage): StorageKeyFile = parse(folder, STORAGE_KEY, storage)?;
        let domain = DomainKey { name: relay.domain.clone(), master: *master.public_key() };
        let (route, storage) = (domain.route(), StorageKey::new(&*storage));
        let authority = Self { domain, route, storage, master, relay };
        if authority.card(Vec::new()).public_key().as_ref() != Ok(authority.link_key().public_key())
        {
            return Err(Error::KeysMismatch(folder.into()));
        }
        Ok(authority)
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

    /// The end of a device, or with `None`, of the account that has this key.
    pub fn revoke(
        &self,
        account: (&Address, &PublicKey),
        device: Option<DeviceId>,
        random: &mut Random,
    ) -> Revocation {
        Revocation::sign(account, device, &self.master, random)
    }

    pub fn sign_deed(&self, deed: &Deed, random: &mut Random) -> Signature {
        Purpose::Audit.sign(&self.master, &deed.to_wire(), random)
    }

    pub fn card(&self, addresses: Vec<Endpoint>) -> RelayCard {
        RelayCard { domain: self.domain.clone(), w: self.relay.w, addresses }
    }

    pub fn link_key(&self) -> &SecretKey {
        &self.relay.key
    }
}

fn read(folder: &Path, name: &str) -> Result<SecretBytes, Error> {
    let path = folder.join(name);
    std::fs::read(&path).map(SecretBytes::from).map_err(Error::file(&path))
}

fn parse<T: Wire>(folder: &Path, name: &str, bytes: &[u8]) -> Result<T, Error> {
    T::from_wire(bytes).map_err(|error| Error::KeyFile(folder.join(name), error))
}

fn encode(value: &impl Wire) -> SecretBytes {
    value.to_wire().into()
}

fn write_unless_present(folder: &Path, name: &str, bytes: &[u8]) -> Result<(), Error> {
    match private_files::write_new(folder, name, bytes) {
        Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => Ok(()),
        written => written.map_err(Error::file(&folder.join(name))),
    }
}

const NAMES: [&str; 3] = [MASTER_KEY, RELAY_KEY, STORAGE_KEY];
pub(crate) const MASTER_KEY: &str = "master.key";
const RELAY_KEY: &str = "relay.key";
const STORAGE_KEY: &str = "storage.key";
