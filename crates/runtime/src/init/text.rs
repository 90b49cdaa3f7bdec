//! The text of a first config.

use std::collections::BTreeMap;
use std::sync::Arc;

use omac_manifest::{AgentConfig, EngineKind};
use serde_json::{Value, json};

use crate::detect::Checkout;

/// What a first config says.
pub(super) struct First<'a> {
    pub engine: EngineKind,
    /// The keys that name a workspace and a project.
    pub place: Vec<(&'static str, Value)>,
    pub agents: &'a BTreeMap<String, AgentConfig>,
    pub workers: Vec<String>,
    pub reviewers: Vec<String>,
    pub checks: Vec<Arc<str>>,
    pub checkout: Checkout,
}

impl First<'_> {
    pub fn text(&self) -> String {
        let mut parts = Vec::new();
        if self.engine == EngineKind::Mock {
            parts.push("# The mock runs no agent and no command.\nengine: mock\n".into());
        }
        let place = self.place.iter().map(|(key, id)| format!("{key}: {}\n", value(id)));
        let mut place = String::from_iter(place);
        if self.engine == EngineKind::Multica {
            place.insert_str(
                0,
                "# Agents run on Multica, with the login of the `multica` CLI.\nengine: multica\n",
            );
        }
        parts.extend(Some(place).filter(|it| !it.is_empty()));
        if !self.agents.is_empty() {
            let line = |(name, it)| format!("  {}: {}\n", value(&json!(name)), agent(it));
            parts.push(format!(
                "# A runtime, with a `model` if you like, or any program as a `command`.\n\
                 agents:\n{}",
                self.agents.iter().map(line).collect::<String>()
            ));
        }
        parts.push(format!(
            "# Who writes changes, and who reviews them. No agent reviews its own.\n\
             roles:\n  workers: {}\n  reviewers: {}\n",
            value(&json!(self.workers)),
            value(&json!(self.reviewers))
        ));
        parts.push(format!(
            "# Shell commands that must pass on every commit that lands.\nchecks: {}\n",
            value(&json!(self.checks))
        ));
        let Checkout { setup, keep } = &self.checkout;
        let lists = [("setup", json!(setup)), ("keep", json!(keep))];
        let lists = lists.iter().filter(|it| it.1 != json!([]));
        let lists: String =
            lists.map(|(key, list)| format!("  {key}: {}\n", value(list))).collect();
        if !lists.is_empty() {
            parts.push(format!(
                "# What makes a fresh checkout ready, and what stays in it between uses.\n\
                 checkout:\n{lists}"
            ));
        }
        parts.join("\n")
    }
}

/// The keys that are set, on one line.
pub(super) fn agent(agent: &AgentConfig) -> String {
    let mut keys = json!(agent);
    if let Some(keys) = keys.as_object_mut() {
        keys.retain(|_, value| !value.is_null() && *value != json!([]));
    }
    value(&keys)
}

/// YAML on one line, with no more quotes than are needed.
pub(super) fn value(of: &Value) -> String {
    let is_plain = |text: &str| {
        text.starts_with(|c: char| c.is_ascii_alphabetic())
            && !text.ends_with(' ')
            && !text.eq_ignore_ascii_case("null")
            && text.chars().all(|c| c.is_ascii_alphanumeric() || " ._-/=".contains(c))
    };
    match of {
        Value::String(text) if is_plain(text) => text.clone(),
        Value::String(text) if !text.contains(char::is_control) => {
            format!("'{}'", text.replace('\'', "''"))
        }
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(value)).join(", ")),
        Value::Object(keys) => {
            let entries = keys.iter().map(|(key, it)| format!("{key}: {}", value(it)));
            format!("{{{}}}", Vec::from_iter(entries).join(", "))
        }
        other => other.to_string(),
    }
}
