//! Joining a domain. The keys are in the vault before the invitation is spent, so a crash at any
//! point leaves either a good invitation or a device that can finish.

use std::path::Path;

use chisu_core::address::Address;
use chisu_core::codec::{V1, Wire};
use chisu_core::identity::{Claim, KeyUse, device_id};
use chisu_core::ids::DeviceId;
use chisu_core::invitation::Invitation;
use chisu_core::passphrase::PassphraseError;
use chisu_core::private_files;
use chisu_crypto::sm2::certificateless::{self, PartialKey};
use chisu_crypto::sm2::{PublicKey, SecretKey};
use chisu_crypto::sm3;
use chisu_link::{LinkError, Refusal, proto};
use zeroize::Zeroizing;

use crate::device::{AccountKey, Device, Identity};
use crate::relay::Relay;
use crate::vault::{Lock, Vault};
use crate::{Client, Error, Options};

impl Client {
    /// Enrols a new device in `home`, whose vault `passphrase` will lock. After a failure or a
    /// crash, call it again with the same invitation and passphrase.
    pub fn join(
        home: &Path,
        invitation: &Invitation,
        passphrase: &str,
        options: Options,
    ) -> Result<Self, Error> {
        if passphrase.is_empty() {
            return Err(PassphraseError::Empty.into());
        }
        private_files::create_dir(home).map_err(Error::file(home))?;
        let lock = Lock::syncing(home)?;
        let (vault, identity) = enrol(home, invitation, passphrase, &options)?;
        drop(lock);

        let mut client = Self::new(vault, Device::new(identity, options));
        // This publishes the key packages. The account exists either way, and any later sync
        // makes up for a lost connection.
        match client.sync() {
            Ok(_) | Err(Error::Link(_)) => Ok(client),
            Err(error) => Err(error),
        }
    }
}

fn enrol(
    home: &Path,
    invitation: &Invitation,
    passphrase: &str,
    options: &Options,
) -> Result<(Vault, Identity), Error> {
    let random = options.environment.random.clone();
    let mut vault = None;
    if Vault::exists(home)? {
        let existing = match Vault::open(home, passphrase, random.clone()) {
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
    let (identity, account) = redeem(invitation, options)?;
    let vault = match vault {
        Some(vault) => vault,
        None => Vault::create(home, passphrase, options.passphrase_cost, random)?,
    };
    vault.write(|tx| {
        tx.put(&(), &account)?;
        tx.put(&(), &identity)
    })?;
    let identity = confirm(&vault, identity, options)?;
    Ok((vault, identity))
}

/// Makes this device's halves of two keys, gets the authority's, and signs the result.
fn redeem(invitation: &Invitation, options: &Options) -> Result<(Identity, AccountKey), Error> {
    let mut random = options.environment.random.clone();
    let device = DeviceId::random(&mut random);
    let [sign_half, decrypt_half, account] = [(); 3].map(|()| SecretKey::generate(&mut random));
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

    let account_key = *account.public_key();
    let claim = Claim { version: V1, address, device, sign_w, decrypt_w, account_key };
    let credential = claim.sign(domain, &account, &mut random);
    let (relay, joining) = (invitation.relay.clone(), Some(invitation.token.clone()));
    let invited_by = sm3::digest(&*invitation.token);
    Ok((Identity { relay, credential, sign, decrypt, joining, invited_by }, AccountKey(account)))
}

/// Spends the invitation, unless that is done, and notes that it is spent.
fn confirm(vault: &Vault, mut identity: Identity, options: &Options) -> Result<Identity, Error> {
    if identity.joining.is_some() {
        Relay::new(Device::new(identity.clone(), options.clone())).connect()?;
        identity.joining = None;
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
            InvitationUnknown | InvitationUsed | InvitationExpired | InvitationReplaced
        ))
    )
}
