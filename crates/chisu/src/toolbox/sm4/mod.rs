//! `chisu sm4`.

mod cipher;
mod options;

use std::io::Read;

use anyhow::{Context, bail, ensure};
use chisu_core::environment::Random;
use chisu_formats::kdf::OpensslEnc;
use chisu_formats::text::{self, Decoder};

pub use cipher::{Cipher, Direction};

use super::Toolbox;
use super::files::{Content, Encoding, read_start};
use options::{Args, Keying};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Encrypt for another system. For your own files, use `chisu seal`
    Encrypt(Args),
    /// Decrypt what another system wrote
    Decrypt(Args),
}

pub fn run(command: Command, toolbox: &Toolbox) -> anyhow::Result<()> {
    match command {
        Command::Encrypt(args) => encrypt(&args, toolbox),
        Command::Decrypt(args) => decrypt(&args, toolbox),
    }
}

fn encrypt(args: &Args, toolbox: &Toolbox) -> anyhow::Result<()> {
    let (keying, encoding) = (args.keying(toolbox)?, args.encoding.unwrap_or_default());
    let (mut input, mut output) = (
        args.files.input()?,
        args.files.output(Content::Raw(encoding != Encoding::Binary), toolbox)?,
    );
    let (cipher, header) = match keying {
        Keying::Given(cipher) => (cipher, Vec::new()),
        Keying::Passphrase(kdf) => {
            let salt = Random::system().bytes();
            let (key, iv) = kdf.derive(toolbox.passphrase.fresh()?.as_bytes(), &salt)?;
            (args.classic(key, iv), [OpensslEnc::MAGIC, salt].concat())
        }
    };
    // `openssl enc -a` reads only short lines.
    let wraps = !header.is_empty() && encoding == Encoding::Base64;
    encoding.write(&mut output, wraps, |output| {
        output.write_all(&header)?;
        cipher.run(Direction::Encrypt, &mut input, output, toolbox.pipeline()).map(drop)
    })?;
    output.finish()
}

fn decrypt(args: &Args, toolbox: &Toolbox) -> anyhow::Result<()> {
    let (keying, mut input) = (args.keying(toolbox)?, args.files.input()?);
    let mut output = args.files.output(Content::Plaintext, toolbox)?;
    let start = read_start(&mut input, text::DETECTION_LEN)?;
    let encoding = match (args.encoding, text::Encoding::detect(&start), &keying) {
        (Some(named), ..) => named.text(),
        // Its first bytes will prove the reading.
        (None, plain, Keying::Passphrase(_)) | (None, plain @ None, _) => plain,
        (None, Some(plain), Keying::Given(_)) => {
            let name = if plain == text::Encoding::Hex { "hex" } else { "base64" };
            bail!(
                "the input looks like {name}; add `--encoding {name}`, or else `--encoding binary`"
            )
        }
    };
    let mut input: Box<dyn Read + Send> = match encoding {
        Some(encoding) => Box::new(Decoder::new(start.chain(input), encoding)),
        None => Box::new(start.chain(input)),
    };
    let header = read_start(&mut input, 16)?;
    let salt = header.strip_prefix(&OpensslEnc::MAGIC).and_then(|salt| salt.try_into().ok());
    match keying {
        Keying::Given(cipher) => {
            ensure!(
                salt.is_none(),
                "the input is from `openssl enc`; use --openssl in place of the key and IV"
            );
            cipher.decrypt(header.chain(input), &mut output, toolbox.pipeline())?;
        }
        Keying::Passphrase(kdf) => {
            let salt = salt.context("the input does not start with `Salted__`, as `openssl enc` files do; if you have its key, use --key")?;
            let (key, iv) = kdf.derive(toolbox.passphrase.existing()?.as_bytes(), salt)?;
            let decrypted = args.classic(key, iv).decrypt(input, &mut output, toolbox.pipeline());
            decrypted.map_err(|error| match error.is::<std::io::Error>() {
                true => error,
                false => anyhow::anyhow!(
                    "{error} (the file does not record --digest, --iterations or --no-pbkdf2)"
                ),
            })?;
        }
    }
    output.finish()
}
