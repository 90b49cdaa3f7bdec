//! Finding the commits that people name, and reading their files without a checkout.

use gix::bstr::ByteSlice;
use omac_evidence::Oid;

use super::program::Git;
use super::repository::{object_id, oid};
use super::{Error, Repository, Result};

impl Repository {
    /// The commit that `revision` stands for, in any spelling that git knows.
    pub fn find_revision(&self, revision: &str) -> Result<Option<Oid>> {
        let parse = |name: &str| {
            let args = ["--verify", "--quiet", "--end-of-options", name];
            named_object(self.plain_git("rev-parse").args(args))
        };
        // In `:/text` a suffix would be part of the text, so the tag is peeled in a second step.
        parse(revision)?.map_or(Ok(None), |object| parse(&format!("{object}^{{commit}}")))
    }

    /// The newest commit in the history of both, as far as this clone has their history.
    pub fn merge_base(&self, one: &Oid, other: &Oid) -> Result<Option<Oid>> {
        named_object(self.plain_git("merge-base").args([&**one, &**other]))
    }

    /// Whether the clone's history is cut short.
    pub fn is_shallow(&self) -> bool {
        self.common_dir().join("shallow").exists()
    }

    /// The commit that a full ref name stands for, if there is such a ref.
    pub fn ref_head(&self, name: &str) -> Result<Option<Oid>> {
        Ok(self.resolve(name)?.map(oid))
    }

    /// The remotes' names, with `origin` first.
    pub fn remotes(&self) -> Vec<String> {
        let mut names: Vec<_> = self.gix().remote_names().iter().map(|it| it.to_string()).collect();
        names.sort_by_key(|name| name != "origin");
        names
    }

    /// The branch that a remote was last seen to have as its default.
    pub fn default_branch_of(&self, remote: &str) -> Option<String> {
        let (gix, prefix) = (self.gix(), format!("refs/remotes/{remote}/"));
        let head = gix.try_find_reference(format!("{prefix}HEAD").as_str()).ok()??;
        let branch = head.target().try_name()?.to_string();
        branch.strip_prefix(&prefix).map(Into::into)
    }

    /// The name, without its remote, of the branch that `branch` pulls from.
    pub fn upstream_of(&self, branch: &str) -> Option<String> {
        let merge = self.gix().config_snapshot().string(&format!("branch.{branch}.merge"))?;
        merge.to_string().strip_prefix("refs/heads/").map(Into::into)
    }

    /// The names of the local branches.
    pub fn branches(&self) -> Result<Vec<String>> {
        let names = self.refs_under("refs/heads/")?;
        Ok(names.iter().filter_map(|it| it.strip_prefix("refs/heads/")).map(Into::into).collect())
    }

    /// The content of the file at `path` in `commit`. Links are followed within that commit.
    pub fn file_at(&self, commit: &Oid, path: &str) -> Result<Option<Vec<u8>>> {
        let read = self.plain_git("cat-file").args(["--batch=%(objecttype)", "--follow-symlinks"]);
        let said = read.input(format!("{commit}:{path}\n")).run()?.data;
        Ok(said.strip_prefix(b"blob\n").and_then(|it| it.strip_suffix(b"\n")).map(Into::into))
    }

    /// The names in a folder of `commit`. `.` is its top.
    pub fn names_at(&self, commit: &Oid, folder: &str) -> Result<Vec<String>> {
        let list = self.plain_git("ls-tree").args(["-z", "--name-only", commit, "--"]);
        let paths = list.args([format!("{folder}/")]).run()?.data;
        let name = |path: &str| path.rsplit('/').next().map(String::from);
        Ok(paths.to_str_lossy().split_terminator('\0').filter_map(name).collect())
    }
}

/// Runs a command that prints an object's id, or fails if there is none to print.
fn named_object(git: Git) -> Result<Option<Oid>> {
    match git.run() {
        Ok(output) => Ok(object_id(&output.data.trim().to_str_lossy()).ok().map(oid)),
        Err(Error::Command { .. }) => Ok(None),
        Err(error) => Err(error),
    }
}
