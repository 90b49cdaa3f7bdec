//! Random graphs in a world where everything goes wrong. The simulator checks the promises.

use omac_core::build;
use omac_core::manifest::{Node, Plan};
use omac_core::sim::{Odds, Simulation};
use omac_core::*;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::acceptance::flows;
use crate::bench::{main_branch, node};
use crate::planning::goal;

/// A node whose scope covers what it tampers with, or excludes that, or is not set.
fn scoped(n: usize) -> Node {
    let mut node = node(&format!("n{n}"), &[]);
    node.contract
        .scope_paths
        .extend([Some(node.id.clone()), Some("src".into()), None][n % 3].clone());
    node
}

fn nodes() -> impl Strategy<Value = Vec<Node>> {
    let edges = prop::collection::vec(prop::collection::vec(any::<Index>(), 0..3), 1..12);
    let nodes = edges.prop_map(|edges| {
        let make = |(n, before): (usize, Vec<Index>)| {
            build!(Node {
                blocked_by: before
                    .iter()
                    .filter(|_| n > 0)
                    .map(|it| format!("n{}", it.index(n)))
                    .collect(),
                ..scoped(n)
            })
        };
        edges.into_iter().enumerate().map(make).collect::<Vec<_>>()
    });
    nodes.prop_shuffle()
}

fn policy() -> impl Strategy<Value = Policy> {
    let agents = |count| ["ada", "bob", "cy"].into_iter().take(count).map(Into::into).collect();
    let team = (1..4usize, prop_oneof![Just(0), Just(3)]);
    (1..5u32, [0..4u32, 0..4, 0..4, 0..4], team, any::<bool>(), prop::bool::weighted(0.3)).prop_map(
        move |(max_parallel, [worker, ci, review, merge], (workers, reviewers), lint, forge)| {
            build!(Policy {
                max_parallel,
                retries: build!(Retries { worker, ci, review, merge }),
                workers: agents(workers),
                reviewers: agents(reviewers),
                checks: lint.then(|| "make lint".into()).into_iter().collect(),
                requests: forge.then_some(build!(Requests { ci_ms: 60_000, merge_ms: 60_000 }))
            })
        },
    )
}

fn odds() -> impl Strategy<Value = Odds> {
    let some = |most: u8| prop_oneof![Just(0), 0..most];
    let work = [some(30), some(40), some(60), some(40), some(30), some(30), some(30), some(40)];
    (work, [some(4), some(50), some(4), some(30), some(30), some(60)]).prop_map(|(work, engine)| {
        let [agent_fails, bug, regression, reject, conflict, race, cheat, defect] = work;
        let [fault, duplicate, late, crash, outage, forge] = engine;
        build!(Odds {
            agent_fails,
            bug,
            regression,
            cheat,
            defect,
            reject,
            conflict,
            race,
            forge,
            fault,
            duplicate,
            late,
            crash,
            outage,
            steer: 0,
        })
    })
}

fn simulation(nodes: Vec<Node>, policy: Policy, odds: Odds, seed: u64) -> Simulation {
    Simulation::new(Plan::new(nodes).unwrap(), policy, odds, seed)
}

fn command_for(remedy: Remedy) -> Option<(TaskId, Command)> {
    Some(match remedy {
        Remedy::Retry(task) | Remedy::Answer(task) => (task, Command::Retry(Retry::default())),
        Remedy::RetryReview(task) => (task, Command::RetryReview),
        Remedy::Accept(task) => (task, Command::Accept),
        Remedy::AcceptNits(task) => (task, Command::AcceptNits),
        Remedy::Abandon(task) => (task, Command::Abandon),
        Remedy::Confirm(task) => (task, Command::Confirm(Default::default())),
        Remedy::Reject(task) => (task, Command::Reject("Think again".into())),
        Remedy::OneMoreRound(task) => (task, Command::OneMoreRound(None)),
        Remedy::Release(task) => (task, Command::Release),
        Remedy::RunAgain | Remedy::Amend(_) | Remedy::Report(_) => return None,
        _ => panic!("this test cannot follow {remedy:?}"),
    })
}

