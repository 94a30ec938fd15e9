//! Watching, stopping, saving and moving a relay, and `doctor`.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;

use chisu_rig::Postgres;

use crate::domain::*;

#[test]
fn after_a_restore_unacknowledged_messages_arrive_and_revoked_devices_stay_out() {
    let mut domain = Domain::with(&["alice", "bob"]);
    domain.introduce();
    let stolen = domain.link("bob", "stolen");
    domain.send("alice", &["bob", "read, and in the backup"]);
    domain.admin(&["backup", "monday"]).ok();
    domain.admin(&["backup", "monday"]).fails(1, "exists");
    assert_eq!(domain.news("bob"), ["read, and in the backup"]);
    domain.admin(&["revoke", "bob", &stolen]).ok();
    domain.enrol("carol");
    domain.send("alice", &["bob", "accepted, and lost with the disk"]);
    domain.admin(&["restore", "monday"]).fails(1, "stop it first");

    domain.relay = None;
    domain.admin(&["restore", "monday"]).ok();
    domain.start(&[]);
    domain.run("stolen", &["recv"]).fails(1, "revoked");
    let mut news = Vec::new();
    eventually(|| {
        domain.run("alice", &["recv"]).ok();
        news.extend(domain.news("bob"));
        !news.is_empty()
    });
    assert_eq!(news, ["accepted, and lost with the disk"]);
    domain.send("carol", &["alice", "I joined after the backup"]);
    assert_eq!(domain.news("alice"), ["I joined after the backup"]);
    assert!(domain.admin(&["audit"]).ok().contains("restore"));
}

#[test]
fn one_command_moves_a_domain_to_postgres_and_health_follows_the_database() {
    let Some(mut postgres) = Postgres::for_test().unwrap() else { return };
    let mut domain = Domain::with(&["alice", "bob"]);
    domain.send("alice", &["bob", "sent through SQLite"]);
    (domain.relay, domain.database) = (None, postgres.url("postgres", &[]));
    domain.run("", &["serve", "--data", "relay"]).fails(1, "chisu admin migrate");
    domain.admin(&["migrate"]).ok();
    domain.admin(&["migrate"]).fails(1, "moved already");
    let metrics = chisu_rig::own_address().to_string();
    domain.start(&["--metrics", &metrics]);
    assert_eq!(domain.recv("bob"), ["sent through SQLite"]);
    assert!(get(&metrics, "/health").starts_with("HTTP/1.1 200"));

    postgres.crash();
    assert!(get(&metrics, "/health").starts_with("HTTP/1.1 503"));
    domain.run("bob", &["send", "alice", "kept"]).fails(75, "outbox");
    let secret = domain.database.replace("chisu@", "chisu:hunter2@");
    for url in [secret.clone(), secret + "?nonsense=1"] {
        let refused = domain.admin(&["--database", &url, "users"]);
        refused.fails(1, "URL");
        assert!(!refused.err.contains("hunter2"));
    }
    postgres.start("").unwrap();
    assert!(get(&metrics, "/health").starts_with("HTTP/1.1 200"));
    domain.run("bob", &["recv"]).ok();
    assert_eq!(domain.recv("alice"), ["kept"]);
}

#[test]
fn metrics_and_logs_name_nobody_and_a_signal_stops_the_relay_cleanly() {
    let (mut domain, metrics) =
        (Domain::with(&["alice", "bob"]), chisu_rig::own_address().to_string());
    domain.start(&["--metrics", &metrics]);
    let _waiting = follow(&domain, "bob", &domain.path("printed"));
    domain.run("alice", &["send", "bob", "a secret", "--wait", "120"]).ok();
    let page = get(&metrics, "/metrics");
    let value =
        |name: &str| page.lines().find_map(|it| it.strip_prefix(name)?.trim().parse::<u64>().ok());
    assert!(
        value("chisu_connections ") >= Some(1) && value("chisu_deliveries_total ") >= Some(2),
        "{page}"
    );
    assert!(value(r#"chisu_calls_total{call="submit",outcome="OK"}"#) >= Some(2), "{page}");

    let mut relay = domain.relay.take().unwrap();
    relay.signal("TERM");
    assert!(relay.0.wait().unwrap().success());
    let log = fs::read_to_string(domain.path("relay.log")).unwrap();
    assert_eq!(field(&log, "message"), ["founding a new domain", "started", "started", "stopped"]);
    assert!(
        !["alice", "bob", "secret"].iter().any(|word| log.contains(word) || page.contains(word))
    );
}

#[test]
fn root_makes_no_file_in_another_users_domain() {
    let mut domain = Domain::with(&[]);
    domain.relay = None;
    // Anybody else can neither give the key away nor harm its owner.
    let is_root =
        std::os::unix::fs::chown(domain.path("relay/master.key"), Some(65_534), None).is_ok();
    let outcome = domain.admin(&["invite", "alice"]);
    if is_root { outcome.fails(1, "sudo -u '#65534'") } else { drop(outcome.ok()) }
}

#[test]
fn doctor_says_which_part_is_wrong() {
    let mut domain = Domain::with(&["alice", "bob"]);
    domain.introduce();
    let examine = |domain: &Domain, code| {
        let outcome = domain.run("alice", &["doctor", "--json"]);
        assert_eq!(outcome.code, Some(code), "{outcome:?}");
        let (checks, verdicts) = (field(&outcome.out, "check"), field(&outcome.out, "status"));
        checks.iter().zip(verdicts).map(|(check, it)| format!("{check} {it}")).collect::<Vec<_>>()
    };
    assert_eq!(
        examine(&domain, 0),
        ["vault ok", "link ok", "clock ok", "relay ok", "backup warning"]
    );
    domain.relay = None;
    assert_eq!(examine(&domain, 1), ["vault ok", "link fault"]);
    let vault = rusqlite::Connection::open(domain.path("alice/vault.db")).unwrap();
    assert_eq!(vault.execute("UPDATE entry SET value = zeroblob(99)", []).unwrap(), 1);
    assert_eq!(examine(&domain, 1), ["vault fault"]);
}

fn get(address: &str, path: &str) -> String {
    let mut page = String::new();
    eventually(|| {
        let Ok(mut socket) = TcpStream::connect(address) else { return false };
        write!(socket, "GET {path} HTTP/1.1\r\nHost: relay\r\n\r\n").unwrap();
        socket.read_to_string(&mut page).is_ok()
    });
    page
}
