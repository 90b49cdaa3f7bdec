//! `omac dag amend`, with scripted agents.

use serde_json::{Value, json};

use crate::acceptance::document;
use crate::harness::{MANIFEST, Output, Scratch, has_keys, strings};

const FILE: &str = ".omac/feature.amendment.yaml";
const DOCUMENT: &str = ".omac/feature.acceptance.yaml";
const AUTHOR: &str = "@amendment.orchestrator";
const REVIEWER: &str = "@amendment.reviewer";
const PROPOSE: &str = "--report-file problem.md --docs README.md";
const ADD: &str =
    "{op: add, value: {id: new, contract: {objective: o, verification_commands: [cat new.txt]}}}";

fn amendment(operations: &[&str]) -> Value {
    let operations = operations.join(", ");
    let text = format!("schema: omac.dag-amendment/v1\nreason: Why\noperations: [{operations}]\n");
    json!({"amendment": text})
}

fn delivery(graph: &str, operations: &[&str]) -> Scratch {
    let scratch = Scratch::with_crew(graph, "retry: {review: 0}");
    scratch.write("problem.md", "The plan is wrong.");
    scratch.answers(AUTHOR, amendment(operations));
    scratch
}

#[track_caller]
fn propose(scratch: &Scratch) -> Value {
    let said = scratch.on_manifest("dag amend propose", PROPOSE).exits(20).json();
    assert_eq!(said["state"], "pending_human_confirmation", "{said:#}");
    said
}

fn accept(scratch: &Scratch) -> Output {
    scratch.on_manifest("dag amend accept", FILE)
}

fn edit(scratch: &Scratch, file: &str, from: &str, to: &str) {
    let text = scratch.read(file);
    assert!(text.contains(from), "{text}");
    scratch.write(file, text.replace(from, to));
}

#[test]
fn each_operation_is_applied_in_place_and_only_affected_work_starts_again() {
    let operations = [
        ADD,
        "{op: remove, node: gone}",
        "{op: update, node: asks, set: {description: Use UTC}}",
        "{op: resume, node: strict, stage: review}",
        "{op: update-responsibility, node: done, acceptance_claims: [one], acceptance_refs: [], \
         acceptance_contributions: [], historical_contract_correction: true, reason: Forgotten}",
        "{op: update-acceptance, remove_flows: [wrong]}",
    ];
    let scratch = delivery("done asks strict gone:asks", &operations);
    edit(&scratch, MANIFEST, "  - id: asks", "  # About asks\n  - id: asks  # beside it");
    let flows = document(&[("one", &["cat new.txt"]), ("wrong", &["false"])]);
    scratch.write(DOCUMENT, format!("# The flows\n{flows}"));
    scratch.answers("asks.worker.1", json!({"blocked": "Which zone?"}));
    scratch.plays("strict.reviewer.1", "review reject");
    scratch.dag("run").exits(20);

    let before = scratch.read(MANIFEST);
    let proposal = propose(&scratch);
    has_keys(&proposal, "manifest amendment_file amendment_id issue_id analysis next_action");
    assert_eq!(proposal["reviewer_verdict"], "pass");
    let rerun = json!({"authoring": ["asks", "new"], "review": ["strict"], "merging": []});
    assert_eq!(proposal["analysis"]["minimal_rerun"], rerun);
    assert_eq!(strings(&proposal["analysis"]["changed_nodes"]), ["done", "asks", "new", "gone"]);
    let prompt = scratch.note(&format!("{AUTHOR}.1.md"));
    assert!(
        ["The plan is wrong.", "A project.", "# About asks"].iter().all(|it| prompt.contains(it))
    );
    let table = scratch.on_manifest("dag amend propose", "--output table").exits(20);
    table.says("-  - id: gone").says("strict with the checks").says("To drop it");
    assert_eq!((scratch.read(MANIFEST), scratch.count(AUTHOR)), (before, 1));

    edit(&scratch, MANIFEST, "nodes:", "# Added meanwhile\nnodes:");
    let applied = scratch.sh(proposal["next_action"].as_str().unwrap()).exits(0).json();
    assert_eq!((&applied["state"], &applied["minimal_rerun"]), (&json!("applied"), &rerun));
    let after = scratch.read(MANIFEST);
    for kept in ["# Added meanwhile", "# About asks", "asks  # beside it", "Use UTC"] {
        assert!(after.contains(kept), "{after}");
    }
    assert!(scratch.read(DOCUMENT).starts_with("# The flows"));
    assert!(scratch.read(FILE).contains("human_confirmation: applied"));
    assert_eq!(accept(&scratch).exits(0).json()["already_applied"], true);
    assert_eq!(scratch.read(MANIFEST), after);

    assert_eq!(
        strings(&scratch.dag("run").exits(0).json()["done"]),
        ["done", "asks", "strict", "new"]
    );
    let runs = ["done.worker", "asks.worker", "strict.worker", "strict.reviewer"];
    assert_eq!(runs.map(|run| scratch.count(run)), [1, 2, 1, 2]);
}

