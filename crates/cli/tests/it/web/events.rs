//! The stream of changes.

use serde_json::{Value, json};

use super::serve;
use crate::harness::agents::WRITE;
use crate::harness::{MANIFEST, Scratch, nodes};

/// The tiles that a patch holds, as `key status`.
fn tiles(patch: &Value) -> Vec<String> {
    let words = |it: &Value| ["key", "status"].map(|key| it[1][key].as_str().unwrap()).join(" ");
    patch["tiles"]["changed"].as_array().unwrap().iter().map(words).collect()
}

fn has(patch: &Value, tile: &str) -> bool {
    tiles(patch).iter().any(|it| it == tile)
}

#[test]
fn the_whole_delivery_comes_first_and_then_only_what_changes() {
    let worker = format!("pause $OMAC_NODE; {WRITE}");
    let scratch = Scratch::delivering("a b:a", &worker, None, "");
    // Nothing here may wait for the next look.
    let (web, _server) = serve(&scratch, "--refresh 86400");
    let mut events = web.events(MANIFEST);
    let first = events.until("patch", |_| true);
    assert_eq!(first["summary"]["phase"], "new");
    assert_eq!(tiles(&first), ["a todo", "b todo"]);

    let run = scratch.call("dag run").spawn();
    let patch = events.until("patch", |it| has(it, "a in_progress"));
    assert_eq!(tiles(&patch), ["a in_progress"]);
    assert!(patch["summary"].get("name").is_none(), "{patch:#}");
    scratch.write(scratch.notes.join("a.go"), "");
    events.until("patch", |it| has(it, "b in_progress"));

    let mut late = web.events(MANIFEST);
    let whole = late.until("patch", |_| true);
    assert_eq!(tiles(&whole), ["a done", "b in_progress"]);
    assert_eq!(whole["summary"]["phase"], "running");
    assert_eq!(whole["bars"]["length"], whole["bars"]["changed"].as_array().unwrap().len());
    scratch.write(scratch.notes.join("b.go"), "");
    for stream in [&mut events, &mut late] {
        stream.until("patch", |it| it["summary"]["phase"] == "complete");
    }
    run.wait().exits(0);
}

#[test]
fn edits_are_followed_and_a_broken_manifest_leaves_the_last_good_one() {
    let scratch = Scratch::delivering("a", WRITE, None, "");
    let (web, _server) = serve(&scratch, "");
    let mut events = web.events(MANIFEST);
    scratch.manifest(&nodes("a b:a"));
    events.until("patch", |it| has(it, "b todo"));

    scratch.manifest(&nodes("a b:absent"));
    let names_it =
        |it: &Value| it["summary"]["fault"].as_str().is_some_and(|it| it.contains("absent"));
    assert_eq!(events.until("patch", names_it)["tiles"], json!({"length": 2, "changed": []}));
    scratch.manifest(&nodes("a b:a"));
    events.until("patch", |it| it["summary"].get("fault") == Some(&Value::Null));
}

#[test]
fn a_run_that_is_killed_shows_as_stopped_and_the_next_one_is_followed() {
    let scratch = Scratch::delivering("a", &format!("pause a; {WRITE}"), None, "");
    let (web, _server) = serve(&scratch, "--refresh 86400");
    let (mut events, run) = (web.events(MANIFEST), scratch.call("dag run").spawn());
    events.until("patch", |it| has(it, "a in_progress"));
    scratch.kill_when("a", run);
    events.until("patch", |it| it["summary"]["phase"] == "stopped");
    scratch.write(scratch.notes.join("a.go"), "");
    scratch.dag("run").exits(0);
    events.until("patch", |it| it["summary"]["phase"] == "complete");
}

#[test]
fn a_run_that_stays_up_for_a_decision_shows_as_waiting() {
    let scratch = Scratch::delivering("a", WRITE, None, "");
    scratch.node("hold", "a").exits(0);
    let (web, _server) = serve(&scratch, "--refresh 86400");
    let mut events = web.events(MANIFEST);
    let run = scratch.call("dag run --wait-decisions").spawn();
    events.until("patch", |it| it["summary"]["phase"] == "waiting");
    scratch.node("release", "a").exits(0);
    events.until("patch", |it| it["summary"]["phase"] == "complete");
    run.wait().exits(0);
}
