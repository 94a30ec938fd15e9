//! An attachment, from the sender's disk to the receiver's.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, ensure};
use chisu_client::{Client, Draft};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::site::{Site, receive, sync};
use super::table::Rows;
use crate::clock::timed;
use crate::figure::number;

/// The sizes rise, and all share one baseline of memory: the allocator keeps what the first took.
pub fn run(site: &Site, sizes: &[(usize, Rows)]) -> anyhow::Result<()> {
    let (mut sender, mut receiver) = (site.enrol()?, site.enrol()?);
    let before = memory_mib("VmRSS:")?;
    for (megabytes, rows) in sizes {
        let original = site.path("original");
        let mut file = File::create(&original)?;
        each_piece(*megabytes, |piece| Ok(file.write_all(piece)?))?;
        // Or writing it back would compete with the job.
        file.sync_all()?;

        transfer(&mut sender, &mut receiver, &original, rows)?;
        let growth = number(memory_mib("VmHWM:")? - before);
        rows.add("growth of peak memory, both clients", &format!("{growth} MiB"), "64 MiB");

        let copy = original.with_file_name(SAVED).join("original");
        check(&copy, *megabytes)?;
        [original, copy].iter().try_for_each(fs::remove_file)?;
    }
    Ok(())
}

fn transfer(
    sender: &mut Client,
    receiver: &mut Client,
    original: &Path,
    rows: &Rows,
) -> anyhow::Result<()> {
    let (phases, whole) = timed(|| {
        let (id, staging) = timed(|| {
            let staged = sender.stage_file(original, &|_, _| ())?;
            let draft = Draft { file: Some(&staged), ..Draft::default() };
            Ok(sender.queue_all(receiver.address(), &[draft])?[0])
        })?;
        let ((), sending) = timed(|| sync(sender))?;
        let (_, saving) = timed(|| {
            receive(receiver)?;
            Ok(receiver.save_file(id, &original.with_file_name(SAVED), &|_, _| ())?)
        })?;
        Ok([("stage and queue", staging), ("upload and sync", sending), ("sync and save", saving)])
    })?;
    rows.time("a file from sender to receiver", whole, "5 s");
    phases.into_iter().for_each(|(phase, taken)| rows.time(phase, taken, ""));
    Ok(())
}

fn check(copy: &Path, megabytes: usize) -> anyhow::Result<()> {
    let (mut file, mut read) = (File::open(copy)?, vec![0; PIECE]);
    ensure!(file.metadata()?.len() == (megabytes * MEGABYTE) as u64, "the file's size changed");
    each_piece(megabytes, |piece| {
        file.read_exact(&mut read)?;
        ensure!(read == piece, "the file's content changed");
        Ok(())
    })
}

/// The same random bytes on every call.
fn each_piece(
    megabytes: usize,
    mut take: impl FnMut(&[u8]) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let (mut random, mut piece) = (SmallRng::seed_from_u64(megabytes as u64), vec![0; PIECE]);
    (0..megabytes * MEGABYTE / PIECE).try_for_each(|_| {
        random.fill_bytes(&mut piece);
        take(&piece)
    })
}

fn memory_mib(field: &str) -> anyhow::Result<f64> {
    let status = fs::read_to_string("/proc/self/status").context("measuring memory needs Linux")?;
    let kib = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
    Ok(kib.context("the kernel does not say what memory is used")?.parse::<f64>()? / 1024.0)
}

const SAVED: &str = "saved";
const MEGABYTE: usize = 1_000_000;
/// Divides a megabyte, and adds next to nothing to the peak.
const PIECE: usize = 100_000;
