//! An account on several devices.

use crate::domain::*;

#[test]
fn a_linked_device_gets_the_history_and_shares_what_is_sent_and_read() {
    let domain = Domain::with(&["alice", "bob"]);
    domain.introduce();
    domain.run("bob", &["group", "create", "team", "alice"]).ok();
    domain.send("bob", &["group:team", "in the group"]);
    let joined = domain.link_by("alice", |link| domain.run("laptop", &["join", link]).ok());
    assert_eq!(joined, "joined as alice@example.org\n");
    assert_eq!(domain.texts("laptop", "bob"), ["hello"]);
    assert_eq!(domain.texts("laptop", "group:team"), ["in the group"]);

    domain.send("laptop", &["bob", "from the laptop"]);
    domain.send("laptop", &["group:team", "to the group"]);
    domain.send("laptop", &["alice", "a note"]);
    assert_eq!(domain.news("bob"), ["from the laptop", "to the group"]);
    domain.send("bob", &["alice", "to both"]);
    assert_eq!(domain.news("laptop"), ["to both"]);
    domain.news("alice");
    assert_eq!(domain.texts("alice", "bob"), ["hello", "from the laptop", "to both"]);
    assert_eq!(domain.texts("alice", "alice"), ["a note"]);

    let unread = || domain.run("alice", &["chats"]).ok().contains("1 unread: bob@example.org");
    assert!(unread());
    domain.run("laptop", &["read", "bob"]).ok();
    domain.news("alice");
    assert!(!unread());
}

#[test]
fn only_the_primary_links_and_revokes_and_a_revocation_waits_for_the_relay() {
    let mut domain = Domain::with(&["alice"]);
    let laptop = domain.link("alice", "laptop");
    let listed = domain.json("laptop", &["device", "list"]);
    let ids = column(&listed, "id");
    assert_eq!((ids.len(), &ids[1]), (2, &laptop));
    assert_eq!([&listed[0]["this"], &listed[1]["this"]], [false, true]);
    for args in [&["device", "link"][..], &["device", "revoke", &ids[0]], &["backup", "create"]] {
        domain.run("laptop", args).fails(1, "only the account's primary");
    }
    domain.run("alice", &["device", "revoke", &ids[0]]).fails(1, "this is the primary");
    domain.run("alice", &["device", "revoke", &"0".repeat(32)]).fails(1, "has no device");
    domain.run("alice", &["device", "link", "--wait", "0.2"]).fails(1, "did not answer in time");

    domain.relay = None;
    domain.run("alice", &["device", "revoke", &laptop]).fails(75, "cannot reach the relay");
    domain.start(&[]);
    assert_eq!(column(&domain.json("alice", &["device", "list"]), "id"), ids[..1]);
    assert_eq!(domain.json("alice", &["device", "list", "--all"])[1]["revoked"], true);
    domain.run("laptop", &["recv", "--follow"]).fails(1, "has been revoked");
}
