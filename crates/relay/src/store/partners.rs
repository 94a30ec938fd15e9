//! The allow-list of partner domains, and what has been heard of their people.

use chisu_core::account::Listing;
use chisu_core::address::{Address, Domain, Name};
use chisu_core::identity::{DomainKey, RelayCard};
use chisu_core::ids::Route;
use chisu_core::limits::MAX_PARTNERS;
use chisu_core::storage_key::Blinded;
use chisu_link::Refusal;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::{Account, Mailbox, Tx};
use crate::Error;

#[derive(Clone, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Partner {
    pub card: RelayCard,
    /// How far its directory's changes have been read.
    pub read_until: Option<u64>,
    is_removed: bool,
}

impl Tx<'_> {
    pub fn partners(&mut self) -> Result<Vec<Partner>, Error> {
        let rows: Vec<(Blinded, Vec<u8>)> =
            self.sql.query("SELECT key, value FROM partner", &[])?;
        let open = |(key, sealed): &(_, Vec<u8>)| self.key.open(&(PARTNER, key), sealed);
        let mut all: Vec<Partner> = rows.iter().map(open).collect::<Result<_, _>>()?;
        all.retain(|partner| !partner.is_removed);
        all.sort_by(|one, other| one.card.domain.name.cmp(&other.card.domain.name));
        Ok(all)
    }

    pub fn partner(&mut self, route: Route) -> Result<Partner, Error> {
        let partner = self.ever_partner(route)?.filter(|partner| !partner.is_removed);
        Ok(partner.ok_or(Refusal::NotAPartner)?)
    }

    pub fn partner_called(&mut self, domain: &Domain) -> Result<Partner, Error> {
        let partner = Some(self.partner(Route::to(domain))?);
        Ok(partner.filter(|it| it.card.domain.name == *domain).ok_or(Refusal::NotAPartner)?)
    }

    /// Former keys too, which groups need in order to check their history.
    pub fn partner_keys(&mut self) -> Result<Vec<DomainKey>, Error> {
        Ok(self.setting(PARTNER_KEYS)?.unwrap_or_default())
    }

    /// Adds a partner, or gives one new addresses.
    pub fn add_partner(&mut self, card: RelayCard) -> Result<(), Error> {
        let (domain, route) = (&card.domain, card.domain.route());
        let known = self.ever_partner(route)?;
        let rival = known.as_ref().map(|it| &it.card.domain.name).filter(|it| **it != domain.name);
        if route == self.authority.domain.route() || rival.is_some() {
            return Err(Error::PartnerClash(rival.unwrap_or(&self.authority.domain.name).clone()));
        }
        if known.as_ref().is_some_and(|it| !it.is_removed && it.card.domain != *domain) {
            return Err(Error::PartnerKeyChanged(domain.name.clone()));
        }
        let mut keys = self.partner_keys()?;
        if !keys.contains(domain) {
            if keys.len() >= MAX_PARTNERS {
                return Err(Error::TooManyPartners);
            }
            keys.push(domain.clone());
            self.put_setting(PARTNER_KEYS, &keys)?;
            self.tally()?.partners_at = self.next_change()?;
        }
        self.open_mailbox(Mailbox::of_partner(self.key, route))?;
        let read_until = known.and_then(|partner| partner.read_until);
        self.put_partner(&Partner { card, read_until, is_removed: false })
    }

    /// Each partner, with the envelopes that wait for it.
    pub fn queues(&mut self) -> Result<Vec<(u64, RelayCard)>, Error> {
        let cards = self.partners()?.into_iter().map(|partner| partner.card);
        let queue = |card: RelayCard| {
            Ok((self.envelopes(Mailbox::of_partner(self.key, card.domain.route()))?, card))
        };
        cards.map(queue).collect()
    }

    /// Drops what is queued for it.
    pub fn remove_partner(&mut self, domain: &Domain) -> Result<(), Error> {
        let partner = self.partner_called(domain).map_err(|error| match error {
            Error::Refused(_) => Error::NotAPartner(domain.clone()),
            other => other,
        })?;
        self.close_mailbox(Mailbox::of_partner(self.key, Route::to(domain)))?;
        self.put_partner(&Partner { is_removed: true, ..partner })
    }

    /// Passes a partner's changes on to this domain's devices. Each name is taken to be in that
    /// partner's domain, so it can say nothing of anybody else.
    pub fn learn_changes(
        &mut self,
        domain: &Domain,
        changed: Vec<(Name, Listing)>,
        (since, until): (Option<u64>, u64),
    ) -> Result<(), Error> {
        let partner = self.partner_called(domain)?;
        if partner.read_until != since {
            // Another task or node got there first.
            return Ok(());
        }
        for (name, listing) in changed {
            let mut account = Account::new(Address { name, domain: domain.clone() });
            account.listing = listing;
            self.publish(&mut account)?;
        }
        self.put_partner(&Partner { read_until: Some(until), ..partner })
    }

    fn ever_partner(&mut self, route: Route) -> Result<Option<Partner>, Error> {
        self.get(PARTNER, self.key.blind(PARTNER, &route))
    }

    fn put_partner(&mut self, partner: &Partner) -> Result<(), Error> {
        self.put(PARTNER, self.key.blind(PARTNER, &partner.card.domain.route()), partner, None)
    }
}

const PARTNER: &str = "partner";
const PARTNER_KEYS: &str = "partner keys";
