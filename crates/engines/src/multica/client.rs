//! HTTP to one Multica server: bounded in time and size, and repeated only where that is safe.

use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, LOCATION, RETRY_AFTER};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::Instant;

use super::{Login, MulticaError, Result};
use crate::agent::text;
use crate::http::cause;
use crate::process::Environment;

/// The most that one answer may hold.
const MAX_BODY_BYTES: usize = 64 << 20;
const WHOLE_REQUEST: Duration = Duration::from_secs(300);
/// How long a server that fails is tried, unless the caller wants more.
const BRIEFLY: Duration = Duration::from_secs(3);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// How long the server repeats what it last found out about its database.
const READINESS_KEPT: Duration = Duration::from_secs(3);
const SAID_CHARS: usize = 300;

/// A connection to one workspace. Clones share their connections.
#[derive(Clone, Debug)]
pub struct Client {
    http: reqwest::Client,
    login: Arc<Login>,
    workspace: Option<Arc<str>>,
    patience: Duration,
    secrets: Environment,
}

/// The pauses between tries, which grow until the client's patience is used up.
#[derive(Debug)]
pub struct Patience {
    server: String,
    allowed: Duration,
    failing_since: Option<Instant>,
    pause: Duration,
}

impl Patience {
    /// Waits before the next try, or gives up with `why` as the cause.
    pub async fn wait(&mut self, why: String) -> Result<()> {
        let failing = self.failing_since.get_or_insert_with(Instant::now).elapsed();
        let Some(left) = self.allowed.checked_sub(failing) else {
            return Err(MulticaError::Unreachable { server: self.server.clone(), why });
        };
        tokio::time::sleep(self.pause.min(left)).await;
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        Ok(())
    }
}

/// A whole answer.
pub(super) struct Answer {
    status: StatusCode,
    pub location: Option<Url>,
    retry_after: Option<Duration>,
    pub body: Vec<u8>,
}

impl Client {
    /// A client for the login's own workspace, which soon gives up on a server that fails.
    pub fn new(login: Login) -> Result<Self> {
        Ok(Self {
            http: http(&login.server)?,
            workspace: login.workspace.as_deref().map(Into::into),
            patience: BRIEFLY,
            secrets: Environment::new([("TOKEN", login.token.reveal())], &[]),
            login: Arc::new(login),
        })
    }

    /// The same client for the workspace with this id.
    #[must_use]
    pub fn in_workspace(&self, id: &str) -> Self {
        Self { workspace: Some(id.into()), ..self.clone() }
    }

    /// The same client, which keeps trying a server that fails for this long.
    #[must_use]
    pub fn waiting(&self, patience: Duration) -> Self {
        Self { patience, ..self.clone() }
    }

    /// Its login.
    pub fn login(&self) -> &Login {
        &self.login
    }

    /// The id of its workspace.
    pub fn workspace(&self) -> Option<&str> {
        self.workspace.as_deref()
    }

    /// Pauses for a caller that finds out what became of a lost request and then tries again.
    pub fn patience(&self) -> Patience {
        let (server, pause) = (self.login.server.clone(), Duration::from_millis(100));
        Patience { server, allowed: self.patience, failing_since: None, pause }
    }

    /// `text` without the token, or anything shaped like one.
    pub fn mask(&self, text: &str) -> String {
        self.secrets.mask(text)
    }

    /// The server's or an agent's words as one short line that is safe to print.
    pub fn line(&self, said: &str) -> String {
        text::line(said, &self.secrets, SAID_CHARS)
    }

    /// Reads `path`, which starts with a slash.
    pub async fn get<T: DeserializeOwned>(&self, path: &str, query: &[(&str, &str)]) -> Result<T> {
        self.json(self.request(Method::GET, path).query(query), true).await
    }

    /// Makes a request that does no harm if it is carried out twice, or late.
    pub async fn repeat<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Result<T> {
        self.json(self.request(method, path).json(body), true).await
    }

    /// Makes a request at most once. If it may have arrived and no answer did, that is
    /// [`MulticaError::InDoubt`].
    pub async fn once<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Result<T> {
        self.json(self.request(method, path).json(body), false).await
    }

    /// A request without the token.
    pub(super) fn anonymous(&self, path: &str) -> RequestBuilder {
        self.http.get(format!("{}{path}", self.login.server))
    }

