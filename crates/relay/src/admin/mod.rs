//! What an admin does, from any process and whether or not a relay runs. Each action goes into the
//! audit log in the transaction that makes it.

mod people;

use std::fmt::Display;

use chisu_core::address::{Domain, Endpoint};
use chisu_core::identity::RelayCard;
use chisu_core::invitation::PartnerCard;

pub use self::people::{Invitee, Person, Standing};
use crate::journal::Entry;
use crate::store::{Mailbox, Seal};
use crate::writer::Work;
use crate::{Deed, Error, Relay};

/// One partner domain.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PartnerStatus {
    /// Its name.
    pub domain: Domain,
    /// The only addresses that are dialled for it.
    pub addresses: Vec<Endpoint>,
    /// The envelopes that it has not yet taken.
    pub queued: u64,
}

impl Relay {
    /// What another domain's admin needs in order to allow this one.
    pub fn partner_card(&self) -> Result<PartnerCard, Error> {
        self.card().map(PartnerCard)
    }

    /// Allows the domain that a card names, or gives a partner its new addresses.
    pub fn add_partner(&self, PartnerCard(card): PartnerCard) -> Result<(), Error> {
        self.act("partner add", card.domain.name.clone(), |tx| tx.add_partner(card))
    }

    /// Takes nothing more from a partner, and drops what is queued for it.
    pub fn remove_partner(&self, domain: &Domain) -> Result<(), Error> {
        let removed = domain.clone();
        self.act("partner remove", domain, move |tx| tx.remove_partner(&removed))
    }

    /// The partners, by name.
    pub fn partners(&self) -> Result<Vec<PartnerStatus>, Error> {
        let key = self.0.authority.storage.clone();
        self.0.writer.run_blocking(move |tx| {
            let mut all = Vec::new();
            for RelayCard { domain, addresses, .. } in tx.partners()?.into_iter().map(|it| it.card)
            {
                let queued = tx.envelopes(Mailbox::of_partner(&key, domain.route()))?;
                all.push(PartnerStatus { domain: domain.name, addresses, queued });
            }
            Ok(all)
        })
    }

    /// Shows each entry of the audit log once it is verified, and fails at the first that is not. It
    /// also fails if the log ends before the last action that was taken from this folder.
    pub fn audit<E: From<Error>>(
        &self,
        mut show: impl FnMut(&Deed) -> Result<(), E>,
    ) -> Result<(), E> {
        let seals = self.0.journal.read()?.into_iter().filter_map(|entry| match entry {
            Entry::Audited(seal) => Some(seal),
            _ => None,
        });
        let (mut awaited, mut last) = (seals.max_by_key(|it| (it.at, it.number)), Seal::default());
        loop {
            let some = self.0.writer.run_blocking(move |tx| tx.deeds_after(last.number))?;
            if some.is_empty() {
                let missing = awaited.map(|seal| seal.number.min(last.number + 1));
                let missing = missing.or((last.number == 0).then_some(1));
                return missing.map_or(Ok(()), |number| Err(Error::AuditBroken(number).into()));
            }
            for signed in some {
                let deed = signed?.verify(&last, &self.0.authority.domain.master)?;
                last = deed.seal();
                // A restore takes the log back too, and says so in it.
                awaited.take_if(|it| *it == last || (deed.action == RESTORE && deed.at >= it.at));
                show(&deed)?;
            }
        }
    }

    pub(crate) fn act<T: Send + 'static>(
        &self,
        action: &'static str,
        subject: impl Display,
        work: impl Work<T>,
    ) -> Result<T, Error> {
        let subject = subject.to_string();
        let (done, seal) =
            self.0.writer.run_blocking(move |tx| Ok((work(tx)?, tx.record(action, subject)?)))?;
        self.0.journal.keep(vec![Entry::Audited(seal)]).map(|()| done)
    }

    fn card(&self) -> Result<RelayCard, Error> {
        let addresses = self.0.writer.run_blocking(|tx| tx.addresses())?.advertised();
        if addresses.is_empty() {
            Err(Error::NeverServed)
        } else {
            Ok(self.0.authority.card(addresses))
        }
    }
}

pub(crate) const RESTORE: &str = "restore";
