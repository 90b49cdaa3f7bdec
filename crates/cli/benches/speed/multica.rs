//! What the Multica engine asks of the real server, and how soon it acts on the end of a run.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use omac_testkit::multica::{Caller, Events, isolate_program, wait_until};
use rustix::process::Signal;
use serde_json::Value;

use crate::harness::MANIFEST;
use crate::measure::head;
use crate::scene::{SILENCE, Scene, text};

/// Marks the process in the namespace.
pub const AGAIN: &str = "--again";

const NODES: usize = 20;
const QUIET_RUNS: usize = 100;
/// Longer than the period of each of omac's polls.
const QUIET: Duration = Duration::from_secs(180);

pub fn engine() {
    if std::env::var_os("OMAC_TEST_MULTICA").is_none() {
        return println!(
            "Skipped: OMAC_TEST_MULTICA does not name the folder of Multica's programs."
        );
    }
    if isolate_program(&["multica", AGAIN]) {
        deliveries();
        quiet();
    }
}

fn deliveries() {
    let mut routes = BTreeMap::new();
    head(&[
        "Agents at once",
        "Requests per reviewed node: omac",
        "Its agents",
        "Together",
        "From a worker's end to its checks: median, most",
        "From a reviewer's end to its verdict: median, most",
    ]);
    for width in [1, 4] {
        let scene = Scene::in_chains(NODES, width).unwrap();
        let ends = scene.lab.events();
        let omac = scene.call(&format!("--json-logs dag run {MANIFEST}")).spawn();
        let said = omac.wait_long(SILENCE).exits(0).events();
        assert_eq!(scene.dispatched().values().sum::<usize>(), 2 * NODES);
        let [own, agents] = [Caller::Controller, Caller::Agent]
            .map(|caller| scene.lab.proxy.count(caller) as f64 / NODES as f64);
        let [checks, verdicts] = [(0, "check"), (1, "verdict")].map(|(run, event)| {
            let delay = |n| delay(&scene, &ends, &said, &format!("n{n}"), run, event);
            let mut delays = Vec::from_iter((0..NODES).map(delay));
            delays.sort();
            format!("{} ms, {} ms", delays[NODES / 2], delays[NODES - 1])
        });
        println!(
            "| {width} | {own:.1} | {agents:.1} | {:.1} | {checks} | {verdicts} |",
            own + agents
        );
        routes.clear();
        for seen in scene.lab.proxy.requests().iter().filter(|it| it.caller != Caller::Daemon) {
            *routes.entry((format!("{:?}", seen.caller), seen.route())).or_insert(0) += 1;
        }
    }
    println!();
    head(&["Caller", "Request", "In the last delivery"]);
    for ((caller, route), count) in routes {
        println!("| {caller} | `{route}` | {count} |");
    }
}

/// The milliseconds from the server's announcing the end of a node's run to an event of omac's.
fn delay(
    scene: &Scene,
    ends: &Events,
    said: &[Value],
    node: &str,
    run: usize,
    event: &str,
) -> i128 {
    let run = scene.each_run(node, "id").remove(run);
    let (ended, _) =
        ends.of("task:completed").into_iter().find(|it| it.1["task_id"] == run).unwrap();
    let acted = said.iter().find(|it| it["event"] == event && it["node"] == node).unwrap();
    let acted: Timestamp = text(&acted["timestamp"]).parse().unwrap();
    acted.duration_since(Timestamp::now() - ended.elapsed()).as_millis()
}

fn quiet() {
    let scene = Scene::in_chains(QUIET_RUNS, QUIET_RUNS).unwrap();
    for worker in ["ada", "cleo"] {
        scene.lab.script(worker, r#"touch "$NOTES/$MULTICA_TASK_ID"; sleep 3600"#);
    }
    let omac = scene.dag_run().spawn();
    wait_until("every run", || scene.notes.read_dir().unwrap().count() == QUIET_RUNS);
    std::thread::sleep(Duration::from_secs(5));
    let from = Instant::now();
    std::thread::sleep(QUIET);
    let mut requests = scene.lab.proxy.requests();
    requests.retain(|it| it.caller == Caller::Controller && it.at >= from);
    let in_minute = |from: Instant| {
        requests.iter().filter(|it| (from..from + Duration::from_secs(60)).contains(&it.at)).count()
    };
    let most = requests.iter().map(|it| in_minute(it.at)).max().unwrap_or_default();
    let working = || {
        let runs = scene.lab.api.list("/api/agent-task-snapshot");
        runs.iter().filter(|run| run["status"] == "running").count()
    };
    let before = working();
    omac.signal(Signal::INT);
    omac.wait();
    println!();
    head(&["Runs working", "Requests in 180 s", "Most in any minute", "Runs left after Ctrl-C"]);
    println!("| {before} | {} | {most} | {} |", requests.len(), working());
}
