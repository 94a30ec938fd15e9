//! Taking in one batch of mail: open it, learn its senders, store it, and acknowledge it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use chisu_core::address::Address;
use chisu_core::codec::{Malformed, Wire};
use chisu_core::envelope::{self, Envelope, EnvelopeError, Opened};
use chisu_core::header::{self, GroupRank};
use chisu_core::ids::{MailId, SlotName};
use chisu_core::payload::Receipt;
use chisu_link::LinkError;
use chisu_link::proto::{Mail, mail};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::Progress;
use crate::contacts::Pin;
use crate::device::Device;
use crate::thread::{Received, SlotOwner, Thread};
use crate::vault::{Kind, Record, Tx};
use crate::{Client, Error, Rejection, Report, Trace};

enum Piece {
    Letter(Box<Letter>),
    Notice(SlotName),
}

struct Letter {
    envelope: Envelope,
    opened: Opened,
}

/// Mail from somebody whose key has changed, kept unread until that is settled.
#[derive(MlsSize, MlsEncode, MlsDecode)]
struct Held {
    id: MailId,
    sender: Address,
    envelope: Envelope,
}

impl Record for Held {
    const KIND: Kind = Kind::Held;
    type Key = MailId;
}

/// A batch on its way into the vault.
struct Intake<'a> {
    pieces: VecDeque<Piece>,
    /// The epochs that slots have been read for, whether or not they got there.
    sought: BTreeSet<(GroupRank, u64)>,
    receipts: BTreeMap<Address, Vec<Receipt>>,
    report: &'a mut Report,
}

impl Client {
    pub(super) fn take_in(&mut self, mail: Vec<Mail>, report: &mut Report) -> Result<(), Error> {
        let pieces = open(mail, &self.device, report);
        self.learn_senders(&pieces)?;
        let mut intake =
            Intake { pieces, sought: BTreeSet::new(), receipts: BTreeMap::new(), report };
        while let Some(behind) = self.vault.write(|tx| intake.store(tx, &self.device))? {
            self.follow_slots(&behind, intake.report)?;
        }
        self.acknowledge(&intake.receipts)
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
        self.take_in(ready.iter().map(as_mail).collect(), report)?;
        self.vault.write(|tx| {
            ready.iter().try_for_each(|held| tx.remove::<Held>(&held.id))?;
            Progress::update(tx, |progress| progress.release_held = false)
        })
    }

    /// Looks up each sender with a device that is not pinned yet.
    fn learn_senders(&mut self, pieces: &VecDeque<Piece>) -> Result<(), Error> {
        let headers = pieces.iter().filter_map(Piece::letter).map(|l| l.opened.unverified_header());
        let senders: BTreeSet<_> = headers.map(|header| (&header.sender, header.device)).collect();
        for (sender, device) in senders {
            let listed_here = sender != self.address() && self.check_domain(sender).is_ok();
            if listed_here && self.pin(sender)?.is_none_or(|pin| pin.device(device).is_none()) {
                self.look_up(sender)?;
            }
        }
        Ok(())
    }

    /// One envelope for each sender. If the relay has no room for them, the senders' retries bring
    /// another chance; giving up here would stop this device from freeing any.
    fn acknowledge(&mut self, receipts: &BTreeMap<Address, Vec<Receipt>>) -> Result<(), Error> {
        let envelopes = receipts.iter().map(|(peer, receipts)| {
            self.peek(peer, |thread| thread.seal_request(header::Kind::Receipts, receipts))
        });
        let envelopes = envelopes.collect::<Result<Vec<_>, _>>()?;
        match self.submit(envelopes.iter()) {
            Ok(_) | Err(Error::Link(LinkError::Refused(_))) => Ok(()),
            Err(error) => Err(error),
        }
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
            Some(Piece::Letter(Box::new(Letter { envelope, opened })))
        }
        Err(name) => Some(Piece::Notice(name)),
    });
    pieces.collect()
}

impl Piece {
    fn letter(&self) -> Option<&Letter> {
        match self {
            Self::Letter(letter) => Some(letter),
            Self::Notice(_) => None,
        }
    }
}

impl Intake<'_> {
    /// Stores pieces in order, until they run out or one needs a group's slots read first.
    fn store(&mut self, tx: &Tx<'_>, device: &Device) -> Result<Option<SlotOwner>, Error> {
        Progress::raise_counter(tx)?;
        while let Some(piece) = self.pieces.front() {
            let behind = match piece {
                Piece::Notice(name) => {
                    let owner = tx.get::<SlotOwner>(name)?;
                    self.pieces.pop_front();
                    owner
                }
                Piece::Letter(letter) => {
                    match tx.get::<Pin>(&letter.opened.unverified_header().sender)? {
                        Some(pin) => Thread::update(tx, device, pin, |thread| {
                            self.store_run(tx, device, thread)
                        })?,
                        None => {
                            self.report.rejected.push(Rejection::UnknownSender);
                            self.pieces.pop_front();
                            None
                        }
                    }
                }
            };
            if behind.is_some() {
                return Ok(behind);
            }
        }
        Ok(None)
    }

    /// Stores the letters at the front that name this conversation's other side as their sender.
    fn store_run(
        &mut self,
        tx: &Tx<'_>,
        device: &Device,
        thread: &mut Thread<'_>,
    ) -> Result<Option<SlotOwner>, Error> {
        let peer = thread.pin().address.clone();
        let (mut outcome, mut behind) = (Received::default(), None);
        while let Some(Letter { envelope, opened }) = self.pieces.front().and_then(Piece::letter)
            && opened.unverified_header().sender == peer
        {
            let keys = thread.pin().device(opened.unverified_header().device);
            let verified = keys
                .ok_or(Rejection::UnknownSender)
                .and_then(|keys| Ok(opened.verify(&keys.sign, &device.cache)?));
            match verified {
                Err(rejection) => outcome.rejected.push(rejection),
                Ok(_) if thread.pin().offered.is_some() => hold(tx, &peer, envelope)?,
                Ok(letter) => {
                    if let Some(theirs) = letter.header().standing
                        && thread.is_behind(theirs)
                        && self.sought.insert((theirs.group, theirs.epoch))
                    {
                        behind = Some(SlotOwner { peer: peer.clone(), group: theirs.group });
                        break;
                    }
                    if matches!(letter.header().kind, header::Kind::Message(_)) {
                        device.trace(Trace::Opened { envelope, opened, message: letter.message() });
                    }
                    thread.receive(letter, &mut outcome)?;
                }
            }
            self.pieces.pop_front();
        }
        self.report.received += outcome.messages;
        self.report.rejected.append(&mut outcome.rejected);
        if !outcome.receipts.is_empty() {
            self.receipts.entry(peer).or_default().append(&mut outcome.receipts);
        }
        Ok(behind)
    }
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
