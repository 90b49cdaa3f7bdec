//! Moving a branch of the user's, along with its files where it is checked out.

use std::path::{Path, PathBuf};
use std::time::Duration;

use gix::bstr::ByteSlice;
use omac_core::{Advanced, Target};
use omac_evidence::Oid;

use super::repository::branch_ref;
use super::{Error, Lock, Repository, Result};

/// Editors and shell prompts run `git status`, which holds the index for a moment.
const LOCK_POLLS: u32 = 40;
const LOCK_POLL: Duration = Duration::from_millis(50);

/// Who else has a say in moving a branch.
enum Holder {
    Nobody,
    /// It is checked out in this worktree.
    Worktree(Repository),
    /// It must not move, for this reason.
    Busy(String),
}

impl Repository {
    /// Moves `target` from `onto` to its descendant `commit` and reads it back. `why` goes in the
    /// reflog.
    pub(crate) fn advance(
        &self,
        target: &Target,
        onto: &Oid,
        commit: &Oid,
        why: &str,
    ) -> Result<Advanced> {
        if let Some(remote) = self.locked_remote()? {
            return self.advance_on(&remote, target, onto, commit);
        }
        let lock = self.writer()?;
        if let Some(settled) = self.settled(target, onto, commit)? {
            return Ok(settled);
        }
        let name = self.real_name(&target.branch)?;
        let attempt = match self.holder(&name)? {
            Holder::Busy(reason) => Ok(Some(reason)),
            Holder::Worktree(worktree) => worktree.fast_forward(&name, onto, commit, why, &lock),
            Holder::Nobody => {
                let expected = if self.resolve(&name)?.is_some() { &**onto } else { "" };
                let update = self.with_identity(self.plain_git("update-ref"));
                let update = update.args(["--create-reflog", "-m", why, &name, commit, expected]);
                self.moving(&name, None, &lock, || update.run_holding(&lock)).map(|_| None)
            }
        };
        if let Some(settled) = self.settled(target, onto, commit)? {
            return Ok(settled);
        }
        match attempt? {
            Some(reason) => Ok(Advanced::Obstructed { reason }),
            None => Err(Error::Data(format!("git reported moving {name}, but it has not moved"))),
        }
    }

    /// What became of the move, unless the target is still at `onto`.
    pub(super) fn settled(
        &self,
        target: &Target,
        onto: &Oid,
        commit: &Oid,
    ) -> Result<Option<Advanced>> {
        let head = self.head_of(target)?;
        if head == *onto && head != *commit {
            return Ok(None);
        }
        Ok(Some(if self.is_ancestor(commit, &head)? { Advanced::Landed } else { Advanced::Moved }))
    }

    /// The ref that moves when `branch` does: a branch can be an alias of another.
    fn real_name(&self, branch: &str) -> Result<String> {
        let (gix, name) = (self.gix(), branch_ref(branch));
        if self.resolve(&name)?.is_none() {
            return Ok(name);
        }
        let mut reference = gix.find_reference(&name)?;
        reference.follow_to_object()?;
        Ok(reference.name().to_string())
    }

    fn holder(&self, name: &str) -> Result<Holder> {
        let gix = self.gix();
        let branch = name.strip_prefix("refs/heads/").unwrap_or(name);
        let mut holder = Holder::Nobody;
        for worktree in gix.worktrees_including_main()? {
            let worktree = worktree?;
            let Some(folder) = worktree.workdir() else { continue };
            let busy = |what: &str| {
                Ok(Holder::Busy(format!("{branch} is in use in {}, {what}", folder.display())))
            };
            let (git_dir, head) = (worktree.git_dir(), worktree.head_name()?);
            let checked_out = head.is_some_and(|head| head.as_bstr() == name);
            // During these, HEAD is detached and git returns to the branch afterwards.
            let returns_to_it = says(&git_dir.join("rebase-merge/head-name"), name)
                || says(&git_dir.join("rebase-apply/head-name"), name)
                || says(&git_dir.join("BISECT_START"), branch);
            if !checked_out && !returns_to_it {
                continue;
            }
            let Some(opened) = Self::at(folder)? else {
                if git_dir.join("locked").exists() {
                    return busy("a locked worktree that is not there now; mount or remove it");
                }
                continue;
            };
            if returns_to_it || worktree.state().is_some() {
                return busy(
                    "where a merge, rebase, cherry-pick, revert or bisect is in progress; finish \
                     or abort it",
                );
            }
            // git moves the files first, so it would stop half way at a lock on the ref.
            let on_ref = self.common_dir().join(format!("{name}.lock"));
            let locks = [on_ref, git_dir.join("HEAD.lock"), git_dir.join("index.lock")];
            if let Some(lock) = lasting(&locks) {
                let lock = lock.display();
                return busy(&format!("where {lock} exists; remove it if no git is running"));
            }
            holder = Holder::Worktree(opened);
        }
        Ok(holder)
    }

    /// Moves the current branch, `name`, and its files. Returns what is in the way, if git refuses.
    fn fast_forward(
        &self,
        name: &str,
        onto: &Oid,
        commit: &Oid,
        why: &str,
        lock: &Lock,
    ) -> Result<Option<String>> {
        let merge = self
            .with_identity(self.plain_git("merge"))
            .env("GIT_REFLOG_ACTION", why)
            .args(["--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-squash"])
            .args(["--no-verify-signatures", "--no-stat", "--quiet", commit]);
        let files = Some((onto.clone(), commit.clone()));
        match self.moving(name, files, lock, || merge.run_holding(lock)) {
            Ok(_) => Ok(None),
            Err(Error::Command { message, .. }) => Ok(Some(format!(
                "the branch is checked out in {}, where git will not fast-forward it:\n{message}",
                self.work_tree().display()
            ))),
            Err(error) => Err(error),
        }
    }
}

fn says(file: &Path, text: &str) -> bool {
    std::fs::read(file).is_ok_and(|content| content.trim() == text.as_bytes())
}

/// One of `locks` that does not go away soon.
fn lasting(locks: &[PathBuf]) -> Option<&PathBuf> {
    let held = || locks.iter().find(|lock| lock.exists());
    for _ in 0..LOCK_POLLS {
        held()?;
        std::thread::sleep(LOCK_POLL);
    }
    held()
}
