//! The calls that enrol devices and read the directory.

use std::time::Duration;

use chisu_core::account::{Listed, Revocation};
use chisu_core::address::{Address, Name};
use chisu_core::codec::Wire;
use chisu_core::environment::Timestamp;
use chisu_core::identity::{Claim, Credential, KeyUse, device_id};
use chisu_core::limits::{
    MAX_BATCH, MAX_KEY_PACKAGE_BYTES, MAX_KEY_PACKAGES, MAX_NAME_BYTES, MAX_REVOCATIONS,
};
use chisu_crypto::sm2::PublicKey;
use chisu_link::Refusal;
use chisu_link::proto::{self, Done};

use super::{Caller, Session, at_most, batch_of, parse, parse_all};
use crate::Error;
use crate::store::Purpose;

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
        let admitted = self.relay.writer.run(move |tx| {
            Ok((tx.admit(listed, token.as_ref(), revocations)?, tx.settings()?.advertised))
        });
        let (mailbox, addresses) = admitted.await?;
        let (relay, uploading) = (self.relay.clone(), Default::default());
        // One key has one device, so a repeated Hello can only name the same caller.
        self.caller.get_or_init(|| Caller {
            relay,
            address,
            account_key,
            device,
            mailbox,
            uploading,
        });
        Ok(proto::HelloReply { addresses: addresses.iter().map(ToString::to_string).collect() })
    }
}

impl Caller {
    pub(super) async fn invite(&self) -> Result<proto::InviteReply, Error> {
        let name = self.address.name.clone();
        let token = self.run(move |tx| tx.invite(name, Purpose::Link, LINK_LIFETIME)).await?;
        Ok(proto::InviteReply { token: token.to_wire() })
    }

    pub(super) async fn publish(&self, request: proto::PublishRequest) -> Result<Done, Error> {
        at_most(request.one_use.len(), MAX_KEY_PACKAGES)?;
        for package in request.one_use.iter().chain(&request.last_resort) {
            at_most(package.len(), MAX_KEY_PACKAGE_BYTES)?;
        }
        let own = self.mailbox;
        self.run(move |tx| tx.publish_packages(own, request)).await.map(|()| Done {})
    }

    pub(super) async fn look_up(
        &self,
        request: proto::LookupRequest,
    ) -> Result<proto::LookupReply, Error> {
        at_most(request.names.len(), MAX_BATCH)?;
        let names = request.names.iter().map(|name| name.parse().map_err(|_| Refusal::Malformed));
        let names: Vec<Name> = names.collect::<Result<_, _>>()?;
        let listings = self.run(move |tx| {
            let encoded =
                |name| Ok(tx.listing(name)?.map(|found| found.to_wire()).unwrap_or_default());
            batch_of(names.iter().map(encoded))
        });
        Ok(proto::LookupReply { listings: listings.await? })
    }

    pub(super) async fn find(
        &self,
        request: proto::FindRequest,
    ) -> Result<proto::FindReply, Error> {
        at_most(request.text.len(), MAX_NAME_BYTES)?;
        self.run(move |tx| tx.find(&request.text)).await
    }

    pub(super) async fn claim(
        &self,
        request: proto::ClaimRequest,
    ) -> Result<proto::ClaimReply, Error> {
        let devices = parse_all(&request.devices, MAX_BATCH)?;
        let packages =
            self.run(move |tx| batch_of(devices.into_iter().map(|d| tx.claim_package(d))));
        Ok(proto::ClaimReply { key_packages: packages.await? })
    }
}

/// Time to carry the link to the other device, and for the history to be uploaded.
const LINK_LIFETIME: Duration = Duration::from_hours(1);

const MAX_NOTE_BYTES: usize = 2 << 10;
