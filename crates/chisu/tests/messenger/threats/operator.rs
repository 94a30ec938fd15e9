//! Whoever runs the relay and holds the authority's key.

use std::sync::mpsc;

use chisu_client::{DeviceId, Invitation};
use chisu_core::account::{Listed, Listing};
use chisu_core::codec::Wire;
use chisu_core::environment::Random;
use chisu_core::identity::Claim;
use chisu_link::{Reply, Request};

use super::{LyingRelay, database, honest, scalar};
use crate::domain::*;

fn talking() -> (Domain, LyingRelay) {
    let mut domain = Domain::with(&["alice", "bob", "mallory"]);
    domain.introduce();
    let relay = LyingRelay::replace(&mut domain);
    (domain, relay)
}

fn send_three(domain: &Domain) {
    domain.feed("alice", &["send", "bob", "--lines"], b"1\n2\n3").ok();
}

#[test]
fn a_replayed_envelope_is_shown_once_and_to_nobody_else() {
    let (domain, relay) = talking();
    domain.run("alice", &["send", "bob", "pay 100"]).ok();
    let recorded = relay.record(|| assert_eq!(domain.recv("bob"), ["pay 100"]));
    for (home, refusal) in [("bob", "is a repeat"), ("mallory", "not for this device")] {
        relay.inject(&recorded);
        let again = domain.run(home, &["recv"]);
        assert!(again.out.is_empty() && again.err.contains(refusal), "{again:?}");
    }
}

#[test]
fn a_dropped_message_shows_as_a_gap_and_gets_no_receipt() {
    let (domain, relay) = talking();
    send_three(&domain);
    let mut dropped = None;
    relay.edit_mail(move |mail| {
        let id = dropped.get_or_insert_with(|| mail[1].id.clone());
        mail.retain(|piece| piece.id != *id);
    });
    assert!(domain.run("bob", &["recv"]).ok().contains("1 message missing here"));
    domain.run("alice", &["recv"]).ok();
    assert_eq!(domain.history("alice", "bob", "status")[1..], ["delivered", "sent", "delivered"]);

    assert_eq!(domain.recv("bob"), ["2"]);
    assert_eq!(domain.history("bob", "alice", "text"), ["hello", "1", "2", "3"]);
}

#[test]
fn reordered_messages_are_announced_and_put_back_in_order() {
    let (domain, relay) = talking();
    send_three(&domain);
    relay.edit_mail(|mail| mail.reverse());
    let printed = domain.run("bob", &["recv"]).ok();
    let lines = printed.lines().filter_map(|line| line.split("example.org").nth(1));
    assert!(lines.eq([": 3", " (late): 2", " (late): 1"]), "{printed}");
    assert_eq!(domain.history("bob", "alice", "text"), ["hello", "1", "2", "3"]);
}

#[test]
fn a_relay_that_rolls_back_repeats_nothing_and_hides_nothing() {
    let mut domain = Domain::with(&["alice", "bob"]);
    domain.introduce();
    domain.run("alice", &["send", "bob", "in the copy"]).ok();
    domain.relay = None;
    domain.copy("relay", "copy");
    domain.start(&[]);
    assert_eq!(domain.recv("bob"), ["in the copy"]);
    domain.run("alice", &["send", "bob", "rolled away"]).ok();

    domain.relay = None;
    domain.copy("copy", "relay");
    domain.start(&[]);
    domain.run("alice", &["send", "bob", "afterwards"]).ok();
    for home in ["bob", "alice", "bob"] {
        domain.run(home, &["recv"]).ok();
    }
    assert_eq!(
        domain.history("bob", "alice", "text"),
        ["hello", "in the copy", "rolled away", "afterwards"]
    );
}

#[test]
fn a_second_key_for_a_name_is_sent_nothing_and_shown_as_nobody() {
    let mut domain = Domain::with(&["alice"]);
    domain.relay = None;
    domain.copy("relay", "before bob");
    domain.start(&[]);
    domain.enrol("bob");
    domain.introduce();
    let number = |home, with| {
        field(&domain.run(home, &["contact", "verify", with, "--json"]).ok(), "safety_number")
    };
    let genuine = number("bob", "alice").remove(0);

    domain.relay = None;
    domain.copy("before bob", "relay");
    domain.start(&[]);
    domain.run("impostor", &["join", &domain.invite("bob")]).ok();
    domain.run("impostor", &["send", "alice", "it's me"]).ok();
    domain.run("alice", &["send", "bob", "secret"]).fails(75, "their key has changed");
    assert_eq!(field(&domain.run("alice", &["recv", "--json"]).ok(), "event"), ["key_changed"]);
    assert_eq!(domain.recv("impostor"), [""; 0]);
    domain.run("alice", &["contact", "verify", "bob", &genuine]).fails(1, "numbers differ");
}

#[test]
fn the_authority_cannot_add_a_device_to_an_account() {
    let (domain, relay) = talking();
    let key = domain.invite("anybody").parse::<Invitation>().unwrap().relay.domain;
    let master = scalar(&domain, "master.key");
    let (device, (seen, calls)) =
        (DeviceId::random(&mut Random::system()).at(key.route()), mpsc::channel());
    relay.lie(move |request, reply| match (request, reply) {
        (_, Reply::Fetch(fetched)) => {
            (fetched.changed, fetched.changes_until) =
                (vec!["bob@example.org".into()], fetched.changes_until + 1);
        }
        (_, Reply::Lookup(listed)) => {
            let mut listing = Listing::from_wire(&listed.answers[0].listing).unwrap();
            let bob = listing.devices[0].clone();
            let extra = Claim { device, ..bob.credential.claim };
            let credential = extra.sign(&key, &master, &mut Random::system());
            listing.devices.push(Listed { credential, ..bob });
            listed.answers[0].listing = listing.to_wire();
            seen.send("offered").unwrap();
        }
        // A sender that believed in the device would ask for its key package.
        (Request::Claim(_), _) => seen.send("believed").unwrap(),
        _ => {}
    });
    domain.run("alice", &["send", "bob", "secret"]).ok();
    let calls: Vec<_> = calls.try_iter().collect();
    assert!(calls.contains(&"offered") && !calls.contains(&"believed"), "{calls:?}");
    relay.lie(honest);
    domain.run("alice", &["recv"]).ok();
    assert_eq!(domain.recv("bob"), ["secret"]);
}

#[test]
fn an_altered_database_redirects_nothing_and_changes_no_message() {
    let domain = Domain::with(&["alice", "bob", "mallory", "carol"]);
    domain.introduce();
    let sql = database(&domain, "relay/relay.db");
    domain.run("alice", &["send", "bob", "pay 100"]).ok();
    sql.execute("UPDATE body SET content = unhex('00' || hex(content))", []).unwrap();
    let altered = domain.run("bob", &["recv"]);
    assert!(altered.out.is_empty() && altered.err.contains("SC3 does not match"), "{altered:?}");

    let mallory_as_bob =
        "UPDATE account SET value = (SELECT value FROM account WHERE rowid = 3) WHERE rowid = 2";
    assert_eq!(sql.execute(mallory_as_bob, []), Ok(1));
    // Alice goes by her pin. Carol has none, and must ask the directory.
    domain.run("alice", &["send", "bob", "secret"]).ok();
    domain.run("carol", &["send", "bob", "secret"]).fails(75, "cannot use its database");
    assert_eq!(domain.recv("mallory"), [""; 0]);
    let log = std::fs::read_to_string(domain.path("relay.log")).unwrap();
    assert!(
        log.contains("damaged") && !["alice", "bob", "mallory"].iter().any(|n| log.contains(n))
    );
}
