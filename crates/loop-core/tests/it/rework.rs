//! Budgets, reviews and decisions.

use std::sync::Arc;

use omac_core::build;
use omac_core::evidence::{Blocker, Review, Verdict};
use omac_core::*;

use crate::bench::*;

fn allowing(reworks: u32) -> Policy {
    let retries = build!(Retries { worker: reworks, ci: reworks, review: reworks, merge: reworks });
    build!(Policy { retries, ..reviewed() })
}

/// Replaces how each run in `role` ends.
pub fn ending(role: Role, end: impl Fn(&AgentJob) -> AgentEnd) -> impl FnMut(&Job, &mut Outcome) {
    move |job, outcome| {
        if let (Some(job), Outcome::Ran(run)) =
            (as_agent(job).filter(|it| it.role == role), outcome)
        {
            run.end = end(job);
        }
    }
}

fn rejection(job: &AgentJob, cause: &str) -> AgentEnd {
    let blocker = build!(Blocker {
        root_cause_key: cause.into(),
        obligation_id: "dimension:execution".into(),
        summary: "Off by one".into(),
        evidence: "line 3".into(),
        required_fix: "Count from 0".into()
    });
    let review = Review::rejecting(&job.obligations, &job.open_blockers, vec![blocker]);
    AgentEnd::Reviewed(Arc::new(review))
}

#[test]
fn each_budget_allows_exactly_its_number_of_reworks() {
    for reworks in 0..=4 {
        let crash =
            |_: &AgentJob| AgentEnd::Failed { reason: "crashed".into(), tail: String::new() };
        let conflict = |_: &Job, outcome: &mut Outcome| {
            if let Outcome::Merged(merged) = outcome {
                *merged = Merged::Conflict { paths: vec!["a.rs".into()] };
            }
        };
        type Tweak = Box<dyn FnMut(&Job, &mut Outcome)>;
        let ways: [(&str, Tweak); 4] = [
            ("worker", Box::new(ending(Role::Worker, crash))),
            ("ci", Box::new(|_, outcome| fail(outcome, "test a"))),
            ("review", Box::new(ending(Role::Reviewer, |it| rejection(it, &it.id.to_string())))),
            ("merge", Box::new(conflict)),
        ];
        for (budget, tweak) in ways {
            let mut bench = Bench::new([node("a", &[])], allowing(reworks));
            bench.run_with(tweak);
            assert_eq!(bench.task("a").runs(Role::Worker), reworks + 1, "{budget}");
            assert_eq!(bench.reasons(), [format!("{budget}-budget-exhausted")]);
            assert!(bench.landed().is_empty());
        }
    }
}

#[test]
fn a_new_run_does_not_reset_budgets_but_a_retry_does() {
    let mut bench = Bench::new([node("a", &[])], allowing(1));
    bench.run_with(|_, outcome| fail(outcome, "test a"));
    bench.restart();
    bench.run();
    assert_eq!(bench.task("a").runs(Role::Worker), 2);

    let retry = build!(Retry { note: Some("Look at the fixture".into()) });
    bench.command("a", Command::Retry(retry)).unwrap();
    bench.run_with(|_, outcome| fail(outcome, "test a"));
    let jobs = bench.agent_jobs(Role::Worker);
    assert_eq!((jobs.len(), jobs[2].note.as_deref()), (4, Some("Look at the fixture")));
    assert!(
        jobs[2].candidate.is_some() && !jobs[2].setback.as_ref().unwrap().failures().is_empty()
    );
}

#[test]
fn a_raised_budget_lets_an_exhausted_node_go_on() {
    let mut bench = Bench::new([node("a", &[])], allowing(1));
    bench.run_with(|_, outcome| fail(outcome, "test a"));
    bench.restart_with(allowing(2));
    bench.run_with(|_, outcome| fail(outcome, "test a"));
    assert_eq!(bench.task("a").runs(Role::Worker), 3);
}

