//! The loop itself, on the mock engine with its journal on disk.

use crate::graphs::{MOCK_CONFIG, Shape, manifest, ninja_file};
use crate::measure::{Cost, OMAC, Scratch, head, median};
use crate::targets::{self, Target, time};

pub const MANIFEST: &str = ".omac/bench.yaml";
const RUN: [&str; 3] = ["dag", "run", MANIFEST];

pub fn project(shape: Shape, nodes: usize) -> Scratch {
    Scratch::new([
        (".omac/config.yaml".into(), MOCK_CONFIG.into()),
        (MANIFEST.into(), manifest(shape, nodes)),
    ])
}

fn deliver(shape: Shape, nodes: usize, runs: usize) -> Cost {
    median(runs, || project(shape, nodes).time(OMAC, &RUN))
}

pub fn mock() {
    head(&["Graph", "300 nodes", "10,000 nodes", "100,000 nodes", "Last step", "Peak memory"]);
    let (mut steepest, mut most_memory) = ([1.0; 2], 0.0_f64);
    for shape in [Shape::Chain, Shape::Wide, Shape::Layers, Shape::Random] {
        let costs = [(300, 9), (10_000, 5), (100_000, 1)].map(|it| deliver(shape, it.0, it.1));
        // A child's peak counts from this process's own, so that of a small run says nothing.
        let (cells, megabytes) = (costs.map(|it| time(it.seconds)), costs[2].megabytes);
        let [_, usual, large] = costs.map(|it| it.seconds);
        println!(
            "| {shape:?} | {} | {:.1} | {megabytes:.0} MB |",
            cells.join(" | "),
            large / usual
        );
        if large / usual > steepest[0] / steepest[1] {
            steepest = [large, usual];
        }
        most_memory = most_memory.max(megabytes);
    }
    let ([large, usual], work) = (steepest, "Mock `dag run`, 100,000 nodes, worst graph");
    let beside = format!("10,000 nodes: {}", time(usual));
    targets::row(work, &time(large), &beside, large / usual, Target::AtMost(12.0));
    let memory = format!("{most_memory:.0} MB");
    targets::row("Its peak memory", &memory, "1 GB", most_memory / 1e3, Target::AtMost(1.0));
}

pub fn peer() {
    let Some(peer) = std::env::var_os("OMAC_BENCH_OH_MY_MULTICA") else {
        return println!(
            "Skipped: set OMAC_BENCH_OH_MY_MULTICA to the `omac` program of its 1.x line."
        );
    };
    let ours = deliver(Shape::Layers, 300, 9).seconds;
    let theirs = project(Shape::Layers, 300).time(peer, &RUN).seconds;
    let (work, beside) =
        ("Mock `dag run`, 300 nodes", format!("oh-my-multica 1.x: {}", time(theirs)));
    targets::row(work, &time(ours), &beside, theirs / ours, Target::AtLeast(1000.0));
}

pub fn ninja() {
    let Some(ninja) = std::env::var_os("OMAC_BENCH_NINJA") else {
        return println!("Skipped: set OMAC_BENCH_NINJA to the whole path of `ninja`.");
    };
    for (nodes, name) in [(1_000, "1,000"), (10_000, "10,000")] {
        let ours = deliver(Shape::Layers, nodes, 5).seconds;
        let project = Scratch::new([("build.ninja".into(), ninja_file(Shape::Layers, nodes))]);
        let theirs = median(3, || project.time(&ninja, &["-j4"])).seconds;
        let (work, beside) =
            (format!("Mock `dag run`, {name} nodes"), format!("ninja: {}", time(theirs)));
        targets::row(&work, &time(ours), &beside, ours / theirs, Target::AtMost(0.5));
    }
}
