//! Passing on what has been queued, and the exception that says how far it got.

use std::fmt::Display;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use chisu_client::{Chat, Client, EntryId, Error, Staged, Status};
use chisu_link::{LinkError, Refusal};
use pyo3::prelude::*;

use crate::buffer::Input;
use crate::error::{Result, SendFailed, StillQueued, invalid};

#[derive(FromPyObject)]
pub enum Attachment {
    Path(PathBuf),
    Named(String, Input),
}

impl Attachment {
    pub fn stage(self, client: &Client) -> std::result::Result<Staged, Error> {
        match self {
            Self::Path(path) => client.stage_file(&path, &|_, _| ()),
            Self::Named(name, content) => client.stage(&name, &content[..], &|_, _| ()),
        }
    }
}

/// Tries `work` again after a sync, if what stopped it may be out of date.
pub fn with_news<T>(
    client: &mut Client,
    mut work: impl FnMut(&mut Client) -> std::result::Result<T, Error>,
) -> Result<T> {
    match work(client) {
        Err(
            Error::NoSuchGroup(_) | Error::Rule(_) | Error::NotInGroup(_) | Error::NoSuchEntry(_),
        ) => {
            client.sync()?;
            Ok(work(client)?)
        }
        outcome => Ok(outcome?),
    }
}

/// Syncs until the relay has the messages or, with `wait`, their recipients do. With no ids, it is
/// a group's change that has been queued.
pub fn see_through(
    client: &mut Client,
    chat: &Chat,
    ids: &[EntryId],
    wait: Option<Duration>,
) -> Result<Vec<String>> {
    let (start, mut unsettled) = (Instant::now(), ids);
    let names: Vec<_> = ids.iter().map(ToString::to_string).collect();
    let failed = |why: &dyn Display| SendFailed::new_err((why.to_string(), names.clone()));
    loop {
        let obstacle = match client.sync() {
            Ok(report) => report.delayed.get(chat).map(ToString::to_string),
            Err(error) if is_revoked(&error) => return Err(failed(&error).into()),
            Err(error) => Some(error.to_string()),
        };
        while let Some(&id) = unsettled.first() {
            match client.status(id)? {
                Status::Failed(why) => return Err(failed(&why).into()),
                Status::Queued => break,
                Status::Sent if wait.is_some() => break,
                _ => unsettled = &unsettled[1..],
            }
        }
        if unsettled.is_empty() && (obstacle.is_none() || !ids.is_empty()) {
            return Ok(names);
        }
        let Some(left) = wait.and_then(|wait| wait.checked_sub(start.elapsed())) else {
            let why = obstacle.as_deref().unwrap_or("no receipt has come yet");
            return Err(StillQueued::new_err((format!("kept in the outbox: {why}"), names)).into());
        };
        if obstacle.is_some() || client.wait(left).is_err() {
            std::thread::sleep(RETRY_PAUSE.min(left));
        }
    }
}

/// Whether the relay has shut this device out for good.
pub fn is_revoked(error: &Error) -> bool {
    matches!(error, Error::Link(LinkError::Refused(Refusal::Revoked)))
}

pub fn seconds(value: f64) -> PyResult<Duration> {
    match Duration::try_from_secs_f64(value) {
        Err(_) if value > 0.0 => Ok(Duration::MAX),
        other => other.map_err(|_| invalid("a time must be a number of seconds, from 0 up")),
    }
}

const RETRY_PAUSE: Duration = Duration::from_secs(1);
