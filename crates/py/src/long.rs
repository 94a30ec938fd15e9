//! Long work: other threads run meanwhile, and Ctrl-C ends it.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::error::Result;

/// Gives `work` all of `data`, in pieces that fit the cache. All but the last are whole blocks.
#[inline]
pub fn in_pieces(
    py: Python<'_>,
    data: &[u8],
    mut work: impl FnMut(&[u8]) -> Result<()> + Send,
) -> Result<()> {
    if is_short(data) {
        return work(data);
    }
    data.chunks(STRETCH_LEN).try_for_each(|stretch| {
        py.check_signals()?;
        py.detach(|| stretch.chunks(PIECE_LEN).try_for_each(&mut work))
    })
}

/// Whether the work on `data` is too brief to give up the GIL for: getting it back from a busy
/// thread takes 5 ms.
pub fn is_short(data: &[u8]) -> bool {
    data.len() < 32 << 10
}

/// Runs work that cannot be cut into pieces. After Ctrl-C it goes on unseen, to its end.
pub fn abandonable<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || drop(sender.send(work())))?;
    py.detach(move || {
        loop {
            match receiver.recv_timeout(SIGNAL_INTERVAL) {
                Ok(outcome) => return outcome,
                Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())?,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(
                        PyRuntimeError::new_err("a thread panicked; please report this").into()
                    );
                }
            }
        }
    })
}

pub const SIGNAL_INTERVAL: Duration = Duration::from_millis(100);

/// The work between two looks for a signal: 10 ms in GCM, and 0.2 s in the slowest mode.
pub const STRETCH_LEN: usize = 16 << 20;

const PIECE_LEN: usize = 64 << 10;
