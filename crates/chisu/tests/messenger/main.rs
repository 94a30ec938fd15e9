//! The messenger's commands, as separate processes that talk over loopback.
#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::panic)]

mod commands;
mod crashes;
mod domain;
mod full_disk;
mod privacy;
mod refusals;
mod threats;
mod wiretap;
