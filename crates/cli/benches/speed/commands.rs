//! Each command that no other group times, at the usual size and at ten times that.

use crate::graphs::Shape;
use crate::local;
use crate::loop_speed::{MANIFEST, project};
use crate::measure::{OMAC, Scratch, head, median};
use crate::targets::{self, time, within};

const RUNS: usize = 7;

/// On a delivery that the mock engine has finished.
const ON_FINISHED: [&str; 21] = [
    "--version",
    "dag check --no-review",
    "dag status",
    "dag status --output json",
    "dag snapshot",
    "dag show",
    "dag show --output mermaid",
    "dag list",
    "dag decisions",
    "dag followups",
    "dag log",
    "dag log --verify",
    "dag log --output otlp",
    "dag run",
    "dag tick",
    "node show part-7",
    "defect list",
    "receipt export --output-file ../receipt.json",
    "web --export ../page.html",
    "config get",
    "guide",
];

/// On one that has not begun. Each undoes the one before.
const ON_FRESH: [&str; 3] = ["node hold part-7", "node release part-7", "dag simulate --runs 10"];

/// On a real delivery, whose nodes and files both grow.
const ON_REAL: [&str; 7] = [
    "receipt export --output-file ../receipt.json",
    "receipt verify ../receipt.json",
    "node show n7",
    "verify --base HEAD --verify true",
    "doctor",
    "config set defaults.max_parallel 4",
    "clean --dry-run",
];

/// Prints a row for each command, and returns their times at each size.
fn table<const N: usize>(commands: &[&'static str], projects: &[Scratch; N]) -> Vec<Row<N>> {
    let mut rows = Vec::from_iter(commands.iter().map(|&it| (it, [(); N].map(|()| Vec::new()))));
    for _ in 0..RUNS {
        for (command, costs) in &mut rows {
            let args = Vec::from_iter(command.split(' '));
            projects.iter().zip(costs).for_each(|(it, costs)| costs.push(it.time(OMAC, &args)));
        }
    }
    let row = |(command, costs): (_, [Vec<_>; N])| {
        let times = costs.map(|mut costs| median(RUNS, || costs.pop().unwrap()).seconds);
        let growth = times[N - 1] / times[N - 2];
        println!("| `{command}` | {} | {growth:.1} |", times.map(time).join(" | "));
        (command, times)
    };
    rows.into_iter().map(row).collect()
}

type Row<const N: usize> = (&'static str, [f64; N]);

fn growth<const N: usize>(rows: &[Row<N>]) -> impl Iterator<Item = (&'static str, f64, f64)> {
    rows.iter().map(|(command, times)| (*command, times[N - 2], times[N - 1]))
}

pub fn all() {
    head(&["Command", "10 nodes", "100 nodes", "1,000 nodes", "Last step"]);
    let sized = || [10, 100, 1_000].map(|nodes| project(Shape::Layers, nodes));
    let finished = sized();
    finished.iter().for_each(|project| _ = project.time(OMAC, &["dag", "run", MANIFEST]));
    let mock = [table(&ON_FINISHED, &finished), table(&ON_FRESH, &sized())].concat();
    println!();
    head(&["Command", "10 nodes, 1,000 files", "100 nodes, 10,000 files", "Step"]);
    let real = [(10, 1_000), (100, 10_000)].map(|(nodes, files)| local::project(nodes, files));
    real.iter().for_each(|project| _ = project.time(OMAC, &["dag", "run"]));
    let real = table(&ON_REAL, &real);

    for (command, times) in &mock[..3] {
        within(&format!("`{command}`, 10 nodes"), times[0], 0.010);
    }
    within("`dag status`, 1,000 nodes", mock[2].1[2], 0.050);
    targets::steepest("the commands", growth(&mock).chain(growth(&real)));
}
