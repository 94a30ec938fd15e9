//! MLS key packages. They name their device, so they are sealed.

use std::collections::BTreeSet;

use chisu_core::limits::MAX_KEY_PACKAGES;
use chisu_core::payload::Bytes;
use chisu_link::Refusal;
use chisu_link::proto::PublishRequest;

use super::{Mailbox, Tx};
use crate::Error;
use crate::sql::params;

impl Tx<'_> {
    pub fn publish_packages(&mut self, own: Mailbox, request: PublishRequest) -> Result<(), Error> {
        let PublishRequest { one_use, last_resort, replace, counter } = request;
        self.raise_counter(own, counter)?;
        let held = self.mailbox(own)?.filter(|_| !replace).map_or(0, |row| row.one_use_packages);
        let count = held as usize + one_use.len();
        if count > MAX_KEY_PACKAGES {
            return Err(Refusal::TooLarge.into());
        }
        if replace {
            let sql = "DELETE FROM key_package WHERE mailbox = ?1 AND arrival < ?2";
            self.sql.execute(sql, &params![own.0, LAST_RESORT])?;
        }
        self.change_mailbox(own, |row| {
            row.one_use_packages = count as u32;
            row.has_last_resort |= u8::from(last_resort.is_some());
        })?;
        for package in one_use {
            let arrival = self.next_arrival()?;
            self.put_package(own, arrival, package)?;
        }
        last_resort.map_or(Ok(()), |package| self.put_package(own, LAST_RESORT, package))
    }

    fn put_package(&mut self, own: Mailbox, arrival: u64, package: Vec<u8>) -> Result<(), Error> {
        let sealed = self.key.seal(&row(own), &Bytes(package), &mut self.random);
        self.sql.execute(
            "INSERT INTO key_package VALUES (?1, ?2, ?3)
             ON CONFLICT (mailbox, arrival) DO UPDATE SET value = ?3",
            &params![own.0, arrival, sealed],
        )
    }

    /// Takes each one's oldest one-use package, or copies its last resort, or gives nothing.
    pub fn claim_packages(&mut self, owners: &[Mailbox]) -> Result<Vec<Vec<u8>>, Error> {
        let (mut packages, mut spent) = (vec![Vec::new(); owners.len()], BTreeSet::new());
        let found: Vec<(usize, (u64, Vec<u8>))> = self.sql.query_each(
            "SELECT arrival, value FROM key_package WHERE mailbox = ?1 ORDER BY arrival LIMIT 1",
            owners.iter().map(|owner| params![owner.0]),
        )?;
        for (run, (arrival, sealed)) in found {
            packages[run] = self.key.open::<Bytes>(&row(owners[run]), &sealed)?.0;
            spent.extend((arrival != LAST_RESORT).then_some((owners[run], arrival)));
        }
        self.load_mailboxes(owners.iter().copied())?;
        for &(owner, _) in &spent {
            self.change_mailbox(owner, |row| {
                row.one_use_packages = row.one_use_packages.saturating_sub(1);
            })?;
        }
        let sql = "DELETE FROM key_package WHERE mailbox = ?1 AND arrival = ?2";
        let spent = spent.iter().map(|(owner, arrival)| params![owner.0, *arrival]);
        self.sql.execute_each(sql, spent).map(|()| packages)
    }

    /// After a restore, when any of them may have been used already.
    pub fn void_packages(&mut self) -> Result<(), Error> {
        self.sql.execute("DELETE FROM key_package", &[])?;
        self.sql.execute("UPDATE mailbox SET one_use_packages = 0, has_last_resort = 0", &[])
    }
}

fn row(mailbox: Mailbox) -> (&'static str, [u8; 8]) {
    ("key_package", mailbox.0.to_be_bytes())
}

const LAST_RESORT: u64 = i64::MAX as u64;
