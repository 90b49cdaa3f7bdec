//! Calling GitHub through `gh api`, one call at a time, so that all callers share each back-off.

use std::collections::HashMap;
use std::process::Output;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use omac_evidence::report;
use serde_json::{Value, json};

use crate::Stop;
use crate::forge::{ForgeError, Result, Tell, spelled};
use crate::git::without_credentials;
use crate::process::{Environment, Plain, ProcessError};

const CALL_LIMIT: Duration = Duration::from_secs(60);
/// The pauses between tries while GitHub cannot be reached, in thirds of the quickest poll.
const PAUSES: [u32; 4] = [1, 2, 4, 8];
/// GitHub asks for this wait after a limit that names none, and for longer ones after that.
const UNNAMED_WAIT: Duration = Duration::from_secs(60);
const LONGEST_WAIT: Duration = Duration::from_secs(3660);
/// What gh exits with when it has no login.
const NO_LOGIN: i32 = 4;

/// No prompts, colours, pager, update notices or debug output.
const VARIABLES: [(&str, &str); 4] = [
    ("GH_PROMPT_DISABLED", "1"),
    ("GH_NO_UPDATE_NOTIFIER", "1"),
    ("NO_COLOR", "1"),
    ("GH_PAGER", ""),
];
const UNSET: [&str; 4] = ["GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG"];

pub(super) struct Gh {
    pub host: String,
    pub environment: Environment,
    pub quickest: Duration,
    pub excused: Arc<AtomicU64>,
    pub tell: Tell,
    pub stop: Stop,
    pub turn: tokio::sync::Mutex<()>,
}

/// What became of one call.
#[derive(Debug, Default)]
pub(super) struct Reply {
    /// The HTTP status, or 0 if there was no response.
    status: u16,
    headers: HashMap<String, String>,
    pub body: String,
    json: Value,
    exit_code: Option<i32>,
    /// What gh itself said.
    said: String,
}

/// `gh` with nothing that would make it wait for a person.
pub(super) fn program(environment: &Environment, stop: &Stop) -> Plain {
    let gh = Plain::new("gh", environment).limit(CALL_LIMIT).until(stop);
    let gh = VARIABLES.iter().fold(gh, |gh, (name, value)| gh.env(name, value));
    UNSET.iter().fold(gh, |gh, name| gh.env_remove(name))
}

impl Gh {
    /// Runs an operation, and gives its data. What was not found is null there.
    pub async fn graphql(&self, query: &str, variables: Value) -> Result<Value> {
        self.data(self.graphql_reply(query, variables, true).await?)
    }

    /// Unless it is `patient`, a reply that says to wait is given as it is.
    pub async fn graphql_reply(
        &self,
        query: &str,
        variables: Value,
        patient: bool,
    ) -> Result<Reply> {
        let input = json!({"query": query, "variables": variables}).to_string();
        self.call(&["graphql", "--input", "-"], &input, patient).await
    }

    pub fn data(&self, mut reply: Reply) -> Result<Value> {
        let is_absence = |error: &Value| error["type"] == "NOT_FOUND";
        if reply.status == 200 && reply.errors().all(is_absence) && reply.json["data"].is_object() {
            return Ok(reply.json["data"].take());
        }
        Err(ForgeError::Refused(format!("GitHub said: {}", self.shown(&reply.message()))))
    }

    /// The body of a page of the REST API, if it can be had.
    pub async fn get(&self, path: &str) -> Option<String> {
        // Logs have colours, which a recent gh prints only with an option that an old one lacks.
        let mut reply = self.call(&[path, "--allow-escape-sequences"], "", true).await.ok()?;
        if reply.lacks_option() {
            reply = self.call(&[path], "", true).await.ok()?;
        }
        (reply.status == 200).then_some(reply.body)
    }

    /// Text from GitHub, fit to be shown and stored.
    pub fn shown(&self, text: &str) -> String {
        report::tail(self.environment.mask(&without_credentials(text)).as_bytes())
    }

