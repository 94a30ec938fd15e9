//! What people do with messages once they are sent.

use std::fs;
use std::time::Duration;

use serde_json::json;

use crate::domain::*;

#[test]
fn replies_reactions_and_edits_are_news_and_fold_into_history() {
    let domain = Domain::with(&["alice", "bob"]);
    let id = domain.send("alice", &["bob", "lunch at 12?"]);
    domain.send("bob", &["alice", "yes", "--reply", &id, "--mention", "alice"]);
    assert!(domain.run("bob", &["recv", "--ids"]).ok().starts_with(&id));
    domain.run("bob", &["react", &id, "👍\x1b"]).ok();
    domain.run("bob", &["edit", &id, "mine now"]).fails(1, "only its author");
    domain.run("bob", &["recall", &id]).fails(1, "only its author");

    let news = domain.json("alice", &["recv"]);
    assert_eq!([&news[0]["reply_to"], &news[1]["target"]], [&id[..]; 2]);
    assert_eq!([&news[1]["event"], &news[1]["reaction"]], ["reacted", "👍\x1b"]);
    domain.run("alice", &["edit", &id, "lunch at 1?"]).ok();
    assert_eq!(column(&domain.json("bob", &["recv"]), "new_text"), ["lunch at 1?"]);
    for (home, with) in [("alice", "bob"), ("bob", "alice")] {
        let history = domain.json(home, &["history", with]);
        assert_eq!(column(&history, "text"), ["lunch at 1?", "yes"]);
        assert!(history[0]["edited_at"].is_string());
        let reactions = json!([{ "from": "bob@example.org", "reaction": "👍\x1b" }]);
        assert_eq!(history[0]["reactions"], reactions);
        let plain = domain.run(home, &["history", with]).ok();
        assert!(plain.contains("edited, \"👍\\u{1b}\" from bob@example.org): lunch"), "{plain}");
    }
    domain.run("bob", &["react", &id]).ok();
    assert_eq!(column(&domain.json("alice", &["recv"]), "reaction"), [""]);
    assert!(domain.json("alice", &["history", "bob"])[0].get("reactions").is_none());
}

#[test]
fn a_recalled_message_is_erased_and_a_forwarded_copy_stays() {
    let domain = Domain::with(&["alice", "bob", "carol"]);
    fs::write(domain.path("draft.txt"), "a draft").unwrap();
    let id = domain.send("alice", &["bob", "oops", "--file", "draft.txt"]);
    domain.news("bob");
    domain.run("bob", &["forward", &id, "carol"]).ok();
    domain.run("alice", &["recall", &id]).ok();
    assert_eq!(column(&domain.json("bob", &["recv"]), "target"), [&id[..]]);
    for (home, with) in [("alice", "bob"), ("bob", "alice")] {
        assert_eq!(domain.history(home, with, "event"), ["recalled"]);
    }
    domain.run("bob", &["save", &id]).fails(1, "has no file");
    assert_eq!(names_in(&domain.path("alice/files")), NOTHING);

    let copy = domain.json("carol", &["recv", "--save", "saved"]).remove(0);
    assert_eq!([&copy["from"], &copy["text"]], ["bob@example.org", "oops"]);
    assert_eq!(copy["forwarded"], true);
    assert_eq!(fs::read(domain.path("saved/draft.txt")).unwrap(), b"a draft");
}

#[test]
fn a_timer_makes_later_messages_disappear_on_both_sides() {
    let domain = Domain::with(&["alice", "bob"]);
    domain.introduce();
    domain.run("alice", &["timer", "bob", "soon"]).fails(2, "such as 30s");
    domain.run("alice", &["timer", "nobody", "1h"]).fails(1, "nobody has that name");
    domain.run("alice", &["timer", "bob", "1h"]).ok();
    assert_eq!(domain.run("bob", &["timer", "alice"]).ok(), "1h\n");
    domain.send("bob", &["alice", "for an hour"]);
    assert!(domain.json("alice", &["recv"]).last().unwrap()["disappears_at"].is_string());

    domain.run("alice", &["timer", "bob", "2s"]).ok();
    domain.send("alice", &["bob", "fleeting"]);
    domain.run("bob", &["timer", "alice", "off"]).ok();
    domain.send("bob", &["alice", "lasting"]);
    domain.news("alice");
    std::thread::sleep(Duration::from_millis(2100));
    for (home, with) in [("alice", "bob"), ("bob", "alice")] {
        assert_eq!(domain.texts(home, with), ["hello", "for an hour", "lasting"]);
    }
}

#[test]
fn reading_is_told_to_the_sender_unless_receipts_are_off() {
    let domain = Domain::with(&["alice", "bob"]);
    let statuses = || {
        domain.news("alice");
        domain.history("alice", "bob", "status")
    };
    domain.introduce();
    assert_eq!(statuses(), ["delivered"]);
    assert_eq!(
        domain.json("bob", &["chats"]),
        [json!({ "conversation": "alice@example.org", "unread": 1 })]
    );
    domain.run("bob", &["read", "alice"]).ok();
    domain.send("alice", &["bob", "two"]);
    domain.run("bob", &["recv", "--read"]).ok();
    assert_eq!(statuses(), ["read"; 2]);

    domain.run("bob", &["receipts", "off"]).ok();
    assert_eq!(domain.run("bob", &["receipts"]).ok(), "off\n");
    domain.send("alice", &["bob", "three"]);
    domain.run("bob", &["recv", "--read"]).ok();
    assert_eq!(statuses(), ["read", "read", "delivered"]);
    assert_eq!(domain.json("bob", &["chats"])[0]["unread"], 0);
    assert_eq!(
        column(&domain.json("bob", &["history", "alice", "--last", "2"]), "text"),
        ["two", "three"]
    );
}

#[test]
fn an_export_has_every_line_and_the_files_that_can_be_had_and_replaces_nothing() {
    let mut domain = Domain::with(&["alice", "bob"]);
    domain.introduce();
    fs::write(domain.path("a.txt"), "content").unwrap();
    domain.send("alice", &["bob", "lost", "--file", "a.txt"]);
    fs::remove_dir_all(domain.path("relay/blobs")).unwrap();
    domain.send("alice", &["bob", "kept", "--file", "a.txt"]);
    domain.news("bob");

    domain.relay = None;
    domain.run("bob", &["export", "alice", "out"]).fails(1, "cannot reach the relay");
    assert_eq!(names_in(&domain.path("out")), NOTHING);
    domain.start(&[]);
    domain.run("bob", &["export", "alice", "out"]).fails(0, "1 file could not be had");
    domain.run("bob", &["export", "alice", "out"]).fails(1, "replaces nothing");
    assert_eq!(names_in(&domain.path("out")), ["files", "messages.jsonl"]);
    let lines = objects(&fs::read_to_string(domain.path("out/messages.jsonl")).unwrap());
    assert_eq!(lines[0], domain.json("bob", &["history", "alice"])[0]);
    assert_eq!(column(&lines, "text"), ["hello", "lost", "kept"]);
    assert!(lines[1]["file_error"].is_string());
    assert_eq!(column(&lines, "file"), ["files/a.txt"]);
    assert_eq!(fs::read(domain.path("out/files/a.txt")).unwrap(), b"content");
}
