//! What a node tells Prometheus and a load balancer. No label names a person.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use chisu_link::Refusal;
use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::Shared;

pub(crate) struct Metrics {
    registry: Registry,
    pub connections: Gauge,
    pub refused_connections: Counter,
    calls: Family<[(&'static str, &'static str); 2], Counter>,
    pub deliveries: Counter,
    pub queued: Gauge,
    transactions: Histogram,
    failed_transactions: Counter,
    pub partner_up: ByPartner,
    pub partner_queue: ByPartner,
}

type ByPartner = Family<[(&'static str, String); 1], Gauge>;

impl Metrics {
    pub fn new() -> Self {
        fn add<M: Metric + Clone>(to: &mut Registry, name: &str, help: &str, metric: M) -> M {
            to.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("chisu");
        let all = &mut registry;
        let seconds = Histogram::new(exponential_buckets(0.000_25, 4.0, 8));
        Self {
            connections: add(all, "connections", "Open connections", Gauge::default()),
            refused_connections: add(
                all,
                "refused_connections",
                "Connections past a limit",
                Counter::default(),
            ),
            calls: add(all, "calls", "Calls that have been answered", Family::default()),
            deliveries: add(
                all,
                "deliveries",
                "Envelopes accepted, once for each mailbox",
                Counter::default(),
            ),
            queued: add(all, "queued_rows", "Work waiting for the database", Gauge::default()),
            transactions: add(all, "transaction_seconds", "Each batch, with its sync", seconds),
            failed_transactions: add(
                all,
                "failed_transactions",
                "Batches that failed",
                Counter::default(),
            ),
            partner_up: add(
                all,
                "partner_up",
                "Whether the last call was answered",
                Family::default(),
            ),
            partner_queue: add(
                all,
                "partner_queue",
                "Envelopes not yet forwarded",
                Family::default(),
            ),
            registry,
        }
    }

    pub fn note_call(&self, call: &'static str, refusal: Option<&Refusal>) {
        let outcome = refusal.map_or("OK", Refusal::as_str_name);
        self.calls.get_or_create(&[("call", call), ("outcome", outcome)]).inc();
    }

    pub fn note_transaction(&self, time: Duration, is_committed: bool) {
        self.transactions.observe(time.as_secs_f64());
        self.failed_transactions.inc_by((!is_committed).into());
    }
}

/// Answers `/metrics` and `/health` over plain HTTP.
pub(crate) async fn serve(listener: TcpListener, relay: Arc<Shared>) {
    let mut connections = JoinSet::new();
    loop {
        let Ok((socket, _)) = listener.accept().await else {
            sleep(Duration::from_millis(250)).await;
            continue;
        };
        while connections.try_join_next().is_some() {}
        if connections.len() < MAX_CONNECTIONS {
            let relay = relay.clone();
            let service = hyper::service::service_fn(move |request| answer(request, relay.clone()));
            let mut http = hyper::server::conn::http1::Builder::new();
            let connection = http.keep_alive(false).serve_connection(TokioIo::new(socket), service);
            connections.spawn(timeout(2 * PATIENCE, connection));
        }
    }
}

async fn answer(
    request: Request<Incoming>,
    relay: Arc<Shared>,
) -> Result<Response<String>, Infallible> {
    let mut reply = Response::new(String::new());
    let (status, kind, text) = match request.uri().path() {
        "/metrics" => {
            prometheus_client::encoding::text::encode(reply.body_mut(), &relay.metrics.registry)
                .ok();
            (StatusCode::OK, "application/openmetrics-text; version=1.0.0; charset=utf-8", "")
        }
        "/health" => match timeout(PATIENCE, relay.writer.run(|tx| tx.check_keys())).await {
            Ok(Ok(())) => (StatusCode::OK, TEXT, "ok\n"),
            _ => (StatusCode::SERVICE_UNAVAILABLE, TEXT, "the database does not answer\n"),
        },
        _ => (StatusCode::NOT_FOUND, TEXT, "try /metrics or /health\n"),
    };
    *reply.status_mut() = status;
    reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(kind));
    reply.body_mut().push_str(text);
    Ok(reply)
}

const TEXT: &str = "text/plain; charset=utf-8";
const MAX_CONNECTIONS: usize = 32;
const PATIENCE: Duration = Duration::from_secs(3);
