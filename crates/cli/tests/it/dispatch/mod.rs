//! The Multica engine's dealings with the server, one at a time: logging in, starting exactly one
//! run, following it and cancelling it.

mod endings;
mod login;
mod once;
mod roles;
mod stopping;

use omac_testkit::multica::{Caller, Fault, Lab, Seen, wait_until};
use serde_json::Value;

use crate::harness::{BRANCH, MANIFEST, Output, Running, Scratch, agents, nodes};

/// What a remote agent's script starts with. `deliver` and `judge VERDICT` end one.
const PREAMBLE: &str = r#"
OMAC_TASK=$TMPDIR/shown.json OMAC_RESULT=$TMPDIR/review.json
omac work show "$ISSUE" > "$OMAC_TASK"
field() { sed -n "s/^ *\"$1\": \"\{0,1\}\([^\",]*\).*/\1/p" "$OMAC_TASK" | grep -vx null | sed -n 1p; }
node=$(field dag_key) attempt=$(field attempt)
deliver() {
    git init -q "$TMPDIR/work" && cd "$TMPDIR/work"
    git fetch -q "$(field url)" "$(field ref)" && git checkout -q --detach "$(field commit)"
    echo "$attempt" > "$node.txt" && git add -A
    git -c user.name=Ada -c user.email=ada@example.com commit -q -m "Write $node"
    git push -q "$(field url)" "HEAD:refs/heads/$(field push_branch)"
    omac work submit "$ISSUE"
}
judge() { review "$1" && omac work submit "$ISSUE" --report-file "$OMAC_RESULT"; }
"#;

/// A repository whose agents are in a lab: the worker `ada` on daemon 0, and `bob` on daemon 1.
struct Scene {
    lab: Lab,
    here: Scratch,
}

fn script(body: &str) -> String {
    format!("{}{PREAMBLE}{body}", agents::FUNCTIONS)
}

/// Whether this is the request that starts a run.
fn assigns(seen: &Seen) -> bool {
    seen.caller == Caller::Controller && seen.json()["handoff_note"].is_string()
}

impl Scene {
    /// With a manifest of the one node `a`. `more` is added to the config.
    fn new(worker: &str, more: &str) -> Option<Self> {
        let (lab, here) = (Lab::start()?, Scratch::new());
        lab.install(env!("CARGO_BIN_EXE_omac"));
        lab.agent("ada", 0, &script(worker));
        lab.agent("bob", 1, &script("judge pass"));
        lab.log_in(&here.home);
        here.git(&format!("remote add origin {}", lab.remote));
        here.git("push -q origin main");
        here.manifest(&nodes("a"));
        let scene = Self { lab, here };
        scene.configure(more);
        Some(scene)
    }

    fn configure(&self, more: &str) {
        let roles = if more.contains("roles:") { "" } else { "roles: {workers: [ada]}" };
        self.here.config(&format!("engine: multica\nproject: Project\n{roles}\n{more}\n"));
    }

    fn start(&self) -> Running {
        self.here.call(&format!("dag run {MANIFEST} --output json")).spawn()
    }

    fn run(&self) -> Output {
        self.start().wait()
    }

    /// Starts a delivery, and waits until a script has reached `pause work`.
    fn at_work(&self) -> Running {
        let running = self.start();
        self.lab.await_note("work.waiting");
        running
    }

    /// The id of the only issue.
    #[track_caller]
    fn issue(&self) -> String {
        let issues = self.lab.issues();
        assert_eq!(issues.len(), 1, "{issues:#?}");
        issues[0]["id"].as_str().unwrap().into()
    }

    fn runs(&self) -> Vec<Value> {
        self.lab.runs(&self.issue())
    }

    /// The status of each of its runs, oldest first.
    fn statuses(&self) -> Vec<String> {
        self.runs().iter().map(|run| run["status"].as_str().unwrap().into()).collect()
    }

    /// The attempt whose work has landed on the remote.
    #[track_caller]
    fn landed(&self) -> String {
        self.here.git(&format!("fetch -q origin {BRANCH}"));
        self.here.git("show FETCH_HEAD:a.txt")
    }

    /// Has `fault` happen to the first request that `fits`.
    fn once(&self, fits: fn(&Seen) -> bool, fault: Fault) {
        let mut fault = Some(fault);
        self.lab.proxy.rule(move |seen| fault.take_if(|_| fits(seen)).unwrap_or(Fault::None));
    }

    fn await_request(&self, fits: fn(&Seen) -> bool) {
        wait_until("the request", || self.lab.proxy.requests().iter().any(fits));
    }
}
