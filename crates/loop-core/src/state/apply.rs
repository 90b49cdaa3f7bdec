//! How each record changes the state. This is bookkeeping only: nothing is decided here, and
//! what a record means here must never change.

use std::sync::Arc;

use omac_evidence::Verdict;

use super::apply_papers::wrote;
use super::{Graph, OpenJob, Pause, ReplayError, State};
use crate::{
    Advanced, AgentEnd, AgentRun, Branch, BranchId, Budget, Checked, Closing, Command, Decision,
    Excuse, Fact, Hold, Inspected, JobId, Landing, Outcome, Purpose, Record, Role, Setback, Stage,
    Task, TaskId, Tree, Work,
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
            Fact::Renewed { task } => self.task_mut(*task)?.begin_afresh(),
            Fact::Commanded { task, command } => self.commanded(*task, command)?,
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

    fn started(&mut self, job: JobId, task: Option<TaskId>, work: &Work, at: u64) -> Applied {
        if job != self.next_job() {
            return Err(ReplayError::UnknownJob(job));
        }
        work.batch().try_for_each(|task| self.task_mut(task).map(drop))?;
        if let Some(id) = task {
            let task = self.tasks.get_mut(id.index()).ok_or(ReplayError::UnknownTask(id))?;
            let branch = &mut self.branches[task.branch.index()];
            task.job = Some(job);
            match work {
                Work::Agent { role, agent, attempt } => {
                    let seat = task.seat_mut(*role);
                    (seat.agent, seat.runs) = (Some(agent.clone()), *attempt);
                    if *role == Role::Worker {
                        task.since.get_or_insert(branch.landings.len());
                    }
                }
                Work::Advance { landing, .. } if landing.task != id => {
                    return Err(ReplayError::UnknownTask(landing.task));
                }
                Work::Advance { landing, below } => {
                    branch.in_doubt = below.iter().chain([landing]).cloned().collect();
                }
                _ => {}
            }
        }
        self.issued = job.0;
        self.jobs.insert(job, OpenJob { task, work: work.clone(), since: at, superseded: false });
        Ok(())
    }

    fn finished(&mut self, job: &OpenJob, outcome: &Outcome) -> Applied {
        if let (Work::Observe { branch }, Outcome::Observed(seen)) = (&job.work, outcome) {
            self.branch_mut(*branch)?.closed.take_if(|closing| closing.commit != seen.head);
        }
        let Some(id) = job.task else { return Ok(()) };
        let task = &mut self.tasks[id.index()];
        let branch = &mut self.branches[task.branch.index()];
        task.job = None;
        match (&job.work, outcome) {
            (Work::Agent { role, agent, .. }, Outcome::Ran(run)) => {
                self.spent += run.usage.unwrap_or_default();
                // Only a run that began after the pause shows that the provider is back.
                let provider = self.policy.provider(agent);
                let tried = self.pauses.get(provider).is_some_and(|it| it.until <= job.since);
                if tried && run.end.is_answer() {
                    self.pauses.remove(provider);
                }
                ran(task, *role, agent, run, job.superseded);
            }
            (
                Work::Check { purpose: Purpose::Gate | Purpose::Acceptance, .. },
                Outcome::Checked(checked),
            ) => {
                if let (Checked::Results(results), false) = (checked, job.superseded) {
                    task.checked = results.clone();
                }
            }
            (Work::Inspect { merged: false, .. }, Outcome::Inspected(Inspected::Seen(seen))) => {
                task.inspection = (!job.superseded).then(|| seen.clone());
            }
            (Work::Vet, Outcome::Vetted(vetted)) => {
                if let (Some(paper), false) = (&mut task.paper, job.superseded) {
                    paper.vetted = Some(vetted.clone());
                }
            }
            (Work::Advance { landing, below }, Outcome::Advanced(advanced)) => {
                branch.in_doubt.clear();
                if *advanced == Advanced::Landed {
                    for landing in below.iter().chain([landing]) {
                        landed(&mut self.tasks[landing.task.index()], branch, landing);
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn commanded(&mut self, id: TaskId, command: &Command) -> Applied {
        let task = self.tasks.get_mut(id.index()).ok_or(ReplayError::UnknownTask(id))?;
        let branch = &mut self.branches[task.branch.index()];
        if branch.missing().contains(&id) {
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
            Command::OneMoreRound => {
                if let (Some(Decision::Nits), Some(review)) = (task.decision(), &task.review) {
                    task.setback = Some(Arc::new(Setback::Nits { nits: review.nits.clone() }));
                }
            }
            Command::Accept | Command::AcceptNits | Command::Abandon => {}
            Command::Confirm(_) | Command::Reject(_) => (task.setback, task.mishap) = (None, None),
        }
        self.paper_commanded(id, command);
        Ok(())
    }
}

fn ran(task: &mut Task, role: Role, agent: &Arc<str>, run: &AgentRun, superseded: bool) {
    task.spent += run.usage.unwrap_or_default();
    if run.end == AgentEnd::NotStarted {
        let seat = task.seat_mut(role);
        seat.runs = seat.runs.saturating_sub(1);
    }
    if let (Role::Reviewer, AgentEnd::Reviewed(review), false) = (role, &run.end, superseded) {
        task.review = Some(review.clone());
    }
    if let (Role::Planner, AgentEnd::Planned(plan), false) = (role, &run.end, superseded) {
        (task.plan, task.mishap, task.silent_reviews) = (Some(plan.clone()), None, 0);
    }
    if let (true, AgentEnd::Wrote(draft), false) = (role == task.author(), &run.end, superseded) {
        wrote(task, agent, draft);
    }
    let (Role::Worker, Some(work)) = (role, &run.work) else { return };
    if superseded || run.end == AgentEnd::Interrupted {
        if run.edited {
            task.interrupted = Some(work.commit.clone());
        }
        return;
    }
    if !work.paths.is_empty() && !task.authors.contains(agent) {
        task.authors.push(agent.clone());
    }
    task.candidate = (!work.paths.is_empty()).then(|| work.clone());
    task.edited |= run.edited;
    (task.gated, task.approved, task.interrupted) = (false, false, None);
    (task.checked, task.inspection) = (Arc::default(), None);
    if let AgentEnd::Delivered { summary } = &run.end {
        task.summary = summary.clone().or(task.summary.take());
        task.mishap = None;
    }
}

fn set_back(task: &mut Task, setback: &Arc<Setback>, charged: bool, repeated: bool) {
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
        if matches!(on, Tree::Landed(_)) && task.stage == Stage::Done {
            // The repair is a further commit, so it starts from the target and not from old work.
            (task.candidate, task.summary, task.since) = (None, None, None);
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

fn landed(task: &mut Task, branch: &mut Branch, landing: &Arc<Landing>) {
    let waived = landing.excused.iter().filter(|it| it.excuse == Excuse::Waived);
    branch.waived.extend(waived.map(|it| it.command.clone()));
    for command in &landing.mended {
        branch.waived.remove(command);
    }
    task.landing = Some(branch.landings.len());
    branch.landings.push(landing.clone());
    branch.closed = None;
    (task.setback, task.mishap, task.note, task.answer) = (None, None, None, None);
    task.owes.clear();
}
