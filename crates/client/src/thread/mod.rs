//! One conversation, loaded for the length of one vault transaction. Nothing here touches the
//! network: `sync` does that, between transactions.

mod amendments;
mod audience;
mod commits;
mod groups;
mod plan;
mod posts;
mod receipts;
mod receive;
mod repair;
mod restating;
mod runs;
mod send;
mod streams;

use std::collections::BTreeMap;
use std::sync::Arc;

use chisu_core::address::Address;
use chisu_core::codec;
use chisu_core::envelope::{self, Sealed};
use chisu_core::environment::Timestamp;
use chisu_core::header::{Header, Kind};
use chisu_core::identity::DeviceKeys;
use chisu_core::ids::{ConversationId, DeviceId, EntryId, MessageId};
use chisu_core::roster::Ledger;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use self::amendments::Agenda;
pub(crate) use self::amendments::{Groups, Named};
use self::audience::Audience;
pub(crate) use self::audience::review_everywhere;
use self::commits::Tending;
pub(crate) use self::commits::{SlotContent, SlotWrite};
use self::groups::Keys;
pub(crate) use self::groups::{Slot, SlotOwner};
pub(crate) use self::plan::{Step, Told};
pub(crate) use self::posts::{Preferences, Timer, erase_doomed, share};
use self::receipts::Word;
pub(crate) use self::receive::{Letter, Received, forget_old_requests};
use self::repair::Repair;
use self::runs::Runs;
pub(crate) use self::send::Outbound;
use self::streams::Streams;
use crate::contacts::{Pin, Stance};
use crate::device::Device;
use crate::mls::Group;
use crate::vault::{Tx, record};
use crate::{Chat, Error, Event, Failure};

pub(crate) struct Thread<'a> {
    tx: &'a Tx<'a>,
    device: &'a Device,
    now: Timestamp,
    id: ConversationId,
    state: Conversation,
    /// In a direct conversation, the other person, once they are pinned.
    peer: Option<Pin>,
    /// In a group.
    ledger: Option<Arc<Ledger>>,
    audience: Arc<Audience>,
    /// What the vault lacks.
    new_ledger: bool,
    new_audience: bool,
    /// What this transaction has loaded.
    open: Vec<Group>,
    streams: BTreeMap<DeviceId, Streams>,
    /// Receipts, gathered so that a message is written once for all of them.
    words: BTreeMap<EntryId, Vec<Word>>,
}

/// What is small enough to be written with every message.
#[derive(MlsSize, MlsEncode, MlsDecode)]
struct Conversation {
    chat: Chat,
    keys: Keys,
    tending: Tending,
    agenda: Agenda,
    runs: Runs,
    repair: Repair,
    has_read_receipts: bool,
    /// Somebody new has not been looked up.
    lacks_pins: bool,
}
record!(Conversation, Conversation, Chat);

/// A conversation that has work to do at some time, so that a sync need not load the others.
#[derive(MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Due {
    pub chat: Chat,
    pub at: Timestamp,
}
record!(Due, Due, Chat);

/// What goes in an envelope that is never acknowledged.
#[derive(Clone, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Missive {
    pub header: Header,
    pub to: Vec<DeviceKeys>,
    pub body: Vec<u8>,
}

/// Every conversation that has state on this device.
pub(crate) fn chats(tx: &Tx<'_>) -> Result<Vec<Chat>, Error> {
    Ok(tx.all::<Conversation>()?.into_iter().map(|state| state.chat).collect())
}

/// Signs and encrypts one message.
pub(crate) fn seal(
    device: &Device,
    header: Header,
    message: &[u8],
    to: &[DeviceKeys],
) -> Result<Sealed, Error> {
    Ok(envelope::seal(
        header,
        message,
        &device.identity.sign,
        to,
        device.cache(),
        &mut device.random(),
    )?)
}

impl<'a> Thread<'a> {
    pub fn load(tx: &'a Tx<'a>, device: &'a Device, chat: &Chat) -> Result<Self, Error> {
        let (id, peer, ledger) = match chat {
            Chat::Group(id) => {
                let ledger = tx.shared::<Ledger, _>(chat, |ledger| ledger)?;
                (*id, None, ledger.or_else(|| Some(Arc::new(Ledger::new(*id)))))
            }
            Chat::Person(address) => {
                let pin = if address == device.address() { None } else { tx.get::<Pin>(address)? };
                // Nothing is sent to somebody unpinned, so the id that they get here is never used.
                let key = pin.as_ref().map_or(device.account().1, |pin| &pin.pinned.key);
                (ConversationId::direct([device.account(), (address, key)]), pin, None)
            }
        };
        let audience = Audience::load(tx, chat)?;
        let mut thread = Self {
            tx,
            device,
            now: device.now(),
            id,
            state: tx.get(chat)?.unwrap_or_else(|| Conversation::new(chat, device)),
            peer,
            ledger,
            audience: audience.clone().unwrap_or_default(),
            new_ledger: false,
            new_audience: false,
            open: Vec::new(),
            streams: BTreeMap::new(),
            words: BTreeMap::new(),
        };
        if audience.is_none() {
            thread.review(|_| true)?;
        }
        Ok(thread)
    }

