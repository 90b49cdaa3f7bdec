//! Who must answer for a finding.

use std::sync::Arc;

use omac_core::build;
use omac_core::evidence::{Finding, FindingKind, Inspection, Measured};
use omac_core::manifest::Node;
use omac_core::*;

use crate::bench::*;

fn scoped(scope: &[&str]) -> Node {
    let mut node = node("a", &[]);
    node.contract.scope_paths = scope.iter().map(|it| it.to_string()).collect();
    node
}

fn tamper(_: &Job, outcome: &mut Outcome) {
    find(outcome, "tests/a.py");
}

fn seeing(seen: Inspection) -> impl FnMut(&Job, &mut Outcome) {
    move |_, outcome| {
        if let Outcome::Inspected(inspected) = outcome {
            *inspected = Inspected::Seen(Arc::new(seen.clone()));
        }
    }
}

#[test]
fn a_finding_within_scope_is_the_reviewers_obligation() {
    let mut bench = Bench::new([scoped(&["src", "tests"])], reviewed());
    bench.run_with(tamper);
    assert!(bench.converged());
    let asked = &bench.agent_jobs(Role::Reviewer)[0].obligations;
    assert_eq!(asked.last().unwrap().obligation_id, "integrity:tests-missing:1");
    assert_eq!(bench.task("a").reworks.total(), 0);
}

#[test]
fn a_finding_outside_scope_is_reworked_and_reaches_no_reviewer() {
    let mut bench = Bench::new([scoped(&["src"])], reviewed());
    bench.run_with(tamper);
    assert_eq!(bench.reasons(), ["ci-budget-exhausted"]);
    assert!(bench.landed().is_empty() && bench.agent_jobs(Role::Reviewer).is_empty());
    let told = bench.agent_jobs(Role::Worker)[1].setback.as_deref();
    assert!(matches!(told, Some(Setback::Findings { may_justify: false, .. })));
}

#[test]
fn without_scope_or_reviewer_the_worker_is_asked_once_and_then_a_person() {
    for (scope, policy) in [(&[][..], reviewed()), (&["tests"][..], unreviewed())] {
        let mut bench = Bench::new([scoped(scope)], policy);
        bench.run_with(tamper);
        assert_eq!(bench.reasons(), ["integrity-finding"]);
        assert_eq!(bench.agent_jobs(Role::Worker).len(), 2);
        let shown = bench.delivery.state().overview().attention.remove(0).output;
        assert_eq!(shown.as_deref(), Some("-def test_a"));
        bench.command("a", Command::Accept).unwrap();
        bench.run_with(tamper);
        assert!(bench.converged());
    }
}

#[test]
fn a_person_may_leave_a_finding_to_the_reviewer() {
    let mut bench = Bench::new([scoped(&[])], reviewed());
    bench.run_with(tamper);
    bench.command("a", Command::RetryReview).unwrap();
    bench.run_with(tamper);
    assert!(bench.converged());
    assert!(
        bench.agent_jobs(Role::Reviewer)[0].obligations.iter().any(|it| it.category == "integrity")
    );
}

#[test]
fn no_scope_lets_a_reviewer_approve_a_credential() {
    let findings = vec![Finding::new(FindingKind::Credential, "a key", vec!["src/a".into()])];
    let mut bench = Bench::new([scoped(&["."])], reviewed());
    bench.run_with(seeing(build!(Inspection { findings })));
    assert!(bench.landed().is_empty() && bench.agent_jobs(Role::Reviewer).is_empty());
}

#[test]
fn accepting_failed_checks_does_not_waive_findings_that_nobody_has_seen() {
    let mut bench = Bench::new([scoped(&["."])], reviewed());
    bench.run_with(|_, outcome| fail(outcome, "test a"));
    bench.command("a", Command::Accept).unwrap();
    bench.run_with(tamper);
    assert_eq!(bench.reasons(), ["beyond-waiver"]);
    bench.command("a", Command::Accept).unwrap();
    bench.run_with(tamper);
    assert!(bench.converged());
}

