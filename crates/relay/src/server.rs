//! Listening: which address to bind and advertise, and the tasks that serve it.

use std::fs::File;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use chisu_core::address::Endpoint;
use chisu_core::limits::{MAX_BATCH, MAX_RELAY_ADDRESSES};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::oneshot;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{sleep, timeout};

use crate::guard::Guard;
use crate::sql::notices;
use crate::store::Mailbox;
use crate::{Error, Relay, Shared, federation, metrics};

/// Where a new relay listens unless told otherwise.
pub const DEFAULT_LISTEN: &str = "127.0.0.1:7443";

/// A listening relay. Dropping it closes the socket and every connection at once, which loses nothing
/// that it has accepted.
pub struct Server {
    address: SocketAddr,
    runtime: Runtime,
    serving: (oneshot::Sender<()>, JoinHandle<()>),
    relay: Arc<Shared>,
    _only_server: Option<File>,
}

impl Server {
    /// The address that it is bound to.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Also answers `/metrics` and `/health` over HTTP, and returns where.
    pub fn serve_metrics(&self, listen: &str) -> Result<SocketAddr, Error> {
        let (listener, address) = bind(&self.runtime, listen)?;
        self.runtime.spawn(metrics::serve(listener, self.relay.clone()));
        Ok(address)
    }

    /// Takes no more connections, and gives the calls under way a few seconds to end.
    pub fn shut_down(self) {
        let (stop, served) = self.serving;
        drop(stop);
        self.relay.writer.allow_waiting(false);
        self.runtime.block_on(async { timeout(GRACE, served).await }).ok();
        self.runtime.shutdown_timeout(GRACE / 5);
    }
}

impl Relay {
    /// Starts serving on threads of its own.
    ///
    /// Without `listen` it binds its last loopback address, or [`DEFAULT_LISTEN`]: never a public
    /// one. Without `advertise` it keeps the addresses that it was last given, or if it never was,
    /// advertises the one that it binds. The nodes of a cluster advertise each other's too.
    pub fn listen(&self, listen: Option<&str>, advertise: &[Endpoint]) -> Result<Server, Error> {
        let (relay, is_alone) = (&self.0, self.0.options.database.is_none());
        if advertise.len() > MAX_RELAY_ADDRESSES {
            return Err(Error::TooManyAddresses);
        }
        // SQLite cannot tell one server of another's mail, so its devices would be left asleep.
        let lock = is_alone.then(|| relay.folder.lock()).transpose()?;
        for some in relay.journal.read()?.chunks(MAX_BATCH).map(<[_]>::to_vec) {
            relay.writer.run_blocking(|tx| some.into_iter().try_for_each(|it| it.replay(tx)))?;
        }

        let known = relay.writer.run_blocking(|tx| tx.addresses())?;
        let remembered = known.loopback.as_ref().filter(|_| is_alone).map(Endpoint::as_str);
        let runtime = Runtime::new().map_err(Error::system)?;
        let (listener, address) = bind(&runtime, listen.or(remembered).unwrap_or(DEFAULT_LISTEN))?;
        let bound = address.to_string().parse::<Endpoint>().ok();
        let own = match advertise {
            [] if known.are_chosen => Vec::new(),
            [] => vec![bound.clone().ok_or(Error::NoAddressToAdvertise(address))?],
            chosen => chosen.to_vec(),
        };
        self.announce(
            own.clone(),
            !advertise.is_empty(),
            bound.filter(|_| address.ip().is_loopback()),
        )?;

        let tls = chisu_link::tls::server_config(relay.authority.link_key());
        let (guard, (stop, stopped)) = (Guard::new(relay.clone()), oneshot::channel());
        runtime.spawn(keep_house(self.clone(), guard.clone(), own));
        let (admit, stopped) = (move |from| guard.admit(from), async { drop(stopped.await) });
        let served = chisu_link::serve(listener, tls.map_err(Error::system)?, admit, stopped);
        let serving = (stop, runtime.spawn(served));
        runtime.spawn(follow_directory(relay.clone()));
        runtime.spawn(federation::run_couriers(relay.clone()));
        if let Some((url, relay)) = relay.options.database.clone().map(|url| (url, relay.clone())) {
            runtime.spawn(notices::listen(url, relay.node, move |changed| {
                relay.writer.stir(changed.map(|ids| ids.into_iter().map(Mailbox).collect()));
            }));
        }
        relay.writer.allow_waiting(true);
        Ok(Server { address, runtime, serving, relay: relay.clone(), _only_server: lock })
    }

    /// Sets the addresses that invitations carry, for a relay that is reached without
    /// [`listen`](Self::listen).
    pub fn advertise(&self, addresses: Vec<Endpoint>) -> Result<(), Error> {
        self.announce(addresses, false, None)
    }

    fn announce(
        &self,
        own: Vec<Endpoint>,
        are_chosen: bool,
        loopback: Option<Endpoint>,
    ) -> Result<(), Error> {
        self.0.writer.run_blocking(move |tx| {
            let mut all = tx.addresses()?;
            (all.are_chosen, all.loopback) =
                (all.are_chosen || are_chosen, loopback.or(all.loopback));
            tx.advertise(&own, all)
        })
    }
}

fn bind(runtime: &Runtime, listen: &str) -> Result<(TcpListener, SocketAddr), Error> {
    let bound = runtime.block_on(TcpListener::bind(listen));
    let bound = bound.and_then(|listener| listener.local_addr().map(|address| (listener, address)));
    bound.map_err(|error| Error::Listen(listen.into(), error.to_string()))
}

async fn keep_house(relay: Relay, guard: Arc<Guard>, own: Vec<Endpoint>) {
    for round in 1.. {
        if round % SWEEP_MINUTES == 1 {
            let (relay, own) = (relay.clone(), own.clone());
            let work = move || relay.sweep().and_then(|()| relay.advertise(own));
            if let Ok(Err(error)) = spawn_blocking(work).await {
                error.log();
            }
        }
        sleep(Duration::from_mins(1)).await;
        guard.tidy();
    }
}

async fn follow_directory(relay: Arc<Shared>) {
    loop {
        relay.follow_directory().await.unwrap_or_else(|error| error.log());
        sleep(Duration::from_secs(1)).await;
    }
}

const SWEEP_MINUTES: u64 = 10;
const GRACE: Duration = Duration::from_secs(3);
