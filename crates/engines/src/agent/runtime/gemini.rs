//! Gemini CLI.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use omac_core::AgentJob;
use omac_manifest::AgentConfig;
use serde_json::{Value, json};

use super::trouble::{Kind, Trouble, status_in};
use super::{
    Billing, Driver, Launch, Outcome, Reader, Scene, Seen, Spend, commented_json, count, first_set,
    text, user_folder,
};
use crate::process::Environment;

const SETTINGS: &str = ".env GEMINI.md agents commands extensions gemini-credentials.json \
                        installation_id policies skills";
/// Renewing a Google login does not void the old one, so a copy will do.
const LOGIN: [&str; 2] = ["oauth_creds.json", "google_accounts.json"];
const KEYS: [&str; 2] = ["GEMINI_API_KEY", "GOOGLE_API_KEY"];
const CLOUD: &str = "GOOGLE_GENAI_USE_VERTEXAI";
const CLOUD_LOGIN: &str = "GOOGLE_APPLICATION_CREDENTIALS";
/// Its exit code, and the code of its error, when it has no login.
const NO_LOGIN: u64 = 41;

pub(super) struct Gemini;

fn users_home(environment: &Environment) -> PathBuf {
    user_folder(environment, "GEMINI_CLI_HOME", "")
}

/// The user's settings, which may have comments.
fn settings(environment: &Environment) -> io::Result<Value> {
    let file = users_home(environment).join(".gemini/settings.json");
    let source = match fs::read_to_string(&file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Value::Null),
        source => source?,
    };
    commented_json(&source)
        .map_err(|error| io::Error::other(format!("{} is not valid: {error}", file.display())))
}

fn overlay(settings: &mut Value, with: Value) {
    match (settings, with) {
        (Value::Object(settings), Value::Object(with)) => {
            for (key, value) in with {
                overlay(settings.entry(key).or_insert(Value::Null), value);
            }
        }
        (settings, with) => *settings = with,
    }
}

/// The way of logging in that the user's settings choose.
fn chosen_login(environment: &Environment) -> Option<String> {
    Some(settings(environment).ok()?["security"]["auth"]["selectedType"].as_str()?.into())
}

impl Driver for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn how_to_log_in(&self) -> &'static str {
        "run `gemini` and sign in, or set GEMINI_API_KEY to a valid key"
    }

    fn billing(&self, _: &AgentConfig, environment: &Environment) -> Billing {
        let key = first_set(environment, ["GEMINI_API_KEY"]).map(Billing::ApiKey);
        match chosen_login(environment).as_deref() {
            None if environment.get(CLOUD).is_some_and(|on| on == "true") => {
                Billing::Cloud(CLOUD.into())
            }
            None | Some("gemini-api-key") => key.unwrap_or(Billing::SavedLogin),
            Some("oauth-personal") => Billing::SavedLogin,
            Some(_) => Billing::Unknown,
        }
    }

    fn logged_in(
        &self,
        _: &AgentConfig,
        environment: &Environment,
        _: &dyn Fn(&[&str]) -> Option<bool>,
    ) -> Option<bool> {
        let has = |name| users_home(environment).join(name).exists();
        match chosen_login(environment) {
            Some(_) => has(".gemini/oauth_creds.json").then_some(true),
            None => (!has(".gemini/.env") && !has(".env")).then_some(false),
        }
    }

    fn furnish(&self, scene: &Scene<'_>, launch: &mut Launch) -> io::Result<()> {
        let (environment, state) = (scene.environment, scene.state());
        let home = users_home(environment);
        let (users, own) = (home.join(".gemini"), state.join(".gemini"));
        launch.link(&home, &state, ".env")?;
        launch.link(&users, &own, SETTINGS)?;
        for name in LOGIN.into_iter().filter(|name| users.join(name).exists()) {
            fs::copy(users.join(name), own.join(name))?;
        }
        let mut settings = settings(environment)?;
        let ours = json!({
            "advanced": {"ignoreLocalEnv": true},
            "general": {"maxAttempts": 3, "enableAutoUpdate": false},
            // A quiet command is bounded by the run's own limit.
            "tools": {"shell": {"inactivityTimeout": scene.job.limit_ms.div_ceil(1000)}},
        });
        overlay(&mut settings, ours);
        fs::write(own.join("settings.json"), settings.to_string())?;
        // No setting keeps it from reading this file, but that cannot change what is set already.
        if scene.place.checkout.join(".gemini/.env").exists() {
            for name in KEYS.into_iter().chain([CLOUD, CLOUD_LOGIN, "GOOGLE_GEMINI_BASE_URL"]) {
                launch.set(name, environment.get(name).unwrap_or_default());
            }
        }
        launch.set("GEMINI_CLI_HOME", state);
        launch.set("GEMINI_CLI_TRUST_WORKSPACE", "true");
        // Else it would wait for someone to log in.
        launch.set("NO_BROWSER", "true");
        if scene.sandboxed {
            launch.set("GEMINI_SANDBOX", "false");
        }
        launch.pass(&KEYS);
        launch.pass(&[CLOUD_LOGIN, "GEMINI_API_KEY_AUTH_MECHANISM", "GOOGLE_GEMINI_BASE_URL"]);
        Ok(())
    }

    fn arguments(&self, scene: &Scene<'_>, launch: &mut Launch) {
        launch.args(["--output-format=stream-json", "--approval-mode=yolo"]);
        launch.option("include-directories", Some(&scene.place.scratch));
        launch.option("model", scene.agent.model.as_ref());
        launch.merge_stderr = true;
    }

    fn sessions(&self) -> Option<&'static str> {
        Some(".gemini/tmp")
    }

    fn reader(&self, _: &AgentConfig, _: Option<&AgentJob>) -> Box<dyn Reader> {
        Box::<Events>::default()
    }
}

