//! Property-tests a policy on random plans in the simulator. Its argument is the policy's number of
//! reworks: try 0, and proptest shrinks the failure to a small plan and a seed.

use std::error::Error;

use omac_core::manifest::{Contract, Node, Plan};
use omac_core::sim::{Odds, Simulation};
use omac_core::{Policy, Retries, build};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};

fn main() -> Result<(), Box<dyn Error>> {
    let reworks = std::env::args().nth(1).map_or(Ok(6), |number| number.parse())?;
    let policy = build!(Policy {
        workers: vec!["ada".into()],
        reviewers: vec!["bob".into()],
        max_parallel: 3,
        silent_reviews: 5,
        retries: build!(Retries { worker: reworks, ci: reworks, review: reworks, merge: reworks }),
    });
    // What you expect of your agents and your machine, in percent.
    let odds = build!(Odds { agent_fails: 5, bug: 15, conflict: 10, duplicate: 5, crash: 2 });

    let cases = (prop::collection::vec(any::<Index>(), 1..12), any::<u64>());
    // The same cases on every run, and no file of past failures.
    let config = ProptestConfig {
        failure_persistence: None,
        rng_seed: RngSeed::Fixed(1),
        ..ProptestConfig::default()
    };
    TestRunner::new(config).run(&cases, |(parents, seed)| {
        let plan = Plan::new(parents.iter().enumerate().map(node))?;
        let mut simulation = Simulation::new(plan, policy.clone(), odds, seed);
        // This checks omac's own invariants, after every event.
        simulation.run()?;
        // These are yours.
        let overview = simulation.state().overview();
        prop_assert!(overview.converged, "a person is needed: {:?}", overview.attention);
        prop_assert!(simulation.now() < 8 * 3_600_000, "it takes more than a working day");
        Ok(())
    })?;
    println!("the policy holds");
    Ok(())
}

/// The node `number`, which waits for an earlier one unless it picks itself.
fn node((number, pick): (usize, &Index)) -> Node {
    let parent = Some(pick.index(number + 1)).filter(|&parent| parent < number);
    build!(Node {
        id: format!("n{number}"),
        blocked_by: parent.iter().map(|parent| format!("n{parent}")).collect(),
        contract: build!(Contract { verification_commands: vec![format!("test {number}").into()] }),
    })
}
