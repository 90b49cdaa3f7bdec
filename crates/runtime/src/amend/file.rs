//! The file in which a person reads an amendment that waits for approval.

use std::path::Path;
use std::time::Duration;

use omac_core::Kind;
use omac_manifest::{Amendment, save_atomically};
use serde_json::{Value, json};
use similar::TextDiff;

use super::{Analysis, Proposal, Texts, Waiting, parse};
use crate::text::operand;
use crate::view::Snapshot;
use crate::{Error, Project, Result};

/// After this long, the search for the shortest diff settles for a longer one.
const DIFF_TIME: Duration = Duration::from_secs(2);

impl Proposal {
    pub(super) fn save(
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
            next_action: snapshot.command_line("dag amend accept", &[&operand(file)]),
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
