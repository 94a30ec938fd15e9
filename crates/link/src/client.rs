//! The device's end, over TCP.

use std::io;
use std::sync::{Arc, LazyLock, mpsc};
use std::time::Duration;

use chisu_core::address::Endpoint;
use chisu_core::identity::RelayCard;
use chisu_core::limits::MAX_FRAME_BYTES;
use chisu_crypto::sm2::SecretKey;
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::ClientConfig;
use tokio::net::TcpStream;
use tokio::runtime::Runtime;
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
        let mut failure = LinkError::Unreachable("it has no address".into());
        for address in &relay.addresses {
            let (address, config) = (address.clone(), config.clone());
            let dialled = run(async move {
                let dialled = timeout(CONNECT_TIMEOUT, dial(&address, config)).await;
                dialled.unwrap_or_else(|_| Err(unreachable(&address, "timed out")))
            });
            match dialled {
                Ok(client) => return Ok(Arc::new(Grpc(client))),
                // An impostor matters more than a dead address after it.
                Err(_) if matches!(failure, LinkError::WrongRelayKey(_)) => {}
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }
}

struct Grpc(RelayClient<Channel>);

pub(crate) type Channel =
    BoxCloneSyncService<hyper::Request<Body>, hyper::Response<Incoming>, hyper::Error>;

impl Connection for Grpc {
    fn exchange(&self, request: Request) -> Result<Reply, LinkError> {
        let held = if matches!(request, Request::Wait(_)) { MAX_WAIT } else { Duration::ZERO };
        let client = self.0.clone();
        run(async move {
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

/// Blocks on work that runs on the link's own thread. That thread answers pings between calls, and
/// lets callers block whether or not they are inside a runtime of their own.
fn run<T: Send + 'static>(
    work: impl Future<Output = Result<T, LinkError>> + Send + 'static,
) -> Result<T, LinkError> {
    static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder.worker_threads(1).thread_name("chisu-link").enable_all().build()
    });
    let runtime = RUNTIME.as_ref().map_err(|error| unreachable("no thread", error))?;
    let (sender, receiver) = mpsc::sync_channel(1);
    runtime.spawn(async move { sender.send(work.await).is_ok() });
    receiver.recv().map_err(|_| LinkError::Broken("its thread stopped".into()))?
}

/// For one address: TCP, TLS and HTTP/2 together.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Lets a full batch through at 300 kbit/s.
const CALL_TIMEOUT: Duration = Duration::from_secs(60);
