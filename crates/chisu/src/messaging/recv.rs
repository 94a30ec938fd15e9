//! `recv`: fetching, and printing what is new.

use std::time::Duration;

use chisu_client::{Client, EntryId, Error};

use super::show::{Format, say_rejections};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// Stay online, and print messages as they come
    #[arg(long)]
    follow: bool,
    /// Print all that arrived after this message, even if it was printed before
    #[arg(long, value_name = "ID")]
    since: Option<EntryId>,
    #[command(flatten)]
    format: Format,
}

pub fn run(client: Client, args: &Args) -> anyhow::Result<()> {
    let mut reader = Reader { client, format: args.format, after: args.since };
    // What another command fetched needs no relay.
    reader.print_new()?;
    if args.follow { reader.follow() } else { reader.fetch_and_print() }
}

struct Reader {
    client: Client,
    format: Format,
    after: Option<EntryId>,
}

impl Reader {
    fn follow(&mut self) -> anyhow::Result<()> {
        let (mut pause, mut told) = (Duration::ZERO, String::new());
        loop {
            let turn = self.fetch_and_print().and_then(|()| {
                if !std::mem::take(&mut pause).is_zero() {
                    terminal::say("connected again");
                    told.clear();
                }
                Ok(self.client.wait(Duration::MAX)?)
            });
            let Err(error) = turn else { continue };
            if !matches!(error.downcast_ref(), Some(Error::Link(_) | Error::Busy | Error::DiskFull))
            {
                return Err(error);
            }
            if told != error.to_string() {
                told = error.to_string();
                terminal::say(format_args!("{error} (still trying)"));
            }
            pause = (2 * pause).clamp(FIRST_PAUSE, LONGEST_PAUSE);
            // The jitter keeps a domain's devices from all coming back at once.
            std::thread::sleep(pause.mul_f64(rand::random_range(0.5..1.0)));
        }
    }

    fn fetch_and_print(&mut self) -> anyhow::Result<()> {
        loop {
            // A sync that fails half-way has still stored mail.
            let report = self.client.sync_step();
            self.print_new()?;
            let report = report?;
            say_rejections(&report);
            if !report.more {
                return Ok(());
            }
        }
    }

    /// Marks entries shown only once they are out, so a crash repeats them rather than hides them.
    fn print_new(&mut self) -> anyhow::Result<()> {
        while let Some(mut batch) = match self.after {
            Some(id) => self.client.arrived_after(id)?,
            None => self.client.unshown()?,
        } {
            self.after = self.after.and(batch.entries.last().map(|entry| entry.id));
            self.format.print(batch.entries.drain(..).map(Ok))?;
            self.client.mark_shown(batch)?;
        }
        Ok(())
    }
}

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
