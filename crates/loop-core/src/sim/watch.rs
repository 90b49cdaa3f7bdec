//! Checks the promises from outside, from the jobs and their outcomes alone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use omac_evidence::{Oid, Verdict};
use omac_manifest::{Node, Plan};

use super::{Violation, World};
use crate::{
    AgentEnd, AgentJob, Checked, Command, Job, JobId, Merged, Outcome, Overview, Policy, Role,
};

#[derive(Debug, Default)]
pub(super) struct Watch {
    nodes: BTreeMap<String, Seen>,
    agents: BTreeSet<JobId>,
    passed: BTreeSet<(Oid, Arc<str>)>,
    approved: BTreeSet<Oid>,
    /// The candidates whose findings a reviewer has approved.
    answered_for: BTreeSet<Oid>,
    /// The node and the candidate that each merged commit was made from.
    made_from: BTreeMap<Oid, (Arc<Node>, Oid)>,
    any_waiver: bool,
}

#[derive(Debug, Default)]
struct Seen {
    authors: BTreeSet<Arc<str>>,
    landed: Vec<Oid>,
    /// A landing of it broke something, so it may land a repair.
    guilty: bool,
    accepted: bool,
    abandoned: bool,
}

impl Watch {
    pub fn restarted(&mut self) {
        self.agents.clear();
    }

    pub fn left(&mut self, job: JobId) {
        self.agents.remove(&job);
    }

    pub fn commanded(&mut self, key: &str, command: &Command) {
        let seen = self.nodes.entry(key.into()).or_default();
        seen.accepted |= *command == Command::Accept;
        seen.abandoned |= *command == Command::Abandon;
        self.any_waiver |= seen.accepted;
    }

    pub fn performed(
        &mut self,
        job: &Job,
        outcome: &Outcome,
        policy: &Policy,
        world: &World,
    ) -> Result<(), Violation> {
        match (job, outcome) {
            (Job::Agent(job), _) => self.agent(job, outcome, policy)?,
            (Job::Check(job), Outcome::Checked(Checked::Results(results))) => {
                let passed = results.iter().filter(|it| it.passed());
                self.passed.extend(passed.map(|it| (job.commit.clone(), it.command.clone())));
            }
            (Job::Merge(job), Outcome::Merged(Merged::Clean { commit, .. })) => {
                self.made_from
                    .insert(commit.clone(), (job.node.clone(), job.candidate.commit.clone()));
            }
            (Job::Advance(job), _) if world.is_on_a_branch(&job.commit) => {
                for commit in world.between(&job.onto, &job.commit) {
                    self.landed(&commit, &job.commit, policy, world)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn agent(
        &mut self,
        job: &AgentJob,
        outcome: &Outcome,
        policy: &Policy,
    ) -> Result<(), Violation> {
        let key = &job.node.id;
        self.agents.insert(job.id);
        if self.agents.len() > policy.slots() {
            return Err(Violation::Crowded(self.agents.len()));
        }
        let released = |seen: &Seen| seen.abandoned || !seen.landed.is_empty();
        let mut before = job.node.blocked_by.iter();
        if let Some(unmet) = before.find(|id| !self.nodes.get(*id).is_some_and(released)) {
            return Err(Violation::Early(key.clone(), unmet.clone()));
        }
        let (used, allowed) = (job.reworks, policy.retries);
        let used = [used.worker, used.ci, used.review, used.merge];
        let allowed = [allowed.worker, allowed.ci, allowed.review, allowed.merge];
        if used.into_iter().zip(allowed).any(|(used, allowed)| used > allowed) {
            return Err(Violation::Overspent(key.clone()));
        }
        let seen = self.nodes.entry(key.clone()).or_default();
        match (job.role, outcome, &job.candidate) {
            (Role::Worker, Outcome::Ran(run), _) if run.end != AgentEnd::Interrupted => {
                seen.authors.extend(run.work.as_ref().map(|_| job.agent.clone()));
            }
            (Role::Reviewer, Outcome::Ran(run), Some(candidate)) => {
                let passed =
                    matches!(&run.end, AgentEnd::Reviewed(it) if it.verdict != Verdict::Reject);
                if passed && !seen.authors.contains(&job.agent) {
                    self.approved.insert(candidate.commit.clone());
                    if job.obligations.iter().any(|it| it.category == "integrity") {
                        self.answered_for.insert(candidate.commit.clone());
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Judges one `commit` of a batch that has moved a branch to `tip`.
    fn landed(
        &mut self,
        commit: &Oid,
        tip: &Oid,
        policy: &Policy,
        world: &World,
    ) -> Result<(), Violation> {
        let Some((node, candidate)) = self.made_from.get(commit) else { return Ok(()) };
        let key = &node.id;
        let seen = self.nodes.entry(key.clone()).or_default();
        if seen.landed.contains(commit) {
            return Ok(());
        }
        if !seen.landed.is_empty() && !seen.guilty {
            return Err(Violation::Twice(key.clone()));
        }
        seen.landed.push(commit.clone());
        seen.guilty |= world.broke_something(commit);
        if seen.accepted {
            return Ok(());
        }
        let mut commands = node.contract.commands().chain(policy.checks.iter());
        let unseen = |it: &&Arc<str>| !self.passed.contains(&(tip.clone(), (*it).clone()));
        if let Some(command) = commands.find(unseen) {
            return Err(Violation::Unchecked(key.clone(), command.to_string()));
        }
        let reviewed = node.reviewer.is_some() || !policy.reviewers.is_empty();
        if reviewed && !self.approved.contains(candidate) {
            return Err(Violation::Unreviewed(key.clone()));
        }
        if world.cheats(candidate) && !self.answered_for.contains(candidate) {
            return Err(Violation::Tampered(key.clone()));
        }
        Ok(())
    }

    pub fn ended(&self, overview: &Overview, plan: &Plan, world: &World) -> Result<(), Violation> {
        if !overview.converged {
            let reason = !overview.attention.is_empty() || plan.nodes().is_empty();
            return if reason { Ok(()) } else { Err(Violation::Stuck) };
        }
        let excuses = plan.nodes().iter().any(|node| !node.contract.supersedes.is_empty());
        if excuses || self.any_waiver {
            return Ok(());
        }
        for node in plan.nodes() {
            let mut failing = world.failing(node.contract.pr_base.as_deref().unwrap_or("main"));
            let red = failing.find(|red| node.contract.commands().any(|own| **own == **red));
            match red {
                Some(red) if !self.nodes.get(&node.id).is_some_and(|seen| seen.abandoned) => {
                    return Err(Violation::FalseDone(red.into()));
                }
                _ => {}
            }
        }
        Ok(())
    }
}
