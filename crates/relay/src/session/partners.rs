//! The calls between partners' relays.

use chisu_core::address::Domain;
use chisu_core::codec;
use chisu_core::envelope::Envelope;
use chisu_core::ids::{DeviceId, Route, SlotName};
use chisu_core::limits::{BATCH_BYTES, MAX_BATCH, MAX_PARTNERS, MAX_SLOT_BYTES};
use chisu_link::Refusal;
use chisu_link::proto::forward_request::consignment::Item;
use chisu_link::proto::forward_request::{Consignment, Notice};
use chisu_link::proto::{self, Done};

use super::slots::MAX_NOTIFIED;
use super::{Caller, Session, at_most, parse, parse_all, parse_texts};
use crate::Error;
use crate::store::{Letter, Mailbox};

impl Session {
    pub(super) async fn greet(&self, request: proto::GreetRequest) -> Result<Done, Error> {
        let domain: Domain = request.domain.parse().map_err(|_| Refusal::Malformed)?;
        self.check_partner(domain.clone()).await?;
        let mailbox = Mailbox::of_partner(&self.relay.authority.storage, Route::to(&domain));
        self.caller.get_or_init(|| Caller {
            relay: self.relay.clone(),
            mailbox,
            domain,
            device: None,
        });
        Ok(Done {})
    }

    pub(super) async fn check_partner(&self, domain: Domain) -> Result<(), Error> {
        let proved = self.proved.ok_or(Refusal::NotAuthenticated)?;
        let card = self.relay.writer.run(move |tx| tx.partner_called(&domain)).await?.card;
        if card.public_key() == Ok(proved) { Ok(()) } else { Err(Refusal::NotAPartner.into()) }
    }
}

impl Caller {
    /// Whatever is unsound, or is for another domain, is dropped: a refusal would block the queue.
    /// So is mail for a full mailbox, which its sender's device goes on trying.
    pub(super) async fn forward(&self, request: proto::ForwardRequest) -> Result<Done, Error> {
        self.check_is_partner()?;
        at_most(request.consignments.len(), MAX_BATCH)?;
        let mut letters = Vec::new();
        for Consignment { id, item } in request.consignments {
            match item {
                Some(Item::Envelope(bytes)) => {
                    letters.extend(Envelope::read_checked(&bytes).ok().map(|mut envelope| {
                        envelope.recipients.retain(|part| self.is_here(part.device.route()));
                        self.letter_of(&id, envelope)
                    }));
                }
                Some(Item::Notice(notice)) => letters.extend(self.copy_slot(notice).await?),
                None => {}
            }
        }
        self.post(0, letters).await.map(|_| Done {})
    }

    /// Keeps a copy of one of the partner's own slots, and returns the notice of it.
    async fn copy_slot(&self, notice: Notice) -> Result<Option<Letter>, Error> {
        let read = || {
            let name = parse(&notice.name).ok();
            let name = name.filter(|name: &SlotName| name.route() == Route::to(&self.domain))?;
            let slot = notice.slot.filter(|slot| slot.content.len() <= MAX_SLOT_BYTES)?;
            let notify: Vec<DeviceId> = parse_all(&notice.notify, MAX_NOTIFIED).ok()?;
            Some((name, slot.writer.parse().ok()?, slot.content, notify))
        };
        let Some((name, writer, content, mut notify)) = read() else { return Ok(None) };
        self.run(move |tx| tx.write_slot_if_empty(name, writer, content)).await?;
        notify.retain(|device| self.is_here(device.route()));
        Ok(Some(self.notice(name, notify)))
    }

    pub(super) async fn changes(
        &self,
        request: proto::ChangesRequest,
    ) -> Result<proto::ChangesReply, Error> {
        self.check_is_partner()?;
        let changes = self.run(move |tx| tx.changes(request.since, MAX_BATCH)).await?;
        let (mut accounts, mut bytes) = (Vec::new(), 0);
        let own = &self.relay.authority.domain.name;
        for account in changes.accounts.iter().filter(|account| account.address.domain == *own) {
            let encoded = codec::encode(&(&account.address.name, &account.listing));
            bytes += encoded.len();
            accounts.push(encoded);
            if bytes >= BATCH_BYTES {
                return Ok(proto::ChangesReply { accounts, until: account.changed_at });
            }
        }
        Ok(proto::ChangesReply { accounts, until: changes.until })
    }

    pub(super) async fn check_partners(
        &self,
        request: proto::CheckPartnersRequest,
    ) -> Result<Done, Error> {
        let mut others: Vec<Domain> = parse_texts(&request.domains, MAX_PARTNERS)?;
        others.retain(|domain| *domain != self.relay.authority.domain.name);
        others.sort_unstable();
        others.dedup();
        let wanted = others.clone();
        self.run(move |tx| wanted.iter().try_for_each(|it| tx.partner_called(it).map(drop)))
            .await?;
        for domain in others.iter().filter(|_| self.device.is_some()) {
            self.ask(Route::to(domain), request.clone()).await?;
        }
        Ok(Done {})
    }

    fn check_is_partner(&self) -> Result<(), Refusal> {
        if self.device.is_some() { Err(Refusal::NotAuthenticated) } else { Ok(()) }
    }
}
