//! Inviting people, listing them, and shutting them out.

use std::fmt::Display;
use std::time::Duration;

use chisu_core::account::Listed;
use chisu_core::address::{Address, Name};
use chisu_core::codec::V1;
use chisu_core::environment::Timestamp;
use chisu_core::ids::DeviceId;
use chisu_core::invitation::{Invitation, Token};
use chisu_core::profile::{Label, Profile};
use chisu_core::storage_key::Blinded;

use crate::journal::Entry;
use crate::store::{Account, Seal, Tx};
use crate::{Error, Purpose, Relay};

/// Somebody to invite.
#[derive(Clone, Debug)]
pub struct Invitee {
    /// The part of their address before the `@`.
    pub name: Name,
    /// `None` keeps what the directory has.
    pub display_name: Option<Label>,
    /// Likewise.
    pub department: Option<Label>,
    /// They have a link or an account already, so only their entry changes.
    pub is_known: bool,
}

/// One name in the domain.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Person {
    /// Their address.
    pub address: Address,
    /// Their entry in the directory.
    pub profile: Profile,
    /// Where they stand.
    pub standing: Standing,
    /// They have an account.
    pub has_joined: bool,
    /// Their devices that are not revoked.
    pub devices: Vec<DeviceId>,
    /// An admin's invitation that they have not used, and when it expires.
    pub invitation: Option<(Purpose, Timestamp)>,
}

/// Where somebody stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// They have no account yet, or no longer.
    Invited,
    /// They have joined.
    Active,
    /// Their devices are refused, and their mail is kept.
    Suspended,
    /// They have left, and the name is free.
    Offboarded,
}

impl Relay {
    /// Makes a one-use invitation for `name`, which voids any earlier one for that name.
    pub fn invite(&self, name: &Name, lifetime: Duration) -> Result<Invitation, Error> {
        self.invitation("invite", name, Purpose::Found, lifetime)
    }

    /// Makes an invitation with which somebody who has their recovery code gets their account back.
    pub fn invite_to_restore(&self, name: &Name, lifetime: Duration) -> Result<Invitation, Error> {
        self.invitation("invite to restore", name, Purpose::Restore, lifetime)
    }

    /// Invites many people, and gives them their entries in the directory. Somebody who is known or
    /// has joined gets only the entry, and `None`. After a failure it is safe to invite them all again.
    pub fn invite_all(
        &self,
        people: &[Invitee],
        lifetime: Duration,
    ) -> Result<Vec<Option<Invitation>>, Error> {
        let (relay, mut tokens, mut last) = (self.card()?, Vec::new(), None);
        for some in people.chunks(PEOPLE_AT_ONCE).map(<[_]>::to_vec) {
            let invited = self.0.writer.run_blocking(move |tx| {
                some.into_iter().map(|it| invite_or_update(tx, it, lifetime)).collect()
            });
            let (new, seals): (Vec<_>, Vec<_>) = invited?;
            tokens.extend(new);
            last = seals.into_iter().flatten().next_back().or(last);
        }
        self.0.journal.keep(last.into_iter().map(Entry::Audited).collect())?;
        let link = |token| Invitation { version: V1, relay: relay.clone(), token, channel: None };
        Ok(tokens.into_iter().map(|token| token.map(link)).collect())
    }

    /// Everybody who was ever invited, by name.
    pub fn people(&self) -> Result<Vec<Person>, Error> {
        let (mut people, mut after) = (Vec::new(), Some(Blinded::default()));
        while let Some(key) = after {
            let domain = self.domain().clone();
            let some: Vec<Person>;
            (some, after) = self.0.writer.run_blocking(move |tx| {
                let (accounts, last) = tx.accounts_after(key)?;
                let own = accounts.into_iter().filter(|account| account.address.domain == domain);
                Ok((describe(tx, own.collect())?, (last != key).then_some(last)))
            })?;
            people.extend(some);
        }
        people.sort_unstable_by(|one, other| one.address.cmp(&other.address));
        Ok(people)
    }

    /// Somebody who is invited, or has joined.
    pub fn person(&self, name: &Name) -> Result<Person, Error> {
        let account = self.account(name)?;
        let mut found = self.0.writer.run_blocking(|tx| describe(tx, vec![account]))?;
        found.pop().ok_or_else(|| Error::NoSuchPerson(name.clone()))
    }

    /// Changes somebody's entry in the directory.
    pub fn set_profile(&self, name: &Name, profile: Profile) -> Result<(), Error> {
        let who = name.clone();
        self.act("profile", name, move |tx| tx.change_profile(&who, |old| *old = profile).map(drop))
    }

    /// Refuses somebody's devices and invitations while keeping their mail, or stops doing so.
    pub fn set_suspended(&self, name: &Name, suspended: bool) -> Result<(), Error> {
        let Account { address, suspended: (_, since), .. } = self.account(name)?;
        let action = if suspended { "suspend" } else { "resume" };
        self.enforce(
            action,
            name,
            vec![Entry::Suspended((address, (suspended, self.after(since))))],
        )
    }

