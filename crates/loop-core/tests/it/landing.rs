//! The merge queue, blame and the closing run.

use omac_core::build;
use omac_core::evidence::CheckStatus;
use omac_core::manifest::Node;
use omac_core::*;

use crate::bench::*;

fn chain() -> [Node; 4] {
    [node("a", &[]), node("b", &["a"]), node("c", &["b"]), node("d", &["c"])]
}

fn with_project_check() -> Policy {
    build!(Policy { checks: ["make lint".into()].into(), ..unreviewed() })
}

#[test]
fn the_merged_tree_passes_own_project_prerequisite_and_concurrent_commands() {
    let nodes = [node("a", &[]), node("b", &["a"]), node("c", &["b"]), node("d", &["b"])];
    let mut bench = Bench::new(nodes, with_project_check());
    bench.run();
    let last = &bench.landings()[3].commit;
    let on_last = bench.issued.iter().filter_map(|job| match job {
        Job::Check(job) if job.commit == *last => {
            Some(job.checks.iter().map(|it| &*it.command).collect::<Vec<_>>())
        }
        _ => None,
    });
    let closing = vec!["make lint", "test a", "test b", "test c", "test d"];
    assert_eq!(
        on_last.collect::<Vec<_>>(),
        [vec!["test d", "make lint", "test b", "test c"], closing]
    );
}

#[test]
fn a_change_that_breaks_its_prerequisite_is_reworked_before_it_lands() {
    let mut bench = Bench::new(chain(), unreviewed());
    bench.run_with(regression("b", "test a", CheckStatus::Failed));
    assert_eq!(bench.landed(), ["a", "b", "c", "d"]);
    assert_eq!(bench.task("b").reworks.ci, 1);
}

#[test]
fn a_command_is_never_run_without_those_that_lead_up_to_it() {
    let mut nodes = chain();
    nodes[0].contract.verification_commands.insert(0, "build a".into());
    let mut bench = Bench::new(nodes, unreviewed());
    bench.run_with(regression("b", "test a", CheckStatus::Failed));
    assert!(bench.converged());
    let mut blaming = 0;
    for job in &bench.issued {
        let Job::Check(job) = job else { continue };
        let place = |command: &str| job.checks.iter().position(|it| &*it.command == command);
        assert!(place("test a").is_none_or(|test| place("build a").is_some_and(|it| it < test)));
        blaming += usize::from(job.fresh);
    }
    assert_eq!(blaming, 1);
}

#[test]
fn the_closing_run_traces_a_failure_to_its_landing_which_is_repaired() {
    let mut bench = Bench::new(chain(), reviewed());
    bench.run_with(regression("c", "test a", CheckStatus::Failed));
    assert_eq!(bench.landed(), ["a", "b", "c", "d", "c"]);
    assert_eq!(["a", "b", "c", "d"].map(|key| bench.task(key).reworks.ci), [0, 0, 1, 0]);
    assert_eq!(bench.task("c").runs(Role::Reviewer), 2);
    assert!(bench.converged());
}

#[test]
fn an_innocent_change_waits_for_the_repair_and_pays_nothing() {
    let [a, b, c, _] = chain();
    let mut bench = Bench::new([a, b, c, node("d", &["c", "a"])], unreviewed());
    bench.run_with(regression("c", "test a", CheckStatus::Failed));
    assert_eq!(bench.landed(), ["a", "b", "c", "c", "d"]);
    assert_eq!(bench.task("d").runs(Role::Worker), 1);
}

#[test]
fn a_regression_that_cannot_be_repaired_never_converges_unless_accepted() {
    let mut bench =
        Bench::new(chain(), build!(Policy { retries: Retries::default(), ..unreviewed() }));
    let mut tweak = regression("c", "test a", CheckStatus::Failed);
    bench.run_with(&mut tweak);
    assert_eq!((bench.converged(), bench.status("c")), (false, Status::Blocked));
    bench.command("c", Command::Accept).unwrap();
    bench.run_with(&mut tweak);
    assert!(bench.converged());
}

#[test]
fn a_red_target_is_one_decision_and_nobody_pays() {
    let mut bench = Bench::new([node("a", &[]), node("b", &[])], with_project_check());
    bench.world.commit("main", &[("make lint", true)]);
    bench.run();
    assert_eq!(bench.reasons(), ["target-red"]);
    assert_eq!([bench.status("a"), bench.status("b")], [Status::Blocked; 2]);

    bench.world.commit("main", &[("make lint", false)]);
    bench.restart();
    bench.run();
    assert!(bench.converged());
    assert_eq!(bench.agent_jobs(Role::Worker).len(), 2);
}

#[test]
fn somebody_elses_commit_that_breaks_a_done_node_ends_convergence() {
    let mut bench = Bench::new(chain(), unreviewed());
    bench.run();
    bench.restart();
    let before = bench.issued.len();
    bench.run();
    assert!(bench.issued[before..].iter().all(|job| matches!(job, Job::Observe(_))));

    bench.world.commit("main", &[("test b", true)]);
    bench.restart();
    bench.run();
    assert_eq!((bench.converged(), bench.reasons()), (false, vec!["target-red".into()]));
    assert_eq!(bench.agent_jobs(Role::Worker).len(), 4);
}

