//! What is learnt from a command beyond its verdict, and how seldom it is run for that.

use std::sync::Arc;

use omac_engines::Stop;
use omac_engines::local::How;
use omac_evidence::Oid;
use omac_evidence::report::Observation;
use omac_manifest::{Contract, build};
use serde_json::json;

use super::project::{Omac, Project};

pub async fn observe(
    omac: &Omac<'_>,
    commit: &Oid,
    commands: &[&str],
    may_fail: bool,
) -> Vec<Observation> {
    let commands: Vec<Arc<str>> = commands.iter().map(|&it| it.into()).collect();
    let how = build!(How { may_fail, ..How::new("base", 300_000) });
    let (job, stop) = (omac_core::JobId(999), Stop::new());
    omac.engine.observe_commands(job, commit, &commands, how, &stop).await.unwrap().unwrap()
}

pub fn tests_of(seen: &Observation) -> Vec<String> {
    let tests = seen.tests.iter().flat_map(|run| &run.tests);
    tests.map(|(id, outcome)| format!("{outcome:?} {id}")).collect()
}

#[tokio::test]
async fn what_has_run_on_a_tree_is_not_run_again() {
    let project = Project::new();
    let (omac, head) = (project.open().await, project.head());
    let (green, red) =
        (r#"echo >>"$T/green"; echo 1..1; echo ok 1 sum"#, r#"echo >>"$T/red"; false"#);
    omac.passes(&head, &[green]).await;
    let (one, other) = ([green, red], [red, green]);
    let (a, b) =
        tokio::join!(observe(&omac, &head, &one, true), observe(&omac, &head, &other, true));
    assert_eq!((project.count("green"), project.count("red")), (1, 1));
    assert_eq!(
        (tests_of(&a[0]), tests_of(&b[1])),
        (vec!["Passed sum".into()], vec!["Passed sum".into()])
    );
    assert!(a[1].tests.is_none() && !a[1].result.passed());

    // A failure that was expected never stands for one that somebody pays for.
    let again = observe(&omac, &head, &[red], false).await;
    assert_eq!(project.count("red"), 3);
    assert_ne!(again[0].result.log, a[1].result.log);
}

#[tokio::test]
async fn only_reports_that_the_commands_wrote_are_measured() {
    let mut project =
        Project::with(r#"printf 'SF:a\nDA:1,1\n' >lcov.info; echo '{"speed": 9}' >metrics.json"#);
    project.config.checkout.keep = vec!["out".into()];
    let omac = project.open().await;
    let writes = r#"mkdir -p out; printf 'SF:a\nDA:1,1\nDA:2,0\n' >out/lcov.info; touch out/app.bin
        echo '{"speed": 3}' >out/metrics.json
        echo '<testsuite><testcase classname="A" name="b"/></testsuite>' >out/TEST-A.xml"#;
    let contract: Contract = serde_json::from_value(json!({
        "coverage_gate": 80,
        "integration_gates": [{
            "name": "g", "commands": [writes], "required_metrics": {"speed": 2, "beauty": 1},
            "artifacts": ["README", "out/app.bin", "dist/app.zip", "a screenshot of the page"],
        }],
    }))
    .unwrap();
    let measure = async |command| {
        let seen = observe(&omac, &project.head(), &[command], false).await;
        let (measured, unmet) =
            omac.engine.measure(&contract, &project.head(), &seen).await.unwrap();
        let measured = measured.iter().map(|it| format!("{}={}", it.obligation_id, it.value));
        (tests_of(&seen[0]), Vec::from_iter(measured).join(" "), unmet)
    };
    let (tests, measured, unmet) = measure(writes).await;
    assert_eq!(tests, ["Passed A.b"]);
    assert_eq!(
        measured,
        "coverage:gate=50.0 metric:g:speed=3 artifact:g:README=true artifact:g:out/app.bin=true"
    );
    assert_eq!(
        unmet[0].message,
        "out/lcov.info gives 50.0 for line coverage, which must be at least 80"
    );
    assert_eq!((unmet.len(), &unmet[1].paths[0][..]), (2, "dist/app.zip"));

    let (tests, measured, unmet) =
        measure("test -f out/lcov.info && touch lcov.info metrics.json").await;
    assert_eq!((tests.len(), &measured[..], unmet.len()), (0, "artifact:g:README=true", 1));
}
