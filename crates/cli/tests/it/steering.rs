//! Holding nodes, steering a delivery while it runs, waiting for decisions, and notifications.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::agents::{APPROVE, WRITE};
use crate::harness::{Running, Scratch, nodes, wait_until};

const RUN: &str = "dag run .omac/feature.yaml";
/// Node `slow` keeps the run going until the test lets it finish.
const WITH_SLOW: &str = r#"[ "$OMAC_NODE" != slow ] || pause slow"#;
const NOTIFY: &str = r#"notify: {command: 'cat >> "$NOTES/told"; echo "$OMAC_EVENT $OMAC_STATE $OMAC_NODE" >> "$NOTES/vars"'}"#;

fn await_status(scratch: &Scratch, key: &str, status: &str) {
    wait_until(status, || scratch.node("show", key).json()["status"] == status);
}

fn await_said(run: &Running, text: &str, times: usize) {
    wait_until(text, || run.stderr().matches(text).count() >= times);
}

fn go(scratch: &Scratch, name: &str) {
    scratch.write(scratch.notes.join(format!("{name}.go")), "");
}

#[test]
fn a_held_node_and_its_dependants_wait_and_are_not_blocked() {
    let scratch = Scratch::delivering("a b:a c", WRITE, None, "");
    let held = scratch.node("hold", "a --reason 'not yet'").exits(0).json();
    assert_eq!((&held["status"], &held["held"]), (&json!("todo"), &json!(true)));
    let run = scratch.dag("run").exits(20).says("omac node release .omac/feature.yaml a").json();
    assert_eq!(
        (&run["state"], &run["done"], &run["failed"]),
        (&json!("held"), &json!(["c"]), &json!([]))
    );
    assert_eq!(run["report"]["held_nodes"], json!([{"key": "a", "reason": "not yet"}]));
    assert_eq!(run["report"]["blocked_downstream"], json!(["b"]));
    assert_eq!(scratch.dag("decisions").json()["decisions"][0]["kind"], "held");
    scratch.omac("dag status .omac/feature.yaml").says("todo (held)");

    scratch.node("hold", "c").exits(5).says("it is done");
    scratch.node("release", "b").exits(5).says("not held");
    assert_eq!(scratch.node("release", "a").exits(0).json()["held"], false);
    scratch.dag("run").exits(0);
}

#[test]
fn a_live_node_is_held_once_when_it_is_ready() {
    let scratch = Scratch::delivering("a", WRITE, None, "dispatch: {hold_live: true}");
    scratch.manifest(&nodes("a b:a c:a").replace("objective:", "evidence_mode: live, objective:"));
    let held =
        |scratch: &Scratch| scratch.dag("run").exits(20).json()["report"]["held_nodes"].clone();
    assert_eq!(held(&scratch).as_array().unwrap().len(), 1);
    assert_eq!(scratch.node("show", "a").json()["attempts"], json!([]));
    scratch.node("release", "a").exits(0);
    // It can be released ahead of its turn.
    scratch.node("release", "b").exits(0);
    assert_eq!(held(&scratch)[0]["key"], "c");
    assert_eq!(scratch.landed(), ["a", "b"]);
}

#[test]
fn hold_release_retry_and_abandon_stop_the_attempt_in_the_running_delivery() {
    let worker = format!(
        "{WITH_SLOW}; {WRITE}; record
        [ $OMAC_NODE != a ] || pause a$OMAC_ATTEMPT"
    );
    let scratch = Scratch::delivering("slow a b:a", &worker, None, "retry: {worker: 0}");
    let run = scratch.call(RUN).spawn();
    let stops = |attempt: usize, verb: &str, rest: &str| {
        scratch.await_note(&format!("a{attempt}.waiting"));
        let said = scratch.node(verb, rest).exits(0).says("The run goes on").json();
        let outcome =
            || scratch.node("show", "a").json()["attempts"][attempt - 1]["outcome"].clone();
        wait_until("the attempt is stopped", || outcome() == "interrupted");
        said
    };
    assert_eq!(stops(1, "hold", "a")["held"], true);
    scratch.node("release", "a").exits(0);
    stops(2, "retry", "a --note 'Try the other way'");
    assert_eq!(stops(3, "abandon", "a")["affected_downstream"], json!(["b"]));
    assert!(scratch.note("a.worker.3.md").contains("Try the other way"));
    await_status(&scratch, "b", "done");

    scratch.node("abandon", "b").exits(5).says("it is done");
    scratch.node("retry", "nobody").exits(5).says("has no node");
    go(&scratch, "slow");
    run.wait().exits(0).says("a: a person held it");
    assert_eq!(scratch.landed(), ["b", "slow"]);
}

