//! `contact`: pins, safety numbers and the directory.

use std::io::{self, Write};

use chisu_client::{Client, Contact, Person};
use serde_json::json;

use super::Session;
use super::show::Format;
use crate::terminal;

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
        /// Part of a name or a department, its pinyin, or the initials of that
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

pub fn run(session: &mut Session, Args { command, format }: &Args) -> anyhow::Result<()> {
    let client: &mut Client = session;
    let contact = match command {
        Command::List => {
            return Ok(client.contacts()?.iter().try_for_each(|one| print(one, *format))?);
        }
        Command::Find { text } => return find(client, text, *format),
        Command::Verify { name, number } if number.is_empty() => {
            client.contact(&client.resolve(name)?)?
        }
        Command::Verify { name, number } => {
            client.verify(&client.resolve(name)?, &number.concat().parse()?)?
        }
        Command::Accept { name } => client.accept_key(&client.resolve(name)?)?,
        Command::Block { name } => client.set_blocked(&client.resolve(name)?, true)?,
        Command::Unblock { name } => client.set_blocked(&client.resolve(name)?, false)?,
    };
    print(&contact, *format)?;
    if matches!(command, Command::Verify { .. }) && !format.json {
        writeln!(io::stdout(), "{}", contact.safety_number)?;
    }
    // The decision holds here already. The other devices and the backup get it now, or with a later sync.
    session.sync().ok();
    Ok(())
}

fn find(client: &mut Client, text: &str, format: Format) -> anyhow::Result<()> {
    let found = client.find(text)?;
    for Person { address, display_name, department, .. } in &found.people {
        let object = json!({
            "address": address.to_string(),
            "display_name": display_name,
            "department": department,
        });
        format.line(&object, format!("{address}  {display_name}  {department}").trim_end())?;
    }
    if found.more {
        terminal::say("there are more; give more of the name");
    }
    Ok(())
}

fn print(contact: &Contact, format: Format) -> io::Result<()> {
    let Contact { address, safety_number, verified, key_changed, blocked, .. } = contact;
    let object = json!({
        "address": address.to_string(),
        "safety_number": safety_number.to_string(),
        "verified": verified,
        "key_changed": key_changed,
        "blocked": blocked,
    });
    let notes = [
        Some(if *verified { "verified" } else { "not verified" }),
        key_changed.then_some("KEY CHANGED"),
        blocked.then_some("blocked"),
    ];
    let notes: Vec<_> = notes.into_iter().flatten().collect();
    format.line(&object, format_args!("{address} ({})", notes.join(", ")))
}
