//! OpenCode.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{fs, mem};

use omac_core::{AgentJob, Caps};
use omac_manifest::AgentConfig;
use serde_json::{Map, Value, json};

use super::trouble::{Kind, Trouble};
use super::{
    Billing, Driver, Launch, Outcome, Reader, Scene, Seen, Spend, commented_json, count, first_set,
    items, text, user_folder,
};
use crate::process::Environment;

/// Whose keys an agent gets that names no model, and so no provider.
const USUAL_PROVIDERS: [&str; 5] = ["opencode", "anthropic", "openai", "google", "openrouter"];
const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";
/// The start of a tool call shows only in the log, which does not name the call.
const ANY_TOOL: &str = "tool";

pub(super) struct Opencode;

/// The provider in the agent's `model`.
pub(super) fn provider(agent: &AgentConfig) -> Option<&str> {
    Some(agent.model.as_ref()?.split_once('/')?.0)
}

/// The variables that may hold the agent's key.
fn keys(agent: &AgentConfig) -> Vec<String> {
    let providers = provider(agent).map_or(USUAL_PROVIDERS.to_vec(), |named| vec![named]);
    let keys = providers.into_iter().flat_map(|provider| match provider {
        "google" => vec!["GOOGLE_GENERATIVE_AI_API_KEY".into(), "GEMINI_API_KEY".into()],
        _ => vec![format!("{}_API_KEY", provider.to_ascii_uppercase().replace('-', "_"))],
    });
    keys.collect()
}

/// The variables from which the user's settings take the key of a provider that `agent` may use.
fn own_keys(agent: &AgentConfig, environment: &Environment, folder: &Path) -> Vec<String> {
    let files = ["config.json", "opencode.json", "opencode.jsonc"].map(|name| folder.join(name));
    let files = files.into_iter().chain(environment.get("OPENCODE_CONFIG").map(PathBuf::from));
    let inline = environment.get(CONFIG).map(|it| it.to_string_lossy().into_owned());
    let mut names = Vec::new();
    for source in files.filter_map(|file| fs::read_to_string(file).ok()).chain(inline) {
        // OpenCode itself says what is wrong with a file that cannot be read.
        let settings = commented_json(&source).unwrap_or_default();
        let providers = settings["provider"].as_object().into_iter().flatten();
        for (_, own) in providers.filter(|(id, _)| provider(agent).is_none_or(|it| it == *id)) {
            names.extend(items(&own["env"]).map(|name| text(name).to_owned()));
            let source = own.to_string();
            let named = source.split("{env:").skip(1).filter_map(|rest| rest.split_once('}'));
            names.extend(named.map(|(name, _)| name.to_owned()));
        }
    }
    names
}

fn data_folder(environment: &Environment) -> PathBuf {
    user_folder(environment, "XDG_DATA_HOME", ".local/share").join("opencode")
}

fn saved_logins(environment: &Environment) -> Map<String, Value> {
    let saved = fs::read(data_folder(environment).join("auth.json")).unwrap_or_default();
    serde_json::from_slice(&saved).unwrap_or_default()
}

fn has_saved_login(agent: &AgentConfig, environment: &Environment) -> bool {
    let saved = saved_logins(environment);
    provider(agent).map_or(!saved.is_empty(), |provider| saved.contains_key(provider))
}

