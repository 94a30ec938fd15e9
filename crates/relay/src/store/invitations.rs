//! Invitations: to found an account, to link a device to one, or to restore one.

use std::time::Duration;

use chisu_core::address::Name;
use chisu_core::environment::Timestamp;
use chisu_core::invitation::Token;
use chisu_core::storage_key::Blinded;
use chisu_link::Refusal;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::{Account, STEP, Tx};
use crate::Error;
use crate::sql::params;

/// What an invitation is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, MlsSize, MlsEncode, MlsDecode)]
#[repr(u8)]
pub enum Purpose {
    /// A new account.
    Found = 1u8,
    /// A further device.
    Link = 2u8,
    /// A new primary device, from the account's backup.
    Restore = 3u8,
}

/// Kept a while after its use or expiry, so that the refusal can say which it was.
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
        let address = self.address(&name);
        let mut account = self.account(&address)?.unwrap_or_else(|| Account::new(address));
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
        self.put_invitation(&token, &invited)?;
        if std::mem::take(&mut account.listing.is_vacant) {
            return self.publish(&mut account).map(|()| token);
        }
        self.put_account(&account).map(|()| token)
    }

    /// For each account, the admin's invitation that has not been used, and when it expires.
    pub fn open_invitations(
        &mut self,
        accounts: &[Account],
    ) -> Result<Vec<Option<(Purpose, Timestamp)>>, Error> {
        let mut open = vec![None; accounts.len()];
        let keys = accounts.iter().map(|account| params![account.invitations.0]);
        let found: Vec<(usize, (Blinded, Vec<u8>))> =
            self.sql.query_each("SELECT key, value FROM invitation WHERE key = ?1", keys)?;
        for (run, (key, sealed)) in found {
            let invited: Invited = self.key.open(&(INVITATION, key), &sealed)?;
            open[run] = (!invited.used).then_some((invited.purpose, invited.expires_at));
        }
        Ok(open)
    }

    /// Forgets some, and returns whether there were any.
    pub fn expire_invitations(&mut self) -> Result<bool, Error> {
        let sql = "SELECT key FROM invitation WHERE at <= ?1 LIMIT ?2";
        let keys: Vec<(Blinded,)> = self.sql.query(sql, &params![self.now.0, STEP])?;
        let sql = "DELETE FROM invitation WHERE key = ?1";
        self.sql.execute_each(sql, keys.iter().map(|(key,)| params![*key]))?;
        Ok(!keys.is_empty())
    }

    /// After a restore, when any of them may have been used already.
    pub fn void_invitations(&mut self) -> Result<(), Error> {
        self.sql.execute("DELETE FROM invitation", &[])
    }

    /// Whom `token` invites, if it is still good, and the backup that it lets them restore.
    pub fn invited(&mut self, token: &Token) -> Result<(Name, Option<Vec<u8>>), Error> {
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
            self.put_invitation(token, &invited)?;
        }
        Ok(answer)
    }

    pub(super) fn spend(&mut self, token: &Token, account: &Account) -> Result<Purpose, Error> {
        let invited = self.good_invitation(token)?;
        if invited.name != account.address.name {
            return Err(Refusal::WrongCredential.into());
        }
        let spent = Invited { used: true, notes: Default::default(), ..invited };
        self.put_invitation(token, &spent).map(|()| spent.purpose)
    }

    fn put_invitation(&mut self, token: &Token, invited: &Invited) -> Result<(), Error> {
        let forget_at = invited.expires_at + REMEMBERED;
        self.put(INVITATION, self.key.blind(INVITATION, token), invited, Some(forget_at.0))
    }

    fn good_invitation(&mut self, token: &Token) -> Result<Invited, Error> {
        let key = self.key.blind(INVITATION, token);
        let invited: Invited = self.get(INVITATION, key)?.ok_or(Refusal::InvitationUnknown)?;
        let mut account =
            self.account(&self.address(&invited.name))?.ok_or(Refusal::InvitationUnknown)?;
        if invited.used {
            Err(Refusal::InvitationUsed.into())
        } else if *account.newest(invited.purpose) != key {
            Err(Refusal::InvitationReplaced.into())
        } else if self.now >= invited.expires_at {
            Err(Refusal::InvitationExpired.into())
        } else if account.suspended.0 {
            Err(Refusal::Suspended.into())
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
const REMEMBERED: Duration = Duration::from_hours(30 * 24);
