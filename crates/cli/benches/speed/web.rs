//! The dashboard: how soon an event is on the page, and each path at the usual size and at ten
//! times that.

#[path = "../../tests/it/web/chromium.rs"]
mod chromium;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/it/web/client.rs"]
mod client;

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Instant, SystemTime};

use self::chromium::Chromium;
use self::client::Client;
use crate::graphs::{Shape, manifest};
use crate::harness::tool;
use crate::local;
use crate::loop_speed::{MANIFEST, project};
use crate::measure::{OMAC, Scratch, head};
use crate::memory::Corpus;
use crate::targets::{steepest, time, within};

/// Even, so that a node that is held and released in turn ends as it began.
const RUNS: usize = 20;

// The usual size.
const NODES: usize = 100;
const REAL_NODES: usize = 10;
const FILES: usize = 1000;
const RECORDS: usize = 1000;
const LOG_LINES: usize = 1000;

/// On a delivery that the mock engine has finished.
const ON_FINISHED: [&str; 13] = [
    "/",
    "/api/meta",
    "/api/manifests",
    "/api/config",
    "/api/dag/status",
    "/api/node/part-7",
    "/api/plan/acceptance",
    "/api/deliveries",
    "/api/costs",
    "/api/plan",
    "/api/receipt",
    "/api/summary",
    "/api/memory?q=importer+times+out+on+large+batches",
];

/// Seconds, by what took them.
type Rows = Vec<(String, f64)>;

/// `omac web`, until this is dropped.
struct Server {
    child: Child,
    web: Client,
}

