//! The settings that a run goes by.

use std::collections::BTreeMap;
use std::sync::Arc;

use omac_evidence::Usage;
use serde::{Deserialize, Serialize};

use crate::{Fixes, Retries};

/// A moment or a length of time, in milliseconds. The host chooses the epoch.
pub type Millis = u64;

/// The settings that a run goes by. They may differ from one run of a delivery to the next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Policy {
    /// How many agents may run at once. As many changes again may be in their machine gate.
    pub max_parallel: u32,
    /// How many reworks each task is allowed.
    pub retries: Retries,
    /// How many reviewer runs in a row may end without a valid report before a person is asked.
    pub silent_reviews: u32,
    /// Whether `pass-with-nits` waits for a person.
    pub decide_nits: bool,
    /// Whether a task with `evidence_mode: live` waits for a person before any agent starts on it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub hold_live: bool,
    /// The workers for nodes that name none.
    pub workers: Vec<Arc<str>>,
    /// The reviewers for nodes that name none. If there are any, every node is reviewed.
    pub reviewers: Vec<Arc<str>>,
    /// The agent that writes a plan for each task, once, before its worker starts.
    pub planner: Option<Arc<str>>,
    /// The agent that writes a goal's design and acceptance document. Default: the first worker.
    pub designer: Option<Arc<str>>,
    /// The agent that writes manifests, repairs and amendments. Default: the designer.
    pub orchestrator: Option<Arc<str>>,
    /// The agent that judges flows. Default: a reviewer, or else a worker.
    pub acceptor: Option<Arc<str>>,
    /// How many rounds of final acceptance there may be, with a repair between each two.
    pub acceptance_rounds: u32,
    /// How many defects are fixed without asking a person.
    pub fixes: Fixes,
    /// What is known about agents beyond their names.
    pub agents: BTreeMap<Arc<str>, Profile>,
    /// The most that the whole delivery may spend, over all its runs.
    pub caps: Caps,
    /// How often in all a task's worker may fail, whatever the budgets would allow.
    pub max_iterations: Option<u32>,
    /// How long a provider may be out before a person is told.
    pub outage_ms: Millis,
    /// Commands that must pass on every commit that lands.
    pub checks: Arc<[Arc<str>]>,
    /// How long an agent may run.
    pub agent_ms: Millis,
    /// How long one command may run.
    pub check_ms: Millis,
    /// How long a job may take beyond those limits, for checkouts and their setup, before the core
    /// takes its report for lost.
    pub overhead_ms: Millis,
    /// Set if changes land through pull requests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requests: Option<Requests>,
    /// What the engine enforces on agents and checks. It is recorded, never interpreted.
    pub sandbox: Option<serde_json::Value>,
    /// Whether this is a rehearsal in which no command is run. Nothing in it counts as observed.
    pub simulated: bool,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            max_parallel: 4,
            retries: Retries { worker: 3, ci: 3, review: 3, merge: 3 },
            silent_reviews: 2,
            decide_nits: false,
            hold_live: false,
            workers: Vec::new(),
            reviewers: Vec::new(),
            planner: None,
            designer: None,
            orchestrator: None,
            acceptor: None,
            acceptance_rounds: 3,
            fixes: Fixes::default(),
            agents: BTreeMap::new(),
            caps: Caps::default(),
            max_iterations: None,
            outage_ms: 12 * 3_600_000,
            checks: Arc::default(),
            agent_ms: 3_600_000,
            check_ms: 1_800_000,
            overhead_ms: 3_600_000,
            requests: None,
            sandbox: None,
            simulated: false,
        }
    }
}

impl Policy {
    pub(crate) fn slots(&self) -> usize {
        self.max_parallel.max(1) as usize
    }

    /// Whose outage stops `agent`. An agent with no known provider is its own.
    pub(crate) fn provider<'a>(&'a self, agent: &'a Arc<str>) -> &'a Arc<str> {
        self.agents.get(agent).and_then(|it| it.provider.as_ref()).unwrap_or(agent)
    }
}

/// How long to wait on pull requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Requests {
    /// For hosted CI.
    pub ci_ms: Millis,
    /// For a merge that has been asked for.
    pub merge_ms: Millis,
}

impl Default for Requests {
    fn default() -> Self {
        Self { ci_ms: 1_800_000, merge_ms: 1_800_000 }
    }
}

/// What is known about an agent beyond its name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Profile {
    /// The service behind it. Agents with one provider pause together.
    pub provider: Option<Arc<str>>,
    /// The kind of program that it is. It is recorded, never interpreted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime: Option<Arc<str>>,
    /// The model that it is asked to use, likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<Arc<str>>,
    /// The stronger agent that takes over a task that it has failed twice.
    pub escalate_to: Option<Arc<str>>,
    /// The agent that stands in while its provider is out.
    pub fallback: Option<Arc<str>>,
}

/// Limits on spend.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Caps {
    /// In US dollars.
    pub cost_usd: Option<f64>,
    /// In tokens, read and written.
    pub tokens: Option<u64>,
}

impl Caps {
    /// What is left after `spent`.
    pub fn less(self, spent: Usage) -> Self {
        // To the millionth, so that ten times 0.1 reaches a cap of 1.
        let left = |cap: f64| ((cap - spent.cost_usd.unwrap_or(0.0)) * 1e6).round().max(0.0) / 1e6;
        let tokens = self.tokens.map(|cap| cap.saturating_sub(spent.tokens()));
        Self { cost_usd: self.cost_usd.map(left), tokens }
    }

    /// Whether `spent` has reached one of them.
    pub fn are_reached(self, spent: Usage) -> bool {
        let left = self.less(spent);
        left.cost_usd == Some(0.0) || left.tokens == Some(0)
    }

    /// Whether `usage` tells enough to hold a run to them.
    pub(crate) fn can_measure(self, usage: Option<Usage>) -> bool {
        (self.cost_usd.is_none() || usage.is_some_and(|it| it.cost_usd.is_some()))
            && (self.tokens.is_none() || usage.is_some())
    }
}
