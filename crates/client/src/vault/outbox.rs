//! The outbox's rows. Each belongs to one of this device's entries.

use chisu_core::address::Address;
use chisu_core::envelope::{Ack, Envelope};
use chisu_core::header::Standing;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::entries::select;
use super::{Row, Tx};
use crate::Error;

#[derive(Default, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Outgoing {
    /// The last envelope, and the epoch that it was made in. A retry within that epoch sends the
    /// same bytes, which the relay stores once.
    pub sealed: Option<(Standing, Envelope)>,
    /// The ACK of each envelope that has carried the message.
    pub acks: Vec<Ack>,
}

impl Tx<'_> {
    pub fn outgoing(&self, row: &Row) -> Result<Option<Outgoing>, Error> {
        let sealed: Option<Vec<u8>> =
            self.scalar("SELECT value FROM outbox WHERE arrival = ?1", [row.arrival])?;
        Ok(sealed.map(|sealed| self.key.open(&("outbox", row.arrival), &sealed)).transpose()?)
    }

    /// Adds or replaces a row, as one that is yet to be submitted.
    pub fn put_outgoing(&self, row: &Row, outgoing: &Outgoing) -> Result<(), Error> {
        self.execute(
            "INSERT INTO outbox VALUES (?1, ?2, FALSE, ?3)
             ON CONFLICT DO UPDATE SET submitted = FALSE, value = ?3",
            (row.arrival, row.thread, self.seal(&("outbox", row.arrival), outgoing)),
        )
    }

    pub fn remove_outgoing(&self, row: &Row) -> Result<(), Error> {
        self.execute("DELETE FROM outbox WHERE arrival = ?1", [row.arrival])
    }

    pub fn mark_submitted(&self, row: &Row) -> Result<(), Error> {
        self.execute("UPDATE outbox SET submitted = TRUE WHERE arrival = ?1", [row.arrival])
    }

    pub fn mark_all_unsubmitted(&self, peer: &Address) -> Result<(), Error> {
        let sql = "UPDATE outbox SET submitted = FALSE WHERE thread = ?1 AND submitted = TRUE";
        self.execute(sql, [self.thread(peer)])
    }

    pub fn has_outgoing(&self, peer: &Address, submitted: bool) -> Result<bool, Error> {
        let sql = "SELECT 1 FROM outbox WHERE thread = ?1 AND submitted = ?2";
        Ok(self.scalar::<u8>(sql, (self.thread(peer), submitted))?.is_some())
    }

    /// One page of the entries yet to be submitted, in the order that they were queued.
    pub fn unsubmitted(&self, peer: &Address, most: usize) -> Result<Vec<Row>, Error> {
        self.page(
            select!(
                "JOIN outbox USING (arrival)
                 WHERE outbox.thread = ?1 AND submitted = FALSE
                 ORDER BY outbox.arrival LIMIT ?2"
            ),
            (self.thread(peer), most),
        )
    }
}
