//! The plan's edges, its order of dispatch, and who is still waiting for whom.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::{ReplayError, Stage, Task, TaskId};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Graph {
    /// By task id. A task that has left the plan has a vertex that is not `planned`.
    vertices: Vec<Vertex>,
    /// The planned tasks, in manifest order.
    pub order: Vec<TaskId>,
    /// The same, prerequisites first.
    pub sorted: Vec<TaskId>,
    /// How many of them are neither done nor abandoned.
    pub unfinished: usize,
    /// How many of them come from the manifest.
    pub written: usize,
    pub crowd: Crowd,
}

/// How many planned tasks are in each of the stages that lead to a landing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Crowd {
    pub with_agent: usize,
    pub in_gate: usize,
    pub in_queue: usize,
}

impl Crowd {
    fn of(stage: &Stage) -> Self {
        Self {
            with_agent: matches!(stage, Stage::Author | Stage::Review).into(),
            in_gate: matches!(stage, Stage::Gate).into(),
            in_queue: matches!(stage, Stage::Land).into(),
        }
    }

    fn swap(&mut self, old: Self, new: Self) {
        self.with_agent = self.with_agent + new.with_agent - old.with_agent;
        self.in_gate = self.in_gate + new.in_gate - old.in_gate;
        self.in_queue = self.in_queue + new.in_queue - old.in_queue;
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Vertex {
    pub planned: bool,
    pub prerequisites: Vec<TaskId>,
    pub dependants: Vec<TaskId>,
    /// The tasks that consume its artifacts.
    pub consumers: Vec<TaskId>,
    /// The tasks that name it under `supersedes`.
    pub superseders: Vec<TaskId>,
    /// The number of tasks on the longest path that starts here.
    pub rank: u32,
    /// The number of edges on the longest path that ends here.
    pub wave: u32,
    /// Its place in the order of dispatch: longest remaining path first, then manifest order.
    pub priority: u32,
    /// Prerequisites that have not released it.
    pub unmet: u32,
    /// Producers of its artifacts that are not done.
    pub unfed: u32,
    counted: Crowd,
    releases: bool,
    feeds: bool,
    finished: bool,
}

static UNPLANNED: Vertex = Vertex {
    planned: false,
    prerequisites: Vec::new(),
    dependants: Vec::new(),
    consumers: Vec::new(),
    superseders: Vec::new(),
    rank: 0,
    wave: 0,
    priority: 0,
    unmet: 0,
    unfed: 0,
    counted: Crowd { with_agent: 0, in_gate: 0, in_queue: 0 },
    releases: false,
    feeds: false,
    finished: false,
};

impl Graph {
    pub fn new(
        order: &[TaskId],
        tasks: &[Task],
        ids: &BTreeMap<String, TaskId>,
    ) -> Result<Self, ReplayError> {
        let mut vertices = vec![Vertex::default(); tasks.len()];
        for &id in order {
            let vertex = vertices.get_mut(id.index()).ok_or(ReplayError::UnknownTask(id))?;
            if std::mem::replace(&mut vertex.planned, true) {
                return Err(ReplayError::NotAPlan);
            }
        }
        for &id in order {
            let node = &tasks[id.index()].node;
            for key in &node.blocked_by {
                let before = *ids.get(key).ok_or(ReplayError::NotAPlan)?;
                vertices[id.index()].prerequisites.push(before);
                vertices[id.index()].unmet += 1;
                vertices[before.index()].dependants.push(id);
            }
            let consumed = node.contract.consumes.iter().flatten();
            for producer in consumed.filter_map(|artifact| ids.get(&artifact.producer)) {
                vertices[id.index()].unfed += 1;
                vertices[producer.index()].consumers.push(id);
            }
            for earlier in node.contract.supersedes.iter().filter_map(|key| ids.get(key)) {
                vertices[earlier.index()].superseders.push(id);
            }
        }
        let sorted = sort(order, tasks, &mut vertices)?;
        let (unfinished, crowd) = (order.len(), Crowd::default());
        let written = order.iter().filter(|id| !tasks[id.index()].added).count();
        let mut graph =
            Self { vertices, order: order.to_vec(), sorted, unfinished, written, crowd };
        for &id in order {
            graph.restage(id, tasks, &mut Vec::new());
        }
        Ok(graph)
    }

    /// Takes in a fix, unless it is planned already, without going over the other tasks. It is
    /// dispatched first, since a task that has begun waits for it.
    pub fn append(
        &mut self,
        id: TaskId,
        tasks: &[Task],
        ids: &BTreeMap<String, TaskId>,
    ) -> Result<(), ReplayError> {
        if self.of(id).planned {
            return Ok(());
        }
        let planned = |key| ids.get(key).copied().filter(|&it| self.of(it).planned);
        let prerequisites: Option<Vec<_>> =
            tasks[id.index()].node.blocked_by.iter().map(planned).collect();
        let prerequisites = prerequisites.ok_or(ReplayError::NotAPlan)?;
        self.vertices.resize(tasks.len(), Vertex::default());
        let mut vertex = Vertex { planned: true, rank: 1, ..Vertex::default() };
        for before in &prerequisites {
            let before = &mut self.vertices[before.index()];
            before.dependants.push(id);
            vertex.unmet += u32::from(!before.releases);
            vertex.wave = vertex.wave.max(before.wave + 1);
        }
        self.vertices[id.index()] = Vertex { prerequisites, ..vertex };
        self.order.push(id);
        self.sorted.push(id);
        self.unfinished += 1;
        self.restage(id, tasks, &mut Vec::new());
        Ok(())
    }

    pub fn of(&self, id: TaskId) -> &Vertex {
        self.vertices.get(id.index()).unwrap_or(&UNPLANNED)
    }

    /// Takes note of a task's new stage, and adds the tasks that no longer wait to `woken`.
    ///
    /// An abandoned task releases its dependants only once its own prerequisites have released it,
    /// since they may rely on those without naming them.
    pub fn restage(&mut self, id: TaskId, tasks: &[Task], woken: &mut Vec<TaskId>) {
        if !self.of(id).planned {
            return;
        }
        let mut rest = Vec::new();
        let mut next = Some(id);
        while let Some(id) = next {
            let stage = &tasks[id.index()].stage;
            let vertex = &mut self.vertices[id.index()];
            let feeds = *stage == Stage::Done;
            let releases = feeds || (*stage == Stage::Abandoned && vertex.unmet == 0);
            match (std::mem::replace(&mut vertex.finished, stage.is_final()), stage.is_final()) {
                (false, true) => self.unfinished -= 1,
                (true, false) => self.unfinished += 1,
                _ => {}
            }
            let now = Crowd::of(stage);
            self.crowd.swap(std::mem::replace(&mut vertex.counted, now), now);
            let fed = std::mem::replace(&mut vertex.feeds, feeds);
            if std::mem::replace(&mut vertex.releases, releases) != releases {
                for at in 0..self.vertices[id.index()].dependants.len() {
                    let after = self.vertices[id.index()].dependants[at];
                    count(&mut self.vertices[after.index()].unmet, releases, after, woken);
                    if tasks[after.index()].stage == Stage::Abandoned {
                        rest.push(after);
                    }
                }
            }
            if fed != feeds {
                for at in 0..self.vertices[id.index()].consumers.len() {
                    let after = self.vertices[id.index()].consumers[at];
                    count(&mut self.vertices[after.index()].unfed, feeds, after, woken);
                }
            }
            next = rest.pop();
        }
    }
}

fn count(waiting: &mut u32, met: bool, task: TaskId, woken: &mut Vec<TaskId>) {
    *waiting = if met { *waiting - 1 } else { *waiting + 1 };
    if *waiting == 0 {
        woken.push(task);
    }
}

/// Sorts the tasks so that prerequisites come first, and fills in waves, ranks and priorities.
fn sort(
    order: &[TaskId],
    tasks: &[Task],
    vertices: &mut [Vertex],
) -> Result<Vec<TaskId>, ReplayError> {
    let mut waiting: Vec<_> = vertices.iter().map(|vertex| vertex.unmet).collect();
    let mut sorted: Vec<_> = order.iter().copied().filter(|id| waiting[id.index()] == 0).collect();
    let mut at = 0;
    while let Some(&id) = sorted.get(at) {
        let before = vertices[id.index()].prerequisites.iter();
        vertices[id.index()].wave =
            before.map(|id| vertices[id.index()].wave + 1).max().unwrap_or(0);
        for &after in &vertices[id.index()].dependants {
            count(&mut waiting[after.index()], true, after, &mut sorted);
        }
        at += 1;
    }
    if sorted.len() != order.len() {
        return Err(ReplayError::NotAPlan);
    }
    let mut lengths = vec![0_u64; vertices.len()];
    for id in sorted.iter().rev() {
        let after = vertices[id.index()].dependants.iter();
        let rest = after.clone().map(|id| lengths[id.index()]).max().unwrap_or(0);
        lengths[id.index()] = rest + u64::from(tasks[id.index()].weight);
        vertices[id.index()].rank =
            1 + after.map(|id| vertices[id.index()].rank).max().unwrap_or(0);
    }
    let mut by_rank = order.to_vec();
    by_rank.sort_by_key(|id| Reverse(lengths[id.index()]));
    for (priority, id) in (0..).zip(by_rank) {
        vertices[id.index()].priority = priority;
    }
    Ok(sorted)
}
