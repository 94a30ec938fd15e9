//! Two real clients on three nodes, while the node that they are using dies, and while PostgreSQL does.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use chisu_rig::{Postgres, own_address};

use super::Args;
use crate::domain::{Domain, Running};
use crate::table::{print, time};

pub fn run(args: &Args) -> anyhow::Result<()> {
    let mut primary = Postgres::create(args.postgres.as_deref().context("give --postgres")?)?;
    primary.start("")?;
    let standby = primary.synchronous_standby()?;
    let database = format!("--database {}", primary.url("postgres", &[&standby]));
    let (domain, addresses) = (Domain::empty(&args.chisu)?, [(); 3].map(|()| own_address()));
    let start = |node: usize| {
        let address = addresses[node];
        let serve =
            format!("serve --data relay --domain example.org --listen {address} {database}");
        let mut node = Running::start(domain.command(&serve).stderr(Stdio::null()))?;
        node.lines.next().context("a node did not start")??;
        anyhow::Ok(node)
    };
    let mut nodes = [start(0)?, start(1)?, start(2)?];
    for name in ["alice", "bob"] {
        let link = domain.output(&format!("admin --data relay {database} invite {name}"))?;
        let joined = domain.command(&format!("--home {name} join {link}")).output()?;
        ensure!(joined.status.success(), "{}", String::from_utf8_lossy(&joined.stderr));
    }
    let mut talk = Talk::start(&domain)?;
    talk.seconds_for_one()?;
    let settle = || std::thread::sleep(Duration::from_secs(if args.quick { 0 } else { 2 }));

    // Each node in turn, so that the worst is one that both were using, or the receiver was.
    let mut worst = 0f64;
    for (index, node) in nodes.iter_mut().enumerate() {
        settle();
        node.child.kill().and_then(|()| node.child.wait())?;
        worst = worst.max(talk.seconds_for_one()?);
        *node = start(index)?;
    }
    print("failover: a node is killed, the worst of three", &time(worst), "5 s");

    settle();
    primary.start("")?;
    print("failover: PostgreSQL is back from a crash", &time(talk.seconds_for_one()?), "");

    settle();
    let crashed_at = Instant::now();
    primary.crash();
    standby.promote()?;
    talk.seconds_for_one()?;
    print("failover: its standby is promoted", &time(crashed_at.elapsed().as_secs_f64()), "");
    Ok(())
}

struct Talk {
    sender: Running,
    receiver: Running,
    sent: usize,
}

impl Talk {
    fn start(domain: &Domain) -> anyhow::Result<Self> {
        let start = |mut command: Command| {
            Running::start(command.stdin(Stdio::piped()).stderr(Stdio::null()))
        };
        let sender = start(domain.command("--home alice send bob --lines"))?;
        Ok(Self { sender, receiver: start(domain.command("--home bob recv --follow"))?, sent: 0 })
    }

    fn seconds_for_one(&mut self) -> anyhow::Result<f64> {
        self.sent += 1;
        let (start, text) = (Instant::now(), format!("message {}", self.sent));
        writeln!(self.sender.child.stdin.as_ref().context("no input")?, "{text}")?;
        let line = self.receiver.lines.next().context("the receiver gave up")??;
        ensure!(line.ends_with(&text), "{line:?} came in place of {text:?}");
        Ok(start.elapsed().as_secs_f64())
    }
}
