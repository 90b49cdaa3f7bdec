//! A whole delivery at a glance, in rows that can be sent again one by one as they change.

use std::sync::Arc;

use omac_core::evidence::Usage;
use omac_core::forecast::History;
use omac_core::{JobId, Millis, Role, Status, Task, TaskId, Work};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{Live, Snapshot, Span};
use crate::Progress;
use crate::driver::Clock;

/// How much of a title or a line of the timeline is kept.
const LINE_CHARS: usize = 300;

/// A whole delivery at one moment.
#[derive(Debug, Default)]
pub struct Board {
    /// What is said of it as a whole, by topic.
    pub summary: Map<String, Value>,
    tiles: Vec<Tile>,
    bars: Vec<Bar>,
}

/// What makes one [`Board`] of another.
#[derive(Debug, Serialize)]
pub struct Patch<'a> {
    /// The time here, in milliseconds since 1970.
    now: Millis,
    summary: Map<String, Value>,
    tiles: Rows<'a, Tile>,
    bars: Rows<'a, Bar>,
}

#[derive(Debug, Serialize)]
struct Rows<'a, T> {
    length: usize,
    changed: Vec<(usize, &'a T)>,
}

/// One task. Its place among the tiles is its id.
#[derive(Debug, PartialEq, Serialize)]
struct Tile {
    key: String,
    title: String,
    /// `node`, `paper`, or `removed` for a node that has left the plan.
    kind: &'static str,
    status: Status,
    held: bool,
    /// It is blocked only because this one is.
    behind: Option<TaskId>,
    needs: Vec<TaskId>,
    worker: Option<Arc<str>>,
    attempts: u32,
    cost_usd: Option<f64>,
}

/// One job.
#[derive(Debug, PartialEq, Serialize)]
struct Bar {
    job: JobId,
    tasks: Vec<TaskId>,
    stage: &'static str,
    start: Millis,
    end: Option<Millis>,
    outcome: String,
    failed: bool,
    #[serde(flatten)]
    run: Option<Run>,
}

#[derive(Debug, PartialEq, Serialize)]
struct Run {
    agent: Arc<str>,
    role: Role,
    attempt: u32,
    runtime: Option<Arc<str>>,
    usage: Option<Usage>,
}

/// One line of the timeline.
#[derive(Debug, Serialize)]
pub(super) struct Happening {
    seq: u64,
    at: Millis,
    node: Option<String>,
    level: &'static str,
    text: String,
}

impl Happening {
    pub fn new(seq: u64, Progress { at, node, level, reason, .. }: Progress) -> Self {
        Self { seq, at, node, level, text: first_line(&reason) }
    }
}

impl Live {
    /// The board of `snapshot`, which is this delivery's latest. `history` says how long work takes.
    pub fn board(&self, snapshot: &Snapshot, history: &History) -> Board {
        let (state, meta, jobs) = (&snapshot.state, &self.manifest.meta, &self.spans.jobs);
        let path = &self.manifest.path;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let phase = match (self.is_running, snapshot.counts().converged) {
            (true, _) => "running",
            (_, true) => "complete",
            _ if self.is_awaited => "waiting",
            _ if self.is_elsewhere() => "elsewhere",
            _ if state.has_run() => "stopped",
            _ => "new",
        };
        let planning = state.planning().map(|_| omac_core::Remedy::RunAgain);
        let resume =
            planning.and_then(|it| crate::planning::command_for(state, snapshot.engine_flag, it));
        let summary = json!({
            "manifest": path.to_string_lossy(),
            "name": meta.name.as_deref().unwrap_or(&stem),
            "goal": self.project.goal_of(&self.manifest, state).as_deref().map(first_line),
            "phase": phase,
            "mock": state.policy().simulated,
            "again": resume.unwrap_or_else(|| snapshot.again()),
            "records": self.head.records,
            "latest_at": self.spans.state.now(),
            "progress": snapshot.counts(),
            "max_parallel": state.policy().max_parallel,
            "usage": state.spent(),
            "caps": state.policy().caps,
            "targets": snapshot.targets(),
            "decisions": snapshot.decisions(),
            "acceptance": snapshot.acceptance(),
            "critical_path": self.critical_path(snapshot, history),
            "costs": self.spans.costs(),
            "recent": self.recent,
            "fault": self.fault,
            "notices": snapshot.notices,
        });
        Board {
            summary: if let Value::Object(summary) = summary { summary } else { Map::new() },
            tiles: state.all_tasks().map(|(id, task)| Tile::new(snapshot, id, task)).collect(),
            bars: jobs.iter().map(Bar::new).collect(),
        }
    }

