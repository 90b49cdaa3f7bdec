//! What a person is shown of an amendment.

use std::path::{Path, PathBuf};

use omac_core::evidence::Verdict;
use omac_core::{Attention, Impact, Kind, LOGIN_FAILED, Resume};
use serde::Serialize;

use super::Waiting;
use crate::view::Snapshot;
use crate::{Conclusion, Project, Result};

/// How far an amendment has come.
#[derive(Debug)]
#[non_exhaustive]
pub struct Proposed {
    /// Why the run ended. It never converges: at best, a person must approve.
    pub conclusion: Conclusion,
    /// The delivery. Its decisions are only those about the amendment.
    pub snapshot: Snapshot,
    /// The amendment, if it waits for approval.
    pub proposal: Option<Proposal>,
}

/// An amendment that waits for approval.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Proposal {
    /// Always `pending_human_confirmation`.
    pub state: &'static str,
    /// The manifest.
    pub manifest: PathBuf,
    /// The file in which it is saved.
    pub amendment_file: PathBuf,
    /// Its name.
    pub amendment_id: String,
    /// The key of its task.
    pub issue_id: &'static str,
    /// Why the orchestrator proposes it.
    pub reason: String,
    /// Its review's verdict. There is none without reviewers, and a person may waive a rejection.
    pub reviewer_verdict: Option<Verdict>,
    /// That review's nits.
    pub nits: Vec<String>,
    /// What it does to the delivery.
    pub analysis: Analysis,
    /// What it does to the files.
    pub diff: String,
    /// The command that applies it.
    pub next_action: String,
    /// The commands that drop it, and that send it back.
    pub alternatives: [String; 2],
}

/// What an amendment does to a delivery.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Analysis {
    /// The nodes that are added, changed or removed.
    pub changed_nodes: Vec<String>,
    /// Those that start again although no operation names them.
    pub derived_started_downstream: Vec<String>,
    /// The nodes that start, or start again.
    pub minimal_rerun: Rerun,
    /// The done nodes whose part in the acceptance document is corrected.
    pub historical_contract_corrections: Vec<String>,
    /// Whether the acceptance document changes, so that every flow is judged afresh.
    pub acceptance_changed: bool,
}

/// Nodes, by the stage that they go on from.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Rerun {
    /// The checks and the review of the change as it is.
    pub review: Vec<String>,
    /// The worker.
    pub authoring: Vec<String>,
    /// The merge queue.
    pub merging: Vec<String>,
}

/// An amendment that is applied.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Applied {
    /// Always `applied`.
    pub state: &'static str,
    /// Its name.
    pub amendment_id: String,
    /// The manifest.
    pub manifest: PathBuf,
    /// The key of its task.
    pub issue_id: &'static str,
    /// The nodes that start, or start again.
    pub minimal_rerun: Rerun,
    /// It had been applied before, so nothing has changed now.
    pub already_applied: bool,
    /// The command that goes on with the delivery.
    pub next_action: String,
}

impl From<Vec<(String, Resume)>> for Rerun {
    fn from(restarted: Vec<(String, Resume)>) -> Self {
        let mut rerun = Self::default();
        for (key, from) in restarted {
            match from {
                Resume::Authoring => rerun.authoring.push(key),
                Resume::Review => rerun.review.push(key),
                Resume::Merging => rerun.merging.push(key),
            }
        }
        rerun
    }
}

impl Applied {
    pub(super) fn new(snapshot: &Snapshot, amendment_id: String, impact: Option<Impact>) -> Self {
        Self {
            state: "applied",
            amendment_id,
            manifest: snapshot.manifest.clone(),
            issue_id: Kind::Amendment.key(),
            already_applied: impact.is_none(),
            minimal_rerun: impact.unwrap_or_default().restarted.into(),
            next_action: snapshot.again(),
        }
    }
}

impl Proposed {
    /// If the amendment waits for approval, this saves it as `file`.
    pub(super) fn new(
        project: &Project,
        mut snapshot: Snapshot,
        file: &Path,
        was_stopped: bool,
    ) -> Result<Self> {
        let waiting = Waiting::of(&snapshot.state);
        let proposal =
            waiting.map(|it| Proposal::save(project, &snapshot, &it, file)).transpose()?;
        let id = snapshot.state.paper(Kind::Amendment);
        let attention = id.and_then(|id| snapshot.state.attention_to(id));
        let conclusion = match &attention {
            Some(it) if it.reason_code == LOGIN_FAILED => Conclusion::LoginFailed,
            None if was_stopped => Conclusion::Interrupted,
            _ => Conclusion::NeedsDecision,
        };
        // Nothing else keeps an agent from starting.
        let capped = || {
            let reason =
                "the delivery has reached a cap; raise `limits.cost_usd` or `limits.tokens`";
            let mut attention = Attention::new("spend-cap-reached", reason);
            attention.tasks.extend(id);
            attention
        };
        snapshot.overview.attention = Vec::from_iter(attention.or((!was_stopped).then(capped)));
        Ok(Self { conclusion, snapshot, proposal })
    }
}
