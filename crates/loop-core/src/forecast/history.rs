//! What earlier deliveries show about how long work takes, what it costs and how often it fails.

use std::collections::BTreeMap;
use std::sync::Arc;

use omac_evidence::{Usage, Verdict};

use crate::{
    AgentEnd, Checked, Fact, Merged, Millis, OpenJob, Outcome, Purpose, Record, ReplayError,
    RequestStep, Role, Standing, State, TaskId, Work,
};

/// One run of an agent.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Sample {
    /// How long it took.
    pub ms: Millis,
    /// What it cost.
    pub usage: Usage,
}

/// How often something has happened, of the times that it could have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rate {
    /// The times that it did.
    pub hits: u64,
    /// All of them.
    pub tries: u64,
}

impl Rate {
    /// From 0 to 1.
    pub fn share(self) -> f64 {
        self.hits as f64 / self.tries.max(1) as f64
    }

    fn note(&mut self, hit: bool) {
        (self.hits, self.tries) = (self.hits + u64::from(hit), self.tries + 1);
    }
}

/// Samples, in all and by a name that tells more.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pool<T> {
    all: Vec<T>,
    named: BTreeMap<Arc<str>, Vec<T>>,
    /// The total time under each name, and of all.
    sums: (BTreeMap<Arc<str>, Millis>, Millis),
}

/// What has a duration.
pub trait Timed: Copy + Default {
    /// The duration.
    fn ms(&self) -> Millis;
}

impl Timed for Millis {
    fn ms(&self) -> Millis {
        *self
    }
}

impl Timed for Sample {
    fn ms(&self) -> Millis {
        self.ms
    }
}

impl<T: Timed> FromIterator<T> for Pool<T> {
    fn from_iter<I: IntoIterator<Item = T>>(samples: I) -> Self {
        let mut pool = Self::default();
        samples.into_iter().for_each(|sample| pool.add(&[], sample));
        pool
    }
}

impl<T: Timed> Pool<T> {
    /// All the samples.
    pub fn all(&self) -> &[T] {
        &self.all
    }

    /// Replaces each sample, under the same names.
    pub fn change(&mut self, change: impl Fn(T) -> T) {
        let change_all = |samples: &mut Vec<T>| {
            samples.iter_mut().for_each(|sample| *sample = change(*sample));
            samples.iter().map(Timed::ms).fold(0, Millis::saturating_add)
        };
        let named =
            self.named.iter_mut().map(|(name, samples)| (name.clone(), change_all(samples)));
        self.sums = (named.collect(), change_all(&mut self.all));
    }

    fn add(&mut self, names: &[Arc<str>], sample: T) {
        self.all.push(sample);
        self.sums.1 = self.sums.1.saturating_add(sample.ms());
        for name in names {
            self.named.entry(name.clone()).or_default().push(sample);
            let sum = self.sums.0.entry(name.clone()).or_default();
            *sum = sum.saturating_add(sample.ms());
        }
    }

    /// The samples under the first of `names` that has any, or else all.
    pub(super) fn like(&self, names: &[&str]) -> &[T] {
        names.iter().find_map(|name| self.named.get(*name)).unwrap_or(&self.all)
    }

    /// Their mean time.
    fn mean(&self, names: &[&str]) -> Millis {
        let sum = names.iter().find_map(|name| self.sums.0.get(*name)).unwrap_or(&self.sums.1);
        sum / self.like(names).len().max(1) as u64
    }
}

/// The name of an agent's runs on one node.
pub(super) fn on_node(agent: &str, node: &str) -> String {
    format!("{agent}\n{node}")
}

/// What a forecast draws from. Any part of it may be replaced.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct History {
    /// Workers' runs, by agent and node.
    pub work: Pool<Sample>,
    /// Reviewers' runs, likewise.
    pub reviews: Pool<Sample>,
    /// Runs of commands, by command.
    pub commands: Pool<Millis>,
    /// What a job of checks takes beyond its commands.
    pub checkouts: Pool<Millis>,
    /// The integrity gates on a change.
    pub inspections: Pool<Millis>,
    /// The same on a merged tree.
    pub comparisons: Pool<Millis>,
    /// Merging, moving and reading a branch, and opening a pull request.
    pub steps: Pool<Millis>,
    /// Waits for hosted CI.
    pub hosted_ci: Pool<Millis>,
    /// Workers' runs that end without a result.
    pub crashes: Rate,
    /// Machine gates that fail.
    pub failures: Rate,
    /// Reviews that reject.
    pub rejections: Rate,
    /// Merges that conflict.
    pub conflicts: Rate,
    /// When omac last began a run. A job from before that has waited for it.
    began: Millis,
}

