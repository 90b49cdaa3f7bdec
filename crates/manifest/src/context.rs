//! What a manifest is linted against.

use std::path::PathBuf;
use std::sync::Arc;

use crate::yaml::Variables;
use crate::{Config, EngineKind};

/// How much a manifest must say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Level {
    /// Only that what it says is well formed. For showing a manifest without running it.
    Shape,
    /// Also that each node has an objective, a worker and something that verifies it.
    Written,
    /// Everything that is asked of a plan that an agent wrote.
    Full,
}

/// What a manifest is linted against.
#[derive(Clone)]
#[non_exhaustive]
pub struct Context {
    /// How much the manifest must say.
    pub level: Level,
    /// Looks up the value of `${NAME}`.
    pub variables: Arc<Variables>,
    /// The agents that exist. With `None`, names are not checked.
    pub agents: Option<Vec<String>>,
    /// The agents that write the nodes that name no worker.
    pub workers: Vec<String>,
    /// The agents that review the nodes that name no reviewer.
    pub reviewers: Vec<String>,
    /// Whether the project has `checks`, which verify every node.
    pub project_checks: bool,
    /// Whether the engine is the mock, under which a node needs no contract.
    pub mock: bool,
    /// The folder in which `required_contracts` must exist. With `None`, they are not checked.
    pub root: Option<PathBuf>,
}

impl Context {
    /// The context of a written manifest under `config`, with this process's variables.
    ///
    /// `agents` and `root` are left to the caller, who knows the engine and the repository.
    pub fn new(config: &Config) -> Self {
        Self {
            level: Level::Written,
            variables: Arc::new(|name| std::env::var(name).ok()),
            agents: None,
            workers: config.roles.workers.clone(),
            reviewers: config.roles.reviewers.clone(),
            project_checks: !config.checks.is_empty(),
            mock: config.engine == EngineKind::Mock,
            root: None,
        }
    }
}
