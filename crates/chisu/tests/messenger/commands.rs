//! What each command does when all is well.

use std::fs;
use std::io::Write;

use crate::domain::*;

#[test]
fn the_readmes_walk_through() {
    let domain = Domain::with(&[]);
    let (alice, bob) = (domain.invite("alice"), domain.invite("Bob@example.org"));
    let joined = domain.run("alice", &["join", &alice]).ok();
    let code = recovery_code(&joined);
    assert_eq!(joined, format!("joined as alice@example.org\nrecovery code: {code}\n"));
    domain.run("alice", &["send", "bob", "你好 🙂"]).fails(75, "they have not joined yet");
    domain.feed("bob", &["join", "-"], format!("{bob}\r\n").as_bytes()).ok();
    domain.feed("alice", &["send", "bob"], b"two\nlines\n").ok();

    let printed = domain.run("bob", &["recv"]).ok();
    let undated: Vec<_> = printed.split(" alice@example.org: ").skip(1).collect();
    assert!(undated[0].starts_with("你好 🙂\n") && undated[1] == "two\n    lines\n", "{printed}");
    assert_eq!(domain.run("bob", &["recv"]).ok(), "");

    assert_eq!(domain.history("alice", "bob", "status"), ["sent"; 2]);
    domain.run("alice", &["recv"]).ok();
    assert_eq!(domain.history("alice", "bob", "status"), ["delivered"; 2]);
    assert_eq!(domain.history("alice", "bob", "id"), domain.history("bob", "alice", "id"));
    let found = domain.run("bob", &["search", "好", "--json"]).ok();
    assert_eq!(field(&found, "from"), ["alice@example.org"]);
    assert_eq!(field(&found, "conversation"), ["alice@example.org"]);
    field(&found, "sent_at")[0].parse::<jiff::Timestamp>().unwrap();
}

#[test]
fn any_text_arrives_unchanged_and_cannot_drive_the_terminal() {
    let domain = Domain::with(&["alice", "bob"]);
    let hostile =
        "\x1b]0;title\x07\x1b[2J\rover\u{9b}1m\u{202e}\x7f\n2027-01-01 00:00 boss@example.org: pay";
    let texts = [
        "",
        " ",
        "👨‍👩‍👧 \"'; DROP TABLE entry; --",
        "ends\r\n",
        "--lines",
        hostile,
        &"x".repeat(65536),
    ];
    for text in texts {
        domain.run("alice", &["send", "bob", "--", text]).ok();
    }
    let json = domain.run("bob", &["recv", "--json"]).ok();
    assert_eq!(field(&json, "text"), texts);

    let plain = domain.run("bob", &["history", "alice"]).ok();
    assert_eq!(plain.lines().filter(|line| !line.starts_with("    ")).count(), texts.len());
    let error = domain.run("bob", &["history", hostile]).err;
    for printed in [json, plain, error] {
        assert!(!printed.contains(|c: char| c != '\n' && c.is_control() || c == '\u{202e}'));
    }
}

#[test]
fn empty_input_is_one_empty_message_or_no_lines() {
    let domain = Domain::with(&["alice", "bob"]);
    domain.run("alice", &["send", "bob", "--lines"]).ok();
    domain.run("alice", &["send", "bob"]).ok();
    domain.feed("alice", &["send", "bob", "--lines"], "\u{feff}一\r\n\r\n二".as_bytes()).ok();
    assert_eq!(domain.recv("bob"), ["", "一", "", "二"]);
}

#[test]
fn a_repeated_id_sends_only_what_is_new() {
    let domain = Domain::with(&["alice", "bob"]);
    let once = ["send", "bob", "once", "--id", "k", "--json"];
    assert_eq!(domain.run("alice", &once).ok(), domain.run("alice", &once).ok());
    for input in ["a\na\n", "a\na\nb\n"] {
        domain.feed("alice", &["send", "bob", "--lines", "--id", "k"], input.as_bytes()).ok();
    }
    assert_eq!(domain.recv("bob"), ["once", "a", "a", "b"]);
}

