//! Codex.

use std::collections::HashMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use omac_core::AgentJob;
use omac_manifest::AgentConfig;
use serde_json::Value;

use super::login::Saved;
use super::trouble::{Trouble, status_in};
use super::{
    Billing, Driver, Launch, Outcome, Reader, Scene, Seen, Spend, count, first_set, text,
    user_folder,
};
use crate::process::Environment;

const SETTINGS: &str = ".env AGENTS.md AGENTS.override.md agents hooks.json plugins rules skills";
const LOGIN: &str = "auth.json";
const KEY: &str = "CODEX_API_KEY";
const SUBSCRIPTION: &str = "CODEX_ACCESS_TOKEN";

pub(super) struct Codex;

fn users_folder(environment: &Environment) -> PathBuf {
    user_folder(environment, "CODEX_HOME", ".codex")
}

/// The user's config and each profile.
fn settings_files(users: &Path) -> impl Iterator<Item = String> + use<> {
    let names = fs::read_dir(users).into_iter().flatten().flatten().map(|it| it.file_name());
    names.filter_map(|name| name.into_string().ok()).filter(|name| name.ends_with("config.toml"))
}

/// The providers of the user's own that `agent` may use. Each has a key of its own.
fn own_providers(agent: &AgentConfig, environment: &Environment) -> Vec<Value> {
    let users = users_folder(environment);
    // Codex itself says what is wrong with a file that cannot be read.
    let read = |name: &str| {
        let source = fs::read_to_string(users.join(name)).unwrap_or_default();
        toml::from_str::<Value>(&source).unwrap_or_default()
    };
    let chooses = |word: &String| {
        word.starts_with("-p") || word.contains("profile") || word.contains("model_provider")
    };
    if agent.command.iter().chain(&agent.args).any(chooses) {
        let tables = settings_files(&users).map(|name| read(&name));
        let tables = tables.filter_map(|it| it["model_providers"].as_object().cloned());
        return tables.flatten().map(|(_, provider)| provider).collect();
    }
    let config = read("config.toml");
    let profile = &config["profiles"][text(&config["profile"])];
    let chosen = profile["model_provider"].as_str().or(config["model_provider"].as_str());
    let chosen = chosen.filter(|name| *name != "openai");
    Vec::from_iter(chosen.map(|name| config["model_providers"][name].clone()))
}

/// The variables from which a provider takes its key and headers.
fn variables(provider: &Value) -> impl Iterator<Item = String> {
    let headers = provider["env_http_headers"].as_object().into_iter().flat_map(|it| it.values());
    headers.chain([&provider["env_key"]]).filter_map(|name| Some(name.as_str()?.into()))
}

impl Driver for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn how_to_log_in(&self) -> &'static str {
        "run `codex login`, or set CODEX_API_KEY to a valid key"
    }

    fn billing(&self, agent: &AgentConfig, environment: &Environment) -> Billing {
        match &own_providers(agent, environment)[..] {
            [] => {}
            [only] if agent.args.is_empty() => {
                let key = first_set(environment, only["env_key"].as_str());
                return key.map_or(Billing::Unknown, Billing::ApiKey);
            }
            _ => return Billing::Unknown,
        }
        let key = first_set(environment, [KEY]).map(Billing::ApiKey);
        let token = first_set(environment, [SUBSCRIPTION]).map(Billing::Subscription);
        key.or(token).unwrap_or(Billing::SavedLogin)
    }

    fn logged_in(
        &self,
        agent: &AgentConfig,
        environment: &Environment,
        _: &dyn Fn(&[&str]) -> Option<bool>,
    ) -> Option<bool> {
        // `codex login status` also counts a login in the keyring, which a run cannot reach.
        let is_saved = || users_folder(environment).join(LOGIN).exists();
        own_providers(agent, environment).is_empty().then(is_saved)
    }

    fn login(&self, environment: &Environment) -> Option<Saved> {
        Some(Saved::new(&users_folder(environment), LOGIN))
    }

    fn furnish(&self, scene: &Scene<'_>, launch: &mut Launch) -> io::Result<()> {
        let (users, state) = (users_folder(scene.environment), scene.state());
        launch.link(&users, &state, SETTINGS)?;
        settings_files(&users).try_for_each(|name| launch.link(&users, &state, &name))?;
        let login = Saved::new(&users, LOGIN);
        if login.offer(launch)? {
            symlink(login.copy, state.join(LOGIN))?;
        }
        launch.set("CODEX_HOME", state);
        launch.pass(&[KEY, SUBSCRIPTION]);
        launch
            .secrets
            .extend(own_providers(scene.agent, scene.environment).iter().flat_map(variables));
        Ok(())
    }

    fn arguments(&self, scene: &Scene<'_>, launch: &mut Launch) {
        launch.args(["exec", "--json", "--skip-git-repo-check"]);
        let mode = if scene.sandboxed { "danger-full-access" } else { "workspace-write" };
        // As settings, since a flag in the agent's `args` overrides those and clashes with a flag.
        for setting in [
            &format!("sandbox_mode={mode}"),
            "sandbox_workspace_write.network_access=true",
            "approval_policy=never",
            // A login shell would reset PATH, which leads to `omac` and the checkout's own tools.
            "allow_login_shell=false",
            "features.unbounded_connection_retries=false",
        ] {
            launch.option("config", Some(setting));
        }
        launch.option("add-dir", Some(&scene.place.scratch));
        launch.option("model", scene.agent.model.as_ref());
    }

    fn sessions(&self) -> Option<&'static str> {
        Some("sessions")
    }

    fn reader(&self, _: &AgentConfig, _: Option<&AgentJob>) -> Box<dyn Reader> {
        Box::<Events>::default()
    }
}

