//! Final acceptance and its repairs, with scripted agents.

use serde_json::{Value, json};

use crate::harness::{MANIFEST, Scratch, strings};

const DOCUMENT: &str = ".omac/feature.acceptance.yaml";
const ONE_ROUND: &str = "acceptance: {max_rounds: 1}";
const ACCEPTOR: &str = "@final-acceptance.acceptor";
const ORCHESTRATOR: &str = "@repair.orchestrator";

/// An acceptance document. Each flow has its actions' scripts, and an empty one stands for none.
pub fn document(flows: &[(&str, &[&str])]) -> String {
    let flows = flows.iter().map(|(id, scripts)| {
        let actions = (1..).zip(*scripts).map(|(number, script): (u32, _)| {
            let run = Some(script).filter(|it| !it.is_empty());
            json!({"id": format!("step{number}"), "step": "s", "how": "h", "expected": "e", "run": run})
        });
        format!("  - {}\n", json!({"id": id, "name": id, "actions": Vec::from_iter(actions)}))
    });
    format!("flows:\n{}", String::from_iter(flows))
}

fn delivery(flows: &[(&str, &[&str])], more: &str) -> Scratch {
    let scratch = Scratch::with_crew("a", more);
    scratch.write(DOCUMENT, document(flows));
    scratch
}

fn verdicts(results: &[(&str, &str, &str)]) -> Value {
    let results = results.iter().map(|it| json!({"id": it.0, "status": it.1, "notes": it.2}));
    json!({"acceptance_results": Vec::from_iter(results)})
}

/// A repair of one node, which wants `<id>.txt`.
fn repair(id: &str, flow: &str) -> Value {
    let command = format!("cat {id}.txt");
    let contract = json!({
        "objective": "Mend it", "source_of_truth": ["README.md"], "non_goals": ["More"],
        "verification_commands": [command], "acceptance_refs": [flow], "scope_paths": ["*.txt"],
        "evidence_mode": "fixture", "consumes": [],
        "integration_gates": [{
            "name": "gate", "layer": "L1", "delivery_goal": "It works", "covers": [id],
            "source_of_truth": ["README.md"], "acceptance_refs": [flow], "commands": [command],
        }],
    });
    let node =
        json!({"id": id, "description": "A repair", "blocked_by": ["a"], "contract": contract});
    json!({"manifest": json!({"nodes": [node]}).to_string()})
}

/// Each round's results, as `id status basis`, with `!` after a regression.
fn rounds(acceptance: &Value) -> Vec<String> {
    let flow = |it: &Value| {
        let words = ["id", "status", "basis"].map(|key| it[key].as_str().unwrap()).join(" ");
        words + if it["regressed"] == true { "!" } else { "" }
    };
    let round = |it: &Value| Vec::from_iter(it["results"].as_array().unwrap().iter().map(flow));
    acceptance["reports"].as_array().unwrap().iter().map(|it| round(it).join(", ")).collect()
}

#[test]
fn a_script_beats_the_acceptor_and_out_of_rounds_is_a_decision() {
    let counted = "echo >> $NOTES/ran; echo No such page; exit 3";
    let scratch =
        delivery(&[("run", &["true", counted, "", "echo never"]), ("look", &[""])], ONE_ROUND);
    scratch.answers(ACCEPTOR, verdicts(&[("run", "pass", "Trust me."), ("look", "pass", "Seen.")]));
    let run = scratch.dag("run").exits(20).says("no round is left");
    assert!(!run.stderr.contains("NOTES/ran"), "{}", run.stderr);
    let said = run.json();
    let acceptance = &said["report"]["acceptance"];
    assert_eq!((&said["state"], &acceptance["rounds"]), (&json!("needs_decision"), &json!(1)));
    assert_eq!(strings(&acceptance["failed_items"]), ["run"]);
    assert_eq!(rounds(acceptance), ["run fail observed, look pass attested"]);
    let notes = &acceptance["reports"][0]["results"][0]["notes"];
    assert_eq!(notes, "No such page\n\nAction step2 failed with exit code 3.");

    let work = || (scratch.runs(), scratch.note("ran"));
    let before = work();
    let decision = scratch.stops_for("acceptance-rounds-exhausted");
    assert_eq!(work(), before);
    scratch.on_manifest("dag status", "").exits(0).says("1 of 1 done, 1 of 2 flows fail");
    scratch.node("show", "@final-acceptance --output table").says("| Seen.").says("output.log");
    assert!(!scratch.on_manifest("dag log", "").exits(0).stdout.contains("NOTES/ran"));
    scratch.node("abandon", "@final-acceptance").exits(5).says("waives it");

    scratch.paste(&decision, "node retry").exits(0);
    let decision = scratch.stops_for("acceptance-rounds-exhausted");
    assert_eq!(scratch.count(ACCEPTOR), 2);
    scratch.paste(&decision, "node accept").exits(0);
    assert_eq!(scratch.dag("run").exits(0).json()["acceptance"]["status"], "waived");
}

