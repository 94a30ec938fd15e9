//! `join` and `backup`: getting an account onto a device, and its recovery code.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use chisu_client::{Client, Error, Invitation, RecoveryCode};
use chisu_core::environment::Random;

use super::{Home, Session};
use crate::{passphrase, stdin, terminal};

#[derive(clap::Subcommand)]
pub enum Backup {
    /// Bring the backup on the relay up to date now. Other commands do so by themselves
    Create {
        /// Print a new recovery code, and void the old one
        #[arg(long)]
        new_code: bool,
    },
    /// Make this device the account's primary, in place of one that is lost
    Restore {
        /// The link from `admin invite NAME --restore`, or - to read it from standard input
        link: String,
        /// Take the recovery code from this file's first line [default: CHISU_RECOVERY_CODE, or a prompt]
        #[arg(long, value_name = "FILE")]
        code_file: Option<PathBuf>,
    },
}

pub fn join(home: &Home, link: String) -> anyhow::Result<()> {
    let (invitation, passphrase) = (invitation(link)?, home.passphrase.fresh()?);
    let client = match Client::join(&home.path, &invitation, &passphrase, home.options.clone()) {
        Err(error @ Error::NeedsRecoveryCode) => bail!("{error}: `chisu backup restore LINK`"),
        joined => joined?,
    };
    welcome(client, "joined")
}

pub fn backup(home: &Home, command: Backup) -> anyhow::Result<()> {
    match command {
        Backup::Create { new_code } => home.with(|session| create(session, new_code)),
        Backup::Restore { link, code_file } => {
            let invitation = invitation(link)?;
            let typed = passphrase::recovery_code(code_file.as_deref())?;
            // People keep the whole line that they were shown.
            let code = typed.rsplit(CODE_LABEL).next().unwrap_or_default().parse()?;
            let (passphrase, options) = (home.passphrase.fresh()?, home.options.clone());
            welcome(
                Client::restore(&home.path, &invitation, &code, &passphrase, options)?,
                "restored",
            )
        }
    }
}

fn create(session: &mut Session, new_code: bool) -> anyhow::Result<()> {
    ensure!(session.is_primary()?, Error::NotPrimary);
    // A new code is no use until the relay has a backup for it.
    session.sync()?;
    if new_code || !session.has_recovery_code()? {
        issue_code(session)?;
    }
    let written = session.back_up();
    session.is_online = written.is_ok();
    written.context("the relay keeps the earlier backup, under the code that it had")?;
    terminal::say("the backup is up to date");
    Ok(())
}

fn invitation(link: String) -> anyhow::Result<Invitation> {
    Ok(if link == "-" { stdin::whole("the link")? } else { link }.parse()?)
}

fn welcome(client: Client, how: &str) -> anyhow::Result<()> {
    Session::run(client, |session| {
        session.is_online = true;
        writeln!(io::stdout(), "{how} as {}", session.address())?;
        if session.is_primary()? && !session.has_recovery_code()? {
            issue_code(session)?;
        }
        Ok(())
    })
}

/// Prints first, so that a crash never leaves a backup under a code that nobody has seen.
fn issue_code(client: &mut Client) -> anyhow::Result<()> {
    let (code, mut out) = (RecoveryCode::random(&mut Random::system()), io::stdout());
    writeln!(out, "{CODE_LABEL} {code}").and_then(|()| out.flush())?;
    client
        .set_recovery_code(&code)
        .context("that code is void; run `chisu backup create --new-code`")?;
    terminal::say(
        "write the recovery code down, and keep it away from this device. It is shown only now, \
         and nothing else brings back your account and history if the device is lost",
    );
    Ok(())
}

const CODE_LABEL: &str = "recovery code:";
