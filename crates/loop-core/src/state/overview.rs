//! A delivery as a person sees it: a status for each task, and what needs their attention.

use serde::Serialize;

use super::State;
use crate::setback::{failed, few};
use crate::{BranchId, Budget, Decision, Hold, Setback, Stage, Task, TaskId};

/// The [`Attention::reason_code`] of a refused login.
pub const LOGIN_FAILED: &str = "login-failed";

/// A task's state, in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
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

/// One thing that a person must decide or mend.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Attention {
    /// The tasks that it stops. There may be none, if it is about a branch.
    pub tasks: Vec<TaskId>,
    /// A stable name for its kind.
    pub reason_code: String,
    /// The cause, as a sentence.
    pub reason: String,
    /// The useful end of the output that shows it.
    pub output: Option<String>,
    /// What can be done, the likeliest first.
    pub remedies: Vec<Remedy>,
}

impl Attention {
    /// Something that stops no task, and is mended outside omac.
    pub fn new(reason_code: &str, reason: &str) -> Self {
        let (reason_code, reason) = (reason_code.into(), reason.into());
        Self {
            tasks: Vec::new(),
            reason_code,
            reason,
            output: None,
            remedies: vec![Remedy::RunAgain],
        }
    }
}

/// Something that a person can do about an [`Attention`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// [`Command::Retry`](crate::Command::Retry).
    Retry(TaskId),
    /// The same, with an answer.
    Answer(TaskId),
    /// [`Command::RetryReview`](crate::Command::RetryReview).
    RetryReview(TaskId),
    /// [`Command::Accept`](crate::Command::Accept).
    Accept(TaskId),
    /// [`Command::AcceptNits`](crate::Command::AcceptNits).
    AcceptNits(TaskId),
    /// [`Command::Abandon`](crate::Command::Abandon).
    Abandon(TaskId),
    /// Mend the cause and run the delivery again.
    RunAgain,
}

/// A delivery as a person sees it.
#[derive(Clone, Debug, PartialEq)]
pub struct Overview {
    statuses: Vec<Status>,
    causes: Vec<Option<TaskId>>,
    /// What needs a person. One cause is listed once, however many tasks it stops.
    pub attention: Vec<Attention>,
    /// Every task is done or abandoned, and the closing run has passed on every branch.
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
        for (branch, hold) in self.branches().filter_map(|(id, it)| Some((id, it.hold.as_ref()?))) {
            shared.push((branch, hold, self.stopped_by(branch, hold)));
        }
        for (id, task) in self.tasks() {
            match (&task.stage, task.hold.as_deref()) {
                (Stage::Decision(decision), _) => {
                    attention.push(about_decision(id, task, decision))
                }
                (_, Some(Hold::Repair(_))) => {}
                (_, Some(hold)) => {
                    match shared.iter_mut().find(|it| it.0 == task.branch && alike(it.1, hold)) {
                        Some((_, _, tasks)) => tasks.push(id),
                        None => shared.push((task.branch, hold, vec![id])),
                    }
                }
                _ => attention.extend(self.about_artifacts(id, task)),
            }
        }
        let holds = shared.into_iter();
        attention.extend(holds.map(|(branch, hold, tasks)| self.about_hold(branch, hold, tasks)));

        attention.extend(self.about_caps());

