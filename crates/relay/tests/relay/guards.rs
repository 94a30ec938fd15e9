//! What a relay refuses: callers who have not proved enough, and calls past its limits.

use std::io::{Read, Write};
use std::net::TcpStream;

use chisu_core::limits::{MAX_BATCH, MAX_FRAME_BYTES, MAX_SC1_BYTES};
use chisu_link::proto::{FindRequest, RedeemRequest, SubmitRequest};
use chisu_link::{Refusal, Tcp, Transport};
use chisu_rig::{Puppet, envelope};

use crate::domain::*;

#[test]
fn a_connection_without_a_key_can_only_redeem() {
    let domain = Domain::new();
    let alice = domain.enrol("alice");
    let keyless = Tcp.connect(&alice.card, None).unwrap();
    assert_eq!(refusal(keyless.call(alice.hello())), Refusal::NotAuthenticated);
    assert_eq!(refusal(keyless.call(FindRequest::default())), Refusal::NotAuthenticated);
    let padded = RedeemRequest { token: vec![0; 2048], ..Default::default() };
    assert_eq!(refusal(keyless.call(padded)), Refusal::TooLarge);
}

#[test]
fn a_credential_counts_only_with_its_own_key_and_its_own_invitation() {
    let domain = Domain::new();
    let (alice, mallory) = (domain.enrol("alice"), domain.enrol("mallory"));
    let borrowed = Puppet { credential: alice.credential.clone(), ..mallory };
    assert_eq!(refusal(borrowed.connect()), Refusal::WrongCredential);

    let (for_bob, for_carol) = (domain.invite("bob"), domain.invite("carol"));
    let [first, second] = [(); 2].map(|()| Puppet::redeem(&for_bob).unwrap());
    assert_eq!(refusal(first.connect()), Refusal::WrongCredential);
    assert_eq!(refusal(first.connect_by(Some(&for_carol))), Refusal::WrongCredential);
    first.connect_by(Some(&for_bob)).unwrap();
    assert_eq!(refusal(second.connect_by(Some(&for_bob))), Refusal::InvitationUsed);
}

#[test]
fn calls_past_the_limits_are_refused_whole() {
    let domain = Domain::new();
    let alice = domain.enrol("alice");
    let (link, to) = (alice.connect().unwrap(), [alice.device()]);
    let submit = |envelopes| link.call(SubmitRequest { envelopes, counter: 0 });
    let small = envelope(vec![0; 1], &to);
    for too_large in [
        vec![small.clone(), envelope(vec![0; MAX_SC1_BYTES + 1], &to)],
        vec![small.clone(); MAX_BATCH + 1],
        vec![envelope(vec![0; MAX_SC1_BYTES], &to); MAX_FRAME_BYTES / MAX_SC1_BYTES],
    ] {
        assert_eq!(refusal(submit(too_large)), Refusal::TooLarge);
    }
    assert_eq!(refusal(submit(vec![small, vec![1, 2, 3]])), Refusal::Malformed);
    assert_eq!(domain.rows("mail"), 0);
    assert_eq!(submit(vec![envelope(vec![0; MAX_SC1_BYTES], &to)]).unwrap().skipped, []);
}

#[test]
fn bytes_that_are_not_tls_end_their_connection_alone() {
    let domain = Domain::new();
    let mut socket = TcpStream::connect(domain.server().address()).unwrap();
    socket.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
    let mut alert = [0];
    socket.read_exact(&mut alert).unwrap();
    assert_eq!(alert, [21]);
    domain.enrol("alice");
}
