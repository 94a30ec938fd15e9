//! Taking in mail now and answering it with the next sync, so that an answer carries its receipts.

use chisu_core::header::Kind;
use chisu_core::payload::Bytes;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use crate::thread::Missive;
use crate::vault::{Lock, Tx, record};
use crate::{Client, Error, Report};

/// Mail that is in the vault and still on the relay. It is written with that mail, so whichever
/// process syncs next neither takes it again nor loses its receipts.
#[derive(Default, MlsSize, MlsEncode, MlsDecode)]
pub(super) struct Unanswered {
    pub taken: Vec<Bytes>,
    pub receipts: Vec<Missive>,
}
record!(Unanswered, Unanswered, ());

impl Unanswered {
    /// Takes the receipts out of `replies`.
    pub fn put(tx: &Tx<'_>, taken: &[Vec<u8>], replies: &mut Vec<Missive>) -> Result<(), Error> {
        let receipts =
            replies.extract_if(.., |reply| reply.header.kind == Kind::Receipts).collect();
        tx.put(&(), &Self { taken: taken.iter().cloned().map(Bytes).collect(), receipts })
    }
}

impl Client {
    /// As [`sync_step`](Self::sync_step), but returns as soon as new mail is in the vault, with
    /// [`Report::more`] set. The next call or sync on this home acknowledges that mail, in one call to the
    /// relay with whatever has been queued meanwhile. It suits a program that stays online and answers.
    pub fn receive(&mut self) -> Result<Report, Error> {
        let mut report = Report::default();
        if !self.take_in_without_answering(&mut report)? {
            self.step(&mut report)?;
        }
        Ok(report)
    }

    /// Returns whether there was any mail to take.
    fn take_in_without_answering(&mut self, report: &mut Report) -> Result<bool, Error> {
        let _syncing = Lock::syncing(self.vault.home())?;
        // What is due would wait for a second fetch.
        if self.vault.read(|tx| Ok(tx.count::<Unanswered>()? > 0 || self.has_work(tx)?))? {
            return Ok(false);
        }
        self.announce()?;
        let mail = self.fetch(Vec::new(), false)?.mail;
        report.more = !mail.is_empty();
        if report.more {
            let taken: Vec<_> = mail.iter().map(|mail| mail.id.clone()).collect();
            self.take_in(mail, Some(&taken), report)?;
        }
        Ok(report.more)
    }
}
