//! The integrity gates: having a change inspected, and taking each finding to whoever must answer.

use std::sync::Arc;

use omac_evidence::{CheckResult, Finding, Inspection, Oid, Route};

use super::{Delivery, Owner, Then};
use crate::{BranchId, Commands, Fact, InspectJob, Job, Landing, Setback, Stage, TaskId, Work};

/// When a single change is inspected.
#[derive(Debug)]
pub(super) enum Moment {
    /// In its machine gate.
    Gate,
    /// At the head of the queue, where a waiver has brought it past that gate.
    Late,
    /// On the merged tree, which has passed its commands.
    Merged(Box<Landing>),
}

impl Delivery {
    /// Whether the task's change may not land before it has been inspected.
    pub(super) fn is_uninspected(&self, id: TaskId) -> bool {
        self.state[id].inspection.is_none() && !self.state.policy().simulated
    }

    /// Whether the task's change has been inspected, and approved or waived if it must be.
    pub(super) fn is_cleared(&self, id: TaskId) -> bool {
        let task = &self.state[id];
        let asks_nobody = || !self.state.needs_review(id) && task.findings().is_empty();
        !self.is_uninspected(id) && (task.approved || task.waiver.is_some() || asks_nobody())
    }

    /// Whether the task's change has a finding that no reviewer may pass.
    pub(super) fn must_undo(&self, id: TaskId) -> bool {
        let scope = &self.state[id].node.contract.scope_paths;
        self.state[id].findings().iter().any(|it| it.route(scope, true) == Route::Rework)
    }

    /// Has the change inspected as its author left it.
    pub(super) fn inspect(&mut self, owner: Owner, id: TaskId, moment: Moment) {
        let others = self.standing_commands(self.state[id].branch);
        let task = &self.state[id];
        let Some(candidate) = &task.candidate else { return self.move_to(id, Stage::Author) };
        let job = InspectJob {
            node: Some(task.node.clone()),
            others,
            merged: false,
            ..self.comparison(&candidate.base, &candidate.commit, task.checked.clone())
        };
        self.start_inspection(owner, job, Vec::new(), Then::Inspect(moment));
    }

    /// The job that sees whether the commands of `checked` run the same tests on both commits.
    pub(super) fn comparison(
        &self,
        base: &Oid,
        commit: &Oid,
        checked: Arc<[CheckResult]>,
    ) -> InspectJob {
        InspectJob {
            id: self.state.next_job(),
            node: None,
            base: base.clone(),
            commit: commit.clone(),
            checked,
            others: Commands::default(),
            merged: true,
            limit_ms: self.state.policy().check_ms,
        }
    }

    pub(super) fn start_inspection(
        &mut self,
        owner: Owner,
        job: InspectJob,
        batch: Vec<TaskId>,
        then: Then,
    ) {
        let work = Work::Inspect { commit: job.commit.clone(), merged: job.merged, batch };
        self.start(owner, work, Job::Inspect(job), then);
    }

    /// The project's checks, and the commands of what has landed on `branch`.
    fn standing_commands(&mut self, branch: BranchId) -> Commands {
        let all = || {
            let landed = self.state.tasks().map(|it| it.1).filter(|task| task.stands_on(branch));
            let landed = landed.flat_map(|task| task.node.contract.commands());
            self.state.policy().checks.iter().chain(landed).cloned().collect()
        };
        self.lanes[branch.index()].commands.get_or_insert_with(all).clone()
    }

    pub(super) fn inspected(&mut self, id: TaskId, moment: Moment, seen: &Inspection) {
        match moment {
            Moment::Gate if self.route_findings(id, &seen.findings) => {}
            Moment::Gate => self.pass_gate(id),
            Moment::Late => drop(self.route_findings(id, &seen.findings)),
            Moment::Merged(landing) => {
                let known = self.state[id].findings();
                let mut findings = seen.findings.clone();
                findings.retain(|finding| !finding.is_among(known));
                if findings.is_empty() {
                    return self.land(*landing);
                }
                self.record(Fact::Found { task: id, findings: findings.clone() });
                self.route_findings(id, &findings);
            }
        }
    }

    /// Sends the task to whoever must answer the gravest of `findings`, if there are any.
    pub(super) fn route_findings(&mut self, id: TaskId, findings: &[Finding]) -> bool {
        let task = &self.state[id];
        // Whoever waived the review has not seen these.
        let reviewed = self.state.needs_review(id) && task.waiver.is_none();
        let route = |finding: &Finding| finding.route(&task.node.contract.scope_paths, reviewed);
        match findings.iter().map(route).max() {
            None => return false,
            Some(Route::Reviewer) => self.move_to(id, Stage::Review),
            Some(gravest) => {
                let findings = findings.iter().filter(|it| route(it) == gravest).cloned().collect();
                let may_justify = gravest == Route::Person;
                self.send_back(id, Setback::Findings { findings, may_justify });
            }
        }
        true
    }
}
