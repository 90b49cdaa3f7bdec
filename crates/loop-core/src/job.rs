//! What the core asks its host to do.

use std::fmt;
use std::sync::Arc;

use omac_evidence::{Candidate, CheckResult, Inspection, Obligation, Oid, TrackedBlocker};
use omac_manifest::Node;
use serde::{Deserialize, Serialize};

use crate::{Brief, Caps, Commands, Request, RequestJob, Retries, Setback, WorkItem};

/// Names one job of one delivery, for good. It is the job's idempotency key: after a crash the
/// same job is issued again under the same id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[allow(clippy::exhaustive_structs, reason = "it is only a number")]
pub struct JobId(pub u64);

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Something for the host to do, once it has stored the records that came with it.
#[derive(Clone, Debug, PartialEq)]
#[allow(clippy::exhaustive_enums, reason = "a caller must handle each")]
pub enum Effect {
    /// Perform this job and report its [`Outcome`](crate::Outcome).
    Start(Job),
    /// Stop this job. Its outcome is still reported.
    Cancel(JobId),
}

/// A piece of work for an engine.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Job {
    /// Run an agent.
    Agent(Box<AgentJob>),
    /// Run commands on a commit.
    Check(CheckJob),
    /// Put a change whose commands have passed through the integrity gates.
    Inspect(InspectJob),
    /// Make the commit that would land.
    Merge(MergeJob),
    /// Move a target to a checked commit.
    Advance(AdvanceJob),
    /// Look at a target.
    Observe(ObserveJob),
    /// Open, watch or close a pull request. It comes only under [`Policy::requests`](crate::Policy).
    Request(Box<RequestJob>),
    /// Put a document through its machine gate.
    Vet(DeskJob),
    /// Save a finished document of planning where the user will find it. Asked again, it does no
    /// harm.
    Publish(DeskJob),
}

impl Job {
    /// The job's id.
    pub fn id(&self) -> JobId {
        match self {
            Self::Agent(job) => job.id,
            Self::Check(job) => job.id,
            Self::Inspect(job) => job.id,
            Self::Merge(job) => job.id,
            Self::Advance(job) => job.id,
            Self::Observe(job) => job.id,
            Self::Request(job) => job.id,
            Self::Vet(job) | Self::Publish(job) => job.id,
        }
    }
}

/// A branch that changes land on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Target {
    /// Its name, without `refs/heads/`.
    pub branch: String,
    /// For a delivery branch: the full ref name or commit that stands for its head while it does
    /// not exist. The first landing creates it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut_from: Option<String>,
}

impl Target {
    /// A branch that must exist already.
    pub fn new(branch: impl Into<String>) -> Self {
        Self { branch: branch.into(), cut_from: None }
    }
}

/// The part that an agent plays in a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// Writes the change.
    Worker,
    /// Judges it.
    Reviewer,
    /// Writes a design, an acceptance document, or a plan for one task's worker. Its edits are
    /// dropped, like those of every role but the worker.
    Planner,
    /// Writes a manifest, a repair or an amendment.
    Orchestrator,
    /// Judges the finished software.
    Acceptor,
}

impl Role {
    /// The role's name, as in `OMAC_ROLE`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Worker => "worker",
            Self::Reviewer => "reviewer",
            Self::Planner => "planner",
            Self::Orchestrator => "orchestrator",
            Self::Acceptor => "acceptor",
        }
    }
}

