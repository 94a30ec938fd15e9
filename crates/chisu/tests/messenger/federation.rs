//! People in two domains, whose relays reach each other through lines that can be cut.

use std::fs;
use std::sync::Arc;

use chisu_core::invitation::PartnerCard;
use chisu_rig::Wiretap;

use crate::domain::*;

const ALICE: &str = "alice@example.org";
const BOB: &str = "bob@example.com";

#[test]
fn messages_receipts_groups_and_files_cross_between_partners() {
    let (org, com) = (found("example.org", &["alice", "carol"]), found("example.com", &["bob"]));
    org.run("alice", &["send", BOB, "too early"]).fails(1, "is not a partner");
    befriend(&org, &com);
    org.run("alice", &["send", "nobody@example.com", "hello"]).fails(1, "nobody has that name");

    let bob = follow(&com, "bob", &printed(&com));
    org.run("alice", &["send", BOB, "你好", "--wait", "120"]).ok();
    await_text(&printed(&com), &format!(r#""from":"{ALICE}""#));
    org.run("alice", &["group", "create", "joint", BOB, "carol"]).ok();
    fs::write(org.path("plan.txt"), "the plan ".repeat(200_000)).unwrap();
    let _carol = follow(&org, "carol", &printed(&org));
    org.run("alice", &["send", "group:joint", "see this", "--file", "plan.txt", "--wait", "120"])
        .ok();
    drop(bob);
    let id = column(&com.json("bob", &["search", "see this"]), "id").remove(0);
    com.run("bob", &["save", &id, "saved"]).ok();
    assert!(
        fs::read(com.path("saved/plan.txt")).unwrap() == fs::read(org.path("plan.txt")).unwrap()
    );

    // Bob's commit goes to a slot in the other domain.
    org.run("alice", &["group", "role", "joint", BOB, "admin"]).ok();
    org.send("alice", &["group:joint", "you are an admin"]);
    await_news(&com, "bob", "you are an admin");
    com.run("bob", &["group", "remove", "joint", ALICE]).ok();
    com.send("bob", &["group:joint", "she has gone"]);
    await_text(&printed(&org), "she has gone");
    assert!(!org.news("alice").contains(&"she has gone".into()));
}

#[test]
fn domains_that_are_cut_apart_and_restarted_lose_and_repeat_nothing() {
    let (mut org, mut com) =
        (found("example.org", &["alice", "carol"]), found("example.com", &["bob"]));
    let lines = befriend(&org, &com);
    org.run("alice", &["group", "create", "joint", BOB, "carol"]).ok();
    org.send("alice", &[BOB, "hello"]);
    await_news(&com, "bob", "hello");
    com.send("bob", &[ALICE, "hi"]);
    await_news(&org, "alice", "hi");

    lines.iter().for_each(|line| line.hold(true));
    let texts = numbered("line", 30);
    for (domain, from, to) in
        [(&org, "alice", BOB), (&com, "bob", ALICE), (&com, "bob", "group:joint")]
    {
        domain.feed(from, &["send", to, "--lines"], texts.join("\n").as_bytes()).ok();
    }
    org.send("alice", &["group:joint", "at home, talk goes on"]);
    assert_eq!(org.news("carol"), ["at home, talk goes on"]);
    assert!(
        org.json("", &["admin", "--data", "relay", "partner", "list"])[0]["queued"].as_u64()
            > Some(30)
    );
    org.start(&[]);
    com.start(&[]);

    lines.iter().for_each(|line| line.hold(false));
    org.send("alice", &[BOB, "the end"]);
    com.send("bob", &["group:joint", "the end"]);
    let expected = [&texts[..], &["at home, talk goes on".into(), "the end".into()]].concat();
    assert_eq!(await_news(&com, "bob", "the end"), expected);
    assert_eq!(
        await_news(&org, "alice", "the end"),
        [&texts[..], &texts, &["the end".into()]].concat()
    );
    assert_eq!(await_news(&org, "carol", "the end"), [&texts[..], &["the end".into()]].concat());
}

#[test]
fn a_partners_revocation_reaches_senders_and_a_group_needs_every_partnership() {
    let [org, com, net] =
        ["example.org", "example.com", "example.net"].map(|name| found(name, &["bob"]));
    befriend(&org, &com);
    befriend(&org, &net);
    org.run("bob", &["group", "create", "all", BOB, "bob@example.net"])
        .fails(1, "must all be partners");
    befriend(&com, &net);
    org.run("bob", &["group", "create", "all", BOB, "bob@example.net"]).ok();
    org.send("bob", &["group:all", "welcome"]);
    await_news(&net, "bob", "welcome");
    net.send("bob", &["group:all", "thanks"]);
    await_news(&com, "bob", "thanks");

    org.send("bob", &[BOB, "hello"]);
    com.enrol_with("new", com.admin(&["reset", "bob"]).ok().trim_end());
    eventually(|| org.run("bob", &["recv", "--json"]).ok().contains("key_changed"));
    org.run("bob", &["send", BOB, "for the old key"]).fails(1, "has changed");
}

fn found(name: &'static str, people: &[&str]) -> Domain {
    let mut domain = Domain::empty();
    domain.name = name;
    domain.start(&[]);
    people.iter().for_each(|name| domain.enrol(name));
    domain
}

/// Each is given a card with a wiretap's address alone, so nothing passes unless that is dialled.
fn befriend(one: &Domain, other: &Domain) -> [Arc<Wiretap>; 2] {
    [(one, other), (other, one)].map(|(own, partner)| {
        let mut card: PartnerCard = partner.admin(&["partner", "card"]).ok().parse().unwrap();
        let line = Wiretap::new().unwrap();
        line.lead_to(&partner.address);
        card.0.addresses = vec![line.address().to_string().parse().unwrap()];
        own.admin(&["partner", "add", &card.to_string()]).ok();
        line
    })
}

fn printed(domain: &Domain) -> std::path::PathBuf {
    domain.path("printed")
}

/// All that is shown up to `last`, and with it.
#[track_caller]
fn await_news(domain: &Domain, home: &str, last: &str) -> Vec<String> {
    let mut all = Vec::new();
    eventually(|| {
        all.extend(domain.news(home));
        all.iter().any(|text| text == last)
    });
    all
}
