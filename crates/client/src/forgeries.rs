//! A member whose client has been altered to believe that it has rights which it lacks. Every
//! receiver must refuse what it then sends. These tests are here because they reach into its vault.
#![allow(clippy::unwrap_used)]

#[allow(dead_code)]
#[path = "../tests/conversations/world.rs"]
mod world;

use chisu_core::codec::Wire;
use chisu_core::payload::{Bytes, Commit, Parcel};
use chisu_core::roster::Ledger;
use chisu_core::storage_key::StorageKey;
use chisu_link::proto::WriteSlotRequest;
use chisu_link::{Reply, Request};

use self::world::*;
use crate::{Chat, ConversationId, EntryId, Rejection, Role, RuleError, Status};

const OPS: &str = "group:ops";

/// Makes `person` an admin in their own ledger.
fn usurp(person: &Person, group: ConversationId) {
    let (chat, key) = (Chat::Group(group), person.device.account().1.to_bytes());
    let forge = |tx: &crate::vault::Tx<'_>| {
        let mut bytes = tx.get::<Ledger>(&chat)?.unwrap().to_wire();
        let role = memchr::memmem::find(&bytes, &key).unwrap() + key.len();
        bytes[role] = Role::Admin as u8;
        tx.put(&chat, &Ledger::from_wire(&bytes).unwrap())
    };
    person.vault.write(forge).unwrap();
    assert_eq!(person.group(group).unwrap().role, Some(Role::Admin));
}

/// Makes a message `person`'s own in their vault.
fn appropriate(person: &Person, message: EntryId) {
    let forge = |tx: &crate::vault::Tx<'_>| {
        let mut row = tx.entry(message)?.unwrap();
        (row.stored.entry.from, row.stored.entry.status) =
            (person.address().clone(), Some(Status::Sent));
        tx.put_entry(&row)
    };
    person.vault.write(forge).unwrap();
}

fn both_refuse(people: [&mut Person; 2], rule: RuleError) {
    for person in people {
        assert!(person.sync().rejected.contains(&rule.into()), "{} took it", person.address());
    }
}

#[test]
fn a_member_cannot_add_anybody() {
    let (world, group, [mut alice, mut bob, mut carol]) = World::with_group();
    let mut dave = world.join("dave");
    usurp(&bob, group);
    bob.add_members(group, &[address("dave")], Role::Member).unwrap();
    bob.sync();
    assert_eq!(bob.roles(group).len(), 4);
    both_refuse([&mut alice, &mut carol], RuleError::NotAnAdmin);
    assert!(dave.sync().rejected.contains(&Rejection::BadWelcome));

    // Dave's leaf is in the group, and goes before anybody speaks.
    let slots = world.rows("slot");
    alice.send(OPS, &["for members"]);
    assert_eq!(world.rows("slot"), slots + 1);
    settle([&mut alice, &mut carol, &mut dave]);
    assert_eq!(carol.roles(group), ["alice:admin", "bob:member", "carol:member"]);
    assert_eq!(carol.texts(OPS), ["for members"]);
    assert_eq!((dave.groups().unwrap(), dave.news()), (vec![], vec![]));
}

#[test]
fn a_member_cannot_remove_anybody() {
    let (_world, group, [mut alice, mut bob, mut carol]) = World::with_group();
    usurp(&bob, group);
    bob.remove_members(group, &[address("carol")]).unwrap();
    bob.sync();
    both_refuse([&mut alice, &mut carol], RuleError::NotAnAdmin);
    alice.send(OPS, &["still here?"]);
    settle([&mut carol, &mut alice]);
    assert_eq!(alice.roles(group), ["alice:admin", "bob:member", "carol:member"]);
    assert_eq!(carol.texts(OPS), ["still here?"]);
}

