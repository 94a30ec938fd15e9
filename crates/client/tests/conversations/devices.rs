//! An account's several devices.

use chisu_client::{Error, Status};
use chisu_link::{LinkError, Refusal};

use crate::world::*;

#[test]
fn a_linked_device_gets_the_history_and_keeps_in_step() {
    let (world, group, [mut alice, mut bob, _carol]) = World::with_group();
    bob.send("alice", &["direct"]);
    bob.send("group:ops", &["in the group"]);
    alice.send("alice", &["a note"]);
    let mut laptop = world.link(&mut alice, "laptop");
    for name in ["bob", "group:ops", "alice"] {
        assert_eq!(laptop.texts(name), alice.texts(name));
    }
    assert_eq!((laptop.news(), laptop.unread(group).unwrap()), (vec![], 1));

    // The primary has given it its place in each conversation, so nobody else need be online.
    let id = laptop.send("group:ops", &["from the laptop"])[0];
    assert_eq!(laptop.status(id).unwrap(), Status::Sent);
    let id = laptop.send("bob", &["to Bob"])[0];
    laptop.mark_read(group).unwrap();
    laptop.set_blocked(&address("carol"), true).unwrap();
    laptop.set_read_receipts(false).unwrap();
    alice.news();
    settle([&mut laptop, &mut bob, &mut alice]);
    assert_eq!(alice.news(), ["from the laptop", "to Bob"]);
    assert_eq!(alice.status(id).unwrap(), Status::Delivered);
    assert_eq!((alice.unread(group).unwrap(), alice.unread(chat("bob")).unwrap()), (0, 1));
    assert!(
        alice.contact(&address("carol")).unwrap().blocked && !alice.sends_read_receipts().unwrap()
    );
    assert!(matches!(laptop.start_link(), Err(Error::NotPrimary)));
}

#[test]
fn a_revoked_device_is_refused_and_sent_nothing_but_its_earlier_mail_arrives() {
    let (world, mut alice, mut bob) = World::talking();
    let mut stolen = world.link(&mut alice, "stolen");
    stolen.send("bob", &["before the theft"]);
    alice.revoke_device(stolen.device_id()).unwrap();
    alice.sync();
    assert!(matches!(stolen.client.sync(), Err(Error::Link(LinkError::Refused(Refusal::Revoked)))));

    let id = stolen.device_id();
    bob.tap.set(move |request, forward| {
        if let chisu_link::Request::Submit(submit) = &request {
            let is_text = |bytes: &&Vec<u8>| bytes.len() > 5000;
            let names_it = |bytes: &Vec<u8>| bytes.windows(16).any(|window| window == id.0);
            assert!(!submit.envelopes.iter().filter(is_text).any(names_it));
        }
        forward(request)
    });
    bob.send("alice", &["x".repeat(5000)]);
    settle([&mut bob, &mut alice]);
    assert_eq!(bob.texts_from("alice"), ["hello", "before the theft"]);
    assert_eq!(alice.texts_from("bob").len(), 2);
}

#[test]
fn an_account_has_eight_devices_and_a_link_serves_one() {
    let world = World::new();
    let mut alice = world.join("alice");
    let others: Vec<_> =
        (0..7).map(|number| world.link(&mut alice, &format!("d{number}"))).collect();
    assert!(matches!(
        alice.start_link(),
        Err(Error::Link(LinkError::Refused(Refusal::TooManyDevices)))
    ));
    alice.revoke_device(others[0].device_id()).unwrap();

    let replaced = alice.start_link().unwrap();
    world.link(&mut alice, "ninth");
    let late = world.join_at("late", replaced.invitation(), Tap::default());
    assert!(matches!(late, Err(Error::Link(LinkError::Refused(Refusal::InvitationReplaced)))));
    assert_eq!(alice.devices().unwrap().iter().filter(|device| !device.is_revoked).count(), 8);
}

#[test]
fn a_relay_put_back_learns_again_of_a_linked_and_of_a_revoked_device() {
    let (mut world, mut alice, mut bob) = World::talking();
    let mut old = world.link(&mut alice, "old");
    world.restart(|world| world.copy("relay", "copy"));
    let mut new = world.link(&mut alice, "new");
    alice.revoke_device(old.device_id()).unwrap();
    alice.sync();
    world.restart(|world| world.copy("copy", "relay"));
    world.clock.advance(DAY);
    settle([&mut alice, &mut new]);
    assert!(matches!(old.client.sync(), Err(Error::Link(LinkError::Refused(Refusal::Revoked)))));
    bob.send("alice", &["to both"]);
    settle([&mut bob, &mut alice, &mut new]);
    assert_eq!(new.texts_from("bob"), ["hi", "to both"]);
}
