//! `omac init`.

use serde_json::{Value, json};

use crate::harness::{MANIFEST, Scratch};

const CONFIG: &str = ".omac/config.yaml";

/// A machine with programs of these names.
fn machine(programs: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    programs.iter().for_each(|name| scratch.script(scratch.bin.join(name), "echo 1.0"));
    scratch.manifest("nodes: [{id: a, contract: {objective: o}}]");
    scratch
}

fn get(scratch: &Scratch, key: &str) -> Value {
    scratch.omac(&format!("config get {key} --output json")).exits(0).json()
}

fn assert_usable(scratch: &Scratch) {
    scratch.omac("init --check").exits(0);
    scratch.omac(&format!("dag check {MANIFEST} --no-review")).exits(0);
}

#[test]
fn one_installed_runtime_is_enough_for_an_independent_review() {
    let scratch = machine(&["claude"]);
    scratch.write("package.json", r#"{"scripts": {"test": "jest"}}"#);
    scratch.write("package-lock.json", "{}");
    insta::assert_snapshot!("first", scratch.omac("init").exits(0).snapshot());
    assert_usable(&scratch);
}

#[test]
fn a_second_runtime_reviews_unless_the_flags_choose() {
    let scratch = machine(&["codex", "claude"]);
    for (flags, worker, reviewers) in [
        ("", "claude", json!(["codex"])),
        ("--reviewers claude", "codex", json!(["claude"])),
        ("--workers codex:gpt-5.1", "codex:gpt-5.1", json!(["codex:gpt-5.1-reviewer"])),
        ("--workers 2 --reviewers 2", "codex", json!(["codex-reviewer"])),
        ("--reviewers none --verify 'echo a: \"b'\\''s\" # c'", "claude", json!([])),
    ] {
        scratch.omac(&format!("init --force {flags}")).exits(0);
        assert_eq!(get(&scratch, "roles"), json!({"workers": [worker], "reviewers": reviewers}));
        assert_usable(&scratch);
    }
    assert_eq!(get(&scratch, "checks"), json!(["echo a: \"b's\" # c"]));
}

#[test]
fn the_flags_of_oh_my_multica_make_a_mock_config_that_runs() {
    let scratch = Scratch::without_repository();
    scratch.manifest("nodes: [{id: a}]");
    let flags = "--engine mock --workspace 010 --project p --planner alice --orchestrator 2 \
                 --workers alice,bob --reviewers charlie --acceptor bob --max-parallel 2 \
                 --retry-worker 1 --retry-ci 0 --retry-review 5 --retry-merge 6";
    scratch.omac(&format!("init {flags}")).exits(0);
    assert_eq!(get(&scratch, "retry"), json!({"worker": 1, "ci": 0, "review": 5, "merge": 6}));
    assert_eq!(get(&scratch, "roles.orchestrator"), "bob");
    assert_eq!(get(&scratch, "workspace"), "010");
    assert_usable(&scratch);
    scratch.omac(&format!("dag run {MANIFEST}")).exits(0);
    scratch.omac("init --force --engine mock").exits(0);
    assert_usable(&scratch);
}

#[test]
fn an_existing_config_is_only_edited_as_the_flags_say() {
    let scratch = machine(&["claude"]);
    let mine = "# Mine.\nagents:\n  ada: {command: [sh]} # Quick.\nroles:\n  workers: [ada]\n";
    scratch.config(mine);
    scratch.omac("init").exits(5).says("--force");
    scratch.omac("init --max-parallel 0").exits(5).says("at least 1");
    scratch.omac("init --retry-ci 1 --reviewers ada").exits(5).says("its own work");
    assert_eq!(scratch.read(CONFIG), mine);

    scratch.omac("init --reviewers claude:opus-4.1 --retry-ci 1").exits(0).says("Updated");
    assert!(mine.lines().all(|line| scratch.read(CONFIG).contains(line)));
    assert_eq!(get(&scratch, "agents")["claude:opus-4.1"]["model"], "opus-4.1");
    assert_usable(&scratch);

    scratch.config("agents: [");
    scratch.omac("init --retry-ci 1").exits(5);
    assert_eq!(scratch.read(CONFIG), "agents: [");
    scratch.omac("init --force").exits(0);
    assert_usable(&scratch);
}

#[test]
fn what_cannot_be_set_up_is_refused_and_nothing_is_written() {
    let scratch = machine(&[]);
    scratch.omac("init").exits(5).says("no coding agent is on PATH");
    scratch.omac("init --engine multica").exits(3).says("multica login");
    scratch.omac("init --engine mock --workers dave").exits(5).says("alice, bob, charlie");
    scratch.omac("init --check --retry-ci 1").exits(1);
    assert!(!scratch.repo.join(CONFIG).exists());
    Scratch::without_repository().omac("init").exits(5).says("not in a git repository");
}

#[test]
fn check_names_what_keeps_a_config_from_running() {
    let scratch = machine(&[]);
    scratch.omac("init --check").exits(5).says("run `omac init`");
    for (config, said) in [
        ("agnets: {}", "agents"),
        ("agents: {a: {command: [sh]}}", "names nobody"),
        ("roles: {workers: [a]}", "not an agent"),
        ("agents: {a: {command: [sh]}}\nroles: {workers: [a], reviewers: [a]}", "only worker"),
        ("agents: {a: {runtime: claude}}\nroles: {workers: [a]}", "claude"),
        ("agents: {a: {command: [nowhere]}}\nroles: {workers: [a]}", "nowhere"),
        ("engine: multica", "no remote `origin`"),
    ] {
        scratch.config(config);
        scratch.omac("init --check").exits(5).says(said);
    }
}
