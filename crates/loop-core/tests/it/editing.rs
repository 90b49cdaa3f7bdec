//! Plans that change between runs.

use omac_core::build;
use omac_core::manifest::Node;
use omac_core::*;

use crate::bench::*;

/// `a` is done and `b` is out of reworks.
fn stopped() -> Bench {
    let policy = build!(Policy { retries: Retries::default(), ..unreviewed() });
    let mut bench = Bench::new([node("a", &[]), node("b", &["a"])], policy);
    bench.run_with(|_, outcome| fail(outcome, "test b"));
    bench.restart();
    bench
}

#[test]
fn a_done_node_can_be_neither_changed_nor_dropped() {
    let mut bench = stopped();
    let before = bench.delivery.state().clone();
    let mut changed = node("a", &[]);
    changed.contract.objective = "Something else".into();
    let refusal = Err(AdoptError::Landed(vec!["a".into()]));
    assert_eq!(bench.adopt([changed, node("b", &["a"])]), refusal);
    assert_eq!(bench.adopt([node("b", &[])]), refusal);
    assert_eq!(bench.delivery.state(), &before);
}

#[test]
fn a_corrected_command_is_tried_on_the_work_that_there_is() {
    let mut bench = stopped();
    let mut b = node("b", &["a"]);
    b.contract.verification_commands = vec!["test b, properly".into()];
    bench.adopt([node("a", &[]), b]).unwrap();
    bench.run_with(|_, outcome| fail(outcome, "test b"));
    assert_eq!((bench.converged(), bench.task("b").runs(Role::Worker)), (true, 1));
}

#[test]
fn a_new_objective_goes_back_to_the_worker_and_a_new_title_changes_nothing() {
    let mut bench = stopped();
    let mut b = node("b", &["a"]);
    b.title = Some("B".into());
    bench.adopt([node("a", &[]), b.clone()]).unwrap();
    assert_eq!(bench.status("b"), Status::Blocked);

    b.contract.objective = "Build it differently".into();
    bench.adopt([node("a", &[]), b]).unwrap();
    bench.run();
    assert_eq!(bench.agent_jobs(Role::Worker)[2].node.contract.objective, "Build it differently");
    assert!(bench.converged());
}

#[test]
fn nodes_can_be_added_dropped_and_reordered() {
    let mut bench = stopped();
    bench.adopt([node("c", &["a"]), node("a", &[])]).unwrap();
    bench.run();
    assert_eq!((bench.landed(), bench.converged()), (vec!["a", "c"], true));
}

#[test]
fn a_result_for_the_old_definition_does_not_count() {
    let mut bench = Bench::new([node("a", &[])], unreviewed());
    bench.run_except(|job| as_agent(job).is_some());
    bench.restart();
    let mut a = node("a", &[]);
    a.contract.objective = "Build it differently".into();
    bench.adopt([a]).unwrap();
    bench.run();
    assert_eq!((bench.cancelled.len(), bench.task("a").runs(Role::Worker)), (1, 2));
}

#[test]
fn an_imported_node_is_not_run_but_its_commands_must_hold() {
    let mut bench = Bench::new([node("a", &[])], unreviewed());
    bench.delivery.import(0, bench.id("a"), Imported::default(), Stage::Done);
    bench.world.commit("main", &[("test a", true)]);
    bench.run();
    assert!(bench.agent_jobs(Role::Worker).is_empty());
    assert_eq!(bench.reasons(), ["target-red"]);
}

#[test]
fn a_reviewer_that_replaces_a_silent_one_gets_the_change_that_there_is() {
    let mut bench = Bench::new([node("a", &[])], reviewed());
    bench.run_with(|job, outcome| {
        if as_agent(job).is_some_and(|job| job.role == Role::Reviewer) {
            *outcome = Outcome::Ran(Box::new(AgentEnd::Malformed { errors: vec![] }.into()));
        }
    });
    assert_eq!(bench.reasons(), ["reviewer-run-no-submit-retry-exhausted"]);
    bench.restart();
    bench.adopt([build!(Node { reviewer: Some("cy".into()), ..node("a", &[]) })]).unwrap();
    bench.run();
    assert_eq!((bench.converged(), bench.task("a").runs(Role::Worker)), (true, 1));
}

#[test]
fn a_node_that_is_put_back_is_no_longer_held() {
    let mut bench = Bench::new([node("a", &[]), node("b", &[])], unreviewed());
    bench.run_with(|job, outcome| {
        if as_agent(job).is_some_and(|job| job.node.id == "b") {
            *outcome = Outcome::Fault("the disk is full".into());
        }
    });
    bench.adopt([node("a", &[])]).unwrap();
    bench.restart();
    bench.adopt([node("a", &[]), node("b", &[])]).unwrap();
    bench.run();
    assert!(bench.converged());
}
