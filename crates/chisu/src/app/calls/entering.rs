//! Joining, unlocking and locking. The first two return the session's key.

use std::fs;
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use chisu_client::{Client, Invitation, RecoveryCode};
use chisu_core::private_files;
use serde::Deserialize;
use ts_rs::TS;

use super::Secret;
use crate::app::failure::{Cause, Failure, Outcome};
use crate::app::preferences::Language;
use crate::app::session::Desk;
use crate::app::state::{App, hold};

#[derive(Deserialize, TS)]
pub struct Join {
    link: Secret,
    passphrase: Secret,
    /// For an invitation that restores an account.
    code: Option<Secret>,
    /// Sets aside the device that is in the home, whose passphrase is lost or which is revoked.
    afresh: bool,
}

pub fn join(app: &App, Join { link, passphrase, code, afresh }: Join) -> Outcome<String> {
    let (invitation, home): (Invitation, _) = (link.0.parse()?, &app.home);
    let code: Option<RecoveryCode> = code.map(|code| code.0.parse()).transpose()?;
    app.wait_for_last_work();
    let session = app.enter(|options| {
        if app.session().is_some() {
            return Err(Failure::new(
                Cause::AlreadyJoined,
                "another window has unlocked this home",
            ));
        }
        let join = || match &code {
            Some(code) => Ok(Client::restore(home, &invitation, code, &passphrase.0, options)?),
            None => Ok(Client::join(home, &invitation, &passphrase.0, options)?),
        };
        if afresh { in_emptied(home, join) } else { join() }
    })?;
    Ok(session.key.reveal().into())
}

pub fn unlock(app: &App, passphrase: Secret) -> Outcome<String> {
    let session = app.enter(|options| Ok(Client::open(&app.home, &passphrase.0, options)?))?;
    Ok(session.key.reveal().into())
}

/// The one preference that a locked window may change.
pub fn set_language(app: &App, language: Language) -> Outcome<()> {
    let mut preferences = hold(&app.preferences);
    preferences.language = Some(language);
    Ok(preferences.save(&app.home)?)
}

/// Somebody is at the window. Only this and a file from the window put off the lock.
pub fn touch(desk: &mut Desk, (): ()) -> Outcome<()> {
    desk.session.touch();
    Ok(())
}

pub fn lock(desk: &mut Desk, (): ()) -> Outcome<()> {
    desk.app.lock_and(|| finish(desk));
    Ok(())
}

pub fn quit(desk: &mut Desk, (): ()) -> Outcome<()> {
    finish(desk);
    desk.app.quit.notify_one();
    Ok(())
}

/// Sends what is queued and backs up, if the relay is there. What is left waits for the next unlock.
fn finish(desk: &Desk) {
    if hold(&desk.session.health).connection.is_none()
        && let Ok(mut client) = desk.client.try_clone()
    {
        let (done, wait) = mpsc::channel();
        std::thread::spawn(move || {
            let is_done = client.sync().and_then(|_| client.back_up()).is_ok();
            drop(client);
            done.send(is_done)
        });
        wait.recv_timeout(LONGEST_FINISH).ok();
    }
}

/// Moves the home's device into a folder inside it, and moves it back if no other takes its place.
fn in_emptied(home: &Path, join: impl FnOnce() -> Outcome<Client>) -> Outcome<Client> {
    let aside = home.join(format!("{SET_ASIDE}{}", jiff::Timestamp::now().as_millisecond()));
    private_files::create_dir(&aside)?;
    let joined = move_device(home, &aside).and_then(|()| join());
    if joined.is_err() && !Client::exists(home)? {
        move_device(&aside, home)?;
        fs::remove_dir(aside)?;
    }
    joined
}

fn move_device(from: &Path, to: &Path) -> Outcome<()> {
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        let text = name.to_string_lossy();
        // A home can be any folder, so only what the SDK keeps there is moved.
        if text.starts_with("vault.db") || text == "files" {
            fs::rename(from.join(&name), to.join(&name))?;
        }
    }
    Ok(())
}

const SET_ASIDE: &str = "set-aside-";

/// How long a slow relay can keep the keys in memory after a lock.
const LONGEST_FINISH: Duration = Duration::from_secs(30);
