//! Checks the promises from outside, from the jobs and their outcomes alone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use omac_evidence::{Oid, Verdict};
use omac_manifest::{Node, Plan};

use super::{Violation, World};
use crate::{
    AdvanceJob, Advanced, AgentEnd, AgentJob, Brief, Checked, Command, Job, JobId, Kind, Merged,
    Outcome, Policy, Request, Role, Standing, State,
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
    /// The flows that an acceptor has passed, by commit.
    attested: BTreeSet<(Oid, Arc<str>)>,
    /// The drafts that have passed their gate, and those that a reviewer has approved.
    valid: BTreeSet<(Kind, Arc<str>)>,
    endorsed: BTreeSet<(Kind, Arc<str>)>,
    any_waiver: bool,
    any_superseded: bool,
}

#[derive(Debug, Default)]
struct Seen {
    authors: BTreeSet<Arc<str>>,
    landed: Vec<Oid>,
    /// A landing of it broke something, so it may land a repair.
    guilty: bool,
    /// The commit that a forge last made for it.
    arrived: Option<(Oid, Arc<Node>)>,
    accepted: bool,
    confirmed: bool,
    abandoned: bool,
}

fn draft_of(brief: &Brief) -> Option<(Kind, Arc<str>)> {
    Some((brief.kind, brief.draft.as_ref()?.text.clone()))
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
        seen.confirmed |= matches!(command, Command::Confirm(_));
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
            (Job::Vet(job), Outcome::Vetted(vetted)) if vetted.errors.is_empty() => {
                self.valid.extend(draft_of(&job.brief));
            }
            (Job::Publish(job), _) => self.published(&job.brief, policy)?,
            (Job::Advance(AdvanceJob { request: Some(request), node, commit, .. }), _) => {
                if let Outcome::Advanced(Advanced::Request(standing)) = outcome {
                    self.merged(node, standing);
                }
                self.asked_to_merge(request, commit, policy, world)?;
            }
            (Job::Request(job), Outcome::Request(standing)) => self.merged(&job.node, standing),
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
        let released = |seen: &Seen| {
            let arrived = seen.arrived.as_ref().is_some_and(|it| seen.accepted || self.holds(it));
            seen.abandoned || !seen.landed.is_empty() || arrived
        };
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
        if let (Some(brief), Outcome::Ran(run)) = (&job.brief, outcome) {
            match &run.end {
                AgentEnd::Wrote(draft) => {
                    seen.authors.insert(job.agent.clone());
                    let passed = draft.results.iter().filter(|it| it.passed);
                    let passed = passed
                        .filter_map(|it| Some((brief.commit.clone()?, it.id.as_str().into())));
                    self.attested.extend(passed);
                }
                AgentEnd::Reviewed(it)
                    if it.verdict != Verdict::Reject && !seen.authors.contains(&job.agent) =>
                {
                    self.endorsed.extend(draft_of(brief));
                }
                _ => {}
            }
        }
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

    fn published(&self, brief: &Brief, policy: &Policy) -> Result<(), Violation> {
        let (key, goal) = (brief.kind.key(), brief.goal.clone().unwrap_or_default());
        let (accepted, confirmed) =
            self.nodes.get(key).map_or((false, false), |it| (it.accepted, it.confirmed));
        let ready = draft_of(brief).is_some_and(|draft| {
            let reviewed =
                self.endorsed.contains(&draft) || !goal.review || policy.reviewers.is_empty();
            let approved = confirmed || !goal.confirm || brief.kind == Kind::Decompose;
            self.valid.contains(&draft) && (accepted || (reviewed && approved))
        });
        if ready { Ok(()) } else { Err(Violation::Premature(key.into())) }
    }

    /// Whether a node's commands have passed on the commit that a forge made for it.
    fn holds(&self, (commit, node): &(Oid, Arc<Node>)) -> bool {
        let excusable = self.any_waiver || self.any_superseded;
        let passed = |it: &Arc<str>| self.passed.contains(&(commit.clone(), it.clone()));
        (excusable && !node.contract.defect_refs.is_empty()) || node.contract.commands().all(passed)
    }

    fn merged(&mut self, node: &Arc<Node>, standing: &Standing) {
        let Standing::Merged { commit, .. } = standing else { return };
        self.any_superseded |= !node.contract.supersedes.is_empty();
        let earlier = self.nodes.get(&node.id).and_then(|seen| seen.arrived.clone());
        // Its dependants may have begun before it was called back for a repair.
        let earlier = earlier.filter(|it| self.holds(it)).map(|it| it.0);
        let seen = self.nodes.entry(node.id.clone()).or_default();
        seen.landed.extend(earlier);
        seen.arrived = Some((commit.clone(), node.clone()));
    }

    /// omac asks for a merge only of the change that was reviewed, and checked as `commit`.
    fn asked_to_merge(
        &self,
        request: &Request,
        commit: &Oid,
        policy: &Policy,
        world: &World,
    ) -> Result<(), Violation> {
        let Some((node, candidate)) = self.made_from.get(commit) else { return Ok(()) };
        let head = self.made_from.get(&request.head).map_or(&request.head, |it| &it.1);
        if head != candidate {
            return Err(Violation::Unreviewed(node.id.clone()));
        }
        self.is_fit(node, candidate, commit, policy, world)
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
        self.any_superseded |= !node.contract.supersedes.is_empty();
        self.is_fit(node, candidate, tip, policy, world)
    }

    /// Whether `candidate` may land, as part of `tip`.
    fn is_fit(
        &self,
        node: &Node,
        candidate: &Oid,
        tip: &Oid,
        policy: &Policy,
        world: &World,
    ) -> Result<(), Violation> {
        let key = &node.id;
        if self.nodes.get(key).is_some_and(|seen| seen.accepted) {
            return Ok(());
        }
        // All of a fix's commands but its reproduction are an earlier node's, and may be excused.
        let excusable =
            !node.contract.defect_refs.is_empty() && (self.any_waiver || self.any_superseded);
        let repro = node.contract.verification_commands.last();
        let own = node.contract.commands().filter(|&it| !excusable || Some(it) == repro);
        let mut commands = own.chain(policy.checks.iter());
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

    pub fn ended(&self, state: &State, plan: &Plan, world: &World) -> Result<(), Violation> {
        let overview = state.overview();
        if !overview.converged {
            let reason = !overview.attention.is_empty() || plan.nodes().is_empty();
            return if reason { Ok(()) } else { Err(Violation::Stuck) };
        }
        for (flows, branch) in state.acceptance().flows.iter().filter(|_| !self.any_waiver) {
            let head = world.head(&state[*branch].target.branch);
            let has = |set: &BTreeSet<_>, it: &str| set.contains(&(head.clone(), it.into()));
            let unmet = flows.flows.iter().find(|flow| {
                flow.command.as_ref().is_some_and(|command| !has(&self.passed, command))
                    || (flow.judged && !has(&self.attested, &flow.id))
            });
            if let Some(flow) = unmet {
                return Err(Violation::Unaccepted(flow.id.clone()));
            }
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
