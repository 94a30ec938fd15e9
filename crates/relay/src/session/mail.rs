//! The calls that carry envelopes.

use std::collections::BTreeMap;
use std::time::Duration;

use chisu_core::codec::{V1, Wire};
use chisu_core::envelope::{Envelope, EnvelopeError, Recipient};
use chisu_core::ids::{DeviceId, Route};
use chisu_core::limits::MAX_BATCH;
use chisu_core::storage_key::Blinded;
use chisu_crypto::sm3;
use chisu_link::proto::mail::Item;
use chisu_link::proto::submit_reply::Skipped;
use chisu_link::proto::{self, Done, Mail};
use chisu_link::{MAX_WAIT, Refusal};
use mls_rs_codec::MlsEncode;

use super::{Caller, at_most, parse_all};
use crate::Error;
use crate::store::{Findings, Held, Kind, Letter, Mailbox, Posting, Visit};

impl Caller {
    pub(super) async fn submit(
        &self,
        request: proto::SubmitRequest,
    ) -> Result<proto::SubmitReply, Error> {
        self.device()?;
        at_most(request.envelopes.len(), MAX_BATCH)?;
        let (mut letters, mut devices) = (Vec::new(), Vec::new());
        for bytes in request.envelopes {
            let envelope = Envelope::read_checked(&bytes).map_err(|error| match error {
                EnvelopeError::Changed => Refusal::EnvelopeChanged,
                EnvelopeError::TooLarge => Refusal::TooLarge,
                _ => Refusal::Malformed,
            })?;
            devices.push(envelope.recipients.iter().map(|part| part.device).collect::<Vec<_>>());
            letters.push(self.letter_of(&sm3::digest(&envelope.sc1), envelope));
        }
        let refused = self.post(request.counter, letters).await?;
        let mut skipped = Vec::new();
        for (index, devices) in devices.iter().enumerate().filter(|_| !refused.is_empty()) {
            skipped.extend(devices.iter().filter_map(|&device| {
                let refusal = (*refused.get(&(index, self.mailbox_for(device)))?).into();
                Some(Skipped { envelope: index as u32, device: device.to_wire(), refusal })
            }));
        }
        Ok(proto::SubmitReply { skipped })
    }

    pub(super) async fn post(
        &self,
        counter: u64,
        letters: Vec<Letter>,
    ) -> Result<crate::store::Skipped, Error> {
        let parts: usize = letters.iter().map(|letter| letter.parts.len()).sum();
        let skipped =
            self.relay.writer.post(Posting { from: self.mailbox, counter, letters }).await?;
        self.relay.metrics.deliveries.inc_by(parts.saturating_sub(skipped.len()) as u64);
        Ok(skipped)
    }

    /// `name` is the same whenever this caller hands the envelope in again.
    pub(super) fn letter_of(&self, name: &[u8], envelope: Envelope) -> Letter {
        let own_part = |part: &Recipient| [&part.sc2[..], &part.sc3].concat();
        let parts = self.sort(envelope.recipients, |part| part.device, own_part);
        Letter { key: self.letter_key(name), kind: Kind::Envelope, content: envelope.sc1, parts }
    }

    /// Nobody can take the place of another's letter, and the key does not tell whose it is.
    pub(super) fn letter_key(&self, name: &[u8]) -> Blinded {
        self.relay.authority.storage.blind("letter", &(self.mailbox.0.to_be_bytes(), name))
    }

