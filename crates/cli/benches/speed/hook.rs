//! The hooks as whole processes, and calls of the MCP server.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::Instant;

use serde_json::{Value, json};

use crate::measure::{Cost, OMAC, Scratch, head, median};

const RUNS: usize = 51;
/// For what runs git or the checks.
const SLOW_RUNS: usize = 9;
const LESSONS: usize = 200;
const CONFIG: &str = "checks: [test -f README.md]\nmcp: {allow: [docs]}\n";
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
        [hooks(&project), server(&project)].concat()
    });
    for ((what, small), (_, large)) in small.into_iter().zip(large) {
        println!("| {what} | {:.1} ms | {:.1} ms |", small.seconds * 1e3, large.seconds * 1e3);
    }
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
        row("`hook stop`, on a tree that it has checked", "passed", median(RUNS, stop)),
        row(
            "`hook stop`, after a turn that changed nothing",
            "unchanged",
            median(RUNS, || (prompt(unrelated), stop()).1),
        ),
        row("`hook prompt`, with nothing relevant", "noted", median(RUNS, || prompt(unrelated))),
        row("`hook prompt`, with memory to add", "recalled", median(RUNS, || prompt(TASK))),
        row(
            "`hook prompt`, after a person's edit",
            "noted",
            median(SLOW_RUNS, || (edit(), prompt(unrelated)).1),
        ),
        row("`hook pre-tool`", "allowed", median(RUNS, tool)),
    ]
}

fn server(project: &Scratch) -> Vec<(&'static str, Cost)> {
    let mut command = project.command(OMAC, &["mcp"]);
    let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut id) = (server.stdin.take().unwrap(), 0);
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut ask = |method: &str, params: &Value| {
        id += 1;
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        let started = Instant::now();
        input.write_all(format!("{request}\n").as_bytes()).unwrap();
        let line = lines.next().unwrap().unwrap();
        let seconds = started.elapsed().as_secs_f64();
        let result = serde_json::from_str::<Value>(&line).unwrap()["result"].take();
        assert!(result.is_object() && result["isError"] != true, "{line}");
        Cost { seconds, megabytes: 0.0 }
    };
    let client = json!({"name": "benchmark", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    ask("initialize", &hello);
    let calls = [
        ("MCP `search`", json!({"name": "search", "arguments": {"query": TASK}})),
        ("MCP `brief`", json!({"name": "brief", "arguments": {"task": TASK}})),
        ("MCP `status`", json!({"name": "status"})),
    ];
    let rows = calls.map(|(what, call)| (what, median(RUNS, || ask("tools/call", &call))));
    drop(input);
    assert!(server.wait().unwrap().success());
    rows.into()
}