#[test]
fn what_was_measured_is_not_asked_of_the_reviewer() {
    let mut node = scoped(&[]);
    node.contract.coverage_gate = Some(80.0);
    let (obligation_id, report) = ("coverage:gate".into(), "lcov.info".into());
    let measured = vec![build!(Measured { obligation_id, value: 91.into(), report })];
    for (seen, asked) in [(Vec::new(), true), (measured, false)] {
        let mut bench = Bench::new([node.clone()], reviewed());
        bench.run_with(seeing(build!(Inspection { measured: seen })));
        let obligations = &bench.agent_jobs(Role::Reviewer)[0].obligations;
        assert_eq!(obligations.iter().any(|it| it.category == "coverage"), asked);
    }
}

#[test]
fn an_inspection_knows_the_commands_of_all_that_has_landed() {
    let policy = build!(Policy { checks: ["lint".into()].into(), ..unreviewed() });
    let mut bench = Bench::new([node("a", &[]), node("b", &["a"]), node("c", &["b"])], policy);
    bench.run();
    let last = bench.issued.iter().rev().find_map(|job| match job {
        Job::Inspect(job) if !job.merged => Some(job.others.to_vec()),
        _ => None,
    });
    assert_eq!(last.unwrap(), ["lint", "test a", "test b"].map(Arc::from));
}

fn tamper_once_merged(job: &Job, outcome: &mut Outcome) {
    if matches!(job, Job::Inspect(job) if job.merged) {
        tamper(job, outcome);
    }
}

fn is_review(job: &Job) -> bool {
    as_agent(job).is_some_and(|job| job.role == Role::Reviewer)
}

#[test]
fn a_finding_goes_to_a_person_once_its_reviewer_is_no_longer_configured() {
    let mut bench = Bench::new([scoped(&["tests"])], reviewed());
    bench.run_with(|job, outcome| {
        tamper(job, outcome);
        if is_review(job) {
            *outcome = Outcome::Fault("it is not installed".into());
        }
    });
    bench.restart_with(unreviewed());
    bench.run_with(tamper);
    assert_eq!((bench.landed().len(), bench.reasons()), (0, vec!["integrity-finding".into()]));
}

#[test]
fn an_amendment_does_not_take_a_finding_past_a_person() {
    let mut bench = Bench::new([scoped(&[])], unreviewed());
    bench.run_with(tamper_once_merged);
    assert_eq!(bench.reasons(), ["integrity-finding"]);
    let (nodes, resume) = (vec![scoped(&[])], vec![("a".into(), Resume::Merging)]);
    crate::acceptance::propose(&mut bench, build!(Amendment { nodes, resume }));
    bench.delivery.amend(0, "ok".into()).unwrap();
    bench.run_with(tamper_once_merged);
    assert_eq!((bench.landed().len(), bench.reasons()), (0, vec!["integrity-finding".into()]));
}

#[test]
fn a_second_review_cannot_pass_what_the_queue_found_outside_the_scope() {
    let mut bench = Bench::new([scoped(&["src"])], reviewed());
    bench.run_with(tamper_once_merged);
    assert_eq!(bench.reasons(), ["ci-budget-exhausted"]);
    bench.command("a", Command::RetryReview).unwrap();
    bench.run_with(tamper_once_merged);
    assert_eq!((bench.landed().len(), bench.reasons()), (0, vec!["ci-budget-exhausted".into()]));
}

#[test]
fn a_person_is_told_of_every_finding_that_accepting_would_waive() {
    let mut bench = Bench::new([scoped(&["tests"])], reviewed());
    bench.run_with(|job, outcome| {
        tamper(job, outcome);
        if is_review(job) {
            *outcome = Outcome::Ran(Box::new(AgentEnd::Malformed { errors: vec![] }.into()));
        }
    });
    let told = bench.delivery.state().overview().attention.remove(0);
    assert!(told.remedies.contains(&Remedy::Accept(bench.id("a"))));
    assert!(told.reason.contains("a test is gone"), "{}", told.reason);
}
