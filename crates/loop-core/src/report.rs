//! A reported defect, and what became of it.

use std::sync::Arc;

use omac_evidence::Defect;
use serde::{Deserialize, Serialize};

use crate::{Role, TaskId};

/// A reported defect, and what became of it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// What was reported.
    pub defect: Arc<Defect>,
    /// Its [identity](Defect::fingerprint).
    pub fingerprint: String,
    /// The task that waits for its fix.
    pub reporter: Option<TaskId>,
    /// The role of the agent that found it. A person has none.
    pub by: Option<Role>,
    /// What was decided, once its reproduction had been run.
    pub ruling: Option<Ruling>,
}

/// What is done about a defect.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ruling {
    /// This task fixes it.
    Fix(TaskId),
    /// This task has fixed it since the reporter started.
    Fixed(TaskId),
    /// Its reproduction does not show it on the target. This is the end of what that printed.
    NotReproduced(String),
    /// A person must decide.
    Stop(DefectStop),
}

/// Why a defect is not fixed unasked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DefectStop {
    /// It names no node that is done.
    Unroutable,
    /// It has no reproduction.
    Unshown,
    /// It is a matter of choice, or the policy fixes nothing unasked.
    NeedsOwner,
    /// It was found by a node that is a fix itself.
    Generation,
    /// It has been fixed before.
    Recurred,
    /// Its reporter, or the delivery, has had as many fixes as the policy allows.
    Budget,
    /// The suspected node has.
    NodeCap,
}

impl DefectStop {
    /// Its reason code, and the cause as the end of a sentence.
    pub fn describe(self) -> (&'static str, &'static str) {
        match self {
            Self::Unroutable => ("defect-unroutable", "that is not a node that is done"),
            Self::Unshown => ("defect-needs-owner", "it gives no command that shows it"),
            Self::NeedsOwner => ("defect-needs-owner", "`defects.auto_fix` does not cover it"),
            Self::Generation => ("defect-fix-generation-cap", "a fix may not ask for a fix"),
            Self::Recurred => ("defect-recurred", "it has come back after its fix"),
            Self::Budget => (
                "defect-budget-exhausted",
                "`defects.per_reporter` or `defects.max_auto_fixes` allows no more fixes",
            ),
            Self::NodeCap => {
                ("defect-node-fix-cap", "`defects.per_suspected` allows no more fixes")
            }
        }
    }
}

/// How many defects are fixed without asking a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Fixes {
    /// Whether any is.
    pub automatic: bool,
    /// The most for one reporting task.
    pub per_reporter: u32,
    /// The most for one suspected task.
    pub per_suspected: u32,
    /// The most in all. The default is 15% of the plan's nodes, and at least five.
    pub total: Option<u32>,
}

impl Default for Fixes {
    fn default() -> Self {
        Self { automatic: true, per_reporter: 2, per_suspected: 2, total: None }
    }
}
