//! The files that planning writes, and the user's own.

use super::*;
use crate::harness::MANIFEST;

#[test]
fn no_file_is_replaced_unasked() {
    let scratch = project("workflow: {review: false}");
    scratch.write(MANIFEST, "mine");
    scratch.write("AGENTS.md", "<!-- OMAC:PROJECT_RULES:END -->\n");
    scratch.create("--overwrite").exits(5).says("AGENTS.md");
    scratch.write("AGENTS.md", "");
    scratch.create("").exits(5).says(MANIFEST).says("--overwrite");
    assert!(scratch.runs().is_empty());

    // The permission is for the file as it was, and for no other.
    scratch.create("--overwrite").exits(20);
    scratch.write(MANIFEST, "edited");
    scratch.omac("plan resume --no-confirm").exits(5).says(MANIFEST);
    scratch.write(MANIFEST, "mine");
    scratch.write(scratch.notes.join("@acceptance.planner.hold"), "");
    let running = scratch.call("plan resume --no-confirm").spawn();
    scratch.await_note("@acceptance.planner.waiting");
    scratch.omac("plan confirm").exits(5).says("another omac");
    scratch.write(FLOWS, "late");
    scratch.write(scratch.notes.join("@acceptance.planner.go"), "");
    let stop = stopped(running.wait(), "acceptance", "local-edits-in-the-way");
    assert_eq!([scratch.read(FLOWS), scratch.read(MANIFEST)], ["late", "mine"]);
    next(scratch.sh(stop["next_action"].as_str().unwrap()));
    assert_eq!(scratch.runs().len(), 3);

    scratch.omac("plan create --name feature --goal Other").exits(5).says(DESIGN);
    scratch
        .omac("plan create --name feature --goal Other --overwrite")
        .exits(20)
        .says("starts again");
}

#[test]
fn later_stages_work_from_a_persons_edits_and_lost_files_come_back() {
    let scratch = project("workflow: {review: false, human_in_loop: false}\nretry: {worker: 0}");
    scratch.plays("@decompose.orchestrator.1", "exit 1");
    scratch.create("").exits(20);
    scratch.omac("plan retry").exits(0);
    scratch.write(DESIGN, "Edited by hand.\n");
    scratch.write(FLOWS, "flows: [");
    scratch.omac("plan resume").exits(5).says(FLOWS);
    scratch.write(FLOWS, flows("cat b.txt a.txt"));
    next(scratch.omac("plan resume").says("docs/design/feature.md has been edited"));
    let prompt = scratch.note("@decompose.orchestrator.2.md");
    assert!(prompt.contains("Edited by hand.") && prompt.contains("cat b.txt a.txt"));
    assert!(!prompt.contains("Two files."));

    let (saved, paid) = (scratch.read(MANIFEST), scratch.runs());
    std::fs::remove_file(scratch.repo.join(MANIFEST)).unwrap();
    next(scratch.omac("plan resume").says("is back"));
    assert_eq!((scratch.read(MANIFEST), scratch.runs()), (saved, paid));
    assert_eq!(scratch.read(DESIGN), "Edited by hand.\n");
}

#[test]
fn a_manifest_that_would_move_the_users_branch_says_so() {
    let scratch = project("workflow: {review: false, human_in_loop: false}");
    for (attempt, branch) in [(1, "nowhere"), (2, "main")] {
        let text = format!(
            "meta: {{pr_base: {branch}}}\n{}",
            manifest("cat a.txt")["manifest"].as_str().unwrap()
        );
        scratch.answers(&format!("@decompose.orchestrator.{attempt}"), json!({"manifest": text}));
    }
    next(scratch.create("").says("will move your branch main"));
    assert!(scratch.note("@decompose.orchestrator.2.md").contains("is not a branch"));
}

#[test]
fn a_worker_may_not_edit_the_flows_and_can_undo_that() {
    let scratch = project("workflow: {review: false, human_in_loop: false}");
    scratch.plays("a.worker.1", &format!("echo a > a.txt; echo '# Mine' >> {FLOWS}"));
    scratch.plays("a.worker.2", &format!("sed '$d' {FLOWS} > less; mv less {FLOWS}"));
    let run = next(scratch.create(""));
    let flows = scratch.read(FLOWS);
    scratch.sh(&run).exits(0).says(&format!("{FLOWS} is protected"));
    assert_eq!(scratch.count("a.worker"), 2);
    assert_eq!(scratch.sh("git diff --name-only HEAD omac/feature").stdout, "a.txt\nb.txt\n");
    assert_eq!(scratch.read(FLOWS), flows);
}

#[test]
fn a_node_with_no_prerequisite_is_told_of_defects_and_guides() {
    let scratch = project("workflow: {review: false, human_in_loop: false}");
    scratch.plays("a.worker", r#"echo a > a.txt; cp "$OMAC_TASK" "$NOTES/task""#);
    scratch.sh(&next(scratch.create(""))).exits(0);
    for role in ["worker", "reviewer"] {
        assert!(scratch.note(&format!("a.{role}.1.md")).contains("suspected_node"), "{role}");
    }
    let task: Value = serde_json::from_str(&scratch.note("task")).unwrap();
    assert_eq!(
        task["guide_refs"],
        json!(["omac guide role worker", "omac guide artifact evidence"])
    );
}
