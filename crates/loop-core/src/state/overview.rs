//! A delivery as a person sees it: a status for each task, and what needs their attention.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Attention, State};
use crate::{BranchId, Focus, Hold, RequestStep, Stage, Task, TaskId, Work};

/// A task's state, in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// It has not begun.
    Todo,
    /// It is being written.
    InProgress,
    /// It is being checked.
    CiCheck,
    /// It is being reviewed.
    InReview,
    /// It is in the merge queue.
    Merging,
    /// It has landed.
    Done,
    /// It, or something that it waits for, needs a person.
    Blocked,
    /// A person gave it up.
    Abandoned,
}

impl Status {
    /// The word.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Todo => "todo",
            Self::InProgress => "in_progress",
            Self::CiCheck => "ci_check",
            Self::InReview => "in_review",
            Self::Merging => "merging",
            Self::Done => "done",
            Self::Blocked => "blocked",
            Self::Abandoned => "abandoned",
        }
    }

    /// Whether the task has begun and is still on its way.
    pub fn is_running(self) -> bool {
        matches!(self, Self::InProgress | Self::CiCheck | Self::InReview | Self::Merging)
    }
}

/// A delivery as a person sees it.
#[derive(Clone, Debug, PartialEq)]
pub struct Overview {
    statuses: Vec<Status>,
    causes: Vec<Option<TaskId>>,
    /// What needs a person. One cause is listed once, however many tasks it stops.
    pub attention: Vec<Attention>,
    /// Every task is done or abandoned, the closing run has passed on every branch, and so has
    /// final acceptance if there is one.
    pub converged: bool,
}

impl Overview {
    /// The task's status.
    pub fn status(&self, task: TaskId) -> Status {
        self.statuses.get(task.index()).copied().unwrap_or(Status::Todo)
    }

    /// For a task that is blocked only because another one is: that one.
    pub fn blocked_by(&self, task: TaskId) -> Option<TaskId> {
        self.causes.get(task.index()).copied().flatten()
    }
}

impl State {
    /// Looks the whole delivery over, in time linear in its graph.
    pub fn overview(&self) -> Overview {
        let mut attention = Vec::new();
        let mut shared: Vec<(BranchId, &Hold, Vec<TaskId>)> = Vec::new();
        let mut places = BTreeMap::new();
        for (branch, hold) in self.branches().filter_map(|(id, it)| Some((id, it.hold.as_ref()?))) {
            places.extend(names(hold).into_iter().map(|name| ((branch, name), shared.len())));
            shared.push((branch, hold, self.stopped_by(branch, hold)));
        }
        for (id, task) in self.awaited() {
            match (&task.stage, task.hold.as_deref()) {
                (Stage::Decision(decision), _) => {
                    attention.push(self.about_decision(id, decision));
                }
                (_, Some(Hold::Repair(_))) => {}
                (_, Some(hold)) => {
                    let keys = names(hold).into_iter().map(|name| (task.branch, name));
                    match keys.clone().filter_map(|key| places.get(&key)).min() {
                        Some(&place) => shared[place].2.push(id),
                        None => {
                            places.extend(keys.map(|key| (key, shared.len())));
                            shared.push((task.branch, hold, vec![id]));
                        }
                    }
                }
                _ => attention.extend(self.about_artifacts(id, task)),
            }
        }
        let holds = shared.into_iter();
        attention.extend(holds.map(|(branch, hold, tasks)| self.about_hold(branch, hold, tasks)));

        attention.extend(self.about_caps());

        let mut statuses: Vec<_> = self.tasks.iter().map(status).collect();
        let watched = self.jobs.values().filter(|job| !job.superseded);
        let watched = watched.filter(|job| job.work == Work::Request(RequestStep::Watch));
        watched.filter_map(|job| job.task).for_each(|id| statuses[id.index()] = Status::CiCheck);
        for task in attention.iter().flat_map(|it| &it.tasks) {
            statuses[task.index()] = Status::Blocked;
        }
        let causes = self.spread(&mut statuses);
        // A hold blocks nothing: what depends on it only waits.
        attention.extend(self.about_parked());
        let converged = attention.is_empty() && self.is_closed();
        Overview { statuses, causes, attention, converged }
    }

