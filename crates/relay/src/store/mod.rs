//! What a relay stores, and the rules for changing it, on either database.

mod audit;
mod blobs;
mod changes;
mod directory;
mod invitations;
mod mail;
mod mailbox;
mod nodes;
mod packages;
mod partners;
mod people;
pub(crate) mod schema;
mod slots;
mod visits;

use std::collections::BTreeSet;

use chisu_core::codec::Wire;
use chisu_core::environment::{Random, Timestamp};
use chisu_core::storage_key::{Blinded, StorageKey};

pub use self::audit::Deed;
pub(crate) use self::audit::Seal;
pub(crate) use self::directory::{Account, Admission, Proof};
pub use self::invitations::Purpose;
pub(crate) use self::mail::{Kind, Letter, Posting, Skipped};
pub(crate) use self::mailbox::Mailbox;
use self::mailbox::Mailboxes;
pub(crate) use self::visits::{Findings, Held, Visit};
use crate::authority::Authority;
use crate::sql::{Sql, params};
use crate::{Error, Options};

/// One write transaction, which many jobs share.
pub(crate) struct Tx<'a> {
    sql: &'a mut dyn Sql,
    authority: &'a Authority,
    key: &'a StorageKey,
    options: &'a Options,
    now: Timestamp,
    random: Random,
    mailboxes: Mailboxes,
    /// As it is stored, and as it is now.
    tally: Option<(Tally, Tally)>,
    /// The mailboxes whose waiters to wake.
    changed: BTreeSet<Mailbox>,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Tally {
    arrival: u64,
    changed_at: u64,
    partners_at: u64,
}

impl<'a> Tx<'a> {
    pub fn new(sql: &'a mut dyn Sql, authority: &'a Authority, options: &'a Options) -> Self {
        let (now, random) = (options.environment.clock.now(), options.environment.random.clone());
        let (key, mailboxes, changed) = (&authority.storage, Mailboxes::default(), BTreeSet::new());
        Self { sql, authority, key, options, now, random, mailboxes, tally: None, changed }
    }

    /// Fills in a new database.
    pub fn found(&mut self) -> Result<(), Error> {
        self.sql.execute("INSERT INTO tally VALUES (1, 0, 0, 0)", &[])?;
        self.put_setting(DOMAIN, &self.authority.domain)?;
        self.record("found", &self.authority.domain.name).map(drop)
    }

    /// Fails if the database belongs to other keys.
    pub fn check_keys(&mut self) -> Result<(), Error> {
        let is_ours = self.setting(DOMAIN)?.as_ref() == Some(&self.authority.domain);
        is_ours.then_some(()).ok_or(Error::OtherKeys)
    }

    /// Runs one job, and undoes it alone if it fails. The outer error is the database's own, which
    /// ends the whole transaction.
    pub fn all_or_nothing<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<Result<T, Error>, Error> {
        self.sql.execute("SAVEPOINT job", &[])?;
        let result = work(self);
        match &result {
            Err(error) if error.is_the_databases() => return Err(error.clone()),
            Err(_) => {
                (self.mailboxes, self.tally) = Default::default();
                self.sql.execute("ROLLBACK TO job", &[])?;
            }
            Ok(_) => self.settle()?,
        }
        self.sql.execute("RELEASE job", &[]).map(|()| result)
    }

    /// Writes back the rows that are kept in memory meanwhile.
    pub fn settle(&mut self) -> Result<(), Error> {
        self.save_mailboxes()?;
        let Some((stored, now)) = self.tally.as_mut().filter(|(stored, now)| stored != now) else {
            return Ok(());
        };
        *stored = *now;
        self.sql.execute(
            "UPDATE tally SET arrival = ?1, changed_at = ?2, partners_at = ?3 WHERE id = 1",
            &params![now.arrival, now.changed_at, now.partners_at],
        )
    }

    pub fn changed(&self) -> &BTreeSet<Mailbox> {
        &self.changed
    }

    fn tally(&mut self) -> Result<&mut Tally, Error> {
        if self.tally.is_none() {
            let sql = "SELECT arrival, changed_at, partners_at FROM tally WHERE id = 1";
            let (arrival, changed_at, partners_at) = self.sql.first(sql, &[])?.unwrap_or_default();
            let tally = Tally { arrival, changed_at, partners_at };
            self.tally = Some((tally, tally));
        }
        Ok(&mut self.tally.get_or_insert_default().1)
    }

    fn next_arrival(&mut self) -> Result<u64, Error> {
        let tally = self.tally()?;
        tally.arrival += 1;
        Ok(tally.arrival)
    }

    fn setting<T: Wire>(&mut self, name: &str) -> Result<Option<T>, Error> {
        self.get(SETTING, self.key.blind(SETTING, &name))
    }

    fn put_setting(&mut self, name: &str, value: &impl Wire) -> Result<(), Error> {
        self.put(SETTING, self.key.blind(SETTING, &name), value, None)
    }

    /// A value from one of the tables that have a key and a value.
    fn get<T: Wire>(&mut self, table: &'static str, key: Blinded) -> Result<Option<T>, Error> {
        let sql = format!("SELECT value FROM {table} WHERE key = ?1");
        let sealed: Option<Vec<u8>> = self.sql.scalar(&sql, &params![key])?;
        Ok(sealed.map(|sealed| self.key.open(&(table, key), &sealed)).transpose()?)
    }

    /// `at` is for the tables that have that column.
    fn put(
        &mut self,
        table: &'static str,
        key: Blinded,
        value: &impl Wire,
        at: Option<u64>,
    ) -> Result<(), Error> {
        let sealed = self.key.seal(&(table, key), value, &mut self.random);
        let (more, set) = if at.is_some() { (", ?3", ", at = ?3") } else { ("", "") };
        let sql = format!(
            "INSERT INTO {table} VALUES (?1, ?2{more}) ON CONFLICT (key) DO UPDATE SET value = ?2{set}"
        );
        match at {
            Some(at) => self.sql.execute(&sql, &params![key, sealed, at]),
            None => self.sql.execute(&sql, &params![key, sealed]),
        }
    }
}

const SETTING: &str = "setting";
const DOMAIN: &str = "domain";

/// The rows that one step of a sweep or a listing takes, so that other jobs get their turn.
const STEP: usize = 1000;
