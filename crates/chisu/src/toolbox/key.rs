//! `chisu key`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use chisu_core::environment::Random;
use chisu_core::secret::Secret;
use chisu_crypto::sm2::SecretKey;
use chisu_formats::key::{self, MAX_FILE_LEN};
use chisu_formats::{Bytes, pem, text};

use super::Toolbox;
use super::files::{Content, Input, Output};
use super::key_file::{Hybrid, KeyFile};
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

pub fn run(command: Command, toolbox: &Toolbox) -> anyhow::Result<()> {
    match command {
        Command::Generate { hybrid, output } => {
            let random = &mut Random::system();
            let hybrid = hybrid.then(|| Hybrid::Seed(Secret::random(random)));
            write_private(&SecretKey::generate(random), hybrid.as_ref(), Format::Pem, Some(&output))
        }
        Command::Public { format, files } => {
            write_public(&KeyFile::read(&files.key, toolbox)?, format, files.output.as_deref())
        }
        Command::Convert { format, files } => {
            let file = KeyFile::read(&files.key, toolbox)?;
            write_private(file.private()?, file.hybrid.as_ref(), format, files.output.as_deref())
        }
        Command::Unwrap { key, output, input } => {
            let file = KeyFile::read(&key, toolbox)?;
            let enveloped = Input::open(input.as_deref())?.read_all(MAX_FILE_LEN)?;
            let key = key::unwrap_enveloped(file.private()?, &enveloped)
                .context("cannot unwrap the key")?;
            write_private(&key, None, Format::Pem, output.as_deref())
        }
    }
}

fn write_public(file: &KeyFile, format: Format, path: Option<&Path>) -> anyhow::Result<()> {
    let key = file.sm2.public();
    let bytes = match format {
        Format::Der => key::to_spki(key)?.into(),
        Format::Hex => text::hex_line(&key.to_bytes()),
        Format::Pem => {
            let hybrid = file.hybrid.as_ref().map(|hybrid| Hybrid::Public(hybrid.public_bytes()));
            armour("PUBLIC KEY", &key::to_spki(key)?, hybrid.as_ref())?
        }
    };
    if file.hybrid.is_some() && format != Format::Pem {
        terminal::say("this form leaves out the post-quantum key; `--format pem` keeps it");
    }
    write(&bytes, Content::PublicKey, format, path)
}

fn write_private(
    key: &SecretKey,
    hybrid: Option<&Hybrid>,
    format: Format,
    path: Option<&Path>,
) -> anyhow::Result<()> {
    ensure!(
        hybrid.is_none() || format == Format::Pem,
        "this form would lose the post-quantum key, and with it your sealed files; use \
         `--format pem`, or copy the file's first block alone to convert just the SM2 key"
    );
    let bytes = match format {
        Format::Pem => armour("PRIVATE KEY", &key::to_pkcs8(key)?, hybrid)?,
        Format::Der => key::to_pkcs8(key)?,
        Format::Hex => text::hex_line(&*key.to_bytes()),
    };
    write(&bytes, Content::PrivateKey, format, path)
}

fn armour(label: &str, der: &[u8], hybrid: Option<&Hybrid>) -> anyhow::Result<Bytes> {
    let second = hybrid.map(Hybrid::to_pem).transpose()?.unwrap_or_default();
    Ok([pem::encode(label, der)?.as_bytes(), second.as_bytes()].concat().into())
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
