//! Who belongs in a group, and who may change that.
//!
//! Every function here is pure. A pin, a clock or a look-up may stop a device from sending, but it
//! never decides a change, or members would disagree.

mod ledger;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

use chisu_crypto::sm2::PublicKey;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

pub use self::ledger::{Admission, Amendment, Author, Ledger, Tenure};
use crate::account::Revocation;
use crate::address::Address;
use crate::codec;
use crate::limits::{MAX_GROUP_NAME_BYTES, MAX_MEMBERS};

/// A group's people and settings.
#[derive(Clone, Debug, Default, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Roster {
    /// What its members call it. Two groups may share a name.
    pub name: String,
    /// Only admins post. Members may still react.
    pub admins_only: bool,
    /// The seconds after which new messages disappear, or 0.
    pub timer: u32,
    /// The longest-standing first.
    pub members: Vec<Member>,
}

/// One person in a roster.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Member {
    /// Who.
    pub address: Address,
    /// The key that must have signed each of their devices.
    #[mls_codec(with = "codec::point")]
    pub account_key: PublicKey,
    /// What they may do.
    pub role: Role,
}

/// What a member may do. The order is that of succession.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, MlsSize, MlsEncode, MlsDecode)]
#[repr(u8)]
pub enum Role {
    /// Posts, and changes the roster.
    Admin = 1u8,
    /// Posts.
    Member = 2u8,
    /// Only reads.
    Reader = 3u8,
    /// Reserved for visible record-keeping.
    Archive = 4u8,
}

/// What an amendment asks for. Any member may leave or pass on a revocation; the rest is for admins.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
#[repr(u8)]
pub enum Change {
    /// The whole roster. It founds a group, and settles one whose members saw changes in different
    /// orders.
    Restate(Roster) = 1u8,
    /// Adds people, or takes back under a new key somebody who is listed under another.
    Add(Vec<Member>) = 2u8,
    /// Removes people.
    Remove(Vec<Address>) = 3u8,
    /// Removes its signer.
    Leave = 4u8,
    /// Gives somebody a role.
    Role((Address, Role)) = 5u8,
    /// Sets [`Roster::name`].
    Rename(String) = 6u8,
    /// Sets [`Roster::admins_only`].
    AdminsOnly(bool) = 7u8,
    /// Sets [`Roster::timer`].
    Timer(u32) = 8u8,
    /// Ends devices' right to sign amendments, or accounts' membership.
    Revoke(Vec<Revocation>) = 9u8,
}

/// What an amendment did.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
#[repr(u8)]
pub enum Effect {
    /// These people came in.
    Added(Vec<Address>) = 1u8,
    /// These people were put out.
    Removed(Vec<Address>) = 2u8,
    /// This person went of their own accord.
    Left(Address) = 3u8,
    /// This person is out, because their account was revoked.
    Revoked(Address) = 4u8,
    /// This person has a new role.
    Role((Address, Role)) = 5u8,
    /// This person became an admin, because there was no other.
    Succeeded(Address) = 6u8,
    /// The group has a new name.
    Renamed(String) = 7u8,
    /// [`Roster::admins_only`] changed.
    AdminsOnly(bool) = 8u8,
    /// [`Roster::timer`] changed.
    Timer(u32) = 9u8,
}

/// Which rule a change or a message breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, MlsSize, MlsEncode, MlsDecode)]
#[repr(u8)]
pub enum RuleError {
    /// The author is not in the roster under that key.
    #[error("only members may do that; ask one of the group's admins to add you")]
    NotAMember = 1u8,
    /// The change is for admins.
    #[error("only the group's admins may do that; ask one of them")]
    NotAnAdmin = 2u8,
    /// The author is a reader.
    #[error("readers may not write in the group; ask one of its admins for another role")]
    Reader = 3u8,
    /// The author's device is revoked.
    #[error("the device is revoked")]
    Revoked = 4u8,
    /// A signature fails, or is for another group.
    #[error("the change is forged")]
    Forged = 5u8,
    /// The roster would be too long.
    #[error("a group has at most {MAX_MEMBERS} people; remove some, or make a second group")]
    TooManyMembers = 6u8,
    /// The roster would list somebody twice, or have no admin.
    #[error("a group needs an admin, and lists nobody twice")]
    Malformed = 7u8,
    /// The name cannot be shown or typed.
    #[error(
        "a group's name takes 1 to {MAX_GROUP_NAME_BYTES} bytes, on one line \
         and with no space at either end"
    )]
    Name = 8u8,
    /// The ledger is full.
    #[error("the group's record of changes is full; make a new group")]
    TooManyChanges = 9u8,
    /// The message is somebody else's.
    #[error("only its author may edit or recall a message")]
    NotTheAuthor = 10u8,
    /// The revocation is known, or has no bearing on the roster.
    #[error("the revocation changes nothing in the group")]
    Needless = 11u8,
}

