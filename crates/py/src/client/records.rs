//! What the SDK returns, as read-only Python objects.

use std::collections::{BTreeMap, HashMap};

use chisu_client::{Chat, Client, Entry, Error, Item, Status};
use pyo3::prelude::*;

/// A message, or with `event` set, something that happened in a conversation.
#[pyclass(module = "chisu", frozen, get_all)]
pub struct Message {
    /// The same on every device.
    id: String,
    /// Where to answer: an address, or "group:" and the group's id.
    conversation: String,
    /// The group's name, if it is in one. Anybody can make a group of any name.
    group: Option<String>,
    /// The full address of its author.
    sender: String,
    /// What was written, or the event in words.
    text: String,
    /// Seconds since 1970, by the sender's clock.
    sent_at: f64,
    /// The attachment's name as its sender gave it. Never use it as a path: see `save_file`.
    file_name: Option<String>,
    /// The attachment's length in bytes.
    file_size: Option<u64>,
    /// The id of the message that it answers.
    reply_to: Option<String>,
    /// The addresses that it calls on.
    mentions: Vec<String>,
    /// On this account's own messages, how far they have got.
    status: Option<&'static str>,
    /// The kind of event, such as "gap", as `chisu recv --json` names it.
    event: Option<&'static str>,
}

/// A group, as of the last sync.
#[pyclass(module = "chisu", frozen, get_all)]
pub struct Group {
    /// "group:" and its id, which unlike its name never changes.
    conversation: String,
    name: String,
    /// Each member's address and role.
    members: BTreeMap<String, &'static str>,
}

/// Somebody whose key this device has pinned.
#[pyclass(module = "chisu", frozen, get_all)]
pub struct Contact {
    address: String,
    /// To compare with the one that their device shows.
    safety_number: String,
    verified: bool,
    /// Nothing is sent to them or shown from them until `accept_key`.
    key_changed: bool,
}

/// Somebody as the directory describes them. Only the address is proved by their keys.
#[pyclass(module = "chisu", frozen, get_all)]
#[derive(Clone)]
pub struct Person {
    address: String,
    /// It may be empty, as may the department.
    display_name: String,
    department: String,
}

/// The result of a directory search.
#[pyclass(module = "chisu", frozen, get_all)]
pub struct Found {
    /// The first matches.
    people: Vec<Person>,
    /// There are more, so a longer text would find others.
    more: bool,
}

#[pymethods]
impl Person {
    fn __repr__(&self) -> String {
        format!("<chisu.Person {}>", self.address)
    }
}

#[pymethods]
impl Message {
    /// Leaves out the text, which would end up in logs.
    fn __repr__(&self) -> String {
        format!("<chisu.Message {} from {}>", self.id, self.sender)
    }
}

impl Message {
    pub fn all(client: &Client, entries: Vec<Entry>) -> Result<Vec<Self>, Error> {
        let mut names = HashMap::new();
        for entry in &entries {
            if let Chat::Group(id) = entry.conversation
                && !names.contains_key(&entry.conversation)
            {
                names.insert(entry.conversation.clone(), client.group(id)?.roster.name);
            }
        }
        Ok(entries.iter().map(|entry| Self::new(entry, names.get(&entry.conversation))).collect())
    }

    fn new(entry: &Entry, group: Option<&String>) -> Self {
        let (text, event) = match &entry.item {
            Item::Message(message) => (message.post.text.clone(), None),
            Item::Event(event) => (event.to_string(), Some(event.name())),
        };
        let post = entry.message().map(|message| &message.post);
        let file = post.and_then(|post| post.file.as_ref());
        Self {
            id: entry.id.to_string(),
            conversation: name_of(&entry.conversation),
            group: group.cloned(),
            sender: entry.from.to_string(),
            text,
            sent_at: entry.sent_at.0 as f64 / 1000.0,
            file_name: file.map(|file| file.name.clone()),
            file_size: file.map(|file| file.size),
            reply_to: post.and_then(|post| post.reply_to).map(|id| id.to_string()),
            mentions: post
                .iter()
                .flat_map(|post| &post.mentions)
                .map(ToString::to_string)
                .collect(),
            status: entry.status.map(Status::name),
            event,
        }
    }
}

impl From<chisu_client::Group> for Group {
    fn from(chisu_client::Group { id, roster, .. }: chisu_client::Group) -> Self {
        let members = roster.members.iter().map(|it| (it.address.to_string(), it.role.name()));
        Self { conversation: name_of(&id.into()), members: members.collect(), name: roster.name }
    }
}

impl From<chisu_client::Contact> for Contact {
    fn from(contact: chisu_client::Contact) -> Self {
        Self {
            address: contact.address.to_string(),
            safety_number: contact.safety_number.to_string(),
            verified: contact.verified,
            key_changed: contact.key_changed,
        }
    }
}

impl Person {
    pub fn all(people: Vec<chisu_client::Person>) -> Vec<Self> {
        let convert = |chisu_client::Person { address, display_name, department, .. }| Self {
            address: address.to_string(),
            display_name,
            department,
        };
        people.into_iter().map(convert).collect()
    }
}

impl From<chisu_client::Found> for Found {
    fn from(found: chisu_client::Found) -> Self {
        Self { people: Person::all(found.people), more: found.more }
    }
}

fn name_of(chat: &Chat) -> String {
    match chat {
        Chat::Person(address) => address.to_string(),
        Chat::Group(id) => format!("group:{id}"),
    }
}
