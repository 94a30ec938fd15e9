//! Files: large ones, broken connections, and names that mean harm.

use std::fs;

use chisu_client::{Client, Draft};

use crate::domain::*;

#[test]
fn several_files_go_once_and_standard_input_is_left_alone() {
    let domain = Domain::with(&["alice", "bob"]);
    fs::write(domain.path("预算.txt"), "one").unwrap();
    fs::write(domain.path("empty"), "").unwrap();
    let send = |second| {
        let args = ["send", "bob", "--file", "预算.txt", "--file", second, "--id", "k", "--json"];
        domain.feed("alice", &args, b"not a message")
    };
    send("missing").fails(1, "missing");
    send("relay").fails(1, "is a folder");
    assert_eq!(send("empty").ok(), send("empty").ok());

    let got = domain.json("bob", &["recv"]);
    assert_eq!(column(&got, "text"), ["", ""]);
    assert_eq!(column(&got, "file_name"), ["预算.txt", "empty"]);
    assert_eq!([&got[0]["file_size"], &got[1]["file_size"]], [3, 0]);
    assert_eq!(column(&got, "file"), NOTHING);
    for (id, content) in column(&got, "id").iter().zip(["one", ""]) {
        let path = domain.run("bob", &["save", id, "saved"]).ok();
        assert_eq!(fs::read_to_string(domain.path(path.trim_end())).unwrap(), content);
    }
}

#[test]
fn a_received_name_never_leaves_the_folder_or_replaces_a_file() {
    let domain = Domain::with(&["alice", "bob"]);
    let outside = domain.path("outside");
    let names =
        ["../outside", outside.to_str().unwrap(), "taken", "link", "..", "a\x1b[2J\n\"): x"];
    let mut alice = Client::open(&domain.path("alice"), PASSPHRASE, Default::default()).unwrap();
    for name in names {
        let file = alice.stage(name, name.as_bytes(), &|_, _| ()).unwrap();
        let draft = Draft { file: Some(&file), ..Draft::default() };
        alice.queue_all(&alice.resolve("bob").unwrap(), &[draft]).unwrap();
    }
    alice.sync().unwrap();
    fs::create_dir(domain.path("saved")).unwrap();
    fs::write(domain.path("saved/taken"), "mine").unwrap();
    std::os::unix::fs::symlink(&outside, domain.path("saved/link")).unwrap();

    let got = domain.json("bob", &["recv", "--save", "saved"]);
    assert_eq!(column(&got, "file_name"), names);
    let contents = column(&got, "file").into_iter().map(|path| {
        assert_eq!(domain.path(&path).parent().unwrap(), domain.path("saved"));
        fs::read_to_string(domain.path(&path)).unwrap()
    });
    assert!(contents.eq(names));
    assert_eq!(fs::read(domain.path("saved/taken")).unwrap(), b"mine");
    assert!(!outside.exists());
    let plain = domain.run("bob", &["history", "alice"]).ok();
    assert!(plain.lines().count() == names.len() && !plain.contains('\x1b'), "{plain}");
}

#[test]
fn a_cut_connection_is_resumed_in_both_directions() {
    const SIZE: usize = 28 << 20;
    // The relay syncs an upload at least every 16 MiB, and goes on from there.
    const CUT: usize = 20 << 20;
    let (domain, wire) = Domain::tapped();
    ["alice", "bob"].into_iter().for_each(|name| domain.enrol(name));
    let content: Vec<u8> = (0..SIZE / 4).flat_map(|n| (n as u32).to_le_bytes()).collect();
    fs::write(domain.path("large"), &content).unwrap();
    fs::write(domain.path("small"), "small").unwrap();

    let send = ["send", "bob", "--file", "small", "--file", "large"];
    wire.meter(Some(CUT), || domain.run("alice", &send).fails(75, "kept in the outbox"));
    fs::remove_file(domain.path("large")).unwrap();
    let rest = wire.meter(None, || assert_eq!(domain.news("alice"), NOTHING));
    assert!((SIZE - CUT..SIZE / 2).contains(&rest), "{rest}");

    let recv = ["recv", "--save", "saved"];
    wire.meter(Some(CUT), || domain.run("bob", &recv).fails(1, "kept for the next `recv`"));
    assert_eq!(names_in(&domain.path("saved")), NOTHING);
    let rest = wire.meter(None, || {
        assert_eq!(column(&domain.json("bob", &recv), "file"), ["saved/small", "saved/large"]);
    });
    assert!((SIZE - CUT..SIZE / 2).contains(&rest), "{rest}");
    assert!(fs::read(domain.path("saved/large")).unwrap() == content);
}

#[test]
fn a_file_that_is_gone_or_changed_is_reported_and_holds_nothing_up() {
    let domain = Domain::with(&["alice", "bob"]);
    fs::write(domain.path("file"), "content").unwrap();
    let blobs = domain.path("relay/blobs");
    domain.send("alice", &["bob", "gone", "--file", "file"]);
    fs::remove_dir_all(&blobs).unwrap();
    domain.send("alice", &["bob", "changed", "--file", "file"]);
    let blob = blobs.join(&names_in(&blobs)[0]);
    let mut bytes = fs::read(&blob).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(blob, bytes).unwrap();
    domain.send("alice", &["bob", "whole", "--file", "file"]);

    let fetched = domain.run("bob", &["recv", "--save", "saved", "--json"]);
    fetched.fails(0, "no longer has the file");
    fetched.fails(0, "not the one that was sent");
    let got = objects(&fetched.out);
    assert_eq!(column(&got, "text"), ["gone", "changed", "whole"]);
    assert_eq!(column(&got, "file_error").len(), 2);
    assert_eq!(names_in(&domain.path("saved")), ["file"]);
    assert_eq!(domain.news("bob"), NOTHING);
}

/// These vaults unlock in a few kibibytes, so the whole allowance is the file's.
#[cfg(target_os = "linux")]
#[test]
fn three_hundred_megabytes_pass_through_64_mib_of_memory() {
    use std::os::unix::fs::FileExt;
    use std::process::Command;

    let domain = Domain::with(&["alice", "bob"]);
    let file = fs::File::create(domain.path("large")).unwrap();
    (0..=300u64).for_each(|n| file.write_all_at(&n.to_be_bytes(), n * 1_000_000).unwrap());
    let limited = |home: &str, args: &[&str]| {
        let mut shell = Command::new("sh");
        shell.args(["-c", "ulimit -c 0 && ulimit -d 65536 && exec \"$@\"", "sh"]);
        shell.args([env!("CARGO_BIN_EXE_chisu"), "--home", home]).args(args);
        shell.env("CHISU_PASSPHRASE", PASSPHRASE).current_dir(domain.path("")).output().unwrap()
    };
    for (home, args) in
        [("alice", &["send", "bob", "--file", "large"][..]), ("bob", &["recv", "--save", "saved"])]
    {
        let output = limited(home, args);
        assert!(output.status.success(), "{output:?}");
    }
    let paths = ["large", "saved/large"].map(|name| domain.path(name));
    assert!(Command::new("cmp").args(paths).status().unwrap().success());

    // The limit binds: the 64 MiB that stretch a real passphrase do not fit.
    assert!(!limited("carol", &["join", &domain.invite("carol")]).status.success());
}