impl Role {
    /// A stable name for programs.
    pub fn name(self) -> &'static str {
        match self {
            Self::Admin => "admin",
            Self::Member => "member",
            Self::Reader => "reader",
            Self::Archive => "archive",
        }
    }
}

impl Roster {
    /// The entry for `address`.
    pub fn member(&self, address: &Address) -> Option<&Member> {
        self.members.iter().find(|member| member.address == *address)
    }

    /// The role of an account, if it is listed under this very key.
    pub fn role(&self, (address, key): (&Address, &PublicKey)) -> Result<Role, RuleError> {
        let member = self.member(address).filter(|member| member.account_key == *key);
        member.map(|member| member.role).ok_or(RuleError::NotAMember)
    }

    /// Whether an account may write: new text if `posting`, or else a reaction.
    pub fn may_write(
        &self,
        account: (&Address, &PublicKey),
        posting: bool,
    ) -> Result<(), RuleError> {
        match self.role(account)? {
            Role::Member if posting && self.admins_only => Err(RuleError::NotAnAdmin),
            Role::Admin | Role::Member => Ok(()),
            Role::Reader | Role::Archive => Err(RuleError::Reader),
        }
    }

    /// Makes a change on behalf of `author`, or leaves the roster as it was. The caller has checked
    /// the signatures.
    pub fn apply(
        &mut self,
        author: (&Address, &PublicKey),
        change: &Change,
    ) -> Result<Vec<Effect>, RuleError> {
        let open_to_all = matches!(change, Change::Leave | Change::Revoke(_));
        if self.role(author)? != Role::Admin && !open_to_all {
            return Err(RuleError::NotAnAdmin);
        }
        let mut effects = Vec::new();
        match change {
            Change::Restate(roster) => return self.restate(roster),
            Change::Add(people) => effects = self.add(people)?,
            Change::Remove(people) => {
                let people: HashSet<&Address> = people.iter().collect();
                let gone = self.remove(|member| people.contains(&member.address));
                effects.extend((!gone.is_empty()).then_some(Effect::Removed(gone)));
            }
            Change::Leave => {
                effects.extend(self.remove(|m| m.address == *author.0).pop().map(Effect::Left));
            }
            Change::Revoke(all) => {
                let whole = all.iter().filter(|gone| gone.device.is_none());
                let whole: HashSet<_> =
                    whole.map(|gone| (&gone.address, &gone.account_key)).collect();
                let gone =
                    self.remove(|member| whole.contains(&(&member.address, &member.account_key)));
                effects.extend(gone.into_iter().map(Effect::Revoked));
            }
            Change::Role((address, role)) => {
                let member = self.members.iter_mut().find(|member| member.address == *address);
                if member.is_some_and(|member| set(&mut member.role, role)) {
                    effects.push(Effect::Role((address.clone(), *role)));
                }
            }
            Change::Rename(name) => {
                check_name(name)?;
                effects.extend(set(&mut self.name, name).then(|| Effect::Renamed(name.clone())));
            }
            Change::AdminsOnly(only) => {
                effects
                    .extend(set(&mut self.admins_only, only).then_some(Effect::AdminsOnly(*only)));
            }
            Change::Timer(timer) => {
                effects.extend(set(&mut self.timer, timer).then_some(Effect::Timer(*timer)));
            }
        }
        let stepped_down = matches!(change, Change::Role(_)).then_some(author.0);
        effects.extend(self.succeed(stepped_down).map(Effect::Succeeded));
        Ok(effects)
    }

