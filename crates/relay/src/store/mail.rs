//! Putting mail in mailboxes, and deleting it. Each step takes a whole batch of calls in a fixed
//! number of statements.

use std::collections::{BTreeMap, HashMap, HashSet};

use chisu_core::environment::Timestamp;
use chisu_core::storage_key::Blinded;
use chisu_link::Refusal;

use super::mailbox::CLOSED;
use super::{Mailbox, STEP, Tx};
use crate::Error;
use crate::sql::params;

/// What one call hands in.
pub(crate) struct Posting {
    pub from: Mailbox,
    pub counter: u64,
    pub letters: Vec<Letter>,
}

/// One body, and its part for each mailbox.
pub(crate) struct Letter {
    /// Its id in every mailbox. It is the same whenever one sender hands in this body again.
    pub key: Blinded,
    pub kind: Kind,
    pub content: Vec<u8>,
    pub parts: Vec<(Mailbox, Vec<u8>)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Envelope = 0,
    Notice = 1,
}

/// The parts that were not stored, by letter and mailbox.
pub(crate) type Skipped = HashMap<(usize, Mailbox), Refusal>;

/// A body that is stored, or is about to be.
struct Body<'a> {
    arrival: u64,
    /// `None` if it is stored already.
    new: Option<&'a Letter>,
    new_readers: u64,
}

/// A mailbox, and the arrival of a body in it.
type Place = (Mailbox, u64);

/// A row of mail on its way out: its mailbox, then its arrival, its bytes and its body's readers.
type Leaving = (Mailbox, (u64, u64, u64));

