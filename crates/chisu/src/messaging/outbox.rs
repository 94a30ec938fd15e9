//! Passing on what a command has queued, and the exit code that says how far it got.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::bail;
use chisu_client::{Chat, Client, EntryId, Error, Event, Failure, Item, Status};
use serde_json::json;

use super::session::{Session, is_revoked};
use super::show::{Format, count, instant};
use crate::{progress, terminal};

pub const EXIT_CODES: &str = "\
Exit codes:
  0   the relay holds it or, with --wait, it was delivered
  1   it was refused, and will never go
  75  it is safe in the outbox, and goes with the next command that reaches the relay";

/// The messages that one command has queued in one conversation.
pub struct Outbox<'a> {
    pub session: &'a mut Session,
    pub to: Chat,
    pub ids: Vec<EntryId>,
    /// What the last sync ran into.
    pub obstacle: Option<Obstacle>,
    /// How many of `ids` the last sync had.
    tried: usize,
}

/// Why a sync left something in the outbox.
pub struct Obstacle {
    pub why: String,
    pub at: Instant,
    /// The relay will never take anything from this device again.
    is_final: bool,
}

impl<'a> Outbox<'a> {
    pub fn new(session: &'a mut Session, to: Chat, ids: Vec<EntryId>) -> Self {
        Self { session, to, ids, obstacle: None, tried: 0 }
    }

    /// Does where it can be watched what a sync would do unseen. The sync reports any error.
    pub fn upload(&mut self) {
        let upload = |&id: &EntryId| progress::metered(|meter| self.session.upload(id, meter));
        self.ids.iter().try_for_each(upload).ok();
    }

    pub fn sync(&mut self) {
        (self.obstacle, self.tried) =
            (Obstacle::of_sync(self.session, Some(&self.to)), self.ids.len());
    }

    /// From here on only a refusal may give exit 1, which tells a script that nothing will go.
    pub fn finish(&mut self, wait: Option<Duration>, format: Format) -> anyhow::Result<ExitCode> {
        if self.tried < self.ids.len() {
            self.sync();
        }
        match self.statuses(wait) {
            Ok(statuses) => self.conclude(&statuses, wait.is_some(), format),
            Err(error) => {
                terminal::say(format_args!("queued, but cannot tell how far it got: {error}"));
                Ok(ExitCode::from(IN_OUTBOX))
            }
        }
    }

    fn statuses(&mut self, wait: Option<Duration>) -> Result<Vec<Status>, Error> {
        wait.map(|patience| self.await_receipts(patience)).transpose()?;
        self.ids.iter().map(|&id| self.session.status(id)).collect()
    }

    fn await_receipts(&mut self, patience: Duration) -> Result<(), Error> {
        let start = Instant::now();
        for index in 0..self.ids.len() {
            while matches!(self.session.status(self.ids[index])?, Status::Queued | Status::Sent) {
                let is_hopeless = self.obstacle.as_ref().is_some_and(|it| it.is_final);
                let left = patience.checked_sub(start.elapsed()).filter(|_| !is_hopeless);
                let Some(left) = left else { return Ok(()) };
                if self.session.wait(left).is_err() || self.obstacle.is_some() {
                    std::thread::sleep(RETRY_PAUSE.min(patience.saturating_sub(start.elapsed())));
                }
                self.sync();
            }
        }
        Ok(())
    }

    fn conclude(
        &self,
        statuses: &[Status],
        needs_receipt: bool,
        format: Format,
    ) -> anyhow::Result<ExitCode> {
        if format.json
            && let Err(error) = self.print(statuses)
        {
            terminal::say(format_args!("cannot print the ids: {error}"));
        }
        let (mut failures, mut waiting) = (Vec::new(), 0);
        for &status in statuses {
            match status {
                Status::Failed(why) => failures.push(why),
                Status::Queued => waiting += 1,
                Status::Sent if needs_receipt => waiting += 1,
                _ => {}
            }
        }
        let messages = |number| {
            let to = self.session.label(&self.to).unwrap_or_else(|_| "the group".into());
            format!("{} to {to}", count(number, "message"))
        };
        match failures.first() {
            Some(why) => bail!("{} failed: {why}", messages(failures.len())),
            None if waiting == 0 => Ok(ExitCode::SUCCESS),
            None => kept(messages(waiting), self.obstacle.as_ref(), "no receipt has come yet"),
        }
    }

    fn print(&self, statuses: &[Status]) -> io::Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        for (id, status) in self.ids.iter().zip(statuses) {
            terminal::json_line(
                &mut out,
                &json!({ "id": id.to_string(), "status": status.name() }),
            )?;
        }
        out.flush()
    }
}

impl Obstacle {
    /// An error in a sync loses nothing, as all that is queued is in the vault.
    fn of_sync(session: &mut Session, chat: Option<&Chat>) -> Option<Self> {
        let (why, is_final) = match session.sync() {
            Ok(report) => (report.delayed.get(chat?)?.to_string(), false),
            Err(error) => (error.to_string(), is_revoked(&error)),
        };
        Some(Self { why, at: Instant::now(), is_final })
    }
}

/// Syncs once, for something queued that has no status of its own.
pub fn pass_on(session: &mut Session, chat: Option<&Chat>, what: &str) -> anyhow::Result<ExitCode> {
    match Obstacle::of_sync(session, chat) {
        None => Ok(ExitCode::SUCCESS),
        obstacle => kept(what, obstacle.as_ref(), ""),
    }
}

/// Has `queue` change a conversation's roster or settings, and sees the change through.
pub fn change(
    session: &mut Session,
    chat: &Chat,
    queue: impl FnOnce(&mut Client) -> anyhow::Result<()>,
) -> anyhow::Result<ExitCode> {
    let start = jiff::Timestamp::now().as_millisecond();
    queue(session)?;
    let obstacle = Obstacle::of_sync(session, Some(chat));
    // A change that is dropped leaves only an event, which this device dates.
    for entry in session.page(chat, None, RECENT)? {
        match entry.item {
            _ if instant(entry.sent_at).as_millisecond() < start => {}
            Item::Event(Event::NotChanged(why)) => bail!("the change was dropped: {why}"),
            Item::Event(Event::NotDelivered((
                _,
                why @ (Failure::NoSuchPerson | Failure::NotAPartner),
            ))) => bail!(why),
            _ => {}
        }
    }
    let is_pending = matches!(chat, Chat::Group(id) if session.group(*id)?.pending > 0);
    if obstacle.is_none() && !is_pending {
        return Ok(ExitCode::SUCCESS);
    }
    kept("the change", obstacle.as_ref(), "it waits for what was queued before it")
}

fn kept(what: impl Display, obstacle: Option<&Obstacle>, or: &str) -> anyhow::Result<ExitCode> {
    let why = obstacle.map_or(or, |obstacle| &obstacle.why);
    if obstacle.is_some_and(|obstacle| obstacle.is_final) {
        bail!("{what} will never go: {why}");
    }
    terminal::say(format_args!("{what} kept in the outbox: {why}"));
    Ok(ExitCode::from(IN_OUTBOX))
}

pub const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// `EX_TEMPFAIL` in sysexits.h.
const IN_OUTBOX: u8 = 75;

/// A sync sends after it has fetched, so what it says of a change stands at the very end.
const RECENT: usize = 64;
