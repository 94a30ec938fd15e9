//! Housekeeping, done only with the mailbox drained: publishing key packages and deleting old keys.

use std::time::Duration;

use chisu_core::environment::Timestamp;
use chisu_link::proto::{FetchReply, PublishRequest};

use super::Progress;
use crate::backoff::is_due;
use crate::mls::KeyPackage;
use crate::thread::{Thread, chats, forget_old_requests};
use crate::{Client, Error};

/// Whether keys that were replaced at `since` can go. Senders fetch before they encrypt, so mail
/// for old keys is in the mailbox within moments. Should any come later, it is asked for again.
pub(crate) fn is_past_grace(since: Timestamp, now: Timestamp) -> bool {
    now - since >= DAY
}

impl Client {
    pub(super) fn keep_house(&mut self, mailbox: &FetchReply) -> Result<(), Error> {
        let (progress, now) = (self.progress()?, self.device.now());
        if is_due(progress.replace_packages_at, now, WEEK) || !mailbox.has_last_resort {
            self.publish_packages(ONE_USE_PACKAGES, true)?;
        } else if mailbox.one_use_packages < ONE_USE_PACKAGES / 2 {
            self.publish_packages(ONE_USE_PACKAGES - mailbox.one_use_packages, false)?;
        }
        // Others may have tried to add this device, and found no package.
        if progress.renewed_at == Timestamp::EPOCH || !mailbox.has_last_resort {
            let listed = self.devices()?.into_iter().find_map(|it| it.since.filter(|_| it.is_this));
            let renewed_at = now.max(progress.renewed_at.max(listed.unwrap_or_default()).next());
            self.vault.write(|tx| tx.update(&(), |p: &mut Progress| p.renewed_at = renewed_at))?;
            self.announce()?;
            self.relay.connect()?;
        }
        if is_due(progress.upkeep_at, now, DAY) {
            self.forget_old_keys(now)?;
        }
        Ok(())
    }

    /// Adds one-use packages, or with `replace` puts them and a last resort in place of all others.
    fn publish_packages(&mut self, one_use: u32, replace: bool) -> Result<(), Error> {
        let made = (0..one_use + u32::from(replace))
            .map(|n| KeyPackage::generate(&self.device, n == one_use));
        let (secrets, mut public): (Vec<_>, Vec<_>) = made.collect::<Result<_, _>>()?;
        self.vault.write(|tx| {
            Progress::raise_counter(tx)?;
            secrets.iter().try_for_each(|package| tx.put(&package.id, package))
        })?;
        let last_resort = public.pop_if(|_| replace);
        let counter = self.progress()?.counter;
        self.relay.call(PublishRequest { one_use: public, last_resort, replace, counter })?;
        if !replace {
            return Ok(());
        }
        let now = self.device.now();
        self.vault.write(|tx| {
            for mut package in tx.all::<KeyPackage>()? {
                if package.retired_at.is_none() && secrets.iter().all(|new| new.id != package.id) {
                    package.retired_at = Some(now);
                    tx.put(&package.id, &package)?;
                }
            }
            tx.update(&(), |progress: &mut Progress| progress.replace_packages_at = now + WEEK)
        })
    }

    /// Saving each conversation also puts those whose leaf is due for a refresh on the agenda.
    fn forget_old_keys(&mut self, now: Timestamp) -> Result<(), Error> {
        self.vault.write(|tx| {
            for package in tx.all::<KeyPackage>()? {
                if package.retired_at.is_some_and(|at| is_past_grace(at, now)) {
                    tx.remove::<KeyPackage>(&package.id)?;
                }
            }
            forget_old_requests(tx, now)?;
            for chat in chats(tx)? {
                Thread::update(tx, &self.device, &chat, Thread::forget_old_keys)?;
            }
            tx.update(&(), |progress: &mut Progress| progress.upkeep_at = now + DAY)
        })?;
        self.sweep_files()
    }
}

/// When they run out before this device is next online, the last resort is used.
const ONE_USE_PACKAGES: u32 = 8;

const DAY: Duration = Duration::from_hours(24);
const WEEK: Duration = Duration::from_hours(7 * 24);
