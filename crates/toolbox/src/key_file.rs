//! Key files: an SM2 key in any form, and in a hybrid file a second PEM block after it.
//!
//! Other programs read the first block of a hybrid file, and so see an ordinary SM2 key.

use chisu_core::codec::{Malformed, V1, Wire};
use chisu_core::environment::Random;
use chisu_core::hybrid;
use chisu_core::passphrase::Cost;
use chisu_core::sealed::{self, Header, Identity, Opener, Recipient, Sealer};
use chisu_core::secret::Secret;
use chisu_crypto::sm2::SecretKey;
use chisu_formats::key::{self, Key};
use chisu_formats::{Bytes, pem, text};
use zeroize::Zeroizing;

/// The keys in one file.
pub struct KeyFile {
    /// The key that signs, and that other programs see.
    pub sm2: Key,
    hybrid: Option<Hybrid>,
}

/// A way to write a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// PKCS#8 or SubjectPublicKeyInfo, and then any hybrid key.
    Pem,
    /// PKCS#8 or SubjectPublicKeyInfo.
    Der,
    /// One line: the private number, or `04`, x and y.
    Hex,
}

/// Why a key file was not read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file holds no usable key.
    #[error(transparent)]
    Format(#[from] chisu_formats::Error),
    /// The hybrid key was written by a later release.
    #[error(transparent)]
    Version(#[from] Malformed),
    /// A private key was needed.
    #[error("this is a public key; give the private one")]
    NotPrivate,
    /// Only PEM can hold a hybrid key.
    #[error(
        "this form would lose the post-quantum key, and with it your sealed files; use PEM, or \
         copy the file's first block alone to convert just the SM2 key"
    )]
    WouldLoseHybrid,
}

/// The key for SM2 and ML-KEM-768 together, which has an SM2 half of its own.
enum Hybrid {
    Seed(Secret<32>),
    Public(Vec<u8>),
}

impl From<SecretKey> for KeyFile {
    fn from(key: SecretKey) -> Self {
        Self { sm2: Key::Private(key), hybrid: None }
    }
}

impl KeyFile {
    /// A new private key, with a post-quantum one for sealed files if `hybrid`.
    pub fn generate(hybrid: bool, random: &mut Random) -> Self {
        let hybrid = hybrid.then(|| Hybrid::Seed(Secret::random(random)));
        Self { hybrid, ..SecretKey::generate(random).into() }
    }

    /// Reads a file in any known form. An encrypted key needs its `passphrase`.
    pub fn read(file: &[u8], passphrase: Option<&str>) -> Result<Self, Error> {
        Ok(Self { sm2: Key::read(file, passphrase)?, hybrid: Hybrid::find(file)? })
    }

    /// Whether the file has a post-quantum key too.
    pub fn is_hybrid(&self) -> bool {
        self.hybrid.is_some()
    }

    /// The private SM2 key.
    pub fn private(&self) -> Result<&SecretKey, Error> {
        self.sm2.private().ok_or(Error::NotPrivate)
    }

    /// The same keys, without their secrets.
    pub fn to_public(&self) -> Self {
        let sm2 = match &self.sm2 {
            Key::Certified(key, certificate) => Key::Certified(*key, certificate.clone()),
            other => Key::Public(*other.public()),
        };
        Self { sm2, hybrid: self.hybrid.as_ref().map(|key| Hybrid::Public(key.public_bytes())) }
    }

    /// The public key. Only PEM keeps a post-quantum one.
    pub fn write_public(&self, format: Format) -> Result<Bytes, Error> {
        let key = self.sm2.public();
        Ok(match format {
            Format::Pem => self.to_public().armour("PUBLIC KEY", &key::to_spki(key)?)?,
            Format::Der => key::to_spki(key)?.into(),
            Format::Hex => text::hex_line(&key.to_bytes()),
        })
    }

