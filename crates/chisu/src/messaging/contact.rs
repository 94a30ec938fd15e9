//! `contact`: pins, safety numbers and the directory.

use std::io::{self, Write};

use chisu_client::{Client, Contact};
use serde_json::json;

use super::show::Format;
use crate::terminal::{self, json_line};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the people whose keys this device has pinned, offline
    List,
    /// Search the domain's directory
    Find {
        /// Part of a name
        text: String,
    },
    /// Show the safety number that you share with somebody, or check the one that they read out
    Verify {
        /// A name or an address
        name: String,
        /// The 60 digits on their device
        number: Vec<String>,
    },
    /// Accept somebody's changed key
    Accept {
        /// A name or an address
        name: String,
    },
    /// Drop somebody's messages
    Block {
        /// A name or an address
        name: String,
    },
    /// Take somebody's messages again
    Unblock {
        /// A name or an address
        name: String,
    },
}

pub fn run(mut client: Client, Args { command, format }: &Args) -> anyhow::Result<()> {
    let contact = match command {
        Command::List => {
            return Ok(client.contacts()?.iter().try_for_each(|one| print(one, *format))?);
        }
        Command::Find { text } => return find(&mut client, text, *format),
        Command::Verify { name, number } => {
            let address = client.resolve(name)?;
            let contact = if number.is_empty() {
                client.contact(&address)?
            } else {
                client.verify(&address, &number.concat().parse()?)?
            };
            print(&contact, *format)?;
            if !format.json {
                writeln!(io::stdout(), "{}", contact.safety_number)?;
            }
            return Ok(());
        }
        Command::Accept { name } => client.accept_key(&client.resolve(name)?)?,
        Command::Block { name } => client.set_blocked(&client.resolve(name)?, true)?,
        Command::Unblock { name } => client.set_blocked(&client.resolve(name)?, false)?,
    };
    Ok(print(&contact, *format)?)
}

fn find(client: &mut Client, text: &str, format: Format) -> anyhow::Result<()> {
    let found = client.find(text)?;
    for address in &found.addresses {
        if format.json {
            json_line(&mut io::stdout(), &json!({ "address": address.to_string() }))?;
        } else {
            writeln!(io::stdout(), "{address}")?;
        }
    }
    if found.more {
        terminal::say("there are more; give more of the name");
    }
    Ok(())
}

fn print(contact: &Contact, format: Format) -> io::Result<()> {
    let Contact { address, safety_number, verified, key_changed, blocked, .. } = contact;
    if format.json {
        let object = json!({
            "address": address.to_string(),
            "safety_number": safety_number.to_string(),
            "verified": verified,
            "key_changed": key_changed,
            "blocked": blocked,
        });
        return json_line(&mut io::stdout(), &object);
    }
    let notes = [
        Some(if *verified { "verified" } else { "not verified" }),
        key_changed.then_some("KEY CHANGED"),
        blocked.then_some("blocked"),
    ];
    writeln!(
        io::stdout(),
        "{address} ({})",
        notes.into_iter().flatten().collect::<Vec<_>>().join(", ")
    )
}
