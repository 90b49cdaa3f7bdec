//! One run of the real core, against jobs whose ends are drawn from a history.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use foldhash::fast::FixedState;
use omac_evidence::{Blocker, Candidate, CheckResult, CheckStatus, Oid, Review};
use omac_manifest::build;

use super::history::{History, Pool, Rate, Timed, on_node};
use crate::sim::Dice;
use crate::{
    AdvanceJob, Advanced, AgentEnd, AgentJob, AgentRun, CheckJob, Checked, Command, Delivery,
    Effect, Event, Inspected, Job, JobId, MergeJob, Merged, Millis, Observed, Outcome, Request,
    RequestJob, RequestStep, Retry, Role, Standing, State,
};

/// How often the made-up person retries everything that has stopped, before giving up.
const ROUNDS: u32 = 20;

/// How one rehearsal ended.
pub(super) struct Rehearsed {
    pub state: State,
    pub ms: Millis,
    /// Whether a node ran out of reworks on the way.
    pub needed_person: bool,
}

pub(super) struct Rehearsal<'a> {
    history: &'a History,
    dice: Dice,
    heads: BTreeMap<String, Oid>,
    /// The tree of each commit that has another's.
    trees: BTreeMap<Oid, Oid>,
    /// The candidates that fail their checks.
    red: BTreeSet<Oid>,
    /// It is never gone through, so its order cannot matter.
    passes: HashSet<(Oid, Arc<str>), FixedState>,
}

impl<'a> Rehearsal<'a> {
    pub fn new(history: &'a History, seed: u64) -> Self {
        let (heads, trees, red, passes) = Default::default();
        Self { history, dice: Dice::new(seed), heads, trees, red, passes }
    }

    /// Runs `delivery`, which has begun at `start`, to its end. Whatever stops is retried at once.
    pub fn run(mut self, mut delivery: Delivery, start: Millis) -> Rehearsed {
        let (mut now, mut rounds, mut post) = (start, 0, BTreeMap::<(Millis, JobId), _>::new());
        loop {
            let output = delivery.poll(now);
            for effect in output.effects {
                let Effect::Start(job) = effect else { continue };
                let since = delivery.state().open_jobs().get(&job.id()).map_or(now, |it| it.since);
                let (took, outcome) = self.perform(&job, now.saturating_sub(since));
                post.insert((now.saturating_add(took), job.id()), outcome);
            }
            if delivery.is_idle() {
                let tasks = delivery.state().tasks().filter(|it| it.1.decision().is_some());
                let stopped = Vec::from_iter(tasks.map(|it| it.0));
                if stopped.is_empty() || rounds == ROUNDS {
                    let (state, needed_person) = (delivery.into_state(), rounds > 0);
                    return Rehearsed { state, ms: now - start, needed_person };
                }
                rounds += 1;
                for task in stopped {
                    let _ = delivery.command(now, task, Command::Retry(Retry::default()));
                }
                continue;
            }
            let deadline = output.deadline.unwrap_or(Millis::MAX);
            match post.first_entry().filter(|next| next.key().0 <= deadline) {
                Some(next) => {
                    let ((at, job), outcome) = next.remove_entry();
                    now = at;
                    delivery.handle(now, Event::Finished(job, outcome));
                }
                None => now = deadline,
            }
        }
    }

    fn draw<T: Timed>(&mut self, pool: &Pool<T>, names: &[&str]) -> T {
        let samples = pool.like(names);
        samples.get(self.dice.below(samples.len() as u64) as usize).copied().unwrap_or_default()
    }

    fn happens(&mut self, rate: Rate) -> bool {
        rate.hits > 0 && self.dice.below(rate.tries) < rate.hits
    }

    fn head(&self, branch: &str) -> Oid {
        self.heads.get(branch).cloned().unwrap_or_default()
    }

    /// How much longer `job` takes, which has been running for `so_far`, and how it ends.
    fn perform(&mut self, job: &Job, so_far: Millis) -> (Millis, Outcome) {
        let history = self.history;
        let (pool, outcome) = match job {
            Job::Agent(job) => return self.agent(job, so_far),
            Job::Check(job) => return self.check(job),
            Job::Inspect(job) => {
                let pool = if job.merged { &history.comparisons } else { &history.inspections };
                (pool, Outcome::Inspected(Inspected::Seen(Arc::default())))
            }
            Job::Merge(job) => (&history.steps, Outcome::Merged(self.merge(job))),
            Job::Advance(job) => (&history.steps, Outcome::Advanced(self.advance(job))),
            Job::Observe(job) => {
                let seen = Observed { head: self.head(&job.target.branch), missing: Vec::new() };
                (&history.steps, Outcome::Observed(seen))
            }
            Job::Request(job) if job.step == RequestStep::Watch => {
                (&history.hosted_ci, Outcome::Request(Standing::Passed))
            }
            Job::Request(job) => (&history.steps, Outcome::Request(opened(job))),
            Job::Vet(_) | Job::Publish(_) => {
                return (0, Outcome::Fault("documents are not forecast".into()));
            }
        };
        (self.draw(pool, &[]), outcome)
    }

