//! Progress: what a run tells whoever follows it.

mod records;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use omac_core::evidence::Verdict;
use omac_core::{Budget, JobId, Millis, State, Work};
use serde::Serialize;

pub use self::records::document;
use crate::Project;
use crate::text::inert;

/// Follows a run.
pub trait Watcher: Send {
    /// Takes what has happened since the last call. It is in the journal by now.
    fn progress(&mut self, events: &[Progress]);

    /// Is told that a run of this delivery begins, which can then be [followed](Project::follow).
    fn begins(&mut self, _project: &Project, _manifest: &Path) {}
}

impl<F: FnMut(&[Progress]) + Send> Watcher for F {
    fn progress(&mut self, events: &[Progress]) {
        self(events);
    }
}

/// One thing that has happened. It displays as one line that is safe on a terminal.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Progress {
    /// Its kind, such as `dispatch` or `node_done`.
    pub event: &'static str,
    /// `info` or `warning`.
    pub level: &'static str,
    /// When, in milliseconds since 1970.
    #[serde(skip)]
    pub at: Millis,
    /// The node that it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    /// The kind of that node's task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<&'static str>,
    /// For `cascade_blocked`: the nodes that wait for a blocked one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ids: Vec<String>,
    /// The worker that was started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker: Option<Arc<str>>,
    /// The reviewer that was started, or gave a verdict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reviewer: Option<Arc<str>>,
    /// That verdict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// For a `revision`: the budget that pays for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gate: Option<Budget>,
    /// Which attempt or rework this is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub round: Option<u32>,
    /// How many reworks are allowed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<u32>,
    /// Whether something now waits for a person.
    #[serde(skip)]
    pub needs_person: bool,
    /// What happened, in words.
    pub reason: String,
}

impl Progress {
    pub(crate) fn info(event: &'static str, at: Millis, reason: String) -> Self {
        Self { event, level: "info", at, reason, ..Self::default() }
    }

    pub(crate) fn warning(event: &'static str, at: Millis, reason: String) -> Self {
        Self { level: "warning", ..Self::info(event, at, reason) }
    }

    /// That these nodes are blocked only because others are, if there are any.
    pub(crate) fn cascade(at: Millis, ids: &[&str]) -> Option<Self> {
        let reason = match ids {
            [] => return None,
            [only] => format!("{only} waits for a blocked node"),
            all => format!("{} nodes wait for blocked ones", all.len()),
        };
        let ids = ids.iter().map(|&id| id.into()).collect();
        Some(Self { ids, ..Self::warning("cascade_blocked", at, reason) })
    }

    /// What the agent of `job` is doing, if that still runs.
    pub(crate) fn activity(at: Millis, job: JobId, doing: &str, state: &State) -> Option<Self> {
        let job = state.open_jobs().get(&job)?;
        let Work::Agent { agent, .. } = &job.work else { return None };
        let node = job.task.map(|task| state[task].key().into());
        Some(Self { node, ..Self::info("activity", at, format!("{agent}> {doing}")) })
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |text: &str| match text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            true => f.write_str(text),
            false => f.write_str(&inert(text).replace('\n', " ")),
        };
        if let Some(node) = &self.node {
            line(node)?;
            line(": ")?;
        }
        line(&self.reason)
    }
}
