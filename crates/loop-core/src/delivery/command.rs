//! What a person's commands do.

use std::sync::Arc;

use super::Delivery;
use crate::{Command, Decision, Fact, Hold, Millis, RequestStop, Retry, Role, Stage, TaskId};

/// Why a command was refused. Nothing has changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CommandError {
    /// The task is not in the plan.
    #[error("it is not in the plan")]
    Unknown,
    /// The task has landed.
    #[error("it is done; add a new node for further work")]
    Done,
    /// The task may or may not have landed.
    #[error("it was landing when omac stopped; run the delivery again to see how that ended")]
    InDoubt,
    /// There is no change to accept or review.
    #[error("it has no change yet; retry it, or abandon it")]
    NoCandidate,
    /// The change holds conflict markers.
    #[error("its change has unresolved conflicts in {}; retry it", .0.join(", "))]
    Unresolved(Vec<String>),
    /// There is nobody to review it.
    #[error("it has no reviewer; set its `reviewer` or `roles.reviewers`")]
    NoReviewer,
    /// The worker that was picked is the only one that could review it.
    #[error("{0} is its only possible reviewer and cannot also write it; pick another worker")]
    OwnReviewer(Arc<str>),
    /// The worker has asked nothing.
    #[error("its worker has no open question; give a note in place of an answer")]
    NotAsked,
    /// It is not waiting on nits.
    #[error("it is not waiting for a decision on nits")]
    NoNits,
    /// The task has been given up.
    #[error("it is abandoned; retry it first")]
    Abandoned,
    /// There is no hold to release.
    #[error("it is not held")]
    NotHeld,
    /// It is not waiting for that command.
    #[error("it is not waiting for that")]
    NotWaiting,
    /// An answer names no question.
    #[error("the planner has asked no question `{0}`")]
    NoQuestion(String),
    /// A defect is reported in a node that has not landed.
    #[error("`{0}` is not a node that is done; a node that is not can still be edited or retried")]
    NotDone(String),
}

impl Delivery {
    /// Carries out a person's command. It may be given during a run, and then stops what is
    /// running for the task.
    pub fn command(
        &mut self,
        now: Millis,
        id: TaskId,
        command: Command,
    ) -> Result<(), CommandError> {
        self.set_time(now);
        if self.state.papers().any(|it| it.0 == id) {
            return self.command_paper(id, command);
        }
        if !self.state.graph.of(id).planned {
            return Err(CommandError::Unknown);
        }
        if self.is_in_doubt(id) {
            return Err(CommandError::InDoubt);
        }
        match command {
            Command::Hold(reason) => return self.park(id, reason),
            Command::Release => return self.release(id),
            _ => {}
        }
        let branch = self.state[id].branch;
        let is_missing = self.state[branch].missing().contains(&id);
        let waived = if command == Command::Accept { self.waivable(id) } else { Vec::new() };
        if self.state[id].stage == Stage::Done && !is_missing && waived.is_empty() {
            return Err(CommandError::Done);
        }
        let (to, afresh) = self.route(id, &command, is_missing)?;

        let answers_closing = command == Command::Accept && self.state[id].stage == Stage::Done;
        self.obey(id, command, afresh, waived);
        self.move_to(id, to);
        if is_missing || answers_closing {
            let hold = self.rest_of_hold(id).map(Arc::new);
            self.record(Fact::BranchHeld { branch, hold });
            self.lanes[branch.index()].seen = false;
        }
        let lane = &mut self.lanes[branch.index()];
        (lane.settled, lane.commands) = (false, None);
        if self.state[id].stage.is_final() {
            self.held.extend(self.state.tasks().filter(|it| it.1.hold.is_some()).map(|it| it.0));
            self.release_holds(id);
        }
        Ok(())
    }

    /// Records a command that has been found in order.
    pub(super) fn obey(
        &mut self,
        id: TaskId,
        command: Command,
        afresh: bool,
        waived: Vec<Arc<str>>,
    ) {
        self.supersede(id);
        let accepted = command == Command::Accept;
        self.record(Fact::Commanded { task: id, command });
        if afresh {
            self.record(Fact::Renewed { task: id });
        }
        if accepted {
            self.record(Fact::Waived { task: id, commands: waived });
        }
    }

