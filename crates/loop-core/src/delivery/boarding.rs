//! Which changes go through a merge queue next, and whether to wait for more.

use super::schedule::Need;
use super::{Admit, Checklist, Delivery};
use crate::{BranchId, Millis, Stage, TaskId};

/// The most changes in a batch.
const BATCH: usize = 64;

/// A review that ends sooner than this is not worth a preview.
const PREVIEW_AFTER: Millis = 1_000;

impl Delivery {
    /// Starts on the changes whose turn it is. Returns when to look again, if it is waiting.
    pub(super) fn board(&mut self, branch: BranchId) -> Option<Millis> {
        let mut tasks = self.next_part(branch);
        if tasks.is_empty() && self.next_in_line(branch).is_some() {
            if let Some(until) = self.wait_for_more(branch) {
                return Some(until);
            }
            tasks = self.take_batch(branch);
        }
        self.lanes[branch.index()].waiting_since = None;
        match tasks[..] {
            [] => return self.preview(branch),
            [only] => self.merge(only),
            _ => self.start_batch(branch, &tasks, false),
        }
        None
    }

    /// The next half of a batch that failed.
    fn next_part(&mut self, branch: BranchId) -> Vec<TaskId> {
        while let Some(mut part) = self.lanes[branch.index()].parts.pop() {
            part.retain(|&id| self.state[id].branch == branch && self.need(id) == Some(Need::Lane));
            part.retain(|&id| self.may_share(id));
            if !part.is_empty() {
                return part;
            }
        }
        Vec::new()
    }

    /// The first change in the queue and, if it can share its checks, the others that can.
    fn take_batch(&mut self, branch: BranchId) -> Vec<TaskId> {
        let mut tasks = Vec::new();
        while let Some(id) = self.next_in_line(branch).filter(|_| tasks.len() < BATCH) {
            let alone = !self.may_share(id) || matches!(self.admit, Admit::LandingOf(_));
            // It is put back, so that a batch can be dropped at any step.
            self.requeue(id);
            match alone {
                true if tasks.is_empty() => return vec![id],
                true => {}
                false => tasks.push(id),
            }
        }
        tasks
    }

    /// Until when to hold the queue for changes that should be ready in less time than it would
    /// take to land this one and then those.
    fn wait_for_more(&mut self, branch: BranchId) -> Option<Millis> {
        let (times, crowd) = (&self.queues.times, self.state.graph.crowd);
        let patience = times.landing.get()?.saturating_mul(2);
        let quick = |time: Option<Millis>| time.is_some_and(|it| it < patience);
        let coming = (crowd.in_gate > 0 && quick(times.gate.get()))
            || (crowd.with_agent > 0 && quick(times.agent.get()));
        let since = *self.lanes[branch.index()].waiting_since.get_or_insert(self.now);
        let batches = self.state.policy().requests.is_none();
        let room = batches && crowd.in_queue < BATCH && !self.flights.is_empty();
        Some(since.saturating_add(patience)).filter(|&until| coming && room && until > self.now)
    }

    /// Takes note that the task's review has begun.
    pub(super) fn expect_approval(&mut self, id: TaskId) {
        if !self.state.policy().simulated {
            let due = self.now.saturating_add(PREVIEW_AFTER);
            let reviews = &mut self.lanes[self.state[id].branch.index()].reviews;
            while reviews.pop_front_if(|it| self.state[it.1].stage != Stage::Review).is_some() {}
            reviews.push_back((due, id));
        }
    }

    /// Checks the changes that are in review, while the queue has nothing to land.
    fn preview(&mut self, branch: BranchId) -> Option<Millis> {
        loop {
            let lane = &mut self.lanes[branch.index()];
            let mut tasks = match (lane.previews.pop(), lane.reviews.front()) {
                (Some(part), _) => part,
                (None, Some(&(due, _))) if due > self.now => return Some(due),
                (None, Some(_)) => lane.reviews.drain(..).map(|it| it.1).collect(),
                (None, None) => return None,
            };
            tasks.sort_by_key(|&id| self.state.graph.of(id).priority);
            tasks.dedup();
            tasks.retain(|&id| self.state[id].branch == branch && self.may_preview(id));
            if !tasks.is_empty() && !self.has_nothing_to_show(branch, &tasks) {
                self.start_batch(branch, &tasks, true);
                return None;
            }
        }
    }

    /// Whether a preview would only run the machine gate again.
    fn has_nothing_to_show(&self, branch: BranchId, tasks: &[TaskId]) -> bool {
        let [only] = *tasks else { return false };
        let task = &self.state[only];
        task.candidate.as_ref().map(|it| &it.base) == self.lanes[branch.index()].head.as_ref()
            && Checklist::landing(&self.state, tasks).is_answered_by(&task.checked)
    }
}
