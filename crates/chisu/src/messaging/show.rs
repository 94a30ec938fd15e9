//! How entries and the outcome of a sync are printed.

use std::io::{self, BufWriter, Write};

use chisu_client::{Chat, Entry, Error, Item, Report, Status, Timestamp};
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use crate::terminal::{self, Safe};

#[derive(Clone, Copy, clap::Args)]
pub struct Format {
    /// Print one JSON object a line
    #[arg(long, global = true)]
    pub json: bool,
}

impl Format {
    /// Prints entries. When it returns `Ok`, all of them have left this process.
    pub fn print(self, entries: impl Iterator<Item = Result<Entry, Error>>) -> anyhow::Result<()> {
        let (mut out, zone) = (BufWriter::new(io::stdout().lock()), TimeZone::system());
        for entry in entries {
            if self.json {
                terminal::json_line(&mut out, &to_json(&entry?))?;
            } else {
                write_plain(&mut out, &entry?, &zone)?;
            }
        }
        Ok(out.flush()?)
    }
}

/// Tells of refused mail, once for each kind.
pub fn say_rejections(report: &Report) {
    let mut reasons: Vec<String> = report.rejected.iter().map(ToString::to_string).collect();
    reasons.sort_unstable();
    for same in reasons.chunk_by(PartialEq::eq) {
        terminal::say(format_args!("refused {}: {}", count(same.len(), "envelope"), same[0]));
    }
}

pub fn count(number: usize, thing: &str) -> String {
    format!("{number} {thing}{}", if number == 1 { "" } else { "s" })
}

/// All that is ours stands before the text, which therefore cannot imitate any of it.
fn write_plain(out: &mut impl Write, entry: &Entry, zone: &TimeZone) -> io::Result<()> {
    let (from, conversation) = (&entry.from, label(&entry.conversation));
    let text = entry.text().unwrap_or_default();
    let time = instant(entry.sent_at).to_zoned_datetime(zone.clone());
    write!(out, "{} ", time.strftime("%Y-%m-%d %H:%M"))?;
    match (&entry.item, entry.status) {
        (Item::Event(event), _) => writeln!(out, "* {from}: {event}"),
        (Item::Message(_), None) if entry.late => writeln!(out, "{from} (late): {}", Safe(text)),
        (Item::Message(_), None) => writeln!(out, "{from}: {}", Safe(text)),
        (Item::Message(_), Some(status)) => {
            writeln!(out, "{from} to {conversation} ({}): {}", status.name(), Safe(text))
        }
    }
}

fn to_json(entry: &Entry) -> Value {
    let mut object = json!({
        "id": entry.id.to_string(),
        "conversation": label(&entry.conversation),
        "from": entry.from.to_string(),
        "sent_at": format!("{:.3}", instant(entry.sent_at)),
    });
    match &entry.item {
        Item::Message(_) => object["text"] = entry.text().into(),
        Item::Event(event) => {
            (object["event"], object["detail"]) = (event.name().into(), event.to_string().into());
        }
    }
    if entry.late {
        object["late"] = true.into();
    }
    if let Some(status) = entry.status {
        object["status"] = status.name().into();
    }
    if let Some(Status::Failed(why)) = entry.status {
        object["detail"] = why.to_string().into();
    }
    object
}

fn label(chat: &Chat) -> String {
    match chat {
        Chat::Person(address) => address.to_string(),
        Chat::Group(id) => format!("group:{id}"),
    }
}

/// The sender chooses the time, so it may lie past the end of the calendar.
fn instant(time: Timestamp) -> jiff::Timestamp {
    let milliseconds = i64::try_from(time.0).unwrap_or(i64::MAX);
    jiff::Timestamp::from_millisecond(milliseconds).unwrap_or(jiff::Timestamp::MAX)
}
