//! An engine that runs no agent and no command, for trying a plan out and for benchmarks.
//!
//! It is stricter than the real engines: a job that breaks their contract is a fault here.

mod agents;
mod history;
mod papers;
mod settings;

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use omac_core::{
    AdvanceJob, Advanced, CheckJob, Checked, InspectJob, Inspected, JobId, MergeJob, Merged,
    ObserveJob, Observed, build,
};
use omac_evidence::Oid;
pub use settings::{MockSettingError, MockSettings};

use self::history::History;
use crate::{Checks, Engine, EngineError, Landing, Stop};

/// The mock engine's agents.
pub const AGENTS: [&str; 3] = ["alice", "bob", "charlie"];

/// An engine that lives in memory. With no delay set, its futures are ready at the first poll.
#[derive(Debug, Default)]
pub struct MockEngine {
    settings: MockSettings,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    history: History,
    /// Enough of each run and merge to give the same answer when it is asked for again.
    begun: HashMap<JobId, Begun>,
    /// The commits that final acceptance has been about, one for each round.
    judged: Vec<Option<Oid>>,
}

#[derive(Clone, Debug)]
struct Begun {
    /// The target's head at the time.
    head: Oid,
    finished: bool,
}

impl MockEngine {
    /// An engine on which nothing has landed.
    pub fn new(settings: MockSettings) -> Self {
        Self { settings, state: Mutex::default() }
    }

    /// Takes up a delivery that another process began: `commits` are what its journal says has
    /// landed on `branch`, oldest first. Call it for each branch.
    #[must_use]
    pub fn with_landed<'a>(self, branch: &str, commits: impl IntoIterator<Item = &'a Oid>) -> Self {
        commits.into_iter().for_each(|commit| self.state().history.push(branch, commit));
        self
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Refuses `job` unless the contract's `rule` holds for it.
fn require(holds: bool, job: JobId, rule: &str) -> Result<(), EngineError> {
    if holds {
        return Ok(());
    }
    Err(EngineError::new(format!("job {job} breaks the rule that {rule}. Report this as a bug")))
}

#[async_trait]
impl Checks for MockEngine {
    async fn run_checks(&self, job: &CheckJob, stop: &Stop) -> Result<Checked, EngineError> {
        require(!job.commit.is_empty(), job.id, "checks run on a commit")?;
        let commands: HashSet<_> = job.checks.iter().map(|check| &check.command).collect();
        require(commands.len() == job.checks.len(), job.id, "no command repeats")?;
        Ok(if stop.is_cancelled() { Checked::Interrupted } else { Checked::Simulated })
    }

    async fn inspect(&self, job: &InspectJob, _: &Stop) -> Result<Inspected, EngineError> {
        require(!job.base.is_empty() && !job.commit.is_empty(), job.id, "commits are compared")?;
        Ok(Inspected::Seen(Default::default()))
    }
}

#[async_trait]
impl Landing for MockEngine {
    async fn observe(&self, job: &ObserveJob) -> Result<Observed, EngineError> {
        let history = &self.state().history;
        let missing = job.landed.iter().filter(|commit| !history.has(&job.target, commit));
        Ok(build!(Observed {
            head: history.head(&job.target),
            missing: missing.cloned().collect()
        }))
    }

    async fn merge(&self, job: &MergeJob) -> Result<Merged, EngineError> {
        let candidate = &job.candidate;
        require(!candidate.paths.is_empty(), job.id, "only a change is merged")?;
        require(candidate.unresolved.is_empty(), job.id, "conflict markers are never merged")?;
        let State { history, begun, .. } = &mut *self.state();
        let head = || job.after.clone().unwrap_or_else(|| history.head(&job.target));
        let first = || Begun { head: head(), finished: true };
        let onto = begun.entry(job.id).or_insert_with(first).head.clone();
        let tree = if onto == candidate.base {
            candidate.tree.clone()
        } else {
            history::tree_name(job.id)
        };
        Ok(Merged::Clean { commit: history.merge(job.id, &onto), tree, onto })
    }

    async fn advance(&self, job: &AdvanceJob) -> Result<Advanced, EngineError> {
        let rule = "a target moves only to a merge on its expected head";
        let history = &mut self.state().history;
        let commits = history.between(&job.onto, &job.commit);
        require(!commits.is_empty(), job.id, rule)?;
        Ok(history.advance(&job.target, &job.onto, &commits))
    }
}

impl Engine for MockEngine {
    fn has_side_effects(&self) -> bool {
        false
    }
}
