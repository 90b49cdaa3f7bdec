//! Landing through pull requests.

use std::sync::Arc;

use omac_core::build;
use omac_core::evidence::CheckResult;
use omac_core::*;

use crate::bench::*;

fn policy() -> Policy {
    build!(Policy {
        requests: Some(build!(Requests { ci_ms: 1000, merge_ms: 1000 })),
        ..reviewed()
    })
}

fn pair() -> Bench {
    Bench::new([node("a", &[]), node("b", &["a"])], policy())
}

fn watches(job: &Job, key: &str) -> bool {
    matches!(job, Job::Request(job) if job.step == RequestStep::Watch && job.node.id == key)
}

fn merges(job: &Job) -> bool {
    matches!(job, Job::Advance(AdvanceJob { request: Some(_), .. }))
}

fn opened(bench: &Bench) -> Vec<&RequestJob> {
    let jobs = bench.issued.iter().filter_map(|job| match job {
        Job::Request(job) => matches!(job.step, RequestStep::Open(_)).then_some(&**job),
        _ => None,
    });
    jobs.collect()
}

/// Runs to the end, with `standing` as what the first `times` waits for node `a` come to.
fn run_seeing(bench: &mut Bench, standing: Standing, mut times: u32) {
    bench.run_with(|job, outcome| {
        if watches(job, "a") && times > 0 {
            times -= 1;
            *outcome = Outcome::Request(standing.clone());
        }
    });
}

fn red() -> Standing {
    Standing::Failed(vec![build!(CheckResult { command: "build".into() })])
}

#[test]
fn the_reviewed_commit_is_offered_with_its_evidence_and_the_merged_one_is_checked() {
    let mut bench = pair();
    bench.run();
    assert!(bench.converged());
    let (open, reviewed) = (opened(&bench)[0], &bench.agent_jobs(Role::Reviewer)[0].candidate);
    assert_eq!(open.step, RequestStep::Open(reviewed.as_ref().unwrap().commit.clone()));
    assert_eq!(&*open.evidence.approval.as_ref().unwrap().0, "bob");
    assert_eq!(&*open.evidence.checked[0].command, "test a");

    let merged = &bench.landings()[0].commit;
    let at = |wanted: &dyn Fn(&Job) -> bool| bench.issued.iter().position(wanted).unwrap();
    let checked = at(&|job| matches!(job, Job::Check(job) if job.commit == *merged));
    assert!(at(&merges) < checked);
    assert!(checked < at(&|job| as_agent(job).is_some_and(|it| it.node.id == "b")));
    assert_eq!(bench.world.requests(), (2, 0));
}

#[test]
fn slow_ci_holds_no_slot_and_no_queue() {
    let nodes = [node("a", &[]), node("b", &[]), node("c", &["b"])];
    let mut bench = Bench::new(nodes, build!(Policy { max_parallel: 1, ..policy() }));
    bench.run_except(|job| watches(job, "a"));
    assert_eq!((bench.status("a"), bench.landed()), (Status::CiCheck, vec!["b", "c"]));
    bench.run();
    assert!(bench.converged());
}

#[test]
fn red_ci_is_reworked_and_reviewed_again_on_the_same_request() {
    let mut bench = pair();
    run_seeing(&mut bench, red(), 1);
    assert!(bench.converged());
    let rework = bench.agent_jobs(Role::Worker)[1];
    assert_eq!(&*rework.setback.as_ref().unwrap().failures()[0].command, "build");
    assert_eq!((bench.task("a").reworks.ci, bench.task("a").runs(Role::Reviewer)), (1, 2));
    assert_eq!(bench.world.requests(), (2, 0));
    let ran = |job: &Job| matches!(job, Job::Check(job) if job.checks.iter().any(|it| &*it.command == "build"));
    assert!(!bench.issued.iter().any(ran), "a hosted check's name is no command");
}

#[test]
fn ci_that_stays_red_is_a_decision_that_a_person_can_waive() {
    let mut bench = pair();
    run_seeing(&mut bench, red(), u32::MAX);
    assert_eq!((bench.reasons(), bench.landed()), (vec!["ci-budget-exhausted".into()], vec![]));
    bench.command("a", Command::Accept).unwrap();
    run_seeing(&mut bench, red(), u32::MAX);
    assert!(bench.converged());
}

