//! Races, gaps, old copies and a bad network: the conversation mends itself.

use std::sync::Mutex;
use std::time::Duration;

use chisu_client::Status;
use chisu_link::Request;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::world::*;

#[test]
fn two_people_who_start_at_once_end_in_one_conversation() {
    let (_world, mut alice, bob) = World::with_alice_and_bob();
    let mut other_bob = Person { client: bob.try_clone().unwrap(), tap: bob.tap.clone() };
    // Bob starts his group after Alice has looked in her mailbox and before she sends.
    let bob = Mutex::new(Some(bob));
    alice.tap.set(move |request, forward| {
        if let Some(mut bob) = bob.lock().unwrap().take_if(|_| matches!(request, Request::Claim(_)))
        {
            bob.send("alice", &["b1"]);
        }
        forward(request)
    });
    alice.send("bob", &["a1"]);
    settle([&mut alice, &mut other_bob]);
    alice.send("bob", &["a2"]);
    other_bob.send("alice", &["b2"]);
    settle([&mut alice, &mut other_bob]);
    assert_eq!(alice.news(), ["b1", "b2"]);
    assert_eq!(other_bob.news(), ["a1", "a2"]);
}

#[test]
fn the_loser_of_a_slot_applies_the_winners_commit() {
    let (world, mut alice, bob) = World::talking();
    let slots = world.rows("slot");
    world.clock.advance(7 * DAY);
    let racer = Mutex::new(Some(bob));
    alice.tap.set(move |request, forward| {
        let racing = matches!(request, Request::WriteSlot(_));
        if let Some(mut bob) = racer.lock().unwrap().take_if(|_| racing) {
            bob.send("alice", &["won"]);
        }
        forward(request)
    });
    alice.send("bob", &["lost, then won the next"]);
    let mut bob = world.open("bob");
    settle([&mut alice, &mut bob]);
    assert_eq!(alice.news(), ["won"]);
    assert_eq!(bob.news(), ["lost, then won the next"]);
    assert_eq!(world.rows("slot"), slots + 2);
}

#[test]
fn a_gap_is_shown_and_then_filled_in_its_place() {
    let (_world, mut alice, mut bob) = World::talking();
    alice.send("bob", &["1", "2", "3", "4"]);
    bob.tap.edit_next_mail(|mail| drop(mail.drain(1..3)));
    bob.sync();
    assert_eq!(bob.lines("alice")[2..], ["1", "<gap>", "4"]);
    settle([&mut alice, &mut bob]);
    assert_eq!(bob.lines("alice")[2..], ["1", "2", "3", "4"]);
}

#[test]
fn a_message_that_comes_after_its_expiry_still_fills_its_gap() {
    let (world, mut alice, mut bob) = World::talking();
    alice.send("bob", &["1", "2", "3", "4"]);
    let (hold, held) = std::sync::mpsc::channel();
    bob.tap.edit_next_mail(move |mail| mail.drain(1..3).for_each(|it| hold.send(it).unwrap()));
    bob.sync();
    world.clock.advance(31 * DAY);
    settle([&mut bob, &mut alice]);
    assert_eq!(bob.lines("alice")[2..], ["1", "<gap>", "4"]);

    alice.send("bob", &["5"]);
    bob.tap.edit_next_mail(move |mail| mail.extend(held.try_iter()));
    bob.sync();
    assert_eq!(bob.lines("alice")[2..], ["1", "2", "3", "4", "5"]);
}

#[test]
fn a_receiver_more_than_1024_behind_catches_up() {
    let (_world, mut alice, mut bob) = World::talking();
    let texts = numbered(1030);
    alice.send("bob", &texts[..1029]);
    for _ in 0..3 {
        bob.tap.edit_next_mail(Vec::clear);
        bob.sync();
    }
    assert_eq!(bob.news(), [""; 0]);
    alice.send("bob", &texts[1029..]);
    settle([&mut bob, &mut alice]);
    assert_eq!(bob.lines("alice")[2..], texts);
}

#[test]
fn a_lost_welcome_is_made_up_for() {
    let (_world, mut alice, mut bob) = World::with_alice_and_bob();
    alice.send("bob", &["first"]);
    bob.tap.edit_next_mail(|mail| drop(mail.remove(0)));
    settle([&mut bob, &mut alice]);
    assert_eq!(bob.texts_from("alice"), ["first"]);
}

