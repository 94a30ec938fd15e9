//! Checks how the crate treats secrets. `docs/constant-time.md` explains each check.
//!
//! ```text
//! audit taint  [PREFIX...]    under Valgrind: no branch or address depends on a secret
//! audit timing [PREFIX...]    the time taken does not depend on a secret
//! audit wiping [PREFIX...]    no secret stays in memory
//! ```
//!
//! Each check also runs on planted leaks, and fails unless it catches them.
#![allow(clippy::unwrap_used)]

mod operations;
mod planted;
mod timing;
mod wiping;

use chisu_crypto::{cpu, taint};
use std::process::ExitCode;

/// 32 bytes of key, then 32 bytes that stand for all randomness.
type Secret = [u8; 64];

/// Work whose every secret comes from its argument.
struct Operation {
    name: &'static str,
    run: fn(&Secret),
}

struct Check {
    /// Describes what it saw, as an error if that was a leak.
    inspect: fn(&Operation) -> Result<String, String>,
    operations: &'static [&'static [Operation]],
    planted: &'static [Operation],
}

fn main() -> ExitCode {
    use operations::{SM2, SM2_WITH_PUBLIC_STEPS, SYMMETRIC};
    const ALL: &[&[Operation]] = &[SYMMETRIC, SM2, SM2_WITH_PUBLIC_STEPS];

    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let check = match arguments.first().map(String::as_str) {
        Some("taint") => Check { inspect: taint, operations: ALL, planted: planted::FLOWS },
        Some("timing") => Check {
            inspect: timing::inspect,
            operations: &[SYMMETRIC, SM2],
            planted: planted::DELAYS,
        },
        Some("wiping") => {
            Check { inspect: wiping::inspect, operations: ALL, planted: planted::REMAINS }
        }
        _ => {
            eprintln!("usage: audit taint|timing|wiping [PREFIX...]");
            return ExitCode::from(2);
        }
    };
    println!("back ends: {:?}", cpu::back_ends());
    let prefixes = &arguments[1..];
    let is_chosen = |operation: &&Operation| {
        prefixes.is_empty() || prefixes.iter().any(|prefix| operation.name.starts_with(prefix))
    };
    let chosen: Vec<_> = check.operations.iter().copied().flatten().filter(is_chosen).collect();
    if chosen.is_empty() {
        eprintln!("no operation's name starts with any of {prefixes:?}");
        return ExitCode::from(2);
    }

    let mut passed = true;
    for (operation, is_planted) in
        chosen.into_iter().map(|o| (o, false)).chain(check.planted.iter().map(|o| (o, true)))
    {
        let seen = (check.inspect)(operation);
        passed &= seen.is_err() == is_planted;
        let (verdict, detail) = match (seen, is_planted) {
            (Ok(detail), false) => ("ok", detail),
            (Err(detail), false) => ("LEAK", detail),
            (Err(detail), true) => ("caught", detail),
            (Ok(detail), true) => ("MISSED", detail),
        };
        println!("{verdict:<7}{:<24}{detail}", operation.name);
    }
    if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Outside Valgrind this sees nothing, and so misses the planted leaks and fails.
fn taint(operation: &Operation) -> Result<String, String> {
    let mut secret = std::array::from_fn(|i| (37 * i + 11) as u8);
    taint::conceal(&mut secret);
    let before = taint::reports();
    (operation.run)(&secret);
    match taint::reports() - before {
        0 => Ok(String::new()),
        count => Err(format!("{count} uses of a secret")),
    }
}
