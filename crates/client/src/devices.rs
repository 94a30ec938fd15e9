//! The account's devices: listing, revoking, and the primary's side of linking one.

use std::time::{Duration, Instant};

use chisu_core::account::{Listed, Listing, Revocation};
use chisu_core::codec::{self, V1, Wire};
use chisu_core::environment::Timestamp;
use chisu_core::identity::{Claim, Credential};
use chisu_core::ids::DeviceId;
use chisu_core::invitation::Invitation;
use chisu_core::limits::{MAX_DEVICES, MAX_REVOCATIONS};
use chisu_core::payload::Blob;
use chisu_core::secret::Secret;
use chisu_core::storage_key::StorageKey;
use chisu_crypto::sm2::PublicKey;
use chisu_link::proto::{InviteRequest, MeetRequest};
use chisu_link::{LinkError, Refusal};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use crate::archive::Heir;
use crate::contacts::{Life, Pin};
use crate::thread::review_everywhere;
use crate::vault::Lock;
use crate::{Client, Error, Meter};

/// One of this account's devices.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OwnDevice {
    /// Its id.
    pub id: DeviceId,
    /// It is this one.
    pub is_this: bool,
    /// It has been shut out.
    pub is_revoked: bool,
    /// When it joined, or last found its vault to be an old copy. `None` if it never finished joining.
    pub since: Option<Timestamp>,
}

/// A link that waits for its device.
pub struct Link {
    invitation: Invitation,
    channel: StorageKey,
    /// The device that came, and the answer for it.
    answer: Option<(DeviceId, Vec<u8>)>,
}

/// A new device's note to its primary.
#[derive(MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Petition {
    pub device: DeviceId,
    #[mls_codec(with = "codec::point")]
    pub sign_w: PublicKey,
    #[mls_codec(with = "codec::point")]
    pub decrypt_w: PublicKey,
}

/// The primary's answer: the device's credential, and the account's history.
pub(crate) type Grant = (Credential, Blob);

/// What each note is sealed for, so that the relay cannot reflect one.
pub(crate) const PETITION: &str = "petition";
pub(crate) const GRANT: &str = "grant";

pub(crate) const MEETING_PAUSE: Duration = Duration::from_millis(100);

impl Link {
    /// What the new device joins with. Whoever has it within the hour gets the account's history.
    pub fn invitation(&self) -> &Invitation {
        &self.invitation
    }
}

impl Client {
    /// Whether this device has the account key, and so can link, revoke and back up.
    pub fn is_primary(&self) -> Result<bool, Error> {
        match self.account_key() {
            Err(Error::NotPrimary) => Ok(false),
            key => key.map(|_| true),
        }
    }

    /// The account's devices as of the last sync, oldest first.
    pub fn devices(&self) -> Result<Vec<OwnDevice>, Error> {
        let known = self.pin(self.address())?.map(|own| own.pinned.devices).unwrap_or_default();
        let devices = known.iter().map(|known| OwnDevice {
            id: known.keys.device,
            is_this: known.keys.device == self.device_id(),
            is_revoked: known.life != Life::Active,
            since: Some(known.renewed_at).filter(|at| *at > Timestamp::EPOCH),
        });
        Ok(devices.collect())
    }

    /// Shuts one of the account's other devices out. The next sync tells the relay, which tells
    /// every sender before they next send.
    pub fn revoke_device(&mut self, id: DeviceId) -> Result<(), Error> {
        let account = self.account_key()?;
        if id == self.device_id() {
            return Err(Error::OwnDevice);
        }
        if self.devices()?.iter().all(|device| device.id != id) {
            return Err(Error::NoSuchDevice(id));
        }
        let gone =
            Revocation::sign(self.device.account(), Some(id), &account, &mut self.device.random());
        self.learn_of_self(&Listing {
            devices: Vec::new(),
            revocations: vec![gone],
            ..Listing::default()
        })
    }

