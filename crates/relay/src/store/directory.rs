//! Accounts, their devices, and the list of those that have changed.

use std::collections::BTreeSet;

use chisu_core::account::{Listed, Listing, Revocation};
use chisu_core::address::Name;
use chisu_core::environment::Timestamp;
use chisu_core::identity::Credential;
use chisu_core::invitation::Token;
use chisu_core::limits::{MAX_BATCH, MAX_DEVICES, MAX_REVOCATIONS};
use chisu_core::storage_key::Blinded;
use chisu_link::Refusal;
use chisu_link::proto::{FetchReply, FindReply};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::{Mailbox, Purpose, Tx};
use crate::Error;

#[derive(Clone, PartialEq, MlsSize, MlsEncode, MlsDecode)]
pub(super) struct Account {
    pub name: Name,
    /// The newest invitation that an admin made, and the newest that links a device.
    pub invitations: (Blinded, Blinded),
    pub listing: Listing,
}

impl Tx<'_> {
    /// `None` if the name was never invited.
    pub fn listing(&self, name: &Name) -> Result<Option<Listing>, Error> {
        Ok(self.account(name)?.map(|account| account.listing))
    }

    /// The mailbox of a device whose credential and revocations the caller has verified. Founding
    /// an account takes a `token`. A further device needs only the account key's signature, so
    /// one that a restored relay has forgotten comes back by itself.
    pub fn admit(
        &mut self,
        device: Listed,
        token: Option<&Token>,
        revocations: Vec<Revocation>,
    ) -> Result<Mailbox, Error> {
        let Credential { claim, .. } = &device.credential;
        let before = self.account(&claim.address.name)?.ok_or(Refusal::WrongCredential)?;
        let mut account = before.clone();
        if account.listing.revokes(&device.credential) {
            return Err(Refusal::Revoked.into());
        }
        let known = account.listing.devices.iter().any(|d| d.credential == device.credential);
        let purpose = token.filter(|_| !known).map(|token| self.spend(token, &account.name));
        let founding = purpose.transpose()? == Some(Purpose::Found);
        if !founding && account.listing.account_key() != Some(&claim.account_key) {
            return Err(Refusal::WrongCredential.into());
        }
        for revocation in revocations {
            self.revoke(&mut account.listing, revocation)?;
        }
        let listing = &mut account.listing;
        let active = listing.devices.iter().filter(|d| !listing.revokes(&d.credential)).count();
        let mailbox = match self.mailbox_of(claim.device)? {
            Some(mailbox) if known => mailbox,
            Some(_) => return Err(Refusal::WrongCredential.into()),
            None if listing.revokes(&device.credential) => return Err(Refusal::Revoked.into()),
            None if active >= MAX_DEVICES => return Err(Refusal::TooManyDevices.into()),
            None => self.create_mailbox(claim.device)?,
        };
        match listing.devices.iter_mut().find(|listed| listed.credential == device.credential) {
            Some(listed) => listed.renewed_at = listed.renewed_at.max(device.renewed_at),
            None => listing.devices.push(device),
        }
        if account != before {
            self.publish_account(&account)?;
        }
        Ok(mailbox)
    }

    /// Ends an account, and leaves its name free.
    pub fn reset(&mut self, revocation: Revocation) -> Result<(), Error> {
        let name = revocation.address.name.clone();
        let mut account = self.account(&name)?.ok_or_else(|| Error::NotJoined(name.clone()))?;
        // This covers each of its devices, and makes room.
        account.listing.revocations.retain(|earlier| earlier.device.is_none());
        self.revoke(&mut account.listing, revocation)?;
        (account.listing.devices, account.invitations) = Default::default();
        self.drop_backup(&name)?;
        self.publish_account(&account)
    }

    fn revoke(&mut self, listing: &mut Listing, revocation: Revocation) -> Result<(), Error> {
        let target = |gone: &Revocation| (gone.account_key, gone.device);
        if listing.revocations.iter().any(|known| target(known) == target(&revocation)) {
            return Ok(());
        }
        if revocation.device.is_some() && listing.revocations.len() >= MAX_REVOCATIONS {
            return Err(Refusal::TooLarge.into());
        }
        for Listed { credential: Credential { claim, .. }, .. } in &listing.devices {
            if revocation.covers(&claim.account_key, claim.device) {
                self.close_mailbox(claim.device)?;
            }
        }
        listing.revocations.push(revocation);
        Ok(())
    }

    /// Fills in the names that have changed. A `since` that is ahead of this relay, because the
    /// relay was restored, is brought back to it.
    pub fn list_changes(&self, since: Option<u64>, reply: &mut FetchReply) -> Result<(), Error> {
        reply.changes_until = self.last_change()?.0;
        let Some(since) = since.filter(|&since| since < reply.changes_until) else { return Ok(()) };
        let mut statement = self.sql.prepare_cached(
            "SELECT at, key, value FROM change JOIN account USING (key)
             WHERE at > ?1 ORDER BY at LIMIT ?2",
        )?;
        let mut until = since;
        for row in statement.query_map((since, MAX_BATCH), |row| row.try_into())? {
            let (at, key, sealed): (u64, Blinded, Vec<u8>) = row?;
            let account: Account = self.key.open(&(ACCOUNT, key), &sealed)?;
            reply.changed.push(account.name.to_string());
            until = at;
        }
        reply.more_changes = reply.changed.len() == MAX_BATCH;
        reply.changes_until = until;
        Ok(())
    }

    /// Names are sealed, so this opens every account.
    pub fn find(&self, text: &str) -> Result<FindReply, Error> {
        let mut statement = self.sql.prepare_cached("SELECT key, value FROM account")?;
        let (mut names, mut more) = (BTreeSet::new(), false);
        for row in statement.query_map([], |row| <(Blinded, Vec<u8>)>::try_from(row))? {
            let (key, sealed) = row?;
            let account: Account = self.key.open(&(ACCOUNT, key), &sealed)?;
            if !account.listing.devices.is_empty() && account.name.as_str().contains(text) {
                names.insert(account.name.to_string());
            }
            if names.len() > MAX_FOUND {
                names.pop_last();
                more = true;
            }
        }
        Ok(FindReply { names: names.into_iter().collect(), more })
    }

    pub(super) fn account(&self, name: &Name) -> Result<Option<Account>, Error> {
        self.get(ACCOUNT, self.key.blind(ACCOUNT, name))
    }

    pub(super) fn put_account(&mut self, account: &Account) -> Result<(), Error> {
        self.put(ACCOUNT, self.key.blind(ACCOUNT, &account.name), account)
    }

    fn publish_account(&mut self, account: &Account) -> Result<(), Error> {
        let at = self.now.0.max(self.last_change()?.0 + 1);
        let sql = "INSERT INTO change VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET at = ?2";
        self.execute(sql, (self.key.blind(ACCOUNT, &account.name), at))?;
        self.put_account(account)
    }

    fn last_change(&self) -> Result<Timestamp, Error> {
        Ok(Timestamp(self.scalar("SELECT max(at) FROM change", [])?.flatten().unwrap_or(0)))
    }
}

const ACCOUNT: &str = "account";
const MAX_FOUND: usize = 100;
