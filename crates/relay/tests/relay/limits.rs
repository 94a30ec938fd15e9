//! What one party may take of a node.

use std::io::Read;
use std::net::TcpStream;
use std::num::NonZeroU32;

use chisu_core::limits::MAX_SC1_BYTES;
use chisu_link::proto::{FindRequest, RedeemRequest, SubmitRequest};
use chisu_link::{Refusal, Tcp, Transport};
use chisu_rig::envelope;

use crate::domain::*;

#[test]
fn an_account_past_its_rate_is_refused_and_others_are_not() {
    let mut domain = Domain::new();
    let [greedy, bob] = ["greedy", "bob"].map(|name| domain.enrol(name));
    domain.options.calls_per_second = NonZeroU32::new(10).unwrap();
    domain.start();
    // Each costs all that it may save up, and a new connection does not start the count afresh.
    let find = || greedy.connect().and_then(|link| link.call(FindRequest::default()));
    let answers: Vec<_> = (0..4).map(|_| find()).collect();
    assert!(answers[0].is_ok());
    assert_eq!(refusal(answers.into_iter().collect::<Result<Vec<_>, _>>()), Refusal::Busy);
    assert_eq!(send(&bob, "still served", &[&bob]), []);
}

#[test]
fn a_stranger_who_guesses_at_invitations_is_slowed() {
    let mut domain = Domain::new();
    let card = domain.invite("alice").relay;
    domain.options.calls_per_second = NonZeroU32::MIN;
    domain.start();
    let link = Tcp.connect(&card, None).unwrap();
    let guess = RedeemRequest { token: vec![0; 900], ..Default::default() };
    let refusals: Vec<_> = (0..5).map(|_| refusal(link.call(guess.clone()))).collect();
    assert!(refusals[0] != Refusal::Busy && refusals.contains(&Refusal::Busy), "{refusals:?}");
}

#[test]
fn an_account_writes_no_more_than_its_daily_quota() {
    let mut domain = Domain::new();
    domain.options.daily_mib = NonZeroU32::MIN;
    domain.start();
    let [alice, bob] = ["alice", "bob"].map(|name| domain.enrol(name));
    let link = alice.connect().unwrap();
    let send_large = |byte| {
        let envelopes = vec![envelope(vec![byte; MAX_SC1_BYTES], &[bob.device()])];
        link.call(SubmitRequest { envelopes, counter: 0 })
    };
    (0..3).for_each(|byte| drop(send_large(byte).unwrap()));
    assert_eq!((refusal(send_large(3)), domain.rows("mail")), (Refusal::Quota, 3));
    assert_eq!(send(&bob, "not his quota", &[&alice]), []);
}

#[test]
fn connections_past_a_limit_are_closed_before_any_handshake() {
    let mut domain = Domain::new();
    let [alice, bob] = ["alice", "bob"].map(|name| domain.enrol(name));
    domain.options.max_connections = 66;
    domain.start();
    let _all_hers: Vec<_> = (0..64).map(|_| alice.connect().unwrap()).collect();
    let (last_but_one, address) = (bob.connect().unwrap(), domain.server().address());
    let last = Tcp.connect(&alice.card, Some(&alice.sign)).unwrap();
    assert_eq!(refusal(last.call(alice.hello())), Refusal::Busy);
    assert!(is_closed_at_once(TcpStream::connect(address).unwrap()));
    last_but_one.call(FindRequest::default()).unwrap();

    (domain.options.max_connections, domain.options.connections_per_second) =
        (1000, NonZeroU32::MIN);
    domain.start();
    let mut flood: Vec<_> = (0..100).map(|_| TcpStream::connect(address).unwrap()).collect();
    assert!(flood.drain(97..).any(is_closed_at_once));
}

/// One that is let in waits ten seconds for its handshake.
fn is_closed_at_once(mut socket: TcpStream) -> bool {
    socket.set_read_timeout(Some(std::time::Duration::from_secs(8))).unwrap();
    socket.read(&mut [0]).is_ok_and(|bytes| bytes == 0)
}