        let mut statuses: Vec<_> = self.tasks.iter().map(|task| status(&task.stage)).collect();
        for task in attention.iter().flat_map(|it| &it.tasks) {
            statuses[task.index()] = Status::Blocked;
        }
        let causes = self.spread(&mut statuses);
        let converged = attention.is_empty() && self.is_closed();
        Overview { statuses, causes, attention, converged }
    }

    /// Why the task itself waits for a person, if it does.
    pub fn why(&self, id: TaskId) -> Option<String> {
        let task = &self[id];
        Some(match (&task.stage, &task.hold) {
            (Stage::Decision(decision), _) => about_decision(id, task, decision).reason,
            (_, hold) => self.about_hold(task.branch, hold.as_ref()?, vec![id]).reason,
        })
    }

    fn is_closed(&self) -> bool {
        let closed = |task: &Task| task.stage != Stage::Done || self[task.branch].closed.is_some();
        self.tasks().len() > 0
            && self.graph.unfinished == 0
            && self.tasks().all(|(_, task)| closed(task))
    }

    /// Marks as blocked whatever waits for a blocked task, and returns each one's cause.
    fn spread(&self, statuses: &mut [Status]) -> Vec<Option<TaskId>> {
        let mut causes: Vec<Option<TaskId>> = vec![None; statuses.len()];
        let mut open: Vec<_> = self.graph.sorted.iter().rev().copied().collect();
        open.retain(|id| statuses[id.index()] == Status::Blocked);
        let awaiting = self.tasks().filter_map(|(id, task)| match task.hold.as_deref() {
            Some(Hold::Repair(culprit)) => Some((id, *culprit)),
            _ => None,
        });
        let awaiting: Vec<_> = awaiting.collect();
        while let Some(id) = open.pop() {
            let vertex = self.graph.of(id);
            let repairs = awaiting.iter().filter(|it| it.1 == id).map(|it| &it.0);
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

    fn about_caps(&self) -> Option<Attention> {
        let (caps, spent) = (self.policy.caps, self.spent);
        let left = caps.less(spent);
        let reason = if left.cost_usd == Some(0.0) {
            let (spent, cap) = (spent.cost_usd.unwrap_or(0.0), caps.cost_usd?);
            format!("the delivery has spent ${spent:.2} of its ${cap} cap; raise `limits.cost_usd`")
        } else if left.tokens == Some(0) {
            let (spent, cap) = (spent.tokens(), caps.tokens?);
            format!("the delivery has used {spent} of its {cap} tokens; raise `limits.tokens`")
        } else {
            return None;
        };
        let needs_agent = |&(id, task): &(TaskId, &Task)| {
            let released = self.graph.of(id).unmet == 0 || task.is_repairing();
            let turn = matches!(task.stage, Stage::Todo | Stage::Author | Stage::Review);
            released && turn && task.hold.is_none()
        };
        let tasks: Vec<_> = self.tasks().filter(needs_agent).map(|(id, _)| id).collect();
        let (reason_code, remedies) = ("spend-cap-reached".into(), vec![Remedy::RunAgain]);
        (!tasks.is_empty()).then_some(Attention {
            tasks,
            reason_code,
            reason,
            output: None,
            remedies,
        })
    }

    fn about_artifacts(&self, id: TaskId, task: &Task) -> Option<Attention> {
        if task.stage.is_final() || self.graph.of(id).unfed == 0 {
            return None;
        }
        let mut consumed = task.node.contract.consumes.iter().flatten();
        let (artifact, producer) = consumed.find_map(|artifact| {
            let producer = self.known(&artifact.producer)?;
            (self[producer].stage == Stage::Abandoned).then_some((artifact, producer))
        })?;
        Some(Attention {
            tasks: vec![id],
            reason_code: "producer-abandoned".into(),
            reason: format!(
                "it consumes `{}` from {}, which was abandoned",
                artifact.artifact_id, artifact.producer
            ),
            output: None,
            remedies: vec![Remedy::Retry(producer), Remedy::Abandon(id)],
        })
    }

    fn about_hold(&self, branch: BranchId, hold: &Hold, tasks: Vec<TaskId>) -> Attention {
        let name = &self[branch].target.branch;
        let mut remedies = vec![Remedy::RunAgain];
        let mut output = None;
        let (code, reason) = match hold {
            Hold::Fault(message) => ("engine-fault", message.clone()),
            Hold::Login(reason) => (LOGIN_FAILED, reason.clone()),
            Hold::Outage(reason) => ("capacity-wait-exhausted", reason.clone()),
            Hold::Unmetered(agent) => {
                remedies = tasks.iter().take(1).map(|&task| Remedy::Retry(task)).collect();
                let reason = format!(
                    "{agent} did not report its usage, so the cap cannot be kept; have it answer \
                     with `usage`, give it `prices`, or remove the cap"
                );
                ("spend-unmeasured", reason)
            }
            Hold::Obstructed(reason) => ("local-edits-in-the-way", reason.clone()),
            Hold::KeepsMoving | Hold::Repair(_) => (
                "target-keeps-moving",
                format!(
                    "{name} has moved each time that omac finished checking; pause what commits to it"
                ),
            ),
            Hold::RedTarget { commit, failures } => {
                output = failures.first().map(|it| it.tail.clone());
                let owns = |task: &Task| {
                    task.stage == Stage::Done
                        && task.branch == branch
                        && failures.iter().any(|it| task.has_command(&it.command))
                };
                match tasks.first() {
                    Some(&first) => remedies.push(Remedy::Accept(first)),
                    None => remedies.extend(
                        self.tasks().filter(|it| owns(it.1)).take(3).map(|it| Remedy::Accept(it.0)),
                    ),
                }
                let reason = format!(
                    "{} on {name} itself, at {}, and no node that can be reworked broke it; fix \
                     it there",
                    failed(failures),
                    commit.short()
                );
                ("target-red", reason)
            }
            Hold::Missing(tasks) => {
                remedies.extend(tasks.iter().map(|&task| Remedy::Retry(task)));
                remedies.extend(tasks.iter().map(|&task| Remedy::Abandon(task)));
                let newest = self[branch].standing(0).next_back().map(|(_, it)| &it.commit);
                let reason = format!(
                    "what landed for {} is no longer on {name}; put it back (omac last left the \
                     branch at {}), or retry to land it again",
                    few(tasks.iter().map(|&task| self[task].key())),
                    newest.map_or("", |commit| commit.short()),
                );
                ("landing-missing", reason)
            }
        };
        Attention { tasks, reason_code: code.into(), reason, output, remedies }
    }
}

fn status(stage: &Stage) -> Status {
    match stage {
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

/// Whether two holds have one cause.
fn alike(one: &Hold, other: &Hold) -> bool {
    match (one, other) {
        (Hold::RedTarget { failures: one, .. }, Hold::RedTarget { failures: other, .. }) => {
            one.iter().any(|one| other.iter().any(|other| one.command == other.command))
        }
        _ => one == other,
    }
}

fn about_decision(id: TaskId, task: &Task, decision: &Decision) -> Attention {
    let setback = match decision {
        Decision::Exhausted(Budget::Worker) | Decision::NoVerdict => task.mishap.as_deref(),
        Decision::OutOfIterations => task.mishap.as_deref().or(task.setback.as_deref()),
        Decision::Exhausted(_) | Decision::NoProgress | Decision::BeyondWaiver => {
            task.setback.as_deref()
        }
        _ => None,
    };
    let blockers = || few(task.ledger.open().iter().map(|it| it.blocker.summary.clone()));
    let what = match setback {
        Some(Setback::Rejected) => format!("{}: {}", Setback::Rejected, blockers()),
        other => other.map(Setback::to_string).unwrap_or_default(),
    };
    let mut remedies = vec![Remedy::Retry(id), Remedy::Abandon(id)];
    let (code, reason) = match decision {
        Decision::Exhausted(budget) => {
            let (name, used) = (budget.as_str(), task.reworks.of(*budget));
            let reason = format!("{what}, and no rework is left (retry.{name} allowed {used})");
            (format!("{name}-budget-exhausted"), reason)
        }
        Decision::OutOfIterations => {
            let reason = format!("{what}, in the last of {} iterations", task.reworks.total() + 1);
            ("iterations-exhausted".into(), reason)
        }
        Decision::NoProgress => {
            ("no-progress".into(), format!("no progress: {what}, and the worker changes nothing"))
        }
        Decision::Diverged(how) => (how.reason_code.to_string(), format!("{how}: {}", blockers())),
        Decision::Asked(reason) => {
            remedies.insert(0, Remedy::Answer(id));
            ("worker-decision-required".into(), format!("the worker is blocked: {reason}"))
        }
        Decision::Nits => {
            remedies.insert(0, Remedy::AcceptNits(id));
            let nits = few(task.review.iter().flat_map(|review| &review.nits));
            ("review-nits-acceptance-required".into(), format!("it passed with nits: {nits}"))
        }
        Decision::NoVerdict if task.candidate.is_none() => (
            "planner-run-no-submit-retry-exhausted".into(),
            format!("the planner gave no plan: {what}"),
        ),
        Decision::NoVerdict => {
            remedies.insert(0, Remedy::RetryReview(id));
            let reason = format!("the reviewer gave no valid report: {what}");
            ("reviewer-run-no-submit-retry-exhausted".into(), reason)
        }
        Decision::NoWorker => {
            let reason = "it has no worker that another agent could review; set its `worker` or \
                          add to `roles.workers`";
            ("no-worker".into(), reason.into())
        }
        Decision::NoReviewer => {
            remedies.insert(0, Remedy::RetryReview(id));
            let reason = "every possible reviewer has written some of it; set its `reviewer` or \
                          add to `roles.reviewers`";
            ("no-independent-reviewer".into(), reason.into())
        }
        Decision::BeyondWaiver => {
            ("beyond-waiver".into(), format!("it was accepted, but could not land: {what}"))
        }
    };
    let conflicts = matches!(setback, Some(Setback::Conflict { .. }));
    if (task.candidate.is_some() || task.is_repairing())
        && !conflicts
        && *decision != Decision::Nits
    {
        remedies.push(Remedy::Accept(id));
    }
    let output = match setback {
        Some(Setback::RunFailed { tail, .. }) => Some(tail.clone()),
        other => other.and_then(|it| it.failures().first()).map(|it| it.tail.clone()),
    };
    Attention { tasks: vec![id], reason_code: code, reason, output, remedies }
}
