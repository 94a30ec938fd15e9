//! Sending, and acting on messages.

use chisu_client::{Draft, EntryId};
use serde::Deserialize;
use ts_rs::TS;

use super::OneMessage;
use crate::app::failure::{Cause, Failure, Outcome};
use crate::app::session::Desk;
use crate::app::state::hold;

#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Post {
    chat: String,
    text: String,
    /// A handle from `stage`.
    file: Option<String>,
    reply_to: Option<String>,
    mentions: Vec<String>,
}

#[derive(Deserialize, TS)]
pub struct Wording {
    id: String,
    text: String,
}

#[derive(Deserialize, TS)]
pub struct Forward {
    id: String,
    to: String,
}

pub fn send(desk: &mut Desk, Post { chat, text, file, reply_to, mentions }: Post) -> Outcome<()> {
    let take = |handle: String| hold(&desk.session.pending).files.remove(&handle);
    let gone = || Failure::new(Cause::Other, "the file is no longer ready; attach it again");
    let file = file.map(|handle| take(handle).ok_or_else(gone)).transpose()?;
    let mentions =
        mentions.iter().map(|who| desk.client.resolve(who)).collect::<Result<Vec<_>, _>>()?;
    let reply_to = reply_to.map(|id| id.parse()).transpose()?;
    let draft = Draft {
        text: &text,
        file: file.as_ref(),
        reply_to,
        mentions: &mentions,
        ..Draft::default()
    };
    for id in desk.client.queue_all(desk.chat(&chat)?, &[draft])? {
        upload(desk, id)?;
    }
    Ok(())
}

pub fn edit(desk: &mut Desk, Wording { id, text }: Wording) -> Outcome<()> {
    Ok(desk.client.edit(id.parse()?, &text).map(drop)?)
}

pub fn recall(desk: &mut Desk, OneMessage { id }: OneMessage) -> Outcome<()> {
    Ok(desk.client.recall(id.parse()?).map(drop)?)
}

/// An empty text takes the reaction back.
pub fn react(desk: &mut Desk, Wording { id, text }: Wording) -> Outcome<()> {
    Ok(desk.client.react(id.parse()?, &text).map(drop)?)
}

pub fn forward(desk: &mut Desk, Forward { id, to }: Forward) -> Outcome<()> {
    let (id, to) = (id.parse()?, desk.chat(&to)?);
    let copy = desk.metered(id, |client, meter| client.forward(id, to, meter))?;
    upload(desk, copy)
}

/// Sends a failed message again, as a new one that takes its place.
pub fn resend(desk: &mut Desk, OneMessage { id }: OneMessage) -> Outcome<()> {
    let id = id.parse()?;
    let copy = desk.metered(id, |client, meter| client.resend(id, meter))?;
    upload(desk, copy)
}

/// A message's file goes on a thread of its own, so that mail keeps coming meanwhile. If that
/// fails, a sync takes over.
fn upload(desk: &Desk, id: EntryId) -> Outcome<()> {
    if !desk.client.entry(id)?.has_file() {
        return Ok(());
    }
    let (app, session) = (desk.app.clone(), desk.session.clone());
    std::thread::spawn(move || {
        session.work(app, |desk| {
            let uploaded = desk.metered(id, |client, meter| client.upload(id, meter));
            desk.share();
            Ok(uploaded?)
        })
    });
    Ok(())
}