    /// Loads the conversation, lets `work` change it, and saves it.
    pub fn update<T>(
        tx: &'a Tx<'a>,
        device: &'a Device,
        chat: &Chat,
        work: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut thread = Self::load(tx, device, chat)?;
        let value = work(&mut thread)?;
        thread.save().map(|()| value)
    }

    pub fn chat(&self) -> &Chat {
        &self.state.chat
    }

    fn save(mut self) -> Result<(), Error> {
        // A stranger's letter about a group that is unknown here leaves nothing behind.
        if self.ledger.as_ref().is_some_and(|ledger| ledger.entries().is_empty()) {
            return Ok(());
        }
        let (tx, chat) = (self.tx, &self.state.chat.clone());
        for group in std::mem::take(&mut self.open) {
            group.save(tx, chat, self.now)?;
        }
        for (device, streams) in &self.streams {
            tx.put(&(chat.clone(), *device), streams)?;
        }
        if self.new_ledger {
            self.save_ledger()?;
        }
        if self.new_audience {
            Audience::save(&self.audience, tx, chat)?;
            if let Chat::Person(address) = chat {
                Stance::make_contact(tx, self.device, address)?;
            }
        }
        tx.put_if_changed(chat, &self.state)?;
        match self.due()? {
            Some(at) => tx.put_if_changed(chat, &Due { chat: chat.clone(), at }),
            None => tx.remove::<Due>(chat),
        }
    }

    /// Begins anew under a newly accepted key. What was encrypted for the old one is not sent to
    /// the new, whose holder was never entitled to it.
    pub fn start_afresh(&mut self) -> Result<(), Error> {
        self.tx.wake_whole_outbox(self.chat())?;
        self.give_up(Failure::KeyChanged, |row| row.departure().is_some())?;
        self.forget_everything()?;
        self.review(|_| true)?;
        let Chat::Person(peer) = self.chat() else { return Ok(()) };
        self.add_event(peer, Event::KeyAccepted)
    }

    /// The vault is an old copy. Its sending keys and sequence numbers may have been used since, so
    /// it leaves both behind.
    pub fn recover_from_rollback(&mut self) -> Result<(), Error> {
        self.state.runs.begin_stream(self.device);
        self.state.keys.must_refresh = true;
        self.drop_pending_commit()
    }

    fn forget_everything(&mut self) -> Result<(), Error> {
        self.drop_groups(|_| true)?;
        self.leave_group_behind()?;
        self.state = Conversation::new(self.chat(), self.device);
        Ok(())
    }

    fn header(&self, id: MessageId, kind: Kind) -> Header {
        let peer = match self.chat() {
            Chat::Person(address) => Some(address.clone()),
            Chat::Group(_) => None,
        };
        Header {
            sender: self.device.address().clone(),
            device: self.device.id(),
            conversation: self.id,
            peer,
            standing: self.standing(),
            id,
            kind,
            newcomers: Vec::new(),
        }
    }

    fn missive(&self, kind: Kind, to: Vec<DeviceKeys>, body: &impl MlsEncode) -> Missive {
        let header = self.header(MessageId::random(&mut self.device.random()), kind);
        Missive { header, to, body: codec::encode(body) }
    }

    /// What has come from another device.
    fn streams(&mut self, device: DeviceId) -> Result<&mut Streams, Error> {
        if !self.streams.contains_key(&device) {
            let stored = self.tx.get(&(self.chat().clone(), device))?;
            self.streams.insert(device, stored.unwrap_or_default());
        }
        Ok(self.streams.entry(device).or_default())
    }

    fn add_event(&self, about: &Address, event: Event) -> Result<(), Error> {
        self.tx.add_event(self.chat(), about, event, self.now).map(drop)
    }
}

impl Conversation {
    fn new(chat: &Chat, device: &Device) -> Self {
        Self {
            chat: chat.clone(),
            keys: Keys::default(),
            tending: Tending::default(),
            agenda: Agenda::default(),
            runs: Runs::new(device),
            repair: Repair::default(),
            has_read_receipts: false,
            lacks_pins: false,
        }
    }
}
