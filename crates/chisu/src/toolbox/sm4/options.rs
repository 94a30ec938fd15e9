//! The options of `chisu sm4`, and the cipher that they describe.

use std::path::PathBuf;

use anyhow::Context;
use chisu_crypto::sm4::{self, Block, Ccm, Gcm, KEY_LEN, Xts, XtsStandard};
use chisu_formats::kdf::{Digest, OpensslEnc};
use chisu_formats::text;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use zeroize::Zeroizing;

use super::Cipher;
use crate::toolbox::files::{Encoding, Files};
use crate::toolbox::{Toolbox, hex_option, usage_error};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("secret").required(true))]
pub struct Args {
    /// The other system's mode. Only gcm and ccm show changes; for your own files, use `chisu seal`
    #[arg(long, ignore_case = true)]
    mode: Mode,
    /// The key: 32 hex digits, or 64 for xts. Other users can see arguments, but not --key-file
    #[arg(long, value_name = "HEX", group = "secret")]
    key: Option<String>,
    /// A file with the key, as hex, base64 or its bare bytes
    #[arg(long, value_name = "FILE", group = "secret")]
    key_file: Option<PathBuf>,
    /// The IV, the nonce or the tweak. Never use one twice with the same key
    #[arg(long, value_name = "HEX", conflicts_with = "openssl")]
    iv: Option<String>,
    /// Data that gcm and ccm authenticate, but do not encrypt
    #[arg(long, value_name = "HEX", conflicts_with = "openssl")]
    aad: Option<String>,
    /// How ecb and cbc fill the last block [default: pkcs7]
    #[arg(long, ignore_case = true)]
    padding: Option<Padding>,
    /// How the ciphertext is written or read [default: binary]
    #[arg(long)]
    pub encoding: Option<Encoding>,
    /// Use a passphrase, and the format of `openssl enc -pbkdf2`
    #[arg(long, group = "secret")]
    openssl: bool,
    /// OpenSSL's -md [default: sha256]
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = digests())]
    #[arg(conflicts_with_all = ["key", "key_file"])]
    digest: Option<Digest>,
    /// OpenSSL's -iter [default: 10000]
    #[arg(long, value_name = "N", conflicts_with_all = ["key", "key_file", "no_pbkdf2"])]
    iterations: Option<u32>,
    /// For `openssl enc` without -pbkdf2 or -iter, whose passphrases are quick to guess
    #[arg(long, conflicts_with_all = ["key", "key_file"])]
    no_pbkdf2: bool,
    /// OpenSSL's -saltlen, or 0 for its -nosalt [default: 8]
    #[arg(long, value_name = "N", alias = "saltlen", conflicts_with_all = ["key", "key_file"])]
    #[arg(value_parser = clap::value_parser!(u8).range(..=16))]
    salt_length: Option<u8>,
    #[command(flatten)]
    pub files: Files,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Mode {
    /// Shows changes. A 16-byte tag follows the ciphertext
    Gcm,
    /// Shows changes. A 16-byte tag follows the ciphertext
    Ccm,
    /// Does not show changes: prefer `chisu seal`
    Cbc,
    /// Does not show changes or a wrong key: prefer `chisu seal`
    Ctr,
    /// Does not show changes or a wrong key: prefer `chisu seal`
    Cfb,
    /// Does not show changes or a wrong key: prefer `chisu seal`
    Ofb,
    /// Does not show changes, and gives patterns away: prefer `chisu seal`
    Ecb,
    /// One data unit of GB/T 17964. Does not show changes or a wrong key: prefer `chisu seal`
    Xts,
    /// One data unit of IEEE 1619. Does not show changes or a wrong key: prefer `chisu seal`
    XtsIeee,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Padding {
    /// What Java calls PKCS5Padding
    #[value(alias = "pkcs5")]
    Pkcs7,
    /// Zeros, which decryption cannot tell from zeros that end the message
    Zero,
    /// The message must be whole blocks
    None,
}

/// Where the cipher comes from.
pub enum Keying {
    Given(Cipher),
    Passphrase { kdf: OpensslEnc, salt_len: usize },
}

impl Args {
    pub fn keying(&self, toolbox: &Toolbox) -> anyhow::Result<Keying> {
        use Mode::{Cbc, Ecb};
        let is_classic = matches!(self.mode, Ecb | Cbc | Mode::Ctr | Mode::Cfb | Mode::Ofb);
        if !matches!(self.mode, Ecb | Cbc)
            && self.padding.is_some_and(|padding| padding != Padding::None)
        {
            usage_error("only --mode ecb and cbc have padding; leave out --padding");
        }
        if !self.is_authenticated() && self.aad.is_some() {
            usage_error("only --mode gcm and ccm authenticate data; leave out --aad");
        }
        if self.openssl {
            if !is_classic {
                usage_error("`openssl enc` has only the modes cbc, ctr, cfb, ofb and ecb");
            }
            let salt_len = self.salt_length.unwrap_or(8).into();
            if self.no_pbkdf2 && !matches!(salt_len, 0 | 8) {
                usage_error("without -pbkdf2, OpenSSL ignores -saltlen; leave out --salt-length");
            }
            let iterations = (!self.no_pbkdf2).then_some(self.iterations.unwrap_or(10_000));
            let kdf = OpensslEnc { digest: self.digest.unwrap_or(Digest::Sha256), iterations };
            return Ok(Keying::Passphrase { kdf, salt_len });
        }
        let iv = self.iv();
        let block = iv.first_chunk().copied().unwrap_or_default();
        let aad =
            self.aad.as_ref().map(|aad| hex_option("--aad", aad).to_vec()).unwrap_or_default();
        let xts = |standard| {
            let key = Box::new(Xts::new(&*self.key(toolbox)?, standard));
            anyhow::Ok(Cipher::Xts { key, tweak: block })
        };
        Ok(Keying::Given(match self.mode {
            Mode::Gcm => {
                Cipher::Gcm { key: Box::new(Gcm::new(&*self.key(toolbox)?)), nonce: iv, aad }
            }
            Mode::Ccm => Cipher::Ccm { key: Ccm::new(&*self.key(toolbox)?), nonce: iv, aad },
            Mode::Xts => xts(XtsStandard::Gb)?,
            Mode::XtsIeee => xts(XtsStandard::Ieee)?,
            _ => self.classic(self.key(toolbox)?, block),
        }))
    }

    pub fn pads_with_zeros(&self) -> bool {
        self.padding == Some(Padding::Zero)
    }

    pub fn is_authenticated(&self) -> bool {
        matches!(self.mode, Mode::Gcm | Mode::Ccm)
    }

    /// The cipher for a mode that `openssl enc` has.
    pub fn classic(&self, key: Zeroizing<[u8; KEY_LEN]>, iv: Block) -> Cipher {
        let padding = match self.padding {
            None | Some(Padding::Pkcs7) => sm4::Padding::Pkcs7,
            Some(Padding::Zero) => sm4::Padding::Zero,
            Some(Padding::None) => sm4::Padding::None,
        };
        let mode = match self.mode {
            Mode::Ecb => sm4::Mode::Ecb(padding),
            Mode::Ctr => sm4::Mode::Ctr(iv),
            Mode::Cfb => sm4::Mode::Cfb(iv),
            Mode::Ofb => sm4::Mode::Ofb(iv),
            _ => sm4::Mode::Cbc(iv, padding),
        };
        Cipher::Classic(key, mode)
    }

    fn iv(&self) -> Vec<u8> {
        let iv = self.iv.as_ref().map(|iv| hex_option("--iv", iv).to_vec()).unwrap_or_default();
        let (lengths, rule) = match self.mode {
            Mode::Ecb => (0..=0, "--mode ecb has no IV; leave out --iv"),
            Mode::Gcm => {
                (1..=usize::MAX, "--mode gcm needs a nonce: --iv with, usually, 24 hex digits")
            }
            Mode::Ccm => (7..=13, "--mode ccm needs a nonce: --iv with 14 to 26 hex digits"),
            _ => (
                16..=16,
                "this mode needs --iv with 32 hex digits; for an IV of 16 characters, give their hex",
            ),
        };
        if lengths.contains(&iv.len()) { iv } else { usage_error(rule) }
    }

    /// The length tells the form.
    fn key<const N: usize>(&self, toolbox: &Toolbox) -> anyhow::Result<Zeroizing<[u8; N]>> {
        let fitting = |bytes: &[u8]| bytes.try_into().ok().map(Zeroizing::new);
        let digits = 2 * N;
        let Some(path) = &self.key_file else {
            let key = self.key.as_ref().and_then(|key| text::Encoding::Hex.decode(key));
            return Ok(key.and_then(|key| fitting(&key)).unwrap_or_else(|| {
                usage_error(format_args!(
                    "--key needs {digits} hex digits; for a key of {N} characters, use --key-file"
                ))
            }));
        };
        let file = toolbox.read_key_file(path)?;
        let line = text::decode(&file);
        let line = line.trim_end_matches(['\r', '\n']);
        let decoded =
            text::Encoding::Hex.decode(line).or_else(|| text::Encoding::Base64.decode(line));
        // A line ending or a byte-order mark must not make up for missing characters.
        let is_text = !line.contains(char::REPLACEMENT_CHARACTER);
        let bare = if is_text { line.as_bytes() } else { &file };
        // In hex, half of an XTS key is as long as the whole key's bare bytes.
        let is_half = N > KEY_LEN && decoded.as_ref().is_some_and(|bytes| bytes.len() == KEY_LEN);
        let key = decoded.and_then(|bytes| fitting(&bytes)).or_else(|| fitting(bare));
        key.filter(|_| !is_half).with_context(|| {
            format!("{} holds no key: expected {N} bytes, bare or as hex or base64", path.display())
        })
    }
}

fn digests() -> impl TypedValueParser<Value = Digest> {
    PossibleValuesParser::new(Digest::NAMES.map(|(name, _)| name)).try_map(|name| {
        let mut known = Digest::NAMES.into_iter();
        known
            .find(|(known, _)| known.eq_ignore_ascii_case(&name))
            .map(|(_, digest)| digest)
            .ok_or("unknown digest")
    })
}
