//! The messenger's commands, as separate processes that talk over loopback.
#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::panic)]

mod attachments;
mod cluster;
mod commands;
mod conversation;
mod crashes;
mod devices;
mod domain;
mod federation;
mod full_disk;
mod groups;
mod operation;
mod people;
mod privacy;
mod recovery;
mod refusals;
mod threats;
