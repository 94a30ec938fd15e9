//! Emptying the mailbox, and what each fetch says of the directory and of this vault.

use chisu_core::address::Address;
use chisu_core::environment::Timestamp;
use chisu_link::proto::{FetchReply, FetchRequest};

use super::Progress;
use crate::contacts::Pin;
use crate::relay::Announcement;
use crate::thread::{Thread, chats};
use crate::{Client, Error, Event, Report};

impl Client {
    /// Takes in mail until the mailbox has been seen to its end, or for one step's worth. Mail is
    /// deleted only once it is in the vault and its receipts are there or on the relay, so a crash
    /// repeats it at worst. `taken` is such mail.
    pub(super) fn drain(
        &mut self,
        taken: Vec<Vec<u8>>,
        report: &mut Report,
    ) -> Result<FetchReply, Error> {
        let mut mailbox = self.fetch(taken, false)?;
        self.release_held(report)?;
        let mut is_empty = mailbox.mail.is_empty();
        for round in 1.. {
            let (mail, more) = (std::mem::take(&mut mailbox.mail), mailbox.more);
            if mail.is_empty() {
                mailbox.more = false;
                break;
            }
            let taken = mail.iter().map(|mail| mail.id.clone()).collect();
            self.take_in(mail, None, report)?;
            let last = !more || round == BATCHES_PER_STEP;
            mailbox = self.fetch(taken, last)?;
            is_empty = mailbox.mail.is_empty() && !mailbox.more;
            if last {
                (mailbox.mail, mailbox.more) = (Vec::new(), more);
                break;
            }
        }
        // The relay takes nothing from a revoked device, so all that it wrote has now been seen.
        if is_empty && self.progress()?.retiring {
            self.vault.write(|tx| {
                Pin::retire_all(tx)?;
                tx.update(&(), |progress: &mut Progress| progress.retiring = false)
            })?;
        }
        Ok(mailbox)
    }

    pub(super) fn fetch(
        &mut self,
        mut delete: Vec<Vec<u8>>,
        delete_only: bool,
    ) -> Result<FetchReply, Error> {
        loop {
            let Progress { counter, accepted, changes_until: changes_since, .. } =
                self.progress()?;
            let delete = std::mem::take(&mut delete);
            let reply = self.relay.call(FetchRequest {
                delete,
                counter,
                delete_only,
                changes_since,
                wait_ms: 0,
            })?;
            if reply.counter > counter {
                self.recover_from_rollback(reply.counter)?;
            } else if reply.counter < accepted {
                self.recover_from_old_relay()?;
            }
            if changes_since != Some(reply.changes_until) {
                self.vault.note(|tx| self.device.learn_partners(tx, &reply.partners))?;
                self.follow_directory(changes_since.map(|_| &reply.changed[..]))?;
                let until = Some(reply.changes_until);
                self.vault.note(|tx| tx.update(&(), |p: &mut Progress| p.changes_until = until))?;
            }
            if !reply.more_changes || changes_since >= Some(reply.changes_until) {
                return Ok(reply);
            }
        }
    }

    /// Looks up again those of the `changed` names that are pinned, or with no list, all that are.
    fn follow_directory(&mut self, changed: Option<&[String]>) -> Result<(), Error> {
        let stale = self.vault.read(|tx| {
            let Some(names) = changed else { return tx.all::<Pin>() };
            let addresses = names.iter().filter_map(|name| name.parse::<Address>().ok());
            addresses.filter_map(|address| tx.get(&address).transpose()).collect()
        })?;
        let stale: Vec<Address> = stale.into_iter().map(|pin| pin.address).collect();
        self.look_up(&stale).map(drop)
    }

    fn recover_from_rollback(&self, counter: u64) -> Result<(), Error> {
        self.vault.write(|tx| {
            for chat in chats(tx)? {
                Thread::update(tx, &self.device, &chat, Thread::recover_from_rollback)?;
            }
            tx.add_event(
                &self.device.own_chat(),
                self.address(),
                Event::OldVault,
                self.device.now(),
            )?;
            tx.update(&(), |progress: &mut Progress| {
                // The relay may hold key packages whose private halves this copy never had.
                progress.replace_packages();
                (progress.counter, progress.renewed_at) = (counter, Timestamp::EPOCH);
            })
        })
    }

    /// The relay has also forgotten counters, so a device whose vault is an old copy cannot tell.
    fn recover_from_old_relay(&self) -> Result<(), Error> {
        self.vault.write(|tx| {
            for chat in chats(tx)? {
                Thread::update(tx, &self.device, &chat, Thread::check_on_everybody)?;
            }
            tx.update(&(), |progress: &mut Progress| progress.accepted = 0)
        })
    }

    /// Has the next call tell the relay what this vault knows of its own account.
    pub(crate) fn announce(&mut self) -> Result<(), Error> {
        let (own, progress): (Option<Pin>, Option<Progress>) =
            self.vault.read(|tx| Ok((tx.get(self.address())?, tx.get(&())?)))?;
        let mut revocations = own.map(|own| own.revocations).unwrap_or_default();
        revocations.retain(|gone| gone.account_key == *self.device.account().1);
        self.relay.announce(Announcement {
            revocations,
            renewed_at: progress.unwrap_or_default().renewed_at,
        });
        Ok(())
    }
}

/// Bounds how long one step keeps the other processes of a home waiting.
const BATCHES_PER_STEP: u32 = 8;
