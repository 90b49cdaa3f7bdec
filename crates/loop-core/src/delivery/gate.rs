//! The machine gate: commands on the change as its author left it, before anyone pays for a review.

use omac_evidence::CheckResult;

use super::blame::broken_by_change;
use super::integrity::Moment;
use super::{Checklist, Delivery, Judge, Owner};
use crate::{Setback, Stage, TaskId, Tree};

impl Delivery {
    pub(super) fn start_gate(&mut self, id: TaskId) {
        if let Some(kind) = self.state[id].kind() {
            return self.start_desk(id, kind);
        }
        match self.state[id].candidate.as_ref().map(|it| it.commit.clone()) {
            Some(commit) => {
                let list = Checklist::gate(&self.state, id, self.is_crowded(id));
                self.check(Owner::task(id), commit, list, Judge::Gate);
            }
            None => self.move_to(id, Stage::Author),
        }
    }

    /// Whether other changes are being checked too, so that the project's checks are better run
    /// once for all of them, in the merge queue. A proof needs them on the change itself.
    fn is_crowded(&self, id: TaskId) -> bool {
        let crowd = self.state.graph.crowd;
        crowd.in_gate + crowd.in_queue > 1 && !self.state[id].node.contract.require_proof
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
        } else if self.state.policy().simulated {
            self.pass_gate(id);
        } else {
            self.inspect(Owner::task(id), id, Moment::Gate);
        }
    }

    pub(super) fn pass_gate(&mut self, id: TaskId) {
        let reviewed = self.state.needs_review(id);
        self.move_to(id, if reviewed { Stage::Review } else { self.state.after_review(id) });
    }
}