#[test]
fn a_coverage_threshold_is_excused_for_earlier_nodes_only() {
    let mut bench = Bench::new(chain(), unreviewed());
    bench.run_with(regression("b", "test a", CheckStatus::BelowThreshold));
    assert_eq!((bench.converged(), bench.landings().len()), (true, 4));
    assert_eq!(bench.landings()[1].excused[0].excuse, Excuse::CoverageThreshold);

    let mut bench = Bench::new(chain(), unreviewed());
    bench.run_with(|_, outcome| set_status(outcome, "test a", CheckStatus::BelowThreshold));
    assert!(bench.landed().is_empty());
}

#[test]
fn a_superseded_nodes_command_is_excused() {
    let mut nodes = chain();
    nodes[1].contract.supersedes = vec!["a".into()];
    let mut bench = Bench::new(nodes, unreviewed());
    bench.run_with(regression("b", "test a", CheckStatus::Failed));
    assert_eq!((bench.converged(), bench.task("b").reworks.ci), (true, 0));
    assert_eq!(bench.landings()[1].excused[0].excuse, Excuse::Superseded);
}

#[test]
fn a_landing_whose_report_was_lost_does_not_land_twice() {
    let mut bench = Bench::new([node("a", &[])], unreviewed());
    bench.run_except(|job| matches!(job, Job::Advance(_)));
    bench.world.perform(&bench.pending[0]);
    bench.restart();
    assert_eq!(bench.command("a", Command::Abandon), Err(CommandError::InDoubt));
    bench.run();
    assert_eq!(bench.issued.iter().filter(|job| matches!(job, Job::Merge(_))).count(), 1);
    assert_eq!((bench.landed(), bench.converged()), (vec!["a"], true));
}

#[test]
fn a_landing_that_left_the_branch_is_a_decision_and_can_land_again() {
    let mut bench = Bench::new([node("a", &[])], reviewed());
    bench.run();
    let gone = bench.landings()[0].commit.clone();
    let mut reset = |job: &Job, outcome: &mut Outcome| {
        if let (Job::Observe(job), Outcome::Observed(seen)) = (job, outcome) {
            seen.missing = job.landed.iter().filter(|it| **it == gone).cloned().collect();
        }
    };
    bench.restart();
    bench.run_with(&mut reset);
    assert_eq!((bench.converged(), bench.reasons()), (false, vec!["landing-missing".into()]));

    bench.command("a", Command::Retry(Retry::default())).unwrap();
    bench.run_with(&mut reset);
    assert_eq!((bench.converged(), bench.task("a").runs(Role::Worker)), (true, 1));
}

#[test]
fn a_target_that_always_moves_is_given_up_on() {
    let mut bench = Bench::new([node("a", &[])], unreviewed());
    bench.world.odds.race = 100;
    bench.run();
    assert_eq!(bench.reasons(), ["target-keeps-moving"]);
    assert_eq!(bench.task("a").reworks, Retries::default());
}

#[test]
fn results_that_leave_out_a_command_pass_nothing() {
    for checked in [Checked::Results([].into()), Checked::Simulated] {
        let mut bench = Bench::new([node("a", &[])], unreviewed());
        bench.run_with(|_, outcome| {
            if let Outcome::Checked(it) = outcome {
                *it = checked.clone();
            }
        });
        assert_eq!((bench.landings().len(), bench.reasons()), (0, vec!["engine-fault".into()]));
    }
}

#[test]
fn a_held_branch_with_a_long_queue_does_not_stop_the_other_branches() {
    let mut nodes: Vec<_> = (0..12).map(|n| node(&format!("n{n}"), &[])).collect();
    let mut elsewhere = [node("a", &[]), node("b", &["a"])];
    elsewhere.iter_mut().for_each(|node| node.contract.pr_base = Some("next".into()));
    nodes.extend(elsewhere);
    let mut bench = Bench::new(nodes, unreviewed());
    bench.run_except(|job| matches!(job, Job::Advance(_)));
    bench.run_with(|job, outcome| {
        if matches!(job, Job::Advance(job) if job.target.branch == "main") {
            *outcome = Outcome::Fault("the ref is locked".into());
        }
    });
    assert_eq!(bench.status("b"), Status::Done);
}

#[test]
fn a_repaired_node_that_left_the_branch_does_not_land_as_its_repair_alone() {
    let mut bench = Bench::new(chain(), unreviewed());
    bench.run_with(regression("c", "test a", CheckStatus::Failed));
    bench.restart();
    bench.run_with(|job, outcome| {
        if let (Job::Observe(job), Outcome::Observed(seen)) = (job, outcome) {
            seen.missing = job.landed[2..].to_vec();
        }
    });
    for key in ["c", "d"] {
        bench.command(key, Command::Retry(Retry::default())).unwrap();
    }
    bench.run();
    assert!(bench.converged());
    assert_eq!(["c", "d"].map(|key| bench.task(key).runs(Role::Worker)), [3, 1]);
    let last = bench.agent_jobs(Role::Worker).pop().unwrap();
    assert_eq!(last.node.id, "c");
}

#[test]
fn each_node_that_is_red_on_the_final_commit_can_be_accepted_in_turn() {
    let mut bench = Bench::new(chain(), unreviewed());
    bench.run();
    bench.world.commit("main", &[("test a", true), ("test b", true)]);
    bench.restart();
    bench.run();
    for key in ["a", "b"] {
        assert_eq!(bench.reasons(), ["target-red"]);
        bench.command(key, Command::Accept).unwrap();
        bench.delivery.begin_with(0, unreviewed(), Admit::LandingOf(bench.id(key)));
        bench.run();
    }
    bench.restart();
    bench.run();
    assert!(bench.converged());
}
