//! The method of dudect: time a fixed secret and random ones in random order, and apply Welch's t-test.

use crate::{Operation, Secret};
use rand::{Rng, RngExt};
use std::hint::black_box;
use std::time::{Duration, Instant};

/// dudect's own bound for a definite leak. Noise alone stays below about 4.5.
const LIMIT: f64 = 10.0;

/// Interrupts only ever add time, so the test is repeated on the fastest part of the samples.
const KEPT_FRACTIONS: [f64; 5] = [0.25, 0.5, 0.75, 0.9, 1.0];

pub fn inspect(operation: &Operation) -> Result<String, String> {
    let seconds = std::env::var("AUDIT_SECONDS").map_or(3, |text| text.parse().unwrap());
    let mut samples = measure(operation, Duration::from_secs(seconds));
    samples.sort_by_key(|&(time, _)| time);
    let kept = |fraction: f64| &samples[..(samples.len() as f64 * fraction) as usize];
    let t =
        KEPT_FRACTIONS.map(|fraction| welch(kept(fraction)).abs()).into_iter().fold(0.0, f64::max);
    let detail = format!("|t| = {t:.1} over {} runs", samples.len());
    if t < LIMIT { Ok(detail) } else { Err(detail) }
}

/// Each sample is a time, and whether the secret was the fixed one.
fn measure(operation: &Operation, budget: Duration) -> Vec<(Duration, bool)> {
    // The key and the nonce are 1: nearly every bit is zero, which is where shortcuts hide.
    let fixed: Secret = std::array::from_fn(|i| u8::from(i % 32 == 31));
    let (mut rng, mut samples, start) = (rand::rng(), Vec::new(), Instant::now());
    (operation.run)(&fixed);
    while start.elapsed() < budget {
        let inputs: [_; 256] = std::array::from_fn(|_| {
            let (mut secret, is_fixed) = (fixed, rng.random::<bool>());
            if !is_fixed {
                rng.fill_bytes(&mut secret);
            }
            (secret, is_fixed)
        });
        for (secret, is_fixed) in &inputs {
            let before = Instant::now();
            (operation.run)(black_box(secret));
            samples.push((before.elapsed(), *is_fixed));
        }
    }
    samples
}

fn welch(samples: &[(Duration, bool)]) -> f64 {
    let [(mean_a, error_a), (mean_b, error_b)] = [true, false].map(|class| {
        let times = samples
            .iter()
            .filter(|sample| sample.1 == class)
            .map(|sample| sample.0.as_nanos() as f64);
        let count = times.clone().count() as f64;
        let mean = times.clone().sum::<f64>() / count;
        (mean, times.map(|time| (time - mean).powi(2)).sum::<f64>() / (count - 1.0) / count)
    });
    (mean_a - mean_b) / (error_a + error_b).sqrt()
}
