//! SM3 and SM4 through the public API, on whichever back end `CHISU_CPU` leaves.
//! `scripts/test-engine` runs them on every one.
#![allow(clippy::unwrap_used, clippy::panic)]

mod hashing;
mod modes;
mod reference;
mod refusals;
mod rustcrypto;
mod vectors;

use rand::rngs::StdRng;
use rand::{Rng, RngExt, SeedableRng};

/// Lets a script prove that the back ends that it meant to test are those that ran.
#[test]
fn the_expected_back_ends_run() {
    assert!(chisu_crypto::cpu::cap().is_ok());
    let running: Vec<_> = chisu_crypto::cpu::back_ends()
        .iter()
        .map(|(algorithm, back_end)| format!("{algorithm}={back_end}"))
        .collect();
    println!("back ends: {}", running.join(" "));
    for expected in std::env::var("CHISU_TEST_BACK_ENDS").unwrap_or_default().split_whitespace() {
        assert!(
            running.iter().any(|pair| pair == expected),
            "wanted {expected}, but {running:?} run"
        );
    }
}

/// Repeatable test data.
struct Seeded(StdRng);

impl Seeded {
    fn new(seed: u64) -> Self {
        Self(StdRng::seed_from_u64(seed))
    }

    fn bytes(&mut self, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        self.0.fill_bytes(&mut bytes);
        bytes
    }

    fn array<const N: usize>(&mut self) -> [u8; N] {
        self.bytes(N).try_into().unwrap()
    }

    fn below(&mut self, limit: usize) -> usize {
        self.0.random_range(..limit)
    }

    /// Cuts `data` into pieces, empty, tiny and large, which also start at every alignment.
    fn pieces<'a>(&mut self, mut data: &'a mut [u8]) -> Vec<&'a mut [u8]> {
        let mut pieces = Vec::new();
        while !data.is_empty() {
            let limit = [3, 40, 300, 2500][self.below(4)];
            pieces.push(data.split_off_mut(..self.below(limit).min(data.len())).unwrap());
        }
        pieces
    }
}

/// Every length up to 130, then each multiple of `unit` up to `most` with its two neighbours.
fn lengths(unit: usize, most: usize) -> impl Iterator<Item = usize> {
    (0..=130).chain(
        (unit..=most).step_by(unit).flat_map(|len| len - 1..=len + 1).filter(|&len| len > 130),
    )
}
