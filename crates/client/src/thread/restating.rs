//! Settling a fork: who restates the roster, and when.
//!
//! Any admin restates a tangled ledger, and one that does so settles it for the others. But that admin
//! may be none on the other side of the fork. A member there then objects with its own roster, which
//! only an admin of both rosters can answer.

use std::time::Duration;

use chisu_core::address::Address;
use chisu_core::environment::Timestamp;
use chisu_core::ids::MessageId;
use chisu_core::roster::{Amendment, Change, Ledger, Role, Roster};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::Thread;
use super::amendments::Draft;
use crate::backoff::Backoff;
use crate::device::Device;

#[derive(Default, MlsSize, MlsEncode, MlsDecode)]
pub(super) struct Restating {
    /// Two admins whose ledgers cannot be made equal must not restate without pause.
    pub pause: Backoff,
    duty: Duty,
}

/// What this device owes, beyond what any admin does.
#[derive(Clone, Copy, Default, PartialEq, MlsSize, MlsEncode, MlsDecode)]
#[repr(u8)]
enum Duty {
    #[default]
    None = 0u8,
    /// To restate a tangled ledger once, whatever its role.
    Offer = 1u8,
    /// To restate until an admin of both rosters has.
    Answer = 2u8,
}

impl Restating {
    /// An answer that is still owed does not wait, or a quicker admin could put it off for ever.
    pub fn untangled(&mut self, now: Timestamp) {
        if self.duty != Duty::Answer {
            self.pause.tried(now);
        }
    }

    /// Notes an amendment that the ledger has just taken in, and whether it `counted`.
    pub fn heed(&mut self, amendment: &Amendment, counted: bool, ledger: &Ledger, device: &Device) {
        let (own, author) = (device.address(), amendment.author());
        let usual = if ledger.has_led(own) { Duty::Offer } else { Duty::None };
        let Some(theirs) = amendment.restatement() else {
            // A former admin may still be one on the other side, and the only one.
            self.duty = if self.duty == Duty::None { usual } else { self.duty };
            return;
        };
        let dispute =
            (!counted || self.duty == Duty::Answer).then(|| ledger.last_dispute()).flatten();
        if dispute.as_ref().is_some_and(|dispute| dispute.id() == amendment.id()) {
            if !leads(ledger.roster(), own) {
                if self.duty != Duty::Offer {
                    self.pause = Backoff::until(time_to_object(device));
                }
                self.duty = Duty::Offer;
            } else if leads(theirs, own) {
                self.duty = Duty::Answer;
            }
        } else if author == own {
            self.duty = Duty::None;
        } else if theirs == ledger.roster() {
            let disputed = dispute.as_ref().and_then(Amendment::restatement);
            let is_answer = !ledger.is_tangled() && disputed.is_none_or(|it| leads(it, author));
            // One member's objection serves for all who share its roster.
            if self.duty == Duty::Offer || self.duty == Duty::Answer && is_answer {
                self.duty = usual;
            }
        }
    }
}

impl Thread<'_> {
    pub(super) fn should_restate(&self) -> bool {
        let (duty, Some(ledger), Ok(role)) =
            (self.state.agenda.restating.duty, self.ledger(), self.role())
        else {
            return false;
        };
        match role {
            Role::Admin => ledger.is_tangled() || duty == Duty::Answer,
            _ => ledger.is_tangled() && duty != Duty::None,
        }
    }

    /// Ends a draft with the roster that it gives.
    pub(super) fn restate(&mut self, draft: &mut Draft) {
        let ruling = Change::Restate(draft.ledger.roster().clone());
        let (author, random) = (self.device.author(), &mut self.device.random());
        let ruling =
            Amendment::sign(&draft.ledger, MessageId::random(random), ruling, author, random);
        draft.ledger.admit(&ruling, &draft.domains, self.device.cache());
        if draft.ledger.has(ruling.id()) {
            draft.amendments.push(ruling);
        } else {
            self.state.agenda.restating.pause.tried(self.now);
        }
    }
}

fn leads(roster: &Roster, who: &Address) -> bool {
    roster.member(who).is_some_and(|member| member.role == Role::Admin)
}

/// This side's admins go first, and its members are spread out so that one of them objects.
fn time_to_object(device: &Device) -> Timestamp {
    let share = f64::from(u16::from_be_bytes(device.random().bytes())) / 65536.0;
    device.now() + Backoff::pause(0) + OBJECTION_SPREAD.mul_f64(share)
}

const OBJECTION_SPREAD: Duration = Duration::from_mins(5);
