//! What can be done to a message once it is written.

use std::time::Duration;

use chisu_client::{Draft, EntryId, Error, RuleError, Status};

use crate::world::*;

fn reactions(person: &Person, id: EntryId) -> Vec<String> {
    let reactions = person.entry(id).unwrap().message().unwrap().reactions.clone();
    reactions.iter().map(|it| format!("{}:{}", it.from.name, it.text)).collect()
}

#[test]
fn replies_mentions_and_forwards_keep_their_meaning() {
    let (_world, group, [mut alice, mut bob, mut carol]) = World::with_group();
    let question = alice.send("group:ops", &["when?"])[0];
    bob.sync();
    let mentions = [address("carol")];
    let draft = Draft {
        text: "ask Carol",
        reply_to: Some(question),
        mentions: &mentions,
        ..Draft::default()
    };
    assert!(matches!(bob.queue_all(chat("alice"), &[draft]), Err(Error::NoSuchEntry(_))));
    let answer = bob.queue_all(group, &[draft]).unwrap()[0];
    let copy = bob.forward(question, chat("carol"), &|_, _| ()).unwrap();
    settle([&mut bob, &mut carol]);
    let [answer, copy] =
        [answer, copy].map(|id| carol.entry(id).unwrap().message().unwrap().post.clone());
    assert_eq!(
        (answer.reply_to, &answer.mentions[..], answer.forwarded),
        (Some(question), &mentions[..], false)
    );
    assert_eq!((copy.text.as_str(), copy.forwarded), ("when?", true));
}

#[test]
fn edits_and_reactions_end_the_same_in_any_order_of_arrival() {
    for is_reversed in [false, true] {
        let (_world, mut alice, mut bob) = World::talking();
        let id = alice.send("bob", &["draft"])[0];
        for text in ["second", "final"] {
            alice.edit(id, text).unwrap();
            alice.react(id, if text == "final" { "👍" } else { "🤔" }).unwrap();
            alice.sync();
        }
        bob.tap.edit_next_mail(move |mail| {
            if is_reversed {
                mail.reverse()
            }
        });
        bob.sync();
        assert_eq!(bob.lines("alice")[2..], ["final"]);
        assert_eq!(reactions(&bob, id), ["alice:👍"]);

        assert!(matches!(bob.edit(id, "mine"), Err(Error::Rule(RuleError::NotTheAuthor))));
        bob.react(id, "🎉").unwrap();
        alice.react(id, "").unwrap();
        settle([&mut alice, &mut bob]);
        assert_eq!(
            (reactions(&alice, id), reactions(&bob, id)),
            (vec!["bob:🎉".to_owned()], vec!["bob:🎉".to_owned()])
        );
    }
}

#[test]
fn a_recalled_message_is_erased_with_its_edits_and_is_never_sent_again() {
    let (world, _, [mut alice, mut bob, mut carol]) = World::with_group();
    let id = alice.send("group:ops", &["secret one"])[0];
    alice.edit(id, "secret two").unwrap();
    settle([&mut alice, &mut bob]);
    carol.tap.edit_next_mail(Vec::clear);
    carol.sync();
    alice.recall(id).unwrap();
    settle([&mut alice, &mut bob, &mut carol]);
    world.clock.advance(DAY);
    settle([&mut alice, &mut bob, &mut carol]);
    assert_eq!(bob.lines("group:ops").last().unwrap(), "<recalled>");
    assert_eq!((bob.news(), carol.news()), (vec!["<recalled>".to_owned()], vec![]));
    assert!([alice, bob, carol].iter().all(|person| person.search("secret").count() == 0));
}

#[test]
fn a_recall_works_for_a_reader_and_on_those_who_have_blocked_its_author() {
    let (_world, group, [mut alice, mut bob, mut carol]) = World::with_group();
    let id = bob.send("group:ops", &["oops"])[0];
    carol.sync();
    carol.set_blocked(&address("bob"), true).unwrap();
    alice.set_role(group, &address("bob"), chisu_client::Role::Reader).unwrap();
    alice.sync();
    bob.recall(id).unwrap();
    settle([&mut bob, &mut alice, &mut carol]);
    assert_eq!((alice.search("oops").count(), carol.search("oops").count()), (0, 0));
}

#[test]
fn read_receipts_go_only_when_a_message_is_marked_read_and_they_are_on() {
    let (_world, mut alice, mut bob) = World::talking();
    for (are_on, status) in [(false, Status::Delivered), (true, Status::Read)] {
        bob.set_read_receipts(are_on).unwrap();
        let id = alice.send("bob", &["seen?"])[0];
        settle([&mut bob, &mut alice]);
        bob.news();
        assert_eq!(alice.status(id).unwrap(), Status::Delivered);
        assert!(bob.mark_read(chat("alice")).unwrap() > 0);
        settle([&mut bob, &mut alice]);
        assert_eq!((alice.status(id).unwrap(), bob.unread(chat("alice")).unwrap()), (status, 0));
    }
}

#[test]
fn a_message_disappears_on_each_device_that_long_after_it_came() {
    let (world, mut alice, mut bob) = World::talking();
    bob.set_timer(chat("alice"), Duration::from_secs(60)).unwrap();
    bob.sync();
    // Alice hears of the timer only after she has written.
    alice.send("bob", &["fleeting"]);
    world.clock.advance(Duration::from_secs(59));
    bob.sync();
    world.clock.advance(Duration::from_secs(1));
    assert_eq!((alice.search("fleeting").count(), bob.search("fleeting").count()), (0, 1));
    world.clock.advance(Duration::from_secs(59));
    assert_eq!(bob.lines("alice"), ["hi", "hello", "<timer>"]);

    // Once it is erased, no clock brings it back.
    bob.sync();
    let mut options = world.client_options(&Tap::default());
    options.environment = Default::default();
    let earlier = chisu_client::Client::open(&world.path("bob"), PASSPHRASE, options).unwrap();
    assert_eq!(earlier.search("fleeting").count(), 0);
}

#[test]
fn a_blocked_member_is_hidden_in_a_group_and_cannot_start_one() {
    let (_world, _, [mut alice, mut bob, mut carol]) = World::with_group();
    carol.set_blocked(&address("bob"), true).unwrap();
    bob.send("group:ops", &["unwanted"]);
    bob.create_group("another", &[address("carol")]).unwrap();
    alice.send("group:ops", &["wanted"]);
    settle([&mut bob, &mut carol]);
    assert_eq!((carol.news(), carol.groups().unwrap().len()), (vec!["wanted".to_owned()], 1));
}

#[test]
fn pages_run_backwards_and_search_spans_many_stretches() {
    let (_world, mut alice, _bob) = World::with_alice_and_bob();
    let texts = numbered(9000);
    let ids = alice.queue("alice", &texts);
    alice.react(ids[8999], "👍").unwrap();
    let page = |before| -> Vec<String> {
        alice
            .page(chat("alice"), before, 3)
            .unwrap()
            .iter()
            .map(|it| it.text().unwrap().into())
            .collect()
    };
    assert_eq!((&page(None)[..], &page(Some(ids[2]))[..]), (&texts[8997..], &texts[..2]));
    assert!(alice.search("MESSAGE ").map(|entry| entry.unwrap().id).eq(ids));
}
