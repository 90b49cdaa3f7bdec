//! Finding the user's repository, and reading from it.

use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use gix::ObjectId;
use gix::odb::store::init::Slots;
use omac_evidence::Oid;

use super::program::{Git, NO_SETTINGS};
use super::{AtPath, Error, Result};
use crate::Stop;

/// The user's repository. Clones are cheap and share their caches.
#[derive(Clone)]
pub struct Repository(Arc<Shared>, Option<Arc<str>>, pub(super) Stop);

struct Shared {
    gix: gix::ThreadSafeRepository,
    work_tree: PathBuf,
    git_dir: PathBuf,
    common_dir: PathBuf,
    tags: OnceLock<Vec<u8>>,
}

/// What is checked out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(clippy::exhaustive_enums, reason = "a caller must handle each")]
pub enum Current {
    /// This branch, named without `refs/heads/`. It may have no commits yet.
    Branch(String),
    /// This commit, on no branch.
    Detached(Oid),
}

/// Whether git would let a branch have this name.
pub fn is_valid_branch_name(name: &str) -> bool {
    !name.starts_with('-')
        && name != "@"
        && gix::validate::reference::branch_name(branch_ref(name).as_str().into()).is_ok()
}

pub(crate) fn branch_ref(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

pub(super) fn object_id(oid: &str) -> Result<ObjectId> {
    ObjectId::from_hex(oid.as_bytes()).map_err(|_| Error::Data(format!("{oid:?} is no object id")))
}

pub(super) fn oid(id: impl Into<ObjectId>) -> Oid {
    id.into().to_string().into()
}

impl Repository {
    /// Finds the repository that holds `dir`. It starts no process, and ignores `GIT_DIR` and the
    /// other variables that select a repository.
    pub fn discover(dir: impl AsRef<Path>) -> Result<Self> {
        let dir = dir.as_ref().canonicalize().at(dir.as_ref())?;
        match gix::discover::upwards(&dir) {
            Ok((found, _)) => Self::open(&found.into_repository_and_work_tree_directories(), &dir),
            Err(error) if error.is_not_found() => Err(Error::NotARepository(dir)),
            Err(error) => Err(Error::data(error)),
        }
    }

    /// Opens the repository whose work tree is exactly `dir`, if there is one.
    pub(super) fn at(dir: &Path) -> Result<Option<Self>> {
        let found = dir.join(".git").exists().then(|| Self::discover(dir)).transpose()?;
        // Discovery goes on upwards past a `.git` that is no repository.
        Ok(found.filter(|found| dir.canonicalize().is_ok_and(|dir| dir == found.work_tree())))
    }

    fn open((git_dir, work_tree): &(PathBuf, Option<PathBuf>), dir: &Path) -> Result<Self> {
        // Options for "another repository" leave out the variables that select one. The spare
        // slots are for packs that the user's fetches add during a long run.
        let options = gix::open::Options::default()
            .clone_without_trust()
            .object_store_slots(Slots::AsNeededByDiskState { multiplier: 2.0, minimum: 256 });
        let gix = gix::open_opts(work_tree.as_ref().unwrap_or(git_dir), options)?;
        let real = |path: &Path| path.canonicalize().at(path);
        let shared = Shared {
            work_tree: real(gix.workdir().ok_or_else(|| Error::Bare(dir.to_owned()))?)?,
            git_dir: real(gix.git_dir())?,
            common_dir: real(gix.common_dir())?,
            gix: gix.into_sync(),
            tags: OnceLock::new(),
        };
        Ok(Self(Arc::new(shared), None, Stop::new()))
    }

    /// The same repository, whose targets are the branches of the remote with this name.
    #[must_use]
    pub fn landing_on(&self, remote: &str) -> Self {
        Self(Arc::clone(&self.0), Some(remote.into()), self.2.clone())
    }

    /// The same repository, whose fetches and pushes of targets `stop` ends.
    #[must_use]
    pub fn until(&self, stop: &Stop) -> Self {
        Self(Arc::clone(&self.0), self.1.clone(), stop.clone())
    }

    /// The name of the remote that changes land on, unless they land here.
    pub fn landing_remote(&self) -> Option<&str> {
        self.1.as_deref()
    }

    /// The top folder of the user's checkout.
    pub fn work_tree(&self) -> &Path {
        &self.0.work_tree
    }

    /// The git directory that all of the repository's worktrees share.
    pub fn common_dir(&self) -> &Path {
        &self.0.common_dir
    }

    /// The current branch, or the commit if there is none.
    pub fn current(&self) -> Result<Current> {
        self.refuse_reftable()?;
        let gix = self.gix();
        let Some(name) = gix.head_name()? else {
            return Ok(Current::Detached(oid(gix.head_id()?)));
        };
        let name = name.as_bstr().strip_prefix(b"refs/heads/").and_then(|n| str::from_utf8(n).ok());
        let unusable = || Error::Data("HEAD is not a branch with a UTF-8 name".into());
        Ok(Current::Branch(name.ok_or_else(unusable)?.to_owned()))
    }

    /// The commit at the head of a branch, if the branch exists.
    pub fn branch_head(&self, branch: &str) -> Result<Option<Oid>> {
        if !is_valid_branch_name(branch) {
            return Ok(None);
        }
        Ok(self.resolve(&branch_ref(branch))?.map(oid))
    }

    /// Whether the branch exists.
    pub fn branch_exists(&self, branch: &str) -> Result<bool> {
        Ok(self.branch_head(branch)?.is_some())
    }

    /// Whether `ancestor` is `commit` or in its history. A commit that is gone is neither.
    pub fn is_ancestor(&self, ancestor: &Oid, commit: &Oid) -> Result<bool> {
        let (gix, ancestor, commit) = (self.gix(), object_id(ancestor)?, object_id(commit)?);
        Ok(gix.has_object(ancestor) && (ancestor == commit || gix.is_ancestor(ancestor, commit)?))
    }

    /// The patch from `base` to `commit`. Past `max_bytes` it is cut, and a last line says so. No
    /// external diff or text conversion program is run, and files over 8 MiB count as binary.
    pub fn diff(&self, base: &Oid, commit: &Oid, max_bytes: usize) -> Result<String> {
        let mut patch = self
            .git(&["core.quotePath=false", "core.bigFileThreshold=8m"], "diff-tree")
            .args(["-p", "-M", "--no-ext-diff", "--no-textconv", "--no-color"])
            .args([object_id(base)?.to_string(), object_id(commit)?.to_string()])
            .args(["--"])
            .run()?
            .data;
        if patch.len() > max_bytes {
            patch.truncate(max_bytes);
            patch.truncate(patch.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1));
            let whole = format!("git diff {} {}", base.short(), commit.short());
            patch.extend(format!("[cut here; `{whole}` shows all of it]\n").bytes());
        }
        Ok(String::from_utf8_lossy(&patch).into_owned())
    }

    pub(super) fn gix(&self) -> gix::Repository {
        self.0.gix.to_thread_local()
    }

    /// A git command on this repository.
    pub(super) fn git(&self, settings: &[impl AsRef<OsStr>], name: &'static str) -> Git {
        self.git_in(self.work_tree(), settings, name)
    }

    /// A git command with this repository's objects and configuration, on the files in `folder`.
    pub(super) fn git_in(
        &self,
        folder: &Path,
        settings: &[impl AsRef<OsStr>],
        name: &'static str,
    ) -> Git {
        Git::new(folder, settings, name)
            .env("GIT_DIR", &self.0.git_dir)
            .env("GIT_WORK_TREE", folder)
    }

    /// A git command on this repository that needs no settings.
    pub(super) fn plain_git(&self, name: &'static str) -> Git {
        self.git(NO_SETTINGS, name)
    }

    /// The commit that a full ref name stands for.
    pub(super) fn resolve(&self, name: &str) -> Result<Option<ObjectId>> {
        self.refuse_reftable()?;
        let gix = self.gix();
        // gix would also accept a tag or branch whose short name is `name`.
        let found = gix.try_find_reference(name)?.filter(|found| found.name().as_bstr() == name);
        Ok(found.map(|mut found| found.peel_to_id()).transpose()?.map(Into::into))
    }

    /// The tags as they first were, in the format of `packed-refs`. Builds derive versions from
    /// them.
    pub(super) fn packed_tags(&self) -> Result<&[u8]> {
        if let Some(tags) = self.0.tags.get() {
            return Ok(tags);
        }
        let mut lines = Vec::new();
        for tag in self.gix().references()?.tags()?.flatten() {
            if let Some(id) = tag.try_id() {
                lines.extend([format!("{id} ").as_bytes(), tag.name().as_bstr(), b"\n"].concat());
            }
        }
        Ok(self.0.tags.get_or_init(|| lines))
    }
}

impl fmt::Debug for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Repository").field(&self.work_tree()).finish()
    }
}
