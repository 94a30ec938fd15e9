//! `chisu sm2`.

mod decrypt;
mod encrypt;
mod sign;

use super::Toolbox;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Encrypt a file of any size to a public key
    Encrypt(encrypt::Args),
    /// Decrypt a ciphertext or an envelope, in any layout and encoding
    Decrypt(decrypt::Args),
    /// Sign a file
    Sign(sign::Sign),
    /// Check a signature, in any layout and encoding
    Verify(sign::Verify),
}

pub fn run(command: Command, toolbox: &Toolbox) -> anyhow::Result<()> {
    match command {
        Command::Encrypt(args) => encrypt::run(&args, toolbox),
        Command::Decrypt(args) => decrypt::run(&args, toolbox),
        Command::Sign(args) => sign::sign(&args, toolbox),
        Command::Verify(args) => sign::verify(&args, toolbox),
    }
}
