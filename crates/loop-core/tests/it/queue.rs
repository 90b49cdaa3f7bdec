//! Batches, previews and the splitting of what fails.

use std::collections::{BTreeMap, BTreeSet};

use omac_core::build;
use omac_core::evidence::{CheckStatus, Oid};
use omac_core::*;

use crate::bench::*;

const SLOW: &str = "make slow";

fn crowd(count: usize, policy: Policy) -> Bench {
    let policy =
        build!(Policy { max_parallel: count as u32, checks: [SLOW.into()].into(), ..policy });
    Bench::new((0..count).map(|n| node(&format!("n{n}"), &[])), policy)
}

fn runs_of(bench: &Bench, command: &str) -> usize {
    let has = |job: &CheckJob| job.checks.iter().any(|it| &*it.command == command);
    bench.issued.iter().filter(|job| matches!(job, Job::Check(job) if has(job))).count()
}

/// Calls `judge` on each check with the nodes whose first changes are in its commit.
fn by_content(
    mut judge: impl FnMut(&BTreeSet<String>, &mut Outcome),
) -> impl FnMut(&Job, &mut Outcome) {
    let mut holds = BTreeMap::<Oid, BTreeSet<String>>::new();
    let mut firsts = BTreeSet::new();
    move |job, outcome| {
        let mut add = |commit: &Oid, parent: &Oid, node: Option<String>| {
            let mut nodes = holds.get(parent).cloned().unwrap_or_default();
            nodes.extend(node);
            holds.insert(commit.clone(), nodes);
        };
        match (job, &*outcome) {
            (Job::Agent(job), Outcome::Ran(run)) => {
                if let Some(work) = run.work.as_ref().filter(|_| job.attempt == 1) {
                    firsts.insert(work.commit.clone());
                    add(&work.commit, &work.base, Some(job.node.id.clone()));
                }
            }
            (Job::Merge(job), Outcome::Merged(Merged::Clean { commit, onto, .. })) => {
                let first = firsts.contains(&job.candidate.commit);
                add(commit, onto, first.then(|| job.node.id.clone()));
            }
            (Job::Check(CheckJob { commit, .. }) | Job::Inspect(InspectJob { commit, .. }), _) => {
                judge(&holds.get(commit).cloned().unwrap_or_default(), outcome);
            }
            _ => {}
        }
    }
}

fn reworked(bench: &Bench) -> Vec<&str> {
    let tasks = bench.delivery.state().tasks().map(|it| it.1);
    tasks.filter(|task| task.reworks.total() > 0).map(Task::key).collect()
}

#[test]
fn changes_that_are_ready_together_share_the_project_checks() {
    let mut bench = crowd(32, reviewed());
    bench.run();
    assert!(bench.converged());
    assert_eq!(bench.landed().len(), 32);
    assert!(runs_of(&bench, SLOW) <= 4, "{}", runs_of(&bench, SLOW));
    let tip = &bench.landings()[31].commit;
    assert_eq!(bench.landings()[30].checked_on.as_ref(), Some(tip));
    assert_eq!(bench.landings()[31].checked_on, None);
}

#[test]
fn a_red_batch_is_split_and_only_the_culprit_pays() {
    let mut bench = crowd(32, unreviewed());
    bench.run_with(by_content(|nodes, outcome| {
        if nodes.contains("n21") {
            fail(outcome, SLOW);
        }
    }));
    assert!(bench.converged());
    assert_eq!(reworked(&bench), ["n21"]);
    // Two runs for each of five halvings, and what one change and its rework need anyway.
    assert!(runs_of(&bench, SLOW) <= 2 * 5 + 8, "{}", runs_of(&bench, SLOW));
}

#[test]
fn two_changes_that_are_red_only_together_never_both_land() {
    let mut bench = crowd(8, build!(Policy { retries: Retries::default(), ..unreviewed() }));
    bench.run_with(by_content(|nodes, outcome| {
        if nodes.contains("n2") && nodes.contains("n6") {
            fail(outcome, SLOW);
        }
    }));
    assert_eq!(bench.landed().len(), 7);
    assert_eq!((bench.status("n2"), bench.status("n6")), (Status::Done, Status::Blocked));
}