    /// The plan's tasks, and the papers that the delivery cannot do without.
    pub(super) fn awaited(&self) -> impl Iterator<Item = (TaskId, &Task)> {
        let needed = |(_, task): &(TaskId, &Task)| {
            task.paper
                .as_ref()
                .is_some_and(|it| it.kind.focus() != Focus::Amendment && self.is_current(it))
        };
        self.tasks().chain(self.papers().filter(needed))
    }

    fn is_closed(&self) -> bool {
        let accepted = self.acceptance.flows.is_none()
            || self.final_commit().is_some_and(|commit| self.acceptance.holds_on(commit));
        let closed = |task: &Task| task.stage != Stage::Done || self[task.branch].closed.is_some();
        self.tasks().len() > 0
            && self.graph.unfinished == 0
            && self.unruled.is_empty()
            && accepted
            && self.tasks().all(|(_, task)| closed(task))
    }

    /// Marks as blocked whatever waits for a blocked task, and returns each one's cause.
    fn spread(&self, statuses: &mut [Status]) -> Vec<Option<TaskId>> {
        let mut causes: Vec<Option<TaskId>> = vec![None; statuses.len()];
        let mut open: Vec<_> = self.graph.sorted.iter().rev().copied().collect();
        open.retain(|id| statuses[id.index()] == Status::Blocked);
        let mut awaiting = BTreeMap::<_, Vec<_>>::new();
        for (id, task) in self.tasks() {
            if let Some(Hold::Repair(culprit)) = task.hold.as_deref() {
                awaiting.entry(*culprit).or_default().push(id);
            }
            task.awaits.iter().for_each(|&fix| awaiting.entry(fix).or_default().push(id));
        }
        while let Some(id) = open.pop() {
            let vertex = self.graph.of(id);
            let repairs = awaiting.get(&id).into_iter().flatten();
            for &after in vertex.dependants.iter().chain(&vertex.consumers).chain(repairs) {
                let status = &mut statuses[after.index()];
                if matches!(status, Status::Done | Status::Blocked)
                    || causes[after.index()].is_some()
                {
                    continue;
                }
                causes[after.index()] = causes[id.index()].or(Some(id));
                if *status != Status::Abandoned {
                    *status = Status::Blocked;
                }
                open.push(after);
            }
        }
        causes
    }

    /// The tasks that a hold on a whole branch is about.
    fn stopped_by(&self, branch: BranchId, hold: &Hold) -> Vec<TaskId> {
        if let Hold::Missing(tasks) = hold {
            return tasks.clone();
        }
        let could_move = |&(id, task): &(TaskId, &Task)| {
            let waits = task.stage.is_final() || matches!(task.stage, Stage::Decision(_));
            task.branch == branch && !waits && task.hold.is_none() && self.graph.of(id).unmet == 0
        };
        self.tasks().filter(could_move).map(|(id, _)| id).collect()
    }
}

fn status(task: &Task) -> Status {
    match task.stage {
        Stage::Author if task.parked.is_some() => Status::Todo,
        Stage::Todo => Status::Todo,
        Stage::Author => Status::InProgress,
        Stage::Gate => Status::CiCheck,
        Stage::Review => Status::InReview,
        Stage::Decision(_) => Status::Blocked,
        Stage::Land => Status::Merging,
        Stage::Done => Status::Done,
        Stage::Abandoned => Status::Abandoned,
    }
}

/// The names under which a hold is listed. Holds that share one have one cause.
fn names(hold: &Hold) -> Vec<(&'static str, &str)> {
    match hold {
        Hold::Fault(why) => vec![("fault", why)],
        Hold::Login(why) => vec![("login", why)],
        Hold::Outage(why) => vec![("outage", why)],
        Hold::Obstructed(why) | Hold::Refused(why) => vec![("obstructed", why)],
        Hold::Request(why) => vec![("request", why)],
        Hold::Unmetered(agent) => vec![("unmetered", agent)],
        Hold::RedTarget { failures, .. } => {
            failures.iter().map(|failure| ("red", &*failure.command)).collect()
        }
        Hold::Repair(_) | Hold::Missing(_) | Hold::KeepsMoving => Vec::new(),
    }
}
