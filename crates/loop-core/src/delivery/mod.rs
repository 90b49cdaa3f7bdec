//! The part that decides: what runs next, what lands and when the work is done.

mod acceptance;
mod adopt;
mod agents;
mod amend;
mod batch;
mod blame;
mod boarding;
mod checklist;
mod closing;
mod command;
mod defects;
mod flight;
mod gate;
mod integrity;
mod lane;
mod paper_command;
mod papers;
mod parking;
mod requests;
mod rework;
mod ruling;
mod runs;
mod schedule;
mod spend;
mod times;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use adopt::AdoptError;
pub use command::CommandError;
use omac_evidence::Usage;

use crate::{
    BranchId, Decision, Effect, Fact, Focus, Hold, JobId, Kind, Millis, Note, Outcome, Policy,
    Record, Stage, State, Task, TaskId,
};
use checklist::Checklist;
use flight::{Flight, Judge, Owner, Then};
use lane::Lane;
use requests::Asking;
use schedule::Queues;

/// One delivery's state machine.
///
/// Make one from a replayed [`State`], or start from the default. Call [`begin`](Self::begin) and
/// [`adopt`](Self::adopt), then alternate [`poll`](Self::poll) with [`handle`](Self::handle) until
/// it [is idle](Self::is_idle). Every method that takes the time expects it not to go back.
#[derive(Debug, Default)]
pub struct Delivery {
    state: State,
    now: Millis,
    admit: Admit,
    focus: Focus,
    /// What to do with the result of each job that this run has issued.
    flights: BTreeMap<JobId, Flight>,
    /// Agents' jobs that an earlier run left open, to be issued again.
    orphans: Vec<JobId>,
    /// Tasks that may be able to move.
    woken: Vec<TaskId>,
    /// Tasks that a landing may release from their hold.
    held: BTreeSet<TaskId>,
    /// Tasks whose agent's provider is paused, by the time at which to try again.
    sleeping: BTreeSet<(Millis, TaskId)>,
    /// How many jobs were cut off although nobody asked for that, for each task.
    interruptions: BTreeMap<Option<TaskId>, u32>,
    /// How far this run has come with each task's pull request.
    asking: BTreeMap<TaskId, Asking>,
    queues: Queues,
    lanes: Vec<Lane>,
    output: Output,
}

/// Something that happened outside.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// A job ended. A second report, or one that comes after its deadline, is ignored.
    Finished(JobId, Outcome),
    /// A running agent has spent this much so far.
    Spending(JobId, Usage),
    /// There is this to record about a running agent's job.
    Noted(JobId, Note),
    /// The run should end now. Running jobs are cancelled at no cost to any budget.
    Stop,
}

/// What the host must do next.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Output {
    /// To be appended to the journal, all or none, before any of the effects is performed.
    pub records: Vec<Record>,
    /// To be performed, in this order.
    pub effects: Vec<Effect>,
    /// When to poll again if nothing happens before.
    pub deadline: Option<Millis>,
}

/// Which jobs may start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Admit {
    /// All.
    Everything,
    /// All but new runs of agents.
    NoNewAgents,
    /// Those that land this one task.
    LandingOf(TaskId),
    /// Those that find out whether a landing that was under way took place.
    Settling,
    /// None. This holds until a run begins, and after it has been stopped.
    #[default]
    Nothing,
}

impl From<State> for Delivery {
    fn from(state: State) -> Self {
        let lanes = state.branches().map(|_| Lane::default()).collect();
        Self { now: state.now(), state, lanes, ..Self::default() }
    }
}

impl Delivery {
    /// What is known so far.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// The same, by value.
    pub fn into_state(self) -> State {
        self.state
    }

    /// Sets the policy that commands and views go by, without beginning a run.
    pub fn configure(&mut self, now: Millis, policy: Policy) {
        self.set_time(now);
        if policy != *self.state.policy() {
            self.record(Fact::Configured { policy: Arc::new(policy) });
        }
    }

    /// Begins a run under `policy`: whatever was held is tried again, and agents' jobs that a
    /// crash left open are issued again. Call it once, before anything is polled.
    pub fn begin(&mut self, now: Millis, policy: Policy) {
        self.begin_with(now, policy, Admit::Everything);
    }

