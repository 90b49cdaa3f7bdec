//! Reading what a forge or a person has done to a branch.

use gix::bstr::ByteSlice;
use omac_evidence::Oid;

use super::repository::{object_id, oid};
use super::{Error, Repository, Result};

impl Repository {
    /// A commit's first parent.
    pub(crate) fn parent_of(&self, commit: &Oid) -> Result<Oid> {
        let parent = self.gix().find_commit(object_id(commit)?)?.parent_ids().next().map(oid);
        parent.ok_or_else(|| Error::Data(format!("{commit} has no parent")))
    }

    pub(crate) fn message_of(&self, commit: &Oid) -> Result<String> {
        let gix = self.gix();
        Ok(gix.find_commit(object_id(commit)?)?.message_raw_sloppy().to_str_lossy().into_owned())
    }

    /// The commits that a branch has moved to on its way to `tip`, oldest first, after all of `after`.
    pub(crate) fn line_to<'a>(
        &self,
        tip: &Oid,
        after: impl IntoIterator<Item = &'a Oid>,
    ) -> Result<Vec<Oid>> {
        let walk = self.plain_git("rev-list").args(["--first-parent", "--reverse", tip, "--not"]);
        let commits = walk.args(after.into_iter().map(|it| &**it)).args(["--"]).run()?.data;
        Ok(commits.to_str_lossy().lines().map(Oid::from).collect())
    }

    /// The first commit on the line of `tip` that has the change of `head`, however that was merged.
    /// None up to `since` is looked at.
    pub(crate) fn find_merge(
        &self,
        head: &Oid,
        since: Option<&Oid>,
        tip: &Oid,
    ) -> Result<Option<Oid>> {
        if since == Some(tip) || self.find_tree_of(head).is_none() {
            return Ok(None);
        }
        let Some(base) = self.merge_base(&self.parent_of(head)?, tip)? else { return Ok(None) };
        for commit in self.line_to(tip, [&base].into_iter().chain(since))? {
            if self.has_change(&commit, &base, head)? {
                return Ok(Some(commit));
            }
        }
        Ok(None)
    }

    /// How many commits in the history of `commit` are on no branch of the remote that changes land
    /// on, as last seen.
    pub fn count_unpushed(&self, commit: &Oid) -> Result<usize> {
        let Some(remote) = self.landing_remote() else { return Ok(0) };
        let walk = self.plain_git("rev-list").args([
            &**commit,
            "--not",
            &format!("--remotes={remote}"),
            "--",
        ]);
        Ok(walk.run()?.data.lines().count())
    }
}
