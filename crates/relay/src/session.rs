//! One connection's calls: who may make them, their limits, and the work that they hand the store.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use chisu_core::address::{Address, Name};
use chisu_core::codec::Wire;
use chisu_core::envelope::{Envelope, EnvelopeError};
use chisu_core::identity::{Credential, KeyUse, device_id};
use chisu_core::ids::DeviceId;
use chisu_core::limits::{
    MAX_BATCH, MAX_KEY_PACKAGE_BYTES, MAX_KEY_PACKAGES, MAX_NAME_BYTES, MAX_SLOT_BYTES,
};
use chisu_crypto::sm2::PublicKey;
use chisu_link::proto::{self, Done};
use chisu_link::{MAX_WAIT, Refusal, Reply, Request};

use crate::store::{Capacity, Mailbox};
use crate::{Error, Shared};

/// A relay's state for one connection.
pub struct Session {
    relay: Arc<Shared>,
    proved: Option<PublicKey>,
    caller: OnceLock<Caller>,
}

/// A device whose credential yields the key that the connection proved.
struct Caller {
    address: Address,
    device: DeviceId,
    mailbox: Mailbox,
}

impl chisu_link::Session for Session {
    async fn handle(&self, request: Request) -> Result<Reply, Refusal> {
        self.dispatch(request).await.map_err(Error::into_refusal)
    }

    fn is_authenticated(&self) -> bool {
        self.caller.get().is_some()
    }
}

impl Session {
    pub(crate) fn new(relay: Arc<Shared>, proved: Option<PublicKey>) -> Self {
        Self { relay, proved, caller: OnceLock::new() }
    }

    async fn dispatch(&self, request: Request) -> Result<Reply, Error> {
        let writer = &self.relay.writer;
        Ok(match (request, self.caller.get()) {
            (Request::Redeem(request), _) => Reply::Redeem(self.redeem(request).await?),
            (Request::Hello(request), _) => Reply::Hello(self.hello(request).await?),
            (_, None) => return Err(Refusal::NotAuthenticated.into()),
            (Request::Publish(request), Some(caller)) => {
                Reply::Publish(self.publish(caller.mailbox, request).await?)
            }
            (Request::Lookup(request), Some(_)) => {
                let name: Name = request.name.parse().map_err(|_| Refusal::Malformed)?;
                Reply::Lookup(writer.run(move |tx| tx.look_up(&name)).await?)
            }
            (Request::Find(request), Some(_)) => {
                at_most(request.text.len(), MAX_NAME_BYTES)?;
                Reply::Find(writer.run(move |tx| tx.find(&request.text)).await?)
            }
            (Request::Claim(request), Some(_)) => {
                let device = parse(&request.device)?;
                let key_package = writer.run(move |tx| tx.claim_package(device)).await?;
                Reply::Claim(proto::ClaimReply { key_package })
            }
            (Request::Submit(request), Some(caller)) => {
                Reply::Submit(self.submit(caller.mailbox, request).await?)
            }
            (Request::Fetch(request), Some(caller)) => {
                Reply::Fetch(self.fetch(caller, request).await?)
            }
            (Request::Wait(request), Some(caller)) => {
                Reply::Wait(self.wait(caller.mailbox, request).await?)
            }
            (Request::WriteSlot(request), Some(caller)) => {
                Reply::WriteSlot(self.write_slot(caller, request).await?)
            }
            (Request::ReadSlot(request), Some(_)) => {
                let name = parse(&request.name)?;
                Reply::ReadSlot(writer.run(move |tx| tx.read_slot(name)).await?)
            }
        })
    }

    /// Leaves the invitation unspent: a device that crashes before it has saved these keys can ask
    /// again. Keys alone are worth nothing until `Hello` puts their credential in the directory.
    async fn redeem(&self, request: proto::RedeemRequest) -> Result<proto::RedeemReply, Error> {
        let (token, device) = (parse(&request.token)?, parse(&request.device)?);
        let name = self.relay.writer.run(move |tx| tx.invited_name(&token)).await?;
        let authority = &self.relay.authority;
        let address = Address { name, domain: authority.domain.name.clone() };
        let mut random = self.relay.options.environment.random.clone();
        let mut issue = |key_use: KeyUse, point: &[u8]| {
            let id = device_id(key_use, &address, device);
            let partial = PublicKey::from_bytes(point)
                .and_then(|point| authority.issue(&id, &point, &mut random))
                .map_err(|_| Refusal::Malformed)?;
            let (w, t) = (partial.w().to_bytes().into(), partial.t_bytes().to_vec());
            Ok::<_, Refusal>(Some(proto::PartialKey { w, t }))
        };
        Ok(proto::RedeemReply {
            name: address.name.to_string(),
            sign: issue(KeyUse::Sign, &request.sign_point)?,
            decrypt: issue(KeyUse::Decrypt, &request.decrypt_point)?,
        })
    }

