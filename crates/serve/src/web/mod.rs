//! The dashboard: a page, the JSON behind it and a stream of changes. It only reads.

mod answer;
mod api;
mod export;
mod feed;
mod guard;
mod page;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

pub use export::export;
use omac_runtime::{Project, Stop};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::net::TcpListener;

/// Where to listen, and for whom.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// A name or an address of this machine. Any but loopback needs a `token`.
    pub host: String,
    /// The port, or 0 for a free one.
    pub port: u16,
    /// What every request must hold. Default: a fresh one.
    pub token: Option<String>,
    /// How often to look at what sends no events: the list of deliveries, and a remote's journal.
    pub refresh: Duration,
}

impl Default for Options {
    /// A free port on loopback, with a fresh token.
    fn default() -> Self {
        Self { host: "127.0.0.1".into(), port: 0, token: None, refresh: Duration::from_secs(10) }
    }
}

/// Why there is no dashboard.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Other machines could reach it, and no token was chosen.
    #[error("--host {0} is not loopback, so it needs --token; or leave --host out")]
    Exposed(String),
    /// The token cannot be sent in a header.
    #[error(
        "--token must be 1 to 512 printable ASCII characters with no space; or leave it out for a fresh one"
    )]
    Token,
    /// Another program has the port.
    #[error(
        "port {0} is in use, perhaps by another `omac web`; pass another --port, or --port 0 for a free one"
    )]
    Taken(u16),
    /// The address cannot be had.
    #[error("cannot listen on {place}: {source}; check --host and --port")]
    Listen {
        /// The host and the port.
        place: String,
        /// What the system said.
        source: io::Error,
    },
    /// The system has no random numbers.
    #[error("cannot make a token: {0}; pass one with --token")]
    Random(String),
}

/// A dashboard that has its port.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    site: Arc<Site>,
}

/// What all requests share.
struct Site {
    project: Project,
    guard: guard::Guard,
    refresh: Duration,
    feeds: feed::Feeds,
}

impl Server {
    /// Takes the port.
    pub async fn bind(project: Project, options: Options) -> Result<Self, Error> {
        let Options { host, port, token, refresh } = options;
        let host = host.trim_matches(['[', ']']).to_ascii_lowercase();
        let is_fit =
            |it: &str| (1..=512).contains(&it.len()) && it.bytes().all(|it| it.is_ascii_graphic());
        let token = match token {
            Some(token) if is_fit(&token) => token,
            Some(_) => return Err(Error::Token),
            None if guard::is_loopback(&host) => fresh_token()?,
            None => return Err(Error::Exposed(host)),
        };
        let failed = |source: io::Error| match source.kind() {
            io::ErrorKind::AddrInUse => Error::Taken(port),
            _ => Error::Listen { place: format!("{host} port {port}"), source },
        };
        let listener = TcpListener::bind((&*host, port)).await.map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        let (guard, feeds) = (guard::Guard { host, token }, feed::Feeds::default());
        let site = Arc::new(Site { project: project.confined(), guard, refresh, feeds });
        Ok(Self { listener, address, site })
    }

    /// The page's address, with the token and any delivery to show first.
    pub fn link(&self, manifest: Option<&std::path::Path>) -> String {
        let guard::Guard { host, token } = &self.site.guard;
        let host = match host {
            _ if self.address.ip().is_unspecified() => "localhost".into(),
            _ if host.contains(':') => format!("[{host}]"),
            _ => host.clone(),
        };
        let kept = const { &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.') };
        let first =
            manifest.map(|it| format!("#m={}", utf8_percent_encode(&it.to_string_lossy(), kept)));
        let (port, token) = (self.address.port(), utf8_percent_encode(token, kept));
        format!("http://{host}:{port}/?token={token}{}", first.unwrap_or_default())
    }

    /// Serves until `stop`. No request has anything to finish.
    pub async fn serve(self, stop: &Stop) -> io::Result<()> {
        // An event is small, and must not wait for the next.
        let listener =
            axum::serve::ListenerExt::tap_io(self.listener, |it| drop(it.set_nodelay(true)));
        let serving = axum::serve(listener, api::router(self.site));
        stop.run_until_cancelled(serving.into_future()).await.unwrap_or(Ok(()))
    }
}

fn fresh_token() -> Result<String, Error> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(|error| Error::Random(error.to_string()))?;
    Ok(omac_runtime::receipt::hex(&bytes))
}
