//! A node's part of a receipt: its reviews, its findings and what became of them.

use omac_core::{Excuse, Landing, Role, Task, build};
use omac_evidence::receipt::{Found, Measure, Node, Reviewed};
use omac_evidence::{Finding, ObligationResult, ObligationStatus, Oid, Proof, obligations};

const OPEN: &str = "open";

pub(super) fn change(task: &Task) -> Option<Oid> {
    task.candidate.as_ref().map(|it| it.commit.clone())
}

fn is_about(found: &Found, finding: &Finding) -> bool {
    found.kind == finding.kind.as_str()
        && found.message == finding.message
        && found.paths == finding.paths
}

fn result_of<'a>(review: &'a Reviewed, id: &str) -> Option<&'a ObligationResult> {
    review.report.obligation_results.iter().find(|it| it.obligation_id == id)
}

/// The gates have seen the task's change. What they still find is listed once.
pub(super) fn inspected(node: &mut Node, task: &Task) {
    let stays = |found: &Found| task.findings().iter().any(|it| is_about(found, it));
    node.findings.retain(|found| found.outcome != OPEN || !stays(found));
    for earlier in node.findings.iter_mut().filter(|it| it.outcome == OPEN) {
        earlier.outcome = "reworked".into();
    }
    found(node, task, task.findings());
}

pub(super) fn found(node: &mut Node, task: &Task, findings: &[Finding]) {
    node.findings.extend(findings.iter().map(|finding| {
        build!(Found {
            kind: finding.kind.as_str().into(),
            message: finding.message.clone(),
            paths: finding.paths.clone(),
            tests: finding.tests.clone(),
            commit: change(task).unwrap_or_default(),
            outcome: OPEN.into()
        })
    }));
}

pub(super) fn reviewed(node: &mut Node, task: &Task) {
    let run = node.agents.iter().rfind(|run| run.role == Role::Reviewer.as_str());
    let Some((run, report)) = run.zip(task.review.clone()) else { return };
    let review =
        build!(Reviewed { commit: change(task), ..Reviewed::new(run.agent.clone(), report) });
    let mut asked = Vec::new();
    task.inspection.iter().for_each(|inspection| inspection.revise(&mut asked));
    for (finding, obligation) in task.findings().iter().zip(asked) {
        let found = node.findings.iter_mut().rfind(|found| is_about(found, finding));
        if let Some((found, result)) = found.zip(result_of(&review, &obligation.obligation_id)) {
            let accepted = result.status == ObligationStatus::Pass;
            found.outcome = if accepted { "answered" } else { OPEN }.into();
            found.answered_by = Some(review.reviewer.clone());
            found.answer = Some(result.evidence.to_string());
        }
    }
    node.reviews.push(review);
}

/// A waiver covers the task's own commands and its findings without naming them.
pub(super) fn landed(node: &mut Node, task: &Task, landing: &Landing) {
    let Some(waiver) = node.waivers.last_mut().filter(|_| task.waiver.is_some()) else { return };
    let waived = landing.excused.iter().filter(|it| it.excuse == Excuse::Waived);
    waiver.commands.extend(waived.map(|it| it.command.clone()));
    for found in node.findings.iter_mut().filter(|found| found.outcome == OPEN) {
        found.outcome = "waived".into();
        if found.answer.is_none() {
            found.answer = task.summary.as_deref().map(Into::into);
        }
    }
}

/// Adds to a node's history how the task stands now.
pub(super) fn finish(history: Node, task: &Task) -> Node {
    let (proof, proven_by) = match task.inspection.as_ref().map(|it| &it.proof) {
        Some(Proof::Proven(tests)) => (Some("proven".into()), tests.clone()),
        Some(Proof::Unproven) => (Some("unproven".into()), Vec::new()),
        None => (None, Vec::new()),
    };
    let measures = measures(&history, task);
    build!(Node {
        id: task.key().into(),
        objective: task.node.contract.objective.clone(),
        added: task.added,
        imported: task.imported.as_ref().and_then(|it| serde_json::to_value(it).ok()),
        proof,
        proven_by,
        measures,
        usage: task.spent,
        ..history
    })
}

/// What the contract asks for and no report showed, and then what was measured.
fn measures(history: &Node, task: &Task) -> Vec<Measure> {
    let review = history.reviews.last().filter(|review| review.commit == change(task));
    let asked = obligations(&task.node.contract, &[]).into_iter();
    let asked = asked.filter(|it| matches!(&*it.category, "metric" | "coverage" | "artifact"));
    let mut measures = Vec::from_iter(asked.map(|obligation| {
        let id = String::from(obligation.obligation_id);
        let result = review.and_then(|review| result_of(review, &id));
        let attests = result.is_some_and(|it| it.status == ObligationStatus::Pass);
        build!(Measure {
            id,
            required: obligation.subject,
            basis: if attests { "attested" } else { "unverified" }.into(),
            value: None,
            source: review.filter(|_| attests).map(|review| review.reviewer.to_string()),
        })
    }));
    for seen in task.inspection.iter().flat_map(|it| &it.measured) {
        let asked = measures.iter().position(|it| it.id == seen.obligation_id);
        let required = asked.and_then(|place| measures.remove(place).required);
        measures.push(build!(Measure {
            id: seen.obligation_id.clone(),
            required,
            basis: "observed".into(),
            value: Some(seen.value.clone()),
            source: Some(seen.report.clone()),
        }));
    }
    measures
}