/// One run of one agent, with everything that its brief is made from.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct AgentJob {
    /// The job.
    pub id: JobId,
    /// The part to play.
    pub role: Role,
    /// The agent's name.
    pub agent: Arc<str>,
    /// 1 for this role's first run on this task, then 2, ...
    pub attempt: u32,
    /// The task.
    pub node: Arc<Node>,
    /// If the task is a document or a judgment: all about that. There is then no candidate.
    pub brief: Option<Arc<Brief>>,
    /// Where it will land.
    pub target: Arc<Target>,
    /// Who writes the change.
    pub worker: Option<Arc<str>>,
    /// Who reviews it.
    pub reviewer: Option<Arc<str>>,
    /// The length of the longest path from a root to this task.
    pub wave: u32,
    /// For a worker, the work so far: the run starts from it, merged onto the target's present
    /// head. For a reviewer, the change to judge.
    pub candidate: Option<Arc<Candidate>>,
    /// What a worker's run had written when it was interrupted. The run does not start from it,
    /// since it may be torn, but the agent is told where it is.
    pub interrupted: Option<Oid>,
    /// Why this run is needed, unless it is the first.
    pub setback: Option<Arc<Setback>>,
    /// If `setback` is only about the last run: what was wrong with the change before it, and
    /// still is.
    pub standing: Option<Arc<Setback>>,
    /// The last worker run left the tree as it was.
    pub unchanged: bool,
    /// Blockers that earlier reviews left open.
    pub open_blockers: Vec<TrackedBlocker>,
    /// How many reviews there have been.
    pub review_cycles: u32,
    /// For a reviewer: what it must answer.
    pub obligations: Vec<Obligation>,
    /// For a reviewer: what omac saw when it ran the checks on the change.
    pub checked: Arc<[CheckResult]>,
    /// For a reviewer: what the integrity gates saw in the change.
    pub inspection: Option<Arc<Inspection>>,
    /// The project's checks, which must pass beside the contract's commands.
    pub project_checks: Arc<[Arc<str>]>,
    /// For a worker: what the planner wrote.
    pub plan: Option<Arc<str>>,
    /// For a worker: what the repository's memory has on the task. The host fills it in.
    pub memory: Option<Arc<str>>,
    /// The task's issue, if one has been noted.
    pub work_item: Option<Arc<WorkItem>>,
    /// The task's pull request, if one is open.
    pub request: Option<Arc<Request>>,
    /// A person's note for this run.
    pub note: Option<Arc<str>>,
    /// A person's answer to the worker's question.
    pub answer: Option<Arc<str>>,
    /// The reworks used so far.
    pub reworks: Retries,
    /// What the delivery may still spend, for a runtime that can stop itself.
    pub allowance: Caps,
    /// How long the agent may run.
    pub limit_ms: u64,
}

impl AgentJob {
    /// A first run, with no history and no time allowed yet.
    pub fn first(
        id: JobId,
        role: Role,
        agent: Arc<str>,
        node: Arc<Node>,
        target: Arc<Target>,
    ) -> Self {
        Self {
            id,
            role,
            agent,
            attempt: 1,
            node,
            target,
            brief: None,
            worker: None,
            reviewer: None,
            wave: 0,
            candidate: None,
            interrupted: None,
            setback: None,
            standing: None,
            unchanged: false,
            open_blockers: Vec::new(),
            review_cycles: 0,
            obligations: Vec::new(),
            checked: Arc::default(),
            inspection: None,
            project_checks: Arc::default(),
            plan: None,
            memory: None,
            work_item: None,
            request: None,
            note: None,
            answer: None,
            reworks: Retries::default(),
            allowance: Caps::default(),
            limit_ms: 0,
        }
    }
}

/// Commands to run, each whatever became of the others, on a clean checkout of one commit.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CheckJob {
    /// The job.
    pub id: JobId,
    /// The task that they are run for. The closing run has none.
    pub node: Option<Arc<Node>>,
    /// The commit.
    pub commit: Oid,
    /// The commands, without repeats.
    pub checks: Vec<Check>,
    /// Someone will be blamed by the results, so no earlier pass may stand in for a run.
    pub fresh: bool,
    /// How long one command may run.
    pub limit_ms: u64,
}

impl CheckJob {
    /// Checks for no node in particular, whose earlier passes may be reused.
    pub fn new(id: JobId, commit: Oid, checks: Vec<Check>, limit_ms: u64) -> Self {
        Self { id, node: None, commit, checks, fresh: false, limit_ms }
    }
}

/// One command of a [`CheckJob`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Check {
    /// The shell command.
    pub command: Arc<str>,
    /// It belongs to earlier nodes only, so it is worth finding out whether a coverage threshold
    /// is its sole failure.
    pub earlier: bool,
}