    /// Shuts out one device for good. With `None` it ends the whole account and deletes its backup,
    /// and the name can be invited again.
    pub fn revoke(&self, name: &Name, device: Option<DeviceId>) -> Result<(), Error> {
        let Account { address, listing, suspended, .. } = self.account(name)?;
        let key = listing.account_key().ok_or_else(|| Error::NotJoined(name.clone()))?;
        let has = |id| listing.devices.iter().any(|listed| listed.credential.claim.device == id);
        if let Some(unknown) = device.filter(|&id| !has(id)) {
            return Err(Error::NoSuchDevice(unknown));
        }
        let mut random = self.0.options.environment.random.clone();
        let revocation = self.0.authority.revoke((&address, key), device, &mut random);
        let subject = device.map_or(name.to_string(), |device| format!("{name} {device}"));
        let mut entries = vec![Entry::Revoked(revocation)];
        if let (None, (true, since)) = (device, suspended) {
            // A suspension ends with its account.
            entries.push(Entry::Suspended((address, (false, self.after(since)))));
        }
        self.enforce("revoke", subject, entries)
    }

    /// Ends an account, and invites the name again. Its contacts are told of the new key, and its
    /// groups must add it again.
    pub fn reset(&self, name: &Name, lifetime: Duration) -> Result<Invitation, Error> {
        self.card()?;
        self.revoke(name, None)?;
        self.invitation("reset", name, Purpose::Found, lifetime)
    }

    /// Ends somebody's account or invitation, and takes them out of the directory.
    pub fn offboard(&self, name: &Name) -> Result<(), Error> {
        match self.revoke(name, None) {
            Ok(()) | Err(Error::NotJoined(_)) => {}
            Err(error) => return Err(error),
        }
        let Account { address, suspended: (_, since), .. } = self.account(name)?;
        self.enforce("offboard", name, vec![Entry::Vacated((address, self.after(since)))])
    }

    /// Now, unless the clock has gone back since `earlier`.
    fn after(&self, earlier: Timestamp) -> Timestamp {
        self.0.options.environment.clock.now().max(earlier.next())
    }

    /// The journal comes first, so that a crash errs on the side of shutting out.
    fn enforce(
        &self,
        action: &'static str,
        subject: impl Display,
        entries: Vec<Entry>,
    ) -> Result<(), Error> {
        self.0.journal.keep(entries.clone())?;
        self.act(action, subject, |tx| entries.into_iter().try_for_each(|entry| entry.apply(tx)))
    }

    fn invitation(
        &self,
        action: &'static str,
        name: &Name,
        purpose: Purpose,
        lifetime: Duration,
    ) -> Result<Invitation, Error> {
        let (relay, who) = (self.card()?, name.clone());
        let token = self.act(action, name, move |tx| tx.invite(who, purpose, lifetime))?;
        Ok(Invitation { version: V1, relay, token, channel: None })
    }

    fn account(&self, name: &Name) -> Result<Account, Error> {
        let name = name.clone();
        self.0.writer.run_blocking(move |tx| tx.person(&name))
    }
}

fn invite_or_update(
    tx: &mut Tx<'_>,
    Invitee { name, display_name, department, is_known }: Invitee,
    lifetime: Duration,
) -> Result<(Option<Token>, Option<Seal>), Error> {
    let token = match (!is_known).then(|| tx.invite(name.clone(), Purpose::Found, lifetime)) {
        None | Some(Err(Error::NameTaken(_))) => None,
        Some(invited) => Some(invited?),
    };
    let is_changed = tx.change_profile(&name, |profile| {
        profile.display_name = display_name.unwrap_or(profile.display_name.clone());
        profile.department = department.unwrap_or(profile.department.clone());
    })?;
    let action = token.as_ref().map(|_| "invite").or(is_changed.then_some("profile"));
    Ok((token, action.map(|action| tx.record(action, name)).transpose()?))
}

fn describe(tx: &mut Tx<'_>, accounts: Vec<Account>) -> Result<Vec<Person>, Error> {
    let invitations = tx.open_invitations(&accounts)?;
    let person = |(Account { address, listing, suspended, .. }, invitation)| {
        let standing = match (listing.is_vacant, suspended.0, listing.devices.is_empty()) {
            (true, ..) => Standing::Offboarded,
            (_, true, _) => Standing::Suspended,
            (.., true) => Standing::Invited,
            _ => Standing::Active,
        };
        let active = listing.devices.iter().filter(|it: &&Listed| !listing.revokes(&it.credential));
        let devices = active.map(|listed| listed.credential.claim.device).collect();
        let has_joined = !listing.devices.is_empty();
        Person { address, profile: listing.profile, standing, has_joined, devices, invitation }
    };
    Ok(accounts.into_iter().zip(invitations).map(person).collect())
}

/// Few enough that a running relay's calls are not held up.
const PEOPLE_AT_ONCE: usize = 128;
