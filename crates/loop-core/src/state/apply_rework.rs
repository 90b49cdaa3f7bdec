//! How a setback or a person's command changes a task. As in `apply`, what a record means here
//! must never change.

use std::sync::Arc;

use super::apply::Applied;
use super::{ReplayError, State};
use crate::{Budget, Command, Decision, Hold, Setback, Stage, Task, TaskId, Tree};

impl State {
    pub(super) fn commanded(&mut self, id: TaskId, command: &Command) -> Applied {
        let task = self.tasks.get_mut(id.index()).ok_or(ReplayError::UnknownTask(id))?;
        let branch = &mut self.branches[task.branch.index()];
        if branch.missing().contains(&id) && !matches!(command, Command::Hold(_) | Command::Release)
        {
            let own = branch.standing(0).filter(|(_, landing)| landing.task == id);
            let own: Vec<_> = own.map(|(index, _)| index).collect();
            branch.undone.extend(own);
            (branch.closed, task.landing) = (None, None);
        }
        match command {
            Command::Retry(retry) => {
                if let Some(Hold::Unmetered(agent)) = task.hold.as_deref() {
                    self.unmetered.remove(agent);
                }
                if let Stage::Decision(decision) = &task.stage {
                    if let Decision::Asked(reason) = &**decision {
                        task.mishap = Some(Arc::new(Setback::Asked { reason: reason.clone() }));
                    } else if let (Decision::Nits, Some(review)) = (&**decision, &task.review) {
                        task.setback = Some(Arc::new(Setback::Nits { nits: review.nits.clone() }));
                    } else if **decision == Decision::NoVerdict {
                        task.mishap = None;
                    }
                }
                task.chosen = retry.worker.clone().or(task.chosen.take());
                (task.note, task.answer) = (retry.note.clone(), retry.answer.clone());
            }
            Command::RetryReview => task.mishap = None,
            Command::OneMoreRound(reason) => {
                task.note.clone_from(reason);
                if let (Some(Decision::Nits), Some(review)) = (task.decision(), &task.review) {
                    task.setback = Some(Arc::new(Setback::Nits { nits: review.nits.clone() }));
                }
            }
            Command::Accept | Command::AcceptNits => {}
            Command::Abandon => task.parked = None,
            Command::Hold(reason) => {
                task.parked = reason.clone().or(Some("a person said so".into()))
            }
            Command::Release => (task.parked, task.released) = (None, true),
            Command::Confirm(_) | Command::Reject(_) => (task.setback, task.mishap) = (None, None),
        }
        self.paper_commanded(id, command);
        Ok(())
    }
}

pub(super) fn set_back(task: &mut Task, setback: &Arc<Setback>, charged: bool, repeated: bool) {
    let budget = setback.budget();
    let used = task.reworks.of_mut(budget);
    *used = used.saturating_add(charged.into());
    let spared = matches!(**setback, Setback::Advised { .. } | Setback::Upstream { .. });
    task.strikes = task.strikes.saturating_add((!spared).into());
    if let (Some(paper), Setback::Advised { .. }) = (&mut task.paper, &**setback) {
        paper.advised = true;
    }
    task.waiver = None;
    if budget == Budget::Worker {
        task.mishap = Some(setback.clone());
        return;
    }
    task.justified |= matches!(**setback, Setback::Findings { may_justify: true, .. });
    if let Setback::ChecksFailed { on, failures } = &**setback {
        if matches!(on, Tree::Landed(_)) && (task.stage == Stage::Done || task.unconfirmed) {
            // The repair is a further commit, so it starts from the target and not from old work.
            (task.candidate, task.summary, task.since) = (None, None, None);
            task.unconfirmed = false;
        }
        for failure in failures {
            if !task.has_command(&failure.command) && !task.owes.contains(&failure.command) {
                task.owes.push(failure.command.clone());
            }
        }
    }
    task.repeats = if repeated { task.repeats.saturating_add(1) } else { 0 };
    (task.setback, task.mishap, task.edited) = (Some(setback.clone()), None, false);
}
