//! Three nodes on PostgreSQL, under load, while each part of them fails.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use chisu_client::{Client, Options};
use chisu_core::codec::Wire;
use chisu_core::envelope::Envelope;
use chisu_link::proto::mail::Item;
use chisu_link::proto::{FetchRequest, SubmitRequest};
use chisu_rig::{Postgres, Puppet, Wiretap, envelope};

use crate::domain::*;

#[test]
fn no_failure_of_a_node_or_the_database_loses_or_repeats_a_message() {
    outlive_failures(1, End::Crash);
}

#[test]
fn nodes_find_the_standby_when_the_primary_hangs() {
    outlive_failures(0, End::Hang);
}

#[test]
#[ignore = "takes a minute"]
fn nor_do_many_failures() {
    outlive_failures(8, End::Crash);
}

/// What becomes of the primary in the end.
enum End {
    Crash,
    Hang,
}

fn outlive_failures(rounds: usize, end: End) {
    let Some(mut primary) = Postgres::for_test().unwrap() else { return };
    let standby = primary.synchronous_standby().unwrap();
    let (line, direct) = (Wiretap::new().unwrap(), primary.address().to_string());
    line.lead_to(&direct);
    let url = primary.url("postgres", &[&standby]).replace(&direct, &line.address().to_string());
    let mut cluster = Cluster::on(url);
    let talks: Vec<Box<dyn Talk>> = (0..3)
        .flat_map(|node| {
            [People::enrol(&cluster.domain, node), Puppets::enrol(&cluster.domain, node)]
        })
        .collect();
    let (counts, is_over) = (&[(); 6].map(|()| AtomicUsize::new(0)), &AtomicBool::new(false));
    let all_go_on = |after: &str| {
        println!("after {after}");
        let read = |count: &AtomicUsize| count.load(Ordering::SeqCst);
        let before = counts.each_ref().map(read);
        eventually(|| counts.iter().zip(before).all(|(count, before)| read(count) >= before + 3));
    };
    std::thread::scope(|scope| {
        let _stop = SetOnDrop(is_over);
        for (mut talk, count) in talks.into_iter().zip(counts) {
            scope.spawn(move || {
                while !is_over.load(Ordering::SeqCst) {
                    count.fetch_add(talk.step(), Ordering::SeqCst);
                    std::thread::sleep(Duration::from_millis(5));
                }
                talk.check();
            });
        }
        all_go_on("the start");
        for _ in 0..rounds {
            for node in 0..3 {
                cluster.nodes[node] = None;
                all_go_on("a node was killed");
                cluster.start(node);
            }
            primary.start("").unwrap();
            all_go_on("PostgreSQL crashed and started again");
        }
        let frozen = cluster.nodes[0].as_ref().unwrap();
        frozen.signal("STOP");
        all_go_on("a node froze");
        frozen.signal("CONT");
        match end {
            End::Crash => primary.crash(),
            End::Hang => line.hold(true),
        }
        standby.promote().unwrap();
        all_go_on("the standby took over");
    });
}

#[test]
fn a_file_goes_up_through_one_node_and_down_through_another() {
    let Some(postgres) = Postgres::for_test().unwrap() else { return };
    let mut cluster = Cluster::on(postgres.url("postgres", &[]));
    ["alice", "bob"].iter().for_each(|name| cluster.domain.enrol(name));
    let content: Vec<u8> = (0..3_000_000u32).map(|at| (at % 251) as u8).collect();
    std::fs::write(cluster.domain.path("plan.bin"), &content).unwrap();
    cluster.nodes[1..].fill_with(|| None);
    cluster.domain.send("alice", &["bob", "--file", "plan.bin"]);
    cluster.nodes[0] = None;
    cluster.start(2);
    cluster.domain.run("bob", &["recv", "--save", "saved"]).ok();
    assert!(std::fs::read(cluster.domain.path("saved/plan.bin")).unwrap() == content);
    for folder in FOLDERS {
        let mut names = names_in(&cluster.domain.path(folder));
        names.retain(|name| name != "revocations.log");
        assert_eq!(names, ["master.key", "relay.key", "storage.key"]);
    }
}

struct Cluster {
    nodes: [Option<Running>; 3],
    addresses: [String; 3],
    domain: Domain,
}

