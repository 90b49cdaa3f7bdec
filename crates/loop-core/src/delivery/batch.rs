//! Several changes, merged one upon another and checked once.
//!
//! A batch only ever saves time. If anything is wrong with it, it is halved, and a change that is
//! left alone takes the way that can lay blame. A preview is a batch of changes that are still in
//! review: it lands nothing, but its passes can be reused, and a failure ends a review early.

use std::collections::VecDeque;
use std::sync::Arc;

use omac_evidence::{Candidate, CheckResult};
use omac_manifest::Node;

use super::blame::broken_by_change;
use super::schedule::Need;
use super::{Checklist, Delivery, Owner, Then};
use crate::{
    BranchId, Checked, Inspected, Landing, Merged, Outcome, Purpose, Setback, Stage, TaskId, Tree,
    Work,
};

#[derive(Debug)]
pub(super) struct Batch {
    branch: BranchId,
    preview: bool,
    /// The changes that are still to be merged.
    rest: VecDeque<Member>,
    /// Those that are merged, oldest first.
    made: Vec<(Member, Landing)>,
    step: Step,
}

/// A task as it was when it joined.
#[derive(Debug)]
struct Member {
    task: TaskId,
    node: Arc<Node>,
    candidate: Arc<Candidate>,
}

/// What the batch's running job does.
#[derive(Debug)]
pub(super) enum Step {
    Merge,
    Check(Checklist),
    Inspect,
    /// A lone preview's failures that are not its own, run on the target.
    Blame(Checklist, Vec<CheckResult>),
}

impl Batch {
    pub fn step(&self) -> &Step {
        &self.step
    }

    fn tasks(&self) -> Vec<TaskId> {
        self.made.iter().map(|it| it.0.task).collect()
    }
}

impl Delivery {
    /// Whether the change can share its checks. One that bends a rule must answer for itself.
    pub(super) fn may_share(&self, id: TaskId) -> bool {
        let task = &self.state[id];
        self.state.policy().requests.is_none()
            && task.waiver.is_none()
            && task.findings().is_empty()
            && task.node.contract.supersedes.is_empty()
            && !task.is_repairing()
            && self.is_cleared(id)
    }

    pub(super) fn start_batch(&mut self, branch: BranchId, tasks: &[TaskId], preview: bool) {
        let member = |&task: &TaskId| {
            let (node, candidate) = (&self.state[task].node, &self.state[task].candidate);
            Some(Member { task, node: node.clone(), candidate: candidate.clone()? })
        };
        let (rest, made) =
            (tasks.iter().filter_map(member).collect(), Vec::with_capacity(tasks.len()));
        self.build(Box::new(Batch { branch, preview, rest, made, step: Step::Merge }));
    }

    /// Merges the next change, or checks them all.
    fn build(&mut self, mut batch: Box<Batch>) {
        let (owner, tip) = (Owner::lane(batch.branch), batch.made.last().map(|it| &it.1));
        if let Some(Member { task, candidate, .. }) = batch.rest.front() {
            let job = self.merge_job(*task, candidate.clone(), tip.map(|it| it.commit.clone()));
            return self.start(owner, Work::Merge, job, Then::Batch(batch));
        }
        let Some(tip) = tip.cloned() else { return };
        if !self.is_intact(&batch) {
            return;
        }
        let tasks = batch.tasks();
        // The half that is left when the other has landed has the tree that failed before.
        if tasks.len() > 1 && self.lanes[batch.branch.index()].red.as_ref() == Some(&tip.tree) {
            return self.halve(batch.branch, tasks, batch.preview);
        }
        let list = Checklist::landing(&self.state, &tasks);
        if list.is_empty() {
            return self.batch_checked(batch, &list, Arc::default());
        }
        let purpose = if batch.preview { Purpose::Preview } else { Purpose::Landing };
        let job = self.check_job(None, &tip.commit, &list, purpose);
        batch.step = Step::Check(list);
        let work = Work::Check { purpose, commit: tip.commit, batch: tasks };
        self.start(owner, work, job, Then::Batch(batch));
    }

    pub(super) fn batch_stepped(&mut self, mut batch: Box<Batch>, outcome: Outcome) {
        match (std::mem::replace(&mut batch.step, Step::Merge), outcome) {
            (_, Outcome::Fault(_)) if !batch.preview => {
                let all = batch.tasks().into_iter().chain(batch.rest.iter().map(|it| it.task));
                self.halve(batch.branch, all.collect(), false);
            }
            (Step::Merge, Outcome::Merged(merged)) => self.batch_merged(batch, merged),
            _ if !self.is_intact(&batch) => {}
            (Step::Check(list), Outcome::Checked(Checked::Results(results))) => {
                self.batch_checked(batch, &list, results);
            }
            (Step::Check(list), Outcome::Checked(Checked::Simulated)) => {
                self.batch_checked(batch, &list, Arc::default());
            }
            (Step::Inspect, Outcome::Inspected(Inspected::Seen(seen))) => {
                match &seen.findings[..] {
                    [] => self.land_batch(*batch),
                    _ => self.reject_batch(&batch),
                }
            }
            (Step::Blame(_, failures), Outcome::Checked(Checked::Results(on_target))) => {
                let failures = broken_by_change(&self.state, failures, &on_target);
                self.end_review(batch.made[0].0.task, failures);
            }
            _ => {}
        }
    }

