//! Caps on spend, and escalation.

use crate::harness::agents::WRITE;
use crate::harness::{BRANCH, MANIFEST, Output, Scratch};

const PAYS: &str = r#"echo '{"usage": {"cost_usd": 1, "input_tokens": 100}}' > "$OMAC_RESULT""#;
const COUNTS: &str = r#"echo "$OMAC_NODE" >> "$NOTES/runs""#;

/// With one independent node for each letter of `ids`.
fn project(ids: &str) -> Scratch {
    let scratch = Scratch::new();
    let node = |id| {
        format!(
            "- {{id: {id}, contract: {{objective: o, verification_commands: [cat {id}.txt]}}}}\n"
        )
    };
    scratch.manifest(&format!("nodes:\n{}", ids.chars().map(node).collect::<String>()));
    scratch
}

fn run(scratch: &Scratch) -> Output {
    scratch.omac(&format!("dag run {MANIFEST} --output json"))
}

fn cause(ended: &Output) -> serde_json::Value {
    ended.json()["report"]["decisions"][0]["reason_code"].clone()
}

#[test]
fn a_cap_holds_across_restarts_until_it_is_raised() {
    for [low, high] in [["cost_usd: 2", "cost_usd: 3"], ["tokens: 200", "tokens: 300"]] {
        let scratch = project("abc");
        let cap = |limit| {
            let more = format!("limits: {{{limit}}}\ndefaults: {{max_parallel: 1}}");
            scratch.team(&format!("{WRITE}; {PAYS}; {COUNTS}"), None, &more);
        };
        cap(low);
        for _ in 0..2 {
            let ended = run(&scratch).exits(20).says("raise `limits.");
            assert_eq!(cause(&ended), "spend-cap-reached");
            assert_eq!(ended.json()["done"], serde_json::json!(["a", "b"]));
            assert_eq!(scratch.note("runs"), "a\nb\n");
        }
        cap(high);
        assert_eq!(run(&scratch).exits(0).json()["usage"]["cost_usd"], 3.0);
    }
}

#[test]
fn one_agent_reaching_the_cap_stops_the_others_and_starts_no_more() {
    let scratch = project("abc");
    let worker = format!(
        "{COUNTS}; {WRITE}; [ $OMAC_NODE = b ] && pause b\n\
         until [ -e \"$NOTES/b.waiting\" ]; do sleep 0.02; done; {PAYS}"
    );
    scratch.team(&worker, None, "limits: {cost_usd: 1}\ndefaults: {max_parallel: 2}");
    let ended = run(&scratch).exits(20);
    assert_eq!(ended.json()["done"], serde_json::json!(["a"]));
    assert_eq!(scratch.note("runs").lines().count(), 2);
    let refs = scratch.git("for-each-ref --format=%(refname) refs/omac");
    let kept = refs.lines().find(|name| name.contains("/b/")).unwrap();
    assert_eq!(scratch.git(&format!("show {kept}:b.txt")), "b");
}

#[test]
fn what_a_killed_omac_had_spent_still_counts() {
    let scratch = project("ab");
    let worker = format!("{COUNTS}; {WRITE}; {PAYS}; pause first");
    scratch.team(&worker, None, "limits: {cost_usd: 1}\ndefaults: {max_parallel: 1}");
    let running = scratch.call(&format!("dag run {MANIFEST}")).spawn();
    scratch.await_note("first.waiting");
    drop(running);
    assert_eq!(cause(&run(&scratch).exits(20)), "spend-cap-reached");
    assert_eq!(scratch.note("runs"), "a\n");
}

#[test]
fn under_a_cap_an_answer_without_usage_is_a_decision() {
    let scratch = project("a");
    scratch.team(&format!("{WRITE}; {COUNTS}"), None, "limits: {cost_usd: 5}");
    for _ in 0..2 {
        assert_eq!(cause(&run(&scratch).exits(20)), "spend-unmeasured");
    }
    scratch.team(&format!("{WRITE}; {COUNTS}"), None, "");
    run(&scratch).exits(0);
    assert_eq!(scratch.note("runs"), "a\n");

    let goal = "run go --name go --verify 'cat task.txt' --max-cost-usd 5";
    scratch.omac(goal).exits(20).says("--max-cost-usd none");
    scratch.omac("run --name go --max-cost-usd none").exits(0);
}

#[test]
fn a_cap_that_an_agent_cannot_measure_is_refused_before_anything_starts() {
    let scratch = project("a");
    scratch.script(scratch.bin.join("codex"), r#"touch "$NOTES/started""#);
    let config = |first: &str, more: &str| {
        scratch.config(&format!(
            "agents:\n  ada: {{command: [sh, -c, 'exit 1'], {first}}}\n  \
             cy: {{runtime: codex, {more}}}\nroles: {{workers: [ada]}}\n\
             limits: {{cost_usd: 5}}\nretry: {{worker: 0}}"
        ));
    };
    for key in ["escalate_to", "fallback"] {
        config(&format!("{key}: cy"), "");
        run(&scratch).exits(5).says("cy reports no cost, so `limits.cost_usd` cannot be kept");
    }
    let goal = "run go --verify true --agent codex --max-cost-usd 1";
    scratch.omac(goal).exits(5).says("so --max-cost-usd cannot be kept");
    assert!(!scratch.notes.join("started").exists());

    config("", "");
    assert!(!run(&scratch).exits(20).stderr.contains("cy uses"));
    config("fallback: cy", "prices: {input: 1, output: 2}");
    run(&scratch).exits(20).says("cy uses its saved login");
}

#[test]
fn a_stronger_agent_takes_over_after_two_failures_and_keeps_the_work() {
    let scratch = project("a");
    scratch.config(
        "agents:\n  weak: {command: 'touch try$OMAC_ATTEMPT', escalate_to: strong}\n  \
         strong: {command: 'touch a.txt'}\nroles: {workers: [weak]}",
    );
    run(&scratch).exits(0).says("strong takes over");
    assert_eq!(scratch.git(&format!("diff --name-only main {BRANCH}")), "a.txt\ntry1\ntry2");
}

#[test]
fn a_worker_that_would_review_a_document_must_measure_the_cap_too() {
    let scratch = project("a");
    scratch.script(scratch.bin.join("codex"), r#"touch "$NOTES/started""#);
    // The only reviewer writes the documents, so their review falls to the worker.
    scratch.config(
        r#"agents: {ada: {command: 'touch "$NOTES/started"'}, cy: {runtime: codex}}
roles: {workers: [cy], reviewers: [ada], planner: ada}
limits: {cost_usd: 5}"#,
    );
    let amend = format!("dag amend propose {MANIFEST} --blocked-node a");
    for line in ["plan create --name other --goal Anything", &amend] {
        scratch.omac(line).exits(5).says("cy reports no cost");
    }
    assert!(!scratch.notes.join("started").exists());
}
