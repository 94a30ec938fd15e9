//! One command's use of a device: unlocking it, syncing, and leaving its backup up to date.

use std::fmt::Display;
use std::ops::{Deref, DerefMut};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use chisu_client::{Client, Error, Options, Report};
use chisu_link::{LinkError, Refusal};

use super::show::count;
use crate::{passphrase, process, terminal};

/// Where a device lives, and how to unlock it.
pub struct Home {
    pub path: PathBuf,
    pub passphrase: passphrase::Source,
    pub options: Options,
}

/// A client whose syncs tell the user what they refused.
pub struct Session {
    client: Client,
    /// The relay answered when it was last tried, so a backup is worth a try.
    pub is_online: bool,
    has_warned_of_backup: bool,
}

impl Home {
    pub fn new(path: Option<PathBuf>, passphrase: passphrase::Source) -> anyhow::Result<Self> {
        let path = path.or_else(|| Some(std::env::home_dir()?.join(".chisu")));
        let path =
            path.context("cannot find your home folder; name one with --home or CHISU_HOME")?;
        let options = Options { threads: process::threads()?, ..Options::default() };
        Ok(Self { path, passphrase, options })
    }

    pub fn with<T>(
        &self,
        work: impl FnOnce(&mut Session) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        ensure!(Client::exists(&self.path)?, Error::NotJoined(self.path.clone()));
        let client = Client::open(&self.path, &self.passphrase.existing()?, self.options.clone())?;
        Session::run(client, work)
    }
}

impl Session {
    /// Backs up after `work`, whatever came of it, so that a restore a moment later has everything.
    pub fn run<T>(client: Client, work: impl FnOnce(&mut Self) -> T) -> T {
        let mut session = Self { client, is_online: false, has_warned_of_backup: false };
        let outcome = work(&mut session);
        if session.is_online {
            match session.back_up() {
                Ok(()) | Err(Error::NotPrimary | Error::NoRecoveryCode) => {}
                Err(error) => session.warn_of_backup(error),
            }
        }
        outcome
    }

    pub fn sync(&mut self) -> Result<Report, Error> {
        let report = self.client.sync();
        self.tell(report)
    }

    pub fn sync_step(&mut self) -> Result<Report, Error> {
        let report = self.client.sync_step();
        self.tell(report)
    }

    /// Syncs before something is listed, which is still worth listing without a relay.
    pub fn refresh(&mut self) {
        if let Err(error) = self.sync() {
            terminal::say(format_args!("this may be out of date: {error}"));
        }
    }

    /// Tries `work` again after a sync, if what stopped it may be out of date.
    pub fn with_news<T>(
        &mut self,
        mut work: impl FnMut(&mut Client) -> Result<T, Error>,
    ) -> Result<T, Error> {
        match work(&mut self.client) {
            Err(
                Error::NoSuchGroup(_)
                | Error::Rule(_)
                | Error::NotInGroup(_)
                | Error::NoSuchEntry(_),
            ) if !self.is_online => {
                self.refresh();
                work(&mut self.client)
            }
            outcome => outcome,
        }
    }

    fn tell(&mut self, report: Result<Report, Error>) -> Result<Report, Error> {
        self.is_online = report.is_ok();
        let report = report?;
        let mut reasons: Vec<String> = report.rejected.iter().map(ToString::to_string).collect();
        reasons.sort_unstable();
        for same in reasons.chunk_by(PartialEq::eq) {
            terminal::say(format_args!("refused {}: {}", count(same.len(), "envelope"), same[0]));
        }
        if let Some(refusal) = report.backup_refused {
            self.warn_of_backup(refusal);
        }
        Ok(report)
    }

    fn warn_of_backup(&mut self, why: impl Display) {
        if !std::mem::replace(&mut self.has_warned_of_backup, true) {
            terminal::say(format_args!("warning: the backup is not up to date: {why}"));
        }
    }
}

impl Deref for Session {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl DerefMut for Session {
    fn deref_mut(&mut self) -> &mut Client {
        &mut self.client
    }
}

/// Whether the relay has shut this device out for good.
pub fn is_revoked(error: &Error) -> bool {
    matches!(error, Error::Link(LinkError::Refused(Refusal::Revoked)))
}
