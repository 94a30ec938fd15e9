//! Taking in one batch of mail: open it, learn its senders, store it, and answer it.

use std::collections::{BTreeSet, VecDeque};

use chisu_core::address::Address;
use chisu_core::codec::{Malformed, Wire};
use chisu_core::envelope::{self, Envelope, EnvelopeError, Opened};
use chisu_core::header::{GroupRank, Header, Kind};
use chisu_core::ids::{MailId, SlotName};
use chisu_core::payload::Parcel;
use chisu_link::LinkError;
use chisu_link::proto::{Mail, mail};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::{Progress, Unanswered};
use crate::contacts::{Life, Pin};
use crate::device::Device;
use crate::thread::{Letter, Missive, Received, SlotOwner, Thread};
use crate::vault::{Tx, record};
use crate::{Chat, Client, Error, Rejection, Report, Trace};

enum Piece {
    Letter(Box<Unproved>),
    Notice(SlotName),
}

struct Unproved {
    envelope: Envelope,
    opened: Opened,
    parcel: Unpacking,
}

enum Unpacking {
    NotBegun,
    Fetched(Vec<u8>),
    Done,
}

/// What must come from the relay before the next piece can be stored.
enum Need {
    /// A group's slots, up to that of this epoch. No further: mail of the next may be behind.
    Slots(SlotOwner, u64),
    Parcel(Parcel),
}

/// Mail from somebody whose key has changed, kept unread until that is settled.
#[derive(MlsSize, MlsEncode, MlsDecode)]
struct Held {
    id: MailId,
    sender: Address,
    envelope: Envelope,
}
record!(Held, Held, MailId);

/// A batch on its way into the vault.
struct Intake {
    pieces: VecDeque<Piece>,
    /// The epochs that slots have been read for, whether or not they got there.
    sought: BTreeSet<(GroupRank, u64)>,
    received: Received,
}

impl Client {
    /// Given the mail's ids as `unanswered`, it leaves them and the receipts for the next sync.
    pub(super) fn take_in(
        &mut self,
        mail: Vec<Mail>,
        unanswered: Option<&[Vec<u8>]>,
        report: &mut Report,
    ) -> Result<(), Error> {
        let pieces = open(mail, &self.device, report);
        self.learn_senders(&pieces)?;
        let mut intake = Intake { pieces, sought: BTreeSet::new(), received: Received::default() };
        while let Some(need) = self.vault.write(|tx| {
            let need = intake.store(tx, &self.device)?;
            if let (None, Some(taken)) = (&need, unanswered) {
                Unanswered::put(tx, taken, &mut intake.received.replies)?;
            }
            Ok(need)
        })? {
            match need {
                Need::Slots(owner, epoch) => self.follow_slots(&owner, epoch, report)?,
                Need::Parcel(parcel) => {
                    let bytes = self.unpack(parcel)?.unwrap_or_default();
                    if let Some(Piece::Letter(letter)) = intake.pieces.front_mut() {
                        letter.parcel = Unpacking::Fetched(bytes);
                    }
                }
            }
        }
        let Received { messages, replies, mut rejected, .. } = intake.received;
        report.received += messages;
        report.rejected.append(&mut rejected);
        self.answer(replies)
    }

