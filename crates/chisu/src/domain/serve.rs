//! `serve`: one node, from its start to a clean stop.

use std::io::{self, IsTerminal, Write};
use std::num::NonZeroU32;
use std::sync::mpsc;
use std::time::Duration;

use chisu_core::address::{Domain, Endpoint};
use chisu_relay::{Options, Relay};
use clap::value_parser;

use super::Place;

#[derive(clap::Args)]
pub struct Serve {
    #[command(flatten)]
    place: Place,
    /// The domain's name, such as example.org. The first run needs it
    #[arg(long, value_name = "NAME")]
    domain: Option<Domain>,
    /// Where to listen [default: the last loopback address, or 127.0.0.1:7443]
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,
    /// An address for devices to dial, which later runs remember [default: the one listened on]
    #[arg(long, value_name = "HOST:PORT")]
    advertise: Vec<Endpoint>,
    /// Answer /metrics and /health there, over plain HTTP
    #[arg(long, value_name = "HOST:PORT")]
    metrics: Option<String>,
    #[command(flatten, next_help_heading = "Limits")]
    limits: Limits,
}

#[derive(clap::Args)]
struct Limits {
    /// The days that mail and attachments are kept for those who have not fetched them
    #[arg(long, value_name = "DAYS", default_value_t = defaults().retention.as_secs() / DAY)]
    #[arg(value_parser = value_parser!(u64).range(1..=3650))]
    retention_days: u64,
    /// The envelopes that one device's mailbox holds
    #[arg(long, value_name = "COUNT", default_value_t = defaults().mailbox_envelopes)]
    #[arg(value_parser = value_parser!(u64).range(16..))]
    mailbox_envelopes: u64,
    /// The mebibytes that one device's mailbox holds
    #[arg(long, value_name = "MIB", default_value_t = defaults().mailbox_bytes >> 20)]
    #[arg(value_parser = value_parser!(u64).range(1..1 << 38))]
    mailbox_mib: u64,
    /// The gibibytes of one account's attachments and backup
    #[arg(long, value_name = "GIB", default_value_t = defaults().blob_bytes >> 30)]
    #[arg(value_parser = value_parser!(u64).range(1..1 << 30))]
    blob_gib: u64,
    /// The mebibytes of messages that one account may send in a day
    #[arg(long, value_name = "MIB", default_value_t = defaults().daily_mib)]
    daily_mib: NonZeroU32,
    /// The small calls that one account may make in a second
    #[arg(long, value_name = "COUNT", default_value_t = defaults().calls_per_second)]
    calls_per_second: NonZeroU32,
    /// The connections that one IP address may open in a second
    #[arg(long, value_name = "COUNT", default_value_t = defaults().connections_per_second)]
    connections_per_second: NonZeroU32,
    /// The connections that this node holds
    #[arg(long, value_name = "COUNT", default_value_t = defaults().max_connections as u64)]
    #[arg(value_parser = value_parser!(u64).range(1..1 << 30))]
    max_connections: u64,
}

pub fn serve(
    Serve { place, domain, listen, advertise, metrics, limits }: &Serve,
) -> anyhow::Result<()> {
    let log = tracing_subscriber::fmt().with_writer(io::stderr).with_target(false);
    let log = log.log_internal_errors(false);
    if io::stderr().is_terminal() {
        log.init()
    } else {
        log.json().flatten_event(true).init()
    }
    let (stop, stopped) = mpsc::channel();
    ctrlc::set_handler(move || _ = stop.send(()))?;

    let options = Options {
        retention: Duration::from_secs(limits.retention_days * DAY),
        mailbox_envelopes: limits.mailbox_envelopes,
        mailbox_bytes: limits.mailbox_mib << 20,
        blob_bytes: limits.blob_gib << 30,
        daily_mib: limits.daily_mib,
        calls_per_second: limits.calls_per_second,
        connections_per_second: limits.connections_per_second,
        max_connections: room_for_connections(limits.max_connections) as usize,
        ..place.options()?
    };
    let max_connections = options.max_connections;
    let relay = match domain {
        Some(domain) => Relay::found_or_open(&place.data, domain, options)?,
        None => Relay::open(&place.data, options)?,
    };
    let server = relay.listen(listen.as_deref(), advertise)?;
    let metrics = metrics.as_deref().map(|listen| server.serve_metrics(listen)).transpose()?;
    tracing::info!(address = %server.address(), max_connections, "started");
    writeln!(io::stdout(), "listening on {}", server.address())?;
    if let Some(address) = metrics {
        // Whoever started the relay may have stopped reading after the first line.
        writeln!(io::stdout(), "metrics on {address}").ok();
    }
    stopped.recv()?;
    server.shut_down();
    tracing::info!("stopped");
    Ok(())
}

/// Connections must not take the descriptors that the database and the blobs need.
fn room_for_connections(wanted: u64) -> u64 {
    let allowed = rlimit::increase_nofile_limit(2 * wanted + SPARE_FILES).unwrap_or(u64::MAX);
    wanted.min(allowed.saturating_sub(SPARE_FILES).max(allowed / 2))
}

fn defaults() -> Options {
    Options::default()
}

const DAY: u64 = 24 * 60 * 60;
const SPARE_FILES: u64 = 512;
