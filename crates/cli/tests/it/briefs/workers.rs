//! The brief in a worker's prompt, and in the journal.

use serde_json::{Value, json};

use super::{add, shop};
use crate::harness::agents::{APPROVE, WRITE};
use crate::harness::{MANIFEST, Scratch};

const NODES: &str = "nodes:
  - {id: a, contract: {objective: Cap the exponential backoff, verification_commands: [cat a.txt]}}
  - {id: b, blocked_by: [a], contract: {objective: Feed the walrus, verification_commands: [cat b.txt]}}
";

fn delivering(worker: &str, config: &str) -> Scratch {
    let scratch = shop();
    scratch.team(&format!("record; {worker}"), Some(&format!("record; {APPROVE}")), config);
    scratch.manifest(NODES);
    scratch
}

fn memory_of(scratch: &Scratch, run: &str) -> Value {
    let task: Value = serde_json::from_str(&scratch.note(&format!("{run}.json"))).unwrap();
    task["context"]["memory"].clone()
}

fn compare(scratch: &Scratch, rest: &str) -> crate::harness::Output {
    scratch.omac(&format!("memory brief --compare {MANIFEST} {rest}"))
}

#[test]
fn a_worker_is_briefed_on_the_tree_that_it_starts_from_and_can_be_compared_later() {
    // The first attempt at `a` adds a file, and fails its check.
    let first = "echo 'exponential backoff cap for the walrus' > limits.py";
    let scratch = delivering(
        &format!("if [ $OMAC_NODE$OMAC_ATTEMPT = a1 ]; then {first}; else {WRITE}; fi"),
        "",
    );
    let id =
        add(&scratch, "'Sleeping blocked ``` every thread' --kind dead-end --path shop/client.py");
    scratch.write("mine.py", "exponential backoff");
    scratch.dag("run").exits(0);

    let given = memory_of(&scratch, "a.worker.1");
    let given = given.as_str().unwrap();
    assert!(given.contains("shop/client.py: Gateway.retry:5") && given.contains(&id), "{given}");
    assert!(!given.contains("mine.py") && !given.contains("limits.py"), "{given}");
    assert!(scratch.note("a.worker.1.md").contains(&format!("````\n{given}````\n")));
    for run in ["a.worker.2", "b.worker.1"] {
        assert!(memory_of(&scratch, run).as_str().unwrap().contains("limits.py"), "{run}");
    }
    assert_eq!(memory_of(&scratch, "a.reviewer.1"), Value::Null);

    scratch.omac(&format!("memory forget {id}")).exits(0);
    let new = add(&scratch, "'Exponential backoff has a cap of a minute' --kind decision");
    let compared = compare(&scratch, "a --attempt 1 --output json").exits(0).json();
    assert_eq!(compared["then"]["text"], given);
    assert!(compared["added"].as_array().unwrap().contains(&json!(new)), "{compared}");
    assert_eq!(compared["dropped"], json!([id]));
    // What the run learned from `a` is all that has changed for `b`.
    let learned = compare(&scratch, "b --output json").exits(0).json()["added"].clone();
    let learned = crate::harness::strings(&learned);
    assert!(learned.iter().any(|id| id.starts_with("failed_approach-")), "{learned:?}");
    scratch.omac(&format!("memory forget {}", learned.join(" "))).exits(0);
    assert!(compare(&scratch, "b").exits(0).stdout.ends_with("the same now.\n"));
    compare(&scratch, "a --attempt 3").says("the last that has one is 2");
    compare(&scratch, "z").exits(5);
}

#[test]
fn the_budget_is_the_configs_and_zero_turns_briefs_off() {
    let scratch = delivering(WRITE, "memory: {brief_tokens: 15}");
    scratch.dag("run").exits(0);
    assert_eq!(memory_of(&scratch, "a.worker.1"), "Files:\n- shop/client.py\n");
    assert!(!scratch.note("b.worker.1.md").contains("repository's memory"));

    for (config, flag) in [("memory: {brief_tokens: 0}", "run"), ("", "run --engine mock")] {
        let scratch = delivering(WRITE, config);
        scratch.dag(flag).exits(0);
        assert!(!scratch.repo.join(".git/omac/memory/index.db").exists());
        compare(&scratch, "a").says("has a recorded brief");
    }
}

#[test]
fn a_damaged_store_is_told_once_and_fails_no_run() {
    let scratch = delivering(WRITE, "");
    scratch.write(".git/omac/memory/records.db", "no database ".repeat(100));
    let ran = scratch.dag("run").exits(0);
    assert_eq!(ran.stderr.matches("without a brief").count(), 1, "{}", ran.stderr);
    assert_eq!(scratch.landed(), ["a", "b"]);
}

#[test]
fn a_job_that_is_issued_again_keeps_its_brief() {
    let scratch = delivering(&format!("[ $OMAC_NODE$OMAC_ATTEMPT != a1 ] || pause a; {WRITE}"), "");
    let running = scratch.call(&format!("dag run {MANIFEST}")).spawn();
    scratch.await_note("a.waiting");
    crate::harness::wait_until("the note", || compare(&scratch, "a").stdout.contains("was given"));
    running.signal(rustix::process::Signal::KILL);
    running.wait();
    let id = add(&scratch, "'Exponential backoff has a cap of a minute' --kind decision");
    scratch.write(scratch.notes.join("a.go"), "");
    scratch.dag("run").exits(0);
    let compared = compare(&scratch, "a --attempt 1 --output json").exits(0).json();
    assert_eq!(compared["then"]["text"], memory_of(&scratch, "a.worker.1"));
    assert_eq!(compared["added"], json!([id]));
}
