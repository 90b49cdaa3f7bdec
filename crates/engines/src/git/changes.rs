//! What a commit changed, and whether another has that change.

use gix::bstr::ByteSlice;
use omac_core::build;
use omac_evidence::{Candidate, Oid};
use serde::Serialize;

use super::repository::object_id;
use super::{Repository, Result};

/// How one file differs between two commits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FileChange {
    /// Its path.
    pub path: String,
    /// The lines added, unless it is binary.
    pub added: Option<u64>,
    /// The lines removed, unless it is binary.
    pub removed: Option<u64>,
}

impl Repository {
    /// The files that differ from `base` to `commit`. A rename is two of them.
    pub fn diffstat(&self, base: &Oid, commit: &Oid) -> Result<Vec<FileChange>> {
        let stat = (self.git(&["core.bigFileThreshold=8m"], "diff-tree"))
            .args(["-r", "-z", "--numstat", "--no-renames", "--no-ext-diff", "--no-textconv"])
            .args([object_id(base)?.to_string(), object_id(commit)?.to_string(), "--".into()])
            .run()?;
        let file = |entry: &str| {
            let mut fields = entry.splitn(3, '\t');
            let (added, removed) = (fields.next()?.parse().ok(), fields.next()?.parse().ok());
            Some(FileChange { path: fields.next()?.into(), added, removed })
        };
        Ok(stat.data.to_str_lossy().split('\0').filter_map(file).collect())
    }

    /// Whether `head` has the change from `base` to `commit`: in its history, or in its files, as
    /// after a squash or a rebase. A commit that is gone is in neither.
    pub fn has_change(&self, head: &Oid, base: &Oid, commit: &Oid) -> Result<bool> {
        if self.is_ancestor(commit, head)? {
            return Ok(true);
        }
        if !self.gix().has_object(object_id(commit)?) {
            return Ok(false);
        }
        let change = build!(Candidate { base: base.clone(), commit: commit.clone() });
        let merged = self.merge_in(&self.gix().with_object_memory(), head, &change)?;
        Ok(merged.conflicts.is_empty() && merged.tree == self.tree_of(head)?)
    }
}
