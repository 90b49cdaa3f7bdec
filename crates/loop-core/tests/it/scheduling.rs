//! What starts when.

use omac_core::build;
use omac_core::manifest::{Consumed, Node};
use omac_core::*;

use crate::bench::*;

fn started(bench: &Bench) -> Vec<&str> {
    bench.agent_jobs(Role::Worker).iter().map(|job| job.node.id.as_str()).collect()
}

#[test]
fn the_longest_path_starts_first_and_ties_go_by_manifest_order() {
    let nodes = [node("x", &[]), node("y", &[]), node("a", &[]), node("b", &["a"])];
    let mut bench = Bench::new(nodes, build!(Policy { max_parallel: 2, ..unreviewed() }));
    bench.run_except(|job| as_agent(job).is_some());
    assert_eq!(started(&bench), ["a", "x"]);
}

#[test]
fn jobs_that_a_crash_left_open_keep_to_a_lowered_max_parallel() {
    let mut bench = Bench::new(["a", "b", "c"].map(|id| node(id, &[])), unreviewed());
    bench.run_except(|job| as_agent(job).is_some());
    bench.restart_with(build!(Policy { max_parallel: 1, ..unreviewed() }));
    bench.poll();
    assert_eq!(bench.pending.iter().filter_map(as_agent).count(), 1);
    bench.run();
    assert!(bench.converged());
    assert!(bench.agent_jobs(Role::Worker).iter().all(|job| job.attempt == 1));
}

#[test]
fn a_node_in_its_checks_holds_no_slot() {
    let policy = build!(Policy { max_parallel: 1, ..unreviewed() });
    let mut bench = Bench::new([node("a", &[]), node("b", &[])], policy);
    bench.run_except(|job| matches!(job, Job::Check(_)));
    assert_eq!(started(&bench), ["a", "b"]);
    assert_eq!(bench.status("a"), Status::CiCheck);
}

#[test]
fn a_slot_is_kept_for_a_critical_successor_but_not_for_long() {
    let chain = [node("a", &[]), node("b", &["a"]), node("c", &["b"]), node("d", &["c"])];
    let rest = [node("e", &["d"]), node("x", &[]), node("y", &[]), node("z", &[])];
    let nodes = chain.into_iter().chain(rest);
    let mut bench = Bench::new(nodes, build!(Policy { max_parallel: 2, ..unreviewed() }));
    let finish = |bench: &mut Bench, key: &str| {
        bench.now += 100_000;
        let is_it = |job: &Job| as_agent(job).is_some_and(|job| job.node.id == key);
        bench.run_except(|job| !is_it(job));
    };
    let is_agent = |job: &Job| as_agent(job).is_some();
    bench.run_except(is_agent);
    finish(&mut bench, "a");
    bench.run_except(is_agent);
    finish(&mut bench, "x");
    bench.run_except(is_agent);
    assert_eq!(started(&bench), ["a", "x", "y", "b"]);

    finish(&mut bench, "b");
    assert_eq!(started(&bench).len(), 4, "z would take the slot that c is about to want");
    bench.now = bench.deadline.unwrap();
    bench.poll();
    assert_eq!(started(&bench).last(), Some(&"z"));
}

#[test]
fn reviews_make_way_for_the_last_nodes_and_for_no_earlier_ones() {
    let nodes = ["a", "b", "c", "d", "e", "f"].map(|id| node(id, &[]));
    let mut bench = Bench::new(nodes, build!(Policy { max_parallel: 1, ..reviewed() }));
    let mut order = Vec::new();
    loop {
        bench.run_except(|job| as_agent(job).is_some());
        let Some(job) = bench.pending.pop_front() else { break };
        let agent = as_agent(&job).unwrap();
        let id = &agent.node.id;
        order.push(if agent.role == Role::Reviewer { format!("({id})") } else { id.clone() });
        let outcome = bench.world.perform(&job);
        bench.answer(&job, outcome);
    }
    assert_eq!(order.join(" "), "a b (a) (b) c d e f (c) (d) (e) (f)");
}

#[test]
fn a_failure_blocks_its_dependants_only() {
    let mut bench = Bench::new([node("a", &[]), node("b", &["a"]), node("c", &[])], reviewed());
    bench.run_with(|_, outcome| fail(outcome, "test a"));
    let statuses = ["a", "b", "c"].map(|key| bench.status(key));
    assert_eq!(statuses, [Status::Blocked, Status::Blocked, Status::Done]);
    assert_eq!(bench.delivery.state().overview().blocked_by(bench.id("b")), Some(bench.id("a")));
    assert_eq!(bench.reasons(), ["ci-budget-exhausted"]);
}

