//! Other people use the target too.

use super::{decisions, node, pause};
use crate::harness::{BRANCH, Output, Scratch, agents};

/// When, after `first` has landed, someone else acts.
#[derive(Clone, Copy, Debug)]
enum When {
    /// `second` is being written.
    Writing,
    /// `second` is being checked on the merged tree.
    Landing,
    /// A run has stopped after `first`.
    BetweenRuns,
    /// A run has finished.
    Afterwards,
}

const ALWAYS: [When; 4] = [When::Writing, When::Landing, When::BetweenRuns, When::Afterwards];
const NODES: [&str; 3] = ["first", "second", "third"];

/// Delivers a chain of three nodes, each of which needs the first one's file.
fn disturbed(pr_base: Option<&str>, when: When, act: impl Fn(&Scratch)) -> (Scratch, Output) {
    println!("{when:?}");
    let scratch = Scratch::new();
    scratch.team(
        &format!("{}; [ $OMAC_NODE != second ] || pause Writing", agents::WRITE),
        None,
        "",
    );
    // Only landing `second` runs the first node's command on a tree with the second one's file.
    let first = format!("if [ -f second.txt ]; then {}; fi; test -f first.txt", pause("Landing"));
    let nodes = [
        node("first", &[], &first),
        node("second", &["first"], "cat first.txt second.txt"),
        node("third", &["second"], "cat first.txt third.txt"),
    ];
    scratch.plan(pr_base, &nodes);
    scratch.commit("Plan");
    let held = format!("{when:?}");
    ["Writing", "Landing"].iter().filter(|it| **it != held).for_each(|it| scratch.release(it));
    let run = match when {
        When::Writing | When::Landing => Some(scratch.deliver_until(&held)),
        When::BetweenRuns => {
            scratch.dag_run().args(["--max-rounds", "1"]).run().exits(10);
            None
        }
        When::Afterwards => {
            scratch.deliver().exits(0);
            None
        }
    };
    act(&scratch);
    scratch.release(&held);
    let output = run.map_or_else(|| scratch.deliver(), |run| run.wait());
    (scratch, output)
}

#[test]
fn their_commits_stay_and_the_final_commit_is_the_one_that_was_checked() {
    for when in ALWAYS {
        let (scratch, run) = disturbed(Some("main"), when, |scratch| {
            scratch.write("theirs", "theirs\n");
            scratch.commit("Theirs");
        });
        let verified = &run.exits(0).json()["targets"][0]["verified_commit"];
        assert_eq!(*verified, scratch.git("rev-parse main"));
        assert_eq!(scratch.git("show main:theirs"), "theirs");
        assert_eq!(scratch.landed_on("main"), NODES);
        assert_eq!(scratch.reworks(NODES), [0; 3]);
    }
}

#[test]
fn their_commit_that_breaks_a_done_node_is_a_decision() {
    let (scratch, run) = disturbed(Some("main"), When::Afterwards, |scratch| {
        scratch.git("rm -q first.txt");
        scratch.commit("Theirs");
    });
    assert_eq!(decisions(run), ["target-red"]);
    assert_eq!(scratch.reworks(NODES), [0; 3]);
}

/// `undo` takes the landings off `branch`. Nothing more lands and nobody pays until they are back.
fn landings_go_missing(pr_base: Option<&str>, undo: &str, redo: &str) {
    let branch = pr_base.unwrap_or(BRANCH);
    for when in ALWAYS {
        let (scratch, run) = disturbed(pr_base, when, |scratch| {
            scratch.git(&format!("tag before {branch}"));
            scratch.git(undo);
        });
        assert_eq!(decisions(run), ["landing-missing"]);
        assert!(scratch.landed_on("--branches").is_empty());
        assert_eq!(scratch.reworks(NODES), [0; 3]);
        scratch.git(redo);
        scratch.deliver().exits(0);
        assert_eq!(scratch.landed_on(branch), NODES);
    }
}

#[test]
fn a_target_that_was_reset_is_a_decision() {
    landings_go_missing(Some("main"), "reset -q --hard :/^Plan", "reset -q --hard before");
}

#[test]
fn a_delivery_branch_that_was_deleted_is_a_decision() {
    landings_go_missing(None, &format!("branch -D {BRANCH}"), &format!("branch {BRANCH} before"));
}

#[test]
fn a_pr_base_that_was_deleted_is_named_and_not_made_again() {
    for when in ALWAYS {
        let (scratch, run) = disturbed(Some("main"), when, |scratch| {
            scratch.git("branch -m main elsewhere");
        });
        assert!(matches!(run.says("main").code, Some(5 | 20)));
        assert_eq!(scratch.git("branch --list main"), "");
        scratch.git("branch -m elsewhere main");
        scratch.deliver().exits(0);
        assert_eq!(scratch.landed_on("main"), NODES);
        assert_eq!(scratch.reworks(NODES), [0; 3]);
    }
}

#[test]
fn local_edits_in_the_way_are_a_decision_and_stay_as_they_are() {
    let (scratch, run) = disturbed(Some("main"), When::Landing, |scratch| {
        scratch.write("second.txt", "mine\n");
        scratch.write("README.md", "Mine too.\n");
    });
    assert_eq!(decisions(run.says("second.txt")), ["local-edits-in-the-way"]);
    assert_eq!((&*scratch.read("second.txt"), scratch.landed_on("main").len()), ("mine\n", 1));
    scratch.sh("mv second.txt mine.txt").exits(0);
    scratch.deliver().exits(0);
    assert_eq!(scratch.git("status --porcelain"), "M README.md\n?? mine.txt");
    assert_eq!((scratch.kept("second").len(), scratch.reworks(NODES)), (1, [0; 3]));
}

#[test]
fn the_target_is_settled_once_work_has_begun() {
    let scratch =
        Scratch::delivering("a b:a", &format!("pause begun; {}", agents::WRITE), None, "");
    scratch.git("switch -q -c release/2.x");
    scratch.commit("Plan");
    let source = scratch.git("rev-parse HEAD");
    drop(scratch.deliver_until("begun"));
    scratch.release("begun");
    scratch.git("switch -q -c elsewhere");
    scratch.git("commit -q --allow-empty -m Elsewhere");
    scratch.deliver().exits(0);
    assert_eq!(scratch.git(&format!("rev-parse {BRANCH}~2")), source);
    assert!(scratch.landed_on("main release/2.x elsewhere").is_empty());
}

#[test]
fn a_delivery_branch_that_was_merged_and_deleted_is_complete_on_its_source() {
    let (scratch, run) = disturbed(None, When::Landing, |_| {});
    run.exits(0).says("git merge");
    scratch.git(&format!("merge -q {BRANCH}"));
    scratch.git(&format!("branch -d {BRANCH}"));
    let again = scratch.deliver();
    assert!(!again.exits(0).says("Every check passes on main").stderr.contains("git merge"));
}
