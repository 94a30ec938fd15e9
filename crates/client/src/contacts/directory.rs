//! Asking this device's own relay, the only source of pins, who people are.

use chisu_core::account::Listing;
use chisu_core::address::{Address, Domain, Name};
use chisu_core::codec::Wire;
use chisu_core::identity::DomainKey;
use chisu_core::limits::{MAX_BATCH, MAX_LABEL_BYTES, MAX_PARTNERS};
use chisu_core::profile::Profile;
use chisu_link::proto::lookup_reply::Answer;
use chisu_link::proto::{CheckPartnersRequest, FindRequest, LookupReply, LookupRequest};
use chisu_link::{LinkError, Refusal};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::Pin;
use crate::device::Device;
use crate::thread::review_everywhere;
use crate::vault::{Tx, record};
use crate::{Client, Error};

/// Somebody as the directory describes them. Only the address is proved by their keys.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Person {
    /// Who.
    pub address: Address,
    /// What colleagues call them, or nothing.
    pub display_name: String,
    /// Where they work, or nothing.
    pub department: String,
}

/// The result of a directory search.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Found {
    /// The first matches, in order.
    pub people: Vec<Person>,
    /// There are more, so a longer text would find others.
    pub more: bool,
}

/// What the directory last said of somebody who is pinned, apart from their keys.
#[derive(Default, PartialEq, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Description {
    profile: Profile,
    pub has_left: bool,
}
record!(Description, Description, Address);

/// The keys of this domain's partners. They only grow, as groups' histories need the old ones.
#[derive(Default, MlsSize, MlsEncode, MlsDecode)]
struct Partners(Vec<DomainKey>);
record!(Partners, Partners, ());

/// An address that a look-up left unanswered, and why. With no refusal, nobody has it.
pub(crate) type Unanswered = (Address, Option<Refusal>);

impl Client {
    /// Searches this domain's directory. Each word of `text` must be in a name, a display name or a
    /// department, as it is written, as pinyin, or as pinyin's initials.
    pub fn find(&mut self, text: &str) -> Result<Found, Error> {
        let domain = self.address().domain.clone();
        let text = text.trim().split('@').next().unwrap_or_default();
        if text.len() > MAX_LABEL_BYTES {
            return Ok(Found { people: Vec::new(), more: false });
        }
        let reply = self.relay.call(FindRequest { text: text.into() })?;
        let people = reply.people.iter().map(|bytes| {
            let (name, profile) = <(Name, _)>::from_wire(bytes).map_err(|_| LinkError::BadReply)?;
            Ok(Person::new(Address { name, domain: domain.clone() }, &profile))
        });
        Ok(Found { people: people.collect::<Result<_, Error>>()?, more: reply.more })
    }

    /// What the directory last said of some people. It does not touch the network.
    pub fn people(&self, addresses: &[Address]) -> Result<Vec<Person>, Error> {
        self.vault.read(|tx| {
            let person = |address: &Address| {
                let known: Description = tx.get(address)?.unwrap_or_default();
                Ok(Person::new(address.clone(), &known.profile))
            };
            addresses.iter().map(person).collect()
        })
    }

    /// Looks people up, and records the answers.
    pub(crate) fn look_up(&mut self, addresses: &[Address]) -> Result<Vec<Unanswered>, Error> {
        // A call is answered for one domain.
        let mut sorted: Vec<&Address> = addresses.iter().collect();
        sorted.sort_by_key(|address| &address.domain);
        let (mut left, mut unanswered) = (&sorted[..], Vec::new());
        while !left.is_empty() {
            let addresses = left.iter().take(MAX_BATCH).map(ToString::to_string).collect();
            let LookupReply { answers, partners } = self.relay.call(LookupRequest { addresses })?;
            let asked = left.split_off(..answers.len()).filter(|some| !some.is_empty());
            let asked = asked.ok_or(LinkError::BadReply)?;
            self.vault.write(|tx| {
                self.device.learn_partners(tx, &partners)?;
                let mut changed = Vec::new();
                for (&address, answer) in asked.iter().zip(&answers) {
                    match read(answer) {
                        Ok(listing) => {
                            if Pin::learn(tx, &self.device, address, &listing)? {
                                changed.push(address.clone());
                            }
                            unanswered.extend(listing.is_vacant.then(|| (address.clone(), None)));
                            describe(tx, address, listing)?;
                        }
                        Err(refusal) => unanswered.push((address.clone(), refusal)),
                    }
                }
                review_everywhere(tx, &self.device, &changed)
            })?;
        }
        Ok(unanswered)
    }

    /// Refuses unless every two of the people's domains are partners, as a group needs them to be.
    pub(crate) fn check_partners<'a>(
        &mut self,
        people: impl IntoIterator<Item = &'a Address>,
    ) -> Result<(), Error> {
        let mut domains: Vec<&Domain> = people.into_iter().map(|it| &it.domain).collect();
        domains.retain(|domain| **domain != self.address().domain);
        domains.sort_unstable();
        domains.dedup();
        if domains.len() < 2 {
            return Ok(());
        }
        let domains = domains.iter().map(ToString::to_string).collect();
        match self.relay.call(CheckPartnersRequest { domains }) {
            Err(LinkError::Refused(Refusal::NotAPartner)) => Err(Error::NotAllPartners),
            checked => Ok(checked.map(drop)?),
        }
    }
}

/// A listing that does not parse may be a partner's doing, and must not stop the sync.
fn read(answer: &Answer) -> Result<Listing, Option<Refusal>> {
    let refusal = Some(answer.refusal()).filter(|refusal| refusal.is_about_partner());
    Listing::from_wire(&answer.listing).map_err(|_| refusal)
}

fn describe(tx: &Tx<'_>, address: &Address, listing: Listing) -> Result<(), Error> {
    let new = Description { profile: listing.profile, has_left: listing.is_vacant };
    let is_news = new != tx.get(address)?.unwrap_or_default();
    if is_news && tx.get::<Pin>(address)?.is_some() { tx.put(address, &new) } else { Ok(()) }
}

impl Person {
    fn new(address: Address, Profile { display_name, department }: &Profile) -> Self {
        Self { address, display_name: display_name.to_string(), department: department.to_string() }
    }
}

impl Device {
    /// Every authority whose word counts here, this domain's first.
    pub fn domains(&self, tx: &Tx<'_>) -> Result<Vec<DomainKey>, Error> {
        let Partners(partners) = tx.get(&())?.unwrap_or_default();
        Ok(std::iter::once(self.domain().clone()).chain(partners).collect())
    }

    /// This domain's own key came with the invitation, and no other is ever taken for it.
    pub fn learn_partners(&self, tx: &Tx<'_>, keys: &[Vec<u8>]) -> Result<(), Error> {
        if keys.is_empty() {
            return Ok(());
        }
        let keys = keys.iter().take(MAX_PARTNERS).filter_map(|it| DomainKey::from_wire(it).ok());
        tx.update(&(), |Partners(known)| {
            for key in keys.filter(|key| key.name != self.domain().name) {
                known.extend((known.len() < MAX_PARTNERS && !known.contains(&key)).then_some(key));
            }
        })
    }
}
