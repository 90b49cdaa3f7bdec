//! A branch's merge queue: merge, check the merged tree, move the branch, one change at a time.

use std::sync::Arc;

use omac_evidence::{CheckResult, Oid};

use super::schedule::Queue;
use super::{Admit, Checklist, Delivery, Judge, Owner, Then};
use crate::{
    AdvanceJob, Advanced, BranchId, Fact, Hold, Job, Landing, MergeJob, Merged, Setback, Stage,
    TaskId, Tree, Work,
};

/// How often in a row others may move a branch under omac before a person is told.
pub(super) const RACES: u32 = 10;

#[derive(Debug, Default)]
pub(super) struct Lane {
    pub queue: Queue,
    /// One of its jobs is running.
    pub busy: bool,
    /// This run has seen that everything landed so far is still on the branch.
    pub seen: bool,
    /// This run has seen that the closing run stands for the branch's head.
    pub settled: bool,
    pub races: u32,
    /// Where this run last saw or left the branch.
    pub head: Option<Oid>,
    /// The last merge was dropped so that the branch could be looked at first.
    doubted: bool,
}

impl Delivery {
    /// Whether the branch's tasks may move.
    pub(super) fn is_open(&self, branch: BranchId) -> bool {
        self.lanes[branch.index()].seen && self.state[branch].hold.is_none()
    }

    /// Has the branch looked at again if the task's worker started from a commit that someone else
    /// had moved it to.
    pub(super) fn note_base(&mut self, id: TaskId, base: &Oid) {
        let task = &self.state[id];
        let (branch, lane) = (&self.state[task.branch], &mut self.lanes[task.branch.index()]);
        lane.seen &= branch.landings.is_empty()
            || lane.head.as_ref() == Some(base)
            || branch.standing(task.since.unwrap_or(0)).any(|(_, it)| it.onto == *base);
    }

    pub(super) fn run_lane(&mut self, branch: BranchId) {
        let lane = &self.lanes[branch.index()];
        if lane.busy || self.admit == Admit::Nothing || self.state[branch].hold.is_some() {
            return;
        }
        let seen = lane.seen;
        if let Some(landing) = self.state[branch].in_doubt.clone() {
            self.advance(landing);
        } else if self.admit == Admit::Settling {
        } else if !seen || self.is_due_to_close(branch) {
            self.observe(branch);
        } else if let Some(task) = self.next_to_land(branch) {
            self.merge(task);
        }
    }

    fn merge(&mut self, id: TaskId) {
        let task = &self.state[id];
        let Some(candidate) = task.candidate.clone() else {
            return self.move_to(id, Stage::Author);
        };
        // A reviewer may have been configured since it came into the queue.
        if self.state.needs_review(id) && !task.approved && task.waiver.is_none() {
            return self.move_to(id, Stage::Review);
        }
        let job = Job::Merge(MergeJob {
            id: self.state.next_job(),
            node: task.node.clone(),
            target: self.state[task.branch].target.clone(),
            candidate,
            after: None,
            summary: task.summary.clone(),
        });
        self.start(Owner::landing(id, &self.state), Work::Merge, job, Then::Merge);
    }

    pub(super) fn merged(&mut self, task: TaskId, merged: Merged) {
        // Nothing lands on, and nobody pays for, a branch that has lost earlier landings.
        let branch = self.state[task].branch;
        let lane = &mut self.lanes[branch.index()];
        let known =
            matches!(&merged, Merged::Clean { onto, .. } if lane.head.as_ref() == Some(onto));
        lane.doubted = !known && !lane.doubted && !self.state[branch].landings.is_empty();
        if lane.doubted {
            lane.seen = false;
            return;
        }
        match merged {
            Merged::Conflict { paths } => self.send_back(task, Setback::Conflict { paths }),
            Merged::Clean { commit, tree, onto } => {
                let (excused, mended) = (Vec::new(), Vec::new());
                let landing = Landing { task, commit: commit.clone(), tree, onto, excused, mended };
                let list = Checklist::landing(&self.state, task);
                self.check(
                    Owner::landing(task, &self.state),
                    commit,
                    list,
                    Judge::Landing(landing),
                );
            }
        }
    }

    pub(super) fn landing_checked(
        &mut self,
        mut landing: Landing,
        list: &Checklist,
        results: &[CheckResult],
    ) {
        let id = landing.task;
        let task = &self.state[id];
        let failures = list.failures(&self.state, task.branch, Some(id), results);
        if !failures.own.is_empty() {
            self.send_back(id, Setback::ChecksFailed { on: Tree::Merged, failures: failures.own });
        } else if !failures.foreign.is_empty() {
            let again = Checklist::again(&self.state, &failures.foreign);
            let judge = Judge::LandingBlame(failures.foreign, landing.onto.clone());
            self.check(Owner::landing(id, &self.state), landing.onto, again, judge);
        } else {
            let waived = &self.state[task.branch].waived;
            let was_red = |command: &&Arc<str>| {
                waived.contains(*command) || (task.is_repairing() && task.owes.contains(command))
            };
            let passed = results.iter().filter(|it| it.passed()).map(|it| &it.command);
            landing.mended = passed.filter(was_red).cloned().collect();
            landing.excused = failures.excused;
            self.advance(Arc::new(landing));
        }
    }

    fn advance(&mut self, landing: Arc<Landing>) {
        let task = &self.state[landing.task];
        let job = Job::Advance(AdvanceJob {
            id: self.state.next_job(),
            node: task.node.clone(),
            target: self.state[task.branch].target.clone(),
            onto: landing.onto.clone(),
            commit: landing.commit.clone(),
        });
        let work = Work::Advance { landing: landing.clone() };
        self.start(Owner::landing(landing.task, &self.state), work, job, Then::Advance(landing));
    }

    pub(super) fn advanced(&mut self, landing: &Landing, advanced: Advanced) {
        let (task, branch) = (landing.task, self.state[landing.task].branch);
        let lane = &mut self.lanes[branch.index()];
        match advanced {
            Advanced::Landed => {
                (lane.races, lane.settled) = (0, false);
                lane.head = Some(landing.commit.clone());
                self.move_to(task, Stage::Done);
                self.release_holds(task);
            }
            Advanced::Obstructed { reason } => self.hold(task, Hold::Obstructed(reason)),
            // Whoever moved it may have taken landings off it, so it is looked at again.
            Advanced::Moved => {
                (lane.races, lane.seen) = (lane.races + 1, false);
                if lane.races >= RACES {
                    self.hold_branch(branch, Hold::KeepsMoving);
                }
            }
        }
    }

    /// Lets tasks try again that waited for `finished` to be repaired, or for a command that it
    /// has made pass.
    pub(super) fn release_holds(&mut self, finished: TaskId) {
        let lander = &self.state[finished];
        let passed = |failure: &CheckResult| {
            lander.stage == Stage::Done
                && (lander.has_command(&failure.command)
                    || self.state.policy().checks.contains(&failure.command))
        };
        let released = self.held.extract_if(.., |&task| match self.state[task].hold.as_deref() {
            Some(Hold::Repair(culprit)) => *culprit == finished,
            Some(Hold::RedTarget { failures, .. }) => failures.iter().any(passed),
            _ => true,
        });
        for task in released.collect::<Vec<_>>() {
            let hold = self.state[task].hold.as_deref();
            if matches!(hold, Some(Hold::Repair(_) | Hold::RedTarget { .. })) {
                self.record(Fact::Held { task, hold: None });
            }
        }
    }
}
