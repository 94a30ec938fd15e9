//! Making and running groups.

use chisu_client::{Address, Chat, Client, ConversationId};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::OneChat;
use crate::app::failure::Outcome;
use crate::app::people::{Names, Person};
use crate::app::session::Desk;
use crate::app::views::{Role, chat_id};

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Group {
    /// None after leaving, or being removed.
    role: Option<Role>,
    members: Vec<Member>,
    admins_only: bool,
    timer: u64,
    /// This account may send messages, and not only react.
    may_post: bool,
    /// How many changes wait for the relay.
    pending: usize,
}

#[derive(Serialize, TS)]
struct Member {
    person: Person,
    role: Role,
}

#[derive(Deserialize, TS)]
pub struct NewGroup {
    name: String,
    members: Vec<String>,
}

#[derive(Deserialize, TS)]
pub struct GroupChange {
    chat: String,
    change: Change,
}

#[derive(Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
enum Change {
    Add { people: Vec<String> },
    Remove { person: String },
    Role { person: String, role: Role },
    Rename { name: String },
    AdminsOnly { on: bool },
    Leave,
}

pub fn one(Desk { client, .. }: &mut Desk, OneChat { chat }: OneChat) -> Outcome<Group> {
    let (group, names) = (client.group(resolve(client, &chat)?)?, Names::new(client));
    let (roster, own) = (&group.roster, group.role.and(group.roster.member(client.address())));
    let members = roster
        .members
        .iter()
        .map(|it| Member { person: names.person(&it.address), role: it.role.into() });
    Ok(Group {
        role: group.role.map(Into::into),
        members: members.collect(),
        admins_only: roster.admins_only,
        timer: client.timer(group.id)?.as_secs(),
        may_post: own
            .is_some_and(|own| roster.may_write((&own.address, &own.account_key), true).is_ok()),
        pending: group.pending,
    })
}

pub fn create(
    Desk { client, .. }: &mut Desk,
    NewGroup { name, members }: NewGroup,
) -> Outcome<String> {
    Ok(chat_id(&Chat::Group(client.create_group(&name, &addresses(client, &members)?)?)))
}

pub fn change(
    Desk { client, .. }: &mut Desk,
    GroupChange { chat, change }: GroupChange,
) -> Outcome<()> {
    let group = resolve(client, &chat)?;
    Ok(match change {
        Change::Add { people } => {
            client.add_members(group, &addresses(client, &people)?, Role::Member.into())
        }
        Change::Remove { person } => client.remove_members(group, &[client.resolve(&person)?]),
        Change::Role { person, role } => {
            client.set_role(group, &client.resolve(&person)?, role.into())
        }
        Change::Rename { name } => client.rename_group(group, &name),
        Change::AdminsOnly { on } => client.set_admins_only(group, on),
        Change::Leave => client.leave_group(group),
    }?)
}

fn resolve(client: &Client, chat: &str) -> Outcome<ConversationId> {
    Ok(client.resolve_group(chat.trim_start_matches("group:"))?)
}

fn addresses(client: &Client, people: &[String]) -> Outcome<Vec<Address>> {
    people.iter().map(|who| Ok(client.resolve(who)?)).collect()
}