impl Server {
    fn start(project: &Scratch) -> Self {
        let mut command = project.command(OMAC, &["web", "--port", "0"]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let link = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { child, web: Client::of(&link) }
    }

    fn time(&self, path: &str, manifest: &str) -> f64 {
        let joint = if path.contains('?') { '&' } else { '?' };
        let target = format!("{path}{joint}manifest={manifest}");
        middle((0..RUNS).map(|_| timed(|| self.web.get(&target).is(200))))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> f64 {
    let began = Instant::now();
    let _done = work();
    began.elapsed().as_secs_f64()
}

fn sorted(times: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut times = Vec::from_iter(times);
    times.sort_by(f64::total_cmp);
    times
}

fn middle(times: impl Iterator<Item = f64>) -> f64 {
    let times = sorted(times);
    times[times.len() / 2]
}

pub fn all() {
    println!(
        "The usual size is {NODES} nodes on the mock engine, {RECORDS} records, a real delivery of \
         {REAL_NODES} nodes in {FILES} files, and a log of {LOG_LINES} lines.\n"
    );
    let finished = [1, 10].map(|scale| (scale, finished(scale)));
    head(&["Median", "Usual", "Ten times", "Ratio"]);
    let [usual, large] = finished.each_ref().map(|(scale, it)| [paths(it), real(*scale)].concat());
    let times = usual.iter().zip(&large).map(|(a, b)| (&*a.0, a.1, b.1));
    for (what, usual, large) in times.clone() {
        println!("| {what} | {} | {} | {:.1} |", time(usual), time(large), large / usual);
    }
    steepest("the dashboard's paths", times);

    println!();
    head(&[&format!("From a record in the journal, {RUNS} times"), "Median", "Slowest"]);
    let chromium = Chromium::find().zip(tool("unshare"));
    for (scale, project) in &finished {
        // One more node is left to hold and release, beside all that has been done.
        let (nodes, last) = (NODES * scale, format!("part-{}", NODES * scale));
        fs::write(project.repository().join(MANIFEST), manifest(Shape::Layers, nodes + 1)).unwrap();
        let row = |reached: &str, times: Vec<f64>| {
            let (usual, slowest) = (times[RUNS / 2], times[RUNS - 1]);
            println!("| {reached}, {nodes} nodes | {} | {} |", time(usual), time(slowest));
            slowest
        };
        row("To the stream of events", to_stream(project, &last));
        if let Some((chromium, unshare)) = &chromium {
            let slowest =
                row("To the page in Chromium", to_page(project, &last, chromium, unshare));
            within(&format!("An event reaches the page, {nodes} nodes, slowest"), slowest, 0.2);
        }
    }
    if chromium.is_none() {
        println!("\nSkipped the page: {}, and unshare.", Chromium::NEEDS);
    }
}

fn finished(scale: usize) -> Scratch {
    let project = project(Shape::Layers, NODES * scale);
    Corpus::new().fill(&project.repository().join(".git/omac/memory/records.db"), RECORDS * scale);
    project.time(OMAC, &["dag", "run", MANIFEST]);
    project
}

fn paths(project: &Scratch) -> Rows {
    let first = |server: &Server| timed(|| server.web.events(MANIFEST).until("patch", |_| true));
    let cold = middle((0..5).map(|_| first(&Server::start(project))));
    let server = Server::start(project);
    let rows = ON_FINISHED.map(|path| (format!("`{path}`"), server.time(path, MANIFEST)));
    let warm = middle((0..RUNS).map(|_| first(&server)));
    let streams = [("`/api/events`, the first page", cold), ("`/api/events`, another", warm)];
    rows.into_iter().chain(streams.map(|(what, took)| (what.into(), took))).collect()
}

/// What reads diffs and logs.
fn real(scale: usize) -> Rows {
    let project = local::project(REAL_NODES * scale, FILES * scale);
    project.time(OMAC, &["dag", "run"]);
    let server = Server::start(&project);
    let manifest = server.web.json("/api/manifests")[0]["path"].take();
    let manifest = manifest.as_str().unwrap();
    let node = server.web.json(&format!("/api/node/n7?manifest={manifest}"));
    let log = node["attempts"][0]["log"].as_str().unwrap();
    let line = |n| format!("test part::case_{n:05} ... ok, with a key of {n}\n");
    fs::write(log, String::from_iter((0..LOG_LINES * scale).map(line))).unwrap();
    let whole = format!("/api/log?path={log}");
    let paths =
        [("/api/node/n7", "/api/node/n7"), ("/api/receipt", "/api/receipt"), ("/api/log", &whole)];
    paths.map(|(what, path)| (format!("`{what}`, real"), server.time(path, manifest))).into()
}

fn to_stream(project: &Scratch, node: &str) -> Vec<f64> {
    let server = Server::start(project);
    let mut events = server.web.events(MANIFEST);
    events.until("patch", |_| true);
    sorted(["hold", "release"].into_iter().cycle().take(RUNS).map(|verb| {
        let mut command = project.command(OMAC, &["node", verb, MANIFEST, node]);
        let mut command = command.stderr(Stdio::null()).spawn().unwrap();
        let patch =
            events.until("patch", |it| it["tiles"]["changed"][0][1]["held"] == (verb == "hold"));
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
        assert!(command.wait().unwrap().success());
        now - patch["summary"]["latest_at"].as_f64().unwrap() / 1e3
    }))
}

/// The browser and the server have only loopback.
fn to_page(project: &Scratch, node: &str, chromium: &Chromium, unshare: &Path) -> Vec<f64> {
    const LOOPBACK: &str = r#"PATH=/usr/sbin:/sbin:/usr/bin:/bin ip link set lo up && exec "$@""#;
    const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/speed/web.cjs");
    let mut command =
        project.command(unshare, &["--net", "--map-root-user", "sh", "-c", LOOPBACK, "sh"]);
    command.arg(&chromium.node).args([SCRIPT, OMAC, MANIFEST, node, &RUNS.to_string()]);
    let output = command.envs(chromium.variables()).stdout(Stdio::piped()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let said = String::from_utf8(output.stdout).unwrap();
    sorted(said.lines().take(RUNS).map(|millis| millis.parse::<f64>().unwrap() / 1e3))
}
