//! Looking at a branch: when a run begins, and before it may call the delivery done.

use omac_evidence::{CheckResult, Oid};

use super::lane::RACES;
use super::{Admit, Checklist, Delivery, Judge, Owner, Then};
use crate::{BranchId, Fact, Hold, Job, ObserveJob, Observed, Stage, Work};

impl Delivery {
    pub(super) fn is_due_to_close(&self, branch: BranchId) -> bool {
        self.state.graph.unfinished == 0
            && self.state.unruled.is_empty()
            && !self.lanes[branch.index()].settled
            && matches!(self.admit, Admit::Everything | Admit::NoNewAgents)
    }

    pub(super) fn observe(&mut self, branch: BranchId) {
        // A branch that the plan no longer names may not even exist.
        if !self.state.tasks().any(|(_, task)| task.branch == branch) {
            let lane = &mut self.lanes[branch.index()];
            (lane.seen, lane.settled) = (true, true);
            return;
        }
        let standing = self.state[branch].standing(0).map(|(_, landing)| landing);
        let wanted = standing.filter(|landing| self.state[landing.task].stage != Stage::Abandoned);
        let job = Job::Observe(ObserveJob {
            id: self.state.next_job(),
            target: self.state[branch].target.clone(),
            landed: wanted.map(|landing| landing.commit.clone()).collect(),
        });
        self.start(Owner::lane(branch), Work::Observe { branch }, job, Then::Observe);
    }

    pub(super) fn observed(&mut self, branch: BranchId, mut seen: Observed) {
        if !seen.missing.is_empty() {
            seen.missing.sort();
            let standing = self.state[branch].standing(0).map(|(_, landing)| landing);
            let gone = standing.filter(|it| seen.missing.binary_search(&it.commit).is_ok());
            let mut tasks: Vec<_> = gone.map(|landing| landing.task).collect();
            tasks.sort();
            tasks.dedup();
            return self.hold_branch(branch, Hold::Missing(tasks));
        }
        self.lanes[branch.index()].head = Some(seen.head.clone());
        if !std::mem::replace(&mut self.lanes[branch.index()].seen, true) {
            self.wake_all();
        }
        if !self.is_due_to_close(branch) {
            return;
        }
        let mut tasks = self.state.tasks().map(|(_, task)| task);
        let needed = tasks.any(|task| task.branch == branch && task.stage == Stage::Done);
        drop(tasks);
        let needed =
            needed || self.state.acceptance().flows.as_ref().is_some_and(|it| it.1 == branch);
        let lane = &mut self.lanes[branch.index()];
        if !needed || self.state[branch].closed.is_some() {
            lane.settled = true;
        } else if lane.races >= RACES {
            self.hold_branch(branch, Hold::KeepsMoving);
        } else {
            let list = Checklist::closing(&self.state, branch);
            self.check(Owner::lane(branch), seen.head.clone(), list, Judge::Closing(seen.head));
        }
    }

    /// After a pass the branch is looked at once more, since it may have moved meanwhile.
    pub(super) fn closing_checked(
        &mut self,
        branch: BranchId,
        head: Oid,
        list: &Checklist,
        results: &[CheckResult],
    ) {
        let failures = list.failures(&self.state, branch, None, results);
        if failures.foreign.is_empty() {
            self.lanes[branch.index()].races += 1;
            self.record(Fact::Closed { branch, commit: head, excused: failures.excused });
        } else {
            self.trace(branch, None, head, failures.foreign);
        }
    }
}
