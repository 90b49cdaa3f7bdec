//! What goes into the journal.
//!
//! Records hold what happened and what the core decided about it, not only the inputs. Folding
//! them into a [`State`](crate::State) therefore takes no decision, and a journal means the same
//! to a later version that would have scheduled it differently.

use std::sync::Arc;

use omac_evidence::{Defect, Finding, Oid};
use omac_manifest::Node;
use serde::{Deserialize, Serialize};

use crate::{
    Amended, Assignment, BranchId, Command, Flows, Goal, Hold, JobId, Kind, Landing, Millis, Note,
    Outcome, Policy, RequestStep, Role, Round, Ruling, Setback, Stage, Target, TaskId,
};

/// The version of the serialised form of [`Record`]. It rises when an older reader would misread
/// a newer journal.
pub const RECORD_FORMAT: u32 = 3;

/// One entry of the journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// When it happened.
    pub at: Millis,
    /// What happened.
    pub fact: Fact,
}

impl Record {
    /// Says that `fact` happened `at` that time.
    pub fn new(at: Millis, fact: Fact) -> Self {
        Self { at, fact }
    }
}

/// Something that happened, or was decided.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the variants' descriptions cover their fields")]
#[non_exhaustive]
pub enum Fact {
    /// The policy changed.
    Configured { policy: Arc<Policy> },
    /// A run began. Open jobs are forgotten, except those of agents, which are paid for.
    Began,
    /// A branch became a target, or its source changed.
    Targeted { branch: BranchId, target: Arc<Target> },
    /// A task was added, or its definition changed.
    Defined { task: TaskId, node: Arc<Node>, branch: BranchId },
    /// A task's budgets and reviews begin again.
    Renewed { task: TaskId },
    /// The plan is now these tasks, in this order.
    Planned { order: Vec<TaskId> },
    /// These tasks should take this long, beside the others. The next plan is ordered by it.
    Weighed { weights: Vec<(TaskId, u32)> },
    /// Another tool had worked on this task.
    Imported { task: TaskId, origin: Imported },
    /// A job was issued.
    Started { job: JobId, task: Option<TaskId>, work: Work },
    /// A job's result will no longer count.
    Superseded { job: JobId },
    /// The host had this to say about an agent's job.
    Noted { job: JobId, task: TaskId, note: Note },
    /// A job ended.
    Finished { job: JobId, outcome: Outcome },
    /// The integrity gates found more in a task's change once it was merged with the target.
    Found { task: TaskId, findings: Vec<Finding> },
    /// A review was found valid and entered in the task's ledger.
    Reviewed { task: TaskId },
    /// A task failed. With `charged` it cost a rework; with `repeated` it had failed in the same
    /// way on the same tree before. The worker's role stands for whoever is the task's author.
    SetBack { task: TaskId, role: Role, setback: Arc<Setback>, charged: bool, repeated: bool },
    /// A forge merged a task's pull request, as a commit that omac has yet to check. Unless it is
    /// `whole`, the task has been reworked since, and the rest is still to land.
    Arrived { landing: Arc<Landing>, whole: bool },
    /// The commit that arrived for a task has passed its checks, but for those excused.
    Confirmed { landing: Arc<Landing> },
    /// A stronger agent took over as the task's worker.
    Escalated { task: TaskId, to: Arc<str> },
    /// No agent of this provider starts before `until`.
    Paused { provider: Arc<str>, until: Millis, reason: String },
    /// A task entered a stage.
    Moved { task: TaskId, to: Stage },
    /// A task is held up by something that is not its fault, or no longer is.
    Held { task: TaskId, hold: Option<Arc<Hold>> },
    /// The same for a whole branch.
    BranchHeld { branch: BranchId, hold: Option<Arc<Hold>> },
    /// A task touches live systems, and waits for a person to release it.
    Parked { task: TaskId },
    /// A person gave a command.
    Commanded { task: TaskId, command: Command },
    /// A person waived the task's review and these commands.
    Waived { task: TaskId, commands: Vec<Arc<str>> },
    /// Every done task's commands held on this commit, but for those excused.
    Closed { branch: BranchId, commit: Oid, excused: Vec<Excused> },
    /// The delivery is planned from this goal, for this branch.
    Aimed { goal: Arc<Goal>, branch: BranchId },
    /// A paper began, or began anew.
    Assigned { task: TaskId, kind: Kind, branch: BranchId, assignment: Arc<Assignment> },
    /// A task is a repair or a fix, which stays in the plan although no manifest has it.
    Added { task: TaskId },
    /// The final commit of this branch must pass these flows, or there are none.
    Expected { flows: Option<(Arc<Flows>, BranchId)> },
    /// A round of final acceptance ended.
    Judged { round: Arc<Round> },
    /// An agent of the `reporter`, or a person, found a defect.
    Reported { reporter: Option<TaskId>, by: Option<Role>, defect: Arc<Defect> },
    /// It was decided what to do about the report with this index. A new fix joins the plan.
    Ruled { report: usize, ruling: Ruling },
    /// A person approved an amendment, which made these facts so.
    Amended { amended: Amended, facts: Vec<Fact> },
}

