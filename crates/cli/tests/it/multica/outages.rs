//! Lapsed logins, absent servers and daemons, failing providers, and what runs spend.

use super::*;
use crate::harness::files;

#[test]
fn a_login_that_stops_working_exits_3_and_the_next_run_picks_up_the_same_run() {
    let Some(scene) = Scene::delivering("a", "retry: {worker: 0}") else { return };
    let omac = scene.run_up_to("a.worker");
    let deny = |caller| if caller == Caller::Controller { Fault::Status(401) } else { Fault::None };
    scene.lab.proxy.rule(move |seen| deny(seen.caller));
    scene.lab.release("a.worker");
    omac.wait().exits(3).says("refused the login");
    scene.lab.proxy.rule(|_| Fault::None);
    scene.dag_run().run().exits(0);
    scene.has_dispatched(&[("a", 2)]);
}

#[test]
fn a_server_that_stays_away_exits_2_and_the_next_run_picks_up_the_same_runs() {
    let more = "engine_extra: {patience_seconds: 1}\nretry: {worker: 0}";
    let Some(scene) = Scene::delivering("a b", more) else { return };
    scene.hold("b.worker");
    let omac = scene.run_up_to("a.worker");
    scene.await_held("b.worker");
    let first = ["a", "b"].map(|key| scene.each_run(key, "id").remove(0));
    scene.lab.kill_server();
    omac.wait().exits(2).says(&format!("cannot reach Multica at {}", scene.lab.url()));
    scene.dag_run().run().exits(2);
    assert_eq!(scene.status()["progress"]["running"], 2);

    scene.lab.start_server();
    scene.lab.release("a.worker");
    scene.await_runs("a", &["completed"]);
    let omac = scene.dag_run().spawn();
    scene.lab.release("b.worker");
    omac.wait().exits(0);
    scene.has_dispatched(&[("a", 2), ("b", 2)]);
    assert_eq!(["a", "b"].map(|key| scene.each_run(key, "id").remove(0)), first);
}

#[test]
fn the_servers_own_retries_are_one_attempt() {
    let Some(scene) = Scene::delivering("a", "retry: {worker: 0}") else { return };
    let twice = r#"for turn in 1 2; do
        if mkdir "$NOTES/turn$turn"; then echo 'Connection refused'; exit 1; fi
    done; work"#;
    scene.plays("a.worker", twice);
    scene.dag_run().run().exits(0);
    assert_eq!(scene.each_run("a", "status"), ["failed", "failed", "completed", "completed"]);
    scene.has_dispatched(&[("a", 2)]);
}

#[test]
fn a_providers_outage_is_waited_out_and_bad_work_is_paid_for() {
    let more = "retry: {worker: 0, capacity_wait_hours: 0}";
    let Some(scene) = Scene::delivering("a b", more) else { return };
    scene.plays("a.worker", "echo 'Rate limit reached'; exit 1");
    scene.plays("b.worker", "echo 'I could not do it'; exit 1");
    let report = scene.dag("run").exits(20).says("I could not do it").json();
    let decisions = report["report"]["decisions"].as_array().unwrap();
    let mut codes: Vec<_> = decisions.iter().map(|it| text(&it["reason_code"])).collect();
    codes.sort_unstable();
    assert_eq!(codes, ["capacity-wait-exhausted", "worker-budget-exhausted"], "{decisions:#?}");
}

#[test]
fn an_outage_goes_to_the_fallback() {
    let more = format!("{ALONE}\nretry: {{worker: 0}}\nagents: {{ada: {{fallback: bob}}}}");
    let Some(scene) = Scene::delivering("a", &more) else { return };
    scene.plays("a.worker", &failing_once("Rate limit"));
    scene.dag_run().run().exits(0).says("Rate limit").says("bob is working");
}

#[test]
fn a_daemon_that_is_stopped_in_a_run_is_an_outage() {
    let more = format!("{ALONE}\nretry: {{worker: 0}}\nagents: {{ada: {{fallback: bob}}}}");
    let Some(scene) = Scene::delivering("a", &more) else { return };
    let omac = scene.run_up_to("a.worker");
    scene.lab.stop_daemon(0);
    scene.lab.release("a.worker");
    omac.wait().exits(0);
    assert_eq!(scene.each_run("a", "status"), ["failed", "completed"]);
}

#[test]
fn an_offline_runtime_is_named_and_waited_for() {
    let more = format!("{ALONE}\nretry: {{capacity_wait_hours: 0}}");
    let Some(scene) = Scene::delivering("a", &more) else { return };
    scene.lab.stop_daemon(0);
    let offline = "the runtime Claude (worker-0) is offline";
    assert!(scene.dag("run").exits(20).stdout.contains(offline));

    scene.configure(ALONE);
    let omac = scene.dag_run().spawn();
    wait_until("the warning", || omac.stderr().contains(offline));
    scene.lab.start_daemon(0);
    omac.wait().exits(0);
    assert_eq!(scene.each_run("a", "status"), ["completed"]);
}

#[test]
fn a_refused_provider_login_exits_3() {
    let Some(scene) = Scene::delivering("a", ALONE) else { return };
    scene.plays("a.worker", &failing_once("401 unauthorized"));
    scene.dag_run().run().exits(3).says("the machine that runs ada");
}

#[test]
fn a_failed_runs_words_are_kept_without_its_token() {
    let Some(scene) = Scene::delivering("a", "retry: {worker: 0}") else { return };
    scene.plays("a.worker", r#"echo "it broke with $MULTICA_TOKEN"; exit 1"#);
    let said = scene.dag("run").exits(20).says("it broke with");
    let kept = files(&scene.repo.join(".git/omac"));
    let mut logs = kept.iter().filter(|(path, _)| path.ends_with("output.log"));
    assert!(logs.any(|(_, (log, _))| log.starts_with(b"it broke with")));
    let kept = kept.values().map(|(bytes, _)| String::from_utf8_lossy(bytes));
    for text in kept.chain([said.stdout.into(), said.stderr.into()]) {
        assert!(!text.contains("mat_") && !text.contains(&scene.lab.token));
    }
}

#[test]
fn usage_counts_towards_a_cap_and_a_cap_on_cost_needs_prices() {
    let cap = |limit: &str| format!("{ALONE}\nlimits: {{{limit}}}\n");
    let Some(scene) = Scene::delivering("a b:a c:b", &cap("cost_usd: 1")) else { return };
    scene.dag_run().run().exits(5).says("ada reports no cost");
    assert!(scene.lab.issues().is_empty());
    scene.configure(&(cap("cost_usd: 1") + "agents: {ada: {prices: {input: 1000, output: 5000}}}"));
    scene.dag("run").exits(20).says("spend-cap-reached").says("$1.50");
    scene.has_dispatched(&[("a", 1)]);
    scene.configure(&cap("tokens: 2000"));
    scene.dag_run().run().exits(20).says("2200");
    scene.has_dispatched(&[("a", 1), ("b", 1)]);
}