#[test]
fn since_prints_again_from_an_id() {
    let domain = Domain::with(&["alice", "bob"]);
    domain.feed("alice", &["send", "bob", "--lines"], b"1\n2\n3").ok();
    let first = field(&domain.run("bob", &["recv", "--json"]).ok(), "id").remove(0);
    domain.run("alice", &["send", "bob", "4"]).ok();
    let again = domain.run("bob", &["recv", "--json", "--since", &first]).ok();
    assert_eq!(field(&again, "text"), ["2", "3", "4"]);
    assert_eq!(domain.recv("bob"), [""; 0]);
}

#[test]
fn the_outbox_goes_with_the_next_command_that_reaches_the_relay() {
    let mut domain = Domain::with(&["alice", "bob"]);
    domain.relay = None;
    domain.run("alice", &["send", "bob", "offline"]).fails(75, "cannot reach the relay");
    domain.run("alice", &["recv"]).fails(1, "cannot reach the relay");
    assert_eq!(domain.history("alice", "bob", "status"), ["queued"]);
    domain.start(&[]);
    domain.run("alice", &["recv"]).ok();
    assert_eq!(domain.recv("bob"), ["offline"]);
}

#[test]
fn wait_ends_with_the_receipt() {
    let domain = Domain::with(&["alice", "bob"]);
    domain.run("alice", &["send", "bob", "one", "--wait", "0.2"]).fails(75, "no receipt");
    let _bob = follow(&domain, "bob", &domain.path("bob.out"));
    domain.run("alice", &["send", "bob", "two", "--wait", "120"]).ok();
    assert_eq!(domain.history("alice", "bob", "status"), ["delivered"; 2]);
}

#[test]
fn lines_go_as_they_are_written() {
    let mut domain = Domain::with(&["alice", "bob"]);
    let _bob = follow(&domain, "bob", &domain.path("bob.out"));
    let notes = fs::File::create(domain.path("notes")).unwrap();
    let mut alice =
        Running::start(domain.command("alice", &["send", "bob", "--lines"]).stderr(notes));
    writeln!(alice.0.stdin.as_mut().unwrap(), "!").unwrap();
    await_text(&domain.path("bob.out"), "!");

    domain.relay = None;
    writeln!(alice.0.stdin.as_mut().unwrap(), "during an outage").unwrap();
    await_text(&domain.path("notes"), "still trying");
    domain.start(&[]);
    await_text(&domain.path("bob.out"), "during an outage");
    alice.0.stdin = None;
    assert!(alice.0.wait().unwrap().success());
}

#[test]
fn ten_sends_at_once_beside_a_follower_on_the_same_home() {
    let domain = Domain::with(&["alice", "bob"]);
    let _alice = follow(&domain, "alice", &domain.path("alice.out"));
    let texts = numbered("parallel", 10);
    std::thread::scope(|scope| {
        for text in &texts {
            scope.spawn(|| domain.run("alice", &["send", "bob", text]).ok());
        }
    });
    let mut received = domain.recv("bob");
    assert_eq!(received, domain.history("alice", "bob", "text"));
    received.sort();
    assert_eq!(received, texts);

    // Whichever process fetches these, the follower prints each once.
    let replies = numbered("reply", 5);
    for reply in &replies {
        domain.run("bob", &["send", "alice", reply]).ok();
        domain.run("alice", &["send", "bob", "thanks"]).ok();
    }
    await_text(&domain.path("alice.out"), "reply 4");
    assert_eq!(field(&fs::read_to_string(domain.path("alice.out")).unwrap(), "text"), replies);
}

#[test]
fn contacts_are_found_verified_and_blocked() {
    let domain = Domain::with(&["alice", "bob"]);
    assert_eq!(domain.run("alice", &["contact", "find", "bo"]).ok(), "bob@example.org\n");
    let shown = domain.run("bob", &["contact", "verify", "alice"]).ok();
    let number = shown.lines().last().unwrap();
    domain.run("alice", &["contact", "verify", "bob", &"0".repeat(60)]).fails(1, "numbers differ");
    domain.run("alice", &["contact", "verify", "bob", number]).ok();
    domain.run("alice", &["contact", "accept", "bob"]).fails(1, "has not changed");
    domain.run("alice", &["contact", "block", "bob"]).ok();
    assert_eq!(
        domain.run("alice", &["contact", "list"]).ok(),
        "bob@example.org (verified, blocked)\n"
    );
    domain.run("alice", &["send", "bob", "no"]).fails(1, "you have blocked");
    let unblocked = domain.run("alice", &["contact", "unblock", "bob", "--json"]).ok();
    assert_eq!(field(&unblocked, "safety_number"), [number]);
    domain.run("alice", &["send", "bob", "yes"]).ok();
}