/// What a job is for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the variants' descriptions cover their fields")]
#[non_exhaustive]
pub enum Work {
    /// A run of an agent.
    Agent { role: Role, agent: Arc<str>, attempt: u32 },
    /// Commands on a commit. A job that serves no single task names those of its `batch`.
    Check {
        purpose: Purpose,
        commit: Oid,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        batch: Vec<TaskId>,
    },
    /// The integrity gates, on a change as its author left it or as it was `merged`.
    Inspect {
        commit: Oid,
        merged: bool,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        batch: Vec<TaskId>,
    },
    /// Making the commit that would land.
    Merge,
    /// Moving a branch to `landing`, over those of its batch that lie `below` it, oldest first.
    Advance {
        landing: Arc<Landing>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        below: Vec<Arc<Landing>>,
    },
    /// Reading a branch.
    Observe { branch: BranchId },
    /// A step with a pull request.
    Request(RequestStep),
    /// A document's machine gate.
    Vet,
    /// Saving a document.
    Publish,
}

impl Work {
    /// The tasks that the job serves, beside the one that it is issued for.
    pub fn batch(&self) -> impl Iterator<Item = TaskId> {
        let (tasks, below): (&[_], &[_]) = match self {
            Self::Check { batch, .. } | Self::Inspect { batch, .. } => (batch, &[]),
            Self::Advance { below, .. } => (&[], below),
            _ => (&[], &[]),
        };
        tasks.iter().copied().chain(below.iter().map(|landing: &Arc<Landing>| landing.task))
    }
}

/// Why commands are run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Purpose {
    /// The machine gate, on the change as its author left it.
    Gate,
    /// On the merged tree, before it lands.
    Landing,
    /// On the merged tree, while the review is still going.
    Preview,
    /// On the target without the change, to see who is to blame.
    Blame,
    /// On the final commit.
    Closing,
    /// The scripts of final acceptance.
    Acceptance,
    /// A defect's reproduction, on the target.
    Defect,
}

/// A failing command that did not count.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Excused {
    /// The command.
    pub command: Arc<str>,
    /// Why it did not count.
    pub excuse: Excuse,
}

impl Excused {
    /// Says why `command` did not count.
    pub fn new(command: impl Into<Arc<str>>, excuse: Excuse) -> Self {
        Self { command: command.into(), excuse }
    }
}

/// Why a failing command did not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Excuse {
    /// It is an earlier node's, and a coverage threshold was its sole failure.
    CoverageThreshold,
    /// It is an earlier node's, which a later contract supersedes.
    Superseded,
    /// A person waived it.
    Waived,
}

/// What another tool knew about a task.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Imported {
    /// The id of its issue there.
    pub work_item_id: Option<String>,
    /// When it was merged.
    pub merged_at: Option<String>,
}
