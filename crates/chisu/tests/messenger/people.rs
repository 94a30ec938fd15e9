//! An admin's commands about people, and the directory as staff see it.

use std::fs;

use crate::domain::*;

#[test]
fn a_spreadsheet_from_excel_invites_thousands_who_are_then_found() {
    let domain = Domain::with(&["alice"]);
    let rows: String =
        (0..2000).map(|number| format!("e{number}\t员工{number}\t后勤\r\n")).collect();
    let text = format!(
        "2027年员工名单\r\n\r\n账号\t姓名\t部门\r\nZhangSan\t张三\t研发部\r\n\t\t\r\n{rows}"
    );
    fs::write(domain.path("staff.csv"), encoding_rs::GB18030.encode(&text).0).unwrap();
    let trial = domain.admin(&["invite", "--csv", "staff.csv", "--dry-run"]);
    assert!(trial.err.contains("would make 2001 invitations") && !trial.ok().contains("chisu://"));
    assert_eq!(domain.admin(&["invitations"]).ok(), "");

    let printed = domain.admin(&["invite", "--csv", "staff.csv"]).ok();
    let lines: Vec<&str> = printed.lines().collect();
    assert_eq!((lines.len(), lines[0]), (2002, "\u{feff}账号,姓名,部门,link"));
    domain.enrol_with("zhang", lines[1].strip_prefix("ZhangSan,张三,研发部,").unwrap());
    domain.enrol_with("last", lines[2001].rsplit(',').next().unwrap());
    assert_eq!(domain.admin(&["invitations"]).ok().lines().count(), 1999);
    for (text, name) in [("zs", "张三"), ("yanfa", "张三"), ("houqin", "员工1999")] {
        assert_eq!(
            column(&domain.json("alice", &["contact", "find", text]), "display_name"),
            [name]
        );
    }
}

#[test]
fn every_wrong_row_is_named_and_nobody_is_invited() {
    let domain = Domain::with(&["alice"]);
    let text =
        "name,department\nbob,R\n\nno spaces,R\nBOB,R\n,R\nalice,R\ncarol,R,D\nx@example.com,R\n";
    fs::write(domain.path("staff.csv"), text).unwrap();
    let refused = domain.admin(&["invite", "--csv", "staff.csv"]);
    refused.fails(1, "nobody was invited");
    let rows: Vec<_> =
        refused.err.lines().filter_map(|it| it.split_once("row ")?.1.split_once(':')).collect();
    assert_eq!(rows.iter().map(|row| row.0).collect::<Vec<_>>(), ["4", "5", "6", "7", "8", "9"]);
    assert_eq!((refused.out, domain.admin(&["invitations"]).ok()), Default::default());
}

#[test]
fn a_sheet_that_is_run_again_voids_no_link_and_clears_no_entry() {
    let domain = Domain::with(&[]);
    fs::write(domain.path("staff.csv"), "name,department\nbob,R\n").unwrap();
    let first = field(&domain.admin(&["invite", "--csv", "staff.csv", "--json"]).ok(), "link");
    fs::write(domain.path("staff.csv"), "name,department\nbob,\ncarol,D\n").unwrap();
    domain.admin(&["invite", "--csv", "staff.csv"]).fails(1, "row 2: bob has a link already");
    let printed = domain.admin(&["invite", "--csv", "staff.csv", "--update"]).ok();
    assert!(printed.starts_with("name,department,link\nbob,,\ncarol,D,chisu://"), "{printed}");
    domain.enrol_with("bob", &first[0]);
    assert_eq!(field(&domain.admin(&["users", "--json"]).ok(), "department"), ["R", "D"]);
}

#[test]
fn what_is_printed_stays_text_in_a_spreadsheet_and_reads_back_the_same() {
    let domain = Domain::with(&[]);
    fs::write(domain.path("in.csv"), "name,display_name,note\nbob,=1+1,\"@x,y\"\n").unwrap();
    let printed = domain.admin(&["invite", "--csv", "in.csv"]).ok();
    assert!(
        printed.starts_with("name,display_name,note,link\nbob,'=1+1,\"'@x,y\",chisu://"),
        "{printed}"
    );
    fs::write(domain.path("out.csv"), printed).unwrap();
    assert!(
        domain
            .admin(&["invite", "--csv", "out.csv", "--again"])
            .ok()
            .starts_with("name,display_name,note,link\n")
    );
    assert_eq!(field(&domain.admin(&["users", "--json"]).ok(), "display_name"), ["=1+1"]);
}

#[test]
fn somebody_is_suspended_and_offboarded_and_their_successor_is_a_stranger() {
    let domain = Domain::with(&["alice", "bob"]);
    domain.introduce();
    domain.run("alice", &["group", "create", "team", "bob"]).ok();
    domain.admin(&["suspend", "bob"]).ok();
    domain.send("alice", &["bob", "kept for you"]);
    domain.run("bob", &["recv"]).fails(1, "suspended");
    domain.admin(&["resume", "bob"]).ok();
    assert_eq!(domain.news("bob"), ["kept for you"]);

    domain.send("alice", &["bob", "for the one who leaves"]);
    domain.admin(&["offboard", "bob"]).ok();
    domain.run("bob", &["recv"]).fails(1, "revoked");
    domain.enrol_with("successor", &domain.invite("bob"));
    domain.run("alice", &["recv"]).ok();
    domain.run("alice", &["send", "bob", "for whom?"]).fails(1, "has changed");
    domain.run("alice", &["send", "group:team", "for the team"]);
    domain.run("alice", &["contact", "accept", "bob"]).ok();
    domain.send("alice", &["bob", "welcome"]);
    assert_eq!(domain.news("successor"), ["welcome"]);
    assert_eq!(domain.run("successor", &["group", "list"]).ok(), "");

    let actions = field(&domain.admin(&["audit", "--json"]).ok(), "action");
    assert_eq!(actions[3..], ["suspend", "resume", "revoke", "offboard", "invite"]);
}
