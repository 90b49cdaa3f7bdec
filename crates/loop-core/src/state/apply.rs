//! How each record changes the state. This is bookkeeping only: nothing is decided here, and
//! what a record means here must never change.

use std::sync::Arc;

use omac_evidence::Verdict;

use super::apply_rework::set_back;
use super::{Graph, Pause, ReplayError, State};
use crate::{
    Branch, BranchId, Closing, Decision, Fact, Hold, Note, Record, RequestStop, Role, Stage, Task,
    TaskId, Work,
};

pub(super) type Applied = Result<(), ReplayError>;

impl State {
    /// Takes in the next record of a journal.
    pub fn replay(&mut self, record: &Record) -> Applied {
        self.apply(record, &mut Vec::new())
    }

    /// The same, and adds to `woken` each task that may now be able to move.
    pub(crate) fn apply(&mut self, record: &Record, woken: &mut Vec<TaskId>) -> Applied {
        self.now = record.at;
        self.take(&record.fact, woken)
    }

    fn take(&mut self, fact: &Fact, woken: &mut Vec<TaskId>) -> Applied {
        match fact {
            Fact::Configured { policy } => {
                if policy.checks != self.policy.checks {
                    self.branches.iter_mut().for_each(|branch| branch.closed = None);
                }
                if policy.caps != self.policy.caps {
                    self.unmetered.clear();
                }
                self.policy = policy.clone();
            }
            Fact::Began => {
                self.has_run = true;
                // Whoever starts a run may have mended the cause, so each provider gets a try.
                self.pauses.clear();
                self.jobs.retain(|_, job| {
                    let paid = matches!(job.work, Work::Agent { .. });
                    if let (false, Some(task)) = (paid, job.task) {
                        self.tasks[task.index()].job = None;
                    }
                    paid
                });
            }
            Fact::Targeted { branch, target } if branch.index() == self.branches.len() => {
                self.branches.push(Branch::new(target.clone()));
            }
            Fact::Targeted { branch, target } => self.branch_mut(*branch)?.target = target.clone(),
            Fact::Defined { task, node, branch } if *task == self.next_task() => {
                self.branch_mut(*branch)?.closed = None;
                self.ids.insert(node.id.clone(), *task);
                self.tasks.push(Task::new(node.clone(), *branch));
            }
            Fact::Defined { task, node, branch } => {
                self.branch_mut(*branch)?;
                let task = self.task_mut(*task)?;
                if task.node.worker != node.worker {
                    task.chosen = None;
                }
                if task.branch != *branch {
                    (task.since, task.landing) = (None, None);
                }
                if task.node.contract != node.contract && task.stage != Stage::Done {
                    (task.gated, task.inspection) = (false, None);
                }
                (task.node, task.branch) = (node.clone(), *branch);
            }
            Fact::Planned { order } => self.graph = Graph::new(order, &self.tasks, &self.ids)?,
            Fact::Weighed { weights } => {
                for &(task, weight) in weights {
                    self.task_mut(task)?.weight = weight;
                }
            }
            Fact::Imported { task, origin } => {
                self.task_mut(*task)?.imported = Some(origin.clone());
            }
            Fact::Started { job, task, work } => self.started(*job, *task, work, self.now)?,
            Fact::Superseded { job } => {
                self.jobs.get_mut(job).ok_or(ReplayError::UnknownJob(*job))?.superseded = true;
            }
            Fact::Finished { job, outcome } => {
                let job = self.jobs.remove(job).ok_or(ReplayError::UnknownJob(*job))?;
                self.finished(&job, outcome)?;
                woken.extend(job.task);
            }
            Fact::Noted { job, task, note } => {
                let task = self.task_mut(*task)?;
                match note {
                    Note::WorkItem(item) => task.work_item = Some(item.clone()),
                    Note::Memory(given) => task.recalled = Some((*job, given.text.clone())),
                    Note::Lessons(_) => {}
                }
            }
            Fact::Arrived { landing, whole } => self.arrived(landing, *whole)?,
            Fact::Confirmed { landing } => self.confirmed(landing)?,
            Fact::Found { task, findings } => {
                let task = self.task_mut(*task)?;
                let inspection = Arc::make_mut(task.inspection.get_or_insert_default());
                inspection.findings.extend(findings.iter().cloned());
                task.approved = false;
            }
            Fact::Reviewed { task } => {
                let task = self.task_mut(*task)?;
                if let Some(review) = &task.review {
                    task.ledger.record(review);
                    task.approved = review.verdict != Verdict::Reject;
                }
                (task.mishap, task.silent_reviews) = (None, 0);
                task.carried.clear();
            }
            Fact::Escalated { task, to } => {
                let task = self.task_mut(*task)?;
                (task.chosen, task.strikes) = (Some(to.clone()), 0);
                task.repeats = task.repeats.min(1);
            }
            Fact::Paused { provider, until, reason } => {
                let before = self.pauses.get(provider);
                let (since, tries) = before.map_or((self.now, 0), |it| (it.since, it.tries));
                let (until, tries, reason) = (*until, tries.saturating_add(1), reason.clone());
                self.pauses.insert(provider.clone(), Pause { since, until, tries, reason });
            }
            Fact::SetBack { task, role, setback, .. } if *role != Role::Worker => {
                let task = self.task_mut(*task)?;
                task.silent_reviews = task.silent_reviews.saturating_add(1);
                task.mishap = Some(setback.clone());
            }
            Fact::SetBack { task, setback, charged, repeated, .. } => {
                set_back(self.task_mut(*task)?, setback, *charged, *repeated);
            }
            Fact::Moved { task: id, to } => {
                let task = self.task_mut(*id)?;
                let confirms = matches!(to, Stage::Decision(it) if **it == Decision::Confirmation);
                task.gated |= task.stage == Stage::Gate
                    && (confirms || matches!(to, Stage::Review | Stage::Land));
                // Only a waiver lets what nobody has reviewed count as the task's change.
                if let Some(Decision::Request(RequestStop::MergedOther(_))) = task.decision() {
                    task.unconfirmed &= *to == Stage::Land;
                }
                task.request_stopped |=
                    matches!(to, Stage::Decision(it) if matches!(**it, Decision::Request(_)));
                (task.stage, task.hold) = (to.clone(), None);
                self.graph.restage(*id, &self.tasks, woken);
                woken.push(*id);
            }
            Fact::Held { task, hold } => {
                if let Some(Hold::Unmetered(agent)) = hold.as_deref() {
                    self.unmetered.insert(agent.clone());
                }
                self.task_mut(*task)?.hold = hold.clone();
                woken.push(*task);
            }
            Fact::BranchHeld { branch, hold } => {
                if let Some(Hold::Missing(tasks)) = hold.as_deref() {
                    tasks.iter().try_for_each(|task| self.task_mut(*task).map(drop))?;
                }
                self.branch_mut(*branch)?.hold = hold.clone();
            }
            Fact::Parked { task } => {
                self.task_mut(*task)?.parked =
                    Some("it touches live systems (`dispatch.hold_live`)".into());
                woken.push(*task);
            }
            Fact::Renewed { task } => self.task_mut(*task)?.begin_afresh(),
            Fact::Commanded { task, command } => {
                self.commanded(*task, command)?;
                woken.push(*task);
            }
            Fact::Waived { task, commands } => {
                let task = self.task_mut(*task)?;
                task.waiver.get_or_insert_default().extend(commands.iter().cloned());
                // With nothing left to land, the waiver takes effect on the branch at once.
                if task.stage == Stage::Done || task.candidate.is_none() {
                    let branch = task.branch;
                    self.branch_mut(branch)?.waived.extend(commands.iter().cloned());
                }
            }
            Fact::Closed { branch, commit, excused } => {
                let closing = Closing { commit: commit.clone(), excused: excused.clone() };
                self.branch_mut(*branch)?.closed = Some(closing);
            }
            Fact::Aimed { goal, branch } => {
                self.branch_mut(*branch)?;
                self.goal = Some((goal.clone(), *branch));
            }
            Fact::Assigned { task, kind, branch, assignment } => {
                self.assigned(*task, *kind, *branch, assignment)?;
            }
            Fact::Added { task } => self.task_mut(*task)?.added = true,
            Fact::Expected { flows } => {
                flows.iter().try_for_each(|(_, branch)| self.branch_mut(*branch).map(drop))?;
                self.acceptance.flows.clone_from(flows);
                self.acceptance.begin_afresh();
            }
            Fact::Judged { round } => {
                self.acceptance.rounds.push(round.clone());
                (self.acceptance.void, self.acceptance.repaired) = (false, false);
            }
            Fact::Reported { reporter, by, defect } => self.reported(*reporter, *by, defect)?,
            Fact::Ruled { report, ruling } => self.ruled(*report, ruling)?,
            Fact::Amended { amended, facts } => {
                self.amendments.push(amended.clone());
                facts.iter().try_for_each(|fact| self.take(fact, woken))?;
            }
        }
        Ok(())
    }

    pub(super) fn task_mut(&mut self, id: TaskId) -> Result<&mut Task, ReplayError> {
        self.tasks.get_mut(id.index()).ok_or(ReplayError::UnknownTask(id))
    }

    pub(super) fn branch_mut(&mut self, id: BranchId) -> Result<&mut Branch, ReplayError> {
        self.branches.get_mut(id.index()).ok_or(ReplayError::UnknownBranch(id))
    }
}