impl Driver for Opencode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn how_to_log_in(&self) -> &'static str {
        "run `opencode auth login`, or set your provider's API key"
    }

    fn billing(&self, agent: &AgentConfig, environment: &Environment) -> Billing {
        match (first_set(environment, keys(agent)), provider(agent)) {
            (Some(_), None) => Billing::Unknown,
            _ if has_saved_login(agent, environment) => Billing::SavedLogin,
            (key, _) => key.map_or(Billing::Unknown, Billing::ApiKey),
        }
    }

    fn logged_in(
        &self,
        agent: &AgentConfig,
        environment: &Environment,
        _: &dyn Fn(&[&str]) -> Option<bool>,
    ) -> Option<bool> {
        // Some of its models need no login.
        has_saved_login(agent, environment).then_some(true)
    }

    /// It has no variable for its own folders, and moving the XDG ones would move every tool's.
    /// So its database is the run's own, and it may write the few other things that it must.
    fn furnish(&self, scene: &Scene<'_>, launch: &mut Launch) -> io::Result<()> {
        let environment = scene.environment;
        let of = |variable, default| user_folder(environment, variable, default).join("opencode");
        let (data, config) = (data_folder(environment), of("XDG_CONFIG_HOME", ".config"));
        let locks = of("XDG_STATE_HOME", ".local/state").join("locks");
        let writable = [data.join("log"), data.join("tool-output"), locks];
        let needed =
            [data.join("repos"), of("XDG_CACHE_HOME", ".cache").join("bin"), config.clone()];
        writable.iter().chain(&needed).try_for_each(fs::create_dir_all)?;
        launch.secrets.extend(own_keys(scene.agent, environment, &config));
        // It fails if a folder of settings lacks this file and it cannot write one.
        for folder in [config, user_folder(environment, "", ".opencode")] {
            if let Ok(mut file) = fs::File::create_new(folder.join(".gitignore")) {
                file.write_all(b"node_modules\npackage*.json\nbun.lock\n.gitignore\n")?;
            }
        }
        launch.writable.extend(writable);
        // A saved key is never renewed, so it stays out of harm's way.
        if saved_logins(environment).values().any(|login| login["type"] == "oauth") {
            launch.writable.push(data.join("auth.json"));
        }
        launch.set("OPENCODE_DB", scene.state().join("opencode.db"));
        launch.set("OPENCODE_DISABLE_AUTOUPDATE", "1");
        let users = environment.get(CONFIG).unwrap_or_default().as_encoded_bytes();
        let mut settings: Map<String, Value> = serde_json::from_slice(users).unwrap_or_default();
        settings.insert("snapshot".into(), false.into());
        launch.set(CONFIG, Value::from(settings).to_string());
        let mut permissions = json!({});
        if scene.job.allowance != Caps::default() {
            // What a subagent spends does not show in the stream.
            permissions["task"] = "deny".into();
        }
        if !scene.sandboxed {
            let scratch = format!("{}/*", scene.place.scratch.display());
            permissions["external_directory"] = json!({"*": "deny", scratch: "allow"});
        }
        launch.set("OPENCODE_PERMISSION", permissions.to_string());
        if scene.starts_fresh() {
            launch.set("OPENCODE_DISABLE_PROJECT_CONFIG", "1");
        }
        launch.secrets.extend(keys(scene.agent));
        Ok(())
    }

    fn arguments(&self, scene: &Scene<'_>, launch: &mut Launch) {
        // A title spares the model call that would make one up.
        launch.args(["run", "--format=json", "--auto", "--title=omac"]);
        launch.args(["--print-logs", "--log-level=INFO"]);
        launch.option("dir", Some(&scene.place.checkout));
        launch.option("model", scene.agent.model.as_ref());
        launch.merge_stderr = true;
    }

    fn reader(&self, _: &AgentConfig, _: Option<&AgentJob>) -> Box<dyn Reader> {
        Box::<Events>::default()
    }
}

#[derive(Default)]
struct Events {
    spent: Spend,
    /// The text of the step under way.
    said: String,
    /// Requests that have failed in a row.
    failures: u64,
}

impl Reader for Events {
    fn event(&mut self, event: &Value, seen: &mut Seen) {
        let part = &event["part"];
        match text(&event["type"]) {
            "step_start" => seen.end(None),
            "text" => {
                // Each part is whole, and an answer must start a line.
                self.said.extend((!self.said.is_empty()).then_some('\n'));
                self.said += text(&part["text"]);
                seen.activity = Some(text(&part["text"]).into());
            }
            "tool_use" => seen.calls(text(&part["tool"]), &part["state"]["input"]),
            "step_finish" => self.step(part, seen),
            "error" => {
                let (error, data) = (&event["error"], &event["error"]["data"]);
                let said = data["message"].as_str().unwrap_or(text(&error["name"]));
                let status = data["statusCode"].as_u64();
                seen.waiting = None;
                seen.end(if error["name"] == "ProviderAuthError" {
                    Outcome::Trouble(Trouble::new(Kind::Login, said))
                } else if data["isRetryable"] == true {
                    Outcome::Trouble(Trouble::retried(status, said))
                } else {
                    Outcome::of_error(status, said)
                });
            }
            _ => {}
        }
    }

    /// A line of its log: `timestamp=... level=... run=... message=... key=value ...`.
    fn remark(&mut self, line: &str, seen: &mut Seen) {
        let Some((_, message)) = line.split_once(" message=") else { return };
        if let Some(call) = message.strip_prefix("evaluated permission=") {
            seen.tools.insert(ANY_TOOL.into());
            let call = call.split(" action.").next().unwrap_or(call);
            seen.activity = Some(call.replacen(" pattern=", ": ", 1));
        } else if message.starts_with("stream ") {
            seen.waiting = None;
        } else if message.starts_with("\"stream error\" ") && message.contains(" small=false ") {
            let said = message.split_once(" error.").and_then(|(_, error)| error.split_once('='));
            let said = said.map_or("the request failed", |(_, said)| said.trim_matches('"'));
            let trouble = Trouble::retried(None, said.trim_start_matches("AI_APICallError: "));
            self.failures += 1;
            seen.waiting = Some(trouble.clone());
            seen.retries(self.failures, trouble);
        }
    }
}

impl Events {
    fn step(&mut self, part: &Value, seen: &mut Seen) {
        let tokens = &part["tokens"];
        let cached = count(&tokens["cache"]["read"]);
        self.spent = self.spent.plus(Spend {
            input: count(&tokens["input"]) + count(&tokens["cache"]["write"]) + cached,
            cached,
            output: count(&tokens["output"]) + count(&tokens["reasoning"]),
            // It also says 0 for a model whose price it does not know.
            cost_usd: part["cost"].as_f64().filter(|cost| *cost > 0.0),
        });
        if tokens.is_object() || self.spent.cost_usd.is_some() {
            seen.spent(self.spent);
        }
        self.failures = 0;
        seen.tools.clear();
        seen.message = mem::take(&mut self.said);
        // After any other reason it goes on, or has been cut short.
        if part["reason"] == "stop" {
            seen.end(Outcome::Done);
        }
    }
}
