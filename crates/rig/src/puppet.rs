//! As much of a device as a relay can see: keys and a credential, with no vault and no MLS.

use std::sync::Arc;

use anyhow::Context;
use chisu_core::codec::{V1, Wire};
use chisu_core::envelope::{self, Envelope, Recipient, SC2_LEN};
use chisu_core::environment::Random;
use chisu_core::identity::{Claim, Credential, KeyUse, RelayCard, device_id};
use chisu_core::ids::DeviceId;
use chisu_core::invitation::Invitation;
use chisu_crypto::sm2::certificateless::{self, PartialKey};
use chisu_crypto::sm2::{PublicKey, SecretKey};
use chisu_crypto::sm3;
use chisu_link::proto::{HelloRequest, RedeemRequest};
use chisu_link::{Connection, Line, LinkError, Tcp, Transport};

/// A device that makes its calls by hand.
#[derive(Clone)]
pub struct Puppet {
    /// Its relay.
    pub card: RelayCard,
    /// Who it says that it is.
    pub credential: Credential,
    /// The key that it proves.
    pub sign: SecretKey,
}

impl Puppet {
    /// Gets keys, and uses the invitation up.
    pub fn enrol(invitation: &Invitation) -> anyhow::Result<Self> {
        let puppet = Self::redeem(invitation)?;
        puppet.connect_by(Some(invitation))?;
        Ok(puppet)
    }

    /// Gets keys, and leaves the invitation unspent.
    pub fn redeem(invitation: &Invitation) -> anyhow::Result<Self> {
        let (card, random) = (invitation.relay.clone(), &mut Random::system());
        let device = DeviceId::random(random).at(card.domain.route());
        let half = SecretKey::generate(random);
        let point = half.public_key().to_bytes().to_vec();
        let reply = Tcp.connect(&card, None)?.call(RedeemRequest {
            token: invitation.token.to_wire(),
            device: device.to_wire(),
            sign_point: point.clone(),
            decrypt_point: point,
        })?;
        let address = format!("{}@{}", reply.name, card.domain.name).parse()?;
        let issued = reply.sign.context("the relay issued no key")?;
        let w = PublicKey::from_bytes(&issued.w)?;
        let partial = PartialKey::from_parts(w, &issued.t)?;
        let id = device_id(KeyUse::Sign, &address, device);
        let sign = certificateless::complete(&half, &partial, &id, &card.domain.master)?;
        let account_key = *half.public_key();
        let claim = Claim { version: V1, address, device, sign_w: w, decrypt_w: w, account_key };
        Ok(Self { credential: claim.sign(&card.domain, &half, random), card, sign })
    }

    /// Its id.
    pub fn device(&self) -> DeviceId {
        self.credential.claim.device
    }

    /// Connects, and says who it is.
    pub fn connect(&self) -> Result<Arc<dyn Connection>, LinkError> {
        self.connect_by(None)
    }

    /// As [`connect`](Self::connect), perhaps with an invitation to use up.
    pub fn connect_by(
        &self,
        invitation: Option<&Invitation>,
    ) -> Result<Arc<dyn Connection>, LinkError> {
        let connection = Tcp.connect(&self.card, Some(&self.sign))?;
        let token = invitation.map(|invitation| invitation.token.to_wire());
        connection.call(HelloRequest { token, ..self.hello() }).map(|_| connection)
    }

    /// As [`connect`](Self::connect), for a task.
    pub async fn dial(&self) -> Result<Line, LinkError> {
        let line = Line::dial(&self.card, Some(&self.sign)).await?;
        line.call(self.hello()).await.map(|_| line)
    }

    /// Its first call.
    pub fn hello(&self) -> HelloRequest {
        HelloRequest { credential: self.credential.to_wire(), ..HelloRequest::default() }
    }
}

/// `sc1` for each device, under a good SC3, which is all that a relay can check.
pub fn envelope(sc1: Vec<u8>, devices: &[DeviceId]) -> Vec<u8> {
    let sc2 = [2; SC2_LEN];
    let sc3 = envelope::sc3(&sm3::digest(&sc1), &sc2);
    let recipients = devices.iter().map(|&device| Recipient { device, sc2, sc3 }).collect();
    Envelope { version: V1, sc1, recipients }.to_wire()
}
