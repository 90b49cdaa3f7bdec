//! A reviewer's report.

use std::borrow::Cow;

use omac_manifest::{Consumed, EvidenceMode};
use serde::{Deserialize, Serialize};

use crate::{Defect, Obligation, Reproduction, TrackedBlocker};

/// A reviewer's conclusion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[allow(clippy::exhaustive_enums, reason = "a caller must handle each")]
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
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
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
    /// Faults in nodes that are already done.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub defects: Vec<Defect>,
}

/// Whether an obligation holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ObligationStatus {
    /// It holds.
    Pass,
    /// It does not.
    Fail,
}

/// The answer to one obligation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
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
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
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
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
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
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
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
    /// If that is a node that is done: how to see the fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repro: Option<Reproduction>,
    /// The kind of evidence that the fix needs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub required_evidence_mode: Option<EvidenceMode>,
    /// Artifacts of other nodes that the fix needs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub required_inputs: Vec<Consumed>,
}

impl Review {
    /// A report that finds every obligation met and every open blocker fixed, for scripted
    /// reviewers and simulations.
    pub fn approving(obligations: &[Obligation], open: &[TrackedBlocker]) -> Self {
        Self::scripted(Verdict::Pass, obligations, open, Vec::new())
    }

    /// A report that rejects with `blockers`, for scripted reviewers and simulations. An open
    /// blocker is `unchanged` if its root cause is among them, and otherwise `fixed`.
    pub fn rejecting(
        obligations: &[Obligation],
        open: &[TrackedBlocker],
        blockers: Vec<Blocker>,
    ) -> Self {
        Self::scripted(Verdict::Reject, obligations, open, blockers)
    }

    /// What this report says about the blocker with this id.
    pub(crate) fn prior_result(&self, blocker_id: &str) -> Option<&PriorBlockerResult> {
        self.prior_blocker_results.iter().find(|result| result.blocker_id == blocker_id)
    }

    fn scripted(
        verdict: Verdict,
        obligations: &[Obligation],
        open: &[TrackedBlocker],
        blockers: Vec<Blocker>,
    ) -> Self {
        const EVIDENCE: &str = "Scripted review.";
        let obligation_results = obligations.iter().map(|obligation| {
            let failed = blockers.iter().any(|b| b.obligation_id == obligation.obligation_id);
            ObligationResult {
                obligation_id: obligation.obligation_id.clone(),
                status: if failed { ObligationStatus::Fail } else { ObligationStatus::Pass },
                evidence: EVIDENCE.into(),
            }
        });
        let prior_blocker_results = open.iter().map(|prior| {
            let again = blockers.iter().any(|b| b.root_cause_key == prior.blocker.root_cause_key);
            PriorBlockerResult {
                blocker_id: prior.blocker_id.clone(),
                status: if again { PriorStatus::Unchanged } else { PriorStatus::Fixed },
                evidence: EVIDENCE.into(),
            }
        });
        Self {
            verdict,
            obligation_results: obligation_results.collect(),
            prior_blocker_results: prior_blocker_results.collect(),
            blockers,
            nits: Vec::new(),
            defects: Vec::new(),
        }
    }
}
