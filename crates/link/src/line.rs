//! The calling end of a connection, for async callers.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use chisu_core::address::Endpoint;
use chisu_core::identity::RelayCard;
use chisu_core::limits::MAX_FRAME_BYTES;
use chisu_crypto::sm2::SecretKey;
use hyper::body::Incoming;
use hyper::client::conn::http2::{self, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::ClientConfig;
use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};
use tokio_rustls::TlsConnector;
use tonic::Status;
use tonic::body::Body;
use tower::util::BoxCloneSyncService;

use crate::gathered::Gathered;
use crate::proto::relay_client::RelayClient;
use crate::{Call, LinkError, MAX_WAIT, Reply, Request, calls, tls};

/// One connection to a relay. Clones share it, and it closes with the last.
#[derive(Clone)]
pub struct Line {
    sender: SendRequest<Body>,
    /// From then on, a node that is slow to answer is given up for another.
    doubted_from: Option<Instant>,
}

pub(crate) type Channel =
    BoxCloneSyncService<hyper::Request<Body>, hyper::Response<Incoming>, Status>;

impl Line {
    /// Connects to whichever of the relay's addresses answers first, proving `key` if there is one.
    /// Each has a head start on the next.
    pub async fn dial(relay: &RelayCard, key: Option<&SecretKey>) -> Result<Self, LinkError> {
        let relay_key = relay.public_key().map_err(|error| unreachable("its key", error))?;
        let config = tls::client_config(&relay_key, key).map_err(|e| unreachable("TLS", e))?;
        let has_others = relay.addresses.len() > 1;
        let mut failure = LinkError::Unreachable("it has no address".into());
        let (mut untried, mut attempts) = (relay.addresses.iter().cloned(), JoinSet::new());
        loop {
            if let Some((address, config)) = untried.next().map(|it| (it, config.clone())) {
                attempts.spawn(async move {
                    let dialled =
                        timeout(CONNECT_TIMEOUT, dial(&address, config, has_others)).await;
                    dialled.unwrap_or_else(|_| Err(unreachable(&address, "timed out")))
                });
            }
            let ended = tokio::select! {
                ended = attempts.join_next() => ended,
                () = sleep(HEAD_START), if untried.len() > 0 => continue,
            };
            match ended {
                Some(Ok(Ok(sender))) => {
                    let doubted_from = has_others.then(|| Instant::now() + FRESH);
                    return Ok(Self { sender, doubted_from });
                }
                // An impostor matters more than a dead address after it.
                Some(Ok(Err(error))) if !matches!(failure, LinkError::WrongRelayKey(_)) => {
                    failure = error;
                }
                Some(_) => {}
                None => return Err(failure),
            }
        }
    }

    /// Makes one call, with the reply's type.
    pub async fn call<C: Call>(&self, call: C) -> Result<C::Reply, LinkError> {
        C::reply(self.exchange(call.into()).await?).ok_or(LinkError::BadReply)
    }

    /// Makes one call.
    pub async fn exchange(&self, request: Request) -> Result<Reply, LinkError> {
        let held = Duration::from_millis(match &request {
            Request::Wait(wait) => wait.timeout_ms.into(),
            Request::Fetch(fetch) => fetch.wait_ms.into(),
            _ => 0,
        });
        let held = held.min(MAX_WAIT);
        let sending = SLOWEST_BYTE * request.size().min(MAX_FRAME_BYTES) as u32;
        let silence = match self.doubted_from {
            Some(from) if from <= Instant::now() + held => DOUBT + sending,
            Some(_) => FRESH_DOUBT + sending,
            None => CALL_TIMEOUT,
        };
        let sender = self.sender.clone();
        let channel = Channel::new(tower::service_fn(move |request| {
            let answer = timeout(held + silence, sender.clone().send_request(request));
            async {
                let answer = answer.await.map_err(|_| Status::deadline_exceeded(""))?;
                answer.map_err(|error| Status::from_error(error.into()))
            }
        }));
        let client = RelayClient::with_origin(channel, hyper::Uri::from_static("https://relay"));
        let reply = calls::send(client.max_decoding_message_size(MAX_FRAME_BYTES), request);
        let reply = timeout(held + CALL_TIMEOUT, reply).await;
        Ok(reply.map_err(|_| LinkError::Broken("timed out".into()))??)
    }
}

async fn dial(
    address: &Endpoint,
    config: Arc<ClientConfig>,
    has_others: bool,
) -> Result<SendRequest<Body>, LinkError> {
    let failed = |error: io::Error| match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(_)) => LinkError::WrongRelayKey(address.clone()),
        _ => unreachable(address, error),
    };
    let socket = TcpStream::connect(address.as_str()).await.map_err(failed)?;
    socket.set_nodelay(true).map_err(failed)?;
    if has_others {
        SockRef::from(&socket).set_tcp_keepalive(&PULSE).map_err(failed)?;
    }
    let stream =
        TlsConnector::from(config).connect(tls::no_name(), socket).await.map_err(failed)?;
    let (sender, connection) = http2::Builder::new(TokioExecutor::new())
        .max_frame_size(crate::HTTP2_FRAME_BYTES)
        .handshake(TokioIo::new(Gathered::new(stream)))
        .await
        .map_err(|error| unreachable(address, error))?;
    tokio::spawn(connection);
    Ok(sender)
}

pub(crate) fn unreachable(
    what: impl std::fmt::Display,
    cause: impl std::fmt::Display,
) -> LinkError {
    LinkError::Unreachable(format!("{what}: {cause}"))
}

/// For one address: TCP, TLS and HTTP/2 together.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const HEAD_START: Duration = Duration::from_millis(300);

/// Lets a full batch through at 300 kbit/s.
const CALL_TIMEOUT: Duration = Duration::from_secs(60);
const SLOWEST_BYTE: Duration = Duration::from_micros(27);

/// How long a node may be silent when there are others. A connection that has only just been made
/// gets longer than a node gives its database, so a call that is merely slow succeeds when it is
/// made again.
const DOUBT: Duration = Duration::from_millis(2500);
const FRESH_DOUBT: Duration = Duration::from_secs(12);
const FRESH: Duration = Duration::from_secs(1);

/// A machine that dies closes nothing. This tells a device that waits there within four seconds, and
/// the node's kernel answers it.
const PULSE: TcpKeepalive = TcpKeepalive::new()
    .with_time(Duration::from_secs(2))
    .with_interval(Duration::from_secs(1))
    .with_retries(2);
