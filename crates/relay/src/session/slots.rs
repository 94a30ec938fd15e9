//! The calls that carry commits. A slot is kept by the domain that its name ends in, and partners
//! whose devices were told of it keep a copy.

use chisu_core::address::Address;
use chisu_core::codec::Wire;
use chisu_core::ids::{DeviceId, SlotName};
use chisu_core::limits::{MAX_DEVICES, MAX_MEMBERS, MAX_SLOT_BYTES};
use chisu_link::Refusal;
use chisu_link::proto::slot::State;
use chisu_link::proto::{self, Slot};

use super::{Caller, at_most, parse, parse_all};
use crate::Error;
use crate::store::{Kind, Letter, Posting};

impl Caller {
    pub(super) async fn write_slot(&self, request: proto::WriteSlotRequest) -> Result<Slot, Error> {
        at_most(request.content.len(), MAX_SLOT_BYTES)?;
        let name: SlotName = parse(&request.name)?;
        let notify: Vec<DeviceId> = parse_all(&request.notify, MAX_NOTIFIED)?;
        let (from, counter, writer) = match &self.device {
            Some(device) => (self.mailbox, request.counter, device.address.clone()),
            None => (self.mailbox, 0, self.own_person(&request.writer)?),
        };
        if !self.is_here(name.route()) {
            self.run(move |tx| tx.raise_counter(from, counter)).await?;
            let (writer, counter) = (writer.to_string(), 0);
            return self
                .ask(name.route(), proto::WriteSlotRequest { writer, counter, ..request })
                .await;
        }
        let rows = notify.len();
        let posting = Posting { from, counter, letters: vec![self.notice(name, notify)] };
        let slot = self.relay.writer.run_heavy(rows, move |tx| {
            tx.check_open(from)?;
            tx.raise_counter(from, counter)?;
            // A device with a full mailbox is left to find out from the next message's header.
            if tx.write_slot_if_empty(name, writer, request.content)? {
                tx.deliver(&[&posting])?;
            }
            tx.read_slot(name)
        });
        slot.await
    }

    pub(super) async fn read_slot(&self, request: proto::ReadSlotRequest) -> Result<Slot, Error> {
        let name: SlotName = parse(&request.name)?;
        let is_here = self.is_here(name.route());
        if is_here || self.device.is_some() {
            let slot = self.run(move |tx| tx.read_slot(name)).await?;
            if is_here || slot.state() == State::Written {
                return Ok(slot);
            }
        }
        self.ask(name.route(), request).await
    }

    pub(super) fn notice(&self, name: SlotName, devices: Vec<DeviceId>) -> Letter {
        let parts = self.sort(devices, |device| *device, |_| Vec::new());
        Letter { key: self.letter_key(&name.0), kind: Kind::Notice, content: name.to_wire(), parts }
    }

    fn own_person(&self, text: &str) -> Result<Address, Refusal> {
        let address = text.parse::<Address>().ok().filter(|it| it.domain == self.domain);
        address.ok_or(Refusal::WrongCredential)
    }
}

pub(super) const MAX_NOTIFIED: usize = MAX_MEMBERS * MAX_DEVICES;
