//! Two people and a relay. Every message is checked against what was sent.

use std::fs::{self, File};
use std::time::Duration;

use anyhow::{Context, ensure};
use chisu_client::{Client, Error, Options, Report};
use serde_json::{Value, json};

use crate::clock;
use crate::domain::{Domain, Program, Running};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    chisu: Program,
    /// The messages in a stream
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..=150_000))]
    count: u32,
    /// The length of each
    #[arg(long, default_value_t = 256, value_parser = clap::value_parser!(u16).range(8..))]
    bytes: u16,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let width = usize::from(args.bytes);
    let texts: Vec<String> = (0..args.count).map(|number| format!("{number:.<width$}")).collect();
    for (job, online) in [("stream to a follower", true), ("stream, then fetch", false)] {
        let seconds = stream(&Domain::found(&args.chisu)?, &texts, online)?;
        let per_second = (f64::from(args.count) / seconds).round();
        println!("{}", json!({ "job": job, "seconds": seconds, "per_second": per_second }));
    }
    let domain = Domain::found(&args.chisu)?;
    let trips = &texts[..texts.len().min(ROUND_TRIPS)];
    let ways: [(_, Take); 2] = [("`receive`", Client::receive), ("`sync`", Client::sync)];
    for (name, take) in ways {
        let times = round_trips(&domain, trips, take)?;
        println!("{}", summary(&format!("A to B to A, through the SDK's {name}"), times));
    }
    let sends = (0..SINGLE_SENDS).map(|_| wall(|| domain.output("--home alice send bob hello")));
    println!("{}", summary("one `send`, with unlocking", sends.collect::<Result<_, _>>()?));
    Ok(())
}

/// From starting the first process to the last line out of `recv`, so unlocking both vaults counts.
fn stream(domain: &Domain, texts: &[String], online: bool) -> anyhow::Result<f64> {
    let input = domain.folder.path().join("lines");
    fs::write(&input, texts.join("\n"))?;
    let send = || {
        let mut command = domain.command("--home alice send bob --lines");
        ensure!(command.stdin(File::open(&input)?).status()?.success(), "`send` failed");
        Ok(())
    };
    let receive = || {
        let mut bob = Running::start(&mut domain.command("--home bob recv --follow --json"))?;
        for text in texts {
            let line: Value = serde_json::from_str(&bob.lines.next().context("`recv` ended")??)?;
            ensure!(line["text"] == text.as_str(), "a message is missing or out of order");
        }
        Ok(())
    };
    wall(|| {
        if !online {
            return send().and_then(|()| receive());
        }
        std::thread::scope(|scope| {
            scope.spawn(|| send().map_err(abandon));
            receive()
        })
    })
}

/// The other side would wait for ever.
fn abandon(error: anyhow::Error) {
    eprintln!("{error:#}; stop this with Ctrl-C");
}

/// How a client takes in its mail.
type Take = fn(&mut Client) -> Result<Report, Error>;

fn round_trips(domain: &Domain, texts: &[String], take: Take) -> anyhow::Result<Vec<f64>> {
    let (mut alice, mut bob) =
        (domain.open("alice", Options::default())?, domain.open("bob", Options::default())?);
    let (to_alice, to_bob) = (alice.address().clone(), bob.address().clone());
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let echoed = texts.iter().try_for_each(|text| {
                expect(&mut bob, text, take)?;
                bob.queue(&to_alice, text)?;
                Ok(bob.sync().map(drop)?)
            });
            echoed.map_err(abandon)
        });
        let trip = |text: &String| {
            wall(|| {
                alice.queue(&to_bob, text)?;
                alice.sync()?;
                expect(&mut alice, text, take)
            })
        };
        texts.iter().map(trip).collect()
    })
}

fn expect(client: &mut Client, text: &str, take: Take) -> anyhow::Result<()> {
    loop {
        if let Some(batch) = client.unshown()? {
            ensure!(
                batch.entries.iter().map(|e| e.text()).eq([Some(text)]),
                "a wrong message came"
            );
            return Ok(client.mark_shown(batch)?);
        }
        client.wait(Duration::MAX)?;
        take(client)?;
    }
}

fn wall<T>(work: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<f64> {
    Ok(clock::timed(work)?.1.wall)
}

fn summary(job: &str, mut times: Vec<f64>) -> Value {
    times.sort_by(f64::total_cmp);
    let at = |percent: usize| (times[times.len() * percent / 100] * 1e6).round() / 1e3;
    json!({ "job": job, "runs": times.len(), "p50_ms": at(50), "p99_ms": at(99) })
}

const ROUND_TRIPS: usize = 500;
const SINGLE_SENDS: usize = 20;
