//! What can go wrong with a repository.

use std::io;
use std::path::{Path, PathBuf};

use crate::process::ProcessError;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a repository cannot be used, or an operation on it failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The folder is not inside a repository.
    #[error("{0} is not in a git repository; go to one, or run `git init` and make a commit")]
    NotARepository(PathBuf),
    /// The repository has no files checked out.
    #[error("{0} is a bare repository; run omac in a clone or a worktree of it")]
    Bare(PathBuf),
    /// The repository is another user's, whose configuration could run any program.
    #[error(
        "{0} belongs to another user; if you trust it, add it with `git config --global --add \
         safe.directory <path>`"
    )]
    Untrusted(PathBuf),
    /// The current branch has no commit.
    #[error("the current branch has no commits yet; make one, as with `git commit --allow-empty`")]
    NoCommits,
    /// The git executable could not be started.
    #[error(transparent)]
    Process(#[from] ProcessError),
    /// The git executable is too old.
    #[error("omac needs git {needed} or later, and found \"{found}\"; upgrade git")]
    GitTooOld {
        /// What `git version` printed.
        found: String,
        /// The oldest version that works.
        needed: String,
    },
    /// The repository's refs are in the reftable format.
    #[error(
        "this repository keeps its refs in a reftable, which omac cannot read; convert it with \
         `git refs migrate --ref-format=files`, or use a clone made with `--ref-format=files`"
    )]
    Reftable,
    /// The repository lacks objects that git would fetch on demand.
    #[error(
        "this repository is a partial clone, and omac does not fetch missing objects; use a clone \
         made without `--filter` (`--depth` is fine)"
    )]
    PartialClone,
    /// The repository uses LFS, and `git-lfs` is not installed.
    #[error("this repository uses Git LFS, and git-lfs is missing; install it, then run again")]
    NoLfs,
    /// The working tree is half way through one of git's operations.
    #[error(
        "a merge, rebase, cherry-pick, revert or bisect is in progress, so your uncommitted files \
         cannot be included; finish or abort it"
    )]
    Unsettled,
    /// A branch or other ref is absent.
    #[error("{0} does not exist in this repository; create it, or land on another branch")]
    NoSuchRef(String),
    /// The user's copy of a submodule lacks the commit that a tree names.
    #[error(
        "the submodule in {path} does not have commit {commit}; run `git fetch` in that folder"
    )]
    SubmoduleBehind {
        /// The user's copy.
        path: PathBuf,
        /// The missing commit.
        commit: String,
    },
    /// `commit.gpgSign` is set, and signing failed.
    #[error(
        "commit.gpgSign is set, but git could not sign without asking anything ({0}); unlock the \
         key in your gpg or ssh agent, or run `git config commit.gpgSign false` in this repository"
    )]
    Signing(String),
    /// A remote cannot be used.
    #[error(transparent)]
    Remote(#[from] super::RemoteError),
    /// A git command failed or ran out of time.
    #[error("`git {command}` failed: {message}")]
    Command {
        /// The subcommand.
        command: &'static str,
        /// What git said.
        message: String,
    },
    /// Another process would not let go of a lock.
    #[error(
        "another omac, or a git command that one started, still holds {0}; let it finish or end \
         it, then run again"
    )]
    Busy(PathBuf),
    /// Something other than omac ended a git command.
    #[error("git {0} was ended by signal {1}; check the free memory and disk space, and run again")]
    Killed(&'static str, i32),
    /// A file or folder could not be read or written.
    #[error("cannot use {path}: {source}")]
    Io {
        /// Which.
        path: PathBuf,
        /// Why.
        source: io::Error,
    },
    /// Objects, refs or configuration could not be read or written.
    #[error("cannot use the repository: {0}")]
    Data(String),
}

impl Error {
    /// Keeps the whole chain of causes, since gix puts the useful part last.
    pub(super) fn data(error: impl std::error::Error) -> Self {
        let first: &dyn std::error::Error = &error;
        let chain = std::iter::successors(Some(first), |cause| cause.source());
        Self::Data(chain.map(ToString::to_string).collect::<Vec<_>>().join(": "))
    }
}

impl From<gix::Error> for Error {
    fn from(error: gix::Error) -> Self {
        Self::data(error)
    }
}

/// Adds the path to an I/O error.
pub(crate) trait AtPath<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> AtPath<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|source| Error::Io { path: path.to_owned(), source })
    }
}
