use std::path::Path;

use omac_manifest::{Amended, Amendment, Diagnostics, Documents, ResumeStage, build};
use serde_json::json;

use crate::{ACCEPTANCE, FULL, assert_errors, context};

fn proposal(operations: &str) -> Result<Amendment, Diagnostics> {
    let text = format!("schema: omac.dag-amendment/v1\nreason: why\noperations:\n{operations}");
    Amendment::parse(&text, Path::new("a.yaml"))
}

pub fn amend(
    manifest: &str,
    acceptance: Option<&str>,
    operations: &str,
) -> Result<Amended, Diagnostics> {
    let (manifest_file, acceptance_file) = (Path::new("plan.yaml"), Path::new("flows.yaml"));
    proposal(operations)?.apply(
        build!(Documents {
            acceptance,
            ..Documents::new(manifest, manifest_file, acceptance_file)
        }),
        &context(),
    )
}

fn shop(operations: &str) -> Result<Amended, Diagnostics> {
    amend(FULL, Some(ACCEPTANCE), operations)
}

const NONE: &str = "acceptance_claims: [], acceptance_contributions: [], acceptance_refs: []";

#[test]
fn each_operation_says_what_it_asks_of_the_run() {
    use ResumeStage::*;
    let plan = "nodes: [{id: a, contract: {objective: o, acceptance: [f], scope_paths: [s]}}, {id: z, contract: {objective: o}}]";
    let duty = format!("update-responsibility, node: a, clear_legacy_acceptance: true, {NONE}");
    let history = format!("{duty}, historical_contract_correction: true, reason: r");
    for (operation, restart, flags) in [
        ("add, value: {id: b, contract: {objective: o}}", Some(Authoring), "ripples"),
        ("remove, node: a", None, "ripples"),
        ("resume, node: a, stage: merging", Some(Merging), "is_stage_named"),
        ("update, node: a, set: {title: t}", Some(Review), ""),
        ("update, node: a, set: {title: null}", None, ""),
        ("update, node: a, set: {gate: {a: b}}", Some(Review), "ripples"),
        ("update, node: a, set: {blocked_by: [z]}", Some(Authoring), "ripples"),
        ("update, node: a, set: {contract: {objective: o, scope_paths: [s]}}", Some(Review), ""),
        (
            "update, node: a, set: {contract: {objective: o}}",
            Some(Authoring),
            "ripples moves_ownership",
        ),
        (
            "update, node: a, set: {worker: bob}, migration: {ownership_transfer: true, reason: r}",
            Some(Authoring),
            "ripples moves_ownership has_migration",
        ),
        (&duty, Some(Review), ""),
        (&format!("{duty}, resume_stage: authoring"), Some(Authoring), "is_stage_named"),
        (&history, None, "is_historical"),
    ] {
        let change = &amend(plan, None, &format!("- {{op: {operation}}}")).unwrap().changes[0];
        let shown = json!(change);
        let set = shown.as_object().unwrap().iter().filter(|it| *it.1 == true);
        let set: Vec<_> = set.map(|it| it.0.as_str()).collect();
        assert_eq!((change.restart, set.join(" ").as_str()), (restart, flags), "{operation}");
    }
}

#[test]
fn faulty_proposals_are_refused_with_their_cause() {
    let kept = "acceptance_claims: [buy], acceptance_contributions: [], acceptance_refs: []";
    let duty = format!("op: update-responsibility, node: checkout, {kept}");
    for (operation, errors) in [
        ("node: cart", &["`operations[0].op` is missing"][..]),
        ("op: drop, node: cart", &["must be one of add, remove"]),
        (
            "op: remove, node: cart, stage: review, nod: x",
            &["does not belong", "did you mean `node`"],
        ),
        ("op: remove, node: gone", &["not a node of the manifest (a.yaml:4)"]),
        ("op: resume, node: cart", &["stage` is missing"]),
        ("op: remove, node: cart}\n- {op: remove, node: cart", &["second operation on `cart`"]),
        ("op: add, value: {id: cart, contract: {objective: o}}", &["a node already"]),
        ("op: add, value: {id: b, status: done}", &["contract` is missing", "is run state"]),
        ("op: add, value: {id: b, contract: {objective: '${SET}'}}", &["holds `${SET}`"]),
        ("op: update, node: cart, set: {id: b}", &["is an unknown key"]),
        ("op: update, node: cart, set: {contract: null}", &["set.contract` is empty"]),
        ("op: update, node: cart, set: {worker: cy}, migration: {reason: r}", &["must be true"]),
        ("op: update, node: cart, set: {blocked_by: [checkout]}", &["makes a cycle"]),
        ("op: update, node: cart, set: {worker: zed}", &["(plan.yaml as amended:18)"]),
        (
            "op: update, node: checkout, set: {contract: {objective: o, evidence_mode: live}}",
            &["acceptance_claims` differs", "consumes` is missing"],
        ),
        (
            "op: update, node: cart, set: {title: t}, clear_contract_boundary: true",
            &["needs a `set.contract`"],
        ),
        (
            &format!("op: update-responsibility, node: cart, {NONE}"),
            &["no contributor for `add-item`"],
        ),
        (
            &format!("{duty}, historical_contract_correction: true, reason: r"),
            &["corrects nothing"],
        ),
        (
            &format!("{duty}, integration_gate_responsibility_patches: [{{name: x}}]"),
            &["not a gate"],
        ),
        ("op: update-acceptance", &["needs either `document`"]),
        ("op: update-acceptance, remove_flows: [sell]", &["`sell`, which is not a flow"]),
        (
            "op: update-acceptance, document: 'flows: []'",
            &["`flows` is empty (flows.yaml as amended:1)"],
        ),
    ] {
        assert_errors(shop(&format!("- {{{operation}}}")), errors);
    }
    assert_errors(
        Amendment::parse("{}", Path::new("a")),
        &["`schema`", "`reason`", "`operations`"],
    );
}