#[test]
fn abandoning_releases_dependants_but_not_consumers() {
    let mut consumer = node("c", &["b"]);
    let artifact = build!(Consumed { artifact_id: "api".into(), producer: "a".into() });
    consumer.contract.consumes = Some(vec![artifact]);
    let mut bench = Bench::new([node("a", &[]), node("b", &["a"]), consumer], unreviewed());
    bench.command("a", Command::Abandon).unwrap();
    bench.run();
    assert_eq!(bench.landed(), ["b"]);
    assert_eq!(bench.reasons(), ["producer-abandoned"]);

    bench.command("a", Command::Retry(Retry::default())).unwrap();
    bench.run();
    assert_eq!(bench.landed(), ["b", "a", "c"]);
}

#[test]
fn an_abandoned_node_still_passes_on_its_own_prerequisites() {
    let mut bench =
        Bench::new([node("a", &[]), node("b", &["a"]), node("c", &["b"])], unreviewed());
    bench.command("b", Command::Abandon).unwrap();
    bench.run_except(|job| as_agent(job).is_some());
    assert_eq!(started(&bench), ["a"]);
    bench.run();
    assert!(bench.converged());
}

#[test]
fn nobody_reviews_their_own_work() {
    let both = || vec!["ada".into(), "bob".into()];
    let policy = build!(Policy { workers: both(), reviewers: both() });
    let mut bench = Bench::new([node("a", &[]), node("b", &[])], policy);
    bench.run();
    let pairs = bench.agent_jobs(Role::Reviewer).into_iter();
    let pairs: Vec<_> = pairs.map(|job| (job.worker.as_deref().unwrap(), &*job.agent)).collect();
    assert_eq!(pairs, [("ada", "bob"), ("bob", "ada")]);

    let alone = build!(Node { worker: Some("bob".into()), ..node("a", &[]) });
    let mut bench = Bench::new([alone], reviewed());
    bench.run();
    assert_eq!(bench.reasons(), ["no-independent-reviewer"]);
}

#[test]
fn a_lost_report_frees_the_slot_and_its_late_result_is_ignored() {
    let mut bench = Bench::new([node("a", &[])], unreviewed());
    bench.run_except(|job| as_agent(job).is_some());
    let job = bench.pending.pop_front().unwrap();
    bench.now = bench.deadline.unwrap();
    bench.poll();
    assert_eq!(bench.cancelled, [job.id()]);

    let late = bench.world.perform(&job);
    bench.answer(&job, late);
    bench.run();
    assert_eq!(bench.reasons(), ["engine-fault"]);
    assert_eq!((bench.task("a").reworks, &bench.task("a").candidate), (Retries::default(), &None));
}

#[test]
fn stopping_cancels_jobs_and_costs_nothing() {
    let mut bench = Bench::new([node("a", &[])], unreviewed());
    bench.run_except(|job| as_agent(job).is_some());
    bench.delivery.handle(0, Event::Stop);
    bench.run_with(|_, outcome| {
        if let Outcome::Ran(run) = outcome {
            run.end = AgentEnd::Interrupted;
        }
    });
    assert_eq!(bench.cancelled.len(), 1);

    bench.restart();
    bench.run();
    let again = bench.agent_jobs(Role::Worker)[1];
    assert!(again.interrupted.is_some() && again.candidate.is_none());
    assert_eq!((again.attempt, again.reworks), (2, Retries::default()));
    assert!(bench.converged());
}

#[test]
fn after_a_crash_an_agents_job_is_issued_again_under_its_id() {
    let mut bench = Bench::new([node("a", &[])], unreviewed());
    bench.run_except(|job| as_agent(job).is_some());
    bench.restart();
    bench.run();
    let jobs = bench.agent_jobs(Role::Worker);
    assert_eq!((jobs.len(), jobs[0]), (2, jobs[1]));
    assert!(bench.converged());
}

#[test]
fn the_commands_issued_grow_linearly_with_a_wide_graph() {
    let commands = |nodes: usize| {
        let mut bench = Bench::new((0..nodes).map(|n| node(&format!("n{n}"), &[])), reviewed());
        bench.run();
        assert!(bench.converged());
        let size = |job: &Job| if let Job::Check(job) = job { job.checks.len() } else { 0 };
        bench.issued.iter().map(size).sum::<usize>()
    };
    assert!(commands(1000) < 11 * commands(100));
}

#[test]
fn many_faults_are_listed_once_each() {
    let nodes = (0..20_000).map(|n| node(&format!("n{n}"), &[]));
    let mut bench = Bench::new(nodes, unreviewed());
    bench.run_with(|job, outcome| {
        if as_agent(job).is_some() {
            *outcome = Outcome::Fault(format!("cannot use folder {}", job.id().0 / 2));
        }
    });
    let attention = bench.delivery.state().overview().attention;
    assert!(attention.len() == 10_000 && attention.iter().all(|it| it.tasks.len() == 2));
}