#[test]
fn a_request_that_is_closed_or_moved_is_a_decision_and_a_retry_pays_no_agent() {
    let stops = [
        (Standing::Closed, "pull-request-closed"),
        (Standing::Moved("theirs".into()), "delivery-head-moved"),
    ];
    for (standing, code) in stops {
        let mut bench = pair();
        run_seeing(&mut bench, standing, 1);
        bench.restart();
        bench.run();
        assert_eq!(bench.reasons(), [code]);
        assert!(!bench.issued.iter().any(merges));
        bench.command("a", Command::Retry(Retry::default())).unwrap();
        bench.run();
        assert!(bench.converged());
        assert_eq!(
            (bench.task("a").runs(Role::Worker), bench.task("a").runs(Role::Reviewer)),
            (1, 1)
        );
    }
}

#[test]
fn a_merged_commit_that_is_red_is_repaired_before_dependants_start() {
    let (mut bench, mut merged) = (pair(), Vec::new());
    bench.run_with(|job, outcome| match (job, &*outcome) {
        (_, Outcome::Advanced(Advanced::Request(Standing::Merged { commit, .. }))) => {
            merged.push(commit.clone());
        }
        (Job::Check(job), _) if merged.first() == Some(&job.commit) => fail(outcome, "test a"),
        _ => {}
    });
    assert!(bench.converged());
    assert_eq!(bench.landed(), ["a", "a", "b"]);
    let repair = bench.agent_jobs(Role::Worker)[1];
    assert_eq!((&*repair.node.id, &repair.candidate, &repair.request), ("a", &None, &None));
    let Some(Setback::ChecksFailed { on, .. }) = repair.setback.as_deref() else { panic!() };
    assert_eq!(*on, Tree::Landed(merged[0].clone()));
}

#[test]
fn a_merge_at_another_head_is_a_decision() {
    let mut bench = pair();
    bench.run_with(|_, outcome| {
        if let Outcome::Advanced(Advanced::Request(Standing::Merged { head, .. })) = outcome {
            *head = "theirs".into();
        }
    });
    assert_eq!(
        (bench.reasons(), bench.status("b")),
        (vec!["merged-unreviewed".into()], Status::Blocked)
    );
    bench.command("a", Command::Accept).unwrap();
    bench.run();
    assert_eq!((bench.converged(), bench.landed()), (true, vec!["a", "b"]));
}

#[test]
fn a_stale_request_is_offered_again_as_the_queue_has_checked_it() {
    let mut bench = pair();
    run_seeing(&mut bench, Standing::Stale, 1);
    assert!(bench.converged());
    let RequestStep::Open(refreshed) = &opened(&bench)[1].step else { panic!() };
    assert_ne!(*refreshed, bench.task("a").candidate.as_ref().unwrap().commit);
    assert!(
        bench.issued.iter().any(|job| matches!(job, Job::Check(it) if it.commit == *refreshed))
    );
    assert_eq!((bench.task("a").reworks, bench.world.requests()), (Retries::default(), (2, 0)));

    let mut bench = pair();
    run_seeing(&mut bench, Standing::Stale, u32::MAX);
    assert_eq!(bench.reasons(), ["target-keeps-moving"]);
}

#[test]
fn a_wait_that_runs_out_costs_nothing_and_the_next_run_goes_on() {
    let mut bench = pair();
    run_seeing(&mut bench, Standing::Stuck("CI is still running".into()), 1);
    assert_eq!(bench.reasons(), ["pull-request-stuck"]);
    bench.restart();
    bench.run();
    assert_eq!((bench.converged(), bench.task("a").reworks), (true, Retries::default()));
}

#[test]
fn a_merge_whose_answer_was_lost_is_found_and_not_repeated() {
    let mut bench = pair();
    bench.run_except(merges);
    let job = bench.pending[0].clone();
    bench.world.perform(&job);
    bench.restart();
    assert_eq!(bench.command("a", Command::Abandon), Err(CommandError::InDoubt));
    bench.run();
    assert_eq!((bench.converged(), bench.landed()), (true, vec!["a", "b"]));
    assert_eq!(bench.world.requests(), (2, 0));
}

#[test]
fn an_abandoned_nodes_request_is_closed_once() {
    let mut bench = pair();
    run_seeing(&mut bench, red(), u32::MAX);
    bench.command("a", Command::Abandon).unwrap();
    bench.run();
    assert_eq!((bench.converged(), bench.world.requests()), (true, (2, 0)));
    let before = bench.issued.len();
    bench.restart();
    bench.run();
    assert!(!bench.issued[before..].iter().any(|job| matches!(job, Job::Request(_))));
}

