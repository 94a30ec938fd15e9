//! A mailbox's owner comes to delete mail, to take it, or to see whether there is any.

use chisu_core::limits::{BATCH_BYTES, MAX_BATCH};
use chisu_core::storage_key::Blinded;
use chisu_link::Refusal;

use super::{Kind, Mailbox, Tx};
use crate::Error;
use crate::sql::params;

pub(crate) struct Visit {
    pub mailbox: Mailbox,
    pub counter: u64,
    pub delete: Vec<Blinded>,
    pub wants_mail: bool,
    /// Wait until there is mail, or the mailbox's counter is past this.
    pub waits_past: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Findings {
    /// As it was before the visit.
    pub counter: u64,
    pub mail: Vec<Held>,
    pub envelopes: u64,
    pub one_use_packages: u32,
    pub has_last_resort: bool,
    /// The time of the directory's last change.
    pub changed_at: u64,
}

pub(crate) struct Held {
    pub id: Blinded,
    pub kind: Kind,
    pub content: Vec<u8>,
    pub part: Vec<u8>,
}

impl Tx<'_> {
    /// Makes the visits' changes, once. Returns each one's counter from before.
    pub fn begin_visits(
        &mut self,
        visits: Vec<&mut Visit>,
    ) -> Result<Vec<Result<u64, Refusal>>, Error> {
        let (mut counters, mut delete) = (Vec::new(), Vec::new());
        for Visit { mailbox, counter, delete: own, .. } in visits {
            let before = self.mailbox(*mailbox)?.map_or(0, |row| row.counter);
            let bar = self.bar(*mailbox)?;
            if bar.is_none() {
                self.raise_counter(*mailbox, *counter)?;
                delete.extend(std::mem::take(own).into_iter().map(|id| (*mailbox, id)));
            }
            counters.push(bar.map_or(Ok(before), Err));
        }
        self.delete_mail(delete).map(|()| counters)
    }

    /// Whether the visit has nothing to wait for.
    pub fn is_ready(&mut self, visit: &Visit) -> Result<bool, Error> {
        let row = self.mailbox(visit.mailbox)?.unwrap_or_default();
        Ok(row.envelopes > 0 || visit.waits_past.is_none_or(|counter| row.counter > counter))
    }

    /// The most that a visit's mail may take.
    pub fn mail_bytes(&mut self, visit: &Visit) -> Result<u64, Error> {
        let row = self.mailbox(visit.mailbox)?.filter(|_| visit.wants_mail);
        Ok(row.map_or(0, |row| row.bytes.min(BATCH_BYTES as u64)))
    }

    /// One batch from the front of each mailbox.
    pub fn end_visits(&mut self, visits: &[(&Visit, u64)]) -> Result<Vec<Findings>, Error> {
        let (mut all, mut takers) = (Vec::new(), Vec::new());
        for (index, &(visit, counter)) in visits.iter().enumerate() {
            let row = self.mailbox(visit.mailbox)?.unwrap_or_default();
            if visit.wants_mail && row.envelopes > 0 {
                let is_light = row.bytes <= BATCH_BYTES as u64;
                let count = if is_light { MAX_BATCH } else { self.count_that_fits(visit.mailbox)? };
                takers.push((index, visit.mailbox, row.envelopes.min(count as u64)));
            }
            all.push(Findings {
                counter,
                mail: Vec::new(),
                envelopes: row.envelopes,
                one_use_packages: row.one_use_packages,
                has_last_resort: row.has_last_resort > 0,
                changed_at: self.tally()?.changed_at,
            });
        }
        let found = self.sql.query_each(
            "SELECT key, kind, content, part FROM mail CROSS JOIN body
             WHERE mailbox = ?1 AND body.arrival = mail.arrival ORDER BY mail.arrival LIMIT ?2",
            takers.iter().map(|(_, mailbox, count)| params![mailbox.0, *count]),
        )?;
        for (run, (id, kind, content, part)) in found {
            let kind = if Kind::Notice as u8 == kind { Kind::Notice } else { Kind::Envelope };
            all[takers[run].0].mail.push(Held { id, kind, content, part });
        }
        Ok(all)
    }

    fn count_that_fits(&mut self, mailbox: Mailbox) -> Result<usize, Error> {
        let sql = "SELECT bytes FROM mail WHERE mailbox = ?1 ORDER BY arrival LIMIT ?2";
        let (sizes, mut total) = (self.sql.query(sql, &params![mailbox.0, MAX_BATCH])?, 0);
        let fits = |(bytes,): &(usize,)| {
            total += bytes;
            total <= BATCH_BYTES
        };
        Ok(sizes.into_iter().take_while(fits).count().max(1))
    }
}
