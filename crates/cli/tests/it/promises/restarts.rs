//! What the next run makes of a kill at a chosen moment.

use rustix::process::Signal;

use super::processes::kill_family;
use super::{decisions, node, pause};
use crate::harness::{BRANCH, MANIFEST, Running, Scratch, agents, wait_until};

fn cut_power(run: Running) {
    kill_family(run.id());
    assert_eq!(run.wait().code, None);
}

#[test]
fn the_work_of_a_node_that_was_given_up_meanwhile_does_not_land() {
    let scratch = Scratch::new();
    scratch.team(agents::WRITE, Some("[ $OMAC_NODE != stale ] || pause stale; review pass"), "");
    scratch.plan(None, &[node("stale", &[], "true"), node("next", &["stale"], "true")]);
    cut_power(scratch.deliver_until("stale"));
    scratch.node("abandon", "stale").exits(0);
    scratch.release("stale");
    scratch.deliver().exits(0);
    assert_eq!(scratch.landed(), ["next"]);
    assert_eq!(scratch.kept("stale").len(), 1);
}

/// Kills omac after the worker of `only` has finished and before omac has heard of it.
fn lose_a_report() -> Scratch {
    let scratch = Scratch::new();
    let worker = "echo $OMAC_ATTEMPT >>$NOTES/runs; echo $OMAC_ATTEMPT >version; pause only";
    scratch.team(worker, None, "");
    scratch.plan(None, &[node("only", &[], "true")]);
    let run = scratch.deliver_until("only");
    run.signal(Signal::STOP);
    scratch.release("only");
    let ended = || scratch.sh("ls .git/omac/*/jobs/*/process.ended").code == Some(0);
    wait_until("the worker's end", ended);
    cut_power(run);
    scratch
}

#[test]
fn a_report_that_was_lost_is_found_and_not_paid_for_again() {
    let scratch = lose_a_report();
    scratch.deliver().exits(0);
    assert_eq!((&*scratch.note("runs"), scratch.landed()), ("1\n", vec!["only".into()]));
}

#[test]
fn a_result_for_a_task_that_has_changed_meanwhile_does_not_land() {
    let scratch = lose_a_report();
    scratch.manifest(&scratch.read(MANIFEST).replace("Do only", "Do something else"));
    scratch.deliver().exits(0);
    assert_eq!(scratch.git(&format!("show {BRANCH}:version")), "2");
}

#[test]
fn a_run_is_over_when_its_agent_exits_although_its_children_linger() {
    let scratch = Scratch::new();
    let worker = "echo $OMAC_ATTEMPT >version
        (trap 'touch $NOTES/ending.waiting' TERM; touch $NOTES/up; while :; do sleep 0.02; done) &
        until [ -e $NOTES/up ]; do sleep 0.02; done";
    scratch.team(worker, None, "");
    scratch.plan(None, &[node("only", &[], &pause("check"))]);
    cut_power(scratch.deliver_until("ending"));
    scratch.release("check");
    scratch.deliver().exits(0);
    assert_eq!(scratch.git(&format!("show {BRANCH}:version")), "1");
}

#[test]
fn an_agent_is_told_after_a_crash_what_was_known_before_it() {
    let scratch = Scratch::new();
    scratch.team(
        "record; echo $OMAC_ATTEMPT >version; [ $OMAC_ATTEMPT != 2 ] || pause rework",
        Some("if grep -q 1 version; then review reject 'The lid is loose.'; else review pass; fi"),
        "",
    );
    scratch.plan(None, &[node("only", &[], "true")]);
    cut_power(scratch.deliver_until("rework"));
    scratch.deliver().exits(0);
    let prompt = scratch.note("only.worker.3.md");
    let cut_off = scratch.shown("only")["attempts"][1]["change"]["commit"].clone();
    assert!(prompt.contains("The lid is loose."), "{prompt}");
    assert!(prompt.contains(&cut_off.as_str().unwrap()[..7]), "{prompt}");
}

#[test]
fn killing_omac_buys_no_further_rework() {
    let scratch = Scratch::new();
    scratch.team("echo run | tee -a $NOTES/runs >>work", None, "retry: {ci: 2}");
    scratch.link_all("tee");
    let check = format!("n=$(wc -l <work); {}; false", pause("$n"));
    scratch.plan(None, &[node("hopeless", &[], &check)]);
    for attempt in ["1", "2", "3"] {
        cut_power(scratch.deliver_until(attempt));
        scratch.release(attempt);
    }
    assert_eq!(decisions(scratch.deliver()), ["ci-budget-exhausted"]);
    assert_eq!(scratch.note("runs").lines().count(), 3);
}

/// A project in which `interrupt` runs half way through writing a landing to the user's checkout.
fn fast_forwarding(interrupt: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.team("for file in a README.md m.slow z; do echo landed >$file; done; rm old", None, "");
    scratch.plan(Some("main"), &[node("only", &[], "true")]);
    scratch.write(".gitattributes", "*.slow filter=pause\n");
    scratch.write("old", "old\n");
    scratch.commit("Plan");
    let filter = scratch.root.join("filter");
    let in_theirs = format!("[ \"$(pwd -P)\" = {:?} ]", scratch.repo);
    scratch.script(&filter, &format!("if {in_theirs}; then {interrupt}; fi; cat"));
    scratch.git(&format!("config filter.pause.smudge {filter:?}"));
    scratch.write("draft", "mine\n");
    scratch
}

/// Kills omac and its git at that point.
fn cut_a_fast_forward() -> Scratch {
    let scratch = fast_forwarding(&pause("git"));
    cut_power(scratch.deliver_until("git"));
    scratch.release("git");
    assert_eq!(scratch.sh("cat a; ls .git/index.lock").stdout, "landed\n.git/index.lock\n");
    scratch
}

#[test]
fn a_fast_forward_that_fails_or_is_killed_alone_leaves_the_checkout_as_it_was() {
    for (interrupt, reason) in
        [("exit 1", "local-edits-in-the-way"), ("kill -9 $PPID", "engine-fault")]
    {
        let scratch = fast_forwarding(&format!("[ -e $NOTES/git.go ] || {interrupt}"));
        scratch.git("config filter.pause.clean cat");
        scratch.git("config filter.pause.required true");
        assert_eq!(decisions(scratch.deliver()), [reason]);
        assert_eq!(scratch.git("status --porcelain"), "?? draft");
        scratch.release("git");
        scratch.deliver().exits(0);
    }
}

#[test]
fn a_fast_forward_that_was_cut_off_is_finished() {
    let scratch = cut_a_fast_forward();
    scratch.write("a", "lan");
    scratch.deliver().exits(0);
    assert_eq!(scratch.landed_on("main"), ["only"]);
    assert_eq!(scratch.git("status --porcelain"), "?? draft");
}

#[test]
fn what_the_user_wrote_after_that_is_not_taken_for_its_leftovers() {
    let scratch = cut_a_fast_forward();
    scratch.write("a", "landed\nand mine\n");
    assert_eq!(decisions(scratch.deliver()), ["local-edits-in-the-way"]);
    assert_eq!(scratch.git("status --porcelain"), "?? a\n?? draft");
    assert_eq!(scratch.read("a"), "landed\nand mine\n");
}

#[test]
fn nor_is_a_lock_that_their_own_git_took_later() {
    let scratch = cut_a_fast_forward();
    scratch.sh("touch -d '+1 hour' .git/index.lock").exits(0);
    let run = scratch.deliver().says("index.lock");
    assert_eq!(decisions(run), ["local-edits-in-the-way"]);
    scratch.sh("rm .git/index.lock").exits(0);
    scratch.deliver().exits(0);
}
