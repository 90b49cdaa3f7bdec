//! The HTTP client that everything uses: bounded in time, and following no redirect.

use std::error::Error;
use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::{Url, redirect};

const CONNECT: Duration = Duration::from_secs(5);
/// How long the server may say nothing.
const SILENCE: Duration = Duration::from_secs(20);

/// Why a request failed. It names no address and no header, since those may hold credentials.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HttpError {
    /// There are no certificates to trust.
    #[error("cannot set up HTTPS ({0}); install CA certificates")]
    Setup(String),
    /// The address or a header is not valid.
    #[error("the address or a header is not valid ({0})")]
    Invalid(String),
    /// No answer came.
    #[error("it cannot be reached ({0})")]
    Unreachable(String),
    /// The answer has this status, which is not a success.
    #[error("it answered with status {0}")]
    Status(u16),
}

/// A client for the host of `address`.
pub(crate) fn client(address: &str) -> Result<reqwest::Client, HttpError> {
    // It fails if one has been installed, and that one will do.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but needs no CMake")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("omac/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT)
        .read_timeout(SILENCE);
    // Like the `multica` CLI, omac asks no proxy for this machine.
    if is_loopback(address) {
        builder = builder.no_proxy();
        if address.starts_with("http:") {
            builder = builder.tls_certs_only([]);
        }
    }
    builder.build().map_err(|error| HttpError::Setup(cause(&error)))
}

fn is_loopback(address: &str) -> bool {
    let url = Url::parse(address).ok();
    url.as_ref().and_then(Url::host_str).is_some_and(|host| {
        let ip = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
        host == "localhost" || ip.is_ok_and(|ip| ip.is_loopback())
    })
}

/// The innermost cause, which names no address.
pub(crate) fn cause(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}

/// Posts each of `bodies`, which are JSON, to `address`, and stops at the first that fails.
pub async fn post_json(
    address: &str,
    headers: &[(String, String)],
    bodies: impl Iterator<Item = String>,
) -> Result<(), HttpError> {
    let client = client(address)?;
    for body in bodies {
        let request = client.post(address).header(CONTENT_TYPE, "application/json").body(body);
        let request = headers.iter().fold(request, |it, (name, value)| it.header(name, value));
        let status = match request.send().await {
            Ok(response) => response.status(),
            Err(error) if error.is_builder() => return Err(HttpError::Invalid(cause(&error))),
            Err(error) => return Err(HttpError::Unreachable(cause(&error))),
        };
        if !status.is_success() {
            return Err(HttpError::Status(status.as_u16()));
        }
    }
    Ok(())
}
