//! What the app tells its windows unasked: one JSON value a line, on a response that stays open.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use chisu_client::Client;
use futures_util::{StreamExt, stream};
use serde::Serialize;
use ts_rs::TS;

use super::failure::Failure;
use super::preferences::Preferences;
use super::state::{App, hold};

#[derive(Clone, Serialize, TS)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Event {
    /// The first of each stream. Whatever the window knew before may be out of date.
    Hello {
        proof: String,
        phase: Phase,
        preferences: Preferences,
        health: Health,
    },
    /// These conversations are different, or with no list any may be. So may contacts, groups and devices.
    Changed {
        chats: Option<Vec<String>>,
    },
    /// Its pin, its mute or its draft is different.
    Shelved {
        chat: String,
    },
    Health(Health),
    /// How much of a message's file has moved, or none once that has ended.
    Progress {
        id: String,
        percent: Option<u64>,
    },
    Locked,
}

/// What this window may do.
#[derive(Clone, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Phase {
    New,
    Locked,
    Open,
}

/// What is keeping messages from going.
#[derive(Clone, Default, PartialEq, Serialize, TS)]
pub struct Health {
    pub connection: Option<Failure>,
    pub delayed: Vec<Delayed>,
    /// Why the relay last refused the backup.
    pub backup: Option<Failure>,
}

#[derive(Clone, PartialEq, Serialize, TS)]
pub struct Delayed {
    pub chat: String,
    pub why: Failure,
}

pub async fn stream(State(app): State<Arc<App>>, headers: HeaderMap) -> impl IntoResponse {
    // Subscribed first, so that nothing falls between the hello and the rest.
    let session = app.session_for(&headers).map(|session| (session.events.subscribe(), session));
    let (phase, health, events) = match session {
        Some((events, session)) if session.is_open() => {
            (Phase::Open, hold(&session.health).clone(), Some(events))
        }
        // A vault that cannot be read says why when it is unlocked.
        _ if Client::exists(&app.home).unwrap_or(true) => (Phase::Locked, Health::default(), None),
        _ => (Phase::New, Health::default(), None),
    };
    let (proof, preferences) = (app.proof.reveal().into(), *hold(&app.preferences));
    let later = stream::unfold(events, |events| async {
        let Some(mut events) = events else { return std::future::pending().await };
        let event = events.recv().await.ok()?;
        // A locked session may still be at its last work, of which no window hears.
        let rest = (!matches!(event, Event::Locked)).then_some(events);
        Some((event, rest))
    });
    let events = stream::iter([Event::Hello { proof, phase, preferences, health }]).chain(later);
    let lines = events.map(|event| serde_json::to_string(&event).map(|line| line + "\n"));
    ([(CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(lines))
}
