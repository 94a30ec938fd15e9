//! Benchmarks of whole jobs. `chisu speed` times the engine alone.
#![forbid(unsafe_code)]

mod domain;
mod messaging;
mod papers;

use clap::Parser;

/// Chisu's benchmarks and experiments.
#[derive(Parser)]
#[command(version)]
enum Cli {
    /// Time messages between two people, through real processes, sockets and disk syncs
    Messaging(messaging::Args),
    /// Run the experiments of Lu, Wen and Kang, and write JSON and an HTML report
    Papers(papers::Args),
}

fn main() -> anyhow::Result<()> {
    match Cli::parse() {
        Cli::Messaging(args) => messaging::run(&args),
        Cli::Papers(args) => papers::run(&args),
    }
}
