//! The mock engine's branches, and the names of its objects.
//!
//! A name follows from the job that made the object, so it means the same to a later process. A
//! merge's name holds its parent too: `m9-on-m4` was made by job 9 on top of job 4's merge.

use std::collections::{HashMap, HashSet};

use omac_core::{Advanced, JobId, Target};
use omac_evidence::Oid;

/// The commit that every branch starts from.
const ROOT: &str = "mock";
const ON: &str = "-on-";

pub(super) fn work_name(job: JobId) -> Oid {
    format!("w{job}").into()
}

pub(super) fn tree_name(job: JobId) -> Oid {
    format!("t{job}").into()
}

/// Whether `commit` is a merge on top of `onto`.
fn is_merge_on(commit: &Oid, onto: &Oid) -> bool {
    commit.split_once(ON).is_some_and(|(_, parent)| parent == own_part(onto))
}

fn own_part(commit: &str) -> &str {
    commit.split_once(ON).map_or(commit, |(own, _)| own)
}

#[derive(Debug, Default)]
struct Branch {
    head: Oid,
    landed: HashSet<Oid>,
}

/// The branches that something has landed on.
#[derive(Debug, Default)]
pub(super) struct History {
    branches: HashMap<String, Branch>,
    /// The parents of the merges that have not landed.
    parents: HashMap<Oid, Oid>,
}

impl History {
    pub fn push(&mut self, branch: &str, commit: &Oid) {
        let branch = match self.branches.get_mut(branch) {
            Some(known) => known,
            None => self.branches.entry(branch.into()).or_default(),
        };
        branch.head = commit.clone();
        branch.landed.insert(commit.clone());
    }

    pub fn head(&self, target: &Target) -> Oid {
        let head_of = |branch: &str| self.branches.get(branch).map(|branch| branch.head.clone());
        let start = || match target.cut_from.as_deref()? {
            name if name.starts_with("refs/") => head_of(name.strip_prefix("refs/heads/")?),
            commit => Some(commit.into()),
        };
        head_of(&target.branch).or_else(start).unwrap_or_else(|| ROOT.into())
    }

    pub fn has(&self, target: &Target, commit: &Oid) -> bool {
        self.branches.get(&target.branch).is_some_and(|branch| branch.landed.contains(commit))
    }

    pub fn merge(&mut self, job: JobId, onto: &Oid) -> Oid {
        let commit = Oid::from(format!("m{job}{ON}{}", own_part(onto)));
        self.parents.insert(commit.clone(), onto.clone());
        commit
    }

    /// The merges that lead from `onto` to `commit`, newest first. There are none if it was not
    /// made on top of `onto`.
    pub fn between(&self, onto: &Oid, commit: &Oid) -> Vec<Oid> {
        let mut line = vec![commit.clone()];
        while let Some(oldest) = line.last().filter(|oldest| !is_merge_on(oldest, onto)) {
            let Some(parent) = self.parents.get(oldest) else { return Vec::new() };
            line.push(parent.clone());
        }
        line
    }

    /// Compare-and-swap.
    pub fn advance(&mut self, target: &Target, onto: &Oid, commits: &[Oid]) -> Advanced {
        if !commits.iter().all(|commit| self.has(target, commit)) {
            if self.head(target) != *onto {
                return Advanced::Moved;
            }
            for commit in commits.iter().rev() {
                self.parents.remove(commit);
                self.push(&target.branch, commit);
            }
        }
        Advanced::Landed
    }
}
