//! Bad input: each kind has its own message, and nothing is lost.

use std::fs;

use chisu_client::Invitation;

use crate::domain::*;

#[test]
fn bad_invitations() {
    let (domain, impostor) = (Domain::with(&[]), Domain::with(&[]));
    let link = domain.invite("alice");
    let join = |link: &str| domain.run("new", &["join", link]);
    join("https://example.org").fails(1, "not an invitation link");
    join(&link[..link.len() - 4]).fails(1, "cut short");

    let mut misdirected: Invitation = link.parse().unwrap();
    misdirected.relay.addresses = vec![impostor.address.parse().unwrap()];
    join(&misdirected.to_string()).fails(1, "does not hold this domain's relay key");

    let expired = ["admin", "--data", "relay", "invite", "bob", "--expires", "1ms"];
    join(&domain.run("", &expired).ok()).fails(1, "has expired");

    domain.run("alice", &["join", &link]).ok();
    join(&link).fails(1, "has been used");
    domain.run("new", &["recv"]).fails(1, "no device lives in");
    domain.run("alice", &["join", &domain.invite("carol")]).fails(1, "already lives in");
}

#[test]
fn bad_names() {
    let domain = Domain::with(&["alice"]);
    let invite = |name| domain.run("", &["admin", "--data", "relay", "invite", name]);
    let long = "a".repeat(65);
    invite(&long).fails(1, "1 to 64 bytes");
    invite("аlice").fails(1, "cannot stand there");
    invite("alice").fails(1, "already joined");
    invite("bob@example.com").fails(1, "this relay serves example.org");
    domain.run("alice", &["send", "nobody", "hi"]).fails(1, "nobody has that name");
    domain.run("alice", &["send", "bob@example.com", "hi"]).fails(1, "not a partner");
    domain.run("alice", &["recv", "--since", &"0".repeat(32)]).fails(1, "there is no message");
    domain.run("alice", &["send"]).fails(2, "Usage");
}

#[test]
fn bad_text_stops_the_stream_and_says_how_far_it_got() {
    let domain = Domain::with(&["alice", "bob"]);
    let (long, lines) = ("x".repeat(65537), ["send", "bob", "--lines"]);
    domain.run("alice", &["send", "bob", &long]).fails(1, "longer than 65536 bytes");
    domain.feed("alice", &["send", "bob"], b"\xc4\xe3\xba\xc3").fails(1, "not UTF-8");
    let stream = domain.feed("alice", &lines, format!("kept\n{long}\nnever\n").as_bytes());
    stream.fails(1, "stopped after taking 1 line: line 2 is longer than");
    assert_eq!(domain.recv("bob"), ["kept"]);
    domain.run("", &["demo", "missing.txt"]).fails(1, "missing.txt");
}

#[test]
fn standard_input_is_the_passphrase_or_the_message_but_not_both() {
    let domain = Domain::with(&["alice", "bob"]);
    let input = format!("{PASSPHRASE}\nhello\n");
    let send = |more: &[&str]| {
        let args = [&["--passphrase-file", "/dev/stdin", "send", "bob"][..], more].concat();
        domain.feed("alice", &args, input.as_bytes())
    };
    send(&[]).fails(1, "cannot hold both");
    send(&["--lines"]).fails(1, "cannot hold both");
    send(&["an argument"]).ok();
    assert_eq!(domain.recv("bob"), ["an argument"]);
}

#[test]
fn a_closed_output_does_not_make_a_sent_message_look_refused() {
    let domain = Domain::with(&["alice", "bob"]);
    let (_, closed) = std::io::pipe().unwrap();
    let mut send = domain.command("alice", &["send", "bob", "once", "--json"]);
    Outcome::of(send.stdout(closed), b"").ok();
    assert_eq!(domain.recv("bob"), ["once"]);
}

#[test]
fn a_full_mailbox_leaves_the_rest_in_the_outbox() {
    let mut domain = Domain::with(&["alice", "bob"]);
    domain.start(&["--mailbox-envelopes", "16"]);
    let texts = numbered("line", 20);
    let sent = domain.feed("alice", &["send", "bob", "--lines"], texts.join("\n").as_bytes());
    sent.fails(75, "mailbox is full");
    let first = domain.recv("bob");
    domain.run("alice", &["recv"]).ok();
    assert_eq!([first, domain.recv("bob")].concat(), texts);
}

#[test]
fn a_relay_that_cannot_start_says_why() {
    let mut domain = Domain::with(&[]);
    let serve =
        |domain: &Domain, args: &[&str]| domain.run("", &[&["serve", "--data"], args].concat());
    serve(&domain, &["nowhere"]).fails(1, "holds no domain");
    serve(&domain, &["relay"]).fails(1, "another relay is serving");
    serve(&domain, &["relay", "--domain", "example.com"]).fails(1, "holds the domain example.org");
    serve(&domain, &["second", "--domain", "example.com", "--listen", &domain.address])
        .fails(1, "cannot listen");
    domain.relay = None;
    fs::copy(domain.path("second/storage.key"), domain.path("relay/storage.key")).unwrap();
    serve(&domain, &["relay"]).fails(1, "belongs to other key files");
    fs::write(domain.path("relay/master.key"), "").unwrap();
    serve(&domain, &["relay"]).fails(1, "master.key");
}

#[test]
fn a_damaged_vault_is_named() {
    let domain = Domain::with(&["alice"]);
    fs::write(domain.path("alice/vault.db"), "not a database ".repeat(100)).unwrap();
    domain.run("alice", &["recv"]).fails(1, "the vault is damaged");
}
