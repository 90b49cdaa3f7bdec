//! Where each node stands.

use std::path::PathBuf;
use std::sync::Arc;

use omac_core::evidence::{Oid, Usage};
use omac_core::{Excused, HELD, Role, Ruling, Stage, Status, Target, TaskId};
use serde::Serialize;

use super::{AcceptanceStatus, AcceptanceView, Report, Snapshot};
use crate::{Conclusion, Run};

/// What `dag status` prints.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct StatusView<'a> {
    /// The manifest.
    pub manifest: &'a PathBuf,
    /// How many nodes have each status.
    pub progress: Counts,
    /// The nodes, in manifest order.
    pub nodes: Vec<NodeRow<'a>>,
    /// What needs a person, if anything does.
    pub needs_decision: Option<Report<'a>>,
    /// How final acceptance stands, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acceptance: Option<AcceptanceView<'a>>,
    /// The branches that it lands on.
    pub targets: Vec<TargetRow<'a>>,
    /// What its agents have cost.
    pub usage: Usage,
}

/// How many nodes have each status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each count is named for its status")]
pub struct Counts {
    pub total: usize,
    pub done: usize,
    pub running: usize,
    pub todo: usize,
    pub blocked: usize,
    /// Always 0: a node that fails is `blocked`. Scripts for oh-my-multica read the key.
    pub failed: usize,
    pub abandoned: usize,
    /// Whether the delivery is complete.
    pub converged: bool,
}

/// One node of a [`StatusView`].
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct NodeRow<'a> {
    /// Its id.
    pub key: &'a str,
    /// Where it stands.
    pub status: Status,
    /// Whether it waits to be released.
    pub held: bool,
    /// Why.
    pub hold_reason: Option<&'a str>,
    /// Who writes it.
    pub worker: Option<Arc<str>>,
    /// Who reviews it.
    pub reviewer: Option<Arc<str>>,
    /// The id by which its agents know it, once it has begun.
    pub work_item_id: Option<&'a str>,
    /// Its pull request, if it has one.
    pub pr_url: Option<&'a str>,
    /// Its prerequisites.
    pub blocked_by: &'a [String],
    /// The commit that it landed as.
    pub commit: Option<&'a Oid>,
    /// `repair` or `fix`, if the delivery has added it to the manifest's nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub added: Option<&'static str>,
}

/// One branch that a delivery lands on.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct TargetRow<'a> {
    /// Its name.
    pub branch: &'a str,
    /// The remote that it is a branch of, if it is not the repository's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote: Option<&'a str>,
    /// Whether omac made it, so that it is still to be merged.
    pub delivery_branch: bool,
    /// The commit on which every done node's checks passed, once they have.
    pub verified_commit: Option<&'a Oid>,
    /// The commands that failed there and did not count.
    pub excused: &'a [Excused],
}

/// What `dag run` and `dag tick` print.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct RunView<'a> {
    /// `converged`, `needs_decision`, `held` or `running`.
    pub state: &'static str,
    /// The nodes that have landed.
    pub done: Vec<&'a str>,
    /// Those that have begun and are on their way.
    pub running: Vec<&'a str>,
    /// Those that are blocked.
    pub failed: Vec<&'a str>,
    /// Those whose workers were started.
    pub dispatched: &'a [String],
    /// What needs a person, when that is how the run ended.
    pub report: Option<Report<'a>>,
    /// How final acceptance stands, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acceptance: Option<AcceptanceView<'a>>,
    /// The branches that it lands on.
    pub targets: Vec<TargetRow<'a>>,
    /// What its agents have cost.
    pub usage: Usage,
}

