//! The rules of an amendment that need no run state.

use std::collections::{HashMap, HashSet};

use super::{Amendment, Operation, OperationKind as Kind};
use crate::diagnostic::quote;
use crate::lint::distinct;
use crate::planning::untrusted;
use crate::yaml::{Report, Step, View, at};
use crate::{Acceptance, Contract, Node};

pub(super) const RESPONSIBILITY: [&str; 3] =
    ["acceptance_claims", "acceptance_contributions", "acceptance_refs"];
const PATCHES: &str = "integration_gate_responsibility_patches";

/// The keys of an operation beside `op` and `reason`.
fn keys_of(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Add => &["value"],
        Kind::Remove => &["node"],
        Kind::Resume => &["node", "stage"],
        Kind::Update => &["node", "set", "migration", "clear_contract_boundary"],
        Kind::UpdateResponsibility => &[
            "node",
            RESPONSIBILITY[0],
            RESPONSIBILITY[1],
            RESPONSIBILITY[2],
            "clear_legacy_acceptance",
            PATCHES,
            "resume_stage",
            "historical_contract_correction",
        ],
        Kind::UpdateAcceptance => &["document", "flows", "remove_flows", "requirements"],
    }
}

/// The keys of the map at `path`.
fn written<'t>(report: &Report<'t>, path: &[Step<'_>]) -> Vec<&'t str> {
    let tree = report.tree;
    match tree.find(path).map(|id| tree.view(id)) {
        Some(View::Map(entries)) => entries.iter().map(|[key, _]| tree.text(*key)).collect(),
        _ => Vec::new(),
    }
}

pub(super) fn alone(amendment: &Amendment, report: &mut Report<'_>) {
    if amendment.schema.is_none() {
        report.missing(at!["schema"]).help("write `omac.dag-amendment/v1`");
    }
    report.require(at!["reason"], &amendment.reason);
    if amendment.operations.is_empty() {
        report.missing(at!["operations"]);
    }
    let mut targets = HashSet::new();
    for (index, operation) in amendment.operations.iter().enumerate() {
        let path = at!["operations", index];
        if report.tree.scalar(at![path; "op"]).is_none() || report.is_unread(at![path; "op"]) {
            report.missing(at![path; "op"]);
            continue;
        }
        let own = keys_of(operation.op);
        for key in written(report, path) {
            if !(own.contains(&key) || ["op", "reason"].contains(&key) || key.starts_with("x-")) {
                report
                    .error_unless_unknown(at![path; key], "does not belong to this `op`")
                    .help(format!("its keys are {}", own.join(", ")));
            }
        }
        if own.contains(&"node") {
            report.require(at![path; "node"], &operation.node);
        }
        if operation.target() != Some("") && !targets.insert(operation.target()) {
            let target = operation.target().map_or("the acceptance document".into(), quote);
            report.error(path, format!("is a second operation on {target}")).help("merge the two");
        }
        shape(operation, path, report);
    }
}

fn shape(operation: &Operation, path: &[Step<'_>], report: &mut Report<'_>) {
    match operation.op {
        Kind::Add => {
            report.require(at![path; "value", "id"], &operation.value.id);
            if operation.value.contract.is_empty() {
                report.missing(at![path; "value", "contract"]);
            }
            untrusted::no_run_state(report, at![path; "value"]);
        }
        Kind::Resume if operation.stage.is_none() => {
            report.missing(at![path; "stage"]).help("write `authoring`, `review` or `merging`");
        }
        Kind::Update => {
            let keys = written(report, at![path; "set"]);
            if keys.is_empty() {
                report.missing(at![path; "set"]);
            }
            if keys.contains(&"contract")
                && operation.set.contract.as_ref().is_none_or(Contract::is_empty)
            {
                report.missing(at![path; "set", "contract"]).help("write the whole new contract");
            }
            if let Some(migration) = &operation.migration {
                report.require(at![path; "migration", "reason"], &migration.reason);
                if !migration.ownership_transfer {
                    report.error(at![path; "migration", "ownership_transfer"], "must be true");
                }
            }
            let is_clear = |contract: &Contract| boundary(contract).next().is_none();
            if operation.clear_contract_boundary
                && !operation.set.contract.as_ref().is_some_and(is_clear)
            {
                let predicate =
                    "needs a `set.contract` without `evidence_mode`, `produces` and `consumes`";
                report.error(at![path; "clear_contract_boundary"], predicate);
            }
        }
        Kind::UpdateResponsibility => {
            for key in RESPONSIBILITY {
                if report.tree.find(at![path; key]).is_none() {
                    report.missing(at![path; key]).help("give all three lists; `[]` is none");
                }
            }
            let patches = operation.integration_gate_responsibility_patches.iter();
            distinct(report, at![path; PATCHES], Some("name"), patches.map(|patch| &patch.name));
            if operation.historical_contract_correction {
                report.require(at![path; "reason"], &operation.reason);
                if operation.resume_stage.is_some() {
                    report
                        .error(at![path; "resume_stage"], "cannot go with a historical correction")
                        .help("a done node stays done; remove the key");
                }
            }
        }
        Kind::UpdateAcceptance => {
            let Operation { flows, remove_flows, requirements, document, .. } = operation;
            let is_patch =
                !(flows.is_empty() && remove_flows.is_empty() && requirements.is_empty());
            if is_patch != document.is_null() {
                let predicate =
                    "needs either `document`, or `flows`, `remove_flows` or `requirements`";
                report.error(path, predicate);
            }
            distinct(report, at![path; "flows"], Some("id"), flows.iter().map(|flow| &flow.id));
            let ids = requirements.iter().map(|it| &it.id);
            distinct(report, at![path; "requirements"], Some("id"), ids);
        }
        Kind::Remove | Kind::Resume => {}
    }
}

/// The keys of its typed boundary that a contract has.
fn boundary(contract: &Contract) -> impl Iterator<Item = &'static str> + use<> {
    let keys = [
        contract.evidence_mode.map(|_| "evidence_mode"),
        contract.produces.first().map(|_| "produces"),
        contract.consumes.as_ref().map(|_| "consumes"),
    ];
    keys.into_iter().flatten()
}

/// The rules that need the documents as they are.
pub(super) fn against(
    amendment: &Amendment,
    nodes: &HashMap<&str, &Node>,
    acceptance: Option<&Acceptance>,
    report: &mut Report<'_>,
) {
    for (index, operation) in amendment.operations.iter().enumerate() {
        let path = at!["operations", index];
        let Some(id) = operation.target() else {
            patched_flows(operation, path, acceptance, report);
            continue;
        };
        match (operation.op, nodes.get(id)) {
            (Kind::Add, None) => {}
            (Kind::Add, Some(_)) => report
                .error(
                    at![path; "value", "id"],
                    format!("is {}, which is a node already", quote(id)),
                )
                .help("choose a new id, or use `update`"),
            (_, None) => {
                let predicate = format!("names {}, which is not a node of the manifest", quote(id));
                report.error(at![path; "node"], predicate);
            }
            (Kind::Update, Some(node)) => new_contract(operation, path, &node.contract, report),
            (Kind::UpdateResponsibility, Some(node)) => {
                responsibility(operation, path, &node.contract, report);
            }
            _ => {}
        }
    }
}

fn new_contract(operation: &Operation, path: &[Step<'_>], old: &Contract, report: &mut Report<'_>) {
    let Some(new) = &operation.set.contract else { return };
    let changes = [
        old.acceptance_claims != new.acceptance_claims,
        old.acceptance_contributions != new.acceptance_contributions,
        old.acceptance_refs != new.acceptance_refs,
    ];
    for (key, _) in RESPONSIBILITY.into_iter().zip(changes).filter(|it| it.1) {
        report
            .error(at![path; "set", "contract", key], "differs from the node's")
            .help("repeat it as it is; only `update-responsibility` changes it");
    }
    for key in boundary(old).filter(|_| !operation.clear_contract_boundary) {
        let path = at![path; "set", "contract", key];
        if report.tree.find(path).is_none() {
            report.missing(path).help("repeat it, or set `clear_contract_boundary: true`");
        }
    }
}

fn responsibility(
    operation: &Operation,
    path: &[Step<'_>],
    old: &Contract,
    report: &mut Report<'_>,
) {
    if old.is_empty() {
        report.error(at![path; "node"], "names a node without a contract").help("use `update`");
    }
    if !old.acceptance.is_empty() && !operation.clear_legacy_acceptance {
        let predicate = "must be true, since the contract has `acceptance`";
        report.error(at![path; "clear_legacy_acceptance"], predicate);
    }
    for (index, patch) in operation.integration_gate_responsibility_patches.iter().enumerate() {
        if !old.integration_gates.iter().any(|gate| gate.name == patch.name) {
            let predicate = format!("is {}, which is not a gate of the node", quote(&patch.name));
            report.error(at![path; PATCHES, index, "name"], predicate);
        }
    }
}

fn patched_flows(
    operation: &Operation,
    path: &[Step<'_>],
    acceptance: Option<&Acceptance>,
    report: &mut Report<'_>,
) {
    let Some(acceptance) = acceptance else {
        if operation.document.is_null() {
            report
                .error(path, "patches the acceptance document, but there is none")
                .help("give all of it under `document`");
        }
        return;
    };
    let known: HashSet<_> = acceptance.flows.iter().map(|flow| &flow.id).collect();
    for (index, id) in operation.remove_flows.iter().enumerate().filter(|it| !known.contains(it.1))
    {
        let predicate = format!("names {}, which is not a flow", quote(id));
        report.error(at![path; "remove_flows", index], predicate);
    }
}
