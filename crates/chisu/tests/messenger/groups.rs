//! Groups, from their making to their last admin's leaving.

use serde_json::json;

use crate::domain::*;

fn team(people: &[&str]) -> Domain {
    let domain = Domain::with(people);
    domain.run("alice", &["group", "create", "team", "bob", "carol"]).ok();
    domain
}

fn roles(domain: &Domain, home: &str) -> String {
    domain
        .run(home, &["group", "members", "group:team"])
        .ok()
        .replace("@example.org", "")
        .replace('\n', " ")
}

#[test]
fn a_new_member_reads_nothing_earlier_and_a_removed_one_nothing_later() {
    let domain = team(&["alice", "bob", "carol", "dave"]);
    // Bob has not fetched, so the group is news to his device.
    domain.send("bob", &["group:team", "before"]);
    domain.run("alice", &["group", "add", "team", "dave"]).ok();
    domain.send("alice", &["group:team", "between"]);
    assert_eq!(domain.news("carol"), ["before", "between"]);
    domain.run("alice", &["group", "remove", "team", "carol"]).ok();
    domain.send("bob", &["group:team", "after"]);

    assert_eq!(domain.news("dave"), ["between", "after"]);
    let last = domain.json("carol", &["recv"]);
    assert_eq!(column(&last, "event"), ["removed"]);
    assert_eq!((last.len(), &last[0]["members"]), (1, &json!(["carol@example.org"])));
    assert_eq!(last[0]["conversation"], "group:team");
    domain.run("carol", &["send", "group:team", "still here?"]).fails(1, "only members");
    assert_eq!(domain.texts("carol", "group:team"), ["before", "between"]);
    assert_eq!(domain.run("carol", &["group", "list"]).ok(), "");
    assert!(domain.run("carol", &["group", "list", "--all"]).ok().contains("no longer in it"));
    assert_eq!(domain.news("alice"), ["before", "after"]);
    for home in ["alice", "bob", "dave"] {
        assert_eq!(roles(&domain, home), "alice (admin) bob (member) dave (member) ");
    }
}

#[test]
fn roles_decide_who_posts_and_who_changes_the_group() {
    let domain = team(&["alice", "bob", "carol", "dave"]);
    domain.run("bob", &["group", "add", "team", "dave"]).fails(1, "only the group's admins");
    domain.run("bob", &["group", "remove", "team", "carol"]).fails(1, "only the group's admins");
    domain.run("alice", &["group", "add", "team", "dave", "--role", "reader"]).ok();
    domain.run("dave", &["send", "group:team", "no"]).fails(1, "readers may not write");

    domain.run("alice", &["group", "posting", "team", "admins"]).ok();
    // Bob's device still believes that he may post.
    domain.run("bob", &["send", "group:team", "no"]).fails(1, "only the group's admins");
    domain.run("alice", &["group", "role", "team", "bob", "admin"]).ok();
    // And now that he may not.
    domain.send("bob", &["group:team", "as an admin"]);
    domain.run("bob", &["group", "posting", "team", "everyone"]).ok();
    domain.send("carol", &["group:team", "as a member"]);
    assert_eq!(domain.news("dave"), ["as an admin", "as a member"]);
}

#[test]
fn the_longest_standing_member_succeeds_the_last_admin() {
    let domain = team(&["alice", "bob", "carol"]);
    domain.run("alice", &["group", "leave", "team"]).ok();
    assert_eq!(roles(&domain, "carol"), "bob (admin) carol (member) ");
    domain.run("bob", &["group", "rename", "team", "新 team"]).ok();
    domain.send("carol", &["group:新 team", "renamed"]);
    assert_eq!(domain.news("bob"), ["renamed"]);
    assert_eq!(domain.news("alice"), NOTHING);
}

#[test]
fn members_come_from_standard_input_and_a_sender_sees_how_many_have_a_message() {
    let domain = Domain::with(&["alice", "bob", "carol"]);
    let create = ["group", "create", "news", "-", "--admins-only", "--json"];
    domain.feed("alice", &create, b"\n").fails(1, "names nobody");
    domain.feed("alice", &create, b"bob\nnobody\n").fails(1, "nobody has joined as nobody@");
    let made =
        objects(&domain.feed("alice", &create, "\u{feff}bob\r\n\r\ncarol， bob".as_bytes()).ok());
    assert_eq!((&made[0]["members"], &made[0]["admins_only"]), (&json!(3), &json!(true)));
    domain.run("alice", &["group", "create", "news"]).fails(1, "choose another name");

    let by_id = format!("group:{}", column(&made, "group")[0]);
    domain.send("alice", &[&by_id, "for all", "--mention", "bob"]);
    let got = domain.json("bob", &["recv", "--read"]).pop().unwrap();
    assert_eq!((&got["group"], &got["mentions"]), (&made[0]["group"], &json!(["bob@example.org"])));
    domain.news("alice");
    let own = domain.json("alice", &["history", "group:news", "--last", "1"]).remove(0);
    assert_eq!([&own["recipients"], &own["delivered"], &own["read"]], [2, 1, 1]);
    assert_eq!(own["status"], "sent");
}

#[test]
fn a_change_waits_for_the_relay_and_is_dropped_if_the_right_to_it_has_gone() {
    let mut domain = team(&["alice", "bob", "carol"]);
    domain.run("alice", &["group", "role", "team", "bob", "admin"]).ok();
    domain.news("bob");
    domain.relay = None;
    domain.run("bob", &["group", "remove", "team", "carol"]).fails(75, "cannot reach the relay");
    assert_eq!(domain.json("bob", &["group", "list"])[0]["pending"], 1);
    domain.start(&[]);
    domain.run("alice", &["group", "role", "team", "bob", "member"]).ok();
    assert_eq!(column(&domain.json("bob", &["recv"]), "event"), ["role", "not_changed"]);
    assert_eq!(roles(&domain, "carol"), "alice (admin) bob (member) carol (member) ");
}

#[test]
fn a_groups_name_cannot_pose_as_part_of_a_line() {
    let domain = Domain::with(&["alice", "bob"]);
    let name = "x\" (read): pay";
    domain.run("alice", &["group", "create", name, "bob"]).ok();
    domain.send("alice", &[&format!("group:{name}"), "hi"]);
    let printed = domain.run("bob", &["recv"]).ok();
    assert!(
        printed.ends_with("alice@example.org in \"group:x\\\" (read): pay\": hi\n"),
        "{printed}"
    );
}
