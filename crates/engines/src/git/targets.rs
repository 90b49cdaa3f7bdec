//! Targets that are branches of a remote.
//!
//! What was last seen of one is in its remote-tracking ref, so that reading it needs no network.

use omac_core::{Advanced, Target};
use omac_evidence::Oid;

use super::repository::{branch_ref, oid};
use super::{Lock, Pushed, Remote, Repository, Result, Update, files, is_valid_branch_name};

impl Repository {
    /// The head of a branch that changes land on, as it was last seen, if the branch exists.
    pub fn target_head(&self, branch: &str) -> Result<Option<Oid>> {
        if !is_valid_branch_name(branch) {
            return Ok(None);
        }
        Ok(self.resolve(&self.target_ref(branch))?.map(oid))
    }

    /// How a person names that branch to git: `main`, or `origin/main`.
    pub fn target_name(&self, branch: &str) -> String {
        self.landing_remote().map_or_else(|| branch.into(), |remote| format!("{remote}/{branch}"))
    }

    /// What a delivery branch is cut from when the user is on `branch`. On a remote that is the branch
    /// of the same name, or else the one that it pulls from.
    pub fn source_for(&self, branch: &str) -> Result<String> {
        let is_unknown = self.landing_remote().is_some() && self.target_head(branch)?.is_none();
        let upstream = self.upstream_of(branch).filter(|_| is_unknown);
        Ok(branch_ref(upstream.as_deref().unwrap_or(branch)))
    }

    pub(super) fn target_ref(&self, branch: &str) -> String {
        let tracking = |remote| format!("refs/remotes/{remote}/{branch}");
        self.landing_remote().map_or_else(|| branch_ref(branch), tracking)
    }

    /// If changes land on a remote, fetches the target and the branch that it is cut from.
    pub fn refresh(&self, target: &Target) -> Result<()> {
        let source = target.cut_from.as_deref().and_then(|it| it.strip_prefix("refs/heads/"));
        self.refresh_branches(&Vec::from_iter([&*target.branch].into_iter().chain(source)))
    }

    /// If changes land on a remote, fetches these branches. Where none has moved, that takes one
    /// round trip.
    pub fn refresh_branches(&self, branches: &[&str]) -> Result<()> {
        self.locked_remote()?.map_or(Ok(()), |remote| self.track(&remote, branches))
    }

    /// The remote that changes land on, with the lock that orders what is seen of its targets. A
    /// push that outlives a killed omac still holds it.
    pub(super) fn locked_remote(&self) -> Result<Option<Remote>> {
        let Some(name) = self.landing_remote() else { return Ok(None) };
        let (remote, folder) = (self.remote(name)?.until(&self.2), self.common_dir().join("omac"));
        files::private_folder(&folder)?;
        Ok(Some(remote.holding(Lock::take(&folder.join(".remote"))?)))
    }

    fn track(&self, remote: &Remote, branches: &[&str]) -> Result<()> {
        let branches = branches.iter().filter(|branch| is_valid_branch_name(branch));
        let refs = Vec::from_iter(branches.map(|it| (branch_ref(it), self.target_ref(it))));
        let there = remote.list(&Vec::from_iter(refs.iter().map(|it| &*it.0)))?;
        let (mut moved, mut gone) = (Vec::new(), Vec::new());
        for (theirs, ours) in &refs {
            match (there.get(theirs), self.ref_head(ours)?) {
                (None, Some(_)) => gone.push(ours.clone()),
                (Some(head), seen) if seen.as_ref() != Some(head) => {
                    moved.push((&**theirs, &**ours))
                }
                _ => {}
            }
        }
        if !gone.is_empty() {
            self.delete_refs(&gone)?;
        }
        remote.fetch(&moved)
    }

    /// Moves `target` on `remote` from `onto` to its descendant `commit`, and reads it back.
    pub(super) fn advance_on(
        &self,
        remote: &Remote,
        target: &Target,
        onto: &Oid,
        commit: &Oid,
    ) -> Result<Advanced> {
        if self.head_of(target)? != *onto {
            self.track(remote, &[&target.branch])?;
        }
        if let Some(settled) = self.settled(target, onto, commit)? {
            return Ok(settled);
        }
        let from = self.target_head(&target.branch)?;
        let name = branch_ref(&target.branch);
        let pushed =
            remote.push(&[Update { name: &name, from: from.as_ref(), to: Some(commit) }])?;
        self.track(remote, &[&target.branch])?;
        Ok(match (self.settled(target, onto, commit)?, pushed) {
            (Some(settled), _) => settled,
            (None, Pushed::Moved(_)) => Advanced::Moved,
            (None, Pushed::Refused(said)) => Advanced::Refused {
                reason: format!(
                    "`{}` refused a push to {}. If that branch is protected, land through pull \
                     requests: `omac config set landing.via pull-request`. It said:\n{said}",
                    remote.name(),
                    target.branch
                ),
            },
            (None, Pushed::Done) => Advanced::Refused {
                reason: format!(
                    "`{}` took a push to {}, but does not show it; see that it pushes to the \
                     repository that it fetches from",
                    remote.name(),
                    target.branch
                ),
            },
        })
    }
}
