//! History as the window gets it. Times are milliseconds since 1970.

use chisu_client::{Address, Chat, Effect, EntryId, Event, Item, Status};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::failure::Failure;
use super::people::{Names, Person};
use super::transfer;

#[derive(Serialize, TS)]
pub struct Entry {
    id: String,
    chat: String,
    from: Person,
    at: u64,
    /// This account wrote or caused it.
    own: bool,
    item: Content,
}

#[derive(Serialize, TS)]
#[serde(tag = "type", rename_all = "camelCase")]
enum Content {
    Message(Box<Message>),
    Notice { notice: Notice },
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
struct Message {
    text: String,
    file: Option<Attachment>,
    reply_to: Option<Quote>,
    mentions: Vec<Person>,
    mentions_me: bool,
    reactions: Vec<Reaction>,
    forwarded: bool,
    edited: bool,
    disappears_at: Option<u64>,
    /// On one's own.
    delivery: Option<Delivery>,
}

#[derive(Serialize, TS)]
struct Attachment {
    name: String,
    size: u64,
    /// A preview is worth asking for.
    picture: bool,
}

#[derive(Serialize, TS)]
struct Quote {
    id: String,
    /// None if the message is gone, or was never here.
    from: Option<Person>,
    text: String,
}

#[derive(Serialize, TS)]
struct Reaction {
    from: Person,
    text: String,
}

#[derive(Serialize, TS)]
struct Delivery {
    #[ts(type = r#""queued" | "sent" | "delivered" | "read" | "failed""#)]
    status: &'static str,
    failure: Option<Failure>,
    /// In a group.
    tally: Option<Tally>,
}

#[derive(Serialize, TS)]
struct Tally {
    recipients: u32,
    delivered: u32,
    read: u32,
}

#[derive(Clone, Copy, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Role {
    Admin,
    Member,
    Reader,
}

#[derive(Serialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
enum Notice {
    Recalled,
    /// The first few people, and how many there are.
    Founded {
        people: Vec<Person>,
        count: usize,
    },
    Added {
        people: Vec<Person>,
        count: usize,
    },
    Removed {
        people: Vec<Person>,
        count: usize,
    },
    Left,
    Role {
        person: Person,
        role: Role,
    },
    Succeeded {
        person: Person,
    },
    Renamed {
        name: String,
    },
    AdminsOnly {
        on: bool,
    },
    Timer {
        seconds: u32,
    },
    Gap {
        count: u64,
    },
    NotDelivered {
        count: u64,
        why: Failure,
    },
    NotChanged {
        why: Failure,
    },
    KeyChanged,
    KeyAccepted,
    Repaired,
    DeviceLinked {
        device: String,
    },
    DeviceRevoked {
        device: String,
    },
    OldVault,
    Restored,
    HistoryLost,
    /// The rest of an English sentence that starts with the person.
    Other {
        text: String,
    },
}

/// What [`Client::resolve_chat`](chisu_client::Client::resolve_chat) reads.
pub fn chat_id(chat: &Chat) -> String {
    match chat {
        Chat::Person(address) => address.to_string(),
        Chat::Group(id) => format!("group:{id}"),
    }
}

impl Entry {
    pub fn new(entry: chisu_client::Entry, names: &Names<'_>) -> Self {
        let item = match entry.item {
            Item::Event(event) => Content::Notice { notice: notice(event, &entry.from, names) },
            Item::Message(chisu_client::Message {
                post,
                edited_at,
                reactions,
                disappears_at,
                ..
            }) => {
                let reactions = reactions
                    .into_iter()
                    .map(|it| Reaction { from: names.person(&it.from), text: it.text });
                let tally = entry.tally.map(|it| Tally {
                    recipients: it.recipients,
                    delivered: it.delivered,
                    read: it.read,
                });
                Content::Message(Box::new(Message {
                    text: post.text,
                    file: post.file.map(|file| Attachment {
                        picture: transfer::may_be_picture(&file),
                        name: file.name,
                        size: file.size,
                    }),
                    reply_to: post.reply_to.map(|id| quote(id, &entry.conversation, names)),
                    mentions: names.people(&post.mentions),
                    mentions_me: post.mentions.contains(names.client.address()),
                    reactions: reactions.collect(),
                    forwarded: post.forwarded,
                    edited: edited_at.is_some(),
                    disappears_at: disappears_at.map(|at| at.0.min(LAST_DATE)),
                    delivery: entry.status.map(|status| delivery(status, tally)),
                }))
            }
        };
        Self {
            id: entry.id.to_string(),
            chat: chat_id(&entry.conversation),
            from: names.person(&entry.from),
            at: entry.sent_at.0.min(LAST_DATE),
            own: entry.from == *names.client.address(),
            item,
        }
    }

