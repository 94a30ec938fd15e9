//! Groups: making, finding and changing them. A change is queued as a message is, and takes effect
//! with a sync.

use std::collections::HashSet;

use chisu_core::address::Address;
use chisu_core::ids::ConversationId;
use chisu_core::limits::MAX_MEMBERS;
use chisu_core::roster::{Change, Ledger, Member, Role, Roster, RuleError};

use crate::contacts::{Pin, Stance};
use crate::thread::{Groups, Named, Thread};
use crate::vault::Tx;
use crate::{Client, Error};

/// A group, as of the last sync.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Group {
    /// Its id, which never changes.
    pub id: ConversationId,
    /// Its name, settings and members. For a group that one is out of, as they were then.
    pub roster: Roster,
    /// This account's role, or `None` if it has left or been removed.
    pub role: Option<Role>,
    /// How many of the user's changes are queued on this device and not yet made.
    pub pending: usize,
}

impl Client {
    /// Makes a group of this account, as its admin, and `members`, who must have joined the domain.
    pub fn create_group(
        &mut self,
        name: &str,
        members: &[Address],
    ) -> Result<ConversationId, Error> {
        let name = name.trim();
        self.check_name_is_free(name)?;
        let others = self.pin_others(members)?;
        self.check_partners(&others)?;
        self.vault.write(|tx| {
            let (address, key) = self.device.account();
            let mut members =
                vec![Member { address: address.clone(), account_key: *key, role: Role::Admin }];
            members.extend(self.members(tx, &others, Role::Member)?);
            let roster = Roster { name: name.into(), members, ..Roster::default() };
            let (id, founding) =
                Ledger::found(roster, self.device.author(), &mut self.device.random());
            Thread::update(tx, &self.device, &id.into(), |thread| thread.found(founding))
                .map(|()| id)
        })
    }

    /// Every group that this account is or was in, oldest first.
    pub fn groups(&self) -> Result<Vec<Group>, Error> {
        self.names()?.iter().map(|named| self.group(named.id)).collect()
    }

    /// One group.
    pub fn group(&self, id: ConversationId) -> Result<Group, Error> {
        self.peek(&id.into(), |thread| {
            let roster = known(thread, id)?.clone();
            Ok(Group {
                id,
                roster,
                role: thread.role().ok(),
                pending: thread
                    .pending_changes()
                    .filter(|it| !matches!(it, Change::Revoke(_)))
                    .count(),
            })
        })
    }

    /// Finds a group by its id or its name. Anybody can make a group of any name, so where two that
    /// one is in share it, neither is chosen.
    pub fn resolve_group(&self, name_or_id: &str) -> Result<ConversationId, Error> {
        let text = name_or_id.trim();
        let mut groups = self.names()?;
        if let Some(id) = text.parse().ok().filter(|id| groups.iter().any(|group| group.id == *id))
        {
            return Ok(id);
        }
        groups.retain(|group| group.name == text);
        if groups.iter().any(|group| group.is_in) {
            groups.retain(|group| group.is_in);
        }
        match groups[..] {
            [Named { id, .. }] => Ok(id),
            [] => Err(Error::NoSuchGroup(text.into())),
            _ => Err(Error::AmbiguousGroup(text.into())),
        }
    }

    /// Adds people, who will read nothing from before. Those who are in already keep their roles.
    pub fn add_members(
        &mut self,
        group: ConversationId,
        people: &[Address],
        role: Role,
    ) -> Result<(), Error> {
        let people = self.pin_others(people)?;
        let present: Vec<_> =
            self.group(group)?.roster.members.into_iter().map(|it| it.address).collect();
        if people.iter().any(|new| present.iter().all(|old| old.domain != new.domain)) {
            self.check_partners(people.iter().chain(&present))?;
        }
        self.amend(group, |tx, _| self.members(tx, &people, role).map(Change::Add))
    }

