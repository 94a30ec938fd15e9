//! What has changed in the vault, whichever client or process changed it: for a view to keep up.

use std::collections::BTreeSet;

use chisu_core::content::Body;

use crate::contacts::Description;
use crate::{Chat, Client, Error};

/// A moment in one vault's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Revision(u64);

/// What has happened since a [`Revision`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Changes {
    /// Where to ask from next time.
    pub revision: Revision,
    /// The conversations in which an entry is new or different. Contacts, groups, devices and the
    /// account's settings may have changed too.
    pub chats: BTreeSet<Chat>,
    /// [`Client::people`] describes somebody differently.
    pub people: bool,
}

impl Client {
    /// Now, for [`changes`](Self::changes).
    pub fn revision(&self) -> Result<Revision, Error> {
        self.vault.read(|tx| tx.revision()).map(Revision)
    }

    /// What has changed since then, if anything has. It opens only what has changed.
    pub fn changes(&self, since: Revision) -> Result<Option<Changes>, Error> {
        self.vault.read(|tx| {
            let (revision, mut chats) = (Revision(tx.revision()?), BTreeSet::new());
            if revision == since {
                return Ok(None);
            }
            tx.changed_entries(since.0, |row| {
                if !matches!(row.stored.action, Some(Body::Memo(_))) {
                    chats.insert(row.stored.entry.conversation);
                }
                Ok(())
            })?;
            let mut people = false;
            tx.portable_records(since.0, |record| {
                people |= record.is::<Description>();
                Ok(())
            })?;
            Ok(Some(Changes { revision, chats, people }))
        })
    }
}
