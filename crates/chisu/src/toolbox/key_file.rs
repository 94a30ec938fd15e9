//! Key files as the command meets them: by path, and with a passphrase to ask for.

use std::ops::Deref;
use std::path::Path;

use anyhow::{Context, ensure};
use chisu_crypto::sm2::SecretKey;
use chisu_formats::Error::NeedsPassphrase;
use chisu_formats::key::Key;
use chisu_toolbox::key_file::{self, Error};

use super::Toolbox;

pub struct KeyFile {
    keys: key_file::KeyFile,
    name: String,
}

impl KeyFile {
    /// Asks for a passphrase only if the key has one.
    pub fn read(path: &Path, toolbox: &Toolbox) -> anyhow::Result<Self> {
        let (file, name) = (toolbox.read_key_file(path)?, path.display().to_string());
        let read = || {
            anyhow::Ok(match key_file::KeyFile::read(&file, None) {
                Err(Error::Format(NeedsPassphrase)) => {
                    key_file::KeyFile::read(&file, Some(&toolbox.passphrase.existing()?))?
                }
                read => read?,
            })
        };
        let keys = read().with_context(|| format!("cannot use the key in {name}"))?;
        Ok(Self { keys, name })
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

impl Deref for KeyFile {
    type Target = key_file::KeyFile;

    fn deref(&self) -> &Self::Target {
        &self.keys
    }
}
