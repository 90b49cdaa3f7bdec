//! Defects in nodes that are done, and demands beyond a node's boundary.

use std::sync::Arc;

use omac_core::evidence::{Blocker, Defect, Reproduction, Review};
use omac_core::manifest::Consumed;
use omac_core::sim::BROKEN;
use omac_core::*;

use crate::bench::*;

fn chain() -> Bench {
    Bench::new([node("a", &[]), node("b", &["a"])], reviewed())
}

fn defect(command: &str) -> Defect {
    let repro = Some(Reproduction { command: command.into(), exit_code: None });
    Defect { suspected_node: "a".into(), repro, ..Defect::default() }
}

/// Has the worker of `b` report what `command` gives for each attempt.
fn reporting(command: impl Fn(u32) -> Option<String>) -> impl FnMut(&Job, &mut Outcome) {
    move |job, outcome| {
        let job = as_agent(job).filter(|job| job.node.id == "b" && job.role == Role::Worker);
        if let Some(command) = job.and_then(|job| command(job.attempt)) {
            let report = Some(serde_json::json!({"defects": [defect(&command)]}));
            *outcome =
                Outcome::Ran(Box::new(AgentEnd::Blocked { reason: "?".into(), report }.into()));
        }
    }
}

fn rejecting(blocker: Blocker) -> impl FnMut(&Job, &mut Outcome) {
    let text = || "text".to_owned();
    let blocker = Blocker {
        root_cause_key: text(),
        obligation_id: "dimension:execution".into(),
        summary: text(),
        evidence: text(),
        required_fix: text(),
        ..blocker
    };
    move |job, outcome| {
        let first =
            |job: &&AgentJob| job.node.id == "b" && job.role == Role::Reviewer && job.attempt == 1;
        if let Some(job) = as_agent(job).filter(first) {
            let review = Review::rejecting(&job.obligations, &[], vec![blocker.clone()]);
            *outcome = Outcome::Ran(Box::new(AgentEnd::Reviewed(Arc::new(review)).into()));
        }
    }
}

fn assert_fixed_for_free(bench: &Bench) {
    assert!(bench.converged());
    let [_, fix, "b"] = bench.landed()[..] else { panic!("{:?}", bench.landed()) };
    assert!(fix.starts_with("fix.a.") && bench.task(fix).review.is_some());
    let commands: Vec<_> = bench.task(fix).node.contract.commands().map(|it| &**it).collect();
    assert_eq!(commands, ["test a", BROKEN]);
    assert_eq!(bench.task("b").reworks.total(), 0);
}

#[test]
fn a_workers_defect_is_fixed_ahead_of_it() {
    let mut bench = chain();
    bench.run_with(reporting(|attempt| (attempt == 1).then(|| BROKEN.into())));
    assert_fixed_for_free(&bench);
}

#[test]
fn a_reviewers_defect_is_too() {
    let mut bench = chain();
    let (owner, repro) = (Some("a".into()), defect(BROKEN).repro);
    bench.run_with(rejecting(Blocker { owner, repro, ..Blocker::default() }));
    assert_fixed_for_free(&bench);
}

#[test]
fn and_a_persons() {
    let mut bench = chain();
    assert_eq!(
        bench.delivery.report(0, defect(BROKEN), None),
        Err(CommandError::NotDone("a".into()))
    );
    bench.run_except(|job| as_agent(job).is_some_and(|job| job.node.id == "b"));
    bench.delivery.report(0, defect(BROKEN), Some(bench.id("b"))).unwrap();
    bench.run();
    assert_fixed_for_free(&bench);
}

#[test]
fn a_report_that_does_not_reproduce_adds_nothing_and_costs_a_retry() {
    let mut bench = chain();
    bench.run_with(reporting(|attempt| (attempt == 1).then(|| "passes".into())));
    assert_eq!((bench.landed(), bench.task("b").reworks.worker), (vec!["a", "b"], 1));
}

#[test]
fn fixes_are_bounded() {
    let mut bench = chain();
    bench.run_with(reporting(|attempt| Some(format!("{BROKEN} {attempt}"))));
    assert_eq!((bench.landed().len(), bench.reasons()), (3, vec!["defect-node-fix-cap".into()]));
}

#[test]
fn a_defect_that_comes_back_is_a_decision() {
    let mut bench = chain();
    let mut report = reporting(|_| Some(BROKEN.into()));
    bench.run_with(|job, outcome| {
        report(job, outcome);
        if matches!(job, Job::Check(job) if job.fresh) {
            fail(outcome, BROKEN);
        }
    });
    assert_eq!((bench.landed().len(), bench.reasons()), (2, vec!["defect-recurred".into()]));
}

#[test]
fn a_demand_beyond_the_boundary_is_a_decision_and_costs_nothing() {
    let input = Consumed { artifact_id: "api".into(), producer: "a".into(), ..Consumed::default() };
    for (consumes, reasons) in
        [(vec![], vec!["contract-boundary-conflict"]), (vec![input.clone()], vec![])]
    {
        let mut b = node("b", &["a"]);
        b.contract.consumes = Some(consumes);
        let mut bench = Bench::new([node("a", &[]), b], reviewed());
        bench.run_with(rejecting(Blocker {
            required_inputs: vec![input.clone()],
            ..Blocker::default()
        }));
        assert_eq!(bench.reasons(), reasons);
        assert_eq!(bench.task("b").reworks.review as usize, 1 - reasons.len());
    }
}
