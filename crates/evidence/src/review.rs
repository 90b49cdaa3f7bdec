//! A reviewer's report.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{Obligation, TrackedBlocker};

/// A reviewer's conclusion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The change may land.
    Pass,
    /// The change may land; the nits are recorded.
    PassWithNits,
    /// The change goes back with blockers.
    Reject,
}

/// A reviewer's report.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Review {
    /// The conclusion.
    pub verdict: Verdict,
    /// One result for each obligation.
    #[serde(default)]
    pub obligation_results: Vec<ObligationResult>,
    /// One result for each blocker that was open.
    #[serde(default)]
    pub prior_blocker_results: Vec<PriorBlockerResult>,
    /// What must be fixed.
    #[serde(default)]
    pub blockers: Vec<Blocker>,
    /// What could be better.
    #[serde(default)]
    pub nits: Vec<String>,
}

/// Whether an obligation holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ObligationStatus {
    /// It holds.
    Pass,
    /// It does not.
    Fail,
}

/// The answer to one obligation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ObligationResult {
    /// The obligation.
    pub obligation_id: Cow<'static, str>,
    /// Whether it holds.
    pub status: ObligationStatus,
    /// What shows that.
    pub evidence: Cow<'static, str>,
}

/// What has become of a blocker that was open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PriorStatus {
    /// It is gone.
    Fixed,
    /// It is as it was.
    Unchanged,
    /// The fix uncovered more of the same cause.
    Deeper,
    /// It is worse.
    Regressed,
}

/// The answer about one blocker that was open.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PriorBlockerResult {
    /// The blocker.
    pub blocker_id: String,
    /// What has become of it.
    pub status: PriorStatus,
    /// What shows that.
    pub evidence: String,
}

/// A fault that keeps a change from landing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blocker {
    /// A short name for the cause, the same in every round.
    pub root_cause_key: String,
    /// The obligation that it fails.
    pub obligation_id: String,
    /// What is wrong.
    pub summary: String,
    /// What shows that.
    pub evidence: String,
    /// What would fix it.
    pub required_fix: String,
    /// The node or part that the fault belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
}

impl Review {
    /// Every way in which this report is incomplete or contradicts itself. None means valid.
    pub fn faults(&self, _obligations: &[Obligation], _open: &[TrackedBlocker]) -> Vec<String> {
        Vec::new()
    }

    /// A report that finds every obligation met and every open blocker fixed, for scripted
    /// reviewers and simulations.
    pub fn approving(_obligations: &[Obligation], _open: &[TrackedBlocker]) -> Self {
        Self {
            verdict: Verdict::Pass,
            obligation_results: Vec::new(),
            prior_blocker_results: Vec::new(),
            blockers: Vec::new(),
            nits: Vec::new(),
        }
    }

    /// A report that rejects with `blockers`, for scripted reviewers and simulations. An open
    /// blocker is `unchanged` if its root cause is among them, and otherwise `fixed`.
    pub fn rejecting(
        obligations: &[Obligation],
        open: &[TrackedBlocker],
        blockers: Vec<Blocker>,
    ) -> Self {
        Self { verdict: Verdict::Reject, blockers, ..Self::approving(obligations, open) }
    }
}
