//! `.omac/config.yaml`.

mod agents;
mod check;
mod edit;
mod guard;
mod landing;
mod planning;
mod run;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::agents::*;
pub use self::edit::{ConfigFile, to_yaml};
pub use self::guard::{AuditConfig, McpPolicy};
pub use self::landing::*;
pub use self::planning::*;
pub use self::run::*;
use crate::yaml::{Report, Tree};
use crate::{Diagnostics, HeldOut, file};

/// A project's settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Config {
    /// What runs the agents and lands their changes.
    pub engine: EngineKind,
    /// Free-form settings for the engine.
    pub engine_extra: BTreeMap<String, Value>,
    /// The agents of the local engine, by name.
    pub agents: BTreeMap<String, AgentConfig>,
    /// Which agents do what.
    pub roles: Roles,
    /// Shell commands that must pass on every commit that lands.
    pub checks: Vec<Arc<str>>,
    /// Names of checks that must pass too, and live outside the repository.
    pub held_out: Vec<HeldOut>,
    /// Paths or globs that no change may touch, beside `.omac/`.
    pub protected_paths: Vec<String>,
    /// Public keys whose receipts verify, each as `omac receipt key` prints it or as a file's path.
    pub trusted_keys: Vec<String>,
    /// Bounds on spend and time.
    pub limits: Limits,
    /// How checkouts are prepared.
    pub checkout: CheckoutConfig,
    /// What agents, setup and checks may touch.
    pub sandbox: SandboxConfig,
    /// Variables that are passed on although they look like secrets.
    pub env: Vec<String>,
    /// Which MCP tools a plugged coding agent may call.
    pub mcp: McpPolicy,
    /// The settings of `omac audit`.
    pub audit: AuditConfig,
    /// Values that a command-line flag may override.
    pub defaults: Defaults,
    /// How often work is tried again.
    pub retry: Retry,
    /// How reviews are handled.
    pub review: ReviewConfig,
    /// When ready nodes start.
    pub dispatch: Dispatch,
    /// How a person is told that they are needed.
    pub notify: Notify,
    /// Where traces go.
    pub traces: Traces,
    /// The steps of planning.
    pub workflow: Workflow,
    /// The size of plans.
    pub plan: PlanConfig,
    /// Final acceptance.
    pub acceptance: AcceptanceConfig,
    /// Repairs of defects in nodes that have landed.
    pub defects: Defects,
    /// What workers get from the repository's memory.
    pub memory: MemoryConfig,
    /// The language of the project's documents.
    pub language: Language,
    /// The Multica workspace.
    pub workspace: Option<String>,
    /// The Multica workspace's name in links.
    pub workspace_slug: Option<String>,
    /// The Multica project.
    pub project: Option<String>,
    /// Where changes land, and how.
    pub landing: Landing,
    /// How omac waits for a pull request's checks.
    pub ci: Ci,
    /// How omac merges a pull request.
    pub merge: Merge,
}

/// What runs the agents and lands their changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum EngineKind {
    /// Agents on this machine.
    #[default]
    Local,
    /// Agents of a Multica workspace.
    Multica,
    /// No agents and no commands, for trying a plan out.
    Mock,
}

impl Config {
    /// Everything that must pass on every commit that lands: `checks`, then `held_out`.
    pub fn all_checks(&self) -> Arc<[Arc<str>]> {
        self.checks.iter().chain(self.held_out.iter().map(HeldOut::command)).cloned().collect()
    }

    /// Reads a config and gives it with its notices. A missing or empty file gives the defaults.
    pub fn load(path: &Path) -> Result<(Self, Diagnostics), Diagnostics> {
        Self::parse(&file::read_if_present(path)?.unwrap_or_default(), path)
    }

    /// Like [`Config::load`], for text. `file` names it in diagnostics.
    pub fn parse(text: &str, file: &Path) -> Result<(Self, Diagnostics), Diagnostics> {
        let tree = Tree::parse(text, file)?;
        let mut report = Report::new(&tree, file);
        let mut config = check::read(&mut report);
        check::agents_are_complete(&config, &mut report);
        let notices = report.finish().into_notices()?;
        for (name, agent) in &mut config.agents {
            if let Some(line) = tree.scalar(crate::yaml::at!["agents", name.as_str(), "command"]) {
                agent.run_through_shell(line);
            }
        }
        Ok((config, notices))
    }
}
