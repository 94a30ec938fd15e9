//! Real clients and a real relay store, on a virtual clock and network, all driven by one seed.
//!
//! `CHISU_SEEDS=0..10000` picks the seeds. A failure names its seed, which `CHISU_SEEDS=N` replays
//! with a log of each step.
#![allow(clippy::unwrap_used, clippy::panic)]

mod actions;
#[path = "../common/folders.rs"]
mod folders;
mod network;
mod oracle;
mod stage;
mod world;

use std::io::Write;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::stage::Stage;
use crate::world::{Bug, Faults, Outcome, Plan};

#[test]
fn every_seed_ends_with_one_roster_and_no_lost_message() {
    let Summary { failures, by_hand, fingerprint } = run_all(seeds().map(Plan::of_seed));
    // Past the harness's capture, so that a passing run says it too.
    let stderr = &mut std::io::stderr();
    writeln!(stderr, "seeds that needed their admins to settle a fork: {by_hand:?}").unwrap();
    writeln!(stderr, "the fingerprint of seeds {:?}: {fingerprint:016x}", seeds()).unwrap();
    assert!(by_hand.len() <= seeds().count().div_ceil(1000));
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
}

/// The more seeds are asked for, the more of the writes are tried: all of them from 1,000 on.
#[test]
fn a_crash_at_any_one_write_loses_nothing() {
    let plan = Plan { faults: Faults::default(), ..Plan::of_seed(7) };
    let writes = Stage::default().run(plan).unwrap().writes;
    let stride = (2000 / seeds().count()).saturating_sub(1).clamp(1, 50);
    let crashing = (0..writes).step_by(stride).map(|write| Plan { crash_at: Some(write), ..plan });
    assert!(writes > 200);
    let Summary { failures, by_hand, .. } = run_all(crashing);
    assert_eq!((failures, by_hand), (vec![], vec![]));
}

#[test]
fn a_seed_replays_exactly() {
    let plan = Plan { faults: Faults::ALL, ..Plan::of_seed(3) };
    let (alone, mut stage) = (Stage::default().run(plan).unwrap(), Stage::default());
    assert_ne!(stage.run(Plan { seed: 4, ..plan }).unwrap(), alone);
    assert_eq!(stage.run(plan).unwrap(), alone);
}

#[test]
fn planted_bugs_are_found() {
    let old_vaults = Faults { old_vaults: true, ..Faults::default() };
    let mut stage = Stage::default();
    for (bug, faults, finding) in [
        (Bug::RelayForgetsCounters, old_vaults, "lacks"),
        (Bug::RelayHidesChanges, Faults::default(), "had been revoked"),
        (Bug::SlotsReadAsEmpty, Faults::default(), "had been removed"),
    ] {
        let plans = (0..100).map(|seed| Plan { faults, bug: Some(bug), ..Plan::of_seed(seed) });
        let mut findings = plans.filter_map(|plan| stage.run(plan).err());
        assert!(findings.any(|found| found.contains(finding)), "{bug:?} went unnoticed");
    }
}

impl Plan {
    /// Each seed has its own mix, since a fault that is always there hides what happens without it.
    fn of_seed(seed: u64) -> Self {
        let mut dice = StdRng::seed_from_u64(!seed);
        let mut maybe = || dice.random_bool(0.55);
        let faults = Faults {
            bad_calls: maybe(),
            bad_mail: maybe(),
            partitions: maybe(),
            crashes: maybe(),
            absences: maybe(),
            old_vaults: maybe(),
            old_relays: maybe(),
            junk: maybe(),
        };
        Self { seed, faults, crash_at: None, bug: None, is_logged: seeds() == (seed..seed + 1) }
    }
}

fn seeds() -> Range<u64> {
    let text = std::env::var("CHISU_SEEDS").unwrap_or_else(|_| "0..20".into());
    match text.split_once("..") {
        Some((start, end)) => start.parse().unwrap()..end.parse().unwrap(),
        None => text.parse().map(|seed| seed..seed + 1).unwrap(),
    }
}

#[derive(Default)]
struct Summary {
    failures: Vec<String>,
    by_hand: Vec<u64>,
    fingerprint: u64,
}

impl Summary {
    fn add(&mut self, plan: Plan, outcome: Result<Outcome, String>) {
        match outcome {
            Ok(Outcome { needed_admins, fingerprint, .. }) => {
                self.by_hand.extend(needed_admins.then_some(plan.seed));
                self.fingerprint ^= fingerprint;
            }
            Err(finding) => {
                let crash = plan.crash_at.map(|write| format!(", crashing at write {write}"));
                let line = format!("seed {}{}: {finding}", plan.seed, crash.unwrap_or_default());
                eprintln!("{line}");
                self.failures.push(line);
            }
        }
    }
}

/// Runs the plans on all cores.
fn run_all(plans: impl Iterator<Item = Plan> + Send) -> Summary {
    let (plans, summary) = (Mutex::new(plans), Mutex::new(Summary::default()));
    let next = || plans.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                let mut stage = Stage::default();
                for plan in std::iter::from_fn(next) {
                    let outcome = catch_unwind(AssertUnwindSafe(|| stage.run(plan)));
                    let outcome = outcome.unwrap_or_else(|_| Err("it panicked".into()));
                    summary.lock().unwrap().add(plan, outcome);
                }
            });
        }
    });
    summary.into_inner().unwrap()
}
