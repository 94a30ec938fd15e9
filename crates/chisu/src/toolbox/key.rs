//! `chisu key`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use chisu_core::environment::Random;
use chisu_formats::key::{self, MAX_FILE_LEN};
use chisu_toolbox::key_file;

use super::Toolbox;
use super::files::{Content, Input, Output};
use super::key_file::KeyFile;
use crate::terminal;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a private key, as PKCS#8 PEM
    Generate {
        /// Add a post-quantum key (SM2 with ML-KEM-768), which `seal` then uses
        #[arg(long)]
        hybrid: bool,
        /// The new file
        #[arg(short, long, value_name = "KEY")]
        output: PathBuf,
    },
    /// Print the public key in any key file or certificate
    Public {
        /// `pem` and `der` are SubjectPublicKeyInfo; `hex` is 04, x and y
        #[arg(long, default_value = "pem")]
        format: Format,
        #[command(flatten)]
        files: Files,
    },
    /// Print a private key in another form, with no passphrase
    Convert {
        /// `pem` and `der` are PKCS#8; `hex` is the bare number
        #[arg(long, default_value = "pem")]
        format: Format,
        #[command(flatten)]
        files: Files,
    },
    /// Take the private key out of the envelope in which a certificate authority sends it
    Unwrap {
        /// The private key that the envelope was made for: usually your signing key
        #[arg(short, long)]
        key: PathBuf,
        /// The new file [default: standard output]
        #[arg(short, long, value_name = "OUT")]
        output: Option<PathBuf>,
        /// The enveloped key [default: standard input]
        #[arg(value_name = "IN")]
        input: Option<PathBuf>,
    },
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Files {
    /// The key, in any form
    key: PathBuf,
    /// The new file [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Pem,
    Der,
    Hex,
}

impl From<Format> for key_file::Format {
    fn from(format: Format) -> Self {
        match format {
            Format::Pem => Self::Pem,
            Format::Der => Self::Der,
            Format::Hex => Self::Hex,
        }
    }
}

pub fn run(command: Command, toolbox: &Toolbox) -> anyhow::Result<()> {
    match command {
        Command::Generate { hybrid, output } => {
            let keys = key_file::KeyFile::generate(hybrid, &mut Random::system());
            write_private(&keys, Format::Pem, Some(&output))
        }
        Command::Public { format, files } => {
            write_public(&KeyFile::read(&files.key, toolbox)?, format, files.output.as_deref())
        }
        Command::Convert { format, files } => {
            let file = KeyFile::read(&files.key, toolbox)?;
            file.private()?;
            write_private(&file, format, files.output.as_deref())
        }
        Command::Unwrap { key, output, input } => {
            let file = KeyFile::read(&key, toolbox)?;
            let enveloped = Input::open(input.as_deref())?.read_all(MAX_FILE_LEN)?;
            let key = key::unwrap_enveloped(file.private()?, &enveloped)
                .context("cannot unwrap the key")?;
            write_private(&key.into(), Format::Pem, output.as_deref())
        }
    }
}

fn write_public(file: &KeyFile, format: Format, path: Option<&Path>) -> anyhow::Result<()> {
    if file.is_hybrid() && format != Format::Pem {
        terminal::say("this form leaves out the post-quantum key; `--format pem` keeps it");
    }
    write(&file.write_public(format.into())?, Content::PublicKey, format, path)
}

fn write_private(
    keys: &key_file::KeyFile,
    format: Format,
    path: Option<&Path>,
) -> anyhow::Result<()> {
    write(&keys.write_private(format.into())?, Content::PrivateKey, format, path)
}

fn write(
    bytes: &[u8],
    content: Content,
    format: Format,
    path: Option<&Path>,
) -> anyhow::Result<()> {
    let mut output = Output::create(path, content, &[])?;
    if format == Format::Der {
        output.expect_binary()?;
    }
    output.write_all(bytes)?;
    output.finish()
}