#[test]
fn iterations_count_failures_of_every_kind() {
    let mut bench =
        Bench::new([node("a", &[])], build!(Policy { max_iterations: Some(2), ..reviewed() }));
    bench.run_with(|_, outcome| fail(outcome, "test a"));
    assert_eq!(
        (bench.task("a").runs(Role::Worker), bench.reasons()),
        (2, vec!["iterations-exhausted".into()])
    );
}

#[test]
fn runs_that_are_always_cut_off_are_bounded() {
    let mut bench = Bench::new([node("a", &[])], reviewed());
    bench.run_with(ending(Role::Worker, |_| AgentEnd::Interrupted));
    assert_eq!(
        (bench.task("a").reworks.total(), bench.reasons()),
        (0, vec!["engine-fault".into()])
    );
}

#[test]
fn a_planner_plans_once_and_every_worker_run_gets_the_plan() {
    let mut bench =
        Bench::new([node("a", &[])], build!(Policy { planner: Some("cy".into()), ..allowing(1) }));
    bench.run_with(|_, outcome| fail(outcome, "test a"));
    assert_eq!(bench.agent_jobs(Role::Planner).len(), 1);
    let plans: Vec<_> =
        bench.agent_jobs(Role::Worker).iter().map(|job| job.plan.is_some()).collect();
    assert_eq!(plans, [true, true]);
}

#[test]
fn the_same_failure_on_an_unchanged_tree_is_pointed_out_once_and_then_stops() {
    let mut bench = Bench::new([node("a", &[])], allowing(10));
    bench.run_with(|job, outcome| {
        fail(outcome, "test a");
        if let (Some(job), Outcome::Ran(run)) = (as_agent(job), outcome) {
            run.edited = job.attempt == 1;
        }
    });
    let told: Vec<_> = bench.agent_jobs(Role::Worker).iter().map(|job| job.unchanged).collect();
    assert_eq!(told, [false, false, true]);
    assert_eq!(bench.reasons(), ["no-progress"]);
}

#[test]
fn no_change_is_not_a_delivery() {
    let mut bench = Bench::new([node("a", &[])], allowing(1));
    bench.run_with(|_, outcome| {
        if let Outcome::Ran(run) = outcome {
            run.work = None;
        }
    });
    assert_eq!(bench.agent_jobs(Role::Worker)[1].setback.as_deref(), Some(&Setback::NoChange));
    assert_eq!(bench.command("a", Command::Accept), Err(CommandError::NoCandidate));
}

#[test]
fn a_crashed_rework_does_not_lose_the_failure_that_it_was_for() {
    let mut bench = Bench::new([node("a", &[])], allowing(1));
    let mut crash_second = ending(Role::Worker, |job| match job.attempt {
        2 => AgentEnd::Failed { reason: "crashed".into(), tail: String::new() },
        _ => AgentEnd::Delivered { summary: None },
    });
    bench.run_with(|job, outcome| {
        fail(outcome, "test a");
        crash_second(job, outcome);
    });
    let third = bench.agent_jobs(Role::Worker)[2];
    assert!(matches!(third.setback.as_deref(), Some(Setback::RunFailed { .. })));
    assert!(matches!(third.standing.as_deref(), Some(Setback::ChecksFailed { .. })));
}

#[test]
fn a_blocker_that_stays_stops_review_and_reaches_the_worker_after_a_retry() {
    let mut bench = Bench::new([node("a", &[])], allowing(10));
    bench.run_with(ending(Role::Reviewer, |job| rejection(job, "off-by-one")));
    assert_eq!(bench.reasons(), ["review-convergence-stalled"]);
    assert_eq!(bench.task("a").runs(Role::Reviewer), 3);

    bench.command("a", Command::Retry(Retry::default())).unwrap();
    bench.run();
    assert_eq!(bench.agent_jobs(Role::Worker)[3].open_blockers.len(), 1);
    assert!(bench.converged());
}