    fn agent(&mut self, job: &AgentJob, so_far: Millis) -> (Millis, Outcome) {
        let history = self.history;
        let pool = if job.role == Role::Reviewer { &history.reviews } else { &history.work };
        let sample = self.draw(pool, &[&on_node(&job.agent, &job.node.id), &job.agent]);
        let mut run: AgentRun = match job.role {
            Role::Reviewer => AgentEnd::Reviewed(Arc::new(self.review(job))).into(),
            Role::Worker if self.happens(history.crashes) => {
                AgentEnd::Failed { reason: String::new(), tail: String::new() }.into()
            }
            Role::Worker => self.work(job),
            _ => AgentEnd::Planned("".into()).into(),
        };
        run.usage = Some(sample.usage);
        // A run that is overdue is taken to be most of the way there.
        let left = sample.ms.saturating_sub(so_far).max(so_far / 10);
        (left, Outcome::Ran(Box::new(run)))
    }

    fn work(&mut self, job: &AgentJob) -> AgentRun {
        let (commit, base) = (Oid::from(job.id.to_string()), self.head(&job.target.branch));
        if self.happens(self.history.failures) {
            self.red.insert(commit.clone());
        }
        let paths = vec![job.node.contract.scope_paths.first().cloned().unwrap_or_default()];
        let work =
            build!(Candidate { tree: commit.clone(), commit, base, paths, unresolved: Vec::new() });
        let end = AgentEnd::Delivered { summary: None };
        AgentRun { work: Some(Arc::new(work)), edited: true, ..end.into() }
    }

    fn review(&mut self, job: &AgentJob) -> Review {
        let objects = self.happens(self.history.rejections);
        let Some(about) = job.obligations.first().filter(|_| objects) else {
            return Review::approving(&job.obligations, &job.open_blockers);
        };
        let text = || "Made up.".to_owned();
        let blocker = build!(Blocker {
            root_cause_key: format!("cause-{}", job.id),
            obligation_id: about.obligation_id.to_string(),
            summary: text(),
            evidence: text(),
            required_fix: text()
        });
        Review::rejecting(&job.obligations, &job.open_blockers, vec![blocker])
    }

    /// As in an engine, a pass on the same tree is reused, and a failure is run twice.
    fn check(&mut self, job: &CheckJob) -> (Millis, Outcome) {
        let tree = self.trees.get(&job.commit).unwrap_or(&job.commit).clone();
        let (history, mut fails, mut took) = (self.history, self.red.contains(&job.commit), None);
        let mut results = Vec::with_capacity(job.checks.len());
        for check in &job.checks {
            let (command, red) = (check.command.clone(), std::mem::take(&mut fails));
            if red || self.passes.insert((tree.clone(), command.clone())) {
                let ms =
                    self.draw(&history.commands, &[&command]).saturating_mul(1 + u64::from(red));
                let before = took.unwrap_or_else(|| self.draw(&history.checkouts, &[]));
                took = Some(ms.saturating_add(before));
            }
            let status = if red { CheckStatus::Failed } else { CheckStatus::Passed };
            results.push(build!(CheckResult { command, status }));
        }
        (took.unwrap_or(0), Outcome::Checked(Checked::Results(results.into())))
    }

    fn merge(&mut self, job: &MergeJob) -> Merged {
        let onto = job.after.clone().unwrap_or_else(|| self.head(&job.target.branch));
        let commit = Oid::from(job.id.to_string());
        if onto == job.candidate.base {
            self.trees.insert(commit.clone(), job.candidate.tree.clone());
            return Merged::Clean { commit, tree: job.candidate.tree.clone(), onto };
        }
        match self.happens(self.history.conflicts) {
            true => Merged::Conflict { paths: vec![commit.to_string()] },
            false => Merged::Clean { tree: commit.clone(), commit, onto },
        }
    }

    fn advance(&mut self, job: &AdvanceJob) -> Advanced {
        self.heads.insert(job.target.branch.clone(), job.commit.clone());
        Advanced::Landed
    }
}

fn opened(job: &RequestJob) -> Standing {
    let RequestStep::Open(head) = job.step.clone() else { return Standing::Closed };
    Standing::Open(Arc::new(Request { head, ..Request::default() }))
}
