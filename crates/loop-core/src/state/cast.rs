//! Who writes a task, and who reviews it.

use std::sync::Arc;

use omac_manifest::Node;

use super::State;
use crate::{Assignment, Kind, Policy, Role, Stage, Task, TaskId};

impl Policy {
    /// The agents that may be asked to write or review `node`, before any stands in for another.
    pub fn cast_of_node<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = &'a str> {
        let seats = [(&node.worker, &self.workers), (&node.reviewer, &self.reviewers)];
        seats.into_iter().flat_map(|(named, pool)| {
            let pool = if named.is_some() { &[] } else { pool.as_slice() };
            named.as_deref().into_iter().chain(pool.iter().map(|name| &**name))
        })
    }

    /// The same for a paper: its author first and then, if it is to be `reviewed`, its reviewers.
    pub fn cast_of_paper<'a>(
        &'a self,
        kind: Kind,
        assignment: &'a Assignment,
        reviewed: bool,
    ) -> impl Iterator<Item = &'a str> {
        let author = self.author(kind, assignment);
        let reviewed = reviewed && !(self.reviewers.is_empty() && assignment.reviewers.is_empty());
        let is_other = move |name: &&Arc<str>| reviewed && Some(*name) != author;
        let pool = self.review_pools(assignment).find(|pool| pool.iter().any(|it| is_other(&it)));
        author.into_iter().chain(pool.into_iter().flatten().filter(is_other)).map(|name| &**name)
    }

    fn author<'a>(&'a self, kind: Kind, assignment: &'a Assignment) -> Option<&'a Arc<str>> {
        let usual = match kind.author() {
            Role::Acceptor => self.acceptor.as_ref().or(self.reviewers.first()),
            Role::Orchestrator => self.orchestrator.as_ref().or(self.designer.as_ref()),
            _ => self.designer.as_ref(),
        };
        assignment.author.as_ref().or(usual).or(self.workers.first())
    }

    /// The usual reviewer may be the one that writes a paper, and a worker is as independent.
    fn review_pools<'a>(
        &'a self,
        assignment: &'a Assignment,
    ) -> impl Iterator<Item = &'a [Arc<str>]> {
        [&assignment.reviewers, &self.reviewers, &self.workers].into_iter().map(Vec::as_slice)
    }
}

impl State {
    /// The agent that plays `role` on the task, or would if it were asked now.
    pub fn agent(&self, id: TaskId, role: Role) -> Option<Arc<str>> {
        let task = &self[id];
        match (role, &task.seat(role).agent) {
            (_, Some(agent)) if task.stage == Stage::Done => Some(agent.clone()),
            (Role::Reviewer, _) => self.reviewer(id, self.worker(id).as_deref()),
            (Role::Planner, _) if task.paper.is_none() => self.policy.planner.clone(),
            _ => self.worker(id),
        }
    }

    /// Whether the task may land only with a reviewer's approval.
    pub(crate) fn needs_review(&self, id: TaskId) -> bool {
        let (task, any) = (&self[id], !self.policy.reviewers.is_empty());
        let Some(paper) = &task.paper else { return task.node.reviewer.is_some() || any };
        match paper.kind {
            // A repair's nodes are reviewed, each by itself.
            Kind::FinalAcceptance | Kind::Repair => false,
            Kind::Amendment => any || !paper.assignment.reviewers.is_empty(),
            _ => any && self.goal().is_some_and(|goal| goal.review),
        }
    }

    /// Whoever writes the task, in whatever role.
    pub(crate) fn worker(&self, id: TaskId) -> Option<Arc<str>> {
        let task = &self[id];
        if let Some(paper) = &task.paper {
            let named = task.chosen.as_ref().or(self.policy.author(paper.kind, &paper.assignment));
            let of_a_node =
                || self.tasks().find_map(|it| it.1.node.worker.as_deref().map(Into::into));
            return named.cloned().or_else(of_a_node);
        }
        let named = || task.node.worker.as_deref().map(|name| shared(task, Role::Worker, name));
        task.chosen.clone().or_else(named).or_else(|| {
            let pool = &self.policy.workers;
            pick(id, task, Role::Worker, pool, |name| self.may_play(id, Role::Worker, name))
        })
    }

    /// Whether `agent` can play `role` and leave the task with a review by someone else.
    pub(crate) fn may_play(&self, id: TaskId, role: Role, agent: &str) -> bool {
        match role {
            Role::Reviewer => self[id].authors.iter().all(|author| **author != *agent),
            Role::Planner if self[id].paper.is_none() => true,
            _ => !self.needs_review(id) || self.reviewer(id, Some(agent)).is_some(),
        }
    }

    /// The role whose turn it is on a task that waits for an agent.
    pub(crate) fn next_role(&self, id: TaskId) -> Role {
        match &self[id] {
            task if task.stage == Stage::Review => Role::Reviewer,
            task if task.paper.is_some() => task.author(),
            task if task.plan.is_none() && self.policy.planner.is_some() => Role::Planner,
            _ => Role::Worker,
        }
    }

    /// A reviewer that has written none of the task and is not `worker`.
    pub(crate) fn reviewer(&self, id: TaskId, worker: Option<&str>) -> Option<Arc<str>> {
        let task = &self[id];
        let independent =
            |name: &str| Some(name) != worker && self.may_play(id, Role::Reviewer, name);
        if let Some(paper) = &task.paper {
            let mut pools = self.policy.review_pools(&paper.assignment);
            return pools.find_map(|pool| pick(id, task, Role::Reviewer, pool, independent));
        }
        match task.node.reviewer.as_deref() {
            Some(name) => independent(name).then(|| shared(task, Role::Reviewer, name)),
            None => pick(id, task, Role::Reviewer, &self.policy.reviewers, independent),
        }
    }
}

/// The agent that had the role before, if it still may; otherwise the pool's members in rotation.
fn pick(
    id: TaskId,
    task: &Task,
    role: Role,
    pool: &[Arc<str>],
    fits: impl Fn(&str) -> bool,
) -> Option<Arc<str>> {
    let before = task.seat(role).agent.iter().filter(|agent| pool.contains(agent));
    let (early, late) = pool.split_at(id.index().checked_rem(pool.len())?);
    before.chain(late).chain(early).find(|agent| fits(agent)).cloned()
}

fn shared(task: &Task, role: Role, name: &str) -> Arc<str> {
    task.seat(role).agent.clone().filter(|agent| **agent == *name).unwrap_or_else(|| name.into())
}
