//! The hybrid group `curveSM2MLKEM768`.

use chisu_core::codec::Malformed;
use chisu_core::environment::Random;
use chisu_core::hybrid;
use rustls::crypto::{ActiveKeyExchange, CompletedKeyExchange, SharedSecret, SupportedKxGroup};
use rustls::{Error, NamedGroup, PeerMisbehaved};

#[derive(Debug)]
pub(super) struct CurveSm2MlKem768;

impl SupportedKxGroup for CurveSm2MlKem768 {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let key = hybrid::SecretKey::generate(&mut Random::system());
        Ok(Box::new(ClientShare { share: key.public_bytes(), key }))
    }

    /// A KEM's server share depends on the client's, so the default, which makes it first, fails.
    fn start_and_complete(&self, client_share: &[u8]) -> Result<CompletedKeyExchange, Error> {
        let client = hybrid::PublicKey::from_bytes(client_share).map_err(bad_share)?;
        let (pub_key, secret) = client.encapsulate(&mut Random::system());
        Ok(CompletedKeyExchange { group: GROUP, pub_key, secret: secret.as_slice().into() })
    }

    fn name(&self) -> NamedGroup {
        GROUP
    }
}

struct ClientShare {
    key: hybrid::SecretKey,
    share: Vec<u8>,
}

impl ActiveKeyExchange for ClientShare {
    fn complete(self: Box<Self>, server_share: &[u8]) -> Result<SharedSecret, Error> {
        Ok(self.key.decapsulate(server_share).map_err(bad_share)?.as_slice().into())
    }

    fn pub_key(&self) -> &[u8] {
        &self.share
    }

    fn group(&self) -> NamedGroup {
        GROUP
    }
}

fn bad_share(_: Malformed) -> Error {
    PeerMisbehaved::InvalidKeyShare.into()
}

const GROUP: NamedGroup = NamedGroup::Unknown(0x11ee);
