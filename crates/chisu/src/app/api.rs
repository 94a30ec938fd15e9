//! A table of calls, which gives both the server's routes and the page's TypeScript types.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::rejection::JsonRejection;
use axum::extract::{Json, State};
use axum::routing::post;
use serde::Serialize;
use serde::de::DeserializeOwned;
use ts_rs::{Config, TS, TypeVisitor};

use super::failure::{Cause, Failure, Outcome};
use super::session::{Desk, Unlocked};
use super::state::App;

pub struct Api {
    router: Router<Arc<App>>,
    signatures: Vec<String>,
    declarations: BTreeMap<String, String>,
    config: Config,
}

pub trait Request: DeserializeOwned + TS + Send + 'static {}
impl<T: DeserializeOwned + TS + Send + 'static> Request for T {}

pub trait Reply: Serialize + TS + Send + 'static {}
impl<T: Serialize + TS + Send + 'static> Reply for T {}

type Body<Q> = Result<Json<Q>, JsonRejection>;

impl Api {
    pub fn new() -> Self {
        let config = Config::new().with_large_int("number");
        Self {
            router: Router::new(),
            signatures: Vec::new(),
            declarations: BTreeMap::new(),
            config,
        }
    }

    /// A call that a locked window may make.
    pub fn gate<Q: Request, R: Reply>(self, name: &str, call: fn(&App, Q) -> Outcome<R>) -> Self {
        let handler = move |State(app): State<Arc<App>>, body: Body<Q>| async move {
            let Json(request) = body?;
            blocking(move || call(&app, request)).await.map(Json)
        };
        self.add::<Q, R>(name, post(handler))
    }

    /// A call that takes the unlocked device, and leaves nothing to send.
    pub fn local<Q: Request, R: Reply>(
        self,
        name: &str,
        call: fn(&mut Desk, Q) -> Outcome<R>,
    ) -> Self {
        self.unlocked(name, call, false)
    }

    /// A call whose changes the windows and the relay are then told of.
    pub fn shared<Q: Request, R: Reply>(
        self,
        name: &str,
        call: fn(&mut Desk, Q) -> Outcome<R>,
    ) -> Self {
        self.unlocked(name, call, true)
    }

    /// A type that the page needs, and that no call names.
    pub fn declare<T: TS + 'static>(mut self) -> Self {
        self.visit::<T>();
        self
    }

    pub fn router(self) -> Router<Arc<App>> {
        self.router
    }

    pub fn typescript(&self) -> String {
        let declarations: String = self.declarations.values().map(String::as_str).collect();
        format!("{HEADING}\nexport type Api = {{\n{}}};\n{declarations}", self.signatures.concat())
    }

    fn unlocked<Q: Request, R: Reply>(
        self,
        name: &str,
        call: fn(&mut Desk, Q) -> Outcome<R>,
        is_shared: bool,
    ) -> Self {
        let handler = move |Unlocked(app, session): Unlocked, body: Body<Q>| async move {
            let Json(request) = body?;
            let work = move |desk: &mut Desk| {
                let outcome = call(desk, request);
                if is_shared {
                    desk.share();
                }
                outcome
            };
            blocking(move || session.work(app, work)).await.map(Json)
        };
        self.add::<Q, R>(name, post(handler))
    }

    fn add<Q: Request, R: Reply>(
        mut self,
        name: &str,
        route: axum::routing::MethodRouter<Arc<App>>,
    ) -> Self {
        let (request, reply) = (Q::name(&self.config), R::name(&self.config));
        self.signatures.push(format!("  {name}: {{ request: {request}; reply: {reply} }};\n"));
        self.router = self.router.route(&format!("/api/{name}"), route);
        self.declare::<Q>().declare::<R>()
    }
}

impl TypeVisitor for Api {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        T::visit_generics(self);
        // Only the types that we define have a path.
        if T::output_path().is_some() && !self.declarations.contains_key(&T::ident(&self.config)) {
            let declaration =
                format!("\n{}export {}\n", T::docs().unwrap_or_default(), T::decl(&self.config));
            self.declarations.insert(T::ident(&self.config), declaration);
            T::visit_dependencies(self);
        }
    }
}

/// The SDK's calls block, so each runs on a thread of its own.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Outcome<T> + Send + 'static,
) -> Outcome<T> {
    let stopped = |_| Failure::new(Cause::Other, "the call stopped; please report this fault");
    tokio::task::spawn_blocking(work).await.map_err(stopped)?
}

const HEADING: &str =
    "// Written by `scripts/test-app --update` from the types in crates/chisu/src/app.\n";
