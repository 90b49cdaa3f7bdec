//! What goes to stdout and stderr, and what happens when nobody reads them.

use std::io::Read;
use std::process::Stdio;

use crate::harness::agents::WRITE;
use crate::harness::{Scratch, has_keys, nodes};

#[test]
fn help_is_exit_0_and_a_usage_error_is_exit_1() {
    let scratch = Scratch::without_repository();
    for line in ["", "--help", "dag run -h"] {
        assert!(scratch.omac(line).exits(0).stdout.contains("Usage: omac"));
    }
    let version = format!("omac {}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(scratch.omac("--version").exits(0).stdout, version);
    for line in
        ["dag", "dag stat x", "dag run", "dag run x --max-parallel 0", "dag list --output xml"]
    {
        let output = scratch.omac(line).exits(1);
        assert!(output.stdout.is_empty() && output.stderr.starts_with("Error: "), "{output:?}");
    }
    assert_eq!(scratch.omac("dag list --out json").exits(0).stdout, "[]\n");
}

#[test]
fn json_logs_are_only_json_however_a_command_ends() {
    let worker = format!(
        "echo noise; echo noise >&2; echo $OMAC_ATTEMPT > n; [ $OMAC_NODE = a ] && {WRITE}"
    );
    let reviewer = "if [ $OMAC_ATTEMPT = 1 ]; then review reject; else review pass; fi";
    let more = "retry: {worker: 0}\ndefaults: {coverage_gate: 90}";
    let scratch = Scratch::delivering("a b:a", &worker, Some(reviewer), more);
    let mut events = Vec::new();
    for (line, code) in [
        ("--json-logs dag tick .omac/feature.yaml", 10),
        ("dag run .omac/feature.yaml --log-format json", 20),
        ("dag status .omac/feature.yaml --json-logs", 0),
        ("--log-format json node abandon .omac/feature.yaml b", 0),
        ("--json-logs config set retry.ci 1", 0),
        ("--json-logs node retry .omac/feature.yaml a", 5),
        ("--json-logs dag run absent.yaml", 5),
    ] {
        events.extend(scratch.omac(line).exits(code).events());
    }
    let run = || scratch.call("dag run .omac/feature.yaml").env("OMAC_LOG_FORMAT", "json");
    events.extend(run().run().exits(0).events());
    run().args(["--log-format", "text"]).run().exits(0).says("] 1 of 2 done");

    events.iter().for_each(|event| has_keys(event, "event level timestamp"));
    for (name, keys) in [
        ("dispatch", "node worker"),
        ("review_dispatch", "node reviewer"),
        ("verdict", "node verdict"),
        ("revision", "node gate round max"),
        ("node_done", "node"),
        ("node_failed", "node reason"),
        ("needs_decision", ""),
        ("converged", ""),
        ("notice", "reason"),
        ("error", "reason"),
    ] {
        has_keys(events.iter().find(|it| it["event"] == name).expect(name), keys);
    }
}

/// A mock delivery whose status is larger than a pipe's buffer.
fn large() -> Scratch {
    let scratch = Scratch::without_repository();
    scratch.config("engine: mock");
    let ids: Vec<_> = (0..500).map(|n| format!("{}{n}", "n".repeat(150))).collect();
    scratch.manifest(&nodes(&ids.join(" ")));
    scratch
}

#[test]
fn a_reader_that_leaves_early_changes_no_exit_code() {
    let scratch = large();
    for (line, code) in [("status", 0), ("status --output json", 0), ("tick", 10), ("run", 0)] {
        let mut call = scratch.call(&format!("dag {line} .omac/feature.yaml"));
        let command = call.command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        drop(child.stderr.take());
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(code), "{line}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_cannot_be_stored_is_an_error() {
    let scratch = large();
    let mut call = scratch.call("dag status .omac/feature.yaml");
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let output = call.command.stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("No space left"));
}
