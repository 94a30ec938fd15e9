//! `serve` and `admin`: running a domain.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::ensure;
use chisu_core::address::{Address, Domain, Endpoint};
use chisu_relay::{Options, Relay};

#[derive(clap::Args)]
pub struct Serve {
    /// The domain's folder: its keys and its database
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// The domain's name, such as example.org. The first run needs it
    #[arg(long, value_name = "NAME")]
    domain: Option<Domain>,
    /// Where to listen [default: the last loopback address, or 127.0.0.1:7443]
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,
    /// An address for devices to dial, which later runs remember [default: the one listened on]
    #[arg(long, value_name = "HOST:PORT")]
    advertise: Vec<Endpoint>,
    /// The envelopes that one device's mailbox holds
    #[arg(long, value_name = "COUNT", default_value_t = Options::default().mailbox_envelopes)]
    #[arg(value_parser = clap::value_parser!(u64).range(16..))]
    mailbox_envelopes: u64,
    /// The mebibytes that one device's mailbox holds
    #[arg(long, value_name = "MIB", default_value_t = Options::default().mailbox_bytes >> 20)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..1 << 40))]
    mailbox_mib: u64,
    /// The gibibytes of one account's attachments and backup
    #[arg(long, value_name = "GIB", default_value_t = Options::default().blob_bytes >> 30)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..1 << 30))]
    blob_gib: u64,
}

#[derive(clap::Args)]
pub struct Admin {
    /// The domain's folder
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    #[command(subcommand)]
    command: AdminCommand,
}

#[derive(clap::Subcommand)]
enum AdminCommand {
    /// Print a one-use link with which somebody joins. It voids any earlier one for that name
    Invite {
        #[command(flatten)]
        invitee: Invitee,
        /// For somebody who has lost their primary device, and has their recovery code
        #[arg(long)]
        restore: bool,
    },
    /// Shut out all of somebody's devices, delete their backup, and print a link for a new account key
    Reset(Invitee),
}

#[derive(clap::Args)]
struct Invitee {
    /// The part of their address before the @
    name: String,
    /// How long the link is good for, such as 12h or 30d
    #[arg(long, default_value = "7d", value_parser = humantime::parse_duration)]
    expires: Duration,
}

pub fn serve(args: &Serve) -> anyhow::Result<()> {
    tracing_subscriber::fmt().with_writer(io::stderr).with_target(false).init();
    let options = Options {
        mailbox_envelopes: args.mailbox_envelopes,
        mailbox_bytes: args.mailbox_mib << 20,
        blob_bytes: args.blob_gib << 30,
        ..Options::default()
    };
    let relay = match &args.domain {
        Some(domain) => Relay::found_or_open(&args.data, domain, options)?,
        None => Relay::open(&args.data, options)?,
    };
    let server = relay.listen(args.listen.as_deref(), &args.advertise)?;
    writeln!(io::stdout(), "listening on {}", server.address())?;
    // All that a relay has accepted is on disk, so any signal is a safe way to stop it.
    loop {
        std::thread::park();
    }
}

pub fn admin(args: &Admin) -> anyhow::Result<()> {
    let relay = Relay::open(&args.data, Options::default())?;
    let (AdminCommand::Invite { invitee, .. } | AdminCommand::Reset(invitee)) = &args.command;
    let Invitee { name, expires } = invitee;
    let (address, domain) = (Address::parse_in(name, relay.domain())?, relay.domain());
    ensure!(address.domain == *domain, "this relay serves {domain}; invite a name there");
    let link = match args.command {
        AdminCommand::Invite { restore: false, .. } => relay.invite(&address.name, *expires),
        AdminCommand::Invite { .. } => relay.invite_to_restore(&address.name, *expires),
        AdminCommand::Reset(_) => relay.reset(&address.name, *expires),
    }?;
    writeln!(io::stdout(), "{link}")?;
    Ok(())
}
