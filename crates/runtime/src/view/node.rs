//! One node, with the story of every attempt at it.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use omac_core::evidence::{Candidate, CheckResult, Ledger, Oid, Review, Usage, Verdict};
use omac_core::{
    Advanced, AgentEnd, AgentRun, Checked, Command, Fact, Imported, JobId, Landing, Millis,
    Outcome, Purpose, Record, Retries, Role, State, Status, TaskId, Work,
};
use serde::Serialize;
use serde_json::Value;

use super::decisions::review_comment;
use super::{DecisionView, Snapshot};
use crate::{Project, Result, session};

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
    /// Who writes it.
    pub worker: Option<Arc<str>>,
    /// Who reviews it.
    pub reviewer: Option<Arc<str>>,
    /// Its prerequisites.
    pub blocked_by: &'a [String],
    /// The id by which its agents know it, once it has begun.
    pub work_item_id: Option<&'a str>,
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

/// A command that a person gave.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Comment {
    /// When, in milliseconds since 1970.
    pub at: Millis,
    /// What.
    pub command: Command,
}

/// One run of a worker, and what became of its change.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Attempt {
    /// The run.
    #[serde(flatten)]
    pub run: AgentRunView,
    /// The change, as it stood afterwards.
    pub change: Option<Arc<Candidate>>,
    /// Its diff against its base.
    pub diff: Option<String>,
    /// The commands that were run for it.
    pub checks: Vec<CheckRun>,
    /// Its reviews.
    pub reviews: Vec<AgentRunView>,
    /// Why it went back, or stopped.
    pub setback: Option<String>,
    /// How it landed.
    pub landing: Option<Arc<Landing>>,
}

/// One run of an agent.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct AgentRunView {
    /// 1 for the first run in its role.
    pub attempt: u32,
    /// Who ran.
    pub agent: Arc<str>,
    /// When it began, in milliseconds since 1970.
    pub started_at: Millis,
    /// How long it took.
    pub millis: Option<Millis>,
    /// How it ended, in one word, or `running`.
    pub outcome: &'static str,
    /// Its own account, or what went wrong.
    pub message: Option<String>,
    /// A reviewer's report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<Arc<Review>>,
    /// What it cost.
    pub usage: Option<Usage>,
    /// The file with its output.
    pub log: Option<PathBuf>,
}

/// Commands that were run on one commit.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct CheckRun {
    /// Why.
    pub purpose: Purpose,
    /// On what.
    pub commit: Oid,
    /// What was seen.
    pub results: Vec<CheckResult>,
}

#[derive(Debug, Default)]
struct Story {
    attempts: Vec<Attempt>,
    comments: Vec<Comment>,
    open: HashMap<JobId, Work>,
}

impl Story {
    fn follow(&mut self, Record { at, fact }: Record, state: &State, key: &str) {
        let ours = |task: TaskId| state[task].key() == key;
        match fact {
            Fact::Started { job, task: Some(task), work } if ours(task) => {
                if let Work::Agent { role, agent, attempt } = &work {
                    self.started(*role, AgentRunView::running(*attempt, agent.clone(), at));
                }
                self.open.insert(job, work);
            }
            Fact::Finished { job, outcome } => {
                if let (Some(work), Some(attempt)) =
                    (self.open.remove(&job), self.attempts.last_mut())
                {
                    attempt.finished(work, outcome, at);
                }
            }
            Fact::SetBack { task, role: Role::Worker, setback, .. } if ours(task) => {
                if let Some(attempt) = self.attempts.last_mut() {
                    attempt.setback = Some(setback.to_string());
                }
            }
            Fact::Commanded { task, command } if ours(task) => {
                self.comments.push(Comment { at, command });
            }
            _ => {}
        }
    }

    fn started(&mut self, role: Role, run: AgentRunView) {
        match (role, self.attempts.last_mut()) {
            (Role::Worker, _) => self.attempts.push(Attempt {
                run,
                change: None,
                diff: None,
                checks: Vec::new(),
                reviews: Vec::new(),
                setback: None,
                landing: None,
            }),
            (Role::Reviewer, Some(attempt)) => attempt.reviews.push(run),
            _ => {}
        }
    }
}

impl Attempt {
    fn finished(&mut self, work: Work, outcome: Outcome, at: Millis) {
        match (work, outcome) {
            (Work::Agent { role: Role::Worker, .. }, outcome) => {
                self.change = self.run.end(outcome, at);
            }
            (Work::Agent { role: Role::Reviewer, .. }, outcome) => {
                if let Some(review) = self.reviews.last_mut() {
                    review.end(outcome, at);
                }
            }
            (Work::Check { purpose, commit }, Outcome::Checked(Checked::Results(results))) => {
                self.checks.push(CheckRun { purpose, commit, results: results.to_vec() });
            }
            (Work::Advance { landing }, Outcome::Advanced(Advanced::Landed)) => {
                self.landing = Some(landing);
            }
            _ => {}
        }
    }

