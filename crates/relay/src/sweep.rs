//! Deleting what has expired, in steps small enough for other jobs to get their turn.

use crate::store::Mailbox;
use crate::{Error, Relay};

impl Relay {
    /// Deletes expired mail, blobs, invitations and slots' content. A listening relay does so by itself.
    pub fn sweep(&self) -> Result<(), Error> {
        let writer = &self.0.writer;
        if let Some(arrival) = writer.run_blocking(|tx| tx.expired_arrival())? {
            let mut next = Some(Mailbox(i64::MIN));
            while let Some(first) = next {
                next = writer.run_blocking(move |tx| tx.expire_mail(arrival, first))?;
            }
        }
        while writer.run_blocking(|tx| Ok(tx.expire_slots()? | tx.expire_invitations()?))? {}
        loop {
            let doomed = writer.run_blocking(|tx| tx.doom_blobs())?;
            if doomed.is_empty() {
                return Ok(());
            }
            doomed.iter().try_for_each(|&key| self.0.content.delete(key))?;
            writer.run_blocking(move |tx| tx.forget_blobs(&doomed))?;
        }
    }
}
