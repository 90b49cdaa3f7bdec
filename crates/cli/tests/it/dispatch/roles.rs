//! The roles that come after planning.

use super::{Scene, script};
use crate::acceptance::document;
use crate::harness::MANIFEST;

const ORCHESTRATOR: &str = r#"cat > "$TMPDIR/amendment.yaml" <<'END'
schema: omac.dag-amendment/v1
reason: Why
operations: [{op: add, value: {id: b, contract: {objective: o, verification_commands: [cat b.txt]}}}]
END
omac work submit "$ISSUE" --amendment-file "$TMPDIR/amendment.yaml""#;

const ACCEPTOR: &str = r#"echo '[{"id": "one", "status": "pass", "notes": "Seen."}]' > "$OMAC_RESULT"
omac work submit "$ISSUE" --acceptance-results-file "$OMAC_RESULT""#;

#[test]
fn a_plan_is_amended_and_accepted() {
    let roles = "roles: {workers: [ada], reviewers: [bob], orchestrator: cy, acceptor: di}";
    let Some(scene) = Scene::new("deliver", roles) else { return };
    scene.lab.agent("cy", 0, &script(ORCHESTRATOR));
    scene.lab.agent("di", 1, &script(ACCEPTOR));
    scene.here.write(".omac/feature.acceptance.yaml", document(&[("one", &[""])]));
    scene.here.write("problem.md", "A node is missing.");
    let propose = format!("dag amend propose {MANIFEST} --report-file problem.md --docs README.md");
    scene.here.omac(&propose).exits(20);
    scene.here.on_manifest("dag amend accept", ".omac/feature.amendment.yaml").exits(0);
    scene.run().exits(0);
    let issues = scene.lab.issues();
    let mut keys =
        Vec::from_iter(issues.iter().filter_map(|it| it["title"].as_str()?.split(' ').next()));
    keys.sort_unstable();
    assert_eq!(
        keys,
        ["[DAG:a]", "[DAG:amendment-feature]", "[DAG:b]", "[DAG:final-acceptance-feature]"]
    );
}