impl Check {
    /// A command that is not an earlier node's.
    pub fn new(command: impl Into<Arc<str>>) -> Self {
        Self { command: command.into(), earlier: false }
    }
}

/// Find out whether a commit's green checks mean what they seem to, by comparing it with its base.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct InspectJob {
    /// The job.
    pub id: JobId,
    /// The task, whose contract says what to measure and whether it demands a proof.
    pub node: Option<Arc<Node>>,
    /// The commit without the change.
    pub base: Oid,
    /// The commit with it.
    pub commit: Oid,
    /// What has been run on `commit`, in order. A command that failed has been excused or waived.
    pub checked: Arc<[CheckResult]>,
    /// The project's checks and the commands of landed tasks, some of which may be in `checked`.
    /// They need to be run only if the change alters existing tests or what runs them.
    pub others: Commands,
    /// The commit merges changes that have each been inspected. All that is left to see is whether
    /// the commands of `checked` run the tests that they ran on `base`.
    pub merged: bool,
    /// How long one command may run.
    pub limit_ms: u64,
}

impl InspectJob {
    /// An inspection of a change that has no node and no commands.
    pub fn new(id: JobId, base: Oid, commit: Oid, limit_ms: u64) -> Self {
        Self {
            id,
            node: None,
            base,
            commit,
            checked: Arc::default(),
            others: Commands::default(),
            merged: false,
            limit_ms,
        }
    }
}

/// Merge a candidate onto the target's present head, as one new commit. No branch moves.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MergeJob {
    /// The job.
    pub id: JobId,
    /// The task.
    pub node: Arc<Node>,
    /// Where it will land.
    pub target: Arc<Target>,
    /// The change.
    pub candidate: Arc<Candidate>,
    /// In a batch: the commit of the change before it, to merge onto in place of the head.
    pub after: Option<Oid>,
    /// The worker's own summary, for the commit message.
    pub summary: Option<Arc<str>>,
}

impl MergeJob {
    /// A merge onto the target's head.
    pub fn new(id: JobId, node: Arc<Node>, target: Arc<Target>, candidate: Arc<Candidate>) -> Self {
        Self { id, node, target, candidate, after: None, summary: None }
    }
}

/// Move the target from `onto` to `commit`, by compare-and-swap, and read it back. If `commit` is
/// on the target already, that is success. In a batch, several commits lie between the two.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct AdvanceJob {
    /// The job.
    pub id: JobId,
    /// The task, or the last of a batch.
    pub node: Arc<Node>,
    /// The branch.
    pub target: Arc<Target>,
    /// The head that the target must still have.
    pub onto: Oid,
    /// Its new head.
    pub commit: Oid,
    /// The pull request to merge in its place, pinned to its head, if the target is still at `onto`.
    /// The answer is then [`Advanced::Request`](crate::Advanced::Request), or that it has moved.
    pub request: Option<Arc<Request>>,
}

impl AdvanceJob {
    /// A move from `onto` to `commit`, with no pull request.
    pub fn new(id: JobId, node: Arc<Node>, target: Arc<Target>, onto: Oid, commit: Oid) -> Self {
        Self { id, node, target, onto, commit, request: None }
    }
}

/// Work on a document that needs no agent. It is done by the host, which has the user's files.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DeskJob {
    /// The job.
    pub id: JobId,
    /// The branch that the plan is for.
    pub target: Arc<Target>,
    /// The document, and what it was written from.
    pub brief: Arc<Brief>,
    /// How long the job may spend on running commands.
    pub limit_ms: u64,
}

/// Read the target's head, and find which of these commits are not on it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ObserveJob {
    /// The job.
    pub id: JobId,
    /// The branch.
    pub target: Arc<Target>,
    /// What omac landed there, oldest first.
    pub landed: Vec<Oid>,
}

impl ObserveJob {
    /// A look at `target`, and for `landed` on it.
    pub fn new(id: JobId, target: Arc<Target>, landed: Vec<Oid>) -> Self {
        Self { id, target, landed }
    }
}