    /// Makes the paths of its logs whole.
    fn locate(&mut self, folder: &Path) {
        for run in self.reviews.iter_mut().chain([&mut self.run]) {
            run.log = run.log.take().map(|log| folder.join(log));
        }
        for result in self.checks.iter_mut().flat_map(|checks| &mut checks.results) {
            result.log = result.log.take().map(|log| folder.join(log).display().to_string());
        }
    }
}

impl AgentRunView {
    fn running(attempt: u32, agent: Arc<str>, started_at: Millis) -> Self {
        let (millis, message, report, usage, log) = (None, None, None, None, None);
        Self { attempt, agent, started_at, millis, outcome: "running", message, report, usage, log }
    }

    /// Takes in how it ended, and returns the work that it left.
    fn end(&mut self, outcome: Outcome, at: Millis) -> Option<Arc<Candidate>> {
        self.millis = Some(at.saturating_sub(self.started_at));
        let AgentRun { end, work, usage, log, .. } = match outcome {
            Outcome::Ran(run) => *run,
            Outcome::Fault(why) => {
                (self.outcome, self.message) = ("fault", Some(why));
                return None;
            }
            _ => return None,
        };
        (self.usage, self.log) = (usage, log.map(Into::into));
        (self.outcome, self.message) = match end {
            AgentEnd::Delivered { summary } => ("delivered", summary.map(|it| it.to_string())),
            AgentEnd::Planned(plan) => ("planned", Some(plan.to_string())),
            AgentEnd::Reviewed(review) => {
                self.report = Some(review);
                ("reviewed", None)
            }
            AgentEnd::Blocked { reason, .. } => ("blocked", Some(reason)),
            AgentEnd::Malformed { errors } => ("malformed", Some(errors.join("\n"))),
            AgentEnd::Failed { reason, tail } => ("failed", Some(format!("{reason}\n{tail}"))),
            AgentEnd::Outage { reason, .. } => ("outage", Some(reason)),
            AgentEnd::Denied { reason } => ("denied", Some(reason)),
            AgentEnd::Interrupted | AgentEnd::NotStarted => ("interrupted", None),
        };
        work.filter(|work| !work.paths.is_empty())
    }
}

impl Project {
    /// The history of node `key`.
    pub fn node(&self, manifest: &Path, key: &str) -> Result<NodeHistory> {
        let mut story = Story::default();
        let follow = |record, state: &State| story.follow(record, state, key);
        let snapshot = self.read_with(&self.parse(manifest)?, follow)?;
        let task = session::find(&snapshot.state, manifest, key)?;
        let repository = self.repository().ok().filter(|_| !snapshot.state.policy().simulated);
        for attempt in &mut story.attempts {
            attempt.locate(&snapshot.folder);
            if let (Some(change), Some(repository)) = (&attempt.change, repository) {
                let diff = repository.diff(&change.base, &change.commit, DIFF_BYTES);
                attempt.diff = Some(diff.unwrap_or_else(|error| format!("[no diff: {error}]\n")));
            }
        }
        Ok(NodeHistory { snapshot, task, story })
    }
}

impl NodeHistory {
    /// The node.
    pub fn view(&self) -> NodeView<'_> {
        let snapshot = &self.snapshot;
        let (task, row) = (&snapshot.state[self.task], snapshot.row(self.task));
        let cause = snapshot.overview.blocked_by(self.task).unwrap_or(self.task);
        let attention = snapshot.overview.attention.iter().find(|it| it.tasks.contains(&cause));
        NodeView {
            node_key: row.key,
            title: task.node.title.as_deref(),
            status: row.status,
            worker: row.worker,
            reviewer: row.reviewer,
            blocked_by: row.blocked_by,
            work_item_id: row.work_item_id,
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
            comments: &self.story.comments,
            target: &snapshot.state[task.branch].target.branch,
            commit: row.commit,
            // The core lists only other nodes' commands, since a waiver always covers its own.
            waiver: task.waiver.as_ref().map(|others| {
                task.node.contract.commands().chain(others).map(|command| &**command).collect()
            }),
            imported: task.imported.as_ref(),
            decision: attention.map(|it| snapshot.decision(it)),
            usage: task.spent,
            plan: task.plan.as_deref(),
            attempts: &self.story.attempts,
        }
    }
}
