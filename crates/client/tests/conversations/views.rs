//! What a chat window reads: summaries, stretches of history, search by pages, and changes.

use std::time::Duration;

use chisu_client::{Chat, Client, Draft, Entry, Error, Waker};
use chisu_core::profile::Profile;
use chisu_link::MAX_WAIT;

use crate::world::*;

fn texts(entries: &[Entry]) -> Vec<&str> {
    entries.iter().filter_map(Entry::text).collect()
}

fn listed(client: &Client) -> Vec<Chat> {
    client.summaries().unwrap().into_iter().map(|summary| summary.chat).collect()
}

#[test]
fn summaries_follow_messages_and_keep_pins_mutes_and_drafts() {
    let (world, group, [mut alice, mut bob, _]) = World::with_group();
    let first = bob.send("alice", &["one", "two"])[0];
    bob.queue_all(
        group,
        &[Draft { text: "you", mentions: &[address("alice")], ..Draft::default() }],
    )
    .unwrap();
    bob.sync();
    bob.react(first, "👍").unwrap();
    settle([&mut bob, &mut alice]);
    let [ops, direct] = &alice.summaries().unwrap()[..] else { panic!() };
    assert_eq!((ops.name.as_deref(), ops.unread, ops.mentioned), (Some("ops"), 1, true));
    assert_eq!(
        (direct.latest.as_ref().unwrap().text(), direct.unread, direct.mentioned),
        (Some("two"), 2, false)
    );
    assert_eq!(alice.first_unread(chat("bob")).unwrap(), Some(first));

    alice.set_pinned(chat("bob"), true).unwrap();
    alice.set_muted(chat("bob"), true).unwrap();
    alice.set_draft(chat("carol"), "半句话").unwrap();
    let mut alice = world.open("alice");
    assert_eq!(listed(&alice), [chat("bob"), group.into(), chat("carol")]);
    let [bob, carol] = &alice.summaries_of([chat("bob"), chat("carol")]).unwrap()[..] else {
        panic!()
    };
    assert_eq!((bob.muted, carol.draft.as_str()), (true, "半句话"));
    alice.set_draft(chat("carol"), "").unwrap();
    assert_eq!(listed(&alice).len(), 2);
}

#[test]
fn a_summary_sees_past_a_long_run_of_hidden_rows_each_time() {
    let (_world, mut alice, _bob) = World::with_alice_and_bob();
    for text in ["first", "second"] {
        let id = alice.queue("bob", &[text])[0];
        for _ in 0..2 {
            for _ in 0..70 {
                alice.react(id, "👍").unwrap();
            }
            for _ in 0..2 {
                assert_eq!(
                    alice.summaries().unwrap()[0].latest.as_ref().unwrap().text(),
                    Some(text)
                );
            }
        }
    }
}

#[test]
fn a_window_and_a_search_page_through_history() {
    let (_world, mut alice, _bob) = World::with_alice_and_bob();
    let ids = alice.queue("bob", &["a1", "a2", "b3", "a4", "b5"]);
    alice.react(ids[0], "👍").unwrap();
    let note = alice.queue("alice", &["a6"])[0];
    for (centre, expected, more) in [
        (None, &["a4", "b5"][..], (true, false)),
        (Some(ids[0]), &["a1", "a2", "b3"], (false, true)),
        (Some(ids[2]), &["a1", "a2", "b3", "a4", "b5"], (false, false)),
    ] {
        let window = alice.window(chat("bob"), centre, 2).unwrap();
        assert_eq!(
            (&texts(&window.entries)[..], (window.more_before, window.more_after)),
            (expected, more)
        );
    }
    assert!(matches!(alice.window(chat("bob"), Some(note), 2), Err(Error::NoSuchEntry(_))));

    assert_eq!(texts(&alice.search_back("A", None, None, 2).unwrap()), ["a6", "a4"]);
    assert_eq!(texts(&alice.search_back("A", None, Some(ids[3]), 9).unwrap()), ["a2", "a1"]);
    assert_eq!(texts(&alice.search_back("A", Some(&chat("bob")), None, 1).unwrap()), ["a4"]);
}

#[test]
fn changes_name_what_another_client_changed() {
    let (world, mut alice, mut bob) = World::talking();
    let (watcher, start) = (world.open("alice"), alice.revision().unwrap());
    assert_eq!(watcher.changes(start).unwrap(), None);
    bob.send("alice", &["news"]);
    alice.sync();
    let changes = watcher.changes(start).unwrap().unwrap();
    assert_eq!((Vec::from_iter(changes.chats), changes.people), (vec![chat("bob")], false));
    assert_eq!(watcher.changes(changes.revision).unwrap(), None);

    let profile = Profile { display_name: "鲍勃".parse().unwrap(), ..Profile::default() };
    world.relay().set_profile(&address("bob").name, profile).unwrap();
    alice.sync();
    assert!(watcher.changes(changes.revision).unwrap().unwrap().people);
}

#[test]
fn a_waker_ends_a_wait_and_once_closed_refuses_every_call() {
    let (world, (done, waited)) = (World::new(), std::sync::mpsc::channel());
    let mut options = world.client_options(&world.tap());
    let waker = Waker::install(&mut options);
    let mut client =
        Client::join(&world.path("alice"), &world.invite("alice"), "a passphrase", options)
            .unwrap();
    client.sync().unwrap();
    std::thread::spawn(move || {
        while client.wait(Duration::MAX).is_ok() {}
        done.send(client.sync().map(drop))
    });
    assert!(waited.recv_timeout(Duration::from_millis(100)).is_err());
    waker.close();
    assert!(matches!(waited.recv_timeout(MAX_WAIT / 2), Ok(Err(Error::Link(_)))));
}