#[test]
fn a_vault_put_back_from_a_copy_finds_out_and_catches_up() {
    let (world, mut alice, bob) = World::talking();
    drop(bob);
    world.copy("bob", "copy");
    let mut bob = world.open("bob");
    alice.send("bob", &["after the copy"]);
    bob.send("alice", &["forgotten"]);
    settle([&mut alice, &mut bob]);
    drop(bob);

    world.copy("copy", "bob");
    let mut bob = world.open("bob");
    bob.send("alice", &["from the copy"]);
    settle([&mut alice, &mut bob]);
    assert_eq!(alice.news(), ["forgotten", "from the copy"]);
    assert_eq!(bob.texts_from("alice"), ["hello", "after the copy"]);
    assert_eq!(bob.lines("bob"), ["<old_vault>"]);
}

#[test]
fn a_relay_put_back_from_a_copy_loses_no_message() {
    let (mut world, mut alice, mut bob) = World::talking();
    world.restart(|world| world.copy("relay", "copy"));
    world.clock.advance(7 * DAY);
    alice.send("bob", &["accepted, then lost with its slot"]);
    world.restart(|world| world.copy("copy", "relay"));
    world.clock.advance(Duration::from_secs(30));
    settle([&mut alice, &mut bob]);
    assert_eq!(bob.texts_from("alice"), ["hello", "accepted, then lost with its slot"]);
}

#[test]
fn a_number_used_again_by_a_vault_put_back_with_its_relay_keeps_its_place() {
    let (mut world, alice, mut bob) = World::talking();
    drop(alice);
    world.restart(|world| {
        world.copy("alice", "old alice");
        world.copy("relay", "old relay");
    });
    world.open("alice").send("bob", &["forgotten"]);
    bob.sync();
    world.restart(|world| {
        world.copy("old alice", "alice");
        world.copy("old relay", "relay");
    });
    let mut alice = world.open("alice");
    alice.send("bob", &["1", "2"]);
    bob.sync();
    assert_eq!(bob.lines("alice")[2..], ["forgotten", "<gap>", "2"]);
    world.clock.advance(Duration::from_mins(1));
    settle([&mut alice, &mut bob]);
    assert_eq!(bob.lines("alice")[2..], ["forgotten", "1", "2"]);
}

#[test]
fn somebody_away_for_weeks_reads_everything() {
    let (world, mut alice, mut bob) = World::talking();
    let texts = numbered(4);
    for text in &texts {
        world.clock.advance(7 * DAY);
        alice.send("bob", &[text]);
    }
    settle([&mut bob, &mut alice]);
    assert_eq!(bob.news(), texts);
}

#[test]
fn every_message_arrives_once_and_in_order_over_a_network_that_drops_calls() {
    for seed in 0..4 {
        let (world, alice, bob) = World::with_alice_and_bob();
        let (mut people, names) = ([alice, bob], ["alice", "bob"]);
        let mut random = StdRng::seed_from_u64(seed);
        for person in &people {
            let dice = Mutex::new(StdRng::from_rng(&mut random));
            person.tap.set(move |request, forward| {
                match dice.lock().unwrap().random_range(0..10) {
                    0 => Err(broken()),
                    1 => forward(request).and(Err(broken())),
                    _ => forward(request),
                }
            });
        }
        let mut sent = [Vec::new(), Vec::new()];
        for step in 0..120 {
            let who = random.random_range(0..2);
            match random.random_range(0..20) {
                0 => world.clock.advance(3 * DAY / 2),
                1..4 => world.clock.advance(Duration::from_secs(40)),
                4..11 => {
                    let text = format!("step {step}");
                    sent[who].push((people[who].queue(names[1 - who], &[&text])[0], text));
                }
                _ => drop(people[who].client.sync()),
            }
        }
        people.iter().for_each(|person| person.tap.clear());
        world.clock.advance(DAY / 4);
        settle(people.each_mut());
        for who in 0..2 {
            let (ids, texts): (Vec<_>, Vec<_>) = sent[who].iter().cloned().unzip();
            assert_eq!(people[1 - who].texts_from(names[who]), texts, "seed {seed}");
            assert!(ids.iter().all(|&id| people[who].status(id).unwrap() == Status::Delivered));
        }
    }
}
