//! Each mailbox's own row. A transaction reads it once and writes it once, however much mail passes.

use std::collections::{BTreeSet, HashMap};

use chisu_core::ids::{DeviceId, Route};
use chisu_core::storage_key::{Blinded, StorageKey};
use chisu_link::Refusal;

use super::Tx;
use crate::Error;
use crate::sql::params;

/// A device's mailbox, which is not negative, or a partner's queue, which is. It is a keyed hash, so
/// nobody can aim a second device at it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Mailbox(pub i64);

impl Mailbox {
    pub fn of_device(key: &StorageKey, device: DeviceId) -> Self {
        Self(number(key.blind("mailbox", &device)) & i64::MAX)
    }

    pub fn of_partner(key: &StorageKey, route: Route) -> Self {
        Self(number(key.blind("queue", &route)) | i64::MIN)
    }

    pub fn is_queue(self) -> bool {
        self.0 < 0
    }
}

fn number(blinded: Blinded) -> i64 {
    i128::from_be_bytes(blinded) as i64
}

#[derive(Default)]
pub(super) struct Mailboxes {
    rows: HashMap<Mailbox, Option<Row>>,
    unsaved: BTreeSet<Mailbox>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Row {
    pub state: u8,
    pub counter: u64,
    pub envelopes: u64,
    pub bytes: u64,
    pub one_use_packages: u32,
    pub has_last_resort: u8,
}

pub(super) const OPEN: u8 = 0;
/// It takes mail, and its device cannot come for it.
pub(super) const SUSPENDED: u8 = 1;
/// The row stays, so that the id is never used again.
pub(super) const CLOSED: u8 = 2;

impl Tx<'_> {
    /// Reads many rows at the cost of one.
    pub fn load_mailboxes(&mut self, all: impl IntoIterator<Item = Mailbox>) -> Result<(), Error> {
        let (rows, mut unread) = (&mut self.mailboxes.rows, Vec::new());
        for mailbox in all {
            rows.entry(mailbox).or_insert_with(|| {
                unread.push(mailbox);
                None
            });
        }
        let sql = "SELECT state, counter, envelopes, bytes, one_use_packages, has_last_resort
                   FROM mailbox WHERE id = ?1";
        for (run, row) in self.sql.query_each(sql, unread.iter().map(|it| params![it.0]))? {
            let (state, counter, envelopes, bytes, one_use_packages, has_last_resort) = row;
            let row = Row { state, counter, envelopes, bytes, one_use_packages, has_last_resort };
            rows.insert(unread[run], Some(row));
        }
        Ok(())
    }

    pub(super) fn mailbox(&mut self, mailbox: Mailbox) -> Result<Option<Row>, Error> {
        if !self.mailboxes.rows.contains_key(&mailbox) {
            self.load_mailboxes([mailbox])?;
        }
        Ok(self.mailboxes.rows[&mailbox])
    }

    pub(super) fn change_mailbox(
        &mut self,
        mailbox: Mailbox,
        change: impl FnOnce(&mut Row),
    ) -> Result<(), Error> {
        let Some(mut row) = self.mailbox(mailbox)? else { return Ok(()) };
        change(&mut row);
        self.mailboxes.rows.insert(mailbox, Some(row));
        self.mailboxes.unsaved.insert(mailbox);
        Ok(())
    }

    pub(super) fn save_mailboxes(&mut self) -> Result<(), Error> {
        let Mailboxes { rows, unsaved } = &mut self.mailboxes;
        let runs = unsaved.iter().filter_map(|id| {
            let Row { state, counter, envelopes, bytes, one_use_packages, has_last_resort } =
                rows[id].as_ref()?;
            Some(params![
                id.0,
                *state,
                *counter,
                *envelopes,
                *bytes,
                *one_use_packages,
                *has_last_resort
            ])
        });
        let sql = "UPDATE mailbox SET state = ?2, counter = ?3, envelopes = ?4, bytes = ?5,
                   one_use_packages = ?6, has_last_resort = ?7 WHERE id = ?1";
        self.sql.execute_each(sql, runs).map(|()| unsaved.clear())
    }

    pub(super) fn open_mailbox(&mut self, mailbox: Mailbox) -> Result<(), Error> {
        if self.mailbox(mailbox)?.is_none() {
            let sql = "INSERT INTO mailbox VALUES (?1, 0, 0, 0, 0, 0, 0)";
            self.sql.execute(sql, &params![mailbox.0])?;
            self.mailboxes.rows.insert(mailbox, Some(Row::default()));
        }
        self.change_mailbox(mailbox, |row| row.state = OPEN)
    }

    /// Deletes all that is kept in it, and ends its owner's waiting.
    pub(super) fn close_mailbox(&mut self, mailbox: Mailbox) -> Result<(), Error> {
        self.empty_mailbox(mailbox)?;
        self.sql.execute("DELETE FROM key_package WHERE mailbox = ?1", &params![mailbox.0])?;
        self.changed.insert(mailbox);
        self.change_mailbox(mailbox, |row| *row = Row { state: CLOSED, ..Row::default() })
    }

    /// Why its owner may not call, which may have changed since they connected.
    pub(super) fn bar(&mut self, mailbox: Mailbox) -> Result<Option<Refusal>, Error> {
        Ok(match self.mailbox(mailbox)?.map(|row| row.state) {
            Some(OPEN) => None,
            Some(SUSPENDED) => Some(Refusal::Suspended),
            _ if mailbox.is_queue() => Some(Refusal::NotAPartner),
            Some(_) => Some(Refusal::Revoked),
            // The database was put back under a running node. A new Hello mends it.
            None => Some(Refusal::StorageFailed),
        })
    }

    pub fn check_open(&mut self, mailbox: Mailbox) -> Result<(), Error> {
        self.bar(mailbox)?.map_or(Ok(()), |refusal| Err(refusal.into()))
    }

    pub fn raise_counter(&mut self, mailbox: Mailbox, counter: u64) -> Result<(), Error> {
        let counter = counter.min(i64::MAX as u64);
        if self.mailbox(mailbox)?.is_some_and(|row| row.counter < counter) {
            self.changed.insert(mailbox);
            self.change_mailbox(mailbox, |row| row.counter = counter)?;
        }
        Ok(())
    }

    /// The envelopes in a mailbox.
    pub fn envelopes(&mut self, mailbox: Mailbox) -> Result<u64, Error> {
        Ok(self.mailbox(mailbox)?.map_or(0, |row| row.envelopes))
    }
}