    /// The private key, with no passphrase.
    pub fn write_private(&self, format: Format) -> Result<Bytes, Error> {
        let key = self.private()?;
        match format {
            Format::Pem => self.armour("PRIVATE KEY", &key::to_pkcs8(key)?),
            _ if self.is_hybrid() => Err(Error::WouldLoseHybrid),
            Format::Der => Ok(key::to_pkcs8(key)?),
            Format::Hex => Ok(text::hex_line(&*key.to_bytes())),
        }
    }

    fn armour(&self, label: &str, der: &[u8]) -> Result<Bytes, Error> {
        let second = self.hybrid.as_ref().map(Hybrid::to_pem).transpose()?.unwrap_or_default();
        Ok([pem::encode(label, der)?.as_bytes(), second.as_bytes()].concat().into())
    }
}

/// Starts a file that each key and the passphrase can open. A hybrid file's SM2 key is left out.
pub fn sealer(
    keys: &[&KeyFile],
    passphrase: Option<&str>,
    random: &mut Random,
) -> Result<Sealer, sealed::Error> {
    let hybrids: Vec<_> =
        keys.iter().flat_map(|key| &key.hybrid).map(Hybrid::public_bytes).collect();
    let plain = keys.iter().filter(|key| !key.is_hybrid());
    let recipients: Vec<_> = (plain.map(|key| Recipient::Sm2(key.sm2.public())))
        .chain(hybrids.iter().map(|key| Recipient::Hybrid(key)))
        .chain(passphrase.map(|text| Recipient::Passphrase(text, Cost::default())))
        .collect();
    Sealer::new(&recipients, random)
}

/// Whether a post-quantum key would be given for nothing, as another recipient has none.
pub fn is_mixed(keys: &[&KeyFile]) -> bool {
    keys.iter().any(|key| key.is_hybrid()) && !keys.iter().all(|key| key.is_hybrid())
}

/// Tries each private key, and the passphrase, on a sealed file's header.
pub fn unlock(
    header: &Header,
    keys: &[&KeyFile],
    passphrase: Option<&str>,
) -> Result<Opener, sealed::Error> {
    let hybrids: Vec<_> = keys.iter().filter_map(|key| key.hybrid.as_ref()?.secret()).collect();
    let identities: Vec<_> = (hybrids.iter().map(Identity::Hybrid))
        .chain(keys.iter().filter_map(|key| key.sm2.private()).map(Identity::Sm2))
        .chain(passphrase.map(Identity::Passphrase))
        .collect();
    header.unlock(&identities)
}

impl Hybrid {
    fn secret(&self) -> Option<hybrid::SecretKey> {
        match self {
            Self::Seed(seed) => Some(hybrid::SecretKey::from_seed(&**seed)),
            Self::Public(_) => None,
        }
    }

    fn public_bytes(&self) -> Vec<u8> {
        match self {
            Self::Seed(seed) => hybrid::SecretKey::from_seed(&**seed).public_bytes(),
            Self::Public(bytes) => bytes.clone(),
        }
    }

    fn to_pem(&self) -> Result<Zeroizing<String>, chisu_formats::Error> {
        let (label, body) = match self {
            Self::Seed(seed) => (PRIVATE_LABEL, &seed[..]),
            Self::Public(bytes) => (PUBLIC_LABEL, &bytes[..]),
        };
        pem::encode(label, &Bytes::new([&[V1::BYTE], body].concat()))
    }

    fn find(file: &[u8]) -> Result<Option<Self>, Error> {
        let text = text::decode(file);
        let blocks = pem::blocks(&text)?;
        let damaged = || chisu_formats::Error::Damaged("hybrid key");
        let labelled = |label| blocks.iter().find(|block| block.label == label);
        let Some(block) = labelled(PRIVATE_LABEL).or(labelled(PUBLIC_LABEL)) else {
            // A mangled block must not quietly turn the file into a plain SM2 key.
            let is_mangled = text.contains("CHISU") && text.contains("HYBRID");
            return if is_mangled { Err(damaged().into()) } else { Ok(None) };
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
