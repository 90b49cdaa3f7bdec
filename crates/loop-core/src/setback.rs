//! Why work goes back to an agent, and how often it may.

use omac_evidence::{CheckResult, Oid};
use serde::{Deserialize, Serialize};

/// Why work goes back to an agent, with the evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Setback {
    /// The run failed or ran out of time.
    RunFailed {
        /// How.
        reason: String,
        /// The useful end of its output.
        tail: String,
    },
    /// The answer was missing or not valid.
    Malformed {
        /// What was wrong with it.
        errors: Vec<String>,
    },
    /// The worker changed nothing.
    NoChange,
    /// Commands failed.
    ChecksFailed {
        /// On which tree.
        on: Tree,
        /// The failures.
        failures: Vec<CheckResult>,
    },
    /// The reviewer rejected the change. The blockers are in the task's ledger.
    Rejected,
    /// The change conflicts with the target.
    Conflict {
        /// Where.
        paths: Vec<String>,
    },
    /// The worker asked for a decision, and a person has sent the task back to it.
    Asked {
        /// What it asked.
        reason: String,
    },
    /// The reviewer's nits, which a person has sent back to the worker.
    Nits {
        /// The nits.
        nits: Vec<String>,
    },
}

/// The tree on which commands failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tree {
    /// The change as its author left it.
    Candidate,
    /// The change merged with the target.
    Merged,
    /// The target, since this landing of the task.
    Landed(Oid),
}

/// A number for each of the four rework budgets: what is allowed, or what is used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retries {
    /// Worker runs that ended without a result.
    pub worker: u32,
    /// Failed checks.
    pub ci: u32,
    /// Rejections.
    pub review: u32,
    /// Conflicts.
    pub merge: u32,
}
