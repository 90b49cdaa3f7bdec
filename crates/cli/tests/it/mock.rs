//! The mock engine, with the configs and scripts of oh-my-multica.

use serde_json::json;

use crate::harness::agents::WRITE;
use crate::harness::{Scratch, files, has_keys, strings};

const CONFIG: &str = "
engine: mock
workspace: rehearsal
roles: {planner: alice, orchestrator: bob, workers: [alice, bob], reviewers: [charlie]}
defaults: {max_parallel: 4, poll_interval: 0, coverage_gate: 90}
retry: {worker: 1, ci: 3, review: 3, merge: 3}
";
const NODES: &str = "
meta: {name: feature}
nodes:
  - {id: base, worker: alice, reviewer: bob}
  - {id: left, worker: bob, blocked_by: [base]}
  - {id: right, worker: alice, blocked_by: [base]}
  - {id: top, worker: charlie, blocked_by: [left, right]}
";

fn rehearsal() -> Scratch {
    let scratch = Scratch::without_repository();
    scratch.config(CONFIG);
    scratch.manifest(NODES);
    scratch
}

#[test]
fn a_run_converges_with_the_keys_that_scripts_read() {
    let scratch = rehearsal();
    let run = scratch.dag("run").exits(0).says("No command was run and nothing landed").json();
    has_keys(&run, "state done running failed dispatched report");
    assert_eq!((&run["state"], &run["report"]), (&json!("converged"), &json!(null)));
    assert_eq!(run["done"], json!(["base", "left", "right", "top"]));

    let status = scratch.dag("status").exits(0).json();
    assert_eq!(status, scratch.dag("snapshot").exits(0).json());
    assert_eq!(
        (&status["manifest"], &status["needs_decision"]),
        (&json!(".omac/feature.yaml"), &json!(null))
    );
    assert_eq!(
        status["progress"],
        json!({"total": 4, "done": 4, "running": 0, "todo": 0, "blocked": 0, "failed": 0, "abandoned": 0, "converged": true})
    );
    has_keys(&status["nodes"][0], "key status worker reviewer work_item_id pr_url blocked_by");
    assert_eq!(scratch.dag("decisions").exits(0).json(), json!({"decisions": []}));

    let node = scratch.node("show", "base").exits(0).json();
    has_keys(&node, "node_key title status worker reviewer blocked_by work_item_id contract");
    has_keys(&node, "rollback_count comments");
    has_keys(&node["evidence"], "work_item_id platform_status artifacts verification");
    has_keys(&node["evidence"], "review_verdict review_comment review_report");
    has_keys(
        &node["contract"],
        "objective source_of_truth non_goals verification_commands pr_base",
    );
}

#[test]
fn ticks_exit_10_until_the_end_and_start_each_node_once() {
    let scratch = rehearsal();
    let mut dispatched = Vec::new();
    let ended = (0..20).any(|_| {
        let tick = scratch.dag("tick");
        let said = tick.json();
        dispatched.extend(strings(&said["dispatched"]).into_iter().map(String::from));
        let converged = said["state"] == "converged";
        tick.exits(if converged { 0 } else { 10 });
        converged
    });
    assert!(ended);
    assert_eq!(dispatched, ["base", "left", "right", "top"]);
}

#[test]
fn bounds_exit_10_and_the_next_run_goes_on() {
    let scratch = rehearsal();
    assert_eq!(scratch.dag("run --max-rounds 0").exits(10).json()["dispatched"], json!([]));
    assert_eq!(scratch.dag("run --max-minutes 0").exits(10).json()["done"], json!([]));
    assert_eq!(scratch.dag("run --max-rounds 2").exits(10).json()["done"], json!(["base"]));
    let narrow = scratch.dag("run --max-rounds 1 --max-parallel 1").exits(10).json();
    assert_eq!(narrow["dispatched"], json!(["left"]));
    let hung = scratch.call("dag run .omac/feature.yaml --max-minutes 0.002");
    hung.env("MOCK_AUTO_COMPLETE", "false").run().exits(10).says("Work is left");
    scratch.dag("run --max-rounds 100 --max-minutes 100").exits(0);
}

#[test]
fn a_failing_node_blocks_only_its_dependants() {
    let scratch = rehearsal();
    let run = scratch.call("dag run .omac/feature.yaml --output json");
    let run = run.env("OMAC_MOCK_FAIL_KEYS", "left, absent").run().exits(20);
    let run = run.says("Caller decision required: ").json();
    assert_eq!(run["state"], "needs_decision");
    assert_eq!(
        (&run["done"], &run["failed"]),
        (&json!(["base", "right"]), &json!(["left", "top"]))
    );
    let report = &run["report"];
    assert_eq!(report["blocked_downstream"], json!(["top"]));
    has_keys(&report["failed_nodes"][1], "key status reason work_item_id pr_url evidence_summary");
    let actions = ["retry", "abandon"].map(|it| format!("omac node {it} .omac/feature.yaml left"));
    assert_eq!(report["next_actions"], json!(actions));
    assert_eq!(scratch.dag("status").exits(0).json()["needs_decision"], *report);
    let decision = &scratch.dag("decisions").exits(0).json()["decisions"][0];
    has_keys(decision, "decision_key kind node status work_item_id reason next_actions");

    scratch.dag("run").exits(20);
    let retried = scratch.node("retry", "left --worker alice").exits(0).json();
    assert_eq!(
        retried,
        json!({"node_key": "left", "status": "todo", "stage": "authoring", "worker": "alice", "work_item_id": "left"})
    );
    scratch.dag("run").exits(0);
}

#[test]
fn a_rehearsal_has_a_journal_of_its_own_and_runs_nothing() {
    let scratch = Scratch::delivering("a", &format!("record; {WRITE}"), None, "");
    let failing =
        scratch.call("dag run .omac/feature.yaml --output json").env("OMAC_ENGINE", "mock");
    let report = failing.env("OMAC_MOCK_FAIL_KEYS", "a").run().exits(20).json();
    scratch.sh(report["report"]["next_actions"][0].as_str().unwrap()).exits(0);
    scratch.dag("run --engine mock").exits(0);
    assert!(files(&scratch.notes).is_empty());
    assert_eq!(scratch.git("for-each-ref '--format=%(refname)'"), "refs/heads/main");
    assert_eq!(scratch.dag("status").json()["progress"]["todo"], 1);

    let real = scratch.call("dag run .omac/feature.yaml --engine local").env("OMAC_ENGINE", "mock");
    real.env("OMAC_MOCK_FAIL_KEYS", "a").run().exits(0);
    assert_eq!(scratch.landed(), ["a"]);
}

#[test]
fn a_wrong_engine_or_setting_is_invalid() {
    let scratch = rehearsal();
    for (name, value) in [("OMAC_ENGINE", "moc"), ("MOCK_AUTO_COMPLETE_DELAY", "soon")] {
        scratch.call("dag run .omac/feature.yaml").env(name, value).run().exits(5).says(name);
    }
}
