//! Conversations as other programs read them: JSON lines, with the attachments beside them.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use chisu_core::address::Address;
use chisu_core::environment::Timestamp;
use chisu_core::private_files;
use chisu_core::roster::Effect;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::files::blobs::is_gone;
use crate::{
    Chat, Client, Entry, EntryId, Error, Event, Item, Message, Meter, Reaction, Role, Status,
};

/// What an export holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Exported {
    /// The lines of `messages.jsonl`.
    pub entries: usize,
    /// The attachments in `files`.
    pub files: usize,
    /// The attachments that are gone for good. Their lines have `file_error`.
    pub missing: usize,
}

impl Client {
    /// Writes a conversation, unencrypted and in flat memory, to `messages.jsonl` and `files/` in
    /// `folder`. It refuses if either is there, and after an error it leaves neither.
    pub fn export(
        &mut self,
        chat: impl Into<Chat>,
        folder: &Path,
        meter: Meter<'_>,
    ) -> Result<Exported, Error> {
        let (lines, files) = (folder.join(LINES), folder.join(FILES));
        if let Some(taken) = [&lines, &files].into_iter().find(|it| it.symlink_metadata().is_ok()) {
            let why = "it is there already, and an export replaces nothing";
            return Err(Error::File(
                taken.clone(),
                io::Error::new(io::ErrorKind::AlreadyExists, why),
            ));
        }
        let failed = Error::file(folder);
        private_files::create_dir(folder).map_err(&failed)?;
        let draft =
            tempfile::Builder::new().prefix(".chisu-").tempdir_in(folder).map_err(&failed)?;
        let mut out = BufWriter::new(NamedTempFile::new_in(&draft).map_err(&failed)?);
        let (chat, reader, mut exported) = (chat.into(), self.try_clone()?, Exported::default());
        let label = self.label(&chat)?;
        for entry in reader.history(chat) {
            let entry = entry?;
            let mut line = entry.to_json(&label);
            if entry.has_file() {
                match self.save_file(entry.id, &draft.path().join(FILES), meter) {
                    Ok(path) => {
                        let name = path.file_name().unwrap_or_default().display();
                        line["file"] = format!("{FILES}/{name}").into();
                        exported.files += 1;
                    }
                    Err(error) if error.is_lost_file() => {
                        line["file_error"] = error.to_string().into();
                        exported.missing += 1;
                    }
                    Err(error) => return Err(error),
                }
            }
            writeln!(out, "{line}").map_err(&failed)?;
            exported.entries += 1;
        }
        let written = out.into_inner().map_err(|error| failed(error.into_error()))?;
        if exported.files > 0 {
            fs::rename(draft.path().join(FILES), &files).map_err(Error::file(&files))?;
        }
        written.persist_noclobber(&lines).map_err(|it| Error::file(&lines)(it.error))?;
        Ok(exported)
    }
}

impl Error {
    /// After saving a file: whether it or its message is gone, so that another try would not help.
    pub fn is_lost_file(&self) -> bool {
        is_gone(self) || matches!(self, Self::NoSuchEntry(_) | Self::NoFile(_))
    }
}

impl Entry {
    /// Whether this is a message with an attachment.
    pub fn has_file(&self) -> bool {
        self.message().is_some_and(|message| message.post.file.is_some())
    }

    /// The object that docs/commands.md describes. `label` is its conversation's
    /// [label](Client::label). A message has `text`, and anything else has `event`.
    pub fn to_json(&self, label: &str) -> Value {
        let mut object = json!({
            "id": self.id.to_string(),
            "conversation": label,
            "from": self.from.to_string(),
            "sent_at": time(self.sent_at),
        });
        if let Chat::Group(id) = self.conversation {
            object["group"] = id.to_string().into();
        }
        match &self.item {
            Item::Message(message) => add_message(&mut object, message),
            Item::Event(event) => add_event(&mut object, event),
        }
        put(&mut object, "late", self.late.then_some(true));
        put(&mut object, "unread", self.unread.then_some(true));
        put(&mut object, "status", self.status.map(Status::name));
        if let Some(Status::Failed(why)) = self.status {
            object["detail"] = why.to_string().into();
        }
        put(&mut object, "recipients", self.tally.map(|tally| tally.recipients));
        put(&mut object, "delivered", self.tally.map(|tally| tally.delivered));
        put(&mut object, "read", self.tally.map(|tally| tally.read));
        object
    }
}

fn add_message(
    object: &mut Value,
    Message { post, edited_at, reactions, disappears_at }: &Message,
) {
    let reaction = |it: &Reaction| json!({ "from": it.from.to_string(), "reaction": it.text });
    let reactions: Vec<Value> = reactions.iter().map(reaction).collect();
    object["text"] = post.text.as_str().into();
    put(object, "file_name", post.file.as_ref().map(|file| file.name.as_str()));
    put(object, "file_size", post.file.as_ref().map(|file| file.size));
    put(object, "reply_to", post.reply_to.map(|id| id.to_string()));
    put(object, "mentions", (!post.mentions.is_empty()).then(|| addresses(&post.mentions)));
    put(object, "forwarded", post.forwarded.then_some(true));
    put(object, "edited_at", edited_at.map(time));
    put(object, "reactions", (!reactions.is_empty()).then_some(reactions));
    put(object, "disappears_at", disappears_at.map(time));
}

fn add_event(object: &mut Value, event: &Event) {
    let target = |id: &EntryId| ("target", id.to_string().into());
    let one = |who: &Address| ("members", addresses([who]));
    let fields: Vec<(&str, Value)> = match event {
        Event::Recalled(id) => vec![target(id)],
        Event::Edited((id, text)) => vec![target(id), ("new_text", text.as_str().into())],
        Event::Reacted((id, text)) => vec![target(id), ("reaction", text.as_str().into())],
        Event::Gap(count) | Event::NotDelivered((count, _)) => vec![("count", (*count).into())],
        Event::DeviceLinked(id) | Event::DeviceRevoked(id) => {
            vec![("device", id.to_string().into())]
        }
        Event::Roster(effect) => match effect {
            Effect::Added(people) | Effect::Removed(people) => vec![("members", addresses(people))],
            Effect::Left(who) | Effect::Revoked(who) => vec![one(who)],
            Effect::Role((who, role)) => vec![one(who), ("role", role.name().into())],
            Effect::Succeeded(who) => vec![one(who), ("role", Role::Admin.name().into())],
            Effect::Renamed(name) => vec![("name", name.as_str().into())],
            Effect::AdminsOnly(only) => vec![("admins_only", (*only).into())],
            Effect::Timer(seconds) => vec![("timer", (*seconds).into())],
        },
        _ => Vec::new(),
    };
    object["event"] = event.name().into();
    fields.into_iter().for_each(|(name, value)| object[name] = value);
    object["detail"] = event.to_string().into();
}

fn put(object: &mut Value, name: &str, value: Option<impl Into<Value>>) {
    if let Some(value) = value {
        object[name] = value.into();
    }
}

fn addresses<'a>(people: impl IntoIterator<Item = &'a Address>) -> Value {
    people.into_iter().map(ToString::to_string).collect()
}

/// A sender chooses the time, so it may lie past the end of the calendar.
fn time(at: Timestamp) -> String {
    let at = UNIX_EPOCH + Duration::from_millis(at.0.min(LAST_MILLISECOND));
    humantime::format_rfc3339_millis(at).to_string()
}

const LINES: &str = "messages.jsonl";
const FILES: &str = "files";

/// 9999-12-30, which is still in that year in every time zone.
const LAST_MILLISECOND: u64 = 253_402_128_000_000;
