//! One run for each attempt, whichever request is lost and wherever omac dies.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::*;

/// Tells apart the requests that do different things to an issue.
fn kind(seen: &Seen) -> String {
    let fields = seen.json();
    format!("{:?} {} {} {}", seen.caller, seen.method, seen.path, fields["assignee_id"])
}

/// Has `fault` befall the first, third, fifth, ... write of each kind by omac or an agent.
pub fn every_other_write(fault: Fault) -> impl FnMut(&Seen) -> Fault {
    let mut hit = HashMap::new();
    move |seen| {
        let is_write = seen.method != "GET" && seen.caller != Caller::Daemon;
        let is_due = *hit.entry(kind(seen)).and_modify(|it: &mut bool| *it ^= true).or_insert(true);
        if is_write && is_due { fault } else { Fault::None }
    }
}

/// One node, whose worker has to run twice in a row before the review.
fn reworked() -> Option<Scene> {
    let scene = Scene::delivering("a", "retry: {ci: 1, review: 0, worker: 0}")?;
    scene.plays("a.worker.1", "touch other.txt");
    Some(scene)
}

#[track_caller]
fn ran_once_each(scene: &Scene) {
    assert_eq!(scene.each_run("a", "status"), ["completed"; 3]);
    assert_eq!(scene.runs(), ["a.worker", "a.worker", "a.reviewer"]);
    assert_eq!(scene.landed(), ["a"]);
}

fn delivers_despite(fault: Fault) {
    let Some(scene) = reworked() else { return };
    scene.lab.proxy.rule(every_other_write(fault));
    scene.dag_run().run().exits(0);
    if let Fault::Late(delay) = fault {
        std::thread::sleep(delay * 2);
    }
    scene.refuses_late_assignments();
    ran_once_each(&scene);
    assert_eq!(scene.issue("a")["status"], "done");
    let mut writes = scene.lab.proxy.requests();
    writes.retain(|it| it.method != "GET" && it.caller != Caller::Daemon);
    let routes: HashSet<_> = writes.iter().map(Seen::route).collect();
    for route in [
        "POST /api/issues",
        "POST /api/upload-file",
        "PUT /api/issues/*",
        "POST /api/issues/*/comments",
    ] {
        assert!(routes.contains(route), "{routes:?}");
    }
}

#[test]
fn a_lost_answer_to_any_write_repeats_no_run() {
    delivers_despite(Fault::DropResponse);
}

#[test]
fn the_first_answer_to_each_read_may_be_lost() {
    let Some(scene) = Scene::delivering("a", ALONE) else { return };
    let mut met = HashSet::new();
    scene.lab.proxy.rule(move |seen| {
        let reads = seen.method == "GET" && seen.caller != Caller::Daemon;
        if reads && met.insert(kind(seen)) { Fault::DropResponse } else { Fault::None }
    });
    scene.dag_run().run().exits(0);
    assert_eq!(scene.each_run("a", "status"), ["completed"]);
}

#[test]
fn a_write_that_a_gateway_fails_loses_no_run() {
    delivers_despite(Fault::Status(502));
}

#[test]
fn a_write_that_arrives_after_its_repeat_adds_no_run() {
    delivers_despite(Fault::Late(Duration::from_millis(700)));
}

#[test]
fn an_assignment_that_is_stored_without_its_run_is_made_again() {
    let Some(scene) = reworked() else { return };
    scene.once(assigns, Fault::HalfDone);
    scene.dag_run().run().exits(0);
    ran_once_each(&scene);
}

/// Kills omac at the first of each kind of request on an issue, between any two runs. Gives how
/// often that was.
fn delivers_when_killed(scene: &Scene, fault: Fault) -> usize {
    let victim = Arc::new(Mutex::new(None));
    let (aim, mut met, notes) = (Arc::clone(&victim), HashSet::new(), scene.notes.clone());
    scene.lab.proxy.rule(move |seen| {
        let runs = std::fs::read(notes.join("runs")).unwrap_or_default().len();
        let is_target = seen.caller == Caller::Controller
            && (seen.method != "GET" || seen.path.starts_with("/api/issues"));
        let mut aim = aim.lock().unwrap();
        if is_target && aim.is_some() && met.insert((runs, kind(seen))) {
            let _ = kill_process(aim.take().unwrap(), Signal::KILL);
            return fault;
        }
        Fault::None
    });
    for kills in 0..100 {
        let omac = scene.dag_run().spawn();
        *victim.lock().unwrap() = Some(pid(omac.id()));
        let ended = omac.wait();
        if ended.code.is_some() {
            ended.exits(0);
            return kills;
        }
    }
    panic!("it gets nowhere")
}

fn survives_kills(fault: Fault) {
    let Some(scene) = reworked() else { return };
    let kills = delivers_when_killed(&scene, fault);
    assert!(kills >= 10, "{kills}");
    ran_once_each(&scene);
    assert_eq!(scene.issue("a")["status"], "done");
}

#[test]
fn omac_may_die_before_any_request() {
    survives_kills(Fault::DropRequest);
}

#[test]
fn omac_may_die_after_any_request() {
    survives_kills(Fault::DropResponse);
}

#[test]
fn an_end_that_the_socket_missed_is_found_on_reconnecting() {
    let Some(scene) = Scene::delivering("a", "defaults: {poll_interval: 3600}") else { return };
    let omac = scene.run_up_to("a.worker");
    scene.lab.proxy.refuse(true);
    scene.lab.release("a.worker");
    scene.await_runs("a", &["completed"]);
    scene.lab.proxy.refuse(false);
    omac.wait().exits(0);
    scene.has_dispatched(&[("a", 2)]);
}

#[test]
fn a_delivery_needs_no_socket() {
    let Some(scene) = Scene::delivering("a", "defaults: {poll_interval: 0.2}") else { return };
    let refuse =
        |seen: &Seen| if seen.path.starts_with("/ws") { Fault::Status(403) } else { Fault::None };
    scene.lab.proxy.rule(refuse);
    scene.dag_run().run().exits(0).says("Multica refuses a WebSocket");
    scene.has_dispatched(&[("a", 2)]);
}
