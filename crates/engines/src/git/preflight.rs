//! Refusing what omac cannot work with, before any work starts.

use gix::bstr::ByteSlice;

use super::program::{Git, NO_SETTINGS};
use super::{Error, Repository, Result};

const OLDEST_GIT: (u32, u32) = (2, 30);

impl Repository {
    /// Checks that omac can deliver here: git is recent enough, there is a commit, the repository
    /// is of a supported kind, and `git-lfs` is installed if it is needed.
    pub fn preflight(&self) -> Result<()> {
        self.refuse_reftable()?;
        // git skips its own check of the owner when it is told where the repository is.
        if self.gix().git_dir_trust() != gix::sec::Trust::Full {
            return Err(Error::Untrusted(self.work_tree().to_owned()));
        }
        version()?;
        if self.gix().head()?.is_unborn() {
            return Err(Error::NoCommits);
        }
        if self.is_partial() {
            return Err(Error::PartialClone);
        }
        if self.uses_lfs() && self.plain_git("lfs").args(["version"]).run().is_err() {
            return Err(Error::NoLfs);
        }
        Ok(())
    }

    pub(super) fn refuse_reftable(&self) -> Result<()> {
        match self.gix().config_snapshot().string("extensions.refStorage") {
            Some(format) if format != "files" => Err(Error::Reftable),
            _ => Ok(()),
        }
    }

    fn is_partial(&self) -> bool {
        let gix = self.gix();
        let config = gix.config_snapshot();
        let is_promisor = |name| config.boolean(&format!("remote.{name}.promisor")) == Some(true);
        config.string("extensions.partialClone").is_some()
            || gix.remote_names().into_iter().any(is_promisor)
    }

    fn uses_lfs(&self) -> bool {
        let search = ["-q", "-G", "-e", "^[^#]*filter=lfs", "HEAD", "--", "*.gitattributes"];
        self.plain_git("grep").env("GIT_LITERAL_PATHSPECS", "0").args(search).run().is_ok()
    }
}

/// What the git executable gives as its version, if that is recent enough.
pub fn version() -> Result<String> {
    let said = Git::new("/".as_ref(), NO_SETTINGS, "version").run()?.data;
    let found = said.trim().to_str_lossy().into_owned();
    if numbers(&found).is_none_or(|version| version < OLDEST_GIT) {
        return Err(Error::GitTooOld {
            found,
            needed: format!("{}.{}", OLDEST_GIT.0, OLDEST_GIT.1),
        });
    }
    Ok(found)
}

fn numbers(text: &str) -> Option<(u32, u32)> {
    let mut numbers = text.strip_prefix("git version ")?.split(['.', ' ']).map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}
