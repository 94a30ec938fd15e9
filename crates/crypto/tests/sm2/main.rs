//! SM2 through its public interface.
#![allow(clippy::unwrap_used)]

mod batches;
mod refusals;
mod rustcrypto;
mod streams;
mod support;
mod vectors;

use chisu_crypto::sm2::{PublicKey, SecretKey};
