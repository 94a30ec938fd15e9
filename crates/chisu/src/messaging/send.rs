//! `send`: turning arguments, files and standard input into queued messages.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::{anyhow, ensure};
use chisu_client::{Address, Draft, EntryId, Error, Staged};

use super::outbox::{Outbox, RETRY_PAUSE};
use super::show::{Format, count};
use super::{Session, seconds};
use crate::{progress, stdin, terminal, text};

#[derive(clap::Args)]
pub struct Args {
    /// A name, an address or group:NAME
    to: String,
    /// The message. Put -- before one that starts with a dash [default: standard input]
    #[arg(allow_negative_numbers = true)]
    text: Option<String>,
    /// Attach a file. Each is one message, and the text goes with the first
    #[arg(long = "file", value_name = "PATH")]
    files: Vec<PathBuf>,
    /// Send each line of standard input as a message, as it comes
    #[arg(long, conflicts_with_all = ["text", "files"])]
    lines: bool,
    /// Answer this message of the same conversation
    #[arg(long, value_name = "ID")]
    reply: Option<EntryId>,
    /// Call on somebody in the conversation
    #[arg(long = "mention", value_name = "NAME")]
    mentions: Vec<String>,
    /// Makes a retry safe: the same key and recipient (and line number) send nothing new
    #[arg(long, value_name = "KEY", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    id: Option<String>,
    /// Wait this long for every recipient's receipt
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    wait: Option<Duration>,
    #[command(flatten)]
    format: Format,
}

pub fn run(session: &mut Session, args: Args) -> anyhow::Result<ExitCode> {
    let to = session.with_news(|client| client.resolve_chat(&args.to))?;
    let mentions = args.mentions.iter().map(|name| session.resolve(name));
    let mentions: Vec<Address> = mentions.collect::<Result<_, _>>()?;
    let key = args.id.as_deref();
    let model = Draft { key, reply_to: args.reply, mentions: &mentions, ..Draft::default() };
    let mut outbox = Outbox::new(session, to, Vec::new());
    let input = if args.lines {
        queue_lines(&mut outbox, model)
    } else {
        queue_one(&mut outbox, args.text, &args.files, model)
    };
    if outbox.ids.is_empty() {
        return input.map(|()| ExitCode::SUCCESS);
    }
    let code = outbox.finish(args.wait, args.format)?;
    let taken = count(outbox.ids.len(), "line");
    input.map(|()| code).map_err(|error| error.context(format!("stopped after taking {taken}")))
}

/// Queues all of the files or none.
fn queue_one(
    outbox: &mut Outbox<'_>,
    text: Option<String>,
    paths: &[PathBuf],
    model: Draft<'_>,
) -> anyhow::Result<()> {
    let text = match text {
        None if paths.is_empty() => stdin::whole("the message")?,
        text => text.unwrap_or_default(),
    };
    let files = paths.iter().map(|path| stage(outbox.session, path));
    let files: Vec<Staged> = files.collect::<Result<_, _>>()?;
    let keys: Vec<_> = (1..files.len()).map(|n| subkey(model, "file ", n)).collect();
    let mut drafts = vec![Draft { text: &text, file: files.first(), ..model }];
    drafts.extend(files.iter().skip(1).zip(&keys).map(|(file, key)| Draft {
        file: Some(file),
        key: key.as_deref(),
        ..Draft::default()
    }));
    queue(outbox, &drafts)?;
    // Only the messages keep the copies now, so an upload that is killed leaves no second one.
    drop(files);
    outbox.upload();
    Ok(())
}

fn stage(session: &Session, path: &Path) -> anyhow::Result<Staged> {
    let name = path.display();
    ensure!(!path.is_dir(), "{name} is a folder; name a file, or pack it with tar");
    progress::metered(|meter| session.stage_file(path, meter)).map_err(|error| match error {
        Error::File(..) => error.into(),
        _ => anyhow!("cannot send {name}: {error}"),
    })
}

/// Takes whatever has been read while the last batch was being sent, so a slow writer's lines go
/// one by one and a fast writer's share disk syncs.
fn queue_lines(outbox: &mut Outbox<'_>, model: Draft<'_>) -> anyhow::Result<()> {
    let (writer, reader) = mpsc::sync_channel(LINES_AHEAD);
    let input = stdin::claim()?;
    std::thread::spawn(move || text::lines(input).try_for_each(|line| writer.send(line)));
    while let Some(first) = next_line(outbox, &reader) {
        let mut texts = Vec::new();
        let mut batch = std::iter::once(first).chain(reader.try_iter()).take(LINES_AHEAD);
        let read = batch.try_for_each(|line| line.map(|text| texts.push(text)));
        let numbers = (outbox.ids.len()..).take(texts.len());
        let keys: Vec<_> = numbers.map(|n| subkey(model, "", n)).collect();
        let drafts =
            texts.iter().zip(&keys).map(|(text, key)| Draft { text, key: key.as_deref(), ..model });
        queue(outbox, &drafts.collect::<Vec<_>>())?;
        read?;
        if outbox.obstacle.as_ref().is_none_or(|it| it.at.elapsed() > RETRY_PAUSE) {
            outbox.sync();
        }
    }
    Ok(())
}

/// Keeps the outbox moving while the writer is silent.
fn next_line<T>(outbox: &mut Outbox<'_>, reader: &Receiver<T>) -> Option<T> {
    let mut told = None;
    loop {
        let pause = if outbox.obstacle.is_some() { RETRY_PAUSE } else { IDLE_PAUSE };
        match reader.recv_timeout(pause) {
            Err(RecvTimeoutError::Timeout) => outbox.sync(),
            line => return line.ok(),
        }
        if let Some(why) = outbox.obstacle.as_ref().map(|obstacle| &obstacle.why)
            && told.replace(why.clone()).as_ref() != Some(why)
        {
            terminal::say(format_args!("{why} (still trying)"));
        }
    }
}

fn queue(outbox: &mut Outbox<'_>, drafts: &[Draft<'_>]) -> Result<(), Error> {
    let ids = outbox.session.with_news(|client| client.queue_all(&outbox.to, drafts))?;
    outbox.ids.extend(ids);
    Ok(())
}

/// No argument holds a NUL, so these never meet the key of a single message.
fn subkey(model: Draft<'_>, kind: &str, number: usize) -> Option<String> {
    model.key.map(|key| format!("{key}\0{kind}{number}"))
}

/// With the longest lines, this bounds the read-ahead at 64 MiB.
const LINES_AHEAD: usize = 1024;

/// Often enough to take in receipts, and to try again what has had none.
const IDLE_PAUSE: Duration = Duration::from_secs(30);
