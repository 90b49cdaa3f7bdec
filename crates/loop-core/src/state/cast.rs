//! Who writes a task, and who reviews it.

use std::sync::Arc;

use super::State;
use crate::{Role, Stage, Task, TaskId};

impl State {
    /// The agent that plays `role` on the task, or would if it were asked now.
    pub fn agent(&self, id: TaskId, role: Role) -> Option<Arc<str>> {
        let task = &self[id];
        match (role, &task.seat(role).agent) {
            (_, Some(agent)) if task.stage == Stage::Done => Some(agent.clone()),
            (Role::Planner, _) => self.policy.planner.clone(),
            (Role::Worker, _) => self.worker(id),
            (Role::Reviewer, _) => self.reviewer(id, self.worker(id).as_deref()),
        }
    }

    /// Whether the task may land only with a reviewer's approval.
    pub(crate) fn needs_review(&self, id: TaskId) -> bool {
        self[id].node.reviewer.is_some() || !self.policy.reviewers.is_empty()
    }

    pub(crate) fn worker(&self, id: TaskId) -> Option<Arc<str>> {
        let task = &self[id];
        let named = || task.node.worker.as_deref().map(|name| shared(task, Role::Worker, name));
        task.chosen.clone().or_else(named).or_else(|| {
            let pool = &self.policy.workers;
            pick(id, task, Role::Worker, pool, |name| self.may_play(id, Role::Worker, name))
        })
    }

    /// Whether `agent` can play `role` and leave the task with a review by someone else.
    pub(crate) fn may_play(&self, id: TaskId, role: Role, agent: &str) -> bool {
        match role {
            Role::Worker => !self.needs_review(id) || self.reviewer(id, Some(agent)).is_some(),
            Role::Reviewer => self[id].authors.iter().all(|author| **author != *agent),
            Role::Planner => true,
        }
    }

    /// The role whose turn it is on a task that waits for an agent.
    pub(crate) fn next_role(&self, id: TaskId) -> Role {
        match &self[id] {
            task if task.stage == Stage::Review => Role::Reviewer,
            task if task.plan.is_none() && self.policy.planner.is_some() => Role::Planner,
            _ => Role::Worker,
        }
    }

    /// A reviewer that has written none of the task and is not `worker`.
    pub(crate) fn reviewer(&self, id: TaskId, worker: Option<&str>) -> Option<Arc<str>> {
        let task = &self[id];
        let independent =
            |name: &str| Some(name) != worker && self.may_play(id, Role::Reviewer, name);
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
