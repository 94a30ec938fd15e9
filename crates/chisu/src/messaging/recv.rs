//! `recv`: fetching, and printing what is new.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use chisu_client::{Entry, EntryId, Error};

use super::session::{Session, is_revoked};
use super::show::{Listing, Saved};
use crate::{progress, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Stay online, and print messages as they come
    #[arg(long)]
    follow: bool,
    /// Print all that arrived after this message, even if it was printed before
    #[arg(long, value_name = "ID")]
    since: Option<EntryId>,
    /// Save the messages' files in this folder. Nothing there is replaced
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    /// Mark the conversations that are printed as read
    #[arg(long)]
    read: bool,
    #[command(flatten)]
    listing: Listing,
}

pub fn run(session: &mut Session, args: &Args) -> anyhow::Result<()> {
    let mut reader = Reader { session, args, after: args.since };
    if args.follow { reader.follow() } else { reader.fetch_and_print() }
}

struct Reader<'a> {
    session: &'a mut Session,
    args: &'a Args,
    after: Option<EntryId>,
}

impl Reader<'_> {
    fn follow(&mut self) -> anyhow::Result<()> {
        let (mut pause, mut told) = (Duration::ZERO, String::new());
        loop {
            let turn = self.fetch_and_print().and_then(|()| {
                if !std::mem::take(&mut pause).is_zero() {
                    terminal::say("connected again");
                    told.clear();
                }
                Ok(self.session.wait(Duration::MAX)?)
            });
            let Err(error) = turn else { continue };
            let may_pass = |error: &Error| {
                matches!(error, Error::Link(_) | Error::Busy | Error::DiskFull)
                    && !is_revoked(error)
            };
            if !error.downcast_ref().is_some_and(may_pass) {
                return Err(error);
            }
            if told != format!("{error:#}") {
                told = format!("{error:#}");
                terminal::say(format_args!("{told} (still trying)"));
            }
            pause = (2 * pause).clamp(FIRST_PAUSE, LONGEST_PAUSE);
            // The jitter keeps a domain's devices from all coming back at once.
            std::thread::sleep(pause.mul_f64(rand::random_range(0.5..1.0)));
        }
    }

    fn fetch_and_print(&mut self) -> anyhow::Result<()> {
        // What another command fetched needs no relay.
        self.print_new()?;
        loop {
            // A sync that fails half-way has still stored mail.
            let report = self.session.sync_step();
            let has_marks_to_send = self.print_new()?;
            if !report?.more && !has_marks_to_send {
                return Ok(());
            }
        }
    }

    /// Marks entries shown only once they are out, so a crash repeats them rather than hides them.
    /// Returns whether it marked any read.
    fn print_new(&mut self) -> anyhow::Result<bool> {
        let mut marked = 0;
        while let Some(mut batch) = match self.after {
            Some(id) => self.session.arrived_after(id)?,
            None => self.session.unshown()?,
        } {
            let saved = match &self.args.save {
                Some(folder) => self.save(&batch.entries, folder)?,
                None => Saved::new(),
            };
            let unread = batch.entries.iter().filter(|entry| self.args.read && entry.unread);
            let chats: BTreeSet<_> = unread.map(|entry| entry.conversation.clone()).collect();
            self.after = self.after.and(batch.entries.last().map(|entry| entry.id));
            self.args.listing.print_saved(self.session, batch.entries.drain(..).map(Ok), &saved)?;
            for chat in chats {
                marked += self.session.mark_read(chat)?;
            }
            self.session.mark_shown(batch)?;
        }
        Ok(marked > 0)
    }

    /// Saves all of a batch's files or none, since after a failure the whole batch comes again. What
    /// was fetched stays in the home, so none of it is fetched twice.
    fn save(&mut self, entries: &[Entry], folder: &Path) -> anyhow::Result<Saved> {
        let mut saved = Saved::new();
        for Entry { id, .. } in entries.iter().filter(|entry| entry.has_file()) {
            let outcome = progress::metered(|meter| self.session.save_file(*id, folder, meter));
            match outcome {
                Err(error) if !error.is_lost_file() => {
                    saved.values().flatten().for_each(|path| drop(std::fs::remove_file(path)));
                    self.session.is_online &= !matches!(error, Error::Link(_));
                    let context = "cannot save a file, so its message is kept for the next `recv`";
                    return Err(anyhow::Error::new(error).context(context));
                }
                Err(ref why) => terminal::say(format_args!("the file of {id} is lost: {why}")),
                Ok(_) => {}
            }
            saved.insert(*id, outcome);
        }
        Ok(saved)
    }
}

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