    /// The longest chain of what is left, or if nothing is, the chain that took longest.
    fn critical_path(&self, Snapshot { state, .. }: &Snapshot, history: &History) -> Vec<TaskId> {
        let is_left = |id: TaskId| !state[id].stage.is_final();
        if state.tasks().any(|(id, _)| is_left(id)) {
            let usual = |id| if is_left(id) { history.usual(state, id).max(1) } else { 0 };
            return state.critical_path(usual).0;
        }
        let mut took = vec![1; state.all_tasks().count()];
        for span in &self.spans.jobs {
            span.tasks.iter().for_each(|task| took[task.index()] += span.millis());
        }
        state.critical_path(|id| took[id.index()]).0
    }
}

impl Board {
    /// What has changed since `earlier`. Since the default board, that is everything.
    pub fn since(&self, earlier: &Self) -> Patch<'_> {
        let changed = self.summary.iter().filter(|it| earlier.summary.get(it.0) != Some(it.1));
        Patch {
            now: Clock::after(0).now(),
            summary: changed.map(|(topic, said)| (topic.clone(), said.clone())).collect(),
            tiles: Rows::new(&self.tiles, &earlier.tiles),
            bars: Rows::new(&self.bars, &earlier.bars),
        }
    }
}

impl<'a, T: PartialEq> Rows<'a, T> {
    fn new(rows: &'a [T], earlier: &[T]) -> Self {
        let changed = rows.iter().enumerate().filter(|(at, row)| earlier.get(*at) != Some(row));
        Self { length: rows.len(), changed: changed.collect() }
    }
}

impl Tile {
    fn new(snapshot: &Snapshot, id: TaskId, task: &Task) -> Self {
        let Snapshot { state, overview, .. } = snapshot;
        let kind = match task.kind() {
            _ if state.find(task.key()) != Some(id) => "removed",
            Some(_) => "paper",
            None => "node",
        };
        let status = if kind == "removed" { Status::Abandoned } else { overview.status(id) };
        let needs = task.node.blocked_by.iter().filter_map(|key| state.find(key));
        Self {
            key: task.key().into(),
            title: first_line(task.node.title.as_ref().unwrap_or(&task.node.contract.objective)),
            kind,
            status,
            held: task.parked.is_some(),
            behind: overview.blocked_by(id).filter(|&cause| cause != id),
            needs: needs.chain(task.awaits.iter().copied()).collect(),
            worker: state.agent(id, task.author()),
            attempts: task.runs(task.author()),
            cost_usd: task.spent.cost_usd,
        }
    }
}

impl Bar {
    fn new(span: &Span) -> Self {
        let &Span { job, stage, start, end, failed, usage, .. } = span;
        let run = match &span.work {
            Work::Agent { role, agent, attempt } => Some(Run {
                agent: agent.clone(),
                role: *role,
                attempt: *attempt,
                runtime: span.runtime(),
                usage,
            }),
            _ => None,
        };
        let (tasks, outcome) = (span.tasks.clone(), span.outcome.clone());
        Self { job, tasks, stage, start, end, outcome, failed, run }
    }
}

fn first_line(text: &str) -> String {
    text.trim().lines().next().unwrap_or_default().chars().take(LINE_CHARS).collect()
}
