//! The backup that the primary device keeps on the relay, sealed to the recovery code.
//!
//! It is a series of archives, each of what changed after the one before. A new one swallows those
//! that are not much larger, so there are few of them and each change is uploaded a few times at most.

use std::time::Duration;

use chisu_core::address::Address;
use chisu_core::codec::{self, V1, Wire};
use chisu_core::environment::Timestamp;
use chisu_core::ids::DeviceId;
use chisu_core::keys::Purpose;
use chisu_core::payload::{Blob, Bytes};
use chisu_core::recovery::RecoveryCode;
use chisu_core::sealed::{Header, Identity, Recipient, Sealer};
use chisu_crypto::sm2::SecretKey;
use chisu_link::proto::KeepBackupRequest;
use chisu_link::{LinkError, Refusal};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};
use zeroize::Zeroizing;

use crate::archive::Heir;
use crate::backoff::is_due;
use crate::device::AccountKey;
use crate::vault::{Lock, Tx, record};
use crate::{Client, Error};

/// What the recovery code opens.
#[derive(MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Contents {
    version: V1,
    pub address: Address,
    #[mls_codec(with = "codec::secret_key")]
    pub account: SecretKey,
    /// The device that a restore revokes.
    pub primary: DeviceId,
    pub archives: Vec<Blob>,
}

/// What the primary device knows of its backup.
#[derive(MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Backup {
    /// The public half of the code's key.
    recipient: Bytes,
    /// Each with the revision that it reaches.
    archives: Vec<(u64, Blob)>,
    tried_at: Timestamp,
    /// When to write all of it anew, which drops what has been recalled or edited since.
    rewrite_at: Timestamp,
}
record!(Backup, Backup, ());

impl Backup {
    pub fn new(code: &RecoveryCode) -> Self {
        let (recipient, never) = (Bytes(code.key().public_bytes()), Timestamp::EPOCH);
        Self { recipient, archives: Vec::new(), tried_at: never, rewrite_at: never }
    }

    fn revision(&self) -> Option<u64> {
        self.archives.last().map(|(revision, _)| *revision)
    }
}

impl Contents {
    pub fn open(mut sealed: &[u8], code: &RecoveryCode) -> Result<Self, Error> {
        let mut plain = Zeroizing::new(Vec::with_capacity(sealed.len()));
        let header = Header::read(&mut sealed).map_err(|_| LinkError::BadReply)?;
        let opener = header
            .unlock(&[Identity::Hybrid(&code.key())])
            .map_err(|_| Error::WrongRecoveryCode)?;
        opener.open(sealed, &mut *plain).map_err(|_| LinkError::BadReply)?;
        Self::from_wire(&plain).map_err(Error::Archive)
    }
}

impl Client {
    /// Whether this is the primary device and it keeps a backup.
    pub fn has_recovery_code(&self) -> Result<bool, Error> {
        Ok(self.vault.read(|tx| tx.get::<Backup>(&()))?.is_some())
    }

    /// Seals the backup to `code` from now on. No device keeps the code. An earlier one stops working
    /// with the next [`back_up`](Self::back_up) or sync.
    pub fn set_recovery_code(&mut self, code: &RecoveryCode) -> Result<(), Error> {
        self.account_key()?;
        let _backing_up = Lock::backing_up(self.vault.home())?;
        self.vault.write(|tx| tx.put(&(), &Backup::new(code)))
    }

    /// Brings the backup up to date now. Call it before a short-lived program ends.
    pub fn back_up(&mut self) -> Result<(), Error> {
        self.account_key()?;
        self.write_backup(&Lock::backing_up(self.vault.home())?)
    }

    pub(crate) fn account_key(&self) -> Result<SecretKey, Error> {
        self.vault.read(|tx| tx.get(&()))?.map(|AccountKey(key)| key).ok_or(Error::NotPrimary)
    }

