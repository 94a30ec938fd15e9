//! What surrounds this process: its share of the cores, and Ctrl-C.

use std::num::NonZeroUsize;
use std::{env, io, thread};

use anyhow::Context;

/// The cores, or fewer if `CHISU_THREADS` says so.
pub fn threads() -> anyhow::Result<NonZeroUsize> {
    let cores = thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
    let Some(cap) = env::var_os("CHISU_THREADS").filter(|cap| !cap.is_empty()) else {
        return Ok(cores);
    };
    let cap = cap.to_str().and_then(|cap| cap.parse().ok());
    Ok(cores.min(cap.context("CHISU_THREADS must be a number from 1 up; correct it or unset it")?))
}

/// Has Ctrl-C or a request to end run `clean_up` first. A process can do this once.
pub fn on_interrupt(clean_up: impl Fn() + Send + 'static) -> io::Result<()> {
    let handler = move || {
        clean_up();
        std::process::exit(INTERRUPTED);
    };
    ctrlc::set_handler(handler).map_err(io::Error::other)
}

/// What a shell reports after Ctrl-C.
pub const INTERRUPTED: i32 = 130;