impl History {
    /// What one journal shows, from its first record on.
    pub fn of(journal: &[Record]) -> Result<Self, ReplayError> {
        let (mut history, mut state) = (Self::default(), State::default());
        for record in journal {
            let ended = match &record.fact {
                Fact::Finished { job, .. } => state.open_jobs().get(job).cloned(),
                _ => None,
            };
            state.replay(record)?;
            history.learn(record, ended.as_ref(), &state);
        }
        Ok(history)
    }

    /// Learns from the next record of a journal. `ended` is the job that it ends, and `state` has
    /// taken it in.
    pub fn learn(&mut self, record: &Record, ended: Option<&OpenJob>, state: &State) {
        let outcome = match &record.fact {
            Fact::Began => return self.began = record.at,
            Fact::Finished { outcome, .. } if !state.policy().simulated => outcome,
            _ => return,
        };
        let Some(job) = ended.filter(|job| !job.superseded && job.since >= self.began) else {
            return;
        };
        let ms = record.at.saturating_sub(job.since);
        match (&job.work, outcome) {
            (Work::Agent { role, agent, .. }, Outcome::Ran(run)) => {
                let Some(task) = job.task.map(|id| &state[id]).filter(|it| it.paper.is_none())
                else {
                    return;
                };
                let pool = match (role, &run.end) {
                    (Role::Worker, AgentEnd::Delivered { .. } | AgentEnd::Failed { .. }) => {
                        self.crashes.note(matches!(run.end, AgentEnd::Failed { .. }));
                        &mut self.work
                    }
                    (_, AgentEnd::Reviewed(review)) => {
                        self.rejections.note(review.verdict == Verdict::Reject);
                        &mut self.reviews
                    }
                    _ => return,
                };
                let names = [on_node(agent, task.key()).into(), agent.clone()];
                pool.add(&names, Sample { ms, usage: run.usage.unwrap_or_default() });
            }
            (Work::Check { purpose, .. }, Outcome::Checked(Checked::Results(results))) => {
                if *purpose == Purpose::Gate {
                    self.failures.note(results.iter().any(|it| !it.passed()));
                }
                let ran = Vec::from_iter(results.iter().filter(|it| !it.reused));
                ran.iter()
                    .for_each(|it| self.commands.add(std::slice::from_ref(&it.command), it.millis));
                // A failure is run twice.
                if !ran.is_empty() && ran.iter().all(|it| it.passed() && !it.flaky) {
                    let rest = ran.iter().fold(ms, |rest, it| rest.saturating_sub(it.millis));
                    self.checkouts.add(&[], rest);
                }
            }
            (Work::Inspect { merged: false, .. }, Outcome::Inspected(_)) => {
                self.inspections.add(&[], ms)
            }
            (Work::Inspect { .. }, Outcome::Inspected(_)) => self.comparisons.add(&[], ms),
            (
                Work::Request(RequestStep::Watch),
                Outcome::Request(Standing::Passed | Standing::Failed(_)),
            ) => {
                self.hosted_ci.add(&[], ms);
            }
            (Work::Merge, Outcome::Merged(merged)) => {
                self.conflicts.note(matches!(merged, Merged::Conflict { .. }));
                self.steps.add(&[], ms);
            }
            (Work::Advance { .. } | Work::Observe { .. }, _) => self.steps.add(&[], ms),
            _ => {}
        }
    }

    /// How long one pass of the task through its worker, its commands and its reviewer should take.
    pub fn usual(&self, state: &State, id: TaskId) -> Millis {
        let task = &state[id];
        let by = |pool: &Pool<Sample>, role| {
            let agent = state.agent(id, role)?;
            Some(pool.mean(&[&on_node(&agent, task.key()), &agent]))
        };
        let agents =
            by(&self.work, Role::Worker).into_iter().chain(by(&self.reviews, Role::Reviewer));
        let commands = task.node.contract.commands().map(|it| self.commands.mean(&[it]));
        agents.chain(commands).fold(0, Millis::saturating_add)
    }
}
