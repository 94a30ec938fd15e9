//! The relay's end, over TCP.

use std::sync::Arc;
use std::time::Duration;

use chisu_core::limits::MAX_FRAME_BYTES;
use chisu_crypto::sm2::PublicKey;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustls::ServerConfig;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tonic::Status;

use crate::proto::relay_server::RelayServer;
use crate::{Call, Refusal, Reply, Request, tls};

/// A relay's state for one connection.
pub trait Session: Send + Sync + 'static {
    /// Answers one call.
    fn handle(&self, request: Request) -> impl Future<Output = Result<Reply, Refusal>> + Send;

    /// Whether the other end has presented a good credential. Others are soon disconnected.
    fn is_authenticated(&self) -> bool;
}

/// Accepts connections until it is dropped, which closes them all. `open` makes each one's session
/// from the key that the other end proved.
pub async fn serve<S: Session>(
    listener: TcpListener,
    config: Arc<ServerConfig>,
    open: impl Fn(Option<PublicKey>) -> S + Clone + Send + 'static,
) {
    let acceptor = TlsAcceptor::from(config);
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                Ok((socket, _)) => {
                    connections.spawn(converse(socket, acceptor.clone(), open.clone()));
                }
                Err(error) => {
                    // Usually the limit on open files, which passes as connections close.
                    tracing::warn!(%error, "cannot accept a connection");
                    sleep(Duration::from_millis(250)).await;
                }
            }
        }
    }
}

async fn converse<S: Session>(
    socket: TcpStream,
    acceptor: TlsAcceptor,
    open: impl Fn(Option<PublicKey>) -> S,
) -> Option<()> {
    socket.set_nodelay(true).ok()?;
    let stream = timeout(HANDSHAKE_TIMEOUT, acceptor.accept(socket)).await.ok()?.ok()?;
    let proved = tls::peer_key(stream.get_ref().1);
    let frame_limit = if proved.is_some() { MAX_FRAME_BYTES } else { MAX_KEYLESS_FRAME_BYTES };
    let session = Arc::new(open(proved));
    let service = RelayServer::new(Service(session.clone())).max_decoding_message_size(frame_limit);

    let connection = hyper::server::conn::http2::Builder::new(TokioExecutor::new())
        .timer(TokioTimer::new())
        .max_concurrent_streams(MAX_CALLS_AT_ONCE)
        .max_frame_size(crate::HTTP2_FRAME_BYTES)
        .keep_alive_interval(PING_INTERVAL)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(service));
    tokio::pin!(connection);
    let closed = timeout(HELLO_TIMEOUT, &mut connection).await.is_ok();
    if !closed && session.is_authenticated() {
        connection.await.ok()?;
    }
    Some(())
}

pub(crate) struct Service<S>(Arc<S>);

impl<S: Session> Service<S> {
    pub(crate) async fn answer<C: Call>(
        &self,
        call: C,
    ) -> Result<tonic::Response<C::Reply>, Status> {
        let reply = self.0.handle(call.into()).await?;
        Ok(tonic::Response::new(C::reply(reply).ok_or(Refusal::Unspecified)?))
    }
}

const MAX_CONNECTIONS: usize = 50_000;
const MAX_CALLS_AT_ONCE: u32 = 8;

/// A connection with no key can only redeem an invitation, which takes under 500 bytes.
const MAX_KEYLESS_FRAME_BYTES: usize = 1 << 10;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const HELLO_TIMEOUT: Duration = Duration::from_secs(30);

/// Finds connections whose other end has vanished.
const PING_INTERVAL: Duration = Duration::from_secs(120);