#[test]
fn a_stale_or_altered_proposal_is_refused_and_can_be_proposed_anew() {
    let scratch = delivery("a b:a", &["{op: update, node: a, set: {description: More}}"]);
    scratch.write(DOCUMENT, document(&[("one", &["true"])]));
    scratch.answers("a.worker", json!({"blocked": "What more?"}));
    scratch.on_manifest("dag amend accept", "").exits(5).says("no amendment waits");
    propose(&scratch);
    let before = scratch.read(MANIFEST);
    for (file, from, to, why) in [
        (FILE, "More", "Less", "is not the amendment that was reviewed"),
        (MANIFEST, "Write b", "Write c", "stale: .omac/feature.yaml has changed"),
        (DOCUMENT, "\"true\"", "\"false\"", "stale: .omac/feature.acceptance.yaml has changed"),
    ] {
        edit(&scratch, file, from, to);
        accept(&scratch).exits(5).says(why);
        edit(&scratch, file, to, from);
    }
    scratch.dag("run").exits(20).says("@amendment: it waits for your approval");
    let refused = accept(&scratch).exits(5).says("node a has moved on");
    assert_eq!(scratch.read(MANIFEST), before);

    scratch.sh(refused.stderr.split_once("anew: ").unwrap().1).exits(20);
    assert_eq!(scratch.count(AUTHOR), 2);
    accept(&scratch).exits(0);
}

#[test]
fn done_nodes_are_frozen_and_the_orchestrator_is_told_why() {
    let scratch = Scratch::with_crew("a", "retry: {ci: 4, worker: 4, review: 4}");
    scratch.write("problem.md", "More is needed.");
    scratch.dag("run").exits(0);
    let refused = [
        ("{op: update, node: a, set: {title: New}}", "it is done"),
        ("{op: resume, node: a, stage: authoring}", "it is done"),
        (&*ADD.replace("cat new.txt", "'cat ('"), "not valid shell"),
    ];
    for (at, (operation, _)) in refused.iter().enumerate() {
        scratch.answers(&format!("{AUTHOR}.{}", at + 1), amendment(&[operation]));
    }
    scratch.answers(AUTHOR, amendment(&[ADD]));
    propose(&scratch);
    for (at, (_, why)) in refused.iter().enumerate() {
        assert!(scratch.note(&format!("{AUTHOR}.{}.md", at + 2)).contains(why), "{why}");
    }
    assert_eq!(scratch.count(REVIEWER), 1);
    // A proposal stops no delivery.
    scratch.dag("run").exits(0);
    accept(&scratch).exits(0);
    assert_eq!(strings(&scratch.dag("run").exits(0).json()["dispatched"]), ["new"]);
}

#[test]
fn a_reviewer_and_a_person_can_each_turn_it_down() {
    let scratch = delivery("a", &[ADD]);
    scratch.on_manifest("dag amend propose", "").exits(5).says("--report-file");
    scratch.on_manifest("dag amend propose", "--report-file none.md").exits(5).says("none.md");
    for (flags, why) in [
        ("--reviewer eve", "no agent `eve`"),
        ("--blocked-node z", "no node `z`"),
        ("--output-file README.md", "would replace README.md"),
    ] {
        scratch.on_manifest("dag amend propose", &format!("{PROPOSE} {flags}")).exits(5).says(why);
    }
    scratch.plays(&format!("{REVIEWER}.1"), "review reject");
    let stopped = scratch.on_manifest("dag amend propose", PROPOSE).exits(20).json();
    assert_eq!(stopped["decisions"][0]["reason_code"], "review-budget-exhausted");
    scratch.on_manifest("dag amend accept", "").exits(5).says("has not passed its review");
    scratch.paste(&stopped["decisions"][0], "node retry").exits(0).says("Next: omac dag amend");

    let proposal = propose(&scratch);
    let [drop, back] = strings(&proposal["alternatives"]).try_into().unwrap();
    scratch.sh(back).exits(0);
    accept(&scratch).exits(5);
    propose(&scratch);
    assert!(scratch.note(&format!("{AUTHOR}.3.md")).contains("what to change"));
    scratch.sh(drop).exits(0).says("Next: omac dag run");
    accept(&scratch).exits(5).says("no amendment waits");
    assert_eq!(strings(&scratch.dag("run").exits(0).json()["done"]), ["a"]);
}

