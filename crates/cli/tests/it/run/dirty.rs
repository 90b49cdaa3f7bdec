//! Uncommitted edits.

use super::{FIX, RUN, project, runs};
use crate::harness::Scratch;

/// With a stash, and an edited, a staged, a deleted and an untracked file.
fn dirty(worker: &str) -> Scratch {
    let scratch = project(worker);
    scratch.write("state.txt", "stashed\n");
    scratch.git("stash -q");
    scratch.write("state.txt", "broken, and edited\n");
    scratch.write("staged.txt", "staged\n");
    scratch.git("add staged.txt");
    std::fs::remove_file(scratch.repo.join("README.md")).unwrap();
    scratch.write("tests/new.sh", "grep -q fixed state.txt\n");
    scratch
}

fn all_that_is_theirs(scratch: &Scratch) -> impl PartialEq + std::fmt::Debug + use<> {
    let index = std::fs::read(scratch.repo.join(".git/index")).unwrap();
    let git = ["--no-optional-locks status -s -uall", "stash list", "rev-parse HEAD"];
    (index, git.map(|line| scratch.git(line)), scratch.read("state.txt"))
}

#[test]
fn without_a_terminal_a_dirty_tree_needs_a_flag() {
    let scratch = dirty(FIX);
    scratch.omac(RUN).exits(5).says("--include-dirty").says("--from-head").says("tests/");
    assert_eq!(runs(&scratch), 0);
    scratch.omac(&format!("{RUN} --from-head")).exits(0);
    assert_eq!(scratch.git("diff --name-only main omac/fix"), "state.txt");
}

#[test]
fn included_edits_are_checked_left_as_they_are_and_merged_by_the_printed_command() {
    let scratch = dirty(FIX);
    let before = all_that_is_theirs(&scratch);
    let line = "run go --name fix --verify 'sh tests/new.sh' --include-dirty --output json";
    let ended = scratch.omac(line).exits(0).json();
    assert_eq!(all_that_is_theirs(&scratch), before);
    assert_eq!(ended["changes"].as_array().unwrap().len(), 1, "only the agent's: {ended}");
    assert_eq!(
        scratch.git("ls-tree -r --name-only omac/fix"),
        "staged.txt\nstate.txt\ntests/new.sh"
    );

    scratch.write("staged.txt", "edited meanwhile\n");
    scratch.sh(ended["merge_command"].as_str().unwrap()).exits(0);
    assert_eq!(scratch.git("rev-parse main"), scratch.git("rev-parse omac/fix"));
    assert_eq!(scratch.read("state.txt"), "fixed\n");
    assert_eq!(scratch.git("status -s"), "M staged.txt\n?? .omac/");
}

#[test]
fn the_merge_command_drops_no_commit_that_was_made_meanwhile() {
    let scratch = dirty(FIX);
    let ended = scratch.omac(&format!("{RUN} --include-dirty --output json")).exits(0).json();
    scratch.git("commit -q -m Mine");
    let mine = scratch.git("rev-parse HEAD");
    assert_ne!(scratch.sh(ended["merge_command"].as_str().unwrap()).code, Some(0));
    assert_eq!(scratch.git("rev-parse HEAD"), mine);
}

#[test]
fn a_resumed_run_keeps_its_start_unless_the_flag_is_given_again() {
    let scratch = dirty("touch \"try$OMAC_ATTEMPT\"");
    scratch.omac(&format!("{RUN} --include-dirty --max-iterations 1")).exits(20);
    scratch.git("gc -q --prune=now");
    scratch.write("state.txt", "fixed by its owner\n");
    scratch.omac("run --name fix --max-iterations 2").exits(20);
    scratch.omac("run --name fix --max-iterations 3 --include-dirty").exits(0);
    assert_eq!(scratch.git("show omac/fix:state.txt"), "fixed by its owner");
    assert_eq!(scratch.git("diff --name-only omac/fix~ omac/fix"), "try1\ntry2\ntry3");
}
