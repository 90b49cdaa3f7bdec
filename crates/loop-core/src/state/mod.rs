//! Everything that is known about a delivery: the fold of its records.

mod apply;
mod apply_jobs;
mod apply_papers;
mod apply_rework;
mod attention;
mod boundary;
mod cast;
mod decisions;
mod docket;
mod graph;
mod overview;
mod papers;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;
use std::sync::Arc;

pub use attention::{Attention, ENGINE_FAULT, HELD, LOGIN_FAILED, Remedy};
use omac_evidence::Usage;
pub use overview::{Overview, Status};

use crate::{
    Acceptance, Amended, Branch, BranchId, Goal, JobId, Kind, Millis, Policy, Report, Task, TaskId,
    Work,
};
use docket::Docket;
use graph::Graph;

/// Everything that is known about a delivery. Start from the default and
/// [`replay`](Self::replay) its records.
///
/// Indexing with the ids that it hands out gives its tasks and branches.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    policy: Arc<Policy>,
    tasks: Vec<Task>,
    ids: BTreeMap<String, TaskId>,
    pub(crate) graph: Graph,
    papers: BTreeMap<Kind, TaskId>,
    pub(crate) goal: Option<(Arc<Goal>, BranchId)>,
    acceptance: Acceptance,
    reports: Vec<Report>,
    /// The indices of the reports that have not been ruled on.
    pub(crate) unruled: Vec<usize>,
    pub(crate) docket: Docket,
    amendments: Vec<Amended>,
    branches: Vec<Branch>,
    jobs: BTreeMap<JobId, OpenJob>,
    issued: u64,
    has_run: bool,
    spent: Usage,
    pauses: BTreeMap<Arc<str>, Pause>,
    /// Agents that have answered without saying what they spent.
    pub(crate) unmetered: BTreeSet<Arc<str>>,
    now: Millis,
}

/// A job that was issued and has not ended.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct OpenJob {
    /// The task that it is for.
    pub task: Option<TaskId>,
    /// What it does.
    pub work: Work,
    /// When it was issued.
    pub since: Millis,
    /// Its result will not count.
    pub superseded: bool,
}

/// A provider's outage. It lasts until one of its agents has run again.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pause {
    /// When it began.
    pub since: Millis,
    /// When the next try is due.
    pub until: Millis,
    /// How many tries have failed.
    pub tries: u32,
    /// What the provider last said.
    pub reason: String,
}

/// Why a record cannot follow the ones before it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// It names a task that was never defined.
    #[error("it names task {}, which was never defined", .0.0)]
    UnknownTask(TaskId),
    /// It names a branch that was never a target.
    #[error("it names branch {}, which was never a target", .0.0)]
    UnknownBranch(BranchId),
    /// It ends a job that is not open, or starts one out of turn.
    #[error("it names job {0} out of turn")]
    UnknownJob(JobId),
    /// It rules on a report that is not open.
    #[error("it names report {0} out of turn")]
    UnknownReport(usize),
    /// Its tasks repeat, wait for each other or wait for a task that is not among them.
    #[error("its tasks do not form a plan")]
    NotAPlan,
}

impl State {
    /// The latest policy.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// The plan's tasks, in manifest order.
    pub fn tasks(&self) -> impl ExactSizeIterator<Item = (TaskId, &Task)> {
        self.graph.order.iter().map(|&id| (id, &self[id]))
    }

    /// Every task that was ever defined, including papers and those that have left the plan.
    pub fn all_tasks(&self) -> impl Iterator<Item = (TaskId, &Task)> {
        (0..).map(TaskId).zip(&self.tasks)
    }

    /// The task of the plan's node `key`, or else the paper with that [key](Kind::key).
    pub fn find(&self, key: &str) -> Option<TaskId> {
        let paper = || self.papers.iter().find(|it| it.0.key() == key).map(|it| *it.1);
        self.known(key).filter(|&id| self.graph.of(id).planned).or_else(paper)
    }

    /// How final acceptance stands.
    pub fn acceptance(&self) -> &Acceptance {
        &self.acceptance
    }

    /// The defects that have been reported, oldest first.
    pub fn reports(&self) -> &[Report] {
        &self.reports
    }

    /// The amendments that have been applied, oldest first.
    pub fn amendments(&self) -> &[Amended] {
        &self.amendments
    }

    /// The targets.
    pub fn branches(&self) -> impl ExactSizeIterator<Item = (BranchId, &Branch)> {
        self.branches.iter().enumerate().map(|(index, it)| (BranchId(index as u32), it))
    }

    /// The jobs that were issued and have not ended.
    pub fn open_jobs(&self) -> &BTreeMap<JobId, OpenJob> {
        &self.jobs
    }

    /// What the agents have cost.
    pub fn spent(&self) -> Usage {
        self.spent
    }

    /// The providers that are out, by name.
    pub fn pauses(&self) -> &BTreeMap<Arc<str>, Pause> {
        &self.pauses
    }

    /// The time of the latest record.
    pub fn now(&self) -> Millis {
        self.now
    }

    /// Whether any run has begun.
    pub fn has_run(&self) -> bool {
        self.has_run
    }

    /// Whether there is no plan yet.
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// The number of edges on the longest path from a root to `task`.
    pub fn wave(&self, task: TaskId) -> u32 {
        self.graph.of(task).wave
    }

    /// Every task that waits for `task`, directly or not, prerequisites first.
    pub fn downstream(&self, task: TaskId) -> Vec<TaskId> {
        self.downstream_of(&[task])
    }

    /// The same for several tasks, which are left out.
    pub fn downstream_of(&self, tasks: &[TaskId]) -> Vec<TaskId> {
        let mut reached = vec![false; self.tasks.len()];
        tasks
            .iter()
            .for_each(|task| reached.get_mut(task.index()).into_iter().for_each(|it| *it = true));
        let waits = |id: &TaskId| {
            let before = &self.graph.of(*id).prerequisites;
            let waits = before.iter().any(|it| reached[it.index()]);
            waits && !std::mem::replace(&mut reached[id.index()], true)
        };
        self.graph.sorted.iter().copied().filter(waits).collect()
    }

    /// The task that `key` has or had.
    pub(crate) fn known(&self, key: &str) -> Option<TaskId> {
        self.ids.get(key).copied()
    }

    pub(crate) fn next_task(&self) -> TaskId {
        TaskId(self.tasks.len() as u32)
    }

    pub(crate) fn next_job(&self) -> JobId {
        JobId(self.issued + 1)
    }
}

impl Index<TaskId> for State {
    type Output = Task;

    fn index(&self, id: TaskId) -> &Task {
        &self.tasks[id.index()]
    }
}

impl Index<BranchId> for State {
    type Output = Branch;

    fn index(&self, id: BranchId) -> &Branch {
        &self.branches[id.index()]
    }
}
