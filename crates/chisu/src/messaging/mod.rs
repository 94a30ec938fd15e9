//! The commands of one device.

mod account;
mod actions;
mod contact;
mod device;
mod doctor;
mod group;
mod outbox;
mod reading;
mod recv;
mod send;
mod session;
mod show;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use self::session::{Home, Session};
pub use self::show::{Format, count, instant};
use crate::{passphrase, terminal};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Enrol this device with an invitation, or with a link from `device link`
    Join {
        /// The link, or - to read it from standard input
        link: String,
    },
    /// Send a message or files
    #[command(after_help = outbox::EXIT_CODES)]
    Send(send::Args),
    /// Fetch messages, and print those not printed before
    Recv(recv::Args),
    #[command(flatten)]
    Reading(reading::Command),
    #[command(flatten)]
    Action(actions::Command),
    /// Make, change and list groups
    Group(group::Args),
    /// List, find, verify and block contacts
    Contact(contact::Args),
    /// Link, list and revoke this account's devices
    Device(device::Args),
    /// Back up the account, or restore it with its recovery code
    #[command(subcommand)]
    Backup(account::Backup),
    /// Check the vault, the link, the clock and the relay, and say what to do
    Doctor(Format),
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
    let home = Home::new(home, source)?;
    match command {
        Command::Join { link } => account::join(&home, link)?,
        Command::Send(args) => return home.with(|session| send::run(session, args)),
        Command::Recv(args) => home.with(|session| recv::run(session, &args))?,
        Command::Reading(command) => home.with(|session| reading::run(session, command))?,
        Command::Action(command) => return home.with(|session| actions::run(session, command)),
        Command::Group(args) => return home.with(|session| group::run(session, args)),
        Command::Contact(args) => home.with(|session| contact::run(session, &args))?,
        Command::Device(args) => return home.with(|session| device::run(session, args)),
        Command::Backup(command) => account::backup(&home, command)?,
        Command::Doctor(format) => return doctor::run(&home, format),
        Command::Passphrase { new_passphrase_file: file } => home.with(|session| {
            session.change_passphrase(&passphrase::replacement(file.as_deref())?)?;
            terminal::say(
                "the passphrase is changed; earlier copies of this home keep the old one",
            );
            Ok(())
        })?,
    }
    Ok(ExitCode::SUCCESS)
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|n| Duration::try_from_secs_f64(n).ok());
    seconds.ok_or("give a number of seconds, such as 30")
}
