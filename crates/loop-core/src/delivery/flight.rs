//! Jobs in flight: issuing and cancelling them, and taking each outcome to the step that waits
//! for it.

use std::sync::Arc;

use omac_evidence::{CheckResult, Oid, Usage};

use super::agents::Turn;
use super::batch::{Batch, Step};
use super::blame::Trace;
use super::integrity::Moment;
use super::{Admit, Checklist, Delivery};
use crate::{
    Advanced, AgentEnd, BranchId, Checked, Effect, Fact, Hold, Inspected, Job, JobId, Landing,
    Millis, Outcome, RequestStep, Standing, State, TaskId, Work,
};

/// How many of a task's jobs may be cut off in one run unasked before that counts as a fault.
const INTERRUPTIONS: u32 = 5;

#[derive(Debug)]
pub(super) struct Flight {
    /// When its report is taken for lost.
    pub deadline: Millis,
    /// The merge queue that waits for it.
    pub lane: Option<BranchId>,
    pub then: Then,
    /// What it is known to have spent so far.
    pub usage: Option<Usage>,
    /// It has been asked to stop.
    cancelled: bool,
}

/// The step that a job belongs to.
#[derive(Debug)]
pub(super) enum Then {
    Agent(Turn),
    Observe,
    Merge,
    Advance(Vec<Arc<Landing>>),
    Checks(Checklist, Judge),
    Inspect(Moment),
    Batch(Box<Batch>),
    Request(RequestStep),
    Vet,
    Publish,
}

/// What the results of commands are for.
#[derive(Debug)]
pub(super) enum Judge {
    Gate,
    /// The gate's failures that are not the task's own, run on its base.
    GateBlame(Vec<CheckResult>),
    Landing(Box<Landing>),
    /// The same for the merged tree, with the target's head.
    LandingBlame(Vec<CheckResult>, Oid),
    Trace(Box<Trace>),
    Closing(Oid),
    Flows,
    /// The reproduction of the report with this index.
    Defect(usize),
}

/// Who waits for a job: a task, a merge queue, or a task at the head of its merge queue.
#[derive(Clone, Copy, Debug)]
pub(super) struct Owner {
    pub task: Option<TaskId>,
    pub lane: Option<BranchId>,
}

impl Owner {
    pub fn task(task: TaskId) -> Self {
        Self { task: Some(task), lane: None }
    }

    pub fn lane(branch: BranchId) -> Self {
        Self { task: None, lane: Some(branch) }
    }

    pub fn landing(task: TaskId, state: &State) -> Self {
        Self { task: Some(task), lane: Some(state[task].branch) }
    }
}

impl Delivery {
    /// Issues a job, unless the run has been stopped. `job` must carry [`State::next_job`].
    pub(super) fn start(&mut self, owner: Owner, work: Work, job: Job, then: Then) {
        if self.admit != Admit::Nothing {
            self.record(Fact::Started { job: job.id(), task: owner.task, work });
            self.launch(owner.lane, job, then);
        }
    }

    pub(super) fn launch(&mut self, lane: Option<BranchId>, job: Job, then: Then) {
        let limit = match &job {
            Job::Agent(job) => job.limit_ms,
            Job::Vet(job) | Job::Publish(job) => job.limit_ms,
            // A command may be run a second time, and a third with its coverage threshold lifted.
            Job::Check(job) => job.limit_ms.saturating_mul(3 * job.checks.len() as u64),
            // Each command may be run on the base, on the change and on mixtures of the two.
            Job::Inspect(job) => {
                job.limit_ms.saturating_mul(16 * (job.checked.len() + job.others.len()) as u64)
            }
            Job::Request(job) => job.limit_ms,
            Job::Advance(_) => self.state.policy().requests.map_or(0, |it| it.merge_ms),
            Job::Merge(_) | Job::Observe(_) => 0,
        };
        let allowed = limit.saturating_add(self.state.policy().overhead_ms).max(1);
        if let Some(lane) = lane {
            self.lanes[lane.index()].busy = true;
        }
        self.queues.count(&then, 1);
        let deadline = self.now.saturating_add(allowed);
        let flight = Flight { deadline, lane, then, usage: None, cancelled: false };
        self.flights.insert(job.id(), flight);
        self.output.effects.push(Effect::Start(job));
    }

