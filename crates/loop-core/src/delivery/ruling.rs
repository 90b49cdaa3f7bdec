//! What is done about a reported defect, and the node that fixes it.

use omac_evidence::{CheckResult, Defect, DefectClass};
use omac_manifest::{Contract, Node, build};

use super::Delivery;
use crate::{DefectStop, Report, Ruling, TaskId};

/// What a report leads to.
pub(super) enum Remit {
    /// Nothing is added to the plan.
    Ruled(Ruling),
    /// This task needs a new fix.
    NewFix(TaskId),
}

impl Delivery {
    /// Rules on a report, given what was `seen` when its reproduction ran on the target.
    pub(super) fn rule(&self, report: &Report, seen: Option<&CheckResult>) -> Remit {
        let Some(suspect) = self.suspect(&report.defect).filter(|&id| Some(id) != report.reporter)
        else {
            return Remit::Ruled(Ruling::Stop(DefectStop::Unroutable));
        };
        let earlier = self.state.docket.fix_for(report);
        if let (Some(repro), Some(seen)) = (&report.defect.repro, seen)
            && !repro.is_shown_by(seen)
        {
            return Remit::Ruled(match earlier {
                Some(fix) if self.began_without(report, fix) => Ruling::Fixed(fix),
                _ => Ruling::NotReproduced(seen.tail.clone()),
            });
        }
        let under_way = earlier.filter(|&fix| !self.state[fix].stage.is_final());
        if let Some(fix) = under_way.filter(|_| !self.is_from_a_fix(report)) {
            return Remit::Ruled(Ruling::Fix(fix));
        }
        match self.objection(report).filter(|_| report.by.is_some()) {
            Some(why) => Remit::Ruled(Ruling::Stop(why)),
            None => Remit::NewFix(suspect),
        }
    }

    /// Whether the reporter can have met the defect honestly although `fix` has landed: it began
    /// before that, and has not been told of it.
    fn began_without(&self, report: &Report, fix: TaskId) -> bool {
        let since = report.reporter.and_then(|id| self.state[id].since);
        since.is_some() && self.state[fix].landing >= since && !self.state.docket.is_repeat(report)
    }

    /// Whether the reporter is a fix, or is repairing its own landing. A further fix may have to
    /// wait for such a task.
    fn is_from_a_fix(&self, report: &Report) -> bool {
        let mends = |id| self.state.docket.is_fix(id) || self.state[id].is_repairing();
        report.reporter.is_some_and(mends)
    }

    /// Why an agent's word is not enough to add a fix, if it is not.
    fn objection(&self, report: &Report) -> Option<DefectStop> {
        let (defect, bounds) = (&report.defect, self.state.policy().fixes);
        let nodes = self.state.graph.written as u32;
        let total = bounds.total.unwrap_or(nodes.saturating_mul(3).div_ceil(20).max(5));
        let used = self.state.docket.tally(report);
        let objections = [
            (self.is_from_a_fix(report), DefectStop::Generation),
            (self.state.docket.fix_for(report).is_some(), DefectStop::Recurred),
            (defect.repro.is_none(), DefectStop::Unshown),
            (!bounds.automatic || defect.class != DefectClass::DesignGap, DefectStop::NeedsOwner),
            (used.suspect >= bounds.per_suspected, DefectStop::NodeCap),
            (used.reporter >= bounds.per_reporter || used.total >= total, DefectStop::Budget),
        ];
        objections.into_iter().find_map(|(holds, why)| holds.then_some(why))
    }

    /// The suspected node's contract, for this one defect and with its reproduction as a check.
    pub(super) fn fix_node(&self, report: &Report, suspect: TaskId) -> Node {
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
        let contract = build!(Contract {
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
            held_out: old.held_out.clone()
        });
        build!(Node {
            id,
            title: Some(format!("Fix a defect in {}", node.id)),
            description: Some(format!("What {} had to deliver: {}", node.id, old.objective)),
            worker: node.worker.clone(),
            reviewer: node.reviewer.clone(),
            blocked_by: vec![node.id.clone()],
            contract
        })
    }
}
