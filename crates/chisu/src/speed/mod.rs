//! `chisu speed`: times the engine's public API on this machine.

mod edges;
mod sm2;
mod symmetric;
mod timer;

use timer::Timer;

/// One measurement.
pub struct Row {
    /// The operation's name.
    pub op: &'static str,
    /// The length of its message, or 0 if it has none.
    pub bytes: usize,
    /// Its best time, in nanoseconds of the process's CPU time.
    pub ns_per_op: f64,
}

/// An operation's name, and what checks its answers and times it at each of its sizes.
type Op = (&'static str, fn(&mut Timer) -> anyhow::Result<()>);

/// Times the operations that start with any of `prefixes`, or all if there are none.
pub fn run(
    prefixes: &[String],
    report: &mut dyn FnMut(Row) -> std::io::Result<()>,
) -> anyhow::Result<()> {
    let ops = [symmetric::OPS, sm2::OPS, edges::OPS].concat();
    if let Some(unknown) =
        prefixes.iter().find(|&prefix| !ops.iter().any(|(name, _)| name.starts_with(prefix)))
    {
        let names: Vec<_> = ops.iter().map(|&(name, _)| name).collect();
        anyhow::bail!(
            "no operation starts with {unknown:?}; the operations are: {}",
            names.join(", ")
        );
    }
    for (name, time) in ops {
        if prefixes.is_empty() || prefixes.iter().any(|prefix| name.starts_with(prefix)) {
            time(&mut Timer::new(name, report))?;
        }
    }
    Ok(())
}
