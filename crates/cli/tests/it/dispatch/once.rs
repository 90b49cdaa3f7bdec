//! One issue for a task and one run for a job, whatever is lost.

use std::time::Duration;

use omac_testkit::multica::{Caller, Fault, Seen};
use rustix::process::Signal;
use serde_json::json;

use super::{Scene, assigns, script};
use crate::harness::nodes;

/// With a node whose check fails once, and which is then reviewed.
fn reworked() -> Option<Scene> {
    let scene = Scene::new("deliver", "roles: {workers: [ada], reviewers: [bob]}")?;
    let node = nodes("a").replace("cat a.txt", "grep 2 a.txt");
    scene.here.manifest(&format!("meta: {{dag_key: shop}}\n{node}"));
    Some(scene)
}

#[test]
fn a_node_is_reworked_and_reviewed_on_one_issue() {
    let Some(scene) = reworked() else { return };
    scene.run().exits(0);
    assert_eq!(scene.statuses(), ["completed"; 3]);
    assert_eq!(scene.landed(), "2");
    let issue = &scene.lab.issues()[0];
    assert!(issue["title"].as_str().unwrap().starts_with("[DAG:shop/a] a ("), "{issue}");
    assert_eq!(issue["project_id"], scene.lab.project);
    let status = scene.here.dag("status").json();
    assert_eq!(status["nodes"][0]["work_item_id"], issue["id"], "{status:#}");
}

#[test]
fn the_first_answer_to_every_request_may_be_lost() {
    let Some(scene) = reworked() else { return };
    let mut seen_before = std::collections::HashSet::new();
    scene.lab.proxy.rule(move |seen| {
        let body = seen.json();
        let kind =
            (seen.route(), body["assignee_id"].to_string(), body["handoff_note"].to_string());
        let is_new = seen.caller == Caller::Controller && seen_before.insert(kind);
        if is_new { Fault::DropResponse } else { Fault::None }
    });
    scene.run().exits(0);
    assert_eq!(scene.statuses(), ["completed"; 3]);
}

#[test]
fn an_assignment_that_arrives_after_its_run_is_over_starts_nothing() {
    let Some(scene) = Scene::new("deliver", "roles: {workers: [ada], reviewers: [bob]}") else {
        return;
    };
    scene.once(assigns, Fault::DropRequest);
    scene.run().exits(0);
    let lost = scene.lab.proxy.requests().into_iter().find(assigns).unwrap();
    assert_eq!(scene.lab.api.call("PUT", &lost.path, Some(lost.json())).status, 409);
    assert_eq!(scene.statuses(), ["completed"; 2]);
}

#[test]
fn an_assignment_that_is_late_or_half_done_gives_one_run() {
    for fault in [Fault::Late(Duration::from_millis(60)), Fault::HalfDone, Fault::Status(502)] {
        let Some(scene) = Scene::new("deliver", "") else { return };
        scene.once(assigns, fault);
        scene.run().exits(0);
        assert_eq!(scene.statuses(), ["completed"], "{fault:?}");
    }
}

#[test]
fn a_run_outlives_omac_and_a_closed_issue_is_found_by_its_tag() {
    let Some(scene) = Scene::new("pause work; deliver", "") else { return };
    // omac dies without knowing that the issue was made.
    let makes = |seen: &Seen| seen.route() == "POST /api/issues";
    let mut first = Some(Fault::DropResponse);
    scene.lab.proxy.rule(move |seen| match makes(seen) {
        true => first.take().unwrap_or(Fault::DropRequest),
        false => Fault::None,
    });
    let running = scene.start();
    super::wait_until("the issue", || !scene.lab.issues().is_empty());
    running.signal(Signal::KILL);
    running.wait();
    scene.lab.proxy.rule(|_| Fault::None);
    scene.lab.api.put(&format!("/api/issues/{}", scene.issue()), json!({"status": "cancelled"}));

    let running = scene.at_work();
    running.signal(Signal::KILL);
    running.wait();
    scene.lab.release("work");
    scene.run().exits(0);
    assert_eq!((scene.statuses(), scene.landed()), (vec!["completed".into()], "1".into()));
}

#[test]
fn two_deliveries_with_the_same_node_have_an_issue_each() {
    let Some(scene) = Scene::new("omac work block \"$ISSUE\" --reason Why || :", "") else {
        return;
    };
    scene.run().exits(20);
    scene.here.write(".omac/other.yaml", nodes("a"));
    scene.lab.script("ada", &script("deliver"));
    scene.here.omac("dag run .omac/other.yaml").exits(0);
    let issues = scene.lab.issues();
    let runs = issues.iter().map(|it| scene.lab.runs(it["id"].as_str().unwrap()).len());
    assert_eq!(Vec::from_iter(runs), [1, 1]);
}

#[test]
fn a_run_that_a_person_starts_is_not_the_jobs() {
    let Some(scene) = Scene::new("pause work; deliver", "") else { return };
    scene.lab.agent("eve", 1, "echo 'rate limit'; exit 1");
    let running = scene.at_work();
    let eve = scene.lab.api.list("/api/agents").into_iter().find(|it| it["name"] == "eve").unwrap();
    let content = format!("[eve](mention://agent/{})", eve["id"].as_str().unwrap());
    let comments = format!("/api/issues/{}/comments", scene.issue());
    scene.lab.api.post(&comments, json!({"content": content}));
    super::wait_until("the other run", || scene.statuses() == ["running", "failed"]);
    scene.lab.release("work");
    assert!(!running.wait().exits(0).stderr.contains("rate limit"));
    assert_eq!(scene.statuses(), ["completed", "failed"]);
}

#[test]
fn a_deleted_issue_is_made_again() {
    let Some(scene) = Scene::new("[ $attempt != 1 ] || pause work; deliver", "") else { return };
    let running = scene.at_work();
    scene.lab.api.call("DELETE", &format!("/api/issues/{}", scene.issue()), None);
    running.wait().exits(0).says("the issue LAB-1 has been deleted");
    assert_eq!(scene.statuses(), ["completed"]);
}

#[test]
fn an_end_that_the_socket_missed_is_read_on_reconnecting() {
    let Some(scene) = Scene::new("pause work; deliver", "") else { return };
    let running = scene.at_work();
    scene.lab.proxy.refuse(true);
    scene.lab.release("work");
    super::wait_until("the run's end", || scene.statuses() == ["completed"]);
    scene.lab.proxy.refuse(false);
    running.wait().exits(0);
    assert_eq!(scene.statuses(), ["completed"]);
}

#[test]
fn with_no_socket_it_polls() {
    let Some(scene) = Scene::new("deliver", "defaults: {poll_interval: 0.2}") else { return };
    scene.once(|seen| seen.route() == "GET /ws", Fault::Status(404));
    scene.run().exits(0).says("Multica refuses a WebSocket");
}
