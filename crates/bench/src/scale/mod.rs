//! Large groups, files and vaults, through the SDK and a relay over TLS on loopback.
//!
//! Each job runs at two sizes, to show how it grows. It fails on a wrong answer, and never on a time.

mod chatter;
mod create;
mod file;
mod group;
mod site;
mod vault;

use std::path::PathBuf;

use anyhow::Context;
use clap::ValueEnum;

use self::site::Site;
pub use self::site::{on_every_core, serve};
use crate::table::{self, Rows};

#[derive(clap::Args)]
pub struct Args {
    /// Use tiny sizes: this checks the jobs, and its times mean little
    #[arg(long)]
    quick: bool,
    /// Run these jobs alone
    #[arg(long, value_delimiter = ',')]
    only: Vec<Job>,
    /// Where the relay and the homes lie while it runs [default: the temporary folder]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
}

/// In the order that they run. The file is first, while this process's peak memory is still low.
/// The largest groups are last, so that the crowd need not join them when it comes online.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Job {
    /// Send an attachment
    File,
    /// Page through and search a vault
    Vault,
    /// Take in every receipt of a message to a group. Every member joins, which takes minutes
    Receipts,
    /// Send, receive, add and remove in a group
    Group,
    /// Create a group and join it
    Create,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let mut site = Site::start(&args.dir.clone().unwrap_or_else(std::env::temp_dir))?;
    // The targets are for the second of the full sizes.
    let sizes = |full: usize, quick: [usize; 2], unit: &str| {
        let sizes = if args.quick { quick } else { [full / 10, full] };
        sizes.map(|size| (size, Rows::new(size, unit, size == full)))
    };
    let repeats = if args.quick { group::Repeats::QUICK } else { group::Repeats::FULL };
    table::print_head();
    for job in Job::value_variants() {
        if !args.only.is_empty() && !args.only.contains(job) {
            continue;
        }
        let done = match job {
            Job::File => file::run(&site, &sizes(1000, [1, 3], "MB")),
            Job::Vault => vault::run(&site, &sizes(1_000_000, [300, 600], "messages")),
            Job::Receipts => sizes(1000, [4, 6], "devices")
                .iter()
                .try_for_each(|(size, rows)| group::receipts(&mut site, *size, rows)),
            Job::Group => sizes(1000, [4, 6], "devices")
                .iter()
                .try_for_each(|(size, rows)| group::run(&mut site, *size, &repeats, rows)),
            Job::Create => sizes(2000, [4, 8], "people")
                .iter()
                .try_for_each(|(size, rows)| create::run(&mut site, *size, rows)),
        };
        let name = job.to_possible_value().context("a job has no name")?;
        done.with_context(|| format!("the {} job failed", name.get_name()))?;
    }
    Ok(())
}
