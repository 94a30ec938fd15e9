//! The HTTP server: the page, and the routes of the API.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::anyhow;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::routing::{get, post};
use axum::{Router, middleware};

use super::state::App;
use super::{calls, events, guard, transfer};

pub struct Server(JoinHandle<std::io::Result<()>>);

impl Server {
    pub fn start(app: Arc<App>, listener: std::net::TcpListener) -> std::io::Result<Self> {
        listener.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self(std::thread::spawn(move || {
            let served = runtime.block_on(serve(app, listener));
            runtime.shutdown_timeout(Duration::from_secs(1));
            served
        })))
    }

    pub fn wait(self) -> anyhow::Result<()> {
        Ok(self.0.join().map_err(|_| anyhow!("the app stopped; please report this fault"))??)
    }
}

async fn serve(app: Arc<App>, listener: std::net::TcpListener) -> std::io::Result<()> {
    use axum::serve::ListenerExt;
    let listener = tokio::net::TcpListener::from_std(listener)?
        .tap_io(|socket| drop(socket.set_nodelay(true)));
    let watch_idling = async {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            app.lock_if_idle();
        }
    };
    tokio::select! {
        served = axum::serve(listener, router(&app)).into_future() => served,
        () = app.quit.notified() => Ok(()),
        never = watch_idling => never,
    }
}

macro_rules! built {
    ($name:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/app/dist/", $name)).as_slice()
    };
}

fn router(app: &Arc<App>) -> Router {
    let page =
        [(CONTENT_TYPE, "text/html; charset=utf-8"), (CONTENT_SECURITY_POLICY, guard::PAGE_POLICY)];
    let asset = |kind: &'static str, bytes: &'static [u8]| get(([(CONTENT_TYPE, kind)], bytes));
    calls::all()
        .router()
        .route("/", get((page, built!("index.html"))))
        .route("/app.js", asset("text/javascript; charset=utf-8", built!("app.js")))
        .route("/app.css", asset("text/css; charset=utf-8", built!("app.css")))
        .route("/icon.svg", asset("image/svg+xml", built!("icon.svg")))
        .route("/api/events", post(events::stream))
        .route("/api/stage", post(transfer::stage))
        .route("/api/picture", post(transfer::picture))
        .route("/download/{ticket}", get(transfer::download))
        .layer(middleware::from_fn_with_state(app.clone(), guard::guard))
        .with_state(app.clone())
}
