//! How the records about papers and defects change the state. As in `apply`, what a record means
//! here must never change.

use std::sync::Arc;

use omac_evidence::{Defect, Draft};
use omac_manifest::{Contract, Node, build};

use super::apply::Applied;
use super::{ReplayError, State};
use crate::{
    Assignment, BranchId, Command, Kind, Paper, Report, Role, Ruling, Setback, Task, TaskId,
};

impl State {
    pub(super) fn assigned(
        &mut self,
        id: TaskId,
        kind: Kind,
        branch: BranchId,
        assignment: &Arc<Assignment>,
    ) -> Applied {
        self.branch_mut(branch)?;
        if id != self.paper(kind).unwrap_or(self.next_task()) {
            return Err(ReplayError::UnknownTask(id));
        }
        let contract = build!(Contract { objective: kind.objective().into() });
        let node = Arc::new(build!(Node { id: kind.key().into(), contract }));
        let mut task = Task::new(node, branch);
        task.paper = Some(Box::new(Paper::new(kind, assignment.clone())));
        match self.tasks.get_mut(id.index()) {
            Some(old) => {
                (task.job, task.spent, task.seats) = (old.job, old.spent, old.seats.clone());
                *old = task;
            }
            None => self.tasks.push(task),
        }
        self.papers.insert(kind, id);
        if kind == Kind::Repair {
            self.acceptance.repairs = self.acceptance.repairs.saturating_add(1);
            self.acceptance.repaired = true;
        }
        Ok(())
    }

    pub(super) fn paper_commanded(&mut self, id: TaskId, command: &Command) {
        let task = &mut self.tasks[id.index()];
        let held = task.is_only_held();
        let Some(paper) = &mut task.paper else { return };
        match (command, paper.kind) {
            (Command::Confirm(answers), _) => {
                task.gated &= answers.is_empty();
                for question in &mut paper.questions {
                    question.answer = answers.get(&question.id).cloned().or(question.answer.take());
                }
            }
            (Command::Reject(reason), _) => {
                task.setback = Some(Arc::new(Setback::Declined { reason: reason.to_string() }));
            }
            (Command::Retry(_), Kind::FinalAcceptance) if !held => self.acceptance.begin_afresh(),
            (Command::Accept, Kind::FinalAcceptance) => {
                self.acceptance.waived.clone_from(&paper.assignment.commit);
            }
            _ => {}
        }
    }

    pub(super) fn reported(
        &mut self,
        reporter: Option<TaskId>,
        by: Option<Role>,
        defect: &Arc<Defect>,
    ) -> Applied {
        if let Some(id) = reporter {
            let next = self.reports.len();
            let task = self.task_mut(id)?;
            if task.paper.is_some() {
                return Err(ReplayError::UnknownTask(id));
            }
            if task.unruled == 0 {
                task.reported_from = next;
            }
            task.unruled += 1;
        }
        let (defect, fingerprint) = (defect.clone(), defect.fingerprint());
        self.unruled.push(self.reports.len());
        self.reports.push(Report { defect, fingerprint, reporter, by, ruling: None });
        Ok(())
    }

    pub(super) fn ruled(&mut self, index: usize, ruling: &Ruling) -> Applied {
        if let Ruling::Fix(fix) | Ruling::Fixed(fix) = ruling {
            self.task_mut(*fix)?;
        }
        let open = self.unruled.iter().position(|&it| it == index);
        self.unruled.remove(open.ok_or(ReplayError::UnknownReport(index))?);
        if let Ruling::Fix(fix) = ruling {
            self.graph.append(*fix, &self.tasks, &self.ids)?;
        }
        let report = &mut self.reports[index];
        report.ruling = Some(ruling.clone());
        self.docket.enter(report);
        if let Some(task) = report.reporter.map(|id| &mut self.tasks[id.index()]) {
            task.unruled -= 1;
            if let Ruling::Fix(fix) = ruling {
                task.awaits.push(*fix);
            }
        }
        Ok(())
    }
}

/// Takes in the answer of a paper's author.
pub(super) fn wrote(task: &mut Task, agent: &Arc<str>, draft: &Arc<Draft>) {
    let Some(paper) = &mut task.paper else { return };
    if paper.questions.is_empty() && paper.kind == Kind::Plan {
        paper.questions.clone_from(&draft.questions);
        paper.questions.iter_mut().for_each(|question| question.answer = None);
    }
    (task.gated, task.approved, task.mishap) = (false, false, None);
    if draft.text.is_empty() && paper.draft.is_some() && draft.results.is_empty() {
        return;
    }
    if !task.authors.contains(agent) {
        task.authors.push(agent.clone());
    }
    task.edited |= paper.draft.as_ref() != Some(draft);
    (paper.draft, paper.vetted) = (Some(draft.clone()), None);
}