impl Snapshot {
    /// Where each node stands.
    pub fn status(&self) -> StatusView<'_> {
        StatusView {
            manifest: &self.manifest,
            progress: self.counts(),
            nodes: self.state.tasks().map(|(id, _)| self.row(id)).collect(),
            needs_decision: self.report(),
            acceptance: self.acceptance(),
            targets: self.targets(),
            usage: self.state.spent(),
        }
    }

    /// How many nodes have each status.
    pub fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        for (id, _) in self.state.tasks() {
            counts.total += 1;
            *match self.overview.status(id) {
                Status::Todo => &mut counts.todo,
                Status::Done => &mut counts.done,
                Status::Blocked => &mut counts.blocked,
                Status::Abandoned => &mut counts.abandoned,
                _ => &mut counts.running,
            } += 1;
        }
        // A delivery that another tool finished, and that has never run here, is shown as it was.
        let finished = counts.total > 0 && counts.done + counts.abandoned == counts.total;
        counts.converged = self.overview.converged || (finished && !self.state.has_run());
        counts
    }

    /// One node's row.
    pub fn row(&self, id: TaskId) -> NodeRow<'_> {
        let task = &self.state[id];
        let begun = task.stage != Stage::Todo || task.runs(Role::Worker) > 0;
        let filed = task.work_item.as_ref().map(|item| &*item.id);
        let imported = task.imported.as_ref().and_then(|it| it.work_item_id.as_deref());
        let landing = task.landing.and_then(|index| self.state[task.branch].landings.get(index));
        let is_fix = || self.state.reports().iter().any(|it| it.ruling == Some(Ruling::Fix(id)));
        NodeRow {
            key: task.key(),
            status: self.overview.status(id),
            held: task.parked.is_some(),
            hold_reason: task.parked.as_deref(),
            worker: self.state.agent(id, Role::Worker),
            reviewer: self.state.agent(id, Role::Reviewer),
            work_item_id: filed.or(imported).or(begun.then(|| task.key())),
            pr_url: task.request.as_ref().map(|request| &*request.url),
            blocked_by: &task.node.blocked_by,
            commit: landing.map(|landing| &landing.commit),
            added: task.added.then(|| if is_fix() { "fix" } else { "repair" }),
        }
    }

    /// The branches that the delivery lands on.
    pub fn targets(&self) -> Vec<TargetRow<'_>> {
        let used =
            self.state.branches().filter(|it| self.state.tasks().any(|t| t.1.branch == it.0));
        let rows = used.map(|(_, branch)| {
            let Target { branch: name, cut_from, .. } = &*branch.target;
            // Its source stands in for a delivery branch that was merged and deleted.
            let source = cut_from
                .as_deref()
                .filter(|_| branch.closed.is_some() && self.absent.contains(name));
            TargetRow {
                branch: source.map_or(name, |it| it.trim_start_matches("refs/heads/")),
                remote: self.remote.as_deref(),
                delivery_branch: cut_from.is_some() && source.is_none(),
                verified_commit: branch.closed.as_ref().map(|closing| &closing.commit),
                excused: branch.closed.as_ref().map_or(&[], |closing| &closing.excused),
            }
        });
        rows.collect()
    }

    /// The counts, in a few words.
    pub fn summary(&self) -> String {
        let Counts { total, done, running, todo, blocked, abandoned, .. } = self.counts();
        let rest =
            [(running, "running"), (todo, "to do"), (blocked, "blocked"), (abandoned, "abandoned")];
        let rest =
            rest.iter().filter(|it| it.0 > 0).map(|(count, what)| format!(", {count} {what}"));
        let is_due = |it: &AcceptanceView<'_>| {
            it.status != AcceptanceStatus::Pending || done + abandoned == total
        };
        let flows = self.acceptance().filter(is_due).map(|it| format!(", {}", it.summary()));
        format!("{done} of {total} done{}", rest.chain(flows).collect::<String>())
    }
}

impl Run {
    /// How the run ended, in a word.
    pub(crate) fn state(&self) -> &'static str {
        let attention = &self.snapshot.overview.attention;
        match self.conclusion {
            Conclusion::Converged => "converged",
            Conclusion::Bounded | Conclusion::Interrupted => "running",
            _ if !attention.is_empty() && attention.iter().all(|it| it.reason_code == HELD) => HELD,
            Conclusion::NeedsDecision | Conclusion::LoginFailed => "needs_decision",
        }
    }

    /// How the run ended.
    pub fn view(&self) -> RunView<'_> {
        let snapshot = &self.snapshot;
        let keys = |wanted: fn(Status) -> bool| {
            let tasks = snapshot.state.tasks().filter(|it| wanted(snapshot.overview.status(it.0)));
            tasks.map(|(_, task)| task.key()).collect()
        };
        let stopped =
            matches!(self.conclusion, Conclusion::NeedsDecision | Conclusion::LoginFailed);
        RunView {
            state: self.state(),
            done: keys(|status| status == Status::Done),
            running: keys(Status::is_running),
            failed: keys(|status| status == Status::Blocked),
            dispatched: &self.dispatched,
            report: stopped.then(|| snapshot.report()).flatten(),
            acceptance: snapshot.acceptance(),
            targets: snapshot.targets(),
            usage: snapshot.state.spent(),
        }
    }
}
