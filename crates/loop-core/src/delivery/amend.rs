//! Proposing an amendment, and applying one that a person has approved.

use omac_manifest::Plan;

use super::Delivery;
use crate::{
    AmendError, Amended, Amendment, Assignment, Command, CommandError, Decision, Fact, Impact,
    Kind, Millis, Resume, Retry, Stage, State, Target, TaskId,
};

impl State {
    /// What `amendment` would do to the delivery as it stands, or why it cannot be applied.
    pub fn impact(&self, amendment: &Amendment) -> Result<Impact, AmendError> {
        let mut trial = Delivery::from(self.clone());
        trial.change(amendment)?;
        let after = &trial.state;
        let mut impact = Impact::default();
        let restarted = trial.output.records.iter().filter_map(|record| match record.fact {
            Fact::Moved { task, .. } => Some(task),
            Fact::Defined { task, .. } => Some(task).filter(|&task| task >= self.next_task()),
            _ => None,
        });
        let restarted: std::collections::BTreeSet<_> = restarted.collect();
        for (id, task) in after.tasks() {
            if self.find(task.key()).is_none_or(|old| self[old].node != task.node) {
                impact.changed.push(task.key().into());
            }
            let from = match task.stage {
                Stage::Gate | Stage::Review => Resume::Review,
                Stage::Land => Resume::Merging,
                _ => Resume::Authoring,
            };
            impact.restarted.extend(restarted.contains(&id).then(|| (task.key().into(), from)));
        }
        let removed = self.tasks().map(|it| it.1.key()).filter(|key| after.find(key).is_none());
        impact.changed.extend(removed.map(Into::into));
        Ok(impact)
    }
}

impl Delivery {
    /// Asks for an amendment, in place of any that is under way. A run with
    /// [`Focus::Amendment`](crate::Focus::Amendment) takes it as far as a person's approval.
    /// `target` is the plan's default one.
    pub fn propose(&mut self, now: Millis, assignment: Assignment, target: &Target) -> TaskId {
        self.set_time(now);
        let branch = self.target(None, target);
        self.assign(Kind::Amendment, branch, assignment)
    }

    /// Applies the amendment that waits for approval, as one record. What has landed stays, and
    /// only the nodes that it affects start again.
    pub fn amend(&mut self, now: Millis, approval: String) -> Result<Impact, AmendError> {
        self.set_time(now);
        let waits = |id: &TaskId| self.state[*id].decision() == Some(&Decision::Confirmation);
        let task =
            self.state.paper(Kind::Amendment).filter(waits).ok_or(AmendError::NotProposed)?;
        let vetted = self.state[task].paper.as_ref().and_then(|paper| paper.vetted.clone());
        let amendment = vetted.as_ref().and_then(|it| it.amendment.as_ref());
        let amendment = amendment.ok_or(AmendError::NotProposed)?;
        let impact = self.state.impact(amendment)?;

        let first = self.output.records.len();
        let amended =
            Amended { id: amendment.id.clone(), reason: amendment.reason.clone(), approval };
        self.record(Fact::Amended { amended, facts: Vec::new() });
        self.change(amendment)?;
        self.move_to(task, Stage::Done);
        let parts: Vec<_> = self.output.records.drain(first + 1..).map(|it| it.fact).collect();
        if let Fact::Amended { facts, .. } = &mut self.output.records[first].fact {
            *facts = parts;
        }
        Ok(impact)
    }

    fn change(&mut self, amendment: &Amendment) -> Result<(), AmendError> {
        let paper = self.state.paper(Kind::Amendment).ok_or(AmendError::NotProposed)?;
        let target = self.state[self.state[paper].branch].target.clone();
        let plan = Plan::new(amendment.nodes.iter().cloned())?;
        let new: std::collections::BTreeMap<_, _> =
            plan.nodes().iter().map(|it| (&*it.id, it)).collect();
        for (_, task) in self.state.tasks().filter(|it| it.1.since.is_some() && !it.1.added) {
            let (key, old) = (task.key(), &task.node);
            match new.get(key) {
                _ if task.stands_on(task.branch) => {}
                None if task.stage != Stage::Abandoned => {
                    return Err(AmendError::Begun(key.into()));
                }
                Some(new)
                    if (new.worker != old.worker
                        || new.contract.scope_paths != old.contract.scope_paths)
                        && !amendment.migrated.iter().any(|it| it == key) =>
                {
                    return Err(AmendError::Unmigrated(key.into()));
                }
                _ => {}
            }
        }
        self.adopt(self.now, &plan, &target)?;
        for (key, from) in &amendment.resume {
            let refused = |why| AmendError::Unresumable(key.clone(), why);
            let id = self.state.find(key).filter(|&id| self.state[id].paper.is_none());
            let id = id.ok_or(refused(CommandError::Unknown))?;
            let task = &self.state[id];
            let command = match from {
                // A bare retry would only lift the hold.
                Resume::Authoring if task.is_only_held() => Command::Retry(Retry {
                    note: Some(amendment.reason.as_str().into()),
                    ..Retry::default()
                }),
                Resume::Authoring => Command::Retry(Retry::default()),
                Resume::Review => Command::RetryReview,
                Resume::Merging if task.stage.is_final() => {
                    return Err(refused(CommandError::Done));
                }
                Resume::Merging
                    if task.gated && (task.approved || !self.state.needs_review(id)) =>
                {
                    self.supersede(id);
                    self.move_to(id, Stage::Land);
                    continue;
                }
                Resume::Merging => return Err(AmendError::Unapproved(key.clone())),
            };
            self.command(self.now, id, command).map_err(refused)?;
        }
        if amendment.flows.is_some() {
            self.expect(self.now, amendment.flows.clone());
        }
        Ok(())
    }
}
