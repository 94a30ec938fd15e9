//! A group's signed history, from which each device works out the roster.
//!
//! An amendment is always judged by the roster that it finds, so a former admin gains nothing by
//! backdating one. Slots give all devices the same order. Where they did not, after a fork, the
//! ledger is *tangled*, and an admin settles it by restating the roster.

use std::collections::BTreeMap;

use chisu_crypto::sm2::{SecretKey, Signature};
use chisu_crypto::sm3::Sm3;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::{Change, Effect, Member, Role, Roster, RuleError};
use crate::account::Revocation;
use crate::address::Address;
use crate::codec::{self, V1, Wire};
use crate::environment::Random;
use crate::identity::{Credential, DomainKey};
use crate::ids::{AmendmentId, ConversationId, DeviceId, MessageId};
use crate::keys::{KeyCache, Purpose};
use crate::limits::{MAX_AMENDMENTS, MAX_LEDGER_BYTES, MAX_REVOCATIONS};
use crate::payload::Bytes;

/// The amendments that one device has taken in, and the roster that they give.
#[derive(Clone, MlsSize, MlsEncode, MlsDecode)]
pub struct Ledger {
    conversation: ConversationId,
    roster: Roster,
    tenures: BTreeMap<Address, Tenure>,
    revoked: BTreeMap<Address, Vec<DeviceId>>,
    /// In this device's order.
    entries: Vec<Bytes>,
    /// Sorted.
    ids: Vec<AmendmentId>,
    /// The amendments that counted here, and that none which counted follows.
    heads: Vec<AmendmentId>,
    /// The XOR of the ids, which names the set whatever its order.
    basis: [u8; 16],
    /// The index and the author of each entry that had no right to its change.
    void: Vec<(u32, Address)>,
    /// Everybody who has been an admin.
    leaders: Vec<Address>,
    /// The size of all entries, and of those.
    bytes: u64,
    void_bytes: u64,
    tangled: bool,
}

/// Somebody's latest stay in a group, as lengths of this device's ledger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
pub struct Tenure {
    /// The length once they were in.
    pub since: u32,
    /// The length once they were out.
    pub until: Option<u32>,
}

/// A signed change.
#[derive(Clone, Debug, MlsSize, MlsEncode, MlsDecode)]
pub struct Amendment {
    statement: Statement,
    #[mls_codec(with = "codec::signature")]
    signature: Signature,
}

#[derive(Clone, Debug, MlsSize, MlsEncode, MlsDecode)]
struct Statement {
    version: V1,
    conversation: ConversationId,
    author: Credential,
    /// Stays the same when the change is signed again on a later basis, so it counts once.
    nonce: MessageId,
    basis: [u8; 16],
    /// Its author's heads. It is refused without them, so nobody can leave out what led to it.
    follows: Vec<AmendmentId>,
    change: Change,
}

/// The device that signs an amendment.
#[derive(Clone, Copy)]
pub struct Author<'a> {
    /// Its credential.
    pub credential: &'a Credential,
    /// Its signing key.
    pub key: &'a SecretKey,
}

/// What became of an amendment.
#[derive(Debug, PartialEq, Eq)]
pub enum Admission {
    /// The ledger had it already.
    Known,
    /// It was within its author's rights.
    Applied(Vec<Effect>),
    /// It changed nothing.
    Refused(RuleError),
}

impl Amendment {
    /// Signs a change on top of `ledger`, without asking whether it is allowed.
    pub fn sign(
        ledger: &Ledger,
        nonce: MessageId,
        change: Change,
        author: Author<'_>,
        random: &mut Random,
    ) -> Self {
        let Ledger { conversation, basis, .. } = *ledger;
        let (credential, follows) = (author.credential.clone(), ledger.heads.clone());
        let statement = Statement {
            version: V1,
            conversation,
            author: credential,
            nonce,
            basis,
            follows,
            change,
        };
        let signature = Purpose::Amendment.sign(author.key, &statement.to_wire(), random);
        Self { statement, signature }
    }

    /// Its id.
    pub fn id(&self) -> AmendmentId {
        Self::id_of(&self.statement.author, self.statement.nonce)
    }

    /// The id of whatever `author` signs with `nonce`.
    pub fn id_of(author: &Credential, nonce: MessageId) -> AmendmentId {
        AmendmentId::from_digest(&name(author, nonce))
    }

    /// Who signed it.
    pub fn author(&self) -> &Address {
        &self.statement.author.claim.address
    }

    /// The whole roster, if it gives one.
    pub fn restatement(&self) -> Option<&Roster> {
        match &self.statement.change {
            Change::Restate(roster) => Some(roster),
            _ => None,
        }
    }

