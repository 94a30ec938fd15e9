//! `device`: the account's other devices.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use chisu_client::{DeviceId, OwnDevice};
use serde_json::json;

use super::outbox::pass_on;
use super::show::{Format, instant};
use super::{Session, seconds};
use crate::{progress, terminal};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print a link for `join` on a new device, wait for that device, and give it the history
    Link {
        /// How long to wait for it
        #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = seconds)]
        wait: Duration,
    },
    /// List the account's devices
    List {
        /// Also those that are revoked
        #[arg(long)]
        all: bool,
    },
    /// Shut a lost or stolen device out
    Revoke {
        /// From `device list`
        id: DeviceId,
    },
}

pub fn run(session: &mut Session, Args { command, format }: Args) -> anyhow::Result<ExitCode> {
    match command {
        Command::Link { wait } => link(session, wait, format)?,
        Command::List { all } => {
            session.refresh();
            for device in session.devices()?.iter().filter(|device| all || !device.is_revoked) {
                print(device, format)?;
            }
        }
        Command::Revoke { id } => {
            session.revoke_device(id)?;
            return pass_on(session, None, "the revocation");
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn link(session: &mut Session, wait: Duration, format: Format) -> anyhow::Result<()> {
    let link = session.start_link()?;
    let text = link.invitation().to_string();
    format.line(&json!({ "link": text }), &text)?;
    io::stdout().flush()?;
    terminal::say(
        "run `chisu join LINK` on the new device, and leave this running. \
         Whoever uses the link gets your account and history",
    );
    let linked = progress::metered(|meter| session.finish_link(link, wait, meter));
    // A device that began to join and did not finish has been revoked, which the relay must hear.
    session.sync().ok();
    terminal::say(format_args!("linked the device {}", linked?));
    Ok(())
}

fn print(device: &OwnDevice, format: Format) -> io::Result<()> {
    let since = device.since.map(instant);
    let object = json!({
        "id": device.id.to_string(),
        "this": device.is_this,
        "revoked": device.is_revoked,
        "since": since.map(|at| format!("{at:.3}")),
    });
    let since = since.map_or("never finished joining".into(), |at| format!("since {at:.0}"));
    let note = match device {
        OwnDevice { is_revoked: true, .. } => " (revoked)",
        OwnDevice { is_this: true, .. } => " (this device)",
        _ => "",
    };
    format.line(&object, format_args!("{} {since}{note}", device.id))
}
