//! Invitations: to found an account, to link a device to one, or to restore one.

use std::time::Duration;

use chisu_core::account::Listing;
use chisu_core::address::Name;
use chisu_core::environment::Timestamp;
use chisu_core::invitation::Token;
use chisu_core::storage_key::Blinded;
use chisu_link::Refusal;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::Tx;
use super::directory::Account;
use crate::Error;

#[derive(Clone, Copy, PartialEq, MlsSize, MlsEncode, MlsDecode)]
#[repr(u8)]
pub(crate) enum Purpose {
    Found = 1u8,
    Link = 2u8,
    Restore = 3u8,
}

/// Kept after its use or expiry, so that the refusal can say which it was.
#[derive(MlsSize, MlsEncode, MlsDecode)]
struct Invited {
    name: Name,
    purpose: Purpose,
    expires_at: Timestamp,
    used: bool,
    /// While a device is being linked: its note, and its primary's.
    notes: (Vec<u8>, Vec<u8>),
}

impl Tx<'_> {
    pub fn invite(
        &mut self,
        name: Name,
        purpose: Purpose,
        lifetime: Duration,
    ) -> Result<Token, Error> {
        let mut account = self.account(&name)?.unwrap_or_else(|| Account {
            name: name.clone(),
            invitations: Default::default(),
            listing: Listing::default(),
        });
        match (purpose, account.listing.devices.is_empty()) {
            (Purpose::Found, false) => return Err(Error::NameTaken(name)),
            (Purpose::Link | Purpose::Restore, true) => return Err(Error::NotJoined(name)),
            (Purpose::Restore, false) if self.backup(&name)?.is_none() => {
                return Err(Error::NoBackup(name));
            }
            _ => {}
        }
        let token = Token::random(&mut self.random);
        let key = self.key.blind(INVITATION, &token);
        *account.newest(purpose) = key;
        let expires_at = self.now + lifetime;
        let invited = Invited { name, purpose, expires_at, used: false, notes: Default::default() };
        self.put(INVITATION, key, &invited)?;
        self.put_account(&account).map(|()| token)
    }

    /// Whom `token` invites, if it is still good, and the backup that it lets them restore.
    pub fn invited(&self, token: &Token) -> Result<(Name, Option<Vec<u8>>), Error> {
        let Invited { name, purpose, .. } = self.good_invitation(token)?;
        let backup = if purpose == Purpose::Restore { self.backup(&name)? } else { None };
        Ok((name, backup))
    }

    /// Leaves one side's note, and returns the other's.
    pub fn meet(&mut self, token: &Token, primary: bool, note: Vec<u8>) -> Result<Vec<u8>, Error> {
        let mut invited = self.good_invitation(token)?;
        let (device_note, primary_note) = &mut invited.notes;
        let (own, other) =
            if primary { (primary_note, device_note) } else { (device_note, primary_note) };
        let answer = other.clone();
        if !note.is_empty() && *own != note {
            *own = note;
            self.put(INVITATION, self.key.blind(INVITATION, token), &invited)?;
        }
        Ok(answer)
    }

    pub(super) fn spend(&mut self, token: &Token, name: &Name) -> Result<Purpose, Error> {
        let invited = self.good_invitation(token)?;
        if invited.name != *name {
            return Err(Refusal::WrongCredential.into());
        }
        let spent = Invited { used: true, notes: Default::default(), ..invited };
        self.put(INVITATION, self.key.blind(INVITATION, token), &spent).map(|()| spent.purpose)
    }

    fn good_invitation(&self, token: &Token) -> Result<Invited, Error> {
        let key = self.key.blind(INVITATION, token);
        let invited: Invited = self.get(INVITATION, key)?.ok_or(Refusal::InvitationUnknown)?;
        let mut account = self.account(&invited.name)?.ok_or(Refusal::InvitationUnknown)?;
        if invited.used {
            Err(Refusal::InvitationUsed.into())
        } else if *account.newest(invited.purpose) != key {
            Err(Refusal::InvitationReplaced.into())
        } else if self.now >= invited.expires_at {
            Err(Refusal::InvitationExpired.into())
        } else {
            Ok(invited)
        }
    }
}

impl Account {
    /// A device cannot void an admin's invitation, or a thief could keep the owner from restoring.
    fn newest(&mut self, purpose: Purpose) -> &mut Blinded {
        if purpose == Purpose::Link { &mut self.invitations.1 } else { &mut self.invitations.0 }
    }
}

const INVITATION: &str = "invitation";