    /// Gives each of this domain's devices its own part, and each partner's queue one for all of its.
    pub(super) fn sort<T: MlsEncode>(
        &self,
        recipients: Vec<T>,
        device: impl Fn(&T) -> DeviceId,
        own_part: impl Fn(&T) -> Vec<u8>,
    ) -> Vec<(Mailbox, Vec<u8>)> {
        let (mut parts, mut abroad) = (Vec::new(), BTreeMap::<Route, Vec<T>>::new());
        for recipient in recipients {
            match device(&recipient) {
                id if self.is_here(id.route()) => {
                    parts.push((self.mailbox_for(id), own_part(&recipient)));
                }
                id => abroad.entry(id.route()).or_default().push(recipient),
            }
        }
        let key = &self.relay.authority.storage;
        let mut random = self.relay.options.environment.random.clone();
        parts.extend(abroad.into_iter().map(|(route, all)| {
            (Mailbox::of_partner(key, route), key.seal(&QUEUED_PART, &all, &mut random))
        }));
        parts
    }

    fn mailbox_for(&self, device: DeviceId) -> Mailbox {
        let key = &self.relay.authority.storage;
        if self.is_here(device.route()) {
            return Mailbox::of_device(key, device);
        }
        Mailbox::of_partner(key, device.route())
    }

    pub(super) async fn fetch(
        &self,
        request: proto::FetchRequest,
    ) -> Result<proto::FetchReply, Error> {
        let proto::FetchRequest { counter, changes_since: since, .. } = request;
        let (device, delete) = (self.device()?.id, parse_all(&request.delete, MAX_BATCH)?);
        let (mailbox, wants_mail) = (self.mailbox, !request.delete_only);
        let at_once = |delete| Visit { mailbox, counter, delete, wants_mail, waits_past: None };
        let visit =
            Visit { waits_past: (request.wait_ms > 0).then_some(counter), ..at_once(delete) };
        let found = match self.visit(visit, request.wait_ms).await? {
            Some(found) => found,
            None => self.relay.writer.visit(at_once(Vec::new())).await?,
        };
        let mut reply = proto::FetchReply {
            counter: found.counter,
            one_use_packages: found.one_use_packages,
            has_last_resort: found.has_last_resort,
            more: found.envelopes > found.mail.len() as u64,
            mail: found.mail.into_iter().map(|held| mail_for(device, held)).collect(),
            changes_until: found.changed_at,
            ..Default::default()
        };
        if since != Some(found.changed_at) {
            let changes = self.run(move |tx| tx.changes(since, MAX_BATCH)).await?;
            reply.changed = changes.accounts.iter().map(|it| it.address.to_string()).collect();
            (reply.changes_until, reply.more_changes) = (changes.until, changes.more);
            reply.partners = changes.partners;
        }
        Ok(reply)
    }

    pub(super) async fn wait(&self, request: proto::WaitRequest) -> Result<Done, Error> {
        self.device()?;
        let (mailbox, waits_past) =
            (self.mailbox, (request.timeout_ms > 0).then_some(request.counter));
        let visit =
            Visit { mailbox, counter: 0, delete: Vec::new(), wants_mail: false, waits_past };
        self.visit(visit, request.timeout_ms).await.map(|_| Done {})
    }

    /// `None` if it waited in vain.
    async fn visit(&self, visit: Visit, wait_ms: u32) -> Result<Option<Findings>, Error> {
        if visit.waits_past.is_none() {
            return self.relay.writer.visit(visit).await.map(Some);
        }
        let patience = Duration::from_millis(wait_ms.into()).min(MAX_WAIT);
        tokio::time::timeout(patience, self.relay.writer.visit(visit)).await.ok().transpose()
    }
}

/// A damaged row goes out with no item: the device refuses and deletes it, and the mail behind it is
/// not blocked.
fn mail_for(device: DeviceId, Held { id, kind, content, part }: Held) -> Mail {
    let item = match kind {
        Kind::Notice => Some(Item::Slot(content)),
        Kind::Envelope => Wire::from_wire(&part).ok().map(|(sc2, sc3)| {
            let recipients = vec![Recipient { device, sc2, sc3 }];
            Item::Envelope(Envelope { version: V1, sc1: content, recipients }.to_wire())
        }),
    };
    Mail { id: id.into(), item }
}

/// The row that the parts in a partner's queue are sealed for.
pub(crate) const QUEUED_PART: &str = "queued part";
