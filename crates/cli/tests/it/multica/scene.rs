//! A project whose agents are on Multica, and what the server can say about its runs.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::time::Duration;

use omac_testkit::multica::Lab;
use serde_json::Value;

use crate::harness::{BRANCH, Call, MANIFEST, Scratch, agents, nodes};

/// Every agent. It has only what a real one has: `omac work`, git and Multica's checkout. It runs
/// the [script](Scratch::plays) for this run if there is one, and else does its role's usual work.
/// Then it hands in what that left. It first waits, if the test has [held](Scene::hold) it.
const AGENT: &str = r#"
set -e
echo "$MULTICA_TOKEN" >> "$NOTES/tokens"
OMAC_TASK=$TMPDIR/task.json OMAC_RESULT=$TMPDIR/answer.json
omac work show "$ISSUE" > "$OMAC_TASK"
field() {
    sed -n "/^ *\"$1\": /{s/^[^:]*: //; s/,\$//; s/^\"\(.*\)\"\$/\1/; s/\\\\\"/\"/g; p; q;}" "$OMAC_TASK"
}
OMAC_NODE=$(field dag_key) OMAC_ROLE=$(field role) OMAC_ATTEMPT=$(field attempt)
part=$OMAC_NODE.$OMAC_ROLE
echo "$part" >> "$NOTES/runs"
eval "$(field checkout)"
work() { echo "$OMAC_NODE" > "$OMAC_NODE.txt"; }
push() { git add -A; git commit -q --allow-empty -m "Write $OMAC_NODE"; eval "$(field push)"; }
submit() {
    if [ "$OMAC_ROLE" = worker ]; then push; fi
    if [ -e "$OMAC_RESULT" ]; then set -- --report-file "$OMAC_RESULT"; fi
    omac work submit "$ISSUE" "$@"
}
if [ -e "$NOTES/$part.hold" ]; then echo $$ > "$NOTES/$part.pid"; pause "$part"; fi
if [ -e "$NOTES/$part.$OMAC_ATTEMPT.sh" ]; then . "$NOTES/$part.$OMAC_ATTEMPT.sh"
elif [ -e "$NOTES/$part.sh" ]; then . "$NOTES/$part.sh"
elif [ "$OMAC_ROLE" = reviewer ]; then review pass
else work
fi
submit
"#;

/// How long a long delivery may say nothing. The real server finds a lost run after five minutes.
pub const SILENCE: Duration = Duration::from_secs(400);

/// The agents, and the daemon of each.
const TEAM: [(&str, usize); 4] = [("ada", 0), ("bob", 1), ("cleo", 1), ("dan", 0)];

/// The user's machine, which it dereferences to, and the lab.
pub struct Scene {
    pub scratch: Scratch,
    pub lab: Lab,
}

impl Deref for Scene {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string"))
}

impl Scene {
    /// `ada` and `cleo` work, and `bob` and `dan` review. `more` is added to the config. The caller
    /// returns on `None`, as with [`Lab::start`].
    pub fn new(more: &str) -> Option<Self> {
        let lab = Lab::start()?;
        let mut scratch = Scratch::new();
        scratch.notes.clone_from(&lab.notes);
        lab.log_in(&scratch.home);
        lab.install(scratch.bin.join("omac"));
        for (name, daemon) in TEAM {
            lab.agent(name, daemon, &[agents::FUNCTIONS, AGENT].concat());
        }
        scratch.git(&format!("remote add origin {}", lab.remote));
        scratch.git("push -q -u origin main");
        let scene = Self { scratch, lab };
        scene.configure(more);
        Some(scene)
    }

    /// Writes the config anew. `more` may replace its `workspace` or its `roles`.
    pub fn configure(&self, more: &str) {
        let roles = "{workers: [ada, cleo], reviewers: [bob, dan], planner: ada, orchestrator: cleo, \
                     acceptor: bob}";
        let mut config = format!("engine: multica\nproject: {}\n{more}\n", self.lab.project);
        for (key, usual) in [("workspace", &*self.lab.workspace), ("roles", roles)] {
            if !more.contains(&format!("{key}:")) {
                config += &format!("{key}: {usual}\n");
            }
        }
        self.config(&config);
    }

    /// The same, with a manifest of these [`nodes`].
    pub fn delivering(graph: &str, more: &str) -> Option<Self> {
        Self::new(more).inspect(|scene| scene.manifest(&nodes(graph)))
    }

    /// With the nodes `n0`, `n1`, ... in `width` chains, and as many agents at once.
    pub fn in_chains(count: usize, width: usize) -> Option<Self> {
        let node = |n: usize| match n.checked_sub(width) {
            Some(before) => format!("n{n}:n{before}"),
            None => format!("n{n}"),
        };
        let graph = Vec::from_iter((0..count).map(node)).join(" ");
        Self::delivering(&graph, &format!("defaults: {{max_parallel: {width}}}"))
    }

    /// `omac dag run`, not yet started.
    pub fn dag_run(&self) -> Call {
        self.call(&format!("dag run {MANIFEST}"))
    }

    /// Has each run of `<node>.<role>` wait, with its checkout made, until it is released.
    pub fn hold(&self, part: &str) {
        self.write(self.notes.join(format!("{part}.hold")), "");
    }

    /// Waits until such a run waits.
    #[track_caller]
    pub fn await_held(&self, part: &str) {
        self.lab.await_note(&format!("{part}.waiting"));
    }

    /// The one issue of a task, by the key in its title.
    #[track_caller]
    pub fn issue(&self, key: &str) -> Value {
        let mut issues = self.lab.issues();
        issues.retain(|issue| key_of(issue) == key);
        assert_eq!(issues.len(), 1, "the issues of {key}: {issues:#?}");
        issues.remove(0)
    }

    /// One field of each run on a task's issue, oldest first.
    #[track_caller]
    pub fn each_run(&self, key: &str, field: &str) -> Vec<Value> {
        let runs = self.lab.runs(text(&self.issue(key)["id"]));
        runs.iter().map(|run| run[field].clone()).collect()
    }

    /// For each task, the runs that the server has, less its own retries. No task has two issues.
    pub fn dispatched(&self) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        for issue in self.lab.issues() {
            let runs = self.lab.runs(text(&issue["id"]));
            let own = runs.iter().filter(|run| run["parent_task_id"].is_null()).count();
            assert!(counts.insert(key_of(&issue).into(), own).is_none(), "a second {issue:#}");
        }
        counts
    }

    /// Asserts [`dispatched`](Self::dispatched).
    #[track_caller]
    pub fn has_dispatched(&self, expected: &[(&str, usize)]) {
        let expected = expected.iter().map(|&(key, runs)| (key.to_owned(), runs)).collect();
        assert_eq!(self.dispatched(), expected);
    }

    /// The ids of the nodes that are on the remote's [`BRANCH`], in order of name.
    pub fn landed(&self) -> Vec<String> {
        self.git(&format!("fetch -q origin +{BRANCH}:refs/seen"));
        let mut landed = self.landed_on("refs/seen");
        landed.sort();
        landed
    }

    /// A file of that branch.
    #[track_caller]
    pub fn landed_file(&self, path: &str) -> String {
        self.landed();
        self.git(&format!("show refs/seen:{path}"))
    }
}

/// A node's id, or a document's kind.
fn key_of(issue: &Value) -> &str {
    let title = text(&issue["title"]);
    let key = title.strip_prefix("[DAG:").and_then(|it| it.split_once(']')).expect(title).0;
    let key = key.rsplit('/').next().unwrap();
    key.split_once("-p-").map_or(key, |it| it.0)
}
