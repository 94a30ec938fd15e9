use std::slice::from_ref;

use super::*;
use crate::codec::Wire;
use crate::ids::MessageId;
use crate::keys::KeyCache;
use crate::testing::{Person, World};

struct Group {
    world: World,
    people: [Person; 4],
    ledger: Ledger,
}

const ALICE: usize = 0;
const BOB: usize = 1;
const CAROL: usize = 2;
const DAVE: usize = 3;

impl Group {
    /// Alice is the admin of Bob and Carol. Dave is outside.
    fn new() -> Self {
        let mut world = World::new(1);
        let people = ["alice", "bob", "carol", "dave"].map(|name| world.enrol(name));
        let mut members: Vec<_> = people[..3].iter().map(Person::member).collect();
        members[ALICE].role = Role::Admin;
        let roster = Roster { name: "ops".into(), members, ..Roster::default() };
        let (id, founding) = Ledger::found(roster, author(&people[ALICE]), &mut world.random);
        let mut ledger = Ledger::new(id);
        assert!(matches!(
            ledger.admit(&founding, from_ref(&world.domain), &KeyCache::default()),
            Admission::Applied(_)
        ));
        Self { world, people, ledger }
    }

    fn sign_on(&self, ledger: &Ledger, who: usize, change: Change) -> Amendment {
        let random = &mut self.world.random.clone();
        Amendment::sign(
            ledger,
            MessageId::random(random),
            change,
            author(&self.people[who]),
            random,
        )
    }

    fn admit(&mut self, amendment: &Amendment) -> Admission {
        self.ledger.admit(amendment, from_ref(&self.world.domain), &KeyCache::default())
    }

    fn change(&mut self, who: usize, change: Change) -> Admission {
        self.admit(&self.sign_on(&self.ledger, who, change))
    }

    fn address(&self, who: usize) -> Address {
        self.people[who].member().address
    }

    fn roles(&self) -> Vec<(&str, Role)> {
        self.ledger.roster().members.iter().map(|m| (m.address.name.as_str(), m.role)).collect()
    }

    fn revocation(&self, who: usize, whole: bool, signer: &chisu_crypto::sm2::SecretKey) -> Change {
        let claim = &self.people[who].credential.claim;
        let (account, device) = ((&claim.address, &claim.account_key), claim.device);
        let random = &mut self.world.random.clone();
        Change::Revoke(vec![Revocation::sign(account, (!whole).then_some(device), signer, random)])
    }
}

fn author(person: &Person) -> Author<'_> {
    Author { credential: &person.credential, key: &person.sign }
}

#[test]
fn only_admins_change_the_roster() {
    let mut group = Group::new();
    let before = group.ledger.roster().clone();
    for change in [
        Change::Add(vec![group.people[DAVE].member()]),
        Change::Remove(vec![group.address(CAROL)]),
        Change::Role((group.address(BOB), Role::Admin)),
        Change::Rename("mine".into()),
        Change::AdminsOnly(true),
        Change::Timer(1),
        Change::Restate(Roster { name: "mine".into(), ..before.clone() }),
    ] {
        assert_eq!(group.change(BOB, change.clone()), Admission::Refused(RuleError::NotAnAdmin));
        assert_eq!(group.change(DAVE, change), Admission::Refused(RuleError::NotAMember));
    }
    group.people[ALICE] = group.world.enrol("alice");
    assert_eq!(group.change(ALICE, Change::Timer(1)), Admission::Refused(RuleError::NotAMember));
    assert_eq!(*group.ledger.roster(), before);
}

#[test]
fn nobody_else_founds_the_same_group() {
    let group = Group::new();
    let mut roster = group.ledger.roster().clone();
    roster.members[BOB].role = Role::Admin;
    let mut empty = Ledger::new(group.ledger.conversation());
    let usurping = group.sign_on(&empty, BOB, Change::Restate(roster));
    assert_eq!(
        empty.admit(&usurping, from_ref(&group.world.domain), &KeyCache::default()),
        Admission::Refused(RuleError::Forged)
    );
    assert!(empty.entries().is_empty());
}

#[test]
fn the_longest_standing_member_succeeds_the_last_admin() {
    let mut group = Group::new();
    group.change(ALICE, Change::Add(vec![group.people[DAVE].member()]));
    group.change(ALICE, Change::Role((group.address(BOB), Role::Reader)));
    group.change(ALICE, Change::Leave);
    assert_eq!(
        group.roles(),
        [("bob", Role::Reader), ("carol", Role::Admin), ("dave", Role::Member)]
    );
    group.change(CAROL, Change::Role((group.address(CAROL), Role::Member)));
    assert_eq!(group.roles()[2], ("dave", Role::Admin));
    group.change(CAROL, group.revocation(DAVE, true, &group.world.master));
    assert_eq!(group.roles(), [("bob", Role::Reader), ("carol", Role::Admin)]);
}

