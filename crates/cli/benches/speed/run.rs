//! omac's own share of an `omac run` of one iteration, in the default sandbox.

use crate::measure::{OMAC, Scratch, head, median};

const RUNS: usize = 9;
const AGENT: &str = "echo x > x";
const CHECK: &str = "test -f x";

pub fn overhead() {
    head(&["Files in the repository", "First run in a repository", "A later run"]);
    let config = format!("agents:\n  writer: {{command: [sh, -c, '{AGENT}']}}\n");
    for files in [10, 3000] {
        let project = || Scratch::with_sources(&[(".omac/config.yaml", &config)], files);
        let mut goals = (1..).map(|number| format!("Goal {number}"));
        let mut run = |project: &Scratch| {
            project.time(OMAC, &["run", &goals.next().unwrap(), "--verify", CHECK])
        };
        // Deleting one would slow the disk for the next.
        let projects: Vec<_> = std::iter::repeat_with(project).take(RUNS).collect();
        let mut fresh = projects.iter();
        let first = median(RUNS, || run(fresh.next().unwrap())).seconds;
        let used = &projects[0];
        let later = median(RUNS, || run(used)).seconds;
        let agent = median(RUNS, || used.time("sh", &["-c", AGENT])).seconds;
        let check = median(RUNS, || used.time("bash", &["-c", CHECK])).seconds;
        // The check also runs beside the agent, which adds nothing to the time.
        let [first, later] = [first, later].map(|all| (all - agent - check) * 1000.0);
        println!("| {files} | {first:.0} ms | {later:.0} ms |");
    }
}
