//! Somebody who once had a right: a removed member, or the thief of an unlocked device.

use std::sync::mpsc;

use chisu_core::codec::Wire;
use chisu_core::envelope::Envelope;
use chisu_link::Request;
use chisu_link::proto::Mail;
use chisu_link::proto::mail::Item;

use super::LyingRelay;
use crate::domain::*;

/// Every envelope that is submitted during `work`.
fn submitted(relay: &LyingRelay, work: impl FnOnce()) -> Vec<Envelope> {
    let (recorder, recording) = mpsc::channel();
    relay.lie(move |request, _| {
        if let Request::Submit(submit) = request {
            recorder.send(submit.envelopes.clone()).unwrap();
        }
    });
    work();
    relay.lie(super::honest);
    recording.iter().flatten().map(|bytes| Envelope::from_wire(&bytes).unwrap()).collect()
}

fn is_for(envelopes: &[Envelope], device: &str) -> bool {
    envelopes.iter().flat_map(|it| &it.recipients).any(|part| part.device.to_string() == device)
}

/// Each part of each envelope, as mail that is addressed to `device`.
fn readdressed(envelopes: &[Envelope], device: &str) -> Vec<Mail> {
    let mut mail = Vec::new();
    for envelope in envelopes {
        for part in &envelope.recipients {
            let mut copy = Envelope { recipients: vec![part.clone()], ..envelope.clone() };
            copy.recipients[0].device = device.parse().unwrap();
            let id = rand::random::<[u8; 16]>().into();
            mail.push(Mail { id, item: Some(Item::Envelope(copy.to_wire())) });
        }
    }
    mail
}

#[test]
fn a_removed_member_with_a_copy_of_all_later_mail_reads_nothing() {
    let mut domain = Domain::with(&["alice", "bob"]);
    let carol = domain.enrol_with("carol", &domain.invite("carol"));
    domain.run("alice", &["group", "create", "team", "bob", "carol"]).ok();
    domain.news("bob");
    domain.news("carol");
    let relay = LyingRelay::replace(&mut domain);
    let before = submitted(&relay, || drop(domain.send("alice", &["group:team", "before"])));
    domain.news("bob");
    domain.run("alice", &["group", "remove", "team", "carol"]).ok();
    let after = submitted(&relay, || {
        // Bob has not heard of the removal yet.
        domain.send("bob", &["group:team", "after, from Bob"]);
        domain.send("alice", &["group:team", "after, from Alice"]);
    });
    assert!(is_for(&before, &carol) && !is_for(&after, &carol));
    assert_eq!(domain.news("bob"), ["after, from Alice"]);

    // The operator hides the removal from her device, which so keeps all of its keys.
    let mut copies = readdressed(&[before, after].concat(), &carol);
    relay.edit_mail(move |mail| *mail = std::mem::take(&mut copies));
    let fetched = domain.run("carol", &["recv"]);
    fetched.fails(0, "refused");
    assert_eq!(domain.texts("carol", "group:team"), ["before"]);
}

#[test]
fn a_revoked_device_is_refused_by_the_relay_and_sent_nothing_more() {
    let mut domain = Domain::with(&["alice", "bob"]);
    let stolen = domain.link("alice", "stolen");
    domain.run("alice", &["group", "create", "team", "bob"]).ok();
    let relay = LyingRelay::replace(&mut domain);
    let talk = |text| {
        for (home, to) in
            [("bob", "alice"), ("bob", "group:team"), ("alice", "bob"), ("alice", "alice")]
        {
            domain.send(home, &[to, text]);
        }
    };
    assert!(is_for(&submitted(&relay, || talk("before")), &stolen));
    assert_eq!(domain.news("stolen"), ["before"; 4]);
    domain.news("bob");

    domain.run("alice", &["device", "revoke", &stolen]).ok();
    assert!(!is_for(&submitted(&relay, || talk("after")), &stolen));
    domain.run("stolen", &["recv"]).fails(1, "has been revoked");
    domain.run("stolen", &["send", "bob", "it's me"]).fails(1, "has been revoked");
    assert_eq!(domain.run("stolen", &["search", "after"]).ok(), "");
    assert_eq!(domain.news("bob"), ["after"]);
}

#[test]
fn a_stolen_primary_is_shut_out_by_a_reset_and_contacts_are_told() {
    let domain = Domain::with(&["alice", "bob", "carol"]);
    domain.introduce();
    domain.link("alice", "the thief's own");
    domain.run("bob", &["group", "create", "team", "alice", "carol"]).ok();
    domain.news("alice");

    let link = domain.admin(&["reset", "alice"]).ok();
    for home in ["alice", "the thief's own"] {
        domain.run(home, &["recv"]).fails(1, "has been revoked");
        domain.run(home, &["send", "bob", "it's me"]).fails(1, "has been revoked");
    }
    domain.enrol_with("new", &link);
    let news = domain.json("bob", &["recv"]);
    assert!(column(&news, "event").contains(&"key_changed".into()), "{news:?}");
    assert_eq!(column(&news, "text"), NOTHING);
    domain.run("bob", &["send", "alice", "not yet"]).fails(1, "has changed");
    let members = column(&domain.json("carol", &["group", "members", "team"]), "address");
    assert_eq!(members, ["bob@example.org", "carol@example.org"]);

    domain.run("bob", &["contact", "accept", "alice"]).ok();
    domain.run("bob", &["group", "add", "team", "alice"]).ok();
    domain.send("bob", &["alice", "welcome back"]);
    domain.send("carol", &["group:team", "from the group too"]);
    assert_eq!(domain.news("new"), ["welcome back", "from the group too"]);
}
