//! What Linux says of another process.

use std::fs;

use anyhow::Context;

/// User and system time, with that of its children.
pub fn seconds_with_children(id: u32) -> anyhow::Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{id}/stat"))?;
    let (_, fields) = stat.rsplit_once(')').context("a process has no name")?;
    let ticks = fields.split_whitespace().skip(11).take(4).map(str::parse::<f64>);
    let children = fs::read_to_string(format!("/proc/{id}/task/{id}/children"))?;
    let children = children.split_whitespace().filter_map(|child| child.parse().ok());
    let of_children: f64 = children.filter_map(|child| seconds_with_children(child).ok()).sum();
    Ok(ticks.sum::<Result<f64, _>>()? / TICKS_A_SECOND + of_children)
}

pub fn resident_kib(id: u32) -> anyhow::Result<f64> {
    status(id, "VmRSS:")
}

pub fn peak_kib(id: u32) -> anyhow::Result<f64> {
    status(id, "VmHWM:")
}

fn status(id: u32, field: &str) -> anyhow::Result<f64> {
    let status = fs::read_to_string(format!("/proc/{id}/status"))?;
    let value =
        status.lines().find_map(|line| line.strip_prefix(field)).context("no such field")?;
    Ok(value.trim_end_matches("kB").trim().parse()?)
}

const TICKS_A_SECOND: f64 = 100.0;
