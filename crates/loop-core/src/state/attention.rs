//! Putting into words what stops a task, and what a person can do about it.

use super::State;
use crate::setback::{failed, few};
use crate::{BranchId, Hold, Stage, Task, TaskId};

/// The [`Attention::reason_code`] of a refused login.
pub const LOGIN_FAILED: &str = "login-failed";

/// The [`Attention::reason_code`] of a job that an engine could not do.
pub const ENGINE_FAULT: &str = "engine-fault";

/// The [`Attention::reason_code`] of a task that waits to be released.
pub const HELD: &str = "held";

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
#[non_exhaustive]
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
    /// [`Command::Confirm`](crate::Command::Confirm), or for an amendment
    /// [`Delivery::amend`](crate::Delivery::amend).
    Confirm(TaskId),
    /// [`Command::Reject`](crate::Command::Reject).
    Reject(TaskId),
    /// [`Command::OneMoreRound`](crate::Command::OneMoreRound).
    OneMoreRound(TaskId),
    /// [`Delivery::propose`](crate::Delivery::propose) an amendment about this task.
    Amend(TaskId),
    /// [`Delivery::report`](crate::Delivery::report) the defect that this task has met.
    Report(TaskId),
    /// [`Command::Release`](crate::Command::Release).
    Release(TaskId),
    /// Mend the cause and run the delivery again.
    RunAgain,
}

impl State {
    /// Why the task itself waits for a person, if it does.
    pub fn why(&self, id: TaskId) -> Option<String> {
        self.attention_to(id).map(|it| it.reason)
    }

    /// The same, with what can be done about it.
    pub fn attention_to(&self, id: TaskId) -> Option<Attention> {
        let task = &self[id];
        Some(match (&task.stage, &task.hold) {
            (Stage::Decision(decision), _) => self.about_decision(id, decision),
            (_, hold) => self.about_hold(task.branch, hold.as_ref()?, vec![id]),
        })
    }

    pub(super) fn about_parked(&self) -> impl Iterator<Item = Attention> {
        self.tasks().filter(|(_, task)| !task.stage.is_final()).filter_map(|(id, task)| {
            let held = Attention::new(HELD, &format!("it is held: {}", task.parked.as_ref()?));
            let remedies = vec![Remedy::Release(id), Remedy::Abandon(id)];
            Some(Attention { tasks: vec![id], remedies, ..held })
        })
    }

    pub(super) fn about_caps(&self) -> Option<Attention> {
        let (caps, spent) = (self.policy.caps, self.spent);
        let left = caps.less(spent);
        let reason = if left.cost_usd == Some(0.0) {
            let (spent, cap) = (spent.cost_usd.unwrap_or(0.0), caps.cost_usd?);
            let digits = if cap < 0.1 { 4 } else { 2 };
            format!(
                "the delivery has spent ${spent:.digits$} of its ${cap} cap; raise `limits.cost_usd`"
            )
        } else if left.tokens == Some(0) {
            let (spent, cap) = (spent.tokens(), caps.tokens?);
            format!("the delivery has used {spent} of its {cap} tokens; raise `limits.tokens`")
        } else {
            return None;
        };
        let needs_agent = |&(id, task): &(TaskId, &Task)| {
            let released = self.graph.of(id).unmet == 0 || task.is_repairing();
            let turn = matches!(task.stage, Stage::Todo | Stage::Author | Stage::Review);
            released && turn && task.hold.is_none() && task.parked.is_none()
        };
        let tasks: Vec<_> = self.awaited().filter(needs_agent).map(|(id, _)| id).collect();
        let (reason_code, remedies) = ("spend-cap-reached".into(), vec![Remedy::RunAgain]);
        (!tasks.is_empty()).then_some(Attention {
            tasks,
            reason_code,
            reason,
            output: None,
            remedies,
        })
    }

    pub(super) fn about_artifacts(&self, id: TaskId, task: &Task) -> Option<Attention> {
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

    pub(super) fn about_hold(
        &self,
        branch: BranchId,
        hold: &Hold,
        tasks: Vec<TaskId>,
    ) -> Attention {
        let name = &self[branch].target.branch;
        let mut remedies = vec![Remedy::RunAgain];
        let mut output = None;
        let (code, reason) = match hold {
            Hold::Fault(message) => (ENGINE_FAULT, message.clone()),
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
            Hold::Refused(reason) => ("push-refused", reason.clone()),
            Hold::Request(reason) => ("pull-request-stuck", reason.clone()),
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
