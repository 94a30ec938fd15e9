//! The outbox, receipts, retries and limits.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use chisu_client::{Delay, Draft, Error, Failure, MAX_TEXT_BYTES, Status};
use chisu_link::{Refusal, Request};

use crate::world::*;

#[test]
fn a_message_is_queued_then_sent_then_delivered() {
    let (world, mut alice, mut bob) = World::with_alice_and_bob();
    let texts = ["你好 🙂", "", "two\r\nlines\n", &"长".repeat(MAX_TEXT_BYTES / 3)];
    let id = alice.queue("bob", &texts)[0];
    assert_eq!(alice.status(id).unwrap(), Status::Queued);
    alice.sync();
    assert_eq!(alice.status(id).unwrap(), Status::Sent);

    let report = bob.sync();
    assert_eq!((report.received, report.rejected), (4, vec![]));
    assert_eq!(bob.news(), texts);
    assert_eq!(bob.news(), [""; 0]);
    assert_eq!(bob.history(&address("alice")).next().unwrap().unwrap().id, id);

    assert_eq!(alice.sync().rejected, []);
    assert_eq!(alice.status(id).unwrap(), Status::Delivered);
    settle([&mut alice, &mut bob]);
    assert_eq!((world.rows("mail"), world.rows("body")), (0, 0));
}

#[test]
fn an_answer_carries_the_receipt_of_what_was_only_received() {
    let (world, mut alice, mut bob) = World::talking();
    let id = alice.send("bob", &["ping"])[0];
    let calls = Arc::new(Mutex::new(Vec::new()));
    let seen = calls.clone();
    bob.tap.set(move |request, forward| {
        seen.lock().unwrap().push(match &request {
            Request::Fetch(fetch) => ("fetch", fetch.delete.len()),
            Request::Submit(submit) => ("submit", submit.envelopes.len()),
            _ => ("other", 0),
        });
        forward(request)
    });
    assert!(bob.receive().unwrap().more);
    assert_eq!(bob.news(), ["ping"]);
    bob.queue("alice", &["pong"]);
    assert!(!bob.receive().unwrap().more);
    assert_eq!(*calls.lock().unwrap(), [("fetch", 0), ("fetch", 1), ("submit", 2)]);
    alice.sync();
    assert_eq!((alice.status(id).unwrap(), alice.news()), (Status::Delivered, vec!["pong".into()]));
    bob.sync();
    assert_eq!(world.rows("mail"), 0);
}

#[test]
fn another_process_answers_what_was_only_received_even_if_its_first_try_is_cut() {
    let (world, mut alice, mut bob) = World::talking();
    let id = alice.send("bob", &["ping"])[0];
    bob.receive().unwrap();
    let mut other = world.open("bob");
    other.tap.set(|request, forward| match request {
        Request::Submit(_) => Err(broken()),
        _ => forward(request),
    });
    assert!(other.client.sync().is_err());
    assert_eq!(world.rows("mail"), 0);
    assert_eq!(world.open("bob").sync().rejected, []);
    alice.sync();
    assert_eq!((alice.status(id).unwrap(), bob.news()), (Status::Delivered, vec!["ping".into()]));
}

#[test]
fn a_client_works_inside_a_runtime_of_its_callers() {
    let (_world, mut alice, mut bob) = World::talking();
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async move {
        alice.send("bob", &["from a task"]);
    });
    bob.sync();
    assert_eq!(bob.news(), ["from a task"]);
}

#[test]
fn a_backlog_of_several_batches_keeps_its_order() {
    let (_world, mut alice, mut bob) = World::with_alice_and_bob();
    let texts = numbered(1100);
    let ids = alice.send("bob", &texts);
    settle([&mut bob, &mut alice]);
    assert_eq!(bob.news(), texts);
    assert!(ids.iter().all(|&id| alice.status(id).unwrap() == Status::Delivered));
}

