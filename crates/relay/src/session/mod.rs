//! One connection's calls: who may make them, their limits, and the work that they hand the store.

mod accounts;
mod blobs;
mod mail;

use std::sync::{Arc, OnceLock};

use chisu_core::address::Address;
use chisu_core::codec::Wire;
use chisu_core::ids::DeviceId;
use chisu_core::limits::BATCH_BYTES;
use chisu_crypto::sm2::PublicKey;
use chisu_link::{Refusal, Reply, Request};

use self::blobs::Uploading;
use crate::store::Mailbox;
use crate::writer::Work;
use crate::{Error, Shared};

/// A relay's state for one connection.
pub struct Session {
    relay: Arc<Shared>,
    proved: Option<PublicKey>,
    caller: OnceLock<Caller>,
}

/// A device whose credential yields the key that the connection proved.
struct Caller {
    relay: Arc<Shared>,
    address: Address,
    account_key: PublicKey,
    device: DeviceId,
    mailbox: Mailbox,
    uploading: Uploading,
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
        let caller = || self.caller.get().ok_or(Refusal::NotAuthenticated);
        Ok(match request {
            Request::Redeem(request) => Reply::Redeem(self.redeem(request).await?),
            Request::Meet(request) => Reply::Meet(self.meet(request).await?),
            Request::Hello(request) => Reply::Hello(self.hello(request).await?),
            Request::Invite(_) => Reply::Invite(caller()?.invite().await?),
            Request::Publish(request) => Reply::Publish(caller()?.publish(request).await?),
            Request::Lookup(request) => Reply::Lookup(caller()?.look_up(request).await?),
            Request::Find(request) => Reply::Find(caller()?.find(request).await?),
            Request::Claim(request) => Reply::Claim(caller()?.claim(request).await?),
            Request::Submit(request) => Reply::Submit(caller()?.submit(request).await?),
            Request::Fetch(request) => Reply::Fetch(caller()?.fetch(request).await?),
            Request::Wait(request) => Reply::Wait(caller()?.wait(request).await?),
            Request::WriteSlot(request) => Reply::WriteSlot(caller()?.write_slot(request).await?),
            Request::ReadSlot(request) => Reply::ReadSlot(caller()?.read_slot(request).await?),
            Request::PutBlob(request) => Reply::PutBlob(caller()?.put_blob(request).await?),
            Request::GetBlob(request) => Reply::GetBlob(caller()?.get_blob(request).await?),
            Request::KeepBackup(request) => {
                Reply::KeepBackup(caller()?.keep_backup(request).await?)
            }
        })
    }
}

impl Caller {
    /// Runs a job, unless this device has been revoked since it connected.
    async fn run<T: Send + 'static>(&self, work: impl Work<T>) -> Result<T, Error> {
        let own = self.mailbox;
        self.relay.writer.run(move |tx| tx.check_open(own).and_then(|()| work(tx))).await
    }
}

fn parse<T: Wire>(bytes: &[u8]) -> Result<T, Refusal> {
    T::from_wire(bytes).map_err(|_| Refusal::Malformed)
}

fn parse_all<T: Wire>(list: &[Vec<u8>], limit: usize) -> Result<Vec<T>, Refusal> {
    at_most(list.len(), limit)?;
    list.iter().map(|bytes| parse(bytes)).collect()
}

fn at_most(size: usize, limit: usize) -> Result<(), Refusal> {
    if size <= limit { Ok(()) } else { Err(Refusal::TooLarge) }
}

/// The first answers, as many as fit in a reply. The rest are not worked out.
fn batch_of(answers: impl Iterator<Item = Result<Vec<u8>, Error>>) -> Result<Vec<Vec<u8>>, Error> {
    let (mut batch, mut bytes) = (Vec::new(), 0);
    for answer in answers {
        let answer = answer?;
        bytes += answer.len();
        batch.push(answer);
        if bytes >= BATCH_BYTES {
            break;
        }
    }
    Ok(batch)
}