/// What a person may do between two runs, offered or not. Whatever is refused changes nothing.
fn meddle(sim: &mut Simulation, nodes: &mut [Node], act: u8, pick: Index) {
    let node = pick.get_mut(nodes);
    let (key, before) = (node.id.clone(), node.clone());
    let branch = node.contract.pr_base.clone().unwrap_or("main".into());
    match act {
        0 => node.contract.objective.push('!'),
        1 => node.contract.verification_commands.push(format!("more {key}").into()),
        2 => node.contract.pr_base = Some("next".into()),
        3 => node.blocked_by.clear(),
        4 => node.reviewer = Some("dee".into()),
        5 | 6 => sim.world.commit(&branch, &[(&format!("test {key}"), act == 5)]),
        7 | 8 => sim.world.commit(&branch, &[("make lint", act == 7)]),
        9 => drop(sim.command(&key, Command::Retry(Retry::default()))),
        10 => drop(sim.command(&key, Command::RetryReview)),
        11 => drop(sim.command(&key, Command::Accept)),
        12 => drop(sim.command(&key, Command::Abandon)),
        13 => sim.policy.reviewers.clear(),
        _ => sim.flows = Some(flows(&["sound", "judged", &key])),
    }
    let plan = Plan::new(nodes.to_vec()).unwrap();
    match Delivery::from(sim.state().clone()).adopt(sim.now(), &plan, &main_branch()) {
        Ok(()) => sim.plan = plan,
        Err(_) => *pick.get_mut(nodes) = before,
    }
}

/// Proposes one change to the plan or the flows, and approves it if it gets that far.
fn amend(sim: &mut Simulation, act: u8, pick: Index) -> Result<(), TestCaseError> {
    let mut nodes: Vec<_> = sim.plan.nodes().iter().map(|node| Node::clone(node)).collect();
    let (key, new) = (pick.get(&nodes).id.clone(), format!("new{}", sim.journal().len()));
    let mut amendment = Amendment::default();
    match act {
        0 => pick.get_mut(&mut nodes).contract.objective.push('!'),
        1 => nodes.push(node(&new, &[&key])),
        2 if nodes.len() > 1 => nodes.retain(|node| node.id != key),
        3 => amendment.resume.push((key, Resume::Authoring)),
        4 => amendment.resume.push((key, Resume::Review)),
        5 => amendment.resume.push((key, Resume::Merging)),
        _ => amendment.flows = Some(flows(&["sound", "judged", &new])),
    }
    let before = sim.state().clone();
    let applied = sim.amend(build!(Amendment { nodes, ..amendment }))?;
    let restarted = applied.map(|impact| impact.restarted).unwrap_or_default();
    for (id, task) in before.tasks().filter(|it| sim.state().find(it.1.key()).is_some()) {
        // A landing that was in doubt may have been settled meanwhile.
        let affected = restarted.iter().any(|it| it.0 == task.key()) || task.stage == Stage::Land;
        prop_assert!(affected || sim.state()[id].stage == task.stage, "{}", task.key());
        prop_assert!(task.stage != Stage::Done || sim.state()[id].stage == Stage::Done);
    }
    Ok(())
}