#[test]
fn an_incomplete_review_is_never_a_pass() {
    let mut bench = Bench::new([node("a", &[])], reviewed());
    bench.run_with(ending(Role::Reviewer, |_| {
        AgentEnd::Reviewed(Arc::new(Review::approving(&[], &[])))
    }));
    let reviews = bench.agent_jobs(Role::Reviewer);
    assert!(matches!(reviews[1].setback.as_deref(), Some(Setback::Malformed { .. })));
    assert_eq!(bench.reasons(), ["reviewer-run-no-submit-retry-exhausted"]);

    bench.command("a", Command::RetryReview).unwrap();
    bench.run();
    assert_eq!((bench.task("a").runs(Role::Worker), bench.converged()), (1, true));
}

#[test]
fn nits_pass_unless_the_policy_leaves_them_to_a_person() {
    for decide_nits in [false, true] {
        let mut bench = Bench::new([node("a", &[])], build!(Policy { decide_nits, ..reviewed() }));
        bench.run_with(ending(Role::Reviewer, |job| {
            let (verdict, nits) = (Verdict::PassWithNits, vec!["Rename x".into()]);
            let review =
                build!(Review { verdict, nits, ..Review::approving(&job.obligations, &[]) });
            AgentEnd::Reviewed(Arc::new(review))
        }));
        assert_eq!(bench.converged(), !decide_nits);
        assert_eq!(bench.command("a", Command::AcceptNits).is_ok(), decide_nits);
        bench.run();
        assert!(bench.converged());
        assert_eq!(bench.task("a").runs(Role::Reviewer), 1);
    }
}

#[test]
fn a_blocked_worker_is_a_decision_and_gets_its_answer() {
    let mut bench = Bench::new([node("a", &[]), node("b", &["a"])], unreviewed());
    let blocked = |_: &AgentJob| AgentEnd::Blocked { reason: "Which port?".into(), report: None };
    bench.run_with(ending(Role::Worker, blocked));
    assert_eq!(bench.reasons(), ["worker-decision-required"]);

    let answer = || Command::Retry(build!(Retry { answer: Some("8080".into()) }));
    assert_eq!(bench.command("b", answer()), Err(CommandError::NotAsked));
    bench.command("a", answer()).unwrap();
    bench.run();
    assert_eq!(bench.agent_jobs(Role::Worker)[1].answer.as_deref(), Some("8080"));
    assert_eq!(bench.command("a", Command::Abandon), Err(CommandError::Done));
}

#[test]
fn accepting_lands_the_last_candidate_as_a_recorded_waiver() {
    let mut bench = Bench::new([node("a", &[]), node("b", &["a"])], allowing(0));
    bench.run_with(|_, outcome| fail(outcome, "test a"));
    bench.command("a", Command::Accept).unwrap();
    bench.run_with(|_, outcome| fail(outcome, "test a"));
    assert!(bench.converged());
    let waived = [Excused::new("test a", Excuse::Waived)];
    assert_eq!(bench.landings()[0].excused, waived);
    assert_eq!(bench.task("a").runs(Role::Reviewer), 0);
}

#[test]
fn a_waiver_does_not_cover_a_failure_that_the_person_has_not_seen() {
    let mut bench = Bench::new([node("a", &[]), node("b", &["a"])], allowing(0));
    let mut breaks_a = regression("b", "test a", evidence::CheckStatus::Failed);
    let mut tweak = |job: &Job, outcome: &mut Outcome| {
        fail(outcome, "test b");
        breaks_a(job, outcome);
    };
    bench.run_with(&mut tweak);
    bench.command("b", Command::Accept).unwrap();
    bench.run_with(&mut tweak);
    assert_eq!((bench.landed(), bench.reasons()), (vec!["a"], vec!["beyond-waiver".into()]));

    bench.command("b", Command::Accept).unwrap();
    bench.run_with(&mut tweak);
    assert!(bench.converged());
}