    /// When the backup is next to be written, if there is one.
    pub(crate) fn backup_due(&self, tx: &Tx<'_>) -> Result<Option<Timestamp>, Error> {
        let Some(backup) = tx.get::<Backup>(&())? else { return Ok(None) };
        let (is_stale, soonest) =
            (backup.revision() != Some(tx.revision()?), backup.tried_at + INTERVAL);
        Ok(Some(if is_stale { soonest } else { soonest.max(backup.rewrite_at) }))
    }

    /// Returns why the relay refused it, which must not stop the mail.
    pub(crate) fn back_up_if_due(&mut self) -> Result<Option<Refusal>, Error> {
        let (due, now) = (self.vault.read(|tx| self.backup_due(tx))?, self.device.now());
        if !due.is_some_and(|at| is_due(at, now, REWRITE_INTERVAL)) {
            return Ok(None);
        }
        match Lock::backing_up_if_free(self.vault.home())?.map(|lock| self.write_backup(&lock)) {
            Some(Err(Error::Link(LinkError::Refused(refusal)))) => Ok(Some(refusal)),
            written => written.transpose().map(|_| None),
        }
    }

    fn write_backup(&mut self, _: &Lock) -> Result<(), Error> {
        let (backup, revision) =
            self.vault.read(|tx| Ok((tx.get::<Backup>(&())?, tx.revision()?)))?;
        let (mut backup, now) = (backup.ok_or(Error::NoRecoveryCode)?, self.device.now());
        let must_rewrite = is_due(backup.rewrite_at, now, REWRITE_INTERVAL);
        if !must_rewrite && backup.revision() == Some(revision) {
            return Ok(());
        }
        backup.tried_at = now;
        self.vault.note(|tx| tx.put(&(), &backup))?;
        let kept = if must_rewrite { 0 } else { worth_keeping(&backup.archives) };
        match self.extend_backup(&mut backup, kept) {
            // The relay or this vault has been put back from a copy.
            Err(Error::Link(LinkError::Refused(Refusal::NoSuchBlob))) => {
                self.extend_backup(&mut backup, 0)
            }
            extended => extended,
        }?;
        self.vault.note(|tx| tx.put(&(), &backup))
    }

    fn extend_backup(&mut self, backup: &mut Backup, kept: usize) -> Result<(), Error> {
        backup.archives.truncate(kept);
        if kept == 0 {
            backup.rewrite_at = self.device.now() + REWRITE_INTERVAL;
        }
        let (blob, revision) =
            self.export_archive(backup.revision().unwrap_or(0), Heir::Backup, &|_, _| ())?;
        backup.archives.push((revision, blob));

        let archives: Vec<Blob> = backup.archives.iter().map(|(_, blob)| blob.clone()).collect();
        let blobs = archives.iter().map(|blob| blob.id.to_wire()).collect();
        let (address, account) = (self.address().clone(), self.account_key()?);
        let contents =
            Contents { version: V1, address, account, primary: self.device_id(), archives };
        let (mut sealed, random) = (Vec::new(), &mut self.device.random());
        Sealer::new(&[Recipient::Hybrid(&backup.recipient.0)], random)
            .and_then(|sealer| sealer.seal(&Zeroizing::new(contents.to_wire())[..], &mut sealed))
            .map_err(|error| Error::Internal(error.to_string()))?;
        let signature = Purpose::Backup.sign(&contents.account, &sealed, random).to_bytes().into();
        self.relay.call(KeepBackupRequest { backup: sealed, blobs, signature })?;
        Ok(())
    }
}

/// How many of the first archives are each more than twice all the later ones together.
fn worth_keeping(archives: &[(u64, Blob)]) -> usize {
    let lengths = archives.iter().map(|(_, blob)| blob.length);
    let mut later = SMALL_BYTES + lengths.clone().sum::<u64>();
    let is_large = |length: &u64| {
        later -= length;
        *length > 2 * later
    };
    lengths.take_while(is_large).count()
}

const INTERVAL: Duration = Duration::from_secs(30);
const REWRITE_INTERVAL: Duration = Duration::from_hours(7 * 24);

/// What a new archive is taken to weigh.
const SMALL_BYTES: u64 = 8 << 10;
