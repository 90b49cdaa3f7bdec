//! Both engines pass the same suite.

use omac_engines::Engine;
use omac_engines::conformance::{self, Harness, Violation};
use omac_engines::mock::{MockEngine, MockSettings};
use omac_manifest::{AgentConfig, build};

use super::project::Project;

/// Passes each obligation that the task file lists.
const APPROVE: &str = r#"
    ids=$(grep -o '"obligation_id": *"[^"]*"' "$OMAC_TASK" | sort -u)
    results=$(echo "$ids" | sed 's/.*/{&, "status": "pass", "evidence": "read it"}/' | paste -sd, -)
    echo "{\"verdict\": \"pass\", \"obligation_results\": [$results]}" >"$OMAC_RESULT""#;

const DESIGN: &str = r#"touch dropped; echo '{"plan": "A design."}' >"$OMAC_RESULT""#;

struct Subject<E>(E);

impl<E: Engine> Harness for Subject<E> {
    fn engine(&self) -> &dyn Engine {
        &self.0
    }

    fn branch(&self) -> &str {
        "trunk"
    }

    fn worker(&self) -> &str {
        "alice"
    }

    fn reviewer(&self) -> &str {
        "bob"
    }

    fn planner(&self) -> Option<&str> {
        Some("cleo")
    }
}

#[tokio::test]
async fn the_local_engine_conforms() {
    let mut project = Project::new();
    for (name, script) in
        [("alice", r#"echo $$ >"$OMAC_NODE""#), ("bob", APPROVE), ("cleo", DESIGN)]
    {
        let command = ["sh", "-c", script].map(Into::into).into();
        project.config.agents.insert(name.into(), build!(AgentConfig { command }));
    }
    conformance::run(&Subject(project.open().await.engine)).await.unwrap();
}

#[tokio::test]
async fn the_mock_engine_conforms() {
    conformance::run(&Subject(MockEngine::default())).await.unwrap();
}

#[tokio::test]
async fn an_engine_whose_worker_fails_does_not() {
    let settings = build!(MockSettings { fail: ["node-2".into()].into() });
    let violation = conformance::run(&Subject(MockEngine::new(settings))).await.unwrap_err();
    assert!(matches!(violation, Violation::Rule { rule: "a worker delivers a change", .. }));
}