    fn is_genuine(&self, domains: &[DomainKey], cache: &KeyCache) -> bool {
        let Statement { author, change, .. } = &self.statement;
        let signed = |key| {
            cache.verifies(Purpose::Amendment, &key, &self.statement.to_wire(), &self.signature)
        };
        let is_genuine = |gone: &Revocation| domains.iter().any(|domain| gone.is_genuine(domain));
        domains
            .iter()
            .any(|domain| cache.keys_of(author, domain).is_ok_and(|keys| signed(keys.sign)))
            && !matches!(change, Change::Revoke(all) if !all.iter().all(is_genuine))
    }
}

impl Ledger {
    /// The ledger of a group of which nothing is known yet.
    pub fn new(conversation: ConversationId) -> Self {
        Self {
            conversation,
            roster: Roster::default(),
            tenures: BTreeMap::new(),
            revoked: BTreeMap::new(),
            heads: Vec::new(),
            entries: Vec::new(),
            ids: Vec::new(),
            basis: [0; 16],
            void: Vec::new(),
            leaders: Vec::new(),
            bytes: 0,
            void_bytes: 0,
            tangled: false,
        }
    }

    /// The ledger of a device that has taken in just these, in this order.
    pub fn replay(
        conversation: ConversationId,
        amendments: &[Amendment],
        domains: &[DomainKey],
        cache: &KeyCache,
    ) -> Self {
        let mut ledger = Self::new(conversation);
        amendments.iter().for_each(|amendment| drop(ledger.admit(amendment, domains, cache)));
        ledger
    }

    /// A new group's id, and its first amendment. The id is that amendment's, so nobody else can
    /// found the same group.
    pub fn found(
        roster: Roster,
        author: Author<'_>,
        random: &mut Random,
    ) -> (ConversationId, Amendment) {
        let nonce = MessageId::random(random);
        let empty = Self::new(ConversationId::from_digest(&name(author.credential, nonce)));
        (
            empty.conversation,
            Amendment::sign(&empty, nonce, Change::Restate(roster), author, random),
        )
    }

    /// The group's id.
    pub fn conversation(&self) -> ConversationId {
        self.conversation
    }

    /// The roster as it stands.
    pub fn roster(&self) -> &Roster {
        &self.roster
    }

    /// The amendments, each in its encoding, in the order in which they were taken in.
    pub fn entries(&self) -> &[Bytes] {
        &self.entries
    }

    /// Whether it has taken in an amendment.
    pub fn has(&self, id: AmendmentId) -> bool {
        self.ids.binary_search(&id).is_ok()
    }

    /// The ids of the amendments, sorted.
    pub fn ids(&self) -> &[AmendmentId] {
        &self.ids
    }

    /// The latest stay of somebody who is or was a member.
    pub fn tenure(&self, address: &Address) -> Option<Tenure> {
        self.tenures.get(address).copied()
    }

    /// The amendment that began somebody's latest stay.
    pub fn admission_of(&self, address: &Address) -> Option<AmendmentId> {
        let entry = self.entries.get((self.tenure(address)?.since as usize).checked_sub(1)?)?;
        Amendment::from_wire(&entry.0).ok().map(|amendment| amendment.id())
    }

    /// Whether somebody is or has been an admin.
    pub fn has_led(&self, address: &Address) -> bool {
        self.leaders.binary_search(address).is_ok()
    }

    /// The first `length` entries, and the later ones that changed nothing here.
    pub fn excerpt(&self, length: u32) -> Vec<Bytes> {
        let void = self.void.iter().map(|(index, _)| *index).filter(|index| *index >= length);
        let indices = (0..length.min(self.entries.len() as u32)).chain(void);
        indices.filter_map(|index| self.entries.get(index as usize)).cloned().collect()
    }

    /// Whether a revocation is of a member, and is missing here.
    pub fn needs(&self, gone: &Revocation) -> bool {
        let known = self.revoked.get(&gone.address).map_or(&[][..], Vec::as_slice);
        let is_new = |device| !known.contains(&device) && known.len() < MAX_REVOCATIONS;
        gone.device.is_none_or(is_new)
            && self.roster.role((&gone.address, &gone.account_key)).is_ok()
    }

    /// Whether another device may have taken the same amendments in another order.
    pub fn is_tangled(&self) -> bool {
        self.tangled
    }

    /// The latest restatement that was refused here and gives another roster than this one.
    pub fn last_dispute(&self) -> Option<Amendment> {
        self.void.iter().enumerate().rev().find_map(|(earlier, (index, author))| {
            let amendment = Amendment::from_wire(&self.entries.get(*index as usize)?.0).ok()?;
            self.is_dispute(&amendment, void_by(&self.void[..earlier], author)).then_some(amendment)
        })
    }

    /// For an amendment that is refused, after `earlier` others of its author's.
    fn is_dispute(&self, amendment: &Amendment, earlier: usize) -> bool {
        earlier < MAX_DISPUTES && amendment.restatement().is_some_and(|it| *it != self.roster)
    }

