//! What the wire, the logs and the files give away, and who may read the files.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use chisu_client::Invitation;
use chisu_core::codec::Wire;
use chisu_core::identity::{Credential, RelayCard};
use chisu_core::passphrase::WrappedKey;
use chisu_core::payload::Bytes;
use chisu_core::storage_key::StorageKey;

use crate::domain::*;

#[test]
fn no_text_name_or_key_is_on_the_wire_or_the_disk() {
    let (domain, wire) = Domain::tapped();

    let (names, texts) =
        (["marguerite", "欧阳娜娜"], ["the merger is on Friday", "并购在星期五", "still unread"]);
    let (group, file, content) =
        ("the takeover team", "due diligence.txt", "they will take 40 a share");
    let others = [PASSPHRASE, "never-joined", group, file, content];
    let mut secrets: Vec<Vec<u8>> =
        [&names[..], &texts, &others].concat().iter().map(|text| text.as_bytes().into()).collect();
    domain.invite("never-joined");
    for (home, name) in ["a", "b"].into_iter().zip(names) {
        let link = domain.invite(name);
        let code = recovery_code(&domain.run(home, &["join", &link]).ok());
        secrets.push(hex::decode(code.replace('-', "")).unwrap()[..16].into());
        secrets.extend([code.replace('-', "").into(), code.into()]);
        secrets.extend(vault_keys(&domain, home));
        secrets.push(link.parse::<Invitation>().unwrap().token.to_vec());
    }
    for file in ["master.key", "relay.key", "storage.key"] {
        secrets.push(
            fs::read(domain.path("relay").join(file)).unwrap().last_chunk::<32>().unwrap().into(),
        );
    }
    // The follower keeps the vault's write-ahead log on disk.
    let follower = follow(&domain, "a", &domain.path("a.out"));
    domain.run("a", &["send", names[1], texts[0]]).ok();
    domain.run("b", &["send", names[0], texts[1], "--wait", "120"]).ok();
    fs::write(domain.path(file), content.repeat(100)).unwrap();
    domain.run("a", &["group", "create", group, names[1]]).ok();
    domain.run("a", &["send", &format!("group:{group}"), "--file", file]).ok();
    domain.run("b", &["recv", "--save", "saved"]).ok();
    domain.run("a", &["send", names[1], texts[2]]).ok();
    domain.run("a", &["contact", "find", names[1]]).ok();
    await_text(&domain.path("a.out"), texts[1]);
    // Killed, it leaves that log there, and makes no file while the folders are read.
    drop(follower);
    assert!(domain.path("a/vault.db-wal").exists());

    let leaks = |bytes: &[u8]| {
        let forms = secrets.iter().flat_map(|secret| [secret.clone(), hex::encode(secret).into()]);
        forms.filter(|form| bytes.windows(form.len()).any(|window| window == form)).count()
    };
    let streams = wire.streams().concat();
    assert!(streams.len() > 50_000, "the proxy was bypassed");
    assert_eq!(leaks(&streams), 0, "the wire");
    assert_eq!(leaks(&fs::read(domain.path("relay.log")).unwrap()), 0, "the log");
    assert_eq!(leaks(&fs::read(domain.path("saved").join(file)).unwrap()), 1, "the search itself");
    let printed = domain.run("b", &["history", &format!("group:{group}")]).ok();
    assert_eq!(leaks(printed.as_bytes()), 4, "the search itself");
    let folders =
        ["relay", "relay/blobs", "a", "a/files", "b", "b/files"].map(|name| domain.path(name));
    for folder in &folders {
        assert_eq!(fs::metadata(folder).unwrap().permissions().mode() & 0o777, 0o700);
        assert_ne!(names_in(folder), NOTHING);
        for file in names_in(folder).iter().map(|name| folder.join(name)) {
            assert_eq!(leaks(file.file_name().unwrap().as_encoded_bytes()), 0, "{file:?}");
            if folders.contains(&file) {
                continue;
            }
            let own_key = usize::from(file.extension().is_some_and(|it| it == "key"));
            assert_eq!(leaks(&fs::read(&file).unwrap()), own_key, "{file:?}");
            assert_eq!(
                fs::metadata(&file).unwrap().permissions().mode() & 0o777,
                0o600,
                "{file:?}"
            );
        }
    }
}

/// The vault's root, the account key and the device's two keys, read as docs/protocol.md describes.
fn vault_keys(domain: &Domain, home: &str) -> [Vec<u8>; 4] {
    type Key = [u8; 32];
    type Identity = ((RelayCard, Credential), ((Key, Key), (Option<Key>, (Key, Bytes))));
    let sql = rusqlite::Connection::open(domain.path(home).join("vault.db")).unwrap();
    let read = |query: &str| -> Vec<u8> { sql.query_row(query, [], |row| row.get(0)).unwrap() };
    let root =
        WrappedKey::from_wire(&read("SELECT wrapped FROM lock")).unwrap().open(PASSPHRASE).unwrap();
    let (key, row) = (StorageKey::new(&*root), |kind: u8| ("record", (kind, [0u8; 16])));
    let record = |kind| {
        let sealed = read(&format!("SELECT value FROM record WHERE kind = {kind}"));
        let (_, (_, value)): (u8, (Bytes, Bytes)) = key.open(&row(kind), &sealed).unwrap();
        value.0
    };
    let (_, ((sign, decrypt), _)) = Identity::from_wire(&record(1)).unwrap();
    let account = Key::from_wire(&record(2)).unwrap();
    [*root, account, sign, decrypt].map(Vec::from)
}

#[test]
fn a_relay_listens_on_loopback_unless_told_otherwise() {
    let domain = Domain::empty();
    let log = fs::File::create(domain.path("log")).unwrap();
    let mut serve = domain.command("", &["serve", "--data", "relay", "--domain", "example.org"]);
    let _relay = Running::start(serve.stdout(log.try_clone().unwrap()).stderr(log));
    // If a real relay has the port, the error names the address that was tried.
    await_text(&domain.path("log"), " on 127.0.0.1:7443");
}
