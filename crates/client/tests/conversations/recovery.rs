//! Getting an account back, with the recovery code and without.

use chisu_client::{Client, Error, Failure, RecoveryCode, Role, Status};
use chisu_core::environment::Random;
use chisu_link::{LinkError, Refusal};

use crate::world::*;

fn give_code(person: &mut Person) -> RecoveryCode {
    let code = RecoveryCode::random(&mut Random::system());
    person.set_recovery_code(&code).and_then(|()| person.back_up()).unwrap();
    code
}

fn restore(world: &World, name: &str, home: &str, code: &RecoveryCode) -> Result<Person, Error> {
    let (invitation, tap) =
        (world.relay().invite_to_restore(&name.parse().unwrap(), DAY).unwrap(), Tap::default());
    let client = Client::restore(
        &world.path(home),
        &invitation,
        code,
        PASSPHRASE,
        world.client_options(&tap),
    );
    Ok(Person { client: client?, tap })
}

#[test]
fn the_code_restores_the_account_its_history_and_what_came_after_the_backup() {
    let (world, group, [mut alice, mut bob, mut carol]) = World::with_group();
    let code = give_code(&mut bob);
    let number = alice.contact(&address("bob")).unwrap().safety_number;
    let first = bob.send("alice", &["first"])[0];
    bob.back_up().unwrap();
    bob.edit(first, "first, edited").unwrap();
    alice.send("group:ops", &["backed up"]);
    bob.sync();
    let unsent = bob.queue("alice", &["never left"])[0];
    bob.back_up().unwrap();
    alice.send("group:ops", &["after the last backup"]);

    let wrong = RecoveryCode::random(&mut Random::system());
    assert!(matches!(restore(&world, "bob", "new", &wrong), Err(Error::WrongRecoveryCode)));
    let mut new = restore(&world, "bob", "new", &code).unwrap();
    assert!(matches!(bob.client.sync(), Err(Error::Link(LinkError::Refused(Refusal::Revoked)))));
    assert_eq!(new.texts("alice"), ["first, edited", "never left"]);
    assert_eq!(new.status(unsent).unwrap(), Status::Failed(Failure::DeviceLost));

    new.client.queue(group, "I am back").unwrap();
    settle([&mut new, &mut alice, &mut carol]);
    assert_eq!(
        new.texts("group:ops").into_iter().filter(|text| text != "I am back").collect::<Vec<_>>(),
        ["backed up", "after the last backup"]
    );
    assert!(carol.texts("group:ops").contains(&"I am back".into()));
    assert_eq!(alice.contact(&address("bob")).unwrap().safety_number, number);

    new.back_up().unwrap();
    assert_eq!(
        restore(&world, "bob", "third", &code).unwrap().texts("group:ops"),
        new.texts("group:ops")
    );
}

#[test]
fn syncing_keeps_the_backup_fresh_in_few_blobs_that_outlast_other_files() {
    let (world, mut alice, _bob) = World::talking();
    let code = give_code(&mut alice);
    for round in 0..40 {
        world.clock.advance(DAY / 24);
        alice.send("alice", &[format!("{round} {}", "x".repeat(20_000))]);
    }
    world.clock.advance(100 * DAY);
    world.relay().sweep().unwrap();
    assert!((2..6).contains(&world.rows("blob")), "{}", world.rows("blob"));
    assert_eq!(
        restore(&world, "alice", "new", &code).unwrap().texts("alice"),
        alice.texts("alice")
    );
}

#[test]
fn each_kind_of_invitation_does_only_its_own_job() {
    let (world, mut alice, _bob) = World::talking();
    let code = give_code(&mut alice);
    let for_restore = world.relay().invite_to_restore(&"alice".parse().unwrap(), DAY).unwrap();
    assert!(matches!(
        world.join_at("a", &for_restore, Tap::default()),
        Err(Error::NeedsRecoveryCode)
    ));
    let options = world.client_options(&Tap::default());
    let plain =
        Client::restore(&world.path("b"), &world.invite("carol"), &code, PASSPHRASE, options);
    assert!(matches!(plain, Err(Error::NotARestore)));
    let no_backup = world.relay().invite_to_restore(&"bob".parse().unwrap(), DAY);
    assert!(matches!(no_backup, Err(chisu_relay::Error::NoBackup(_))));
}

#[test]
fn a_reset_gives_a_new_key_tells_contacts_and_frees_the_admins_chair() {
    let (world, group, [mut alice, mut bob, mut carol]) = World::with_group();
    alice.send("bob", &["from the old key"]);
    settle([&mut bob, &mut alice]);
    bob.news();
    let invitation = world.relay().reset(&"alice".parse().unwrap(), DAY).unwrap();
    assert!(matches!(alice.client.sync(), Err(Error::Link(LinkError::Refused(Refusal::Revoked)))));
    let mut new = world.join_at("new", &invitation, Tap::default()).unwrap();
    settle([&mut bob, &mut carol, &mut new]);
    assert_eq!(bob.news(), ["<key_changed>", "<removed>", "<role>"]);
    assert_eq!(carol.roles(group), ["bob:admin", "carol:member"]);

    let adding = |bob: &mut Person| bob.add_members(group, &[address("alice")], Role::Member);
    assert!(matches!(adding(&mut bob), Err(Error::KeyChanged(_))));
    bob.accept_key(&address("alice")).unwrap();
    adding(&mut bob).unwrap();
    settle([&mut bob, &mut new]);
    carol.send("group:ops", &["welcome back"]);
    settle([&mut new, &mut carol]);
    assert_eq!(new.texts("group:ops"), ["welcome back"]);
}

#[test]
fn in_a_group_a_contacts_new_key_is_sent_nothing_and_shown_nothing_until_it_is_accepted() {
    let (world, group, [mut alice, _bob, mut carol]) = World::with_group();
    carol.contact(&address("bob")).unwrap();
    let invitation = world.relay().reset(&"bob".parse().unwrap(), DAY).unwrap();
    let mut new = world.join_at("new", &invitation, Tap::default()).unwrap();
    alice.sync();
    alice.accept_key(&address("bob")).unwrap();
    alice.add_members(group, &[address("bob")], Role::Member).unwrap();
    alice.sync();
    new.sync();
    new.send("group:ops", &["the new Bob"]);
    carol.send("group:ops", &["from Carol"]);
    settle([&mut alice, &mut new, &mut carol]);
    assert_eq!(
        (
            new.texts("group:ops").len(),
            carol.texts("group:ops").len(),
            alice.texts("group:ops").len()
        ),
        (1, 1, 2)
    );

    carol.accept_key(&address("bob")).unwrap();
    settle([&mut carol, &mut new]);
    assert_eq!((new.texts("group:ops").len(), carol.texts("group:ops").len()), (2, 2));
}
