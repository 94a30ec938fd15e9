//! How entries and other results are printed.

use std::collections::HashMap;
use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use chisu_client::{Chat, Client, Entry, EntryId, Error, Item, Message, Timestamp};
use indicatif::HumanBytes;
use jiff::tz::TimeZone;
use serde_json::Value;

use crate::terminal::{self, Quoted, Safe};

#[derive(Clone, Copy, clap::Args)]
pub struct Format {
    /// Print one JSON object a line
    #[arg(long, global = true)]
    pub json: bool,
}

/// How to print entries.
#[derive(Clone, Copy, clap::Args)]
pub struct Listing {
    #[command(flatten)]
    format: Format,
    /// Start each line with its id, which `react`, `edit`, `save` and others take
    #[arg(long)]
    ids: bool,
}

/// Where each message's file was saved, or why it never will be.
pub type Saved = HashMap<EntryId, Result<PathBuf, Error>>;

impl Format {
    /// Prints one result. Other people's text in `plain` must be escaped already.
    pub fn line(self, object: &Value, plain: impl Display) -> io::Result<()> {
        let mut out = io::stdout();
        if self.json { terminal::json_line(&mut out, object) } else { writeln!(out, "{plain}") }
    }
}

impl Listing {
    pub fn print(
        self,
        client: &Client,
        entries: impl Iterator<Item = Result<Entry, Error>>,
    ) -> anyhow::Result<()> {
        self.print_saved(client, entries, &Saved::new())
    }

    /// When it returns `Ok`, all of the entries have left this process.
    pub fn print_saved(
        self,
        client: &Client,
        entries: impl Iterator<Item = Result<Entry, Error>>,
        saved: &Saved,
    ) -> anyhow::Result<()> {
        let (mut out, zone) = (BufWriter::new(io::stdout().lock()), TimeZone::system());
        let mut labels = HashMap::new();
        for entry in entries {
            let entry = entry?;
            if !labels.contains_key(&entry.conversation) {
                labels.insert(entry.conversation.clone(), client.label(&entry.conversation)?);
            }
            let (label, file) = (&labels[&entry.conversation], saved.get(&entry.id));
            if self.format.json {
                let mut object = entry.to_json(label);
                match file {
                    Some(Ok(path)) => object["file"] = path.to_string_lossy().into(),
                    Some(Err(why)) => object["file_error"] = why.to_string().into(),
                    None => {}
                }
                terminal::json_line(&mut out, &object)?;
            } else {
                if self.ids {
                    write!(out, "{} ", entry.id)?;
                }
                write_plain(&mut out, &entry, label, file.and_then(|it| it.as_ref().ok()), &zone)?;
            }
        }
        Ok(out.flush()?)
    }
}

pub fn count(number: usize, thing: &str) -> String {
    format!("{number} {thing}{}", if number == 1 { "" } else { "s" })
}

/// The sender chooses the time, so it may lie past the end of the calendar.
pub fn instant(time: Timestamp) -> jiff::Timestamp {
    let milliseconds = i64::try_from(time.0).unwrap_or(i64::MAX);
    jiff::Timestamp::from_millisecond(milliseconds).unwrap_or(jiff::Timestamp::MAX)
}

/// All that is ours stands before the text, which therefore cannot imitate any of it. Whatever else
/// other people chose is in quotes that it cannot close.
fn write_plain(
    out: &mut impl Write,
    entry: &Entry,
    label: &str,
    path: Option<&PathBuf>,
    zone: &TimeZone,
) -> io::Result<()> {
    let (time, from) = (clock(entry.sent_at, zone), &entry.from);
    let place = match &entry.conversation {
        Chat::Group(_) => format!(" in {}", Quoted(label)),
        Chat::Person(other) if other != from || entry.status.is_some() => format!(" to {other}"),
        Chat::Person(_) => String::new(),
    };
    match &entry.item {
        Item::Event(event) => writeln!(out, "{time} * {from}{place}: {}", Safe(event)),
        Item::Message(message) => {
            let notes = notes(entry, message, path, zone).join(", ");
            let notes = if notes.is_empty() { notes } else { format!(" ({notes})") };
            writeln!(out, "{time} {from}{place}{notes}: {}", Safe(&message.post.text))
        }
    }
}

fn notes(entry: &Entry, message: &Message, path: Option<&PathBuf>, zone: &TimeZone) -> Vec<String> {
    let (post, mut notes) = (&message.post, Vec::new());
    notes.extend(entry.status.map(|status| status.name().to_owned()));
    notes.extend(
        entry
            .tally
            .map(|it| format!("{} of {} have it, {} read", it.delivered, it.recipients, it.read)),
    );
    let flags = [
        (entry.late, "late"),
        (post.forwarded, "forwarded"),
        (message.edited_at.is_some(), "edited"),
    ];
    notes.extend(flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, word)| word.to_owned()));
    notes.extend(post.reply_to.map(|id| format!("reply to {id}")));
    notes.extend(post.mentions.iter().map(|who| format!("mentions {who}")));
    let file = post.file.as_ref();
    notes.extend(file.map(|it| format!("file {} of {}", Quoted(&it.name), HumanBytes(it.size))));
    notes.extend(path.map(|path| format!("saved as {}", Quoted(path.display()))));
    notes.extend(
        message.reactions.iter().map(|it| format!("{} from {}", Quoted(&it.text), it.from)),
    );
    notes.extend(message.disappears_at.map(|at| format!("disappears {}", clock(at, zone))));
    notes
}

fn clock(time: Timestamp, zone: &TimeZone) -> String {
    instant(time).to_zoned_datetime(zone.clone()).strftime("%Y-%m-%d %H:%M").to_string()
}