    /// For a list, which shows one line of it.
    pub fn brief(mut entry: chisu_client::Entry, names: &Names<'_>) -> Self {
        if let Item::Message(message) = &mut entry.item {
            shorten(&mut message.post.text);
            (message.post.reply_to, message.reactions) = (None, Vec::new());
        }
        Self::new(entry, names)
    }
}

impl From<chisu_client::Role> for Role {
    fn from(role: chisu_client::Role) -> Self {
        match role {
            chisu_client::Role::Admin => Self::Admin,
            chisu_client::Role::Member => Self::Member,
            chisu_client::Role::Reader | chisu_client::Role::Archive => Self::Reader,
        }
    }
}

impl From<Role> for chisu_client::Role {
    fn from(role: Role) -> Self {
        match role {
            Role::Admin => Self::Admin,
            Role::Member => Self::Member,
            Role::Reader => Self::Reader,
        }
    }
}

fn delivery(status: Status, tally: Option<Tally>) -> Delivery {
    let failure = match status {
        Status::Failed(why) => Some(why.into()),
        _ => None,
    };
    Delivery { status: status.name(), failure, tally }
}

/// A sender can name any id, so one in another conversation counts as gone.
fn quote(id: EntryId, chat: &Chat, names: &Names<'_>) -> Quote {
    let found = names.client.entry(id).ok().filter(|entry| entry.conversation == *chat);
    let (from, mut text) =
        match found.as_ref().and_then(|entry| Some((&entry.from, &entry.message()?.post))) {
            Some((from, post)) => {
                let name =
                    post.file.as_ref().filter(|_| post.text.is_empty()).map(|file| &file.name);
                (Some(names.person(from)), name.unwrap_or(&post.text).clone())
            }
            None => (None, String::new()),
        };
    shorten(&mut text);
    Quote { id: id.to_string(), from, text }
}

fn notice(event: Event, from: &Address, names: &Names<'_>) -> Notice {
    let some = |people: &[Address]| names.people(&people[..people.len().min(MOST_NAMED)]);
    match event {
        Event::Recalled(_) => Notice::Recalled,
        Event::Roster(Effect::Added(mut all)) if all.contains(from) => {
            all.retain(|who| who != from);
            Notice::Founded { people: some(&all), count: all.len() }
        }
        Event::Roster(Effect::Added(all)) => Notice::Added { people: some(&all), count: all.len() },
        Event::Roster(Effect::Removed(all)) => {
            Notice::Removed { people: some(&all), count: all.len() }
        }
        Event::Roster(Effect::Revoked(who)) => Notice::Removed { people: some(&[who]), count: 1 },
        Event::Roster(Effect::Left(_)) => Notice::Left,
        Event::Roster(Effect::Role((who, role))) => {
            Notice::Role { person: names.person(&who), role: role.into() }
        }
        Event::Roster(Effect::Succeeded(who)) => Notice::Succeeded { person: names.person(&who) },
        Event::Roster(Effect::Renamed(name)) => Notice::Renamed { name },
        Event::Roster(Effect::AdminsOnly(on)) => Notice::AdminsOnly { on },
        Event::Roster(Effect::Timer(seconds)) => Notice::Timer { seconds },
        Event::Gap(count) => Notice::Gap { count },
        Event::NotDelivered((count, why)) => Notice::NotDelivered { count, why: why.into() },
        Event::NotChanged(why) => Notice::NotChanged { why: why.into() },
        Event::KeyChanged => Notice::KeyChanged,
        Event::KeyAccepted => Notice::KeyAccepted,
        Event::Restarted | Event::Rejoined => Notice::Repaired,
        Event::DeviceLinked(id) => Notice::DeviceLinked { device: id.to_string() },
        Event::DeviceRevoked(id) => Notice::DeviceRevoked { device: id.to_string() },
        Event::OldVault => Notice::OldVault,
        Event::Restored => Notice::Restored,
        Event::HistoryLost => Notice::HistoryLost,
        other => Notice::Other { text: other.to_string() },
    }
}

fn shorten(text: &mut String) {
    text.truncate(text.floor_char_boundary(BRIEF_BYTES));
}

const BRIEF_BYTES: usize = 300;
const MOST_NAMED: usize = 10;

/// The end of the year 9999. A sender's clock can say anything, and a browser throws on a later date.
const LAST_DATE: u64 = 253_402_214_400_000;