    async fn hello(&self, request: proto::HelloRequest) -> Result<proto::HelloReply, Error> {
        let proved = self.proved.ok_or(Refusal::NotAuthenticated)?;
        let credential: Credential = parse(&request.credential)?;
        let token = request.token.as_deref().map(parse).transpose()?;
        if !credential.verify(&self.relay.authority.domain).is_ok_and(|keys| keys.sign == proved) {
            return Err(Refusal::WrongCredential.into());
        }
        let (address, device) = (credential.claim.address.clone(), credential.claim.device);
        let admitted = self
            .relay
            .writer
            .run(move |tx| Ok((tx.admit(credential, token.as_ref())?, tx.settings()?.advertised)));
        let (mailbox, addresses) = admitted.await?;
        // One key has one device, so a repeated Hello can only name the same caller.
        self.caller.get_or_init(|| Caller { address, device, mailbox });
        Ok(proto::HelloReply { addresses: addresses.iter().map(ToString::to_string).collect() })
    }

    async fn publish(&self, own: Mailbox, request: proto::PublishRequest) -> Result<Done, Error> {
        at_most(request.one_use.len(), MAX_KEY_PACKAGES)?;
        for package in request.one_use.iter().chain(&request.last_resort) {
            at_most(package.len(), MAX_KEY_PACKAGE_BYTES)?;
        }
        self.relay.writer.run(move |tx| tx.publish_packages(own, request)).await?;
        Ok(Done {})
    }

    async fn submit(
        &self,
        own: Mailbox,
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
        let (options, counter) = (&self.relay.options, request.counter);
        let capacity =
            Capacity { envelopes: options.mailbox_envelopes, bytes: options.mailbox_bytes };
        let skipped = self.relay.writer.run(move |tx| {
            tx.raise_counter(own, counter)?;
            tx.deliver(&envelopes, capacity)
        });
        Ok(proto::SubmitReply { skipped: skipped.await? })
    }

    async fn fetch(
        &self,
        caller: &Caller,
        request: proto::FetchRequest,
    ) -> Result<proto::FetchReply, Error> {
        let (own, device) = (caller.mailbox, caller.device);
        at_most(request.delete.len(), MAX_BATCH)?;
        let delete: Vec<_> = request.delete.iter().map(|id| parse(id)).collect::<Result<_, _>>()?;
        let reply = self.relay.writer.run(move |tx| {
            tx.raise_counter(own, request.counter)?;
            tx.delete_mail(own, &delete)?;
            let (one_use_packages, has_last_resort) = tx.count_packages(own)?;
            let mail = if request.delete_only { Vec::new() } else { tx.oldest_mail(own, device)? };
            let (more, counter) = (tx.held(own)?.envelopes > mail.len() as u64, tx.counter(own)?);
            Ok(proto::FetchReply { mail, counter, one_use_packages, has_last_resort, more })
        });
        reply.await
    }

    async fn wait(&self, own: Mailbox, request: proto::WaitRequest) -> Result<Done, Error> {
        let bell = self.relay.writer.bell(own);
        // Made before looking, so that a ring between the look and the wait is heard.
        let rung = bell.notified();
        let idle = self
            .relay
            .writer
            .run(move |tx| Ok(tx.held(own)?.envelopes == 0 && tx.counter(own)? <= request.counter));
        if idle.await? && request.timeout_ms > 0 {
            let timeout = Duration::from_millis(request.timeout_ms.into()).min(MAX_WAIT);
            tokio::time::timeout(timeout, rung).await.ok();
        }
        Ok(Done {})
    }

    async fn write_slot(
        &self,
        caller: &Caller,
        request: proto::WriteSlotRequest,
    ) -> Result<proto::Slot, Error> {
        at_most(request.content.len(), MAX_SLOT_BYTES)?;
        at_most(request.notify.len(), MAX_BATCH)?;
        let name = parse(&request.name)?;
        let notify: Vec<_> = request.notify.iter().map(|id| parse(id)).collect::<Result<_, _>>()?;
        let (own, writer) = (caller.mailbox, caller.address.clone());
        let most_mail = self.relay.options.mailbox_envelopes;
        let slot = self.relay.writer.run(move |tx| {
            tx.raise_counter(own, request.counter)?;
            if tx.write_slot_if_empty(name, writer, request.content)? {
                tx.announce_slot(name, &notify, most_mail)?;
            }
            tx.read_slot(name)
        });
        slot.await
    }
}

fn parse<T: Wire>(bytes: &[u8]) -> Result<T, Refusal> {
    T::from_wire(bytes).map_err(|_| Refusal::Malformed)
}

fn at_most(size: usize, limit: usize) -> Result<(), Refusal> {
    if size <= limit { Ok(()) } else { Err(Refusal::TooLarge) }
}
