//! The device's end, over TCP.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use chisu_core::address::Endpoint;
use chisu_core::identity::RelayCard;
use chisu_core::limits::MAX_FRAME_BYTES;
use chisu_crypto::sm2::SecretKey;
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::ClientConfig;
use tokio::net::TcpStream;
use tokio::runtime::{Handle, Runtime};
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tonic::body::Body;
use tower::util::BoxCloneSyncService;

use crate::proto::relay_client::RelayClient;
use crate::{Connection, LinkError, MAX_WAIT, Reply, Request, Transport, calls, tls};

/// The real transport: TCP, TLS and gRPC.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tcp;

impl Transport for Tcp {
    fn connect(
        &self,
        relay: &RelayCard,
        key: Option<&SecretKey>,
    ) -> Result<Arc<dyn Connection>, LinkError> {
        let relay_key = relay.public_key().map_err(|error| unreachable("its key", error))?;
        let config = tls::client_config(&relay_key, key).map_err(|e| unreachable("TLS", e))?;
        let driver = Driver::new().map_err(|error| unreachable("no socket", error))?;
        let mut failure = LinkError::Unreachable("it has no address".into());
        for address in &relay.addresses {
            let dialled = driver.run(async {
                let dialled = timeout(CONNECT_TIMEOUT, dial(address, config.clone())).await;
                dialled.unwrap_or_else(|_| Err(unreachable(address, "timed out")))
            });
            match dialled {
                Ok(client) => return Ok(Arc::new(Grpc(client, driver))),
                // An impostor matters more than a dead address after it.
                Err(_) if matches!(failure, LinkError::WrongRelayKey(_)) => {}
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }
}

struct Grpc(RelayClient<Channel>, Driver);

/// Runs a connection on the thread of whoever is calling, which saves two wake-ups in each call.
/// Between calls nothing answers the relay's pings, so it closes a connection that lies idle.
struct Driver(Option<Runtime>);

pub(crate) type Channel =
    BoxCloneSyncService<hyper::Request<Body>, hyper::Response<Incoming>, hyper::Error>;

impl Connection for Grpc {
    fn exchange(&self, request: Request) -> Result<Reply, LinkError> {
        let held = if matches!(request, Request::Wait(_)) { MAX_WAIT } else { Duration::ZERO };
        let client = self.0.clone();
        self.1.run(async move {
            let reply = timeout(held + CALL_TIMEOUT, calls::send(client, request)).await;
            Ok(reply.map_err(|_| LinkError::Broken("timed out".into()))??)
        })
    }
}

async fn dial(
    address: &Endpoint,
    config: Arc<ClientConfig>,
) -> Result<RelayClient<Channel>, LinkError> {
    let failed = |error: io::Error| match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(_)) => LinkError::WrongRelayKey(address.clone()),
        _ => unreachable(address, error),
    };
    let socket = TcpStream::connect(address.as_str()).await.map_err(failed)?;
    socket.set_nodelay(true).map_err(failed)?;
    let stream =
        TlsConnector::from(config).connect(tls::no_name(), socket).await.map_err(failed)?;
    let (sender, connection) = hyper::client::conn::http2::Builder::new(TokioExecutor::new())
        .max_frame_size(crate::HTTP2_FRAME_BYTES)
        .handshake(TokioIo::new(stream))
        .await
        .map_err(|error| unreachable(address, error))?;
    tokio::spawn(connection);
    let channel =
        Channel::new(tower::service_fn(move |request| sender.clone().send_request(request)));
    let client = RelayClient::with_origin(channel, hyper::Uri::from_static("https://relay"));
    Ok(client.max_decoding_message_size(MAX_FRAME_BYTES))
}

fn unreachable(what: impl std::fmt::Display, cause: impl std::fmt::Display) -> LinkError {
    LinkError::Unreachable(format!("{what}: {cause}"))
}

impl Driver {
    fn new() -> io::Result<Self> {
        Ok(Self(Some(tokio::runtime::Builder::new_current_thread().enable_all().build()?)))
    }

    fn run<T: Send>(
        &self,
        work: impl Future<Output = Result<T, LinkError>> + Send,
    ) -> Result<T, LinkError> {
        let stopped = || LinkError::Broken("its thread stopped".into());
        let runtime = self.0.as_ref().ok_or_else(stopped)?;
        if Handle::try_current().is_err() {
            return runtime.block_on(work);
        }
        // A thread that is inside a runtime of the caller's may not block on another.
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().spawn_scoped(scope, || runtime.block_on(work));
            thread.ok().and_then(|thread| thread.join().ok()).ok_or_else(stopped)?
        })
    }
}

impl Drop for Driver {
    /// A plain drop would wait for a name that is still being resolved, and panic inside a runtime.
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// For one address: TCP, TLS and HTTP/2 together.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Lets a full batch through at 300 kbit/s.
const CALL_TIMEOUT: Duration = Duration::from_secs(60);