    /// Takes in an amendment. One that is genuine is kept even if it is refused, since it may have
    /// counted elsewhere, and a restatement must name all that its readers have.
    pub fn admit(
        &mut self,
        amendment: &Amendment,
        domains: &[DomainKey],
        cache: &KeyCache,
    ) -> Admission {
        let (id, statement) = (amendment.id(), &amendment.statement);
        let Err(place) = self.ids.binary_search(&id) else { return Admission::Known };
        if statement.conversation != self.conversation || !amendment.is_genuine(domains, cache) {
            return Admission::Refused(RuleError::Forged);
        }
        if !statement.follows.iter().all(|&earlier| self.has(earlier)) {
            return Admission::Refused(RuleError::Forged);
        }
        let entry = Bytes(amendment.to_wire());
        let bytes = self.bytes + entry.0.len() as u64;
        if self.entries.len() == MAX_AMENDMENTS || bytes > MAX_LEDGER_BYTES {
            return Admission::Refused(RuleError::TooManyChanges);
        }
        let outcome = self.apply(id, statement);
        if let Err(broken) = outcome {
            let by_author = void_by(&self.void, amendment.author());
            if self.entries.is_empty()
                || self.void.len() == MAX_VOID
                || self.void_bytes + entry.0.len() as u64 > MAX_LEDGER_BYTES / 4
                || by_author == MAX_VOID_BY_ONE
            {
                return Admission::Refused(broken);
            }
            self.void.push((self.entries.len() as u32, amendment.author().clone()));
            self.void_bytes += entry.0.len() as u64;
            // Its author's side has another roster, which an admin of both must overrule.
            self.tangled |= self.is_dispute(amendment, by_author);
        }
        if outcome.is_ok() {
            self.heads.retain(|head| !statement.follows.contains(head));
            self.heads.push(id);
        }
        self.tangled |= statement.basis != self.basis;
        self.basis = std::array::from_fn(|index| self.basis[index] ^ id.0[index]);
        self.ids.insert(place, id);
        self.entries.push(entry);
        self.bytes = bytes;
        outcome.iter().flatten().for_each(|effect| self.note_tenures(effect));
        for Member { address, .. } in self.roster.members.iter().filter(|it| it.role == Role::Admin)
        {
            if let Err(place) = self.leaders.binary_search(address) {
                self.leaders.insert(place, address.clone());
            }
        }
        outcome.map_or_else(Admission::Refused, Admission::Applied)
    }

    fn apply(&mut self, id: AmendmentId, statement: &Statement) -> Result<Vec<Effect>, RuleError> {
        let claim = &statement.author.claim;
        let author = (&claim.address, &claim.account_key);
        if self.revoked.get(&claim.address).is_some_and(|gone| gone.contains(&claim.device)) {
            return Err(RuleError::Revoked);
        }
        match &statement.change {
            Change::Restate(roster) if self.entries.is_empty() => {
                if id.0 != self.conversation.0 || roster.role(author).is_err() {
                    return Err(RuleError::Forged);
                }
                self.roster.restate(roster)
            }
            // Its author had not seen all that is here, which it must not undo.
            Change::Restate(_)
                if statement.basis != self.basis && self.roster.role(author) == Ok(Role::Admin) =>
            {
                Ok(Vec::new())
            }
            Change::Revoke(all) if !all.iter().any(|gone| self.needs(gone)) => {
                Err(RuleError::Needless)
            }
            change => {
                let effects = self.roster.apply(author, change)?;
                match change {
                    Change::Restate(_) => self.tangled = false,
                    Change::Revoke(all) => all.iter().for_each(|gone| {
                        if let Some(device) = gone.device.filter(|_| self.needs(gone)) {
                            self.revoked.entry(gone.address.clone()).or_default().push(device);
                        }
                    }),
                    _ => {}
                }
                Ok(effects)
            }
        }
    }

    fn note_tenures(&mut self, effect: &Effect) {
        let now = self.entries.len() as u32;
        let gone = match effect {
            Effect::Added(people) => {
                let tenure = Tenure { since: now, until: None };
                return self.tenures.extend(people.iter().map(|who| (who.clone(), tenure)));
            }
            Effect::Removed(people) => &people[..],
            Effect::Left(who) | Effect::Revoked(who) => std::slice::from_ref(who),
            _ => &[],
        };
        for who in gone {
            self.tenures.entry(who.clone()).and_modify(|tenure| tenure.until = Some(now));
        }
    }
}

fn void_by(void: &[(u32, Address)], author: &Address) -> usize {
    void.iter().filter(|(_, other)| other == author).count()
}

fn name(author: &Credential, nonce: MessageId) -> [u8; 32] {
    Sm3::new().chain("chisu/1 amendment").chain(author.claim.to_wire()).chain(nonce.0).finalize()
}

// Honest devices make a void amendment only by losing a race, so these bound junk alone.
const MAX_VOID: usize = 256;
const MAX_VOID_BY_ONE: usize = 32;

/// Two sides with no admin in common would overrule each other for ever.
const MAX_DISPUTES: usize = 8;
