//! The loop itself: on the mock engine with its journal on disk, and with no engine at all.

use std::time::Instant;

use omac_core::{Delivery, Effect, Event, Policy, Target};
use omac_manifest::{Config, Context, Manifest};

use crate::graphs::{MOCK_CONFIG, Shape, manifest};
use crate::measure::{OMAC, Scratch, head, median};

pub const MANIFEST: &str = ".omac/bench.yaml";
const RUN: [&str; 3] = ["dag", "run", MANIFEST];

pub fn project(shape: Shape, nodes: usize) -> Scratch {
    Scratch::new([
        (".omac/config.yaml".into(), MOCK_CONFIG.into()),
        (MANIFEST.into(), manifest(shape, nodes)),
    ])
}

pub fn mock() {
    head(&["Graph", "Nodes", "Time", "Per node", "Peak memory"]);
    let shapes = [Shape::Chain, Shape::Wide, Shape::Layers, Shape::Random];
    let cases = shapes.into_iter().flat_map(|shape| [(shape, 300, 9), (shape, 10_000, 3)]);
    for (shape, nodes, runs) in cases.chain([(Shape::Layers, 100_000, 1)]) {
        let cost = median(runs, || project(shape, nodes).time(OMAC, &RUN));
        let (seconds, each, memory) =
            (cost.seconds, cost.seconds * 1e6 / nodes as f64, cost.megabytes);
        println!("| {shape:?} | {nodes} | {seconds:.3} s | {each:.0} µs | {memory:.0} MB |");
    }
}

pub fn peer() {
    let Some(peer) = std::env::var_os("OMAC_BENCH_OH_MY_MULTICA") else {
        return println!(
            "Skipped: set OMAC_BENCH_OH_MY_MULTICA to the `omac` program of its 1.x line."
        );
    };
    head(&["Graph", "Nodes", "omac", "oh-my-multica 1.x", "Ratio"]);
    let ours = median(9, || project(Shape::Layers, 300).time(OMAC, &RUN)).seconds;
    let theirs = project(Shape::Layers, 300).time(peer, &RUN).seconds;
    println!("| Layers | 300 | {ours:.3} s | {theirs:.1} s | {:.0} |", theirs / ours);
}

/// Answers come from a rehearsal, so that only the core is on the clock.
pub fn core() {
    head(&["Nodes", "Events", "Events a second", "Records a second"]);
    for nodes in [1_000, 100_000] {
        let context = Context::new(&Config::default());
        let plan =
            Manifest::parse(&manifest(Shape::Layers, nodes), MANIFEST.as_ref(), None, &context);
        let plan = plan.unwrap().plan;
        let begin = || {
            let mut delivery = Delivery::default();
            delivery.begin(0, Policy::default());
            delivery.adopt(0, &plan, &Target { branch: "main".into(), cut_from: None }).unwrap();
            delivery
        };
        let (mut rehearsal, mut world, mut rounds) =
            (begin(), omac_core::sim::World::default(), Vec::new());
        loop {
            let answer = |effect| match effect {
                Effect::Start(job) => Some(Event::Finished(job.id(), world.perform(&job))),
                Effect::Cancel(_) => None,
            };
            let events: Vec<_> = rehearsal.poll(0).effects.into_iter().filter_map(answer).collect();
            if rehearsal.is_idle() {
                break;
            }
            events.iter().for_each(|event| rehearsal.handle(0, event.clone()));
            rounds.push(events);
        }
        drop((rehearsal, world));

        let events: usize = rounds.iter().map(Vec::len).sum();
        let (mut delivery, mut records, started) = (begin(), 0, Instant::now());
        for round in rounds {
            records += delivery.poll(0).records.len();
            round.into_iter().for_each(|event| delivery.handle(0, event));
        }
        let rate = |count: usize| count as f64 / started.elapsed().as_secs_f64();
        println!("| {nodes} | {events} | {:.0} | {:.0} |", rate(events), rate(records));
        assert!(delivery.state().overview().converged);
    }
}

pub fn views() {
    let sizes = [10, 1_000, 10_000];
    head(&["Command, on a finished delivery", "10 nodes", "1,000 nodes", "10,000 nodes"]);
    let projects = sizes.map(|nodes| project(Shape::Layers, nodes));
    for project in &projects {
        project.time(OMAC, &RUN);
    }
    let commands: [&[&str]; 7] = [
        &["--version"],
        &["dag", "check", MANIFEST, "--no-review"],
        &["dag", "status", MANIFEST],
        &["dag", "show", MANIFEST],
        &["dag", "list"],
        &["node", "show", MANIFEST, "part-7"],
        &RUN,
    ];
    for args in commands {
        let time = |project| {
            format!("{:.1} ms", median(5, || Scratch::time(project, OMAC, args)).seconds * 1e3)
        };
        let name = args[..args.len().min(2)].join(" ");
        println!("| `{name}` | {} |", projects.each_ref().map(time).join(" | "));
    }
}