#[test]
fn the_outbox_outlasts_the_relay_and_the_process() {
    let (mut world, mut alice, mut bob) = World::talking();
    world.restart(|_| {
        alice.queue("bob", &["written offline"]);
        assert!(matches!(alice.client.sync(), Err(Error::Link(_))));
        drop(alice);
    });
    world.open("alice").sync();
    bob.sync();
    assert_eq!(bob.news(), ["written offline"]);
}

#[test]
fn mail_waits_for_somebody_invited_and_fails_for_anybody_else() {
    let world = World::new();
    let (mut alice, invitation) = (world.join("alice"), world.invite("bob"));
    let (waiting, lost) = (alice.queue("bob", &["welcome"])[0], alice.queue("bbo", &["typo"])[0]);
    assert_eq!(alice.sync().delayed, [(chat("bob"), Delay::NotJoined)].into());
    assert_eq!(alice.status(waiting).unwrap(), Status::Queued);
    assert_eq!(alice.status(lost).unwrap(), Status::Failed(Failure::NoSuchPerson));

    let mut bob = world.join_at("bob", &invitation, Tap::default()).unwrap();
    settle([&mut alice, &mut bob]);
    assert_eq!(bob.news(), ["welcome"]);
}

#[test]
fn a_lost_message_is_tried_again_after_a_pause() {
    let (world, mut alice, mut bob) = World::talking();
    let id = alice.send("bob", &["lost once"])[0];
    bob.tap.edit_next_mail(Vec::clear);
    settle([&mut bob, &mut alice]);
    assert_eq!(bob.news(), [""; 0]);

    world.clock.advance(Duration::from_secs(30));
    settle([&mut alice, &mut bob]);
    assert_eq!(bob.news(), ["lost once"]);
    assert_eq!(alice.status(id).unwrap(), Status::Delivered);
}

#[test]
fn a_lost_receipt_is_given_again_and_the_message_is_not() {
    let (world, mut alice, mut bob) = World::talking();
    let id = alice.send("bob", &["once"])[0];
    alice.tap.edit_next_mail(Vec::clear);
    settle([&mut bob, &mut alice]);
    assert_eq!(alice.status(id).unwrap(), Status::Sent);

    world.clock.advance(Duration::from_secs(30));
    settle([&mut alice, &mut bob]);
    assert_eq!(alice.status(id).unwrap(), Status::Delivered);
    assert_eq!(bob.news(), ["once"]);
}

#[test]
fn retries_to_somebody_offline_are_stored_once_and_end_at_expiry_in_a_gap() {
    let (world, mut alice, mut bob) = World::talking();
    let id = alice.send("bob", &["are you there?"])[0];
    for _ in 0..5 {
        world.clock.advance(DAY);
        alice.sync();
        assert_eq!(world.rows("body"), 1);
    }
    world.clock.advance(25 * DAY);
    alice.sync();
    assert_eq!(alice.status(id).unwrap(), Status::Failed(Failure::Expired));
    assert_eq!(alice.news(), ["<not_delivered>"]);
    world.relay().sweep().unwrap();
    settle([&mut bob, &mut alice]);
    assert_eq!((bob.news(), world.rows("body")), (vec!["<gap>".into()], 0));
}

#[test]
fn a_receipt_after_expiry_still_counts() {
    let (world, mut alice, mut bob) = World::talking();
    let id = alice.send("bob", &["slow"])[0];
    world.clock.advance(31 * DAY);
    alice.sync();
    assert_eq!(alice.status(id).unwrap(), Status::Failed(Failure::Expired));
    settle([&mut bob, &mut alice]);
    assert_eq!(alice.status(id).unwrap(), Status::Delivered);
}

#[test]
fn a_message_that_has_not_left_never_expires() {
    let (world, mut alice, mut bob) = World::talking();
    alice.queue("bob", &["written under a slow clock"]);
    world.clock.advance(40 * DAY);
    settle([&mut alice, &mut bob]);
    assert_eq!(bob.news(), ["written under a slow clock"]);
}

