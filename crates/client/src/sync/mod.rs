//! Talking to the relay: fetch, then keep house, then send. One process at a time does it.

mod inbox;
mod outbound;
mod slots;
mod upkeep;

use std::collections::HashMap;
use std::time::Duration;

use chisu_core::address::Address;
use chisu_core::environment::Timestamp;
use chisu_link::MAX_WAIT;
use chisu_link::proto::{FetchReply, FetchRequest, WaitRequest};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

pub(crate) use self::upkeep::is_past_grace;
use crate::contacts::Pin;
use crate::device::Identity;
use crate::thread::{Due, Thread};
use crate::vault::{Kind, Lock, Record, Tx};
use crate::{Client, Error, Event, Report};

/// What syncs leave in the vault for each other.
#[derive(Default, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Progress {
    /// Raised by each transaction that spends keys or takes mail, before the relay hears of it.
    /// A vault that is behind the relay's copy of it has been put back from an older one.
    counter: u64,
    upkeep_at: Timestamp,
    replace_packages_at: Timestamp,
    /// A changed key has been settled, so held mail may be ready.
    pub release_held: bool,
}

impl Record for Progress {
    const KIND: Kind = Kind::Progress;
    type Key = ();
}

impl Progress {
    pub fn update(tx: &Tx<'_>, change: impl FnOnce(&mut Self)) -> Result<(), Error> {
        let mut progress = tx.get(&())?.unwrap_or_default();
        change(&mut progress);
        tx.put(&(), &progress)
    }

    fn raise_counter(tx: &Tx<'_>) -> Result<(), Error> {
        Self::update(tx, |progress| progress.counter = progress.counter.saturating_add(1))
    }
}

/// What one client remembers between its syncs.
#[derive(Default)]
pub(crate) struct Memory {
    /// The counter when the last sync ended. If the relay's is higher, another process has synced.
    counter: u64,
    /// Delayed messages are not worth another try before this.
    rest_until: Timestamp,
    looked_up: HashMap<Address, Timestamp>,
    /// The counter and the time when the vault's log was last emptied.
    scrubbed: (u64, Timestamp),
}

impl Client {
    /// Fetches all mail into the vault, returns its ACKs, and sends what is in the outbox.
    ///
    /// It is safe to interrupt at any point. After an error, nothing is lost: sync again later.
    pub fn sync(&mut self) -> Result<Report, Error> {
        let mut report = Report { more: true, ..Report::default() };
        while report.more {
            self.step(&mut report)?;
        }
        Ok(report)
    }

    /// As [`sync`](Self::sync), but returns early with [`Report::more`] set if there is a long
    /// backlog, so that it can be shown as it comes.
    pub fn sync_step(&mut self) -> Result<Report, Error> {
        let mut report = Report::default();
        self.step(&mut report).map(|()| report)
    }

    /// Blocks until a sync has something to do, or another process on this home has synced, for
    /// `timeout` at most. It may return early for no reason. It holds no lock.
    pub fn wait(&mut self, timeout: Duration) -> Result<(), Error> {
        let Memory { counter, rest_until, scrubbed, .. } = self.memory;
        let work =
            self.vault.read(|tx| tx.all::<Due>())?.iter().map(|due| due.at.max(rest_until)).min();
        let scrub =
            (scrubbed.0 != counter).then_some(scrubbed.1.max(self.device.now()) + SCRUB_INTERVAL);
        let timers = work.into_iter().chain(scrub).map(|at| at - self.device.now());
        let timeout = timers.fold(timeout.min(MAX_WAIT), Duration::min);
        self.relay.call(WaitRequest { counter, timeout_ms: timeout.as_millis() as u32 })?;
        Ok(())
    }

