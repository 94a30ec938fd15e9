//! One domain's server: its authority, directory, mailboxes, slots and blobs.
//!
//! ```
//! use std::time::Duration;
//! use chisu_relay::{Options, Relay};
//!
//! # let folder = tempfile::tempdir()?;
//! let relay = Relay::found_or_open(folder.path(), &"example.org".parse()?, Options::default())?;
//! let server = relay.listen(Some("127.0.0.1:0"), &[])?; // Serves until it is dropped.
//! let link = relay.invite(&"alice".parse()?, Duration::from_hours(24))?.to_string();
//! assert!(link.starts_with("chisu://join/"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![forbid(unsafe_code)]

mod authority;
mod blob_files;
mod error;
mod server;
mod session;
mod store;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use chisu_core::account::Revocation;
use chisu_core::address::{Address, Domain, Endpoint, Name};
use chisu_core::codec::V1;
use chisu_core::environment::Environment;
use chisu_core::invitation::Invitation;
use chisu_core::private_files;
use chisu_crypto::sm2::PublicKey;

use crate::authority::Authority;
use crate::blob_files::BlobFiles;
pub use crate::error::Error;
pub use crate::server::{DEFAULT_LISTEN, Server};
pub use crate::session::Session;
use crate::store::{Purpose, Settings, Store, Tx};
pub use crate::store::{Table, Value};
use crate::writer::Writer;

/// A handle on a domain's data folder. Clones share it, and other processes may open it too.
#[derive(Clone)]
pub struct Relay(Arc<Shared>);

struct Shared {
    folder: PathBuf,
    authority: Authority,
    writer: Writer,
    blobs: BlobFiles,
    options: Options,
}

/// How a relay runs.
#[derive(Clone)]
pub struct Options {
    /// The envelopes that one device's mailbox holds.
    pub mailbox_envelopes: u64,
    /// The bytes of SC1 that one device's mailbox holds.
    pub mailbox_bytes: u64,
    /// The bytes of one account's attachments and backup.
    pub blob_bytes: u64,
    /// The clock and the randomness.
    pub environment: Environment,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            mailbox_envelopes: 200_000,
            mailbox_bytes: 1 << 30,
            blob_bytes: 32 << 30,
            environment: Default::default(),
        }
    }
}

impl Relay {
    /// Opens the domain in `folder`.
    pub fn open(folder: &Path, options: Options) -> Result<Self, Error> {
        let store = Store::open(folder)?.ok_or_else(|| Error::NotFounded(folder.into()))?;
        Self::start(folder, Authority::load(folder)?, store, options)
    }

    /// Opens `domain` in `folder`, and founds it there if the folder has none.
    pub fn found_or_open(folder: &Path, domain: &Domain, options: Options) -> Result<Self, Error> {
        let mut random = options.environment.random.clone();
        private_files::create_dir(folder).map_err(Error::file(folder))?;
        let store = Store::open(folder)?;
        // The database comes last, so a founding that was cut short simply goes on.
        if store.is_none() {
            Authority::create_missing_keys(folder, domain, &mut random)?;
        }
        let authority = Authority::load(folder)?;
        if authority.domain.name != *domain {
            return Err(Error::OtherDomain(folder.into(), authority.domain.name));
        }
        let store = match store {
            Some(store) => store,
            None => Store::create(folder, &authority.storage, &options.environment)?,
        };
        Self::start(folder, authority, store, options)
    }

    fn start(
        folder: &Path,
        authority: Authority,
        store: Store,
        options: Options,
    ) -> Result<Self, Error> {
        let writer = Writer::spawn(store, authority.storage.clone(), options.environment.clone())?;
        // Fails now, and not on the first call, if the storage key is another database's.
        writer.run_blocking(|tx| tx.settings())?;
        let blobs = BlobFiles::new(folder);
        Ok(Self(Arc::new(Shared { folder: folder.into(), authority, writer, blobs, options })))
    }

    /// The domain's name.
    pub fn domain(&self) -> &Domain {
        &self.0.authority.domain.name
    }

    /// Makes a one-use invitation for `name`, which voids any earlier one for that name.
    pub fn invite(&self, name: &Name, lifetime: Duration) -> Result<Invitation, Error> {
        self.invitation(name, Purpose::Found, lifetime, None)
    }

    /// Makes an invitation with which somebody who has their recovery code gets their account back.
    pub fn invite_to_restore(&self, name: &Name, lifetime: Duration) -> Result<Invitation, Error> {
        self.invitation(name, Purpose::Restore, lifetime, None)
    }

    /// Revokes an account with all its devices, deletes its backup, and invites the name again.
    /// Its contacts are told of the new key, and its groups must add it again.
    pub fn reset(&self, name: &Name, lifetime: Duration) -> Result<Invitation, Error> {
        let wanted = name.clone();
        let listing =
            self.0.writer.run_blocking(move |tx| tx.listing(&wanted))?.unwrap_or_default();
        let key = listing.account_key().ok_or_else(|| Error::NotJoined(name.clone()))?;
        let address = Address { name: name.clone(), domain: self.domain().clone() };
        let mut random = self.0.options.environment.random.clone();
        let revocation = self.0.authority.revoke((&address, key), &mut random);
        self.invitation(name, Purpose::Found, lifetime, Some(revocation))
    }

    fn invitation(
        &self,
        name: &Name,
        purpose: Purpose,
        lifetime: Duration,
        first: Option<Revocation>,
    ) -> Result<Invitation, Error> {
        let name = name.clone();
        let (token, addresses) = self.0.writer.run_blocking(move |tx| {
            let addresses = tx.settings()?.advertised;
            if addresses.is_empty() {
                return Err(Error::NeverServed);
            }
            first.map(|revocation| tx.reset(revocation)).transpose()?;
            Ok((tx.invite(name, purpose, lifetime)?, addresses))
        })?;
        let relay = self.0.authority.card(addresses);
        Ok(Invitation { version: V1, relay, token, channel: None })
    }

    /// Sets the addresses that invitations carry, for a relay that is reached without
    /// [`listen`](Self::listen).
    pub fn advertise(&self, addresses: Vec<Endpoint>) -> Result<(), Error> {
        self.0.writer.run_blocking(move |tx| {
            tx.put_settings(&Settings { advertised: addresses, ..tx.settings()? })
        })
    }

    /// The state for one connection whose other end proved `key`. [`Relay::listen`] makes these
    /// for TCP; a simulation can call them directly.
    pub fn session(&self, key: Option<PublicKey>) -> Session {
        Session::new(self.0.clone(), key)
    }

    /// Deletes expired mail, blobs and slots' content. A listening relay does so by itself.
    pub fn sweep(&self) -> Result<(), Error> {
        while self.0.writer.run_blocking(|tx| Ok(tx.expire_mail()? + tx.expire_slots()?))? > 0 {}
        // In the writer's job, so that no upload of the same blob begins in between.
        let expire =
            |files: BlobFiles| move |tx: &mut Tx<'_>| tx.expire_blobs(|key| files.delete(key));
        while self.0.writer.run_blocking(expire(self.0.blobs.clone()))? > 0 {}
        Ok(())
    }

    /// Every row as it is stored: what a thief with a copy of the database would see.
    pub fn dump(&self) -> Result<Vec<Table>, Error> {
        self.0.writer.run_blocking(|tx| tx.dump())
    }
}