    /// Removes people, who will read nothing more. It goes ahead of any queued message.
    pub fn remove_members(
        &mut self,
        group: ConversationId,
        people: &[Address],
    ) -> Result<(), Error> {
        if people.contains(self.address()) {
            return Err(Error::OwnAddress(self.address().clone()));
        }
        self.amend(group, |_, is_in| {
            people.iter().try_for_each(is_in).map(|()| Change::Remove(people.into()))
        })
    }

    /// Gives a member a role. If no admin is left, the longest-standing member becomes one.
    pub fn set_role(
        &mut self,
        group: ConversationId,
        person: &Address,
        role: Role,
    ) -> Result<(), Error> {
        self.amend(group, |_, is_in| is_in(person).map(|()| Change::Role((person.clone(), role))))
    }

    /// Renames a group.
    pub fn rename_group(&mut self, group: ConversationId, name: &str) -> Result<(), Error> {
        if self.group(group)?.roster.name != name.trim() {
            self.check_name_is_free(name.trim())?;
        }
        self.amend(group, |_, _| Ok(Change::Rename(name.trim().into())))
    }

    /// Lets only admins post, or all members.
    pub fn set_admins_only(&mut self, group: ConversationId, only: bool) -> Result<(), Error> {
        self.amend(group, |_, _| Ok(Change::AdminsOnly(only)))
    }

    /// Leaves a group, on all of this account's devices. Its history stays.
    pub fn leave_group(&mut self, group: ConversationId) -> Result<(), Error> {
        self.amend(group, |_, _| Ok(Change::Leave))
    }

    /// `change` is given a check that somebody is in the group, or will be by a queued change.
    pub(crate) fn amend(
        &self,
        group: ConversationId,
        change: impl FnOnce(&Tx<'_>, &dyn Fn(&Address) -> Result<(), Error>) -> Result<Change, Error>,
    ) -> Result<(), Error> {
        self.vault.write(|tx| {
            Thread::update(tx, &self.device, &group.into(), |thread| {
                known(thread, group)?;
                let roster = thread.intended_roster();
                let is_in = |who: &Address| {
                    roster.member(who).map(drop).ok_or_else(|| Error::NotInGroup(who.clone()))
                };
                thread.intend(change(tx, &is_in)?)
            })
        })
    }

    /// Each of the other people once, pinned.
    fn pin_others(&mut self, people: &[Address]) -> Result<Vec<Address>, Error> {
        let mut seen = HashSet::from([self.address()]);
        let others: Vec<Address> = people.iter().filter(|who| seen.insert(who)).cloned().collect();
        if others.len() >= MAX_MEMBERS {
            return Err(RuleError::TooManyMembers.into());
        }
        self.pin_all(&others).map(|()| others)
    }

    fn members(&self, tx: &Tx<'_>, people: &[Address], role: Role) -> Result<Vec<Member>, Error> {
        let member = |address: &Address| {
            let pin: Pin = tx.get(address)?.ok_or_else(|| Error::NoSuchPerson(address.clone()))?;
            // The whole group goes by this device's word on the key.
            if pin.offered.is_some() {
                return Err(Error::KeyChanged(address.clone()));
            }
            if pin.pinned.active().next().is_none() {
                return Err(Error::NoSuchPerson(address.clone()));
            }
            Stance::make_contact(tx, &self.device, address)?;
            Ok(Member { address: pin.address, account_key: pin.pinned.key, role })
        };
        people.iter().map(member).collect()
    }

    fn check_name_is_free(&self, wanted: &str) -> Result<(), Error> {
        let is_taken = self.names()?.iter().any(|group| group.is_in && group.name == wanted);
        if is_taken { Err(Error::GroupNameTaken(wanted.into())) } else { Ok(()) }
    }

    pub(crate) fn names(&self) -> Result<Vec<Named>, Error> {
        Ok(self.vault.read(|tx| tx.get::<Groups>(&()))?.unwrap_or_default().0)
    }
}

fn known<'t>(thread: &'t Thread<'_>, id: ConversationId) -> Result<&'t Roster, Error> {
    let ledger = thread.ledger().filter(|ledger| !ledger.entries().is_empty());
    ledger.map(Ledger::roster).ok_or_else(|| Error::NoSuchGroup(id.to_string()))
}
