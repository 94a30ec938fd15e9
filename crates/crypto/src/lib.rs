//! SM2, SM3 and SM4 in constant time, on the widest vector unit that the processor has.

mod backend;
pub mod cpu;
pub mod sm2;
pub mod sm3;
pub mod sm4;
#[doc(hidden)]
pub mod taint;
mod wipe;

pub use rand_core;

/// Runs the README's example as a test.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
