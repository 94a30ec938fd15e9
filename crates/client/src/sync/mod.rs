//! Talking to the relay: fetch, then keep house, then send. One process at a time does it.

mod inbox;
mod mailbox;
mod outbound;
mod slots;
mod unanswered;
mod upkeep;

use std::time::Duration;

use chisu_core::environment::Timestamp;
use chisu_link::MAX_WAIT;
use chisu_link::proto::WaitRequest;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use self::unanswered::Unanswered;
pub(crate) use self::upkeep::is_past_grace;
use crate::device::Identity;
use crate::thread::{Due, Thread};
use crate::vault::{Lock, Tx, record};
use crate::{Chat, Client, Error, Report};

/// What syncs leave in the vault for each other.
#[derive(Default, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Progress {
    /// Raised by each transaction that spends keys or takes mail, before the relay hears of it.
    /// A vault that is behind the relay's copy of it has been put back from an older one.
    counter: u64,
    /// The counter that the relay last took messages with. A relay that is behind it has been put back.
    accepted: u64,
    /// How far the directory's changes have been read. With none, every pin may be stale.
    changes_until: Option<u64>,
    /// When this device last told others to check on it. The epoch means that it must do so, as
    /// soon as its key packages are there.
    renewed_at: Timestamp,
    upkeep_at: Timestamp,
    replace_packages_at: Timestamp,
    /// A changed key has been settled, so held mail may be ready.
    pub release_held: bool,
    /// Some pin has a revoked device whose earlier mail is still taken.
    pub retiring: bool,
}
record!(Progress, Progress, ());

impl Progress {
    pub fn replace_packages(&mut self) {
        self.replace_packages_at = Timestamp::EPOCH;
    }

    fn raise_counter(tx: &Tx<'_>) -> Result<(), Error> {
        tx.update(&(), |progress: &mut Self| progress.counter = progress.counter.saturating_add(1))
    }
}

/// What one client remembers between its syncs.
#[derive(Clone, Copy, Default)]
pub(crate) struct Memory {
    /// The counter when the last sync ended. If the relay's is higher, another process has synced.
    counter: u64,
    /// Delayed messages are not worth another try before this.
    rest_until: Timestamp,
    /// The vault's revision and counter when its log was last emptied, and the time.
    scrubbed: ((u64, u64), Timestamp),
}

impl Client {
    /// Fetches all mail into the vault, returns its ACKs, sends what is in the outbox, and on the
    /// primary device brings the backup up to date if it is half a minute old.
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
        let (Memory { counter, rest_until, scrubbed, .. }, now) = (self.memory, self.device.now());
        let timers = self.vault.read(|tx| {
            let work = tx.all::<Due>()?.iter().map(|due| due.at.max(rest_until)).min();
            let scrub = (scrubbed.0 != wear(tx)?).then_some(scrubbed.1.max(now) + SCRUB_INTERVAL);
            let backup = self.backup_due(tx)?.map(|at| at.max(now + SCRUB_INTERVAL));
            Ok([work, scrub, tx.next_doom()?, backup])
        })?;
        let timeout =
            timers.into_iter().flatten().fold(timeout.min(MAX_WAIT), |t, at| t.min(at - now));
        self.relay.call(WaitRequest { counter, timeout_ms: timeout.as_millis() as u32 })?;
        Ok(())
    }

    fn step(&mut self, report: &mut Report) -> Result<(), Error> {
        self.erase_doomed()?;
        self.announce()?;
        // Files may take minutes, so they go before the lock is taken, and the backup after.
        self.upload_all()?;
        let syncing = Lock::syncing(self.vault.home())?;
        let unanswered = self.vault.read(|tx| tx.get::<Unanswered>(&()))?;
        let was_unanswered = unanswered.is_some();
        let Unanswered { taken, mut receipts } = unanswered.unwrap_or_default();
        let mailbox = self.drain(taken.into_iter().map(|id| id.0).collect(), report)?;
        report.more = mailbox.more;
        if !report.more {
            self.keep_house(&mailbox)?;
            self.send_what_is_due(&mut receipts, report)?;
        }
        if was_unanswered {
            self.answer(receipts)?;
            self.vault.note(|tx| tx.remove::<Unanswered>(&()))?;
        }
        if let Some(relay) = self.relay.take_new_card() {
            let identity = Identity { relay, ..Identity::clone(&self.device.identity) };
            self.vault.write(|tx| tx.put(&(), &identity))?;
        }
        let (wear, now) = (self.vault.read(wear)?, self.device.now());
        let rest = if report.delayed.is_empty() { Duration::ZERO } else { DELAYED_REST };
        (self.memory.counter, self.memory.rest_until) = (wear.1, now + rest);
        drop(syncing);
        if !report.more {
            // For the messages that were sent again, whose files the relay may have lost with them.
            self.upload_all()?;
            self.discard_files()?;
            report.backup_refused = self.back_up_if_due()?;
        }
        let (scrubbed, scrubbed_at) = self.memory.scrubbed;
        if scrubbed != wear
            && now - scrubbed_at >= SCRUB_INTERVAL
            && self.vault.scrub(Duration::ZERO)?
        {
            self.memory.scrubbed = (wear, now);
        }
        Ok(())
    }

    fn progress(&self) -> Result<Progress, Error> {
        Ok(self.vault.read(|tx| tx.get(&()))?.unwrap_or_default())
    }

    /// Looks at a conversation.
    pub(crate) fn peek<T>(
        &self,
        chat: &Chat,
        look: impl FnOnce(&Thread<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.vault.read(|tx| look(&Thread::load(tx, &self.device, chat)?))
    }

    /// Changes a conversation's book-keeping, whose loss in a power cut would only repeat some work.
    fn note<T>(
        &self,
        chat: &Chat,
        work: impl FnOnce(&mut Thread<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.vault.note(|tx| Thread::update(tx, &self.device, chat, work))
    }

    /// Changes a conversation's keys, durably.
    fn advance<T>(
        &self,
        chat: &Chat,
        work: impl FnOnce(&mut Thread<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.vault.write(|tx| {
            Progress::raise_counter(tx)?;
            Thread::update(tx, &self.device, chat, work)
        })
    }
}

/// Changes whenever the vault's log may have come to hold a spent key or erased text.
fn wear(tx: &Tx<'_>) -> Result<(u64, u64), Error> {
    Ok((tx.revision()?, tx.get::<Progress>(&())?.unwrap_or_default().counter))
}

const DELAYED_REST: Duration = Duration::from_secs(5);

/// How long spent keys may linger in the vault's log while a client stays open.
const SCRUB_INTERVAL: Duration = Duration::from_secs(1);
