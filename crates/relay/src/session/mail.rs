//! The calls that carry envelopes and commits.

use std::time::Duration;

use chisu_core::envelope::{Envelope, EnvelopeError};
use chisu_core::limits::{MAX_BATCH, MAX_DEVICES, MAX_MEMBERS, MAX_SLOT_BYTES};
use chisu_link::proto::{self, Done};
use chisu_link::{MAX_WAIT, Refusal};

use super::{Caller, at_most, parse, parse_all};
use crate::Error;
use crate::store::Capacity;

impl Caller {
    pub(super) async fn submit(
        &self,
        request: proto::SubmitRequest,
    ) -> Result<proto::SubmitReply, Error> {
        at_most(request.envelopes.len(), MAX_BATCH)?;
        let envelopes = request.envelopes.iter().map(|bytes| match Envelope::read_checked(bytes) {
            Ok(envelope) => Ok(envelope),
            Err(EnvelopeError::Changed) => Err(Refusal::EnvelopeChanged),
            Err(EnvelopeError::TooLarge) => Err(Refusal::TooLarge),
            Err(_) => Err(Refusal::Malformed),
        });
        let envelopes = envelopes.collect::<Result<Vec<_>, _>>()?;
        let (own, options, counter) = (self.mailbox, &self.relay.options, request.counter);
        let capacity =
            Capacity { envelopes: options.mailbox_envelopes, bytes: options.mailbox_bytes };
        let skipped = self.run(move |tx| {
            tx.raise_counter(own, counter)?;
            tx.deliver(&envelopes, capacity)
        });
        Ok(proto::SubmitReply { skipped: skipped.await? })
    }

    pub(super) async fn fetch(
        &self,
        request: proto::FetchRequest,
    ) -> Result<proto::FetchReply, Error> {
        let (own, device) = (self.mailbox, self.device);
        let delete = parse_all(&request.delete, MAX_BATCH)?;
        let reply = self.run(move |tx| {
            let mut reply = proto::FetchReply { counter: tx.counter(own)?, ..Default::default() };
            tx.raise_counter(own, request.counter)?;
            tx.delete_mail(own, &delete)?;
            if !request.delete_only {
                reply.mail = tx.oldest_mail(own, device)?;
            }
            reply.more = tx.held(own)?.envelopes > reply.mail.len() as u64;
            (reply.one_use_packages, reply.has_last_resort) = tx.count_packages(own)?;
            tx.list_changes(request.changes_since, &mut reply).map(|()| reply)
        });
        reply.await
    }

    pub(super) async fn wait(&self, request: proto::WaitRequest) -> Result<Done, Error> {
        let own = self.mailbox;
        let bell = self.relay.writer.bell(own);
        // Made before looking, so that a ring between the look and the wait is heard.
        let rung = bell.notified();
        let idle = self
            .run(move |tx| Ok(tx.held(own)?.envelopes == 0 && tx.counter(own)? <= request.counter));
        if idle.await? && request.timeout_ms > 0 {
            let timeout = Duration::from_millis(request.timeout_ms.into()).min(MAX_WAIT);
            tokio::time::timeout(timeout, rung).await.ok();
        }
        Ok(Done {})
    }

    pub(super) async fn write_slot(
        &self,
        request: proto::WriteSlotRequest,
    ) -> Result<proto::Slot, Error> {
        at_most(request.content.len(), MAX_SLOT_BYTES)?;
        let name = parse(&request.name)?;
        let notify = parse_all(&request.notify, MAX_MEMBERS * MAX_DEVICES)?;
        let (own, writer) = (self.mailbox, self.address.clone());
        let most_mail = self.relay.options.mailbox_envelopes;
        let slot = self.run(move |tx| {
            tx.raise_counter(own, request.counter)?;
            if tx.write_slot_if_empty(name, writer, request.content)? {
                tx.announce_slot(name, &notify, most_mail)?;
            }
            tx.read_slot(name)
        });
        slot.await
    }

    pub(super) async fn read_slot(
        &self,
        request: proto::ReadSlotRequest,
    ) -> Result<proto::Slot, Error> {
        let name = parse(&request.name)?;
        self.run(move |tx| tx.read_slot(name)).await
    }
}