impl Tx<'_> {
    /// Stores each part that is new and fits. Once a mailbox has refused one part of a posting it
    /// refuses the rest, so that a short message never overtakes a long one.
    pub fn deliver(
        &mut self,
        postings: &[&Posting],
    ) -> Result<Vec<Result<Skipped, Refusal>>, Error> {
        let letters: Vec<&Letter> = postings.iter().flat_map(|it| &it.letters).collect();
        self.load_mailboxes(letters.iter().flat_map(|letter| &letter.parts).map(|part| part.0))?;
        let (mut bodies, mut present) = self.stored_already(&letters)?;
        let (mut mail, mut outcomes) = (Vec::new(), Vec::new());
        for Posting { from, counter, letters } in postings {
            if let Some(refusal) = self.bar(*from)? {
                outcomes.push(Err(refusal));
                continue;
            }
            self.raise_counter(*from, *counter)?;
            let (mut skipped, mut refusing) = (Skipped::new(), HashMap::new());
            for (index, letter) in letters.iter().enumerate() {
                let new = Body { arrival: self.next_arrival()?, new: Some(letter), new_readers: 0 };
                let body = bodies.entry(letter.key).or_insert(new);
                for (mailbox, part) in &letter.parts {
                    let (place, bytes) =
                        ((*mailbox, body.arrival), letter.content.len() + part.len());
                    let refusal = match refusing.get(mailbox) {
                        Some(&earlier) => Some(earlier),
                        None if present.contains(&place) => continue,
                        None => self.make_room(*mailbox, bytes as u64)?,
                    };
                    if let Some(refusal) = refusal {
                        refusing.insert(*mailbox, refusal);
                        skipped.insert((index, *mailbox), refusal);
                    } else {
                        present.insert(place);
                        body.new_readers += 1;
                        mail.push((place, bytes, part));
                    }
                }
            }
            outcomes.push(Ok(skipped));
        }
        self.save_bodies(bodies.into_values().collect())?;
        mail.sort_unstable_by_key(|(place, ..)| *place);
        let runs =
            mail.iter().map(|((to, arrival), bytes, part)| params![to.0, *arrival, *bytes, **part]);
        self.sql.execute_each("INSERT INTO mail VALUES (?1, ?2, ?3, ?4)", runs).map(|()| outcomes)
    }

    /// The letters that were handed in before, and the mailboxes that still have them.
    fn stored_already<'a>(
        &mut self,
        letters: &[&'a Letter],
    ) -> Result<(HashMap<Blinded, Body<'a>>, HashSet<Place>), Error> {
        let (mut bodies, mut places) = (HashMap::new(), Vec::new());
        let keys = letters.iter().map(|letter| params![letter.key]);
        for (run, (arrival,)) in
            self.sql.query_each("SELECT arrival FROM body WHERE key = ?1", keys)?
        {
            bodies.insert(letters[run].key, Body { arrival, new: None, new_readers: 0 });
            places.extend(letters[run].parts.iter().map(|(mailbox, _)| (*mailbox, arrival)));
        }
        let sql = "SELECT bytes FROM mail WHERE mailbox = ?1 AND arrival = ?2";
        let found: Vec<(usize, (u64,))> =
            self.sql.query_each(sql, places.iter().map(|(to, arrival)| params![to.0, *arrival]))?;
        Ok((bodies, found.into_iter().map(|(run, _)| places[run]).collect()))
    }

    /// Counts one more envelope in, or says why not.
    fn make_room(&mut self, mailbox: Mailbox, bytes: u64) -> Result<Option<Refusal>, Error> {
        let Some(row) = self.mailbox(mailbox)?.filter(|row| row.state != CLOSED) else {
            let is_queue = mailbox.is_queue();
            return Ok(Some(if is_queue { Refusal::NotAPartner } else { Refusal::UnknownDevice }));
        };
        let scale = if mailbox.is_queue() { QUEUE_MAILBOXES } else { 1 };
        if row.envelopes >= self.options.mailbox_envelopes.saturating_mul(scale)
            || row.bytes + bytes > self.options.mailbox_bytes.saturating_mul(scale)
        {
            return Ok(Some(Refusal::MailboxFull));
        }
        self.changed.insert(mailbox);
        let add = |row: &mut super::mailbox::Row| {
            (row.envelopes, row.bytes) = (row.envelopes + 1, row.bytes + bytes);
        };
        self.change_mailbox(mailbox, add).map(|()| None)
    }

    /// A body that is stored already is written even if nothing is new, so that this answer too
    /// waits for a standby that the first may never have reached.
    fn save_bodies(&mut self, mut bodies: Vec<Body<'_>>) -> Result<(), Error> {
        bodies.sort_unstable_by_key(|body| body.arrival);
        let old = bodies.iter().filter(|body| body.new.is_none());
        self.sql.execute_each(
            "UPDATE body SET readers = readers + ?2 WHERE arrival = ?1",
            old.map(|body| params![body.arrival, body.new_readers]),
        )?;
        let new = bodies.iter().filter(|body| body.new_readers > 0).filter_map(|body| {
            let Letter { key, kind, content, .. } = body.new?;
            Some(params![body.arrival, *key, body.new_readers, self.now.0, *kind as u8, *content])
        });
        self.sql.execute_each("INSERT INTO body VALUES (?1, ?2, ?3, ?4, ?5, ?6)", new)
    }

    pub(super) fn delete_mail(&mut self, mut ids: Vec<(Mailbox, Blinded)>) -> Result<(), Error> {
        ids.sort_unstable();
        ids.dedup();
        let found = self.sql.query_each(
            "SELECT arrival, coalesce((SELECT bytes FROM mail
             WHERE mailbox = ?1 AND mail.arrival = body.arrival), 0), readers FROM body WHERE key = ?2",
            ids.iter().map(|(mailbox, key)| params![mailbox.0, *key]),
        )?;
        let leaving = found.into_iter().map(|(run, row)| (ids[run].0, row));
        self.remove(leaving.filter(|(_, (_, bytes, _))| *bytes > 0).collect())
    }

    pub(super) fn empty_mailbox(&mut self, mailbox: Mailbox) -> Result<(), Error> {
        while self.remove_oldest(&[mailbox], u64::MAX, STEP)? {}
        Ok(())
    }

    /// The last arrival that has expired, if any mail has.
    pub fn expired_arrival(&mut self) -> Result<Option<u64>, Error> {
        let stored_by = (self.now - Timestamp::EPOCH).saturating_sub(self.options.retention);
        let stored_by = (Timestamp::EPOCH + stored_by).0;
        let oldest = self.sql.scalar("SELECT stored_at FROM body ORDER BY arrival LIMIT 1", &[])?;
        if oldest.is_none_or(|at: u64| at > stored_by) {
            return Ok(None);
        }
        let sql = "SELECT arrival - 1 FROM body WHERE stored_at > ?1 ORDER BY body.arrival LIMIT 1";
        let before_fresh = self.sql.scalar(sql, &params![stored_by])?;
        Ok(Some(before_fresh.unwrap_or(self.tally()?.arrival)))
    }

    /// Deletes some mail up to `arrival`, in the mailboxes from `first` on. Returns where to go on.
    pub fn expire_mail(&mut self, arrival: u64, first: Mailbox) -> Result<Option<Mailbox>, Error> {
        let sql = "SELECT id, envelopes FROM mailbox WHERE id >= ?1 ORDER BY id LIMIT ?2";
        let rows: Vec<(i64, u64)> = self.sql.query(sql, &params![first.0, STEP / 4])?;
        let used: Vec<_> = rows.iter().filter(|row| row.1 > 0).map(|row| Mailbox(row.0)).collect();
        if self.remove_oldest(&used, arrival, EXPIRED_AT_ONCE)? {
            return Ok(Some(first));
        }
        Ok(rows.last().and_then(|(id, _)| id.checked_add(1)).map(Mailbox))
    }

    /// Returns whether there was any.
    fn remove_oldest(&mut self, from: &[Mailbox], last: u64, most: usize) -> Result<bool, Error> {
        let found = self.sql.query_each(
            "SELECT arrival, bytes, (SELECT readers FROM body WHERE body.arrival = mail.arrival)
             FROM mail WHERE mailbox = ?1 AND arrival <= ?2 ORDER BY arrival LIMIT ?3",
            from.iter().map(|mailbox| params![mailbox.0, last, most]),
        )?;
        let is_any = !found.is_empty();
        self.remove(found.into_iter().map(|(run, row)| (from[run], row)).collect()).map(|()| is_any)
    }

    fn remove(&mut self, mail: Vec<Leaving>) -> Result<(), Error> {
        self.load_mailboxes(mail.iter().map(|(mailbox, _)| *mailbox))?;
        let mut readers = BTreeMap::<u64, u64>::new();
        for &(mailbox, (arrival, bytes, before)) in &mail {
            let left = readers.entry(arrival).or_insert(before);
            *left = left.saturating_sub(1);
            self.change_mailbox(mailbox, |row| {
                row.envelopes = row.envelopes.saturating_sub(1);
                row.bytes = row.bytes.saturating_sub(bytes);
            })?;
        }
        let places = mail.iter().map(|(mailbox, (arrival, ..))| params![mailbox.0, *arrival]);
        self.sql.execute_each("DELETE FROM mail WHERE mailbox = ?1 AND arrival = ?2", places)?;
        let (unread, done): (Vec<_>, Vec<_>) = readers.into_iter().partition(|(_, left)| *left > 0);
        self.sql.execute_each(
            "UPDATE body SET readers = ?2 WHERE arrival = ?1",
            unread.iter().map(|(arrival, left)| params![*arrival, *left]),
        )?;
        let done = done.iter().map(|(arrival, _)| params![*arrival]);
        self.sql.execute_each("DELETE FROM body WHERE arrival = ?1", done)
    }
}

/// A partner's queue holds as much as this many mailboxes.
const QUEUE_MAILBOXES: u64 = 16;

/// Of one mailbox in one step.
const EXPIRED_AT_ONCE: usize = 32;
