//! Timing, and the statistics of repeated runs.

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, ensure};
use cpu_time::ProcessTime;
use wait4::Wait4;

/// Seconds.
#[derive(Clone, Copy)]
pub struct Taken {
    pub wall: f64,
    /// Of all this process's threads. Other work on the machine disturbs it least.
    pub cpu: f64,
}

impl Taken {
    pub fn median(runs: &[Self]) -> Self {
        let of = |part: fn(&Self) -> f64| median(runs.iter().map(part).collect());
        Self { wall: of(|run| run.wall), cpu: of(|run| run.cpu) }
    }
}

pub fn timed<T>(work: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<(T, Taken)> {
    let (wall, cpu) = (Instant::now(), ProcessTime::now());
    let result = std::hint::black_box(work()?);
    let cpu = cpu.elapsed().as_secs_f64();
    Ok((result, Taken { wall: wall.elapsed().as_secs_f64(), cpu }))
}

/// The processor seconds that `work` takes in this process.
pub fn seconds<T>(work: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<f64> {
    Ok(timed(work)?.1.cpu)
}

/// The user and system seconds of a command, which must succeed.
pub fn command_seconds(command: &mut Command) -> anyhow::Result<f64> {
    let program = command.get_program().display().to_string();
    let ended =
        command.spawn().with_context(|| format!("cannot run {program}; install it"))?.wait4()?;
    ensure!(ended.status.success(), "{program} ended with {}", ended.status);
    Ok((ended.rusage.utime + ended.rusage.stime).as_secs_f64())
}

pub fn mean(samples: &[f64]) -> f64 {
    samples.iter().sum::<f64>() / samples.len() as f64
}

/// The mean after dropping the `cut` lowest samples and the `cut` highest.
pub fn trimmed_mean(mut samples: Vec<f64>, cut: usize) -> f64 {
    samples.sort_by(f64::total_cmp);
    mean(&samples[cut..samples.len() - cut])
}

pub fn median(samples: Vec<f64>) -> f64 {
    let cut = (samples.len() - 1) / 2;
    trimmed_mean(samples, cut)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_statistics_ignore_outliers_in_any_order() {
        let thirty = (0..30).map(|n| f64::from(n * 7 % 30).powi(2)).collect();
        assert_eq!(trimmed_mean(thirty, 10), 218.5);
        assert_eq!(median(vec![900.0, 1.0, 5.0]), 5.0);
        assert_eq!(median(vec![900.0, 1.0, 5.0, 7.0]), 6.0);
    }
}
