//! The relay's end, over TCP.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use chisu_core::limits::MAX_FRAME_BYTES;
use chisu_crypto::sm2::PublicKey;
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use rustls::ServerConfig;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tonic::Status;
use tower::Service as _;

use crate::gathered::Gathered;
use crate::memory::{Charged, Room, Tab};
use crate::proto::relay_server::RelayServer;
use crate::{Call, Refusal, Reply, Request, tls};

/// A relay's state for one connection.
pub trait Session: Send + Sync + 'static {
    /// Answers one call.
    fn handle(&self, request: Request) -> impl Future<Output = Result<Reply, Refusal>> + Send;

    /// The memory that the other end's calls may hold, once it has proved who it is. Until then
    /// it gets little, and is soon disconnected.
    fn room(&self) -> Option<Room>;
}

/// Accepts connections until `stop`, and returns once their calls have ended. Dropping it closes
/// them at once.
///
/// `admit` is asked before any work is done for a connection. What it returns makes the session
/// from the key that the other end proves.
pub async fn serve<S, Open>(
    listener: TcpListener,
    config: Arc<ServerConfig>,
    admit: impl Fn(IpAddr) -> Option<Open>,
    stop: impl Future<Output = ()>,
) where
    S: Session,
    Open: FnOnce(Option<PublicKey>) -> S + Send + 'static,
{
    let (acceptor, room) = (TlsAcceptor::from(config), Room::new(ALL_CALLS_BYTES));
    let host = Host { acceptor, room, closing: CancellationToken::new() };
    let mut connections = JoinSet::new();
    tokio::pin!(stop);
    loop {
        tokio::select! {
            () = &mut stop => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept() => match accepted {
                Ok((socket, from)) => {
                    if let Some(open) = admit(from.ip()) {
                        connections.spawn(host.clone().converse(socket, open));
                    }
                }
                Err(error) => {
                    // Usually the limit on open files, which passes as connections close.
                    tracing::warn!(%error, "cannot accept a connection");
                    sleep(Duration::from_millis(250)).await;
                }
            }
        }
    }
    drop(listener);
    host.closing.cancel();
    while connections.join_next().await.is_some() {}
}

#[derive(Clone)]
struct Host {
    acceptor: TlsAcceptor,
    room: Room,
    closing: CancellationToken,
}

impl Host {
    async fn converse<S: Session>(
        self,
        socket: TcpStream,
        open: impl FnOnce(Option<PublicKey>) -> S,
    ) -> Option<()> {
        socket.set_nodelay(true).ok()?;
        // Boxed, so that an idle connection does not keep room for its handshake.
        let handshake = Box::pin(timeout(HANDSHAKE_TIMEOUT, self.acceptor.accept(socket)));
        let stream = Box::new(handshake.await.ok()?.ok()?);
        let proved = tls::peer_key(stream.get_ref().1);
        let frame_limit = if proved.is_some() { MAX_FRAME_BYTES } else { MAX_KEYLESS_FRAME_BYTES };
        let session = Arc::new(open(proved));
        let grpc =
            RelayServer::new(Service(session.clone())).max_decoding_message_size(frame_limit);
        let (caller, strangers) = (session.clone(), Room::new(STRANGER_BYTES));
        let service = hyper::service::service_fn(move |request: hyper::Request<Incoming>| {
            let own = caller.room().unwrap_or_else(|| strangers.clone());
            let tab = Tab::open([own, self.room.clone()]);
            let reply = grpc.clone().call(request.map(|body| Charged(body, tab.clone())));
            async move { Ok::<_, Infallible>(reply.await?.map(|body| Charged(body, tab))) }
        });

        let connection = hyper::server::conn::http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .auto_date_header(false)
            .max_concurrent_streams(MAX_CALLS_AT_ONCE)
            .max_frame_size(crate::HTTP2_FRAME_BYTES)
            .keep_alive_interval(PING_INTERVAL)
            .serve_connection(TokioIo::new(Gathered::new(stream)), service);
        tokio::pin!(connection);
        let is_stranger = async {
            sleep(HELLO_TIMEOUT).await;
            session.room().is_none()
        };
        tokio::select! {
            _ = &mut connection => return Some(()),
            true = is_stranger => return None,
            () = self.closing.cancelled() => connection.as_mut().graceful_shutdown(),
        }
        connection.await.ok()
    }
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

const MAX_CALLS_AT_ONCE: u32 = 8;
const ALL_CALLS_BYTES: usize = 256 << 20;

/// The longest `Hello` takes 64 KiB.
const STRANGER_BYTES: usize = 96 << 10;

/// A connection with no key can only redeem an invitation, which takes under 500 bytes.
const MAX_KEYLESS_FRAME_BYTES: usize = 1 << 10;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const HELLO_TIMEOUT: Duration = Duration::from_secs(30);

/// Finds connections whose other end has vanished.
const PING_INTERVAL: Duration = Duration::from_secs(120);
