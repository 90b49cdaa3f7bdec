//! Why work goes back to an agent, and how often it may.

use std::fmt;

use omac_evidence::{CheckResult, CheckStatus, Finding, Oid};
use serde::{Deserialize, Serialize};

/// Why work goes back to an agent, with the evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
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
    /// Hosted CI failed on the change's pull request.
    HostedCi {
        /// The failures. Each `command` is the name of a check there, which omac cannot run.
        failures: Vec<CheckResult>,
    },
    /// The integrity gates doubt the change.
    Findings {
        /// What they saw.
        findings: Vec<Finding>,
        /// The worker may keep it and say why, for a person to decide.
        may_justify: bool,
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
    /// A document failed its machine gate.
    Invalid {
        /// What must be corrected.
        errors: Vec<String>,
    },
    /// A document passed its machine gate, which has advice. The author may leave it as it is.
    Advised {
        /// The advice.
        advice: Vec<String>,
    },
    /// A person rejected a document.
    Declined {
        /// Why.
        reason: String,
    },
    /// A defect that was reported for this task has been dealt with, so it can go on.
    Upstream {
        /// The nodes that were added to fix it.
        fixes: Vec<String>,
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
#[non_exhaustive]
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
#[non_exhaustive]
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

/// One of the four rework budgets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Budget {
    /// Worker runs that ended without a result.
    Worker,
    /// Failed checks.
    Ci,
    /// Rejections.
    Review,
    /// Conflicts.
    Merge,
}

impl Budget {
    /// Its key under `retry` in the config.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Worker => "worker",
            Self::Ci => "ci",
            Self::Review => "review",
            Self::Merge => "merge",
        }
    }
}

impl Retries {
    /// The number for `budget`.
    pub fn of(mut self, budget: Budget) -> u32 {
        *self.of_mut(budget)
    }

    /// The sum of all four.
    pub fn total(self) -> u32 {
        [self.ci, self.review, self.merge].into_iter().fold(self.worker, u32::saturating_add)
    }

    pub(crate) fn of_mut(&mut self, budget: Budget) -> &mut u32 {
        match budget {
            Budget::Worker => &mut self.worker,
            Budget::Ci => &mut self.ci,
            Budget::Review => &mut self.review,
            Budget::Merge => &mut self.merge,
        }
    }
}

impl Setback {
    /// The budget that pays for the rework.
    pub fn budget(&self) -> Budget {
        match self {
            Self::RunFailed { .. } | Self::Malformed { .. } => Budget::Worker,
            Self::NoChange | Self::Asked { .. } | Self::Upstream { .. } => Budget::Worker,
            Self::ChecksFailed { .. } | Self::Findings { .. } => Budget::Ci,
            Self::Invalid { .. } | Self::Advised { .. } | Self::HostedCi { .. } => Budget::Ci,
            Self::Rejected | Self::Nits { .. } | Self::Declined { .. } => Budget::Review,
            Self::Conflict { .. } => Budget::Merge,
        }
    }

    /// The commands that failed, if that is what happened.
    pub fn failures(&self) -> &[CheckResult] {
        match self {
            Self::ChecksFailed { failures, .. } | Self::HostedCi { failures } => failures,
            _ => &[],
        }
    }

    /// Whether the change failed in the way that it did `before`. Output is not compared, since
    /// it holds times and paths that differ on every run.
    pub(crate) fn repeats(&self, before: &Self) -> bool {
        match (self, before) {
            (Self::ChecksFailed { failures: now, .. }, Self::ChecksFailed { failures, .. })
            | (Self::HostedCi { failures: now }, Self::HostedCi { failures }) => {
                now.iter().all(|now| failures.iter().any(|then| then.command == now.command))
            }
            (Self::Findings { findings: now, .. }, Self::Findings { findings, .. }) => {
                now.iter().all(|now| now.is_among(findings))
            }
            (Self::Rejected, Self::Rejected) | (Self::Invalid { .. }, Self::Invalid { .. }) => true,
            (Self::Conflict { paths: now }, Self::Conflict { paths }) => now == paths,
            _ => false,
        }
    }
}

impl fmt::Display for Setback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RunFailed { reason, .. } => write!(f, "the agent {reason}"),
            Self::Malformed { errors } => write!(f, "its answer is not valid: {}", few(errors)),
            Self::NoChange => f.write_str("the worker changed nothing"),
            Self::ChecksFailed { on, failures } => {
                write!(f, "{}", failed(failures))?;
                match on {
                    Tree::Candidate => Ok(()),
                    Tree::Merged => f.write_str(" once the change was merged with the target"),
                    Tree::Landed(commit) => write!(f, " since it landed as {}", commit.short()),
                }
            }
            Self::HostedCi { failures } => write!(f, "{} in hosted CI", failed(failures)),
            Self::Findings { findings, .. } => f.write_str(&few(findings)),
            Self::Rejected => f.write_str("the reviewer rejected it"),
            Self::Conflict { paths } => write!(f, "it conflicts with the target in {}", few(paths)),
            Self::Invalid { errors } => write!(f, "it is not valid: {}", few(errors)),
            Self::Advised { advice } => write!(f, "it could be better: {}", few(advice)),
            Self::Declined { reason } => write!(f, "a person rejected it: {reason}"),
            Self::Upstream { fixes } => write!(f, "a defect upstream is fixed by {}", few(fixes)),
            Self::Asked { reason } => write!(f, "its author asked: {reason}"),
            Self::Nits { nits } => write!(f, "the reviewer has nits: {}", few(nits)),
        }
    }
}

/// Names the first few of `items`, and counts the rest.
pub(crate) fn few(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    let mut items = items.into_iter();
    let named: Vec<_> = items.by_ref().take(3).map(|item| item.to_string()).collect();
    match items.count() {
        0 => named.join(", "),
        rest => format!("{} and {rest} more", named.join(", ")),
    }
}

/// Says which commands failed, and how.
pub(crate) fn failed(failures: &[CheckResult]) -> String {
    few(failures.iter().map(|result| match (result.status, result.exit_code) {
        (CheckStatus::TimedOut, _) => format!("`{}` ran out of time", result.command),
        (_, Some(code)) => format!("`{}` failed (exit {code})", result.command),
        (_, None) => format!("`{}` failed", result.command),
    }))
}
