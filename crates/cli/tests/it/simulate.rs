//! `omac dag simulate`.

use serde_json::json;

use crate::harness::agents::{APPROVE, WRITE};
use crate::harness::{Scratch, files, nodes};

#[test]
fn flags_give_a_forecast_and_nothing_runs_or_is_written() {
    let scratch = Scratch::delivering("a b:a c:a d:b,c", "exit 1", Some(APPROVE), "");
    let before = files(&scratch.repo);
    let flags = "--agent-seconds 60 --review-seconds 30 --agent-cost 0.5";
    let forecast = scratch.dag(&format!("simulate {flags}")).exits(0).json();
    assert_eq!(forecast["seconds"], json!({"median": 270.0, "p90": 270.0}));
    assert_eq!(forecast["cost_usd"], json!({"median": 4.0, "p90": 4.0}));
    assert_eq!(forecast["critical_path"], json!(["a", "b", "d"]));
    let alone = &forecast["by_max_parallel"][0];
    assert_eq!((&alone["max_parallel"], &alone["seconds"]["median"]), (&json!(1), &json!(360.0)));
    insta::assert_snapshot!(
        scratch.omac(&format!("dag simulate .omac/feature.yaml {flags}")).stdout
    );
    assert!(before == files(&scratch.repo));
    scratch.dag("simulate --fail-rate 20").exits(1).says("from 0 to 0.9");
}

#[test]
fn a_seed_repeats() {
    let scratch = Scratch::delivering("a b:a c", WRITE, Some(APPROVE), "");
    let forecast = |flags| scratch.dag(&format!("simulate --runs 30 {flags}")).exits(0).json();
    assert_eq!(forecast("")["basis"]["source"], "defaults");
    assert_eq!(forecast(""), forecast("--seed 0"));
    assert_ne!(forecast("")["by_max_parallel"], forecast("--seed 1")["by_max_parallel"]);
}

#[test]
fn the_journals_give_costs_and_the_order_of_the_next_delivery() {
    let worker = format!(
        r#"{WRITE}; echo $OMAC_NODE >> "$NOTES/order"; [ $OMAC_NODE != slow ] || sleep 3
        echo '{{"usage": {{"cost_usd": 0.25}}}}' > "$OMAC_RESULT""#
    );
    let scratch = Scratch::delivering("a slow", &worker, None, "defaults: {max_parallel: 1}");
    scratch.dag("run").exits(0);
    scratch.write(".omac/next.yaml", nodes("a slow"));
    let forecast = scratch.omac("dag simulate .omac/next.yaml --output json").exits(0).json();
    assert_eq!(
        (&forecast["basis"]["source"], &forecast["cost_usd"]["median"]),
        (&json!("history"), &json!(0.5))
    );
    assert_eq!(forecast["critical_path"], json!(["slow"]));
    scratch.omac("dag run .omac/next.yaml").exits(0);
    assert_eq!(scratch.note("order"), "a\nslow\nslow\na\n");
}
