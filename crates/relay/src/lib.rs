//! One domain's server: its authority, directory, mailboxes, slots and blobs. It runs alone on SQLite,
//! or as any number of nodes on PostgreSQL, and forwards mail to the domain's partners.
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

mod admin;
mod authority;
mod backup;
mod blob_files;
mod blob_rows;
mod content;
mod directory;
mod error;
mod federation;
mod folder;
mod guard;
mod journal;
mod metrics;
mod options;
mod search;
mod server;
mod session;
mod sql;
mod store;
mod sweep;
mod writer;

use std::path::Path;
use std::sync::Arc;

use chisu_core::address::Domain;
use chisu_crypto::sm2::PublicKey;

pub use crate::admin::{Invitee, PartnerStatus, Person, Standing};
use crate::authority::{Authority, KeyFiles};
pub use crate::backup::Restored;
use crate::content::Content;
use crate::directory::Directory;
pub use crate::error::Error;
use crate::federation::Lines;
use crate::folder::Folder;
use crate::journal::Journal;
use crate::metrics::Metrics;
pub use crate::options::Options;
pub use crate::server::{DEFAULT_LISTEN, Server};
pub use crate::session::Session;
use crate::sql::Mode;
pub use crate::sql::{DatabaseUrl, Value};
pub use crate::store::schema::Table;
pub use crate::store::{Deed, Purpose};
use crate::store::{Tx, schema};
use crate::writer::Writer;

/// A handle on a domain. Clones share it, and other processes may open it too.
///
/// Its calls block, so make them outside any async runtime.
#[derive(Clone)]
pub struct Relay(Arc<Shared>);

struct Shared {
    folder: Folder,
    authority: Arc<Authority>,
    options: Arc<Options>,
    /// Tells this process from the domain's other nodes.
    node: u64,
    writer: Writer,
    content: Content,
    journal: Journal,
    directory: Directory,
    lines: Lines,
    metrics: Arc<Metrics>,
}

impl Relay {
    /// Opens the domain whose keys are in `folder`, and brings its database up to this version.
    pub fn open(folder: &Path, options: Options) -> Result<Self, Error> {
        Self::start(Folder(folder.into()), None, options)
    }

    /// As [`open`](Self::open), and founds `domain` if there is none.
    pub fn found_or_open(folder: &Path, domain: &Domain, options: Options) -> Result<Self, Error> {
        Self::start(Folder(folder.into()), Some(domain), options)
    }

    fn start(folder: Folder, domain: Option<&Domain>, options: Options) -> Result<Self, Error> {
        folder.check_owner()?;
        let mut random = options.environment.random.clone();
        let node = u64::from_be_bytes(random.bytes());
        if options.database.is_none() && !folder.has_database()? {
            folder.begin_founding(domain)?;
        }
        let mut sql = folder.connect(&options, node)?;
        let authority = sql.transact(Mode::Write, |sql| {
            let is_new = schema::version(sql)? == 0;
            if is_new && options.database.is_some() && folder.has_database()? {
                return Err(Error::NotMigrated);
            } else if is_new {
                let domain = folder.begin_founding(domain)?;
                KeyFiles::create_missing(&folder.0, domain, &mut random)?;
                tracing::info!(%domain, "founding a new domain");
            }
            let authority = Authority::new(&KeyFiles::read(&folder.0)?, &folder.0)?;
            if domain.is_some_and(|domain| authority.domain.name != *domain) {
                return Err(Error::OtherDomain(folder.0.clone(), authority.domain.name));
            }
            schema::migrate(sql, schema::MIGRATIONS)?;
            let mut tx = Tx::new(sql, &authority, &options);
            if is_new { tx.found() } else { tx.check_keys() }.map(|()| authority)
        })?;
        folder.end_founding()?;

        let (authority, options) = (Arc::new(authority), Arc::new(options));
        let metrics = Arc::new(Metrics::new());
        Ok(Self(Arc::new(Shared {
            writer: Writer::spawn(sql, authority.clone(), options.clone(), metrics.clone())?,
            content: Content::new(&folder.0, &options),
            journal: Journal::new(&folder.0, &authority.storage),
            directory: Directory::default(),
            lines: Lines::default(),
            folder,
            authority,
            options,
            node,
            metrics,
        })))
    }

    /// The domain's name.
    pub fn domain(&self) -> &Domain {
        &self.0.authority.domain.name
    }

    /// The state for one connection whose other end proved `key`, with no limit on its rate.
    /// [`Relay::listen`] makes these for TCP; a simulation can call them directly.
    pub fn session(&self, key: Option<PublicKey>) -> Session {
        Session::new(self.0.clone(), key)
    }

    /// Every row as it is stored: what a thief with a copy of the database would see.
    pub fn dump(&self) -> Result<Vec<Table>, Error> {
        let mut sql = self.0.folder.connect(&self.0.options, self.0.node)?;
        sql.transact(Mode::Snapshot, schema::dump)
    }
}
