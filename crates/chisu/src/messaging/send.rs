//! `send`: queueing, one attempt to pass it on, and an exit code that says how far it got.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use chisu_client::{Address, Client, Draft, EntryId, Error, Status};
use serde_json::json;

use super::show::{Format, count, say_rejections};
use crate::{stdin, terminal, text};

pub const EXIT_CODES: &str = "\
Exit codes:
  0   the relay holds the message or, with --wait, it was delivered
  1   it was refused, and will never go
  75  it is safe in the outbox, and goes with the next command that reaches the relay";

#[derive(clap::Args)]
pub struct Args {
    /// A name or an address
    to: String,
    /// The message. Put -- before one that starts with a dash [default: standard input]
    #[arg(allow_negative_numbers = true)]
    text: Option<String>,
    /// Send each line of standard input as a message, as it comes
    #[arg(long, conflicts_with = "text")]
    lines: bool,
    /// Makes a retry safe: the same key and recipient (and line number) send nothing new
    #[arg(long, value_name = "KEY", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    id: Option<String>,
    /// Wait this long for the recipient's receipt
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    wait: Option<Duration>,
    #[command(flatten)]
    format: Format,
}

pub fn run(client: Client, args: Args) -> anyhow::Result<ExitCode> {
    let to = client.resolve(&args.to)?;
    let mut sender = Sender { client, to, ids: Vec::new(), obstacle: None };
    let input = if args.lines {
        sender.queue_lines(args.id.as_deref())
    } else {
        sender.queue_one(args.text, args.id.as_deref())
    };
    if sender.ids.is_empty() {
        return input.map(|()| ExitCode::SUCCESS);
    }
    sender.sync();
    // From here on only a refusal may give exit 1, which tells a script that nothing will go.
    let code = match sender.statuses(args.wait) {
        Ok(statuses) => sender.conclude(&statuses, args.wait.is_some(), args.format)?,
        Err(error) => {
            terminal::say(format_args!("queued, but cannot tell how far it got: {error}"));
            ExitCode::from(IN_OUTBOX)
        }
    };
    let taken = count(sender.ids.len(), "line");
    input.map(|()| code).map_err(|error| error.context(format!("stopped after taking {taken}")))
}

struct Sender {
    client: Client,
    to: Address,
    ids: Vec<EntryId>,
    /// Why the last sync left messages behind, and when it was.
    obstacle: Option<(String, Instant)>,
}

impl Sender {
    fn queue_one(&mut self, text: Option<String>, key: Option<&str>) -> anyhow::Result<()> {
        let text = text.map_or_else(|| stdin::whole("the message"), Ok)?;
        self.ids =
            self.client.queue_all(&self.to, &[Draft { text: &text, key, ..Draft::default() }])?;
        Ok(())
    }

    /// Takes whatever has been read while the last batch was being sent, so a slow writer's lines go
    /// one by one and a fast writer's share disk syncs.
    fn queue_lines(&mut self, key: Option<&str>) -> anyhow::Result<()> {
        let (writer, reader) = mpsc::sync_channel(LINES_AHEAD);
        let input = stdin::claim()?;
        std::thread::spawn(move || text::lines(input).try_for_each(|line| writer.send(line)));
        while let Some(first) = self.next_line(&reader) {
            let mut texts = Vec::new();
            let mut batch = std::iter::once(first).chain(reader.try_iter()).take(LINES_AHEAD);
            let read = batch.try_for_each(|line| line.map(|text| texts.push(text)));
            // No argument holds a NUL, so these never meet the key of a single message.
            let numbers = (self.ids.len()..).take(texts.len());
            let keys: Vec<_> = numbers.map(|n| key.map(|key| format!("{key}\0{n}"))).collect();
            let drafts = texts.iter().zip(&keys).map(|(text, key)| Draft {
                text,
                key: key.as_deref(),
                ..Draft::default()
            });
            self.ids.extend(self.client.queue_all(&self.to, &drafts.collect::<Vec<_>>())?);
            read?;
            if self.obstacle.as_ref().is_none_or(|(_, at)| at.elapsed() > RETRY_PAUSE) {
                self.sync();
            }
        }
        Ok(())
    }

    /// Keeps the outbox moving while the writer is silent.
    fn next_line<T>(&mut self, reader: &Receiver<T>) -> Option<T> {
        let mut told = None;
        loop {
            let pause = if self.obstacle.is_some() { RETRY_PAUSE } else { IDLE_PAUSE };
            match reader.recv_timeout(pause) {
                Err(RecvTimeoutError::Timeout) => self.sync(),
                line => return line.ok(),
            }
            if let Some((why, _)) = &self.obstacle
                && told.replace(why.clone()).as_ref() != Some(why)
            {
                terminal::say(format_args!("{why} (still trying)"));
            }
        }
    }

    /// An error here loses nothing, as the messages are in the outbox.
    fn sync(&mut self) {
        let obstacle = match self.client.sync() {
            Ok(report) => {
                say_rejections(&report);
                report.delayed.get(&(&self.to).into()).map(ToString::to_string)
            }
            Err(error) => Some(error.to_string()),
        };
        self.obstacle = obstacle.map(|why| (why, Instant::now()));
    }

    fn statuses(&mut self, wait: Option<Duration>) -> Result<Vec<Status>, Error> {
        wait.map(|patience| self.await_receipts(patience)).transpose()?;
        self.ids.iter().map(|&id| self.client.status(id)).collect()
    }

    fn await_receipts(&mut self, patience: Duration) -> Result<(), Error> {
        let start = Instant::now();
        for index in 0..self.ids.len() {
            while matches!(self.client.status(self.ids[index])?, Status::Queued | Status::Sent) {
                let Some(left) = patience.checked_sub(start.elapsed()) else { return Ok(()) };
                if self.client.wait(left).is_err() || self.obstacle.is_some() {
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
        let to = &self.to;
        if let Some(why) = failures.first() {
            anyhow::bail!("{} to {to} failed: {why}", count(failures.len(), "message"));
        }
        if waiting == 0 {
            return Ok(ExitCode::SUCCESS);
        }
        let why = self.obstacle.as_ref().map_or("no receipt has come yet", |(why, _)| why);
        terminal::say(format_args!(
            "{} to {to} kept in the outbox: {why}",
            count(waiting, "message")
        ));
        Ok(ExitCode::from(IN_OUTBOX))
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

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|n| Duration::try_from_secs_f64(n).ok());
    seconds.ok_or("give a number of seconds, such as 30")
}

/// `EX_TEMPFAIL` in sysexits.h.
const IN_OUTBOX: u8 = 75;

/// With the longest lines, this bounds the read-ahead at 64 MiB.
const LINES_AHEAD: usize = 1024;

const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// Often enough to take in receipts, and to try again what has had none.
const IDLE_PAUSE: Duration = Duration::from_secs(30);
