//! What a run's end means, and what it costs.

use super::{Scene, script, wait_until};
use crate::harness::{MANIFEST, files, nodes};

/// A worker whose first run ends with this error.
fn failing_with(error: &str) -> String {
    format!(
        r#"[ -e "$NOTES/tried" ] || {{ touch "$NOTES/tried"; echo '{error}'; exit 1; }}; deliver"#
    )
}

#[test]
fn the_servers_retry_is_the_same_attempt() {
    let Some(scene) = Scene::new(&failing_with("connection refused"), "") else { return };
    scene.run().exits(0);
    assert_eq!(scene.statuses(), ["failed", "completed"]);
    assert_eq!(scene.landed(), "1");
}

#[test]
fn an_outage_costs_no_rework_and_goes_to_the_fallback() {
    let more = "retry: {worker: 0}\nagents: {ada: {fallback: bob}}";
    let Some(scene) = Scene::new(&failing_with("rate limit"), more) else { return };
    scene.lab.script("bob", &script("deliver"));
    scene.run().exits(0).says("rate limit").says("bob is working");
}

#[test]
fn a_refused_provider_login_exits_3() {
    let Some(scene) = Scene::new(&failing_with("401 unauthorized"), "") else { return };
    scene.run().exits(3).says("the machine that runs ada");
}

#[test]
fn bad_work_is_paid_for_and_its_log_holds_no_token() {
    let worker = r#"echo "it broke with $MULTICA_TOKEN"; exit 1"#;
    let Some(scene) = Scene::new(worker, "retry: {worker: 0}") else { return };
    let said = scene.run().exits(20).says("it broke with");
    let kept = files(&scene.here.repo.join(".git/omac"));
    let logs = kept.iter().filter(|(path, _)| path.ends_with("output.log"));
    assert!(logs.into_iter().any(|(_, (log, _))| log.starts_with(b"it broke with")));
    let kept = kept.values().map(|(bytes, _)| String::from_utf8_lossy(bytes));
    for text in kept.chain([said.stdout.into(), said.stderr.into()]) {
        assert!(!text.contains("mat_") && !text.contains(&scene.lab.token));
    }
}

#[test]
fn a_cap_on_cost_needs_prices_and_is_kept_by_them() {
    let Some(scene) = Scene::new("deliver", "limits: {cost_usd: 1}") else { return };
    scene.here.manifest(&nodes("a b:a"));
    scene.run().exits(5).says("ada reports no cost");
    assert!(scene.lab.issues().is_empty());
    scene.configure("limits: {cost_usd: 1}\nagents: {ada: {prices: {input: 1000, output: 5000}}}");
    scene.run().exits(20).says("spend-cap-reached").says("$1.50");
    assert_eq!(scene.statuses(), ["completed"]);
}

#[test]
fn an_offline_runtime_is_named_and_waited_for() {
    let Some(scene) = Scene::new("deliver", "retry: {capacity_wait_hours: 0}") else { return };
    scene.lab.stop_daemon(0);
    let name = scene.lab.runtime(0)["name"].as_str().unwrap().to_owned();
    let offline = format!("the runtime {name} is offline");
    assert!(scene.run().exits(20).stdout.contains(&offline));

    scene.configure("");
    let running = scene.start();
    wait_until("the warning", || running.stderr().contains(&offline));
    scene.lab.start_daemon(0);
    running.wait().exits(0);
    assert_eq!(scene.statuses(), ["completed"]);
}

#[test]
fn a_daemon_that_is_shut_down_is_an_outage() {
    let more = "retry: {worker: 0}\nagents: {ada: {fallback: bob}}";
    let Some(scene) = Scene::new("pause work", more) else { return };
    scene.lab.script("bob", &script("deliver"));
    let running = scene.at_work();
    scene.lab.stop_daemon(0);
    running.wait().exits(0);
}

#[test]
fn a_goal_is_delivered_and_a_manifest_is_reviewed() {
    let Some(scene) = Scene::new("deliver", "roles: {reviewers: [bob]}") else { return };
    scene.here.commit("Configure");
    scene.here.git("push -q origin main");
    scene.here.omac("run 'Write it' --verify 'ls *.txt'").exits(5).says("--agent");
    scene.here.omac("run 'Write it' --verify 'ls *.txt' --agent ada").exits(0);
    scene.configure("roles: {workers: [ada], reviewers: [bob]}");
    scene.here.omac(&format!("dag check {MANIFEST}")).exits(0);
    assert!(scene.lab.issues()[1]["title"].as_str().unwrap().starts_with("[DAG:plan-check]"));
}
