//! `completions` and `man`: the command's own help, for shells and for `man`.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context;
use clap::CommandFactory;

use crate::Cli;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the script that makes a shell complete this command
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
    /// Write a man page for each command
    Man {
        /// Where to put them, such as ~/.local/share/man/man1
        folder: PathBuf,
    },
}

pub fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Completions { shell } => {
            // Into memory first, since the generator panics if a write fails.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "chisu", &mut script);
            Ok(io::stdout().write_all(&script)?)
        }
        Command::Man { folder } => fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
            .with_context(|| format!("cannot write in {}", folder.display())),
    }
}
