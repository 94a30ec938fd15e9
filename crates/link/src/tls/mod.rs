//! TLS 1.3 with `TLS_SM4_GCM_SM3`, `sm2sig_sm3` and `curveSM2MLKEM768`, and nothing else. Both
//! ends present raw public keys (RFC 7250).

mod key_exchange;
mod raw_keys;
mod suite;

use std::net::Ipv4Addr;
use std::sync::Arc;

use chisu_core::environment::Random;
use chisu_crypto::rand_core::Rng;
use chisu_crypto::sm2::{PublicKey, SecretKey};
use rustls::client::Resumption;
use rustls::crypto::{
    CryptoProvider, GetRandomFailed, KeyProvider, SecureRandom, WebPkiSupportedAlgorithms,
};
use rustls::pki_types::{PrivateKeyDer, ServerName};
use rustls::server::AlwaysResolvesServerRawPublicKeys;
use rustls::sign::SigningKey;
use rustls::{ClientConfig, CommonState, Error, ServerConfig, version};

use self::raw_keys::{AnyClient, ClientKey, OneRelay};
pub use self::raw_keys::{decode_public_key, encode_public_key};

/// The server name to connect with. The key says who the relay is, and for an IP address rustls
/// sends no name, so the domain stays off the wire.
pub fn no_name() -> ServerName<'static> {
    Ipv4Addr::UNSPECIFIED.into()
}

/// A client that accepts `relay` alone, and proves `key` if there is one.
pub fn client_config(
    relay: &PublicKey,
    key: Option<&SecretKey>,
) -> Result<Arc<ClientConfig>, Error> {
    let own_key = ClientKey(key.map(raw_keys::certified).transpose()?);
    let mut config = ClientConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&version::TLS13])?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(OneRelay(*relay)))
        .with_client_cert_resolver(Arc::new(own_key));
    config.alpn_protocols = vec![HTTP2.to_vec()];
    config.resumption = Resumption::disabled();
    Ok(Arc::new(config))
}

/// A server that proves `key`, and lets a client prove any key or none. What that key may do is
/// decided above TLS, from [`peer_key`].
pub fn server_config(key: &SecretKey) -> Result<Arc<ServerConfig>, Error> {
    let own_key = AlwaysResolvesServerRawPublicKeys::new(raw_keys::certified(key)?);
    let mut config = ServerConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&version::TLS13])?
        .with_client_cert_verifier(Arc::new(AnyClient))
        .with_cert_resolver(Arc::new(own_key));
    config.alpn_protocols = vec![HTTP2.to_vec()];
    // Every connection proves its key afresh.
    config.send_tls13_tickets = 0;
    Ok(Arc::new(config))
}

/// The key that the other end of a finished handshake proved.
pub fn peer_key(connection: &CommonState) -> Option<PublicKey> {
    decode_public_key(connection.peer_certificates()?.first()?).ok()
}

fn provider() -> Arc<CryptoProvider> {
    Arc::new(CryptoProvider {
        cipher_suites: vec![suite::TLS_SM4_GCM_SM3],
        kx_groups: vec![&key_exchange::CurveSm2MlKem768],
        signature_verification_algorithms: WebPkiSupportedAlgorithms { all: &[], mapping: &[] },
        secure_random: &System,
        key_provider: &System,
    })
}

#[derive(Debug)]
struct System;

impl SecureRandom for System {
    fn fill(&self, bytes: &mut [u8]) -> Result<(), GetRandomFailed> {
        Random::system().fill_bytes(bytes);
        Ok(())
    }
}

impl KeyProvider for System {
    fn load_private_key(&self, _: PrivateKeyDer<'static>) -> Result<Arc<dyn SigningKey>, Error> {
        Err(Error::General("the link takes its keys as values, not as DER".into()))
    }
}

const HTTP2: &[u8] = b"h2";
