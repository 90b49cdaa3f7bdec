//! Claude Code.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use omac_core::{AgentJob, Caps, Role};
use omac_manifest::AgentConfig;
use serde_json::{Value, json};

use super::login::Saved;
use super::trouble::{Kind, Trouble};
use super::{
    AnswerBy, Billing, Driver, Launch, Outcome, Reader, Scene, Seen, Spend, count, first_set,
    items, text, user_folder,
};
use crate::agent::expected::Expected;
use crate::process::Environment;

const SETTINGS: &str =
    "settings.json CLAUDE.md agents commands hooks output-styles plugins rules skills";
const KEYS: [&str; 2] = ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"];
const SUBSCRIPTION: &str = "CLAUDE_CODE_OAUTH_TOKEN";
const CLOUDS: [(&str, &[&str]); 3] = [
    (
        "CLAUDE_CODE_USE_BEDROCK",
        &[
            "AWS_ACCESS_KEY_ID",
            "AWS_SECRET_ACCESS_KEY",
            "AWS_SESSION_TOKEN",
            "AWS_BEARER_TOKEN_BEDROCK",
        ],
    ),
    ("CLAUDE_CODE_USE_VERTEX", &["GOOGLE_APPLICATION_CREDENTIALS"]),
    ("CLAUDE_CODE_USE_FOUNDRY", &["ANTHROPIC_FOUNDRY_API_KEY"]),
];
/// What says how to reach a gateway, and may look like a secret.
const GATEWAY: [&str; 6] = [
    "ANTHROPIC_BASE_URL",
    "CLAUDE_CODE_CLIENT_KEY",
    "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE",
    "CLAUDE_CODE_SKIP_BEDROCK_AUTH",
    "CLAUDE_CODE_SKIP_FOUNDRY_AUTH",
    "CLAUDE_CODE_SKIP_VERTEX_AUTH",
];
const RETRIES: &str = "CLAUDE_CODE_MAX_RETRIES";
const CONFIG_FOLDER: &str = "CLAUDE_CONFIG_DIR";
const LOGIN_FOLDER: &str = "CLAUDE_SECURESTORAGE_CONFIG_DIR";

pub(super) struct Claude;

fn users_folder(environment: &Environment) -> PathBuf {
    user_folder(environment, CONFIG_FOLDER, ".claude")
}

