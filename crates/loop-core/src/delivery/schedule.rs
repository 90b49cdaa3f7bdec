//! Who goes next: the queues, the slots and the order of dispatch.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::integrity::Moment;
use super::times::Times;
use super::{Admit, Delivery, Judge, Then};
use crate::{BranchId, Focus, Millis, Purpose, Stage, TaskId, Work};

/// No new task begins while this many changes, or twice `max_parallel` if that is more, wait for a
/// gate or a merge queue. They would only grow stale there, and each landing that passes one adds
/// commands to its own, which would make the work quadratic.
const BACKLOG: usize = 32;

/// A slot is kept for a critical task if its wait is under this share of an agent's usual run.
const SHORT_WAIT: u64 = 4;

/// Reviews make way for new tasks once no more than this many for each slot are ready to begin.
const LAST_ROUNDS: usize = 2;

/// Tasks by priority. An entry may be stale, so whoever takes one asks whether it still applies.
#[derive(Debug, Default)]
pub(super) struct Queue(BinaryHeap<Reverse<(u32, TaskId)>>);

impl Queue {
    /// The first entry that is `valid`, once those before it have been dropped.
    fn first(&mut self, valid: impl Fn(TaskId) -> bool) -> Option<(u32, TaskId)> {
        while let Some(&Reverse(entry)) = self.0.peek() {
            if valid(entry.1) {
                return Some(entry);
            }
            self.0.pop();
        }
        None
    }
}

#[derive(Debug, Default)]
pub(super) struct Queues {
    /// Tasks that have not begun.
    fresh: Queue,
    /// Reworks and reviews.
    going: Queue,
    gates: Queue,
    requests: Queue,
    /// Which queue each task was last put in, so that it stands in none twice.
    queued: Vec<Option<Need>>,
    backlog: usize,
    /// How many tasks are ready to begin.
    unbegun: usize,
    pub agents: usize,
    gating: usize,
    pub times: Times,
}

/// What a task is waiting its turn for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Need {
    Start,
    Agent,
    Gate,
    Request,
    Lane,
}

impl Queues {
    /// Counts a job in or out of the limit that it falls under.
    pub fn count(&mut self, then: &Then, change: isize) {
        let running = match then {
            Then::Agent(..) => &mut self.agents,
            Then::Checks(_, Judge::Gate | Judge::GateBlame(_)) | Then::Inspect(Moment::Gate) => {
                &mut self.gating
            }
            _ => return,
        };
        *running = running.saturating_add_signed(change);
    }

    fn place(&mut self, task: TaskId, need: Option<Need>) -> bool {
        if self.queued.len() <= task.index() {
            self.queued.resize(task.index() + 1, None);
        }
        let before = std::mem::replace(&mut self.queued[task.index()], need);
        let waits = |need| usize::from(matches!(need, Some(Need::Gate | Need::Lane)));
        self.backlog = self.backlog + waits(need) - waits(before);
        let ready = |need| usize::from(need == Some(Need::Start));
        self.unbegun = self.unbegun + ready(need) - ready(before);
        before != need
    }
}

impl Delivery {
    /// Starts whatever can start. Returns when a slot that is being kept free, or a merge queue
    /// that waits, is due for another look.
    pub(super) fn schedule(&mut self) -> Option<Millis> {
        loop {
            let before = self.output.records.len();
            self.run_papers();
            self.sort_woken();
            let lanes = (0..self.lanes.len() as u32).map(BranchId);
            let mut timer = lanes.filter_map(|branch| self.run_lane(branch)).min();
            self.sort_woken();
            self.reissue_orphans();
            self.start_requests();
            if matches!(self.admit, Admit::Everything | Admit::NoNewAgents) {
                self.start_gates();
            }
            if self.admit == Admit::Everything && !self.is_capped() {
                timer = self.start_agents().into_iter().chain(timer).min();
            }
            if self.woken.is_empty() && self.output.records.len() == before {
                return timer;
            }
        }
    }

