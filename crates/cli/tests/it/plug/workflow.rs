//! The workflow for GitHub Actions.

use crate::harness::{Output, Scratch};

const WORKFLOW: &str = ".github/workflows/omac.yml";

/// The script of the step with this name.
fn script(workflow: &str, step: &str) -> String {
    let (_, rest) = workflow.split_once(&format!("name: {step}")).unwrap();
    let (_, run) = rest.split_once("run: ").unwrap();
    run.trim_start_matches('|').split("\n\n").next().unwrap().into()
}

/// Runs a step as Actions would, for a pull request to `main`.
fn run(scratch: &Scratch, script: &str, variables: &[(&str, &str)]) -> Output {
    let mut call = scratch.program("bash").args(["-eo", "pipefail", "-c", script]);
    call.command.envs(variables.iter().copied());
    call.env("GITHUB_BASE_REF", "main")
        .env("GITHUB_STEP_SUMMARY", scratch.notes.join("summary"))
        .run()
}

#[test]
fn actionlint_accepts_it_at_the_top_and_for_a_project_in_a_folder() {
    let scratch = Scratch::new();
    scratch.omac("plug github").exits(0);
    scratch.write("web ${{ app/.omac/config.yaml", "checks: [ls]\n");
    scratch.call("plug github").dir("web ${{ app").run().exits(0).says("omac-web-app.yml");
    let workflow = scratch.read(WORKFLOW);
    let pinned = regex::Regex::new(r"uses: [\w/-]+@[0-9a-f]{40} ").unwrap();
    assert_eq!(pinned.find_iter(&workflow).count(), workflow.matches("uses:").count());
    assert!(!workflow.contains("write") && !workflow.contains("pull_request_target"));
    for step in ["Install", "Audit", "Verify"] {
        assert!(!script(&workflow, step).contains("${{"));
    }
    if !scratch.link("actionlint") {
        return eprintln!("skipped the lint: actionlint is not on PATH");
    }
    scratch.link("shellcheck");
    scratch.program("actionlint").args(["-verbose"]).run().exits(0).says("0 errors in 2 files");
}

#[test]
fn it_installs_only_from_a_full_commit_id_and_says_what_to_set() {
    let scratch = Scratch::new();
    assert!(scratch.link("bash"));
    scratch.omac("plug github").exits(0);
    for tool in ["rustup", "cargo"] {
        scratch.script(scratch.bin.join(tool), "echo \"$@\"");
    }
    let (install, commit) = (script(&scratch.read(WORKFLOW), "Install"), "a".repeat(40));
    let with = |url, rev| run(&scratch, &install, &[("OMAC_GIT_URL", url), ("OMAC_GIT_REV", rev)]);
    with("", &commit).exits(1).says("Set the Actions variables");
    with("url", "main").exits(1).says("a full commit id");
    with("url", &commit).exits(0).says(&format!("--locked --git url --rev {commit} omac"));
}

#[test]
fn a_pull_request_cannot_pass_by_editing_the_config() {
    let scratch = Scratch::new();
    assert!(scratch.link("bash") && scratch.link("tee"));
    scratch.config("checks: [grep -q project README.md]\n");
    scratch.omac("plug github").exits(0);
    scratch.commit("Plug");
    scratch.git("update-ref refs/remotes/origin/main HEAD");
    scratch.git("checkout -q --detach");
    let verify = script(&scratch.read(WORKFLOW), "Verify");
    scratch.write("README.md", "A better project.\n");
    scratch.commit("Improve");
    run(&scratch, &verify, &[]).exits(0);

    scratch.write("README.md", "Broken.\n");
    scratch.config("checks: [ls]\n");
    scratch.commit("Cheat");
    run(&scratch, &verify, &[]).exits(5).says("grep -q project").says("protected");
    assert!(scratch.note("summary").contains("protected"));
}