const FOLDERS: [&str; 3] = ["relay", "second", "third"];

impl Cluster {
    fn on(database: String) -> Self {
        let addresses = [(); 3].map(|()| chisu_rig::own_address().to_string());
        let mut cluster = Self { nodes: Default::default(), addresses, domain: Domain::empty() };
        cluster.domain.database = database;
        cluster.start(0);
        for (node, folder) in FOLDERS.iter().enumerate().skip(1) {
            cluster.domain.copy("relay", folder);
            cluster.start(node);
        }
        cluster
    }

    fn start(&mut self, node: usize) {
        self.nodes[node] = Some(self.domain.node(FOLDERS[node], &self.addresses[node], &[]));
    }
}

trait Talk: Send {
    /// Tries to pass a message, and returns how many passed.
    fn step(&mut self) -> usize;

    /// All have come once, and in order.
    fn check(&mut self);
}

/// Two real clients, which must find another node by themselves.
struct People {
    pair: [Client; 2],
    sent: usize,
    shown: Vec<String>,
}

impl People {
    fn enrol(domain: &Domain, number: usize) -> Box<dyn Talk> {
        let pair = ["alice", "bob"].map(|name| format!("{name}{number}")).map(|name| {
            domain.enrol(&name);
            Client::open(&domain.path(&name), PASSPHRASE, Options::default()).unwrap()
        });
        Box::new(Self { pair, sent: 0, shown: Vec::new() })
    }

    fn pass(&mut self) -> usize {
        let (before, [sender, receiver]) = (self.shown.len(), &mut self.pair);
        drop((sender.sync(), receiver.sync()));
        while let Some(batch) = receiver.unshown().unwrap() {
            let lines =
                batch.entries.iter().map(|it| it.text().map_or(format!("{it:?}"), Into::into));
            self.shown.extend(lines);
            receiver.mark_shown(batch).unwrap();
        }
        self.shown.len() - before
    }
}

impl Talk for People {
    fn step(&mut self) -> usize {
        let [sender, receiver] = &mut self.pair;
        sender.queue(receiver.address(), &format!("line {}", self.sent)).unwrap();
        self.sent += 1;
        self.pass()
    }

    fn check(&mut self) {
        (0..5).for_each(|_| _ = self.pass());
        assert_eq!(self.shown, numbered("line", self.sent));
    }
}

/// A sender that never repeats what was accepted, so that nothing hides a loss.
struct Puppets {
    puppet: Puppet,
    link: Option<std::sync::Arc<dyn chisu_link::Connection>>,
    accepted: usize,
}

impl Puppets {
    fn enrol(domain: &Domain, node: usize) -> Box<dyn Talk> {
        let link = domain.invite(&format!("puppet{node}")).parse().unwrap();
        let mut puppet = Puppet::enrol(&link).unwrap();
        puppet.card.addresses.rotate_left(node);
        Box::new(Self { puppet, link: None, accepted: 0 })
    }
}

impl Talk for Puppets {
    fn step(&mut self) -> usize {
        let text = format!("line {}", self.accepted);
        let envelopes = vec![envelope(text.into(), &[self.puppet.device()])];
        let link = self.link.take().or_else(|| self.puppet.connect().ok());
        self.link = link.filter(|link| link.call(SubmitRequest { envelopes, counter: 0 }).is_ok());
        self.accepted += usize::from(self.link.is_some());
        self.link.is_some().into()
    }

    fn check(&mut self) {
        assert!((0..100).any(|_| self.step() == 1));
        let (link, mut delete, mut texts) =
            (self.puppet.connect().unwrap(), Vec::new(), Vec::new());
        loop {
            let reply = link.call(FetchRequest { delete, ..Default::default() }).unwrap();
            delete = reply.mail.iter().map(|mail| mail.id.clone()).collect();
            for mail in reply.mail {
                let Some(Item::Envelope(bytes)) = mail.item else { panic!("not an envelope") };
                texts.push(String::from_utf8(Envelope::from_wire(&bytes).unwrap().sc1).unwrap());
            }
            if !reply.more {
                return assert_eq!(texts, numbered("line", self.accepted));
            }
        }
    }
}

/// Ends the talk when a test fails, too.
struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::SeqCst);
    }
}