    /// The same, admitting only some jobs. Holds on what it does not admit stay.
    pub fn begin_with(&mut self, now: Millis, policy: Policy, admit: Admit) {
        self.configure(now, policy);
        self.record(Fact::Began);
        self.flights.clear();
        self.asking.clear();
        self.orphans = self.state.open_jobs().keys().copied().collect();
        self.lanes.fill_with(Lane::default);
        let only = if let Admit::LandingOf(task) = admit { Some(task) } else { None };
        let tasks = self.state.tasks().chain(self.state.papers());
        let tasks = tasks.filter(|(_, task)| self.is_in_focus(task)).map(|(id, _)| id);
        for task in tasks.filter(|&id| only.is_none_or(|only| only == id)).collect::<Vec<_>>() {
            match self.state[task].hold.as_deref() {
                Some(Hold::Unmetered(agent)) if self.state.unmetered.contains(agent) => continue,
                Some(_) => self.record(Fact::Held { task, hold: None }),
                None => {}
            }
            self.reconsider(task);
        }
        let admitted = |branch: BranchId| {
            let task = only.filter(|&id| self.state.graph.of(id).planned).map(|id| &self.state[id]);
            only.is_none() || task.is_some_and(|it| it.branch == branch && !it.stage.is_final())
        };
        let held = self.state.branches().filter(|(_, it)| it.hold.is_some()).map(|(id, _)| id);
        let held = held.filter(|&branch| self.focus == Focus::Nodes && admitted(branch));
        for branch in held.collect::<Vec<_>>() {
            self.record(Fact::BranchHeld { branch, hold: None });
        }
        self.admit = admit;
        self.wake_all();
    }

    /// Changes which jobs may start. A run that has been stopped, or never began, stays so.
    pub fn admit(&mut self, admit: Admit) {
        if self.admit != Admit::Nothing {
            self.admit = admit;
        }
    }

    /// Takes in an event.
    pub fn handle(&mut self, now: Millis, event: Event) {
        self.set_time(now);
        match event {
            Event::Finished(job, outcome) => self.finish(job, outcome),
            Event::Spending(job, usage) => self.meter(job, usage),
            Event::Noted(job, note) => self.note(job, note),
            Event::Stop => self.stop(),
        }
    }

    /// Starts whatever can start, and hands out all that has come up since the last poll.
    pub fn poll(&mut self, now: Millis) -> Output {
        self.set_time(now);
        while let Some((&job, _)) = self.flights.iter().find(|(_, it)| it.deadline <= self.now) {
            self.cancel(job);
            let lost = "the engine did not report on a job in time; see that it is not still \
                        running, then run again";
            self.finish(job, Outcome::Fault(lost.into()));
        }
        let now = self.now;
        self.woken.extend(self.sleeping.extract_if(.., |it| it.0 <= now).map(|it| it.1));
        let timers = self.schedule().into_iter().chain(self.wake_up());
        self.output.deadline = self.flights.values().map(|it| it.deadline).chain(timers).min();
        // The next output is likely to be of a similar size.
        let records = Vec::with_capacity(self.output.records.len().clamp(4, 64));
        let effects = Vec::with_capacity(self.output.effects.len().clamp(2, 16));
        std::mem::replace(&mut self.output, Output { records, effects, deadline: None })
    }

    /// Whether, as of the last poll, nothing is running and nothing more that is admitted can
    /// start. [`State::overview`] then says how things stand.
    pub fn is_idle(&self) -> bool {
        self.flights.is_empty() && self.wake_up().is_none()
    }

    /// Whether a branch is being moved. Commands and edits for what is landing are refused until
    /// that has ended.
    pub fn is_landing(&self) -> bool {
        self.flights.values().any(|flight| matches!(flight.then, Then::Advance(_)))
    }

    /// When the first paused provider is due for another try.
    fn wake_up(&self) -> Option<Millis> {
        let waits =
            self.admit == Admit::Everything && !self.sleeping.is_empty() && !self.is_capped();
        self.sleeping.first().map(|it| it.0).filter(|_| waits)
    }

    fn is_in_focus(&self, task: &Task) -> bool {
        task.kind().map_or(Focus::Nodes, Kind::focus) == self.focus
    }

    fn note(&mut self, job: JobId, note: Note) {
        let Some(task) = self.state.open_jobs().get(&job).and_then(|it| it.task) else { return };
        let known = self.state[task].work_item.as_ref();
        if !matches!(&note, Note::WorkItem(item) if Some(item) == known) {
            self.record(Fact::Noted { job, task, note });
        }
    }

    fn stop(&mut self) {
        self.admit = Admit::Nothing;
        self.flights
            .keys()
            .copied()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|job| self.cancel(job));
    }

    fn set_time(&mut self, now: Millis) {
        self.now = self.now.max(now);
    }

    /// The one way in which the state changes.
    fn record(&mut self, fact: Fact) {
        let record = Record { at: self.now, fact };
        let applied = self.state.apply(&record, &mut self.woken);
        debug_assert_eq!(applied, Ok(()), "{record:?}");
        self.output.records.push(record);
    }

    fn move_to(&mut self, task: TaskId, to: Stage) {
        self.record(Fact::Moved { task, to });
    }

    fn ask_person(&mut self, task: TaskId, decision: Decision) {
        self.move_to(task, Stage::Decision(Arc::new(decision)));
    }

    fn hold(&mut self, task: TaskId, hold: Hold) {
        self.held.insert(task);
        self.record(Fact::Held { task, hold: Some(Arc::new(hold)) });
    }

    fn hold_branch(&mut self, branch: BranchId, hold: Hold) {
        self.record(Fact::BranchHeld { branch, hold: Some(Arc::new(hold)) });
        // Its queue must stop counting as backlog, or no other branch's task could begin.
        self.wake_all();
    }
}