    async fn call(&self, arguments: &[&str], input: &str, patient: bool) -> Result<Reply> {
        let _turn = self.turn.lock().await;
        let (host, mut pauses, mut unnamed) = (&self.host, PAUSES.into_iter(), UNNAMED_WAIT);
        loop {
            let gh = program(&self.environment, &self.stop).stdin(input);
            let gh = gh.args(["api", "--include", "--hostname", host]).args(arguments);
            let reply = match tokio::task::spawn_blocking(|| gh.run()).await? {
                Ok(output) => Reply::of(&output),
                Err(error @ ProcessError::TimedOut { .. }) => {
                    Reply { said: error.to_string(), ..Reply::default() }
                }
                Err(error) => return Err(error.into()),
            };
            if reply.exit_code == Some(NO_LOGIN) || reply.status == 401 {
                return Err(ForgeError::Denied(format!(
                    "gh has no login that {host} accepts; run `gh auth login --hostname {host}`, or \
                     set GH_TOKEN"
                )));
            } else if reply.is_limited() && patient {
                let wait = reply.named_wait().unwrap_or(unnamed).min(LONGEST_WAIT);
                unnamed = unnamed.saturating_mul(2);
                (self.tell)(
                    None,
                    format!("GitHub's rate limit is reached; waiting {}", spelled(wait)),
                );
                tokio::time::sleep(wait).await;
                self.excused.fetch_add(wait.as_millis() as u64, Ordering::Relaxed);
            } else if !reply.may_pass() {
                return Ok(reply);
            } else if let Some(pause) = pauses.next() {
                tokio::time::sleep(self.quickest / 3 * pause).await;
            } else {
                return Err(ForgeError::Unreachable(format!(
                    "cannot reach {host}; check the network, then run again. gh said:\n{}",
                    self.shown(&reply.message())
                )));
            }
        }
    }
}

impl Reply {
    fn of(output: &Output) -> Self {
        let text = String::from_utf8_lossy(&output.stdout);
        let (head, body) = text.split_once("\r\n\r\n").unwrap_or((&text, ""));
        let mut lines = head.lines();
        let status = lines.next().and_then(|line| line.split(' ').nth(1)?.parse().ok());
        let header =
            |(name, value): (&str, &str)| (name.to_ascii_lowercase(), value.trim().to_owned());
        Self {
            status: status.unwrap_or(0),
            headers: lines.filter_map(|line| line.split_once(':')).map(header).collect(),
            json: serde_json::from_str(body).unwrap_or_default(),
            body: body.into(),
            exit_code: output.status.code(),
            said: String::from_utf8_lossy(&output.stderr).trim().into(),
        }
    }

    fn errors(&self) -> impl Iterator<Item = &Value> {
        self.json["errors"].as_array().into_iter().flatten()
    }

    fn message(&self) -> String {
        let messages = self.errors().chain([&self.json]).filter_map(|it| it["message"].as_str());
        let mut messages = Vec::from_iter(messages);
        messages.dedup();
        if messages.is_empty() { self.said.clone() } else { messages.join("\n") }
    }

    fn lacks_option(&self) -> bool {
        self.status == 0 && self.said.starts_with("unknown flag")
    }

    /// Whether it failed in a way that another try may not.
    fn may_pass(&self) -> bool {
        let is_cut = self.status == 200 && self.exit_code != Some(0) && self.json.is_null();
        let is_glitch = self.message().starts_with("Something went wrong");
        (self.status == 0 && !self.lacks_option()) || self.status >= 500 || is_cut || is_glitch
    }

    /// GraphQL reports a limit with status 200.
    pub fn is_limited(&self) -> bool {
        let message = self.message().to_lowercase();
        self.status == 429
            || (self.status == 403 && self.named_wait().is_some())
            || ["rate limit", "submitted too quickly"].iter().any(|it| message.contains(it))
    }

    fn named_wait(&self) -> Option<Duration> {
        let number = |name: &str| self.headers.get(name)?.parse::<u64>().ok();
        let until_reset = || {
            let reset = number("x-ratelimit-reset")
                .filter(|_| number("x-ratelimit-remaining") == Some(0))?;
            Some(reset.saturating_sub(SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs()))
        };
        number("retry-after")
            .or_else(until_reset)
            .map(|seconds| Duration::from_secs(seconds.max(1)))
    }
}