    /// If the relay has no room for the answers, the senders' retries bring another chance. Giving up
    /// here would stop this device from freeing any.
    pub(super) fn answer(&mut self, replies: Vec<Missive>) -> Result<(), Error> {
        match self.post(replies) {
            Ok(_) | Err(Error::Link(LinkError::Refused(_))) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Takes in the held mail of everybody whose key is settled.
    pub(super) fn release_held(&mut self, report: &mut Report) -> Result<(), Error> {
        if !self.progress()?.release_held {
            return Ok(());
        }
        let mut ready = Vec::new();
        for held in self.vault.read(|tx| tx.all::<Held>())? {
            if self.pin(&held.sender)?.is_some_and(|pin| pin.offered.is_none()) {
                ready.push(held);
            }
        }
        let as_mail = |held: &Held| Mail {
            id: held.id.to_wire(),
            item: Some(mail::Item::Envelope(held.envelope.to_wire())),
        };
        self.take_in(ready.iter().map(as_mail).collect(), None, report)?;
        self.vault.write(|tx| {
            ready.iter().try_for_each(|held| tx.remove::<Held>(&held.id))?;
            tx.update(&(), |progress: &mut Progress| progress.release_held = false)
        })
    }

    /// Looks up each sender whose device is not pinned, and whomever one's own devices write to.
    fn learn_senders(&mut self, pieces: &VecDeque<Piece>) -> Result<(), Error> {
        let headers = pieces.iter().filter_map(Piece::header);
        let peers = headers.clone().filter(|header| header.sender == *self.address());
        let named: BTreeSet<_> = headers
            .map(|header| (&header.sender, Some(header.device)))
            .chain(peers.filter_map(|header| Some((header.peer.as_ref()?, None))))
            .collect();
        let mut unknown = Vec::new();
        self.vault.read(|tx| {
            named.into_iter().try_for_each(|(address, device)| {
                let has_device = |pin: Pin| device.is_none_or(|id| pin.device(id).is_some());
                unknown
                    .extend((!tx.get(address)?.is_some_and(has_device)).then(|| address.clone()));
                Ok(())
            })
        })?;
        unknown.dedup();
        self.look_up(&unknown).map(drop)
    }
}

/// Steps R1 to R3 for the whole batch, outside any transaction.
fn open(mail: Vec<Mail>, device: &Device, report: &mut Report) -> VecDeque<Piece> {
    let read = mail.into_iter().map(|mail| match mail.item {
        Some(mail::Item::Envelope(bytes)) => Envelope::read_checked(&bytes).map(Ok),
        Some(mail::Item::Slot(name)) => Ok(Err(SlotName::from_wire(&name)?)),
        None => Err(EnvelopeError::from(Malformed::Encoding)),
    });
    let mut reject = |error: EnvelopeError| report.rejected.push(error.into());
    let read: Vec<Result<Envelope, SlotName>> =
        read.filter_map(|piece| piece.map_err(&mut reject).ok()).collect();

    let envelopes: Vec<&Envelope> = read.iter().flatten().collect();
    let mut opened =
        envelope::open_all(&envelopes, device.id(), &device.identity.decrypt).into_iter();
    let pieces = read.into_iter().filter_map(|piece| match piece {
        Ok(envelope) => {
            let opened = opened.next()?.map_err(&mut reject).ok()?;
            let has_parcel =
                matches!(opened.unverified_header().kind, Kind::Welcome | Kind::Farewell);
            let parcel = if has_parcel { Unpacking::NotBegun } else { Unpacking::Done };
            Some(Piece::Letter(Box::new(Unproved { envelope, opened, parcel })))
        }
        Err(name) => Some(Piece::Notice(name)),
    });
    pieces.collect()
}

impl Piece {
    fn header(&self) -> Option<&Header> {
        match self {
            Self::Letter(letter) => Some(letter.opened.unverified_header()),
            Self::Notice(_) => None,
        }
    }
}

/// The conversation that a header means, as this device names it.
fn chat_of(header: &Header, device: &Device) -> Chat {
    match &header.peer {
        None => Chat::Group(header.conversation),
        Some(peer) if header.sender == *device.address() => peer.into(),
        Some(_) => (&header.sender).into(),
    }
}

impl Intake {
    /// Stores pieces in order, until they run out or one needs something from the relay.
    fn store(&mut self, tx: &Tx<'_>, device: &Device) -> Result<Option<Need>, Error> {
        Progress::raise_counter(tx)?;
        while let Some(piece) = self.pieces.front() {
            let need = match piece {
                Piece::Notice(name) => {
                    let need = notice(tx, device, name)?;
                    self.pieces.pop_front();
                    need
                }
                Piece::Letter(letter) => {
                    let header = letter.opened.unverified_header();
                    let chat = chat_of(header, device);
                    // Proved first, so that a forgery leaves no conversation behind.
                    match prove(tx.get(&header.sender)?.as_ref(), &letter.opened, device) {
                        Ok(_) => Thread::update(tx, device, &chat, |thread| {
                            let need = self.store_run(tx, device, thread)?;
                            thread.finish_receiving(&mut self.received).map(|()| need)
                        })?,
                        Err(rejection) => {
                            self.received.rejected.push(rejection);
                            self.pieces.pop_front();
                            None
                        }
                    }
                }
            };
            if need.is_some() {
                return Ok(need);
            }
        }
        Ok(None)
    }

    /// Stores the letters at the front that belong to this conversation.
    fn store_run(
        &mut self,
        tx: &Tx<'_>,
        device: &Device,
        thread: &mut Thread<'_>,
    ) -> Result<Option<Need>, Error> {
        let mut pin: Option<Pin> = None;
        while let Some(Piece::Letter(unproved)) = self.pieces.front_mut()
            && let Unproved { envelope, opened, parcel } = &mut **unproved
            && let header = opened.unverified_header()
            && chat_of(header, device) == *thread.chat()
        {
            if pin.as_ref().is_none_or(|pin| pin.address != header.sender) {
                pin = tx.get(&header.sender)?;
            }
            match prove(pin.as_ref(), opened, device) {
                Err(rejection) => self.received.rejected.push(rejection),
                Ok(letter) if thread.must_hold(letter) => hold(tx, &header.sender, envelope)?,
                Ok(letter) if !thread.is_meant(letter) => {
                    self.received.rejected.push(Rejection::OtherConversation);
                }
                Ok(letter) => {
                    let message = letter.verified.message();
                    match std::mem::replace(parcel, Unpacking::Done) {
                        Unpacking::NotBegun => match Parcel::from_wire(message) {
                            Ok(Parcel::Inline(bytes)) => {
                                thread.unwrap(letter, &bytes.0, &mut self.received)?
                            }
                            Ok(stored) => return Ok(Some(Need::Parcel(stored))),
                            Err(malformed) => {
                                self.received.rejected.push(EnvelopeError::from(malformed).into())
                            }
                        },
                        Unpacking::Fetched(bytes) => {
                            thread.unwrap(letter, &bytes, &mut self.received)?
                        }
                        Unpacking::Done => {}
                    }
                    if let Some(theirs) = header.standing
                        && thread
                            .slot(theirs.group)
                            .is_some_and(|ours| ours.standing.epoch < theirs.epoch)
                        && self.sought.insert((theirs.group, theirs.epoch))
                    {
                        let owner = SlotOwner { chat: thread.chat().clone(), group: theirs.group };
                        return Ok(Some(Need::Slots(owner, theirs.epoch - 1)));
                    }
                    if matches!(header.kind, Kind::Message(_)) {
                        device.trace(Trace::Opened { envelope, opened, message });
                    }
                    thread.receive(letter, &mut self.received)?;
                }
            }
            self.pieces.pop_front();
        }
        Ok(None)
    }
}

fn notice(tx: &Tx<'_>, device: &Device, name: &SlotName) -> Result<Option<Need>, Error> {
    let Some(owner) = tx.get::<SlotOwner>(name)? else { return Ok(None) };
    let epoch =
        Thread::load(tx, device, &owner.chat)?.slot(owner.group).map(|slot| slot.standing.epoch);
    Ok(epoch.map(|epoch| Need::Slots(owner, epoch)))
}

fn prove<'a>(
    pin: Option<&'a Pin>,
    opened: &'a Opened,
    device: &Device,
) -> Result<Letter<'a>, Rejection> {
    let known = pin.and_then(|pin| pin.device(opened.unverified_header().device));
    let (account, known) =
        known.filter(|(_, it)| it.life != Life::Gone).ok_or(Rejection::UnknownSender)?;
    let verified = opened.verify(&known.keys.sign, device.cache())?;
    Ok(Letter { verified, keys: &known.keys, account_key: &account.key })
}

/// Past the limit it is dropped unacknowledged, so its sender's retry brings it back.
fn hold(tx: &Tx<'_>, sender: &Address, envelope: &Envelope) -> Result<(), Error> {
    match envelope.recipients.first().map(envelope::Recipient::mail_id) {
        Some(id) if tx.count::<Held>()? < MAX_HELD => {
            tx.put(&id, &Held { id, sender: sender.clone(), envelope: envelope.clone() })
        }
        _ => Ok(()),
    }
}

const MAX_HELD: usize = 256;
