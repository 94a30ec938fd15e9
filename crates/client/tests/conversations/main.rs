//! Real clients and a real relay on loopback, with a clock that the tests move and a tap on the link.
#![allow(clippy::unwrap_used, clippy::panic)]

mod contacts;
mod delivery;
mod devices;
mod enrolment;
mod files;
mod groups;
mod messages;
mod recovery;
mod repair;
mod stored;
mod tampering;
mod views;
mod world;
