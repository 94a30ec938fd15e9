//! Key files: an SM2 key in any form, and in a hybrid file a second PEM block after it.
//!
//! Other programs read the first block of a hybrid file, and so see an ordinary SM2 key.

use std::path::Path;

use anyhow::{Context, ensure};
use chisu_core::codec::{V1, Wire};
use chisu_core::hybrid;
use chisu_core::secret::Secret;
use chisu_crypto::sm2::SecretKey;
use chisu_formats::key::Key;
use chisu_formats::{Bytes, Error, pem, text};
use zeroize::Zeroizing;

use super::Toolbox;

pub struct KeyFile {
    pub sm2: Key,
    pub hybrid: Option<Hybrid>,
    name: String,
}

/// The key for SM2 and ML-KEM-768 together, which has an SM2 half of its own.
pub enum Hybrid {
    Seed(Secret<32>),
    Public(Vec<u8>),
}

impl KeyFile {
    /// Asks for a passphrase only if the key has one.
    pub fn read(path: &Path, toolbox: &Toolbox) -> anyhow::Result<Self> {
        let (file, name) = (toolbox.read_key_file(path)?, path.display().to_string());
        let read = || {
            let sm2 = match Key::read(&file, None) {
                Err(Error::NeedsPassphrase) => {
                    Key::read(&file, Some(&toolbox.passphrase.existing()?))?
                }
                read => read?,
            };
            anyhow::Ok((sm2, Hybrid::find(&file)?))
        };
        let (sm2, hybrid) = read().with_context(|| format!("cannot use the key in {name}"))?;
        Ok(Self { sm2, hybrid, name })
    }

    /// A key to encrypt to. A digest or half of a point would pass for a bare private key, and
    /// nobody could open the result.
    pub fn read_recipient(path: &Path, toolbox: &Toolbox) -> anyhow::Result<Self> {
        let file = Self::read(path, toolbox)?;
        ensure!(
            !matches!(file.sm2, Key::Integer(_)),
            "{} holds one bare number, which is not a public key; if it is a private key, \
             `chisu key public` gives its public half",
            file.name
        );
        Ok(file)
    }

    pub fn private(&self) -> anyhow::Result<&SecretKey> {
        let name = &self.name;
        self.sm2
            .private()
            .with_context(|| format!("{name} holds a public key; name the private one"))
    }
}

impl Hybrid {
    pub fn secret(&self) -> Option<hybrid::SecretKey> {
        match self {
            Self::Seed(seed) => Some(hybrid::SecretKey::from_seed(&**seed)),
            Self::Public(_) => None,
        }
    }

    pub fn public_bytes(&self) -> Vec<u8> {
        match self {
            Self::Seed(seed) => hybrid::SecretKey::from_seed(&**seed).public_bytes(),
            Self::Public(bytes) => bytes.clone(),
        }
    }

    pub fn to_pem(&self) -> Result<Zeroizing<String>, Error> {
        let (label, body) = match self {
            Self::Seed(seed) => (PRIVATE_LABEL, &seed[..]),
            Self::Public(bytes) => (PUBLIC_LABEL, &bytes[..]),
        };
        pem::encode(label, &Bytes::new([&[V1::BYTE], body].concat()))
    }

    fn find(file: &[u8]) -> anyhow::Result<Option<Self>> {
        let text = text::decode(file);
        let (blocks, damaged) = (pem::blocks(&text)?, || Error::Damaged("hybrid key"));
        let labelled = |label| blocks.iter().find(|block| block.label == label);
        let Some(block) = labelled(PRIVATE_LABEL).or(labelled(PUBLIC_LABEL)) else {
            // A mangled block must not quietly turn the file into a plain SM2 key.
            ensure!(!(text.contains("CHISU") && text.contains("HYBRID")), damaged());
            return Ok(None);
        };
        let (version, body) = block.content.split_at_checked(1).ok_or_else(damaged)?;
        V1::from_wire(version)?;
        Ok(Some(if block.label == PRIVATE_LABEL {
            Self::Seed(Secret::from_slice(body).ok_or_else(damaged)?)
        } else {
            hybrid::PublicKey::from_bytes(body).map_err(|_| damaged())?;
            Self::Public(body.to_vec())
        }))
    }
}

const PRIVATE_LABEL: &str = "CHISU HYBRID PRIVATE KEY";
const PUBLIC_LABEL: &str = "CHISU HYBRID PUBLIC KEY";
