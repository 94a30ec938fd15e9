//! Invitations and accounts.

use std::collections::BTreeSet;
use std::time::Duration;

use chisu_core::address::Name;
use chisu_core::codec::Wire;
use chisu_core::environment::Timestamp;
use chisu_core::identity::Credential;
use chisu_core::invitation::Token;
use chisu_core::storage_key::Blinded;
use chisu_link::Refusal;
use chisu_link::proto::lookup_reply::State;
use chisu_link::proto::{FindReply, LookupReply};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::{Mailbox, Tx};
use crate::Error;

#[derive(MlsSize, MlsEncode, MlsDecode)]
struct Account {
    name: Name,
    /// The newest invitation. If there are devices, it is the one that was used.
    invitation: Blinded,
    devices: Vec<Credential>,
}

/// Kept after its use or expiry, so that the refusal can say which it was.
#[derive(MlsSize, MlsEncode, MlsDecode)]
struct Invited {
    name: Name,
    expires_at: Timestamp,
}

impl Tx<'_> {
    pub fn invite(&mut self, name: Name, token: &Token, lifetime: Duration) -> Result<(), Error> {
        if self.account(&name)?.is_some_and(|account| !account.devices.is_empty()) {
            return Err(Error::NameTaken(name));
        }
        let invitation = self.key.blind(INVITATION, token);
        let invited = Invited { name: name.clone(), expires_at: self.now + lifetime };
        self.put(INVITATION, invitation, &invited)?;
        self.put_account(&Account { name, invitation, devices: Vec::new() })
    }

    /// Whom `token` invites, if it is still good.
    pub fn invited_name(&self, token: &Token) -> Result<Name, Error> {
        Ok(self.invited_account(token)?.name)
    }

    /// The mailbox of a device in the directory. With a good `token`, a new device founds its
    /// account. The caller has verified the credential.
    pub fn admit(
        &mut self,
        credential: Credential,
        token: Option<&Token>,
    ) -> Result<Mailbox, Error> {
        let (name, device) = (&credential.claim.address.name, credential.claim.device);
        let listed =
            self.account(name)?.is_some_and(|account| account.devices.contains(&credential));
        match (listed, self.mailbox_of(device)?, token) {
            (true, Some(mailbox), _) => Ok(mailbox),
            (false, None, Some(token)) => {
                let mut account = self.invited_account(token)?;
                if account.name != *name {
                    return Err(Refusal::WrongCredential.into());
                }
                account.devices.push(credential);
                self.put_account(&account)?;
                self.create_mailbox(device)
            }
            _ => Err(Refusal::WrongCredential.into()),
        }
    }

    pub fn look_up(&self, name: &Name) -> Result<LookupReply, Error> {
        let (state, devices) = match self.account(name)? {
            None => (State::Unknown, Vec::new()),
            Some(account) if account.devices.is_empty() => (State::Invited, Vec::new()),
            Some(account) => (State::Joined, account.devices),
        };
        let credentials = devices.iter().map(Wire::to_wire).collect();
        Ok(LookupReply { state: state.into(), credentials })
    }

    /// Names are sealed, so this opens every account.
    pub fn find(&self, text: &str) -> Result<FindReply, Error> {
        let mut statement = self.sql.prepare_cached("SELECT key, value FROM account")?;
        let (mut names, mut more) = (BTreeSet::new(), false);
        for row in statement.query_map([], |row| <(Blinded, Vec<u8>)>::try_from(row))? {
            let (key, sealed) = row?;
            let account: Account = self.key.open(&(ACCOUNT, key), &sealed)?;
            if !account.devices.is_empty() && account.name.as_str().contains(text) {
                names.insert(account.name.to_string());
            }
            if names.len() > MAX_FOUND {
                names.pop_last();
                more = true;
            }
        }
        Ok(FindReply { names: names.into_iter().collect(), more })
    }

    fn invited_account(&self, token: &Token) -> Result<Account, Error> {
        let key = self.key.blind(INVITATION, token);
        let invited: Invited = self.get(INVITATION, key)?.ok_or(Refusal::InvitationUnknown)?;
        let account = self.account(&invited.name)?.ok_or(Refusal::InvitationUnknown)?;
        if account.invitation != key {
            Err(Refusal::InvitationReplaced.into())
        } else if !account.devices.is_empty() {
            Err(Refusal::InvitationUsed.into())
        } else if self.now >= invited.expires_at {
            Err(Refusal::InvitationExpired.into())
        } else {
            Ok(account)
        }
    }

    fn account(&self, name: &Name) -> Result<Option<Account>, Error> {
        self.get(ACCOUNT, self.key.blind(ACCOUNT, name))
    }

    fn put_account(&mut self, account: &Account) -> Result<(), Error> {
        self.put(ACCOUNT, self.key.blind(ACCOUNT, &account.name), account)
    }

    fn get<T: Wire>(&self, table: &'static str, key: Blinded) -> Result<Option<T>, Error> {
        let sealed: Option<Vec<u8>> =
            self.scalar(&format!("SELECT value FROM {table} WHERE key = ?1"), [key])?;
        Ok(sealed.map(|sealed| self.key.open(&(table, key), &sealed)).transpose()?)
    }

    fn put(&mut self, table: &'static str, key: Blinded, value: &impl Wire) -> Result<(), Error> {
        let sealed = self.key.seal(&(table, key), value, &mut self.random);
        let sql = format!(
            "INSERT INTO {table} VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET value = ?2"
        );
        self.execute(&sql, (key, sealed))?;
        Ok(())
    }
}

const ACCOUNT: &str = "account";
const INVITATION: &str = "invitation";
const MAX_FOUND: usize = 100;
