//! Comparing and merging trees, in memory.

use std::collections::BTreeSet;

use gix::ObjectId;
use gix::bstr::{BString, ByteSlice};
use gix::diff::tree::recorder::Change;
use gix::merge::blob::builtin_driver::text::Labels;
use gix::merge::tree::TreatAsUnresolved;
use gix::objs::TreeRefIter;
use omac_evidence::{Candidate, Oid};

use super::repository::{object_id, oid};
use super::{Error, Repository, Result};

/// The labels of conflict markers. They tell omac's markers from text that only looks like one.
const OURS: &str = "omac: the target branch";
const THEIRS: &str = "omac: your earlier work";

/// A candidate merged onto a commit.
pub(crate) struct MergedTree {
    /// The result, with markers where text conflicts.
    pub(crate) tree: Oid,
    pub(crate) conflicts: Vec<String>,
}

/// A file that differs between two trees.
pub(super) struct Difference {
    pub(super) path: BString,
    /// What each tree has there.
    pub(super) sides: [super::mixed::Entry; 2],
    /// Its new content, if it is now a regular file.
    blob: Option<ObjectId>,
}

impl Repository {
    /// The tree of a commit.
    pub fn tree_of(&self, commit: &Oid) -> Result<Oid> {
        Ok(oid(self.gix().find_commit(object_id(commit)?)?.tree_id()?))
    }

    /// Applies what `candidate` changed since its own base to `head`. History plays no part, so
    /// commits that the user has since dropped from the target do not come back.
    pub(crate) fn merge(&self, head: &Oid, candidate: &Candidate) -> Result<MergedTree> {
        self.merge_in(&self.gix(), head, candidate)
    }

    /// The same, with the objects that it makes written to `gix`.
    pub(super) fn merge_in(
        &self,
        gix: &gix::Repository,
        head: &Oid,
        candidate: &Candidate,
    ) -> Result<MergedTree> {
        let (base, ours) = (self.tree_of(&candidate.base)?, self.tree_of(head)?);
        let theirs = self.tree_of(&candidate.commit)?;
        if base == ours {
            return Ok(MergedTree { tree: theirs, conflicts: Vec::new() });
        }
        let labels = Labels {
            ancestor: Some("omac: what both started from".into()),
            current: Some(OURS.into()),
            other: Some(THEIRS.into()),
        };
        let (base, ours, theirs) = (object_id(&base)?, object_id(&ours)?, object_id(&theirs)?);
        let mut merged = gix.merge_trees(base, ours, theirs, labels, gix.tree_merge_options()?)?;
        let conflicts: BTreeSet<String> = (merged.conflicts.iter())
            .filter(|conflict| conflict.is_unresolved(TreatAsUnresolved::git()))
            .flat_map(|conflict| [conflict.ours.location(), conflict.theirs.location()])
            .map(ToString::to_string)
            .collect();
        Ok(MergedTree { tree: oid(merged.tree.write()?), conflicts: Vec::from_iter(conflicts) })
    }

    /// The files that differ between two trees, sorted. A rename is two of them.
    pub(crate) fn changed_paths(&self, old: &Oid, new: &Oid) -> Result<Vec<String>> {
        Ok(self.differences(old, new)?.iter().map(|file| file.path.to_string()).collect())
    }

    /// The path of each file in a commit.
    pub(crate) fn every_path(&self, commit: &Oid) -> Result<Vec<String>> {
        let nothing = oid(self.gix().object_hash().empty_tree());
        self.changed_paths(&nothing, &self.tree_of(commit)?)
    }

    /// Those of the changed files that hold a conflict marker from [`Self::merge`].
    pub(crate) fn marked_paths(&self, old: &Oid, new: &Oid) -> Result<Vec<String>> {
        let gix = self.gix();
        let mut marked = Vec::new();
        for Difference { path, blob, .. } in self.differences(old, new)? {
            if let Some(blob) = blob
                && gix.find_blob(blob)?.data.lines().any(is_marker)
            {
                marked.push(path.to_string());
            }
        }
        Ok(marked)
    }

    pub(super) fn differences(&self, old: &Oid, new: &Oid) -> Result<Vec<Difference>> {
        let gix = self.gix();
        let (old, new) = (gix.find_tree(object_id(old)?)?, gix.find_tree(object_id(new)?)?);
        let [old, new] = [&old, &new].map(|t| TreeRefIter::from_bytes(&t.data, gix.object_hash()));
        let mut recorder = gix::diff::tree::Recorder::default();
        gix::diff::tree(old, new, gix::diff::tree::State::default(), &gix, &mut recorder)
            .map_err(Error::data)?;
        let file = |change| {
            let (path, old, new) = match change {
                Change::Deletion { path, entry_mode, oid, .. } => {
                    (path, Some((entry_mode, oid)), None)
                }
                Change::Addition { path, entry_mode, oid, .. } => {
                    (path, None, Some((entry_mode, oid)))
                }
                Change::Modification {
                    path,
                    previous_entry_mode,
                    previous_oid,
                    entry_mode,
                    oid,
                } => (path, Some((previous_entry_mode, previous_oid)), Some((entry_mode, oid))),
            };
            let blob = new.filter(|it| it.0.is_blob()).map(|it| it.1);
            let sides = [old, new]
                .map(|it| it.filter(|it| !it.0.is_tree()).map(|(mode, id)| (mode.kind(), id)));
            (sides != [None, None]).then_some(Difference { path, sides, blob })
        };
        let mut files: Vec<_> = recorder.records.into_iter().filter_map(file).collect();
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }
}

fn is_marker(line: &[u8]) -> bool {
    // After a rename the label is followed by the path.
    (line.starts_with(b"<") && line.contains_str(format!("< {OURS}")))
        || (line.starts_with(b">") && line.contains_str(format!("> {THEIRS}")))
}
