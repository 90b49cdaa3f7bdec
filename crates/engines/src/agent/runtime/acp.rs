//! Any agent that speaks version 1 of the Agent Client Protocol.
//!
//! omac is the client of one prompt in one session, and offers no files or terminals. The few
//! messages that takes are written here: the protocol's crate would own the connection, so a stored
//! stream would need a second reader, and it keeps the usage of a turn behind an unstable feature.

use std::io;
use std::path::Path;

use omac_core::AgentJob;
use omac_manifest::AgentConfig;
use serde_json::{Value, json};

use super::trouble::{Kind, Trouble};
use super::{Billing, Driver, Launch, Outcome, Reader, Scene, Seen, Spend, count, items, text};
use crate::process::Environment;

const VERSION: u64 = 1;
const AUTH_REQUIRED: i64 = -32000;
const METHOD_NOT_FOUND: i64 = -32601;

// The ids of omac's requests, in their order.
const INITIALIZE: u64 = 1;
const NEW_SESSION: u64 = 2;
const SET_MODEL: u64 = 3;
const PROMPT: u64 = 4;

pub(super) struct Acp;

impl Driver for Acp {
    fn name(&self) -> &'static str {
        "acp"
    }

    fn how_to_log_in(&self) -> &'static str {
        "use the agent's own program, or list its API key under `env` in .omac/config.yaml"
    }

    fn billing(&self, _: &AgentConfig, _: &Environment) -> Billing {
        Billing::Unknown
    }

    fn logged_in(
        &self,
        _: &AgentConfig,
        _: &Environment,
        _: &dyn Fn(&[&str]) -> Option<bool>,
    ) -> Option<bool> {
        None
    }

    /// The config's `sandbox.writable` and `env` say what a program that omac does not know needs.
    fn furnish(&self, _: &Scene<'_>, _: &mut Launch) -> io::Result<()> {
        Ok(())
    }

    fn arguments(&self, _: &Scene<'_>, _: &mut Launch) {}

    fn reader(&self, agent: &AgentConfig, _: Option<&AgentJob>) -> Box<dyn Reader> {
        Box::new(Client { model: agent.model.clone(), ..Client::default() })
    }
}

#[derive(Default)]
struct Client {
    model: Option<String>,
    prompt: String,
    checkout: String,
    session: Option<String>,
}

