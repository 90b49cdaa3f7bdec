//! A target branch, and what has landed on it.

use std::collections::BTreeSet;
use std::sync::Arc;

use omac_evidence::Oid;
use serde::{Deserialize, Serialize};

use crate::{Excused, Hold, Target, TaskId};

/// Names one target of one delivery, for good.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[allow(clippy::exhaustive_structs, reason = "it is only a number")]
pub struct BranchId(pub u32);

impl BranchId {
    /// The id as an index. Ids are dense, from 0.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A target branch, and what has landed on it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Branch {
    /// Its name and source.
    pub target: Arc<Target>,
    /// What has landed, oldest first.
    pub landings: Vec<Arc<Landing>>,
    /// Checked commits that may or may not have landed, oldest first. Nothing else lands until
    /// that is known.
    pub in_doubt: Vec<Arc<Landing>>,
    /// What keeps anything from landing.
    pub hold: Option<Arc<Hold>>,
    /// The closing run, as long as it stands for the branch's head.
    pub closed: Option<Closing>,
    /// Commands that are red on it with a person's consent.
    pub(crate) waived: BTreeSet<Arc<str>>,
    /// Landings, by index, that were taken off the branch again with a person's consent.
    pub(crate) undone: BTreeSet<usize>,
}

/// One commit that lands one task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Landing {
    /// The task.
    pub task: TaskId,
    /// The commit.
    pub commit: Oid,
    /// Its tree.
    pub tree: Oid,
    /// Its parent.
    pub onto: Oid,
    /// The last commit of its batch, unless it is that itself. The commands ran there, and the
    /// branch moved straight to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checked_on: Option<Oid>,
    /// The commands that failed on it and did not count.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub excused: Vec<Excused>,
    /// Commands that were known to be red and pass on it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mended: Vec<Arc<str>>,
    /// The tasks that landed after it but were recorded first. People merge pull requests in any
    /// order, and omac may see one late.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overtaken_by: Vec<TaskId>,
}

impl Landing {
    pub(crate) fn new(task: TaskId, commit: Oid, tree: Oid, onto: Oid) -> Self {
        let (excused, mended, overtaken_by) = Default::default();
        Self { task, commit, tree, onto, checked_on: None, excused, mended, overtaken_by }
    }
}

/// A passed run of every done task's commands.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Closing {
    /// The commit that they were run on.
    pub commit: Oid,
    /// Those that failed and did not count.
    pub excused: Vec<Excused>,
}

impl Branch {
    pub(crate) fn new(target: Arc<Target>) -> Self {
        Self {
            target,
            landings: Vec::new(),
            in_doubt: Vec::new(),
            hold: None,
            closed: None,
            waived: BTreeSet::new(),
            undone: BTreeSet::new(),
        }
    }

    /// The tasks whose landings were found to have left the branch.
    pub fn missing(&self) -> &[TaskId] {
        match self.hold.as_deref() {
            Some(Hold::Missing(tasks)) => tasks,
            _ => &[],
        }
    }

    /// The landings that should still be on the branch, in the order of their commits.
    pub(crate) fn in_order(&self) -> Vec<&Landing> {
        let mut line = Vec::<&Landing>::new();
        for (_, landing) in self.standing(0) {
            let place = |task: &TaskId| line.iter().rposition(|it| it.task == *task);
            let at = landing.overtaken_by.iter().filter_map(place).min();
            line.insert(at.unwrap_or(line.len()), landing);
        }
        line
    }

    /// The landings from index `from` on that should still be on the branch, with their indices.
    pub fn standing(&self, from: usize) -> impl DoubleEndedIterator<Item = (usize, &Landing)> {
        let all = self.landings.iter().enumerate().skip(from);
        all.filter(|(index, _)| !self.undone.contains(index)).map(|(index, it)| (index, &**it))
    }
}
