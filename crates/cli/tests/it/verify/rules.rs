//! The rules come from the base.

use super::{CHECK, checked, kinds, project, verify};
use crate::harness::{Scratch, strings};

/// A project with no config, whose `make test` runs [`CHECK`].
fn unconfigured() -> Scratch {
    let scratch = project("");
    assert!(scratch.link("make"));
    scratch.write("Makefile", format!("test:\n\t{CHECK}\n"));
    scratch.commit("Makefile");
    scratch.git("branch -f main");
    scratch
}

#[test]
fn a_change_cannot_rewrite_its_rules() {
    for edit in ["echo 'checks: [\"true\"]' >", "echo '{{{' >", "rm"] {
        let scratch = checked();
        scratch.write("answer.txt", "41\n");
        scratch.sh(&format!("{edit} .omac/config.yaml")).exits(0);
        for _ in ["uncommitted", "committed"] {
            let verdict = verify(&scratch, "").exits(5).json();
            assert_eq!(strings(&verdict["rules"]["commands"]), [CHECK]);
            assert_eq!(verdict["checks"][0]["status"], "failed");
            assert_eq!(kinds(&verdict["findings"]), ["protected-path"]);
            scratch.git("commit -qam Edit --allow-empty");
        }
    }
}

#[test]
fn an_old_branch_is_held_to_the_present_rules_of_its_base() {
    let scratch = project("");
    scratch.git("checkout -q main");
    scratch.write(
        "ci/omac.yaml",
        "\u{feff}engine: mock\r\nchecks: [cat README.md]\r\nprotected_paths: [answer.txt]\r\n",
    );
    scratch.sh("mkdir .omac && ln -s ../ci/omac.yaml .omac/config.yaml").exits(0);
    scratch.commit("Rules");
    scratch.git("checkout -q work");
    scratch.write("answer.txt", "41\n");
    scratch.write("sub/file", "");
    let verdict = scratch.call("verify --output json").dir("sub").run().exits(5).json();
    assert_eq!(verdict["checks"][0]["tail"].as_str().unwrap().trim(), "A project.");
    assert_eq!(strings(&verdict["findings"][0]["paths"]), ["answer.txt"]);
}

#[test]
fn with_no_checks_the_command_is_detected_on_the_base() {
    let scratch = unconfigured();
    scratch.write("package.json", r#"{"scripts": {"test": "true"}}"#);
    assert_eq!(verify(&scratch, "").exits(0).json()["rules"]["detected"], "make test");
    let verdict = verify(&scratch, "--verify ls --verify ls").exits(0).json();
    assert_eq!(strings(&verdict["rules"]["commands"]), ["ls"]);
}

#[test]
fn nothing_to_run_is_no_pass() {
    let scratch = project("");
    scratch.write("Makefile", "test:\n");
    verify(&scratch, "").exits(5).says("there is nothing to run").says("--verify");
    verify(&scratch, "--verify ' '").exits(5).says("--verify is blank");
    scratch.config("checks: [ls]");
    scratch.commit("Rules of its own");
    verify(&scratch, "").exits(5).says("there is nothing to run");
}

#[test]
fn a_config_that_was_never_committed_adds_to_the_detected_command() {
    let scratch = unconfigured();
    scratch.config("checks: [cat made]\ncheckout: {setup: [cp .env made], copy: [.env]}");
    scratch.write(".env", "A=1\n");
    let verdict = verify(&scratch, "").exits(0).json();
    assert_eq!(verdict["rules"]["source"], "untracked");
    assert_eq!(strings(&verdict["rules"]["commands"]), ["cat made", "make test"]);
    assert!(strings(&verdict["paths"]).is_empty());

    scratch.write("answer.txt", "41\n");
    verify(&scratch, "").exits(5).says("1 check failed");
}

#[test]
fn a_bad_config_in_the_base_is_named_with_its_line() {
    let scratch = project("chekcs: [ls]");
    verify(&scratch, "").exits(5).says("main:.omac/config.yaml:1").says("`checks`");
}
