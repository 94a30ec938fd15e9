//! Joining a domain: as a new account, as a further device of one, or in place of its lost primary.
//!
//! The keys are in the vault before the invitation is spent, so a crash at any point leaves either a
//! good invitation or a device that can finish.

use std::path::Path;
use std::time::{Duration, Instant};

use chisu_core::account::{Listed, Listing, Revocation};
use chisu_core::address::Address;
use chisu_core::codec::{V1, Wire};
use chisu_core::environment::Timestamp;
use chisu_core::identity::{Claim, Credential, KeyUse, device_id};
use chisu_core::ids::DeviceId;
use chisu_core::invitation::Invitation;
use chisu_core::passphrase::PassphraseError;
use chisu_core::payload::{Blob, Bytes};
use chisu_core::private_files;
use chisu_core::recovery::RecoveryCode;
use chisu_core::storage_key::StorageKey;
use chisu_crypto::sm2::certificateless::{self, PartialKey};
use chisu_crypto::sm2::{PublicKey, SecretKey};
use chisu_crypto::sm3;
use chisu_link::{LinkError, Refusal, proto};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};
use zeroize::Zeroizing;

use crate::backup::{Backup, Contents};
use crate::device::{AccountKey, Device, Identity};
use crate::devices::{GRANT, Grant, MEETING_PAUSE, PETITION, Petition};
use crate::files::blobs::is_gone;
use crate::relay::{Announcement, Relay};
use crate::sync::Progress;
use crate::vault::{Lock, Tx, Vault, record};
use crate::{Client, Error, Event, Options};

/// What a new device must still take in. Until then it takes no mail, so that history keeps its order.
#[derive(Default, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Inheritance {
    archives: Vec<Blob>,
    /// Of the primary that this device replaces.
    revocations: Vec<Revocation>,
}
record!(Inheritance, Inheritance, ());

/// All that goes into a new vault.
struct Enrolment {
    identity: Identity,
    inheritance: Inheritance,
    account: Option<AccountKey>,
    backup: Option<Backup>,
}

impl Client {
    /// Enrols a new device in `home`, whose vault `passphrase` will lock: a new account's first, or
    /// with a link from [`start_link`](Self::start_link), a further one. After a failure or a crash,
    /// call it again with the same invitation and passphrase.
    ///
    /// A new account has no backup until it is given a [recovery code](Self::set_recovery_code).
    pub fn join(
        home: &Path,
        invitation: &Invitation,
        passphrase: &str,
        options: Options,
    ) -> Result<Self, Error> {
        Self::enter(home, invitation, None, passphrase, options)
    }

    /// As [`join`](Self::join), for an account whose primary device is lost. This one takes its place
    /// and its history, under the same account key and code, and the old one is revoked.
    pub fn restore(
        home: &Path,
        invitation: &Invitation,
        code: &RecoveryCode,
        passphrase: &str,
        options: Options,
    ) -> Result<Self, Error> {
        Self::enter(home, invitation, Some(code), passphrase, options)
    }

    fn enter(
        home: &Path,
        invitation: &Invitation,
        code: Option<&RecoveryCode>,
        passphrase: &str,
        options: Options,
    ) -> Result<Self, Error> {
        if passphrase.is_empty() {
            return Err(PassphraseError::Empty.into());
        }
        private_files::create_dir(home).map_err(Error::file(home))?;
        let lock = Lock::syncing(home)?;
        let (vault, identity) = enrol(home, invitation, code, passphrase, &options)?;
        drop(lock);

        let mut client = Self::new(vault, Device::new(identity, options));
        client.inherit()?;
        // This publishes the key packages. The account exists either way, and any later sync
        // makes up for a lost connection.
        match client.sync() {
            Ok(_) | Err(Error::Link(_)) => Ok(client),
            Err(error) => Err(error),
        }
    }

