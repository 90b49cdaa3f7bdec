//! The settings of a run.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Bounds on spend and time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Limits {
    /// The most that a delivery may cost, in US dollars.
    pub cost_usd: Option<f64>,
    /// The most tokens that a delivery may use.
    pub tokens: Option<u64>,
    /// The longest that one run of an agent may take.
    pub agent_seconds: u64,
    /// The longest that one command may take.
    pub check_seconds: u64,
    /// The longest that an agent may show no activity.
    pub idle_seconds: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            cost_usd: None,
            tokens: None,
            agent_seconds: 3600,
            check_seconds: 1800,
            idle_seconds: 900,
        }
    }
}

/// What workers get from the repository's memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct MemoryConfig {
    /// The most tokens in a worker's brief. With 0, workers get none.
    pub brief_tokens: usize,
}

impl Default for MemoryConfig {
    fn default() -> Self {
        Self { brief_tokens: 1000 }
    }
}

/// How checkouts are prepared.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct CheckoutConfig {
    /// Shell commands that make a checkout ready. Left out is not the same as `[]`, which runs none.
    pub setup: Option<Vec<Arc<str>>>,
    /// Untracked files to copy in, relative to the repository.
    pub copy: Vec<String>,
    /// Folders that survive between uses of a checkout, relative to the repository.
    pub keep: Vec<String>,
}

/// What agents, setup and checks may touch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct SandboxConfig {
    /// Whether they run in a sandbox.
    pub enabled: bool,
    /// Further paths that they may write to.
    pub writable: Vec<String>,
    /// Whether checks may use the network.
    pub network: bool,
}

impl Default for SandboxConfig {
    fn default() -> Self {
        Self { enabled: true, writable: Vec::new(), network: true }
    }
}

/// Values that a command-line flag may override.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Defaults {
    /// How many agents run at once.
    pub max_parallel: usize,
    /// The most seconds between two looks at Multica, or at pull requests.
    pub poll_interval: f64,
}

impl Default for Defaults {
    fn default() -> Self {
        Self { max_parallel: 4, poll_interval: 30.0 }
    }
}

/// How often work is tried again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Retry {
    /// Reworks after a worker's run ended without a result.
    pub worker: u32,
    /// Reworks after failed checks.
    pub ci: u32,
    /// Reworks after a rejection.
    pub review: u32,
    /// Reworks after a conflict.
    pub merge: u32,
    /// Runs in a row that may end without an answer.
    pub no_submit_runs: u32,
    /// The longest wait for a provider's quota.
    pub capacity_wait_hours: f64,
}

impl Default for Retry {
    fn default() -> Self {
        Self { worker: 3, ci: 3, review: 3, merge: 3, no_submit_runs: 2, capacity_wait_hours: 12.0 }
    }
}

/// How reviews are handled.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct ReviewConfig {
    /// What follows a `pass-with-nits`.
    pub node_nits: NodeNits,
}

/// What follows a `pass-with-nits`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum NodeNits {
    /// The node lands and the nits are recorded.
    #[default]
    Accept,
    /// A person decides.
    Decide,
}

/// When ready nodes start.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Dispatch {
    /// Whether a node with `evidence_mode: live` waits to be released.
    pub hold_live: bool,
}

/// How a person is told that they are needed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Notify {
    /// A shell command that is run on a decision, and at the end of a run.
    pub command: Option<String>,
}

/// Where traces go.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Traces {
    /// The address of a collector that takes OTLP over HTTP, for `omac dag log --otlp-send`.
    pub endpoint: Option<String>,
}
