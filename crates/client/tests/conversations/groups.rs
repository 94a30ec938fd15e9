//! Groups: who reads what, and what happens when changes cross.

use std::sync::Mutex;

use chisu_client::{Delay, Error, Failure, Role, RuleError, Status};
use chisu_link::Request;

use crate::world::*;

const OPS: &str = "group:ops";

#[test]
fn a_new_member_reads_nothing_earlier_and_a_removed_one_nothing_later() {
    let (world, group, [mut alice, mut bob, mut carol]) = World::with_group();
    let mut dave = world.join("dave");
    let early = bob.send(OPS, &["before Dave"])[0];
    alice.queue(OPS, &["written before the change"]);
    alice.add_members(group, &[address("dave")], Role::Member).unwrap();
    alice.send(OPS, &["for all four"]);
    bob.edit(early, "before Dave, edited").unwrap();
    bob.send(OPS, &["Bob again"]);
    settle([&mut alice, &mut bob, &mut carol, &mut dave]);
    assert_eq!(dave.news(), ["<added>", "for all four", "Bob again"]);
    assert_eq!(dave.search("before").count(), 0);

    alice.queue(OPS, &["written first, sent after the removal"]);
    alice.remove_members(group, &[address("carol")]).unwrap();
    alice.sync();
    bob.send(OPS, &["after Carol"]);
    settle([&mut alice, &mut bob, &mut carol, &mut dave]);
    assert_eq!(carol.lines(OPS).last_chunk(), Some(&["Bob again", "<removed>"].map(String::from)));
    assert!(matches!(carol.client.queue(group, "hello?"), Err(Error::Rule(RuleError::NotAMember))));
    assert_eq!(dave.news(), ["<removed>", "written first, sent after the removal", "after Carol"]);

    alice.add_members(group, &[address("carol")], Role::Member).unwrap();
    alice.sync();
    bob.send(OPS, &["Carol is back"]);
    settle([&mut alice, &mut bob, &mut carol]);
    assert_eq!(
        carol.lines(OPS).last_chunk(),
        Some(&["<removed>", "<added>", "Carol is back"].map(String::from))
    );
}

#[test]
fn a_removal_overtakes_queued_mail_and_an_addition_does_not() {
    let (world, group, [mut alice, mut bob, mut carol]) = World::with_group();
    let mut dave = world.join("dave");
    alice.queue(OPS, &["for Bob alone"]);
    alice.add_members(group, &[address("dave")], Role::Member).unwrap();
    alice.remove_members(group, &[address("carol")]).unwrap();
    settle([&mut alice, &mut bob, &mut carol, &mut dave]);
    assert_eq!([&bob, &carol, &dave].map(|person| person.texts(OPS).len()), [1, 0, 0]);
    assert_eq!(dave.roles(group), ["alice:admin", "bob:member", "dave:member"]);
}

#[test]
fn a_message_counts_its_readers() {
    let (_world, group, [mut alice, mut bob, mut carol]) = World::with_group();
    let id = alice.send(OPS, &["who has this?"])[0];
    let mut after = |person: &mut Person, reads: bool| {
        person.sync();
        reads.then(|| person.mark_read(group).unwrap());
        settle([person, &mut alice]);
        let entry = alice.entry(id).unwrap();
        (
            entry.status.unwrap(),
            entry.tally.map(|it| [it.recipients, it.delivered, it.read]).unwrap(),
        )
    };
    assert_eq!(after(&mut bob, true), (Status::Sent, [2, 1, 1]));
    assert_eq!(after(&mut carol, false), (Status::Delivered, [2, 2, 1]));
    assert_eq!(after(&mut carol, true), (Status::Read, [2, 2, 2]));
}

#[test]
fn last_words_arrive_and_the_longest_standing_member_succeeds() {
    let (_world, group, [mut alice, mut bob, mut carol]) = World::with_group();
    alice.queue(OPS, &["goodbye"]);
    alice.leave_group(group).unwrap();
    settle([&mut alice, &mut bob, &mut carol]);
    assert_eq!(carol.news(), ["goodbye", "<left>", "<role>"]);
    assert_eq!(carol.roles(group), ["bob:admin", "carol:member"]);
    carol.send(OPS, &["just us"]);
    settle([&mut alice, &mut bob]);
    assert_eq!((alice.texts(OPS).len(), bob.texts(OPS).len()), (1, 2));
}

#[test]
fn of_two_admins_who_remove_each_other_at_once_the_slot_picks_one() {
    let (world, group, [mut alice, mut bob, mut carol]) = World::with_group();
    alice.set_role(group, &address("bob"), Role::Admin).unwrap();
    settle([&mut alice, &mut bob, &mut carol]);
    alice.remove_members(group, &[address("bob")]).unwrap();
    bob.remove_members(group, &[address("alice")]).unwrap();
    let racer = Mutex::new(Some(bob));
    alice.tap.set(move |request, forward| {
        let racing = matches!(request, Request::WriteSlot(_));
        racer.lock().unwrap().take_if(|_| racing).map(|mut bob| bob.sync());
        forward(request)
    });
    alice.sync();
    let mut bob = world.open("bob");
    settle([&mut alice, &mut bob, &mut carol]);
    for person in [&alice, &bob, &carol] {
        assert_eq!(person.roles(group), ["bob:admin", "carol:member"]);
    }
}