#[test]
fn a_former_admin_and_a_revoked_device_gain_nothing_by_backdating() {
    let mut group = Group::new();
    group.change(ALICE, Change::Role((group.address(BOB), Role::Admin)));
    let [by_alice, by_bob] = [ALICE, BOB].map(|who| {
        group.sign_on(&group.ledger, who, Change::Add(vec![group.people[DAVE].member()]))
    });
    group.change(ALICE, Change::Role((group.address(BOB), Role::Member)));
    assert_eq!(group.admit(&by_bob), Admission::Refused(RuleError::NotAnAdmin));

    let forged = group.revocation(ALICE, false, &group.people[CAROL].account);
    assert_eq!(group.change(CAROL, forged), Admission::Refused(RuleError::Forged));
    group.change(CAROL, group.revocation(ALICE, false, &group.people[ALICE].account));
    assert_eq!(group.admit(&by_alice), Admission::Refused(RuleError::Revoked));
}

#[test]
fn a_revocation_ends_a_members_own_device_and_nobody_elses() {
    let mut group = Group::new();
    let (bob, random) = (&group.people[BOB], &mut group.world.random.clone());
    let claim = &bob.credential.claim;
    let alices = Some(group.people[ALICE].keys.device);
    let sly = Revocation::sign((&claim.address, &claim.account_key), alices, &bob.account, random);
    group.change(BOB, Change::Revoke(vec![sly]));
    group.change(ALICE, group.revocation(BOB, false, &group.people[BOB].account));
    assert_eq!(group.change(BOB, Change::Leave), Admission::Refused(RuleError::Revoked));
}

#[test]
fn leaving_out_a_promotion_does_not_make_a_member_the_heir() {
    let mut group = Group::new();
    group.change(ALICE, Change::Role((group.address(CAROL), Role::Admin)));
    group.change(ALICE, Change::Leave);
    let [founding, leaving] =
        [0, 2].map(|at| Amendment::from_wire(&group.ledger.entries()[at].0).unwrap());
    group.ledger = Ledger::replay(
        group.ledger.conversation(),
        &[founding, leaving],
        from_ref(&group.world.domain),
        &KeyCache::default(),
    );
    assert_eq!(group.roles()[..2], [("alice", Role::Admin), ("bob", Role::Member)]);
}

#[test]
fn a_replayed_addition_does_not_undo_a_removal() {
    let mut group = Group::new();
    let adding =
        group.sign_on(&group.ledger, ALICE, Change::Add(vec![group.people[DAVE].member()]));
    group.admit(&adding);
    group.change(ALICE, Change::Remove(vec![group.address(DAVE)]));
    assert_eq!(group.admit(&adding), Admission::Known);
    assert_eq!(
        group.ledger.tenure(&group.address(DAVE)),
        Some(Tenure { since: 2, until: Some(3) })
    );
}

#[test]
fn a_restatement_settles_two_orders_but_undoes_nothing_unseen() {
    let mut group = Group::new();
    let mut other = group.ledger.clone();
    let [one, two, unseen] = [
        Change::Rename("one".into()),
        Change::Rename("two".into()),
        Change::Remove(vec![group.address(CAROL)]),
    ]
    .map(|change| group.sign_on(&other, ALICE, change));
    for (mine, theirs) in [(&one, &two), (&two, &one)] {
        group.admit(mine);
        other.admit(theirs, from_ref(&group.world.domain), &KeyCache::default());
    }
    assert!(other.is_tangled() && other.roster() != group.ledger.roster());

    let ruling = group.sign_on(&other, ALICE, Change::Restate(other.roster().clone()));
    let mut informed = group.ledger.clone();
    group.admit(&ruling);
    assert!(!group.ledger.is_tangled() && other.roster() == group.ledger.roster());

    informed.admit(&unseen, from_ref(&group.world.domain), &KeyCache::default());
    informed.admit(&ruling, from_ref(&group.world.domain), &KeyCache::default());
    assert!(informed.is_tangled() && informed.roster().member(&group.address(CAROL)).is_none());
}

#[test]
fn names_and_sizes_have_limits() {
    let mut group = Group::new();
    for name in ["", " ops", "two\nlines", &"长".repeat(43)] {
        let refused = group.change(ALICE, Change::Rename(name.into()));
        assert_eq!(refused, Admission::Refused(RuleError::Name));
    }
    let dave = group.people[DAVE].member();
    let crowd = |count: usize| {
        let named =
            |n| Member { address: format!("p{n}@example.org").parse().unwrap(), ..dave.clone() };
        Change::Add((0..count).map(named).collect())
    };
    let refused = group.change(ALICE, crowd(MAX_MEMBERS - 2));
    assert_eq!(refused, Admission::Refused(RuleError::TooManyMembers));
    group.change(ALICE, crowd(MAX_MEMBERS - 3));
    assert_eq!(group.roles().len(), MAX_MEMBERS);
}
