//! Defects in nodes that are done, and demands beyond a node's boundary.

use std::sync::Arc;

use omac_core::build;
use omac_core::evidence::{Blocker, CheckStatus, Defect, Reproduction, Review};
use omac_core::manifest::Consumed;
use omac_core::sim::BROKEN;
use omac_core::*;

use crate::bench::*;

fn chain() -> Bench {
    Bench::new([node("a", &[]), node("b", &["a"])], reviewed())
}

fn defect(command: &str) -> Defect {
    let repro = Some(build!(Reproduction { command: command.into(), exit_code: None }));
    build!(Defect { suspected_node: "a".into(), repro })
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
    let blocker = build!(Blocker {
        root_cause_key: text(),
        obligation_id: "dimension:execution".into(),
        summary: text(),
        evidence: text(),
        required_fix: text(),
        ..blocker
    });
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
    bench.run_with(rejecting(build!(Blocker { owner, repro })));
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
    let input = build!(Consumed { artifact_id: "api".into(), producer: "a".into() });
    for (consumes, reasons) in
        [(vec![], vec!["contract-boundary-conflict"]), (vec![input.clone()], vec![])]
    {
        let mut b = node("b", &["a"]);
        b.contract.consumes = Some(consumes);
        let mut bench = Bench::new([node("a", &[]), b], reviewed());
        bench.run_with(rejecting(build!(Blocker { required_inputs: vec![input.clone()] })));
        assert_eq!(bench.reasons(), reasons);
        assert_eq!(bench.task("b").reworks.review as usize, 1 - reasons.len());
    }
}

#[test]
fn a_fix_need_not_pass_what_a_later_node_has_been_excused_from() {
    for status in [CheckStatus::Failed, CheckStatus::BelowThreshold] {
        let mut b = node("b", &["a"]);
        b.contract.supersedes.extend((status == CheckStatus::Failed).then(|| "a".into()));
        let mut bench = Bench::new([node("a", &[]), b], reviewed());
        let mut red = regression("b", "test a", status);
        bench.run_with(&mut red);
        bench.delivery.report(0, defect(BROKEN), None).unwrap();
        bench.run_with(&mut red);
        assert_eq!((bench.reasons(), bench.landed().len()), (vec![], 3));
        assert!(bench.converged());
    }
}

#[test]
fn a_fix_goes_ahead_of_other_work_and_does_not_repeat_the_plan_in_the_journal() {
    let rest = (0..8).map(|n| node(&format!("n{n}"), &["a"]));
    let nodes = [node("a", &[]), node("b", &["a"])].into_iter().chain(rest);
    let mut bench = Bench::new(nodes, build!(Policy { max_parallel: 1, ..unreviewed() }));
    bench.run_with(reporting(|attempt| (attempt == 1).then(|| BROKEN.into())));
    assert!(bench.converged());
    let workers = bench.agent_jobs(Role::Worker);
    assert_eq!(workers.iter().position(|job| job.node.id.starts_with("fix.")), Some(3));
    let plans = bench.journal.iter().filter(|it| matches!(it.fact, Fact::Planned { .. }));
    assert_eq!(plans.count(), 1);
    bench.restart();
}

#[test]
fn two_repairs_that_blame_each_other_end_in_a_decision() {
    let nodes = ["a", "b"].map(|id| node(id, &[]));
    let mut bench = Bench::new(nodes, unreviewed());
    bench.run();
    for id in ["a", "b"] {
        let fact = Fact::Moved { task: bench.id(id), to: Stage::Author };
        bench.journal.push(Record::new(bench.now, fact));
    }
    let mut state = State::default();
    bench.journal.iter().for_each(|record| state.replay(record).unwrap());
    bench.delivery = state.into();
    bench.restart();
    bench.run_with(|job, outcome| {
        if let Some(job) = as_agent(job).filter(|job| job.attempt == 2) {
            let suspected_node = if job.node.id == "a" { "b" } else { "a" }.into();
            let defect = build!(Defect { suspected_node, ..defect(BROKEN) });
            let report = Some(serde_json::json!({"defects": [defect]}));
            *outcome =
                Outcome::Ran(Box::new(AgentEnd::Blocked { reason: "?".into(), report }.into()));
        }
    });
    assert_eq!(bench.reasons(), ["defect-fix-generation-cap"; 2]);

    // A person who asks for both fixes gets them.
    for (suspect, reporter) in [("a", "b"), ("b", "a")] {
        let command = format!("{BROKEN} {suspect}");
        let defect = build!(Defect { suspected_node: suspect.into(), ..defect(&command) });
        bench.delivery.report(0, defect, Some(bench.id(reporter))).unwrap();
    }
    bench.run();
    assert!(bench.converged());
}

#[test]
fn a_report_is_not_offered_for_a_defect_in_no_done_node() {
    let mut bench = Bench::new([node("b", &[])], reviewed());
    bench.run_with(reporting(|_| Some(BROKEN.into())));
    let told = bench.delivery.state().overview().attention.remove(0);
    assert_eq!(told.reason_code, "defect-unroutable");
    assert!(!told.remedies.contains(&Remedy::Report(bench.id("b"))));
}

#[test]
fn a_journal_in_which_a_paper_reports_a_defect_is_refused() {
    let mut bench = chain();
    let reporter = Some(bench.delivery.propose(0, Assignment::default(), &main_branch()));
    let fact = Fact::Reported { reporter, by: None, defect: Arc::new(defect(BROKEN)) };
    assert!(bench.delivery.into_state().replay(&Record::new(0, fact)).is_err());
}