#[test]
fn what_was_queued_under_a_right_that_has_gone_fails_and_says_so() {
    let (_world, group, [mut alice, mut bob, _carol]) = World::with_group();
    alice.set_role(group, &address("bob"), Role::Admin).unwrap();
    settle([&mut alice, &mut bob]);
    bob.news();
    bob.rename_group(group, "Bob's").unwrap();
    let id = bob.queue(OPS, &["too late"])[0];
    alice.set_role(group, &address("bob"), Role::Reader).unwrap();
    settle([&mut alice, &mut bob]);
    assert_eq!(bob.status(id).unwrap(), Status::Failed(Failure::NotAllowed(RuleError::Reader)));
    assert_eq!(bob.news(), ["<role>", "<not_changed>", "<not_delivered>"]);
}

#[test]
fn a_device_back_after_months_waits_for_the_roster_before_it_sends() {
    let (world, group, [mut alice, mut bob, mut carol]) = World::with_group();
    alice.remove_members(group, &[address("carol")]).unwrap();
    alice.send(OPS, &["will expire"]);
    world.clock.advance(90 * DAY);
    world.relay().sweep().unwrap();

    bob.queue(OPS, &["not for Carol"]);
    assert_eq!(bob.sync().delayed[&group.into()], Delay::Rejoining);
    settle([&mut carol, &mut bob, &mut alice]);
    assert_eq!(bob.news(), ["<removed>", "<rejoined>", "<gap>"]);
    assert_eq!((alice.texts(OPS).len(), carol.texts(OPS).len()), (2, 0));
}

#[test]
fn a_device_that_gets_no_answer_for_a_day_restarts_the_group() {
    let (world, group, [mut alice, mut bob, mut carol]) = World::with_group();
    alice.rename_group(group, "lost").unwrap();
    alice.sync();
    world.clock.advance(40 * DAY);
    world.relay().sweep().unwrap();
    let id = bob.send(OPS, &["anybody?"])[0];
    assert_eq!(bob.status(id).unwrap(), Status::Queued);
    world.clock.advance(DAY);
    settle([&mut bob, &mut carol]);
    assert_eq!(carol.texts(OPS), ["anybody?"]);
    settle([&mut alice, &mut bob, &mut carol]);
    assert_eq!(
        (alice.texts("group:lost"), carol.texts("group:lost")),
        (vec!["anybody?".to_owned()], vec!["anybody?".to_owned()])
    );
}

#[test]
fn a_name_that_two_groups_share_picks_neither() {
    let (world, group, [mut alice, mut bob, _carol]) = World::with_group();
    assert!(matches!(alice.create_group(" ops ", &[]), Err(Error::GroupNameTaken(_))));
    assert!(matches!(alice.create_group("x", &[address("nobody")]), Err(Error::NoSuchPerson(_))));
    let mut mallory = world.join("mallory");
    mallory.create_group("ops", &[address("bob")]).unwrap();
    settle([&mut mallory, &mut bob]);
    assert!(matches!(bob.resolve_chat(OPS), Err(Error::AmbiguousGroup(_))));
    assert_eq!(bob.chat(&format!("group:{group}")), group.into());
}

#[test]
fn a_welcome_and_a_commit_too_large_for_an_envelope_go_as_blobs() {
    let world = World::new();
    let names: Vec<String> = (0..120).map(|number| format!("p{number}")).collect();
    let (mut admin, mut last) = (world.join("admin"), world.join("last"));
    names.iter().for_each(|name| drop(world.join(name)));
    let members: Vec<_> = names.iter().map(|name| address(name)).chain([address("last")]).collect();
    let group = admin.create_group("ops", &members).unwrap();
    admin.sync();
    admin.remove_members(group, &members[..1]).unwrap();
    admin.send(OPS, &["to the crowd"]);
    assert_eq!(world.rows("blob"), 2);
    assert_eq!(last.sync().rejected, []);
    assert_eq!(last.news(), ["<added>", "<renamed>", "<removed>", "to the crowd"]);
}

#[test]
fn a_member_who_refuses_one_admins_restatement_gets_the_other_admins() {
    let (mut world, group, [mut alice, mut bob, mut carol]) = World::with_group();
    let mut tablet = world.link(&mut alice, "tablet");
    alice.set_role(group, &address("bob"), Role::Admin).unwrap();
    settle([&mut alice, &mut tablet, &mut bob, &mut carol]);

    // For Carol, Alice's tablet steps down. For the admins, it has been revoked before that.
    world.restart(|world| world.copy("relay", "copy"));
    tablet.set_role(group, &address("alice"), Role::Member).unwrap();
    settle([&mut tablet, &mut carol]);
    world.restart(|world| world.copy("copy", "relay"));
    alice.revoke_device(tablet.device_id()).unwrap();
    settle([&mut alice, &mut bob]);
    assert_eq!(carol.roles(group)[0], "alice:member");

    // Alice is always the first to restate, which settles it for Bob and not for Carol.
    alice.send(OPS, &["which side wins?"]);
    carol.send(OPS, &["or this one?"]);
    for _ in 0..4 {
        settle([&mut alice, &mut carol]);
        settle([&mut alice, &mut bob, &mut carol]);
        world.clock.advance(DAY / 24);
    }
    for person in [&alice, &bob, &carol] {
        assert_eq!(person.roles(group), ["alice:admin", "bob:admin", "carol:member"]);
    }
}
