//! Agents and their roles.

use serde::{Deserialize, Serialize};

/// How to start an agent. It needs `runtime`, `command` or both.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct AgentConfig {
    /// The kind of program. Without it, `command` is any program that reads a prompt.
    pub runtime: Option<Runtime>,
    /// The program and its arguments. Written as one string, it runs through `sh -c`.
    pub command: Vec<String>,
    /// The model to ask the runtime for.
    pub model: Option<String>,
    /// Further arguments.
    pub args: Vec<String>,
    /// The agent that takes over after repeated failure.
    pub escalate_to: Option<String>,
    /// The agent that takes over during an outage.
    pub fallback: Option<String>,
    /// What tokens cost, for a runtime that reports no cost.
    pub prices: Option<Prices>,
    /// The instructions to put before each of its prompts.
    pub template: Option<Template>,
}

impl AgentConfig {
    pub(super) fn run_through_shell(&mut self, line: &str) {
        let words: &[&str] = if self.runtime.is_none() && self.args.is_empty() {
            &["sh", "-c", line]
        } else {
            // Arguments will follow, and `sh -c` alone would not hand them to the program.
            &["sh", "-c", &format!("{} \"$@\"", line.trim_end()), "sh"]
        };
        self.command = words.iter().map(|&word| word.to_owned()).collect();
    }
}

/// A coding-agent program that omac knows how to drive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Runtime {
    /// Claude Code.
    Claude,
    /// Codex.
    Codex,
    /// OpenCode.
    Opencode,
    /// Gemini CLI.
    Gemini,
    /// Any program that speaks the Agent Client Protocol. It needs `command`.
    Acp,
}

/// Instructions for a kind of work. `omac guide role NAME` prints them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Template {
    /// For designs and acceptance documents.
    Planner,
    /// For boundaries, data and failure.
    Architect,
    /// For requirements and users' flows.
    #[serde(alias = "pm")]
    ProductManager,
    /// For manifests, repairs and amendments.
    Orchestrator,
    /// For any node.
    Worker,
    /// For a worker on services and data.
    #[serde(alias = "backend-eng")]
    Backend,
    /// For a worker on user interfaces.
    #[serde(alias = "frontend-eng")]
    Frontend,
    /// For reviews.
    Reviewer,
    /// For final acceptance.
    Acceptor,
}

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(extend("required" = ["input", "output"])))]
#[serde(default)]
#[non_exhaustive]
pub struct Prices {
    /// For input.
    pub input: f64,
    /// For output.
    pub output: f64,
    /// For input that is read from the provider's cache.
    pub cached_input: Option<f64>,
}

/// Which agents do what.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Roles {
    /// They write the nodes that name no worker.
    pub workers: Vec<String>,
    /// They review the nodes that name no reviewer.
    pub reviewers: Vec<String>,
    /// Writes the design and the acceptance document.
    pub planner: Option<String>,
    /// Splits the design into nodes.
    pub orchestrator: Option<String>,
    /// Does the final acceptance.
    pub acceptor: Option<String>,
}
