//! `omac-core` with no engine and no journal.

use std::time::Instant;

use omac_core::sim::World;
use omac_core::{Delivery, Effect, Event, Policy};
use omac_manifest::Plan;

use crate::graphs::{Shape, plan};
use crate::measure::{Cost, head, median};
use crate::targets::{self, Target};

const WANTED: f64 = 2e6;

pub fn begin(plan: &Plan, max_parallel: u32) -> Delivery {
    let (mut delivery, mut policy) = (Delivery::default(), Policy::default());
    policy.max_parallel = max_parallel;
    delivery.begin(0, policy);
    delivery.adopt(0, plan, &omac_core::Target::new("main")).unwrap();
    delivery
}

/// The events that follow each poll of a delivery of `plan`.
fn rehearse(plan: &Plan) -> Vec<Vec<Event>> {
    let (mut delivery, mut world, mut rounds) = (begin(plan, 4), World::default(), Vec::new());
    loop {
        let answer = |effect| match effect {
            Effect::Start(job) => Some(Event::Finished(job.id(), world.perform(&job))),
            _ => None,
        };
        let events: Vec<_> = delivery.poll(0).effects.into_iter().filter_map(answer).collect();
        if delivery.is_idle() {
            return rounds;
        }
        events.iter().for_each(|event| delivery.handle(0, event.clone()));
        rounds.push(events);
    }
}

/// Answers come from a rehearsal, so that only the core is on the clock.
pub fn events() {
    head(&["Nodes", "Events", "Events a second", "Records a second"]);
    for (nodes, runs) in [(100, 99), (1_000, 25), (10_000, 5), (100_000, 3)] {
        let plan = plan(Shape::Layers, nodes);
        let rounds = rehearse(&plan);
        let (events, mut records) = (rounds.iter().map(Vec::len).sum::<usize>(), 0);
        let run = || {
            let (mut delivery, rounds) = (begin(&plan, 4), rounds.clone());
            let started = Instant::now();
            records = 0;
            for round in rounds {
                records += delivery.poll(0).records.len();
                round.into_iter().for_each(|event| delivery.handle(0, event));
            }
            let seconds = started.elapsed().as_secs_f64();
            assert!(delivery.state().overview().converged);
            Cost { seconds, megabytes: 0.0 }
        };
        let seconds = median(runs, run).seconds;
        let [rate, recorded] = [events, records].map(|count| count as f64 / seconds);
        println!("| {nodes} | {events} | {rate:.0} | {recorded:.0} |");
        let (work, ours) =
            (format!("`omac-core` alone, {nodes} nodes"), format!("{:.2} million", rate / 1e6));
        targets::row(
            &work,
            &ours,
            "2 million events a second",
            rate / WANTED,
            Target::AtLeast(1.0),
        );
    }
}
