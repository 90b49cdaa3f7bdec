//! What a run leaves alone, and what it leaves behind.

use rustix::process::Signal;

use super::{checked, project, verify};
use crate::harness::{Running, Scratch, agents, files};

/// Starts a run whose check waits for the note `go`, and waits for that check to begin.
fn begin(scratch: &Scratch, name: &str) -> Running {
    let check = format!("touch $NOTES/{name}; until [ -e $NOTES/go ]; do sleep 0.05; done");
    let run = scratch.call("verify --output json --verify").args([check]).spawn();
    scratch.await_note(name);
    run
}

#[test]
fn the_users_files_index_stash_and_refs_are_untouched() {
    let scratch = project("checks: [rm README.md && touch litter]");
    scratch.write("answer.txt", "stashed\n");
    scratch.git("stash -q");
    scratch.write("answer.txt", "staged\n");
    scratch.git("add answer.txt");
    scratch.write("answer.txt", "edited\n");
    scratch.write("untracked", "");
    scratch.git("config commit.gpgSign true");
    let theirs = || {
        let ours = [".git/objects", ".git/omac"].map(|it| scratch.repo.join(it));
        let mut all = files(&scratch.repo);
        all.retain(|path, _| path.is_file() && !ours.iter().any(|it| path.starts_with(it)));
        all
    };
    let before = theirs();
    verify(&scratch, "").exits(0);
    assert_eq!(theirs(), before);
}

#[test]
fn runs_at_once_and_beside_a_delivery_each_get_their_own_verdict() {
    let scratch = Scratch::delivering("a", agents::WRITE, None, "checks: [test ! -e bad]");
    scratch.commit("Project");
    let good = begin(&scratch, "good");
    scratch.write("bad", "");
    let bad = begin(&scratch, "bad");
    scratch.dag("run").exits(0);
    scratch.omac("clean").exits(0).says("a running omac is using it");
    scratch.write(scratch.notes.join("go"), "");
    good.wait().exits(0);
    bad.wait().exits(5).says("1 check failed");
    assert_eq!(scratch.landed(), ["a"]);
}

#[test]
fn a_run_that_is_stopped_or_killed_gives_no_verdict_and_hinders_no_other() {
    let scratch = checked();
    let run = begin(&scratch, "stopped");
    run.signal(Signal::INT);
    assert_eq!(run.wait().exits(1).says("stopped before there was a verdict").stdout, "");
    drop(begin(&scratch, "killed"));
    verify(&scratch, "").exits(0);
}

#[test]
fn what_runs_leave_does_not_grow_and_can_be_cleaned() {
    let scratch = checked();
    scratch.write("edit", "");
    let count = || {
        verify(&scratch, "").exits(0);
        files(&scratch.repo).len() + files(&scratch.home).len()
    };
    assert_eq!(count(), count());
    let cleaned = scratch.omac("clean --output json").exits(0).json();
    assert!(cleaned["removed"].as_array().unwrap().iter().any(|it| it["kind"] == "logs"));
    scratch.omac("clean").exits(0).says("There is nothing to clean");
}