    pub(super) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{path}", self.login.server));
        let request = request.bearer_auth(self.login.token.reveal());
        self.workspace.iter().fold(request, |request, id| request.header("X-Workspace-ID", &**id))
    }

    pub(super) fn form(&self, path: &str, boundary: &str, body: Vec<u8>) -> RequestBuilder {
        let kind = format!("multipart/form-data; boundary={boundary}");
        self.request(Method::POST, path).header(CONTENT_TYPE, kind).body(body)
    }

    pub(super) async fn json<T: DeserializeOwned>(
        &self,
        request: RequestBuilder,
        repeatable: bool,
    ) -> Result<T> {
        let (request, answer) = self.send(request, repeatable).await?;
        let why = match answer.location {
            Some(to) => format!("sends omac on to {}", to.origin().ascii_serialization()),
            None => {
                let body = if answer.body.is_empty() { b"null" } else { &answer.body[..] };
                match serde_json::from_slice(body) {
                    Ok(value) => return Ok(value),
                    Err(error) => format!("cannot be read ({})", self.line(&error.to_string())),
                }
            }
        };
        Err(MulticaError::Strange { request: format!("{request} at {}", self.login.server), why })
    }

    /// Gives the request's name and its answer, which is a success or a redirect. No redirect is
    /// followed, so the token goes to the login's server only.
    pub(super) async fn send(
        &self,
        request: RequestBuilder,
        repeatable: bool,
    ) -> Result<(String, Answer)> {
        let unsendable = || MulticaError::Setup("a Multica id holds stray characters".into());
        let (http, request) = request.timeout(WHOLE_REQUEST).build_split();
        let request = request.map_err(|_| unsendable())?;
        let name = format!("{} {}", request.method(), request.url().path());
        let is_ours = request.headers().contains_key(AUTHORIZATION);
        let (mut patience, mut may_ask_again) = (self.patience(), self.patience > BRIEFLY);
        loop {
            let response = http.execute(request.try_clone().ok_or_else(unsendable)?).await;
            let answer = match response {
                Ok(response) => read(response).await,
                Err(error) => Err(error),
            };
            let (why, may_have_arrived) = match answer {
                Ok(None) => {
                    let why = format!("is over {} MiB", MAX_BODY_BYTES >> 20);
                    return Err(MulticaError::Strange { request: name, why });
                }
                Ok(Some(answer)) => match answer.status.as_u16() {
                    200..=399 => return Ok((name, answer)),
                    status @ (408 | 429 | 500..) => {
                        patience.pause = patience.pause.max(answer.retry_after.unwrap_or_default());
                        (format!("{name} gave {status}: {}", self.said(&answer).0), status >= 500)
                    }
                    401 | 404 if is_ours && self.database_is_down().await => {
                        ("its database is down".into(), false)
                    }
                    // What the server said of its database may be out of date.
                    401 | 404 if is_ours && std::mem::take(&mut may_ask_again) => {
                        tokio::time::sleep(READINESS_KEPT).await;
                        continue;
                    }
                    _ => return Err(self.refusal(name, &answer)),
                },
                Err(error) => (self.line(&cause(&error)), !error.is_connect()),
            };
            if may_have_arrived && !repeatable {
                return Err(MulticaError::InDoubt(why));
            }
            patience.wait(why).await?;
            may_ask_again = self.patience > BRIEFLY;
        }
    }

    /// Without its database the server calls every token invalid and every issue missing.
    pub(super) async fn database_is_down(&self) -> bool {
        let Ok(response) = self.anonymous("/readyz").send().await else { return true };
        let Ok(Some(answer)) = read(response).await else { return true };
        answer.status.is_server_error() && self.said(&answer).1["checks"]["db"] != "ok"
    }

    fn said(&self, answer: &Answer) -> (String, Value) {
        let body: Value = serde_json::from_slice(&answer.body).unwrap_or_default();
        let whole = String::from_utf8_lossy(&answer.body);
        (self.line(body["error"].as_str().unwrap_or(&whole)), body)
    }

    fn refusal(&self, request: String, answer: &Answer) -> MulticaError {
        let (said, body) = self.said(answer);
        if answer.status == StatusCode::UNAUTHORIZED {
            return self.denied(&said);
        }
        MulticaError::Refused { request, status: answer.status.as_u16(), said, body: body.into() }
    }

    pub(super) fn denied(&self, said: &str) -> MulticaError {
        MulticaError::Login(format!("Multica at {} refused the login ({said})", self.login.server))
    }
}

/// An HTTP client for the host of `address`.
pub(super) fn http(address: &str) -> Result<reqwest::Client> {
    crate::http::client(address).map_err(|error| MulticaError::Setup(error.to_string()))
}

/// Gives `None` if the body is too long.
async fn read(mut response: Response) -> reqwest::Result<Option<Answer>> {
    let status = response.status();
    let header = |name| response.headers().get(name)?.to_str().ok();
    let location = header(LOCATION).filter(|_| status.is_redirection());
    let location = location.and_then(|to| response.url().join(to).ok());
    let retry_after = header(RETRY_AFTER).and_then(|it| it.parse().ok()).map(Duration::from_secs);
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > MAX_BODY_BYTES {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(Answer { status, location, retry_after, body }))
}
