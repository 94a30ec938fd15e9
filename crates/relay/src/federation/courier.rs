//! For each partner, one node forwards the queued mail and follows the partner's directory.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use chisu_core::codec::{V1, Wire};
use chisu_core::envelope::Envelope;
use chisu_core::identity::RelayCard;
use chisu_core::ids::{DeviceId, Route, SlotName};
use chisu_core::limits::BATCH_BYTES;
use chisu_link::proto::ForwardRequest;
use chisu_link::proto::forward_request::consignment::Item;
use chisu_link::proto::forward_request::{Consignment, Notice};
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::session::QUEUED_PART;
use crate::store::{Held, Kind, Mailbox, Visit};
use crate::{Error, Shared};

/// Keeps two tasks running for each partner, while it is this node's turn.
pub(crate) async fn run_couriers(relay: Arc<Shared>) {
    let mut running = HashMap::<Route, (RelayCard, JoinSet<()>)>::new();
    loop {
        let node = relay.node;
        let due = relay.writer.run(move |tx| {
            let partners = tx.queues()?;
            Ok((!partners.is_empty() && tx.take_turn(node)?, partners))
        });
        let (has_turn, partners) = due.await.unwrap_or_default();
        running.retain(|_, (card, _)| has_turn && partners.iter().any(|(_, it)| it == card));
        for (queued, card) in partners {
            let label = [("partner", card.domain.name.to_string())];
            relay.metrics.partner_queue.get_or_create(&label).set(queued as i64);
            if has_turn && !running.contains_key(&card.domain.route()) {
                let courier = Arc::new(Courier { relay: relay.clone(), card: card.clone() });
                let (mut tasks, reader) = (JoinSet::new(), courier.clone());
                tasks.spawn(persevere(Duration::ZERO, move || courier.clone().forward()));
                tasks.spawn(persevere(POLL_INTERVAL, move || reader.clone().follow_directory()));
                running.insert(card.domain.route(), (card, tasks));
            }
        }
        sleep(Duration::from_millis(500)).await;
    }
}

async fn persevere<F: Future<Output = Result<(), Error>>>(rest: Duration, work: impl Fn() -> F) {
    let mut pause = Duration::ZERO;
    loop {
        pause = match work().await {
            Ok(()) => Duration::ZERO,
            Err(error) => {
                error.log();
                (2 * pause).clamp(FIRST_PAUSE, LONGEST_PAUSE)
            }
        };
        sleep(pause.max(rest)).await;
    }
}

struct Courier {
    relay: Arc<Shared>,
    card: RelayCard,
}

impl Courier {
    /// Mail leaves the queue only once the partner has it on disk.
    async fn forward(self: Arc<Self>) -> Result<(), Error> {
        let mailbox = Mailbox::of_partner(&self.relay.authority.storage, self.card.domain.route());
        let mut delete = Vec::new();
        loop {
            let visit =
                Visit { mailbox, counter: 0, delete, wants_mail: true, waits_past: Some(0) };
            let mail = self.relay.writer.visit(visit).await?.mail;
            if mail.is_empty() {
                return Ok(());
            }
            delete = mail.iter().map(|held| held.id).collect();
            let (mut consignments, mut bytes) = (Vec::new(), 0);
            for held in mail {
                let (id, own_bytes) = (held.id.into(), held.content.len() + held.part.len());
                let item = self.unpack(held).await?;
                let slot = match &item {
                    Some(Item::Notice(Notice { slot: Some(slot), .. })) => slot.content.len(),
                    _ => 0,
                };
                if bytes > 0 && bytes + own_bytes + slot > BATCH_BYTES {
                    self.send(std::mem::take(&mut consignments)).await?;
                    bytes = 0;
                }
                bytes += own_bytes + slot;
                consignments.push(Consignment { id, item });
            }
            self.send(consignments).await?;
        }
    }

    async fn send(&self, consignments: Vec<Consignment>) -> Result<(), Error> {
        Ok(self.relay.ask_at(&self.card, ForwardRequest { consignments }).await.map(drop)?)
    }

    /// A damaged row gives nothing, so that the mail behind it is not blocked.
    async fn unpack(&self, held: Held) -> Result<Option<Item>, Error> {
        let (key, Held { kind, content, part, .. }) = (&self.relay.authority.storage, held);
        if kind == Kind::Envelope {
            let envelope =
                |recipients| Envelope { version: V1, sc1: content, recipients }.to_wire();
            return Ok(key.open(&QUEUED_PART, &part).ok().map(envelope).map(Item::Envelope));
        }
        let devices = key.open::<Vec<DeviceId>>(&QUEUED_PART, &part).ok();
        let Some((name, devices)) = SlotName::from_wire(&content).ok().zip(devices) else {
            return Ok(None);
        };
        let slot = Some(self.relay.writer.run(move |tx| tx.read_slot(name)).await?);
        let notify = devices.iter().map(Wire::to_wire).collect();
        Ok(Some(Item::Notice(Notice { name: content, slot, notify })))
    }

    async fn follow_directory(self: Arc<Self>) -> Result<(), Error> {
        // However fast a partner's directory changes, it gets only a share of this database.
        while self.relay.read_changes(&self.card).await? {
            sleep(FIRST_PAUSE).await;
        }
        Ok(())
    }
}

/// How late a partner's revocation may reach this domain's devices.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
