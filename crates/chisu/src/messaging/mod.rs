//! The commands of one device.

mod contact;
mod recv;
mod send;
mod show;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use chisu_client::{Client, Error, Invitation, Options};

use self::show::Format;
use crate::{passphrase, stdin, terminal};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Enrol this device with an invitation link
    Join {
        /// The link, or - to read it from standard input
        link: String,
    },
    /// Send a message
    #[command(after_help = send::EXIT_CODES)]
    Send(send::Args),
    /// Fetch messages, and print those not printed before
    Recv(recv::Args),
    /// Print a conversation, offline
    History {
        /// A name or an address
        with: String,
        #[command(flatten)]
        format: Format,
    },
    /// Print the messages that contain some text, offline
    Search {
        /// What to look for, in any letter case
        text: String,
        #[command(flatten)]
        format: Format,
    },
    /// List, find, verify and block contacts
    Contact(contact::Args),
    /// Change the passphrase
    Passphrase {
        /// Take the new one from this file's first line [default: CHISU_NEW_PASSPHRASE, or a prompt]
        #[arg(long, value_name = "FILE")]
        new_passphrase_file: Option<PathBuf>,
    },
}

pub fn run(
    command: Command,
    home: Option<PathBuf>,
    source: passphrase::Source,
) -> anyhow::Result<ExitCode> {
    let home = home.or_else(|| Some(std::env::home_dir()?.join(".chisu")));
    let home = home.context("cannot find your home folder; name one with --home or CHISU_HOME")?;
    let open = || -> anyhow::Result<Client> {
        anyhow::ensure!(Client::exists(&home)?, Error::NotJoined(home.clone()));
        Ok(Client::open(&home, &source.existing()?, Options::default())?)
    };
    match command {
        Command::Join { link } => {
            let link = if link == "-" { stdin::whole("the link")? } else { link };
            let invitation: Invitation = link.parse()?;
            let client = Client::join(&home, &invitation, &source.fresh()?, Options::default())?;
            writeln!(io::stdout(), "joined as {}", client.address())?;
        }
        Command::Send(args) => return send::run(open()?, args),
        Command::Recv(args) => recv::run(open()?, &args)?,
        Command::History { with, format } => {
            let client = open()?;
            let with = client.resolve(&with)?;
            let mut entries = client.history(&with).peekable();
            if entries.peek().is_none() {
                terminal::say(format_args!("there are no messages with {with}"));
            }
            format.print(entries)?;
        }
        Command::Search { text, format } => format.print(open()?.search(&text))?,
        Command::Contact(args) => contact::run(open()?, &args)?,
        Command::Passphrase { new_passphrase_file } => {
            open()?.change_passphrase(&passphrase::replacement(new_passphrase_file.as_deref())?)?;
            terminal::say(
                "the passphrase is changed; earlier copies of this home keep the old one",
            );
        }
    }
    Ok(ExitCode::SUCCESS)
}
