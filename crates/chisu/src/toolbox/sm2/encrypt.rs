//! `chisu sm2 encrypt`.

use std::path::PathBuf;

use anyhow::ensure;
use chisu_core::environment::Random;
use chisu_crypto::sm2::stream::Encryptor;
use chisu_crypto::sm2::{self, Header};
use chisu_crypto::sm4::BLOCK_LEN;
use chisu_formats::ciphertext;
use chisu_formats::envelope::Envelope;
use chisu_formats::key::Key;

use crate::toolbox::files::{Encoding, Files, Input, Output, read_start};
use crate::toolbox::key_file::KeyFile;
use crate::toolbox::sm4::{Cipher, Direction};
use crate::toolbox::{Toolbox, usage_error};

#[derive(clap::Args)]
pub struct Args {
    /// The recipient's public key or certificate
    #[arg(short, long, value_name = "PUBKEY")]
    recipient: PathBuf,
    /// How the ciphertext is laid out
    #[arg(long, default_value = "der")]
    layout: Layout,
    /// Leave out the 04 that starts c1c3c2 and c1c2c3, as sm-crypto and Python's gmssl do
    #[arg(long)]
    no_prefix: bool,
    /// How the ciphertext is written
    #[arg(long, value_enum, default_value_t)]
    encoding: Encoding,
    #[command(flatten)]
    files: Files,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Layout {
    /// GB/T 35276, as OpenSSL, GmSSL and Tongsuo read it
    Der,
    /// The standard's raw order, as in Hutool and sm-crypto
    C1c3c2,
    /// The draft's raw order, and Bouncy Castle's default
    C1c2c3,
    /// The digital envelope of GB/T 35275. Its SM4-CBC does not show changes; `chisu seal` does
    Envelope,
}

pub fn run(args: &Args, toolbox: &Toolbox) -> anyhow::Result<()> {
    let prefix = !args.no_prefix;
    let layout = match args.layout {
        Layout::C1c3c2 => Some(ciphertext::Layout::C1C3C2 { prefix }),
        Layout::C1c2c3 => Some(ciphertext::Layout::C1C2C3 { prefix }),
        _ if args.no_prefix => usage_error("--no-prefix needs --layout c1c3c2 or c1c2c3"),
        Layout::Der => Some(ciphertext::Layout::Der),
        Layout::Envelope => None,
    };
    let key = &KeyFile::read_recipient(&args.recipient, toolbox)?.sm2;
    let input = args.files.input()?;
    let mut output = args.files.output(args.encoding.content(), toolbox)?;
    match layout {
        Some(layout) => encrypt(key, layout, input, args.encoding, &mut output, toolbox)?,
        None => envelop(key, input, args.encoding, &mut output, toolbox)?,
    }
    output.finish()
}

fn encrypt(
    key: &Key,
    layout: ciphertext::Layout,
    mut input: Input,
    encoding: Encoding,
    output: &mut Output,
    toolbox: &Toolbox,
) -> anyhow::Result<()> {
    let mut first = read_start(&mut input, 32)?;
    ensure!(!first.is_empty(), "{}; `--layout envelope` can", sm2::Error::EmptyPlaintext);
    let mut encryptor = Encryptor::start(key.public(), &mut first, &mut Random::system())?;
    let unfinished = Header { c1: *encryptor.c1(), c3: [0; 32] };
    let frame = input.known_len().map(|len| layout.frame(&unfinished, len)).transpose()?;
    encoding.write_framed(output, frame.map(|(start, _)| start.len()), |c2| {
        c2.write_all(&first)?;
        let mut len = first.len() as u64;
        toolbox.pipeline().run(
            input,
            |batch| anyhow::Ok(encryptor.update(batch.bytes_mut())?),
            |_| Ok(()),
            |bytes, ()| {
                len += bytes.len() as u64;
                Ok(c2.write_all(bytes)?)
            },
        )?;
        Ok(layout.frame(&encryptor.finish(), len)?)
    })
}

fn envelop(
    key: &Key,
    mut input: Input,
    encoding: Encoding,
    output: &mut Output,
    toolbox: &Toolbox,
) -> anyhow::Result<()> {
    let envelope = Envelope::new(key.public(), key.certificate(), &mut Random::system())?;
    let padded_len = input.known_len().map(|len| (len + 1).next_multiple_of(BLOCK_LEN as u64));
    let start = padded_len.map(|len| envelope.start(len)).transpose()?;
    let cipher = Cipher::from(envelope.cipher.clone());
    encoding.write_framed(output, start.map(|start| start.len()), |content| {
        let len = cipher.run(Direction::Encrypt, &mut input, content, toolbox.pipeline())?;
        Ok((envelope.start(len)?, Vec::new()))
    })
}
