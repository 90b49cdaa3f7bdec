//! Caps, outages, logins and escalation.

use omac_core::build;
use omac_core::evidence::Usage;
use omac_core::*;

use crate::bench::*;
use crate::rework::ending;

fn capped(dollars: f64) -> Policy {
    build!(Policy { caps: build!(Caps { cost_usd: Some(dollars), tokens: None }), ..unreviewed() })
}

fn dollars(cost: f64) -> Usage {
    build!(Usage { cost_usd: Some(cost) })
}

fn costing(cost: f64) -> impl FnMut(&Job, &mut Outcome) {
    move |_, outcome| {
        if let Outcome::Ran(run) = outcome {
            run.usage = Some(dollars(cost));
        }
    }
}

fn with_profile(name: &str, profile: Profile, mut policy: Policy) -> Policy {
    policy.agents.insert(name.into(), profile);
    policy
}

fn workers(bench: &Bench) -> Vec<&str> {
    bench.agent_jobs(Role::Worker).iter().map(|job| &*job.agent).collect()
}

fn outage(retry_after_ms: Option<u64>) -> AgentEnd {
    AgentEnd::Outage { reason: "overloaded".into(), retry_after_ms }
}

#[test]
fn no_agent_starts_past_the_cap_even_after_a_restart() {
    let nodes = || (0..12).map(|n| node(&format!("n{n}"), &[]));
    let mut bench = Bench::new(nodes(), build!(Policy { max_parallel: 1, ..capped(1.0) }));
    bench.run_with(costing(0.1));
    bench.restart();
    bench.run_with(costing(0.1));
    assert_eq!((bench.landed().len(), bench.reasons()), (10, vec!["spend-cap-reached".into()]));
    assert_eq!(bench.agent_jobs(Role::Worker)[9].allowance.cost_usd, Some(0.1));

    bench.restart_with(capped(2.0));
    bench.run_with(costing(0.1));
    assert!(bench.converged());
}

#[test]
fn running_agents_are_stopped_when_together_they_reach_the_cap() {
    let mut bench = Bench::new([node("a", &[]), node("b", &[])], capped(1.0));
    bench.run_except(|job| as_agent(job).is_some());
    let jobs: Vec<_> = bench.pending.iter().map(Job::id).collect();
    for &job in &jobs {
        assert!(bench.cancelled.is_empty());
        bench.delivery.handle(0, Event::Spending(job, dollars(0.6)));
        bench.poll();
    }
    assert_eq!(bench.cancelled, jobs);
    bench.run_with(ending(Role::Worker, |_| AgentEnd::Interrupted));
    assert_eq!(bench.delivery.state().spent(), dollars(1.2));
    assert_eq!((workers(&bench).len(), bench.reasons()), (2, vec!["spend-cap-reached".into()]));
}

#[test]
fn an_agent_that_reports_no_cost_is_not_run_again_under_a_cap() {
    let nodes = [node("a", &[]), node("b", &[])];
    let mut bench = Bench::new(nodes, build!(Policy { max_parallel: 1, ..capped(1.0) }));
    bench.run();
    bench.restart();
    bench.run();
    assert_eq!((workers(&bench).len(), bench.reasons()), (1, vec!["spend-unmeasured".into()]));

    bench.restart_with(unreviewed());
    bench.run();
    assert_eq!((workers(&bench).len(), bench.converged()), (2, true));
}

#[test]
fn an_outage_pauses_the_provider_for_everyone_and_costs_no_attempt() {
    let shared = || build!(Profile { provider: Some("cloud".into()) });
    let policy = build!(Policy {
        max_parallel: 1,
        workers: vec!["ada".into(), "cy".into()],
        ..unreviewed()
    });
    let policy = with_profile("ada", shared(), with_profile("cy", shared(), policy));
    let mut bench = Bench::new([node("a", &[]), node("b", &[])], policy);
    bench.run_except(|job| as_agent(job).is_some());
    let first = bench.pending.pop_front().unwrap();
    bench.answer(&first, Outcome::Ran(Box::new(outage(Some(60_000)).into())));
    bench.poll();
    assert_eq!((bench.pending.len(), bench.deadline), (0, Some(60_000)));

    bench.run();
    assert!(bench.converged() && bench.delivery.state().pauses().is_empty());
    assert_eq!(bench.task("a").reworks.total(), 0);
}

#[test]
fn an_outage_that_never_ends_is_waited_out_for_a_limited_time() {
    for asked in [None, Some(0), Some(u64::MAX)] {
        let mut bench = Bench::new([node("a", &[])], unreviewed());
        bench.run_with(ending(Role::Worker, move |_| outage(asked)));
        assert_eq!(bench.reasons(), ["capacity-wait-exhausted"]);
        assert!(bench.now <= Policy::default().outage_ms && workers(&bench).len() < 150);
    }
}

#[test]
fn a_fallback_stands_in_during_an_outage() {
    let profile = build!(Profile { fallback: Some("cy".into()) });
    let mut bench = Bench::new([node("a", &[])], with_profile("ada", profile, unreviewed()));
    bench.run_with(ending(Role::Worker, |job| match &*job.agent {
        "ada" => outage(None),
        _ => AgentEnd::Delivered { summary: None },
    }));
    assert_eq!((workers(&bench), bench.now, bench.converged()), (vec!["ada", "cy"], 0, true));
}

#[test]
fn a_refused_login_ends_the_run_at_once() {
    let mut bench = Bench::new([node("a", &[]), node("b", &[])], unreviewed());
    bench.run_with(ending(Role::Worker, |job| match job.node.id.as_str() {
        "a" => AgentEnd::Denied { reason: "log in".into() },
        _ => AgentEnd::Interrupted,
    }));
    assert_eq!((bench.cancelled.len(), bench.reasons()), (1, vec![LOGIN_FAILED.into()]));
}

#[test]
fn a_stronger_agent_takes_over_after_two_failures_unless_it_must_review() {
    for (stronger, expected) in [("cy", ["ada", "ada", "cy", "cy"]), ("bob", ["ada"; 4])] {
        let profile = build!(Profile { escalate_to: Some(stronger.into()) });
        let mut bench = Bench::new([node("a", &[])], with_profile("ada", profile, reviewed()));
        bench.run_with(|_, outcome| fail(outcome, "test a"));
        assert_eq!(workers(&bench), expected);
    }
}
