//! What is going on in a delivery at this moment, for a terminal.

use std::sync::Arc;
use std::time::Duration;

use omac_core::evidence::Usage;
use omac_core::forecast::History;
use omac_core::{Caps, Purpose, RequestStep, Role, Stage, TaskId, Work};

use super::{Counts, Live, Snapshot, Span};
use crate::driver::Clock;

/// A delivery at this moment.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Glance {
    /// What is running, then what needs a person, then what waits its turn.
    pub rows: Vec<Active>,
    /// How many nodes have each status.
    pub counts: Counts,
    /// What its agents have cost.
    pub usage: Usage,
    /// What they may.
    pub caps: Caps,
    /// Whether an omac is running it, here or elsewhere.
    pub is_running: bool,
}

/// One task that has begun and not ended, or a job for the whole delivery.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Active {
    /// The task's id. A job for the whole delivery has none.
    pub key: Option<String>,
    /// What it is doing or waiting for, in a word or two.
    pub stage: &'static str,
    /// Whether that is a person.
    pub needs_person: bool,
    /// The agent that is running.
    pub agent: Option<Arc<str>>,
    /// Which of that role's runs this is.
    pub attempt: u32,
    /// How long its job has been running, if it has one.
    pub elapsed: Option<Duration>,
    /// The last that its job has said, or why it needs a person. It may be an agent's words.
    pub activity: String,
}

impl Live {
    /// `snapshot`, which is this delivery's latest, as of now. Only the first `most` rows have their
    /// logs read.
    pub fn glance(&self, snapshot: &Snapshot, most: usize) -> Glance {
        let (state, now) = (&snapshot.state, Clock::after(0).now());
        let is_running =
            self.is_running() || (self.is_elsewhere() && !state.open_jobs().is_empty());
        let (mut rows, mut shown) = (Vec::new(), vec![false; state.all_tasks().count()]);
        for job in self.spans.open().filter(|_| is_running) {
            let (agent, attempt) = match &job.work {
                Work::Agent { agent, attempt, .. } => (Some(agent.clone()), *attempt),
                _ => (None, 0),
            };
            let row = Active {
                key: None,
                stage: doing(&job.work),
                needs_person: false,
                agent,
                attempt,
                elapsed: Some(Duration::from_millis(now.saturating_sub(job.start))),
                activity: if rows.len() < most { self.activity(job) } else { String::new() },
            };
            // A change may be checked in the queue while it is being reviewed.
            let is_own = |id: &&TaskId| state[**id].job.is_none_or(|own| own == job.job);
            for id in job.tasks.iter().filter(is_own) {
                shown[id.index()] = true;
                rows.push(Active { key: Some(state[*id].key().into()), ..row.clone() });
            }
            rows.extend(job.tasks.is_empty().then_some(row));
        }
        for attention in &snapshot.overview.attention {
            attention.tasks.iter().for_each(|id| shown[id.index()] = true);
            rows.push(Active {
                key: attention.tasks.first().map(|&id| state[id].key().into()),
                stage: if attention.reason_code == omac_core::HELD { "held" } else { "needs you" },
                needs_person: true,
                activity: attention.reason.clone(),
                ..Active::default()
            });
        }
        for (_, task) in state.tasks().filter(|(id, _)| !shown[id.index()]) {
            let awaited = match task.stage {
                Stage::Author => "for its worker",
                Stage::Gate => "for its checks",
                Stage::Review => "for its reviewer",
                Stage::Land => "for the merge queue",
                _ => continue,
            };
            let (key, activity) = (Some(task.key().into()), awaited.into());
            rows.push(Active { key, stage: "waiting", activity, ..Active::default() });
        }
        let (usage, caps) = (state.spent(), state.policy().caps);
        Glance { rows, counts: snapshot.counts(), usage, caps, is_running }
    }

    /// The last line that the job has printed, or the last thing that its agent has done.
    fn activity(&self, job: &Span) -> String {
        if let (Work::Request(_), [task]) = (&job.work, &job.tasks[..]) {
            return self.spans.state[*task]
                .request
                .as_ref()
                .map(|it| it.url.clone())
                .unwrap_or_default();
        }
        let latest =
            self.logs_of(job).pop().and_then(|log| self.lines_of(job, &log, 32 << 10).ok());
        latest.into_iter().flatten().rfind(|line| !line.trim().is_empty()).unwrap_or_default()
    }

    /// What the project's journals show, for [`Snapshot::time_left`].
    pub fn history(&self) -> History {
        self.project.history()
    }

    /// Whether an omac on this machine has the delivery, or stays up for a decision on it.
    pub fn is_running(&self) -> bool {
        self.is_running || self.is_awaited
    }
}

pub(super) fn doing(work: &Work) -> &'static str {
    match work {
        Work::Agent { role: Role::Worker, .. } => "working",
        Work::Agent { role: Role::Reviewer, .. } => "reviewing",
        Work::Agent { role: Role::Acceptor, .. } => "judging",
        Work::Agent { .. } => "planning",
        Work::Check { purpose: Purpose::Landing | Purpose::Preview, .. } => "landing",
        Work::Check { purpose: Purpose::Closing, .. } => "last checks",
        Work::Check { purpose: Purpose::Blame, .. } => "tracing",
        Work::Check { .. } | Work::Vet | Work::Inspect { merged: false, .. } => "checking",
        Work::Request(RequestStep::Watch) => "hosted CI",
        Work::Publish => "saving",
        Work::Observe { .. } => "looking",
        _ => "landing",
    }
}
