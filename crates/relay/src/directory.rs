//! Each node follows the directory's changes: into memory, to search it, and into its journal.

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError, RwLock};

use chisu_core::address::Name;
use chisu_core::codec;
use chisu_core::environment::Timestamp;
use chisu_core::limits::MAX_BATCH;
use chisu_core::profile::Profile;
use chisu_link::proto::FindReply;
use tokio::task::spawn_blocking;

use crate::journal::Entry;
use crate::search::Query;
use crate::store::{Account, Seal};
use crate::{Error, Shared};

/// Names are sealed in the database, so it cannot search them.
#[derive(Default)]
pub(crate) struct Directory {
    /// How far the changes and the audit log have been read.
    read_until: tokio::sync::Mutex<(u64, Seal)>,
    people: RwLock<BTreeMap<Name, Profile>>,
}

impl Shared {
    pub async fn follow_directory(self: &Arc<Self>) -> Result<(), Error> {
        let mut read_until = self.directory.read_until.lock().await;
        loop {
            let since = Some(read_until.0);
            let read =
                self.writer.run(move |tx| Ok((tx.changes(since, MAX_BATCH)?, tx.last_seal()?)));
            let (changes, seal) = read.await?;
            if !changes.accounts.is_empty() || seal != read_until.1 {
                let this = self.clone();
                let noted = spawn_blocking(move || this.note(changes.accounts, seal));
                noted.await.map_err(Error::system)??;
            }
            *read_until = (changes.until, seal);
            if !changes.more {
                return Ok(());
            }
        }
    }

    fn note(&self, mut accounts: Vec<Account>, seal: Seal) -> Result<(), Error> {
        accounts.retain(|account| account.address.domain == self.authority.domain.name);
        let mut people = self.directory.people.write().unwrap_or_else(PoisonError::into_inner);
        let mut entries = vec![Entry::Audited(seal)];
        for Account { address, listing, suspended, .. } in accounts {
            if listing.devices.is_empty() {
                people.remove(&address.name);
            } else {
                people.insert(address.name.clone(), listing.profile);
            }
            entries.extend(listing.revocations.into_iter().map(Entry::Revoked));
            if listing.is_vacant {
                entries.push(Entry::Vacated((address, suspended.1)));
            } else if suspended.1 > Timestamp::EPOCH {
                entries.push(Entry::Suspended((address, suspended)));
            }
        }
        drop(people);
        self.journal.keep(entries)
    }

    /// Whoever has exactly that name comes first.
    pub async fn find(self: &Arc<Self>, text: String) -> Result<FindReply, Error> {
        self.follow_directory().await?;
        let this = self.clone();
        let search = move || {
            let (query, name) = (Query::new(&text), text.parse::<Name>().ok());
            let all = this.directory.people.read().unwrap_or_else(PoisonError::into_inner);
            let others = all.iter().filter(|&(other, Profile { display_name, department })| {
                Some(other) != name.as_ref()
                    && query.matches([other.as_str(), display_name.as_str(), department.as_str()])
            });
            let exact = name.as_ref().and_then(|name| all.get_key_value(name));
            let mut found = exact.into_iter().chain(others);
            let people = found.by_ref().take(MAX_FOUND).map(|it| codec::encode(&it)).collect();
            FindReply { people, more: found.next().is_some() }
        };
        spawn_blocking(search).await.map_err(Error::system)
    }
}

const MAX_FOUND: usize = 100;
