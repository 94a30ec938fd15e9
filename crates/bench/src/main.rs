//! Benchmarks of whole jobs. `chisu speed` times the engine alone.
#![forbid(unsafe_code)]

mod messaging;

use clap::Parser;

/// Chisu's benchmarks. Each prints one JSON object a line.
#[derive(Parser)]
#[command(version)]
enum Cli {
    /// Time messages between two people, through real processes, sockets and disk syncs
    Messaging(messaging::Args),
}

fn main() -> anyhow::Result<()> {
    match Cli::parse() {
        Cli::Messaging(args) => messaging::run(&args),
    }
}
