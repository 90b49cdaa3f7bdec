//! What a change is compared with.

use omac_core::evidence::Oid;
use omac_engines::git::{Current, Repository, is_valid_branch_name};
use serde::Serialize;

use crate::{Error, Result};

/// What a main branch is called where no remote says.
const USUAL: [&str; 4] = ["main", "master", "trunk", "develop"];

const DEEPEN: &str = "this clone is shallow, so run `git fetch --unshallow`, or have CI fetch the \
                      whole history (`fetch-depth: 0` on GitHub, `GIT_DEPTH: 0` on GitLab)";

/// What a change is compared with.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Base {
    /// The revision, as it was given or chosen.
    pub name: String,
    /// The commit that it names, whose config holds the rules.
    pub tip: Oid,
    /// The newest commit that the change shares with it. The change is what differs from this.
    pub commit: Oid,
}

impl Base {
    pub(super) fn find(repository: &Repository, head: &Oid, name: Option<&str>) -> Result<Self> {
        let search = Search { repository, head, remotes: repository.remotes(), start: None };
        name.map_or_else(|| search.default(), |name| search.named(name))
    }

    /// The base of work that began at `start`: the main branch, or `start` itself on that branch and
    /// where there is none. So the work's own commits are judged, and do not set the rules.
    pub(crate) fn since(repository: &Repository, head: &Oid, start: &Oid) -> Result<Self> {
        let search = Search { repository, head, remotes: repository.remotes(), start: Some(start) };
        match search.default() {
            Err(Error::Request(_)) => Ok(Self::exactly(start)),
            found => found,
        }
    }

    fn exactly(commit: &Oid) -> Self {
        Self { name: commit.short().into(), tip: commit.clone(), commit: commit.clone() }
    }
}

struct Search<'a> {
    repository: &'a Repository,
    head: &'a Oid,
    remotes: Vec<String>,
    start: Option<&'a Oid>,
}

impl Search<'_> {
    fn named(&self, name: &str) -> Result<Base> {
        if let Some(tip) = self.repository.find_revision(name)? {
            return self.at(name.into(), tip);
        }
        // A CI job has the other branches only as the remote's.
        self.nearest(name)?.ok_or_else(|| {
            let next = match name.contains("..") {
                true => {
                    "give one revision, such as the branch that the change is for, and no range"
                }
                false => self.unless_shallow("check the spelling, or fetch it"),
            };
            Error::Request(format!("--base `{name}` names no commit in this repository; {next}"))
        })
    }

    fn default(&self) -> Result<Base> {
        let repository = self.repository;
        let current = match repository.current()? {
            Current::Branch(branch) => Some(branch),
            Current::Detached(_) => None,
        };
        // A branch's own copy on the remote is no base: what was pushed there would go unjudged.
        let upstream = current.as_ref().and_then(|it| repository.upstream_of(it));
        let upstream = upstream.filter(|it| Some(it) != current.as_ref());
        let stated = self.remotes.iter().filter_map(|it| repository.default_branch_of(it));
        for branch in stated.chain(USUAL.map(String::from)).chain(upstream) {
            if Some(&branch) == current.as_ref() {
                return self.on_main(&branch);
            }
            if let Some(base) = self.nearest(&branch)? {
                return Ok(base);
            }
        }
        let mut others = repository.branches()?;
        others.retain(|it| Some(it) != current.as_ref() && !it.starts_with("omac/"));
        match current {
            Some(only) if others.is_empty() && self.remotes.is_empty() => self.on_main(&only),
            _ => Err(Error::Request(format!(
                "omac found no main branch to compare with; name one with --base, and {}",
                self.unless_shallow("use `--base HEAD` for uncommitted changes alone")
            ))),
        }
    }

    /// On the main branch the change is what is uncommitted, or else what has not been pushed.
    fn on_main(&self, branch: &str) -> Result<Base> {
        if let Some(start) = self.start {
            return Ok(Base::exactly(start));
        }
        match self.copies(branch, false)?.into_iter().next() {
            Some((name, tip)) if self.repository.uncommitted()?.is_empty() => self.at(name, tip),
            _ => self.at("HEAD".into(), self.head.clone()),
        }
    }

    /// The copy of `branch` that shares most with the change. Either may lag behind the other.
    fn nearest(&self, branch: &str) -> Result<Option<Base>> {
        let mut best: Option<Result<Base>> = None;
        for (name, tip) in self.copies(branch, true)? {
            let next = self.at(name, tip);
            let is_better = match (&best, &next) {
                (Some(Ok(old)), Ok(new)) => {
                    old.commit != new.commit
                        && self.repository.is_ancestor(&old.commit, &new.commit)?
                }
                (Some(_), Err(_)) => false,
                _ => true,
            };
            if is_better {
                best = Some(next);
            }
        }
        best.transpose()
    }

    /// The name and head of `branch` on each remote, and then here if `local`.
    fn copies(&self, branch: &str, local: bool) -> Result<Vec<(String, Oid)>> {
        let mut found = Vec::new();
        for name in self.remotes.iter().map(|remote| format!("{remote}/{branch}")) {
            if is_valid_branch_name(&name) {
                let tip = self.repository.ref_head(&format!("refs/remotes/{name}"))?;
                found.extend(tip.map(|tip| (name, tip)));
            }
        }
        let own = self.repository.branch_head(branch)?.filter(|_| local);
        found.extend(own.map(|tip| (branch.into(), tip)));
        Ok(found)
    }

    fn at(&self, name: String, tip: Oid) -> Result<Base> {
        let Some(commit) = self.repository.merge_base(&tip, self.head)? else {
            let next = self.unless_shallow("give --base the branch that this one was cut from");
            return Err(Error::Request(format!("`{name}` shares no history with HEAD; {next}")));
        };
        Ok(Base { name, tip, commit })
    }

    fn unless_shallow(&self, next: &'static str) -> &'static str {
        if self.repository.is_shallow() { DEEPEN } else { next }
    }
}
