//! Sending work back: who pays, from which budget, and when a person is asked instead.

use std::sync::Arc;

use super::Delivery;
use crate::{Budget, Decision, Fact, Role, Setback, Stage, TaskId};

impl Delivery {
    /// A reviewer or planner that gives no valid answer is run again, never at the worker's cost.
    pub(super) fn ask_again(&mut self, task: TaskId, role: Role, setback: Setback) {
        let setback = Arc::new(setback);
        self.record(Fact::SetBack { task, role, setback, charged: false, repeated: false });
        if self.state[task].silent_reviews >= self.state.policy().silent_reviews {
            self.ask_person(task, Decision::NoVerdict);
        }
    }

    /// Sends a task back to its worker at the cost of one rework, or stops it for a person.
    pub(super) fn send_back(&mut self, id: TaskId, setback: Setback) {
        let task = &self.state[id];
        let budget = setback.budget();
        let repeated = !task.edited && task.setback.as_ref().is_some_and(|it| setback.repeats(it));
        let diverged = (budget == Budget::Review).then(|| task.ledger.divergence()).flatten();
        let stop = if task.waiver.is_some() && task.stage == Stage::Land {
            Some(Decision::BeyondWaiver)
        } else if matches!(setback, Setback::Findings { may_justify: true, .. }) {
            (task.justified || self.exhaustion(id, budget).is_some()).then_some(Decision::Findings)
        } else if let Some(divergence) = diverged {
            Some(Decision::Diverged(divergence))
        } else {
            // The first repeat is pointed out to the worker. The second ends it.
            let stuck = repeated && task.repeats > 0 && self.stronger(id).is_none();
            self.exhaustion(id, budget).or(stuck.then_some(Decision::NoProgress))
        };
        let (role, setback, charged) = (Role::Worker, Arc::new(setback), stop.is_none());
        self.record(Fact::SetBack { task: id, role, setback, charged, repeated });
        match stop {
            Some(decision) => self.ask_person(id, decision),
            None => self.rework(id),
        }
    }

    fn rework(&mut self, task: TaskId) {
        if let Some(to) = self.stronger(task).filter(|_| self.state[task].strikes >= 2) {
            self.record(Fact::Escalated { task, to });
        }
        self.move_to(task, Stage::Author);
    }

    /// The agent that the task's worker would escalate to.
    fn stronger(&self, id: TaskId) -> Option<Arc<str>> {
        let profile = self.state.policy().agents.get(&self.state.worker(id)?)?;
        profile.escalate_to.clone().filter(|it| self.state.may_play(id, Role::Worker, it))
    }

    /// Why the task may not have another rework from `budget`, if it may not.
    fn exhaustion(&self, id: TaskId, budget: Budget) -> Option<Decision> {
        let (used, policy) = (self.state[id].reworks, self.state.policy());
        if policy.max_iterations.is_some_and(|most| used.total().saturating_add(1) >= most) {
            return Some(Decision::OutOfIterations);
        }
        let own = self.state[id].paper.as_ref().and_then(|paper| paper.assignment.revisions);
        let allowed = own.filter(|_| budget == Budget::Review).unwrap_or(policy.retries.of(budget));
        (used.of(budget) >= allowed).then_some(Decision::Exhausted(budget))
    }

    /// Lets a task that ran out of reworks go on, if the policy now allows more.
    pub(super) fn reconsider(&mut self, id: TaskId) {
        let task = &self.state[id];
        let Stage::Decision(decision) = &task.stage else { return };
        let exhausted = matches!(**decision, Decision::Exhausted(_) | Decision::OutOfIterations);
        let setback = task.mishap.clone().or(task.setback.clone()).filter(|_| exhausted);
        if let Some(setback) = setback.filter(|it| self.exhaustion(id, it.budget()).is_none()) {
            let (role, repeated) = (Role::Worker, task.repeats > 0);
            self.record(Fact::SetBack { task: id, role, setback, charged: true, repeated });
            self.rework(id);
        }
    }
}
