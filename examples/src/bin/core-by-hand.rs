//! Drives `omac-core` with a plain loop: no async runtime, git or database. Half way it throws the
//! delivery away, as a crash would, and goes on from the journal.

use std::error::Error;

use omac_core::manifest::{Contract, Node, Plan};
use omac_core::sim::World;
use omac_core::{Delivery, Effect, Event, Job, Policy, Record, State, Target, build};

fn main() -> Result<(), Box<dyn Error>> {
    // A scripted world stands where your agents, checks and git would be.
    let mut world = World::default();
    let mut journal = Vec::new();

    run(&mut journal, &mut world, Some("client"))?;
    println!("-- a crash --");
    let state = run(&mut journal, &mut world, None)?;
    println!("converged: {}", state.overview().converged);
    Ok(())
}

/// Goes on from `journal`, until there is nothing to do or an agent is due for `crash_at`.
fn run(
    journal: &mut Vec<String>,
    world: &mut World,
    crash_at: Option<&str>,
) -> Result<State, Box<dyn Error>> {
    let mut state = State::default();
    for line in journal.iter() {
        state.replay(&serde_json::from_str::<Record>(line)?)?;
    }
    // The core reads no clock: time is whatever you pass in, in milliseconds.
    let mut now = state.now();
    let mut delivery = Delivery::from(state);
    let (workers, reviewers) = (vec!["ada".into()], vec!["bob".into()]);
    delivery.begin(now, build!(Policy { workers, reviewers }));
    let plan = Plan::new([node("api", &[]), node("client", &["api"])])?;
    delivery.adopt(now, &plan, &Target::new("main"))?;

    loop {
        let output = delivery.poll(now);
        // Store the records first, and only then act on the effects.
        for record in &output.records {
            journal.push(serde_json::to_string(record)?);
        }
        if delivery.is_idle() {
            return Ok(delivery.into_state());
        }
        if output.effects.is_empty() {
            now = output.deadline.unwrap_or(now);
        }
        for effect in output.effects {
            // Jobs end at once here, so there is never one to cancel.
            let Effect::Start(job) = effect else { continue };
            match &job {
                Job::Agent(it) if crash_at == Some(&it.node.id) => return Ok(delivery.into_state()),
                Job::Agent(it) => println!("{}: {} {}", it.node.id, it.role.as_str(), it.agent),
                Job::Advance(it) => println!("{}: lands on {}", it.node.id, it.target.branch),
                _ => {}
            }
            now += 1000;
            delivery.handle(now, Event::Finished(job.id(), world.perform(&job)));
        }
    }
}

fn node(id: &str, after: &[&str]) -> Node {
    let verification_commands = vec![format!("make test-{id}").into()];
    build!(Node {
        id: id.into(),
        blocked_by: after.iter().map(|id| id.to_string()).collect(),
        contract: build!(Contract { verification_commands })
    })
}
