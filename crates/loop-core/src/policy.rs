//! The settings that a run goes by.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Retries;

/// A moment or a length of time, in milliseconds. The host chooses the epoch.
pub type Millis = u64;

/// The settings that a run goes by. They may differ from one run of a delivery to the next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    /// How many agents may run at once. As many changes again may be in their machine gate.
    pub max_parallel: u32,
    /// How many reworks each task is allowed.
    pub retries: Retries,
    /// How many reviewer runs in a row may end without a valid report before a person is asked.
    pub silent_reviews: u32,
    /// Whether `pass-with-nits` waits for a person.
    pub decide_nits: bool,
    /// The workers for nodes that name none.
    pub workers: Vec<Arc<str>>,
    /// The reviewers for nodes that name none. If there are any, every node is reviewed.
    pub reviewers: Vec<Arc<str>>,
    /// Commands that must pass on every commit that lands.
    pub checks: Arc<[Arc<str>]>,
    /// How long an agent may run.
    pub agent_ms: Millis,
    /// How long one command may run.
    pub check_ms: Millis,
    /// How long a job may take beyond those limits, for checkouts and their setup, before the core
    /// takes its report for lost.
    pub overhead_ms: Millis,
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
            workers: Vec::new(),
            reviewers: Vec::new(),
            checks: Arc::default(),
            agent_ms: 3_600_000,
            check_ms: 1_800_000,
            overhead_ms: 3_600_000,
            simulated: false,
        }
    }
}

impl Policy {
    pub(crate) fn slots(&self) -> usize {
        self.max_parallel.max(1) as usize
    }
}
