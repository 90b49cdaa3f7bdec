//! `omac dag` on the local engine.

use insta::assert_snapshot;
use rustix::process::Signal;
use serde_json::json;

use crate::harness::agents::{APPROVE, WRITE};
use crate::harness::{BRANCH, MANIFEST, Scratch, files, has_keys, nodes};

const READING: [&str; 8] = [
    "dag status .omac/feature.yaml",
    "dag snapshot .omac/feature.yaml",
    "dag decisions .omac/feature.yaml",
    "dag show .omac/feature.yaml",
    "dag check .omac/feature.yaml --no-review",
    "dag list",
    "node show .omac/feature.yaml a",
    "config get",
];

#[test]
fn a_run_lands_on_the_delivery_branch_and_writes_none_of_the_users_files() {
    let scratch = Scratch::delivering("a b:a", WRITE, Some(APPROVE), "# A comment.");
    scratch.write("README.md", "An edit that is not committed.\n");
    let users = || (files(&scratch.repo.join(".omac")), scratch.git("status -sb"));
    let (before, main) = (users(), scratch.git("rev-parse main"));

    assert_snapshot!("run", scratch.omac("dag run .omac/feature.yaml").snapshot());
    assert_snapshot!("status", scratch.omac("dag status .omac/feature.yaml").snapshot());
    assert_snapshot!("node", scratch.node("show", "b --output table").snapshot());
    assert_eq!(scratch.landed(), ["a", "b"]);
    assert_eq!(scratch.git("rev-parse main"), main);
    assert!(before == users());

    let again = scratch.dag("run").exits(0).json();
    assert_eq!((&again["dispatched"], &again["done"]), (&json!([]), &json!(["a", "b"])));
    assert_eq!(again["targets"][0]["verified_commit"], scratch.git(&format!("rev-parse {BRANCH}")));
}

#[test]
fn reading_changes_no_file_before_or_after_a_run() {
    let scratch = Scratch::delivering("a", WRITE, None, "");
    let read_all = || {
        let before = (files(&scratch.repo), files(&scratch.home));
        for line in READING {
            scratch.omac(line).exits(0);
            scratch.omac(&format!("{line} --output json")).exits(0).json();
            assert!(before == (files(&scratch.repo), files(&scratch.home)), "{line} wrote");
        }
    };
    read_all();
    scratch.dag("run").exits(0);
    read_all();
}

#[test]
fn during_a_run_reading_works_and_every_other_writer_is_refused() {
    let scratch = Scratch::delivering("a b:a", &format!("pause work; {WRITE}"), None, "");
    let run = scratch.call("dag run .omac/feature.yaml").spawn();
    scratch.await_note("work.waiting");

    READING.iter().for_each(|line| drop(scratch.omac(line).exits(0)));
    let status = scratch.dag("status").json();
    assert_eq!(
        (&status["progress"]["running"], &status["progress"]["todo"]),
        (&json!(1), &json!(1))
    );
    assert_eq!(status["nodes"][0]["status"], "in_progress");
    assert_eq!(scratch.node("show", "a").json()["attempts"][0]["outcome"], "running");

    std::os::unix::fs::symlink("feature.yaml", scratch.repo.join(".omac/link.yaml")).unwrap();
    for line in [
        "dag run .omac/feature.yaml",
        "dag tick ./.omac/../.omac/link.yaml",
        "clean --force --forget .omac/feature.yaml",
    ] {
        scratch.omac(line).exits(5).says("another omac is running");
    }
    scratch.omac("clean --force").exits(0).says("a running omac is using it");

    scratch.write(scratch.notes.join("work.go"), "");
    run.wait().exits(0);
    assert_eq!(scratch.landed(), ["a", "b"]);
}

#[test]
fn a_stop_by_signal_or_by_the_clock_costs_no_budget() {
    let worker = format!("{WRITE}; pause $OMAC_ATTEMPT");
    let scratch = Scratch::delivering("a", &worker, None, "retry: {worker: 0}");
    let run = scratch.call("dag run .omac/feature.yaml").spawn();
    scratch.await_note("1.waiting");
    run.signal(Signal::INT);
    run.wait().exits(1).says("To go on: omac dag run .omac/feature.yaml");
    assert_eq!(scratch.dag("run --max-minutes 0.005").exits(10).json()["state"], "running");

    scratch.team(WRITE, None, "retry: {worker: 0}");
    scratch.dag("run").exits(0);
    assert_eq!(scratch.node("show", "a").json()["rollback_count"], 0);
}

