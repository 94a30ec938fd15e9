//! Accounts and their devices.

use chisu_core::account::{Listed, Listing, Revocation};
use chisu_core::address::{Address, Name};
use chisu_core::codec;
use chisu_core::environment::Timestamp;
use chisu_core::identity::Credential;
use chisu_core::invitation::Token;
use chisu_core::limits::{MAX_DEVICES, MAX_REVOCATIONS};
use chisu_core::profile::Profile;
use chisu_core::storage_key::Blinded;
use chisu_crypto::sm2::PublicKey;
use chisu_link::Refusal;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::{Mailbox, Purpose, Tx};
use crate::Error;
use crate::sql::params;

/// One of this domain's names, or the last that was heard of one of a partner's.
#[derive(Clone, PartialEq, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Account {
    pub address: Address,
    pub listing: Listing,
    /// Whether it is, and when an admin last decided that or freed the name.
    pub suspended: (bool, Timestamp),
    /// The newest invitation that an admin made, and the newest that links a device.
    pub(super) invitations: (Blinded, Blinded),
    /// As in its row.
    pub changed_at: u64,
}

/// The relay's word that it admitted an account, which a device keeps sealed.
#[derive(MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Admission {
    pub address: Address,
    #[mls_codec(with = "codec::point")]
    pub account_key: PublicKey,
    pub profile: Profile,
}

/// What a device may show, besides its credential.
pub(crate) struct Proof {
    pub token: Option<Token>,
    pub admission: Option<Admission>,
}

impl Account {
    pub(super) fn new(address: Address) -> Self {
        let (listing, suspended, invitations) = Default::default();
        Self { address, listing, suspended, invitations, changed_at: 0 }
    }
}

impl Tx<'_> {
    /// Lists a device whose credential and revocations the caller has verified. Founding an account
    /// takes a token, or its admission. A further device needs only the account key's signature. So
    /// whoever a restored relay has forgotten comes back by themselves.
    pub fn admit(
        &mut self,
        device: Listed,
        proof: Proof,
        revocations: Vec<Revocation>,
    ) -> Result<Profile, Error> {
        let Credential { claim, .. } = &device.credential;
        let before = self.account(&claim.address)?;
        let mut account = before.clone().unwrap_or_else(|| Account::new(claim.address.clone()));
        if account.listing.revokes(&device.credential) {
            return Err(Refusal::Revoked.into());
        } else if account.suspended.0 {
            return Err(Refusal::Suspended.into());
        }
        let known = account.listing.devices.iter().any(|d| d.credential == device.credential);
        let purpose = proof.token.filter(|_| !known).map(|token| self.spend(&token, &account));
        let is_theirs =
            |it: &Admission| (&it.address, it.account_key) == (&claim.address, claim.account_key);
        match (purpose.transpose()?, account.listing.account_key(), proof.admission) {
            (_, Some(key), _) if *key == claim.account_key => {}
            (Some(Purpose::Found), None, _) => {}
            (_, None, Some(admission)) if is_theirs(&admission) => {
                (account.listing.profile, account.listing.is_vacant) = (admission.profile, false);
                account.invitations = Default::default();
            }
            _ => return Err(Refusal::WrongCredential.into()),
        }
        for revocation in revocations {
            self.revoke(&mut account.listing, revocation)?;
        }
        let (listing, mailbox) = (&mut account.listing, Mailbox::of_device(self.key, claim.device));
        let active = listing.devices.iter().filter(|d| !listing.revokes(&d.credential)).count();
        match self.mailbox(mailbox)? {
            Some(_) if known => {}
            Some(_) => return Err(Refusal::WrongCredential.into()),
            None if listing.revokes(&device.credential) => return Err(Refusal::Revoked.into()),
            None if active >= MAX_DEVICES => return Err(Refusal::TooManyDevices.into()),
            None => self.open_mailbox(mailbox)?,
        }
        match listing.devices.iter_mut().find(|listed| listed.credential == device.credential) {
            Some(listed) => listed.renewed_at = listed.renewed_at.max(device.renewed_at),
            None => listing.devices.push(device),
        }
        if before.as_ref() != Some(&account) {
            self.publish(&mut account)?;
        }
        Ok(account.listing.profile)
    }

    pub(super) fn revoke(
        &mut self,
        listing: &mut Listing,
        revocation: Revocation,
    ) -> Result<(), Error> {
        let covers = |known: &Revocation| {
            known.account_key == revocation.account_key
                && (known.device.is_none() || known.device == revocation.device)
        };
        if listing.revocations.iter().any(covers) {
            return Ok(());
        }
        if revocation.device.is_some() && listing.revocations.len() >= MAX_REVOCATIONS {
            return Err(Refusal::TooLarge.into());
        }
        for Listed { credential: Credential { claim, .. }, .. } in &listing.devices {
            if revocation.covers(&claim.account_key, claim.device) {
                self.close_mailbox(Mailbox::of_device(self.key, claim.device))?;
            }
        }
        listing.revocations.push(revocation);
        Ok(())
    }

    /// `None` for each address that was never invited.
    pub fn accounts(&mut self, addresses: &[Address]) -> Result<Vec<Option<Account>>, Error> {
        let keys: Vec<_> = addresses.iter().map(|it| self.key.blind(ACCOUNT, it)).collect();
        let mut accounts = vec![None; keys.len()];
        let sql = "SELECT value FROM account WHERE key = ?1";
        let found: Vec<(usize, (Vec<u8>,))> =
            self.sql.query_each(sql, keys.iter().map(|key| params![*key]))?;
        for (run, (sealed,)) in found {
            accounts[run] = Some(self.key.open(&(ACCOUNT, keys[run]), &sealed)?);
        }
        Ok(accounts)
    }

    pub fn account(&mut self, address: &Address) -> Result<Option<Account>, Error> {
        self.get(ACCOUNT, self.key.blind(ACCOUNT, address))
    }

    pub(super) fn put_account(&mut self, account: &Account) -> Result<(), Error> {
        let key = self.key.blind(ACCOUNT, &account.address);
        self.put(ACCOUNT, key, account, Some(account.changed_at))
    }

    pub(super) fn address(&self, name: &Name) -> Address {
        Address { name: name.clone(), domain: self.authority.domain.name.clone() }
    }
}

pub(super) const ACCOUNT: &str = "account";
