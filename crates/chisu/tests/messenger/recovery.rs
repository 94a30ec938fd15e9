//! Getting an account back, with its recovery code.

use std::fs;

use crate::domain::*;

fn restore(domain: &Domain, home: &str, link: &str, code: &str) -> Outcome {
    let mut command = domain.command(home, &["backup", "restore", link]);
    Outcome::of(command.env("CHISU_RECOVERY_CODE", code), b"")
}

#[test]
fn the_code_restores_the_history_and_the_groups_under_the_same_key() {
    let domain = Domain::with(&["bob"]);
    let link = domain.invite("alice");
    let code = recovery_code(&domain.run("alice", &["join", &link]).ok());
    assert_eq!(domain.run("alice", &["join", &link]).ok(), "joined as alice@example.org\n");
    domain.run("alice", &["group", "create", "team", "bob"]).ok();
    domain.send("bob", &["group:team", "in the group"]);
    fs::write(domain.path("plan.txt"), "the plan").unwrap();
    let last = domain.send("alice", &["bob", "the last thing she did", "--file", "plan.txt"]);
    domain.news("bob");
    let number = || column(&domain.json("bob", &["contact", "verify", "alice"]), "safety_number");
    let before = number();

    let link = domain.admin(&["invite", "alice", "--restore"]).ok();
    domain.run("new", &["join", &link]).fails(1, "chisu backup restore");
    restore(&domain, "new", &link, &code[5..]).fails(1, "mistyped or cut short");
    fs::write(domain.path("code"), format!("recovery code: {}\r\n", code.to_lowercase())).unwrap();
    let restored = domain.run("new", &["backup", "restore", &link, "--code-file", "code"]).ok();
    assert_eq!(restored, "restored as alice@example.org\n");
    assert_eq!(domain.texts("new", "bob"), ["the last thing she did"]);
    assert_eq!(domain.texts("new", "group:team"), ["in the group"]);
    domain.run("new", &["save", &last, "saved"]).ok();
    assert_eq!(fs::read(domain.path("saved/plan.txt")).unwrap(), b"the plan");
    domain.run("alice", &["recv"]).fails(1, "has been revoked");

    domain.send("new", &["bob", "back again"]);
    assert_eq!(domain.news("bob"), ["back again"]);
    domain.send("bob", &["group:team", "welcome back"]);
    assert_eq!(domain.news("new"), ["welcome back"]);
    assert_eq!(number(), before);
}

#[test]
fn a_new_code_voids_the_old_one() {
    let domain = Domain::with(&["alice"]);
    domain.admin(&["invite", "alice", "--restore"]).fails(1, "has no backup");
    domain.admin(&["reset", "nobody"]).fails(1, "nobody is called nobody");
    let old = recovery_code(&domain.run("alice", &["backup", "create"]).ok());
    assert_eq!(domain.run("alice", &["backup", "create"]).ok(), "");
    let new = recovery_code(&domain.run("alice", &["backup", "create", "--new-code"]).ok());
    domain.send("alice", &["alice", "a note"]);

    let link = domain.admin(&["invite", "alice", "--restore"]).ok();
    restore(&domain, "new", &link, &old).fails(1, "does not open");
    restore(&domain, "new", &link, &new).ok();
    assert_eq!(domain.texts("new", "alice"), ["a note"]);
}
