//! What lasts from unlocking to locking: the keys, and all that was made with them.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use chisu_client::{Chat, Client, EntryId, Link, RecoveryCode, Revision, Staged, Waker};
use tokio::sync::broadcast;

use super::events::{Event, Health};
use super::failure::{Failure, Outcome};
use super::guard::Token;
use super::state::{App, hold};
use super::transfer::Ticket;
use super::{sync, views};

pub struct Session {
    pub key: Token,
    pub waker: Waker,
    pub events: broadcast::Sender<Event>,
    pub health: Mutex<Health>,
    pub pending: Mutex<Pending>,
    /// Those that no call is using. The first is only ever cloned, and there is none once locked.
    clients: Mutex<Vec<Client>>,
    /// What the windows have been told of.
    told: Mutex<Revision>,
    /// By the wall clock, which unlike the steady one goes on while the machine sleeps.
    touched_at: Mutex<SystemTime>,
}

/// What one call leaves for a later one.
#[derive(Default)]
pub struct Pending {
    pub files: HashMap<String, Staged>,
    pub tickets: Vec<Ticket>,
    pub code: Option<RecoveryCode>,
    pub link: Option<Link>,
    /// Rises to end the wait for a new device.
    pub links_dropped: u64,
}

/// What a call works with.
pub struct Desk {
    pub app: Arc<App>,
    pub session: Arc<Session>,
    pub client: Client,
}

/// A request that holds the session's key.
pub struct Unlocked(pub Arc<App>, pub Arc<Session>);

impl Session {
    pub fn start(client: Client, waker: Waker) -> Outcome<Arc<Self>> {
        let (syncer, told) = (client.try_clone()?, client.revision()?);
        let session = Arc::new(Self {
            key: Token::random(),
            waker,
            events: broadcast::Sender::new(MAX_BACKLOG),
            health: Mutex::default(),
            pending: Mutex::default(),
            clients: Mutex::new(vec![client]),
            told: Mutex::new(told),
            touched_at: Mutex::new(SystemTime::now()),
        });
        let shared = session.clone();
        std::thread::spawn(move || sync::run(&shared, syncer));
        Ok(session)
    }

    /// A call that is under way keeps its client until it ends, which is soon once the waker is
    /// closed too.
    pub fn close(&self) {
        hold(&self.clients).clear();
        *hold(&self.pending) = Pending::default();
        self.tell(Event::Locked);
    }

    pub fn is_open(&self) -> bool {
        !hold(&self.clients).is_empty()
    }

    /// Gives `work` a client of its own, so that a slow call holds up no other.
    pub fn work<T>(
        self: Arc<Self>,
        app: Arc<App>,
        work: impl FnOnce(&mut Desk) -> Outcome<T>,
    ) -> Outcome<T> {
        let client = {
            let mut clients = hold(&self.clients);
            match &clients[..] {
                [first] => first.try_clone()?,
                _ => clients.pop().ok_or_else(Failure::locked)?,
            }
        };
        let mut desk = Desk { app, session: self.clone(), client };
        let outcome = work(&mut desk);
        let mut clients = hold(&self.clients);
        if (1..=MAX_SPARE_CLIENTS).contains(&clients.len()) {
            clients.push(desk.client);
        }
        outcome
    }

    pub fn tell(&self, event: Event) {
        // It fails only when no window is open.
        self.events.send(event).ok();
    }

    /// Tells the windows of what has changed in the vault.
    pub fn publish(&self, client: &Client) {
        let mut told = hold(&self.told);
        // After an error the changes stay untold, and the next sync reports the cause.
        if let Ok(Some(changes)) = client.changes(*told) {
            *told = changes.revision;
            let chats = changes.chats.iter().map(views::chat_id);
            self.tell(Event::Changed { chats: (!changes.people).then(|| chats.collect()) });
        }
    }

    /// Tells the windows of each hundredth of a message's file.
    pub fn meter(&self, message: EntryId) -> impl Fn(u64, u64) + Sync {
        let told = AtomicU64::new(u64::MAX);
        move |done, total| {
            let percent = done * 100 / total.max(1);
            if told.swap(percent, Ordering::Relaxed) != percent {
                self.tell(Event::Progress { id: message.to_string(), percent: Some(percent) });
            }
        }
    }

    pub fn touch(&self) {
        *hold(&self.touched_at) = SystemTime::now();
    }

    pub fn idle_for(&self) -> Duration {
        let mut touched_at = hold(&self.touched_at);
        // A clock that has been put back must not put off the lock.
        *touched_at = SystemTime::now().min(*touched_at);
        touched_at.elapsed().unwrap_or_default()
    }
}

impl Desk {
    pub fn chat(&self, id: &str) -> Outcome<Chat> {
        Ok(self.client.resolve_chat(id)?)
    }

    /// Has the windows show what was just written, and the relay hear of it.
    pub fn share(&self) {
        self.session.publish(&self.client);
        self.session.waker.wake();
    }

    /// Moves a message's file, while the windows show how far it has got.
    pub fn metered<T>(
        &mut self,
        message: EntryId,
        work: impl FnOnce(&mut Client, chisu_client::Meter<'_>) -> T,
    ) -> T {
        let outcome = work(&mut self.client, &self.session.meter(message));
        self.session.tell(Event::Progress { id: message.to_string(), percent: None });
        outcome
    }
}

impl FromRequestParts<Arc<App>> for Unlocked {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Outcome<Self> {
        Ok(Self(app.clone(), app.session_for(&parts.headers).ok_or_else(Failure::locked)?))
    }
}

const MAX_SPARE_CLIENTS: usize = 4;

/// A window that falls this many events behind is cut off, and reads everything again.
const MAX_BACKLOG: usize = 1024;
