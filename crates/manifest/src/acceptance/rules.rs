//! The rules of an acceptance document, and the ids and kinds that v1 leaves out.

use std::collections::{HashMap, HashSet};

use super::{Acceptance, AcceptanceVersion, Action, ActionKind, Disposition, Verification};
use crate::diagnostic::quote;
use crate::lint::distinct;
use crate::yaml::{Report, Step, at};

pub(super) fn apply(document: &mut Acceptance, report: &mut Report<'_>) {
    // The rules of an unknown version are unknown too.
    if report.is_unread(at!["schema"]) {
        return;
    }
    if document.flows.is_empty() {
        report.missing(at!["flows"]);
    }
    for (index, flow) in document.flows.iter_mut().enumerate() {
        report.require(at!["flows", index, "name"], &flow.name);
        let actions = at!["flows", index, "actions"];
        if flow.actions.is_empty() {
            report.missing(actions);
        }
        for (number, action) in flow.actions.iter_mut().enumerate() {
            let path = at![actions; number];
            for (key, text) in
                [("step", &action.step), ("how", &action.how), ("expected", &action.expected)]
            {
                report.require(at![path; key], text);
            }
            if let Some(command) = &action.run {
                report.require(at![path; "run"], command);
                if command.contains('\0') {
                    let found = report.error(at![path; "run"], "holds a NUL character");
                    found.help("no shell can read one; have `printf` make it");
                }
            }
            action.id = action.id.trim().to_owned();
            let has_kind = report.tree.scalar(at![path; "kind"]).is_some();
            if document.schema == AcceptanceVersion::V1 {
                complete(action, has_kind, path, report);
                if action.id.is_empty() {
                    action.id = format!("{}/STEP-{:02}", flow.id, number + 1);
                }
            } else if !has_kind {
                report.missing(at![path; "kind"]).help("write `business-action` or `flow-step`");
            }
        }
        distinct(report, actions, Some("id"), flow.actions.iter().map(|action| &action.id));
    }
    distinct(report, at!["flows"], Some("id"), document.flows.iter().map(|flow| &flow.id));
    expectations_differ(document, report);
    requirements(document, report);
}

/// In v1 a business action carries its id inside its text.
fn complete(action: &mut Action, has_kind: bool, path: &[Step<'_>], report: &mut Report<'_>) {
    let mut embedded = [&action.how, &action.expected]
        .into_iter()
        .flat_map(|text| text.split("Action ID=`").skip(1))
        .filter_map(|rest| Some(rest.split_once('`')?.0))
        .filter(|id| !id.is_empty());
    let Some(first) = embedded.next() else { return };
    if !has_kind {
        action.kind = ActionKind::BusinessAction;
    }
    if action.id.is_empty() {
        if let Some(other) = embedded.find(|&id| id != first) {
            let predicate = format!("holds two action ids, {} and {}", quote(first), quote(other));
            report.error(path, predicate).help("give it an `id`");
        }
        action.id = first.to_owned();
    }
}

fn actions(document: &Acceptance) -> impl Iterator<Item = ([Step<'static>; 4], &Action)> {
    document.flows.iter().enumerate().flat_map(|(index, flow)| {
        let numbered = flow.actions.iter().enumerate();
        numbered.map(move |(number, action)| (*at!["flows", index, "actions", number], action))
    })
}

/// A large document in which many actions expect the same thing says nothing about any of them.
fn expectations_differ(document: &Acceptance, report: &mut Report<'_>) {
    let total = actions(document).count();
    if total < 20 {
        return;
    }
    let limit = (total * 3).div_ceil(10).max(12);
    let mut uses = HashMap::<Vec<&str>, usize>::new();
    for (path, action) in actions(document) {
        let count = uses.entry(action.expected.split_whitespace().collect()).or_default();
        *count += 1;
        if *count == limit {
            report
                .error(
                    at![path; "expected"],
                    format!("is the same in {limit} or more of {total} actions"),
                )
                .help("say for each action what is seen when it works");
        }
    }
}

fn requirements(document: &Acceptance, report: &mut Report<'_>) {
    let all = &document.requirements;
    if document.schema < AcceptanceVersion::V3 && !all.is_empty() {
        report.error(at!["requirements"], "needs `schema: omac.acceptance/v3`");
    }
    distinct(report, at!["requirements"], Some("id"), all.iter().map(|it| &it.id));
    for (index, requirement) in all.iter().enumerate() {
        let path = |key| *at!["requirements", index, key];
        if !requirement.id.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)) {
            report.error(&path("id"), "may hold only letters, digits, `.`, `_` and `-`");
        }
        report.require(&path("source"), &requirement.source);
        report.require(&path("summary"), &requirement.summary);
        if requirement.summary.chars().count() > 200 {
            report.error(&path("summary"), "is longer than 200 characters");
        }
        if report.tree.scalar(&path("disposition")).is_none() {
            report
                .missing(&path("disposition"))
                .help("write `in-scope`, `out-of-scope` or `deferred`");
        } else if requirement.disposition != Disposition::InScope {
            report.require(&path("reason"), requirement.reason.as_deref().unwrap_or_default());
        } else if requirement.verification.is_none() {
            report.missing(&path("verification")).help("write `action` or `technical`");
        }
    }
    let known: HashSet<_> = document.in_scope(Verification::Action).map(|(_, it)| &it.id).collect();
    let mut used = HashSet::new();
    for (path, action) in actions(document) {
        for (index, id) in action.requirement_ids.iter().enumerate() {
            used.insert(id);
            if !known.contains(id) {
                let predicate = format!(
                    "names {}, which is not an in-scope requirement with `verification: action`",
                    quote(id)
                );
                report.error(at![path; "requirement_ids", index], predicate);
            }
        }
    }
    for (index, unused) in
        document.in_scope(Verification::Action).filter(|(_, it)| !used.contains(&it.id))
    {
        report
            .error(at!["requirements", index], format!("({}) has no action", quote(&unused.id)))
            .help("name it in the `requirement_ids` of the action that shows it");
    }
}
