//! One conversation, loaded for the length of one vault transaction. Nothing here touches the
//! network: `sync` does that, between transactions.

mod backoff;
mod groups;
mod receive;
mod send;
mod streams;

use chisu_core::address::Address;
use chisu_core::envelope::{self, Envelope, Sealed};
use chisu_core::environment::Timestamp;
use chisu_core::header::{self, GroupRank, Header, Sequence};
use chisu_core::ids::{ConversationId, MessageId, StreamId};
use chisu_core::roster::Roster;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use self::backoff::Backoff;
use self::groups::Membership;
pub(crate) use self::groups::SlotOwner;
pub(crate) use self::receive::{Received, forget_old_requests};
pub(crate) use self::send::{give_up, has_expired};
use self::streams::Streams;
use crate::contacts::Pin;
use crate::device::Device;
use crate::mls::Group;
use crate::vault::{Kind, Record, Tx};
use crate::{Error, Event, Failure};

pub(crate) struct Thread<'a> {
    tx: &'a Tx<'a>,
    device: &'a Device,
    now: Timestamp,
    pin: Pin,
    roster: Roster,
    id: ConversationId,
    state: Conversation,
    /// The groups that this transaction has loaded.
    open: Vec<Group>,
}

#[derive(MlsSize, MlsEncode, MlsDecode)]
struct Conversation {
    /// In order of rank. Messages go out in the last; the others are kept a while for reading.
    groups: Vec<Membership>,
    /// The best group that this device knows of and cannot send in.
    unusable: Option<GroupRank>,
    /// When this device started its last few groups.
    starts: Vec<Timestamp>,
    /// The last group's Welcome, until the relay has it.
    welcome: Option<Envelope>,
    refresh_at: Timestamp,
    next: Sequence,
    retry: Option<Backoff>,
    streams: Streams,
    ask: Option<Backoff>,
    catch_up: bool,
}

impl Record for Conversation {
    const KIND: Kind = Kind::Conversation;
    type Key = Address;
}

/// A conversation that has work to do at some time, so that a sync need not load the others.
#[derive(MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Due {
    pub peer: Address,
    pub at: Timestamp,
}

impl Record for Due {
    const KIND: Kind = Kind::Due;
    type Key = Address;
}

impl<'a> Thread<'a> {
    pub fn load(tx: &'a Tx<'a>, device: &'a Device, pin: Pin) -> Result<Self, Error> {
        let state = tx.get(&pin.address)?.unwrap_or_else(|| Conversation::new(device));
        let roster =
            Roster::direct(device.domain(), [device.account(), (&pin.address, &pin.pinned.key)]);
        let (id, now) = (roster.direct_id(), device.now());
        Ok(Self { tx, device, now, pin, roster, id, state, open: Vec::new() })
    }

    /// Loads the conversation, lets `work` change it, and saves it.
    pub fn update<T>(
        tx: &'a Tx<'a>,
        device: &'a Device,
        pin: Pin,
        work: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut thread = Self::load(tx, device, pin)?;
        let value = work(&mut thread)?;
        thread.save()?;
        Ok(value)
    }

    pub fn pin(&self) -> &Pin {
        &self.pin
    }

    fn peer(&self) -> &Address {
        &self.pin.address
    }

    fn save(mut self) -> Result<(), Error> {
        for group in std::mem::take(&mut self.open) {
            group.save(self.tx, &self.pin.address, self.now)?;
        }
        let unsubmitted = self.has_unsubmitted()?;
        if self.tx.has_outgoing(self.peer(), true)? {
            self.state.retry.get_or_insert(Backoff::after_first_try(self.now));
        } else if !unsubmitted {
            self.state.retry = None;
        }
        if !self.state.streams.has_holes() && !self.state.catch_up {
            self.state.ask = None;
        }
        self.tx.put(self.peer(), &self.state)?;

        let at_once = unsubmitted || self.state.welcome.is_some() || self.refresh_is_due();
        let timers = [self.state.retry, self.state.ask].into_iter().flatten().map(Backoff::at);
        match timers.chain(at_once.then_some(Timestamp::EPOCH)).min() {
            Some(at) => self.tx.put(self.peer(), &Due { peer: self.peer().clone(), at }),
            None => self.tx.remove::<Due>(self.peer()),
        }
    }

    /// Begins anew under a newly accepted key. What was encrypted for the old one is not sent to
    /// the new, whose holder was never entitled to it.
    pub fn start_afresh(mut self) -> Result<(), Error> {
        self.drop_groups(|_| true)?;
        self.state = Conversation::new(self.device);
        self.add_event(self.peer(), Event::KeyAccepted)?;
        self.tx.mark_all_unsubmitted(self.peer())?;
        give_up(self.tx, self.peer(), Failure::KeyChanged, self.now, |row| {
            row.stored.origin.is_some_and(|origin| origin.departure.is_some())
        })?;
        self.save()
    }

    /// The vault is an old copy. Its sending keys and sequence numbers may have been used since, so
    /// it leaves both behind, and asks for what it has missed.
    pub fn recover_from_rollback(&mut self) {
        if let Some(standing) = self.standing() {
            self.mark_unusable(standing.group);
            self.state.next = first_sequence(self.device);
            (self.state.catch_up, self.state.ask) = (true, Some(Backoff::AT_ONCE));
        }
    }

    /// Signs and encrypts `message` for each of the other person's devices.
    pub fn seal(&self, id: MessageId, kind: header::Kind, message: &[u8]) -> Result<Sealed, Error> {
        let header = Header {
            sender: self.device.address().clone(),
            device: self.device.id(),
            conversation: self.id,
            standing: self.standing(),
            id,
            kind,
        };
        let Device { identity, cache, .. } = self.device;
        let recipients = &self.pin.pinned.devices;
        Ok(envelope::seal(
            header,
            message,
            &identity.sign,
            recipients,
            cache,
            &mut self.device.random(),
        )?)
    }

    /// An envelope that is never acknowledged.
    pub fn seal_request(
        &self,
        kind: header::Kind,
        request: &impl MlsEncode,
    ) -> Result<Envelope, Error> {
        let id = MessageId::random(&mut self.device.random());
        Ok(self.seal(id, kind, &chisu_core::codec::encode(request))?.envelope)
    }

    fn add_event(&self, about: &Address, event: Event) -> Result<(), Error> {
        self.tx.add_event(self.peer(), about, event, self.now).map(drop)
    }
}

impl Conversation {
    fn new(device: &Device) -> Self {
        Self {
            groups: Vec::new(),
            unusable: None,
            starts: Vec::new(),
            welcome: None,
            refresh_at: Timestamp::EPOCH,
            next: first_sequence(device),
            retry: None,
            streams: Streams::default(),
            ask: None,
            catch_up: false,
        }
    }
}

fn first_sequence(device: &Device) -> Sequence {
    Sequence { stream: StreamId::random(&mut device.random()), number: 0 }
}
