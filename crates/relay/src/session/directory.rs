//! The calls that read the directory, here or at a partner, and that move key packages.

use chisu_core::address::Address;
use chisu_core::codec::Wire;
use chisu_core::ids::{DeviceId, Route};
use chisu_core::limits::{
    BATCH_BYTES, MAX_BATCH, MAX_KEY_PACKAGE_BYTES, MAX_KEY_PACKAGES, MAX_LABEL_BYTES,
};
use chisu_link::Refusal;
use chisu_link::proto::lookup_reply::Answer;
use chisu_link::proto::{self, Done};

use super::{Caller, at_most, parse_all, parse_texts};
use crate::Error;
use crate::store::Mailbox;

impl Caller {
    /// Answers for the first addresses: as many as fit, and are all in one domain.
    pub(super) async fn look_up(
        &self,
        request: proto::LookupRequest,
    ) -> Result<proto::LookupReply, Error> {
        let all: Vec<Address> = parse_texts(&request.addresses, MAX_BATCH)?;
        let Some(first) = all.chunk_by(|a, b| a.domain == b.domain).next().map(<[_]>::to_vec)
        else {
            return Ok(proto::LookupReply::default());
        };
        if first[0].domain == self.relay.authority.domain.name {
            let answers = self.stored_listings(first, Refusal::Unspecified).await?;
            return Ok(proto::LookupReply { answers, partners: Vec::new() });
        }
        self.device()?;
        let answers = match self.look_up_abroad(&first).await {
            Err(Error::Refused(refusal @ Refusal::NotAPartner)) => {
                vec![Answer { listing: Vec::new(), refusal: refusal.into() }; first.len()]
            }
            // What has changed since they became partners is here too.
            Err(Error::Refused(refusal)) if refusal.is_about_partner() => {
                self.stored_listings(first, refusal).await?
            }
            answers => answers?,
        };
        let partners = self.run(|tx| tx.partner_keys()).await?.iter().map(Wire::to_wire).collect();
        Ok(proto::LookupReply { answers, partners })
    }

    async fn look_up_abroad(&self, addresses: &[Address]) -> Result<Vec<Answer>, Error> {
        let domain = addresses[0].domain.clone();
        let partner = self.run(move |tx| tx.partner_called(&domain)).await?;
        if partner.read_until.is_none() {
            // Or a revocation just after this answer would never be passed on.
            self.relay.read_changes(&partner.card).await?;
        }
        let route = partner.card.domain.route();
        let request =
            proto::LookupRequest { addresses: addresses.iter().map(ToString::to_string).collect() };
        let answers = self.relay.ask(route, request).await?.answers.into_iter();
        let answers = answers.take(addresses.len()).map(|it| Answer { refusal: 0, ..it });
        let answers: Vec<_> = answers.collect();
        if answers.is_empty() { Err(Refusal::PartnerUnreachable.into()) } else { Ok(answers) }
    }

    async fn stored_listings(
        &self,
        addresses: Vec<Address>,
        if_missing: Refusal,
    ) -> Result<Vec<Answer>, Error> {
        let answers = self.run(move |tx| {
            let (mut answers, mut bytes) = (Vec::new(), 0);
            for some in addresses.chunks(LISTINGS_AT_ONCE) {
                for account in tx.accounts(some)? {
                    let listing = account.map(|it| it.listing.to_wire()).unwrap_or_default();
                    let refusal = if listing.is_empty() { if_missing.into() } else { 0 };
                    bytes += listing.len();
                    answers.push(Answer { listing, refusal });
                    if bytes >= BATCH_BYTES {
                        return Ok(answers);
                    }
                }
            }
            Ok(answers)
        });
        answers.await
    }

    pub(super) async fn find(
        &self,
        request: proto::FindRequest,
    ) -> Result<proto::FindReply, Error> {
        self.device()?;
        at_most(request.text.len(), MAX_LABEL_BYTES)?;
        self.run(|_| Ok(())).await?;
        self.relay.find(request.text).await
    }

    pub(super) async fn publish(&self, request: proto::PublishRequest) -> Result<Done, Error> {
        self.device()?;
        at_most(request.one_use.len(), MAX_KEY_PACKAGES)?;
        for package in request.one_use.iter().chain(&request.last_resort) {
            at_most(package.len(), MAX_KEY_PACKAGE_BYTES)?;
        }
        let own = self.mailbox;
        self.run(move |tx| tx.publish_packages(own, request)).await.map(|()| Done {})
    }

    /// Answers for the first devices: as many as fit, and are all in one domain.
    pub(super) async fn claim(
        &self,
        request: proto::ClaimRequest,
    ) -> Result<proto::ClaimReply, Error> {
        let mut devices: Vec<DeviceId> = parse_all(&request.devices, MAX_BATCH)?;
        let route: Route = devices.first().map_or(self.relay.authority.route, |it| it.route());
        let count = devices.iter().take_while(|device| device.route() == route).count();
        devices.truncate(count.min(BATCH_BYTES / MAX_KEY_PACKAGE_BYTES));
        if self.is_here(route) {
            let key = &self.relay.authority.storage;
            let owners: Vec<_> = devices.iter().map(|&it| Mailbox::of_device(key, it)).collect();
            let key_packages = self.run(move |tx| tx.claim_packages(&owners)).await?;
            return Ok(proto::ClaimReply { key_packages });
        }
        let request = proto::ClaimRequest { devices: devices.iter().map(Wire::to_wire).collect() };
        let mut key_packages = match self.ask(route, request).await {
            // A group goes on without them, and adds them when it can.
            Err(Error::Refused(Refusal::NotAPartner | Refusal::PartnerLost)) => Vec::new(),
            answer => answer?.key_packages,
        };
        key_packages.resize(devices.len(), Vec::new());
        Ok(proto::ClaimReply { key_packages })
    }
}

const LISTINGS_AT_ONCE: usize = 64;
