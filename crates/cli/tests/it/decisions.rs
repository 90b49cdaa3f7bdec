//! How a node comes to need a person, and the `omac node` commands that answer.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::harness::agents::{APPROVE, WRITE};
use crate::harness::{BRANCH, Scratch, has_keys, nodes};

/// A worker that changes something each time, and never what its check wants.
const WRONG: &str = "record; echo $OMAC_ATTEMPT > wrong.txt";

/// The one decision that a run ends with.
#[track_caller]
fn stopped(scratch: &Scratch) -> Value {
    let report = scratch.dag("run").exits(20).json()["report"].take();
    assert_eq!(report["decisions"].as_array().unwrap().len(), 1, "{report:#}");
    report["decisions"][0].clone()
}

fn attempts(scratch: &Scratch, node: &str) -> usize {
    scratch.node("show", node).json()["attempts"].as_array().unwrap().len()
}

/// With a budget of 1, node `a` is run twice; a further run adds nothing; a retry grants two more.
fn allows_one_rework(budget: &str, worker: &str, reviewer: Option<&str>, cause: &str) {
    let scratch = Scratch::delivering("a", worker, reviewer, &format!("retry: {{{budget}: 1}}"));
    for runs in [2, 4] {
        let decision = stopped(&scratch);
        assert!(decision["reason"].as_str().unwrap().contains(cause), "{decision:#}");
        assert_eq!(stopped(&scratch), decision);
        assert_eq!(scratch.node("show", "a").json()["reworks"][budget], 1);
        assert_eq!(attempts(&scratch, "a"), runs);
        scratch.node("retry", "a").exits(0);
    }
    assert!(scratch.landed().is_empty());
}

#[test]
fn the_worker_budget_counts_runs_without_a_result() {
    allows_one_rework("worker", "echo $OMAC_ATTEMPT > a.txt; exit 3", None, "exited with code 3");
}

#[test]
fn the_ci_budget_counts_failed_checks() {
    allows_one_rework("ci", WRONG, None, "`cat a.txt` failed");
}

#[test]
fn the_review_budget_counts_rejections() {
    allows_one_rework("review", "echo $OMAC_ATTEMPT > a.txt", Some("review reject"), "reject");
}

#[test]
fn the_merge_budget_counts_conflicts() {
    let scratch = Scratch::new();
    let worker = format!("{WRITE}; echo \"$OMAC_ATTEMPT\" > README.md; pause $OMAC_ATTEMPT");
    scratch.team(&worker, None, "retry: {merge: 1}");
    scratch.manifest(&format!("meta: {{pr_base: main}}\n{}", nodes("a")));
    let run = scratch.call("dag run .omac/feature.yaml").spawn();
    for attempt in 1..=2 {
        scratch.await_note(&format!("{attempt}.waiting"));
        scratch.write("README.md", format!("The user's edit {attempt}\n"));
        scratch.git("commit -q -m Edit README.md");
        scratch.write(scratch.notes.join(format!("{attempt}.go")), "");
    }
    run.wait().exits(20).says("conflicts with the target in README.md");
    assert_eq!(attempts(&scratch, "a"), 2);
    scratch.node("accept", "a").exits(20).says("a has not landed");
    assert_eq!(scratch.read("README.md"), "The user's edit 2\n");

    scratch.write(scratch.notes.join("3.go"), "");
    scratch.node("retry", "a").exits(0);
    scratch.dag("run").exits(0);
    assert_eq!(scratch.read("README.md"), "3\n");
}

#[test]
fn a_note_reaches_the_worker_with_the_failure() {
    let scratch = Scratch::delivering("a b:a", WRONG, None, "retry: {ci: 0}");
    let page = scratch.omac("dag run .omac/feature.yaml").exits(20).snapshot();
    assert_snapshot!("stopped", page);
    scratch.node("retry", "a --answer Yes").exits(5).says("no open question");
    scratch.node("retry", "a --note '- Name it a.txt'").exits(0);
    stopped(&scratch);
    let prompt = scratch.note("a.worker.2.md");
    assert!(prompt.contains("- Name it a.txt") && prompt.contains("cat: a.txt"), "{prompt}");

    scratch.node("retry", "a").exits(0);
    stopped(&scratch);
    assert!(!scratch.note("a.worker.3.md").contains("Name it"));
}

#[test]
fn a_blocked_worker_gets_its_answer_and_its_earlier_work() {
    let worker = r#"record
        if [ -e draft ]; then mv draft a.txt; exit; fi
        echo begun > draft
        echo '{"blocked": "Which port?"}' > "$OMAC_RESULT""#;
    let scratch = Scratch::delivering("a", worker, None, "");
    let decision = stopped(&scratch);
    assert_eq!(decision["reason_code"], "worker-decision-required");
    let command = decision["next_actions"][0].as_str().unwrap();
    scratch.sh(&command.replace("your answer", "Use 8080")).exits(0);
    scratch.dag("run").exits(0);
    let task: Value = serde_json::from_str(&scratch.note("a.worker.2.json")).unwrap();
    assert!(task["control"]["owner_answer"].to_string().contains("Use 8080"));
    assert_eq!(scratch.git(&format!("show {BRANCH}:a.txt")), "begun");
}

