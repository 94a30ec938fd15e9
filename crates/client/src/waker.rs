//! Ending a client's wait from another thread.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use chisu_core::identity::RelayCard;
use chisu_crypto::sm2::SecretKey;
use chisu_link::proto::Done;
use chisu_link::{Connection, LinkError, Reply, Request, Transport};

use crate::Options;

/// For a program in which one thread syncs and [waits](crate::Client::wait), while others queue.
#[derive(Clone)]
pub struct Waker(Arc<Bell>);

#[derive(Default)]
struct Bell {
    is_rung: Mutex<bool>,
    ringing: Condvar,
    is_closed: AtomicBool,
}

struct Wakeable<T: ?Sized> {
    inner: Arc<T>,
    waker: Waker,
    /// The relay still holds a wait that was ended here. It serves for the next one too.
    is_held: Arc<AtomicBool>,
}

impl Waker {
    /// Makes a waker for the client that is opened with `options`, and for its clones.
    pub fn install(options: &mut Options) -> Self {
        let waker = Self(Arc::default());
        options.transport = Arc::new(waker.wrap(options.transport.clone()));
        waker
    }

    /// Ends the present wait or [`sleep`](Self::sleep), or if there is none, the next.
    pub fn wake(&self) {
        *self.lock() = true;
        self.0.ringing.notify_all();
    }

    /// Wakes, and makes every later call to the relay fail, so that each thread soon lets go of
    /// its client and its keys.
    pub fn close(&self) {
        self.0.is_closed.store(true, Ordering::SeqCst);
        self.wake();
    }

    /// Whether [`close`](Self::close) has been called.
    pub fn is_closed(&self) -> bool {
        self.0.is_closed.load(Ordering::SeqCst)
    }

    /// Blocks until it is woken, for `timeout` at most.
    pub fn sleep(&self, timeout: Duration) {
        let is_quiet = |is_rung: &mut bool| !*is_rung && !self.is_closed();
        let woken = self.0.ringing.wait_timeout_while(self.lock(), timeout, is_quiet);
        *woken.unwrap_or_else(PoisonError::into_inner).0 = false;
    }

    fn lock(&self) -> MutexGuard<'_, bool> {
        self.0.is_rung.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wrap<T: ?Sized>(&self, inner: Arc<T>) -> Wakeable<T> {
        Wakeable { inner, waker: self.clone(), is_held: Arc::default() }
    }

    fn check_open(&self) -> Result<(), LinkError> {
        if self.is_closed() {
            Err(LinkError::Unreachable("the client is closed".into()))
        } else {
            Ok(())
        }
    }
}

impl Transport for Wakeable<dyn Transport> {
    fn connect(
        &self,
        relay: &RelayCard,
        key: Option<&SecretKey>,
    ) -> Result<Arc<dyn Connection>, LinkError> {
        self.waker.check_open()?;
        Ok(Arc::new(self.waker.wrap(self.inner.connect(relay, key)?)))
    }
}

impl Connection for Wakeable<dyn Connection> {
    fn exchange(&self, request: Request) -> Result<Reply, LinkError> {
        self.waker.check_open()?;
        let Request::Wait(wait) = &request else { return self.inner.exchange(request) };
        let timeout = Duration::from_millis(wait.timeout_ms.into());
        if !self.is_held.swap(true, Ordering::SeqCst) {
            let (inner, waker, is_held) =
                (self.inner.clone(), self.waker.clone(), self.is_held.clone());
            std::thread::spawn(move || {
                // The sync that follows meets the same failure, and reports it.
                if inner.exchange(request).is_err() {
                    std::thread::sleep(PAUSE_AFTER_FAILURE);
                }
                is_held.store(false, Ordering::SeqCst);
                waker.wake();
            });
        }
        self.waker.sleep(timeout);
        Ok(Reply::Wait(Done {}))
    }
}

/// Keeps a relay that refuses only waits from making its client spin.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(250);