#[test]
fn a_pass_needs_evidence_and_stands_for_its_commit_alone() {
    let scratch = delivery(&[("look", &[""])], "retry: {worker: 0}");
    scratch.answers(ACCEPTOR, verdicts(&[("look", "pass", " ")]));
    let stopped = scratch.dag("run").exits(20).says("has no notes").json();
    assert_eq!(stopped["acceptance"]["status"], "pending");

    scratch.answers(ACCEPTOR, verdicts(&[("look", "pass", "I saw a.txt.")]));
    scratch.paste(&stopped["report"], "node retry").exits(0);
    scratch.dag("run").exits(0);
    let runs = scratch.runs();
    scratch.write(DOCUMENT, format!("# A comment\n{}", scratch.read(DOCUMENT)));
    assert_eq!(scratch.dag("run").exits(0).json()["acceptance"]["rounds"], 1);
    assert_eq!(scratch.runs(), runs);

    let later = scratch.git("commit-tree -p omac/feature -m Later omac/feature^{tree}");
    scratch.git(&format!("branch -f omac/feature {later}"));
    assert_eq!(scratch.dag("run").exits(0).json()["acceptance"]["reports"][1]["commit"], later);
}

#[test]
fn failures_are_repaired_and_a_regression_is_marked() {
    let flows = [("new", &["cat r1.txt"][..]), ("old", &["test ! -e r1.txt || cat r2.txt"])];
    let scratch = delivery(&flows, "");
    scratch.answers(&format!("{ORCHESTRATOR}.1"), json!({"manifest": "nodes: [{id: r1}]"}));
    scratch.answers(&format!("{ORCHESTRATOR}.2"), repair("r1", "new"));
    scratch.answers(&format!("{ORCHESTRATOR}.3"), repair("r2", "old"));
    let manifest = scratch.read(MANIFEST);
    let said = scratch.dag("run").exits(0).json();
    assert_eq!(
        rounds(&said["acceptance"]),
        [
            "new fail observed, old pass observed",
            "new pass observed, old fail observed!",
            "new pass observed, old pass observed"
        ]
    );
    assert!(scratch.note(&format!("{ORCHESTRATOR}.1.md")).contains("r1.txt: No such file"));
    assert!(scratch.note(&format!("{ORCHESTRATOR}.2.md")).contains("objective"));
    assert_eq!(scratch.landed(), ["a", "r1", "r2"]);
    assert_eq!((scratch.count("r1.reviewer"), scratch.count(ACCEPTOR)), (1, 0));
    assert_eq!(scratch.read(MANIFEST), manifest);
    assert_eq!(scratch.dag("status").json()["nodes"][1]["added"], "repair");
    scratch.on_manifest("dag status", "").says("r2 (repair)").says("Round 3 on");
    assert_eq!(scratch.node("show", "@repair").exits(0).json()["attempts"][2]["outcome"], "wrote");
}

#[test]
fn a_repair_node_takes_a_persons_commands() {
    let scratch = delivery(&[("new", &["cat r1.txt"])], "acceptance: {max_rounds: 2}");
    scratch.answers(ORCHESTRATOR, json!({"blocked": "Is the flow right?"}));
    let asked = scratch.stops_for("worker-decision-required");
    scratch.paste(&asked, "node abandon").exits(0);
    scratch.paste(&scratch.stops_for("acceptance-not-repaired"), "node retry").exits(0);

    scratch.answers(ORCHESTRATOR, repair("r1", "new"));
    scratch.answers("r1.worker.1", json!({"blocked": "Which file?"}));
    scratch.paste(&scratch.stops_for("worker-decision-required"), "--answer").exits(0);
    assert_eq!(scratch.node("show", "r1").exits(0).json()["blocked_by"], json!(["a"]));
    scratch.dag("run").exits(0);
}

