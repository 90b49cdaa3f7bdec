//! The story of one node's attempts, gathered from the journal as it is replayed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use omac_core::evidence::{Candidate, CheckResult, Inspection, Oid, Review, Usage};
use omac_core::{
    Advanced, AgentEnd, AgentRun, Checked, Command, Fact, Inspected, JobId, Landing, Millis,
    Outcome, Purpose, Record, Role, State, TaskId, Work,
};
use serde::Serialize;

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
    /// What the integrity gates saw in it.
    pub inspection: Option<Arc<Inspection>>,
    /// Its reviews.
    pub reviews: Vec<AgentRunView>,
    /// The checks that failed on its pull request.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hosted_failures: Vec<CheckResult>,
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
pub(super) struct Story {
    pub attempts: Vec<Attempt>,
    pub comments: Vec<Comment>,
    open: HashMap<JobId, Work>,
}

impl Story {
    pub(super) fn follow(&mut self, Record { at, fact, .. }: Record, state: &State, key: &str) {
        let ours = |task: TaskId| state[task].key() == key;
        match fact {
            Fact::Started { job, task, mut work }
                if task.into_iter().chain(work.batch()).any(ours) =>
            {
                // Whoever writes a document is its worker here.
                if let (Work::Agent { role, .. }, Some(task)) = (&mut work, task)
                    && *role == state[task].author()
                {
                    *role = Role::Worker;
                }
                if let Work::Agent { role, agent, attempt } = &work {
                    self.started(*role, AgentRunView::running(*attempt, agent.clone(), at));
                }
                // The flows' scripts belong to a round, and not to an attempt.
                if !matches!(work, Work::Check { purpose: Purpose::Acceptance, .. }) {
                    self.open.insert(job, work);
                }
            }
            Fact::Finished { job, outcome } => {
                if let (Some(work), Some(attempt)) =
                    (self.open.remove(&job), self.attempts.last_mut())
                {
                    attempt.finished(work, outcome, at, ours);
                }
            }
            Fact::SetBack { task, role: Role::Worker, setback, .. } if ours(task) => {
                if let Some(attempt) = self.attempts.last_mut() {
                    attempt.setback = Some(setback.to_string());
                    if let omac_core::Setback::HostedCi { failures } = &*setback {
                        attempt.hosted_failures.clone_from(failures);
                    }
                }
            }
            Fact::Found { task, .. } if ours(task) => {
                if let Some(attempt) = self.attempts.last_mut() {
                    attempt.inspection.clone_from(&state[task].inspection);
                }
            }
            Fact::Arrived { landing, .. } | Fact::Confirmed { landing } if ours(landing.task) => {
                if let Some(attempt) = self.attempts.last_mut() {
                    attempt.landing = Some(landing);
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
                inspection: None,
                reviews: Vec::new(),
                hosted_failures: Vec::new(),
                setback: None,
                landing: None,
            }),
            (Role::Reviewer, Some(attempt)) => attempt.reviews.push(run),
            _ => {}
        }
    }
}

impl Attempt {
    fn finished(
        &mut self,
        work: Work,
        outcome: Outcome,
        at: Millis,
        ours: impl Fn(TaskId) -> bool,
    ) {
        match (work, outcome) {
            (Work::Agent { role: Role::Worker, .. }, outcome) => {
                self.change = self.run.end(outcome, at);
            }
            (Work::Agent { role: Role::Reviewer, .. }, outcome) => {
                if let Some(review) = self.reviews.last_mut() {
                    review.end(outcome, at);
                }
            }
            (Work::Check { purpose, commit, .. }, Outcome::Checked(Checked::Results(results))) => {
                self.checks.push(CheckRun { purpose, commit, results: results.to_vec() });
            }
            (Work::Inspect { merged: false, .. }, Outcome::Inspected(Inspected::Seen(seen))) => {
                self.inspection = Some(seen);
            }
            (Work::Advance { landing, below }, Outcome::Advanced(Advanced::Landed)) => {
                self.landing = below.into_iter().chain([landing]).find(|it| ours(it.task));
            }
            _ => {}
        }
    }

    /// Makes the paths of its logs whole.
    pub(super) fn locate(&mut self, folder: &Path) {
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
            AgentEnd::Wrote(_) => ("wrote", None),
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
            _ => ("interrupted", None),
        };
        work.filter(|work| !work.paths.is_empty())
    }
}