fn cloud(environment: &Environment) -> Option<(&'static str, &'static [&'static str])> {
    let is_on = |name| environment.get(name).is_some_and(|it| it == "1" || it == "true");
    CLOUDS.into_iter().find(|(name, _)| is_on(name))
}

/// Under a cap omac asks for running totals, so the prompt too goes as a message in JSON.
fn is_capped(job: &AgentJob) -> bool {
    job.allowance != Caps::default()
}

fn shared_login(environment: &Environment) -> Saved {
    let folder = first_set(environment, [LOGIN_FOLDER]).unwrap_or_else(|| CONFIG_FOLDER.into());
    Saved::new(&user_folder(environment, &folder, ".claude"), ".credentials.json")
}

impl Driver for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn how_to_log_in(&self) -> &'static str {
        "run `claude auth login`, or set ANTHROPIC_API_KEY to a valid key"
    }

    fn billing(&self, _: &AgentConfig, environment: &Environment) -> Billing {
        let cloud = cloud(environment).map(|(name, _)| Billing::Cloud(name.into()));
        let key = first_set(environment, KEYS).map(Billing::ApiKey);
        let token = first_set(environment, [SUBSCRIPTION]).map(Billing::Subscription);
        let settings = fs::read_to_string(users_folder(environment).join("settings.json"));
        let mut sources = KEYS.into_iter().chain(CLOUDS.map(|it| it.0)).chain(["apiKeyHelper"]);
        if settings.is_ok_and(|settings| sources.any(|name| settings.contains(name))) {
            return Billing::Unknown;
        }
        cloud.or(key).or(token).unwrap_or(Billing::SavedLogin)
    }

    fn logged_in(
        &self,
        _: &AgentConfig,
        environment: &Environment,
        ask: &dyn Fn(&[&str]) -> Option<bool>,
    ) -> Option<bool> {
        // Not every version has the command, so the file comes first.
        shared_login(environment).exists().then_some(true).or_else(|| ask(&["auth", "status"]))
    }

    fn login(&self, environment: &Environment) -> Option<Saved> {
        Some(shared_login(environment))
    }

    fn furnish(&self, scene: &Scene<'_>, launch: &mut Launch) -> io::Result<()> {
        let (environment, state) = (scene.environment, scene.state());
        let users = users_folder(environment);
        launch.link(&users, &state, SETTINGS)?;
        // It holds the account and the user's MCP servers, and every run rewrites it.
        let account = user_folder(environment, CONFIG_FOLDER, "").join(".claude.json");
        if account.exists() {
            fs::copy(account, state.join(".claude.json"))?;
        }
        let login = shared_login(environment);
        if login.offer(launch)? {
            launch.set(LOGIN_FOLDER, login.folder);
        } else if cfg!(target_os = "macos") && first_set(environment, KEYS).is_none() {
            use_keychain(environment, &users, launch);
        }
        launch.set(CONFIG_FOLDER, state);
        launch.set(RETRIES, environment.get(RETRIES).unwrap_or("3".as_ref()));
        // A task that is left to the background would be cut off when the turn ends.
        launch.set("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
        launch.set("DISABLE_AUTOUPDATER", "1");
        launch.pass(&KEYS);
        launch.pass(&GATEWAY);
        launch.pass(&[SUBSCRIPTION]);
        launch.pass(cloud(environment).map_or(&[], |(_, secrets)| secrets));
        Ok(())
    }

    fn arguments(&self, scene: &Scene<'_>, launch: &mut Launch) {
        let job = scene.job;
        launch.args([
            "--print",
            "--verbose",
            "--output-format=stream-json",
            "--no-session-persistence",
            // The mode that skips all permissions is refused to root.
            "--permission-mode=acceptEdits",
            "--allowedTools=Bash,Read,WebFetch,WebSearch",
            "--disallowedTools=EnterWorktree,CronCreate,ScheduleWakeup",
        ]);
        launch.option("input-format", is_capped(job).then_some("stream-json"));
        launch.option("add-dir", Some(&scene.place.scratch));
        let own_sandbox = json!({"sandbox": {"enabled": !scene.sandboxed}});
        launch.option("settings", Some(own_sandbox.to_string()));
        launch.option("model", scene.agent.model.as_ref());
        launch.option("max-budget-usd", job.allowance.cost_usd.map(|left| left.to_string()));
        if scene.starts_fresh() {
            launch.args(["--setting-sources=user", "--strict-mcp-config"]);
        }
        if self.answer_by(job.role) == AnswerBy::Tool {
            let mut schema = Expected::of(job).schema().as_object().cloned().unwrap_or_default();
            // Its validator knows only an older draft, in which these schemas mean the same.
            schema.remove("$schema");
            launch.option("json-schema", Some(Value::from(schema).to_string()));
        }
    }

    fn answer_by(&self, role: Role) -> AnswerBy {
        if role == Role::Worker { AnswerBy::Message } else { AnswerBy::Tool }
    }

    fn reader(&self, _: &AgentConfig, job: Option<&AgentJob>) -> Box<dyn Reader> {
        Box::new(Events { capped: job.is_some_and(is_capped), ..Events::default() })
    }
}

/// A login in the keychain is named after the user's folder, and renewed under a lock there.
/// Seatbelt can open that folder while it guards all that is in it.
fn use_keychain(environment: &Environment, users: &Path, launch: &mut Launch) {
    let named = environment.get(LOGIN_FOLDER).or(environment.get(CONFIG_FOLDER));
    launch.set(LOGIN_FOLDER, named.unwrap_or_default());
    let entries = fs::read_dir(users).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_lock = |path: &PathBuf| path.to_string_lossy().contains(".lock");
    launch.read_only.extend(entries.filter(|path| !is_lock(path)));
    launch.read_only.extend(SETTINGS.split_whitespace().map(|name| users.join(name)));
    launch.writable.extend([users.into(), user_folder(environment, "", "Library/Keychains")]);
}

#[derive(Default)]
struct Events {
    /// Whether exact running totals are worth asking for.
    capped: bool,
    /// Whether it has answered such a question.
    answers: bool,
    /// The reply whose tokens were counted last. Each of its blocks repeats them.
    reply: String,
    counted: Spend,
    /// The class of the error that the last reply stands for.
    error: String,
    /// When a subscription's limit ends.
    reset: Option<u64>,
}

impl Reader for Events {
    fn open(&mut self, prompt: &str, _: &Path) -> Vec<Value> {
        let prompt = json!({"type": "user", "message": {"role": "user", "content": prompt}});
        if self.capped { vec![prompt, totals_request("usage")] } else { Vec::new() }
    }

    fn may_await_end_of_input(&self) -> bool {
        !self.answers
    }

    fn event(&mut self, event: &Value, seen: &mut Seen) {
        match (text(&event["type"]), text(&event["subtype"])) {
            ("assistant", _) => self.reply(event, seen),
            ("user", _) => {
                for block in items(&event["message"]["content"]) {
                    seen.tools.remove(text(&block["tool_use_id"]));
                }
                self.ask_for_totals(seen);
            }
            ("control_response", _) => {
                self.answers = true;
                let session = &event["response"]["response"]["session"];
                totals(&session["model_usage"], &session["total_cost_usd"], seen);
            }
            ("rate_limit_event", _) => {
                let limit = &event["rate_limit_info"];
                self.reset = limit["resetsAt"].as_u64().filter(|_| limit["status"] == "rejected");
            }
            ("system", "api_retry") => retry(event, seen),
            ("result", _) => self.result(event, seen),
            _ => {}
        }
    }
}

