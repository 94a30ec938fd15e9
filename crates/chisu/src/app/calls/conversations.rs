//! The list of conversations, their history, and search.

use std::time::Duration;

use chisu_client::{Chat, Summary};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{OneChat, Switch};
use crate::app::events::Event;
use crate::app::failure::Outcome;
use crate::app::people::{Names, Person};
use crate::app::session::Desk;
use crate::app::views::{Entry, chat_id};

#[derive(Serialize, TS)]
pub struct Conversation {
    id: String,
    peer: Peer,
    latest: Option<Entry>,
    /// Higher for a later one.
    recency: u64,
    /// It has begun, or is pinned, or has a draft.
    listed: bool,
    unread: u64,
    mentioned: bool,
    pinned: bool,
    muted: bool,
    draft: String,
}

#[derive(Serialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
enum Peer {
    Person(Person),
    Group { name: String },
    Notes,
}

#[derive(Deserialize, TS)]
pub struct Stretch {
    chat: String,
    centre: Centre,
    /// How many entries on each side of the centre.
    reach: u8,
}

#[derive(Deserialize, TS)]
#[serde(tag = "at", rename_all = "camelCase")]
enum Centre {
    End,
    /// The first unread message, or else the end.
    Unread,
    Entry {
        id: String,
    },
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct History {
    entries: Vec<Entry>,
    centre: Option<String>,
    more_before: bool,
    more_after: bool,
}

#[derive(Deserialize, TS)]
pub struct Search {
    text: String,
    chat: Option<String>,
    /// The last result of the page before.
    before: Option<String>,
}

#[derive(Serialize, TS)]
pub struct Results {
    entries: Vec<Entry>,
    more: bool,
}

#[derive(Deserialize, TS)]
pub struct Draft {
    chat: String,
    text: String,
}

#[derive(Deserialize, TS)]
pub struct Timer {
    chat: String,
    seconds: u32,
}

/// Those asked for, or all.
pub fn list(desk: &mut Desk, only: Option<Vec<String>>) -> Outcome<Vec<Conversation>> {
    let summaries = match only {
        Some(ids) => desk
            .client
            .summaries_of(ids.iter().map(|id| desk.chat(id)).collect::<Outcome<Vec<_>>>()?),
        None => desk.client.summaries(),
    };
    let names = Names::new(&desk.client);
    Ok(summaries?.into_iter().map(|summary| conversation(summary, &names)).collect())
}

pub fn history(desk: &mut Desk, Stretch { chat, centre, reach }: Stretch) -> Outcome<History> {
    let (chat, names) = (desk.chat(&chat)?, Names::new(&desk.client));
    let centre = match centre {
        Centre::End => None,
        Centre::Unread => desk.client.first_unread(&chat)?,
        Centre::Entry { id } => Some(id.parse()?),
    };
    let window = desk.client.window(&chat, centre, reach.into())?;
    Ok(History {
        entries: window.entries.into_iter().map(|entry| Entry::new(entry, &names)).collect(),
        centre: centre.map(|id| id.to_string()),
        more_before: window.more_before,
        more_after: window.more_after,
    })
}

pub fn search(desk: &mut Desk, Search { text, chat, before }: Search) -> Outcome<Results> {
    let (chat, names) = (chat.map(|id| desk.chat(&id)).transpose()?, Names::new(&desk.client));
    let before = before.map(|id| id.parse()).transpose()?;
    let found = desk.client.search_back(&text, chat.as_ref(), before, RESULTS)?;
    let more = found.len() == RESULTS;
    Ok(Results {
        entries: found.into_iter().map(|entry| Entry::new(entry, &names)).collect(),
        more,
    })
}

pub fn set_pinned(desk: &mut Desk, Switch { chat, on }: Switch) -> Outcome<()> {
    shelve(desk, &chat, |client, chat| client.set_pinned(chat, on))
}

pub fn set_muted(desk: &mut Desk, Switch { chat, on }: Switch) -> Outcome<()> {
    shelve(desk, &chat, |client, chat| client.set_muted(chat, on))
}

pub fn set_draft(desk: &mut Desk, Draft { chat, text }: Draft) -> Outcome<()> {
    shelve(desk, &chat, |client, chat| client.set_draft(chat, &text))
}

pub fn set_timer(desk: &mut Desk, Timer { chat, seconds }: Timer) -> Outcome<()> {
    Ok(desk.client.set_timer(desk.chat(&chat)?, Duration::from_secs(seconds.into()))?)
}

pub fn mark_read(desk: &mut Desk, OneChat { chat }: OneChat) -> Outcome<()> {
    Ok(desk.client.mark_read(desk.chat(&chat)?).map(drop)?)
}

/// The vault's revision does not count what only this device keeps, so the windows are told here.
fn shelve(
    desk: &mut Desk,
    id: &str,
    change: impl FnOnce(&mut chisu_client::Client, &Chat) -> Result<(), chisu_client::Error>,
) -> Outcome<()> {
    let chat = desk.chat(id)?;
    change(&mut desk.client, &chat)?;
    desk.session.tell(Event::Shelved { chat: chat_id(&chat) });
    Ok(())
}

fn conversation(summary: Summary, names: &Names<'_>) -> Conversation {
    let listed = summary.is_listed();
    let Summary { chat, name, latest, recency, unread, mentioned, pinned, muted, draft, .. } =
        summary;
    let peer = match &chat {
        Chat::Person(address) if address == names.client.address() => Peer::Notes,
        Chat::Person(address) => Peer::Person(names.person(address)),
        Chat::Group(_) => Peer::Group { name: name.unwrap_or_default() },
    };
    let latest = latest.map(|entry| Entry::brief(entry, names));
    Conversation {
        id: chat_id(&chat),
        peer,
        latest,
        recency,
        listed,
        unread,
        mentioned,
        pinned,
        muted,
        draft,
    }
}

const RESULTS: usize = 30;