    fn inherit(&mut self) -> Result<(), Error> {
        let Some(mut left) = self.vault.read(|tx| tx.get::<Inheritance>(&()))? else {
            return Ok(());
        };
        let (is_restored, mut is_lost) = (!left.revocations.is_empty(), false);
        while !left.archives.is_empty() {
            let archive = left.archives.remove(0);
            match self.import_archive(&archive, &|_, _| (), |tx| tx.put(&(), &left)) {
                Err(error) if is_gone(&error) => is_lost = true,
                imported => imported?,
            }
        }
        self.vault.write(Self::mark_all_shown)?;
        let credential = self.device.identity.credential.clone();
        let devices = vec![Listed { credential, renewed_at: Timestamp::EPOCH }];
        self.learn_of_self(&Listing {
            devices,
            revocations: left.revocations,
            ..Listing::default()
        })?;
        self.vault.write(|tx| {
            let events =
                [is_restored.then_some(Event::Restored), is_lost.then_some(Event::HistoryLost)];
            for event in events.into_iter().flatten() {
                tx.add_event(&self.device.own_chat(), self.address(), event, self.device.now())?;
            }
            tx.update(&(), |progress: &mut Progress| progress.retiring = true)?;
            tx.remove::<Inheritance>(&())
        })
    }
}

fn enrol(
    home: &Path,
    invitation: &Invitation,
    code: Option<&RecoveryCode>,
    passphrase: &str,
    options: &Options,
) -> Result<(Vault, Identity), Error> {
    let mut vault = None;
    if Vault::exists(home)? {
        let existing = match Vault::open(home, passphrase, options) {
            Err(Error::Passphrase(_)) => return Err(Error::AlreadyJoined(home.into())),
            opened => vault.insert(opened?),
        };
        if let Some(identity) = existing.read(|tx| tx.get::<Identity>(&()))? {
            let same_link = identity.invited_by == sm3::digest(&*invitation.token);
            // The relay may know these keys already, so they are replaced only once it says no.
            match confirm(existing, identity, options) {
                Ok(identity) if same_link => return Ok((existing.try_clone()?, identity)),
                Ok(_) => return Err(Error::AlreadyJoined(home.into())),
                Err(error) if same_link || !is_final(&error) => return Err(error),
                Err(_) => {}
            }
        }
    }
    let enrolment = redeem(invitation, code, options)?;
    let vault = match vault {
        Some(vault) => vault,
        None => Vault::create(home, passphrase, options)?,
    };
    vault.write(|tx| enrolment.store(tx))?;
    let identity = confirm(&vault, enrolment.identity, options)?;
    Ok((vault, identity))
}

impl Enrolment {
    fn store(&self, tx: &Tx<'_>) -> Result<(), Error> {
        self.account
            .as_ref()
            .map_or_else(|| tx.remove::<AccountKey>(&()), |key| tx.put(&(), key))?;
        self.backup
            .as_ref()
            .map_or_else(|| tx.remove::<Backup>(&()), |backup| tx.put(&(), backup))?;
        tx.put(&(), &self.inheritance)?;
        tx.put(&(), &self.identity)
    }
}

