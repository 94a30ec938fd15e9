//! People as the window names them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::slice;

use chisu_client::{Address, Client, Error};
use serde::Serialize;
use ts_rs::TS;

use super::failure::Outcome;

#[derive(Clone, Serialize, TS)]
pub struct Person {
    address: String,
    /// From the directory, or else the start of the address.
    name: String,
    department: String,
    /// Their domain, if it is another, whose admin may have given them any name.
    partner: Option<String>,
}

#[derive(Serialize, TS)]
pub struct Found {
    people: Vec<Person>,
    /// A longer text would find others.
    more: bool,
}

/// Looks each person up once.
pub struct Names<'a> {
    pub client: &'a Client,
    known: RefCell<HashMap<Address, Person>>,
}

impl<'a> Names<'a> {
    pub fn new(client: &'a Client) -> Self {
        Self { client, known: RefCell::default() }
    }

    /// A description that cannot be read leaves the address, and hides no message.
    pub fn person(&self, address: &Address) -> Person {
        let describe = || match self.client.people(slice::from_ref(address)).as_deref() {
            Ok([it]) => self.described(address, &it.display_name, &it.department),
            _ => self.described(address, "", ""),
        };
        self.known.borrow_mut().entry(address.clone()).or_insert_with(describe).clone()
    }

    pub fn people(&self, addresses: &[Address]) -> Vec<Person> {
        addresses.iter().map(|address| self.person(address)).collect()
    }

    fn described(&self, address: &Address, name: &str, department: &str) -> Person {
        let is_partner = address.domain != self.client.address().domain;
        Person {
            address: address.to_string(),
            name: if name.is_empty() { address.name.to_string() } else { name.into() },
            department: department.into(),
            partner: is_partner.then(|| address.domain.to_string()),
        }
    }
}

/// A partner's directory cannot be searched, so its people are found by their whole address.
pub fn find(client: &mut Client, text: &str) -> Outcome<Found> {
    if let Some(address) =
        client.resolve(text).ok().filter(|it| it.domain != client.address().domain)
    {
        let people = match client.contact(&address) {
            Ok(_) => vec![Names::new(client).person(&address)],
            Err(Error::OtherDomain(_) | Error::NoSuchPerson(_)) => Vec::new(),
            Err(error) => return Err(error.into()),
        };
        return Ok(Found { people, more: false });
    }
    let (found, names) = (client.find(text)?, Names::new(client));
    let people = found
        .people
        .iter()
        .map(|it| names.described(&it.address, &it.display_name, &it.department));
    Ok(Found { people: people.collect(), more: found.more })
}
