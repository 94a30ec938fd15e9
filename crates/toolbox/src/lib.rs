//! What Chisu's command and its Python package share when they work on files: key files, and output
//! that appears only when it is whole and verified. `docs/toolbox.md` gives the rules.
#![forbid(unsafe_code)]

pub mod destination;
pub mod key_file;
pub mod spool;
mod staged;

use std::num::NonZeroUsize;
use std::{env, thread};

pub use staged::Staged;

/// `CHISU_THREADS` is set, and not to a number of threads.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("CHISU_THREADS must be a number from 1 up; correct it or unset it")]
pub struct BadThreadCap;

/// The cores, or fewer if `CHISU_THREADS` says so.
pub fn threads() -> Result<NonZeroUsize, BadThreadCap> {
    let cores = thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
    let Some(cap) = env::var_os("CHISU_THREADS").filter(|cap| !cap.is_empty()) else {
        return Ok(cores);
    };
    Ok(cores.min(cap.to_str().and_then(|cap| cap.parse().ok()).ok_or(BadThreadCap)?))
}
