//! The messenger's commands, as separate processes that talk over loopback.
#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::panic)]

mod attachments;
mod commands;
mod conversation;
mod crashes;
mod devices;
mod domain;
mod full_disk;
mod groups;
mod privacy;
mod recovery;
mod refusals;
mod threats;
mod wiretap;
