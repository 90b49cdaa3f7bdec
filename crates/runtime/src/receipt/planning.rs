//! A receipt's documents, final acceptance, defects and amendments.

use omac_core::{Overview, Report, Ruling, State, TaskId, build};
use omac_evidence::FlowResult;
use omac_evidence::receipt::{Acceptance, Amendment, Checks, Defect, Document, Flow, Node, Round};

use super::gather::Gathered;
use crate::text::tag;

pub(super) fn documents(
    state: &State,
    overview: &Overview,
    gathered: &mut Gathered,
) -> Vec<Document> {
    let documents = state.papers().map(|(id, task)| {
        let Node { reviews, agents, .. } = std::mem::take(gathered.node(id));
        let text = task.paper.as_ref().and_then(|paper| paper.document());
        build!(Document {
            id: task.key().into(),
            status: overview.status(id).as_str().into(),
            sha256: text.map(|it| omac_manifest::sha256(&*it.text)),
            waived: task.waiver.is_some(),
            reviews,
            agents,
            usage: task.spent,
        })
    });
    documents.collect()
}

/// `scripts` is the latest run of the flows' scripts.
pub(super) fn acceptance(state: &State, scripts: Option<Checks>) -> Option<Acceptance> {
    let (acceptance, last) = (state.acceptance(), state.final_commit());
    let (flows, _) = acceptance.flows.as_ref()?;
    let flow = |result: &FlowResult| {
        build!(Flow {
            id: result.id.clone(),
            passed: result.passed,
            basis: if result.observed { "observed" } else { "attested" }.into(),
            // Those of a script are its output.
            notes: (!result.observed).then(|| result.notes.clone()),
        })
    };
    let rounds = acceptance.rounds.iter().map(|round| {
        build!(Round {
            commit: round.commit.clone(),
            sha256: round.digest.clone(),
            flows: round.results.iter().map(flow).collect(),
        })
    });
    let waived = last.is_some() && acceptance.waived.as_ref() == last;
    let mut scripts = scripts.filter(|it| Some(&it.commit) == last);
    if let Some(Checks { results, .. }) = &mut scripts {
        // An earlier document may have had other scripts.
        results.retain(|ran| {
            flows.flows.iter().any(|it| it.command.as_ref() == Some(&ran.result.command))
        });
        for ran in results.iter_mut().filter(|ran| waived && !ran.result.passed()) {
            ran.excused = Some("waived".into());
        }
    }
    Some(build!(Acceptance {
        sha256: flows.digest.clone(),
        rounds: rounds.collect(),
        scripts,
        waived
    }))
}

pub(super) fn defects(state: &State) -> Vec<Defect> {
    let key = |task: TaskId| state[task].key().to_owned();
    let defect = |report: &Report| {
        build!(Defect {
            id: report.fingerprint.clone(),
            suspected_node: report.defect.suspected_node.clone(),
            expected: report.defect.expected.clone(),
            observed: report.defect.observed.clone(),
            found_by: report.by.map_or("person", |role| role.as_str()).into(),
            reporter: report.reporter.map(key),
            ruling: report.ruling.as_ref().map_or("open".into(), tag),
            fix: match report.ruling {
                Some(Ruling::Fix(task) | Ruling::Fixed(task)) => Some(key(task)),
                _ => None,
            },
        })
    };
    state.reports().iter().map(defect).collect()
}

pub(super) fn amendments(state: &State) -> Vec<Amendment> {
    let amendments = state.amendments().iter().cloned();
    amendments
        .map(|it| build!(Amendment { id: it.id, reason: it.reason, approval: it.approval }))
        .collect()
}