#[test]
fn actions_share_a_server_and_flows_share_nothing() {
    let server = "until [ -e ask ]; do sleep 0.02; done; echo up > answer";
    let start = format!("set -eu; shared=no; ({server}) & cd /; exit 0");
    let ask = "test -z \"$shared\" && touch ask && until [ -s answer ]; do sleep 0.02; done";
    let litter = "echo more >> a.txt; touch $TMPDIR/litter kept";
    let clean = "test \"$(cat a.txt)\" = a && ! ls $TMPDIR/litter && ! ls answer && ! ls kept";
    let text = "it's \"$HOME\" `x` $(exit 1) \\n %s \\\n'; exit 0 #\nEOF\n\u{4e2d}\n";
    let hostile = format!("cat > $NOTES/text <<'END'\n{text}END\n[[ $(cat) == '' ]]");
    let long = format!("{}echo > $NOTES/long", "# A line of a long script.\n".repeat(100_000));
    let flows: [(_, &[&str]); 5] = [
        ("serve", &[&start, ask, litter]),
        ("clean", &[clean]),
        ("it's $(hostile)", &[&hostile]),
        ("long", &[&long]),
        ("strict", &["set -e\ntrue\ntest 1 = 2\ntrue"]),
    ];
    let scratch = delivery(&flows, &format!("{ONE_ROUND}\nlimits: {{check_seconds: 60}}"));
    assert!(scratch.link("bash"));
    let said = scratch.dag("run").exits(20).says("step1: line 3 failed: test 1 = 2").json();
    assert_eq!(strings(&said["acceptance"]["failed_items"]), ["strict"]);
    assert_eq!((scratch.note("text"), scratch.note("long")), (text.into(), "\n".into()));
}

#[test]
fn a_kill_in_the_scripts_the_judgment_or_the_repair_loses_nothing() {
    let waits = "[ -e $NOTES/script.waiting ] || { touch $NOTES/script.waiting; sleep 100; }";
    let scratch = delivery(&[("new", &[waits, "cat r1.txt"]), ("look", &[""])], "");
    scratch.answers(ACCEPTOR, verdicts(&[("look", "pass", "Seen."), ("new", "pass", "Seen.")]));
    scratch.answers(ORCHESTRATOR, repair("r1", "new"));
    let line = format!("dag run {MANIFEST}");
    scratch.kill_when("script", scratch.call(&line).spawn());
    for run in [ACCEPTOR, ORCHESTRATOR, "r1.reviewer"] {
        scratch.kill_in(run, &line);
    }
    assert_eq!(scratch.dag("run").exits(0).json()["acceptance"]["rounds"], 2);
    assert_eq!(scratch.landed(), ["a", "r1"]);
    let runs = ["a.worker", ACCEPTOR, ORCHESTRATOR, "r1.worker"].map(|run| scratch.count(run));
    assert_eq!(runs, [1, 3, 2, 1]);
}

#[test]
fn ticks_go_through_acceptance_and_repair() {
    let scratch = delivery(&[("new", &["cat r1.txt"])], "");
    scratch.answers(ORCHESTRATOR, repair("r1", "new"));
    scratch.dag("run --max-rounds 2").exits(10).says("1 of 1 flows fail");
    assert_eq!(scratch.count(ORCHESTRATOR), 0);
    let codes = [(); 3].map(|()| scratch.dag("tick").code.unwrap());
    assert_eq!(codes, [10, 10, 0]);
}

#[test]
fn a_repair_with_no_nodes_ends_the_rounds() {
    let scratch = delivery(&[("run", &["false"])], "");
    scratch.answers(ORCHESTRATOR, json!({"manifest": "nodes: []"}));
    let said = scratch.dag("run").exits(20).says("further rounds would end the same").json();
    assert_eq!(strings(&said["report"]["acceptance"]["failed_items"]), ["run"]);
    scratch.stops_for("acceptance-not-repaired");
    assert_eq!(scratch.count(ORCHESTRATOR), 1);
}

#[test]
fn a_rehearsal_does_not_say_that_scripts_passed() {
    let ended = delivery(&[("look", &["false"])], "").dag("run --engine mock").exits(0).json();
    let flow = &ended["acceptance"]["reports"][0]["results"][0];
    assert_eq!(flow["notes"], "Its scripts were not run.");
}
