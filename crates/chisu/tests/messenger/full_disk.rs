//! A disk that is really full: a small tmpfs, in a mount namespace of the test's own.
#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::io::{self, Write};
use std::process::Command;

use crate::domain::*;

#[test]
fn a_full_disk_is_an_error_and_loses_nothing() {
    if std::env::var_os(INSIDE).is_none() {
        return run_again_in_a_namespace();
    }
    let mut domain = Domain::empty();
    for folder in ["relay", "alice", "bob"] {
        fs::create_dir(domain.path(folder)).unwrap();
        let mut mount = Command::new("mount");
        mount.args(["-t", "tmpfs", "-o", "size=8m", "tmpfs"]).arg(domain.path(folder));
        assert!(mount.status().unwrap().success());
    }
    domain.start(&[]);
    ["alice", "bob"].into_iter().for_each(|name| domain.enrol(name));

    // With more and more room, the disk fills at each step of the work in turn.
    let (mut accepted, mut errors) = (Vec::new(), String::new());
    for folder in ["alice", "relay", "bob"] {
        errors.clear();
        for spare in [0, 16, 48, 96, 160, 256, 400] {
            let filler = domain.path(folder).join("filler");
            let mut file = File::create(&filler).unwrap();
            io::copy(&mut io::repeat(0), &mut file).unwrap_err();
            file.set_len(file.metadata().unwrap().len() - spare * 1024).unwrap();

            let text = format!("{folder} {spare} {}", "x".repeat(60_000));
            let sent = domain.run("alice", &["send", "bob", &text]);
            let received = domain.run("bob", &["recv"]);
            if sent.code != Some(1) {
                accepted.push(text);
            }
            for outcome in [sent, received].into_iter().filter(|outcome| outcome.code != Some(0)) {
                assert!(matches!(outcome.code, Some(1 | 75)), "{outcome:?}");
                assert!(outcome.err.contains("disk is full"), "{folder} {spare}: {}", outcome.err);
                errors += &outcome.err;
            }
            drop(file);
            fs::remove_file(filler).unwrap();
        }
        assert!(!errors.is_empty(), "the disk of {folder} was never full");
        domain.run("alice", &["recv"]).ok();
        domain.run("bob", &["recv"]).ok();
        assert!(domain.history("bob", "alice", "text") == accepted, "{folder}");
    }
    domain.relay = None;
    let folders = ["relay", "alice", "bob"].map(|folder| domain.path(folder));
    assert!(Command::new("umount").args(folders).status().unwrap().success());
}

fn run_again_in_a_namespace() {
    let unshare = || {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount"]);
        command
    };
    if !unshare().arg("true").status().is_ok_and(|status| status.success()) {
        assert!(std::env::var("CI").as_deref() != Ok("true"), "`unshare` cannot make a namespace");
        // The test runner would hide an `eprintln!`.
        return io::stderr()
            .write_all(b"*** NOT TESTED: a full disk, as `unshare` fails ***\n")
            .unwrap();
    }
    let mut again = unshare();
    again.arg(std::env::current_exe().unwrap()).arg(module_path!().rsplit("::").next().unwrap());
    let output = again.env(INSIDE, "1").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains(" 1 passed"), "{report}");
}

const INSIDE: &str = "CHISU_TEST_IN_NAMESPACE";
