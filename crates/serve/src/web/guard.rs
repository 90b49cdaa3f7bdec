//! Who may ask, and what a browser may do with the answer.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use percent_encoding::percent_decode_str;
use sha2::{Digest, Sha256};

use super::answer::{Answer, Refusal};
use super::{Site, page};

pub(super) struct Guard {
    /// The name or address that the server was told to listen on.
    pub host: String,
    pub token: String,
}

pub(super) fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.parse().is_ok_and(|it: IpAddr| it.is_loopback())
}

impl Guard {
    fn admit(&self, request: &Request) -> Answer<()> {
        let said = |name| request.headers().get(name).map(|it| it.to_str().unwrap_or_default());
        let host = said(header::HOST).unwrap_or_default();
        if !self.is_ours(host) {
            let hint = "use the link that `omac web` printed, or start it with this name as --host";
            return Err(Refusal::new(
                StatusCode::FORBIDDEN,
                "the Host header names another server",
                hint,
            ));
        }
        let is_same = |origin: &str| {
            let place = origin.strip_prefix("http://").or(origin.strip_prefix("https://"));
            place.is_some_and(|it| it.eq_ignore_ascii_case(host))
        };
        if !said(header::ORIGIN).is_none_or(is_same) {
            let hint = "only the dashboard's own page may ask";
            return Err(Refusal::new(
                StatusCode::FORBIDDEN,
                "the request comes from another origin",
                hint,
            ));
        }
        if ![Method::GET, Method::HEAD].contains(request.method()) {
            let hint = "change a delivery with `omac node` and `omac dag`";
            return Err(Refusal::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "the dashboard is read-only",
                hint,
            ));
        }
        let bearer = said(header::AUTHORIZATION).and_then(|it| it.split_once(' '));
        let bearer =
            bearer.filter(|it| it.0.eq_ignore_ascii_case("bearer")).map(|it| it.1.trim().into());
        let linked = request
            .uri()
            .query()
            .unwrap_or_default()
            .split('&')
            .find_map(|it| it.strip_prefix("token="));
        let linked = linked.map(|it| percent_decode_str(it).decode_utf8_lossy());
        // The time that it takes to compare digests tells nothing of the token.
        let digest = |token: &str| Sha256::digest(token);
        if bearer.or(linked).is_none_or(|given| digest(&given) != digest(&self.token)) {
            let hint = "open the link that `omac web` printed, or send its token as `Authorization: Bearer`";
            return Err(Refusal::new(
                StatusCode::UNAUTHORIZED,
                "the token is missing or wrong",
                hint,
            ));
        }
        Ok(())
    }

    /// Any port will do, since it may be forwarded. Another site's name will not, since that site
    /// can point it here.
    fn is_ours(&self, header: &str) -> bool {
        let Some(place) = header.parse::<Authority>().ok().filter(|_| !header.contains('@')) else {
            return false;
        };
        let name = place.host().trim_matches(['[', ']']).to_ascii_lowercase();
        is_loopback(&name)
            || name == self.host
            || !is_loopback(&self.host) && name.parse::<IpAddr>().is_ok()
    }
}

pub(super) async fn stand(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let mut response = match site.guard.admit(&request) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    let asked = match response.status() {
        StatusCode::UNAUTHORIZED => Some(("www-authenticate", "Bearer")),
        StatusCode::METHOD_NOT_ALLOWED => Some(("allow", "GET, HEAD")),
        _ => None,
    };
    let always = [
        ("content-security-policy", page::SERVED_POLICY.as_str()),
        ("referrer-policy", "no-referrer"),
        ("x-content-type-options", "nosniff"),
        ("cross-origin-resource-policy", "same-origin"),
        ("cross-origin-opener-policy", "same-origin"),
        ("cache-control", "no-store"),
    ];
    for (name, value) in always.into_iter().chain(asked) {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
