//! A group's ledger: the changes that this device means to make, and those that it takes in.

use std::sync::Arc;

use chisu_core::account::Revocation;
use chisu_core::address::Address;
use chisu_core::codec::Wire;
use chisu_core::header::Kind;
use chisu_core::identity::{DeviceKeys, DomainKey};
use chisu_core::ids::{AmendmentId, ConversationId, MessageId};
use chisu_core::payload::{Bytes, Farewell};
use chisu_core::roster::{Admission, Amendment, Change, Effect, Ledger, Role, Roster, RuleError};
use chisu_crypto::sm2::PublicKey;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::restating::Restating;
use super::{Missive, Thread};
use crate::vault::record;
use crate::{Chat, Error, Event, Failure, Rejection};

record!(Ledger, Ledger, Chat);

/// Every group that has a ledger here.
#[derive(Default, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Groups(pub Vec<Named>);
record!(Groups, Groups, ());

/// Enough to find a group without loading its ledger.
#[derive(MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Named {
    pub id: ConversationId,
    pub name: String,
    /// This account is a member.
    pub is_in: bool,
}

#[derive(Default, MlsSize, MlsEncode, MlsDecode)]
pub(super) struct Agenda {
    intents: Vec<Intent>,
    /// The amendments here that the winning group has not carried.
    pub unpublished: Vec<AmendmentId>,
    pub restating: Restating,
    /// Devices that no slot will tell of a parting, each with the length of ledger that shows it.
    pub farewells: Vec<(u32, Vec<DeviceKeys>)>,
    /// The members who have shown this account to be out, although it is in here.
    witnesses: Vec<Address>,
}

/// A change that is signed only as it leaves, on the ledger as it is then.
#[derive(Clone, MlsSize, MlsEncode, MlsDecode)]
struct Intent {
    nonce: MessageId,
    change: Change,
    /// The last arrival before it. Messages up to there go first, to the roster they were written for.
    after: u64,
}

/// The ledger as this device would have it, and the amendments that make it so.
pub(super) struct Draft {
    pub ledger: Ledger,
    pub amendments: Vec<Amendment>,
    pub domains: Vec<DomainKey>,
}

