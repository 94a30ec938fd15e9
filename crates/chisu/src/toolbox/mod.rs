//! The commands that work on files and need no domain.

mod files;
mod key;
mod key_file;
mod sealed;
mod sm2;
mod sm3;
mod sm4;

use std::cell::RefCell;
use std::fmt::Display;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use chisu_core::sealed::pipeline::Pipeline;
use chisu_formats::{Bytes, text};

use crate::passphrase;
use files::Input;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make, convert and unwrap SM2 keys
    #[command(subcommand)]
    Key(key::Command),
    /// Encrypt a file to keys or a passphrase, so that any change to it shows
    Seal(sealed::Seal),
    /// Decrypt a sealed file
    Open(sealed::Open),
    /// Standard SM2 encryption and signatures, in other systems' formats
    #[command(subcommand)]
    Sm2(sm2::Command),
    /// Print or check SM3 digests
    Sm3(sm3::Args),
    /// Raw SM4, for talking to other systems. For your own files, use `seal`
    #[command(subcommand)]
    Sm4(sm4::Command),
}

pub fn run(command: Command, passphrase: passphrase::Source) -> anyhow::Result<ExitCode> {
    let key_files =
        RefCell::new(Vec::from_iter(passphrase.file().and_then(|p| p.canonicalize().ok())));
    let toolbox = &Toolbox { passphrase, threads: chisu_toolbox::threads()?, key_files };
    match command {
        Command::Key(command) => key::run(command, toolbox)?,
        Command::Seal(args) => sealed::seal(&args, toolbox)?,
        Command::Open(args) => sealed::open(&args, toolbox)?,
        Command::Sm2(command) => sm2::run(command, toolbox)?,
        Command::Sm3(args) => return sm3::run(&args, toolbox),
        Command::Sm4(command) => sm4::run(command, toolbox)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// What every command shares.
pub struct Toolbox {
    passphrase: passphrase::Source,
    threads: NonZeroUsize,
    /// The key and passphrase files in use, which the output must not replace.
    key_files: RefCell<Vec<PathBuf>>,
}

impl Toolbox {
    fn read_key_file(&self, path: &Path) -> anyhow::Result<Bytes> {
        self.key_files.borrow_mut().extend(path.canonicalize());
        Input::open(Some(path))?.read_all(chisu_formats::key::MAX_FILE_LEN)
    }

    /// Batches of whole SM4 blocks, long enough that the threads seldom have to wake each other.
    fn pipeline(&self) -> Pipeline {
        Pipeline { batch_len: 1 << 20, tail_len: 0, threads: self.threads }
    }
}

/// Ends the process as clap does, for a mistake that clap's rules cannot describe.
fn usage_error(message: impl Display) -> ! {
    clap::Error::raw(clap::error::ErrorKind::ValueValidation, format!("{message}\n")).exit()
}

fn hex_option(flag: &str, digits: &str) -> Bytes {
    let bytes = text::Encoding::Hex.decode(digits);
    bytes.unwrap_or_else(|| {
        usage_error(format_args!("{flag} takes hex, with two digits for each byte"))
    })
}
