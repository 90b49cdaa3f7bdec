//! Kills and losses at random moments. The server retries a run only once, and finds some lost runs
//! only after minutes, so how long this takes is a matter of chance too.

use std::collections::HashSet;
use std::thread::sleep;
use std::time::Duration;

use super::*;

const NODES: usize = 20;

#[test]
#[ignore = "can take minutes"]
fn no_attempt_gets_a_second_run_whatever_dies_when() {
    let Some(scene) = Scene::in_chains(NODES, 4) else { return };
    let (lab, mut blows) = (&scene.lab, [0; 4]);
    let faults = [Fault::DropRequest, Fault::DropResponse, Fault::Late(Duration::from_secs(1))];
    lab.proxy.rule(move |seen| match faults.get(fastrand::usize(..30)) {
        Some(&fault) if seen.caller != Caller::Daemon => fault,
        _ => Fault::None,
    });
    // The delivery must not end between two blows.
    let last = format!("n{}.worker", NODES - 1);
    scene.hold(&last);
    let mut omac = scene.dag_run().spawn();
    let is_done = |issue: &&Value| issue["status"] == "done";
    while lab.issues().iter().filter(is_done).count() < NODES - 4 || blows.contains(&0) {
        sleep(Duration::from_millis(fastrand::u64(..2000)));
        let blow = [0, 0, 0, 1, 1, 2, 3][fastrand::usize(..7)];
        blows[blow] += 1;
        match blow {
            0 => {
                kill(omac);
                omac = scene.dag_run().spawn();
            }
            1 => lab.proxy.cut_sockets(),
            2 => {
                let daemon = fastrand::usize(..2);
                lab.kill_daemon(daemon);
                lab.start_daemon(daemon);
                // A daemon that is killed again before it has failed its lost runs forgets them.
                sleep(Duration::from_secs(1));
            }
            _ => {
                lab.kill_server();
                lab.start_server();
            }
        }
    }
    lab.release(&last);
    omac.wait_long(scene::SILENCE).exits(0);
    assert_eq!(scene.landed().len(), NODES);

    // The last word of a run's note names its job.
    let runs: Vec<_> = lab.issues().iter().flat_map(|it| lab.runs(text(&it["id"]))).collect();
    let own: Vec<_> = runs.iter().filter(|run| run["parent_task_id"].is_null()).collect();
    let jobs: HashSet<_> =
        own.iter().map(|it| text(&it["handoff_note"]).rsplit(' ').next()).collect();
    assert_eq!((jobs.len(), scene.dispatched().len()), (own.len(), NODES));
    let log = scene.on_manifest("dag log", "").exits(0).stdout;
    let attempts = log.matches(" is working").count() + log.matches(" is reviewing").count();
    assert_eq!(own.len(), attempts, "{log}");
    assert!(runs.iter().all(|run| run["completed_at"].is_string()), "{runs:#?}");
    let [omac, sockets, daemon, server] = blows;
    println!(
        "{omac} kills of omac, {daemon} of a daemon, {server} of the server, {sockets} cut sockets: \
         {attempts} attempts, and {} retries by the server",
        runs.len() - own.len()
    );
}
