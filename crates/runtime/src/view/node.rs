//! One node, and what is known about it.

use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use omac_core::evidence::{Candidate, CheckResult, Ledger, Oid, Review, Usage, Verdict, integrity};
use omac_core::{Imported, Kind, Retries, State, Status, TaskId, WorkItem};
use serde::Serialize;
use serde_json::Value;

use super::decisions::review_comment;
use super::story::Story;
use super::{AcceptanceView, Attempt, Comment, DecisionView, Snapshot};
use crate::{Journal, Project, Result, session};

/// The most of one attempt's diff that is shown.
const DIFF_BYTES: usize = 1 << 20;

/// A delivery, and the history of one of its nodes.
#[derive(Debug)]
pub struct NodeHistory {
    /// The delivery.
    pub snapshot: Snapshot,
    task: TaskId,
    story: Story,
}

/// What `node show` prints.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct NodeView<'a> {
    /// Its id.
    pub node_key: &'a str,
    /// Its one-line name.
    pub title: Option<&'a str>,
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
    /// Its prerequisites.
    pub blocked_by: &'a [String],
    /// The id by which its agents know it, once it has begun.
    pub work_item_id: Option<&'a str>,
    /// Its latest pull request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pr_url: Option<&'a str>,
    /// Its issue on Multica.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work_item: Option<&'a WorkItem>,
    /// Its contract, with every field.
    pub contract: Value,
    /// What is known about its latest change.
    pub evidence: Option<Evidence<'a>>,
    /// How many reworks it has had since its budgets were last fresh.
    pub rollback_count: u32,
    /// The same, by budget.
    pub reworks: Retries,
    /// What people have said about it.
    pub comments: &'a [Comment],
    /// The branch that it lands on.
    pub target: &'a str,
    /// The commit that it landed as.
    pub commit: Option<&'a Oid>,
    /// The commands that a person has waived, along with its review.
    pub waiver: Option<BTreeSet<&'a str>>,
    /// What another tool knew about it.
    pub imported: Option<&'a Imported>,
    /// What stops it.
    pub decision: Option<DecisionView<'a>>,
    /// What its agents have cost.
    pub usage: Usage,
    /// What its planner wrote.
    pub plan: Option<&'a str>,
    /// Every run of a worker, oldest first.
    pub attempts: &'a [Attempt],
    /// For a task that writes a document: its latest draft.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub document: Option<&'a str>,
    /// For `@final-acceptance`: its rounds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acceptance: Option<AcceptanceView<'a>>,
}

/// What is known about a node's latest change.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Evidence<'a> {
    /// As in the node.
    pub work_item_id: Option<&'a str>,
    /// The node's status.
    pub platform_status: Status,
    /// The change.
    pub artifacts: &'a Candidate,
    /// What the machine gate saw.
    pub verification: &'a [CheckResult],
    /// The latest verdict.
    pub review_verdict: Option<Verdict>,
    /// That review's blockers and nits.
    pub review_comment: Option<String>,
    /// That review.
    pub review_report: Option<&'a Review>,
    /// Its blockers across rounds.
    pub review_ledger: &'a Ledger,
}

impl Project {
    /// The history of node `key`.
    pub fn node(&self, manifest: &Path, key: &str) -> Result<NodeHistory> {
        let mut story = Story::default();
        let follow = |record, state: &State| story.follow(record, state, key);
        let snapshot = self.read_with(&self.parse(manifest)?, follow)?;
        let task = session::find(&snapshot.state, manifest, key)?;
        self.complete(&mut story, &snapshot, DIFF_BYTES);
        Ok(NodeHistory { snapshot, task, story })
    }

    /// Shows `visit` every node and paper, from one pass over the journal. Each diff is cut to
    /// `diff_bytes`.
    pub fn each_node(
        &self,
        manifest: &Path,
        diff_bytes: usize,
        mut visit: impl FnMut(NodeView<'_>),
    ) -> Result<()> {
        let (manifest, mut stories) = (self.parse(manifest)?, HashMap::<String, Story>::new());
        let (state, _) = Journal::follow(&self.readable(&manifest.path)?, |entry, state| {
            for key in BTreeSet::from_iter(super::timeline::nodes(&entry, state)) {
                stories.entry(key.into()).or_default().follow(entry.record.clone(), state, key);
            }
            ControlFlow::Continue(())
        })?;
        let snapshot = self.snapshot(&manifest, state)?;
        for (id, task) in snapshot.state.tasks().chain(snapshot.state.papers()) {
            let mut story = stories.remove(task.key()).unwrap_or_default();
            self.complete(&mut story, &snapshot, diff_bytes);
            visit(snapshot.node_view(id, &story));
        }
        Ok(())
    }

    /// Adds what is not in the journal: where the logs are, and the diffs.
    fn complete(&self, story: &mut Story, snapshot: &Snapshot, diff_bytes: usize) {
        let repository = self.repository().ok().filter(|_| !snapshot.state.policy().simulated);
        for attempt in &mut story.attempts {
            attempt.locate(&snapshot.folder);
            if let (Some(change), Some(repository)) = (&attempt.change, repository) {
                let diff = repository.diff(&change.base, &change.commit, diff_bytes);
                let diff = diff.map(|diff| integrity::redact(&diff));
                attempt.diff = Some(diff.unwrap_or_else(|error| format!("[no diff: {error}]\n")));
            }
        }
    }
}

impl NodeHistory {
    /// The node.
    pub fn view(&self) -> NodeView<'_> {
        self.snapshot.node_view(self.task, &self.story)
    }
}

impl Snapshot {
    fn node_view<'a>(&'a self, id: TaskId, story: &'a Story) -> NodeView<'a> {
        let (task, row) = (&self.state[id], self.row(id));
        let cause = self.overview.blocked_by(id).unwrap_or(id);
        let attention = self.overview.attention.iter().find(|it| it.tasks.contains(&cause));
        let draft = task.paper.as_ref().and_then(|paper| paper.draft.as_ref());
        NodeView {
            node_key: row.key,
            title: task.node.title.as_deref(),
            status: row.status,
            held: row.held,
            hold_reason: row.hold_reason,
            worker: row.worker,
            reviewer: row.reviewer,
            blocked_by: row.blocked_by,
            work_item_id: row.work_item_id,
            pr_url: row.pr_url,
            work_item: task.work_item.as_deref(),
            contract: task.node.contract.to_full_json(),
            evidence: task.candidate.as_deref().map(|artifacts| Evidence {
                work_item_id: row.work_item_id,
                platform_status: row.status,
                artifacts,
                verification: &task.checked,
                review_verdict: task.review.as_ref().map(|review| review.verdict),
                review_comment: review_comment(task),
                review_report: task.review.as_deref(),
                review_ledger: &task.ledger,
            }),
            rollback_count: task.reworks.total(),
            reworks: task.reworks,
            comments: &story.comments,
            target: &self.state[task.branch].target.branch,
            commit: row.commit,
            // The core lists only other nodes' commands, since a waiver always covers its own.
            waiver: task.waiver.as_ref().map(|others| {
                task.node.contract.commands().chain(others).map(|command| &**command).collect()
            }),
            imported: task.imported.as_ref(),
            decision: attention.map(|it| self.decision(it)),
            usage: task.spent,
            plan: task.plan.as_deref(),
            attempts: &story.attempts,
            document: draft.map(|draft| &*draft.text).filter(|text| !text.is_empty()),
            acceptance: self.acceptance().filter(|_| task.kind() == Some(Kind::FinalAcceptance)),
        }
    }
}
