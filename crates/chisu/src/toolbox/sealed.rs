//! `chisu seal` and `chisu open`.

use std::io::Read;
use std::ops::Deref;
use std::path::PathBuf;

use anyhow::{bail, ensure};
use chisu_core::environment::Random;
use chisu_core::sealed::{Error, Header, Identity, Opener};
use chisu_toolbox::key_file;

use super::Toolbox;
use super::files::{Content, Files, release_verified};
use super::key_file::KeyFile;
use crate::terminal;

#[derive(clap::Args)]
pub struct Seal {
    /// A public key or certificate whose holder may open the file. Repeat it for more
    #[arg(short, long, value_name = "PUBKEY", required_unless_present = "passphrase")]
    recipient: Vec<PathBuf>,
    /// Let a passphrase open the file
    #[arg(long)]
    passphrase: bool,
    /// Sign the file with this private key
    #[arg(long, value_name = "KEY")]
    sign: Option<PathBuf>,
    #[command(flatten)]
    files: Files,
}

#[derive(clap::Args)]
pub struct Open {
    /// Your private key. Repeat it to try several
    #[arg(short, long, required_unless_present = "passphrase", conflicts_with = "passphrase")]
    key: Vec<PathBuf>,
    /// Open the file with its passphrase
    #[arg(long)]
    passphrase: bool,
    /// Release nothing unless this public key signed the file
    #[arg(long, value_name = "PUBKEY")]
    from: Option<PathBuf>,
    #[command(flatten)]
    files: Files,
}

pub fn seal(args: &Seal, toolbox: &Toolbox) -> anyhow::Result<()> {
    let keys = args.recipient.iter().map(|path| KeyFile::read_recipient(path, toolbox));
    let keys = keys.collect::<anyhow::Result<Vec<_>>>()?;
    let signer = args.sign.as_ref().map(|path| KeyFile::read(path, toolbox)).transpose()?;
    let signer = signer.as_ref().map(KeyFile::private).transpose()?;
    let (input, mut output) = (args.files.input()?, args.files.output(Content::Binary, toolbox)?);
    let passphrase = args.passphrase.then(|| toolbox.passphrase.fresh()).transpose()?;

    let keys: Vec<_> = keys.iter().map(Deref::deref).collect();
    if key_file::is_mixed(&keys) {
        terminal::say("not every recipient's key is hybrid, so the file is not quantum-resistant");
    }
    let (passphrase, random) = (passphrase.as_ref().map(|text| &text[..]), &mut Random::system());
    let sealer = key_file::sealer(&keys, passphrase, random)?.threads(toolbox.threads);
    match signer {
        Some(signer) => sealer.seal_signed(signer, input, &mut output, random),
        None => sealer.seal(input, &mut output),
    }
    .map_err(explain)?;
    output.finish()
}

pub fn open(args: &Open, toolbox: &Toolbox) -> anyhow::Result<()> {
    let signer = args.from.as_ref().map(|path| KeyFile::read(path, toolbox)).transpose()?;
    let mut input = args.files.input()?;
    let opener = unlock(&mut input, args, toolbox)?.threads(toolbox.threads);
    let input = input.watched()?;
    let mut output = args.files.output(Content::Plaintext, toolbox)?;
    match &signer {
        Some(signer) => {
            ensure!(opener.is_signed(), Error::NotSigned);
            release_verified(input, &mut output, |input, output| {
                opener.open_signed(signer.sm2.public(), input, output).map_err(explain)
            })?;
        }
        None => opener.open(input, &mut output).map_err(explain)?,
    }
    if signer.is_none() && opener.is_signed() {
        terminal::say("the file is signed, but by whom was not checked; `--from PUBKEY` checks");
    }
    output.finish()
}

fn unlock(input: &mut impl Read, args: &Open, toolbox: &Toolbox) -> anyhow::Result<Opener> {
    let header = Header::read(input).map_err(explain)?;
    match (args.passphrase, header.has_passphrase(), header.has_keys()) {
        (true, true, _) => {
            return Ok(header.unlock(&[Identity::Passphrase(&toolbox.passphrase.existing()?)])?);
        }
        (true, false, _) => bail!("no passphrase opens this file; use `-k KEY`"),
        (false, true, false) => bail!("only a passphrase opens this file; use `--passphrase`"),
        (false, ..) => {}
    }
    let files = args.key.iter().map(|path| KeyFile::read(path, toolbox));
    let files = files.collect::<anyhow::Result<Vec<_>>>()?;
    files.iter().try_for_each(|file| file.private().map(drop))?;
    Ok(key_file::unlock(&header, &Vec::from_iter(files.iter().map(Deref::deref)), None)?)
}

fn explain(error: Error) -> anyhow::Error {
    match error {
        // Bare, so that a closed pipe is known for what it is.
        Error::Io(error) => error.into(),
        Error::NotSealed => anyhow::anyhow!(
            "{error}; for other programs' files, try `chisu sm2 decrypt` or `chisu sm4 decrypt`"
        ),
        other => other.into(),
    }
}
