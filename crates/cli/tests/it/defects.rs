//! Defects in nodes that are done, and `omac dag followups`, with scripted agents.

use serde_json::{Value, json};

use crate::harness::{Output, Scratch, strings};

/// A fix node's worker writes `fix.a.<hex>.txt`.
const REPRO: &str = "ls fix.a.*";

fn defect(command: &str) -> Value {
    json!({
        "suspected_node": "a", "anchors": ["total"], "expected": "A total", "observed": "None",
        "repro": {"command": command},
    })
}

fn blocked_by(defect: Value) -> Value {
    json!({"blocked": {"summary": "a is wrong", "reason_code": "upstream-defect", "defects": [defect]}})
}

fn entries(scratch: &Scratch, key: &str) -> Vec<Value> {
    let list = scratch.on_manifest("defect list", "").exits(0).json();
    list["entries"].as_array().unwrap().iter().map(|entry| entry[key].clone()).collect()
}

fn report(scratch: &Scratch, text: &str, flags: &str) -> Output {
    scratch.write("defect.yaml", text);
    scratch.on_manifest("defect report", &format!("--report-file defect.yaml {flags}"))
}

/// Asserts that a reviewed fix, with the reproduction as a check, has landed between `a` and `b`.
#[track_caller]
fn is_fixed_for_free(scratch: &Scratch, by: &str) {
    let fix = entries(scratch, "fix_node").pop().unwrap();
    let fix = fix.as_str().unwrap();
    assert_eq!(scratch.landed(), ["a", fix, "b"]);
    assert_eq!(entries(scratch, "reported_by").pop().unwrap(), by);
    assert_eq!(entries(scratch, "state").pop().unwrap(), "fixed");
    let shown = scratch.node("show", fix).exits(0).json();
    assert_eq!(strings(&shown["contract"]["verification_commands"]), ["cat a.txt", REPRO]);
    assert_eq!(shown["evidence"]["review_verdict"], "pass");
    assert_eq!(scratch.node("show", "b").json()["rollback_count"], 0);
}

#[test]
fn a_workers_or_a_reviewers_defect_is_fixed_ahead_of_its_node_at_no_cost() {
    for by in ["worker", "reviewer"] {
        let scratch = Scratch::with_crew("a b:a", "retry: {worker: 0, ci: 0, review: 0}");
        if by == "worker" {
            scratch.answers("b.worker.1", blocked_by(defect(REPRO)));
        } else {
            let owner = format!(r#""owner": "a", "repro": {{"command": "{REPRO}"}}"#);
            let edit = format!("sed -i 's/\"required_fix\"/{owner}, &/' \"$OMAC_RESULT\"");
            scratch.plays("b.reviewer.1", &format!("review reject; {edit}"));
        }
        scratch.on_manifest("dag run", "").exits(0).says("(fix)");
        is_fixed_for_free(&scratch, by);
        let list = scratch.on_manifest("defect list", "").json();
        assert_eq!(
            (&list["used_global"], &list["used_by_reporter"]),
            (&json!(1), &json!({"b": 1}))
        );
    }
}

#[test]
fn a_persons_report_is_reproduced_at_once() {
    let scratch = Scratch::with_crew("a b:a", "");
    scratch.dag("run --max-rounds 2").exits(10);
    let good = defect(REPRO).to_string();
    for (text, flags, why) in [
        ("", "", "it has no defect"),
        ("suspected_node: a", "", "expected: must not be missing"),
        (&good.replace("repro", "repor"), "", "repro"),
        (&good.replace("\"a\"", "b"), "", "`b` is not a node that is done"),
        (&good.replace("\"command", "exit_code: '0', \"command"), "", "must fail while"),
        (&good, "--before a", "it is done"),
        (&good, "--before z", "no node `z`"),
        (&defect("echo All is well").to_string(), "", "| All is well"),
        (&defect("no-such-program").to_string(), "", "not found"),
    ] {
        report(&scratch, text, flags).exits(5).says(why);
    }
    assert_eq!(entries(&scratch, "state"), ["not-reproduced"; 2]);

    let runs = scratch.runs();
    let saved = format!("\u{feff}schema: omac.worker-blocker/v3\r\ndefects:\r\n  - {good}\r\n");
    let first = report(&scratch, &saved, "--before b").exits(0).json();
    assert_eq!(first["entries"][0]["state"], "fixing");
    assert_eq!(report(&scratch, &good, "--before b").exits(0).json(), first);
    assert_eq!(scratch.runs(), runs);
    scratch.dag("run").exits(0);
    is_fixed_for_free(&scratch, "person");
}

#[test]
fn a_defect_that_does_not_reproduce_goes_back_to_its_reporter() {
    let scratch = Scratch::with_crew("a b:a", "");
    scratch.answers("b.worker.1", blocked_by(defect("echo All is well")));
    scratch.dag("run").exits(0);
    assert_eq!(scratch.landed(), ["a", "b"]);
    assert!(scratch.note("b.worker.2.md").contains("does not show the defect"));
    scratch.on_manifest("defect list", "--output table").says("not-reproduced");
}

#[test]
fn a_defect_that_comes_back_is_a_decision_that_a_person_can_take_up() {
    let scratch = Scratch::with_crew("a b:a", "");
    scratch.answers("b.worker.1", blocked_by(defect(REPRO)));
    scratch.answers("b.worker.2", blocked_by(defect("ls fix.a.*.again.txt")));
    let decision = scratch.stops_for("defect-recurred");
    assert_eq!(entries(&scratch, "state"), ["fixed", "recurred"]);
    scratch.paste(&decision, "defect report").exits(0);
    scratch.dag("run").exits(0);
    assert_eq!(scratch.landed().len(), 4);
}

#[test]
fn followups_are_the_nits_of_what_has_landed() {
    let scratch = Scratch::with_crew("a b", "");
    assert_eq!(scratch.dag("followups").exits(0).json()["followups"], json!([]));
    scratch.plays("b.reviewer", "review pass-with-nits 'A typo.'");
    scratch.dag("run").exits(0);
    let nit = json!({"followup_id": "b#1", "node": "b", "work_item_id": "b", "nit": "A typo."});
    assert_eq!(scratch.dag("followups").json(), json!({"closeout_node": null, "followups": [nit]}));
    scratch.on_manifest("dag followups", "").exits(0).says("b#1       A typo.");
}
