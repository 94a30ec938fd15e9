//! A relay as devices and partners meet it, call by call. Tests of what it stores run on both databases.
#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::panic)]

mod backups;
mod domain;
mod guards;
mod limits;
mod nodes;
mod partners;
mod people;
mod storage;