    /// What is left of the hold on a task's branch once a person has answered for that task.
    fn rest_of_hold(&self, id: TaskId) -> Option<Hold> {
        let task = &self.state[id];
        let mut hold = Hold::clone(self.state[task.branch].hold.as_ref()?);
        let answered = match &mut hold {
            Hold::Missing(tasks) => {
                tasks.retain(|&other| other != id);
                tasks.is_empty()
            }
            Hold::RedTarget { failures, .. } => {
                failures.retain(|failure| !task.has_command(&failure.command));
                failures.is_empty()
            }
            _ => false,
        };
        (!answered).then_some(hold)
    }

    /// The stage that `command` sends a task to, and whether its budgets begin again.
    fn route(
        &self,
        id: TaskId,
        command: &Command,
        is_missing: bool,
    ) -> Result<(Stage, bool), CommandError> {
        let task = &self.state[id];
        let decision = task.decision();
        let whole = || match &task.candidate {
            None => Err(CommandError::NoCandidate),
            Some(it) if it.unresolved.is_empty() => Ok(()),
            Some(it) => Err(CommandError::Unresolved(it.unresolved.clone())),
        };
        // Its last change is then only the repair, and not the whole of its work.
        let repaired =
            || self.state[task.branch].standing(0).filter(|it| it.1.task == id).count() > 1;
        let lost_request = matches!(
            decision,
            Some(Decision::Request(RequestStop::Closed | RequestStop::Moved(_)))
        );
        Ok(match command {
            // Nothing was wrong with the change, so nobody is paid to write it again.
            Command::Retry(retry) if *retry == Retry::default() && task.is_only_held() => {
                (task.stage.clone(), false)
            }
            Command::Retry(retry)
                if *retry == Retry::default()
                    && (lost_request || (task.stage == Stage::Done && !repaired())) =>
            {
                (Stage::Land, false)
            }
            Command::Retry(retry) => {
                if retry.answer.is_some() && !matches!(decision, Some(Decision::Asked(_))) {
                    return Err(CommandError::NotAsked);
                }
                let unfit = |worker: &Arc<str>| !self.state.may_play(id, Role::Worker, worker);
                if let Some(worker) = retry.worker.clone().filter(unfit) {
                    return Err(CommandError::OwnReviewer(worker));
                }
                (Stage::Todo, true)
            }
            Command::RetryReview if !self.state.needs_review(id) => {
                return Err(CommandError::NoReviewer);
            }
            Command::RetryReview => {
                whole()?;
                // A person may leave findings to the reviewer.
                let gated = task.gated || decision == Some(&Decision::Findings);
                (if gated && !self.must_undo(id) { Stage::Review } else { Stage::Gate }, true)
            }
            // What a person accepts here is already on the branch.
            Command::Accept if task.stage == Stage::Done && !is_missing => (Stage::Done, false),
            Command::Accept
                if task.landing.is_some() && task.candidate.is_none() && !is_missing =>
            {
                (Stage::Done, false)
            }
            Command::Accept => (whole().map(|()| Stage::Land)?, false),
            Command::AcceptNits if decision == Some(&Decision::Nits) => (Stage::Land, false),
            Command::AcceptNits => return Err(CommandError::NoNits),
            Command::Abandon => (Stage::Abandoned, false),
            _ => return Err(CommandError::NotWaiting),
        })
    }

    /// The failing commands that a person has been shown for this task.
    fn waivable(&self, id: TaskId) -> Vec<Arc<str>> {
        let task = &self.state[id];
        let done = task.stage == Stage::Done;
        let hold = if done { &self.state[task.branch].hold } else { &task.hold };
        let red = match hold.as_deref() {
            Some(Hold::RedTarget { failures, .. }) => failures.as_slice(),
            _ => &[],
        };
        let shown = red.iter().map(|failure| &failure.command);
        let shown = shown.filter(|command| !done || task.has_command(command));
        let mut commands: Vec<_> =
            shown.chain(task.owes.iter().filter(|_| !done)).cloned().collect();
        commands.sort();
        commands.dedup();
        commands
    }
}