    /// Whether, as of the last poll, an agent would start if that were admitted, now or once its
    /// provider is back.
    pub fn wants_agents(&self) -> bool {
        let waits = |(id, _)| matches!(self.need(id), Some(Need::Start | Need::Agent));
        !self.is_capped() && self.state.tasks().chain(self.state.papers()).any(waits)
    }

    /// Sorts every task anew, after priorities or what is open to them have changed.
    pub(super) fn wake_all(&mut self) {
        let queues = &mut self.queues;
        let lanes = self.lanes.iter_mut().map(|lane| &mut lane.queue);
        let rest = [&mut queues.fresh, &mut queues.going, &mut queues.gates, &mut queues.requests];
        for queue in lanes.chain(rest) {
            queue.0.clear();
        }
        self.sleeping.clear();
        queues.queued.clear();
        (queues.backlog, queues.unbegun) = (0, 0);
        self.woken.clone_from(&self.state.graph.order);
        self.woken.extend(self.state.papers().map(|it| it.0));
    }

    pub(super) fn need(&self, id: TaskId) -> Option<Need> {
        let (task, vertex) = (&self.state[id], self.state.graph.of(id));
        let released = (vertex.unmet == 0 && vertex.unfed == 0) || task.is_repairing();
        let unheld = task.hold.is_none() && task.parked.is_none();
        let free = task.job.is_none() && unheld && self.is_in_focus(task);
        let due = match &task.paper {
            Some(paper) => {
                self.state.is_current(paper) && (self.focus != Focus::Nodes || self.is_settled())
            }
            None => vertex.planned && released && self.is_open(task.branch),
        };
        // A repair waits for no fix, since that one may wait for it.
        let ended = |&fix: &TaskId| self.state[fix].stage.is_final();
        let fixed = task.unruled == 0 && (task.is_repairing() || task.awaits.iter().all(ended));
        if !(free && due && fixed) {
            return None;
        }
        match task.stage {
            Stage::Todo => Some(Need::Start),
            Stage::Author | Stage::Review => Some(Need::Agent),
            Stage::Gate => Some(Need::Gate),
            Stage::Land if task.paper.is_some() => Some(Need::Gate),
            Stage::Land | Stage::Abandoned if self.request_step(id).is_some() => {
                Some(Need::Request)
            }
            Stage::Land => Some(Need::Lane),
            Stage::Decision(_) | Stage::Done | Stage::Abandoned => None,
        }
    }

    fn sort_woken(&mut self) {
        while let Some(id) = self.woken.pop() {
            let need = self.need(id);
            if let (true, Some(need)) = (self.queues.place(id, need), need) {
                let entry = Reverse((self.state.graph.of(id).priority, id));
                self.queue(need, self.state[id].branch).0.push(entry);
            }
        }
    }

    fn queue(&mut self, need: Need, branch: BranchId) -> &mut Queue {
        match need {
            Need::Start => &mut self.queues.fresh,
            Need::Agent => &mut self.queues.going,
            Need::Gate => &mut self.queues.gates,
            Need::Request => &mut self.queues.requests,
            Need::Lane => &mut self.lanes[branch.index()].queue,
        }
    }

    /// The first task that still has `need`. Only [`Need::Lane`] looks at `branch`.
    fn first(&mut self, need: Need, branch: BranchId) -> Option<(u32, TaskId)> {
        let mut queue = std::mem::take(self.queue(need, branch));
        let mut first = None;
        while let Some(entry) = queue.first(|id| self.queues.queued[id.index()] == Some(need)) {
            let now = self.need(entry.1);
            if now == Some(need) {
                first = Some(entry);
                break;
            }
            // A prerequisite was reopened, or its branch is held. It is woken when that ends.
            self.queues.place(entry.1, None);
            self.woken.extend(now.map(|_| entry.1));
        }
        *self.queue(need, branch) = queue;
        first
    }