#[derive(Default)]
struct Events {
    /// The replies that are counted. A session file repeats them as their tools run.
    replies: HashSet<String>,
    spent: Spend,
    /// The HTTP status of the last failed request, which only standard error gives.
    status: Option<u64>,
}

impl Reader for Events {
    fn event(&mut self, event: &Value, seen: &mut Seen) {
        match text(&event["type"]) {
            "message" if event["role"] == "assistant" => {
                self.status = None;
                seen.message += text(&event["content"]);
            }
            "tool_use" => {
                self.status = None;
                seen.message.clear();
                seen.tools.insert(text(&event["tool_id"]).into());
                seen.calls(text(&event["tool_name"]), &event["parameters"]);
            }
            "tool_result" => drop(seen.tools.remove(text(&event["tool_id"]))),
            "result" => {
                let (stats, error) = (&event["stats"], &event["error"]);
                if stats.is_object() {
                    seen.spent(spend(stats, ["total_tokens", "input_tokens", "output_tokens"]));
                }
                let said = error["message"].as_str().unwrap_or("it ended with an error");
                seen.end(if event["status"] == "success" {
                    Outcome::Done
                } else if error["code"] == NO_LOGIN || error["type"] == "FatalAuthenticationError" {
                    Outcome::Trouble(Trouble::new(Kind::Login, said))
                } else {
                    // Its advice after a bracketed error speaks of quota whatever the cause.
                    let own = said.strip_prefix('[').and_then(|it| it.rsplit_once(']'));
                    Outcome::of_error(self.status, own.map_or(said, |(own, _)| own))
                });
            }
            _ => {}
        }
    }

    fn remark(&mut self, line: &str, seen: &mut Seen) {
        if line.starts_with("  status: ") {
            self.status = status_in(line);
        } else if let Some((_, why)) =
            line.strip_prefix("Attempt ").and_then(|it| it.split_once(' '))
        {
            let said = format!("A request {why}");
            seen.retries(1, Trouble::retried(None, &said));
            seen.activity = Some(said);
        }
    }

    /// It exits with the HTTP status of a request that failed, modulo 256.
    fn exited(&mut self, code: i32, seen: &mut Seen) {
        let said = match &seen.outcome {
            Some(Outcome::Failed(said)) => said.clone(),
            None => format!("it exited with code {code}"),
            Some(_) => return,
        };
        let mut statuses = [401, 429, 500, 502, 503, 504, 529].into_iter();
        let status = statuses.find(|status| i32::try_from(status % 256) == Ok(code));
        let status = status.or((u64::try_from(code) == Ok(NO_LOGIN)).then_some(401));
        if status.is_some() {
            seen.end(Outcome::of_error(status, &said));
        }
    }

    fn session(&mut self, _: &Path, record: &Value, seen: &mut Seen) {
        // It can exit with output unwritten, when a large prompt's echo has filled the pipe.
        if record["type"].is_string() {
            let closes = record["type"] == "gemini" && record["toolCalls"].is_null();
            let said = record["content"].as_str().filter(|said| closes && !said.is_empty());
            seen.closing = said.map(Into::into);
        }
        let tokens = &record["tokens"];
        if tokens.is_object() && self.replies.insert(text(&record["id"]).into()) {
            let more = spend(tokens, ["total", "input", "output"]);
            self.spent = self.spent.plus(more);
            seen.spent(self.spent);
        }
    }
}

/// Its count of output leaves out the model's thoughts, which are charged as output.
fn spend(tokens: &Value, keys: [&str; 3]) -> Spend {
    let [total, input, output] = keys.map(|key| count(&tokens[key]));
    let output = output.max(total.saturating_sub(input));
    Spend { input, cached: count(&tokens["cached"]), output, cost_usd: None }
}
