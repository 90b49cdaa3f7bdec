//! A branch's merge queue: merge, check the merged tree, move the branch.

use std::collections::VecDeque;
use std::sync::Arc;

use omac_evidence::{Candidate, CheckResult, Oid};

use super::integrity::Moment;
use super::schedule::Queue;
use super::{Admit, Checklist, Delivery, Judge, Owner, Then};
use crate::{
    AdvanceJob, Advanced, BranchId, Commands, Fact, Focus, Hold, Job, Landing, MergeJob, Merged,
    Millis, Setback, Stage, TaskId, Tree, Work,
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
    /// The halves of batches that failed. The last goes next.
    pub parts: Vec<Vec<TaskId>>,
    /// The same for previews.
    pub previews: Vec<Vec<TaskId>>,
    /// The tree of the last batch that failed.
    pub red: Option<Oid>,
    /// The tasks in review, with the time at which each is due for a preview.
    pub reviews: VecDeque<(Millis, TaskId)>,
    /// Since when a change has been ready while the lane waits for more.
    pub waiting_since: Option<Millis>,
    /// Every command that must hold on the branch, once that has been asked for.
    pub commands: Option<Commands>,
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

    /// Starts the lane's next job. Returns when to look again, if it is waiting.
    pub(super) fn run_lane(&mut self, branch: BranchId) -> Option<Millis> {
        let lane = &self.lanes[branch.index()];
        if lane.busy || self.admit == Admit::Nothing || self.state[branch].hold.is_some() {
            return None;
        }
        if !self.state[branch].in_doubt.is_empty() {
            self.advance(self.state[branch].in_doubt.clone());
        } else if self.admit == Admit::Settling || self.focus != Focus::Nodes {
        } else if !lane.seen || self.is_due_to_close(branch) {
            self.observe(branch);
        } else if self.look_into_defect(branch) {
        } else {
            return self.board(branch);
        }
        None
    }

    /// Begins to land one change by itself.
    pub(super) fn merge(&mut self, id: TaskId) {
        let (task, owner) = (&self.state[id], Owner::landing(id, &self.state));
        let Some(candidate) = task.candidate.clone() else {
            return self.move_to(id, Stage::Author);
        };
        if self.is_uninspected(id) {
            return self.inspect(owner, id, Moment::Late);
        }
        // A reviewer may have been configured since it came into the queue.
        if self.state.needs_review(id) && !task.approved && task.waiver.is_none() {
            return self.move_to(id, Stage::Review);
        }
        // Or none may be left to answer for its findings.
        if !task.approved && task.waiver.is_none() && !task.findings().is_empty() {
            let findings = task.findings().to_vec();
            self.route_findings(id, &findings);
            return;
        }
        match task.arrival() {
            Some(at) => self.check_landing(Landing::clone(&self.state[task.branch].landings[at])),
            None => {
                self.start(owner, Work::Merge, self.merge_job(id, candidate, None), Then::Merge)
            }
        }
    }

    pub(super) fn merge_job(
        &self,
        id: TaskId,
        candidate: Arc<Candidate>,
        after: Option<Oid>,
    ) -> Job {
        let task = &self.state[id];
        Job::Merge(MergeJob {
            id: self.state.next_job(),
            node: task.node.clone(),
            target: self.state[task.branch].target.clone(),
            candidate,
            after,
            summary: task.summary.clone(),
        })
    }

    /// Whether a merge must be dropped so that the branch is looked at first. Nothing lands on,
    /// and nobody pays for, a branch that has lost earlier landings.
    pub(super) fn doubts(&mut self, branch: BranchId, onto: Option<&Oid>) -> bool {
        let lane = &mut self.lanes[branch.index()];
        let known = onto.is_some() && lane.head.as_ref() == onto;
        lane.doubted = !known && !lane.doubted && !self.state[branch].landings.is_empty();
        lane.seen &= !lane.doubted;
        lane.doubted
    }

    pub(super) fn merged(&mut self, task: TaskId, merged: Merged) {
        let branch = self.state[task].branch;
        match merged {
            Merged::Conflict { .. } if self.doubts(branch, None) => {}
            Merged::Conflict { paths } => self.send_back(task, Setback::Conflict { paths }),
            Merged::Clean { ref onto, .. } if self.doubts(branch, Some(onto)) => {}
            Merged::Clean { commit, tree, onto } => {
                self.check_landing(Landing::new(task, commit, tree, onto));
            }
        }
    }

    pub(super) fn check_landing(&mut self, landing: Landing) {
        let owner = Owner::landing(landing.task, &self.state);
        let commit = landing.checked_on.as_ref().unwrap_or(&landing.commit).clone();
        let list = Checklist::landing(&self.state, &[landing.task]);
        self.check(owner, commit, list, Judge::Landing(Box::new(landing)));
    }

    /// Sends the task back for commands that fail once it is merged.
    pub(super) fn failed_to_land(&mut self, id: TaskId, failures: Vec<CheckResult>) {
        let task = &self.state[id];
        let arrived = task.arrival().map(|at| self.state[task.branch].landings[at].commit.clone());
        let on = arrived.map_or(Tree::Merged, Tree::Landed);
        self.send_back(id, Setback::ChecksFailed { on, failures });
    }

    pub(super) fn landing_checked(
        &mut self,
        mut landing: Landing,
        list: &Checklist,
        results: Arc<[CheckResult]>,
    ) {
        let id = landing.task;
        let (task, owner) = (&self.state[id], Owner::landing(id, &self.state));
        let failures = list.failures(&self.state, task.branch, Some(id), &results);
        // Its own commands have passed on its own commit by now, so any landing may be to blame.
        let red = failures.own.iter().chain(&failures.foreign).cloned();
        if let Some(head) = landing.checked_on.clone().filter(|_| red.clone().next().is_some()) {
            return self.trace(task.branch, Some(id), head, red.collect());
        }
        if !failures.own.is_empty() {
            return self.failed_to_land(id, failures.own);
        }
        if !failures.foreign.is_empty() {
            let again = Checklist::again(&self.state, &failures.foreign);
            let judge = Judge::LandingBlame(failures.foreign, landing.onto.clone());
            return self.check(owner, landing.onto, again, judge);
        }
        (landing.mended, landing.excused) = (self.mended(id, &results), failures.excused);
        let same_tree = task.candidate.as_ref().is_some_and(|it| it.tree == landing.tree);
        // On a later commit, a comparison would lay others' changes at its door.
        let is_later = landing.checked_on.is_some();
        if results.is_empty() || is_later || (same_tree && list.is_answered_by(&task.checked)) {
            return self.land(landing);
        }
        let job = self.comparison(&landing.onto, &landing.commit, results);
        self.start_inspection(
            owner,
            job,
            Vec::new(),
            Then::Inspect(Moment::Merged(Box::new(landing))),
        );
    }

    /// The commands among `results` that were known to be red and pass with the task's change.
    pub(super) fn mended(&self, id: TaskId, results: &[CheckResult]) -> Vec<Arc<str>> {
        let task = &self.state[id];
        let was_red = |command: &&Arc<str>| {
            self.state[task.branch].waived.contains(*command)
                || (task.is_repairing() && task.owes.contains(command))
        };
        let passed = results.iter().filter(|it| it.passed()).map(|it| &it.command);
        passed.filter(was_red).cloned().collect()
    }

    /// Moves the branch over `landings`, oldest first, in one step.
    pub(super) fn advance(&mut self, landings: Vec<Arc<Landing>>) {
        let Some((tip, below)) = landings.split_last() else { return };
        let task = &self.state[tip.task];
        let job = Job::Advance(AdvanceJob {
            id: self.state.next_job(),
            node: task.node.clone(),
            target: self.state[task.branch].target.clone(),
            onto: landings[0].onto.clone(),
            commit: tip.commit.clone(),
            request: self.state.policy().requests.and(task.open_request().cloned()),
        });
        let work = Work::Advance { landing: tip.clone(), below: below.to_vec() };
        self.start(Owner::landing(tip.task, &self.state), work, job, Then::Advance(landings));
    }

    pub(super) fn advanced(
        &mut self,
        branch: BranchId,
        landings: &[Arc<Landing>],
        advanced: Advanced,
    ) {
        let lane = &mut self.lanes[branch.index()];
        let tasks = landings.iter().map(|landing| landing.task);
        match (advanced, landings) {
            (Advanced::Landed, _) => {
                (lane.races, lane.settled) = (0, false);
                lane.head = landings.last().map(|tip| tip.commit.clone());
                if let Some(commands) = &mut lane.commands {
                    let nodes = tasks.clone().map(|task| &self.state[task].node);
                    commands.extend(nodes.flat_map(|node| node.contract.commands()).cloned());
                }
                tasks.for_each(|task| self.finish_landing(task));
            }
            (Advanced::Request(standing), _) => {
                tasks.for_each(|task| self.request_stands(task, standing.clone()));
            }
            (Advanced::Obstructed { reason }, [only]) => {
                self.hold(only.task, Hold::Obstructed(reason));
            }
            (Advanced::Refused { reason }, [only]) => self.hold(only.task, Hold::Refused(reason)),
            (Advanced::Obstructed { .. } | Advanced::Refused { .. }, _) => {
                self.halve(branch, tasks.collect(), false)
            }
            // Whoever moved it may have taken landings off it, so it is looked at again.
            (Advanced::Moved, _) => {
                (lane.races, lane.seen) = (lane.races + 1, false);
                if lane.races >= RACES {
                    self.hold_branch(branch, Hold::KeepsMoving);
                }
            }
        }
    }

    pub(super) fn finish_landing(&mut self, task: TaskId) {
        self.move_to(task, Stage::Done);
        self.release_holds(task);
    }

    /// Lets tasks try again that waited for `finished` to be repaired, or for a command that it
    /// has made pass.
    pub(super) fn release_holds(&mut self, finished: TaskId) {
        self.woken.extend(self.state.docket.waiting_for(finished));
        let lander = &self.state[finished];
        let landing = lander.landing.and_then(|at| self.state[lander.branch].landings.get(at));
        let passed = |failure: &CheckResult| {
            lander.stage == Stage::Done
                && (lander.has_command(&failure.command)
                    || self.state.policy().checks.contains(&failure.command)
                    || landing.is_some_and(|it| it.mended.contains(&failure.command)))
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
