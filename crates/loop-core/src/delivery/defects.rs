//! Defects in nodes that are done: seeing them for ourselves, and having them fixed.

use std::sync::Arc;

use omac_evidence::{CheckResult, Defect, DefectClass, MAX_DEFECTS, Review, Verdict};
use omac_manifest::{Contract, Node};

use super::{Checklist, CommandError, Delivery, Judge, Owner};
use crate::{
    BranchId, Decision, DefectStop, Fact, Millis, Report, Role, Ruling, Setback, Stage, TaskId,
};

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

    fn suspect(&self, defect: &Defect) -> Option<TaskId> {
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
        let ruling = self.rule(&report, results.first()).unwrap_or_else(|suspect| {
            let fix = self.fix_node(&report, suspect);
            let id = self.state.next_task();
            self.add_nodes(vec![fix], self.state[suspect].branch);
            Ruling::Fix(id)
        });
        self.record(Fact::Ruled { report: index, ruling });
        if let Some(id) = report.reporter.filter(|&id| self.state[id].unruled == 0) {
            self.woken.push(id);
            self.go_on_after_defects(id, report.by);
        }
    }

    /// What is to be done about a report or, as the error, the task that needs a new fix.
    fn rule(&self, report: &Report, seen: Option<&CheckResult>) -> Result<Ruling, TaskId> {
        let (defect, policy) = (&report.defect, self.state.policy().fixes);
        let stop = |why| Ok(Ruling::Stop(why));
        let Some(suspect) = self.suspect(defect).filter(|&id| Some(id) != report.reporter) else {
            return stop(DefectStop::Unroutable);
        };
        let fixes = || {
            let reports = self.state.reports().iter();
            reports.filter_map(|it| {
                if let Some(Ruling::Fix(fix)) = it.ruling { Some((it, fix)) } else { None }
            })
        };
        let same = |it: &Report| it.fingerprint == report.fingerprint;
        let earlier = fixes().rfind(|it| same(it.0)).map(|it| it.1);
        let unshown =
            defect.repro.as_ref().zip(seen).filter(|(repro, seen)| !repro.is_shown_by(seen));
        let count = |of: &dyn Fn(&Report) -> bool| {
            let mut tasks: Vec<_> =
                fixes().filter(|it| it.0.by.is_some() && of(it.0)).map(|it| it.1).collect();
            tasks.sort();
            tasks.dedup();
            tasks.len() as u32
        };
        let nodes = self.state.tasks().filter(|it| !it.1.added).count() as u32;
        let total = policy.total.unwrap_or(nodes.saturating_mul(3).div_ceil(20).max(5));
        // Only a task that began without the fix can have met the defect honestly.
        let began_before = |fix: TaskId| {
            let since = report.reporter.and_then(|id| self.state[id].since);
            let told =
                |it: &Report| same(it) && it.reporter == report.reporter && it.ruling.is_some();
            since.is_some()
                && self.state[fix].landing >= since
                && !self.state.reports().iter().any(told)
        };
        match (earlier, unshown) {
            (Some(fix), Some(_)) if began_before(fix) => Ok(Ruling::Fixed(fix)),
            (_, Some((_, seen))) => Ok(Ruling::NotReproduced(seen.tail.clone())),
            (Some(fix), _)
                if Some(fix) != report.reporter
                    && !self.state[fix].stage.is_final()
                    && !self.is_fix(report.reporter) =>
            {
                Ok(Ruling::Fix(fix))
            }
            _ if self.is_fix(report.reporter) && report.by.is_some() => {
                stop(DefectStop::Generation)
            }
            _ if report.by.is_none() => Err(suspect),
            (Some(_), _) => stop(DefectStop::Recurred),
            _ if defect.repro.is_none() => stop(DefectStop::Unshown),
            _ if !policy.automatic || defect.class != DefectClass::DesignGap => {
                stop(DefectStop::NeedsOwner)
            }
            _ if count(&|it| it.defect.suspected_node == defect.suspected_node)
                >= policy.per_suspected =>
            {
                stop(DefectStop::NodeCap)
            }
            _ if count(&|it| it.reporter == report.reporter) >= policy.per_reporter
                || count(&|_| true) >= total =>
            {
                stop(DefectStop::Budget)
            }
            _ => Err(suspect),
        }
    }

    fn is_fix(&self, task: Option<TaskId>) -> bool {
        task.is_some_and(|id| {
            self.state.reports().iter().any(|it| it.ruling == Some(Ruling::Fix(id)))
        })
    }

    /// The suspected node's contract, for this one defect and with its reproduction as a check.
    fn fix_node(&self, report: &Report, suspect: TaskId) -> Node {
        let (node, defect) = (&self.state[suspect].node, &report.defect);
        let mut id = format!("fix.{}.{}", node.id, &report.fingerprint[4..10]);
        while self.state.known(&id).is_some() {
            id.push_str(".again");
        }
        let Defect { expected, observed, .. } = &**defect;
        let places = defect.locations.iter().chain(&defect.design_ref);
        let places: String = places.map(|place| format!("\nSee: {place}")).collect();
        let old = &node.contract;
        let repro = defect.repro.iter().map(|repro| &repro.command);
        let contract = Contract {
            objective: format!(
                "Fix a defect in {}.\nExpected: {expected}\nObserved: {observed}{places}",
                node.id
            ),
            verification_commands: old.verification_commands.iter().chain(repro).cloned().collect(),
            defect_refs: vec![report.fingerprint.clone()],
            source_of_truth: old.source_of_truth.clone(),
            non_goals: old.non_goals.clone(),
            integration_gates: old.integration_gates.clone(),
            pr_base: old.pr_base.clone(),
            scope_paths: old.scope_paths.clone(),
            evidence_mode: old.evidence_mode,
            held_out: old.held_out.clone(),
            ..Contract::default()
        };
        Node {
            id,
            title: Some(format!("Fix a defect in {}", node.id)),
            description: Some(format!("What {} had to deliver: {}", node.id, old.objective)),
            worker: node.worker.clone(),
            reviewer: node.reviewer.clone(),
            blocked_by: vec![node.id.clone()],
            contract,
            ..Node::default()
        }
    }

    /// Moves a reporter on, now that all that its last run reported has been ruled on.
    fn go_on_after_defects(&mut self, id: TaskId, by: Option<Role>) {
        let task = &self.state[id];
        let all = self.state.reports().iter().enumerate().skip(task.reported_from);
        let rulings: Vec<_> = all
            .filter(|it| it.1.reporter == Some(id))
            .filter_map(|(index, it)| Some((index, it.defect.clone(), it.ruling.clone()?)))
            .collect();
        let stop = rulings.iter().find(|it| matches!(it.2, Ruling::Stop(_))).map(|it| it.0);
        let fixes: Vec<_> = (rulings.iter())
            .filter_map(|it| {
                if let Ruling::Fix(fix) | Ruling::Fixed(fix) = it.2 { Some(fix) } else { None }
            })
            .map(|fix| self.state[fix].key().to_owned())
            .collect();
        let stopped = matches!(task.decision(), Some(Decision::Defect(_) | Decision::Asked(_)));
        let review = task.review.clone().filter(|_| by == Some(Role::Reviewer));
        // A person may have sent it elsewhere meanwhile.
        let waits = matches!((by, &task.stage), (Some(Role::Worker), Stage::Author))
            || (task.stage == Stage::Review && review.is_some());
        match (stop, review) {
            _ if stopped && !fixes.is_empty() => self.spare(id, Setback::Upstream { fixes }),
            _ if !waits => {}
            (Some(index), _) => self.ask_person(id, Decision::Defect(index)),
            (None, Some(review)) if fixes.is_empty() || review.verdict != Verdict::Reject => {
                self.follow_verdict(id, &review);
            }
            (None, _) if !fixes.is_empty() => self.spare(id, Setback::Upstream { fixes }),
            (None, _) => {
                let error = |(_, defect, ruling): (usize, Arc<Defect>, Ruling)| {
                    let Ruling::NotReproduced(tail) = ruling else { return None };
                    let command = &defect.repro.as_ref()?.command;
                    Some(format!(
                        "`{command}` does not show the defect on the target, without your change: {tail}"
                    ))
                };
                let errors = rulings.into_iter().filter_map(error).collect();
                self.send_back(id, Setback::Malformed { errors });
            }
        }
    }

    /// Wakes the tasks that waited for `fix`.
    pub(super) fn release_reporters(&mut self, fix: TaskId) {
        if self.state[fix].added {
            let reports =
                self.state.reports().iter().filter(|it| it.ruling == Some(Ruling::Fix(fix)));
            self.woken.extend(reports.filter_map(|report| report.reporter));
        }
    }
}
