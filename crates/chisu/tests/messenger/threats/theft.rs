//! Somebody with a copy of a device's files, or who knows what its generator will give.

use std::collections::HashSet;

use chisu_client::{Client, Options};
use chisu_core::codec::Wire;
use chisu_core::envelope::Envelope;
use chisu_core::environment::Random;
use chisu_core::passphrase::WrappedKey;
use chisu_link::proto::mail::Item;
use rand::SeedableRng;
use rand::rngs::StdRng;

use super::{LyingRelay, database};
use crate::domain::*;

#[test]
fn a_stolen_link_or_locked_vault_is_not_enough() {
    let domain = Domain::with(&["bob"]);
    let link = domain.invite("alice");
    domain.run("alice", &["join", &link]).ok();
    domain.run("thief", &["join", &link]).fails(1, "has been used");

    domain.copy("alice", "thief");
    for args in [&["send", "bob", "it's me"][..], &["history", "bob"], &["recv"]] {
        let mut guess = domain.command("thief", args);
        Outcome::of(guess.env("CHISU_PASSPHRASE", "123456"), b"").fails(1, "wrong passphrase");
    }
    assert_eq!(domain.recv("bob"), [""; 0]);
}

#[test]
fn each_guess_at_a_vault_costs_64_mib_and_serves_for_that_vault_alone() {
    let domain = Domain::with(&[]);
    let [alice, bob] = ["alice", "bob"].map(|name| -> Vec<u8> {
        domain.run(name, &["join", &domain.invite(name)]).ok();
        let sql = database(&domain, &format!("{name}/vault.db"));
        sql.query_row("SELECT wrapped FROM lock", [], |row| row.get(0)).unwrap()
    });
    let cost = WrappedKey::from_wire(&alice).unwrap().cost();
    assert!(cost.memory_kib >= 64 << 10 && cost.passes >= 3, "{cost:?}");
    let (passes, salt) = (8, 13..29);
    assert_ne!(alice[salt.clone()], bob[salt]);

    // A thief who lowers the stored cost cannot even recognise the right passphrase.
    let mut cheaper = alice;
    cheaper[passes] = 1;
    database(&domain, "alice/vault.db").execute("UPDATE lock SET wrapped = ?1", [cheaper]).unwrap();
    domain.run("alice", &["recv"]).fails(1, "wrong passphrase");
}

#[test]
fn an_altered_vault_shows_nothing_out_of_its_place() {
    let domain = Domain::with(&["alice", "bob"]);
    domain.feed("alice", &["send", "bob", "--lines"], b"yes\nno").ok();
    domain.run("bob", &["recv"]).ok();
    let swap = "UPDATE entry SET position = 3 - position";
    assert_eq!(database(&domain, "bob/vault.db").execute(swap, []), Ok(2));
    domain.run("bob", &["history", "alice"]).fails(1, "the vault is damaged");
}

#[test]
fn a_generator_that_repeats_itself_repeats_no_key() {
    let mut domain = Domain::with(&["alice", "bob"]);
    domain.introduce();
    let relay = LyingRelay::replace(&mut domain);
    // As when a virtual machine is resumed twice: the same vault, and the same random bytes. The
    // relay hides its counter, so that neither copy learns of the other.
    relay.lie(|request, reply| {
        if let (chisu_link::Request::Fetch(own), chisu_link::Reply::Fetch(fetched)) =
            (request, reply)
        {
            fetched.counter = own.counter;
        }
    });
    for text in ["pay 100", "pay 999"] {
        domain.copy("alice", "resumed");
        let mut options = Options::default();
        options.environment.random = Random::new(StdRng::seed_from_u64(1));
        let mut alice = Client::open(&domain.path("resumed"), PASSPHRASE, options).unwrap();
        alice.queue(&alice.resolve("bob").unwrap(), text).unwrap();
        alice.sync().unwrap();
    }
    let recorded = relay.record(|| assert_eq!(domain.recv("bob"), ["pay 100"]));

    // SC1 starts with R under SK's key stream, and SC2 with k·G.
    let mut seen = HashSet::new();
    for mail in recorded {
        let Some(Item::Envelope(bytes)) = mail.item else { continue };
        let envelope = Envelope::from_wire(&bytes).unwrap();
        seen.extend([envelope.sc1[..32].to_vec(), envelope.recipients[0].sc2[..65].to_vec()]);
    }
    assert_eq!(seen.len(), 4);
}

#[test]
fn keys_stolen_later_do_not_open_recorded_mail() {
    let mut domain = Domain::with(&["alice", "bob"]);
    domain.introduce();
    let relay = LyingRelay::replace(&mut domain);
    domain.copy("bob", "stolen before");
    domain.run("alice", &["send", "bob", "the secret"]).ok();
    let recorded = relay.record(|| assert_eq!(domain.recv("bob"), ["the secret"]));
    domain.copy("bob", "stolen after");

    // The thief has the passphrase too. Only the text in history, which is no key, is taken away.
    let [after, before] = ["stolen after", "stolen before"].map(|home| {
        let sql = database(&domain, &format!("{home}/vault.db"));
        sql.execute("DELETE FROM entry WHERE arrival > 1", []).unwrap();
        relay.inject(&recorded);
        let fetched = domain.run(home, &["recv"]);
        (fetched.err, domain.run(home, &["search", "the secret"]).ok())
    });
    assert!(after.0.contains("could not be decrypted") && after.1.is_empty(), "{after:?}");
    assert!(before.1.contains("the secret"), "{before:?}");
}