    /// Whether no command or edit has reached one of its changes meanwhile.
    fn is_intact(&self, batch: &Batch) -> bool {
        batch.made.iter().all(|it| self.is_as_it_was(&it.0, batch.preview))
    }

    fn is_as_it_was(&self, member: &Member, preview: bool) -> bool {
        let task = &self.state[member.task];
        let waits = match preview {
            true => self.may_preview(member.task),
            false => self.need(member.task) == Some(Need::Lane) && self.may_share(member.task),
        };
        let same = task.candidate.as_ref().is_some_and(|it| Arc::ptr_eq(it, &member.candidate));
        waits && same && Arc::ptr_eq(&task.node, &member.node)
    }

    pub(super) fn may_preview(&self, id: TaskId) -> bool {
        let task = &self.state[id];
        matches!(task.stage, Stage::Review | Stage::Land)
            && task.arrival().is_none()
            && task.hold.is_none()
            && task.parked.is_none()
            && task.waiver.is_none()
            && self.state.graph.of(id).planned
            && self.is_open(task.branch)
    }

    fn batch_merged(&mut self, mut batch: Box<Batch>, merged: Merged) {
        let Some(member) = batch.rest.pop_front() else { return };
        let first = batch.made.is_empty();
        match merged {
            // It conflicts with the target itself.
            Merged::Conflict { .. } if first && !batch.preview => {
                return self.halve(batch.branch, vec![member.task], false);
            }
            // It stays in the queue for a later batch.
            Merged::Conflict { .. } => {}
            Merged::Clean { ref onto, .. } if first && self.doubts(batch.branch, Some(onto)) => {
                return;
            }
            Merged::Clean { commit, tree, onto } => {
                let landing = Landing::new(member.task, commit, tree, onto);
                batch.made.push((member, landing));
            }
        }
        self.build(batch);
    }

    fn batch_checked(
        &mut self,
        mut batch: Box<Batch>,
        list: &Checklist,
        results: Arc<[CheckResult]>,
    ) {
        let (tasks, owner) = (batch.tasks(), Owner::lane(batch.branch));
        let (onto, last) = (batch.made[0].1.onto.clone(), tasks[tasks.len() - 1]);
        let failures = list.failures(&self.state, batch.branch, Some(last), &results);
        match (batch.preview, failures.own.is_empty(), failures.foreign.is_empty()) {
            (true, true, true) => {}
            (false, true, true) => {
                let mended = self.mended(last, &results);
                let tip = &mut batch.made[tasks.len() - 1].1;
                (tip.mended, tip.excused) = (mended, failures.excused);
                if results.is_empty() {
                    return self.land_batch(*batch);
                }
                let job = self.comparison(&onto, &tip.commit, results);
                batch.step = Step::Inspect;
                self.start_inspection(owner, job, tasks, Then::Batch(batch));
            }
            (true, false, _) if tasks.len() == 1 => self.end_review(last, failures.own),
            (true, ..) if tasks.len() == 1 => {
                let (list, purpose) =
                    (Checklist::again(&self.state, &failures.foreign), Purpose::Blame);
                let job = self.check_job(None, &onto, &list, purpose);
                batch.step = Step::Blame(list, failures.foreign);
                let work = Work::Check { purpose, commit: onto, batch: tasks };
                self.start(owner, work, job, Then::Batch(batch));
            }
            _ => self.reject_batch(&batch),
        }
    }

    fn land_batch(&mut self, batch: Batch) {
        let Some((_, tip)) = batch.made.last() else { return };
        let (commit, excused) = (tip.commit.clone(), tip.excused.clone());
        let landings = batch.made.into_iter().map(|(_, landing)| {
            let checked_on = (landing.commit != commit).then(|| commit.clone());
            Arc::new(Landing { checked_on, excused: excused.clone(), ..landing })
        });
        self.advance(landings.collect());
    }

    fn reject_batch(&mut self, batch: &Batch) {
        self.lanes[batch.branch.index()].red = batch.made.last().map(|it| it.1.tree.clone());
        self.halve(batch.branch, batch.tasks(), batch.preview);
    }

    /// Has each half of `tasks` go through the queue by itself, the older first.
    pub(super) fn halve(&mut self, branch: BranchId, mut tasks: Vec<TaskId>, preview: bool) {
        let lane = &mut self.lanes[branch.index()];
        let later = tasks.split_off(tasks.len() / 2);
        if preview { &mut lane.previews } else { &mut lane.parts }.extend([later, tasks]);
    }

    /// Stops paying for the review of a change that could not land.
    fn end_review(&mut self, id: TaskId, failures: Vec<CheckResult>) {
        if !failures.is_empty() {
            self.supersede(id);
            self.send_back(id, Setback::ChecksFailed { on: Tree::Merged, failures });
        }
    }
}
