//! What a change is compared with.

use super::{checked, verify};
use crate::harness::{Scratch, strings};

/// Asserts the name of the base and the changed paths.
#[track_caller]
fn assert_change(scratch: &Scratch, flags: &str, base: &str, paths: &[&str]) {
    let verdict = verify(scratch, flags).exits(0).json();
    assert_eq!(verdict["base"]["name"], base);
    assert_eq!(strings(&verdict["paths"]), paths);
}

fn commit(scratch: &Scratch, file: &str) {
    scratch.write(file, "");
    scratch.commit(file);
}

/// A clone of a project whose branch `work` adds `one` and `two`, while `main` has added `other`.
fn clone(flags: &str) -> (Scratch, Scratch) {
    let (origin, clone) = (checked(), Scratch::without_repository());
    commit(&origin, "one");
    commit(&origin, "two");
    origin.git("checkout -q main");
    commit(&origin, "other");
    clone.git(&format!("clone -q {flags} file://{} .", origin.repo.display()));
    (origin, clone)
}

#[test]
fn a_branch_is_compared_with_where_it_left_the_main_branch() {
    let (origin, clone) = clone("--branch work");
    origin.git("checkout -q work");
    assert_change(&origin, "", "main", &["one", "two"]);
    assert_change(&origin, "--base main", "main", &["one", "two"]);
    origin.git("tag -a -m First v1 HEAD^");
    assert_change(&origin, "--base v1", "v1", &["two"]);

    // It has been pushed, and as in CI there is no local `main`.
    assert_change(&clone, "", "origin/main", &["one", "two"]);
    clone.git("checkout -q --detach");
    assert_change(&clone, "", "origin/main", &["one", "two"]);
    assert_change(&clone, "--base main", "origin/main", &["one", "two"]);
}

#[test]
fn on_the_main_branch_the_change_is_what_is_uncommitted_or_else_unpushed() {
    let (_origin, clone) = clone("");
    clone.omac("verify").exits(0).says("Verified, with no change to judge");
    commit(&clone, "unpushed");
    assert_change(&clone, "", "origin/main", &["unpushed"]);
    clone.write("edit", "");
    assert_change(&clone, "", "HEAD", &["edit"]);
    clone.git("checkout -q -b next");
    assert_change(&clone, "", "main", &["edit"]);
}

#[test]
fn a_main_branch_may_have_any_name() {
    let scratch = checked();
    scratch.git("branch -m main stable");
    commit(&scratch, "one");
    verify(&scratch, "")
        .exits(5)
        .says("found no main branch to compare with; name one with --base");
    scratch.git("branch --set-upstream-to stable");
    assert_change(&scratch, "", "stable", &["one"]);
    scratch.git("branch -D stable");
    scratch.write("edit", "");
    assert_change(&scratch, "", "HEAD", &["edit"]);
}

#[test]
fn a_shallow_clone_works_if_it_reaches_the_base_and_otherwise_says_how_to_deepen_it() {
    let (_origin, clone) = clone("--depth 1 --branch work");
    for flags in ["", "--base HEAD^", "--base main"] {
        verify(&clone, flags).exits(5).says("git fetch --unshallow");
    }
    clone.git("fetch -q --depth 1 origin main:refs/remotes/origin/main");
    verify(&clone, "").exits(5).says("shares no history").says("git fetch --unshallow");
    clone.git("fetch -q --depth 2");
    assert_change(&clone, "--base HEAD^", "HEAD^", &["two"]);
}

#[test]
fn what_cannot_be_compared_is_refused() {
    let scratch = checked();
    for name in ["mian", "''", "--all", "main..work", "^main", "HEAD:README.md", "'a b'"] {
        verify(&scratch, &format!("--base={name}")).exits(5).says("names no commit");
    }
    scratch.git("checkout -q --orphan alone");
    verify(&scratch, "").exits(5).says("no commits yet");
    scratch.commit("Alone");
    verify(&scratch, "").exits(5).says("`main` shares no history with HEAD");
    verify(&Scratch::without_repository(), "").exits(5).says("is not in a git repository");
}

#[test]
fn a_merge_that_is_not_committed_is_refused() {
    let (origin, _clone) = clone("");
    origin.git("checkout -q work");
    origin.git("merge -q --no-commit main");
    verify(&origin, "").exits(5).says("finish or abort it");
}
