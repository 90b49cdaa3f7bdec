//! Bad logins, absent servers and daemons, failing providers, and what runs spend.

use super::*;

#[test]
fn a_bad_or_missing_login_exits_3_and_is_not_shown() {
    let Some(scene) = Scene::delivering("a", "") else { return };
    let wrong = "mul_0123456789abcdef0123456789abcdef01234567";
    let refused = scene.dag_run().env("MULTICA_TOKEN", wrong).run().exits(3);
    assert!(!(refused.stdout + &refused.stderr).contains(wrong));
    std::fs::remove_dir_all(scene.home.join(".multica")).unwrap();
    scene.dag_run().run().exits(3).says("multica login");
    assert!(scene.lab.issues().is_empty());

    let variables = scene.lab.variables().into_iter();
    variables.fold(scene.dag_run(), |call, (name, value)| call.env(name, value)).run().exits(0);
}

#[test]
fn a_login_that_stops_working_exits_3_and_the_next_run_picks_up_the_same_run() {
    let Some(scene) = Scene::delivering("a", "retry: {worker: 0}") else { return };
    let omac = scene.run_up_to("a.worker");
    let deny = |caller| if caller == Caller::Controller { Fault::Status(401) } else { Fault::None };
    scene.lab.proxy.rule(move |seen| deny(seen.caller));
    scene.lab.release("a.worker");
    omac.wait().exits(3);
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
    omac.wait().exits(2).says(&scene.lab.url());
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
fn an_offline_runtime_is_named_and_its_work_goes_on_when_it_returns() {
    let Some(scene) = Scene::delivering("a", "retry: {worker: 0}") else { return };
    scene.lab.stop_daemon(0);
    let omac = scene.dag_run().spawn();
    wait_until("omac to say so", || omac.stderr().contains("offline"));
    assert!(omac.stderr().contains("worker-0"), "{}", omac.stderr());
    scene.lab.start_daemon(0);
    omac.wait().exits(0);
    scene.has_dispatched(&[("a", 2)]);
}

#[test]
fn a_daemon_that_is_stopped_in_a_run_costs_no_attempt() {
    let Some(scene) = Scene::delivering("a", "retry: {worker: 0}") else { return };
    let omac = scene.run_up_to("a.worker");
    scene.lab.stop_daemon(0);
    scene.lab.release("a.worker");
    scene.lab.start_daemon(0);
    omac.wait().exits(0);
    assert_eq!(scene.each_run("a", "status"), ["failed", "completed", "completed"]);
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
fn usage_counts_towards_the_budget() {
    let Some(scene) = Scene::delivering("a b:a", "limits: {tokens: 2000}") else { return };
    scene.dag_run().run().exits(20).says("2200");
    scene.has_dispatched(&[("a", 2)]);
}
