//! What the wire, the logs and the files give away, and who may read the files.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex};

use chisu_client::{Client, Invitation, Options};
use chisu_core::identity::RelayCard;
use chisu_crypto::sm2::SecretKey;
use chisu_link::{Connection, LinkError, Tcp, Transport};

use crate::domain::*;
use crate::wiretap::Wiretap;

#[test]
fn no_text_name_or_key_is_on_the_wire_or_the_disk() {
    let (domain, wire) = Wiretap::before_a_new_relay();

    let (names, texts) =
        (["marguerite", "欧阳娜娜"], ["the merger is on Friday", "并购在星期五", "still unread"]);
    let mut secrets: Vec<Vec<u8>> = [&names[..], &texts, &[PASSPHRASE, "never-joined"]]
        .concat()
        .iter()
        .map(|text| text.as_bytes().into())
        .collect();
    domain.invite("never-joined");
    for (home, name) in ["a", "b"].into_iter().zip(names) {
        let link = domain.invite(name);
        domain.run(home, &["join", &link]).ok();
        secrets.extend([
            link.parse::<Invitation>().unwrap().token.to_vec(),
            signing_key(&domain, home),
        ]);
    }
    for file in ["master.key", "relay.key", "storage.key"] {
        secrets.push(
            fs::read(domain.path("relay").join(file)).unwrap().last_chunk::<32>().unwrap().into(),
        );
    }
    // The follower keeps the vault's write-ahead log on disk.
    let _follower = follow(&domain, "a", &domain.path("a.out"));
    domain.run("a", &["send", names[1], texts[0]]).ok();
    domain.run("b", &["send", names[0], texts[1], "--wait", "120"]).ok();
    domain.run("a", &["send", names[1], texts[2]]).ok();
    domain.run("a", &["contact", "find", names[1]]).ok();
    await_text(&domain.path("a.out"), texts[1]);

    let leaks = |bytes: &[u8]| {
        let forms = secrets.iter().flat_map(|secret| [secret.clone(), hex::encode(secret).into()]);
        forms.filter(|form| bytes.windows(form.len()).any(|window| window == form)).count()
    };
    let streams = wire.streams().concat();
    assert!(streams.len() > 50_000, "the proxy was bypassed");
    assert_eq!(leaks(&streams), 0, "the wire");
    assert_eq!(leaks(&fs::read(domain.path("relay.log")).unwrap()), 0, "the log");
    assert_eq!(leaks(&fs::read(domain.path("a.out")).unwrap()), 2, "the search itself");
    for folder in ["relay", "a", "b"].map(|name| domain.path(name)) {
        assert_eq!(fs::metadata(&folder).unwrap().permissions().mode() & 0o777, 0o700);
        for file in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let own_key = usize::from(file.extension().unwrap() == "key");
            assert_eq!(leaks(&fs::read(&file).unwrap()), own_key, "{file:?}");
            assert_eq!(
                fs::metadata(&file).unwrap().permissions().mode() & 0o777,
                0o600,
                "{file:?}"
            );
        }
    }
}

/// A transport is handed the device's key, to prove it.
fn signing_key(domain: &Domain, home: &str) -> Vec<u8> {
    #[derive(Default)]
    struct Spy(Mutex<Vec<u8>>);

    impl Transport for Spy {
        fn connect(
            &self,
            relay: &RelayCard,
            key: Option<&SecretKey>,
        ) -> Result<Arc<dyn Connection>, LinkError> {
            *self.0.lock().unwrap() = key.unwrap().to_bytes().to_vec();
            Tcp.connect(relay, key)
        }
    }

    let spy = Arc::new(Spy::default());
    let options = Options { transport: spy.clone(), ..Options::default() };
    Client::open(&domain.path(home), PASSPHRASE, options).unwrap().sync().unwrap();
    spy.0.lock().unwrap().clone()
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