    fn restate(&mut self, new: &Self) -> Result<Vec<Effect>, RuleError> {
        check_name(&new.name)?;
        check_people(&new.members)?;
        if new.members.iter().all(|member| member.role != Role::Admin) {
            return Err(RuleError::Malformed);
        }
        let mut before: HashMap<_, _> =
            self.members.iter().map(|m| ((&m.address, &m.account_key), m.role)).collect();
        let (mut added, mut roles) = (Vec::new(), Vec::new());
        for Member { address, account_key, role } in &new.members {
            match before.remove(&(address, account_key)) {
                None => added.push(address.clone()),
                Some(old) if old != *role => roles.push(Effect::Role((address.clone(), *role))),
                Some(_) => {}
            }
        }
        let mut gone: Vec<Address> = before.into_keys().map(|(who, _)| who.clone()).collect();
        gone.sort_unstable();
        let effects = [
            (!gone.is_empty()).then_some(Effect::Removed(gone)),
            (!added.is_empty()).then_some(Effect::Added(added)),
            (self.name != new.name).then(|| Effect::Renamed(new.name.clone())),
            (self.admins_only != new.admins_only).then_some(Effect::AdminsOnly(new.admins_only)),
            (self.timer != new.timer).then_some(Effect::Timer(new.timer)),
        ];
        *self = new.clone();
        Ok(effects.into_iter().flatten().chain(roles).collect())
    }

    fn add(&mut self, people: &[Member]) -> Result<Vec<Effect>, RuleError> {
        check_people(people)?;
        let mut new: HashMap<_, _> = people.iter().map(|m| (&m.address, &m.account_key)).collect();
        let mut listed = 0;
        for member in &self.members {
            listed += usize::from(new.contains_key(&member.address));
            if new.get(&member.address) == Some(&&member.account_key) {
                new.remove(&member.address);
            }
        }
        if self.members.len() + people.len() - listed > MAX_MEMBERS {
            return Err(RuleError::TooManyMembers);
        }
        self.remove(|member| new.contains_key(&member.address));
        let people = people.iter().filter(|member| new.contains_key(&member.address));
        self.members.extend(people.clone().cloned());
        let added: Vec<Address> = people.map(|member| member.address.clone()).collect();
        Ok(Vec::from_iter((!added.is_empty()).then_some(Effect::Added(added))))
    }

    fn remove(&mut self, chosen: impl Fn(&Member) -> bool) -> Vec<Address> {
        self.members.extract_if(.., |member| chosen(member)).map(|member| member.address).collect()
    }

    /// Fills an empty chair. An admin who has just stepped down is passed over if there is a choice.
    fn succeed(&mut self, stepped_down: Option<&Address>) -> Option<Address> {
        if self.members.iter().any(|member| member.role == Role::Admin) {
            return None;
        }
        let heirs = self.members.iter_mut().filter(|member| member.role != Role::Archive);
        let heir =
            heirs.min_by_key(|member| (Some(&member.address) == stepped_down, member.role))?;
        heir.role = Role::Admin;
        Some(heir.address.clone())
    }
}

/// Returns whether the value changed.
fn set<T: Clone + PartialEq>(place: &mut T, value: &T) -> bool {
    std::mem::replace(place, value.clone()) != *value
}

fn check_name(name: &str) -> Result<(), RuleError> {
    let fits = (1..=MAX_GROUP_NAME_BYTES).contains(&name.len());
    let plain = name == name.trim() && !name.contains(char::is_control);
    if fits && plain { Ok(()) } else { Err(RuleError::Name) }
}

fn check_people(people: &[Member]) -> Result<(), RuleError> {
    if people.len() > MAX_MEMBERS {
        return Err(RuleError::TooManyMembers);
    }
    let distinct: HashSet<&Address> = people.iter().map(|member| &member.address).collect();
    if distinct.len() == people.len() { Ok(()) } else { Err(RuleError::Malformed) }
}
