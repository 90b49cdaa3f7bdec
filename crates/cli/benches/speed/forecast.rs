//! How fast `dag simulate` is, and how near it comes to a delivery whose agents sleep.

use serde_json::Value;

use crate::graphs::Shape;
use crate::loop_speed::{MANIFEST, project};
use crate::measure::{OMAC, Scratch, head, median};
use crate::targets::{self, Target, time, within};

/// It sleeps from one to three seconds, by the node's number.
const AGENT: &str = r#"/bin/sleep $((${OMAC_NODE#n} * 7 % 3 + 1)); echo x > "$OMAC_NODE.$0""#;

pub fn all() {
    head(&["`dag simulate --runs 1000`, 100 nodes", "Time"]);
    for (name, shape) in [("Layers of ten", Shape::Layers), ("Random", Shape::Random)] {
        let project = project(shape, 100);
        let cost =
            median(3, || project.time(OMAC, &["dag", "simulate", MANIFEST, "--runs", "1000"]));
        println!("| {name} | {:.2} s |", cost.seconds);
        within(&format!("1,000 simulated runs of 100 nodes ({name})"), cost.seconds, 2.0);
    }
    println!();
    head(&["16 nodes with sleeping agents", "Forecast from an earlier delivery", "Real", "Ratio"]);
    for (name, shape) in [("Layers of ten", Shape::Layers), ("Random", Shape::Random)] {
        let node = |n: usize| {
            let after = Vec::from_iter(shape.prerequisites(n).iter().map(|it| format!("n{it}")));
            let contract =
                format!("{{objective: Write, verification_commands: [test -f n{n}.sh]}}");
            format!("- {{id: n{n}, blocked_by: [{}], contract: {contract}}}\n", after.join(", "))
        };
        let manifest = format!("nodes:\n{}", String::from_iter((0..16).map(node)));
        let config = format!(
            "agents: {{sleeper: {{command: [sh, -c, '{AGENT}']}}}}\nroles: {{workers: [sleeper]}}\n"
        );
        let files = [
            (".omac/config.yaml", &*config),
            (".omac/earlier.yaml", &manifest),
            (".omac/next.yaml", &manifest),
        ];
        let project = Scratch::with_sources(&files, 10);
        // The earlier one has another `max_parallel`, so the forecast is no mere copy of it.
        project.time(OMAC, &["dag", "run", ".omac/earlier.yaml", "--max-parallel", "2"]);
        let said =
            project.output(OMAC, &["dag", "simulate", ".omac/next.yaml", "--output", "json"]).1;
        let forecast =
            serde_json::from_str::<Value>(&said).unwrap()["seconds"]["median"].as_f64().unwrap();
        let real = project.time(OMAC, &["dag", "run", ".omac/next.yaml"]).seconds;
        println!("| {name} | {forecast:.1} s | {real:.1} s | {:.2} |", forecast / real);
        let (work, beside) =
            (format!("Forecast's error ({name})"), format!("Real: {}", time(real)));
        let error = (forecast / real - 1.0).abs();
        targets::row(&work, &time(forecast), &beside, error, Target::AtMost(0.1));
    }
}
