//! The account: its settings, its recovery code and its devices.
//!
//! A call that hands the account to somebody takes the passphrase again, so that a minute at an
//! unlocked window is not enough.

use std::time::{Duration, Instant};

use chisu_client::{Error, RecoveryCode};
use chisu_core::environment::Random;
use chisu_link::LinkError;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::Secret;
use crate::app::failure::{Cause, Failure, Outcome};
use crate::app::people::{Names, Person};
use crate::app::preferences::Preferences;
use crate::app::session::Desk;
use crate::app::state::hold;
use crate::app::sync;

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    me: Person,
    primary: bool,
    /// It is the primary, and has no backup yet.
    needs_code: bool,
    read_receipts: bool,
    devices: Vec<Device>,
    max_text_bytes: usize,
    max_file_bytes: u64,
}

#[derive(Serialize, TS)]
struct Device {
    id: String,
    current: bool,
    revoked: bool,
    since: Option<u64>,
}

#[derive(Deserialize, TS)]
pub struct NewPassphrase {
    current: Secret,
    next: Secret,
}

pub fn account(Desk { client, .. }: &mut Desk, (): ()) -> Outcome<Account> {
    let devices = client.devices()?.into_iter().map(|device| Device {
        id: device.id.to_string(),
        current: device.is_this,
        revoked: device.is_revoked,
        since: device.since.map(|at| at.0),
    });
    let primary = client.is_primary()?;
    Ok(Account {
        me: Names::new(client).person(client.address()),
        primary,
        needs_code: primary && !client.has_recovery_code()?,
        read_receipts: client.sends_read_receipts()?,
        devices: devices.collect(),
        max_text_bytes: chisu_client::MAX_TEXT_BYTES,
        max_file_bytes: chisu_client::MAX_FILE_BYTES,
    })
}

pub fn set_preferences(desk: &mut Desk, preferences: Preferences) -> Outcome<()> {
    preferences.save(&desk.app.home)?;
    desk.session.touch();
    *hold(&desk.app.preferences) = preferences;
    Ok(())
}

pub fn set_read_receipts(desk: &mut Desk, on: bool) -> Outcome<()> {
    Ok(desk.client.set_read_receipts(on)?)
}

pub fn change_passphrase(
    desk: &mut Desk,
    NewPassphrase { current, next }: NewPassphrase,
) -> Outcome<()> {
    desk.app.check_passphrase(&current.0)?;
    Ok(desk.client.change_passphrase(&next.0)?)
}

/// The code counts only once it is kept, so no backup is ever under one that nobody has seen. The
/// first takes no passphrase.
pub fn new_recovery_code(desk: &mut Desk, passphrase: Secret) -> Outcome<String> {
    if desk.client.has_recovery_code()? {
        desk.app.check_passphrase(&passphrase.0)?;
    }
    let code = RecoveryCode::random(&mut Random::system());
    Ok(hold(&desk.session.pending).code.insert(code).to_string())
}

/// Takes the code that the window showed, since another window may have been shown a later one.
pub fn keep_recovery_code(desk: &mut Desk, shown: Secret) -> Outcome<()> {
    let shown = shown.0.parse()?;
    let code = hold(&desk.session.pending).code.clone().filter(|code| *code == shown);
    let code =
        code.ok_or_else(|| Failure::new(Cause::CodeReplaced, "another window has a newer code"))?;
    desk.client.set_recovery_code(&code)?;
    // Until this succeeds the relay has no backup that the code opens, so the window stays on it.
    back_up(desk, ())?;
    hold(&desk.session.pending).code = None;
    Ok(())
}

pub fn back_up(desk: &mut Desk, (): ()) -> Outcome<()> {
    desk.client.back_up()?;
    sync::report(&desk.session, |health| health.backup = None);
    Ok(())
}

pub fn start_link(desk: &mut Desk, passphrase: Secret) -> Outcome<String> {
    desk.app.check_passphrase(&passphrase.0)?;
    drop_link(desk, ())?;
    let link = desk.client.start_link()?;
    Ok(hold(&desk.session.pending).link.insert(link).invitation().to_string())
}

/// Waits for the new device, until the link is dropped or the app is locked. Returns its id.
pub fn finish_link(Desk { session, client, .. }: &mut Desk, (): ()) -> Outcome<String> {
    let (link, dropped) = {
        let mut pending = hold(&session.pending);
        (pending.link.take(), pending.links_dropped)
    };
    let (mut link, start) = (link.ok_or(Error::LinkTimedOut)?, Instant::now());
    let is_wanted =
        || hold(&session.pending).links_dropped == dropped && !session.waker.is_closed();
    let mut failure = Error::LinkTimedOut;
    while start.elapsed() < LINK_PATIENCE && is_wanted() {
        match client.poll_link(&mut link, &|_, _| ()) {
            Ok(Some(device)) => return Ok(device.to_string()),
            Ok(None) | Err(Error::Link(LinkError::Broken(_) | LinkError::Unreachable(_))) => {
                std::thread::sleep(LINK_PAUSE)
            }
            Err(error) => {
                failure = error;
                break;
            }
        }
    }
    // With no time left, this only revokes a device that had begun to join.
    client.finish_link(link, Duration::ZERO, &|_, _| ()).ok();
    Err(failure.into())
}

pub fn drop_link(desk: &mut Desk, (): ()) -> Outcome<()> {
    let mut pending = hold(&desk.session.pending);
    (pending.link, pending.links_dropped) = (None, pending.links_dropped + 1);
    Ok(())
}

pub fn revoke_device(desk: &mut Desk, id: String) -> Outcome<()> {
    Ok(desk.client.revoke_device(id.parse()?)?)
}

const LINK_PATIENCE: Duration = Duration::from_mins(10);
const LINK_PAUSE: Duration = Duration::from_millis(250);