impl Events {
    fn reply(&mut self, event: &Value, seen: &mut Seen) {
        let (message, usage) = (&event["message"], &event["message"]["usage"]);
        self.error = text(&event["error"]).into();
        if usage.is_object() && message["id"] != self.reply {
            self.reply = text(&message["id"]).into();
            self.counted = self.counted.plus(spend(usage));
            seen.spent(self.counted);
            self.ask_for_totals(seen);
        }
        for block in items(&message["content"]) {
            if block["type"] == "tool_use" {
                seen.tools.insert(text(&block["id"]).into());
                seen.calls(text(&block["name"]), &block["input"]);
            } else if let Some(said) = block["text"].as_str() {
                seen.says(said);
            }
        }
    }

    /// A reply's own count lacks its cost and most of its output.
    fn ask_for_totals(&self, seen: &mut Seen) {
        if self.capped {
            let id = format!("usage-{}-{}", self.reply, seen.tools.len());
            seen.outbox.push(totals_request(&id));
        }
    }

    fn result(&self, event: &Value, seen: &mut Seen) {
        let cost_usd = event["total_cost_usd"].as_f64();
        if cost_usd.is_some() || event["usage"].is_object() {
            seen.spent(Spend { cost_usd, ..spend(&event["usage"]) });
        }
        totals(&event["modelUsage"], &event["total_cost_usd"], seen);
        seen.message = text(&event["result"]).into();
        seen.structured = event.get("structured_output").filter(|it| it.is_object()).cloned();
        let refused = items(&event["permission_denials"]).map(|it| text(&it["tool_name"]).into());
        seen.refused = refused.collect();
        let said = items(&event["errors"]).chain(event.get("result")).map(text);
        let said = said.collect::<Vec<_>>().join("; ");
        let trouble = |kind| Outcome::Trouble(Trouble::new(kind, &said).until(self.reset));
        seen.end(match (text(&event["subtype"]), &*self.error) {
            ("success", _) if event["is_error"] == false => Outcome::Done,
            // It has no valid answer, and the validator will say so.
            ("error_max_structured_output_retries", _) => Outcome::Done,
            ("error_max_budget_usd", _) => Outcome::Interrupted,
            (_, "billing_error") => trouble(Kind::Quota),
            (_, "rate_limit") if self.reset.is_some() => trouble(Kind::Quota),
            (_, "authentication_failed") => trouble(Kind::Login),
            (_, class) => match Outcome::of_error(event["api_error_status"].as_u64(), &said) {
                Outcome::Failed(_) if matches!(class, "rate_limit" | "server_error") => {
                    trouble(Kind::Outage)
                }
                outcome => outcome,
            },
        });
    }
}

fn totals_request(id: &str) -> Value {
    let request = json!({"subtype": "get_usage", "skip_behaviors": true});
    json!({"type": "control_request", "request_id": id, "request": request})
}

fn spend(usage: &Value) -> Spend {
    let cached = count(&usage["cache_read_input_tokens"]);
    let fresh = count(&usage["input_tokens"]) + count(&usage["cache_creation_input_tokens"]);
    Spend { input: fresh + cached, cached, output: count(&usage["output_tokens"]), cost_usd: None }
}

/// Takes the totals of every model, those of subagents included.
fn totals(models: &Value, cost: &Value, seen: &mut Seen) {
    let Some(models) = models.as_object() else { return };
    let spends = models.values().map(|model| {
        let cached = count(&model["cacheReadInputTokens"]);
        let fresh = count(&model["inputTokens"]) + count(&model["cacheCreationInputTokens"]);
        Spend {
            input: fresh + cached,
            cached,
            output: count(&model["outputTokens"]),
            cost_usd: None,
        }
    });
    seen.spent(spends.fold(Spend { cost_usd: cost.as_f64(), ..Spend::default() }, Spend::plus));
}

/// Its few retries are short, unless the provider asks for a long wait.
fn retry(event: &Value, seen: &mut Seen) {
    let status = event["error_status"].as_u64();
    let said = format!("{} (status {})", text(&event["error"]), event["error_status"]);
    let mut trouble = Trouble::retried(status, &said);
    trouble.wait = event["retry_delay_ms"].as_u64().map(Duration::from_millis);
    seen.activity = Some(format!("Retrying after {said}"));
    // The first refusal of a login may only mean that it is due for renewal.
    if trouble.will_last() && (trouble.kind != Kind::Login || count(&event["attempt"]) > 1) {
        seen.end(Outcome::Trouble(trouble));
    }
}
