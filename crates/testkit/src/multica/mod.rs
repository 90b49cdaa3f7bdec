//! A Multica workspace to test against: a strict stand-in, or the real server and daemons.
//!
//! ```text
//! omac ------------> proxy --> server <-- the test's own calls
//! daemons, agents -> proxy -/
//! omac, agents ----> git remote
//! ```

mod client;
pub(crate) mod http;
mod proxy;
mod real;
mod standin;
mod workers;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub use client::{Api, Events};
pub use http::Response;
pub use proxy::{Caller, Fault, Proxy, Seen};
pub use real::isolate_program;

use real::Real;
use standin::StandIn;
use workers::Workers;

/// How many daemons a lab has. They are numbered from 0.
pub const DAEMONS: usize = 2;
/// The login code that both servers accept.
const CODE: &str = "246810";

/// What a server and its daemons can be made to do.
trait Backend: Send + Sync {
    /// The server's port on loopback.
    fn port(&self) -> u16;
    fn start_server(&self);
    fn kill_server(&self);
    fn run_database(&self, up: bool);
    /// Starts a daemon, which reaches the server at `url`.
    fn start_daemon(&self, daemon: usize, url: &str, token: &str);
    /// Ends a daemon, and lets it say goodbye if `gently`.
    fn end_daemon(&self, daemon: usize, gently: bool);
    /// Takes the requests so far that the real server would have let pass in silence.
    fn violations(&self) -> Vec<String>;
}

/// One member's workspace, with one project, its git remote and two daemons that are online.
///
/// Dropping it ends all that it started, and fails the test if there are
/// [violations](Self::violations).
pub struct Lab {
    /// The member's own way to the server, which the proxy does not see.
    pub api: Api,
    /// What everybody else talks to.
    pub proxy: Proxy,
    /// The member's personal token.
    pub token: String,
    /// The workspace's id. Its slug is `lab`, and its issues are `LAB-1` and so on.
    pub workspace: String,
    /// The project's id.
    pub project: String,
    /// The URL of the project's repository. It starts empty, and its default branch is `main`.
    pub remote: String,
    /// `$NOTES`: where agents may leave files for the test.
    pub notes: PathBuf,
    /// Whether the server is the real one.
    pub is_real: bool,
    backend: Box<dyn Backend>,
    workers: Workers,
}

impl Lab {
    /// With the real Multica if `OMAC_TEST_MULTICA` names the folder of its programs, and else with
    /// the stand-in.
    ///
    /// For the real one the calling test is run again in isolation, where this gives `Some`. The
    /// caller returns on `None`: the test has passed there.
    pub fn start() -> Option<Self> {
        let Some(programs) = real::programs() else { return Some(Self::stand_in()) };
        real::isolate_test().then(|| {
            let workers = Workers::new();
            Self::on(Box::new(Real::new(programs, workers.machine())), workers, true)
        })
    }

    /// With the stand-in.
    pub fn stand_in() -> Self {
        let workers = Workers::new();
        Self::on(Box::new(StandIn::new(workers.machine())), workers, false)
    }

    fn on(backend: Box<dyn Backend>, workers: Workers, is_real: bool) -> Self {
        let id = |made: Value| made["id"].as_str().unwrap().to_owned();
        let secret = |made: Value| made["token"].as_str().unwrap().to_owned();
        backend.start_server();
        let mut api = Api::new(backend.port());
        let email = "member@example.com";
        api.post("/auth/send-code", json!({"email": email}));
        api.token = secret(api.post("/auth/verify-code", json!({"email": email, "code": CODE})));
        api.token = secret(api.post("/api/tokens", json!({"name": "lab"})));
        let workspace = json!({"name": "Lab", "slug": "lab", "issue_prefix": "LAB"});
        api.workspace = id(api.post("/api/workspaces", workspace));
        let remote = workers.remote();
        let resource = json!({"resource_type": "github_repo", "resource_ref": {"url": remote}});
        let project = json!({"title": "Project", "resources": [resource]});
        let lab = Self {
            proxy: Proxy::new(backend.port()),
            token: api.token.clone(),
            workspace: api.workspace.clone(),
            project: id(api.post("/api/projects", project)),
            notes: workers.machine().notes(),
            api,
            remote,
            is_real,
            backend,
            workers,
        };
        (0..DAEMONS).for_each(|daemon| lab.start_daemon(daemon));
        lab
    }

    /// The server's address for omac, as `http://127.0.0.1:PORT`.
    pub fn url(&self) -> String {
        self.proxy.url()
    }

    /// Saves the member's login in `home`, as the `multica` CLI does.
    pub fn log_in(&self, home: &Path) {
        let login =
            json!({"server_url": self.url(), "token": self.token, "workspace_id": self.workspace});
        workers::write(&home.join(".multica/config.json"), &login.to_string(), 0o600);
    }