#[test]
fn ticks_reach_the_end_on_the_local_engine() {
    let scratch = Scratch::delivering("a b:a", WRITE, Some(APPROVE), "");
    let codes: Vec<_> = (0..4).map(|_| scratch.dag("tick").code.unwrap()).collect();
    assert_eq!(codes, [10, 10, 10, 0]);
    assert_eq!(scratch.landed(), ["a", "b"]);
}

#[test]
fn a_subfolder_reaches_the_same_delivery_and_gets_commands_for_there() {
    let worker = format!("[ -e \"$NOTES/works\" ] && {WRITE}");
    let scratch = Scratch::delivering("a", &worker, None, "retry: {worker: 0}");
    scratch.write("src/deep/file", "");
    let below = |line: &str| scratch.sh(&format!("cd src/deep && {line}"));

    let report = below("omac dag run ../../.omac/feature.yaml --output json").exits(20).json();
    assert_eq!(scratch.dag("status").json()["progress"]["blocked"], 1);
    below(report["report"]["next_actions"][0].as_str().unwrap()).exits(0);
    below("omac config set retry.ci 7").exits(0);
    assert_eq!(scratch.omac("config get retry.ci").stdout, "7\n");
    assert_eq!(below("omac dag list --output json").json()[0]["todo"], 1);

    scratch.write(scratch.notes.join("works"), "");
    let outside = scratch.call("dag run").args([scratch.repo.join(MANIFEST)]).dir(&scratch.home);
    outside.run().exits(0);
    assert_eq!(scratch.landed(), ["a"]);
    assert!(!scratch.repo.join("src/deep/.omac").exists());
}

#[test]
fn check_lints_and_then_asks_the_reviewer() {
    let scratch = Scratch::delivering("a", WRITE, Some(APPROVE), "");
    let passed = |review| json!({"ok": true, "lint_errors": 0, "review": review});
    assert_eq!(scratch.dag("check").exits(0).json(), passed("pass"));
    for verdict in ["reject", "pass-with-nits"] {
        scratch.team(WRITE, Some(&format!("review {verdict} 'Too vague.'")), "");
        let said = scratch.dag("check").exits(20).says("Caller decision required: ").json();
        assert_eq!(said["ok"], false);
        assert!(said["errors"][0].as_str().unwrap().contains("Too vague."));
    }
    assert_eq!(scratch.dag("check --no-review").exits(0).json(), passed("skipped"));
    scratch.team(WRITE, Some("exit 0"), "");
    scratch.dag("check").exits(20).says("the plan was not reviewed");
}

#[test]
fn an_invalid_manifest_gets_every_error_and_starts_nothing() {
    let scratch = Scratch::delivering("a:b b:a c:missing", "record", None, "");
    let said = scratch.dag("check").exits(5).json();
    assert_eq!((&said["ok"], said["errors"].as_array().unwrap().len()), (&json!(false), 2));
    assert_snapshot!("lint", scratch.omac("dag run .omac/feature.yaml").snapshot());
    assert!(files(&scratch.notes).is_empty());

    for verb in ["run", "tick", "check", "status", "snapshot", "decisions", "show"] {
        scratch.omac(&format!("dag {verb} absent.yaml")).exits(5).says("absent.yaml");
    }
    scratch.manifest("nodes: []");
    scratch.dag("run").exits(5).says("no nodes");
}

#[test]
fn show_and_list_describe_manifests() {
    let scratch = Scratch::delivering("a b:a c:a d:b,c", WRITE, None, "");
    assert_eq!(
        scratch.dag("show").exits(0).json(),
        json!({
            "meta": {},
            "nodes": {"total": 4, "with_contract": 0, "contract_coverage": "0/4", "by_status": {"todo": 4}},
            "topology": {
                "waves": {"0": ["a"], "1": ["b", "c"], "2": ["d"]},
                "edges": [["a", "b"], ["a", "c"], ["b", "d"], ["c", "d"]],
            },
        })
    );
    scratch.write(".omac/empty.yaml", "nodes: []");
    scratch.write(
        ".omac/feature.acceptance.yaml",
        "flows: [{id: f, name: F, actions: [{step: s, how: h, expected: e}]}]",
    );
    scratch.write("plans/other.yml", nodes("x"));
    let listed = scratch.omac("dag list --output json").exits(0).json();
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["path"]), (1, &json!(MANIFEST)));
    has_keys(&listed[0], "name total done running todo blocked failed abandoned converged");
    scratch.omac("dag list --dir plans").exits(0).says("plans/other.yml  0/1");
}

#[test]
fn the_local_engine_needs_a_repository_with_a_commit() {
    let scratch = Scratch::without_repository();
    scratch.team(WRITE, None, "");
    scratch.manifest(&nodes("a"));
    scratch.dag("run").exits(5).says("git init");
    scratch.git("init -q");
    scratch.dag("run").exits(5).says("commit");
}
