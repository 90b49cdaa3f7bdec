//! Which runs are cancelled, and which are left for the next omac.

use omac_testkit::multica::Fault;
use rustix::process::Signal;

use super::{Scene, assigns};

#[test]
fn a_stop_cancels_the_servers_retry_too() {
    let worker = r#"[ -e "$NOTES/tried" ] || { touch "$NOTES/tried"; echo connection refused; exit 1; }
        pause work; deliver"#;
    let Some(scene) = Scene::new(worker, "retry: {worker: 0}") else { return };
    let running = scene.at_work();
    running.signal(Signal::INT);
    running.wait().exits(1);
    assert_eq!(scene.statuses(), ["failed", "cancelled"]);
    scene.lab.release("work");
    scene.run().exits(0);
}

#[test]
fn a_stop_voids_an_assignment_that_is_still_on_its_way() {
    let Some(scene) = Scene::new("deliver", "") else { return };
    scene.lab.proxy.rule(|seen| if assigns(seen) { Fault::DropRequest } else { Fault::None });
    let running = scene.start();
    scene.await_request(assigns);
    running.signal(Signal::INT);
    running.wait().exits(1);
    for lost in scene.lab.proxy.requests().into_iter().filter(assigns) {
        assert_eq!(scene.lab.api.call("PUT", &lost.path, Some(lost.json())).status, 409);
    }
    assert_eq!(scene.statuses(), [""; 0]);
}

#[test]
fn a_run_that_is_out_of_time_is_cancelled_and_has_failed() {
    let more = "limits: {agent_seconds: 1}\nretry: {worker: 0}";
    let Some(scene) = Scene::new("pause work", more) else { return };
    scene.run().exits(20).says("ran out of time after 1 s");
    assert_eq!(scene.statuses(), ["cancelled"]);
}

#[test]
fn a_run_that_was_superseded_while_omac_was_away_is_cancelled() {
    let Some(scene) = Scene::new("pause work", "") else { return };
    let running = scene.at_work();
    running.signal(Signal::KILL);
    running.wait();
    scene.here.node("abandon", "a").exits(0);
    scene.run().exits(0);
    assert_eq!(scene.statuses(), ["cancelled"]);
}

#[test]
fn runs_outlive_an_unreachable_server_and_a_refused_login() {
    let more = "engine_extra: {patience_seconds: 0.3}";
    let Some(scene) = Scene::new("pause work; deliver", more) else { return };
    let running = scene.at_work();
    scene.lab.proxy.refuse(true);
    running.wait().exits(2).says("cannot reach Multica at http://127.0.0.1:");
    scene.lab.proxy.refuse(false);

    let reads_runs = |seen: &super::Seen| seen.route() == "GET /api/issues/*/task-runs";
    scene.once(reads_runs, Fault::Status(401));
    scene.run().exits(3).says("refused the login");
    assert_eq!(scene.statuses(), ["running"]);

    scene.configure("");
    scene.lab.release("work");
    scene.run().exits(0);
    assert_eq!((scene.statuses(), scene.landed()), (vec!["completed".into()], "1".into()));
}
