//! The method: one thread, the process's CPU time, and the best round of at least 1 ms within 150 ms.

use super::Row;
use anyhow::Result;
use cpu_time::ProcessTime;
use std::hint::black_box;
use std::time::Duration;

const SHORTEST_ROUND: Duration = Duration::from_millis(1);
const TIME_PER_ROW: Duration = Duration::from_millis(150);

/// Times one operation, and reports a row for each size.
pub(super) struct Timer<'a> {
    op: &'static str,
    report: &'a mut dyn FnMut(Row) -> std::io::Result<()>,
}

impl<'a> Timer<'a> {
    pub(super) fn new(
        op: &'static str,
        report: &'a mut dyn FnMut(Row) -> std::io::Result<()>,
    ) -> Self {
        Self { op, report }
    }

    /// Refuses to go on with an operation that gave a wrong answer.
    pub(super) fn check(&self, right: bool) -> Result<()> {
        anyhow::ensure!(
            right,
            "{} gave a wrong answer; please report this, with the output of `chisu info`",
            self.op
        );
        Ok(())
    }

    /// Times `call`, which does the operation once.
    pub(super) fn time<T>(&mut self, bytes: usize, call: impl FnMut() -> T) -> Result<()> {
        self.time_batch(bytes, 1, call)
    }

    /// Times `call`, which does the operation `batch` times.
    pub(super) fn time_batch<T>(
        &mut self,
        bytes: usize,
        batch: u32,
        mut call: impl FnMut() -> T,
    ) -> Result<()> {
        let start = ProcessTime::try_now()?;
        let (mut best, mut calls, mut rounds) = (f64::INFINITY, 1u32, 0);
        while rounds < 2 || start.try_elapsed()? < TIME_PER_ROW {
            let round = ProcessTime::try_now()?;
            for _ in 0..calls {
                black_box(&call());
            }
            let elapsed = round.try_elapsed()?;
            if elapsed < SHORTEST_ROUND {
                calls *= 2;
            } else {
                best = best.min(elapsed.as_secs_f64() / f64::from(calls));
                rounds += 1;
            }
        }
        Ok((self.report)(Row { op: self.op, bytes, ns_per_op: 1e9 * best / f64::from(batch) })?)
    }
}

/// The message of every row: byte `i` is `7 i + i / 256`.
pub(super) fn pattern(len: usize) -> Vec<u8> {
    (0..len).map(|i| (7 * i + (i >> 8)) as u8).collect()
}
