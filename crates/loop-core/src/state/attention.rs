//! Putting into words what stops a task, and what a person can do about it.

use super::State;
use crate::setback::{failed, few};
use crate::{BranchId, Budget, Decision, Hold, Setback, Stage, Task, TaskId};

/// The [`Attention::reason_code`] of a refused login.
pub const LOGIN_FAILED: &str = "login-failed";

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

impl State {
    /// Why the task itself waits for a person, if it does.
    pub fn why(&self, id: TaskId) -> Option<String> {
        let task = &self[id];
        Some(match (&task.stage, &task.hold) {
            (Stage::Decision(decision), _) => about_decision(id, task, decision).reason,
            (_, hold) => self.about_hold(task.branch, hold.as_ref()?, vec![id]).reason,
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

pub(super) fn about_decision(id: TaskId, task: &Task, decision: &Decision) -> Attention {
    let setback = match decision {
        Decision::Exhausted(Budget::Worker) | Decision::NoVerdict => task.mishap.as_deref(),
        Decision::OutOfIterations => task.mishap.as_deref().or(task.setback.as_deref()),
        Decision::Exhausted(_)
        | Decision::NoProgress
        | Decision::BeyondWaiver
        | Decision::Findings => task.setback.as_deref(),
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
        Decision::Findings => {
            let said = task.summary.as_deref().unwrap_or("nothing");
            let reason = format!("its checks pass, but {what}. The worker says: {said}");
            ("integrity-finding".into(), reason)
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
        Some(Setback::Findings { findings, .. }) => {
            let mut shown: Vec<_> = findings.iter().map(|it| it.diff.trim_end()).collect();
            shown.dedup();
            shown.retain(|diff| !diff.is_empty());
            shown.extend(
                findings.first().map(|it| it.output.trim_end()).filter(|_| shown.is_empty()),
            );
            Some(shown.join("\n")).filter(|it| !it.is_empty())
        }
        other => other.and_then(|it| it.failures().first()).map(|it| it.tail.clone()),
    };
    Attention { tasks: vec![id], reason_code: code, reason, output, remedies }
}