#[derive(Default)]
struct Events {
    /// The total of each session file. A subagent has its own.
    threads: HashMap<PathBuf, Spend>,
    /// When the limits that are used up end.
    reset: Option<u64>,
}

impl Reader for Events {
    fn event(&mut self, event: &Value, seen: &mut Seen) {
        let item = &event["item"];
        if event["type"] != "error" {
            seen.waiting = None;
        }
        match (text(&event["type"]), text(&item["type"])) {
            ("item.started", kind @ ("command_execution" | "mcp_tool_call" | "web_search")) => {
                seen.tools.insert(text(&item["id"]).into());
                seen.calls(item["tool"].as_str().unwrap_or(kind), item);
            }
            ("item.completed", "agent_message") => {
                // A command that the model has left running never completes.
                seen.tools.clear();
                seen.says(text(&item["text"]));
            }
            ("item.completed", "file_change") => seen.calls("file_change", &item["changes"][0]),
            ("item.completed", _) => drop(seen.tools.remove(text(&item["id"]))),
            ("turn.completed", _) => {
                if event["usage"].is_object() {
                    seen.spent(spend(&event["usage"]));
                }
                seen.end(Outcome::Done);
            }
            ("turn.failed", _) => {
                seen.end(Outcome::of_error(None, text(&event["error"]["message"])));
                self.add_reset(seen);
            }
            ("error", _) => reconnect(text(&event["message"]), seen),
            _ => {}
        }
    }

    fn session(&mut self, file: &Path, record: &Value, seen: &mut Seen) {
        let payload = &record["payload"];
        if payload["type"] != "token_count" {
            return;
        }
        if let Some(total) = payload["info"].get("total_token_usage") {
            self.threads.insert(file.into(), spend(total));
            seen.spent(self.threads.values().copied().fold(Spend::default(), Spend::plus));
        }
        let windows = ["primary", "secondary"].map(|name| &payload["rate_limits"][name]);
        let full = windows.into_iter().filter(|it| it["used_percent"].as_f64() >= Some(100.0));
        self.reset = full.filter_map(|window| window["resets_at"].as_u64()).max();
        self.add_reset(seen);
    }
}

impl Events {
    /// Its message gives the end of a plan's limit only as a local time of day.
    fn add_reset(&self, seen: &mut Seen) {
        if let Some(Outcome::Trouble(trouble)) = &mut seen.outcome {
            *trouble = trouble.clone().until(self.reset);
        }
    }
}

fn spend(usage: &Value) -> Spend {
    let [input, cached, output] =
        ["input_tokens", "cached_input_tokens", "output_tokens"].map(|key| count(&usage[key]));
    Spend { input, cached, output, cost_usd: None }
}

/// Reads a notice such as "Reconnecting... 2/5 (why)".
fn reconnect(notice: &str, seen: &mut Seen) {
    let Some(rest) = notice.strip_prefix("Reconnecting... ") else { return };
    let Some((times, why)) = rest.split_once('(') else {
        seen.waiting = Some(Trouble::retried(None, notice));
        return;
    };
    let why = why.strip_suffix(')').unwrap_or(why);
    seen.activity = Some(format!("Retrying after {why}"));
    let times = times.split('/').next().and_then(|times| times.parse().ok()).unwrap_or(1);
    let trouble = Trouble::retried(None, why);
    match status_in(why) {
        // Only after its last try at a WebSocket does it turn to HTTP, which may work.
        _ if why.contains("url: ws") => {}
        None => seen.retries(1, trouble),
        // It retries this status only to sit out a wait, whose length it does not tell.
        Some(429) => seen.end(Outcome::Trouble(trouble)),
        Some(_) => seen.retries(times, trouble),
    }
}