fn request(id: u64, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

impl Reader for Client {
    fn open(&mut self, prompt: &str, checkout: &Path) -> Vec<Value> {
        (self.prompt, self.checkout) = (prompt.into(), checkout.display().to_string());
        let client = json!({"name": "omac", "version": env!("CARGO_PKG_VERSION")});
        let params =
            json!({"protocolVersion": VERSION, "clientCapabilities": {}, "clientInfo": client});
        vec![request(INITIALIZE, "initialize", params)]
    }

    fn event(&mut self, message: &Value, seen: &mut Seen) {
        match (message["method"].as_str(), message.get("id")) {
            (Some("session/update"), _) => update(&message["params"]["update"], seen),
            (Some(method), Some(id)) => seen.outbox.push(answer(id, method, &message["params"])),
            (None, Some(_)) if message["error"].is_object() => seen.end(error(&message["error"])),
            (None, Some(id)) => self.go_on(count(id), &message["result"], seen),
            (_, None) => {}
        }
    }

    fn cancel(&self) -> Option<Value> {
        let params = json!({"sessionId": self.session.as_ref()?});
        Some(json!({"jsonrpc": "2.0", "method": "session/cancel", "params": params}))
    }
}

impl Client {
    /// Takes the result of one request, and makes the next.
    fn go_on(&mut self, id: u64, result: &Value, seen: &mut Seen) {
        if id == NEW_SESSION {
            self.session = Some(text(&result["sessionId"]).into());
        }
        let session = &self.session;
        let next = match (id, &self.model) {
            (INITIALIZE, _) if result["protocolVersion"] != VERSION => {
                let version = &result["protocolVersion"];
                let said =
                    format!("it speaks version {version} of ACP, and omac version {VERSION}");
                return seen.end(Outcome::Failed(said));
            }
            (INITIALIZE, _) => {
                request(NEW_SESSION, "session/new", json!({"cwd": self.checkout, "mcpServers": []}))
            }
            (NEW_SESSION, Some(model)) => {
                match items(&result["configOptions"]).find(|it| it["category"] == "model") {
                    Some(option) => {
                        let params =
                            json!({"sessionId": session, "configId": option["id"], "value": model});
                        request(SET_MODEL, "session/set_config_option", params)
                    }
                    // What agents took before the protocol had options.
                    None => {
                        let params = json!({"sessionId": session, "modelId": model});
                        request(SET_MODEL, "session/set_model", params)
                    }
                }
            }
            (NEW_SESSION | SET_MODEL, _) => {
                let prompt = json!([{"type": "text", "text": self.prompt}]);
                request(PROMPT, "session/prompt", json!({"sessionId": session, "prompt": prompt}))
            }
            (PROMPT, _) => return finish(result, seen),
            _ => return,
        };
        seen.outbox.push(next);
    }
}

/// The answer to a request of the agent's. A permission is granted for once, so none is saved.
fn answer(id: &Value, method: &str, params: &Value) -> Value {
    if method != "session/request_permission" {
        let error = json!({"code": METHOD_NOT_FOUND, "message": "Method not found"});
        return json!({"jsonrpc": "2.0", "id": id, "error": error});
    }
    let of_kind = |kind| items(&params["options"]).find(|option| option["kind"] == kind);
    let outcome = match of_kind("allow_once").or_else(|| of_kind("allow_always")) {
        Some(option) => json!({"outcome": "selected", "optionId": option["optionId"]}),
        None => json!({"outcome": "cancelled"}),
    };
    json!({"jsonrpc": "2.0", "id": id, "result": {"outcome": outcome}})
}

fn update(update: &Value, seen: &mut Seen) {
    match text(&update["sessionUpdate"]) {
        "agent_message_chunk" => seen.message += text(&update["content"]["text"]),
        kind @ ("tool_call" | "tool_call_update") => {
            let id = text(&update["toolCallId"]);
            if kind == "tool_call" {
                seen.message.clear();
                seen.tools.insert(id.into());
            }
            if update["status"] == "completed" || update["status"] == "failed" {
                seen.tools.remove(id);
            } else if let Some(title) = update["title"].as_str() {
                seen.activity = Some(title.into());
            }
        }
        "usage_update" if update["cost"]["currency"] == "USD" => {
            // An agent may say 0 for a model whose price it does not know.
            if let Some(cost) = update["cost"]["amount"].as_f64().filter(|cost| *cost > 0.0) {
                seen.spent(Spend { cost_usd: Some(cost), ..Spend::default() });
            }
        }
        _ => {}
    }
}

fn finish(result: &Value, seen: &mut Seen) {
    if let Some(usage) = result.get("usage").filter(|usage| usage.is_object()) {
        let [total, input, output, thoughts, cached] =
            ["totalTokens", "inputTokens", "outputTokens", "thoughtTokens", "cachedReadTokens"]
                .map(|key| count(&usage[key]));
        // Agents differ on whether `inputTokens` has the cached ones. The total has them once.
        let input = input.max(total.saturating_sub(output + thoughts));
        seen.spent(Spend { input, cached, output: output + thoughts, cost_usd: None });
    }
    seen.end(match text(&result["stopReason"]) {
        "end_turn" => Outcome::Done,
        reason => Outcome::Failed(format!("its turn ended with `{reason}`")),
    });
}

fn error(error: &Value) -> Outcome {
    let details = error["data"]["details"].as_str().map(|details| format!(": {details}"));
    let said = text(&error["message"]).to_owned() + &details.unwrap_or_default();
    // Some agents give the provider's HTTP status as the code.
    let status = error["code"].as_u64().filter(|code| (400..600).contains(code));
    match Outcome::of_error(status, &said) {
        Outcome::Failed(_) if error["code"] == AUTH_REQUIRED => {
            Outcome::Trouble(Trouble::new(Kind::Login, &said))
        }
        outcome => outcome,
    }
}
