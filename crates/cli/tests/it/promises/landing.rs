//! Only what passes on the merged tree lands, and only the culprit pays.

use super::{decisions, node};
use crate::harness::{BRANCH, MANIFEST, Scratch, agents};

/// Holds each first run until both `a` and `b` have started, so that they start from one commit.
const TOGETHER: &str = "touch $NOTES/$OMAC_NODE.up
    until [ -e $NOTES/a.up ] && [ -e $NOTES/b.up ]; do sleep 0.02; done";

fn never_both(own: &str, config: &str) {
    let scratch = Scratch::new();
    scratch.team(&format!("{TOGETHER}; echo $OMAC_ATTEMPT >$OMAC_NODE.txt"), None, config);
    scratch.plan(None, &[node("a", &[], own), node("b", &[], "true")]);
    assert_eq!(decisions(scratch.deliver()), ["ci-budget-exhausted"]);
    let [winner] = &scratch.landed()[..] else { panic!("one should land") };
    assert_eq!(scratch.reworks([winner]), [0]);
}

const NOT_BOTH: &str = "! ls a.txt b.txt";

#[test]
fn two_changes_that_fail_a_project_check_together_never_both_land() {
    never_both("true", &format!("checks: [{NOT_BOTH:?}]"));
}

#[test]
fn nor_do_two_that_fail_the_command_of_one() {
    never_both(NOT_BOTH, "");
}

/// `third` breaks the command of `first`, which is not its direct prerequisite.
fn regression(rework: &str) -> Scratch {
    let scratch = Scratch::new();
    let third = format!("if [ $OMAC_ATTEMPT = 1 ]; then rm first.txt; else record; {rework}; fi");
    scratch.team(&format!("{}; [ $OMAC_NODE != third ] || {third}", agents::WRITE), None, "");
    let nodes = [
        node("first", &[], "cat first.txt"),
        node("second", &["first"], "test -f second.txt"),
        node("third", &["second"], "test -f third.txt"),
        node("fourth", &["third"], "test -f fourth.txt"),
    ];
    scratch.plan(None, &nodes);
    scratch
}

#[test]
fn a_regression_is_traced_to_its_landing_and_repaired() {
    let scratch = regression("echo back >first.txt");
    let report = scratch.deliver().exits(0).json();
    assert_eq!(scratch.landed(), ["first", "second", "third", "fourth", "third"]);
    assert_eq!(scratch.reworks(["first", "second", "third", "fourth"]), [0, 0, 1, 0]);
    assert!(scratch.note("third.worker.2.md").contains("first.txt: No such file"));
    assert_eq!(
        report["targets"][0]["verified_commit"],
        scratch.git(&format!("rev-parse {BRANCH}"))
    );
}

#[test]
fn a_regression_that_is_not_repaired_never_ends_in_0() {
    let scratch = regression("echo $OMAC_ATTEMPT >beside-the-point");
    for _ in 0..2 {
        assert_eq!(decisions(scratch.deliver().says("cat first.txt")), ["ci-budget-exhausted"]);
    }
    assert_eq!(scratch.landed().len(), 4);
    assert_eq!(scratch.reworks(["first", "second", "third", "fourth"]), [0, 0, 3, 0]);
}

#[test]
fn a_project_check_that_is_red_on_the_target_is_one_decision_and_nobody_pays() {
    let scratch = Scratch::new();
    let worker = format!("echo >>$NOTES/runs; {}", agents::WRITE);
    scratch.team(&worker, Some(agents::APPROVE), "checks: [test -f mended]");
    let ids = ["a", "b", "c"];
    scratch.plan(Some("main"), &ids.map(|id| node(id, &[], "true")));
    assert_eq!(decisions(scratch.deliver()), ["target-red"]);
    scratch.write("mended", "");
    scratch.commit("Mend");
    scratch.deliver().exits(0);
    assert_eq!((scratch.landed_on("main").len(), scratch.reworks(ids)), (3, [0; 3]));
    assert_eq!(scratch.note("runs").lines().count(), 3);
}

#[test]
fn two_deliveries_land_on_one_branch_at_once() {
    let scratch = Scratch::new();
    let worker = format!("case $OMAC_NODE in a | b) {TOGETHER} ;; esac; {}", agents::WRITE);
    scratch.team(&worker, Some(agents::APPROVE), "");
    let plan = |ids: [&str; 4]| {
        scratch.plan(Some("main"), &ids.map(|id| node(id, &[], &format!("test -f {id}.txt"))));
    };
    plan(["a", "a1", "a2", "a3"]);
    scratch.write(".omac/other.yaml", scratch.read(MANIFEST));
    plan(["b", "b1", "b2", "b3"]);
    scratch.commit("Plan");
    let other = scratch.call("dag run .omac/other.yaml").spawn();
    scratch.deliver().exits(0);
    other.wait().exits(0);
    let mut landed = scratch.landed_on("main");
    landed.sort();
    assert_eq!(landed, ["a", "a1", "a2", "a3", "b", "b1", "b2", "b3"]);
    assert_eq!(scratch.git("status --porcelain"), "");
    assert_eq!(scratch.reworks(["b", "b1", "b2", "b3"]), [0; 4]);
}
