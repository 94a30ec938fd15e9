//! What each release stored still opens whole. `tests/fixtures/v1` has a relay, with an
//! account's backup and an attachment, that relay's own backup, and two vaults.
//!
//! A fixture is never changed. For a new format version, set `CHISU_SAVE_FIXTURE` to a new folder
//! and run these tests.

use std::fs;
use std::path::{Path, PathBuf};

use chisu_client::{Client, Draft, Status, Timestamp};
use chisu_relay::Relay;

use crate::world::*;

#[test]
fn version_1() {
    let (mut world, fixture) = load("v1", &FOLDERS);
    world.start_on(Some("127.0.0.1:0"));
    carry_on(&world, &fs::read_to_string(fixture.join("invitation")).unwrap());
}

#[test]
fn version_1_of_a_relays_backup() {
    let (mut world, fixture) = load("v1", &["bob"]);
    fs::remove_dir_all(world.path("relay")).unwrap();
    let backup = fs::File::open(fixture.join("relay.backup")).unwrap();
    Relay::restore(&world.path("relay"), world.options.clone(), PASSPHRASE, backup).unwrap();
    world.start_on(Some("127.0.0.1:0"));
    let mut bob = world.open("bob");
    bob.sync();
    assert_eq!(bob.news(), ["已取回，未显示", "on the relay"]);
    restore_bob(&world, &bob);
}

/// A stopped world, as it was when the fixture was made.
fn load(version: &str, folders: &[&str]) -> (World, PathBuf) {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(version);
    let made_at = fs::read_to_string(fixture.join("made-at-ms")).unwrap().trim().parse().unwrap();
    let mut world = World::at(Timestamp(made_at));
    world.stop();
    folders.iter().for_each(|folder| copy_folder(&fixture.join(folder), &world.path(folder)));
    (world, fixture)
}

#[test]
fn this_version() {
    let (mut world, mut alice, mut bob) = World::talking();
    let number = bob.contact(&address("alice")).unwrap().safety_number;
    alice.verify(&address("bob"), &number).unwrap();
    let group = alice.create_group("ops", &[address("bob")]).unwrap();
    let staged = alice.stage("a.txt", &b"attached"[..], &|_, _| ()).unwrap();
    alice
        .queue_all(group, &[Draft { text: "a file", file: Some(&staged), ..Draft::default() }])
        .unwrap();
    drop(staged);
    settle([&mut alice, &mut bob]);
    drop((alice.news(), bob.news()));
    bob.set_recovery_code(&CODE.parse().unwrap()).and_then(|()| bob.back_up()).unwrap();
    alice.send("bob", &["已取回，未显示"]);
    bob.sync();
    alice.send("bob", &["on the relay"]);
    alice.queue("bob", &["in the outbox"]);
    let invitation = world.invite("carol").to_string();
    drop((alice, bob));
    let mut backup = Vec::new();
    world.relay().back_up(PASSPHRASE, CHEAP, &mut backup).unwrap();
    world.restart(|world| {
        let Some(fixture) = std::env::var_os("CHISU_SAVE_FIXTURE") else { return };
        let (fixture, now) = (Path::new(&fixture), world.options.environment.clock.now());
        fs::create_dir(fixture).unwrap();
        fs::write(fixture.join("made-at-ms"), now.0.to_string()).unwrap();
        fs::write(fixture.join("invitation"), &invitation).unwrap();
        fs::write(fixture.join("relay.backup"), backup).unwrap();
        FOLDERS.iter().for_each(|folder| copy_folder(&world.path(folder), &fixture.join(folder)));
    });
    carry_on(&world, &invitation);
}

/// Reads all that was left, and goes on in the same MLS group: a restart would show as an event.
fn carry_on(world: &World, invitation: &str) {
    let [mut alice, mut bob] = ["alice", "bob"].map(|home| world.open(home));
    let own = alice.history(&address("bob")).filter_map(|entry| entry.unwrap().status);
    assert!(own.eq([Status::Delivered, Status::Delivered, Status::Sent, Status::Queued]));
    assert!(alice.contacts().unwrap()[0].verified);

    let mut carol = world.join_at("carol", &invitation.parse().unwrap(), world.tap()).unwrap();
    bob.sync();
    assert_eq!(bob.news(), ["已取回，未显示", "on the relay"]);
    carol.send("alice", &["by a stored key package"]);
    bob.send("alice", &["by the stored group"]);
    settle([&mut alice, &mut bob]);
    assert_eq!(alice.news(), ["by a stored key package", "by the stored group"]);
    assert_eq!(bob.lines("alice")[..2], ["hi", "hello"]);
    assert_eq!(bob.news(), ["in the outbox"]);
    restore_bob(world, &bob);
}

fn restore_bob(world: &World, bob: &Person) {
    let (invitation, code) = (
        world.relay().invite_to_restore(&"bob".parse().unwrap(), DAY).unwrap(),
        CODE.parse().unwrap(),
    );
    let options = world.client_options(&world.tap());
    let mut restored =
        Client::restore(&world.path("restored"), &invitation, &code, PASSPHRASE, options).unwrap();
    let (id, mut file) = (restored.search("a file").next().unwrap().unwrap().id, Vec::new());
    restored.read_file(id, &mut file, &|_, _| ()).unwrap();
    assert_eq!((file, restored.groups().unwrap()), (b"attached".to_vec(), bob.groups().unwrap()));
}

const CODE: &str = "0123-4567-89AB-CDEF-0123-4567-89AB-CDEF-DC5E";
const FOLDERS: [&str; 3] = ["relay", "alice", "bob"];