#[test]
fn a_kill_while_proposing_or_accepting_is_mended_by_the_same_command() {
    let claim = ADD.replace("objective: o", "objective: o, acceptance_claims: [two]");
    let flow = "{id: two, name: n, actions: [{step: s, how: h, expected: e, run: cat new.txt}]}";
    let flows = format!("{{op: update-acceptance, flows: [{flow}], remove_flows: [one]}}");
    for written in [&[DOCUMENT][..], &[DOCUMENT, MANIFEST]] {
        let scratch = delivery("a", &[&claim, &flows]);
        scratch.write(DOCUMENT, document(&[("one", &["false"])]));
        scratch.kill_in(REVIEWER, &format!("dag amend propose {MANIFEST} {PROPOSE}"));
        propose(&scratch);
        assert_eq!(scratch.count(AUTHOR), 1);

        // A kill leaves the journal as it was, and only some files edited.
        scratch.sh("cp -R .git/omac ../journal && cp -R .omac ../files").exits(0);
        accept(&scratch).exits(0);
        let whole = [DOCUMENT, MANIFEST].map(|file| scratch.read(file));
        let back = "rm -r .git/omac .omac && mv ../journal .git/omac && mv ../files .omac";
        scratch.sh(&format!("cp {} ../files && {back}", written.join(" "))).exits(0);
        assert_eq!(accept(&scratch).exits(0).json()["already_applied"], false);
        assert_eq!([DOCUMENT, MANIFEST].map(|file| scratch.read(file)), whole);
        scratch.dag("run").exits(0).says("1 of 1 flows pass");
    }
}

#[test]
fn a_demand_beyond_consumes_is_a_decision_that_an_amendment_settles() {
    let contract = "{objective: Write b, verification_commands: [cat b.txt], \
                    evidence_mode: artifact, consumes: \
                    [{artifact_id: data, producer: a, evidence_mode: artifact}]}";
    let update = format!("{{op: update, node: b, set: {{contract: {contract}}}}}");
    let scratch = Scratch::with_crew("a b:a", "");
    scratch.answers(AUTHOR, amendment(&[&update]));
    edit(
        &scratch,
        MANIFEST,
        "Write a,",
        "Write a, evidence_mode: artifact, produces: [{artifact_id: data}],",
    );
    edit(&scratch, MANIFEST, "Write b,", "Write b, evidence_mode: artifact, consumes: [],");
    let inputs = r#""required_inputs": [{"artifact_id": "data", "producer": "a", "evidence_mode": "artifact"}]"#;
    let demand =
        format!("review reject; sed -i 's/\"required_fix\"/{inputs}, &/' \"$OMAC_RESULT\"");
    scratch.plays("b.reviewer.1", &demand);
    let decision = scratch.stops_for("contract-boundary-conflict");
    assert_eq!(scratch.count("b.worker"), 1);
    scratch.paste(&decision, "dag amend propose").exits(20);
    assert!(scratch.note(&format!("{AUTHOR}.1.md")).contains("`data` from a"));
    let waiting = scratch.dag("decisions").json()["decisions"][1].clone();
    scratch.paste(&waiting, "dag amend accept").exits(0);
    scratch.dag("run").exits(0);
}

#[test]
fn the_orchestrator_is_told_of_a_node_that_would_land_apart() {
    let scratch = delivery("a", &[ADD]);
    let stray = ADD.replace("objective: o", "objective: o, pr_base: main");
    scratch.answers(&format!("{AUTHOR}.1"), amendment(&[&stray]));
    assert!(!propose(&scratch)["diff"].as_str().unwrap().contains("pr_base"));
    assert!(scratch.note(&format!("{AUTHOR}.2.md")).contains("node new: it would land on another"));
}
