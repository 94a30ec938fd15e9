//! Who may ask, and what a browser may do with the answer.
//!
//! A launch's token lets a window ask for the passphrase. Only the key that unlocking returns reads
//! or writes anything. Both travel in headers: a cookie would go to every port of this machine.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use super::state::App;

/// 256 random bits, in hexadecimal.
pub struct Token(Zeroizing<String>);

impl Token {
    pub fn random() -> Self {
        Self(hex::encode(Zeroizing::new(rand::random::<[u8; 32]>())).into())
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    pub fn matches(&self, offered: &[u8]) -> bool {
        self.0.as_bytes().ct_eq(offered).into()
    }

    pub fn is_in(&self, headers: &HeaderMap, name: &str) -> bool {
        headers.get(name).is_some_and(|offered| self.matches(offered.as_bytes()))
    }
}

/// Stands before every route, so that a refused request's body is never read.
pub async fn guard(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let mut response = match refusal(&app, &request) {
        Some(status) => status.into_response(),
        None => next.run(request).await,
    };
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn refusal(app: &App, request: &Request) -> Option<StatusCode> {
    let headers = request.headers();
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    // Another site's name can be made to resolve to loopback, but it cannot be this address.
    let is_our_host = text(header::HOST) == app.origin.strip_prefix("http://");
    let is_our_origin =
        text(header::ORIGIN).map_or(request.method() == Method::GET, |origin| origin == app.origin);
    if !is_our_host || !is_our_origin {
        return Some(StatusCode::FORBIDDEN);
    }
    let needs_token = request.uri().path().starts_with("/api/");
    (needs_token && !app.token.is_in(headers, TOKEN_HEADER)).then_some(StatusCode::UNAUTHORIZED)
}

const TOKEN_HEADER: &str = "chisu-token";
pub const KEY_HEADER: &str = "chisu-key";

/// For the page. Everything else gets the policy in [`HEADERS`], under which nothing runs.
pub const PAGE_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self' blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

const HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; frame-ancestors 'none'; sandbox allow-downloads",
    ),
    ("cache-control", "no-store"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-dns-prefetch-control", "off"),
];
