//! What the host reports back.

use std::sync::Arc;

use omac_evidence::{Candidate, CheckResult, Draft, Inspection, Oid, Review, Usage};
use serde::{Deserialize, Serialize};

use crate::{Request, Standing, Vetted};

/// How a job ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// Of [`Job::Agent`](crate::Job::Agent).
    Ran(Box<AgentRun>),
    /// Of [`Job::Check`](crate::Job::Check).
    Checked(Checked),
    /// Of [`Job::Inspect`](crate::Job::Inspect).
    Inspected(Inspected),
    /// Of [`Job::Merge`](crate::Job::Merge).
    Merged(Merged),
    /// Of [`Job::Advance`](crate::Job::Advance).
    Advanced(Advanced),
    /// Of [`Job::Observe`](crate::Job::Observe).
    Observed(Observed),
    /// Of [`Job::Request`](crate::Job::Request).
    Request(Standing),
    /// Of [`Job::Vet`](crate::Job::Vet).
    Vetted(Arc<Vetted>),
    /// Of [`Job::Publish`](crate::Job::Publish).
    Published(Published),
    /// Of any job: the engine could not do it, through no fault of the change. The text names the
    /// cause and the next step.
    Fault(String),
}

/// One finished run of an agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AgentRun {
    /// How it ended.
    pub end: AgentEnd,
    /// What a worker's checkout held afterwards, however the run ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub work: Option<Arc<Candidate>>,
    /// Whether that differs from what the worker was given.
    #[serde(default)]
    pub edited: bool,
    /// What it cost, where known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// The file with its output, relative to the delivery's state folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
    /// The pull request that a worker has opened for `work` itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<Arc<Request>>,
}

impl From<AgentEnd> for AgentRun {
    fn from(end: AgentEnd) -> Self {
        Self { end, work: None, edited: false, usage: None, log: None, request: None }
    }
}

/// How an agent's run ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AgentEnd {
    /// A worker says that it has finished.
    Delivered {
        /// Its own account, which is not evidence.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        summary: Option<Arc<str>>,
    },
    /// A reviewer gave a report.
    Reviewed(Arc<Review>),
    /// A planner gave a plan for one task's worker.
    Planned(Arc<str>),
    /// The author of a paper gave it.
    Wrote(Arc<Draft>),
    /// Its provider is limiting requests, is down or has no quota left. That is nobody's failure.
    Outage {
        /// What the provider said.
        reason: String,
        /// How long to wait, if it said.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        retry_after_ms: Option<u64>,
    },
    /// Its provider refused the login. The run ends at once.
    Denied {
        /// What the provider said, and how to log in.
        reason: String,
    },
    /// A worker cannot go on without a person.
    Blocked {
        /// Why, and what must be decided.
        reason: String,
        /// The blocker report, if it gave one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        report: Option<serde_json::Value>,
    },
    /// Its answer is missing where one is needed, or is not valid.
    Malformed {
        /// What is wrong with it.
        errors: Vec<String>,
    },
    /// It failed or ran out of time.
    Failed {
        /// How, in a few words, such as "exited with code 3".
        reason: String,
        /// The useful end of its output.
        tail: String,
    },
    /// It was stopped by a cancellation, by omac's own death or at the end of its allowance.
    Interrupted,
    /// It was cancelled before the agent started.
    NotStarted,
}

impl AgentEnd {
    /// Whether the agent ran to its end and gave an answer, valid or not.
    pub(crate) fn is_answer(&self) -> bool {
        match self {
            Self::Delivered { .. } | Self::Reviewed(_) | Self::Planned(_) => true,
            Self::Wrote(_) | Self::Blocked { .. } | Self::Malformed { .. } => true,
            Self::Outage { .. } | Self::Denied { .. } | Self::Failed { .. } => false,
            Self::Interrupted | Self::NotStarted => false,
        }
    }
}

/// What became of a job's commands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Checked {
    /// One result for each command, in the job's order.
    Results(Arc<[CheckResult]>),
    /// No command was run, and the delivery goes on as if all had passed. Only a
    /// [simulated](crate::Policy::simulated) delivery accepts this.
    Simulated,
    /// The job was cancelled.
    Interrupted,
}

/// What became of an inspection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::exhaustive_enums, reason = "a caller must handle each")]
pub enum Inspected {
    /// What the gates saw.
    Seen(Arc<Inspection>),
    /// The job was cancelled.
    Interrupted,
}

/// What became of a merge.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Merged {
    /// The commit that would land.
    Clean {
        /// The new commit, whose only parent is `onto`.
        commit: Oid,
        /// Its tree.
        tree: Oid,
        /// The target's head.
        onto: Oid,
    },
    /// The candidate conflicts with the target.
    Conflict {
        /// Where.
        paths: Vec<String>,
    },
}

/// What became of moving a target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Advanced {
    /// The commit was read back from the target.
    Landed,
    /// The target no longer has the expected head. Nothing was touched.
    Moved,
    /// The target is checked out, and something there is in the way. Nothing was touched.
    Obstructed {
        /// What is in the way, and in which folder.
        reason: String,
    },
    /// The target is on a remote, which would not take the commit. Nothing was touched.
    Refused {
        /// What it said, and what to do about it.
        reason: String,
    },
    /// How the job's pull request stands after the attempt to merge it.
    Request(Standing),
}

/// What became of saving a document.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Published {
    /// It is there.
    Written,
    /// A file of the user's is in the way. Nothing was touched.
    Obstructed {
        /// Which, and what to do about it.
        reason: String,
    },
}

/// The state of a target.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Observed {
    /// Its head.
    pub head: Oid,
    /// The landed commits that are not on it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<Oid>,
}
