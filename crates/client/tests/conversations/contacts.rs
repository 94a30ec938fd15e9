//! Pins, safety numbers and blocking.

use chisu_client::{Delay, Error, Failure, Status};

use crate::world::*;

#[test]
fn both_sides_have_one_safety_number_and_nobody_else_does() {
    let (world, mut alice, mut bob) = World::with_alice_and_bob();
    let mut carol = world.join("carol");
    let [bobs, carols] = [&mut bob, &mut carol]
        .map(|person| person.contact(&address("alice")).unwrap().safety_number);
    let wrong = alice.verify(&address("bob"), &carols);
    assert!(matches!(wrong, Err(Error::SafetyNumberDiffers(_))));
    assert!(!alice.contact(&address("bob")).unwrap().verified);
    assert!(alice.verify(&address("bob"), &bobs).unwrap().verified);
}

#[test]
fn the_directory_lists_those_who_have_joined() {
    let (world, mut alice, _bob) = World::with_alice_and_bob();
    world.invite("bobby");
    world.join("张三");
    for (text, name) in [("BO", "bob"), ("三", "张三"), ("zhangs", "张三")] {
        let found = alice.find(text).unwrap().people.into_iter().map(|person| person.address);
        assert_eq!(found.collect::<Vec<_>>(), [address(name)]);
    }
}

#[test]
fn a_key_that_the_authority_swapped_gets_nothing_until_it_is_accepted() {
    let mut world = World::new();
    let mut alice = world.join("alice");
    world.restart(|world| world.copy("relay", "before bob"));
    let mut bob = world.join("bob");
    let number = bob.contact(&address("alice")).unwrap().safety_number;
    alice.verify(&address("bob"), &number).unwrap();
    let for_old_key = alice.send("bob", &["for the first Bob"])[0];

    world.restart(|world| world.copy("before bob", "relay"));
    let mut second = world.join_at("second", &world.invite("bob"), Tap::default()).unwrap();
    second.send("alice", &["it's me"]);
    let waiting = alice.queue("bob", &["waiting"])[0];
    assert_eq!(alice.sync().delayed[&chat("bob")], Delay::KeyChanged);
    assert_eq!(alice.news(), ["<key_changed>"]);
    assert!(matches!(alice.client.queue(&address("bob"), "more"), Err(Error::KeyChanged(_))));
    let contact = alice.contact(&address("bob")).unwrap();
    assert!(contact.key_changed && !contact.verified && contact.safety_number != number);
    settle([&mut second, &mut alice]);
    assert_eq!(second.news(), [""; 0]);

    alice.accept_key(&address("bob")).unwrap();
    settle([&mut alice, &mut second]);
    assert_eq!(alice.texts_from("bob"), ["it's me"]);
    assert_eq!(second.texts_from("alice"), ["waiting"]);
    assert_eq!(alice.status(for_old_key).unwrap(), Status::Failed(Failure::KeyChanged));
    assert_eq!(alice.status(waiting).unwrap(), Status::Delivered);
}

#[test]
fn a_blocked_sender_is_not_shown_and_gets_no_receipt() {
    let (_world, mut alice, mut bob) = World::talking();
    bob.set_blocked(&address("alice"), true).unwrap();
    let id = alice.send("bob", &["unwanted"])[0];
    settle([&mut bob, &mut alice]);
    assert_eq!(bob.news(), [""; 0]);
    assert_eq!(alice.status(id).unwrap(), Status::Sent);
    assert!(matches!(bob.client.queue(&address("alice"), "no"), Err(Error::Blocked(_))));

    bob.set_blocked(&address("alice"), false).unwrap();
    alice.send("bob", &["wanted"]);
    settle([&mut bob, &mut alice]);
    assert_eq!(bob.texts_from("alice").last().unwrap(), "wanted");
}
