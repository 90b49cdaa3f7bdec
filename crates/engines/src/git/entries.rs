//! Commits that hold omac's own files, and belong to no branch of the user's.

use gix::objs::tree::{Entry, EntryKind};
use omac_evidence::Oid;

use super::repository::{object_id, oid};
use super::{Repository, Result};

impl Repository {
    /// Makes a commit of just these files, whose names have no folder. Those of `parents` that this
    /// repository has go wherever the commit is pushed or fetched.
    pub fn commit_files(
        &self,
        files: &[(&str, &[u8])],
        parents: &[Oid],
        message: &str,
    ) -> Result<Oid> {
        let (gix, mut entries) = (self.gix(), Vec::new());
        for (name, bytes) in files {
            let (mode, oid) = (EntryKind::Blob.into(), gix.write_blob(bytes)?.detach());
            entries.push(Entry { mode, filename: (*name).into(), oid });
        }
        entries.sort();
        let tree = gix.write_object(gix::objs::Tree { entries })?.detach();
        let parents = parents.iter().map(|it| object_id(it)).collect::<Result<Vec<_>>>()?;
        let parents = parents.into_iter().filter(|it| gix.has_object(it));
        Ok(oid(self.write_commit(tree, parents, message, None)?))
    }
}
