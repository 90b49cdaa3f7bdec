//! `omac clean`.

use std::path::Path;

use serde_json::{Value, json};

use crate::harness::agents::WRITE;
use crate::harness::{BRANCH, Scratch, files, nodes};

fn names<'a>(items: &'a Value, kind: &str) -> Vec<&'a Path> {
    let items = items.as_array().unwrap().iter().filter(|it| it["kind"] == kind);
    items.map(|it| Path::new(it["name"].as_str().unwrap())).collect()
}

#[test]
fn checkouts_go_and_the_delivery_stays() {
    let scratch = Scratch::delivering("a", WRITE, None, "");
    scratch.omac("clean").exits(0).says("nothing to clean");
    scratch.dag("run").exits(0);

    let before = (files(&scratch.repo), files(&scratch.home));
    let planned = scratch.omac("clean --dry-run --output json").exits(0).json();
    assert!(before == (files(&scratch.repo), files(&scratch.home)));
    let checkouts = names(&planned["removed"], "checkout");
    assert!(!checkouts.is_empty() && checkouts.iter().all(|it| it.starts_with(&scratch.home)));

    let cleaned = scratch.omac("clean --output json").exits(0).json();
    assert_eq!(cleaned["removed"], planned["removed"]);
    assert!(!checkouts.iter().any(|it| it.exists()));
    assert_eq!(names(&cleaned["kept"], "attempts").len(), 1);
    scratch.node("show", "a --output table").exits(0).says("+++ b/a.txt");
    assert_eq!(scratch.dag("run").exits(0).json()["dispatched"], json!([]));
}

#[test]
fn forgetting_loses_unlanded_work_only_by_force_and_never_what_landed() {
    let worker = "echo work > a.txt; touch $OMAC_NODE";
    let scratch = Scratch::delivering("a b:a", worker, None, "retry: {ci: 0}");
    let forget = |flags| scratch.omac(&format!("clean --forget .omac/feature.yaml {flags}"));
    forget("").exits(5).says("has not been run");
    scratch.dag("run").exits(20);

    forget("").exits(5).says("node b has work that has not landed");
    scratch.omac("clean --force").exits(0);
    forget("--force --dry-run").exits(0).says("would remove");
    assert_eq!(scratch.git("for-each-ref refs/omac").lines().count(), 2);

    forget("--force").exits(0);
    assert_eq!(scratch.git("for-each-ref refs/omac"), "");
    assert_eq!(scratch.dag("status").json()["progress"]["todo"], 2);
    assert_eq!(scratch.landed(), ["a"]);
}

#[test]
fn work_that_left_the_manifest_or_the_branch_has_not_landed() {
    let forget = "clean --forget .omac/feature.yaml";
    let scratch = Scratch::delivering("a b", "touch a.txt", None, "retry: {ci: 0}");
    scratch.manifest(&nodes("b"));
    scratch.dag("run").exits(20);
    scratch.manifest(&nodes("a"));
    scratch.dag("run").exits(0);
    scratch.omac(forget).exits(5).says("node b has work that has not landed");

    let scratch = Scratch::delivering("a", WRITE, None, "");
    scratch.dag("run").exits(0);
    scratch.git(&format!("branch -D {BRANCH}"));
    scratch.dag("run").exits(20);
    scratch.omac(forget).exits(5).says("node a has work that has not landed");
}

#[test]
fn an_agent_that_could_not_start_leaves_no_work_to_keep() {
    let scratch = Scratch::delivering("a", WRITE, None, "");
    scratch.config("agents: {ada: {command: [no-such-program]}}\nroles: {workers: [ada]}");
    scratch.dag("run").exits(20);
    let cleaned = scratch.omac("clean --output json").exits(0).json();
    assert!(names(&cleaned["kept"], "scratch").is_empty(), "{cleaned:#}");
}

#[test]
fn the_work_of_a_killed_run_is_kept() {
    let scratch = Scratch::delivering("a", &format!("{WRITE}; pause work"), None, "");
    let run = scratch.call("dag run .omac/feature.yaml").spawn();
    scratch.await_note("work.waiting");
    drop(run);
    let cleaned = scratch.omac("clean --output json").exits(0).json();
    let kept = names(&cleaned["kept"], "checkout");
    assert!(files(kept[0]).keys().any(|path| path.ends_with("a.txt")));

    scratch.write(scratch.notes.join("work.go"), "");
    scratch.dag("run").exits(0);
}
