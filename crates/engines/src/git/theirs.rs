//! An agent's own checkout and its remote, as `omac work submit` sees them on a worker's machine.

use std::path::{Path, PathBuf};
use std::time::Duration;

use gix::bstr::ByteSlice;
use omac_evidence::Oid;

use super::checkout::caches::is_cache;
use super::program::{Git, NO_SETTINGS};
use super::{RemoteError, Result};

const LISTING_LIMIT: Duration = Duration::from_secs(60);

/// A folder, which may be in any kind of checkout or in none.
pub(crate) struct Theirs<'a>(pub &'a Path);

impl Theirs<'_> {
    fn git(&self, name: &'static str) -> Git {
        Git::new(self.0, NO_SETTINGS, name)
    }

    /// The line that `git` prints, unless it fails.
    fn line(git: Git) -> Result<Option<String>> {
        let ran = git.finish()?;
        Ok(ran.succeeded.then(|| ran.data.to_str_lossy().trim_end_matches('\n').to_owned()))
    }

    /// The commit that `revision` stands for here.
    pub fn commit(&self, revision: &str) -> Result<Option<Oid>> {
        let args = ["--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")];
        Ok(Self::line(self.git("rev-parse").args(args))?.map(Into::into))
    }

    /// Whether both commits are here, and `commit` has `ancestor` in its history.
    pub fn is_ancestor(&self, ancestor: &Oid, commit: &Oid) -> Result<bool> {
        Ok(self.git("merge-base").args(["--is-ancestor", ancestor, commit]).finish()?.succeeded)
    }

    /// The edited, staged and untracked paths, less tools' caches and the files `spared`.
    pub fn uncommitted(&self, spared: &[PathBuf]) -> Result<Vec<String>> {
        let Some(top) = Self::line(self.git("rev-parse").args(["--show-toplevel"]))? else {
            return Ok(Vec::new());
        };
        let status = (self.git("status").env("GIT_OPTIONAL_LOCKS", "0"))
            .args(["--porcelain", "-z", "--no-renames", "--untracked-files=all"])
            .run()?;
        let spared = Vec::from_iter(spared.iter().filter_map(|file| file.canonicalize().ok()));
        let (top, status) = (Path::new(&top), status.data.to_str_lossy());
        let is_no_work = |path: &str| {
            let within = Path::new(path).ancestors().filter(|it| !it.as_os_str().is_empty());
            within.map(|it| top.join(it)).any(|it| is_cache(&it) || spared.contains(&it))
        };
        let entries = status.split('\0').filter_map(|entry| entry.split_at_checked(3));
        let work = entries.filter(|(kind, path)| *kind != "?? " || !is_no_work(path));
        Ok(work.map(|(_, path)| path.to_owned()).collect())
    }

    /// The branches of the repository at `url`, or else its ref `only`, each with its commit.
    pub fn refs_at(&self, url: &str, only: Option<&str>) -> Result<Vec<(String, Oid)>> {
        let list = self.git("ls-remote").env("LC_ALL", "C").limit(LISTING_LIMIT);
        let ran = list.args(only.is_none().then_some("--heads")).args(["--", url]).args(only);
        let ran = ran.finish()?;
        if !ran.succeeded {
            return Err(RemoteError::of(url, &ran.said).into());
        }
        let said = ran.data.to_str_lossy();
        let found = said.lines().filter_map(|line| line.split_once('\t'));
        let found = found.filter(|(_, name)| only.is_none_or(|only| only == *name));
        Ok(found.map(|(id, name)| (name.to_owned(), id.into())).collect())
    }
}