#[test]
fn a_variable_that_the_manifest_uses_stays_unexpanded_in_its_text() {
    let plan = "nodes:\n- id: a\n  contract:\n    objective: ${SET}\n";
    let amended = amend(plan, None, "- {op: update, node: a, set: {title: '${SET}'}}").unwrap();
    assert_eq!(amended.manifest_text, format!("{plan}  title: \"${{SET}}\"\n"));
    assert_eq!(amended.manifest.plan.nodes()[0].title.as_deref(), Some("value"));
}

#[test]
fn a_gate_patch_overrides_what_the_gate_merges() {
    let amended = shop(
        "- {op: update-responsibility, node: checkout, acceptance_claims: [buy], \
         acceptance_contributions: [], acceptance_refs: [buy], \
         integration_gate_responsibility_patches: [{name: checkout-gate, acceptance_refs: [pay]}]}",
    );
    let gate = FULL.replace("[make e2e]\n", "[make e2e]\n          acceptance_refs: [pay]\n");
    assert_eq!(amended.unwrap().manifest_text, format!("{gate}      acceptance_refs: [buy]\n"));
}

#[test]
fn the_acceptance_document_is_patched_or_replaced() {
    let commented = ACCEPTANCE.replace("./e2e add", "./e2e add # keep");
    let new = ACCEPTANCE.replace("./e2e add", "./e2e new");
    let indented: String = new.lines().map(|line| format!("    {line}\n")).collect();
    let flows = &indented[indented.find("    flows:").unwrap() + 2..];
    for (keys, wanted) in [
        (flows.to_owned(), commented.replace("e2e add", "e2e new")),
        (format!("  document:\n{indented}"), commented.replace("e2e add", "e2e new")),
        (format!("  document: |\n{indented}"), new.clone()),
    ] {
        let operation = format!("- op: update-acceptance\n{keys}");
        let amended = amend(FULL, Some(&commented), &operation).unwrap();
        assert_eq!((amended.manifest_text.as_str(), amended.changes.len()), (FULL, 0));
        assert_eq!(amended.acceptance_text.unwrap(), wanted);
        assert_eq!(&*amended.scripts[0].text, "./e2e new");
    }
    let (whole, patch) = (
        format!("- op: update-acceptance\n  document:\n{indented}"),
        format!("- op: update-acceptance\n{flows}"),
    );
    for (old, error) in
        [(None, "but there is none"), (Some("flows: []"), "`flows` is empty (flows.yaml:1)")]
    {
        assert_eq!(
            amend(FULL, old, &whole).unwrap().manifest.acceptance.unwrap().flows[0].id,
            "buy"
        );
        assert_errors(amend(FULL, old, &patch), &[error]);
    }
}

#[test]
fn a_reviewed_file_has_the_digest_of_its_proposal() {
    let plain = proposal("- {op: update, node: a, set: {title: t}} # note\n").unwrap();
    let keys = json!({"amendment_id": "amend-1", "base": {"definition_sha256": "12e4"}});
    let text = plain.annotated(keys.as_object().unwrap()).unwrap();
    let reviewed = Amendment::parse(&text, Path::new("b.yaml")).unwrap();
    assert!(text.contains("# note") && reviewed.amendment_id.as_deref() == Some("amend-1"));
    assert_eq!(reviewed.digest(), plain.digest());
    let more = proposal("- {op: update, node: a, set: {title: t, reviewer: null}}").unwrap();
    assert_ne!(more.digest(), plain.digest());
}
