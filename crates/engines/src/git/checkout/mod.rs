//! A folder of files that omac fills from a commit and reads back into a tree.
//!
//! omac's git commands on it use the user's git directory, for its objects, filters and ignore
//! rules, with an index that is kept beside the folder. The `.git` inside the folder belongs to
//! whoever works there: it is made anew for each use, and omac runs nothing under it.

pub(super) mod caches;
mod dot_git;
mod patterns;
mod scan;
mod sight;
mod snapshot;
mod submodules;
mod switch;
#[cfg(test)]
mod tests;
mod watch;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gix::ObjectId;
use gix::bstr::{BStr, BString, ByteSlice};

pub(crate) use self::dot_git::Head;
pub(crate) use self::patterns::Patterns;
use self::scan::{Index, Scan};
pub(crate) use self::sight::Sight;
pub(crate) use self::snapshot::{Baseline, Traces};
pub(crate) use self::submodules::SubmoduleEdits;
use super::program::Git;
use super::repository::{object_id, oid};
use super::{Error, Lock, Repository, Result, files};
use crate::Stop;

/// The user's settings that suit their own checkout only.
const SETTINGS: &[&str] = &[
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.trustCtime=true",
    "core.checkStat=default",
    "core.fileMode=true",
    "core.safecrlf=false",
    "index.sparse=false",
];

/// A checkout, for as long as its lock is held.
pub(crate) struct Checkout<'a> {
    repository: Repository,
    /// The files.
    root: PathBuf,
    /// omac's own folder for this checkout. The index there always describes what omac wrote.
    private: PathBuf,
    /// Where this checkout is in the outermost one.
    prefix: PathBuf,
    /// False for a submodule of which the user has no copy. `repository` is then the outer one.
    is_filled: bool,
    lock: &'a Lock,
    sight: Sight,
}

impl<'a> Checkout<'a> {
    pub(crate) fn new(
        repository: &Repository,
        root: PathBuf,
        private: PathBuf,
        lock: &'a Lock,
        sight: &Sight,
    ) -> Self {
        Self {
            repository: repository.clone(),
            root,
            private,
            prefix: PathBuf::new(),
            is_filled: true,
            lock,
            sight: sight.clone(),
        }
    }

    /// Leaves exactly the files of `head`'s commit, the untracked paths that match `keep`, and a
    /// new `.git`. Files that are right already are not touched, so builds stay warm.
    ///
    /// After a `stop` the index is still the old one, so the next reset sees what was half done.
    pub(crate) fn reset(&self, head: &Head<'_>, keep: &Patterns, stop: &Stop) -> Result<()> {
        let tree = object_id(&self.repository.tree_of(head.commit)?)?;
        files::private_folder(&self.private)?;
        let kept = |path: &Path| keep.matches(&self.prefix.join(path));
        let index = self.write_files(tree, &kept, keep.is_empty(), stop)?;
        self.write_dot_git(head, keep)?;
        for (path, commit) in index.submodules() {
            let Some(submodule) = self.submodule(path)? else {
                files::fresh_folder(&self.path(path))?;
                continue;
            };
            if !submodule.repository.gix().has_object(commit) {
                let path = submodule.repository.work_tree().to_owned();
                return Err(Error::SubmoduleBehind { path, commit: commit.to_string() });
            }
            let head = Head { commit: &oid(commit), target: None };
            submodule.reset(&head, keep, stop)?;
        }
        Ok(())
    }

    fn write_files(
        &self,
        tree: ObjectId,
        kept: &dyn Fn(&Path) -> bool,
        keeps_nothing: bool,
        stop: &Stop,
    ) -> Result<Arc<Index>> {
        let index_file = self.index_file();
        // Without a usable index every file counts as untracked, and is written again.
        let old =
            self.index().or_else(|_| files::remove(&index_file).and_then(|()| self.index()))?;
        let scan = self.scan(&old)?;
        for path in &scan.untracked {
            if keeps_nothing {
                files::remove(&self.path(path))?;
            } else {
                self.remove_except(native(path), kept)?;
            }
        }
        let mut stale = scan.changed;
        stale.extend(self.dropped_submodules(&old, tree)?);
        for path in &stale {
            files::remove(&self.path(path))?;
        }
        let lost = [stale, scan.missing].concat();
        if lost.is_empty() && old.tree() == Some(tree) {
            return Ok(old);
        }
        if let Some(new) = self.switch(&old, tree, &lost, stop)? {
            return new.wait_for_a_later_time(self.lock).map(|()| new);
        }

        files::remove(&index_file.with_extension("lock"))?;
        let read_tree = |mode| {
            let args = [mode, "-u", &tree.to_string()];
            self.git("read-tree", &index_file).args(args).until(stop).run_holding(self.lock)
        };
        // `-m` looks only at the files that differ, but gives up if a kept file is in the way.
        if !lost.is_empty() || read_tree("-m").is_err() {
            read_tree("--reset")?;
        }
        let new = self.index()?;
        if !old.is_empty() && !old.attributes().eq(new.attributes()) {
            // Attributes change how files are written, also those whose content is the same.
            files::remove(&index_file)?;
            return self.write_files(tree, kept, keeps_nothing, stop);
        }
        new.wait_for_a_later_time(self.lock)?;
        Ok(new)
    }

