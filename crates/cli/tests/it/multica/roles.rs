//! Agents beyond those of a planned delivery.

use super::*;
use crate::acceptance::document;

const AMENDMENT: &str = "schema: omac.dag-amendment/v1
reason: Why
operations: [{op: add, value: {id: b, contract: {objective: o, verification_commands: [cat b.txt]}}}]";

#[test]
fn a_plan_is_amended_and_accepted() {
    let Some(scene) = Scene::delivering("a", "") else { return };
    let seen = r#"echo '[{"id": "one", "status": "pass", "notes": "Seen."}]' > "$TMPDIR/seen"
        submit --acceptance-results-file "$TMPDIR/seen"; exit"#;
    scene.answers("@amendment.orchestrator", json!({"amendment": AMENDMENT}));
    scene.plays("@final-acceptance.acceptor", seen);
    scene.write(".omac/feature.acceptance.yaml", document(&[("one", &[""])]));
    scene.write("problem.md", "A node is missing.");
    scene.on_manifest("dag amend propose", "--report-file problem.md --docs README.md").exits(20);
    scene.on_manifest("dag amend accept", ".omac/feature.amendment.yaml").exits(0);
    scene.dag_run().run().exits(0);
    let papers = [("amendment-feature", 2), ("final-acceptance-feature", 1)];
    scene.has_dispatched(&[[("a", 2), ("b", 2)], papers].concat());
}

#[test]
fn a_goal_is_delivered_and_a_manifest_is_reviewed() {
    let Some(scene) = Scene::delivering("a", "roles: {reviewers: [bob]}") else { return };
    scene.commit("Configure");
    scene.git("push -q origin main");
    scene.omac("run 'Write it' --verify 'ls *.txt'").exits(5).says("--agent");
    scene.omac("run 'Write it' --verify 'ls *.txt' --agent ada").exits(0);
    scene.configure("");
    scene.on_manifest("dag check", "").exits(0);
    assert!(text(&scene.lab.issues()[1]["title"]).starts_with("[DAG:plan-check]"));
}
