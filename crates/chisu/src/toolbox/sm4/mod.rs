//! `chisu sm4`.

mod cipher;
mod options;

use std::io::Read;

use anyhow::{bail, ensure};
use chisu_core::environment::Random;
use chisu_formats::Error;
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
    ensure!(
        !args.pads_with_zeros() || !args.files.output_is_input(),
        "zero padding loses any zeros that the input ends with, so keep it; give -o another name"
    );
    // `openssl enc -a` reads only short lines.
    let wraps = matches!(keying, Keying::Passphrase { .. }) && encoding == Encoding::Base64;
    let (cipher, header) = match keying {
        Keying::Given(cipher) => (cipher, Vec::new()),
        Keying::Passphrase { kdf, salt_len } => {
            let salt = &Random::system().bytes::<16>()[..salt_len];
            let (key, iv) = kdf.derive(toolbox.passphrase.fresh()?.as_bytes(), salt)?;
            let header =
                if salt.is_empty() { Vec::new() } else { [&OpensslEnc::MAGIC, salt].concat() };
            (args.classic(key, iv), header)
        }
    };
    encoding.write(&mut output, wraps, |output| {
        output.write_all(&header)?;
        cipher.run(Direction::Encrypt, &mut input, output, toolbox.pipeline()).map(drop)
    })?;
    output.finish()
}

fn decrypt(args: &Args, toolbox: &Toolbox) -> anyhow::Result<()> {
    let (keying, mut input) = (args.keying(toolbox)?, args.files.input()?);
    let mut output = args.files.output(Content::Plaintext, toolbox)?;
    // Padding is no proof: it passes one wrong key in 256, and nearly every wrong IV.
    ensure!(
        args.is_authenticated() || !args.files.output_is_input(),
        "this mode cannot prove that the key is right, and a wrong one would destroy the input; \
         give -o another name"
    );
    let start = read_start(&mut input, text::DETECTION_LEN)?;
    let encoding = match (args.encoding, text::Encoding::detect(&start), &keying) {
        (Some(named), ..) => named.text(),
        // Its first bytes will prove the reading.
        (None, plain, Keying::Passphrase { salt_len: 1.., .. }) | (None, plain @ None, _) => plain,
        (None, Some(plain), _) => {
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
    let magic = read_start(&mut input, OpensslEnc::MAGIC.len())?;
    let is_salted = *magic == OpensslEnc::MAGIC;
    match keying {
        Keying::Given(cipher) => {
            ensure!(
                !is_salted,
                "the input is from `openssl enc`; use --openssl in place of the key and IV"
            );
            cipher.decrypt(magic.chain(input), &mut output, toolbox.pipeline())?;
        }
        Keying::Passphrase { kdf, salt_len } => {
            match (is_salted, salt_len) {
                (true, 0) => bail!("the input has a salt; leave out `--salt-length 0`"),
                (false, 1..) => bail!(
                    "the input does not start with `Salted__`; for OpenSSL's -nosalt add \
                     `--salt-length 0`, and for its -S or -K use --key and --iv"
                ),
                _ => {}
            }
            let salt = read_start(&mut input, salt_len)?;
            ensure!(salt.len() == salt_len, Error::Damaged("input"));
            let input = magic[..if is_salted { 0 } else { magic.len() }].chain(input);
            let (key, iv) = kdf.derive(toolbox.passphrase.existing()?.as_bytes(), &salt)?;
            let decrypted = args.classic(key, iv).decrypt(input, &mut output, toolbox.pipeline());
            decrypted.map_err(|error| match error.is::<std::io::Error>() {
                true => error,
                false => anyhow::anyhow!(
                    "{error} (the file does not record --digest, --iterations, --salt-length or --no-pbkdf2)"
                ),
            })?;
        }
    }
    output.finish()
}
