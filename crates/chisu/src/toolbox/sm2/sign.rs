//! `chisu sm2 sign` and `chisu sm2 verify`.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use chisu_core::environment::Random;
use chisu_crypto::sm2::DEFAULT_ID;
use chisu_crypto::sm3::Sm3;
use chisu_formats::signature;

use crate::toolbox::files::{Content, Encoding, Files, Input, Output};
use crate::toolbox::key_file::KeyFile;
use crate::toolbox::{Toolbox, hex_option};

#[derive(clap::Args)]
pub struct Sign {
    /// Your private key
    #[arg(short, long)]
    key: PathBuf,
    #[command(flatten)]
    signer: Signer,
    /// How the signature is laid out
    #[arg(long, default_value = "der")]
    layout: Layout,
    /// How the signature is written
    #[arg(long, value_enum, default_value_t)]
    encoding: Encoding,
    #[command(flatten)]
    files: Files,
}

#[derive(clap::Args)]
pub struct Verify {
    /// The signer's public key or certificate
    #[arg(short, long, value_name = "PUBKEY")]
    key: PathBuf,
    /// The file that holds the signature
    #[arg(short, long)]
    signature: PathBuf,
    #[command(flatten)]
    signer: Signer,
    /// The file that was signed [default: standard input]
    #[arg(value_name = "IN")]
    input: Option<PathBuf>,
}

#[derive(clap::Args)]
struct Signer {
    /// The signer id, which both sides must agree on [default: 1234567812345678]
    #[arg(long)]
    id: Option<OsString>,
    /// The signer id in hex, for one that is binary or in another encoding, such as GBK
    #[arg(long, value_name = "HEX", conflicts_with = "id")]
    id_hex: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Layout {
    /// GB/T 35276, as OpenSSL, GmSSL and Java read it
    Der,
    /// r, then s: 64 bytes
    Raw,
}

pub fn sign(args: &Sign, toolbox: &Toolbox) -> anyhow::Result<()> {
    let file = KeyFile::read(&args.key, toolbox)?;
    let (key, input) = (file.private()?, args.files.input()?);
    let mut output = args.files.output(args.encoding.content(), toolbox)?;
    ensure!(
        !args.files.output_is_input(),
        "a signature does not hold its document, and would destroy it; give -o another name"
    );
    let mut hasher = key.public_key().hasher(&args.signer.id())?;
    hash(input, &mut hasher, &mut [], toolbox)?;
    let signature = key.sign_digest(&hasher.finalize(), &mut Random::system());
    let bytes = match args.layout {
        Layout::Der => signature.to_der(),
        Layout::Raw => signature.to_bytes().into(),
    };
    args.encoding.write(&mut output, false, |output| Ok(output.write_all(&bytes)?))?;
    output.finish()
}

pub fn verify(args: &Verify, toolbox: &Toolbox) -> anyhow::Result<()> {
    let key = *KeyFile::read(&args.key, toolbox)?.sm2.public();
    let file = Input::open(Some(&args.signature))?.read_all(signature::MAX_FILE_LEN)?;
    let readings = signature::readings(&file)
        .with_context(|| format!("cannot use {}", args.signature.display()))?;
    let id = &args.signer.id()[..];
    let mut hasher = key.hasher(id)?;
    // A pipe cannot be read again, so the usual mistakes are hashed on the way.
    let mistakes: Vec<_> = MISTAKEN_IDS.iter().filter(|(other, _)| *other != id).collect();
    let mut others =
        mistakes.iter().map(|(id, _)| key.hasher(id)).collect::<Result<Vec<_>, _>>()?;
    hash(Input::open(args.input.as_deref())?.with_progress(), &mut hasher, &mut others, toolbox)?;

    let verifies = |hasher: Sm3| {
        let digest = hasher.finalize();
        readings.iter().any(|signature| key.verify_digest(&digest, signature).is_ok())
    };
    if verifies(hasher) {
        return Ok(Output::create(None, Content::Text, &[])?.write_all(b"the signature is good\n")?);
    }
    match others.into_iter().position(verifies) {
        Some(at) => {
            bail!("the signature fails under this id, but would pass under {}", mistakes[at].1)
        }
        None => bail!(
            "the signature does not match: the file differs, if only by a line end, or the key \
             or the signer id (--id) is another"
        ),
    }
}

impl Signer {
    fn id(&self) -> Vec<u8> {
        match (&self.id, &self.id_hex) {
            (Some(id), _) => id.as_encoded_bytes().to_vec(),
            (_, Some(digits)) => hex_option("--id-hex", digits).to_vec(),
            _ => DEFAULT_ID.to_vec(),
        }
    }
}

/// `others` run a batch behind, on another core.
fn hash(
    input: Input,
    hasher: &mut Sm3,
    others: &mut [Sm3],
    toolbox: &Toolbox,
) -> std::io::Result<()> {
    toolbox.pipeline().run(
        input,
        |batch| hasher.write_all(batch.bytes()),
        |_| Ok(()),
        |bytes, ()| others.iter_mut().try_for_each(|other| other.write_all(bytes)),
    )
}

const MISTAKEN_IDS: [(&[u8], &str); 2] = [
    (b"", "the empty id, which OpenSSL 3.0 uses by default; if that is right, use --id ''"),
    (DEFAULT_ID, "the default id, 1234567812345678; if that is right, leave out --id"),
];
