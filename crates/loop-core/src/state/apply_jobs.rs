//! How the start and the end of a job change the state. As in `apply`, what a record means here
//! must never change.

use std::sync::Arc;

use super::apply::Applied;
use super::apply_papers::wrote;
use super::{OpenJob, ReplayError, State};
use crate::{
    Advanced, AgentEnd, AgentRun, Branch, Checked, Excuse, Inspected, JobId, Landing, Outcome,
    Purpose, RequestStep, Role, Standing, Task, TaskId, Work,
};

impl State {
    pub(super) fn started(
        &mut self,
        job: JobId,
        task: Option<TaskId>,
        work: &Work,
        at: u64,
    ) -> Applied {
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
                Work::Request(RequestStep::Open(commit)) => task.offer = Some(commit.clone()),
                _ => {}
            }
        }
        self.issued = job.0;
        self.jobs.insert(job, OpenJob { task, work: work.clone(), since: at, superseded: false });
        Ok(())
    }

    pub(super) fn finished(&mut self, job: &OpenJob, outcome: &Outcome) -> Applied {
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
            (Work::Request(_), Outcome::Request(Standing::Open(request))) => {
                (task.request, task.request_ended) = (Some(request.clone()), false);
                task.request_stopped = false;
            }
            (Work::Request(RequestStep::Close), Outcome::Request(standing)) => {
                task.request_ended |=
                    !matches!(standing, Standing::Stuck(_) | Standing::Interrupted);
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

    pub(super) fn arrived(&mut self, landing: &Arc<Landing>, whole: bool) -> Applied {
        let id = landing.task;
        let task = self.tasks.get_mut(id.index()).ok_or(ReplayError::UnknownTask(id))?;
        landed(task, &mut self.branches[task.branch.index()], landing);
        (task.unconfirmed, task.request_ended, task.offer) = (whole, true, None);
        Ok(())
    }

    pub(super) fn confirmed(&mut self, landing: &Arc<Landing>) -> Applied {
        let (id, unknown) = (landing.task, ReplayError::UnknownTask(landing.task));
        let Some(task) = self.tasks.get_mut(id.index()) else { return Err(unknown) };
        let (branch, at) =
            (&mut self.branches[task.branch.index()], task.arrival().ok_or(unknown)?);
        excuse(branch, landing);
        (branch.landings[at], task.unconfirmed) = (landing.clone(), false);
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
    // A worker's own request gets omac's commit too, since nobody reviews the worker's history.
    (task.offer, task.unconfirmed) = (None, false);
    if run.request.is_some() {
        (task.request, task.request_ended) = (run.request.clone(), false);
    }
    (task.gated, task.approved, task.interrupted) = (false, false, None);
    (task.checked, task.inspection) = (Arc::default(), None);
    if let AgentEnd::Delivered { summary } = &run.end {
        task.summary = summary.clone().or(task.summary.take());
        task.mishap = None;
    }
}

fn excuse(branch: &mut Branch, landing: &Landing) {
    let waived = landing.excused.iter().filter(|it| it.excuse == Excuse::Waived);
    branch.waived.extend(waived.map(|it| it.command.clone()));
    for command in &landing.mended {
        branch.waived.remove(command);
    }
}

fn landed(task: &mut Task, branch: &mut Branch, landing: &Arc<Landing>) {
    excuse(branch, landing);
    (task.landing, task.unconfirmed) = (Some(branch.landings.len()), false);
    branch.landings.push(landing.clone());
    branch.closed = None;
    (task.setback, task.mishap, task.note, task.answer) = (None, None, None, None);
    task.owes.clear();
}
