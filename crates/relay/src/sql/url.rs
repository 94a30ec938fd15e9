//! Where PostgreSQL is, and connecting to it.

use std::net::IpAddr;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use rustls::{ClientConfig, RootCertStore};
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Client, Config, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::Error;

/// A `postgres://` URL, which may list a primary and its standbys. It is never printed, as it may
/// hold a password.
///
/// A host other than this machine must prove itself by TLS, against the system's certificates,
/// unless the URL says `sslmode=disable`.
#[derive(Clone)]
pub struct DatabaseUrl {
    config: Arc<Config>,
    tls: MakeRustlsConnect,
}

pub(super) type Connection =
    tokio_postgres::Connection<Socket, <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream>;

impl FromStr for DatabaseUrl {
    type Err = Error;

    fn from_str(url: &str) -> Result<Self, Error> {
        let url = url.trim();
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(Error::DatabaseUrl("it does not start with postgres://".into()));
        }
        let mut config: Config = url.parse().map_err(|e| Error::DatabaseUrl(explain(&e)))?;
        let is_local = config.get_hosts().iter().all(is_this_machine)
            && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
        if config.get_ssl_mode() == SslMode::Prefer {
            config.ssl_mode(if is_local { SslMode::Disable } else { SslMode::Require });
        }
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_TIMEOUT);
        }
        config.target_session_attrs(TargetSessionAttrs::ReadWrite).application_name("chisu");

        let mut roots = RootCertStore::empty();
        if config.get_ssl_mode() != SslMode::Disable {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        #[allow(deprecated, reason = "it lacks post-quantum key exchange, and the rows are sealed")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .map_err(Error::system)?
            .with_root_certificates(roots)
            .with_no_client_auth();
        Ok(Self { config: config.into(), tls: MakeRustlsConnect::new(tls) })
    }
}

impl DatabaseUrl {
    pub(super) async fn connect(&self) -> Result<(Client, Connection), tokio_postgres::Error> {
        self.config.connect(self.tls.clone()).await
    }
}

fn is_this_machine(host: &Host) -> bool {
    #[allow(irrefutable_let_patterns, reason = "only Unix has another kind of host")]
    let Host::Tcp(name) = host else { return true };
    name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// The error and its cause, without the server's details, which may quote a row.
pub(super) fn explain(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(refusal), _) => refusal.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

/// For each host.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