    /// The submodules that `tree` no longer has. git would leave their files behind.
    fn dropped_submodules(&self, old: &Index, tree: ObjectId) -> Result<Vec<BString>> {
        let gix = self.repository.gix();
        let mut dropped = Vec::new();
        for (path, _) in old.submodules() {
            let entry = gix.find_tree(tree)?.lookup_entry_by_path(native(path))?;
            if !entry.is_some_and(|entry| entry.mode().is_commit()) && self.is_inside(path)? {
                dropped.push(path.to_owned());
            }
        }
        Ok(dropped)
    }

    /// Whether `path` is reached through real folders only.
    fn is_inside(&self, path: &BStr) -> Result<bool> {
        files::has_no_link_above(&self.root, native(path))
    }

    fn remove_except(&self, path: &Path, kept: &dyn Fn(&Path) -> bool) -> Result<()> {
        let mut folders = Vec::new();
        files::walk(&self.root.join(path), |path, metadata| {
            if path.strip_prefix(&self.root).is_ok_and(kept) {
                return Ok(false);
            }
            if metadata.is_dir() {
                folders.push(path.to_owned());
                return files::regain(path, metadata).map(|()| true);
            }
            files::remove(path).map(|()| false)
        })?;
        for folder in folders.iter().rev() {
            // This fails for the folders that hold something kept.
            let _ = std::fs::remove_dir(folder);
        }
        Ok(())
    }

    /// The checkout of a submodule, if the user has that submodule checked out.
    fn submodule(&self, path: &BStr) -> Result<Option<Self>> {
        if !self.is_filled {
            return Ok(None);
        }
        let theirs = Repository::at(&self.repository.work_tree().join(native(path)))?;
        Ok(theirs.map(|theirs| self.inner(Some(theirs), path)))
    }

    /// The submodule at `path` as a checkout, given the user's copy of it.
    fn inner(&self, theirs: Option<Repository>, path: &BStr) -> Self {
        let is_filled = theirs.is_some();
        let repository = theirs.unwrap_or_else(|| self.repository.clone());
        let kind = if is_filled { "modules" } else { "unfilled" };
        let private = self.private.join(kind).join(files::digest(path));
        let prefix = self.prefix.join(native(path));
        let (root, sight) = (self.path(path), Sight::default());
        Self { repository, root, private, prefix, is_filled, lock: self.lock, sight }
    }

    fn git(&self, name: &'static str, index: &Path) -> Git {
        self.repository.git_in(&self.root, SETTINGS, name).env("GIT_INDEX_FILE", index)
    }

    fn index_file(&self) -> PathBuf {
        self.private.join("index")
    }

    fn index(&self) -> Result<Arc<Index>> {
        self.sight.index(&self.index_file(), self.repository.gix().object_hash())
    }

    fn scan(&self, index: &Index) -> Result<Scan> {
        self.sight.scan(index, &self.root)
    }

    fn path(&self, path: &[u8]) -> PathBuf {
        self.root.join(native(path))
    }
}

/// Copies an index with its time, from which git tells whose content it must compare.
fn copy_with_time(from: &Path, to: &Path) -> std::io::Result<()> {
    std::fs::copy(from, to)?;
    std::fs::File::open(to)?.set_modified(from.metadata()?.modified()?)
}

fn native(path: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(path))
}

/// The folders that `path` is in, outermost first, and then `path`.
fn lineage(path: &[u8]) -> impl Iterator<Item = &BStr> {
    let ends = path.find_iter("/").chain([path.len()]);
    ends.filter_map(|end| path.get(..end)).map(BStr::new)
}
