//! What stops a task, and what a person can do about it.

use std::collections::BTreeMap;
use std::sync::Arc;

use omac_evidence::{CheckResult, Divergence, Oid};
use serde::{Deserialize, Serialize};

use crate::{Budget, RequestStop, TaskId};

/// Why a task waits for a person. It stands until they give a [`Command`] or edit the node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Decision {
    /// It failed again with no rework left in this budget.
    Exhausted(Budget),
    /// Its worker has failed as often as the policy allows in all.
    OutOfIterations,
    /// It keeps failing in the same way, and the worker leaves it as it is.
    NoProgress,
    /// The rounds of review are not getting anywhere.
    Diverged(Divergence),
    /// The worker cannot go on without an answer to this.
    Asked(String),
    /// The review passed with nits, and the policy leaves those to a person.
    Nits,
    /// The reviewer, or the planner, keeps ending without a valid answer.
    NoVerdict,
    /// There is nobody to write it.
    NoWorker,
    /// Everyone who could review it has written some of it.
    NoReviewer,
    /// The integrity gates doubt it, and its worker has had the chance to undo or justify that.
    Findings,
    /// A person accepted it, and it then failed in a way that they had not seen.
    BeyondWaiver,
    /// The reviewer demands this, which the contract's boundary excludes.
    Boundary(Vec<String>),
    /// The [report](crate::State::reports) with this index cannot be dealt with unasked.
    Defect(usize),
    /// The planner has questions.
    Questions,
    /// The document has passed its gate and its review, and waits for a person's approval.
    Confirmation,
    /// Flows fail on the final commit, and no further repair is to be had.
    NotAccepted,
    /// Someone else has done this to its pull request.
    Request(RequestStop),
}

/// What holds up a task or a branch through no fault of its own. It costs no rework, and the next
/// run tries again unasked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Hold {
    /// The engine could not do a job.
    Fault(String),
    /// An agent's provider refused its login.
    Login(String),
    /// An agent's provider has been out for longer than the policy waits.
    Outage(String),
    /// This agent does not report what it spends, so a cap cannot be kept. Unlike other holds, this
    /// one stays while the cap does, until a person retries the task.
    Unmetered(Arc<str>),
    /// The target is checked out, and something there is in the way.
    Obstructed(String),
    /// The target's remote refused a push, for this reason.
    Refused(String),
    /// Commands fail on the target alone, and no landing that can be reworked broke them.
    RedTarget {
        /// The target's head.
        commit: Oid,
        /// The failures.
        failures: Vec<CheckResult>,
    },
    /// This task's landing broke a command, and it is being reworked.
    Repair(TaskId),
    /// These tasks' landings are no longer on the target.
    Missing(Vec<TaskId>),
    /// The target has moved every time that a commit was ready for it.
    KeepsMoving,
    /// Its pull request is not getting anywhere, for this reason.
    Request(String),
}

/// What a person can say about a task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Command {
    /// Send it back to its worker, with fresh budgets.
    Retry(Retry),
    /// Have the change reviewed again as it is, with fresh budgets.
    RetryReview,
    /// Land the change as it is, waiving its review and its failing commands.
    Accept,
    /// Land a change that passed with nits.
    AcceptNits,
    /// Give it up. Its dependants go on without it, unless they consume its artifacts.
    Abandon,
    /// Approve a design or an acceptance document, or answer the planner's questions by their ids.
    /// A question that is left out keeps its default.
    Confirm(BTreeMap<String, String>),
    /// Send a document that waits for approval back to its author, with this reason.
    Reject(Arc<str>),
    /// Give a document whose review has stopped exactly one more round. Its author is told the
    /// reason, if there is one.
    OneMoreRound(Option<Arc<str>>),
    /// Keep it where it is, with this reason, until it is released. Its dependants wait.
    Hold(Option<Arc<str>>),
    /// Let it go on after a hold, or let a live task start when its turn comes.
    Release,
}

/// The details of [`Command::Retry`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Retry {
    /// Another worker.
    pub worker: Option<Arc<str>>,
    /// A note for the worker.
    pub note: Option<Arc<str>>,
    /// The answer to what the worker asked.
    pub answer: Option<Arc<str>>,
}
