//! Two nodes on one PostgreSQL database.

use std::path::Path;

use chisu_core::identity::RelayCard;
use chisu_link::proto::{FetchRequest, FindRequest};
use chisu_link::{Refusal, Tcp, Transport};
use chisu_relay::{Error, Relay};
use chisu_rig::Puppet;

use crate::domain::*;

#[test]
fn what_one_node_takes_another_serves_and_wakes_its_devices_for() {
    let Some(domain) = Domain::on_postgres() else { return };
    let [alice, bob] = ["alice", "bob"].map(|name| domain.enrol(name));
    let second = Relay::open(&domain.data(), domain.options.clone()).unwrap();
    let second = second.listen(Some("127.0.0.1:0"), &[]).unwrap();
    let addresses = vec![second.address().to_string().parse().unwrap()];
    let bob = Puppet { card: RelayCard { addresses, ..bob.card.clone() }, ..bob };
    let hello = Tcp.connect(&alice.card, Some(&alice.sign)).unwrap().call(alice.hello()).unwrap();
    assert!(hello.addresses.len() == 2 && hello.addresses.contains(&second.address().to_string()));

    let blob = Blob::of(&alice);
    blob.put(&alice, 2).unwrap();
    blob.put(&Puppet { card: bob.card.clone(), ..alice.clone() }, 5).unwrap();
    blob.check(&alice).and_then(|()| blob.check(&bob)).unwrap();

    let (link, wait) =
        (bob.connect().unwrap(), FetchRequest { wait_ms: 25_000, ..Default::default() });
    // Only notices keep these rounds from taking 25 s each.
    let (hers, start) = (alice.connect().unwrap(), std::time::Instant::now());
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for _ in 0..20 {
                link.call(submit(&take_mail(&link).concat(), &[alice.device()])).unwrap();
            }
        });
        for text in (0..20).map(|round| round.to_string()) {
            hers.call(submit(&text, &[bob.device()])).unwrap();
            assert_eq!(take_mail(&hers), [text]);
            assert!(start.elapsed() < 4 * chisu_link::MAX_WAIT, "nobody is woken");
        }
    });
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| link.call(wait.clone()));
        domain.relay().revoke(&name("bob"), None).unwrap();
        assert_eq!(refusal(waiting.join().unwrap()), Refusal::Revoked);
    });
}

#[test]
fn every_node_knows_the_end_of_the_audit_log_and_a_gone_nodes_address_can_be_removed() {
    let Some(domain) = Domain::on_postgres() else { return };
    let folder = tempfile::tempdir().unwrap();
    for name in ["master.key", "relay.key", "storage.key"] {
        std::fs::copy(domain.data().join(name), folder.path().join(name)).unwrap();
    }
    let second = Relay::open(folder.path(), domain.options.clone()).unwrap();
    let server = second.listen(Some("127.0.0.1:0"), &[]).unwrap();
    let mut alice = domain.enrol("alice");
    let gone = alice.card.addresses.remove(0);
    // A search brings the node up to date.
    alice.connect().unwrap().call(FindRequest::default()).unwrap();
    domain.tamper("DELETE FROM audit WHERE number = 2");
    assert!(matches!(second.audit(|_| Ok(())), Err(Error::AuditBroken(2))));

    second.remove_address(gone).unwrap();
    assert_eq!(
        domain.invite("bob").relay.addresses,
        [server.address().to_string().parse().unwrap()]
    );
}

#[test]
fn a_node_with_other_keys_or_none_does_not_start() {
    let Some(domain) = Domain::on_postgres() else { return };
    let (mut other, empty) = (Domain::new(), tempfile::tempdir().unwrap());
    other.stop();
    let open = |folder: &Path| {
        Relay::found_or_open(folder, domain.relay().domain(), domain.options.clone())
    };
    assert!(matches!(open(&other.data()), Err(Error::OtherKeys)));
    assert!(matches!(open(empty.path()), Err(Error::KeysMissing(_))));
}
