//! Where a passphrase or a recovery code comes from: a file, the environment or a prompt, and never
//! an argument.

use std::env::{self, VarError};
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use zeroize::Zeroizing;

use crate::{stdin, text};

pub type Passphrase = Zeroizing<String>;

#[derive(clap::Args)]
pub struct Source {
    /// Take the passphrase from this file's first line [default: CHISU_PASSPHRASE, or a prompt]
    #[arg(long, global = true, value_name = "FILE", display_order = 101)]
    passphrase_file: Option<PathBuf>,
}

impl Source {
    pub fn file(&self) -> Option<&Path> {
        self.passphrase_file.as_deref()
    }

    /// A passphrase that opens something. Other programs allow an empty one.
    pub fn existing(&self) -> anyhow::Result<Passphrase> {
        CURRENT.get(self.file(), Origin::ask_once)
    }

    /// A passphrase that will lock something, so a prompt asks for it twice.
    pub fn fresh(&self) -> anyhow::Result<Passphrase> {
        CURRENT.get(self.file(), Origin::ask_twice).and_then(not_empty)
    }
}

/// The passphrase that takes the current one's place.
pub fn replacement(file: Option<&Path>) -> anyhow::Result<Passphrase> {
    NEW.get(file, Origin::ask_twice).and_then(not_empty)
}

pub fn recovery_code(file: Option<&Path>) -> anyhow::Result<Passphrase> {
    CODE.get(file, Origin::ask_once)
}

fn not_empty(passphrase: Passphrase) -> anyhow::Result<Passphrase> {
    ensure!(!passphrase.is_empty(), chisu_core::passphrase::PassphraseError::Empty);
    Ok(passphrase)
}

struct Origin {
    flag: &'static str,
    variable: &'static str,
    prompt: &'static str,
}

const CURRENT: Origin =
    Origin { flag: "--passphrase-file", variable: "CHISU_PASSPHRASE", prompt: "Passphrase" };
const NEW: Origin = Origin {
    flag: "--new-passphrase-file",
    variable: "CHISU_NEW_PASSPHRASE",
    prompt: "New passphrase",
};
const CODE: Origin =
    Origin { flag: "--code-file", variable: "CHISU_RECOVERY_CODE", prompt: "Recovery code" };

impl Origin {
    fn noun(&self) -> String {
        self.prompt.to_lowercase()
    }

    fn get(
        &self,
        file: Option<&Path>,
        ask: fn(&Self) -> anyhow::Result<Passphrase>,
    ) -> anyhow::Result<Passphrase> {
        Ok(match (file, env::var(self.variable)) {
            (Some(path), _) => first_line(path).with_context(|| {
                format!("cannot read a {} from {}", self.noun(), path.display())
            })?,
            (None, Ok(value)) => value.into(),
            (None, Err(VarError::NotPresent)) => ask(self)?,
            (None, Err(VarError::NotUnicode(_))) => {
                bail!("{} is not UTF-8; set it from a UTF-8 terminal", self.variable)
            }
        })
    }

    fn ask_once(&self) -> anyhow::Result<Passphrase> {
        self.ask(self.prompt)
    }

    fn ask_twice(&self) -> anyhow::Result<Passphrase> {
        let first = self.ask_once()?;
        ensure!(first == self.ask("Once more")?, "the two passphrases differ; try again");
        Ok(first)
    }

    fn ask(&self, prompt: &str) -> anyhow::Result<Passphrase> {
        let Self { flag, variable, .. } = self;
        let typed = rpassword::prompt_password(format!("{prompt}: ")).map(Zeroizing::new);
        typed.with_context(|| {
            format!("cannot ask for a {}, so use {flag} or {variable}", self.noun())
        })
    }
}

fn first_line(path: &Path) -> anyhow::Result<Passphrase> {
    let file = File::open(path)?;
    stdin::claim_if_same(&file)?;
    Ok(text::lines(file).next().transpose()?.unwrap_or_default().into())
}