#[test]
fn a_request_that_the_worker_opened_is_taken_over_with_the_reviewed_commit() {
    let mut bench = pair();
    bench.drive(
        |job| matches!(job, Job::Request(_)),
        |_, outcome| {
            if let Outcome::Ran(run) = outcome {
                run.request = run.work.as_ref().map(|work| {
                    let (url, change) = ("theirs".into(), work.commit.clone());
                    Arc::new(build!(Request { url, head: "pushed".into(), change }))
                });
            }
        },
    );
    let open = opened(&bench)[0];
    let candidate = open.evidence.candidate.as_ref().unwrap();
    assert_eq!(open.step, RequestStep::Open(candidate.commit.clone()));
    assert_eq!(open.request.as_ref().unwrap().url, "theirs");
}

#[test]
fn an_engine_that_skips_a_step_is_at_fault() {
    let elsewhere = build!(Request { head: "other".into() });
    for standing in [Standing::Passed, Standing::Open(Arc::new(elsewhere))] {
        let mut bench = pair();
        bench.run_with(|job, outcome| {
            if matches!(job, Job::Request(_)) {
                *outcome = Outcome::Request(standing.clone());
            }
        });
        assert_eq!((bench.reasons(), bench.landed()), (vec!["engine-fault".into()], vec![]));
    }
}

#[test]
fn a_merge_onto_someone_elses_red_commit_is_done_once_the_target_is_mended() {
    let policy = build!(Policy { checks: ["lint".into()].into(), ..policy() });
    let (mut bench, mut red) = (Bench::new([node("a", &[]), node("b", &["a"])], policy), vec![]);
    let mut slipped_in = |job: &Job, outcome: &mut Outcome| match (job, &*outcome) {
        (_, Outcome::Advanced(Advanced::Request(Standing::Merged { commit, onto, .. })))
            if red.is_empty() =>
        {
            red = vec![commit.clone(), onto.clone()];
        }
        (Job::Check(job), _) if red.contains(&job.commit) => fail(outcome, "lint"),
        _ => {}
    };
    bench.run_with(&mut slipped_in);
    assert_eq!((bench.status("a"), bench.status("b")), (Status::Blocked, Status::Blocked));
    bench.world.commit("main", &[]);
    bench.restart();
    bench.run_with(&mut slipped_in);
    assert_eq!((bench.converged(), bench.task("a").runs(Role::Worker)), (true, 1));
    assert_eq!(bench.landings()[0].checked_on.as_ref(), Some(&bench.landings()[1].onto));
}

#[test]
fn a_regression_is_traced_to_a_merge_that_was_seen_late() {
    let nodes = [node("x", &[]), node("y", &["x"]), node("a", &["y"]), node("b", &["y"])];
    let mut bench = Bench::new(nodes, policy());
    bench.run_except(|job| watches(job, "a") || watches(job, "b"));
    // A person merges `a`, and omac merges `b` before it hears of that.
    let mut merged = bench.world.squash(&bench.task("a").request.clone().unwrap());
    bench.run_except(|job| watches(job, "a"));
    let watch = bench.pending.pop_front().unwrap();
    let Standing::Merged { commit, later, .. } = &mut merged else { panic!() };
    later.push(bench.landings()[2].commit.clone());
    let red = [commit.clone(), later[0].clone()];
    bench.answer(&watch, Outcome::Request(merged));
    bench.run_with(|job, outcome| match job {
        Job::Check(job) if red.contains(&job.commit) => fail(outcome, "test x"),
        _ => {}
    });
    assert_eq!((bench.converged(), bench.landed()), (true, vec!["x", "y", "b", "a", "a"]));
}

#[test]
fn accepting_a_reworked_change_does_not_waive_hosted_ci_that_it_has_not_had() {
    let mut bench = pair();
    let reviews_again =
        |job: &Job| as_agent(job).is_some_and(|it| it.role == Role::Reviewer && it.attempt == 2);
    bench.drive(reviews_again, |job, outcome| {
        if watches(job, "a") {
            *outcome = Outcome::Request(red());
        }
    });
    bench.command("a", Command::Accept).unwrap();
    run_seeing(&mut bench, red(), u32::MAX);
    assert_eq!((bench.reasons(), bench.landed()), (vec!["beyond-waiver".into()], vec![]));
}

#[test]
fn a_new_review_of_the_change_does_not_vouch_for_a_merge_at_another_head() {
    let mut bench = pair();
    bench.run_with(|_, outcome| {
        if let Outcome::Advanced(Advanced::Request(Standing::Merged { head, .. })) = outcome {
            *head = "theirs".into();
        }
    });
    bench.command("a", Command::RetryReview).unwrap();
    bench.run();
    assert_eq!((bench.converged(), bench.landed()), (true, vec!["a", "a", "b"]));
}
