//! Who belongs in a group, and which commits are valid.
//!
//! Every function here is pure. A pin, a clock or a look-up may stop a device from sending, but it
//! never decides a commit, or members would fork.

use chisu_crypto::sm2::PublicKey;
use chisu_crypto::sm3::Sm3;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use crate::address::Address;
use crate::codec::{self, V1, Wire};
use crate::header::Standing;
use crate::identity::{Credential, CredentialError, DomainKey};
use crate::ids::{ConversationId, DeviceId};
use crate::limits::MAX_DEVICES;

/// Our extension in the MLS group context. The context is signed with every message, so it holds
/// the roster by its hash.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Charter {
    /// The version of the rules in this module.
    pub rules: V1,
    /// The conversation that the group carries.
    pub conversation: ConversationId,
    /// 0 for the first group, and higher for each successor.
    pub generation: u32,
    /// Where a successor's starter left its parent.
    pub parent: Option<Standing>,
    /// [`Roster::hash`].
    pub roster: [u8; 32],
}

/// The people of a group, and all that is needed to check their devices.
#[derive(Clone, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Roster {
    /// The members' domains, by name.
    pub domains: Vec<DomainKey>,
    /// The members, by address.
    pub members: Vec<Member>,
    /// Devices that may never hold a leaf.
    pub revoked: Vec<DeviceId>,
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

/// What a member may do. Both people in a direct conversation are plain members.
#[derive(Clone, Copy, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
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

/// What a commit does, apart from refreshing its sender's leaf.
#[derive(Clone, Debug, Default)]
pub struct Commit {
    /// It comes from outside the group.
    pub external: bool,
    /// The devices that hold a leaf before it.
    pub present: Vec<Credential>,
    /// The devices that it adds.
    pub added: Vec<Credential>,
    /// How many proposals of any other type it has.
    pub other_proposals: usize,
}

/// Which rule a leaf or a commit breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RuleError {
    /// The address, or its domain, is not in the roster.
    #[error("a device belongs to nobody in the roster")]
    NotAMember,
    /// The credential is signed by an account key other than the roster's.
    #[error("a device is not signed by its owner's account key")]
    WrongAccountKey,
    /// The device is revoked.
    #[error("a device is revoked")]
    Revoked,
    /// The credential is not valid in itself.
    #[error(transparent)]
    Credential(#[from] CredentialError),
    /// The leaf signs with a key that its credential does not yield.
    #[error("a leaf's key is not its credential's")]
    WrongLeafKey,
    /// An account would have more than its limit of devices.
    #[error("an account would have more than {MAX_DEVICES} devices")]
    TooManyDevices,
    /// A stranger tries to commit itself in.
    #[error("a commit comes from outside the group")]
    External,
    /// The commit has a proposal that these rules do not allow.
    #[error("a commit does more than add members' devices")]
    ForbiddenProposal,
}

impl Roster {
    /// The roster of a direct conversation within one domain. Both sides compute the same one.
    pub fn direct(domain: &DomainKey, people: [(&Address, &PublicKey); 2]) -> Self {
        let mut members = people.map(|(address, key)| Member {
            address: address.clone(),
            account_key: *key,
            role: Role::Member,
        });
        members.sort_by(|one, other| one.address.cmp(&other.address));
        Self { domains: vec![domain.clone()], members: members.into(), revoked: Vec::new() }
    }

    /// The id of the direct conversation between this roster's two members.
    pub fn direct_id(&self) -> ConversationId {
        let hash = Sm3::new().chain("chisu/1 direct").chain(self.members.to_wire());
        ConversationId::from_digest(&hash.finalize())
    }

    /// What the [`Charter`] holds.
    pub fn hash(&self) -> [u8; 32] {
        Sm3::new().chain("chisu/1 roster").chain(self.to_wire()).finalize()
    }

