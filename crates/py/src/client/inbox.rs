//! Waiting for mail, on a connection of its own.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use chisu_client::{Batch, Client, Error};
use pyo3::prelude::*;

use super::outbox::{is_revoked, seconds};
use super::records::Message;
use crate::error::Result;

/// Hands out what is new, a batch at a time.
#[pyclass(module = "chisu._native", frozen)]
pub struct Inbox {
    reader: Mutex<Option<Reader>>,
    is_closed: AtomicBool,
}

struct Reader {
    client: Client,
    /// Handed out, and not yet known to be handled.
    batch: Option<Batch>,
    /// Before the next try, after a failure.
    pause: Duration,
}

#[pymethods]
impl Inbox {
    /// Takes the last batch as handled, and waits up to `timeout` for the next. A fault that may
    /// pass is tried again until then, and is told to `warn` when it is new.
    fn next(&self, py: Python<'_>, timeout: f64, warn: Py<PyAny>) -> Result<Vec<Message>> {
        let (start, timeout) = (Instant::now(), seconds(timeout)?);
        let left = || timeout.saturating_sub(start.elapsed());
        py.detach(|| {
            let mut slot = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
            let (mut outcome, mut told) = (Ok(Vec::new()), String::new());
            while let Some(reader) =
                slot.as_mut().filter(|_| !self.is_closed.load(Ordering::SeqCst))
            {
                outcome = reader.fetch();
                match &outcome {
                    Ok(messages) if !messages.is_empty() || left().is_zero() => break,
                    // If the link is down, the next fetch says so.
                    Ok(_) => reader.client.wait(left()).unwrap_or_else(|_| reader.rest(left())),
                    Err(error) if left().is_zero() || !may_pass(error) => break,
                    Err(error) => {
                        if std::mem::replace(&mut told, error.to_string()) != told {
                            Python::attach(|py| warn.call1(py, (&told,)).map(drop))?;
                        }
                        reader.rest(left());
                    }
                }
            }
            slot.take_if(|_| self.is_closed.load(Ordering::SeqCst));
            Ok(outcome?)
        })
    }

    /// Lets go of the home, at once or when a `next` that is under way wakes. Unless the last batch
    /// was `handled`, it comes again.
    fn close(&self, py: Python<'_>, handled: bool) -> Result<()> {
        self.is_closed.store(true, Ordering::SeqCst);
        py.detach(|| match self.reader.try_lock().ok().and_then(|mut slot| slot.take()) {
            Some(mut reader) if handled => Ok(reader.mark_handled()?),
            _ => Ok(()),
        })
    }
}

impl From<Client> for Inbox {
    fn from(client: Client) -> Self {
        let reader = Reader { client, batch: None, pause: Duration::ZERO };
        Self { reader: Mutex::new(Some(reader)), is_closed: AtomicBool::new(false) }
    }
}

impl Reader {
    fn fetch(&mut self) -> std::result::Result<Vec<Message>, Error> {
        self.mark_handled()?;
        let mut has_more = true;
        loop {
            // What another connection has fetched needs no relay.
            if let Some(mut batch) = self.client.unshown()? {
                let messages = Message::all(&self.client, std::mem::take(&mut batch.entries))?;
                self.batch = Some(batch);
                return Ok(messages);
            }
            if !has_more {
                return Ok(Vec::new());
            }
            has_more = self.client.sync_step()?.more;
            self.pause = Duration::ZERO;
        }
    }

    fn mark_handled(&mut self) -> std::result::Result<(), Error> {
        self.batch.take().map_or(Ok(()), |batch| self.client.mark_shown(batch))
    }

    /// The jitter keeps a domain's bots from all coming back at once.
    fn rest(&mut self, at_most: Duration) {
        self.pause = (2 * self.pause).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        std::thread::sleep(self.pause.mul_f64(rand::random_range(0.5..1.0)).min(at_most));
    }
}

fn may_pass(error: &Error) -> bool {
    matches!(error, Error::Link(_) | Error::Busy | Error::DiskFull) && !is_revoked(error)
}

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