    fn step(&mut self, report: &mut Report) -> Result<(), Error> {
        let _syncing = Lock::syncing(self.vault.home())?;
        let mailbox = self.drain(report)?;
        report.more = mailbox.more;
        if !report.more {
            self.keep_house(&mailbox)?;
            self.send_what_is_due(report)?;
        }
        if let Some(relay) = self.relay.take_new_card() {
            let identity = Identity { relay, ..Identity::clone(&self.device.identity) };
            self.vault.write(|tx| tx.put(&(), &identity))?;
        }
        let (counter, now) = (self.progress()?.counter, self.device.now());
        let rest = if report.delayed.is_empty() { Duration::ZERO } else { DELAYED_REST };
        (self.memory.counter, self.memory.rest_until) = (counter, now + rest);
        let (scrubbed_counter, scrubbed_at) = self.memory.scrubbed;
        if scrubbed_counter != counter
            && now - scrubbed_at >= SCRUB_INTERVAL
            && self.vault.scrub(Duration::ZERO)?
        {
            self.memory.scrubbed = (counter, now);
        }
        Ok(())
    }

    /// Takes in mail until the mailbox has been seen to its end, or for one step's worth. Mail is
    /// deleted only after it is in the vault and acknowledged, so a crash repeats it at worst.
    fn drain(&mut self, report: &mut Report) -> Result<FetchReply, Error> {
        let mut mailbox = self.fetch(Vec::new(), false)?;
        self.release_held(report)?;
        for round in 1.. {
            let (mail, more) = (std::mem::take(&mut mailbox.mail), mailbox.more);
            if mail.is_empty() {
                mailbox.more = false;
                break;
            }
            let taken = mail.iter().map(|mail| mail.id.clone()).collect();
            self.take_in(mail, report)?;
            let last = !more || round == BATCHES_PER_STEP;
            mailbox = self.fetch(taken, last)?;
            if last {
                (mailbox.mail, mailbox.more) = (Vec::new(), more);
                break;
            }
        }
        Ok(mailbox)
    }

    fn fetch(&mut self, delete: Vec<Vec<u8>>, delete_only: bool) -> Result<FetchReply, Error> {
        let counter = self.progress()?.counter;
        let reply = self.relay.call(FetchRequest { delete, counter, delete_only })?;
        if reply.counter > counter {
            self.vault.write(|tx| {
                for pin in tx.all::<Pin>()? {
                    Thread::update(tx, &self.device, pin, |thread| {
                        thread.recover_from_rollback();
                        Ok(())
                    })?;
                }
                tx.add_event(self.address(), self.address(), Event::OldVault, self.device.now())?;
                // The relay may hold key packages whose private halves this copy never had.
                Progress::update(tx, |progress| {
                    (progress.counter, progress.replace_packages_at) =
                        (reply.counter, Timestamp::EPOCH);
                })
            })?;
        }
        Ok(reply)
    }

    fn progress(&self) -> Result<Progress, Error> {
        Ok(self.vault.read(|tx| tx.get(&()))?.unwrap_or_default())
    }

    /// Looks at the conversation with a pinned contact.
    fn peek<T>(
        &self,
        peer: &Address,
        look: impl FnOnce(&Thread<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.vault.read(|tx| look(&Thread::load(tx, &self.device, pin(tx, peer)?)?))
    }

    /// Changes the conversation with a pinned contact, in one transaction.
    fn change<T>(
        &self,
        peer: &Address,
        work: impl FnOnce(&mut Thread<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.vault.write(|tx| Thread::update(tx, &self.device, pin(tx, peer)?, work))
    }

    /// As [`change`](Self::change), for book-keeping whose loss would only repeat a submission.
    fn note<T>(
        &self,
        peer: &Address,
        work: impl FnOnce(&mut Thread<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.vault.note(|tx| Thread::update(tx, &self.device, pin(tx, peer)?, work))
    }

    /// As [`change`](Self::change), for work that spends keys.
    fn advance<T>(
        &self,
        peer: &Address,
        work: impl FnOnce(&mut Thread<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.vault.write(|tx| {
            Progress::raise_counter(tx)?;
            Thread::update(tx, &self.device, pin(tx, peer)?, work)
        })
    }
}

fn pin(tx: &Tx<'_>, peer: &Address) -> Result<Pin, Error> {
    tx.get(peer)?.ok_or_else(|| Error::NoSuchPerson(peer.clone()))
}

/// Bounds how long one step keeps the other processes of a home waiting.
const BATCHES_PER_STEP: u32 = 8;

const DELAYED_REST: Duration = Duration::from_secs(5);

/// How long spent keys may linger in the vault's log while a client stays open.
const SCRUB_INTERVAL: Duration = Duration::from_secs(1);
