//! Reading many files and commits, with no checkout and no change to the repository.

use std::collections::HashMap;

use gix::bstr::ByteSlice;
use omac_evidence::Oid;

use super::repository::{object_id, oid};
use super::{Repository, Result};

/// Up to so many commits are compared in this process. For more, git is faster.
const FEW_COMMITS: usize = 8;

/// Reads objects on one thread. A clone serves another.
#[derive(Clone, Debug)]
pub struct Reader(gix::Repository);

/// What a commit says.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Logged {
    /// Its parents, which a shallow clone may lack.
    pub parents: Vec<Oid>,
    /// When it was committed, in seconds since 1970.
    pub seconds: i64,
    /// Its message.
    pub message: String,
}

impl Reader {
    /// The path and the blob of each regular file of `commit` whose path is UTF-8, in no order.
    pub fn files(&self, commit: &Oid) -> Result<Vec<(String, String)>> {
        let top = self.0.find_commit(object_id(commit)?)?.tree_id()?.detach();
        let (mut files, mut pending) = (Vec::new(), vec![(String::new(), top)]);
        while let Some((folder, tree)) = pending.pop() {
            for entry in self.0.find_tree(tree)?.iter().flatten() {
                let Ok(name) = entry.filename().to_str() else { continue };
                if entry.mode().is_tree() {
                    pending.push((format!("{folder}{name}/"), entry.object_id()));
                } else if entry.mode().is_blob() {
                    files.push((format!("{folder}{name}"), entry.oid().to_string()));
                }
            }
        }
        Ok(files)
    }

    /// The content of a blob, if the repository has it and it is no longer than `max_bytes`.
    pub fn blob(&self, id: &str, max_bytes: u64) -> Option<Vec<u8>> {
        let id = object_id(id).ok().filter(|id| id.kind() == self.0.object_hash())?;
        (self.0.find_header(id).ok()?.size() <= max_bytes).then_some(())?;
        Some(self.0.find_blob(id).ok()?.take_data())
    }

    /// The content of the file at `path` in `commit`, if there is one of at most `max_bytes`.
    pub fn file(&self, commit: &Oid, path: &str, max_bytes: u64) -> Result<Option<Vec<u8>>> {
        let entry = self.0.find_commit(object_id(commit)?)?.tree()?.lookup_entry_by_path(path)?;
        let entry = entry.filter(|entry| entry.mode().is_blob());
        Ok(entry.and_then(|entry| self.blob(&entry.oid().to_string(), max_bytes)))
    }

    /// A commit, if the repository has it.
    pub fn commit(&self, id: &str) -> Option<Logged> {
        let id = object_id(id).ok().filter(|id| id.kind() == self.0.object_hash())?;
        let commit = self.0.find_commit(id).ok()?;
        Some(Logged {
            parents: commit.parent_ids().map(oid).collect(),
            seconds: commit.time().map_or(0, |time| time.seconds),
            message: commit.message_raw_sloppy().to_str_lossy().into_owned(),
        })
    }
}

impl Repository {
    /// A reader of its objects.
    pub fn reader(&self) -> Reader {
        Reader(self.gix())
    }

    /// Each file that is edited, staged, deleted, or untracked and not ignored.
    pub fn edited_files(&self) -> Result<Vec<String>> {
        let status = (self.plain_git("status").env("GIT_OPTIONAL_LOCKS", "0"))
            .args(["--porcelain", "-z", "--no-renames", "--untracked-files=all"])
            .args(["--ignore-submodules=all"])
            .run()?;
        let paths = status.data.split_str("\0").filter_map(|entry| entry.get(3..)?.to_str().ok());
        Ok(paths.map(Into::into).collect())
    }

    /// The commits that lead up to `head` and not to `since`, parents first.
    pub fn commits_up_to(&self, head: &Oid, since: Option<&Oid>) -> Result<Vec<String>> {
        let mut range = vec![object_id(head)?.to_string()];
        range.extend(since.map(|it| object_id(it)).transpose()?.map(|it| format!("^{it}")));
        let list = self.plain_git("rev-list").args(["--reverse", "--topo-order"]);
        Ok(list
            .args(range)
            .args(["--"])
            .run()?
            .data
            .to_str_lossy()
            .lines()
            .map(Into::into)
            .collect())
    }

    /// The paths that each of `commits` changed. A rename is two of them. A merge, and a commit
    /// whose parent is not here, changed none.
    pub fn changed_by(&self, commits: &[String]) -> Result<Vec<Vec<String>>> {
        if commits.len() <= FEW_COMMITS {
            let reader = self.reader();
            let changed = |id: &String| match reader.commit(id).as_ref().map(|it| &it.parents[..]) {
                Some([parent]) if reader.commit(parent).is_some() => {
                    self.changed_paths(&self.tree_of(parent)?, &self.tree_of(&id.as_str().into())?)
                }
                _ => Ok(Vec::new()),
            };
            return commits.iter().map(changed).collect();
        }
        let lines = commits.iter().map(|id| Ok(format!("{}\n", object_id(id)?)));
        let compare = self.plain_git("diff-tree").input(lines.collect::<Result<String>>()?);
        let said = compare.args(["--stdin", "-r", "-z", "--raw", "--no-renames"]).run()?.data;
        let places: HashMap<&[u8], usize> = commits.iter().map(String::as_bytes).zip(0..).collect();
        let (mut changed, mut at) = (vec![Vec::new(); commits.len()], None);
        let mut fields = said.split_str("\0");
        // A commit's id, then for each file a field that begins with a colon, and its path.
        while let Some(field) = fields.next() {
            if !field.starts_with(b":") {
                at = places.get(field).copied();
            } else if let Some((path, at)) = fields.next().zip(at) {
                changed[at].push(path.to_str_lossy().into_owned());
            }
        }
        Ok(changed)
    }
}
