//! The directory in the order of its changes, which devices, partners and nodes all follow.

use chisu_core::codec::Wire;
use chisu_core::storage_key::Blinded;

use super::directory::ACCOUNT;
use super::{Account, STEP, Tx};
use crate::Error;
use crate::sql::{Param, params};

/// Some changes, in order.
pub(crate) struct Changes {
    pub accounts: Vec<Account>,
    /// Where to go on from.
    pub until: u64,
    pub more: bool,
    /// If they have changed: the partners' keys.
    pub partners: Vec<Vec<u8>>,
}

impl Tx<'_> {
    /// With no `since`, the list starts now. One that is ahead of this relay, because the relay was
    /// restored, is brought back to it.
    pub fn changes(&mut self, since: Option<u64>, most: usize) -> Result<Changes, Error> {
        let tally = *self.tally()?;
        let sql = "SELECT key, value FROM account WHERE at > ?1 ORDER BY at LIMIT ?2";
        let accounts = self.open_accounts(sql, &params![since.unwrap_or(u64::MAX), most])?;
        let last = accounts.last().filter(|_| accounts.len() == most);
        let until = last.map_or(tally.changed_at, |account| account.changed_at);
        let mut partners = Vec::new();
        if since.is_none_or(|since| since < tally.partners_at) {
            partners.extend(self.partner_keys()?.iter().map(Wire::to_wire));
        }
        Ok(Changes { more: until < tally.changed_at, accounts, until, partners })
    }

    /// Some of all the accounts, in no order that means anything, and the key to go on from.
    pub fn accounts_after(&mut self, key: Blinded) -> Result<(Vec<Account>, Blinded), Error> {
        let sql = "SELECT key, value FROM account WHERE key > ?1 ORDER BY key LIMIT ?2";
        let accounts = self.open_accounts(sql, &params![key, STEP / 4])?;
        let last = accounts.last().map_or(key, |it| self.key.blind(ACCOUNT, &it.address));
        Ok((accounts, last))
    }

    pub(super) fn publish(&mut self, account: &mut Account) -> Result<(), Error> {
        account.changed_at = self.next_change()?;
        self.put_account(account)
    }

    pub(super) fn next_change(&mut self) -> Result<u64, Error> {
        let (now, tally) = (self.now.0, self.tally()?);
        tally.changed_at = now.max(tally.changed_at + 1);
        Ok(tally.changed_at)
    }

    fn open_accounts(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Vec<Account>, Error> {
        let rows: Vec<(Blinded, Vec<u8>)> = self.sql.query(sql, params)?;
        rows.iter().map(|(key, sealed)| Ok(self.key.open(&(ACCOUNT, key), sealed)?)).collect()
    }
}
