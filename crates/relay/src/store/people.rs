//! What an admin does to an account.

use chisu_core::account::Revocation;
use chisu_core::address::{Address, Name};
use chisu_core::environment::Timestamp;
use chisu_core::profile::Profile;

use super::mailbox::{CLOSED, OPEN, SUSPENDED};
use super::{Account, Mailbox, Tx};
use crate::Error;

impl Tx<'_> {
    /// The account of somebody who is invited, or has joined.
    pub fn person(&mut self, name: &Name) -> Result<Account, Error> {
        let account = self.account(&self.address(name))?.filter(|it| !it.listing.is_vacant);
        account.ok_or_else(|| Error::NoSuchPerson(name.clone()))
    }

    /// Takes in a genuine revocation, unless it is known. One of the present account as a whole
    /// leaves nothing of that account for the name's next holder.
    pub fn apply(&mut self, revocation: Revocation) -> Result<(), Error> {
        let address = revocation.address.clone();
        let before = self.account(&address)?.unwrap_or_else(|| Account::new(address));
        let mut account = before.clone();
        let ends_account = revocation.device.is_none()
            && account.listing.account_key() == Some(&revocation.account_key);
        if ends_account {
            // This covers each of its devices, and makes room.
            account.listing.revocations.retain(|earlier| earlier.device.is_none());
        }
        self.revoke(&mut account.listing, revocation)?;
        if account == before {
            return Ok(());
        }
        // A thief may have asked for it.
        account.invitations.1 = Default::default();
        if ends_account {
            (account.listing.devices, account.invitations) = Default::default();
            self.drop_backup(&account.address.name)?;
            self.disown_blobs(&account.address.name)?;
        }
        self.publish(&mut account)
    }

    /// Takes a name that has no account out of the directory, unless there has been a later decision.
    pub fn vacate(&mut self, address: &Address, at: Timestamp) -> Result<(), Error> {
        let mut account = self.account(address)?.unwrap_or_else(|| Account::new(address.clone()));
        if account.suspended.1 >= at || !account.listing.devices.is_empty() {
            return Ok(());
        }
        (account.listing.profile, account.invitations) = Default::default();
        (account.suspended, account.listing.is_vacant) = ((false, at), true);
        self.publish(&mut account)
    }

    /// Does nothing if there has been a later decision.
    pub fn suspend(&mut self, address: &Address, new: (bool, Timestamp)) -> Result<(), Error> {
        let mut account = self.account(address)?.unwrap_or_else(|| Account::new(address.clone()));
        if account.suspended.1 >= new.1 {
            return Ok(());
        }
        account.suspended = new;
        for listed in &account.listing.devices {
            let mailbox = Mailbox::of_device(self.key, listed.credential.claim.device);
            self.changed.insert(mailbox);
            self.change_mailbox(mailbox, |row| {
                if row.state != CLOSED {
                    row.state = if new.0 { SUSPENDED } else { OPEN };
                }
            })?;
        }
        self.publish(&mut account)
    }

    /// Returns whether it changed anything.
    pub fn change_profile(
        &mut self,
        name: &Name,
        change: impl FnOnce(&mut Profile),
    ) -> Result<bool, Error> {
        let mut account = self.person(name)?;
        let before = account.listing.profile.clone();
        change(&mut account.listing.profile);
        if account.listing.profile == before {
            return Ok(false);
        }
        if account.listing.devices.is_empty() {
            return self.put_account(&account).map(|()| true);
        }
        self.publish(&mut account).map(|()| true)
    }
}
