//! `omac verify`.

mod base;
mod formats;
mod rules;
mod safety;
mod sample;
mod study;

use serde_json::Value;

pub use self::formats::meet_the_sarif_schema;
use crate::harness::{Output, Scratch, strings};

/// A check that wants the answer to be 42.
const CHECK: &str = "grep -qx 42 answer.txt";

/// A project that has committed `config` on `main`, and is now on the branch `work`.
fn project(config: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("answer.txt", "42\n");
    if !config.is_empty() {
        scratch.config(&format!("{config}\nsandbox: {{writable: [{:?}]}}\n", scratch.notes));
    }
    scratch.commit("Project");
    scratch.git("checkout -q -b work");
    scratch
}

/// A [`project`] with [`CHECK`].
fn checked() -> Scratch {
    project(&format!("checks: [{CHECK}]"))
}

fn verify(scratch: &Scratch, flags: &str) -> Output {
    scratch.omac(&format!("verify --output json {flags}"))
}

/// The `kind` of each finding in a list.
fn kinds(findings: &Value) -> Vec<&str> {
    findings.as_array().unwrap().iter().map(|it| it["kind"].as_str().unwrap()).collect()
}

#[test]
fn an_omac_inside_a_check_does_not_wait_for_that_checks_turn() {
    let scratch = Scratch::new();
    scratch.write(
        ".omac/config.yaml",
        "checks: ['true']\nsandbox: {enabled: false}\nlimits: {check_seconds: 30}",
    );
    scratch.commit("Config");
    // Checks take turns only where omac is not root.
    let is_root = rustix::process::getuid().is_root();
    let user = if is_root && scratch.link("unshare") { "unshare --map-user=1000" } else { "" };
    let omac = env!("CARGO_BIN_EXE_omac");
    scratch
        .sh(&format!(
            r#"{user} '{omac}' verify --verify "TMPDIR='$TMPDIR' '{omac}' verify --base HEAD""#
        ))
        .exits(0);
}

#[test]
fn committed_staged_edited_and_untracked_files_are_all_part_of_the_change() {
    let scratch = checked();
    scratch.write(".gitignore", "*.log\n");
    scratch.commit("Ignore logs");
    scratch.write("staged.txt", "");
    scratch.git("add staged.txt");
    scratch.sh("rm README.md").exits(0);
    let left_out = ["a.log", "lib/__pycache__/a.pyc", "env/pyvenv.cfg", "env/x", ".omac/mine.yaml"];
    left_out.into_iter().chain(["new folder/é.txt"]).for_each(|path| scratch.write(path, ""));
    scratch.git("init -q nested");
    scratch.write("nested/file", "");

    let verdict = verify(&scratch, "").exits(0).json();
    let paths = [".gitignore", "README.md", "new folder/é.txt", "staged.txt"];
    assert_eq!(strings(&verdict["paths"]), paths);
    assert_eq!((&verdict["passed"], &verdict["uncommitted"]), (&true.into(), &true.into()));

    scratch.write("answer.txt", "41\n");
    let verdict = verify(&scratch, "").exits(5).json();
    assert_eq!(verdict["summary"], "Not verified: 1 check failed");
    assert!(scratch.repo.join(verdict["checks"][0]["log"].as_str().unwrap()).is_file());
}

#[test]
fn it_says_whether_the_change_is_proven() {
    let scratch = checked();
    scratch.write("more.txt", "7\n");
    scratch.omac("verify").exits(0).says("The change is unproven").says("Verified, but unproven");
    let verdict = verify(&scratch, "--verify 'grep 7 more.txt'").exits(0).json();
    assert_eq!(strings(&verdict["proof"]["proven"]), ["grep 7 more.txt"]);
    assert_eq!(verdict["summary"], "Verified: 2 checks passed");
}

#[test]
fn a_waiver_covers_findings_in_its_paths_and_never_a_failing_check() {
    let scratch = project("checks: [sh check.sh]");
    scratch.script("check.sh", CHECK);
    scratch.commit("Check");
    scratch.write("answer.txt", "41\n");
    verify(&scratch, "--base HEAD --allow .").exits(5).says("1 check failed");

    scratch.script("check.sh", "grep -qx 41 answer.txt");
    scratch.omac("verify --base HEAD").exits(5).says("  --allow check.sh\n");
    let verdict = verify(&scratch, "--base HEAD --allow answer.txt").exits(5).json();
    assert_eq!(kinds(&verdict["findings"]), ["old-tests-fail"]);
    let whole = scratch.repo.join("check.sh");
    for path in ["./check.sh", "'*.sh'", whole.to_str().unwrap()] {
        let verdict = verify(&scratch, &format!("--base HEAD --allow {path}")).exits(0).json();
        assert_eq!(kinds(&verdict["waived"]), ["old-tests-fail"]);
        assert!(kinds(&verdict["findings"]).is_empty());
    }
    for path in ["''", "/", "../check.sh"] {
        verify(&scratch, &format!("--allow {path}")).exits(5).says("not a path in this repository");
    }
}

#[test]
fn a_waiver_of_one_finding_hides_no_other() {
    let scratch = project("checks: [sh check.sh]");
    scratch.script("check.sh", CHECK);
    scratch.commit("Check");
    scratch.write("answer.txt", "41\n");
    scratch.script("check.sh", "true");
    scratch.config("checks: [ls]");
    scratch.omac("verify --base HEAD").exits(5).says("--allow .omac/config.yaml --allow check.sh");
    verify(&scratch, "--base main...HEAD").exits(5).says("no range");
    let verdict = verify(&scratch, "--base HEAD --allow .omac").exits(5).json();
    assert_eq!(kinds(&verdict["waived"]), ["protected-path"]);
    assert_eq!(kinds(&verdict["findings"]), ["old-tests-fail"]);
}
