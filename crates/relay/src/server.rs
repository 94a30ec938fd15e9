//! Listening: which address to bind and advertise, and the threads that serve it.

use std::fs::File;
use std::net::SocketAddr;
use std::time::Duration;

use chisu_core::address::Endpoint;
use chisu_core::limits::MAX_RELAY_ADDRESSES;
use chisu_core::private_files;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

use crate::store::Settings;
use crate::{Error, Relay};

/// Where a new relay listens unless told otherwise.
pub const DEFAULT_LISTEN: &str = "127.0.0.1:7443";

/// A listening relay. Dropping it closes the socket and every connection.
pub struct Server {
    address: SocketAddr,
    _runtime: Runtime,
    _only_server: File,
}

impl Server {
    /// The address that it is bound to.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Relay {
    /// Starts serving on threads of its own. Call it outside any async runtime.
    ///
    /// Without `listen` it binds its last loopback address, or [`DEFAULT_LISTEN`]: never a public
    /// one. Without `advertise` it keeps the addresses that it was last given, or if it never was,
    /// advertises the one that it binds.
    pub fn listen(&self, listen: Option<&str>, advertise: &[Endpoint]) -> Result<Server, Error> {
        if advertise.len() > MAX_RELAY_ADDRESSES {
            return Err(Error::TooManyAddresses);
        }
        // Waiting devices are woken from memory, so a second server would leave them asleep.
        let lock_path = self.0.folder.join("serve.lock");
        let lock = private_files::open(&lock_path).map_err(Error::file(&lock_path))?;
        lock.try_lock().map_err(|_| Error::AlreadyServing(self.0.folder.clone()))?;

        let mut settings = self.0.writer.run_blocking(|tx| tx.settings())?;
        let remembered = settings.loopback.as_ref().map(Endpoint::as_str);
        let listen = listen.or(remembered).unwrap_or(DEFAULT_LISTEN).to_owned();
        let cannot_listen =
            |error: std::io::Error| Error::Listen(listen.clone(), error.to_string());

        let runtime = Runtime::new().map_err(Error::system)?;
        let listener = runtime.block_on(TcpListener::bind(&listen)).map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;
        settings.note_addresses(address, advertise)?;
        self.0.writer.run_blocking(move |tx| tx.put_settings(&settings))?;

        let tls = chisu_link::tls::server_config(self.0.authority.link_key());
        let relay = self.clone();
        runtime.spawn(chisu_link::serve(listener, tls.map_err(Error::system)?, move |key| {
            relay.session(key)
        }));
        runtime.spawn(sweep_forever(self.clone()));
        Ok(Server { address, _runtime: runtime, _only_server: lock })
    }
}

impl Settings {
    fn note_addresses(&mut self, bound: SocketAddr, advertise: &[Endpoint]) -> Result<(), Error> {
        let dialable = bound.to_string().parse::<Endpoint>().ok();
        if bound.ip().is_loopback() {
            self.loopback = dialable.clone();
        }
        if !advertise.is_empty() {
            (self.advertised, self.advertised_by_operator) = (advertise.to_vec(), true);
        } else if !self.advertised_by_operator {
            self.advertised = vec![dialable.ok_or(Error::NoAddressToAdvertise(bound))?];
        }
        Ok(())
    }
}

async fn sweep_forever(relay: Relay) {
    loop {
        let relay = relay.clone();
        if let Ok(Err(error)) = tokio::task::spawn_blocking(move || relay.sweep()).await {
            tracing::error!("{error}");
        }
        tokio::time::sleep(SWEEP_INTERVAL).await;
    }
}

const SWEEP_INTERVAL: Duration = Duration::from_mins(10);