#[test]
fn accept_lands_the_last_change_as_a_waiver_and_starts_no_agent() {
    let worker = format!("record; if [ $OMAC_NODE = a ]; then touch wrong.txt; else {WRITE}; fi");
    let scratch = Scratch::delivering("a b:a", &worker, Some(APPROVE), "retry: {ci: 0}");
    stopped(&scratch);
    scratch.node("accept", "b").exits(5).says("no change yet");
    let accepted = scratch.node("accept", "a").exits(0).json();
    has_keys(&accepted, "node_key status work_item_id");
    assert_eq!((&accepted["status"], scratch.landed()), (&json!("done"), vec!["a".to_owned()]));
    assert!(!scratch.notes.join("b.worker.1.md").exists());
    assert_eq!(scratch.node("show", "a").json()["waiver"], json!(["cat a.txt"]));
    scratch.dag("run").exits(0).says("cat a.txt (waived)");
    for verb in ["retry", "accept", "accept-nits", "abandon"] {
        scratch.node(verb, "a").exits(5).says("it is done");
    }
}

#[test]
fn abandon_releases_the_dependants() {
    let worker = format!("[ $OMAC_NODE != a ] && {WRITE}");
    let scratch = Scratch::delivering("a c:a b:c", &worker, None, "retry: {worker: 0}");
    stopped(&scratch);
    let said = scratch.node("abandon", "a").exits(0).json();
    assert_eq!(
        (&said["status"], &said["affected_downstream"]),
        (&json!("abandoned"), &json!(["b", "c"]))
    );
    scratch.dag("run").exits(0);
    assert_eq!(scratch.landed(), ["c", "b"]);
}

#[test]
fn abandon_does_not_release_a_node_that_consumes_its_artifacts() {
    let scratch = Scratch::delivering("a", WRITE, None, "checks: ['true']");
    scratch.manifest(
        "nodes:
  - {id: a, contract: {objective: A, evidence_mode: artifact, produces: [{artifact_id: api}]}}
  - id: b
    blocked_by: [a]
    contract:
      objective: B
      evidence_mode: artifact
      consumes: [{artifact_id: api, producer: a, evidence_mode: artifact}]",
    );
    scratch.node("abandon", "a").exits(0);
    assert_eq!(stopped(&scratch)["reason_code"], "producer-abandoned");
}

#[test]
fn nits_pass_by_default_and_are_recorded() {
    let scratch = Scratch::delivering("a", WRITE, Some("review pass-with-nits 'A typo.'"), "");
    scratch.dag("run").exits(0);
    scratch.node("show", "a --output table").exits(0).says("nit: A typo.");
}

#[test]
fn nits_can_be_made_a_decision() {
    let reviewer = Some("review pass-with-nits 'A typo.'");
    let scratch = Scratch::delivering("a", WRITE, reviewer, "review: {node_nits: decide}");
    scratch.node("accept-nits", "a").exits(5).says("not waiting");
    assert_eq!(stopped(&scratch)["reason_code"], "review-nits-acceptance-required");
    assert_eq!(
        scratch.node("accept-nits", "a").exits(0).json(),
        json!({"node_key": "a", "status": "in_review", "stage": "review", "work_item_id": "a"})
    );
    assert_eq!(scratch.dag("run").exits(0).json()["dispatched"], json!([]));
    assert_eq!(scratch.landed(), ["a"]);
}

#[test]
fn a_silent_reviewer_is_no_pass_and_the_review_alone_can_be_retried() {
    let scratch = Scratch::delivering("a", WRITE, Some("echo Looks good to me"), "");
    assert_eq!(stopped(&scratch)["reason_code"], "reviewer-run-no-submit-retry-exhausted");
    scratch.team("exit 1", Some(APPROVE), "");
    let said = scratch.node("retry", "a --stage review").exits(0).json();
    assert_eq!((&said["status"], &said["stage"]), (&json!("in_review"), &json!("review")));
    scratch.dag("run").exits(0);
    assert_eq!(attempts(&scratch, "a"), 1);
}

#[test]
fn a_request_that_makes_no_sense_is_invalid_and_changes_nothing() {
    let scratch = Scratch::delivering("a", "exit 1", Some(APPROVE), "retry: {worker: 0}");
    let before = stopped(&scratch);
    for (rest, cause) in [
        ("absent", "no node `absent`"),
        ("a --worker nobody", "no agent `nobody`"),
        ("a --worker bob", "only possible reviewer"),
        ("a --note x --answer y", "not both"),
        ("a --note ' '", "1 to 2000"),
        (&format!("a --note {}", "字".repeat(2001)), "1 to 2000"),
        ("a --stage review", "no change yet"),
        ("a --stage review --note x", "leave them out"),
    ] {
        scratch.node("retry", rest).exits(5).says(cause);
    }
    scratch.node("show", "absent").exits(5).says("no node `absent`");
    assert_eq!(stopped(&scratch), before);
}
