//! Whether commits are really in the repository.

use std::collections::HashSet;

use omac_evidence::Oid;

use super::repository::{object_id, oid};
use super::{Repository, Result};

impl Repository {
    /// The tree of `commit`, if the repository has such a commit.
    pub fn find_tree_of(&self, commit: &Oid) -> Option<Oid> {
        let gix = self.gix();
        let id = object_id(commit).ok().filter(|id| id.kind() == gix.object_hash())?;
        Some(oid(gix.find_commit(id).ok()?.tree_id().ok()?))
    }

    /// Those of `commits`, which must exist, that no ref leads to but omac's own or the stash. git
    /// keeps such commits for a while, and a local clone copies them.
    pub fn unreachable<'a>(&self, commits: impl Iterator<Item = &'a Oid>) -> Result<HashSet<Oid>> {
        let lines = commits.map(|commit| Ok(format!("{}\n", object_id(commit)?)));
        let walk = self.plain_git("rev-list").input(lines.collect::<Result<String>>()?);
        let refs = ["--exclude=refs/omac/*", "--exclude=refs/stash", "--all"];
        let found = walk.args(["--stdin", "--not"]).args(refs).args(["--"]).run()?;
        Ok(String::from_utf8_lossy(&found.data).lines().map(Into::into).collect())
    }
}
