//! Landing through pull requests: what the host is asked to do with one, and what it reports.

use std::sync::Arc;

use omac_evidence::{Candidate, CheckResult, Inspection, Oid, Review};
use omac_manifest::Node;
use serde::{Deserialize, Serialize};

use crate::{JobId, Target, WorkItem};

/// A pull request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Request {
    /// Its address.
    pub url: String,
    /// The branch that it asks to merge, without `refs/heads/`.
    pub branch: String,
    /// The commit that the branch must be at.
    pub head: Oid,
    /// The commit of the candidate whose change that is.
    pub change: Oid,
}

/// One step with a task's pull request. Asked again, it does no harm.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RequestJob {
    /// The job.
    pub id: JobId,
    /// The task.
    pub node: Arc<Node>,
    /// Where it will land.
    pub target: Arc<Target>,
    /// What to do.
    pub step: RequestStep,
    /// The task's pull request. Only [`RequestStep::Open`] may have none.
    pub request: Option<Arc<Request>>,
    /// Whether a person has already decided about what someone else did to `request`.
    pub may_replace: bool,
    /// What is known about the change, for the request's body.
    pub evidence: Evidence,
    /// How long [`RequestStep::Watch`] may wait.
    pub limit_ms: u64,
}

/// What to do with a pull request. An [`AdvanceJob`](crate::AdvanceJob) merges it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RequestStep {
    /// See that a request with the evidence is open at this commit. The task's request is used if
    /// it is open, for this target, and at its recorded head or this commit. If it has been merged,
    /// that is the answer. So is its being closed or moved, unless the job
    /// [`may_replace`](RequestJob::may_replace) it. Otherwise it is left as it is, and a new one is
    /// opened.
    Open(Oid),
    /// Wait until hosted CI has judged its head.
    Watch,
    /// Close it, unless someone else has pushed to it.
    Close,
}

/// What omac has seen of a change.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Evidence {
    /// The change.
    pub candidate: Option<Arc<Candidate>>,
    /// Who wrote it.
    pub worker: Option<Arc<str>>,
    /// The worker's own account.
    pub summary: Option<Arc<str>>,
    /// What the machine gate ran.
    pub checked: Arc<[CheckResult]>,
    /// What the integrity gates saw.
    pub inspection: Option<Arc<Inspection>>,
    /// Who approved it, and their report.
    pub approval: Option<(Arc<str>, Arc<Review>)>,
    /// A person has waived its review and its failing commands.
    pub waived: bool,
    /// Its issue.
    pub work_item: Option<Arc<WorkItem>>,
}

/// How a pull request stands after a step, or after an attempt to merge it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Standing {
    /// It is open at the commit that was asked for.
    Open(Arc<Request>),
    /// Hosted CI has passed on its head, or there is none.
    Passed,
    /// Hosted CI has failed on its head. Each result's `command` is the name of a check there.
    Failed(Vec<CheckResult>),
    /// It conflicts with the target, or the target takes only requests that are up to date.
    Stale,
    /// Someone else has put its branch at this commit.
    Moved(Oid),
    /// It is closed, and not merged.
    Closed,
    /// It is merged, and the commit has been fetched from the target.
    Merged {
        /// The commit that the merge moved the target to.
        commit: Oid,
        /// Its tree.
        tree: Oid,
        /// The target's head before that.
        onto: Oid,
        /// The request's head when it was merged.
        head: Oid,
        /// The commits that the target has moved to since.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        later: Vec<Oid>,
    },
    /// The wait has run out, or the forge refuses. The text names the cause and the next step.
    Stuck(String),
    /// The job was cancelled.
    Interrupted,
}

/// What someone else has done to a pull request, which a person must decide about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RequestStop {
    /// They closed it.
    Closed,
    /// They put its branch at this commit.
    Moved(Oid),
    /// They merged it at this commit, which nobody reviewed here.
    MergedOther(Oid),
}
