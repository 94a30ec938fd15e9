//! Putting messages in the outbox.

use chisu_core::address::Address;
use chisu_core::environment::Timestamp;
use chisu_core::ids::{EntryId, MessageId};
use chisu_core::limits::MAX_TEXT_BYTES;

use crate::contacts::Pin;
use crate::thread::Due;
use crate::vault::{Origin, Outgoing, Place, Stored, Tx};
use crate::{Client, Entry, Error, Failure, Item, Status};

/// A message to queue.
#[derive(Clone, Copy)]
pub struct Draft<'a> {
    /// At most [`MAX_TEXT_BYTES`]. It may be empty.
    pub text: &'a str,
    /// Makes a retry safe: a second draft with the same key and recipient queues nothing, and
    /// gets the first one's id.
    pub key: Option<&'a str>,
}

impl Client {
    /// Puts a message durably in the outbox. The next [`sync`](Self::sync) of any client on this
    /// home encrypts and sends it. A message to oneself is delivered at once.
    pub fn queue(&mut self, to: &Address, text: &str) -> Result<EntryId, Error> {
        Ok(self.queue_all(to, &[Draft { text, key: None }])?.remove(0))
    }

    /// Queues all of `drafts`, in order and with one disk sync, or none of them.
    pub fn queue_all(&mut self, to: &Address, drafts: &[Draft<'_>]) -> Result<Vec<EntryId>, Error> {
        self.check_domain(to)?;
        if drafts.iter().any(|draft| draft.text.len() > MAX_TEXT_BYTES) {
            return Err(Error::TextTooLong);
        }
        self.vault.write(|tx| {
            match tx.get::<Pin>(to)? {
                Some(pin) if pin.blocked => return Err(Error::Blocked(to.clone())),
                Some(pin) if pin.offered.is_some() => return Err(Error::KeyChanged(to.clone())),
                _ => {}
            }
            if to != self.address() {
                tx.put(to, &Due { peer: to.clone(), at: Timestamp::EPOCH })?;
            }
            drafts.iter().map(|draft| self.queue_one(tx, to, draft)).collect()
        })
    }

    /// How far one of this account's messages has got, as of the last sync.
    pub fn status(&self, id: EntryId) -> Result<Status, Error> {
        let row = self.vault.read(|tx| tx.entry(id))?;
        row.and_then(|row| row.stored.entry.status).ok_or(Error::NoSuchEntry(id))
    }

    fn queue_one(&self, tx: &Tx<'_>, to: &Address, draft: &Draft<'_>) -> Result<EntryId, Error> {
        let message = match draft.key {
            Some(key) => MessageId(tx.blind("message id", &(to, key))),
            None => MessageId::random(&mut self.device.random()),
        };
        let id = EntryId::of_message(self.device_id(), message);
        if let Some(mut row) = draft.key.and_then(|_| tx.entry(id).transpose()).transpose()? {
            // That message never left, and the name may have been invited since.
            if row.stored.entry.status == Some(Status::Failed(Failure::NoSuchPerson)) {
                row.stored.entry.status = Some(Status::Queued);
                tx.update_entry(&row)?;
                tx.put_outgoing(&row, &Outgoing::default())?;
            }
            return Ok(id);
        }
        let to_self = to == self.address();
        let entry = Entry {
            id,
            conversation: to.clone(),
            from: self.address().clone(),
            sent_at: self.device.now(),
            item: Item::Text(draft.text.into()),
            status: Some(if to_self { Status::Delivered } else { Status::Queued }),
            late: false,
        };
        let origin = Some(Origin { message, departure: None });
        let row = tx.add_entry(Stored { entry, origin }, Place::End)?;
        if !to_self {
            tx.put_outgoing(&row, &Outgoing::default())?;
        }
        Ok(id)
    }
}