    /// The same login, as environment variables.
    pub fn variables(&self) -> [(&'static str, String); 3] {
        [
            ("MULTICA_SERVER_URL", self.url()),
            ("MULTICA_TOKEN", self.token.clone()),
            ("MULTICA_WORKSPACE_ID", self.workspace.clone()),
        ]
    }

    /// Puts a program on the agents' `PATH`.
    pub fn install(&self, program: impl AsRef<Path>) {
        self.workers.install(program.as_ref());
    }

    /// Creates an agent on a daemon, with a [script](Self::script), and gives its id.
    pub fn agent(&self, name: &str, daemon: usize, script: &str) -> String {
        self.script(name, script);
        let runtime = self.runtime(daemon);
        let agent = json!({"name": name, "runtime_id": runtime["id"], "max_concurrent_tasks": 50});
        self.api.post("/api/agents", agent)["id"].as_str().unwrap().into()
    }

    /// Sets the sh script that each run of the agent of this name executes.
    ///
    /// Beside a run's own variables it has `$ISSUE`, the issue's id; `$PROMPT`, a file with the line
    /// that the daemon sent; and `$NOTES`. `pause NAME` leaves the note `NAME.waiting` and waits for
    /// [`release`](Self::release). A run that exits with 0 has used 1,000 tokens and written 100.
    /// Any other fails, with the last line that it printed as its error.
    pub fn script(&self, name: &str, script: &str) {
        self.workers.script(name, script);
    }

    /// A daemon's runtime, or null before it has one.
    pub fn runtime(&self, daemon: usize) -> Value {
        let name = format!("Claude ({})", workers::device(daemon));
        let mut all = self.api.list("/api/runtimes").into_iter();
        all.find(|runtime| runtime["name"] == *name).unwrap_or_default()
    }

    /// Every issue, oldest first.
    pub fn issues(&self) -> Vec<Value> {
        let mut all = Vec::new();
        loop {
            let path = format!("/api/issues?sort=created_at&direction=asc&offset={}", all.len());
            match self.api.get(&path)["issues"].as_array().unwrap() {
                page if page.is_empty() => return all,
                page => all.extend_from_slice(page),
            }
        }
    }

    /// An issue's runs, oldest first.
    pub fn runs(&self, issue: &str) -> Vec<Value> {
        self.api.list(&format!("/api/issues/{issue}/task-runs")).into_iter().rev().collect()
    }

    /// An issue's comments, oldest first.
    pub fn comments(&self, issue: &str) -> Vec<Value> {
        self.api.list(&format!("/api/issues/{issue}/comments"))
    }

    /// Starts listening to the workspace's events.
    pub fn events(&self) -> Events {
        self.api.events().expect("the member is let in")
    }

    /// All that the agents' scripts have printed, by run.
    pub fn transcripts(&self) -> String {
        self.workers.transcripts()
    }

    /// Waits until a file is in `$NOTES`.
    #[track_caller]
    pub fn await_note(&self, name: &str) {
        wait_until(name, || self.notes.join(name).exists());
    }

    /// Lets the scripts that reach `pause NAME` go on.
    pub fn release(&self, name: &str) {
        fs::write(self.notes.join(format!("{name}.go")), "").unwrap();
    }

    /// Kills the server. Its data stays, and connections are refused.
    pub fn kill_server(&self) {
        self.backend.kill_server();
        self.proxy.serve(false);
    }

    /// Starts the server again, and waits until it is ready.
    pub fn start_server(&self) {
        self.backend.start_server();
        self.proxy.serve(true);
    }

    /// Stops the server's database, or starts it again. Without it the server refuses every token.
    pub fn run_database(&self, up: bool) {
        self.backend.run_database(up);
    }

    /// Kills a daemon. Its agents go on, and the server does not notice for minutes.
    pub fn kill_daemon(&self, daemon: usize) {
        self.backend.end_daemon(daemon, false);
    }

    /// Stops a daemon, and waits until its runtime is offline.
    pub fn stop_daemon(&self, daemon: usize) {
        self.backend.end_daemon(daemon, true);
        wait_until("the runtime to be offline", || self.runtime(daemon)["status"] == "offline");
    }

    /// Starts a daemon, and waits until its runtime is online.
    pub fn start_daemon(&self, daemon: usize) {
        self.backend.start_daemon(daemon, &self.proxy.workers_url(), &self.token);
        wait_until("the runtime to be online", || self.runtime(daemon)["status"] == "online");
    }

    /// Takes the stand-in's complaints so far: each unknown route, field, parameter or header. The
    /// real server ignores most of those, and has none.
    pub fn violations(&self) -> Vec<String> {
        self.backend.violations()
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        let violations = self.violations();
        if std::thread::panicking() {
            let said = self.transcripts();
            let last = Vec::from_iter(said.lines().rev().take(30));
            let last = Vec::from_iter(last.into_iter().rev()).join("\n");
            eprintln!("violations: {violations:#?}\nthe agents' last words:\n{last}");
        } else {
            assert!(violations.is_empty(), "the stand-in was misused: {violations:#?}");
        }
    }
}

/// Waits for a condition, for long enough to hold on a loaded machine.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(180);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