#[test]
fn a_stopped_node_is_accepted_or_edited_and_retried_while_others_run() {
    let worker = format!("{WITH_SLOW}; {WRITE}");
    let scratch = Scratch::delivering("slow", &worker, Some(APPROVE), "retry: {ci: 0}");
    let manifest = nodes("slow a b");
    scratch.manifest(&manifest.replace("cat a.txt", "'false'").replace("cat b.txt", "cat typo"));
    let run = scratch.call(RUN).spawn();
    ["a", "b"].iter().for_each(|key| await_status(&scratch, key, "blocked"));
    scratch.node("accept", "a").exits(0);
    await_status(&scratch, "a", "done");
    scratch.manifest(&manifest.replace("cat a.txt", "'false'"));
    scratch.node("retry", "b").exits(0);
    await_status(&scratch, "b", "done");
    go(&scratch, "slow");
    run.wait().exits(0);
}

#[test]
fn an_order_whose_sender_has_gone_is_not_carried_out() {
    let scratch = Scratch::delivering("slow a:slow", &format!("{WITH_SLOW}; {WRITE}"), None, "");
    let run = scratch.call(RUN).spawn();
    scratch.await_note("slow.waiting");
    run.signal(Signal::STOP);
    let sender = scratch.call("node abandon .omac/feature.yaml a").spawn();
    let orders = crate::journal::journal(&scratch).with_file_name("orders");
    let is_order = |it: std::fs::DirEntry| it.path().extension().is_some_and(|it| it == "order");
    wait_until("it is sent", || orders.read_dir().unwrap().flatten().any(is_order));
    sender.signal(Signal::KILL);
    sender.wait();
    run.signal(Signal::CONT);
    wait_until("it is dropped", || orders.read_dir().unwrap().next().is_none());
    go(&scratch, "slow");
    run.wait().exits(0);
    assert_eq!(scratch.landed(), ["slow", "a"]);
}

#[test]
fn a_run_that_waits_goes_on_after_a_command_or_an_edit_and_notifies_once_of_each_cause() {
    let scratch = Scratch::delivering("a", WRITE, None, &format!("retry: {{ci: 0}}\n{NOTIFY}"));
    let manifest = nodes("a b:a").replace("cat a.txt", "'false'");
    scratch.manifest(&manifest.replace("cat b.txt", "cat typo"));
    let run = scratch.call(&format!("{RUN} --wait-decisions")).spawn();
    await_said(&run, "a: waiting for you", 1);
    assert!(run.stderr().contains("omac node accept .omac/feature.yaml a"));

    scratch.manifest("nodes: [");
    await_said(&run, "feature.yaml:", 1);
    scratch.manifest(&manifest.replace("cat b.txt", "cat typo"));
    await_said(&run, "a: waiting for you", 2);
    scratch.node("accept", "a").exits(0);
    await_said(&run, "b: waiting for you", 1);
    scratch.manifest(&manifest);
    run.wait().exits(0);
    assert_eq!(
        scratch.note("vars"),
        "decision needs_decision a\ndecision needs_decision b\nend converged \n"
    );
}

#[test]
fn a_run_that_waits_takes_up_a_raised_budget_and_ends_at_its_time_limit() {
    let worker = format!("[ $OMAC_ATTEMPT = 2 ] && {WRITE}");
    let scratch = Scratch::delivering("a", &worker, None, "retry: {worker: 0}");
    scratch.omac(&format!("{RUN} --wait-decisions --max-minutes 0.03")).exits(10);
    let run = scratch.call(&format!("{RUN} --wait-decisions")).spawn();
    await_said(&run, "waiting for you", 1);
    scratch.omac("config set retry.worker 2").exits(0);
    run.wait().exits(0);
}

#[test]
fn an_agents_words_reach_the_notifier_as_text_and_its_failure_is_only_a_warning() {
    let worker = r#"printf '%s' '{"blocked": "$(touch pwned) \u001b[2J`id`"}' > "$OMAC_RESULT""#;
    let scratch = Scratch::delivering("a", worker, None, NOTIFY);
    scratch.dag("run").exits(20);
    let told = scratch.note("told");
    let told: Vec<Value> = told.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((&told[0]["event"], &told[0]["nodes"]), (&json!("decision"), &json!(["a"])));
    let message = told[0]["message"].as_str().unwrap();
    assert!(message.contains("$(touch pwned)") && !message.contains('\x1b'), "{message}");
    assert_eq!(
        (told.len(), &told[1]["event"], &told[1]["state"]),
        (2, &json!("end"), &json!("needs_decision"))
    );
    assert!(!scratch.repo.join("pwned").exists());

    let scratch = Scratch::delivering("a", WRITE, None, "notify: {command: 'echo no >&2; exit 4'}");
    scratch.dag("run").exits(0).says("`notify.command` failed").says(": no");
}

#[test]
fn a_second_run_does_not_wait_beside_the_first() {
    let scratch = Scratch::delivering("a", WRITE, None, "");
    scratch.node("hold", "a").exits(0);
    let line = format!("{RUN} --wait-decisions");
    let first = scratch.call(&line).spawn();
    await_said(&first, "waiting for you", 1);
    scratch.omac(&line).exits(5).says("another omac");
    // The first looks again after the second's run.
    await_said(&first, "waiting for you", 2);
    scratch.node("release", "a").exits(0).says("The run goes on");
    first.wait().exits(0);
}
