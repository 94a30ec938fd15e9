//! The `chisu` command.
#![forbid(unsafe_code)]

#[cfg(feature = "app")]
mod app;
mod demo;
mod domain;
mod engine;
mod manual;
mod messaging;
mod passphrase;
mod process;
mod progress;
mod speed;
mod stdin;
mod terminal;
mod text;
mod toolbox;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// An end-to-end encrypted messenger on SM2, SM3 and SM4.
#[derive(Parser)]
#[command(version, after_help = "Try it with `chisu demo`.")]
struct Cli {
    /// The device's folder [default: ~/.chisu]
    #[arg(long, global = true, env = "CHISU_HOME", value_name = "DIR", display_order = 100)]
    home: Option<PathBuf>,
    #[command(flatten)]
    passphrase: passphrase::Source,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show a throw-away domain and two people at work, step by step
    Demo(demo::Args),
    /// Open the chat window in a browser
    #[cfg(feature = "app")]
    App(app::Args),
    /// Run a relay. The first run founds the domain
    Serve(domain::Serve),
    /// Manage a domain, whether or not its relay is running
    Admin(domain::Admin),
    #[command(flatten)]
    Messaging(messaging::Command),
    #[command(flatten)]
    Toolbox(toolbox::Command),
    /// Time the engine on this machine
    Speed(engine::Speed),
    /// Print the version, and the back end in use for each algorithm
    Info(engine::Info),
    #[command(flatten)]
    Manual(manual::Command),
}

fn main() -> ExitCode {
    run(Cli::parse()).unwrap_or_else(|error| {
        // Whoever closed the pipe, as `head` does, has all that they want.
        if error.downcast_ref::<io::Error>().is_none_or(|e| e.kind() != io::ErrorKind::BrokenPipe) {
            terminal::say(format_args!("{error:#}"));
        }
        ExitCode::FAILURE
    })
}

fn run(Cli { home, passphrase, command }: Cli) -> anyhow::Result<ExitCode> {
    chisu_crypto::cpu::cap().clone()?;
    match command {
        Command::Demo(args) => demo::run(&args)?,
        #[cfg(feature = "app")]
        Command::App(args) => app::run(&args, home)?,
        Command::Serve(args) => domain::serve(&args)?,
        Command::Admin(args) => domain::admin(&args, &passphrase)?,
        Command::Messaging(command) => return messaging::run(command, home, passphrase),
        Command::Toolbox(command) => return toolbox::run(command, passphrase),
        Command::Speed(args) => engine::speed(&args)?,
        Command::Info(args) => engine::info(&args)?,
        Command::Manual(command) => manual::run(command)?,
    }
    Ok(ExitCode::SUCCESS)
}
