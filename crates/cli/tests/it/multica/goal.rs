//! Twenty nodes, from a goal to a receipt.

use super::scene::SILENCE;
use super::*;
use crate::harness::files;
use crate::planning::{design, flows, node};

const CREATE: &str = "plan create --name feature --goal 'Write twenty files' --no-confirm";
const LAYERS: [&str; 4] = ["a", "b", "c", "d"];

fn layer(name: &str) -> impl Iterator<Item = String> {
    (0..5).map(move |number| format!("{name}{number}"))
}

fn ids() -> Vec<String> {
    LAYERS.into_iter().flat_map(layer).collect()
}

/// Four layers of five, in which each node follows two of the layer before. The last follows all.
fn manifest() -> String {
    let one = |(at, id): (usize, &String)| {
        let above = |step: usize| ids()[at / 5 * 5 - 5 + (at + step) % 5].clone();
        let (after, part) = match at {
            0 => (vec![], "acceptance_contributions: [{flow_id: read, action_ids: [all]}]"),
            1 => (vec![], "acceptance_contributions: [{flow_id: look, action_ids: [over]}]"),
            2..5 => (vec![], "acceptance_refs: [read]"),
            5..19 => (vec![above(0), above(1)], "acceptance_refs: [read]"),
            _ => (ids()[15..19].to_vec(), "acceptance_claims: [read, look]"),
        };
        node(id, &after.join(", "), &format!("grep -qx {id} {id}.txt"), part)
    };
    format!(
        "meta: {{closeout_node: d4}}\nnodes:\n{}",
        ids().iter().enumerate().map(one).collect::<String>()
    )
}

/// The orchestrator gets advice, `a1` first fails its check, `a2` is first rejected, and one flow needs the acceptor.
fn scripted() -> Option<Scene> {
    let scene = Scene::new("defaults: {max_parallel: 6}")?;
    let unscripted = "  - id: look\n    name: Look at them\n    actions:\n      - {id: over, \
                      kind: business-action, step: Look, how: By eye, expected: They are tidy}\n";
    let acceptance = flows("test $(cat ??.txt | wc -l) = 20") + unscripted;
    let seen = json!({"acceptance_results": [{"id": "look", "status": "pass", "notes": "Tidy."}]});
    scene.answers("@plan.planner", design("Twenty files."));
    scene.answers("@acceptance.planner", json!({"acceptance": acceptance}));
    scene.answers("@decompose.orchestrator", json!({"manifest": manifest()}));
    scene.answers("@final-acceptance.acceptor", seen);
    scene.plays("a1.worker.1", "echo wrong > a1.txt");
    scene.plays("a2.worker.1", "work; touch stray");
    scene.plays("a2.reviewer.1", "review reject 'Remove the stray file.'");
    scene.plays("a2.worker.2", "rm stray");
    Some(scene)
}

/// Everything has landed once, with one run for each attempt, and no token was kept or shown.
fn is_delivered(scene: &Scene, mut printed: String) {
    assert_eq!(scene.landed(), ids());
    let ids = ids();
    let mut runs: Vec<_> = ids.iter().map(|id| (&**id, 2)).collect();
    (runs[1].1, runs[2].1) = (3, 4);
    runs.extend([("plan", 2), ("acceptance", 2), ("decompose", 3), ("final-acceptance", 1)]);
    scene.has_dispatched(&runs);
    let issues = scene.lab.issues();
    assert!(issues.iter().all(|issue| issue["status"] == "done"), "{issues:#?}");
    assert_eq!(
        scene.git("ls-remote origin main").split('\t').next(),
        Some(&*scene.git("rev-parse main"))
    );

    scene.omac(&format!("receipt export {MANIFEST} --output-file receipt.json")).exits(0);
    scene.omac("receipt verify receipt.json").exits(0);

    for line in ["dag status", "dag log", "dag log --output json", "dag snapshot"] {
        printed += &scene.on_manifest(line, "").exits(0).stdout;
    }
    printed += &(scene.lab.transcripts() + &json!(issues).to_string());
    printed.extend(
        scene
            .lab
            .proxy
            .requests()
            .into_iter()
            .map(|it| it.path + &it.body)
            .filter(|it| !it.starts_with("/api/daemon")),
    );
    let mut kept = files(&scene.root);
    kept.remove(&scene.home.join(".multica/config.json")).unwrap();
    let kept =
        kept.iter().map(|(path, it)| (path.to_str().unwrap(), String::from_utf8_lossy(&it.0)));
    let tokens = scene.note("tokens") + &scene.lab.token;
    let any = regex::Regex::new(&tokens.replace('\n', "|")).unwrap();
    for (place, content) in kept.chain([("the output", printed.into())]) {
        assert!(!any.is_match(&content), "there is a token in {place}");
    }
}

#[test]
fn a_goal_becomes_twenty_landed_nodes_and_a_receipt_at_twenty_requests_each() {
    let Some(scene) = scripted() else { return };
    let planned = scene.omac(CREATE).exits(0);
    let requests = || {
        [Caller::Controller, Caller::Agent]
            .map(|it| scene.lab.proxy.count(it))
            .iter()
            .sum::<usize>()
    };
    let before = requests();
    let delivered = scene.dag_run().spawn().wait_long(SILENCE).exits(0).says("20 of 20 done");
    // A node's twenty requests have room for these reworks and the acceptance too.
    assert!(requests() - before <= 20 * 20, "{}", requests() - before);
    assert_eq!((scene.runs().len(), scene.count("@final-acceptance.acceptor")), (51, 1));
    let said = [planned.stdout, planned.stderr, delivered.stdout, delivered.stderr];
    is_delivered(&scene, said.concat());
}

#[test]
fn it_survives_the_death_of_omac_of_a_daemon_and_of_the_server_and_lost_answers() {
    let Some(scene) = scripted() else { return };
    let (lab, parts) = (&scene.lab, |name, role| layer(name).map(move |id| format!("{id}.{role}")));
    let await_all = |name| parts(name, "worker").for_each(|part| scene.await_held(&part));
    let release = |name| parts(name, "worker").for_each(|part| lab.release(&part));
    LAYERS[..3].iter().flat_map(|name| parts(name, "worker")).for_each(|part| scene.hold(&part));

    scene.hold("@plan.planner");
    let omac = scene.call(CREATE).spawn();
    scene.await_held("@plan.planner");
    kill(omac);
    lab.release("@plan.planner");
    scene.omac(CREATE).exits(0);

    // Of five runs, one ends while omac is dead.
    let omac = scene.dag_run().spawn();
    await_all("a");
    kill(omac);
    lab.release("a0.worker");
    scene.await_runs("a0", &["completed"]);
    let omac = scene.dag_run().spawn();
    release("a");

    // The dead daemon's agents go on beside the server's retries of their runs.
    await_all("b");
    lab.kill_daemon(0);
    lab.start_daemon(0);
    let retried =
        layer("b").filter(|id| scene.each_run(id, "runtime_id")[0] == lab.runtime(0)["id"]);
    let retried: Vec<_> = retried.collect();
    assert!(!retried.is_empty());
    retried.iter().for_each(|id| scene.await_runs(id, &["failed", "running"]));
    release("b");

    await_all("c");
    lab.kill_server();
    release("c");
    std::thread::sleep(std::time::Duration::from_secs(1));
    lab.start_server();
    lab.proxy.rule(losses::every_other_write(Fault::DropResponse));

    let delivered = omac.wait_long(SILENCE).exits(0);
    is_delivered(&scene, delivered.stdout + &delivered.stderr);
}
