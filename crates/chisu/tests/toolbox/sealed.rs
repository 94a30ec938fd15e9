//! `seal` and `open`.

use std::io::Write;
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::{Desk, feed, noise};

#[test]
fn a_file_from_the_first_release_opens_for_each_recipient() {
    let desk = Desk::new();
    for identity in ["-k a-pkcs8.pem", "-k hybrid.pem", "--passphrase"] {
        let opened = desk.run(&format!("open {identity} --from a-cert.pem letter.sealed"));
        assert_eq!(opened, desk.read("text.txt"));
    }
}

#[test]
fn new_keys_seal_and_open_through_pipes() {
    let (desk, message) = (Desk::new(), noise(5_000_000));
    desk.run("key generate --hybrid -o bob.key");
    desk.run("key generate -o eve.key");
    desk.run("key public bob.key -o bob.pub");
    let sealed = desk.pipe("seal -r bob.pub -r s-pub.hex --sign bob.key", &message);
    assert!(desk.pipe("open -k eve.key -k bob.key --from bob.pub", &sealed) == message);
    assert!(desk.pipe("open -k s-private.hex", &sealed) == message);
    desk.write("sealed", &sealed);
    desk.refuses("open -k eve.key sealed", 1, "not sealed to this key");
    desk.refuses("open -k bob.key --from eve.key sealed", 1, "not signed by that key");
    desk.refuses("open -k bob.pub sealed", 1, "holds a public key");
    desk.refuses("open --passphrase sealed", 1, "use `-k KEY`");

    // The file's first block is a plain SM2 key, and must not be enough.
    let key = String::from_utf8(desk.read("bob.key")).unwrap();
    desk.write("half.key", key.split_once("-----BEGIN CHISU").unwrap().0);
    desk.refuses("open -k half.key sealed", 1, "not sealed to this key");
    desk.write("mangled.key", key.replace("-----BEGIN CHISU", "\u{2014}BEGIN CHISU"));
    desk.refuses("seal -r mangled.key text.txt", 1, "hybrid key is damaged");
    let spaced = key.replace(' ', "\u{a0}");
    assert_eq!(desk.pipe("key public -", spaced.as_bytes()), desk.read("bob.pub"));
    desk.refuses("key convert bob.key --format hex", 1, "would lose");
}

#[test]
fn a_damaged_file_releases_only_what_was_verified() {
    let (desk, message) = (Desk::new(), noise(3_000_000));
    let mut sealed = desk.pipe("seal -r a-pub.pem --sign a-pkcs8.pem", &message);
    sealed[2_900_000] ^= 1;
    desk.write("sealed", &sealed);
    desk.refuses("open -k a-pkcs8.pem --from a-pub.pem sealed", 1, "damaged");
    desk.refuses("open -k a-pkcs8.pem sealed -o out", 1, "damaged");
    assert!(!desk.path("out").exists());
    let partial = feed(&mut desk.command("open -k a-pkcs8.pem"), &sealed);
    assert!(!partial.status.success() && message[..2_900_000].starts_with(&partial.stdout));
}

#[test]
fn damage_is_reported_while_the_pipe_stalls() {
    let desk = Desk::new();
    let sealed = desk.pipe("seal -r a-pub.pem --sign a-pkcs8.pem", &noise(3_000_000));
    // The damage lies in a batch that is whole, or in one that is still arriving.
    for (damaged, sent) in [(1000, 1_070_000), (1000, 70_000), (1_100_000, 1_200_000)] {
        for options in ["-o out", "--from a-pub.pem"] {
            let mut start = sealed[..sent].to_vec();
            start[damaged] ^= 1;
            let mut command = desk.command(&format!("open -k a-pkcs8.pem {options}"));
            let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
            let mut stalled = child.stdin.take().unwrap();
            // The command may have gone before the last of it is written.
            stalled.write_all(&start).ok();
            let (sender, ended) = mpsc::channel();
            thread::spawn(move || sender.send(child.wait_with_output().unwrap()));
            let output = ended.recv_timeout(Duration::from_secs(60)).unwrap();
            assert!(String::from_utf8_lossy(&output.stderr).contains("damaged"));
        }
    }
}

#[test]
fn a_whole_file_opens_wherever_its_pipe_pauses() {
    // The short last chunk and the trailer together are longer than a whole chunk.
    let (desk, message) = (Desk::new(), noise((2 << 16) - 1));
    let sealed = desk.pipe("seal -r a-pub.pem --sign a-pkcs8.pem", &message);
    let mut child =
        desk.command("open -k a-pkcs8.pem -o out").stdin(Stdio::piped()).spawn().unwrap();
    let mut pipe = child.stdin.take().unwrap();
    for piece in sealed.chunks(70_000) {
        pipe.write_all(piece).unwrap();
        thread::sleep(Duration::from_millis(600));
    }
    drop(pipe);
    assert!(child.wait().unwrap().success() && desk.read("out") == message);
}

#[test]
fn mistakes_are_named() {
    let desk = Desk::new();
    desk.run("seal --passphrase text.txt -o sealed");
    desk.write("wrong", "incorrect horse\r\n");
    desk.refuses("open --passphrase --passphrase-file wrong sealed", 1, "wrong passphrase");
    desk.refuses("open --passphrase --from a-pub.pem sealed", 1, "not signed");
    desk.refuses("open -k a-pkcs8.pem sealed", 1, "use `--passphrase`");
    desk.refuses("open -k a-pkcs8.pem dec-gmssl-der.der", 1, "sm2 decrypt");
    desk.refuses("seal -r s-private.hex text.txt", 1, "chisu key public");
    desk.refuses("seal text.txt", 2, "--recipient");
    desk.refuses("key public a-encrypted.pem --passphrase-file wrong", 1, "wrong passphrase");
}
