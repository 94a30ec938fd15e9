//! The commands that act on a message or a conversation, and tell the others in it.

use std::process::ExitCode;
use std::time::Duration;

use chisu_client::{Chat, Client, EntryId, Error};
use serde_json::json;

use super::outbox::{Outbox, change, pass_on};
use super::show::Format;
use super::{Session, seconds};
use crate::progress;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Mark a conversation read, on all your devices
    Read {
        /// A name, an address or group:NAME
        with: String,
    },
    /// React to a message
    React {
        #[command(flatten)]
        target: Target,
        /// Your one reaction to it. Leave it out to take it back
        #[arg(allow_negative_numbers = true)]
        emoji: Option<String>,
    },
    /// Replace the text of one of your messages
    Edit {
        #[command(flatten)]
        target: Target,
        /// The new text. Put -- before one that starts with a dash
        #[arg(allow_negative_numbers = true)]
        text: String,
    },
    /// Erase one of your messages, on every device that has it
    Recall(Target),
    /// Send a copy of a message and its file, without its author's name
    Forward {
        #[command(flatten)]
        target: Target,
        /// A name, an address or group:NAME
        to: String,
    },
    /// Show or set how long new messages last in a conversation
    Timer {
        /// A name, an address or group:NAME
        with: String,
        /// Such as 30s, 12h or 7d, or off
        #[arg(value_parser = lifetime)]
        duration: Option<Duration>,
        #[command(flatten)]
        format: Format,
    },
    /// Show or set whether senders are told what you have read
    Receipts {
        /// For all your devices
        #[arg(value_parser = ["on", "off"])]
        setting: Option<String>,
        #[command(flatten)]
        format: Format,
    },
}

#[derive(clap::Args)]
pub struct Target {
    /// The message, as --ids or --json shows it
    id: EntryId,
    #[command(flatten)]
    format: Format,
}

pub fn run(session: &mut Session, command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Read { with } => {
            let chat = session.resolve_chat(&with)?;
            session.mark_read(&chat)?;
            pass_on(session, Some(&chat), "the read mark")
        }
        Command::React { target, emoji } => {
            act(session, &target, |client, id| client.react(id, emoji.as_deref().unwrap_or("")))
        }
        Command::Edit { target, text } => {
            act(session, &target, |client, id| client.edit(id, &text))
        }
        Command::Recall(target) => act(session, &target, Client::recall),
        Command::Forward { target, to } => {
            let (to, copy) = session.with_news(|client| {
                let to = client.resolve_chat(&to)?;
                let copy = progress::metered(|meter| client.forward(target.id, &to, meter))?;
                Ok((to, copy))
            })?;
            let mut outbox = Outbox::new(session, to, vec![copy]);
            outbox.upload();
            outbox.finish(None, target.format)
        }
        Command::Timer { with, duration, format } => timer(session, &with, duration, format),
        Command::Receipts { setting: Some(setting), .. } => {
            session.set_read_receipts(setting == "on")?;
            let own = Chat::from(session.address());
            pass_on(session, Some(&own), "the setting for your other devices")
        }
        Command::Receipts { setting: None, format } => {
            let on = session.sends_read_receipts()?;
            format.line(&json!({ "receipts": on }), if on { "on" } else { "off" })?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

fn act(
    session: &mut Session,
    target: &Target,
    queue: impl Fn(&mut Client, EntryId) -> Result<EntryId, Error>,
) -> anyhow::Result<ExitCode> {
    let (chat, action) = session.with_news(|client| {
        Ok((client.entry(target.id)?.conversation, queue(client, target.id)?))
    })?;
    Outbox::new(session, chat, vec![action]).finish(None, target.format)
}

fn timer(
    session: &mut Session,
    with: &str,
    duration: Option<Duration>,
    format: Format,
) -> anyhow::Result<ExitCode> {
    // Somebody else may have set it.
    session.refresh();
    let chat = session.resolve_chat(with)?;
    if let Some(after) = duration {
        return change(session, &chat, |client| Ok(client.set_timer(&chat, after)?));
    }
    let after = session.timer(&chat)?;
    let words =
        if after.is_zero() { "off".into() } else { humantime::format_duration(after).to_string() };
    format.line(&json!({ "timer": after.as_secs() }), words)?;
    Ok(ExitCode::SUCCESS)
}

fn lifetime(text: &str) -> Result<Duration, &'static str> {
    let given = seconds(text).ok().or_else(|| humantime::parse_duration(text).ok());
    let given = given.or((text == "off").then_some(Duration::ZERO));
    given.ok_or("give a time such as 30s, 12h or 7d, or off")
}
