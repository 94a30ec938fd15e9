//! Somebody on the network, with no key of the domain's.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::mpsc;

use chisu_client::Invitation;
use chisu_core::environment::Random;
use chisu_core::invitation::Token;
use chisu_crypto::sm2::SecretKey;
use chisu_link::proto::{FetchRequest, FindRequest, HelloRequest};
use chisu_link::{Refusal, Request, Tcp, Transport};

use super::{LyingRelay, database};
use crate::domain::*;

#[test]
fn a_stranger_gets_no_access_even_with_a_members_credential() {
    let mut domain = Domain::with(&["alice", "bob"]);
    let (relay, (seen, credentials)) = (LyingRelay::replace(&mut domain), mpsc::channel());
    relay.lie(move |request, _| {
        if let Request::Hello(hello) = request {
            seen.send(hello.credential.clone()).unwrap();
        }
    });
    domain.run("bob", &["recv"]).ok();
    drop(relay);
    domain.start(&[]);
    domain.run("alice", &["send", "bob", "for Bob alone"]).ok();

    let random = &mut Random::system();
    let guessed =
        Invitation { token: Token::random(random), ..domain.invite("carol").parse().unwrap() };
    domain.run("stranger", &["join", &guessed.to_string()]).fails(1, "never issued");

    let link = Tcp.connect(&guessed.relay, Some(&SecretKey::generate(random))).unwrap();
    let as_bob = HelloRequest { credential: credentials.recv().unwrap(), ..Default::default() };
    assert_eq!(link.call(as_bob).err(), Some(Refusal::WrongCredential.into()));
    assert_eq!(link.call(FetchRequest::default()).err(), Some(Refusal::NotAuthenticated.into()));
    assert_eq!(link.call(FindRequest::default()).err(), Some(Refusal::NotAuthenticated.into()));
    assert_eq!(domain.recv("bob"), ["for Bob alone"]);
}

#[test]
fn a_recorded_connection_does_nothing_when_it_is_played_again() {
    let (domain, wire) = Domain::tapped();
    ["alice", "bob"].into_iter().for_each(|name| domain.enrol(name));
    domain.introduce();
    let next = wire.streams().len();
    domain.run("alice", &["send", "bob", "pay 100"]).ok();
    assert_eq!(domain.recv("bob"), ["pay 100"]);
    domain.run("alice", &["recv"]).ok();

    let (streams, mut answer) = (wire.streams(), Vec::new());
    let mut socket = TcpStream::connect(&domain.address).unwrap();
    socket.write_all(&streams[next]).and_then(|()| socket.shutdown(Shutdown::Write)).ok();
    socket.read_to_end(&mut answer).ok();
    // The relay's hello has a fresh random value and key share, so nothing after it decrypts.
    assert!(
        answer.len() < streams[next + 1].len() && !streams[next + 1].starts_with(&answer[..1000])
    );
    let count = "SELECT count(*) FROM mail";
    assert_eq!(database(&domain, "relay/relay.db").query_row(count, [], |row| row.get(0)), Ok(0));
}

#[test]
fn a_man_in_the_middle_with_his_own_key_hears_nothing() {
    let mut domain = Domain::with(&["alice", "bob"]);
    let (link, notes) = (domain.invite("carol"), domain.path("notes"));
    domain.relay = None;
    let mut follow = domain.command("bob", &["recv", "--follow"]);
    let _follower = Running::start(follow.stderr(std::fs::File::create(&notes).unwrap()));
    await_text(&notes, "cannot reach");
    let impostor = LyingRelay::with_key(&mut domain, &SecretKey::generate(&mut Random::system()));
    let (heard, calls) = mpsc::channel();
    impostor.lie(move |_, _| heard.send(()).unwrap());

    let refusal = "does not hold this domain's relay key";
    domain.run("alice", &["send", "bob", "secret"]).fails(75, refusal);
    domain.run("bob", &["recv"]).fails(1, refusal);
    domain.run("carol", &["join", &link]).fails(1, refusal);
    await_text(&notes, refusal);
    assert_eq!(calls.try_iter().count(), 0);
}

#[test]
fn a_bit_flipped_on_the_wire_ends_the_connection_and_changes_no_message() {
    let (domain, wire) = Domain::tapped();
    ["alice", "bob"].into_iter().for_each(|name| domain.enrol(name));
    domain.introduce();
    let text = "long enough to be hit ".repeat(2000);
    for (home, args, code) in [("alice", &["send", "bob", &text][..], 75), ("bob", &["recv"], 1)] {
        // Past the handshake, and inside the long message.
        wire.corrupt(Some(12_000));
        domain.run(home, args).fails(code, "the connection to the relay broke");
        wire.corrupt(None);
        domain.run("alice", &["recv"]).ok();
    }
    assert!(domain.recv("bob") == [text]);
}
