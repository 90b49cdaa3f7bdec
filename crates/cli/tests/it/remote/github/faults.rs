//! Rate limits, outages, lost answers and kills.

use std::sync::{Arc, Mutex};

use omac_testkit::github::{Fault, Moment, State};
use rustix::process::{Pid, Signal, kill_process};

use super::Hosted;
use crate::harness::MANIFEST;

#[test]
fn rate_limits_are_waited_out_by_all_requests_together_and_cost_nothing() {
    // The stand-in fails the test if any call comes while a limit lasts.
    let Some(hosted) = Hosted::new("a b", "retry: {ci: 0, merge: 0}") else { return };
    hosted.github.rule(|world, operation, moment| {
        match (operation, world.count(operation), moment) {
            ("CreatePullRequest", 1, Moment::Before) => Some(Fault::Burst(1)),
            ("Look", 2, Moment::Before) => Some(Fault::Limit(2)),
            _ => None,
        }
    });
    hosted.dag("run").exits(0).says("rate limit is reached");
    assert_eq!((hosted.states(), hosted.runs().len()), (vec![State::Merged; 2], 4));
}

#[test]
fn a_rate_limit_does_not_use_up_the_wait_for_ci() {
    let Some(hosted) = Hosted::new("a", "ci: {timeout_minutes: 0.07}") else { return };
    hosted.github.rule(|world, operation, _| {
        (operation == "Look" && world.count("Look") == 1).then_some(Fault::Burst(5))
    });
    hosted.dag("run").exits(0);
}

#[test]
fn lost_answers_and_an_outage_repeat_nothing() {
    let Some(hosted) = Hosted::new("a", "") else { return };
    hosted.github.rule(|world, operation, moment| {
        match (operation, world.count(operation), moment) {
            ("CreatePullRequest", 1, Moment::After) => Some(Fault::HangUp),
            ("MergePullRequest", 1, Moment::After) | ("Look", 1..=7, _) => Some(Fault::Status(502)),
            _ => None,
        }
    });
    hosted.dag("run").exits(0);
    assert_eq!(
        (hosted.states(), hosted.landed_there("main")),
        (vec![State::Merged], vec!["a".into()])
    );
}

#[test]
fn a_login_that_ends_during_a_run_exits_3() {
    let Some(hosted) = Hosted::new("a", "") else { return };
    hosted.github.rule(|_, operation, _| (operation == "Look").then_some(Fault::Status(401)));
    hosted.dag("run").exits(3).says("gh auth login");
    hosted.github.rule(|_, _, _| None);
    hosted.dag("run").exits(0);
    assert_eq!((hosted.states(), hosted.runs().len()), (vec![State::Merged], 2));
}

#[test]
fn a_kill_at_each_step_opens_no_second_request_and_merges_once() {
    let Some(hosted) = Hosted::new("a", "") else { return };
    let victim = Arc::new(Mutex::new(None));
    for step in [
        ("Find", Moment::After),
        ("CreatePullRequest", Moment::Before),
        ("CreatePullRequest", Moment::After),
        ("UpdatePullRequest", Moment::After),
        ("Look", Moment::After),
        ("MergePullRequest", Moment::Before),
        ("MergePullRequest", Moment::After),
    ] {
        let doomed = Arc::clone(&victim);
        hosted.github.rule(move |_, operation, moment| {
            let pid = doomed.lock().unwrap().take_if(|_| (operation, moment) == step)?;
            kill_process(pid, Signal::KILL).unwrap();
            Some(Fault::HangUp)
        });
        let mut pid = victim.lock().unwrap();
        let running = hosted.call(&format!("dag run {MANIFEST}")).spawn();
        *pid = Pid::from_raw(running.id() as i32);
        drop(pid);
        let ended = running.wait();
        assert_eq!(ended.code, None, "{step:?}: {ended:?}");
    }
    hosted.dag("run").exits(0);
    assert_eq!(
        (hosted.states(), hosted.landed_there("main")),
        (vec![State::Merged], vec!["a".into()])
    );
    assert_eq!((hosted.runs().len(), hosted.branches_there()), (2, vec!["main".into()]));
}

#[test]
fn an_outage_that_begins_in_a_run_and_lasts_exits_2() {
    let Some(hosted) = Hosted::new("a", "") else { return };
    hosted.github.rule(|world, _, _| (world.count("Find") > 0).then_some(Fault::Status(502)));
    hosted.dag("run").exits(2).says("cannot reach github.localhost");
    hosted.github.rule(|_, _, _| None);
    hosted.dag("run").exits(0);
    assert_eq!((hosted.states(), hosted.runs().len()), (vec![State::Merged], 2));
}
