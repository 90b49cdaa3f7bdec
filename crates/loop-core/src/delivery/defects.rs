//! Defects in nodes that are done: seeing them for ourselves, and having them fixed.

use std::sync::Arc;

use omac_evidence::{CheckResult, Defect, MAX_DEFECTS, Review, Verdict};

use super::ruling::Remit;
use super::{Checklist, CommandError, Delivery, Judge, Owner};
use crate::{BranchId, Decision, Fact, Millis, Report, Role, Ruling, Setback, Stage, TaskId};

/// What became of the reports that a task made together.
#[derive(Default)]
struct Rulings {
    /// The index of the first that a person must decide on.
    stop: Option<usize>,
    /// The nodes that fix them.
    fixes: Vec<String>,
    /// What to tell the reporter of those that did not reproduce.
    unshown: Vec<String>,
}

impl Delivery {
    /// Takes a person's report. Once a run has seen its reproduction fail, a fix is added whatever
    /// the policy's bounds, and the task `before` waits for it.
    pub fn report(
        &mut self,
        now: Millis,
        defect: Defect,
        before: Option<TaskId>,
    ) -> Result<(), CommandError> {
        self.set_time(now);
        match before {
            _ if self.suspect(&defect).is_none() => {
                Err(CommandError::NotDone(defect.suspected_node))
            }
            Some(id) if !self.state.graph.of(id).planned => Err(CommandError::Unknown),
            Some(id) if self.state[id].stage == Stage::Done => Err(CommandError::Done),
            Some(id) if self.is_in_doubt(id) => Err(CommandError::InDoubt),
            _ => {
                before.inspect(|&id| self.supersede(id));
                self.record(Fact::Reported {
                    reporter: before,
                    by: None,
                    defect: Arc::new(defect),
                });
                Ok(())
            }
        }
    }

    pub(super) fn suspect(&self, defect: &Defect) -> Option<TaskId> {
        let id = self.state.find(&defect.suspected_node)?;
        let task = &self.state[id];
        (task.paper.is_none() && task.stands_on(task.branch)).then_some(id)
    }

    /// The defects that a review reports. Blockers count as such if all belong to done nodes.
    pub(super) fn defects_in(&self, id: TaskId, review: &Review) -> Vec<Defect> {
        if self.state[id].paper.is_some() {
            return Vec::new();
        }
        if !review.defects.is_empty() {
            return review.defects.clone();
        }
        let upstream = |defect: &Defect| self.suspect(defect).is_some_and(|it| it != id);
        let defects = review.blockers.iter().map(|it| Defect::of_blocker(it).filter(upstream));
        defects.collect::<Option<_>>().unwrap_or_default()
    }

    /// Has the task wait until what its agent reports has been looked into.
    pub(super) fn take_defects(&mut self, id: TaskId, by: Role, defects: Vec<Defect>) {
        for defect in defects.into_iter().take(MAX_DEFECTS) {
            self.record(Fact::Reported {
                reporter: Some(id),
                by: Some(by),
                defect: Arc::new(defect),
            });
        }
    }

    /// Looks into the oldest open report that is about `branch`, if there is one.
    pub(super) fn look_into_defect(&mut self, branch: BranchId) -> bool {
        let about = |report: &Report| {
            self.suspect(&report.defect)
                .or(report.reporter)
                .map_or(branch, |id| self.state[id].branch)
        };
        let mut open = self.state.unruled.iter().copied();
        let Some(index) = open.find(|&it| about(&self.state.reports()[it]) == branch) else {
            return false;
        };
        let defect = &self.state.reports()[index].defect;
        let head =
            self.lanes[branch.index()].head.clone().filter(|_| self.suspect(defect).is_some());
        match defect.repro.as_ref().zip(head) {
            Some((repro, head)) => {
                let list = Checklist::of([&repro.command]);
                self.check(Owner::lane(branch), head, list, Judge::Defect(index));
            }
            None => self.reproduced(index, &[]),
        }
        true
    }

    pub(super) fn reproduced(&mut self, index: usize, results: &[CheckResult]) {
        let report = self.state.reports()[index].clone();
        let ruling = match self.rule(&report, results.first()) {
            Remit::Ruled(ruling) => ruling,
            Remit::NewFix(suspect) => {
                let fix =
                    self.add_node(self.fix_node(&report, suspect), self.state[suspect].branch);
                self.woken.push(fix);
                Ruling::Fix(fix)
            }
        };
        self.record(Fact::Ruled { report: index, ruling });
        if let Some(id) = report.reporter.filter(|&id| self.state[id].unruled == 0) {
            self.woken.push(id);
            self.go_on_after_defects(id, report.by);
        }
    }

    /// Moves a reporter on, now that all that its last run reported has been ruled on.
    fn go_on_after_defects(&mut self, id: TaskId, by: Option<Role>) {
        let Rulings { stop, fixes, unshown } = self.rulings_for(id);
        let task = &self.state[id];
        let review = match (by, &task.stage, &task.review) {
            (_, Stage::Decision(why), _)
                if matches!(**why, Decision::Defect(_) | Decision::Asked(_))
                    && !fixes.is_empty() =>
            {
                return self.spare(id, Setback::Upstream { fixes });
            }
            (Some(Role::Worker), Stage::Author, _) => None,
            (Some(Role::Reviewer), Stage::Review, Some(review)) => Some(review.clone()),
            // The report is a person's, or a person has sent the task elsewhere meanwhile.
            _ => return,
        };
        match (stop, review) {
            (Some(index), _) => self.ask_person(id, Decision::Defect(index)),
            (None, Some(review)) if fixes.is_empty() || review.verdict != Verdict::Reject => {
                self.follow_verdict(id, &review);
            }
            (None, _) if fixes.is_empty() => {
                self.send_back(id, Setback::Malformed { errors: unshown });
            }
            (None, _) => self.spare(id, Setback::Upstream { fixes }),
        }
    }

    fn rulings_for(&self, id: TaskId) -> Rulings {
        let mut rulings = Rulings::default();
        let latest = self.state.reports().iter().enumerate().skip(self.state[id].reported_from);
        for (index, report) in latest.filter(|it| it.1.reporter == Some(id)) {
            match (&report.ruling, &report.defect.repro) {
                (Some(Ruling::Stop(_)), _) => rulings.stop = rulings.stop.or(Some(index)),
                (Some(Ruling::Fix(fix) | Ruling::Fixed(fix)), _) => {
                    rulings.fixes.push(self.state[*fix].key().to_owned());
                }
                (Some(Ruling::NotReproduced(tail)), Some(repro)) => rulings.unshown.push(format!(
                    "`{}` does not show the defect on the target, without your change: {tail}",
                    repro.command
                )),
                _ => {}
            }
        }
        rulings
    }
}
