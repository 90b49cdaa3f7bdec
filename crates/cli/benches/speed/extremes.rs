//! Sizes far from the usual ones. Each case checks its result, and reports time and peak memory.

use serde_json::Value;

use crate::graphs::Shape;
use crate::local;
use crate::loop_speed::project;
use crate::measure::{Cost, OMAC, Scratch, head};
use crate::targets::time;

const RUN: [&str; 2] = ["dag", "run"];

/// It goes on only once all 64 are running.
const MEETS_THE_OTHERS: &str = r#"
: > "$1/$OMAC_NODE"
until set -- "$1" "$1"/*; [ $# -gt 64 ]; do /bin/sleep 0.2; done
echo "$OMAC_NODE" > "$OMAC_NODE.txt"
"#;

fn print(case: &str, Cost { seconds, megabytes }: Cost) {
    println!("| {case} | {} | {megabytes:.0} MB |", time(seconds));
}

/// How many of the files that the nodes write are on the delivery's branch.
fn landed(project: &Scratch) -> usize {
    let names = project.output("git", &["ls-tree", "--name-only", "omac/bench"]).1;
    names.lines().filter(|name| name.ends_with(".txt")).count()
}

pub fn all() {
    head(&["Case", "Time", "Peak memory of the largest process"]);
    many_agents();
    long_output();
    many_files();
    long_journal();
}

fn many_agents() {
    let project = local::project(64, 1_000);
    let meeting = project.home().join("meeting").display().to_string();
    let config = format!(
        "agents: {{writer: {{command: [sh, -c, {MEETS_THE_OTHERS:?}, sh, {meeting:?}]}}}}\n\
         roles: {{workers: [writer]}}\n\
         defaults: {{max_parallel: 64}}\nsandbox: {{writable: [{meeting:?}]}}\n"
    );
    std::fs::write(project.repository().join(".omac/config.yaml"), config).unwrap();
    print("64 agents at once, 1,000 files", project.time(OMAC, &RUN));
    assert_eq!(landed(&project), 64);
}

fn long_output() {
    let project = local::project(1, 10);
    let check = "/usr/bin/yes a line of output | /usr/bin/head -c 1000000000; echo the end";
    project.time(OMAC, &["config", "set", "checks", &format!("[{check:?}]")]);
    print("A check that prints 1 GB", project.time(OMAC, &RUN));
    assert_eq!(landed(&project), 1);
    let kept = project.output("/usr/bin/du", &["-sk", ".git/omac"]).1;
    assert!(kept.split_whitespace().next().unwrap().parse::<u64>().unwrap() < 100_000, "{kept}");
}

fn many_files() {
    let project = local::project(20, 100_000);
    print("20 reviewed nodes, 100,000 files", project.time(OMAC, &RUN));
    assert_eq!(landed(&project), 20);
}

fn long_journal() {
    let project = project(Shape::Layers, 65_000);
    project.time(OMAC, &RUN);
    let (checked, said) = project.output(OMAC, &["dag", "log", "--verify", "--output", "json"]);
    let records = serde_json::from_str::<Value>(&said).unwrap()["records"].as_u64().unwrap();
    assert!(records >= 1_000_000, "{said}");
    print(&format!("`dag log --verify` on a journal of {records} records"), checked);
    for command in
        ["dag status", "dag log", "dag run", "receipt export --output-file ../receipt.json"]
    {
        let args = Vec::from_iter(command.split(' '));
        print(&format!("`{command}` on the same"), project.time(OMAC, &args));
    }
}
