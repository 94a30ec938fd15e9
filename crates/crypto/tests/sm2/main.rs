//! SM2 through its public interface.
#![allow(clippy::unwrap_used)]

mod support;
mod vectors;
