//! The relay alone, under devices that do none of a client's encryption: over TLS, with every message
//! synced to disk. It fails if anything that was accepted is missing, and never on a time.

mod chat;
mod failover;
mod flood;
mod idle;
mod process;
mod site;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use clap::ValueEnum;

use self::site::Site;
use crate::domain::Program;
use crate::table;

#[derive(clap::Args)]
pub struct Args {
    /// Use tiny sizes: this checks the jobs, and its times mean little
    #[arg(long)]
    quick: bool,
    /// Run these jobs alone
    #[arg(long, value_delimiter = ',')]
    only: Vec<Job>,
    /// Use PostgreSQL, and not SQLite: the folder with `initdb` and `postgres` in it
    #[arg(long, value_name = "DIR")]
    postgres: Option<PathBuf>,
    #[command(flatten)]
    chisu: Program,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Job {
    /// Pairs of people, each with one message on its way
    Chat,
    /// The same, with 5 ms added to each disk sync. It needs `strace`
    SlowDisk,
    /// Messages to large groups
    Groups,
    /// Ten times the work that the relay can do, beside people who chat
    Overload,
    /// One account that takes all it can and one that reads nothing, beside people who chat
    Greedy,
    /// The memory of connections that wait for mail
    Idle,
    /// The time from a node's death until two people talk again. It needs --postgres
    Failover,
}

#[derive(Clone, Copy)]
struct Sizes {
    pairs: usize,
    group: usize,
    idle: usize,
    span: Duration,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let sizes = if args.quick {
        Sizes { pairs: 3, group: 20, idle: 20, span: Duration::from_millis(300) }
    } else {
        Sizes { pairs: 50, group: 1000, idle: 10_000, span: Duration::from_secs(8) }
    };
    rlimit::increase_nofile_limit(4 * sizes.idle as u64 + 4096)?;
    // One thread, so that the relay has the rest of the machine.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    table::print_head();
    for job in
        Job::value_variants().iter().filter(|it| args.only.is_empty() || args.only.contains(it))
    {
        let start = |people, wrapper| Site::start(args, people, wrapper);
        let crowd = sizes.group + flood::BYSTANDERS + 2;
        let done = match job {
            Job::Chat => runtime.block_on(chat::run(&start(2 * sizes.pairs, "")?, "chat", sizes)),
            Job::SlowDisk => {
                let site = start(2 * sizes.pairs, SLOW_DISK)?;
                runtime.block_on(chat::run(&site, "5 ms a sync", sizes))
            }
            Job::Groups => runtime.block_on(flood::groups(&start(crowd, "")?, sizes)),
            Job::Overload => runtime.block_on(flood::overload(&start(crowd, "")?, sizes)),
            Job::Greedy => runtime.block_on(flood::greedy(&start(crowd, "")?, sizes)),
            Job::Idle => runtime.block_on(idle::run(&start(sizes.idle, "")?)),
            Job::Failover if args.postgres.is_none() && args.only.is_empty() => Ok(()),
            Job::Failover => failover::run(args),
        };
        let name = job.to_possible_value().context("a job has no name")?;
        done.with_context(|| format!("the {} job failed", name.get_name()))?;
    }
    Ok(())
}

const SLOW_DISK: &str = "strace -D -f -qq --seccomp-bpf -o /dev/null -e trace=fsync,fdatasync \
                         -e inject=fsync,fdatasync:delay_exit=5000";
