//! Delivers three nodes with `omac-core` alone.

use omac_core::manifest::{Contract, Node, Plan};
use omac_core::{Delivery, Effect, Event, Job, Policy, Target, build, sim};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let node = |id: &str, after: &[&str]| {
        let blocked_by = after.iter().map(|id| id.to_string()).collect();
        let verification_commands = vec![format!("make test-{id}").into()];
        let contract = build!(Contract { verification_commands });
        build!(Node { id: id.into(), blocked_by, contract })
    };
    let plan = Plan::new([node("api", &[]), node("client", &["api"]), node("docs", &["client"])])?;

    let mut delivery = Delivery::default();
    delivery.begin(0, build!(Policy { workers: vec!["ada".into()] }));
    delivery.adopt(0, &plan, &Target::new("main"))?;

    // A scripted world stands where your agents, checks and git would be.
    let (mut world, mut journal) = (sim::World::default(), Vec::new());
    loop {
        let output = delivery.poll(0);
        journal.extend(output.records); // Store first, then act.
        if delivery.is_idle() {
            break;
        }
        for effect in output.effects {
            let Effect::Start(job) = effect else { continue };
            if let Job::Advance(job) = &job {
                println!("{} lands", job.node.id);
            }
            delivery.handle(0, Event::Finished(job.id(), world.perform(&job)));
        }
    }
    assert!(delivery.state().overview().converged);
    Ok(())
}