    /// Makes a link for one new device, which voids any earlier one. Then call
    /// [`finish_link`](Self::finish_link).
    pub fn start_link(&mut self) -> Result<Link, Error> {
        self.account_key()?;
        self.sync()?;
        let devices = self.devices()?;
        if devices.iter().filter(|device| !device.is_revoked).count() >= MAX_DEVICES
            || devices.len() >= MAX_REVOCATIONS - MAX_DEVICES
        {
            return Err(LinkError::from(Refusal::TooManyDevices).into());
        }
        let token = self.relay.call(InviteRequest {})?.token;
        let token = Wire::from_wire(&token).map_err(|_| LinkError::BadReply)?;
        let secret = Secret::random(&mut self.device.random());
        let (channel, relay) = (StorageKey::new(&*secret), self.relay.card().clone());
        let invitation = Invitation { version: V1, relay, token, channel: Some(secret) };
        Ok(Link { invitation, channel, answer: None })
    }

    /// Waits for the new device, gives it the history, and adds it to every conversation. If it
    /// begins to join and does not finish in time, it is revoked.
    pub fn finish_link(
        &mut self,
        mut link: Link,
        patience: Duration,
        meter: Meter<'_>,
    ) -> Result<DeviceId, Error> {
        let (start, mut failure) = (Instant::now(), Error::LinkTimedOut);
        while start.elapsed() < patience {
            match self.poll_link(&mut link, meter) {
                Ok(Some(device)) => return Ok(device),
                Ok(None) | Err(Error::Link(LinkError::Broken(_) | LinkError::Unreachable(_))) => {
                    std::thread::sleep(MEETING_PAUSE);
                }
                Err(error) => {
                    failure = error;
                    break;
                }
            }
        }
        link.answer.map(|(device, _)| self.revoke_device(device)).transpose()?;
        Err(failure)
    }

    /// One turn of [`finish_link`](Self::finish_link). Returns the device once it is in.
    pub fn poll_link(
        &mut self,
        link: &mut Link,
        meter: Meter<'_>,
    ) -> Result<Option<DeviceId>, Error> {
        let token = link.invitation.token.to_wire();
        let note = link.answer.as_ref().map(|(_, note)| note.clone()).unwrap_or_default();
        match (self.relay.call(MeetRequest { token, primary: true, note }), &link.answer) {
            (Err(LinkError::Refused(Refusal::InvitationUsed)), Some((id, _))) => {
                self.sync()?;
                let is_in = |device: &OwnDevice| device.id == *id && device.since.is_some();
                Ok(self.devices()?.iter().any(is_in).then_some(*id))
            }
            (reply, None) => match link.channel.open(&PETITION, &reply?.note) {
                Ok(petition) => {
                    self.grant(link, &petition, meter).and_then(|()| self.poll_link(link, meter))
                }
                Err(_) => Ok(None),
            },
            (reply, Some(_)) => Ok(reply.map(|_| None)?),
        }
    }

    fn grant(
        &mut self,
        link: &mut Link,
        petition: &Petition,
        meter: Meter<'_>,
    ) -> Result<(), Error> {
        let (&Petition { device, sign_w, decrypt_w }, random) =
            (petition, &mut self.device.random());
        let claim =
            Claim { device, sign_w, decrypt_w, ..self.device.identity.credential.claim.clone() };
        let credential = claim.sign(self.device.domain(), &self.account_key()?, random);
        // It is listed here first, so that it can be revoked whatever happens next.
        let listed = Listed { credential: credential.clone(), renewed_at: Timestamp::EPOCH };
        self.learn_of_self(&Listing {
            devices: vec![listed],
            revocations: Vec::new(),
            ..Listing::default()
        })?;
        let grant: Grant = (credential, self.export_archive(0, Heir::Sibling, meter)?.0);
        link.answer = Some((device, link.channel.seal(&GRANT, &grant, random)));
        Ok(())
    }

    pub(crate) fn learn_of_self(&self, listing: &Listing) -> Result<(), Error> {
        let (_not_syncing, own) = (Lock::syncing(self.vault.home())?, self.address());
        self.vault.write(|tx| {
            Pin::learn(tx, &self.device, own, listing)?;
            review_everywhere(tx, &self.device, std::slice::from_ref(own))
        })
    }
}