impl Thread<'_> {
    /// This account's role. In a direct conversation it is a member.
    pub fn role(&self) -> Result<Role, RuleError> {
        self.ledger.as_ref().map_or(Ok(Role::Member), |l| l.roster().role(self.device.account()))
    }

    pub fn ledger(&self) -> Option<&Ledger> {
        self.ledger.as_deref()
    }

    /// The length of the ledger.
    pub(super) fn era(&self) -> u32 {
        self.ledger.as_ref().map_or(0, |ledger| ledger.entries().len() as u32)
    }

    /// The changes that are queued here and not yet made.
    pub fn pending_changes(&self) -> impl Iterator<Item = &Change> {
        self.state.agenda.intents.iter().map(|intent| &intent.change)
    }

    pub fn found(&mut self, founding: Amendment) -> Result<(), Error> {
        self.state.keys.is_founder = true;
        match self.take_amendments(&[founding], false)?.pop() {
            Some(Rejection::Rule(broken)) => Err(broken.into()),
            _ => Ok(()),
        }
    }

    /// The roster as the queued changes would leave it.
    pub fn intended_roster(&self) -> Roster {
        let mut roster = self.ledger().map(|ledger| ledger.roster().clone()).unwrap_or_default();
        self.pending_changes().for_each(|change| drop(roster.apply(self.device.account(), change)));
        roster
    }

    /// Queues a change, if it would be allowed after those that are queued already.
    pub fn intend(&mut self, change: Change) -> Result<(), Error> {
        if self.intended_roster().apply(self.device.account(), &change)?.is_empty() {
            return Ok(());
        }
        if matches!(change, Change::Remove(_)) {
            let is_last = self.state.agenda.intents.is_empty();
            self.put_first(change.clone());
            // Otherwise it takes its turn as well, after any addition of the same people.
            if is_last {
                return Ok(());
            }
        }
        let nonce = MessageId::random(&mut self.device.random());
        self.state.agenda.intents.push(Intent { nonce, change, after: self.tx.last_arrival()? });
        Ok(())
    }

    pub(super) fn pass_on(&mut self, mut revocations: Vec<Revocation>) {
        let has =
            |change: &Change, gone: &_| matches!(change, Change::Revoke(all) if all.contains(gone));
        revocations.retain(|gone| !self.pending_changes().any(|change| has(change, gone)));
        if !revocations.is_empty() {
            self.put_first(Change::Revoke(revocations));
        }
    }

    /// Queues a change that waits for nothing.
    fn put_first(&mut self, change: Change) {
        let nonce = MessageId::random(&mut self.device.random());
        self.state.agenda.intents.insert(0, Intent { nonce, change, after: 0 });
    }

    /// Messages that arrived after this wait for a change.
    pub(super) fn last_unhindered(&self) -> u64 {
        self.state.agenda.intents.first().map_or(u64::MAX, |intent| intent.after)
    }

    /// Signs the changes whose turn has come, and drops those that have lost their point.
    pub(super) fn draft(&mut self) -> Result<Option<Draft>, Error> {
        let restate = self.should_restate() && self.state.agenda.restating.pause.is_due(self.now);
        let is_wanted = |_: &&Ledger| restate || !self.state.agenda.intents.is_empty();
        let Some(ledger) = self.ledger().filter(is_wanted) else { return Ok(None) };
        let domains = self.device.domains(self.tx)?;
        let mut draft = Draft { ledger: ledger.clone(), amendments: Vec::new(), domains };

        let first_unsent =
            self.tx.unsubmitted(self.chat(), 1)?.pop().map_or(u64::MAX, |r| r.arrival);
        let mut intents = std::mem::take(&mut self.state.agenda.intents);
        let later =
            intents.split_off(intents.iter().take_while(|it| it.after < first_unsent).count());
        for intent in intents {
            let is_revocation = matches!(intent.change, Change::Revoke(_));
            match self.try_on(&mut draft, intent.nonce, intent.change.clone()) {
                Ok(true) => self.state.agenda.intents.push(intent),
                Err(broken) if !is_revocation => {
                    self.add_event(self.device.address(), Event::NotChanged(broken))?;
                }
                _ => {}
            }
        }
        self.state.agenda.intents.extend(later);
        if restate {
            self.restate(&mut draft);
        }
        Ok(Some(draft).filter(|draft| !draft.amendments.is_empty()))
    }

    /// Adds a change to the draft, if it is allowed and does anything.
    fn try_on(
        &self,
        draft: &mut Draft,
        nonce: MessageId,
        change: Change,
    ) -> Result<bool, RuleError> {
        let always_counts = matches!(change, Change::Revoke(_));
        let (author, random) = (self.device.author(), &mut self.device.random());
        let amendment = Amendment::sign(&draft.ledger, nonce, change, author, random);
        let mut amended = draft.ledger.clone();
        match amended.admit(&amendment, &draft.domains, self.device.cache()) {
            Admission::Refused(broken) => Err(broken),
            Admission::Applied(effects) if always_counts || !effects.is_empty() => {
                draft.ledger = amended;
                draft.amendments.push(amendment);
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    /// Makes changes without a slot, when there is no group to commit them in.
    pub(super) fn amend_alone(&mut self, draft: &Draft) -> Result<(), Error> {
        let before = self.audience.clone();
        self.take_amendments(&draft.amendments, false)?;
        let parted = before.devices().filter(|keys| self.audience.device(keys.device).is_none());
        let (era, parted) = (self.era(), parted.cloned().collect::<Vec<_>>());
        self.state.agenda.farewells.extend((!parted.is_empty()).then_some((era, parted)));
        Ok(())
    }

    /// The start of the ledger, for somebody who is out or who must be told that this account is.
    pub(super) fn farewell(&self, length: u32, to: Vec<DeviceKeys>) -> Missive {
        let amendments = self.ledger().map(|ledger| ledger.excerpt(length)).unwrap_or_default();
        self.missive(
            Kind::Farewell,
            to,
            &Farewell { is_dismissal: self.role().is_ok(), amendments },
        )
    }

    /// Takes amendments into the ledger, shows what they did, and acts on it. `published` says that
    /// the winning group carried them.
    pub(super) fn take_amendments(
        &mut self,
        amendments: &[Amendment],
        published: bool,
    ) -> Result<Vec<Rejection>, Error> {
        let (was_member, domains) = (self.role().is_ok(), self.device.domains(self.tx)?);
        let (own, agenda) = (self.device.address(), &mut self.state.agenda);
        let Some(ledger) = &mut self.ledger else { return Ok(Vec::new()) };
        let (mut news, mut rejected, before) = (Vec::new(), Vec::new(), ledger.entries().len());
        let was_tangled = ledger.is_tangled();
        for (amendment, id) in amendments.iter().map(|amendment| (amendment, amendment.id())) {
            if published {
                agenda.unpublished.retain(|other| *other != id);
            }
            if ledger.has(id) {
                continue;
            }
            let admission = Arc::make_mut(ledger).admit(amendment, &domains, self.device.cache());
            let counted = matches!(admission, Admission::Applied(_));
            match admission {
                Admission::Applied(effects) => {
                    news.extend(effects.into_iter().map(|effect| (amendment.author(), effect)));
                }
                Admission::Refused(_)
                    if amendment.restatement().is_some() && ledger.has_led(amendment.author()) => {}
                Admission::Refused(broken) => rejected.push(broken.into()),
                Admission::Known => {}
            }
            if ledger.has(id) {
                agenda.restating.heed(amendment, counted, ledger, self.device);
            }
            agenda.unpublished.extend((!published && ledger.has(id)).then_some(id));
        }
        if ledger.entries().len() == before {
            return Ok(rejected);
        }
        if was_tangled && !ledger.is_tangled() {
            agenda.restating.untangled(self.now);
        }
        let credential = &self.device.identity.credential;
        agenda.intents.retain(|intent| !ledger.has(Amendment::id_of(credential, intent.nonce)));
        self.new_ledger = true;

        let adds_us =
            |effect: &Effect| matches!(effect, Effect::Added(people) if people.contains(own));
        if !was_member {
            let entry = news.iter().rposition(|(_, effect)| adds_us(effect));
            news.drain(..entry.unwrap_or(news.len()));
        }
        self.review(|_| false)?;
        news.into_iter().try_for_each(|(by, effect)| self.add_event(by, Event::Roster(effect)))?;
        if self.role().is_err() {
            self.tx.wake_whole_outbox(self.chat())?;
            self.give_up(Failure::NotAllowed(RuleError::NotAMember), |_| true)?;
            self.forget_everything()?;
        }
        Ok(rejected)
    }

    /// Takes a welcomer's ledger in the welcomer's order. A device that is out has no roster of its
    /// own to defend, and its order may be one in which it could never come back.
    pub(super) fn come_in(&mut self, theirs: &[Amendment]) -> Result<(), Error> {
        let ours = parse(self.ledger().map_or(&[][..], Ledger::entries));
        // A Welcome from before the parting must not undo it.
        let merged = self.replay(&[theirs, &ours].concat())?;
        if ours.is_empty() || merged.roster().role(self.device.account()).is_ok() {
            self.ledger = Some(Arc::new(Ledger::new(self.id)));
            self.take_amendments(theirs, false)?;
            self.take_amendments(&ours, false)?;
        }
        Ok(())
    }

    /// The ledger that just these amendments would give.
    pub(super) fn replay(&self, amendments: &[Amendment]) -> Result<Ledger, Error> {
        let domains = self.device.domains(self.tx)?;
        Ok(Ledger::replay(self.id, amendments, &domains, self.device.cache()))
    }

    /// Leaves, if others show a parting of this account's that counted there and not here, as when its
    /// signer's revocation came here first. It takes an admin, who could remove the account anyway,
    /// or all the other members, without whom there is no group.
    pub(super) fn concede(
        &mut self,
        sender: (&Address, &PublicKey),
        theirs: &[Amendment],
    ) -> Result<(), Error> {
        let (own, roster) = (self.device.address(), self.intended_roster());
        let (Ok(role), Some(_), Some(ours)) =
            (roster.role(sender), roster.member(own), self.ledger())
        else {
            return Ok(());
        };
        // One that lacks this account's admission is about an earlier stay.
        let admission = ours.admission_of(own);
        if theirs.iter().all(|amendment| Some(amendment.id()) != admission) {
            return Ok(());
        }
        let witnesses = &mut self.state.agenda.witnesses;
        witnesses.extend((!witnesses.contains(sender.0)).then(|| sender.0.clone()));
        let is_unanimous =
            roster.members.iter().all(|it| it.address == *own || witnesses.contains(&it.address));
        if role == Role::Admin || is_unanimous { self.intend(Change::Leave) } else { Ok(()) }
    }

    /// The encodings of the amendments that the winning group has not carried, in order.
    pub(super) fn unpublished(&self) -> Vec<Bytes> {
        let wanted = &self.state.agenda.unpublished;
        let entries = self.ledger().map_or(&[][..], Ledger::entries).iter().rev();
        let is_wanted =
            |e: &&Bytes| Amendment::from_wire(&e.0).is_ok_and(|a| wanted.contains(&a.id()));
        let mut found: Vec<Bytes> = entries.filter(is_wanted).take(wanted.len()).cloned().collect();
        found.reverse();
        found
    }

    pub(super) fn save_ledger(&self) -> Result<(), Error> {
        let Some(ledger) = &self.ledger else { return Ok(()) };
        self.tx.put::<Ledger>(self.chat(), ledger)?;
        self.tx.remember::<Ledger>(self.chat(), ledger.clone())?;
        let named =
            Named { id: self.id, name: ledger.roster().name.clone(), is_in: self.role().is_ok() };
        self.tx.update(&(), |Groups(groups)| {
            match groups.iter_mut().find(|old| old.id == self.id) {
                Some(old) => *old = named,
                None => groups.push(named),
            }
        })
    }
}

/// The amendments that parse. The rest would be refused as forged.
pub(super) fn parse(amendments: &[Bytes]) -> Vec<Amendment> {
    amendments.iter().filter_map(|bytes| Amendment::from_wire(&bytes.0).ok()).collect()
}
