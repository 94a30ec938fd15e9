//! Chisu's protocol, without sockets or databases. `docs/protocol.md` gives every byte.
#![forbid(unsafe_code)]

pub mod account;
pub mod address;
pub mod codec;
pub mod content;
pub mod envelope;
pub mod environment;
pub mod header;
pub mod hybrid;
pub mod identity;
pub mod ids;
pub mod invitation;
pub mod keys;
pub mod limits;
pub mod page_cache;
pub mod passphrase;
pub mod payload;
pub mod private_files;
pub mod profile;
pub mod recovery;
pub mod roster;
pub mod safety_number;
pub mod sealed;
pub mod secret;
pub mod storage_key;

#[cfg(test)]
mod testing;
