//! The audit log: each admin action, chained to the one before by its hash and signed by the master key.

use std::fmt::Display;

use chisu_core::codec::{self, V1, Wire};
use chisu_core::environment::Timestamp;
use chisu_core::keys::Purpose;
use chisu_crypto::sm2::{PublicKey, Signature};
use chisu_crypto::sm3;
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use super::{STEP, Tx};
use crate::Error;
use crate::sql::params;

/// One entry of the audit log.
#[derive(Clone, Debug, MlsSize, MlsEncode, MlsDecode)]
pub struct Deed {
    version: V1,
    /// Counts from 1.
    pub number: u64,
    /// When.
    pub at: Timestamp,
    /// Who, as their operating system names them.
    pub operator: String,
    /// What, as the command names it.
    pub action: String,
    /// To whom or to what.
    pub subject: String,
    previous: [u8; 32],
}

#[derive(MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Signed {
    deed: Deed,
    #[mls_codec(with = "codec::signature")]
    signature: Signature,
}

/// Stands for the log up to one entry.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Seal {
    pub number: u64,
    pub at: Timestamp,
    pub hash: [u8; 32],
}

impl Deed {
    /// SM3 of the entry, and so of all before it.
    pub fn hash(&self) -> [u8; 32] {
        sm3::digest(&self.to_wire())
    }

    pub(crate) fn seal(&self) -> Seal {
        Seal { number: self.number, at: self.at, hash: self.hash() }
    }
}

impl Signed {
    /// The entry, if it is the one that comes after `last`.
    pub fn verify(self, last: &Seal, master: &PublicKey) -> Result<Deed, Error> {
        let Self { deed, signature } = self;
        let is_sound = (deed.number, deed.previous) == (last.number + 1, last.hash)
            && Purpose::Audit.verifies(master, &deed.to_wire(), &signature);
        is_sound.then_some(deed).ok_or(Error::AuditBroken(last.number + 1))
    }
}

impl Tx<'_> {
    pub fn record(&mut self, action: &str, subject: impl Display) -> Result<Seal, Error> {
        let Seal { number: last, hash: previous, .. } = self.last_seal()?;
        let (number, operator) = (last + 1, self.options.operator.clone());
        let (action, subject) = (action.into(), subject.to_string());
        let deed = Deed { version: V1, number, at: self.now, operator, action, subject, previous };
        let (seal, signature) = (deed.seal(), self.authority.sign_deed(&deed, &mut self.random));
        let sealed = self.key.seal(&(AUDIT, number), &Signed { deed, signature }, &mut self.random);
        self.sql
            .execute("INSERT INTO audit VALUES (?1, ?2)", &params![number, sealed])
            .map(|()| seal)
    }

    /// A damaged log must not stop a revocation. The break stays, for `audit` to find.
    pub fn last_seal(&mut self) -> Result<Seal, Error> {
        let sql = "SELECT number, value FROM audit ORDER BY number DESC LIMIT 1";
        let (number, sealed) = self.sql.first(sql, &[])?.unwrap_or_default();
        let broken = Seal { number, ..Seal::default() };
        Ok(self.open_deed((number, sealed)).map_or(broken, |signed| signed.deed.seal()))
    }

    /// Some entries, in order.
    pub fn deeds_after(&mut self, number: u64) -> Result<Vec<Result<Signed, Error>>, Error> {
        let sql = "SELECT number, value FROM audit WHERE number > ?1 ORDER BY number LIMIT ?2";
        let rows = self.sql.query(sql, &params![number, STEP])?;
        Ok(rows.into_iter().map(|row| self.open_deed(row)).collect())
    }

    fn open_deed(&self, (number, sealed): (u64, Vec<u8>)) -> Result<Signed, Error> {
        self.key.open(&(AUDIT, number), &sealed).map_err(|_| Error::AuditBroken(number))
    }
}

const AUDIT: &str = "audit";
