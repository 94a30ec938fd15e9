//! Benchmarks of whole jobs. `chisu speed` times the engine alone.
#![forbid(unsafe_code)]

mod clock;
mod domain;
mod figure;
#[cfg(target_os = "linux")]
mod load;
mod messaging;
mod papers;
mod scale;
mod table;

use std::path::PathBuf;

use clap::Parser;

/// Chisu's benchmarks and experiments.
#[derive(Parser)]
#[command(version)]
enum Cli {
    /// Load a relay alone: its rate, its idle connections, and how it bears too much
    #[cfg(target_os = "linux")]
    Load(load::Args),
    /// Time messages between two people, through real processes, sockets and disk syncs
    Messaging(messaging::Args),
    /// Run the experiments of Lu, Wen and Kang, and write JSON and an HTML report
    Papers(papers::Args),
    /// Time large groups, large files and a large vault, through the SDK and a relay process
    Scale(scale::Args),
    /// The relay that `scale` starts
    #[command(hide = true)]
    Relay { folder: PathBuf },
}

fn main() -> anyhow::Result<()> {
    match Cli::parse() {
        #[cfg(target_os = "linux")]
        Cli::Load(args) => load::run(&args),
        Cli::Messaging(args) => messaging::run(&args),
        Cli::Papers(args) => papers::run(&args),
        Cli::Scale(args) => scale::run(&args),
        Cli::Relay { folder } => scale::serve(&folder),
    }
}
