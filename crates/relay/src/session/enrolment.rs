//! The calls that enrol and admit devices.

use std::time::Duration;

use chisu_core::account::{Listed, Revocation};
use chisu_core::address::Address;
use chisu_core::codec::Wire;
use chisu_core::environment::Timestamp;
use chisu_core::identity::{Claim, Credential, KeyUse, device_id};
use chisu_core::limits::MAX_REVOCATIONS;
use chisu_crypto::sm2::PublicKey;
use chisu_link::{Refusal, proto};
use tokio::task::spawn_blocking;

use super::{Caller, Device, Session, at_most, parse, parse_all};
use crate::Error;
use crate::journal::Entry;
use crate::store::{Admission, Mailbox, Proof, Purpose};

impl Session {
    /// Leaves the invitation unspent: a device that crashes before it has saved these keys can ask
    /// again. Keys alone are worth nothing until `Hello` puts their credential in the directory.
    pub(super) async fn redeem(
        &self,
        request: proto::RedeemRequest,
    ) -> Result<proto::RedeemReply, Error> {
        let (token, device) = (parse(&request.token)?, parse(&request.device)?);
        let (name, backup) = self.relay.writer.run(move |tx| tx.invited(&token)).await?;
        let authority = &self.relay.authority;
        let address = Address { name, domain: authority.domain.name.clone() };
        let mut random = self.relay.options.environment.random.clone();
        let mut issue = |key_use: KeyUse, point: &[u8]| {
            let id = device_id(key_use, &address, device);
            let partial = PublicKey::from_bytes(point)
                .and_then(|point| authority.issue(&id, &point, &mut random))
                .map_err(|_| Refusal::Malformed)?;
            let (w, t) = (partial.w().to_bytes().into(), partial.t_bytes().to_vec());
            Ok::<_, Refusal>(Some(proto::PartialKey { w, t }))
        };
        Ok(proto::RedeemReply {
            name: address.name.to_string(),
            sign: issue(KeyUse::Sign, &request.sign_point)?,
            decrypt: issue(KeyUse::Decrypt, &request.decrypt_point)?,
            backup,
        })
    }

    pub(super) async fn meet(
        &self,
        request: proto::MeetRequest,
    ) -> Result<proto::MeetReply, Error> {
        at_most(request.note.len(), MAX_NOTE_BYTES)?;
        let token = parse(&request.token)?;
        let note = self.relay.writer.run(move |tx| tx.meet(&token, request.primary, request.note));
        Ok(proto::MeetReply { note: note.await? })
    }

    pub(super) async fn hello(
        &self,
        request: proto::HelloRequest,
    ) -> Result<proto::HelloReply, Error> {
        let proved = self.proved.ok_or(Refusal::NotAuthenticated)?;
        let credential: Credential = parse(&request.credential)?;
        let token = request.token.as_deref().map(parse).transpose()?;
        let revocations: Vec<Revocation> = parse_all(&request.revocations, MAX_REVOCATIONS)?;
        let Claim { address, device, account_key, .. } = credential.claim.clone();
        let domain = &self.relay.authority.domain;
        let is_own = |gone: &Revocation| {
            (&gone.address, gone.account_key) == (&address, account_key) && gone.is_genuine(domain)
        };
        if !credential.verify(domain).is_ok_and(|keys| keys.sign == proved)
            || !revocations.iter().all(is_own)
        {
            return Err(Refusal::WrongCredential.into());
        }
        let listed = Listed { credential, renewed_at: Timestamp(request.renewed_at) };
        let (key, is_new) = (&self.relay.authority.storage, token.is_some());
        let proof = Proof { token, admission: key.open(&ADMISSION, &request.admission).ok() };
        let entries: Vec<_> = revocations.iter().cloned().map(Entry::Revoked).collect();
        let admitted = self.relay.writer.run(move |tx| {
            Ok((tx.admit(listed, proof, revocations)?, tx.addresses()?.advertised()))
        });
        let (profile, mut addresses) = admitted.await?;
        if !entries.is_empty() {
            let relay = self.relay.clone();
            spawn_blocking(move || relay.journal.keep(entries)).await.map_err(Error::system)??;
        }
        // Each device of a cluster has a node of its own to try first.
        if self.relay.options.database.is_some() && !addresses.is_empty() {
            let turn = usize::from(device.0[0]) % addresses.len();
            addresses.rotate_left(turn);
        }
        let environment = &self.relay.options.environment;
        let admission = Admission { address: address.clone(), account_key, profile };
        let seal = || key.seal(&ADMISSION, &admission, &mut environment.random.clone());
        // One key has one device, so a repeated Hello can only name the same caller.
        self.caller.get_or_init(|| Caller {
            relay: self.relay.clone(),
            mailbox: Mailbox::of_device(key, device),
            domain: address.domain.clone(),
            device: Some(Device {
                address,
                account_key,
                id: device,
                uploading: Default::default(),
            }),
        });
        Ok(proto::HelloReply {
            addresses: addresses.iter().map(ToString::to_string).collect(),
            admission: is_new.then(seal).unwrap_or_default(),
            now: environment.clock.now().0,
        })
    }
}

impl Caller {
    pub(super) async fn invite(&self) -> Result<proto::InviteReply, Error> {
        let name = self.device()?.address.name.clone();
        let token = self.run(move |tx| tx.invite(name, Purpose::Link, LINK_LIFETIME)).await?;
        Ok(proto::InviteReply { token: token.to_wire() })
    }
}

const ADMISSION: &str = "admission";

/// Time to carry the link to the other device, and for the history to be uploaded.
const LINK_LIFETIME: Duration = Duration::from_hours(1);

const MAX_NOTE_BYTES: usize = 2 << 10;
