//! What lasts for a whole launch: its token, its preferences, and whether it is locked.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock};

use axum::http::HeaderMap;
use chisu_client::{Client, Options, Waker};
use tokio::sync::Notify;

use super::failure::Outcome;
use super::guard::{KEY_HEADER, Token};
use super::preferences::Preferences;
use super::session::Session;
use crate::process;

pub struct App {
    pub home: PathBuf,
    /// As a browser writes it: `http://127.0.0.1:7444`.
    pub origin: String,
    pub token: Token,
    /// A window that connects again knows this process by it, and not whatever took its port.
    pub proof: Token,
    pub options: Options,
    pub preferences: Mutex<Preferences>,
    pub quit: Notify,
    /// Held while a locked session does its last work.
    finishing: RwLock<()>,
    session: Mutex<Option<Arc<Session>>>,
    /// Guesses at the passphrase take turns, and so do changes to the home.
    entering: Mutex<()>,
}

impl App {
    pub fn new(home: &Path, address: SocketAddr) -> anyhow::Result<Arc<Self>> {
        Ok(Arc::new(Self {
            home: home.into(),
            origin: format!("http://{address}"),
            token: Token::random(),
            proof: Token::random(),
            options: Options { threads: process::threads()?, ..Options::default() },
            preferences: Mutex::new(Preferences::load(home)),
            quit: Notify::new(),
            finishing: RwLock::default(),
            session: Mutex::default(),
            entering: Mutex::default(),
        }))
    }

    /// Unlocks with the client that `open` gives. A further window proves itself in the same way,
    /// and shares the first one's session.
    pub fn enter(&self, open: impl FnOnce(Options) -> Outcome<Client>) -> Outcome<Arc<Session>> {
        let (_turn, mut options) = (hold(&self.entering), self.options.clone());
        let waker = Waker::install(&mut options);
        let client = open(options)?;
        if let Some(session) = self.session() {
            session.touch();
            return Ok(session);
        }
        let session = Session::start(client, waker)?;
        Ok(hold(&self.session).insert(session).clone())
    }

    pub fn check_passphrase(&self, passphrase: &str) -> Outcome<()> {
        let _turn = hold(&self.entering);
        Ok(Client::open(&self.home, passphrase, self.options.clone()).map(drop)?)
    }

    pub fn session(&self) -> Option<Arc<Session>> {
        self.lock_if_idle();
        hold(&self.session).clone()
    }

    /// The session, if the request holds its key.
    pub fn session_for(&self, headers: &HeaderMap) -> Option<Arc<Session>> {
        self.session().filter(|session| session.key.is_in(headers, KEY_HEADER))
    }

    /// Locks the windows at once, and cuts off the relay after `last_work`.
    pub fn lock_and(&self, last_work: impl FnOnce()) {
        let _finishing = self.finishing.read().unwrap_or_else(PoisonError::into_inner);
        let Some(session) = hold(&self.session).take() else { return };
        session.close();
        last_work();
        session.waker.close();
    }

    /// Waits until no locked session uses the vault, so that it can be moved.
    pub fn wait_for_last_work(&self) {
        drop(self.finishing.write());
    }

    pub fn lock_if_idle(&self) {
        let limit = u64::from(hold(&self.preferences).idle_seconds);
        let is_idle = |session: &Session| limit > 0 && session.idle_for().as_secs() >= limit;
        if let Some(session) = hold(&self.session).take_if(|session| is_idle(session)) {
            session.waker.close();
            session.close();
        }
    }
}

/// No value here is left half-changed by a panic, so a poisoned lock is still good.
pub fn hold<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
