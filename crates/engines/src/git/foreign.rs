//! Making a candidate of a commit that someone else made.

use std::collections::BTreeSet;

use gix::bstr::ByteSlice;
use gix::validate::path::component;
use omac_core::build;
use omac_evidence::{Candidate, Oid};

use super::repository::{object_id, oid};
use super::{Error, Repository, Result};

/// Why a pushed commit cannot be a change to its target. The message is for whoever pushed it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unusable {
    /// The remote does not have it, or it is no commit.
    #[error("{0:?} is not a commit on the remote; push your work, and submit its full commit id")]
    Absent(String),
    /// It shares no history with the target.
    #[error("the commit shares no history with {0}; start from that branch, and push again")]
    Unrelated(String),
    /// It has several newest ancestors in common with the target.
    #[error("the commit has more than one merge base with {0}; merge that branch, and push again")]
    Crossed(String),
    /// It has a path that git would not check out.
    #[error("the commit has the path {0:?}, which git cannot check out; remove it, and push again")]
    Path(String),
}

impl Repository {
    /// omac's own commit of the tree of `commit`, on its merge base with `head`, the head of
    /// `branch`. If that lacks `given`, the head that its maker was to start from, the change is
    /// merged onto `given`. Done again, it gives the same commit. The caller keeps that under a ref.
    pub(crate) fn candidate_of(
        &self,
        commit: &Oid,
        (branch, head): (&str, &Oid),
        given: &Oid,
        message: &str,
    ) -> Result<Result<Candidate, Unusable>> {
        let Some(tree) = self.find_tree_of(commit) else {
            return Ok(Err(Unusable::Absent(commit.to_string())));
        };
        let ran = self.plain_git("merge-base").args(["--all", head, commit]).finish()?;
        let base = match ran.data.to_str_lossy().lines().collect::<Vec<_>>()[..] {
            [base] => oid(object_id(base)?),
            [] if ran.said.is_empty() => return Ok(Err(Unusable::Unrelated(branch.into()))),
            [] => return Err(Error::Command { command: "merge-base", message: ran.said }),
            _ => return Ok(Err(Unusable::Crossed(branch.into()))),
        };
        let paths = self.changed_paths(&self.tree_of(&base)?, &tree)?;
        let options = component::Options { protect_windows: false, ..Default::default() };
        let is_bad = |part: &str| component(part.into(), None, options).is_err();
        if let Some(path) = paths.iter().find(|path| path.split('/').any(is_bad)) {
            return Ok(Err(Unusable::Path(path.clone())));
        }
        let seconds = self.gix().find_commit(object_id(commit)?)?.time().map_or(0, |it| it.seconds);
        let on = |base: Oid, tree: Oid, conflicts: Vec<String>| -> Result<Candidate> {
            let base_tree = self.tree_of(&base)?;
            let paths = self.changed_paths(&base_tree, &tree)?;
            let commit = match paths[..] {
                [] => base.clone(),
                _ => self.commit(&tree, &base, message, Some(seconds.max(0)))?,
            };
            let marked = self.marked_paths(&base_tree, &tree)?;
            let unresolved = Vec::from_iter(BTreeSet::from_iter([marked, conflicts].concat()));
            Ok(build!(Candidate { commit, tree, base, paths, unresolved }))
        };
        let made = on(base, tree, Vec::new())?;
        // `multica repo checkout` starts from the default branch unless it is told otherwise.
        let is_behind = made.base != *given
            && self.find_tree_of(given).is_some()
            && self.is_ancestor(&made.base, given)?
            && self.is_ancestor(given, head)?;
        if !is_behind {
            return Ok(Ok(made));
        }
        let merged = self.merge(given, &made)?;
        on(given.clone(), merged.tree, merged.conflicts).map(Ok)
    }
}
