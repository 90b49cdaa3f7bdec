//! Each stage's gate, review and decisions.

use super::*;
use crate::harness::{MANIFEST, has_keys};

fn question() -> Value {
    json!({"questions": [
        {"id": "case", "question": "Which case?", "default": "Lower case."},
        {"id": "end", "question": "Which line end?", "default": "A line feed."},
    ]})
}

#[test]
fn the_printed_commands_lead_from_a_goal_to_a_merge() {
    let scratch = project("");
    scratch.write("AGENTS.md", "# Ours\r\nBe kind.\r\n");
    scratch.commit("Add instructions");
    scratch.answers("@plan.planner.1", question());
    scratch.answers("@plan.planner.2", design("One file."));
    scratch.answers(
        "@decompose.orchestrator.1",
        json!({"manifest": "nodes:\n  - id: a\n    blocked_by: [z]\n"}),
    );
    scratch.plays(
        "a.worker",
        &format!("cat AGENTS.md {DESIGN} {FLOWS} > \"$NOTES/seen\"; echo a > a.txt"),
    );

    let stop = stopped(scratch.create("").says("case: Which case?"), "plan", "answers-required");
    scratch.omac("plan confirm --answer size=Big").exits(5).says("size");
    let stop = stopped(scratch.choose(&stop, "--answer"), "plan", "confirmation-required");
    assert!(scratch.note("@plan.planner.2.md").contains("your answer"));
    scratch.omac("plan show").exits(0).says("| One file.").says("| Keep files small.");
    assert!(!scratch.repo.join("docs").exists());
    scratch.omac(&format!("dag run {MANIFEST}")).exits(5).says("omac plan resume --name feature");
    scratch
        .omac(&format!("dag decisions {MANIFEST}"))
        .exits(0)
        .says("omac plan confirm --name feature");
    scratch.omac(&format!("dag log {MANIFEST}")).exits(0).says("@plan: waits for your approval");
    scratch.omac("dag list").exits(0).says("omac plan resume --name feature");

    let stop = stopped(scratch.choose(&stop, "--reject"), "plan", "confirmation-required");
    assert!(scratch.note("@plan.planner.3.md").contains("what to change"));
    let stop = stopped(scratch.choose(&stop, "confirm"), "acceptance", "confirmation-required");
    let saved = "# Design\n\nTwo files.\n\n## Defaults adopted\n\n- Which line end? A line feed.\n";
    assert_eq!(scratch.read(DESIGN), saved);
    assert_eq!(
        scratch.read("AGENTS.md"),
        "# Ours\r\nBe kind.\r\n\r\n<!-- OMAC:PROJECT_RULES:START -->\r\nKeep files small.\r\n\
         <!-- OMAC:PROJECT_RULES:END -->\r\n"
    );

    let run = next(scratch.choose(&stop, "confirm"));
    assert_eq!(run, format!("omac dag run {MANIFEST}"));
    assert!(scratch.note("@decompose.orchestrator.2.md").contains("`z`"));
    assert!(
        scratch.note("@decompose.reviewer.1.json").contains("acceptance-responsibility:matrix")
    );
    assert!(scratch.read(MANIFEST).contains("# The orchestrator's comment."));
    let meta = &scratch.dag("show").json()["meta"];
    assert_eq!([&meta["plan_id"], &meta["design_file"]], [&stop["plan_id"], &json!(DESIGN)]);
    let paid = scratch.runs();
    assert_eq!(next(scratch.create("")), run);
    assert_eq!(scratch.runs(), paid);

    let dirty = scratch.git("status --porcelain");
    scratch.sh(&run).exits(0).says("git merge omac/feature");
    let seen = scratch.note("seen");
    assert!(["Keep files small.", "Two files.", "id: read"].iter().all(|it| seen.contains(it)));
    assert_eq!(scratch.git("diff --name-only main omac/feature"), "a.txt\nb.txt");
    scratch.git("merge omac/feature");
    assert_eq!(scratch.git("status --porcelain"), dirty);
    scratch.omac("plan create --name feature --goal Other --overwrite").exits(5).says("has begun");
}

