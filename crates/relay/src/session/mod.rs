//! One connection's calls: who may make them, their limits, and the work that they hand the store.

mod blobs;
mod directory;
mod enrolment;
mod mail;
mod partners;
mod slots;

use std::sync::{Arc, OnceLock};

use chisu_core::address::{Address, Domain};
use chisu_core::codec::Wire;
use chisu_core::ids::{DeviceId, Route};
use chisu_crypto::sm2::PublicKey;
use chisu_link::{Refusal, Reply, Request, Room};

use self::blobs::Uploading;
pub(crate) use self::mail::QUEUED_PART;
use crate::guard::Party;
use crate::store::Mailbox;
use crate::writer::Work;
use crate::{Error, Shared};

/// A relay's state for one connection.
pub struct Session {
    relay: Arc<Shared>,
    proved: Option<PublicKey>,
    caller: OnceLock<Caller>,
}

/// A device, or a partner's relay, that has shown the proved key to be its own.
struct Caller {
    relay: Arc<Shared>,
    mailbox: Mailbox,
    domain: Domain,
    device: Option<Device>,
}

struct Device {
    address: Address,
    account_key: PublicKey,
    id: DeviceId,
    uploading: Uploading,
}

impl chisu_link::Session for Session {
    async fn handle(&self, request: Request) -> Result<Reply, Refusal> {
        // These three are nearly all calls. The others are boxed, or each waiting device would hold
        // the memory of the largest.
        let answer = match (self.caller.get(), request) {
            (Some(caller), Request::Submit(call)) => caller.submit(call).await.map(Reply::Submit),
            (Some(caller), Request::Fetch(call)) => caller.fetch(call).await.map(Reply::Fetch),
            (Some(caller), Request::Wait(call)) => caller.wait(call).await.map(Reply::Wait),
            (_, request) => Box::pin(self.dispatch(request)).await,
        };
        answer.map_err(Error::into_refusal)
    }

    fn room(&self) -> Option<Room> {
        self.caller.get().map(|_| Room::new(usize::MAX >> 3))
    }
}

impl Session {
    pub(crate) fn new(relay: Arc<Shared>, proved: Option<PublicKey>) -> Self {
        Self { relay, proved, caller: OnceLock::new() }
    }

    pub(crate) fn party(&self) -> Option<Party> {
        self.caller.get().map(|caller| match &caller.device {
            Some(device) => Party::Account(device.address.clone()),
            None => Party::Partner(caller.domain.clone()),
        })
    }

    async fn dispatch(&self, request: Request) -> Result<Reply, Error> {
        let caller = || self.caller.get().ok_or(Refusal::NotAuthenticated);
        // A partner may have been removed, or added again under another key, since it connected.
        if let Ok(Caller { domain, device: None, .. }) = caller() {
            self.check_partner(domain.clone()).await?;
        }
        Ok(match request {
            Request::Redeem(call) => Reply::Redeem(self.redeem(call).await?),
            Request::Meet(call) => Reply::Meet(self.meet(call).await?),
            Request::Hello(call) => Reply::Hello(self.hello(call).await?),
            Request::Greet(call) => Reply::Greet(self.greet(call).await?),
            Request::Invite(_) => Reply::Invite(caller()?.invite().await?),
            Request::Publish(call) => Reply::Publish(caller()?.publish(call).await?),
            Request::Lookup(call) => Reply::Lookup(caller()?.look_up(call).await?),
            Request::Find(call) => Reply::Find(caller()?.find(call).await?),
            Request::Claim(call) => Reply::Claim(caller()?.claim(call).await?),
            Request::WriteSlot(call) => Reply::WriteSlot(caller()?.write_slot(call).await?),
            Request::ReadSlot(call) => Reply::ReadSlot(caller()?.read_slot(call).await?),
            Request::PutBlob(call) => Reply::PutBlob(caller()?.put_blob(call).await?),
            Request::GetBlob(call) => Reply::GetBlob(caller()?.get_blob(call).await?),
            Request::KeepBackup(call) => Reply::KeepBackup(caller()?.keep_backup(call).await?),
            Request::CheckPartners(call) => {
                Reply::CheckPartners(caller()?.check_partners(call).await?)
            }
            Request::Forward(call) => Reply::Forward(caller()?.forward(call).await?),
            Request::Changes(call) => Reply::Changes(caller()?.changes(call).await?),
            Request::Submit(_) | Request::Fetch(_) | Request::Wait(_) => {
                return Err(Refusal::NotAuthenticated.into());
            }
        })
    }
}

impl Caller {
    /// Runs a job, unless this caller has been shut out since it connected.
    async fn run<T: Send + 'static>(&self, work: impl Work<T>) -> Result<T, Error> {
        let own = self.mailbox;
        self.relay.writer.run(move |tx| tx.check_open(own).and_then(|()| work(tx))).await
    }

    /// Passes a device's call on to a partner.
    async fn ask<C: chisu_link::Call + Clone>(
        &self,
        to: Route,
        call: C,
    ) -> Result<C::Reply, Error> {
        // Nothing is passed on for a partner, so none can reach a domain that has not allowed it.
        self.device().map_err(|_| Refusal::NotAPartner)?;
        self.run(|_| Ok(())).await?;
        self.relay.ask(to, call).await
    }

    fn device(&self) -> Result<&Device, Refusal> {
        self.device.as_ref().ok_or(Refusal::NotAuthenticated)
    }

    fn is_here(&self, route: Route) -> bool {
        route == self.relay.authority.route
    }
}

fn parse<T: Wire>(bytes: &[u8]) -> Result<T, Refusal> {
    T::from_wire(bytes).map_err(|_| Refusal::Malformed)
}

fn parse_all<T: Wire>(list: &[Vec<u8>], limit: usize) -> Result<Vec<T>, Refusal> {
    at_most(list.len(), limit)?;
    list.iter().map(|bytes| parse(bytes)).collect()
}

fn parse_texts<T: std::str::FromStr>(list: &[String], limit: usize) -> Result<Vec<T>, Refusal> {
    at_most(list.len(), limit)?;
    list.iter().map(|text| text.parse().map_err(|_| Refusal::Malformed)).collect()
}

fn at_most(size: usize, limit: usize) -> Result<(), Refusal> {
    if size <= limit { Ok(()) } else { Err(Refusal::TooLarge) }
}
