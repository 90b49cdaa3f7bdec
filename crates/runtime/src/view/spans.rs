//! Where a delivery's time went: each job, from its start to its end.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use omac_core::evidence::{CheckResult, Usage, Verdict};
use omac_core::{
    Advanced, AgentEnd, Checked, Fact, Inspected, JobId, Merged, Millis, Outcome, Profile, Purpose,
    RequestStep, Role, Standing, State, TaskId, Work,
};

use crate::journal::Entry;
use crate::text::tag;
use crate::{Head, Journal, Project, Result};

/// A delivery's jobs.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Spans {
    /// The jobs, in the order in which they began.
    pub jobs: Vec<Span>,
    /// What the journal alone says.
    pub state: State,
    /// The journal at its first record, which names the delivery for good, and when that was made.
    pub origin: (Head, Millis),
    /// Where each open job is among `jobs`.
    open: HashMap<JobId, usize>,
}

/// One job.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Span {
    /// Its id.
    pub job: JobId,
    /// The tasks that it served: none for a closing run, and several for a batch.
    pub tasks: Vec<TaskId>,
    /// `author`, `gate`, `review`, `hosted_ci`, `land`, `closing` or `acceptance`.
    pub stage: &'static str,
    /// What it did.
    pub work: Work,
    /// For an agent: what was known of it then.
    pub profile: Option<Profile>,
    /// When it began.
    pub start: Millis,
    /// When it ended, unless it is still open.
    pub end: Option<Millis>,
    /// How it ended, in a word.
    pub outcome: String,
    /// Whether that was a failure.
    pub failed: bool,
    /// What an agent's run cost.
    pub usage: Option<Usage>,
    /// The commands that it ran.
    pub results: Arc<[CheckResult]>,
}

impl Project {
    /// The jobs in a delivery's journal.
    pub fn spans(&self, manifest: &Path) -> Result<Spans> {
        let mut spans = Spans::default();
        let (state, _) = Journal::follow(&self.journal_of(manifest)?, |entry, state| {
            spans.take(entry, state);
            ControlFlow::Continue(())
        })?;
        Ok(Spans { state, ..spans })
    }
}

impl Spans {
    /// The jobs that have not ended, in the order in which they began.
    pub fn open(&self) -> impl Iterator<Item = &Span> {
        self.state.open_jobs().keys().filter_map(|job| self.jobs.get(*self.open.get(job)?))
    }

    pub(super) fn take(&mut self, Entry { head, record, .. }: Entry, state: &State) {
        if head.records == 1 {
            self.origin = (head, record.at);
        }
        match record.fact {
            Fact::Started { job, task, work } => {
                let profile = match &work {
                    Work::Agent { agent, .. } => state.policy().agents.get(agent).cloned(),
                    _ => None,
                };
                let mut tasks = Vec::from_iter(work.batch().chain(task));
                tasks.dedup();
                self.open.insert(job, self.jobs.len());
                self.jobs.push(Span {
                    job,
                    tasks,
                    stage: stage(&work),
                    work,
                    profile,
                    start: record.at,
                    end: None,
                    outcome: "running".into(),
                    failed: false,
                    usage: None,
                    results: Arc::default(),
                });
            }
            Fact::Finished { job, outcome } => {
                let Some(span) = self.open.remove(&job).map(|at| &mut self.jobs[at]) else {
                    return;
                };
                (span.end, (span.outcome, span.failed)) = (Some(record.at), ending(&outcome));
                match outcome {
                    Outcome::Ran(run) => span.usage = run.usage,
                    Outcome::Checked(Checked::Results(results)) => span.results = results,
                    _ => {}
                }
            }
            // When a killed omac's jobs ended is not known.
            Fact::Began => {
                for (_, at) in self.open.extract_if(|job, _| !state.open_jobs().contains_key(job)) {
                    let span = &mut self.jobs[at];
                    (span.end, span.outcome) = (Some(span.start), "interrupted".into());
                }
            }
            _ => {}
        }
    }
}

fn stage(work: &Work) -> &'static str {
    match work {
        Work::Agent { role: Role::Reviewer, .. } => "review",
        Work::Agent { role: Role::Acceptor, .. }
        | Work::Check { purpose: Purpose::Acceptance, .. } => "acceptance",
        Work::Agent { .. } => "author",
        Work::Check { purpose: Purpose::Gate, .. }
        | Work::Inspect { merged: false, .. }
        | Work::Vet => "gate",
        Work::Check { purpose: Purpose::Closing, .. } => "closing",
        Work::Request(RequestStep::Watch) => "hosted_ci",
        _ => "land",
    }
}

/// How a job ended, and whether that is a failure.
fn ending(outcome: &Outcome) -> (String, bool) {
    let judged = |failed: bool| (if failed { "failed" } else { "passed" }.into(), failed);
    match outcome {
        Outcome::Ran(run) => match &run.end {
            AgentEnd::Reviewed(review) => (tag(&review.verdict), review.verdict == Verdict::Reject),
            end => {
                let fine = matches!(
                    end,
                    AgentEnd::Delivered { .. }
                        | AgentEnd::Planned(_)
                        | AgentEnd::Wrote(_)
                        | AgentEnd::Interrupted
                        | AgentEnd::NotStarted
                );
                (tag(end), !fine)
            }
        },
        Outcome::Checked(Checked::Results(results)) => {
            judged(results.iter().any(|it| !it.passed()))
        }
        Outcome::Inspected(Inspected::Seen(seen)) => judged(!seen.findings.is_empty()),
        Outcome::Vetted(vetted) => judged(!vetted.errors.is_empty()),
        Outcome::Checked(it) => (tag(it), false),
        Outcome::Inspected(it) => (tag(it), false),
        Outcome::Merged(it) => (tag(it), matches!(it, Merged::Conflict { .. })),
        Outcome::Request(it) | Outcome::Advanced(Advanced::Request(it)) => {
            (tag(it), matches!(it, Standing::Failed(_) | Standing::Stuck(_)))
        }
        Outcome::Advanced(it) => (tag(it), false),
        Outcome::Published(it) => (tag(it), false),
        _ => (tag(outcome), matches!(outcome, Outcome::Fault(_))),
    }
}