#[test]
fn tests_that_vanish_only_in_the_queue_are_traced_to_their_change() {
    let mut bench = crowd(8, unreviewed());
    let mut gone = by_content(|nodes, outcome| {
        if nodes.contains("n5") {
            find(outcome, "tests/a.py");
        }
    });
    bench.run_with(|job, outcome| match job {
        Job::Inspect(job) if !job.merged => {}
        _ => gone(job, outcome),
    });
    assert!(bench.converged());
    assert_eq!(reworked(&bench), ["n5"]);
}

#[test]
fn a_batch_that_was_landing_at_a_crash_lands_once() {
    let mut bench = crowd(6, unreviewed());
    let doubted = |bench: &Bench| bench.delivery.state()[BranchId(0)].in_doubt.clone();
    while doubted(&bench).len() < 2 {
        bench.poll();
        let job = bench.pending.pop_front().unwrap();
        let outcome = bench.world.perform(&job);
        bench.answer(&job, outcome);
    }
    let batch = doubted(&bench);
    let lowest = bench.delivery.state()[batch[0].task].key().to_owned();
    assert_eq!(bench.command(&lowest, Command::Abandon), Err(CommandError::InDoubt));
    bench.restart();
    bench.run();
    assert!(bench.converged());
    assert_eq!(bench.landed().len(), 6);
    assert!(batch.iter().all(|landing| bench.landings().contains(landing)));
}

#[test]
fn a_change_that_is_given_up_while_its_batch_is_checked_does_not_land() {
    let mut bench = crowd(6, unreviewed());
    bench.run_except(|job| matches!(job, Job::Check(job) if job.node.is_none()));
    bench.command("n4", Command::Abandon).unwrap();
    bench.run();
    assert!(bench.converged());
    assert!(bench.landed().len() == 5 && !bench.landed().contains(&"n4"));
}

#[test]
fn a_change_that_cannot_land_is_found_out_during_its_review() {
    let reviewing = |job: &Job| as_agent(job).is_some_and(|job| job.role == Role::Reviewer);
    let mut bench = crowd(3, reviewed());
    let mut red = by_content(|nodes, outcome| {
        if nodes.contains("n2") {
            fail(outcome, SLOW);
        }
    });
    bench.drive(reviewing, &mut red);
    let reviews: Vec<_> = bench.pending.iter().map(Job::id).collect();
    assert_eq!((reviews.len(), reworked(&bench).len()), (3, 0));

    bench.now = bench.deadline.unwrap();
    bench.drive(reviewing, &mut red);
    assert_eq!(reworked(&bench), ["n2"]);
    assert_eq!(bench.cancelled, [reviews[2]]);
    assert_eq!([bench.status("n0"), bench.status("n1")], [Status::InReview; 2]);
}

#[test]
fn one_closing_run_is_enough_to_find_every_landing_that_broke_something() {
    let link = |n: usize| node(&format!("n{n}"), &[&format!("n{}", n - 1)]);
    let mut bench =
        Bench::new([node("n0", &[])].into_iter().chain((1..12).map(link)), unreviewed());
    // The repair of n5 has to wait for that of n9, which broke its prerequisite.
    let culprits = [("n5", "test n0"), ("n7", "test n1"), ("n9", "test n4")];
    let mut red = culprits.map(|(by, command)| regression(by, command, CheckStatus::Failed));
    bench.run_with(|job, outcome| red.iter_mut().for_each(|red| red(job, outcome)));
    assert!(bench.converged());
    assert_eq!(reworked(&bench), ["n5", "n7", "n9"]);
    let closes = |record: &&Record| {
        matches!(
            record.fact,
            Fact::Started { work: Work::Check { purpose: Purpose::Closing, .. }, .. }
        )
    };
    assert_eq!(bench.journal.iter().filter(closes).count(), 2);
}