/// Makes this device's halves of two keys, gets the authority's, and has the account key sign them.
fn redeem(
    invitation: &Invitation,
    code: Option<&RecoveryCode>,
    options: &Options,
) -> Result<Enrolment, Error> {
    let random = &mut options.environment.random.clone();
    let device = DeviceId::random(random).at(invitation.relay.domain.route());
    let [sign_half, decrypt_half] = [(); 2].map(|()| SecretKey::generate(random));
    let reply = options.transport.connect(&invitation.relay, None)?.call(proto::RedeemRequest {
        token: invitation.token.to_wire(),
        device: device.to_wire(),
        sign_point: sign_half.public_key().to_bytes().into(),
        decrypt_point: decrypt_half.public_key().to_bytes().into(),
    })?;

    let domain = &invitation.relay.domain;
    let name = reply.name.parse().map_err(|_| LinkError::BadReply)?;
    let address = Address { name, domain: domain.name.clone() };
    let complete = |key_use: KeyUse, half: &SecretKey, partial: Option<proto::PartialKey>| {
        let proto::PartialKey { w, t } = partial?;
        let partial =
            PartialKey::from_parts(PublicKey::from_bytes(&w).ok()?, &Zeroizing::new(t)).ok()?;
        let id = device_id(key_use, &address, device);
        Some((*partial.w(), certificateless::complete(half, &partial, &id, &domain.master).ok()?))
    };
    let ((sign_w, sign), (decrypt_w, decrypt)) = complete(KeyUse::Sign, &sign_half, reply.sign)
        .zip(complete(KeyUse::Decrypt, &decrypt_half, reply.decrypt))
        .ok_or(LinkError::BadReply)?;

    let mut inheritance = Inheritance::default();
    let claim = |account_key| Claim {
        version: V1,
        address: address.clone(),
        device,
        sign_w,
        decrypt_w,
        account_key,
    };
    let mut by_own = |account: SecretKey| {
        (claim(*account.public_key()).sign(domain, &account, random), Some(AccountKey(account)))
    };
    let (credential, account) = match (&invitation.channel, reply.backup, code) {
        (None, None, None) => by_own(SecretKey::generate(&mut options.environment.random.clone())),
        (None, Some(_), None) => return Err(Error::NeedsRecoveryCode),
        (None, Some(sealed), Some(code)) => {
            let contents = Some(Contents::open(&sealed, code)?).filter(|it| it.address == address);
            let Contents { account, primary, archives, .. } =
                contents.ok_or(Error::WrongRecoveryCode)?;
            let (own, random) =
                ((&address, account.public_key()), &mut options.environment.random.clone());
            let revocations = vec![Revocation::sign(own, Some(primary), &account, random)];
            inheritance = Inheritance { archives, revocations };
            by_own(account)
        }
        (Some(channel), _, None) => {
            let petition = Petition { device, sign_w, decrypt_w };
            let (credential, history) =
                meet(invitation, &StorageKey::new(&**channel), &petition, options)?;
            inheritance.archives.push(history);
            let is_ours = |it: &Credential| {
                it.claim == claim(it.claim.account_key) && it.verify(domain).is_ok()
            };
            // It is another's if somebody else has used the link first.
            (
                Some(credential).filter(is_ours).ok_or(LinkError::from(Refusal::InvitationUsed))?,
                None,
            )
        }
        (_, _, Some(_)) => return Err(Error::NotARestore),
    };
    let (relay, joining) = (invitation.relay.clone(), Some(invitation.token.clone()));
    let invited_by = sm3::digest(&*invitation.token);
    let admission = Bytes::default();
    let identity = Identity { relay, credential, sign, decrypt, joining, invited_by, admission };
    Ok(Enrolment { identity, inheritance, account, backup: code.map(Backup::new) })
}

/// Leaves a petition for the primary device, and waits for its answer.
fn meet(
    invitation: &Invitation,
    channel: &StorageKey,
    petition: &Petition,
    options: &Options,
) -> Result<Grant, Error> {
    let note = channel.seal(&PETITION, petition, &mut options.environment.random.clone());
    let request = proto::MeetRequest { token: invitation.token.to_wire(), primary: false, note };
    let (start, mut connection) =
        (Instant::now(), options.transport.connect(&invitation.relay, None)?);
    while start.elapsed() < MEETING_PATIENCE {
        match connection.call(request.clone()) {
            // The relay soon closes a connection that has no key.
            Err(LinkError::Broken(_)) => {
                connection = options.transport.connect(&invitation.relay, None)?
            }
            reply => match channel.open(&GRANT, &reply?.note) {
                Ok(grant) => return Ok(grant),
                Err(_) => std::thread::sleep(MEETING_PAUSE),
            },
        }
    }
    Err(Error::LinkTimedOut)
}

/// Spends the invitation, unless that is done, and notes that it is spent.
fn confirm(vault: &Vault, mut identity: Identity, options: &Options) -> Result<Identity, Error> {
    if identity.joining.is_some() {
        let Inheritance { revocations, .. } = vault.read(|tx| tx.get(&()))?.unwrap_or_default();
        let mut relay = Relay::new(Device::new(identity.clone(), options.clone()));
        relay.announce(Announcement { revocations, ..Announcement::default() });
        (identity.admission, identity.joining) = (Bytes(relay.connect()?.1.admission), None);
        vault.write(|tx| tx.put(&(), &identity))?;
    }
    Ok(identity)
}

/// Whether the relay has said that these keys will never be admitted.
fn is_final(error: &Error) -> bool {
    use Refusal::*;
    matches!(
        error,
        Error::Link(LinkError::Refused(
            InvitationUnknown | InvitationUsed | InvitationExpired | InvitationReplaced | Revoked
        ))
    )
}

/// Time for the primary to upload a long history.
const MEETING_PATIENCE: Duration = Duration::from_mins(10);