#[test]
fn the_gates_refuse_bad_shell_and_advise_once_on_checks_that_pass_already() {
    let scratch = project("");
    scratch.answers("@plan.planner.1", json!({"plan": " "}));
    scratch.answers(
        "@acceptance.planner.1",
        json!({"acceptance": flows("touch $NOTES/ran; if then")}),
    );
    scratch.answers("@decompose.orchestrator.1", manifest("cat 'a.txt"));
    scratch.answers("@decompose.orchestrator", manifest("cat README.md"));
    let done = scratch.create("--no-confirm --output json").exits(0).json();
    assert!(scratch.note("@plan.planner.2.md").contains("missing or empty"));
    assert!(
        scratch
            .note("@acceptance.planner.2.md")
            .contains("action read/all: the command is not valid shell")
    );
    assert!(!scratch.notes.join("ran").exists());
    assert!(
        scratch
            .note("@decompose.orchestrator.2.md")
            .contains("node a: the command is not valid shell")
    );
    let advice = "node a: its checks already pass on the base";
    assert!(scratch.note("@decompose.orchestrator.3.md").contains(advice));
    assert!(scratch.note("@decompose.reviewer.1.md").contains(advice));
    assert_eq!(done["advice"].as_array().unwrap().len(), 1);
    assert_eq!(scratch.count("@decompose.orchestrator"), 3);
}

#[test]
fn a_stopped_review_can_be_continued_by_one_round_or_waived() {
    let scratch = project("retry: {review: 0}\nreview: {node_nits: decide}");
    scratch.plays("@plan.reviewer", "review reject 'Too vague.'");
    scratch.plays("@acceptance.reviewer", "review pass-with-nits 'A typo.'");
    let first = scratch.create("--no-confirm --json-logs");
    assert!(first.events().iter().any(|it| it["event"] == "dispatch" && it["kind"] == "plan"));
    let stop = first.exits(20).json();
    assert_eq!(stop["reason_code"], "review-budget-exhausted");
    let id = stop["plan_id"].as_str().unwrap();
    scratch.omac("plan confirm").exits(5).says("Next: omac plan continue-review --name feature");
    scratch.omac(&format!("plan continue-review --plan-id {id} --stage decompose")).exits(5);
    let more = scratch
        .omac(&format!("plan continue-review --dag-key plan-{id} --reason Close"))
        .exits(0)
        .json();
    has_keys(&more, "ok item_id dag_key plan_id stage mode decision_count next_action");
    assert_eq!(more["authorized_through_round"], 2);

    scratch.answers("@plan.planner", design("Two small files."));
    let stop =
        scratch.omac(&format!("plan resume --plan-id {id}")).exits(20).says("Too vague.").json();
    assert_eq!(scratch.count("@plan.reviewer"), 2);
    assert!(scratch.note("@plan.planner.2.md").contains("Close"));
    assert!(scratch.dag("log").exits(0).stdout.contains("Close"));
    let stop =
        stopped(scratch.choose(&stop, "accept"), "acceptance", "review-nits-acceptance-required");
    next(scratch.choose(&stop, "accept-nits"));
}

#[test]
fn a_blocked_planner_is_answered_and_a_failing_one_retried() {
    let scratch = project("retry: {worker: 0, ci: 0}");
    scratch.answers("@plan.planner.1", json!({"blocked": "Which files?"}));
    scratch.answers("@acceptance.planner.1", json!({"acceptance": "flows: []"}));
    let stop = stopped(
        scratch.create("--no-confirm").says("the planner is blocked: Which files?"),
        "plan",
        "worker-decision-required",
    );
    scratch.choose(&stop, "--answer").exits(20).says("flows");
    assert!(scratch.note("@plan.planner.2.md").contains("your answer"));
    scratch.omac("plan accept").exits(5);
    scratch.omac("plan retry --note 'One flow is enough'").exits(0);
    next(scratch.omac("plan resume"));
    assert!(scratch.note("@acceptance.planner.2.md").contains("One flow is enough"));
}
