//! The directory, safety numbers, changed keys and blocking.

use chisu_client::{Address, Chat, Error};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{OneChat, Switch};
use crate::app::failure::Outcome;
use crate::app::people::{self, Found, Names, Person};
use crate::app::session::Desk;

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Contact {
    /// None until their key has been fetched, and for oneself.
    safety_number: Option<String>,
    verified: bool,
    key_changed: bool,
    blocked: bool,
    timer: u64,
}

/// A decision about the key whose number the window showed, and no other.
#[derive(Deserialize, TS)]
pub struct Shown {
    chat: String,
    number: String,
}

pub fn find(desk: &mut Desk, text: String) -> Outcome<Found> {
    people::find(&mut desk.client, &text)
}

pub fn list(Desk { client, .. }: &mut Desk, (): ()) -> Outcome<Vec<Person>> {
    let others =
        client.contacts()?.into_iter().map(|it| it.address).filter(|it| it != client.address());
    Ok(Names::new(client).people(&others.collect::<Vec<_>>()))
}

/// What the vault knows, without the network.
pub fn one(Desk { client, .. }: &mut Desk, OneChat { chat }: OneChat) -> Outcome<Contact> {
    let address = client.resolve(&chat)?;
    let known = client.known_contact(&address)?.filter(|_| address != *client.address());
    let is = |flag: fn(&chisu_client::Contact) -> bool| known.as_ref().is_some_and(flag);
    Ok(Contact {
        safety_number: known.as_ref().map(|it| it.safety_number.to_string()),
        verified: is(|it| it.verified),
        key_changed: is(|it| it.key_changed),
        blocked: is(|it| it.blocked),
        timer: client.timer(&address)?.as_secs(),
    })
}

/// Fetches the keys and names of those in a conversation whom this device has not met.
pub fn look_up(desk: &mut Desk, OneChat { chat }: OneChat) -> Outcome<()> {
    let asked = match desk.chat(&chat)? {
        Chat::Person(address) => desk.client.contact(&address).map(drop),
        Chat::Group(group) => desk.client.look_up_members(group),
    };
    desk.session.publish(&desk.client);
    Ok(asked?)
}

pub fn verify(Desk { client, .. }: &mut Desk, Shown { chat, number }: Shown) -> Outcome<()> {
    Ok(client.verify(&client.resolve(&chat)?, &number.parse()?).map(drop)?)
}

pub fn accept_key(Desk { client, .. }: &mut Desk, Shown { chat, number }: Shown) -> Outcome<()> {
    let address: Address = client.resolve(&chat)?;
    if client.contact(&address)?.safety_number != number.parse()? {
        return Err(Error::SafetyNumberDiffers(address).into());
    }
    Ok(client.accept_key(&address).map(drop)?)
}

pub fn set_blocked(Desk { client, .. }: &mut Desk, Switch { chat, on }: Switch) -> Outcome<()> {
    Ok(client.set_blocked(&client.resolve(&chat)?, on).map(drop)?)
}