    pub(super) fn cancel(&mut self, job: JobId) {
        if let Some(flight) = self.flights.get_mut(&job).filter(|flight| !flight.cancelled) {
            flight.cancelled = true;
            self.output.effects.push(Effect::Cancel(job));
        }
    }

    /// Sees to it that the task's running job, if any, is stopped and its result does not count.
    pub(super) fn supersede(&mut self, task: TaskId) {
        let Some(job) = self.state[task].job else { return };
        if self.state.open_jobs().get(&job).is_some_and(|open| !open.superseded) {
            self.record(Fact::Superseded { job });
            self.cancel(job);
        }
    }

    pub(super) fn finish(&mut self, job: JobId, outcome: Outcome) {
        let Some(flight) = self.flights.remove(&job) else { return };
        let Flight { lane, then, usage, cancelled, .. } = flight;
        let Some(open) = self.state.open_jobs().get(&job).cloned() else { return };
        self.queues.count(&then, -1);
        if let Some(lane) = lane {
            self.lanes[lane.index()].busy = false;
        }
        self.queues.times.note(&open.work, self.now.saturating_sub(open.since));
        let mut outcome = self.vet(&then, outcome);
        if let Outcome::Ran(run) = &mut outcome {
            run.usage = run.usage.or(usage);
        }
        self.record(Fact::Finished { job, outcome: outcome.clone() });
        if let Outcome::Ran(_) = outcome {
            self.stop_at_cap();
        }
        if open.superseded {
            return;
        }
        if !cancelled && self.keeps_being_cut_off(open.task, &outcome) {
            let why =
                "its jobs keep being cut off; find what ends omac's processes, then run again";
            outcome = Outcome::Fault(why.into());
        }
        let owner = Owner { task: open.task, lane };
        match (then, outcome, open.task, lane) {
            (Then::Batch(batch), outcome, ..) => self.batch_stepped(batch, outcome),
            // A request that stays open holds nothing up. The next run tries again.
            (Then::Request(RequestStep::Close), ..) => {}
            (Then::Advance(_), Outcome::Fault(why), _, Some(branch))
            | (_, Outcome::Fault(why), None, Some(branch)) => {
                self.hold_branch(branch, Hold::Fault(why));
            }
            // A job that the end of the run has cut short is done again by the next.
            (Then::Vet, Outcome::Fault(_), ..) if self.admit == Admit::Nothing => {}
            (_, Outcome::Fault(why), Some(task), _) => self.hold(task, Hold::Fault(why)),
            (Then::Agent(turn), Outcome::Ran(run), Some(task), _) => {
                self.agent_ended(task, turn, *run);
            }
            (Then::Observe, Outcome::Observed(seen), _, Some(branch)) => {
                self.observed(branch, seen)
            }
            (Then::Vet, Outcome::Vetted(vetted), Some(task), _) => self.vetted(task, &vetted),
            (Then::Publish, Outcome::Published(it), Some(task), _) => self.published(task, it),
            (Then::Request(_), Outcome::Request(standing), Some(task), _) => {
                self.request_stands(task, standing);
            }
            (Then::Merge, Outcome::Merged(merged), Some(task), _) => self.merged(task, merged),
            (Then::Advance(landings), Outcome::Advanced(advanced), _, Some(branch)) => {
                self.advanced(branch, &landings, advanced);
            }
            (Then::Inspect(moment), Outcome::Inspected(Inspected::Seen(seen)), Some(task), _) => {
                self.inspected(task, moment, &seen);
            }
            (Then::Checks(list, judge), Outcome::Checked(Checked::Results(results)), ..) => {
                self.checked(owner, &list, judge, results);
            }
            (Then::Checks(list, judge), Outcome::Checked(Checked::Simulated), ..) => {
                self.checked(owner, &list, judge, Arc::default());
            }
            // Only interrupted checks are left. They are issued again, unless the run is over.
            _ => {}
        }
    }

