//! Invitations, joining and the passphrase.

use std::sync::atomic::{AtomicUsize, Ordering};

use chisu_client::{Client, Error, Invitation};
use chisu_core::environment::Random;
use chisu_core::invitation::Token;
use chisu_core::passphrase::PassphraseError;
use chisu_link::{LinkError, Refusal};

use crate::world::*;

fn refusal(world: &World, home: &str, invitation: &Invitation) -> LinkError {
    match world.join_at(home, invitation, Tap::default()) {
        Err(Error::Link(error)) => {
            assert!(!Client::exists(&world.path(home)).unwrap());
            error
        }
        other => panic!("expected a refusal, not {:?}", other.err()),
    }
}

#[test]
fn each_bad_invitation_has_its_own_error() {
    let world = World::new();
    let used = world.invite("alice");
    world.join_at("alice", &used, Tap::default()).unwrap();
    assert_eq!(refusal(&world, "a", &used), Refusal::InvitationUsed.into());

    let (replaced, expiring) = (world.invite("bob"), world.invite("bob"));
    assert_eq!(refusal(&world, "b", &replaced), Refusal::InvitationReplaced.into());

    let unknown = Invitation { token: Token::random(&mut Random::system()), ..expiring.clone() };
    assert_eq!(refusal(&world, "c", &unknown), Refusal::InvitationUnknown.into());

    world.clock.advance(DAY);
    assert_eq!(refusal(&world, "d", &expiring), Refusal::InvitationExpired.into());
}

#[test]
fn an_impostor_at_the_relays_address_never_sees_the_token() {
    let (world, impostor) = (World::new(), World::new());
    let mut invitation = world.invite("alice");
    invitation.relay.addresses = impostor.invite("anybody").relay.addresses;
    let tap = Tap::default();
    tap.set(|_, _| panic!("a call was made"));
    let refused = world.join_at("alice", &invitation, tap).err().unwrap();
    assert!(matches!(refused, Error::Link(LinkError::WrongRelayKey(_))), "{refused}");
}

#[test]
fn joining_finishes_wherever_it_was_cut() {
    let world = World::new();
    let mut bob = world.join("bob");
    for (calls, reaches_relay) in (0..6).flat_map(|calls| [(calls, false), (calls, true)]) {
        let name = format!("user-{calls}-{reaches_relay}");
        let (invitation, tap, made) = (world.invite(&name), Tap::default(), AtomicUsize::new(0));
        tap.set(move |request, forward| match made.fetch_add(1, Ordering::Relaxed) {
            before if before < calls => forward(request),
            before if before == calls && reaches_relay => forward(request).and(Err(broken())),
            _ => Err(broken()),
        });
        drop(world.join_at(&name, &invitation, tap));
        let mut person = world.join_at(&name, &invitation, Tap::default()).unwrap();
        bob.send(&name, &["welcome"]);
        person.sync();
        assert_eq!(person.news(), ["welcome"], "{name}");
    }
}

#[test]
fn a_second_join_leaves_the_device_and_the_invitation_alone() {
    let world = World::new();
    let (alice, invitation) = (world.join("alice"), world.invite("bob"));
    let again = world.join_at("alice", &invitation, Tap::default());
    assert!(matches!(again, Err(Error::AlreadyJoined(_))));
    assert_eq!(world.open("alice").device_id(), alice.device_id());
    world.join_at("bob", &invitation, Tap::default()).unwrap();
}

#[test]
fn only_the_current_passphrase_opens_the_vault() {
    let (world, mut alice, _bob) = World::talking();
    alice.change_passphrase("caf\u{e9}").unwrap();
    let open = |passphrase| {
        Client::open(&world.path("alice"), passphrase, world.client_options(&Tap::default()))
    };
    assert!(matches!(open(PASSPHRASE), Err(Error::Passphrase(PassphraseError::Wrong))));
    assert_eq!(open("cafe\u{301}").unwrap().history(&address("bob")).count(), 2);
}
