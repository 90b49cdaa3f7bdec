//! What a person is shown of an amendment.

use std::path::{Path, PathBuf};
use std::time::Duration;

use omac_core::evidence::Verdict;
use omac_core::{Attention, Impact, Kind, LOGIN_FAILED, Resume};
use omac_manifest::{Amendment, save_atomically};
use serde::Serialize;
use serde_json::{Value, json};
use similar::TextDiff;

use super::{Texts, Waiting, parse};
use crate::view::Snapshot;
use crate::{Conclusion, Error, Project, Result};

/// After this long, the search for the shortest diff settles for a longer one.
const DIFF_TIME: Duration = Duration::from_secs(2);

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

impl Proposal {
    fn save(
        project: &Project,
        snapshot: &Snapshot,
        waiting: &Waiting<'_>,
        file: &Path,
    ) -> Result<Self> {
        let base = Texts::among(project, &snapshot.manifest, &waiting.paper.assignment.sources)?;
        let amendment = parse(waiting.text)?;
        let amended = base.amended(project, &amendment)?;
        let impact = snapshot.state.impact(waiting.vetted).map_err(|refused| {
            let again = snapshot.propose_again();
            Error::Request(format!(
                "the amendment no longer fits: {refused}. For a new one: {again}"
            ))
        })?;
        let (after, [definition, acceptance]) = (base.after(&amended), base.digests()?);
        let named: std::collections::HashSet<_> =
            amended.changes.iter().map(|it| &it.node).collect();
        let derived = impact.restarted.iter().map(|it| &it.0).filter(|key| !named.contains(key));
        let historical = amended.changes.iter().filter(|it| it.is_historical);
        let analysis = Analysis {
            derived_started_downstream: derived.cloned().collect(),
            changed_nodes: impact.changed,
            minimal_rerun: impact.restarted.into(),
            historical_contract_corrections: historical.map(|it| it.node.clone()).collect(),
            acceptance_changed: after.digests()?[1] != acceptance,
        };
        let (review, issue_id) = (waiting.task.review.as_ref(), Kind::Amendment.key());
        let reviewer_verdict = review.map(|review| review.verdict);
        let keys = json!({
            "amendment_id": waiting.vetted.id,
            "base": {"definition_sha256": definition, "acceptance_sha256": acceptance},
            "review": {"issue_id": issue_id, "verdict": reviewer_verdict},
            "analysis": analysis,
            "human_confirmation": "pending",
        });
        annotate(&amendment, keys, file)?;
        let name = file.to_string_lossy();
        let name = if name.starts_with('-') { format!("./{name}").into() } else { name };
        Ok(Self {
            state: "pending_human_confirmation",
            manifest: snapshot.manifest.clone(),
            amendment_file: file.into(),
            amendment_id: waiting.vetted.id.clone(),
            issue_id,
            reason: amendment.reason,
            reviewer_verdict,
            nits: review.map(|review| review.nits.clone()).unwrap_or_default(),
            analysis,
            diff: diff(&base, &after),
            next_action: snapshot.command_line("dag amend accept", &[&name]),
            alternatives: [&[][..], &["--reason", "what to change"]]
                .map(|rest| snapshot.command_line("dag amend reject", rest)),
        })
    }
}

fn diff(before: &Texts, after: &Texts) -> String {
    let pairs = before.sources().into_iter().zip(after.sources()).zip(before.files());
    let diffs = pairs.map(|((old, new), file)| {
        let name = file.to_string_lossy();
        let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&*old.text, &*new.text);
        diff.unified_diff().header(&name, &name).to_string()
    });
    diffs.collect()
}

/// Saves `amendment` as `file`, with these top-level keys set.
pub(super) fn annotate(amendment: &Amendment, keys: Value, file: &Path) -> Result<()> {
    let Value::Object(keys) = keys else { return Ok(()) };
    save(file, &amendment.annotated(&keys)?)
}

pub(super) fn save(file: &Path, text: &str) -> Result<()> {
    save_atomically(file, text.as_bytes()).map_err(Error::at(file))
}