    /// An interruption costs nothing, so it needs a bound of its own.
    fn keeps_being_cut_off(&mut self, task: Option<TaskId>, outcome: &Outcome) -> bool {
        let cut_off = match outcome {
            Outcome::Ran(run) => matches!(run.end, AgentEnd::Interrupted | AgentEnd::NotStarted),
            Outcome::Checked(checked) => *checked == Checked::Interrupted,
            Outcome::Request(standing) => *standing == Standing::Interrupted,
            other => *other == Outcome::Inspected(Inspected::Interrupted),
        };
        if !cut_off {
            return false;
        }
        let count = self.interruptions.entry(task).or_default();
        *count += 1;
        *count >= INTERRUPTIONS
    }

    /// Turns an outcome that does not answer its job into a fault, so that nothing can pass on it.
    fn vet(&self, then: &Then, outcome: Outcome) -> Outcome {
        let fits = |list: &Checklist, checked: &Checked| match checked {
            Checked::Results(results) => list.is_answered_by(results),
            Checked::Simulated => self.state.policy().simulated,
            Checked::Interrupted => true,
        };
        let answers = match (then, &outcome) {
            (Then::Checks(list, _), Outcome::Checked(checked)) => fits(list, checked),
            (Then::Batch(batch), outcome) => match (batch.step(), outcome) {
                (Step::Check(list) | Step::Blame(list, _), Outcome::Checked(it)) => fits(list, it),
                (Step::Merge, Outcome::Merged(_)) | (Step::Inspect, Outcome::Inspected(_)) => true,
                (_, outcome) => matches!(outcome, Outcome::Fault(_)),
            },
            (Then::Request(step), Outcome::Request(standing)) => match (step, standing) {
                (RequestStep::Open(commit), Standing::Open(request)) => request.head == *commit,
                (RequestStep::Open(_), Standing::Passed) | (_, Standing::Open(_)) => false,
                _ => true,
            },
            (Then::Advance(_), Outcome::Advanced(Advanced::Request(standing))) => {
                !matches!(standing, Standing::Open(_) | Standing::Passed)
            }
            (_, Outcome::Fault(_))
            | (Then::Agent(..), Outcome::Ran(_))
            | (Then::Vet, Outcome::Vetted(_))
            | (Then::Publish, Outcome::Published(_))
            | (Then::Observe, Outcome::Observed(_))
            | (Then::Inspect(_), Outcome::Inspected(_))
            | (Then::Merge, Outcome::Merged(_))
            | (Then::Advance(_), Outcome::Advanced(_)) => true,
            _ => false,
        };
        if answers {
            return outcome;
        }
        Outcome::Fault("the engine's report does not answer the job that it was given".into())
    }

    pub(super) fn checked(
        &mut self,
        owner: Owner,
        list: &Checklist,
        judge: Judge,
        all: Arc<[CheckResult]>,
    ) {
        let results = &*all;
        match (judge, owner.task, owner.lane) {
            (Judge::Gate, Some(task), _) => self.gate_checked(task, list, results),
            (Judge::GateBlame(failures), Some(task), _) => {
                self.gate_blamed(task, failures, results);
            }
            (Judge::Landing(landing), ..) => self.landing_checked(*landing, list, all),
            (Judge::LandingBlame(failures, head), Some(task), _) => {
                self.landing_blamed(task, failures, head, results);
            }
            (Judge::Flows, Some(task), _) => self.flows_ran(task),
            (Judge::Defect(index), ..) => self.reproduced(index, results),
            (Judge::Trace(trace), ..) => self.traced(*trace, results),
            (Judge::Closing(head), _, Some(branch)) => {
                self.closing_checked(branch, head, list, results);
            }
            _ => {}
        }
    }
}