#[test]
fn neither_a_reader_nor_a_member_of_an_admins_only_group_can_post() {
    for rule in [RuleError::Reader, RuleError::NotAnAdmin] {
        let (_world, group, [mut alice, mut bob, mut carol]) = World::with_group();
        match rule {
            RuleError::Reader => alice.set_role(group, &address("bob"), Role::Reader).unwrap(),
            _ => alice.set_admins_only(group, true).unwrap(),
        }
        settle([&mut alice, &mut bob, &mut carol]);
        usurp(&bob, group);
        let id = bob.send(OPS, &["out of turn"])[0];
        both_refuse([&mut alice, &mut carol], rule);
        settle([&mut alice, &mut bob, &mut carol]);
        assert_eq!((alice.texts(OPS), carol.texts(OPS)), (vec![], vec![]));
        assert_eq!(bob.status(id).unwrap(), Status::Sent);
    }
}

#[test]
fn nobody_edits_or_recalls_anothers_message_even_before_it_has_come() {
    let (world, _, [mut alice, mut bob, mut carol]) = World::with_group();
    let id = alice.send(OPS, &["pay 100"])[0];
    bob.sync();
    appropriate(&bob, id);
    carol.tap.edit_next_mail(Vec::clear);
    carol.sync();

    bob.edit(id, "pay 900").unwrap();
    bob.sync();
    bob.recall(id).unwrap();
    bob.sync();
    assert_eq!(alice.sync().rejected, [RuleError::NotTheAuthor.into(); 2]);
    carol.sync();
    world.clock.advance(DAY / 24);
    settle([&mut alice, &mut carol]);
    assert_eq!((alice.news(), carol.news()), (vec![], vec!["pay 100".to_owned()]));
    assert_eq!(
        (alice.texts(OPS), carol.texts(OPS)),
        (vec!["pay 100".to_owned()], vec!["pay 100".to_owned()])
    );
}

#[test]
fn a_removed_member_who_ignores_the_removal_cannot_post() {
    let (_world, group, [mut alice, mut bob, mut carol]) = World::with_group();
    alice.remove_members(group, &[address("bob")]).unwrap();
    settle([&mut alice, &mut carol]);
    bob.tap.set(|request, forward| match (&request, forward(request.clone())?) {
        (Request::ReadSlot(_), _) => Ok(Reply::ReadSlot(Default::default())),
        (_, reply) => Ok(reply),
    });
    let id = bob.send(OPS, &["one more thing"])[0];
    assert_eq!(bob.status(id).unwrap(), Status::Sent);
    both_refuse([&mut alice, &mut carol], RuleError::NotAMember);
    assert_eq!((alice.texts(OPS), carol.texts(OPS)), (vec![], vec![]));
    // Their answers tell an honest client what it had missed.
    bob.sync();
    assert_eq!(bob.group(group).unwrap().role, None);
}

#[test]
fn a_member_who_spoils_every_slot_can_still_be_removed() {
    let (_world, group, [mut alice, mut bob, mut carol]) = World::with_group();
    let slot = bob
        .peek(&group.into(), |it| Ok(it.slot(it.standing().unwrap().group).cloned()))
        .unwrap()
        .unwrap();
    let commit = Commit { commit: Bytes(vec![7; 200]), amendments: Vec::new() };
    let parcel = Parcel::Inline(Bytes(commit.to_wire()));
    let content = StorageKey::new(&*slot.key).seal(&slot.name, &parcel, &mut bob.device.random());
    bob.relay
        .call(WriteSlotRequest { name: slot.name.to_wire(), content, ..Default::default() })
        .unwrap();

    alice.remove_members(group, &[address("bob")]).unwrap();
    alice.queue(OPS, &["without Bob"]);
    assert_eq!(alice.sync().rejected, [Rejection::BadCommit]);
    settle([&mut alice, &mut bob, &mut carol]);
    assert_eq!(carol.news(), ["<removed>", "<restarted>", "without Bob"]);
    assert_eq!(bob.news(), ["<removed>"]);
}