/// Does what one of the offered remedies says, which must be accepted.
fn remedy(sim: &mut Simulation, pick: Option<Index>) -> Result<(), TestCaseError> {
    let attention = sim.state().overview().attention;
    let remedies: Vec<_> = attention.into_iter().flat_map(|it| it.remedies).collect();
    let chosen = remedies.get(pick.map_or(0, |pick| pick.index(remedies.len().max(1))));
    if let Some((task, command)) = chosen.copied().and_then(command_for) {
        let key = sim.state()[task].key().to_owned();
        prop_assert_eq!(sim.command(&key, command.clone()), Ok(()), "{} {:?}", key, command);
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_promises_hold(nodes in nodes(), policy in policy(), odds in odds(), seed: u64) {
        let mut sim = simulation(nodes, policy.clone(), odds, seed);
        prop_assert_eq!(sim.run(), Ok(()));
        // Counted from the journal, apart from the core's own counters.
        let Retries { worker, ci, review, merge, .. } = policy.retries;
        for (id, _) in sim.state().tasks() {
            let failed = sim.journal().iter().filter(|record| {
                let Fact::SetBack { task, role: Role::Worker, setback, .. } = &record.fact else {
                    return false;
                };
                *task == id && !matches!(**setback, Setback::Upstream { .. })
            });
            prop_assert!(failed.count() as u32 <= worker + ci + review + merge + 1);
        }
        let fixes = sim.state().tasks().filter(|(_, task)| task.added);
        prop_assert!(fixes.count() <= 5);
    }

    #[test]
    fn the_promises_hold_through_commands_during_a_run(
        nodes in nodes(), policy in policy(), odds in odds(), steer in 1..30u8, seed: u64,
    ) {
        let mut sim = simulation(nodes, policy, build!(Odds { steer, ..odds }), seed);
        for _ in 0..3 {
            prop_assert_eq!(sim.run(), Ok(()));
            remedy(&mut sim, None)?;
        }
    }

    #[test]
    fn crashes_outages_races_and_duplicates_alone_cost_nothing(
        nodes in nodes(), policy in policy(), crash in 0..60u8, seed: u64,
    ) {
        let count = nodes.len();
        let odds = build!(Odds { crash, duplicate: 30, race: 10, outage: 10 });
        let mut sim = simulation(nodes, policy, odds, seed);
        prop_assert_eq!(sim.run(), Ok(()));
        prop_assert!(sim.state().overview().converged);
        prop_assert_eq!(sim.state()[BranchId(0)].landings.len(), count);
        prop_assert!(sim.state().tasks().all(|(_, task)| task.reworks == Retries::default()));
    }

    #[test]
    fn every_offered_remedy_is_accepted_and_the_promises_still_hold(
        nodes in nodes(), policy in policy(), odds in odds(), seed: u64,
        picks in prop::collection::vec(any::<Index>(), 8),
    ) {
        let mut sim = simulation(nodes, policy, odds, seed);
        for pick in picks {
            prop_assert_eq!(sim.run(), Ok(()));
            remedy(&mut sim, Some(pick))?;
        }
    }

    #[test]
    fn the_promises_hold_from_a_goal_through_repairs_and_amendments(
        nodes in nodes(), policy in policy(), odds in odds(), seed: u64, [review, confirm]: [bool; 2],
        acts in prop::collection::vec((0..24u8, any::<Index>()), 12),
    ) {
        let mut sim = simulation(nodes, policy, odds, seed);
        sim.goal = Some(build!(Goal { review, confirm, ..goal() }));
        sim.flows = Some(flows(&["sound", "pay", "judged"]));
        for (act, pick) in acts {
            prop_assert_eq!(sim.run(), Ok(()));
            match act {
                0..7 if !sim.state().is_empty() => amend(&mut sim, act, pick)?,
                7 => sim.world.commit("main", &[]),
                _ => remedy(&mut sim, Some(pick).filter(|_| act < 16))?,
            }
        }
    }

    #[test]
    fn crashes_alone_never_keep_a_goal_from_being_accepted(
        nodes in nodes(), policy in policy(), crash in 0..60u8, seed: u64,
    ) {
        let odds = build!(Odds { crash, duplicate: 30, race: 10, outage: 10 });
        let mut sim = simulation(nodes, policy, odds, seed);
        sim.goal = Some(build!(Goal { confirm: false, ..goal() }));
        sim.flows = Some(flows(&["sound", "pay", "judged"]));
        prop_assert_eq!(sim.run(), Ok(()));
        prop_assert!(sim.state().overview().converged);
        prop_assert_eq!(sim.state().acceptance().rounds.len(), 2);
        prop_assert_eq!(sim.state().tasks().filter(|it| it.1.added).count(), 1);
    }

    #[test]
    fn the_promises_hold_through_edits_commands_and_other_peoples_commits(
        mut nodes in nodes(), policy in policy(), odds in odds(), seed: u64,
        acts in prop::collection::vec(prop::collection::vec((0..15u8, any::<Index>()), 1..5), 5),
    ) {
        let mut sim = simulation(nodes.clone(), policy, odds, seed);
        for acts in acts {
            acts.into_iter().for_each(|(act, pick)| meddle(&mut sim, &mut nodes, act, pick));
            prop_assert_eq!(sim.run(), Ok(()));
        }
    }

    #[test]
    fn a_seed_gives_one_journal_and_its_json_gives_one_state(
        nodes in nodes(), policy in policy(), odds in odds(), seed: u64,
    ) {
        let [mut one, mut other] = [(); 2].map(|()| simulation(nodes.clone(), policy.clone(), odds, seed));
        prop_assert_eq!(one.run(), other.run());
        prop_assert_eq!(one.journal(), other.journal());
        let mut state = State::default();
        for record in one.journal() {
            let stored = serde_json::to_string(record).unwrap();
            prop_assert_eq!(state.replay(&serde_json::from_str(&stored).unwrap()), Ok(()));
        }
        prop_assert_eq!(&state, one.state());
    }

    #[test]
    fn a_journal_with_records_missing_is_refused_or_read_but_never_panics(
        nodes in nodes(), odds in odds(), seed: u64, gaps in prop::collection::vec(any::<Index>(), 1..4),
    ) {
        let mut sim = simulation(nodes, crate::bench::reviewed(), odds, seed);
        prop_assert_eq!(sim.run(), Ok(()));
        let mut journal = sim.journal().to_vec();
        for gap in gaps {
            journal.remove(gap.index(journal.len()));
        }
        let mut state = State::default();
        if journal.iter().try_for_each(|record| state.replay(record)).is_ok() {
            let overview = state.overview();
            prop_assert!(!overview.converged || state.tasks().all(|(_, task)| task.stage.is_final()));
        }
    }
}