    /// Whether a leaf with this credential and signature key may be in the group.
    pub fn check_leaf(&self, credential: &Credential, leaf_key: &[u8]) -> Result<(), RuleError> {
        let claim = &credential.claim;
        let member = self.members.iter().find(|member| member.address == claim.address);
        let domain = self.domains.iter().find(|domain| domain.name == claim.address.domain);
        let (member, domain) = member.zip(domain).ok_or(RuleError::NotAMember)?;
        if member.account_key != claim.account_key {
            return Err(RuleError::WrongAccountKey);
        }
        if self.revoked.contains(&claim.device) {
            return Err(RuleError::Revoked);
        }
        if credential.verify(domain)?.sign.to_bytes() != leaf_key {
            return Err(RuleError::WrongLeafKey);
        }
        Ok(())
    }
}

impl Commit {
    /// Whether the commit is valid. Each leaf that it adds must also pass [`Roster::check_leaf`].
    pub fn check(&self) -> Result<(), RuleError> {
        if self.external {
            return Err(RuleError::External);
        }
        if self.other_proposals > 0 {
            return Err(RuleError::ForbiddenProposal);
        }
        let mut owners: Vec<&Address> =
            self.present.iter().chain(&self.added).map(|leaf| &leaf.claim.address).collect();
        owners.sort_unstable();
        if owners.chunk_by(PartialEq::eq).any(|devices| devices.len() > MAX_DEVICES) {
            return Err(RuleError::TooManyDevices);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Person, World};

    fn direct(world: &World, people: [&Person; 2]) -> Roster {
        let claims = people.map(|person| &person.credential.claim);
        Roster::direct(&world.domain, claims.map(|claim| (&claim.address, &claim.account_key)))
    }

    #[test]
    fn a_direct_id_binds_both_accounts_in_either_order() {
        let mut world = World::new(1);
        let [alice, bob, new_bob] = ["alice", "bob", "bob"].map(|name| world.enrol(name));
        let roster = direct(&world, [&alice, &bob]);
        assert_eq!(roster, direct(&world, [&bob, &alice]));
        assert_ne!(roster.direct_id(), direct(&world, [&alice, &new_bob]).direct_id());
    }

    #[test]
    fn only_members_own_devices_hold_leaves() {
        let mut world = World::new(2);
        let [alice, bob, carol] = ["alice", "bob", "carol"].map(|name| world.enrol(name));
        let second_key_for_bob = world.enrol("bob");
        let mut roster = direct(&world, [&alice, &bob]);
        let check = |roster: &Roster, person: &Person, key: &Person| {
            roster.check_leaf(&person.credential, &key.keys.sign.to_bytes())
        };

        assert_eq!(check(&roster, &bob, &bob), Ok(()));
        assert_eq!(check(&roster, &carol, &carol), Err(RuleError::NotAMember));
        assert_eq!(check(&roster, &bob, &carol), Err(RuleError::WrongLeafKey));
        let mut impostor = second_key_for_bob;
        assert_eq!(check(&roster, &impostor, &impostor), Err(RuleError::WrongAccountKey));
        impostor.credential.claim.account_key = bob.credential.claim.account_key;
        assert_eq!(check(&roster, &impostor, &impostor), Err(CredentialError::Signature.into()));
        roster.revoked.push(bob.keys.device);
        assert_eq!(check(&roster, &bob, &bob), Err(RuleError::Revoked));
    }

    #[test]
    fn commits_only_refresh_and_add() {
        let device = World::new(3).enrol("alice").credential;
        let adding = |count| Commit {
            present: vec![device.clone()],
            added: vec![device.clone(); count],
            ..Commit::default()
        };
        assert_eq!(adding(MAX_DEVICES - 1).check(), Ok(()));
        assert_eq!(adding(MAX_DEVICES).check(), Err(RuleError::TooManyDevices));
        assert_eq!(Commit { external: true, ..adding(0) }.check(), Err(RuleError::External));
        let removal = Commit { other_proposals: 1, ..adding(0) };
        assert_eq!(removal.check(), Err(RuleError::ForbiddenProposal));
    }
}