#[test]
fn a_repeated_key_tries_again_a_name_that_was_unknown() {
    let (world, mut alice, _bob) = World::with_alice_and_bob();
    let draft = Draft { text: "too early", key: Some("k"), ..Draft::default() };
    alice.queue_all(&address("erin"), &[draft]).unwrap();
    alice.sync();
    let mut erin = world.join("erin");
    alice.queue_all(&address("erin"), &[draft]).unwrap();
    settle([&mut alice, &mut erin]);
    assert_eq!(erin.news(), ["too early"]);
}

#[test]
fn a_full_mailbox_delays_mail_and_keeps_its_order() {
    let (mut world, mut alice, mut bob) = World::talking();
    world.restart(|world| world.options.mailbox_envelopes = 4);
    let texts = numbered(10);
    alice.queue("bob", &texts);
    assert_eq!(alice.sync().delayed[&chat("bob")], Delay::Refused(Refusal::MailboxFull));
    assert_eq!(world.rows("mail"), 4);
    settle([&mut bob, &mut alice]);
    assert_eq!(bob.news(), texts);
}

#[test]
fn a_repeated_key_queues_nothing_and_a_refused_batch_queues_none() {
    let (_world, mut alice, mut bob) = World::talking();
    let (to, long) = (address("bob"), "x".repeat(MAX_TEXT_BYTES + 1));
    let draft = Draft { text: "once", key: Some("order 7"), ..Draft::default() };
    let first = alice.queue_all(&to, &[draft]).unwrap();
    alice.sync();
    assert_eq!(alice.queue_all(&to, &[draft]).unwrap(), first);

    let refused =
        alice.queue_all(&to, &["fine", &long].map(|text| Draft { text, ..Draft::default() }));
    assert!(matches!(refused, Err(Error::TextTooLong)));
    settle([&mut alice, &mut bob]);
    assert_eq!(bob.news(), ["once"]);
}

#[test]
fn a_batch_that_was_not_marked_comes_again() {
    let (_world, mut alice, mut bob) = World::talking();
    let ids = alice.send("bob", &["one", "two"]);
    bob.sync();
    drop(bob.unshown().unwrap());
    assert_eq!(bob.news(), ["one", "two"]);
    let after = bob.arrived_after(ids[0]).unwrap().unwrap();
    assert_eq!(after.entries.iter().map(|entry| entry.id).collect::<Vec<_>>(), ids[1..]);
}

#[test]
fn waiting_sleeps_when_idle_and_ends_when_mail_comes() {
    let (world, mut alice, mut bob) = World::talking();
    let (start, nap) = (Instant::now(), Duration::from_millis(200));
    bob.wait(nap).unwrap();
    assert!(start.elapsed() >= nap);

    // With its log scrubbed, nothing but mail can end the wait before the relay's 25 seconds.
    world.clock.advance(Duration::from_secs(2));
    bob.sync();
    std::thread::scope(|scope| {
        scope.spawn(|| alice.send("bob", &["wake up"]));
        bob.wait(Duration::MAX).unwrap();
    });
    assert!(start.elapsed() < chisu_link::MAX_WAIT);
    assert_eq!(bob.sync().received, 1);
}

#[test]
fn search_finds_part_of_a_chinese_sentence_and_ignores_case() {
    let (_world, mut alice, _bob) = World::talking();
    alice.queue("bob", &["明天上午开会", "Budget ÉTÉ"]);
    let found = |text| -> Vec<String> {
        alice.search(text).map(|entry| entry.unwrap().text().unwrap().into()).collect()
    };
    assert_eq!(found("开会"), ["明天上午开会"]);
    assert_eq!(found("budget été"), ["Budget ÉTÉ"]);
    assert_eq!(found("%"), [""; 0]);
}
