//! What an admin does, from any process and whether or not a relay runs. Each action goes into the
//! audit log in the transaction that makes it.

mod people;

use std::collections::BTreeSet;
use std::fmt::Display;

use chisu_core::address::{Domain, Endpoint};
use chisu_core::identity::RelayCard;
use chisu_core::invitation::PartnerCard;
use chisu_link::Driver;
use futures_util::future::join_all;

pub use self::people::{Invitee, Person, Standing};
use crate::federation::cause;
use crate::journal::Entry;
use crate::store::Seal;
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
    /// Why it did not answer just now.
    pub fault: Option<String>,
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

    /// The partners by name, each of which is dialled.
    pub fn partners(&self) -> Result<Vec<PartnerStatus>, Error> {
        let queues = self.0.writer.run_blocking(|tx| tx.queues())?;
        let statuses = queues.into_iter().map(|(queued, card)| async move {
            let fault = self.0.dial(&card).await.err().map(|error| cause(error.as_ref()));
            PartnerStatus { domain: card.domain.name, addresses: card.addresses, queued, fault }
        });
        Driver::new().and_then(|driver| driver.run(join_all(statuses))).map_err(Error::system)
    }

    /// The addresses that devices are given.
    pub fn addresses(&self) -> Result<Vec<Endpoint>, Error> {
        Ok(self.0.writer.run_blocking(|tx| tx.addresses())?.advertised())
    }

    /// Stops giving devices an address. A node that is running there adds it again.
    pub fn remove_address(&self, address: Endpoint) -> Result<(), Error> {
        self.act("address remove", address.clone(), move |tx| tx.withdraw(address))
    }

    /// Shows each entry of the audit log once it is verified, and fails at the first that is not. It
    /// also fails if the log lacks an entry that this folder has seen.
    pub fn audit<E: From<Error>>(
        &self,
        mut show: impl FnMut(&Deed) -> Result<(), E>,
    ) -> Result<(), E> {
        let seals = self.0.journal.read()?.into_iter().filter_map(|entry| match entry {
            Entry::Audited(seal) => Some(seal),
            _ => None,
        });
        let mut awaited: BTreeSet<Seal> = seals.collect();
        let mut last = Seal::default();
        loop {
            let some = self.0.writer.run_blocking(move |tx| tx.deeds_after(last.number))?;
            if some.is_empty() {
                let missing = awaited.first().map(|seal| seal.number.min(last.number + 1));
                let missing = missing.or((last.number == 0).then_some(1));
                return missing.map_or(Ok(()), |number| Err(Error::AuditBroken(number).into()));
            }
            for signed in some {
                let deed = signed?.verify(&last, &self.0.authority.domain.master)?;
                last = deed.seal();
                awaited.remove(&last);
                if deed.action == RESTORE {
                    // A restore takes the log back too, and says so in it.
                    awaited.retain(|seal| seal.at > deed.at);
                }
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
        let addresses = self.addresses()?;
        if addresses.is_empty() {
            Err(Error::NeverServed)
        } else {
            Ok(self.0.authority.card(addresses))
        }
    }
}

pub(crate) const RESTORE: &str = "restore";
