//! SIGKILL at random moments in a stream of messages.

use std::collections::HashSet;
use std::fs;
use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::domain::*;

#[test]
fn two_hundred_kills_lose_and_repeat_nothing() {
    stream_through_kills(1, 200);
}

#[test]
#[ignore = "takes minutes"]
fn many_more_kills_lose_and_repeat_nothing() {
    // Short runs, so that more kills land while the conversation is being set up.
    (2..42).for_each(|seed| stream_through_kills(seed, 10));
    stream_through_kills(42, 1000);
}

fn stream_through_kills(seed: u64, kills: usize) {
    let mut domain = Domain::with(&["alice", "bob", "carol"]);
    let (mut random, printed) = (StdRng::seed_from_u64(seed), domain.path("bob.out"));
    // Kills come about as often as sends end, however fast this machine is.
    let start = Instant::now();
    domain.run("carol", &["send", "alice", "how long does this take?"]).ok();
    let pace = start.elapsed();

    let mut receiver = follow(&domain, "bob", &printed);
    let mut stream = Stream::default();
    let mut killed = 0;
    while killed < kills {
        stream.run_for(&domain, pace.mul_f64(random.random_range(0.0..2.0)), &mut random);
        assert!(receiver.0.try_wait().unwrap().is_none(), "the receiver gave up");
        match random.random_range(0..3) {
            0 => domain.start(&[]),
            1 => {
                drop(receiver);
                receiver = follow(&domain, "bob", &printed);
            }
            _ if stream.kill() => {}
            _ => continue,
        }
        killed += 1;
    }
    stream.kill();
    domain.run("alice", &["send", "bob", "the end", "--wait", "120"]).ok();
    await_text(&printed, "the end");
    drop(receiver);

    // A killed `send` may have stored its message or not. What it stored must arrive too.
    let history = domain.history("bob", "alice", "text");
    assert_eq!(history, domain.history("alice", "bob", "text"), "seed {seed}");
    let arrived: HashSet<&String> = history.iter().collect();
    let expected = stream
        .offered
        .iter()
        .filter(|text| stream.accepted.contains(*text) || arrived.contains(text));
    assert!(history[..history.len() - 1].iter().eq(expected), "seed {seed}: {history:?}");
    assert!(stream.accepted.len() >= kills / 20, "only {} were accepted", stream.accepted.len());

    let printed = fs::read_to_string(printed).unwrap();
    assert!(history.iter().all(|text| printed.contains(&format!("\"{text}\""))), "seed {seed}");
}

/// One `send` after another, each with one message or several.
#[derive(Default)]
struct Stream {
    running: Option<(Running, Vec<String>)>,
    offered: Vec<String>,
    accepted: HashSet<String>,
}

impl Stream {
    fn run_for(&mut self, domain: &Domain, span: Duration, random: &mut StdRng) {
        let start = Instant::now();
        while start.elapsed() < span {
            if !self.is_running() {
                self.send(domain, if random.random() { 1 } else { random.random_range(2..12) });
            }
            std::thread::sleep(Duration::from_micros(500));
        }
    }

    fn send(&mut self, domain: &Domain, count: usize) {
        let texts = numbered(&format!("send {} line", self.offered.len()), count);
        let args = ["send", "bob", if count == 1 { &texts[0] } else { "--lines" }];
        let mut sender = Running::start(domain.command("alice", &args).stderr(Stdio::null()));
        // With one message, nothing reads this.
        sender.0.stdin.take().unwrap().write_all(texts.join("\n").as_bytes()).ok();
        self.offered.extend(texts.clone());
        self.running = Some((sender, texts));
    }

    fn is_running(&mut self) -> bool {
        if let Some((sender, texts)) = &mut self.running
            && let Some(status) = sender.0.try_wait().unwrap()
        {
            assert!(matches!(status.code(), Some(0 | 75)), "send ended with {status}");
            self.accepted.extend(texts.drain(..));
            self.running = None;
        }
        self.running.is_some()
    }

    /// Whether there was a sender to kill.
    fn kill(&mut self) -> bool {
        self.is_running() && self.running.take().is_some()
    }
}
