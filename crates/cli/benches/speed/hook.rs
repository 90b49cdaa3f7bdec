//! The hooks as whole processes.

use serde_json::{Value, json};

use crate::measure::{Cost, OMAC, Scratch, head, median};
use crate::targets::{time, within};

const RUNS: usize = 51;
/// For what runs git or the checks.
const SLOW_RUNS: usize = 9;
const LESSONS: usize = 200;
const CONFIG: &str = "checks: [test -f README.md]\nmcp: {allow: [docs]}\n";
const IDLE: [&str; 4] = [
    "`hook stop`, on a tree that it has checked",
    "`hook stop`, after a turn that changed nothing",
    "`hook prompt`, with nothing relevant",
    "`hook pre-tool`",
];
const TASK: &str = "Why does the importer of batch 7 time out?";

pub fn calls() {
    head(&["Median", "10 files", "3,000 files"]);
    let [small, large] = [10, 3000].map(|files| {
        let own = [(".omac/config.yaml", CONFIG), ("README.md", "A project.\n")];
        let project = Scratch::with_sources(&own, files);
        for number in 0..LESSONS {
            let lesson = format!("The importer of batch {number} times out on shard s{number}");
            project.time(OMAC, &["memory", "add", &lesson]);
        }
        hooks(&project)
    });
    for ((what, small), (_, large)) in small.iter().zip(&large) {
        println!("| {what} | {} | {} |", time(small.seconds), time(large.seconds));
    }
    let idle = large.iter().filter(|it| IDLE.contains(&it.0)).map(|it| it.1.seconds);
    within("The slowest hook with nothing to do, 3,000 files", idle.fold(0.0, f64::max), 0.015);
}

fn hooks(project: &Scratch) -> Vec<(&'static str, Cost)> {
    let hook = |event: &str, mut input: Value| {
        input["session_id"] = "benchmark".into();
        let file = project.home().join("input");
        std::fs::write(&file, input.to_string()).unwrap();
        let mut command = project.command(OMAC, &["hook", event]);
        command.stdin(std::fs::File::open(file).unwrap());
        project.time_command(command)
    };
    let (stop, prompt) =
        (|| hook("stop", json!({})), |text| hook("prompt", json!({"prompt": text})));
    let (mut edits, unrelated) = (0, "Rename the login button");
    let mut edit = || {
        edits += 1;
        std::fs::write(project.repository().join("README.md"), edits.to_string()).unwrap();
    };
    // What is timed must be what the row says.
    let row = |what, decision: &str, cost| {
        let (_, log) = project.output(OMAC, &["hook", "log", "--limit=1", "--output=json"]);
        let log: Value = serde_json::from_str(&log).unwrap();
        assert_eq!(log["decisions"][0]["decision"], decision, "{what}: {log:#}");
        (what, cost)
    };
    let tool = || hook("pre-tool", json!({"tool_name": "mcp__docs__read"}));
    vec![
        row(
            "`hook stop`, with a change and a trivial check",
            "passed",
            median(SLOW_RUNS, || (edit(), stop()).1),
        ),
        row(IDLE[0], "passed", median(RUNS, stop)),
        row(IDLE[1], "unchanged", median(RUNS, || (prompt(unrelated), stop()).1)),
        row(IDLE[2], "noted", median(RUNS, || prompt(unrelated))),
        row("`hook prompt`, with memory to add", "recalled", median(RUNS, || prompt(TASK))),
        row(
            "`hook prompt`, after a person's edit",
            "noted",
            median(SLOW_RUNS, || (edit(), prompt(unrelated)).1),
        ),
        row(IDLE[3], "allowed", median(RUNS, tool)),
    ]
}
