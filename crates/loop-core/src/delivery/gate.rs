//! The machine gate: commands on the change as its author left it, before anyone pays for a review.

use omac_evidence::CheckResult;

use super::blame::broken_by_change;
use super::{Checklist, Delivery, Judge, Owner};
use crate::{Setback, Stage, TaskId, Tree};

impl Delivery {
    pub(super) fn start_gate(&mut self, id: TaskId) {
        match self.state[id].candidate.as_ref().map(|it| it.commit.clone()) {
            Some(commit) => {
                self.check(Owner::task(id), commit, Checklist::gate(&self.state, id), Judge::Gate);
            }
            None => self.move_to(id, Stage::Author),
        }
    }

    pub(super) fn gate_checked(&mut self, id: TaskId, list: &Checklist, results: &[CheckResult]) {
        let task = &self.state[id];
        let failures = list.failures(&self.state, task.branch, Some(id), results);
        match &task.candidate {
            _ if !failures.own.is_empty() => self.leave_gate(id, failures.own),
            Some(candidate) if !failures.foreign.is_empty() => {
                let again = Checklist::again(&self.state, &failures.foreign);
                let base = candidate.base.clone();
                self.check(Owner::task(id), base, again, Judge::GateBlame(failures.foreign));
            }
            _ => self.leave_gate(id, Vec::new()),
        }
    }

    /// What was red on its base already does not stop it here: the target may have been mended
    /// since, and the merge queue will see.
    pub(super) fn gate_blamed(
        &mut self,
        id: TaskId,
        failures: Vec<CheckResult>,
        on_base: &[CheckResult],
    ) {
        self.leave_gate(id, broken_by_change(&self.state, failures, on_base));
    }

    fn leave_gate(&mut self, id: TaskId, failures: Vec<CheckResult>) {
        if !failures.is_empty() {
            self.send_back(id, Setback::ChecksFailed { on: Tree::Candidate, failures });
        } else if self.state.needs_review(id) {
            self.move_to(id, Stage::Review);
        } else {
            self.move_to(id, Stage::Land);
        }
    }
}
