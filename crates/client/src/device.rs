//! This device's keys, and what it needs to use them.

use std::sync::Arc;

use chisu_core::address::Address;
use chisu_core::codec;
use chisu_core::environment::{Random, Timestamp};
use chisu_core::identity::{Credential, DomainKey, RelayCard};
use chisu_core::ids::DeviceId;
use chisu_core::invitation::Token;
use chisu_core::keys::KeyCache;
use chisu_core::payload::Bytes;
use chisu_core::roster::Author;
use chisu_crypto::sm2::{PublicKey, SecretKey};
use mls_rs_codec::{MlsDecode, MlsEncode, MlsSize};

use crate::Chat;
use crate::options::{Options, Trace};
use crate::vault::record;

/// What enrolment leaves in the vault.
#[derive(Clone, MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct Identity {
    pub relay: RelayCard,
    pub credential: Credential,
    #[mls_codec(with = "codec::secret_key")]
    pub sign: SecretKey,
    #[mls_codec(with = "codec::secret_key")]
    pub decrypt: SecretKey,
    /// The invitation, until the relay has confirmed its use.
    pub joining: Option<Token>,
    /// SM3 of its token, by which a repeated join is known.
    pub invited_by: [u8; 32],
    /// The relay's word that it admitted the account, for a relay that is restored without it.
    pub admission: Bytes,
}

record!(Identity, Identity, ());

/// The account key, apart from the device's own keys because only a primary device has it.
#[derive(MlsSize, MlsEncode, MlsDecode)]
pub(crate) struct AccountKey(#[mls_codec(with = "codec::secret_key")] pub SecretKey);

record!(AccountKey, AccountKey, ());

#[derive(Clone)]
pub(crate) struct Device {
    pub identity: Arc<Identity>,
    pub options: Options,
}

impl Device {
    pub fn new(identity: Identity, options: Options) -> Self {
        Self { identity: Arc::new(identity), options }
    }

    pub fn address(&self) -> &Address {
        &self.identity.credential.claim.address
    }

    pub fn id(&self) -> DeviceId {
        self.identity.credential.claim.device
    }

    pub fn account(&self) -> (&Address, &PublicKey) {
        (self.address(), &self.identity.credential.claim.account_key)
    }

    pub fn author(&self) -> Author<'_> {
        Author { credential: &self.identity.credential, key: &self.identity.sign }
    }

    /// The conversation with oneself, which also keeps the account's devices in step.
    pub fn own_chat(&self) -> Chat {
        self.address().into()
    }

    pub fn domain(&self) -> &DomainKey {
        &self.identity.relay.domain
    }

    pub fn cache(&self) -> &KeyCache {
        &self.options.key_cache
    }

    pub fn now(&self) -> Timestamp {
        self.options.environment.clock.now()
    }

    pub fn random(&self) -> Random {
        self.options.environment.random.clone()
    }

    pub fn trace(&self, trace: Trace<'_>) {
        if let Some(observer) = &self.options.observer {
            observer(trace);
        }
    }
}
