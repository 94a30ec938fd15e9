//! MLS key packages. They name their device, so they are sealed.

use chisu_core::ids::DeviceId;
use chisu_core::limits::MAX_KEY_PACKAGES;
use chisu_core::payload::Bytes;
use chisu_link::Refusal;
use chisu_link::proto::PublishRequest;
use rusqlite::OptionalExtension;

use super::{Mailbox, Tx};
use crate::Error;

impl Tx<'_> {
    pub fn publish_packages(&mut self, own: Mailbox, request: PublishRequest) -> Result<(), Error> {
        self.raise_counter(own, request.counter)?;
        let drop_old = "DELETE FROM key_package WHERE mailbox = ?1 AND last_resort = ?2";
        if request.replace {
            self.execute(drop_old, (own.0, false))?;
        }
        if request.last_resort.is_some() {
            self.execute(drop_old, (own.0, true))?;
        }
        let one_use = request.one_use.iter().map(|package| (package, false));
        for (package, last_resort) in one_use.chain(request.last_resort.iter().map(|p| (p, true))) {
            let sealed = self.key.seal(&row(own), &Bytes(package.clone()), &mut self.random);
            self.execute(
                "INSERT INTO key_package (mailbox, last_resort, value) VALUES (?1, ?2, ?3)",
                (own.0, last_resort, sealed),
            )?;
        }
        if self.count_packages(own)?.0 as usize > MAX_KEY_PACKAGES {
            return Err(Refusal::TooLarge.into());
        }
        Ok(())
    }

    /// Takes the oldest one-use package, or copies the last resort. It is empty if there is none.
    pub fn claim_package(&self, device: DeviceId) -> Result<Vec<u8>, Error> {
        let Some(mailbox) = self.mailbox_of(device)? else { return Ok(Vec::new()) };
        let mut statement = self.sql.prepare_cached(
            "SELECT id, value FROM key_package WHERE mailbox = ?1 ORDER BY last_resort, id LIMIT 1",
        )?;
        let first = statement.query_row([mailbox.0], |row| row.try_into()).optional()?;
        let Some((id, sealed)): Option<(i64, Vec<u8>)> = first else { return Ok(Vec::new()) };
        self.execute("DELETE FROM key_package WHERE id = ?1 AND NOT last_resort", [id])?;
        Ok(self.key.open::<Bytes>(&row(mailbox), &sealed)?.0)
    }

    /// How many one-use packages there are, and whether there is a last resort.
    pub fn count_packages(&self, mailbox: Mailbox) -> Result<(u32, bool), Error> {
        let mut statement = self.sql.prepare_cached(
            "SELECT count(*) FILTER (WHERE NOT last_resort), count(*) FILTER (WHERE last_resort) > 0
             FROM key_package WHERE mailbox = ?1",
        )?;
        Ok(statement.query_row([mailbox.0], |row| row.try_into())?)
    }
}

fn row(mailbox: Mailbox) -> (&'static str, [u8; 8]) {
    ("key_package", mailbox.0.to_be_bytes())
}
