//! Mailboxes: envelopes and notices, kept in order until their device deletes them or they expire.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use chisu_core::codec::{V1, Wire};
use chisu_core::envelope::{Envelope, Recipient};
use chisu_core::ids::{DeviceId, MailId, SlotName};
use chisu_core::limits::{BATCH_BYTES, MAX_BATCH, MESSAGE_LIFETIME};
use chisu_link::Refusal;
use chisu_link::proto::Mail;
use chisu_link::proto::mail::Item;
use chisu_link::proto::submit_reply::Skipped;

use super::{SWEEP_STEP, Tx};
use crate::Error;

/// One device's row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Mailbox(pub(super) i64);

/// An amount of mail.
#[derive(Clone, Copy)]
pub(crate) struct Capacity {
    pub envelopes: u64,
    pub bytes: u64,
}

impl Tx<'_> {
    pub(super) fn mailbox_of(&self, device: DeviceId) -> Result<Option<Mailbox>, Error> {
        let key = self.key.blind("mailbox", &device);
        Ok(self.scalar("SELECT id FROM mailbox WHERE key = ?1", [key])?.map(Mailbox))
    }

    pub(super) fn create_mailbox(&self, device: DeviceId) -> Result<Mailbox, Error> {
        self.execute(
            "INSERT INTO mailbox (key) VALUES (?1)",
            [self.key.blind("mailbox", &device)],
        )?;
        Ok(Mailbox(self.sql.last_insert_rowid()))
    }

    /// Deletes all that is kept for a revoked device, and ends its waiting.
    pub(super) fn close_mailbox(&mut self, device: DeviceId) -> Result<(), Error> {
        if let Some(mailbox) = self.mailbox_of(device)? {
            self.execute("DELETE FROM mail WHERE mailbox = ?1", [mailbox.0])?;
            self.execute("DELETE FROM key_package WHERE mailbox = ?1", [mailbox.0])?;
            self.execute("DELETE FROM mailbox WHERE id = ?1", [mailbox.0])?;
            self.changed.insert(mailbox);
        }
        Ok(())
    }

    /// Refuses a device that has been revoked since it connected.
    pub fn check_open(&self, mailbox: Mailbox) -> Result<(), Error> {
        let open = self.scalar::<u8>("SELECT 1 FROM mailbox WHERE id = ?1", [mailbox.0])?;
        Ok(open.map(drop).ok_or(Refusal::Revoked)?)
    }

    pub fn counter(&self, mailbox: Mailbox) -> Result<u64, Error> {
        Ok(self.scalar("SELECT counter FROM mailbox WHERE id = ?1", [mailbox.0])?.unwrap_or(0))
    }

    pub fn raise_counter(&mut self, mailbox: Mailbox, counter: u64) -> Result<(), Error> {
        let counter = i64::try_from(counter).map_err(|_| Refusal::Malformed)?;
        let sql = "UPDATE mailbox SET counter = ?2 WHERE id = ?1 AND counter < ?2";
        if self.execute(sql, (mailbox.0, counter))? > 0 {
            self.changed.insert(mailbox);
        }
        Ok(())
    }

    pub fn held(&self, mailbox: Mailbox) -> Result<Capacity, Error> {
        let sql = "SELECT envelopes, bytes FROM mailbox WHERE id = ?1";
        let (envelopes, bytes) =
            self.sql.prepare_cached(sql)?.query_row([mailbox.0], |row| row.try_into())?;
        Ok(Capacity { envelopes, bytes })
    }

    /// Stores each part that is new and fits. Once a mailbox has refused one part it refuses the
    /// rest, so that a short message never overtakes a long one.
    pub fn deliver(
        &mut self,
        envelopes: &[Envelope],
        limit: Capacity,
    ) -> Result<Vec<Skipped>, Error> {
        let mut targets: HashMap<DeviceId, Result<Mailbox, Refusal>> = HashMap::new();
        let mut skipped = Vec::new();
        for (index, envelope) in (0..).zip(envelopes) {
            let mut body = None;
            for part in &envelope.recipients {
                let target = match targets.entry(part.device) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => {
                        new.insert(self.mailbox_of(part.device)?.ok_or(Refusal::UnknownDevice))
                    }
                };
                if let Ok(mailbox) = *target
                    && !self.store_part(mailbox, part, &envelope.sc1, &mut body, limit)?
                {
                    *target = Err(Refusal::MailboxFull);
                }
                if let Err(refusal) = *target {
                    let device = part.device.to_wire();
                    skipped.push(Skipped { envelope: index, device, refusal: refusal.into() });
                }
            }
        }
        Ok(skipped)
    }

    /// Whether the mailbox now holds the part. `body` is SC1's row, once one part has needed it.
    fn store_part(
        &mut self,
        mailbox: Mailbox,
        part: &Recipient,
        sc1: &[u8],
        body: &mut Option<i64>,
        limit: Capacity,
    ) -> Result<bool, Error> {
        let id = part.mail_id();
        let sql = "SELECT 1 FROM mail WHERE mailbox = ?1 AND id = ?2";
        if self.scalar::<u8>(sql, (mailbox.0, id.0))?.is_some() {
            return Ok(true);
        }
        let held = self.held(mailbox)?;
        if held.envelopes >= limit.envelopes || held.bytes + sc1.len() as u64 > limit.bytes {
            return Ok(false);
        }
        if body.is_none() {
            self.execute("INSERT INTO body (sc1) VALUES (?1)", [sc1])?;
            *body = Some(self.sql.last_insert_rowid());
        }
        self.add_mail(mailbox, id, *body, sc1.len(), &(part.sc2, part.sc3).to_wire())?;
        Ok(true)
    }

    /// Tells devices that a slot was written. One with a full mailbox is left to find out from the
    /// next message's header.
    pub fn announce_slot(
        &mut self,
        name: SlotName,
        devices: &[DeviceId],
        most_mail: u64,
    ) -> Result<(), Error> {
        for &device in devices {
            if let Some(mailbox) = self.mailbox_of(device)?
                && self.held(mailbox)?.envelopes < most_mail
            {
                let id = MailId::random(&mut self.random);
                self.add_mail(mailbox, id, None, 0, &name.0)?;
            }
        }
        Ok(())
    }

    fn add_mail(
        &mut self,
        mailbox: Mailbox,
        id: MailId,
        body: Option<i64>,
        bytes: usize,
        part: &[u8],
    ) -> Result<(), Error> {
        self.execute(
            "INSERT INTO mail (mailbox, id, body, bytes, part, expires_at)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
            (mailbox.0, id.0, body, bytes, part, (self.now + MESSAGE_LIFETIME).0),
        )?;
        self.changed.insert(mailbox);
        Ok(())
    }

    pub fn delete_mail(&self, mailbox: Mailbox, ids: &[MailId]) -> Result<(), Error> {
        for id in ids {
            self.execute("DELETE FROM mail WHERE mailbox = ?1 AND id = ?2", (mailbox.0, id.0))?;
        }
        Ok(())
    }

    /// One batch from the front of the mailbox of `device`.
    pub fn oldest_mail(&self, mailbox: Mailbox, device: DeviceId) -> Result<Vec<Mail>, Error> {
        let mut statement = self.sql.prepare_cached(
            "SELECT mail.id, part, sc1 FROM mail LEFT JOIN body ON body.id = mail.body
             WHERE mailbox = ?1 ORDER BY arrival LIMIT ?2",
        )?;
        let mut rows = statement.query((mailbox.0, MAX_BATCH))?;
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while bytes < BATCH_BYTES
            && let Some(row) = rows.next()?
        {
            let (id, part, sc1): (Vec<u8>, Vec<u8>, Option<Vec<u8>>) = row.try_into()?;
            // A damaged row goes out with no item: the device refuses and deletes it, and the
            // mail behind it is not blocked.
            let item = match sc1 {
                None => Some(Item::Slot(part)),
                Some(sc1) => Wire::from_wire(&part).ok().map(|(sc2, sc3)| {
                    bytes += sc1.len();
                    let recipients = vec![Recipient { device, sc2, sc3 }];
                    Item::Envelope(Envelope { version: V1, sc1, recipients }.to_wire())
                }),
            };
            batch.push(Mail { id, item });
        }
        Ok(batch)
    }

    /// Returns how much it deleted in this step.
    pub fn expire_mail(&self) -> Result<usize, Error> {
        self.execute(
            "DELETE FROM mail WHERE arrival IN
             (SELECT arrival FROM mail WHERE expires_at <= ?1 LIMIT ?2)",
            (self.now.0, SWEEP_STEP),
        )
    }
}