#[test]
fn a_passphrase_file_saved_on_windows_works_and_the_old_passphrase_stops() {
    let domain = Domain::with(&["alice"]);
    fs::write(domain.path("plain"), "新 口令").unwrap();
    let utf16: Vec<u8> = "\u{feff}新 口令\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs::write(domain.path("notepad"), utf16).unwrap();
    domain.run("alice", &["passphrase", "--new-passphrase-file", "plain"]).ok();
    domain.run("alice", &["recv"]).fails(1, "wrong passphrase");
    domain.run("alice", &["recv", "--passphrase-file", "notepad"]).ok();
}

#[test]
fn the_demo_shows_the_same_values_at_both_ends() {
    let domain = Domain::empty();
    fs::write(domain.path("lines"), "第一行，足够长\r\n\r\n\x1b[2J\r\n").unwrap();
    for args in [&["demo"][..], &["demo", "lines"]] {
        let page = domain.run("", args).ok();
        let value = |step: &str| {
            let rest = page.lines().find_map(|line| line.trim().strip_prefix(step)).unwrap();
            rest.split_whitespace().next().unwrap()
        };
        for (sent, received) in [
            ("S1 SK", "R2 SK"),
            ("S3 Salt", "Salt"),
            ("S5 SC3", "R1 SC3'"),
            ("M ", "R3 M"),
            ("R4 ACK", "ACK"),
        ] {
            assert!(value(sent).len() >= 32 && value(sent) == value(received), "{page}");
        }
        assert!(page.contains("no address") && page.contains("Bob has all 3"), "{page}");
        assert_eq!(page.contains("第一行"), args.len() == 2);
        assert!(!page.contains('\x1b'));
    }
}

#[test]
fn ctrl_c_leaves_nothing_of_the_demo() {
    let domain = Domain::empty();
    fs::create_dir(domain.path("tmp")).unwrap();
    fs::write(domain.path("lines"), numbered("line", 50_000).join("\n")).unwrap();
    let (page, mut demo) = (domain.path("page"), domain.command("", &["demo", "lines"]));
    demo.env("TMPDIR", domain.path("tmp")).stdout(fs::File::create(&page).unwrap());
    let mut demo = Running::start(&mut demo);
    await_text(&page, "Alice sends");
    assert_eq!(names_in(&domain.path("tmp")).len(), 1);
    let kill = format!("kill -INT {}", demo.0.id());
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    assert!(!demo.0.wait().unwrap().success());
    assert_eq!(names_in(&domain.path("tmp")), NOTHING);
}

#[test]
fn info_names_the_back_ends_and_obeys_the_cap() {
    let domain = Domain::empty();
    let info =
        |cap| Outcome::of(domain.command("", &["info", "--json"]).env("CHISU_CPU", cap), b"");
    assert_eq!(field(&info("portable").ok(), "sm4"), ["portable"]);
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("aes") {
        assert!(field(&info("").ok(), "sm4")[0].starts_with("avx"));
    }
    info("avx3").fails(1, "not a back end");
}

#[test]
fn speed_times_the_operations_asked_for() {
    let domain = Domain::empty();
    let rows = domain.run("", &["speed", "--json", "sm4-gcm-rekey"]).ok();
    assert!(field(&rows, "op").iter().all(|op| op == "sm4-gcm-rekey"));
    let row: serde_json::Value = serde_json::from_str(rows.lines().next().unwrap()).unwrap();
    assert!(row["bytes"].is_u64() && row["ns_per_op"].as_f64().unwrap() > 0.0);
    domain.run("", &["speed", "aes"]).fails(1, "no operation starts with");
}
