//! The commands that read the vault. Only a file that is not here yet needs the relay.

use std::path::PathBuf;

use anyhow::bail;
use chisu_client::{Chat, EntryId};
use serde_json::json;

use super::Session;
use super::show::{Format, Listing, count};
use crate::progress;
use crate::terminal::{self, Safe};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the conversations, the latest first, with their unread messages, offline
    Chats(Format),
    /// Print a conversation, offline
    History {
        /// A name, an address or group:NAME
        with: String,
        /// Only this many lines, from its end
        #[arg(long, value_name = "N")]
        last: Option<usize>,
        #[command(flatten)]
        listing: Listing,
    },
    /// Print the messages that contain some text, offline
    Search {
        /// What to look for, in any letter case
        text: String,
        #[command(flatten)]
        listing: Listing,
    },
    /// Save a message's file, and print its path
    Save {
        /// The message, as --ids or --json shows it
        id: EntryId,
        /// Where to put it. Nothing there is replaced
        #[arg(value_name = "DIR", default_value = ".")]
        folder: PathBuf,
        #[command(flatten)]
        format: Format,
    },
    /// Write a conversation and its files to a folder, unencrypted
    Export {
        /// A name, an address or group:NAME
        with: String,
        /// It gets messages.jsonl and files/
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        #[command(flatten)]
        format: Format,
    },
}

pub fn run(session: &mut Session, command: Command) -> anyhow::Result<()> {
    match command {
        Command::Chats(format) => {
            for chat in session.chats()? {
                let (label, unread) = (session.label(&chat)?, session.unread(&chat)?);
                let mut object = json!({ "conversation": label, "unread": unread });
                if let Chat::Group(id) = chat {
                    object["group"] = id.to_string().into();
                }
                format.line(&object, format_args!("{unread} unread: {}", Safe(&label)))?;
            }
        }
        Command::History { with, last, listing } => {
            let chat = session.resolve_chat(&with)?;
            if session.page(&chat, None, 1)?.is_empty() {
                terminal::say(format_args!("there are no messages with {}", session.label(&chat)?));
            }
            match last {
                Some(n) => listing.print(session, session.page(chat, None, n)?.into_iter().map(Ok)),
                None => listing.print(session, session.history(chat)),
            }?;
        }
        Command::Search { text, listing } => listing.print(session, session.search(&text))?,
        Command::Save { id, folder, format } => {
            let path = session.with_news(|client| {
                progress::metered(|meter| client.save_file(id, &folder, meter))
            })?;
            let object = json!({ "id": id.to_string(), "file": path.to_string_lossy() });
            format.line(&object, Safe(path.display()))?;
        }
        Command::Export { with, folder, format } => {
            let chat = session.resolve_chat(&with)?;
            if session.page(&chat, None, 1)?.is_empty() {
                bail!("there are no messages with {}; check the name", session.label(&chat)?);
            }
            let done = progress::metered(|meter| session.export(chat, &folder, meter))?;
            if done.missing > 0 {
                let missing = count(done.missing, "file");
                terminal::say(format_args!(
                    "{missing} could not be had; see `file_error` in the lines"
                ));
            }
            format.line(
                &json!({ "lines": done.entries, "files": done.files, "missing": done.missing }),
                format_args!(
                    "exported {} and {}",
                    count(done.entries, "line"),
                    count(done.files, "file")
                ),
            )?;
        }
    }
    Ok(())
}
