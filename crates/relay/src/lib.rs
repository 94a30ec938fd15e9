//! One domain's server: its authority, directory, mailboxes and slots.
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
mod error;
mod server;
mod session;
mod store;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use chisu_core::address::{Domain, Name};
use chisu_core::codec::V1;
use chisu_core::environment::Environment;
use chisu_core::invitation::{Invitation, Token};
use chisu_core::private_files;
use chisu_crypto::sm2::PublicKey;

use crate::authority::Authority;
pub use crate::error::Error;
pub use crate::server::{DEFAULT_LISTEN, Server};
pub use crate::session::Session;
use crate::store::Store;
pub use crate::store::{Table, Value};
use crate::writer::Writer;

/// A handle on a domain's data folder. Clones share it, and other processes may open it too.
#[derive(Clone)]
pub struct Relay(Arc<Shared>);

struct Shared {
    folder: PathBuf,
    authority: Authority,
    writer: Writer,
    options: Options,
}

/// How a relay runs.
#[derive(Clone)]
pub struct Options {
    /// The envelopes that one device's mailbox holds.
    pub mailbox_envelopes: u64,
    /// The bytes of SC1 that one device's mailbox holds.
    pub mailbox_bytes: u64,
    /// The clock and the randomness.
    pub environment: Environment,
}

impl Default for Options {
    fn default() -> Self {
        Self { mailbox_envelopes: 200_000, mailbox_bytes: 1 << 30, environment: Default::default() }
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
        Ok(Self(Arc::new(Shared { folder: folder.into(), authority, writer, options })))
    }

    /// The domain's name.
    pub fn domain(&self) -> &Domain {
        &self.0.authority.domain.name
    }

    /// Makes a one-use invitation for `name`, which voids any earlier one for that name.
    pub fn invite(&self, name: &Name, lifetime: Duration) -> Result<Invitation, Error> {
        let token = Token::random(&mut self.0.options.environment.random.clone());
        let (name, stored_token) = (name.clone(), token.clone());
        let addresses = self.0.writer.run_blocking(move |tx| {
            let addresses = tx.settings()?.advertised;
            if addresses.is_empty() {
                return Err(Error::NeverServed);
            }
            tx.invite(name, &stored_token, lifetime)?;
            Ok(addresses)
        })?;
        Ok(Invitation { version: V1, relay: self.0.authority.card(addresses), token })
    }

    /// The state for one connection whose other end proved `key`. [`Relay::listen`] makes these
    /// for TCP; a simulation can call them directly.
    pub fn session(&self, key: Option<PublicKey>) -> Session {
        Session::new(self.0.clone(), key)
    }

    /// Deletes expired mail and the content of expired slots. A listening relay does so by itself.
    pub fn sweep(&self) -> Result<(), Error> {
        while self.0.writer.run_blocking(|tx| Ok(tx.expire_mail()? + tx.expire_slots()?))? > 0 {}
        Ok(())
    }

    /// Every row as it is stored: what a thief with a copy of the database would see.
    pub fn dump(&self) -> Result<Vec<Table>, Error> {
        self.0.writer.run_blocking(|tx| tx.dump())
    }
}
