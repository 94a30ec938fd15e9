//! Where PostgreSQL is, and connecting to it.

use std::net::IpAddr;
use std::str::FromStr;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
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
    hosts: Arc<[Config]>,
    tls: MakeRustlsConnect,
}

pub(super) type Connection =
    tokio_postgres::Connection<Socket, <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream>;

impl FromStr for DatabaseUrl {
    type Err = Error;

    fn from_str(url: &str) -> Result<Self, Error> {
        let hosts = one_for_each_host(url.trim())
            .ok_or_else(|| Error::DatabaseUrl("it does not start with postgres://".into()))?;
        let hosts = hosts.iter().map(|url| config(url)).collect::<Result<Arc<[_]>, _>>()?;
        let mut roots = RootCertStore::empty();
        if hosts.iter().any(|host| host.get_ssl_mode() != SslMode::Disable) {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        #[allow(deprecated, reason = "it lacks post-quantum key exchange, and the rows are sealed")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .map_err(Error::system)?
            .with_root_certificates(roots)
            .with_no_client_auth();
        Ok(Self { hosts, tls: MakeRustlsConnect::new(tls) })
    }
}

impl DatabaseUrl {
    /// Dials all the hosts at once, so that one that hangs cannot hide the one that takes writes.
    pub(super) async fn connect(&self) -> Result<(Client, Connection), Error> {
        let attempts = self.hosts.iter().map(|host| host.connect(self.tls.clone()));
        let (mut attempts, mut causes) = (FuturesUnordered::from_iter(attempts), Vec::new());
        while let Some(attempt) = attempts.next().await {
            match attempt {
                Ok(connected) => return Ok(connected),
                Err(error) => causes.push(explain(&error)),
            }
        }
        causes.dedup();
        Err(Error::Postgres(causes.join("; ")))
    }
}

fn one_for_each_host(url: &str) -> Option<Vec<String>> {
    let rest = url.strip_prefix("postgres://").or_else(|| url.strip_prefix("postgresql://"))?;
    let (user, rest) = rest.split_at(rest.find('@').map_or(0, |at| at + 1));
    let (hosts, tail) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    // The library has one name for both, and this client always verifies.
    let tail = tail.replace("sslmode=verify-full", "sslmode=require");
    Some(hosts.split(',').map(|host| format!("postgres://{user}{host}{tail}")).collect())
}

fn config(url: &str) -> Result<Config, Error> {
    if url.contains("sslrootcert=") {
        return Err(Error::DatabaseUrl(
            "name the sslrootcert file in SSL_CERT_FILE instead".into(),
        ));
    }
    let mut config: Config = url.parse().map_err(|error| Error::DatabaseUrl(explain(&error)))?;
    let is_local = config.get_hosts().iter().all(is_this_machine)
        && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
    if config.get_ssl_mode() == SslMode::Prefer {
        config.ssl_mode(if is_local { SslMode::Disable } else { SslMode::Require });
    }
    config.target_session_attrs(TargetSessionAttrs::ReadWrite).application_name("chisu");
    Ok(config)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_host_keeps_the_rest_of_the_url_and_only_this_machine_goes_without_tls() {
        let hosts = |url: &str| url.parse::<DatabaseUrl>().unwrap().hosts;
        let found = hosts("postgresql://me:a,b@[::1]:1,db.example.org/chat");
        let found: Vec<_> = found
            .iter()
            .map(|it| (it.get_password(), it.get_dbname(), it.get_ssl_mode()))
            .collect();
        let expected = [SslMode::Disable, SslMode::Require]
            .map(|mode| (Some(&b"a,b"[..]), Some("chat"), mode));
        assert_eq!(found, expected);
        assert_eq!(
            hosts("postgres://localhost?sslmode=verify-full")[0].get_ssl_mode(),
            SslMode::Require
        );
    }
}
