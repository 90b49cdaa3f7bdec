//! Forecasts, and the order that history gives.

use omac_core::build;
use omac_core::evidence::Usage;
use omac_core::forecast::{Forecaster, History, Rate, Sample};
use omac_core::manifest::{Node, Plan};
use omac_core::sim::{Odds, Simulation};
use omac_core::*;

use crate::bench::*;

fn fresh(nodes: impl IntoIterator<Item = Node>, policy: Policy) -> State {
    Bench::new(nodes, policy).delivery.into_state()
}

fn fixed(work_ms: Millis, review_ms: Millis) -> History {
    let sample = |ms| build!(Sample { ms, usage: build!(Usage { cost_usd: Some(0.5) }) });
    let mut history = History::default();
    history.work = [sample(work_ms)].into_iter().collect();
    history.reviews = [sample(review_ms)].into_iter().collect();
    history
}

fn layers(count: usize) -> Vec<Node> {
    let node = |n: usize| match n.checked_sub(5) {
        Some(before) => node(&format!("n{n}"), &[&format!("n{before}")]),
        None => node(&format!("n{n}"), &[]),
    };
    (0..count).map(node).collect()
}

#[test]
fn fixed_durations_give_the_time_that_arithmetic_does() {
    let history = fixed(60_000, 30_000);
    let nodes = [node("a", &[]), node("b", &["a"]), node("c", &["a"]), node("d", &["b", "c"])];
    let state = fresh(nodes, reviewed());
    let (path, ms) = state.critical_path(|id| history.usual(&state, id));
    assert_eq!(
        (Vec::from_iter(path.iter().map(|&id| state[id].key())), ms),
        (vec!["a", "b", "d"], 270_000)
    );
    let forecaster = Forecaster::new(state, &history, 0);
    let [alone, paired] = [1, 2].map(|slots| forecaster.trial(slots, 0, 0));
    assert_eq!((alone.ms, paired.ms, paired.usage.cost_usd), (360_000, 270_000, Some(4.0)));
}

#[test]
fn rework_costs_what_its_rate_says_and_a_seed_repeats() {
    let mut history = fixed(1000, 1000);
    history.failures = build!(Rate { hits: 1, tries: 2 });
    let forecaster = Forecaster::new(fresh(layers(50), unreviewed()), &history, 0);
    let trials = |seed| Vec::from_iter((0..20).map(|number| forecaster.trial(4, seed, number)));
    let mean = trials(0).iter().filter_map(|it| it.usage.cost_usd).sum::<f64>() / 20.0;
    // Each node takes two runs on average.
    assert!((45.0..55.0).contains(&mean), "{mean}");
    assert!(trials(0).iter().any(|it| it.needed_person));
    assert_eq!(trials(0), trials(0));
    assert_ne!(trials(0), trials(1));
}

#[test]
fn a_forecast_from_one_delivery_fits_the_next() {
    let run = |seed| {
        let odds = build!(Odds { bug: 20, reject: 20 });
        let retries = build!(Retries { worker: 9, ci: 9, review: 9, merge: 9 });
        let policy = build!(Policy { retries, ..reviewed() });
        let nodes = layers(200).into_iter().map(|it| build!(Node { blocked_by: Vec::new(), ..it }));
        let mut sim = Simulation::new(Plan::new(nodes).unwrap(), policy, odds, seed);
        sim.run().unwrap();
        sim
    };
    let (past, next) = (run(1), run(2));
    let history = History::of(past.journal()).unwrap();
    assert!((0.1..0.3).contains(&history.failures.share()), "{:?}", history.failures);
    let nodes = next.plan.nodes().iter().map(|it| Node::clone(it));
    let forecast = Forecaster::new(fresh(nodes, next.policy.clone()), &history, 0).trial(4, 0, 0);
    let ratio = forecast.ms as f64 / next.now() as f64;
    assert!((0.85..1.15).contains(&ratio), "{ratio}");
}

#[test]
fn only_what_is_left_is_forecast() {
    let mut bench =
        Bench::new([node("a", &[]), node("b", &["a"]), node("c", &["b"])], unreviewed());
    bench.run_except(|job| as_agent(job).is_some_and(|it| it.node.id == "b"));
    bench.command("c", Command::Hold(None)).unwrap();
    let history = fixed(60_000, 0);
    let trial = Forecaster::new(bench.delivery.into_state(), &history, 20_000).trial(4, 0, 0);
    assert_eq!((trial.ms, trial.usage.cost_usd), (100_000, Some(1.0)));
}

#[test]
fn with_history_a_slow_node_goes_before_a_longer_chain_of_quick_ones() {
    let nodes = || [node("quick", &[]), node("after", &["quick"]), node("slow", &[])];
    let policy = build!(Policy { max_parallel: 1, ..unreviewed() });
    let mut past = Bench::new(nodes(), policy.clone());
    while !past.converged() {
        past.poll();
        let Some(job) = past.pending.pop_front() else { continue };
        past.now += as_agent(&job).map_or(0, |it| if it.node.id == "slow" { 60_000 } else { 1000 });
        let outcome = past.world.perform(&job);
        past.answer(&job, outcome);
    }
    assert_eq!(past.agent_jobs(Role::Worker)[0].node.id, "quick");

    let mut next = Bench::new(nodes(), policy);
    next.delivery.weigh(0, &History::of(&past.journal).unwrap());
    next.restart();
    next.run();
    assert_eq!(next.landed(), ["slow", "quick", "after"]);
}