    /// The first task in a branch's merge queue.
    pub(super) fn next_in_line(&mut self, branch: BranchId) -> Option<TaskId> {
        match self.admit {
            Admit::LandingOf(only) => Some(only).filter(|&task| {
                self.state.graph.of(task).planned
                    && self.state[task].branch == branch
                    && self.need(task) == Some(Need::Lane)
            }),
            _ => Some(self.first(Need::Lane, branch)?.1),
        }
    }

    /// Takes a task out of its queue until the tasks are next sorted.
    pub(super) fn requeue(&mut self, task: TaskId) {
        self.queues.place(task, None);
        self.woken.push(task);
    }

    /// Waiting on a forge costs next to nothing, so it has no limit.
    fn start_requests(&mut self) {
        while let Some(task) = match self.admit {
            Admit::Everything | Admit::NoNewAgents => {
                self.first(Need::Request, BranchId(0)).map(|it| it.1)
            }
            Admit::LandingOf(only) => Some(only).filter(|&task| {
                self.state.graph.of(task).planned && self.need(task) == Some(Need::Request)
            }),
            Admit::Settling | Admit::Nothing => None,
        } {
            self.queues.place(task, None);
            self.request_step(task).into_iter().for_each(|step| self.start_request(task, step));
        }
    }

    fn start_gates(&mut self) {
        while self.queues.gating < self.state.policy().slots().max(2) {
            let Some((_, task)) = self.first(Need::Gate, BranchId(0)) else { break };
            self.queues.place(task, None);
            self.start_gate(task);
        }
    }

    fn start_agents(&mut self) -> Option<Millis> {
        let slots = self.state.policy().slots();
        while self.queues.agents < slots {
            let going = self.first(Need::Agent, BranchId(0));
            let room = self.queues.backlog < BACKLOG.max(2 * slots);
            let fresh = room.then(|| self.first(Need::Start, BranchId(0))).flatten();
            let going = going.filter(|it| !fresh.is_some_and(|new| self.makes_way(it.1, new.1)));
            let (_, task) = going.into_iter().chain(fresh).min()?;
            if let Some(until) = self.keep_free(task, slots - self.queues.agents) {
                return Some(until);
            }
            self.queues.place(task, None);
            self.start_agent(task);
        }
        None
    }

    /// Whether the review of `task` should wait for `fresh` to begin. Writing takes longer than
    /// reviewing, so the last tasks begin first, and reviews fill the slots beside them.
    fn makes_way(&self, task: TaskId, fresh: TaskId) -> bool {
        let graph = &self.state.graph;
        self.state[task].stage == Stage::Review
            && self.queues.unbegun <= LAST_ROUNDS * self.state.policy().slots()
            && graph.of(task).rank <= graph.of(fresh).rank
    }

    /// Until when the `free` slots should be kept from `task`, for tasks on the critical path that
    /// are about to come out of their checks and will want a reviewer or a successor.
    fn keep_free(&self, task: TaskId, free: usize) -> Option<Millis> {
        let patience = self.queues.times.agent.get()? / SHORT_WAIT;
        if self.queues.times.check.get()? >= patience {
            return None;
        }
        let graph = &self.state.graph;
        let matters = |id: TaskId| {
            let rank = graph.of(id).rank;
            let critical = rank as usize * self.state.policy().slots() >= graph.unfinished;
            critical && rank > graph.of(task).rank
        };
        let last_wait = |after: &TaskId| graph.of(*after).unmet == 1 && matters(*after);
        let soon = self.state.open_jobs().values().filter_map(|job| {
            let id = job.task?;
            let wants_slot = match job.work {
                Work::Agent { .. } | Work::Check { purpose: Purpose::Blame, .. } => false,
                Work::Check { purpose: Purpose::Gate, .. }
                | Work::Inspect { merged: false, .. }
                    if self.state.needs_review(id) =>
                {
                    matters(id)
                }
                _ => graph.of(id).dependants.iter().any(last_wait),
            };
            Some(job.since.saturating_add(patience)).filter(|&until| wants_slot && until > self.now)
        });
        let (count, until) = soon.fold((0, Millis::MAX), |(n, min), until| (n + 1, min.min(until)));
        (count >= free).then_some(until)
    }
}
